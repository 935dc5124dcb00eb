"""Shortcuts for policy iteration: cheap sweeps do most of the work of its linear solves."""

from dataclasses import replace

import numpy as np

from irlc.markov import _gauss_seidel
from irlc.markov.chains import ChainValues
from irlc.markov.policy_iteration import policy_iteration, rounding_of_Q
from irlc.markov.process import AllowedError, Optimum, Process
from irlc.markov.undiscounted import undiscounted_policy_iteration
from irlc.models.aliases import Array, Indices
from irlc.models.errors import ConvergenceError
from irlc.models.rounding import ROUNDING

FEW_STATES = 100  # up to here, a linear solve costs no more than a few sweeps
SWEEPS = 20  # between two improvements of the policy
PATIENCE = 3  # rounds of sweeps that fail to halve the error, before a stronger method takes over


def solve(
    process: Process, tolerance: float, max_iterations: int, final_reward: Array | None = None
) -> Optimum:
    """The result of policy iteration, to within `AllowedError`, by the quickest route."""
    if process.gamma == 1:
        return undiscounted_policy_iteration(process, None, max_iterations, improved_far_ahead, final_reward)
    if len(process.rows.first) <= FEW_STATES:
        return policy_iteration(process, process.rows.best(process.r), max_iterations)
    swept, finished = modified_policy_iteration(process, AllowedError(tolerance, process.r), max_iterations)
    if finished:
        return swept
    exact = policy_iteration(process, swept.rows, max_iterations, improved_far_ahead)
    return exact._replace(iterations=swept.iterations + exact.iterations)


def modified_policy_iteration(
    process: Process, allowed: AllowedError, max_iterations: int
) -> tuple[Optimum, bool]:
    """Evaluate each policy by a few sweeps. Also says whether that was enough, or was given up as too slow.

    If a sweep of value iteration changes all values by between `low` and `high`, then V* exceeds the new
    values by between γ low / (1 - γ) and γ high / (1 - γ) (MacQueen's bounds).
    """
    gamma, rows, forbidden = process.gamma, process.rows, process.r == -np.inf
    horizon, episodic = 1 / (1 - gamma), bool(process.ending.any(where=~forbidden))
    ends = np.logical_and.reduceat((process.ending == 1) | forbidden, rows.first) if episodic else False
    best_reward = process.r[rows.best(process.r)]
    # From below V*, the values only rise.
    V = np.where(ends, best_reward, best_reward.min(initial=0 if episodic else np.inf) * horizon)
    last_error, slow_rounds, in_place = np.inf, 0, None
    for iteration in range(1, max_iterations + 1):
        Q = process.Q(V)
        policy = rows.best(Q)
        change, V = Q[policy] - V, Q[policy]
        if iteration == 1:
            first_change = change
        low, high = change.min(), change.max()
        if episodic:  # The end counts as a state whose value never changes.
            low, high = min(low, 0), max(high, 0)
        estimate = np.where(ends, V, V + gamma * horizon * (low + high) / 2)
        error, rounding = gamma * horizon * (high - low) / 2, ROUNDING / 4 * horizon * abs(estimate).max()
        result = Optimum(estimate, policy, iteration, float(error + rounding))
        if allowed.admits(error + rounding, estimate):
            return result, True
        if error <= rounding:
            return result, bool(error + rounding <= allowed.tolerance * abs(estimate).min())

        # Sweeps in place beat linear solves on a large map, unless the horizon is very long.
        slow_rounds += error > last_error / 2 and (in_place is None or horizon > 200)
        if slow_rounds == 1 and in_place is None and _gauss_seidel.suits(process):
            in_place = _gauss_seidel.GaussSeidel(process, np.flatnonzero(first_change == first_change.max()))
        if slow_rounds > PATIENCE:
            return result, False
        V, last_error = V + gamma * horizon * low, error
        if in_place is not None:
            V = in_place.raised(V, negligible=allowed.tolerance * allowed.least_reward / horizon / 100)
        else:
            (P, _), r = process.steps(policy), process.r[policy]
            for _ in range(SWEEPS):
                V = r + P @ V
    raise ConvergenceError(f"The policy still changes after {max_iterations:,} improvements.")


def improved_far_ahead(process: Process, policy: Indices, values: ChainValues) -> Indices:
    """`improved`, repeated on the values that it promises: one step carries news of a reward one state."""
    V, size = values.V, values.size
    cautious = replace(process, r=process.r - rounding_of_Q(process, size))
    for _ in range(2 * SWEEPS):
        Q = cautious.Q(V)
        best = process.rows.best(Q)
        better = Q[best] > V + ROUNDING * np.maximum(size, abs(V))
        if not better.any():
            break
        policy, V = np.where(better, best, policy), np.where(better, Q[best], V)
    return policy
