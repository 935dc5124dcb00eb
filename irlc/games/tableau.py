"""One vertex of a best-response polytope {x ≥ 0 : Mx ≤ 1}, and the pivot that leads to a neighbour."""

import numpy as np

from irlc.models.aliases import Array

Numbers = np.ndarray  # Of floats, or of fractions.


class Tableau:
    """Row i says: basis[i] + Σ_j T[i, j] outside[j] = T[i, -1]. It starts at x = 0, with the slacks basic.

    Ties would let pivots go round in circles. So they are chosen for the polytope Mx ≤ 1 + wobble, which has
    no ties, and whose right-hand side is T[:, -2].
    """

    def __init__(self, M: Numbers, wobble: Numbers, variables: range, slacks: range) -> None:
        self.T = np.empty((len(M), M.shape[1] + 2), M.dtype, order="F")
        self.T[:, :-2], self.T[:, -2], self.T[:, -1] = M, 1 + wobble, 1
        self.outside, self.basis = list(variables), list(slacks)

    def enter(self, variable: int) -> int:
        """Raise a variable from 0 until a basic one falls to 0. Returns that one, which leaves the basis."""
        T, j, n = self.T, self.outside.index(variable), len(self.basis)
        column = T[:, j].copy()
        i = int((column[:n] / T[:n, -2]).argmax())
        T[:, j], T[i, j] = 0, 1
        row = T[i] / column[i]
        _subtract_outer(T, column, row)
        T[i] = row
        self.basis[i], self.outside[j] = variable, self.basis[i]
        return self.outside[j]

    def values(self, variables: range) -> Numbers:
        basic = dict(zip(self.basis, self.T[:, -1], strict=False))
        return np.array([basic.get(variable, 0) for variable in variables], self.T.dtype)


def _subtract_outer(T: Numbers, column: Numbers, row: Numbers) -> None:
    from scipy.linalg.blas import dger  # SciPy takes longer to import than most games take to solve.

    if T.dtype == object:
        T -= np.outer(column, row)
    else:
        dger(-1, column, row, a=T, overwrite_a=True)


def around_1(payoffs: Array) -> Array:
    """Payoffs with the same best responses, and a typical size of 1 whatever the outliers.

    The action with the best worst case pays 1 throughout, which keeps the polytope bounded.
    """
    gains = np.subtract(payoffs, payoffs[payoffs.min(axis=1).argmax()], order="F")
    sizes = abs(gains[gains != 0])
    return 1 + gains / (np.median(sizes[:: 1 + sizes.size // 1000]) if sizes.size else 1)


def probabilities(weights: Array) -> Array:
    """The weights scaled to add up to 1, without those that are only rounding."""
    kept = np.where(weights > 1e-12 * weights.max(), weights, 0)
    return kept / kept.sum()
