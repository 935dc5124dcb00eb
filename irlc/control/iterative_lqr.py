"""Iterative LQR: a local minimum of a nonlinear control problem, and a feedback policy around it.

Each iteration expands the problem around the current path, solves that by a Riccati recursion, and follows
the resulting policy on the true dynamics, shortening the step until the cost falls. Near a minimum it
includes the second derivatives of the dynamics (differential dynamic programming), to converge quadratically.

Read `ilqr_passes` for the equations of the two passes, and then `ilqr_iteration` for the iteration.
"""

import numpy as np
from numpy.typing import ArrayLike

from irlc.control.guesses import Guess
from irlc.control.ilqr_solution import ILQRSolution
from irlc.control.integrators import Step
from irlc.models.aliases import Array
from irlc.models.box import Box
from irlc.models.control import ControlModel
from irlc.models.trajectory import as_vector, time_grid


def ilqr(
    model: ControlModel,
    N: int,
    *,
    x0: ArrayLike | None = None,
    tF: float | None = None,
    guess: Guess | None = None,
    step: Step | None = None,
    tolerance: float = 1e-9,
    max_iterations: int = 500,
) -> ILQRSolution:
    """Minimise dt Σ c(x_k, u_k, t_k) + c_F over N equal stages, within the bounds on u, x and x(tF).

    `x0` and `tF` are needed where the model leaves them open, and replace the model's otherwise. `guess` is
    any solver's plan, or controls of shape (N, m) or (m,), and by default the cost's `u_target`. It decides
    which minimum is found. A stage takes as many RK4 steps as accuracy needs, or exactly one of `step`.
    The search ends when a Newton step would save less than `tolerance` times the cost.
    Raises `ConvergenceError` if it does not get there, cannot meet the bounds, or N is too small for c.
    """
    from irlc.control._ilqr_planner import Planner  # loads CasADi

    planner = Planner(model, N, step, tolerance, max_iterations)
    n, bounds = planner.n, planner.bounds
    x0 = as_vector("x0", _only_point("x0", bounds["x0"]) if x0 is None else x0, n)
    t0 = _only_point("t0", bounds["t0"]).item()
    tt = time_grid(t0, _only_point("tF", bounds["tF"]).item() if tF is None else tF, N)
    planner.require_within_bounds(x0)
    return planner.checked(planner.solve(x0, tt, planner.checked_guess(guess, tt)))


def _only_point(name: str, bound: Box) -> Array:
    if np.any(bound.low != bound.high):
        raise ValueError(f"iLQR needs a fixed {name}, but the model allows {bound.low} to {bound.high}.")
    return bound.low.astype(float)
