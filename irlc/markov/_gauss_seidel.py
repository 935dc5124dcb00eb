"""A shortcut for `_sweeps`: update V in place, in the order in which value spreads through a large map.

An ordinary sweep carries news of a reward one step. Here the states are dealt into groups by their distance
from the news, modulo the number of groups. Updating the groups in turn carries it a step for every group,
while each update is still one sparse product.
"""

from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from irlc.markov.process import Process
from irlc.models.aliases import Array

GROUPS = 8
ROUNDS = 4  # improvements of the policy, in one call
SWEEPS = 24  # with the policy fixed, between two improvements


def suits(process: Process) -> bool:
    return sparse.issparse(process.P) and process.rows.rectangular and len(process.rows.first) > 5000


class GaussSeidel:
    def __init__(self, process: Process, sources: np.ndarray) -> None:
        """The news starts in the states that `sources` lists."""
        P = sparse.csr_array(process.P)
        S, A = P.shape[1], int(process.rows.count[0])
        backwards = sparse.csr_array((P.data, P.indices, P.indptr[::A].copy()), shape=(S, S)).T
        distance = csgraph.dijkstra(backwards, indices=sources, unweighted=True, min_only=True)
        group = (np.nan_to_num(distance, posinf=0) % GROUPS).astype(np.int8)
        self.order = np.argsort(group, kind="stable")
        self.position = self.order.argsort().astype(P.indices.dtype)
        # Without chance, the improvements alone find the shortest paths.
        self.sweeps = SWEEPS if np.diff(P.indptr).max() > 1 else 0
        self.groups = []
        for start, stop in pairwise(np.unique(np.searchsorted(group[self.order], np.arange(GROUPS + 1)))):
            rows = (self.order[start:stop] * A + np.arange(A)[:, None]).ravel()  # action by action
            block, _ = process.steps(rows)
            block.indices = self.position[block.indices]  # type: ignore[union-attr]
            self.groups.append((start, stop, block, process.r[rows]))

    def raised(self, V: Array, negligible: float) -> Array:
        """V after some rounds of modified policy iteration, whose sweeps skip settled states."""
        V = V[self.order]
        for _ in range(ROUNDS):
            chains = []
            for start, stop, P, r in self.groups:
                Q = (r + P @ V).reshape(-1, stop - start)
                best = Q.max(axis=0)
                active = np.flatnonzero(best - V[start:stop] > negligible)
                V[start:stop] = best
                if active.size and self.sweeps:
                    rows = Q.T[active].argmax(axis=1) * (stop - start) + active
                    chains.append((start + active, P[rows], r[rows]))
            for _ in range(self.sweeps):
                for states, P, r in chains:
                    V[states] = r + P @ V
        return V[self.position]
