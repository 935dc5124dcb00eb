"""Finite-horizon dynamic programming."""

from irlc.dp.approximate import Decision, FittedSolution, lookahead, most_likely, solve_fitted, solve_sampled
from irlc.dp.exact import action_values, best_actions, evaluate_policy, reachable_states, solve, solve_robust
from irlc.dp.recursion import Solution, expected_cost
from irlc.dp.simulation import Rollout, simulate
from irlc.dp.stationary import StationarySolution, solve_stationary
from irlc.dp.table import Table, TableSolution, backward_induction
from irlc.dp.tabulation import Tabulation, tabulate

__all__ = [
    "Decision",
    "FittedSolution",
    "Rollout",
    "Solution",
    "StationarySolution",
    "Table",
    "TableSolution",
    "Tabulation",
    "action_values",
    "backward_induction",
    "best_actions",
    "evaluate_policy",
    "expected_cost",
    "lookahead",
    "most_likely",
    "reachable_states",
    "simulate",
    "solve",
    "solve_fitted",
    "solve_robust",
    "solve_sampled",
    "solve_stationary",
    "tabulate",
]
