"""The control half: fly a drone of unknown mass through an unknown wind. README.md has the questions."""

import numpy as np
from numpy.typing import NDArray

from irlc.problems.delivery import DRAG, DT, MAX_THRUST, G

Array = NDArray[np.floating]


# %% identify
def identify(xx: Array, uu: Array) -> tuple[float, float]:
    """The mass and the mean wind across, from the states xx (N + 1, 4) and the thrusts uu (N, 2)."""
    # BEGIN SOLUTION
    change = np.diff(xx, axis=0)
    impulse = DT * uu - DRAG * change[:, :2]  # of the thrust, and of the drag in still air
    lift = change[:, 3] + G * DT
    mass = impulse[:, 1] @ lift / (lift @ lift)
    wind = np.mean(mass * change[:, 2] - impulse[:, 0]) / (DRAG * DT)
    return mass, wind
    # END SOLUTION


# %% pilot
class Pilot:
    """Flies one drone, from target to target."""

    def __init__(self) -> None:
        # BEGIN SOLUTION
        self.xx: list[Array] = []
        self.uu: list[Array] = []
        self.adopt(mass=1.4, wind=0.0)

    def adopt(self, mass: float, wind: float) -> None:
        """For each horizon N, the matrix that maps an axis's error to the least thrusts that remove it."""
        self.hover = np.array([-DRAG * wind, mass * G])
        decay = np.exp(-DRAG / mass * DT)
        glide = (1 - decay) * mass / DRAG
        A, B = np.array([[1, glide], [0, decay]]), np.array([[DT - glide], [1 - decay]]) / DRAG
        horizons = range(2, 13)
        self.plans = np.zeros((len(horizons), max(horizons), 2))
        power, reach = A, B  # x_N = power @ x_0 + reach @ (u_0, ..., u_{N-1})
        for plan, N in zip(self.plans, horizons, strict=True):
            power, reach = A @ power, np.hstack([A @ reach, B])
            plan[:N] = -reach.T @ np.linalg.solve(reach @ reach.T, power)
        # END SOLUTION

    def thrust(self, x: Array, target: Array) -> Array:
        """The thrust (across, up) to hold for the next DT seconds, in the state x."""
        # BEGIN SOLUTION
        self.xx.append(x)
        if len(self.uu) in (1, 8, 64):  # the estimates change less and less
            self.adopt(*identify(np.array(self.xx), np.array(self.uu)))

        # Follow the shortest plan that the motors can nearly fly, or else the one that asks least of them.
        errors = np.array([x[:2] - target, x[2:]])  # a column for each axis
        uu = self.hover + self.plans @ errors
        peaks = np.sqrt((uu**2).sum(axis=2).max(axis=1))
        u = uu[np.maximum(peaks, 1.05 * MAX_THRUST).argmin(), 0]

        self.uu.append(u * min(1, MAX_THRUST / np.hypot(*u)))  # `identify` needs what the motors gave
        return self.uu[-1]
        # END SOLUTION
