"""A car, and a track to steer it around."""

import math
from dataclasses import dataclass

import numpy as np
import sympy as sym
from numpy.typing import ArrayLike

from irlc.models.aliases import Array
from irlc.models.box import Box
from irlc.models.checks import require_positive
from irlc.models.control import ControlModel
from irlc.models.cost import SymbolicQRCost
from irlc.models.symbolic import Symbols


@dataclass
class Car(ControlModel):
    """The kinematic bicycle model: the wheels roll without slipping.

    x = (east, north, heading, speed) of the rear axle, with the heading measured anticlockwise from east.
    u = (steering angle, acceleration), and a positive angle turns left. `drag` slows the car by
    drag × speed. The task is to reach `target` in tF seconds, at the cost ½ ∫ uᵀu dt.
    """

    wheelbase: float = 2.5
    drag: float = 0.1
    max_steering: float = 0.5
    max_acceleration: float = 3.0
    x0: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)
    target: tuple[float, float, float, float] = (15.0, 4.0, 0.0, 0.0)
    tF: float = 8.0

    state_labels = ("east (m)", "north (m)", "heading (rad)", "speed (m/s)")
    control_labels = ("steering (rad)", "acceleration (m/s²)")

    def __post_init__(self) -> None:
        require_positive(wheelbase=self.wheelbase, tF=self.tF)
        if not 0 <= self.max_steering < np.pi / 2:
            raise ValueError(f"max_steering must be at least 0 and below π/2, but is {self.max_steering}")

    def sym_f(self, x: Symbols, u: Symbols, t: sym.Expr | None = None) -> list[sym.Expr]:
        _, _, heading, speed = x
        steering, acceleration = u
        return [
            speed * sym.cos(heading),
            speed * sym.sin(heading),
            speed * sym.tan(steering) / self.wheelbase,
            acceleration - self.drag * speed,
        ]

    def get_cost(self) -> SymbolicQRCost:
        return SymbolicQRCost(Q=np.zeros((4, 4)), R=np.eye(2))

    def u_bound(self) -> Box:
        high = np.array([self.max_steering, self.max_acceleration])
        return Box(-high, high)

    def x0_bound(self) -> Box:
        return Box.point(self.x0)

    def xF_bound(self) -> Box:
        return Box.point(self.target)

    def tF_bound(self) -> Box:
        return Box.point(self.tF)


@dataclass
class Track:
    """Two straights joined by half circles, driven anticlockwise.

    The first straight runs east from the origin, where the car starts.
    """

    straight: float = 40.0
    radius: float = 15.0
    width: float = 4.0

    def __post_init__(self) -> None:
        require_positive(straight=self.straight, radius=self.radius, width=self.width)

    @property
    def length(self) -> float:
        return 2 * self.straight + 2 * np.pi * self.radius

    def offset(self, x: ArrayLike) -> Array:
        """How far the car is to the left of the centre line (negative: to the right).

        x is a state, or rows of states; only its first two entries, east and north, are used.
        """
        x = np.asarray(x, dtype=float)
        # The centre line is all the points at distance `radius` from a segment in the infield.
        if x.ndim == 1:  # a driver asks at every step, and plain numbers are several times quicker
            east, north = x.tolist()[:2]
            beyond = east - min(max(east, 0), self.straight)
            return np.float64(self.radius - math.hypot(beyond, north - self.radius))  # type: ignore[return-value]
        east, north = x.T[:2]
        return self.radius - np.hypot(east - east.clip(0, self.straight), north - self.radius)

    def line(self, offset: float = 0.0) -> Array:
        """Points (east, north) once around the track, at this distance to the left of the centre line."""
        angle = np.linspace(-np.pi / 2, np.pi / 2, 60)
        bend = (self.radius - offset) * np.column_stack([np.cos(angle), np.sin(angle)])
        first, second = np.array([[self.straight, self.radius], [0, self.radius]])
        return np.vstack([first + bend, second - bend, first + bend[0]])
