"""Policy evaluation, policy iteration and value iteration (Sutton and Barto, chapter 4)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from irlc.markov import _sweeps
from irlc.markov.chains import SETTLED, Chain
from irlc.markov.policy_iteration import policy_iteration as discounted_policy_iteration
from irlc.markov.process import AllowedError, Optimum
from irlc.markov.undiscounted import resting_rows, stopping_policy, undiscounted_policy_iteration
from irlc.models.aliases import Array, Indices
from irlc.models.checks import check_counts, require_positive
from irlc.models.errors import ConvergenceError
from irlc.models.mdp import MDP
from irlc.models.rounding import ROUNDING
from irlc.rl.bellman import action_values, process_of
from irlc.rl.policies import checked_policy, policy_steps, policy_weights


class MDPSolution(NamedTuple):
    V: Array
    policy: Indices
    iterations: int
    error_bound: float  # on |V(s) - V*(s)|, for every s


class Evaluation(NamedTuple):
    V: Array
    sweeps: int
    error_bound: float  # on |V(s) - V^π(s)|, for every s


def policy_evaluation(mdp: MDP, policy: ArrayLike) -> Array:
    """V^π, by solving the linear system V = r_π + γ P_π V."""
    P, leak, r = policy_steps(mdp, checked_policy(mdp, policy))
    return Chain(P, leak).values(r).V


def evaluation_sweep(mdp: MDP, policy: ArrayLike, V: ArrayLike) -> Array:
    """One synchronous update V(s) ← Σ_a π(a|s) Q(s, a)."""
    Q = np.where(mdp.available, action_values(mdp, V), 0)
    return policy_weights(mdp, checked_policy(mdp, policy)) @ Q.ravel()


def iterative_policy_evaluation(
    mdp: MDP, policy: ArrayLike, *, tolerance: float = 1e-8, max_sweeps: int = 1_000_000
) -> Evaluation:
    """V^π to within `tolerance` (see `AllowedError`), by sweeps from V = 0.

    After n sweeps, V^π = V + (γ P_π)ⁿ V^π. If no row of (γ P_π)ⁿ adds up to more than u < 1, the error is
    at most u max|V| / (1 - u). Unlike the usual bound, this holds for γ = 1 too.
    """
    require_positive(tolerance=tolerance)
    check_counts(max_sweeps=max_sweeps)
    P, _, r = policy_steps(mdp, checked_policy(mdp, policy))
    V, row_sums, allowed = np.zeros(mdp.n_states), np.ones(mdp.n_states), AllowedError(tolerance, r)
    for sweep in range(1, max_sweeps + 1):
        V, row_sums = r + P @ V, P @ row_sums
        u = row_sums.max()
        if u < 1 - 1e-9 and allowed.admits(bound := u * abs(V).max() / (1 - u), V):
            return Evaluation(V, sweep, float(bound))
    raise ConvergenceError(f"Policy evaluation is not within {tolerance:g} after {max_sweeps:,} sweeps.")


def greedy_policy(mdp: MDP, V: ArrayLike) -> Indices:
    """An action that maximises Q(s, a) in each state.

    With γ = 1, walking in circles can tie with walking to the goal, and yet earn nothing. Ties are then
    broken towards the end of the episode, so that the greedy policy of V* is optimal.
    """
    Q = action_values(mdp, V)
    if mdp.gamma < 1:
        return Q.argmax(axis=1)
    process = process_of(mdp)
    doubt = SETTLED * (np.where(mdp.available, abs(mdp.R), 0) + (mdp.P @ np.abs(V)).reshape(Q.shape))
    best = (Q - doubt).max(axis=1, keepdims=True)
    greedy = Q + doubt >= best
    resting = resting_rows(process, (greedy & (best <= 0)).ravel(), np.zeros(mdp.n_states))
    rows, stops = stopping_policy(process, greedy.ravel(), resting)
    return np.where(stops, rows % mdp.n_actions, Q.argmax(axis=1))


def policy_iteration(
    mdp: MDP, policy: ArrayLike | None = None, *, max_iterations: int = 10_000
) -> MDPSolution:
    """Evaluate and improve a deterministic policy until no action is better by more than rounding.

    The loop is in `irlc.markov.policy_iteration`, since `irlc.dp` uses it too.
    """
    process, rows = process_of(mdp), None
    if policy is not None:
        if (pi := checked_policy(mdp, policy)).ndim != 1:
            raise ValueError(
                "Policy iteration starts from one action for each state, not from probabilities."
            )
        policy_steps(mdp, pi)  # refuses a policy whose total reward does not exist
        rows = process.rows.first + pi
    if mdp.gamma == 1:
        return _solution(mdp, undiscounted_policy_iteration(process, rows, max_iterations))
    first = process.rows.best(process.r) if rows is None else rows
    return _solution(mdp, discounted_policy_iteration(process, first, max_iterations))


def value_iteration(mdp: MDP, *, tolerance: float = 1e-8, max_sweeps: int = 1_000_000) -> MDPSolution:
    """V* to within `tolerance` (see `AllowedError`), by sweeps V(s) ← max_a Q(s, a) from V = 0.

    A sweep that changes no value by more than δ leaves V within γ δ / (1 - γ) of V*. Where that proves too
    little, because γ = 1 or δ is down to rounding, policy iteration finishes the work.
    """
    require_positive(tolerance=tolerance)
    check_counts(max_sweeps=max_sweeps)
    if mdp.gamma == 1:
        return solve_mdp(mdp, tolerance=tolerance, max_iterations=max_sweeps)
    V, allowed = np.zeros(mdp.n_states), AllowedError(tolerance, mdp.R)
    for sweep in range(1, max_sweeps + 1):
        # NumPy reduces a few long rows far faster than many short ones.
        V, previous = action_values(mdp, V).T.copy().max(axis=0), V
        delta, rounding = mdp.gamma * abs(V - previous).max(), ROUNDING / 4 * abs(V).max()
        if allowed.admits(bound := (delta + rounding) / (1 - mdp.gamma), V):
            return MDPSolution(V, greedy_policy(mdp, V), sweep, float(bound))
        if delta <= rounding:
            return policy_iteration(mdp, greedy_policy(mdp, V))._replace(iterations=sweep)
    raise ConvergenceError(f"Value iteration is not within {tolerance:g} after {max_sweeps:,} sweeps.")


def solve_mdp(mdp: MDP, *, tolerance: float = 1e-8, max_iterations: int = 100_000) -> MDPSolution:
    """V* to within `tolerance`, and a policy that loses at most twice that, by the quickest route."""
    require_positive(tolerance=tolerance)
    return _solution(mdp, _sweeps.solve(process_of(mdp), tolerance, max_iterations))


def _solution(mdp: MDP, optimum: Optimum) -> MDPSolution:
    return MDPSolution(optimum.V, optimum.rows % mdp.n_actions, optimum.iterations, optimum.error_bound)
