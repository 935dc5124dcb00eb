"""Policy iteration: evaluate the policy, take better actions, and repeat until there are none.

Tied actions differ by rounding, and chasing that could go on for ever. So an action must be better by more
than the rounding of the rewards that it and its rival lead to. Rewards elsewhere play no part.
"""

from collections.abc import Callable

import numpy as np

from irlc.markov.chains import SETTLED, Chain, ChainValues, bellman_errors, expected_change
from irlc.markov.process import Optimum, Process
from irlc.models.aliases import Array, Indices
from irlc.models.errors import ConvergenceError
from irlc.models.rounding import ROUNDING

Improvement = Callable[[Process, Indices, ChainValues], Indices]


def improved(process: Process, policy: Indices, values: ChainValues) -> Indices:
    """The policy that is greedy for V, but keeps its action unless another is clearly better."""
    V, size = values.V, values.size
    Q = process.Q(V) - rounding_of_Q(process, size)
    best = process.rows.best(Q)
    return np.where(Q[best] > V + ROUNDING * size, best, policy)


def policy_iteration(
    process: Process,
    policy: Indices,
    max_iterations: int,
    improve: Improvement = improved,
    chain_of: Callable[[Process, Indices], Chain] = Process.chain,
) -> Optimum:
    seen = set()
    for iteration in range(1, max_iterations + 1):
        values = chain_of(process, policy).values(process.r[policy])
        better = improve(process, policy, values)
        if (better == policy).all():
            better, loss = _settle_near_ties(process, policy, values)
            seen.add(policy.tobytes())
            if better.tobytes() in seen:  # A real gain never leads back to an earlier policy.
                return Optimum(values.V, policy, iteration, loss + values.error)
        policy = better
    raise ConvergenceError(f"The policy still changes after {max_iterations:,} improvements.")


def rounding_of_Q(process: Process, size: Array) -> Array:
    return ROUNDING * (np.where(process.r > -np.inf, abs(process.r), 0) + process.P @ size)


def _settle_near_ties(process: Process, policy: Indices, values: ChainValues) -> tuple[Indices, float]:
    """A gain too small to show in Q can still add up, over 10¹² steps say.

    Returns the policy with the gains taken that could matter, and the most that all the gains add up to.
    """
    V, remainder, size, _ = values
    state = process.rows.state
    near = process.Q(V) + rounding_of_Q(process, size) >= (V - ROUNDING * size)[state]
    near[policy] = False
    if not near.any():
        return policy, 0.0
    (rivals,) = near.nonzero()
    (P, leak), r, s = process.steps(rivals), process.r[rivals], state[rivals]
    gain = np.full(len(near), -np.inf)
    gain[policy] = 0
    gain[rivals] = bellman_errors(P, leak, r, V, V[s]) + (P @ remainder - remainder[s])
    doubt = abs(r) + leak * size[s] + expected_change(P, V, V[s], np.absolute) + ROUNDING * size[s]
    gain[rivals] -= ROUNDING * doubt
    best = process.rows.best(gain)
    trial = np.where(gain[best] > 0, best, policy)
    if (trial == policy).all():
        return policy, 0.0
    if process.gamma < 1:
        horizon = 1 / (1 - process.gamma)
    else:
        horizon = max(process.chain(rows).solve(np.ones(len(V))).max() for rows in (policy, trial))
    loss = horizon * gain[trial]
    return np.where(loss > SETTLED * size, trial, policy), float(loss.max())
