"""Costs that cancel leave a trace of rounding, which must not pass for a gain or a loss."""

import math

import numpy as np
import pytest

from irlc import dp
from irlc.models.decision import DecisionModel
from irlc.models.mdp import MDP
from irlc.problems.shortest_path import ShortestPath
from irlc.rl import policy_iteration, solve_mdp, value_iteration

UNITS = [1e-20, 1, -1, 1e20]


class Bet(DecisionModel):
    """Pass, or lose 3 with probability 0.7 and win 7 otherwise, for a fee."""

    time_invariant = True

    def __init__(self, N, unit, fee=0):
        super().__init__(N)
        self.unit, self.fee = unit, fee

    def S(self, k):
        return [0]

    def A(self, x, k):
        return ["pass", "bet", "cheat"]

    def P(self, x, u, k):
        return {3: 0.7, -7: 0.3}

    def f(self, x, u, w, k):
        return 0

    def g(self, x, u, w, k):
        return {"pass": 0, "bet": self.unit * (w + self.fee), "cheat": math.inf}[u]


@pytest.mark.parametrize("unit", UNITS)
def test_a_fair_bet_ties_with_passing(unit):
    for Q in dp.action_values(Bet(3, unit)):
        assert dp.best_actions(Q[0]) == ["pass", "bet"]
        assert Q[0]["cheat"] == math.inf


@pytest.mark.parametrize("unit", [1e-20, 1, 1e20])
def test_a_tiny_fee_breaks_the_tie(unit):
    assert dp.best_actions(dp.action_values(Bet(3, unit, fee=1e-11))[0][0]) == ["pass"]


def test_costs_that_cancel_at_later_stages_tie_too():
    edges = {("a", "b"): 0, ("b", "c"): 0.1, ("c", "d"): 0.2, ("d", "z"): -0.3, ("a", "z"): 0}
    assert set(dp.best_actions(dp.action_values(ShortestPath(edges, "z"))[0]["a"])) == {"b", "z"}


@pytest.mark.parametrize("unit", UNITS)
def test_fair_bets_for_ever_cost_nothing(unit):
    assert dp.solve_stationary(Bet(1, unit)).J[0] == 0


@pytest.mark.parametrize("solver", [policy_iteration, value_iteration, solve_mdp])
@pytest.mark.parametrize("unit", UNITS)
def test_fair_bets_for_ever_earn_nothing(solver, unit):
    table = {0: {0: [(0.7, 0, -3 * unit, False), (0.3, 0, 7 * unit, False)]}}
    arrays = MDP(np.tile([0.7, 0.3], (2, 1, 1)), np.tile([-3 * unit, 7 * unit], (2, 1, 1)), gamma=1)
    assert not solver(MDP.from_table(table, gamma=1)).V.any()
    assert not solver(arrays).V.any()
