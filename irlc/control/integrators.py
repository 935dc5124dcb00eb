"""Fixed-step methods for x' = f(x, t). The state may be an array of any shape, of numbers or of symbols."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from irlc.models.aliases import Array
from irlc.models.control import ControlModel
from irlc.models.controller import Controller, SampledController, once_per_step
from irlc.models.errors import ConvergenceError
from irlc.models.trajectory import HeldTrajectory, Trajectory, as_vector, time_grid

Slope = Callable[[Array, float], Array]
Step = Callable[[Slope, Array, float, float], Array]


def euler_step(f: Slope, x: Array, t: float, dt: float) -> Array:
    """x(t + dt) by Euler's method, of order 1."""
    return x + dt * f(x, t)


def rk4_step(f: Slope, x: Array, t: float, dt: float) -> Array:
    """x(t + dt) by the classical Runge-Kutta method, of order 4."""
    k1 = f(x, t)
    k2 = f(x + dt / 2 * k1, t + dt / 2)
    k3 = f(x + dt / 2 * k2, t + dt / 2)
    k4 = f(x + dt * k3, t + dt)
    return x + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def simulate_fixed_step(
    model: ControlModel,
    x0: ArrayLike,
    policy: Controller,
    t0: float,
    tF: float,
    N: int,
    step: Step = rk4_step,
) -> Trajectory:
    """Like `model.simulate`, but in N equal steps, with whatever error they make.

    Each slope asks the policy at its own state and time, so RK4 keeps its order under feedback.
    A `SampledController` is asked once per stage, which must last a whole number of steps.
    """
    tt, dt, f, bound = time_grid(t0, tF, N), (tF - t0) / N, model.f, model.u_bound()
    is_held = isinstance(policy, SampledController)
    if isinstance(policy, SampledController):
        policy = once_per_step(policy, t0, dt)

    def control(x: Array, t: float) -> Array:
        return as_vector("policy(x, t)", policy(x.copy(), t), bound.low.size).clip(bound.low, bound.high)

    def slope(x: Array, t: float) -> Array:
        return f(x, uu[-1] if is_held else control(x, t), t)

    xx, uu = [as_vector("x0", x0, model.state_size)], []
    with np.errstate(all="ignore"):
        for t in tt[:-1]:
            uu.append(control(xx[-1], t))
            xx.append(step(slope, xx[-1], t, dt))
            if not np.isfinite(xx[-1]).all():
                raise ConvergenceError(f"the state is NaN or infinite after t = {t:g}; try a larger N")
    if is_held:
        return HeldTrajectory(np.array(xx), np.array([*uu, uu[-1]]), tt)
    return Trajectory(np.array(xx), np.array([*uu, control(xx[-1], tF)]), tt)
