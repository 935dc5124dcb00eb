"""A finite Markov decision process: states 0 to S - 1, actions 0 to A - 1, and rewards to maximise."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from irlc.models.aliases import Array, Mask, TransitionTable
from irlc.models.checks import fraction
from irlc.models.rounding import without_residue

Matrix: TypeAlias = Array | sparse.csr_array
Table: TypeAlias = TransitionTable  # its name in release 0.1, whose mdp_planning assignment imports it


class MDP:
    """The tuple (S, A, P, R, γ), checked and copied.

    P: P(s'|s, a), as an array of shape (S, A, S), or a sparse matrix with a row s A + a for each pair.
    R: the mean reward R(s, a), of shape (S, A), or R(s, a, s'). R(s, a) = -inf forbids a in s.
    terminal: the states in which the episode is over. Their rows of P and R are ignored.
    ending: the probability, of shape (S, A), that a step ends the episode without reaching a state in P.

    The attribute `P` has shape (S A, S), and is dense or sparse, whichever multiplies faster. It holds only
    the steps that continue the episode: row s A + a adds up to 1 - ending[s, a]. So Q = R + γ P V needs no
    special case for the end. The masks `available` and `terminal` mark pairs and states, and `episodic` says
    whether any step can end the episode.
    """

    def __init__(
        self,
        P: ArrayLike | sparse.sparray,
        R: ArrayLike,
        gamma: float,
        *,
        terminal: Iterable[int] = (),
        ending: ArrayLike = 0.0,
    ) -> None:
        self.gamma = fraction("gamma", gamma)
        rewards = np.array(R, dtype=float, order="C")
        if rewards.ndim not in (2, 3) or rewards.size == 0 or rewards.shape[2:] not in ((), (len(rewards),)):
            raise ValueError(f"R must have shape (S, A) or (S, A, S), not {rewards.shape}.")
        S, A = rewards.shape[:2]
        steps = _rows(P, S, A)
        if rewards.ndim == 3:
            terms = steps * rewards.reshape(S * A, S)
            rewards = without_residue(terms.sum(axis=1), abs(terms).sum(axis=1)).reshape(S, A)
        over = _mask(terminal, S)
        rewards[over] = 0
        _refuse(~(rewards < np.inf), "The reward must be a finite number, or -inf to forbid the action")
        self.available = rewards > -np.inf
        if (stuck := ~self.available.any(axis=1)).any():
            raise ValueError(f"State {stuck.argmax()} has no action and is not terminal.")

        live = self.available & ~over[:, None]
        ends = np.broadcast_to(np.asarray(ending, dtype=float), (S, A))
        going_on = (steps @ np.ones(S)).reshape(S, A)
        total = going_on + ends
        improper = (ends < 0) | ~(abs(total - 1) <= 1e-6)
        if not steps.min() >= 0:
            improper |= (steps < 0).sum(axis=1).reshape(S, A) > 0
        _refuse(live & improper, "The probabilities must be non-negative and add up to 1")

        # A state that only ever leads to itself, without reward, is terminal in all but name.
        pairs = np.arange(S * A)
        stays = steps[pairs, pairs // A].reshape(S, A) == going_on
        over |= (~live | (stays & (rewards == 0))).all(axis=1)
        live &= ~over[:, None]
        # Dividing out the input's rounding keeps the solvers' error bounds true when γ is close to 1.
        total[~live] = 1
        divide_rows(steps, total.ravel())
        self.ending: Array = np.where(live, ends / total + (steps @ (1.0 * over)).reshape(S, A), 1.0)
        self.P: Matrix = _pruned(steps, ~live.ravel(), over)
        self.R: Array = rewards
        self.terminal = ((self.ending == 1) & ((rewards == 0) | ~live)).all(axis=1)
        self.episodic = bool(self.ending[self.available].any())
        self.n_states, self.n_actions = S, A

    @staticmethod
    def from_table(table: TransitionTable, gamma: float, *, terminal: Iterable[int] = ()) -> "MDP":
        """The MDP of a Gymnasium transition table. An action that table[s] lacks is forbidden in s.

        No reward follows a step that is marked `terminated`, whatever the table lists for its s'.
        """
        S = len(table)
        if S == 0 or set(table) != set(range(S)):
            raise ValueError("The table must cover the states 0 to S - 1.")
        actions = {a for s in table for a in table[s]}
        if not actions or actions != set(range(len(actions))):
            raise ValueError(f"The table's actions must be 0 to A - 1, not {sorted(actions)}.")
        A = len(actions)
        pairs = [s * A + a for s in table for a in table[s]]
        outcomes = [listed for s in table for listed in table[s].values()]
        fields = [("p", float), ("s_next", float), ("r", float), ("terminated", bool)]
        steps = np.array([tuple(step) for listed in outcomes for step in listed], dtype=fields)
        p, s_next, terminated = steps["p"], steps["s_next"], steps["terminated"]
        pair = np.repeat(pairs, [len(listed) for listed in outcomes])

        def per_pair(weights: NDArray) -> NDArray:
            return np.bincount(pair, weights, S * A).reshape(S, A)

        _refuse(per_pair(~np.isin(s_next, np.arange(S))) > 0, "The table leads to an unknown state")
        _refuse(per_pair((p < 0) | ~np.isfinite(steps["r"])) > 0, "A probability or reward is out of range")
        R = np.full((S, A), -np.inf)
        terms = p * steps["r"]
        R.flat[pairs] = without_residue(per_pair(terms), per_pair(abs(terms))).flat[pairs]
        P = sparse.coo_array((p * ~terminated, (pair, s_next.astype(int))), shape=(S * A, S))
        return MDP(P, R, gamma, terminal=terminal, ending=per_pair(p * terminated))


def is_best_dense(entries: int, shape: tuple[int, ...]) -> bool:
    """Whether a matrix with so many entries that are not zero multiplies faster as a plain array."""
    return 4 * entries + 60_000 > shape[0] * shape[1]


def _rows(P: ArrayLike | sparse.sparray, S: int, A: int) -> Matrix:
    """A copy of P with one row for each pair (s, a), dense or sparse as suits it."""
    given: Matrix = sparse.coo_array(P) if sparse.issparse(P) else np.asarray(P, dtype=float)
    if given.shape not in ((S, A, S), (S * A, S)):
        raise ValueError(f"P must have shape {(S, A, S)} or {(S * A, S)} to match R, not {given.shape}.")
    rows = given.reshape(S * A, S)
    entries = np.count_nonzero(rows != 0) if isinstance(rows, np.ndarray) else rows.nnz
    if is_best_dense(int(entries), rows.shape):
        return rows.copy() if isinstance(rows, np.ndarray) else rows.astype(float).toarray()
    compressed = sparse.csr_array(rows, dtype=float)
    if max(entries, S * A) < 2**31:  # narrow indices multiply faster
        compressed.indices = compressed.indices.astype(np.int32)
        compressed.indptr = compressed.indptr.astype(np.int32)
    return compressed


def divide_rows(P: Matrix, totals: Array) -> None:
    """Divide each row of P by its total, in place. An empty row stays empty."""
    if isinstance(P, np.ndarray):
        P /= np.where(totals > 0, totals, 1)[:, None]
    else:
        P.data /= totals.repeat(np.diff(P.indptr))


def _pruned(P: Matrix, rows: Mask, columns: Mask) -> Matrix:
    """P, with the marked rows and columns cleared in place."""
    if isinstance(P, np.ndarray):
        P[rows] = P[:, columns] = 0
    else:
        P.data[rows.repeat(np.diff(P.indptr)) | columns[P.indices]] = 0
        P.eliminate_zeros()
    return P


def _mask(terminal: Iterable[int], S: int) -> Mask:
    states = np.array(list(terminal))
    if states.size and (states.dtype.kind not in "iu" or states.min() < 0 or states.max() >= S):
        raise ValueError(f"terminal must list states between 0 and {S - 1}, not {states}.")
    return np.isin(np.arange(S), states)


def _refuse(wrong: Mask, problem: str) -> None:
    if wrong.any():
        s, a = np.argwhere(wrong)[0]
        raise ValueError(f"{problem}: see state {s}, action {a}.")
