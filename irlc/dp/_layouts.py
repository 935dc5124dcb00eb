"""Shortcuts for `Table.backup`, which lay a large table out to suit the processor and give the same result.

State x owns the rows of P and g from first_row[x] up to first_row[x + 1].
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from irlc.dp._products import RowProducts
from irlc.markov.process import StateRows

Backup = Callable[[NDArray], tuple[NDArray, NDArray]]

WORTHWHILE = 2_000_000  # multiplications in all, from which a layout repays the time to build it
BLOCK = 16_384  # states whose action values fit in the processor's cache
MAX_NEIGHBOURS = 9


def fast_backup(P: sparse.csr_array, g: NDArray, gN: NDArray, first_row: NDArray, N: int) -> Backup | None:
    """The fastest layout for N stages of this table, or None if there is too little work to save."""
    if N * P.nnz < WORTHWHILE:
        return None
    states, width = len(gN), int(np.diff(first_row).max())
    finite = bool(np.isfinite(np.minimum.reduceat(g, first_row[:-1]) + gN).all())  # then J never holds ∞
    if width > 16 or states < 100 * width or states * width > 3 * len(g):
        return ByPair(P, g, first_row, finite)
    if finite and states >= 5000 and states * width == len(g) and (stencil := ByStencil.find(P, g, width)):
        return stencil
    return ByAction(P, g, first_row, finite)


class ByPair:
    """Keeps the table's order of rows, and multiplies equal rows only once. Suits any table."""

    def __init__(self, P: sparse.csr_array, g: NDArray, first_row: NDArray, finite: bool) -> None:
        self.expect, self.g = RowProducts(P, np.arange(len(g)), finite, share=True), g
        self.rows = StateRows(np.diff(first_row))

    def __call__(self, J_next: NDArray) -> tuple[NDArray, NDArray]:
        rewards = self.expect(-J_next)
        rewards -= self.g
        best = self.rows.best(rewards)
        return 0 - rewards[best], best - self.rows.first


class ByAction:
    """Lays Q out as (actions, states), so that the minimum runs along long rows. For few actions."""

    def __init__(self, P: sparse.csr_array, g: NDArray, first_row: NDArray, finite: bool) -> None:
        u = np.arange(np.diff(first_row).max())[:, None]
        rows = np.minimum(first_row[:-1] + u, first_row[1:] - 1).ravel()  # short of actions: repeat the last
        self.expect, self.g = RowProducts(P, rows, finite), g[rows]
        self.width = len(u)

    def __call__(self, J_next: NDArray) -> tuple[NDArray, NDArray]:
        Q = self.expect(J_next)
        Q += self.g
        return _first_minimum(Q.reshape(self.width, -1))


class ByStencil:
    """For grids, where most states x have the same costs and the same chances of reaching x + offset.

    Their Q is one small dense matrix times shifted copies of J_next. The other states go by action.
    """

    def __init__(self, offsets: NDArray, stencil: NDArray, regular: NDArray, others: Backup) -> None:
        self.offsets, self.stencil, self.others = offsets.tolist(), stencil, others
        self.first, self.last = np.flatnonzero(regular)[[0, -1]].tolist()
        self.irregular = np.flatnonzero(~regular)

    @classmethod
    def find(cls, P: sparse.csr_array, g: NDArray, width: int) -> "ByStencil | None":
        n, steps = P.shape[1], P.tocoo()
        shift = steps.col - steps.row // width + n
        occurs = np.bincount(shift) > 0
        if occurs.sum() > MAX_NEIGHBOURS:
            return None
        # rules[x, u] holds the chance of each offset, and then the cost.
        rules = np.zeros((len(g), occurs.sum() + 1))
        rules[steps.row, (occurs.cumsum() - 1)[shift]], rules[:, -1] = steps.data, g
        rules = rules.reshape(n, width, -1)
        stencil = np.quantile(rules[:: n // 997], 0.5, axis=0, method="lower")
        regular = (rules == stencil).all(axis=(1, 2))
        if regular.mean() < 0.7 or regular.all() or np.isinf(stencil).any():
            return None
        rows = np.flatnonzero(~regular.repeat(width))
        others = ByAction(P[rows], g[rows], np.arange(0, len(rows) + 1, width), finite=True)
        used = stencil[:, :-1].any(axis=0)
        return cls(np.flatnonzero(occurs)[used] - n, stencil[:, np.append(used, True)], regular, others)

    def __call__(self, J_next: NDArray) -> tuple[NDArray, NDArray]:
        J, mu = np.empty(len(J_next)), np.empty(len(J_next), np.int8)
        shifted = np.empty((len(self.offsets) + 1, min(BLOCK, len(J))))
        shifted[-1] = 1
        for begin in range(self.first, self.last + 1, BLOCK):
            end = min(begin + BLOCK, self.last + 1)
            for i, offset in enumerate(self.offsets):
                shifted[i, : end - begin] = J_next[begin + offset : end + offset]
            J[begin:end], mu[begin:end] = _first_minimum(self.stencil @ shifted[:, : end - begin])
        J[self.irregular], mu[self.irregular] = self.others(J_next)
        return J, mu


def _first_minimum(Q: NDArray) -> tuple[NDArray, NDArray]:
    """Q.min(axis=0) and Q.argmin(axis=0). NumPy's argmin would first transpose Q, which is far slower."""
    J, last = Q.min(axis=0), len(Q) - 1
    before_last = (Q[:-1] == J).view(np.int8) * np.arange(last, 0, -1, dtype=np.int8)[:, None]
    return J, last - before_last.max(axis=0, initial=0)
