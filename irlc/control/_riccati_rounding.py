"""A Riccati recursion whose result is checked against rounding, and redone with more digits if need be.

An unstable mode that the control cannot reach makes P huge in one direction. Once that is 10^16 times the
rest, double precision has lost the rest, and with it the gains.
"""

import decimal
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from irlc.control._decimals import as_decimals
from irlc.control.matrices import Stages
from irlc.models.aliases import Array
from irlc.models.errors import ConvergenceError

TOLERANCE = 1e-8  # by which two solutions may differ, relative to the size of each entry
UNDERFLOW = 1e-290
DIGITS = (32, 64, 128, 256, 512, 1024)
MAX_WORK = 500_000_000  # N (n + m)³ × digits, which takes a few seconds

GainsAndCosts = tuple[Array, Array]  # K and P


def solve_reliably(recursion: Callable[[Stages], GainsAndCosts], stages: Stages, N: int) -> GainsAndCosts:
    """K and P over N stages, once two runs that round differently agree on them."""
    n, m = stages.B.shape[-2:]
    # The second run is in other units. Both go through the recursion together, along an axis of their own.
    x, u = (np.array([np.ones(size), np.sqrt(np.arange(size) + 2.5) % 0.5 + 0.7]) for size in (n, m))
    both = Stages._make([*(M[..., None, :, :] for M in stages[:-1]), stages.QN]).in_units(x, u)
    with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        K, P = recursion(both.repeated(N))
        if _agree((K[:, 0], P[:, 0]), (K[:, 1], P[:, 1]), stages, x[1], u[1]):
            return K[:, 0], P[:, 0]

    exact = Stages._make(map(as_decimals, stages)).repeated(N)
    previous = None
    for digits in DIGITS:
        if N * (n + m) ** 3 * digits > MAX_WORK:
            break
        with decimal.localcontext(decimal.Context(prec=digits, traps=[])):
            K, P = (part.astype(float) for part in recursion(exact))
        if not np.isfinite(P).all():
            break
        if previous and _agree((K, P), previous, stages, x[0], u[0]):
            return K, P
        previous = K, P
    raise ConvergenceError(
        "The cost-to-go outgrew floating point, or rounding swamps a part of it. "
        "Is there an unstable mode that the control cannot reach, or that the cost does not see?"
    )


def _agree(first: GainsAndCosts, second: GainsAndCosts, stages: Stages, x: Array, u: Array) -> bool:
    """Whether they are equal and finite. The second is in the units x and u, as in `Stages.in_units`."""
    K, P = (np.maximum(part.max(axis=0), -part.min(axis=0)) for part in first)
    # An entry that should be zero holds rounding errors. These are the sizes that it could have had.
    B, R = (np.abs(M).reshape(-1, *M.shape[-2:]).max(axis=0) for M in (stages.B, stages.R))
    x_cost = np.sqrt(P.diagonal())
    u_cost = np.sqrt(R.diagonal()) + x_cost @ B
    sizes = K + 1e-4 * x_cost / u_cost[:, None], P + np.outer(x_cost, x_cost)
    for ours, theirs, back, size in zip(first, second, (x / u[:, None], np.outer(x, x)), sizes, strict=True):
        difference = theirs * back
        difference -= ours
        if not (np.abs(difference, out=difference).max(axis=0) <= TOLERANCE * size + UNDERFLOW).all():
            return False
    return bool(np.isfinite(P).all())
