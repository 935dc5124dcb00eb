"""Model predictive control of any `ControlModel`: plan with iLQR, apply the first control, and repeat."""

from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike

from irlc.control.guesses import Guess
from irlc.control.ilqr_solution import ILQRSolution
from irlc.control.matrices import checked_count
from irlc.models.aliases import Array
from irlc.models.checks import require_positive
from irlc.models.control import ControlModel
from irlc.models.controller import SampledController
from irlc.models.errors import ConvergenceError
from irlc.models.trajectory import as_vector, time_grid


class NonlinearMPC(SampledController):
    """A receding-horizon controller that looks `horizon` stages of `dt` seconds ahead.

    It takes the model as it is now. The terminal cost and `xF_bound` apply at the end of each plan, and
    `x_bound` from the next state on. The first plan starts from `guess`, as in `ilqr`, and each later one
    from the plan before, so give each thread its own controller.
    """

    dt: float

    def __init__(
        self,
        model: ControlModel,
        horizon: int,
        *,
        dt: float,
        guess: Guess | None = None,
        tolerance: float = 1e-9,
        max_iterations: int = 500,
    ) -> None:
        from irlc.control._ilqr_planner import Planner  # loads CasADi

        require_positive(dt=dt)
        H = checked_count("The horizon", horizon)
        self.dt, self._ahead = dt, time_grid(0, H * dt, H)
        self._planner = planner = Planner(model, H, None, tolerance, max_iterations)
        start = planner.bounds["t0"]
        self.t0 = float(np.clip(0, start.low, start.high)[0])
        self._guess = planner.checked_guess(guess, self._ahead)
        self.reset()

    def reset(self) -> None:
        self._planned_at: float | None = None

    def __call__(self, x: ArrayLike, t: float | None = None) -> Array:
        return self.plan(x, t).uu[0]

    def control(self, x: ArrayLike, k: int) -> Array:
        """The first control of the optimal plan from x at stage k."""
        return self(x, self.t0 + k * self.dt)

    def plan(self, x: ArrayLike, t: float | None = None) -> ILQRSolution:
        """The optimal plan from x at time t, which by default is one stage after the last plan's."""
        x, last = as_vector("x", x, self._planner.n), self._planned_at
        if t is None:
            t = self.t0 if last is None else last + self.dt
        self._planned_at, plan = None, None
        if last is not None and 0 <= (stages := round((t - last) / self.dt)) < len(self._ahead):
            with suppress(ConvergenceError):  # a jolt can make the old plan a worse start than none
                plan = self._planner.solve_again(x, t + self._ahead, stages)
        plan = self._planner.checked(plan or self._planner.solve(x, t + self._ahead, self._guess))
        self._planned_at = t
        return plan
