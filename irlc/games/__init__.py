"""Equilibria, learning in games and game-tree search."""

from irlc.games.bimatrix import extreme_equilibria
from irlc.games.complementary_pivoting import lemke_howson
from irlc.games.counterfactual import CFRSolution, cfr, exploitability, policy_value
from irlc.games.dominance import dominated_actions, iterated_dominance
from irlc.games.learning import Play, fictitious_play, match_regrets, regret_matching
from irlc.games.normal_form import (
    Equilibrium,
    action_payoffs,
    best_responses,
    deviation_gains,
    expected_payoffs,
    is_nash,
    pure_equilibria,
)
from irlc.games.repeated import Match, Tournament, play_match, tournament
from irlc.games.search import SearchResult, alpha_beta, expectimax, minimax
from irlc.games.zero_sum import ZeroSumSolution, solve_zero_sum

Decision = SearchResult  # its name in release 0.1

__all__ = [
    "CFRSolution",
    "Decision",
    "Equilibrium",
    "Match",
    "Play",
    "SearchResult",
    "Tournament",
    "ZeroSumSolution",
    "action_payoffs",
    "alpha_beta",
    "best_responses",
    "cfr",
    "deviation_gains",
    "dominated_actions",
    "expected_payoffs",
    "expectimax",
    "exploitability",
    "extreme_equilibria",
    "fictitious_play",
    "is_nash",
    "iterated_dominance",
    "lemke_howson",
    "match_regrets",
    "minimax",
    "play_match",
    "policy_value",
    "pure_equilibria",
    "regret_matching",
    "solve_zero_sum",
    "tournament",
]
