"""All Nash equilibria of a game of two players.

Scaled suitably, the row player's strategies x fill the polytope {x ≥ 0 : Bᵀx ≤ 1} and the column player's
{y ≥ 0 : Ay ≤ 1}. An action's slack is zero when it is a best response. So (x, y) is an equilibrium when no
action has both positive probability and positive slack. With one bit per action, that is a bitwise "and".
"""

import numpy as np

from irlc.games.dominance import iterated_dominance
from irlc.games.normal_form import ROUNDING, Equilibrium, two_player_payoffs
from irlc.games.polytope import Bitmasks, Vertices, most_vertices, vertices
from irlc.models.aliases import Array, Indices
from irlc.models.games import NormalFormGame

_BITS = np.uint64(1) << np.arange(64, dtype=np.uint64)


def _disjoint_pairs(p: Bitmasks, q: Bitmasks, m: int, n: int) -> tuple[Indices, Indices]:
    """All (i, j) for which p[i] and q[j] share no bit."""
    # Ordinary vertices have n and m of the m + n bits, so the only partner is the complement.
    wanted, order = p ^ np.uint64(2 ** (m + n) - 1), q.argsort()
    partner = order.take(q[order].searchsorted(wanted), mode="clip")
    matched = (q[partner] == wanted).nonzero()[0]
    rows, columns = [matched], [partner[matched]]
    # Degenerate vertices have fewer bits, and may have many partners.
    ordinary_p = np.bitwise_count(p) == n
    for i in (~ordinary_p).nonzero()[0]:
        columns.append((q & p[i] == 0).nonzero()[0])
        rows.append(np.full_like(columns[-1], i))
    for j in (np.bitwise_count(q) < m).nonzero()[0]:
        rows.append(((p & q[j] == 0) & ordinary_p).nonzero()[0])
        columns.append(np.full_like(rows[-1], j))
    return np.concatenate(rows), np.concatenate(columns)


def _variables(polytope: Vertices, chosen: Indices, n_bits: int) -> Array:
    """For each chosen vertex, a row with the value of each variable, in the order of their bits."""
    rows = np.zeros((len(chosen), n_bits))
    places = _BITS.searchsorted(polytope.basis.take(chosen, axis=1))
    rows[np.arange(len(chosen)), places] = polytope.values.take(chosen, axis=1)
    return rows


def _ties_hold(payoffs: Array, ours: Array, slacks: Array) -> bool:
    """Whether, at each vertex, one mix of the actions in use can make all that have no slack pay alike.

    The walk takes a slack below 10⁻¹² for zero. This holds it to the rounding of the payoffs themselves.
    """
    for used, tied in zip(ours > 0, slacks == 0, strict=True):
        if tied.sum() > used.sum():
            block = payoffs[np.ix_(tied, used)]
            size = abs(block).max(axis=0)
            differences = (block - block[0]) / np.where(size > 0, size, 1)
            if np.linalg.svd(differences, compute_uv=False)[-1] > ROUNDING * np.sqrt(block.size):
                return False
    return True


def _enumerate(A: Array, B: Array, exact: bool = False) -> tuple[Array, Array]:
    """The extreme equilibria, one per row, before their scaling to probabilities."""
    m, n = A.shape
    P = vertices(B.T, _BITS[: m + n], exact)
    Q = vertices(A, np.concatenate([_BITS[m : m + n], _BITS[:m]]), exact)
    i, j = _disjoint_pairs(P.positive, Q.positive, m, n)
    x, column_slacks = np.hsplit(_variables(P, i, m + n), [m])
    row_slacks, y = np.hsplit(_variables(Q, j, m + n), [m])
    if exact or (_ties_hold(B.T, x, column_slacks) and _ties_hold(A, y, row_slacks)):
        return x, y
    return _enumerate(A, B, exact=True)


def extreme_equilibria(game: NormalFormGame, max_vertices: int = 10**6) -> list[Equilibrium]:
    """All extreme Nash equilibria of a two-player game, those with the fewest actions in use first.

    If the game has finitely many equilibria, this is all of them. Otherwise they are the corners of the
    segments and polytopes that the equilibria fill.

    The work grows exponentially. Once strictly dominated actions are gone, a game may have 64 actions in all,
    and its shape may allow `max_vertices` vertices: by default up to 16 × 16, 10 × 24 or 5 × 59.
    """
    A, B = two_player_payoffs(game)
    rows, columns = iterated_dominance(game)
    m, n = len(rows), len(columns)
    if m + n > len(_BITS) or most_vertices(m, n) > max_vertices:
        raise ValueError(
            f"Without dominated actions the game is {m} × {n}, which is too large to enumerate. The limits "
            f"are {len(_BITS)} actions in all, and max_vertices = {max_vertices:,}. Try lemke_howson."
        )
    x_left, y_left = _enumerate(A[np.ix_(rows, columns)], B[np.ix_(rows, columns)])
    x, y = np.zeros((len(x_left), A.shape[0])), np.zeros((len(y_left), A.shape[1]))
    x[:, rows], y[:, columns] = x_left, y_left
    x, y = x / x.sum(axis=1, keepdims=True), y / y.sum(axis=1, keepdims=True)
    both = np.concatenate([x, y], axis=1)
    order = np.lexsort([*-both.T[::-1], (both > 0).sum(axis=1)])
    return list(map(Equilibrium, x[order], y[order]))
