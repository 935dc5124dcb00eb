"""Any control model as a Gymnasium environment: the world as a sampled controller sees it."""

import math
from collections.abc import Mapping
from operator import le

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from irlc.models.aliases import Array
from irlc.models.box import Box
from irlc.models.checks import require_positive
from irlc.models.control import ControlModel
from irlc.models.controller import SAME_TIME, Controller, SampledController, once_per_step
from irlc.models.interior import HeldInterior
from irlc.models.plant import Plant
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
        self.model, self.dt = model, float(dt)
        self.t0 = float(np.clip(0, bounds["t0"].low, bounds["t0"].high)[0])
        self.tF = float(bounds["tF"].high[0] if tF is None else tF)
        if not self.t0 < self.tF:
            raise ValueError(f"tF must be later than t0 = {self.t0}, but is {self.tF}")
        self.observation_space = Box.unbounded(model.state_size)
        self.action_space: Box = bounds["u"]
        self._x0_bound = bounds["x0"]
        # A step works on lists, which for a few numbers are several times faster than arrays.
        self._u_low, self._u_high = bounds["u"].low.tolist(), bounds["u"].high.tolist()
        self._x_low, self._x_high = bounds["x"].low.tolist(), bounds["x"].high.tolist()
        self._c, self._cF, self._ends = model.running_cost(), model.terminal_cost(), model.ends()
        self._equations = model.variables(), model.dynamics()
        self._plant = Plant(*self._equations, self._c)
        self._x: list[float] = []
        self._x0, self._lagrange = np.empty(0), 0.0
        self._steps, self._t = 0, self.tF  # no episode is under way

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, ArrayLike] | None = None
    ) -> tuple[Array, dict[str, float]]:
        """Start at `options["x0"]` if given, and otherwise at a random point of `x0_bound`."""
        super().reset(seed=seed)
        if options and "x0" in options:
            self._x0 = as_vector("x0", options["x0"], len(self._x_low))
        else:
            self._x0_bound.seed(int(self.np_random.integers(2**63)))
            self._x0 = self._x0_bound.sample().astype(float)
        self._plant.reset()
        self._x, self._lagrange, self._steps, self._t = self._x0.tolist(), 0.0, 0, self.t0
        return np.array(self._x), self._info()

    def step(self, action: ArrayLike) -> tuple[Array, float, bool, bool, dict[str, float]]:
        if self._t == self.tF:
            raise gymnasium.error.ResetNeeded("no episode is under way: call reset() first")
        t_next = self.t0 + (self._steps + 1) * self.dt
        terminated = t_next >= self.tF - SAME_TIME * self.dt
        if terminated:
            t_next = self.tF
        self._x, cost = self._plant.hold(self._x, self._clipped(action), self._t, t_next)
        self._lagrange, self._steps, self._t = self._lagrange + cost, self._steps + 1, t_next
        if terminated:
            cost += compile_scalar(self._ends, (self._cF,))(self.t0, self.tF, self._x0, self._x)[0]
        return np.array(self._x), -float(cost), terminated, False, self._info()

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
            controller = once_per_step(controller, self.t0, self.dt)
        xx, uu, tt = [np.array(self._x)], [], [self._t]
        while self._t < self.tF:
            uu.append(self._clipped(controller(np.array(self._x), self._t)))
            xx.append(self.step(uu[-1])[0])
            tt.append(self._t)
        path = HeldTrajectory(np.array(xx), np.array([*uu, uu[-1]]), np.array(tt))
        return path.knowing((self._c, self._lagrange), HeldInterior(*self._equations, Trajectory(*path)))

    def _clipped(self, action: ArrayLike) -> list[float]:
        u = np.asarray(action, dtype=float)
        if u.shape != (len(self._u_low),) or not math.isfinite(sum(u.tolist())):
            u = as_vector("the control", action, len(self._u_low))
        return list(map(min, map(max, u.tolist(), self._u_low), self._u_high))

    def _info(self) -> dict[str, float]:
        in_bounds = all(map(le, self._x_low, self._x)) and all(map(le, self._x, self._x_high))
        return {"t": self._t, "in_bounds": in_bounds}
