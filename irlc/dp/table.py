"""A time-invariant problem as sparse arrays, and the DP algorithm on it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from irlc.dp._layouts import fast_backup
from irlc.dp.recursion import PROBABILITY_TOLERANCE
from irlc.markov.process import Process, StateRows
from irlc.models.checks import check_counts
from irlc.models.mdp import divide_rows, is_best_dense

MAX_STAGES = 1_000_000
MAX_VALUES = 250_000_000  # 2 GB of J


class Table:
    """States 0, ..., n-1, with one row per state-action pair: state 0's actions, then state 1's, and so on.

    P: (pairs, n), dense or sparse; each row is the distribution of the next state.
    g: (pairs,), the expected stage cost; ∞ forbids the action, whose row of P may then be empty.
    action_count: (n,), how many rows each state has.
    gN: (n,), the terminal cost; zero by default.

    The table keeps read-only copies: to change a problem, make a new table.
    """

    def __init__(
        self,
        P: ArrayLike | sparse.sparray,
        g: ArrayLike,
        action_count: ArrayLike,
        gN: ArrayLike | None = None,
    ) -> None:
        counts = np.asarray(action_count)
        if counts.ndim != 1 or counts.dtype.kind not in "iu" or not counts.size or counts.min() < 1:
            raise ValueError("action_count must hold a whole number, 1 or more, for each state.")
        self.rows = StateRows(counts.astype(int))
        self.first_row = np.append(self.rows.first, counts.sum(dtype=int))
        self.P = sparse.csr_array(P, dtype=float, copy=True)
        self.g = np.array(g, dtype=float)
        self.gN = np.zeros(len(counts)) if gN is None else np.array(gN, dtype=float)
        self._check(int(self.first_row[-1]), len(counts))

        self.P.sum_duplicates()
        self.P.eliminate_zeros()
        if max(self.P.nnz, *self.P.shape) < 2**31:  # narrow indices leave less memory to read
            self.P.indices, self.P.indptr = self.P.indices.astype(np.int32), self.P.indptr.astype(np.int32)
        for array in (self.P.data, self.g, self.gN, self.first_row):
            array.flags.writeable = False

    @classmethod
    def from_actions(
        cls, P: Sequence[ArrayLike | sparse.sparray] | NDArray, g: ArrayLike, gN: ArrayLike | None = None
    ) -> "Table":
        """From one n×n matrix P[u] for each of m actions, and costs g[x, u] of shape (n, m)."""
        g, matrices = np.asarray(g), [sparse.csr_array(P_u) for P_u in P]
        if g.ndim != 2 or [P_u.shape for P_u in matrices] != [(len(g), len(g))] * g.shape[1]:
            shapes = [P_u.shape for P_u in matrices]
            raise ValueError(f"g of shape (n, m) needs m matrices n×n, but g is {g.shape} and P is {shapes}.")
        n, m = g.shape
        by_state = np.arange(m * n).reshape(m, n).T.ravel()
        return cls(sparse.vstack(matrices, format="csr")[by_state], g.ravel(), np.full(n, m), gN)

    def backup(self, J_next: NDArray) -> tuple[NDArray, NDArray]:
        """One stage: J = min over u of g + P J_next, and the first best action."""
        Q = self.g + self.P @ J_next
        best = self.rows.best(-Q)
        return Q[best], best - self.rows.first

    def process(self, discount: float) -> Process:
        """The table as `irlc.markov` takes it: with rewards for costs, and rows that add up to 1 exactly."""
        P = self.P.toarray() if is_best_dense(self.P.nnz, self.P.shape) else self.P.copy()
        divide_rows(P, P @ np.ones(len(self.gN)))
        return Process(P, -self.g, np.zeros(len(self.g)), discount, self.rows)

    @property
    def row_state(self) -> NDArray:
        """The state that each row belongs to."""
        return self.rows.state

    def _check(self, pairs: int, n: int) -> None:
        for name, array, shape in (("P", self.P, (pairs, n)), ("g", self.g, (pairs,)), ("gN", self.gN, (n,))):
            if array.shape != shape:
                raise ValueError(
                    f"With {n} states and {pairs} pairs, {name} has shape {shape}, not {array.shape}."
                )
        if not (self.g.min() > -np.inf and self.gN.min() > -np.inf):
            raise ValueError("A cost is NaN or -inf. A cost is a number or +inf.")
        if not (self.P.data >= 0).all():
            raise ValueError("P holds a probability that is negative or NaN.")
        total = self.P @ np.ones(n)
        wrong = (abs(total - 1) > PROBABILITY_TOLERANCE) & ~((total == 0) & (self.g == np.inf))
        if wrong.any():
            row = wrong.argmax()
            x = self.row_state[row]
            raise ValueError(
                f"The probabilities of state {x}, action {row - self.first_row[x]} sum to {total[row]}."
            )


class TableSolution(NamedTuple):
    """J[k, x] for k = 0, ..., N, and for k < N the best action mu[k, x], counted from 0 in each state."""

    J: NDArray
    mu: NDArray


def check_discount(discount: float) -> None:
    if not 0 < discount <= 1:
        raise ValueError(f"The discount must be above 0 and at most 1, not {discount}.")


def backward_induction(table: Table, N: int, discount: float = 1.0) -> TableSolution:
    """J_N = g_N, and J_k = min over u of g + discount · P J_{k+1}. The first best action wins."""
    check_discount(discount)
    check_counts(N=N, least=0)
    N, n = int(N), len(table.gN)
    if N > MAX_STAGES or (N + 1) * n > MAX_VALUES:
        raise ValueError(
            f"{N:,} stages of {n:,} states are too many: the limits are {MAX_STAGES:,} stages and "
            f"{MAX_VALUES:,} values. Try solve_stationary."
        )
    J = np.empty((N + 1, n))
    mu = np.empty((N, n), dtype=np.min_scalar_type(-np.diff(table.first_row).max()))
    J[N] = table.gN
    backup = fast_backup(table.P, table.g, table.gN, table.first_row, N) or table.backup
    for k in reversed(range(N)):
        J[k], mu[k] = backup(discount * J[k + 1])
    return TableSolution(J, mu)
