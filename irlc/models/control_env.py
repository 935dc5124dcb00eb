"""Any control model as a Gymnasium environment: the world as a sampled controller sees it."""

from collections.abc import Mapping

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from irlc.models.aliases import Array
from irlc.models.box import Box
from irlc.models.checks import require_positive
from irlc.models.control import ControlModel
from irlc.models.controller import SAME_TIME, Controller, SampledController
from irlc.models.ode import integrate
from irlc.models.symbolic import compile_scalar
from irlc.models.trajectory import HeldTrajectory, Trajectory, as_vector


class ControlEnv(gymnasium.Env):
    """Each step clips u to `u_bound`, holds it for dt seconds and integrates the dynamics accurately.

    The reward is minus the cost of the step. The episode terminates at tF, by default the latest time that
    `tF_bound` allows, and the last reward includes the Mayer term, so the rewards add up to -J. The last
    step is cut short if dt does not divide the duration. A state outside `x_bound` does not end the
    episode, since the model puts no price on that: `info["in_bounds"]` reports it, beside `info["t"]`.
    """

    def __init__(self, model: ControlModel, dt: float, tF: float | None = None) -> None:
        require_positive(dt=dt)
        bounds = model.bounds()
        self.model, self.dt = model, dt
        self.t0 = float(np.clip(0, bounds["t0"].low, bounds["t0"].high)[0])
        self.tF = float(bounds["tF"].high[0]) if tF is None else tF
        if not self.t0 < self.tF:
            raise ValueError(f"tF must be later than t0 = {self.t0}, but is {self.tF}")
        self.observation_space = Box.unbounded(model.state_size)
        self.action_space: Box = bounds["u"]
        self._x_bound, self._x0_bound = bounds["x"], bounds["x0"]
        self._variables, self._ends = model.variables(), model.ends()
        self._slope_and_cost = (*model.dynamics(), model.running_cost())
        self._terminal_cost = (model.terminal_cost(),)
        self._x = self._x0 = np.empty(0)
        self._steps, self._t = 0, self.tF  # no episode is under way

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, ArrayLike] | None = None
    ) -> tuple[Array, dict[str, float]]:
        """Start at `options["x0"]` if given, and otherwise at a random point of `x0_bound`."""
        super().reset(seed=seed)
        if options and "x0" in options:
            self._x0 = as_vector("x0", options["x0"], len(self._variables.x))
        else:
            self._x0_bound.seed(int(self.np_random.integers(2**63)))
            self._x0 = self._x0_bound.sample().astype(float)
        self._x, self._steps, self._t = self._x0, 0, self.t0
        return self._x.copy(), self._info()

    def step(self, action: ArrayLike) -> tuple[Array, float, bool, bool, dict[str, float]]:
        if self._t == self.tF:
            raise gymnasium.error.ResetNeeded("no episode is under way: call reset() first")
        u = self._clipped(action).tolist()
        t_next = self.t0 + (self._steps + 1) * self.dt
        terminated = bool(t_next >= self.tF - 1e-9 * self.dt)  # 3 × 0.3 falls just short of 0.9
        if terminated:
            t_next = self.tF
        f = compile_scalar(self._variables, self._slope_and_cost)
        start, times = np.append(self._x, 0.0), np.array([self._t, t_next])
        end = integrate(lambda x, t: f(x.tolist()[:-1], u, t), start, times, self.dt)[-1]
        self._x, cost, self._steps, self._t = end[:-1], end[-1], self._steps + 1, t_next
        if terminated:
            cost += compile_scalar(self._ends, self._terminal_cost)(self.t0, self.tF, self._x0, self._x)[0]
        return self._x.copy(), -float(cost), terminated, False, self._info()

    def run(self, controller: Controller, x0: ArrayLike | None = None) -> Trajectory:
        """Play an episode, calling `controller(x, t)` once per step and in order, so it may have memory.

        A `SampledController` is asked once per stage, which must last a whole number of steps.
        `uu` holds the controls that were applied, and its last row repeats the one before.
        """
        if self.tF == np.inf:
            raise ValueError(
                "the model sets no final time, so the episode would never end: give ControlEnv a tF"
            )
        self.reset(options=None if x0 is None else {"x0": x0})
        if isinstance(controller, SampledController):
            controller = self._once_per_stage(controller)
        xx, uu, tt = [self._x], [], [self._t]
        while self._t < self.tF:
            uu.append(self._clipped(controller(self._x.copy(), self._t)))
            xx.append(self.step(uu[-1])[0])
            tt.append(self._t)
        return HeldTrajectory(np.array(xx), np.array([*uu, uu[-1]]), np.array(tt))

    def _once_per_stage(self, controller: SampledController) -> Controller:
        """The controller as a function to call at every step, which repeats u_k while stage k lasts."""
        dt, t0 = (self.dt, self.t0) if controller.dt is None else (controller.dt, controller.t0)
        length, first = dt / self.dt, (t0 - self.t0) / self.dt  # in steps
        if round(length) < 1 or max(abs(length - round(length)), abs(first - round(first))) > SAME_TIME:
            raise ValueError(
                f"the controller acts every {dt:g} s from t = {t0:g}, which falls between the environment's "
                f"steps of {self.dt:g} s: use ControlEnv(model, dt={dt:g}), or model.simulate"
            )
        controller.reset()
        held: dict[int, ArrayLike] = {}

        def control(x: Array, t: float) -> ArrayLike:
            k = self._steps if controller.dt is None else controller.stage(t)
            if k not in held:
                held[k] = controller.control(x, k)
            return held[k]

        return control

    def _clipped(self, action: ArrayLike) -> Array:
        u = as_vector("the control", action, len(self._variables.u))
        return u.clip(self.action_space.low, self.action_space.high)

    def _info(self) -> dict[str, float]:
        in_bounds = ((self._x_bound.low <= self._x) & (self._x <= self._x_bound.high)).all()
        return {"t": self._t, "in_bounds": bool(in_bounds)}
