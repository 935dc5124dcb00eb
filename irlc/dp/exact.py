"""The DP algorithm on any model, and its exact relatives.

Each function works on all of the model's S_k or, given `start`, on the states reachable from there.
"""

import math
from collections.abc import Callable, Collection, Mapping
from functools import partial

import numpy as np

from irlc.dp.recursion import (
    Solution,
    actions,
    backward_pass,
    checked_cost,
    checked_stages,
    chosen_action,
    disturbances,
    expected_cost,
    stage_states,
)
from irlc.dp.table import backward_induction
from irlc.dp.tabulation import is_time_invariant, tabulate
from irlc.models.decision import Action, DecisionModel, Noise, State
from irlc.models.errors import InfeasibleError
from irlc.models.rounding import ROUNDING


def solve(model: DecisionModel[State, Action, Noise], start: State | None = None) -> Solution[State, Action]:
    """J_N = g_N, and J_k(x) = min over u of E[g_k(x, u, w) + J_{k+1}(f_k(x, u, w))].

    J is ∞ where no policy avoids an infinite cost; for `start` itself that raises InfeasibleError.
    """
    if not is_time_invariant(model):
        return minimise(model, partial(expected_cost, model), start)
    tabulation = tabulate(model, start, depth=model.N)
    J, mu = backward_induction(tabulation.table, model.N)
    present = (
        [np.ones(J.shape[1], dtype=bool)] * len(J) if start is None else [*tabulation.reachable(model.N)]
    )
    return _feasible(
        Solution([*map(tabulation.values, J, present)], [*map(tabulation.choices, mu, present)]), start
    )


def minimise(
    model: DecisionModel[State, Action, Noise],
    Q: Callable[[State, Action, int, Callable[[State], float]], float],
    start: State | None,
) -> Solution[State, Action]:
    """The DP algorithm with Q(x, u, k, J_{k+1}) in place of the expectation."""
    choices = partial(actions, model)
    return _feasible(backward_pass(stage_states(model, start, choices), choices, Q, model.gN), start)


def _feasible(solution: Solution[State, Action], start: State | None) -> Solution[State, Action]:
    if start is not None and solution.J[0][start] == math.inf:
        raise InfeasibleError(
            f"From {start!r}, no policy avoids an infinite cost over {len(solution.mu)} stages."
        )
    return solution


def reachable_states(model: DecisionModel[State, Action, Noise], start: State) -> list[set[State]]:
    """S_0, ..., S_N, where S_k holds the states that some actions reach after exactly k stages."""
    if not is_time_invariant(model):
        return [set(S_k) for S_k in stage_states(model, start, partial(actions, model))]
    tabulation = tabulate(model, start, depth=model.N)
    states = np.fromiter(tabulation.index, dtype=object)
    return checked_stages(set(states[mask]) for mask in tabulation.reachable(model.N))


def evaluate_policy(
    model: DecisionModel[State, Action, Noise],
    policy: Callable[[State, int], Action],
    start: State | None = None,
) -> list[Mapping[State, float]]:
    """J[k][x], the expected cost-to-go of u = policy(x, k): the DP algorithm with no choice of action.

    Given `start`, only the states that this policy can reach are visited.
    """

    def choices(x: State, k: int) -> list[Action]:
        return [chosen_action(model, policy, x, k)]

    states = stage_states(model, start, choices)
    return list(backward_pass(states, choices, partial(expected_cost, model), model.gN).J)


def action_values(
    model: DecisionModel[State, Action, Noise], start: State | None = None
) -> list[dict[State, dict[Action, float]]]:
    """Q[k][x][u] for k < N: the expected cost of taking u, and acting optimally afterwards.

    Actions that only rounding keeps from the least cost get that cost exactly. This cannot be left to
    `best_actions`: whether 1e-17 is a cost or what remains of 0.1 + 0.2 - 0.3 shows only in the terms.
    """
    J, values = solve(model, start).J, []
    # Beside each cost goes its size: its total without signs, to which rounding is in proportion.
    ahead = {x: (cost, abs(cost)) for x, cost in J[model.N].items()}
    for k in reversed(range(model.N)):
        Q_k, here = {}, {}
        for x in J[k]:
            Q, sizes = {}, {}
            for u in model.A(x, k):
                cost = size = 0.0
                for w, p in model.P(x, u, k).items():
                    if p > 0:
                        g, (J_next, size_next) = model.g(x, u, w, k), ahead[model.f(x, u, w, k)]
                        cost += p * (g + J_next)
                        size += p * (abs(g) + size_next)
                Q[u], sizes[u] = cost, size
            Q_k[x], here[x] = Q, _tie(Q, sizes)
        values.append(Q_k)
        ahead = here
    return values[::-1]


def _tie(Q: dict[Action, float], sizes: dict[Action, float]) -> tuple[float, float]:
    """Give the least cost to each action within rounding of it. Returns that cost and its size."""
    best = min(Q, key=Q.__getitem__)
    least = Q[best]
    size = largest = sizes[best]
    for u, cost in Q.items():
        if cost - least < ROUNDING * (sizes[u] + size):
            Q[u], largest = least, max(largest, sizes[u])
    return least, largest


def best_actions(Q: Mapping[Action, float], tolerance: float = 1e-12) -> Collection[Action]:
    """The actions in {u: Q(x, u)} that tie for least cost, to within that share of their size."""
    least = min(Q.values())
    return [u for u, cost in Q.items() if math.isclose(cost, least, rel_tol=tolerance)]


def solve_robust(
    model: DecisionModel[State, Action, Noise], start: State | None = None
) -> Solution[State, Action]:
    """J_k(x) = min over u of max over w of g_k + J_{k+1}(f_k), for the w of positive probability."""

    def worst_cost(x: State, u: Action, k: int, J_next: Callable[[State], float]) -> float:
        return max(
            checked_cost(model.g(x, u, w, k), x, k) + J_next(model.f(x, u, w, k))
            for w in disturbances(model, x, u, k)
        )

    return minimise(model, worst_cost, start)
