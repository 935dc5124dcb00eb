"""Proportional-integral-derivative control."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from irlc.models.aliases import Array
from irlc.models.checks import require_not_negative, require_positive
from irlc.models.controller import SampledController


@dataclass
class PID(SampledController):
    """A controller of one quantity y, to be stepped every dt seconds. With e_k = target_k - y_k,

        I_k = I_{k-1} + dt e_k,    D_k = -(y_k - y_{k-1}) / dt,    u_k = Kp e_k + Ki I_k + Kd D_k,

    clipped to [u_min, u_max]. D follows the measurement, not the error, so a jump of the target gives
    no kick; D_0 = 0. A `filter_time` above zero smooths D with that time constant, against noise.
    Anti-windup: I_k is thrown away when u_k is beyond a limit and e_k pushes it further out.

    As the controller of a model, it measures y = x[measure], or y = measure(x) if that is a function.
    """

    Kp: float
    Ki: float = 0.0
    Kd: float = 0.0
    _: KW_ONLY
    dt: float = field()  # required, unlike the default that it would inherit
    target: float = 0.0
    measure: int | Callable[[Array], float] = 0
    u_min: float = -math.inf
    u_max: float = math.inf
    filter_time: float = 0.0
    anti_windup: bool = True

    def __post_init__(self) -> None:
        require_positive(dt=self.dt)
        if not all(map(math.isfinite, (self.Kp, self.Ki, self.Kd))):
            raise ValueError(f"the gains must be finite, but are {self.Kp}, {self.Ki} and {self.Kd}")
        if not self.u_min < self.u_max:
            raise ValueError(f"u_min must be below u_max, but they are {self.u_min} and {self.u_max}")
        require_not_negative(filter_time=self.filter_time)
        self.reset()

    def reset(self) -> None:
        """Forget the past, before a new run."""
        self.integral = self._derivative = 0.0
        self._previous: float | None = None

    def control(self, x: ArrayLike, k: int) -> float:
        x = np.asarray(x, dtype=float)
        if callable(self.measure):
            return self.step(self.measure(x))
        if not -len(x) <= self.measure < len(x):
            raise ValueError(f"measure is {self.measure}, but the state has only {len(x)} entries")
        return self.step(x[self.measure])

    def step(self, y: float, target: float | None = None) -> float:
        """The control to hold until the next measurement. A target given here replaces the controller's."""
        y, target = float(y), float(self.target if target is None else target)
        error = target - y
        if not math.isfinite(error):
            raise ValueError(f"the measurement and the target must be finite, but are {y} and {target}")
        change = 0.0 if self._previous is None else y - self._previous
        self._previous = y
        self._derivative = (self.filter_time * self._derivative - change) / (self.filter_time + self.dt)
        integral = self.integral + self.dt * error
        u = self.Kp * error + self.Ki * integral + self.Kd * self._derivative
        applied = min(max(u, self.u_min), self.u_max)
        winding_up = (u - applied) * self.Ki * error > 0
        if not (self.anti_windup and winding_up):
            self.integral = integral
        return applied
