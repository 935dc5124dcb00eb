"""The learning half: find out which pads pay, and plan the tours. README.md has the questions."""

import numpy as np
from numpy.typing import NDArray

from irlc.problems.delivery import BATTERY, DEPOT, SWAP, Stop, par_times

Array = NDArray[np.floating]


# %% tour
def best_tour(fares: Array, times: Array, battery: float, swap: float) -> list[int]:
    """The pads, in order and without the depot, of the tour that earns most per second. [] if none fits."""
    # BEGIN SOLUTION
    # Row S of a table is the set of pads whose bits are set in S. Column j stands for pad j + 1.
    n = len(fares) - 1
    bits = 1 << np.arange(n)
    holds = np.arange(2**n)[:, None] & bits > 0
    sizes, between = holds.sum(axis=1), times[1:, 1:]

    # shortest[S, j] is the least time from the depot through all of S that ends at j.
    shortest = np.full((2**n, n), np.inf)
    shortest[bits, np.arange(n)] = times[DEPOT, 1:]
    for size in range(1, n):
        (sets,) = np.nonzero((sizes == size) & (shortest < battery).any(axis=1))
        onwards = (shortest[sets, :, None] + between).min(axis=1)
        rows, pads = np.nonzero(~holds[sets])
        shortest[sets[rows] + bits[pads], pads] = onwards[rows, pads]

    flight = (shortest + times[1:, DEPOT]).min(axis=1)
    rates = np.where(flight <= battery, holds @ fares[1:] / (flight + swap), -np.inf)
    S, tour = rates.argmax(), [DEPOT]
    while S:  # backwards from the depot
        last = np.argmin(shortest[S] + times[1:, tour[0]])
        tour.insert(0, int(last) + 1)
        S -= bits[last]
    return tour[:-1]
    # END SOLUTION


# %% dispatcher
class Dispatcher:
    """Chooses where to fly, for one shift."""

    def __init__(self, pads: Array) -> None:
        """`pads` (10, 2) has the position of each pad. The first is the depot."""
        # BEGIN SOLUTION
        self.par = par_times(pads)
        self.paid, self.deliveries = np.zeros(len(pads)), np.zeros(len(pads))
        self.flown = self.par_flown = 3.0  # as if one leg had been flown at par
        self.pad = DEPOT
        self.plan: list[int] = []
        # END SOLUTION

    def choose(self, stop: Stop) -> int:
        """Learn from this stop, and return the next pad."""
        # BEGIN SOLUTION
        if not stop.rescued:
            self.flown += stop.flight_time
            self.par_flown += self.par[self.pad, stop.pad]
        self.pad = stop.pad
        self.paid[stop.pad] += stop.fare
        self.deliveries[stop.pad] += 1
        times = self.par * self.flown / self.par_flown

        if stop.pad == DEPOT:
            means = self.paid / np.maximum(self.deliveries, 1)
            hopes = np.where(self.deliveries, means * (1 + 0.3 / np.sqrt(self.deliveries + 1e-9)), 30.0)
            self.plan = best_tour(hopes, times, BATTERY - 1.0, SWAP) or [int(times[DEPOT, 1:].argmin()) + 1]
            return self.plan.pop(0)
        while self.plan:  # skip what a slow leg has put out of reach
            pad = self.plan.pop(0)
            if times[stop.pad, pad] + times[pad, DEPOT] + 0.5 <= stop.battery:
                return pad
        return DEPOT
        # END SOLUTION
