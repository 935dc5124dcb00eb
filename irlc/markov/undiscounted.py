"""Policy iteration with γ = 1, where the total reward exists only if the rewards stop.

They stop when the episode ends, or when the policy *rests*: it moves about for ever without reward. Here each
state that can rest gets one more action, which ends the episode instead. Policy iteration then only has to
start from a policy that ends, since it gives up ending only for a cycle that gains on every turn.
"""

import numpy as np
from scipy import sparse

from irlc.markov.chains import Chain
from irlc.markov.graph import approach, lasting_rows, trapped_states
from irlc.markov.policy_iteration import Improvement, improved, policy_iteration
from irlc.markov.process import Optimum, Process, StateRows
from irlc.models.aliases import Array, Indices, Mask


class NoTotalError(ValueError):
    """From `state` the rewards never stop or, if `unbounded`, can be made to grow without limit."""

    def __init__(self, state: int, unbounded: bool) -> None:
        super().__init__(state, unbounded)
        self.state, self.unbounded = state, unbounded

    def __str__(self) -> str:
        fault = "grow without limit" if self.unbounded else "never stop"
        return f"From state {self.state} the rewards {fault}, so gamma must be below 1."


def undiscounted_policy_iteration(
    process: Process,
    policy: Indices | None,
    max_iterations: int,
    improve: Improvement = improved,
    final_reward: Array | None = None,
) -> Optimum:
    """The best policy whose rewards stop. One that comes to rest in s then earns final_reward[s], or 0."""
    n, rows = len(process.rows.first), process.rows
    final_reward = np.zeros(n) if final_reward is None else final_reward
    allowed = process.r > -np.inf
    resting = resting_rows(process, allowed, final_reward)
    can_rest = np.logical_or.reduceat(resting, rows.first)
    stops = np.ones(n, dtype=bool)
    if policy is None:
        policy, stops = stopping_policy(process, allowed, resting)

    # A state that cannot stop is an error. It gets the extra action too, to find out if a cycle gains.
    last_reward = np.where(can_rest, final_reward, np.where(stops, -np.inf, 0))
    extended = _with_last_action(process, last_reward)
    # State s's extra row comes after its others, which move down by s.
    moved, stop = np.arange(n), extended.rows.first + rows.count
    at_rest = trapped_states(process.P[policy], ends=process.ending[policy] > 0)
    start = np.where(at_rest | ~stops, stop, policy + moved)
    best = policy_iteration(extended, start, max_iterations, improve, _ending_chain)
    if not stops.all():
        raise NoTotalError(int(stops.argmin()), unbounded=False)

    # Whatever a resting action can lead to must rest too, though another action may tie there.
    rest, stopped = rows.best(resting.astype(float)), best.rows == stop
    resting_steps = sparse.csr_array(process.P[rest]).T
    follows_rest, _ = approach(resting_steps, moved, can_rest, stopped)
    return best._replace(rows=np.where(follows_rest, rest, best.rows - moved))


def resting_rows(process: Process, allowed: Mask, final_reward: Array) -> Mask:
    """The allowed rows by which one can go on for ever without reward, and with the same final reward."""
    state, steps = process.rows.state, sparse.coo_array(process.P)
    free = allowed & (process.r == 0) & (final_reward[state] > -np.inf)
    free[steps.row[final_reward[steps.col] != final_reward[state[steps.row]]]] = False
    return lasting_rows(process.P, state, free)


def stopping_policy(process: Process, allowed: Mask, resting: Mask) -> tuple[Indices, Mask]:
    """Allowed rows that lead to the end of the episode or to rest, and the states that have such a row."""
    rows, ending = process.rows, allowed * process.ending
    exits = np.logical_or.reduceat(resting | (ending > 0), rows.first)
    stops, closer = approach(process.P, rows.state, allowed, exits)
    return rows.best(closer + ending + 2 * resting), stops


def _with_last_action(process: Process, r: Array) -> Process:
    """The process with one more action in each state s, which earns r[s] and ends the episode."""
    after = process.rows.first + process.rows.count
    if isinstance(process.P, np.ndarray):
        P = np.insert(process.P, after, 0, axis=0)
    else:
        starts = np.insert(process.P.indptr, after, process.P.indptr[after])
        P = sparse.csr_array((process.P.data, process.P.indices, starts), shape=(len(starts) - 1, len(r)))
    ending = np.insert(process.ending, after, 1)
    return Process(P, np.insert(process.r, after, r), ending, 1.0, StateRows(process.rows.count + 1))


def _ending_chain(process: Process, policy: Indices) -> Chain:
    P, leak = process.steps(policy)
    if (endless := trapped_states(P, ends=leak > 0)).any():
        raise NoTotalError(int(endless.argmax()), unbounded=True)
    return Chain(P, leak)
