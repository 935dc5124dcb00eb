"""Accurate integration of a differential equation, by SciPy's LSODA, which also copes with stiff ones.

Each state's error is measured against that state's own size, so the result does not depend on the units.
"""

import warnings
from collections.abc import Callable
from contextvars import ContextVar
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import ODEintWarning, odeint

from irlc.models.aliases import Array
from irlc.models.errors import ConvergenceError
from irlc.models.regrowth import FAINT, rests_unstably, sizes_for_regrowth

# The error allowed in one step. Errors add up and grow along a path; this leaves them much room below 1e-6.
TOLERANCE = 1e-11
MAX_STEPS_BETWEEN_TIMES = 50_000
OVERESTIMATE = 1000  # of a state's size, beyond which the run is repeated
TIME_RESOLUTION = 1e-14  # the shortest step that makes progress, relative to t
SMALLEST_SIZE = 1e-100  # LSODA squares the reciprocals
TOO_DELICATE = "a state all but vanishes and then grows again, so rounding decides its path"
_PROBES = np.sqrt(np.arange(1, 32) / 31.7)  # fractions of a run that fall on no row

# SciPy keeps the solver's state in global variables, which a second, inner run would overwrite.
_running = ContextVar("running", default=False)


class Stall(NamedTuple):
    """Where the solver got stuck."""

    x: Array
    t: float


RightHandSide = Callable[[Array, float], ArrayLike]  # of x' = f(x, t), as an array or a list
Integrator = Callable[[RightHandSide, Array, Array, float, float, Array], Array | Stall]
StepCheck = Callable[[Array, float], float]  # from a path and its limit on the step, to a safe limit


def integrate(
    slope: RightHandSide,
    x0: Array,
    tt: Array,
    max_step: float,
    tolerance: float,
    known: Array,
    solver: Integrator,
    safe_step: StepCheck | None = None,
) -> tuple[Array, Array]:
    """The solution of x' = slope(x, t) at the times `tt`, one row each, and the size of each state.

    The last state is an integral along the path, such as the cost.

    A step's error in x_i stays below tolerance × (size_i + |x_i|). `known` holds the sizes seen so far, and
    zero where there is none yet. For those we try one unit, and run again if that turns out far too large.
    We also run again if a state becomes faint, and the errors made then grow with it.
    The limit on the step keeps the solver from striding over a short push on a system at rest,
    and `safe_step` may ask for a shorter one once it has seen the path.
    """
    if _running.get():
        raise RuntimeError(
            "a controller cannot simulate while it is being simulated: use Sampled(controller, dt), "
            "or run it in a ControlEnv"
        )
    between = tt[0] + (tt[-1] - tt[0]) * _PROBES  # few rows may miss the size of a state
    times = np.union1d(tt, between) if len(tt) < len(between) else tt
    known = np.maximum(known, np.abs(x0))
    sizes, has_stalled, is_delicate = np.where(known > 0, known, 1.0), False, False

    def run(x: Array, tt: Array) -> Array | Stall:
        _running.set(True)
        try:
            return solver(slope, x, tt, max_step, tolerance, np.maximum(sizes, SMALLEST_SIZE))
        except OverflowError as error:
            raise ConvergenceError(f"the state grows without bound before t = {tt[-1]:g}") from error
        finally:
            _running.set(False)

    def path_or_nan(x: Array, tt: Array) -> Array:
        xx = run(x, tt)
        return np.full((len(tt), len(x)), np.nan) if isinstance(xx, Stall) else xx

    def jacobian_at(x: Array, t: float) -> Array:
        try:
            return jacobian(slope, x, t, np.maximum(sizes, SMALLEST_SIZE))
        except (ArithmeticError, ValueError):  # the state rests at the edge of the slope's domain
            return np.zeros((len(x), len(x)))

    while True:
        xx = run(x0, times)
        if isinstance(xx, Stall):
            if is_delicate:
                raise ConvergenceError(TOO_DELICATE)
            known = np.maximum(known, _resolvable_sizes(slope, xx, tt[-1], tolerance, sizes))
            if has_stalled or (known <= sizes).all():
                raise ConvergenceError(
                    f"the simulation could not get past t = {xx.t:g}: the state grows without bound, the "
                    "controller switches back and forth endlessly or has memory, or N is too small for so "
                    "long a time"
                )
            sizes, has_stalled = np.maximum(sizes, known), True
            continue
        if not np.isfinite(xx).all():
            first = np.isfinite(xx).all(axis=1).argmin()
            raise ConvergenceError(f"the state is NaN or infinite by t = {times[first]:g}")
        found = np.maximum(known, np.abs(xx).max(axis=0))
        overestimated = (found > 0) & (found < sizes / OVERESTIMATE)
        if overestimated.any():
            sizes = np.where(overestimated, found, sizes)
            continue
        rows = xx[np.searchsorted(times, tt)]
        if safe_step and (shorter := safe_step(rows, max_step)) < max_step:
            max_step = shorter
            continue
        finer = sizes_for_regrowth(xx, times, sizes, tolerance, path_or_nan, jacobian_at)
        finer = np.where(found > SMALLEST_SIZE / FAINT, finer, sizes)  # the others were never resolved
        if (finer == sizes).all():
            if rests_unstably(xx, times, sizes, tolerance, path_or_nan, jacobian_at):
                raise ConvergenceError(
                    "a state all but stops at a value that is unstable, so rounding decides when it leaves: "
                    "measure the state from that value, lower the tolerance, or simulate a shorter time"
                )
            return rows, found
        if (finer[finer < sizes] < SMALLEST_SIZE).any():
            raise ConvergenceError(TOO_DELICATE)
        sizes, is_delicate = finer, True


def _resolvable_sizes(slope: RightHandSide, stall: Stall, tF: float, tolerance: float, sizes: Array) -> Array:
    """Near zero, a state can be asked for more than rounding allows. These sizes ask for less.

    The state may consist of rounding errors alone, as at an equilibrium: then its own size says nothing, and
    one unit takes its place. Or its slope jumps, at a time that is itself rounded.
    """
    x, t = stall
    after = np.abs(slope(x, min(t + 1e6 * TIME_RESOLUTION * abs(t), tF)))
    return np.fmax(1, after * TIME_RESOLUTION * abs(t) / tolerance) * (np.abs(x) <= np.maximum(sizes, 1))


def solve_smooth(
    slope: RightHandSide, x0: Array, tt: Array, max_step: float, tolerance: float, sizes: Array
) -> Array | Stall:
    """The `Integrator` for a slope that need not be watched between the steps."""
    with warnings.catch_warnings(action="ignore", category=ODEintWarning):
        xx, report = odeint(
            slope,
            x0,
            tt,
            Dfun=lambda x, t: jacobian(slope, x, t, sizes),
            full_output=True,
            rtol=tolerance,
            atol=tolerance * sizes,
            tcrit=tt[-1:],  # never look past the end
            hmax=max_step,
            mxstep=MAX_STEPS_BETWEEN_TIMES,
        )
    if report["message"] == "Integration successful.":
        return xx
    last = np.argmin(report["tcur"] >= tt[1:])
    return Stall(xx[last + 1], report["tcur"][last])


def jacobian(slope: RightHandSide, x: Array, t: float, sizes: Array) -> Array:
    """LSODA's own differences shrink with the state, and give NaN once that has all but died out."""
    h = 1e-9 * (sizes + np.abs(x))
    return (np.array([slope(nearby, t) for nearby in x + np.diag(h)]) - slope(x, t)).T / h
