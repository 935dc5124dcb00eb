"""A gantry crane that must move a hanging load without swinging it."""

from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import expm

from irlc.models.aliases import Array
from irlc.models.arrays import checked_array
from irlc.models.checks import require_positive


class Move(NamedTuple):
    """The crane's motion at the times `tt`."""

    tt: Array
    xx: Array
    force: Array
    swing: Array
    arrival: float
    """The time from which the load stays within the crane's margin of its goal, or infinity."""


@dataclass(frozen=True)
class Crane:
    """A force u pushes a carriage at p, from which a load at q hangs on a cable. x = (p, p', q, q').

    Both start at rest at -distance, and the goal is 0. The swing (p - q) / cable is small, so the model is
    linear. The units are kilograms, metres, seconds, newtons and radians.
    """

    load_mass: float = 2000.0
    cable: float = 8.0
    distance: float = 20.0
    max_force: float = 2000.0

    carriage_mass: ClassVar[float] = 1000.0
    max_swing: ClassVar[float] = 0.05
    g: ClassVar[float] = 9.82
    dt: ClassVar[float] = 0.2

    def __post_init__(self) -> None:
        require_positive(**vars(self))

    @property
    def acceleration(self) -> float:
        """The greatest steady acceleration that both the motor and the limit on the swing allow."""
        return min(self.max_force / (self.carriage_mass + self.load_mass), self.g * self.max_swing)

    @property
    def margin(self) -> float:
        """How far from its goal the load may end, and how far past it the load may ever go."""
        return 0.02 * self.distance

    @property
    def deadline(self) -> float:
        return 5.5 * (self.distance / self.acceleration) ** 0.5

    def matrices(self) -> tuple[Array, Array]:
        """A (4, 4) and B (4, 1) for steps of length dt, in each of which the force is held."""
        step = _step(float(self.load_mass), float(self.cable), self.carriage_mass, self.g, self.dt)
        return step[:4, :4].copy(), step[:4, 4:].copy()

    def move(self, K: ArrayLike) -> Move:
        """The motion under u = -K x, for twice the time allowed. The force is not clipped."""
        (A, B), K = self.matrices(), checked_array("K", K, (1, 4))
        tt = np.arange(0, 2 * self.deadline, self.dt)
        xx, leap = self.distance * np.array([[-1.0, 0, -1, 0]]), A - B @ K
        while len(xx) < len(tt):  # each round doubles the length of the path
            xx, leap = np.vstack([xx, xx @ leap.T])[: len(tt)], leap @ leap
        has_arrived = np.logical_and.accumulate(np.abs(xx[::-1, 2]) <= self.margin)[::-1]
        arrival = float(tt[has_arrived].min(initial=np.inf))
        return Move(tt, xx, -xx @ K[0], (xx[:, 0] - xx[:, 2]) / self.cable, arrival)

    def usage(self, K: ArrayLike) -> dict[str, float]:
        """The peak force and swing, the overshoot and the arrival time, as shares of their limits."""
        move = self.move(K)
        return {
            "force": float(np.abs(move.force).max() / self.max_force),
            "swing": float(np.abs(move.swing).max() / self.max_swing),
            "overshoot": float(move.xx[:, 2].max(initial=0) / self.margin),
            "time": move.arrival / self.deadline,
        }


@lru_cache
def _step(load_mass: float, cable: float, carriage_mass: float, g: float, dt: float) -> Array:
    """The matrix that takes (x, u) one step ahead."""
    _, p_rate, _, q_rate, force = np.eye(5)  # each picks its entry of (x, u)
    pull = g / cable * np.array([1, 0, -1, 0, 0])  # the load's acceleration
    rates = [p_rate, (force - load_mass * pull) / carriage_mass, q_rate, pull, np.zeros(5)]
    return expm(dt * np.array(rates))
