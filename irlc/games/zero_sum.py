"""Zero-sum games by linear programming."""

from typing import NamedTuple

import numpy as np

from irlc.games import _simplex
from irlc.games.complementary_pivoting import lemke_howson
from irlc.games.normal_form import ROUNDING, plays_only_best_responses, two_player_payoffs
from irlc.games.tableau import probabilities
from irlc.models.aliases import Array
from irlc.models.games import NormalFormGame


class ZeroSumSolution(NamedTuple):
    """`row` wins the row player at least `value` whatever the other does; `column` concedes at most that."""

    value: float
    row: Array
    column: Array


def solve_zero_sum(game: NormalFormGame) -> ZeroSumSolution:
    """The value, to the row player, and optimal strategies of a game whose payoffs have a constant sum."""
    A, B = two_player_payoffs(game)
    rounding = 5 * ROUNDING * (abs(A) + abs(B))
    if (A + B - rounding).max() > (A + B + rounding).min():
        raise ValueError("The two payoffs do not add up to a constant. Use extreme_equilibria for this game.")
    return maximin(A)


def linear_program(A: Array) -> tuple[Array, Array]:
    """Maximise v over mixed strategies x, subject to (xᵀA)_j ≥ v for every column j.

    Returns x, and the multipliers of those constraints, which are the column player's optimal strategy.
    """
    from scipy.optimize import linprog  # SciPy takes longer to import than most games take to solve.

    m, n = A.shape
    # The solver's tolerances are absolute. Medians bring the typical payoff to size 1, whatever the outliers.
    centred = A - np.median(A)
    scale = np.median(np.abs(centred[centred != 0])) if centred.any() else 1.0
    result = linprog(
        c=np.append(np.zeros(m), -1),
        A_ub=np.column_stack([-centred.T / scale, np.ones(n)]),
        b_ub=np.zeros(n),
        A_eq=[np.append(np.ones(m), 0)],
        b_eq=[1],
        bounds=[(0, None)] * m + [(None, None)],
        options={"presolve": False, "primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9},
    )
    return (result.x[:m], -result.ineqlin.marginals) if result.success else (np.zeros(m), np.zeros(n))


def maximin(A: Array) -> ZeroSumSolution:
    """The solution of the linear program, checked: optimal strategies are best responses to each other."""
    game = NormalFormGame.zero_sum(A)
    solvers = [_simplex.optimal_weights] if A.size >= _simplex.WORTHWHILE else []
    for solver in [*solvers, linear_program]:
        with np.errstate(all="ignore"):
            x, y = map(probabilities, solver(A))
        if plays_only_best_responses(game, (x, y)):
            break
    else:  # The payoffs differ too much in size for the solver's tolerances.
        x, y = lemke_howson(game)
    return ZeroSumSolution(float(x @ A @ y), x, y)
