"""A shortcut for `zero_sum`: a payoff matrix is dense, and a dense tableau beats a general sparse solver."""

import numpy as np

from irlc.games.tableau import Tableau
from irlc.models.aliases import Array

WORTHWHILE = 1000  # payoffs


def optimal_weights(A: Array) -> tuple[Array, Array]:
    """Both strategies, unscaled and unchecked. With payoffs M > 0 and z = y / v: max Σz, Mz ≤ 1, z ≥ 0."""
    m, n = A.shape
    M = (A - A.min()) / (np.ptp(A) or 1) + 1
    wobble = 1e-9 * np.sqrt(np.pi + np.arange(m + 1))
    # The objective is one more row, which has no basic variable.
    tableau = Tableau(np.vstack([M, -np.ones(n)]), wobble, variables=range(n), slacks=range(n, n + m))
    edges, costs = tableau.T[:, :n].T, tableau.T[m, :n]
    for _ in range(10 * (m + n)):
        j = (costs / np.sqrt(1 + np.vecdot(edges, edges))).argmin()  # The steepest edge.
        if not costs[j] < -1e-13:
            break
        tableau.enter(tableau.outside[j])
    multipliers = np.zeros(m + n)
    multipliers[tableau.outside] = costs
    return multipliers[n:], tableau.values(range(n))
