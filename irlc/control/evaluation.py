"""What a trajectory costs, and whether it keeps to the bounds."""

from contextlib import suppress

import numpy as np
from scipy.integrate import simpson

from irlc.models.aliases import Array
from irlc.models.checks import require_not_negative, require_positive
from irlc.models.control import ControlModel
from irlc.models.errors import ConvergenceError
from irlc.models.plant import Plant
from irlc.models.trajectory import HeldTrajectory, SimulatedTrajectory, Trajectory, as_trajectory


def trajectory_cost(model: ControlModel, trajectory: Trajectory, tolerance: float = 1e-3) -> float:
    """The Mayer term plus the Lagrange term.

    A path from `simulate` or `ControlEnv.run` brings its Lagrange term along, and one whose controls are held
    is integrated from row to row. For any other, Simpson's rule takes it from the rows, and raises
    `ConvergenceError` if leaving out every second row changes it by more than the tolerance, a fraction.
    """
    require_positive(tolerance=tolerance)
    xx, uu, tt = as_trajectory(trajectory, model.state_size, model.control_size)
    mayer, c = model.cF(tt[0], tt[-1], xx[0], xx[-1]), model.running_cost()
    if isinstance(trajectory, SimulatedTrajectory) and (known := trajectory.integral_of(c)) is not None:
        return mayer + known
    if isinstance(trajectory, HeldTrajectory) or _is_held(model, xx, uu, tt):
        return mayer + Plant(model.variables(), model.dynamics(), c).hold_each(xx, uu, tt)[1]
    return mayer + _from_rows(model.c(xx, uu, tt), tt, tolerance)


def _is_held(model: ControlModel, xx: Array, uu: Array, tt: Array) -> bool:
    """Whether the last control repeats the one before, and holding each control leads to the next row."""
    if (uu[-1] == uu[-2]).all():
        with suppress(ArithmeticError, ValueError, ConvergenceError):  # then it leads nowhere
            ends, _ = Plant(model.variables(), model.dynamics()).hold_each(xx, uu, tt)
            return bool((np.abs(ends - xx[1:]) <= 1e-8 * np.abs(xx).max(axis=0)).all())
    return False


def _from_rows(cc: Array, tt: Array, tolerance: float) -> float:
    if not np.isfinite(cc).all():
        raise ValueError(f"the running cost is NaN or infinite at t = {tt[np.isfinite(cc).argmin()]:g}")
    fewer = np.union1d(range(0, len(tt), 2), len(tt) - 1)
    fine = simpson(cc, x=tt)
    coarse = simpson(cc[fewer], x=tt[fewer]) if len(tt) > 2 else cc[0] * (tt[1] - tt[0])
    if abs(fine - coarse) > tolerance * np.trapezoid(np.abs(cc), tt):
        raise ConvergenceError(
            f"the rows are too far apart to tell the cost: all of them give {fine:.6g}, and every second one "
            f"{coarse:.6g}. Pass a path as this model's `simulate` returned it, or one with more rows."
        )
    return float(fine)


def violations(
    model: ControlModel, trajectory: Trajectory, tolerance: float | None = None
) -> dict[str, float]:
    """The bounds that the path exceeds by more than the tolerance, and by how much: {"u": 3.9}.

    A path from `simulate` or `ControlEnv.run` is also checked at 1,000 times between its rows.
    A tolerance is in each variable's own units. The default is a millionth of its largest size on the path.
    """
    xx, uu, tt = as_trajectory(trajectory, model.state_size, model.control_size)
    if tolerance is not None:
        require_not_negative(tolerance=tolerance)
    if isinstance(trajectory, SimulatedTrajectory):
        xx, uu, tt = trajectory.in_detail() or (xx, uu, tt)
    rows = {"x": xx, "u": uu, "t": tt[:, None]}
    broken = {}
    for name, box in model.bounds().items():
        path = rows[name[0]]
        values = {"": path, "0": path[0], "F": path[-1]}[name[1:]]
        excess, sizes = np.maximum(box.low - values, values - box.high), np.abs(path).max(axis=0)
        # A variable that should be zero throughout holds the rounding errors of the others.
        allowed = 1e-6 * sizes + 1e-15 * sizes.max() if tolerance is None else tolerance
        if (excess > allowed).any():
            broken[name] = float(excess[excess > allowed].max())
    return broken


def is_admissible(model: ControlModel, trajectory: Trajectory, tolerance: float | None = None) -> bool:
    """Whether the path keeps to all six bounds. That it obeys the dynamics is taken for granted."""
    return not violations(model, trajectory, tolerance)
