"""Questions about the possible steps alone, which settle whether a total without discount exists.

Each row of P holds the next-state probabilities of one action, and `row_state` says which state offers it.
"""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from irlc.models.aliases import Array, Indices, Mask
from irlc.models.mdp import Matrix


def trapped_states(P: Matrix, ends: Mask) -> Mask:
    """The states that a chain, once there, visits for ever. `ends` marks those where it can stop."""
    steps = sparse.coo_array(P)
    n, component = csgraph.connected_components(steps, connection="strong")
    source, target = component[steps.row], component[steps.col]
    has_exit = np.zeros(n, dtype=bool)
    has_exit[source[source != target]] = has_exit[component[ends]] = True
    return ~has_exit[component]


def lasting_rows(P: Matrix, row_state: Indices, allowed: Mask) -> Mask:
    """The allowed rows after which one can always go on with allowed rows."""
    lasting, remaining = allowed.copy(), np.bincount(row_state[allowed], minlength=P.shape[1])
    if remaining.all():
        return lasting
    into, stuck = sparse.csc_array(P), np.flatnonzero(remaining == 0)
    while stuck.size:
        rows = into[:, stuck].indices
        rows = np.unique(rows[lasting[rows]])
        lasting[rows] = False
        states, lost = np.unique(row_state[rows], return_counts=True)
        remaining[states] -= lost
        stuck = states[remaining[states] == 0]
    return lasting


def approach(P: Matrix, row_state: Indices, allowed: Mask, targets: Mask) -> tuple[Mask, Array]:
    """The states from which allowed rows can reach a target, and each such row's chance of coming closer.

    Any chance would do to arrive in the end. The best chance keeps the way short, and its value accurate.
    """
    steps, n = sparse.coo_array(P), len(targets)
    row, s_next, p = (column[allowed[steps.row]] for column in (steps.row, steps.col, steps.data))
    s = row_state.astype(s_next.dtype)[row]
    backwards = sparse.csr_array((p, (s_next, s)), shape=(n, n))
    distance = csgraph.dijkstra(backwards, indices=np.flatnonzero(targets), unweighted=True, min_only=True)
    closer = np.bincount(row, p * (distance[s_next] < distance[s]), len(allowed))
    return np.isfinite(distance), closer.astype(float)
