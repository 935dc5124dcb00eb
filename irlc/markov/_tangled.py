"""A shortcut for `chains`: where states are linked at random, LU factors fill up, but GMRES is quick."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import gmres

from irlc.models.aliases import Array
from irlc.models.mdp import Matrix

LinearSolver = Callable[[Array], Array]


def is_tangled(P: Matrix) -> bool:
    """Whether the chain is sparse, branches, and is far harder to cut in two than a grid."""
    n = P.shape[0]
    widest = max(400, 5 * math.sqrt(n))
    if isinstance(P, np.ndarray) or n <= widest or P.nnz <= n or bandwidth(P) <= widest:
        return False
    # A hub, such as the state that a machine is reset to, adds just one row to the factors.
    ordinary = np.bincount(P.indices, minlength=n) + np.diff(P.indptr) < 4 * math.sqrt(n)
    if n - np.count_nonzero(ordinary) > widest:
        return True
    graph = P[ordinary][:, ordinary]
    order = csgraph.reverse_cuthill_mckee(graph)
    return bandwidth(graph[order][:, order]) > widest


def bandwidth(P: sparse.csr_array) -> int:
    """The largest |s' - s| of any step."""
    return int(abs(np.arange(P.shape[0]).repeat(np.diff(P.indptr)) - P.indices).max(initial=0))


def solver(P: sparse.csr_array, factorise: Callable[[Matrix], LinearSolver]) -> LinearSolver:
    """The function from r to (I - P)⁻¹ r, by GMRES or, once that has failed, by `factorise`."""
    system = sparse.eye_array(P.shape[0], format="csr") - P
    factors = cache(lambda: factorise(P))

    def solve(r: Array) -> Array:
        V = np.zeros_like(r)
        for _ in range(0 if factors.cache_info().currsize else 8):
            residual = r - system @ V
            # Each state is held to its own scale, so that a huge value elsewhere hides nothing.
            residual[abs(residual) <= 1e-14 * (abs(r) + abs(V) + P @ abs(V))] = 0
            if not residual.any():
                return V
            V += gmres(system, residual, rtol=1e-8, restart=40, maxiter=5)[0]
        return factors()(r)

    return solve
