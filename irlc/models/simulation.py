"""The two ways in which `ControlModel.simulate` runs a controller: in continuous time, or stage by stage.

Both add up the running cost too, since the rows of a path may be too far apart to tell it. But a path does
not depend on its cost: where that cannot be computed, as for the logarithm of a negative number, the path is
returned without it.
"""

from collections.abc import Callable
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from irlc.models.aliases import Array
from irlc.models.box import Box
from irlc.models.controller import SAME_TIME, Controller, SampledController
from irlc.models.errors import ConvergenceError
from irlc.models.interior import HeldInterior, with_probes
from irlc.models.plant import Plant
from irlc.models.pulses import step_for_pulses
from irlc.models.trajectory import MAX_STEPS, SimulatedTrajectory, Trajectory, as_vector

if TYPE_CHECKING:
    from irlc.models.control import ControlModel


def run_continuous(
    model: "ControlModel", controller: Controller, x0: Array, tt: Array, tolerance: float
) -> SimulatedTrajectory:
    variables, f, bound, t0 = model.variables(), model.dynamics(), model.u_bound(), float(tt[0])
    first_answer = controller(x0.copy(), t0)
    u0 = as_vector("policy(x0, t0)", first_answer, len(variables.u))
    control: Callable = controller if np.ndim(first_answer) else lambda x, t: np.ravel(controller(x, t))

    def require_same_answer(size: Array) -> None:
        again = np.array(control(x0.copy(), t0), dtype=float)
        if (np.abs(u0 - again) > 1e-6 * size).any():
            raise ValueError(
                f"policy(x0, t0) gave {u0} and later {again}. A controller that has memory or is random "
                "cannot be simulated in continuous time: use Sampled(policy, dt), or run it in a ControlEnv."
            )

    require_same_answer(1 + np.abs(u0))  # refuse at once what is plainly random
    lagrange = None
    with suppress(Exception):  # unless the cost was to blame, the run without it raises the same error
        c = model.running_cost()
        path, integral = _follow(Plant(variables, f, c, bound, tolerance), control, bound, x0, tt)
        lagrange = c, integral
    if lagrange is None:
        try:
            path, _ = _follow(Plant(variables, f, u_bound=bound, tolerance=tolerance), control, bound, x0, tt)
        except ConvergenceError:
            require_same_answer(np.abs(u0))
            raise
    require_same_answer(np.abs(path.uu).max(axis=0))
    rows = np.searchsorted(path.tt, tt)
    return SimulatedTrajectory(path.xx[rows], path.uu[rows], tt).knowing(lagrange, path)


def _follow(plant: Plant, control: Callable, bound: Box, x0: Array, tt: Array) -> tuple[Trajectory, float]:
    """The path at tt and at the probes, and the integral of c, in steps too short to miss a pulse."""

    def applied(x: Array, t: float) -> Array:
        return np.clip(control(x, t), bound.low, bound.high)

    def safe_step(xx: Array, max_step: float) -> float:
        answers = np.fromiter(chain.from_iterable(map(control, xx.copy(), times.tolist())), float)
        uu[:] = answers.reshape(uu.shape).clip(bound.low, bound.high)
        return step_for_pulses(applied, Trajectory(xx, uu, times), tt, max_step)

    times = with_probes(tt)
    uu = np.empty((len(times), len(bound.low)))
    xx, integral = plant.follow(x0, control, times, tt[1] - tt[0], safe_step)
    return Trajectory(xx, uu, times), integral


def run_sampled(
    model: "ControlModel", controller: SampledController, dt: float, x0: Array, tt: Array, tolerance: float
) -> SimulatedTrajectory:
    variables, f, bound = model.variables(), model.dynamics(), model.u_bound()
    first, last = controller.stage(tt[0]), controller.stage(tt[-1] - 2 * SAME_TIME * dt)
    if last - first >= MAX_STEPS:
        raise ValueError(f"the run would take {last - first + 1:,} stages, and the limit is {MAX_STEPS:,}")
    starts = controller.t0 + dt * np.arange(first + 1, last + 1)
    times = np.union1d(tt, starts)

    controller.reset()
    plant, states, controls, k = Plant(variables, f, tolerance=tolerance), [x0.tolist()], [], None
    for t, t_next in zip(times[:-1].tolist(), times[1:].tolist(), strict=True):
        if k != (k := min(controller.stage(t), max(first, last))):
            u = as_vector("the control", controller.control(np.array(states[-1]), k), len(variables.u))
            held = u.clip(bound.low, bound.high).tolist()
        controls.append(held)
        states.append(plant.hold(states[-1], held, t, t_next)[0])
    xx, uu, rows = np.array(states), np.array([*controls, held]), np.searchsorted(times, tt)

    lagrange = None
    with suppress(Exception):
        c = model.running_cost()
        lagrange = c, Plant(variables, f, c, tolerance=tolerance).hold_each(xx, uu, times)[1]
    interior = HeldInterior(variables, f, Trajectory(xx, uu, times))
    return SimulatedTrajectory(xx[rows], uu[rows], tt).knowing(lagrange, interior)
