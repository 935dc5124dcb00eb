"""The learning half: find out which pads pay, and plan the tours. README.md has the questions."""

import numpy as np
from numpy.typing import NDArray

from irlc.problems.delivery import BATTERY, DEPOT, SWAP, Stop, par_times

Array = NDArray[np.floating]


# %% tour
def best_tour(fares: Array, times: Array, battery: float, swap: float) -> list[int]:
    """The pads, in order and without the depot, of the tour that earns most per second. [] if none fits."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: best_tour")


# %% dispatcher
class Dispatcher:
    """Chooses where to fly, for one shift."""

    def __init__(self, pads: Array) -> None:
        """`pads` (10, 2) has the position of each pad. The first is the depot."""
        # TODO: replace the next line with your code.
        raise NotImplementedError("TODO: __init__")

    def choose(self, stop: Stop) -> int:
        """Learn from this stop, and return the next pad."""
        # TODO: replace the next line with your code.
        raise NotImplementedError("TODO: choose")
