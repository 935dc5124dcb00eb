"""The values of a Markov chain with rewards: the solution of the linear system V = r + P V.

P includes the discount, and `leak` is what each of its rows lacks of 1. A small leak cannot be recovered from
P, whose entries are rounded, so it is given separately.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dgetrf, dgetrs
from scipy.sparse.linalg import splu

from irlc.markov import _tangled
from irlc.models.aliases import Array
from irlc.models.errors import ConvergenceError
from irlc.models.mdp import Matrix
from irlc.models.rounding import ROUNDING

SETTLED = 1e-12
"""A value has settled when it changes by less than this share of its size."""

TINY = 1e-290  # smaller numbers have too few digits to compare
TOO_LONG = "The policy's episodes are too long to evaluate in floating point. Discount the future more."


class ChainValues(NamedTuple):
    """V + remainder is the solution. `size` is the solution for |r|, and the scale of each V(s)'s error."""

    V: Array
    remainder: Array
    size: Array
    error: float  # the most that any V(s) is off


class Chain:
    def __init__(self, P: Matrix, leak: Array) -> None:
        self.P, self.leak = P, leak
        self.solve = _tangled.solver(P, factorise) if _tangled.is_tangled(P) else factorise(P)

    def values(self, r: Array) -> ChainValues:
        """V, accurate in every state however large the others' values are.

        A linear solve loses as many digits as the expected number of steps has. Solving again for the
        Bellman error that is left wins them back (iterative refinement).
        """
        V, size = self.solve(r), abs(self.solve(abs(r)))
        for _ in range(30):
            correction = self.solve(bellman_errors(self.P, self.leak, r, V, V))
            V, previous = V + correction, V
            if (abs(correction) <= SETTLED * size + TINY).all():
                break
        else:
            raise ConvergenceError(TOO_LONG)
        # Where over a hundred million gains and losses cancel, what is left of them is mostly rounding.
        cancelled = abs(V) < 1e-8 * size
        if cancelled.any() and self.solve(1.0 * (r != 0))[cancelled].max() > 1e8:
            raise ConvergenceError(TOO_LONG)
        error = float((abs(correction) + ROUNDING * size).max())
        return ChainValues(V, correction - (V - previous), size + TINY, error)


def factorise(P: Matrix) -> Callable[[Array], Array]:
    """The function from r to (I - P)⁻¹ r, by an LU factorisation.

    A diagonal just above 1 dominates, so no rows are swapped and no state's rounding reaches a state that
    cannot lead to it.
    """
    diagonal = 1 + ROUNDING / 4
    if isinstance(P, np.ndarray):
        system = -P
        system.flat[:: len(P) + 1] += diagonal
        lu, pivots, _ = dgetrf(system.T, overwrite_a=True)
        return lambda r: dgetrs(lu, pivots, r, trans=1)[0]
    transposed = (diagonal * sparse.eye_array(P.shape[0], format="csr") - P).T
    factors = splu(transposed, diag_pivot_thresh=0, relax=1, panel_size=1)  # too sparse to gain from panels
    return lambda r: factors.solve(r, "T")


def bellman_errors(P: Matrix, leak: Array, r: Array, V: Array, own: Array) -> Array:
    """r + P V - own, for rows whose states have the values `own`.

    It is summed from differences of values, which are exact where large values are nearly equal.
    """
    return r - leak * own + expected_change(P, V, own)


def expected_change(P: Matrix, V: Array, own: Array, f: np.ufunc = np.positive) -> Array:
    """Σ_s' P[i, s'] f(V[s'] - own[i]) for each row i."""
    if isinstance(P, np.ndarray):
        return np.vecdot(P, f(V - own[:, None]))
    row = np.arange(len(own)).repeat(np.diff(P.indptr))
    return np.asarray(np.bincount(row, P.data * f(V[P.indices] - own[row]), len(own)), dtype=float)
