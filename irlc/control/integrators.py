"""Fixed-step methods for x' = f(x, t). The state may be an array of any shape, of numbers or of symbols."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from irlc.models.aliases import Array
from irlc.models.control import ControlModel
from irlc.models.controller import Controller
from irlc.models.errors import ConvergenceError
from irlc.models.trajectory import Trajectory, as_vector, time_grid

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
    """
    tt, f, bound = time_grid(t0, tF, N), model.f, model.u_bound()

    def control(x: Array, t: float) -> Array:
        return as_vector("policy(x, t)", policy(x.copy(), t), bound.low.size).clip(bound.low, bound.high)

    xx = [as_vector("x0", x0, model.state_size)]
    with np.errstate(all="ignore"):
        for t in tt[:-1]:
            xx.append(step(lambda x, t: f(x, control(x, t), t), xx[-1], t, (tF - t0) / N))
            if not np.isfinite(xx[-1]).all():
                raise ConvergenceError(f"the state is NaN or infinite after t = {t:g}; try a larger N")
    return Trajectory(np.array(xx), np.array([control(x, t) for x, t in zip(xx, tt, strict=True)]), tt)
