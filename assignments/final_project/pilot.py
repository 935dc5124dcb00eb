"""The control half: fly a drone of unknown mass through an unknown wind. README.md has the questions."""

import numpy as np
from numpy.typing import NDArray

from irlc.problems.delivery import DRAG, DT, MAX_THRUST, G

Array = NDArray[np.floating]


# %% identify
def identify(xx: Array, uu: Array) -> tuple[float, float]:
    """The mass and the mean wind across, from the states xx (N + 1, 4) and the thrusts uu (N, 2)."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: identify")


# %% pilot
class Pilot:
    """Flies one drone, from target to target."""

    def __init__(self) -> None:
        # TODO: replace the next line with your code.
        raise NotImplementedError("TODO: __init__")

    def thrust(self, x: Array, target: Array) -> Array:
        """The thrust (across, up) to hold for the next DT seconds, in the state x."""
        # TODO: replace the next line with your code.
        raise NotImplementedError("TODO: thrust")
