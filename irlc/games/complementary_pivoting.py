"""One Nash equilibrium of a game of two players, by the algorithm of Lemke and Howson (1964).

As in `bimatrix`, each action has a probability in its player's polytope and a slack in the other's, and an
equilibrium has no action with both positive. The two origins meet that condition. Excuse one action from it,
and raise its probability. Each pivot then brings one variable to 0, which frees the same action's variable in
the other polytope. The path ends, at an equilibrium, when a variable of the excused action falls to 0.
"""

from collections.abc import Sequence
from itertools import cycle
from math import gcd

import numpy as np

from irlc.games.normal_form import Equilibrium, plays_only_best_responses, two_player_payoffs
from irlc.games.polytope import exact_attempts
from irlc.games.tableau import Numbers, Tableau, around_1, probabilities
from irlc.models.checks import check_counts
from irlc.models.errors import ConvergenceError
from irlc.models.games import NormalFormGame

Polytope = tuple[Numbers, Numbers]  # M and its wobble

EXACT_WORK = 3_000_000  # updates of a fraction, which take about a minute


def lemke_howson(game: NormalFormGame, label: int | None = None, max_pivots: int = 10**6) -> Equilibrium:
    """An equilibrium, checked before it is returned.

    `label` is the excused action: the row player's m actions are 0 to m - 1, and the column player's follow.
    Paths differ vastly in length, so by default all labels take turns.
    """
    A, B = two_player_payoffs(game)
    check_counts(max_pivots=max_pivots)
    if label is not None and label not in range(sum(A.shape)):
        raise ValueError(f"label must be an action from 0 to {sum(A.shape) - 1}, not {label!r}.")
    labels = range(sum(A.shape)) if label is None else [label]

    rng, M, N = np.random.default_rng(0), around_1(B.T), around_1(A)
    for size in (1e-9, 1e-12):
        with np.errstate(all="ignore"):
            x, y = _first_end(
                (M, size * rng.random(len(M))), (N, size * rng.random(len(N))), labels, max_pivots
            )
            found = Equilibrium(probabilities(x), probabilities(y))
        if plays_only_best_responses(game, found):
            return found
    # Rounding has led the path astray, so follow it in fractions.
    for P, Q in zip(exact_attempts(B.T), exact_attempts(A), strict=True):
        x, y = _first_end(P, Q, labels, min(max_pivots, EXACT_WORK // A.size))
        if min(*x, *y) >= 0 and (P[0] @ x).max() <= 1 and (Q[0] @ y).max() <= 1:
            return Equilibrium((x / x.sum()).astype(float), (y / y.sum()).astype(float))
    raise AssertionError("The attempts never run out.")


def follow_path(P: Polytope, Q: Polytope, label: int, pivots: int) -> tuple[Numbers, Numbers] | None:
    """The equilibrium, not yet scaled to probabilities, that this label leads to within so many pivots."""
    n, m = P[0].shape
    rows, columns = range(m), range(m, m + n)
    x, y = Tableau(*P, variables=rows, slacks=columns), Tableau(*Q, variables=columns, slacks=rows)
    (mover, other), freed = (x, y) if label < m else (y, x), label
    for _ in range(pivots):
        freed = mover.enter(freed)
        if freed == label:
            return x.values(rows), y.values(columns)
        mover, other = other, mover
    return None


def _first_end(P: Polytope, Q: Polytope, labels: Sequence[int], max_pivots: int) -> tuple[Numbers, Numbers]:
    """The labels take turns of 10, 20, 10, 40, 10, 20, 10, 80, … pivots: each length gets equal effort."""
    left = max_pivots
    for turn, label in enumerate(cycle(labels), start=1):
        pivots = min(left, 10 * gcd(turn, 2**60)) if len(labels) > 1 else left
        if end := follow_path(P, Q, label, pivots):
            return end
        if (left := left - pivots) == 0:
            break
    raise ConvergenceError(f"No path has reached an equilibrium within {max_pivots:,} pivots.")
