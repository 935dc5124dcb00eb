"""What every controller is: a function u = controller(x, t) of the state and the time.

`ControlModel.simulate` and `ControlEnv.run` take any such function. One that works in discrete time is also a
`SampledController`, which tells them when it reads the state.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from irlc.models.aliases import Array
from irlc.models.checks import require_positive

Controller = Callable[[Array, float], ArrayLike]

SAME_TIME = 1e-6  # times this close, in steps, differ only by rounding: 3 × 0.3 falls just short of 0.9


class SampledController(ABC):
    """Reads the state at the times t0 + k dt, and holds u_k = control(x, k) until the next of them.

    A run calls `reset()`, and then `control` once per stage and in order, so the controller may have memory.
    If `dt` is None, a `ControlEnv` takes one stage per step.
    """

    dt: float | None = None
    t0: float = 0.0

    @abstractmethod
    def control(self, x: ArrayLike, k: int) -> ArrayLike:
        """The control at stage k in the state x."""

    def reset(self) -> None:  # noqa: B027
        """Forget the past, before a new run."""

    def __call__(self, x: ArrayLike, t: float) -> ArrayLike:
        return self.control(x, self.stage(t))

    def stage(self, t: float) -> int:
        """The stage that is under way at time t."""
        if self.dt is None:
            raise ValueError(
                f"this {type(self).__name__} counts stages, and does not know how long one lasts: "
                "make it with dt=..., run it in a ControlEnv, or call its control(x, k)"
            )
        k = math.floor((t - self.t0) / self.dt + SAME_TIME)
        if k < 0:
            raise ValueError(f"the controller starts at t0 = {self.t0:g}, and has no stage at t = {t:g}")
        return k


class Sampled(SampledController):
    """Any function of (x, t), called every dt seconds from t0. It may have memory or be random."""

    dt: float

    def __init__(self, controller: Controller, dt: float, t0: float = 0.0) -> None:
        require_positive(dt=dt)
        self.controller, self.dt, self.t0 = controller, dt, t0

    def control(self, x: ArrayLike, k: int) -> ArrayLike:
        return self.controller(np.asarray(x, dtype=float), self.t0 + k * self.dt)


def once_per_step(controller: SampledController, t0: float, dt: float) -> Controller:
    """Start a run in steps of dt from t0. Called at each step, the result repeats u_k during stage k."""
    if controller.dt is not None:
        length, first = controller.dt / dt, (controller.t0 - t0) / dt  # in steps
        if round(length) < 1 or max(abs(length - round(length)), abs(first - round(first))) > SAME_TIME:
            raise ValueError(
                f"the controller acts every {controller.dt:g} s from t = {controller.t0:g}, which falls "
                f"between the steps of {dt:g} s from t = {t0:g}: take steps that divide its dt, "
                "or use model.simulate"
            )
    controller.reset()
    held: dict[int, ArrayLike] = {}

    def control(x: Array, t: float) -> ArrayLike:
        k = round((t - t0) / dt) if controller.dt is None else controller.stage(t)
        if k not in held:
            held.clear()
            held[k] = controller.control(x, k)
        return held[k]

    return control


def checked_stage(k: int, N: int) -> int:
    """k, if it is one of the stages 0, ..., N - 1 of a plan. As an index, it may count from the end."""
    if not isinstance(k, Integral):
        raise TypeError(
            f"the stage k must be a whole number, not {k!r}. To run a solution as a controller, "
            "pass the solution itself, not its `control` method."
        )
    if not -N <= k < N:
        raise ValueError(
            f"the plan has the stages 0 to {N - 1}, and none for k = {k}: keep the run within it"
        )
    return k
