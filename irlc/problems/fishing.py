"""A fishing boat on a coast: a problem so small that the variance of its policy gradient is known exactly."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from irlc.models.aliases import Array, Indices, Seed
from irlc.models.checks import check_counts

NOISE = 1.0  # the standard deviation of a day's catch
TRIPS = 20  # that a baseline is made from
MOST_DRAWS = 1000  # for one log

Log = tuple[Indices, Array]
BaselineDesign = Callable[[Indices, Array, int], ArrayLike]


class BaselineError(ValueError):
    """A baseline is not a finite table of days and spots."""


class Coast:
    """A trip starts at a random spot. Each day the boat sails one spot east or west, and fishes there.

    `catches[s]` is the mean reward for arriving at spot s, and the coast's ends block. The policy sails east
    with the probability `east`. Its parameters are the preferences for east, one for each day and spot.
    """

    def __init__(self, catches: ArrayLike, days: int, east: float) -> None:
        check_counts(days=days)
        self.catches, self.days, self.east = np.asarray(catches, dtype=float), days, east
        if self.catches.ndim != 1 or not self.catches.size or not np.isfinite(self.catches).all():
            raise ValueError("catches must be a vector with one finite number for each spot.")
        if not 0 < east < 1:
            raise ValueError(f"east must lie strictly between 0 and 1, not {east}.")
        self.spots = len(self.catches)
        self._next = np.clip(np.arange(self.spots) + np.array([[-1], [1]]), 0, self.spots - 1)
        self._pi = np.array([1 - east, east])
        self._square, self._linear, self._constant = self._variance_as_parabolas()

    @staticmethod
    def wave(spots: int, days: int, east: float, waves: float, shift: float) -> "Coast":
        """A coast whose catches follow so many waves of a sine, between 1 and 9."""
        return Coast(5 + 4 * np.sin(2 * np.pi * (waves * np.linspace(0, 1, spots) + shift)), days, east)

    def trips(self, count: int, seed: Seed = None) -> Log:
        """The states s_t and the rewards r_t, with one row per trip and one column per day."""
        check_counts(count=count)
        rng = np.random.default_rng(seed)
        path = [rng.integers(self.spots, size=count)]
        for actions in (rng.random((self.days, count)) < self.east).astype(int):
            path.append(self._next[actions, path[-1]])
        states = np.transpose(path)
        return states[:, :-1], rng.normal(self.catches[states[:, 1:]], NOISE)

    def logs(self, seed: Seed = None, count: int = 12) -> list[Log]:
        """Sets of `TRIPS` trips. A set is drawn again unless every spot is among its states after day 0."""
        check_counts(count=count)
        rng, logs = np.random.default_rng(seed), []
        for _ in range(count * MOST_DRAWS):
            states, rewards = self.trips(TRIPS, rng)
            if len(np.unique(states[:, 1:])) == self.spots:
                logs.append((states, rewards))
            if len(logs) == count:
                return logs
        raise ValueError(f"{TRIPS} trips of {self.days} days hardly ever reach all {self.spots} spots.")

    def variance(self, baseline: ArrayLike) -> float:
        """E|g - ∇J|² for the estimate g from one new trip, with γ = 1 and the table `baseline[t, s]`."""
        b = np.asarray(baseline, dtype=float)
        if b.shape != self._square.shape:
            raise BaselineError(f"The baseline must have the shape {self._square.shape}, not {b.shape}.")
        if not np.isfinite(b).all():
            raise BaselineError("The baseline must be finite, but some entries are NaN or infinite.")
        with np.errstate(over="ignore"):
            return float(np.sum((self._square * b + self._linear) * b) + self._constant)

    def least_variance(self) -> float:
        """The variance with the best of all tables."""
        return float(self._constant - np.sum(self._linear**2 / (4 * self._square)))

    def relative_variance(self, design: BaselineDesign, logs: Sequence[Log]) -> float:
        """The mean variance of `design(states, rewards, spots)` over the logs, divided by the least."""
        variances = [self.variance(design(s.copy(), r.copy(), self.spots)) for s, r in logs]
        return float(np.mean(variances)) / self.least_variance()

    def _variance_as_parabolas(self) -> tuple[Array, Array, float]:
        """Each step has a parameter to itself, so E|g|² adds up E[(G_t - b)² (∂ log π)²] over all (t, s)."""
        moves = np.tensordot(self._pi, np.eye(self.spots)[self._next], 1)
        visits = [np.full(self.spots, 1 / self.spots)]
        for _ in range(self.days - 1):
            visits.append(visits[-1] @ moves)
        # E[G_t] and E[G_t²] for each day, action and spot
        first, second = np.zeros((2, self.days + 1, 2, self.spots))
        for t in reversed(range(self.days)):
            later, later_squared = self._pi @ first[t + 1], self._pi @ second[t + 1]
            first[t] = (self.catches + later)[self._next]
            second[t] = (self.catches**2 + NOISE**2 + 2 * self.catches * later + later_squared)[self._next]
        scores = np.array([[-self.east], [1 - self.east]])
        chances = np.array(visits)[:, None] * self._pi[:, None]
        gradient, weights = (chances * scores * first[:-1]).sum(axis=1), chances * scores**2
        constant = np.sum(weights * second[:-1]) - np.sum(gradient**2)
        return weights.sum(axis=1), -2 * (weights * first[:-1]).sum(axis=1), float(constant)
