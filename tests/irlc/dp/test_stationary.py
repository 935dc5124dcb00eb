import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from messages import naming
from numpy.testing import assert_allclose
from pytest import approx
from quantecon.markov import DiscreteDP

from irlc import dp
from irlc.models.decision import DecisionModel
from irlc.models.errors import ConvergenceError, InfeasibleError
from irlc.problems.inventory import Inventory
from irlc.problems.lake import LARGE_LAKE, FrozenLake, random_lake
from irlc.problems.pacman import Pacman
from irlc.problems.random_decision import RandomInvariantModel
from irlc.problems.shortest_path import ShortestPath


class CoinFlips(DecisionModel):
    """rules[x][u] is (cost, next state on heads, next state on tails)."""

    time_invariant = True

    def __init__(self, rules):
        super().__init__(0)
        self.rules = rules

    def S(self, k):
        return range(len(self.rules))

    def A(self, x, k):
        return range(len(self.rules[x]))

    def P(self, x, u, k):
        return {1: 0.5, 2: 0.5}

    def f(self, x, u, w, k):
        return self.rules[x][u][w]

    def g(self, x, u, w, k):
        return self.rules[x][u][0]


@pytest.mark.parametrize(("discount", "tolerance"), [(0.5, 1e-10), (0.99, 1e-2), (0.95, 1e-9)])
def test_discounted_costs_are_within_the_tolerance_of_quantecon(discount, tolerance):
    model = RandomInvariantModel(0, np.random.default_rng(0), states=30)
    table = dp.tabulate(model).table
    action = np.arange(len(table.g)) - table.first_row[table.row_state]
    exact = DiscreteDP(-table.g, table.P.toarray(), discount, table.row_state, action).solve(
        "policy_iteration"
    )
    J = dp.solve_stationary(model, discount=discount, tolerance=tolerance).J
    assert_allclose(list(J.values()), -exact.v, atol=tolerance + 1e-12, rtol=0)


def test_the_lake_is_crossed_14_times_in_17_by_a_policy_that_does_not_circle():
    solution = dp.solve_stationary(FrozenLake(0))
    assert solution.J[0] == approx(-14 / 17, abs=1e-14)
    assert dp.evaluate_policy(FrozenLake(1500), solution.policy, 0)[0][0] == approx(-14 / 17)


@pytest.mark.parametrize("step_cost", [0, 0.002])
@pytest.mark.parametrize("tiles", [LARGE_LAKE, random_lake(12, 15, np.random.default_rng(0))])
def test_is_the_limit_of_long_horizons(tiles, step_cost):
    lake = FrozenLake(5000, tiles, step_cost)
    assert dict(dp.solve_stationary(lake).J) == approx(dict(dp.solve(lake).J[0]), abs=1e-9)


def test_terminal_costs_are_paid_at_rest():
    game = Pacman(300, ["oP  ", " #G ", "   o"])
    assert dp.solve_stationary(game, game.start).J[game.start] == approx(
        dp.solve(game, game.start).J[0][game.start]
    )
    J, mu, _ = dp.solve_stationary(ShortestPath({"ab": 0, "ba": 0, "bc": 2, "ac": 3}, "c"))
    assert (dict(J), dict(mu)) == (approx({"a": 2, "b": 2, "c": 0}), {"a": "b", "b": "c", "c": "c"})


def test_a_tiny_cost_that_never_stops_is_not_mistaken_for_none():
    assert dp.solve_stationary(CoinFlips([[(1e-11, 0, 0), (1, 1, 1)], [(0, 1, 1)]])).J[0] == 1


@pytest.mark.parametrize("discount", [0.9, 0.9999, 1 - 1e-8, 1 - 1e-12])
def test_the_inventory_at_any_discount(discount):
    """Ordering up to 1 costs 1.3 from an empty store, and 1.2 a stage after that."""
    J, mu, _ = dp.solve_stationary(Inventory(), discount=discount)
    assert J[0] == approx(0.1 + 1.2 / (1 - discount), rel=1e-13)
    assert dict(mu) == {0: 1, 1: 0, 2: 0}


def test_probabilities_that_add_up_to_nearly_1_lose_nothing_over_many_stages():
    model = Inventory(demand={0: 0.1, 1: 0.7, 2: 0.2 - 5e-10})
    assert dp.solve_stationary(model, discount=1 - 1e-10).J[0] == approx(1.2e10, rel=1e-6)


@pytest.mark.parametrize("discount", [0.9, 0.999, 1])
@pytest.mark.parametrize("states", [8, 400])
@pytest.mark.parametrize("unit", [1e-15, 1, 1e15])
def test_neither_the_unit_nor_an_unreachable_state_matters(unit, states, discount):
    rng = np.random.default_rng(states)
    rules = [[(0, 0, 0)]] + [
        [(rng.random(), rng.integers(x), rng.integers(states)) for _ in range(3)] for x in range(1, states)
    ]
    changed = [[(unit * cost, heads, tails) for cost, heads, tails in options] for options in rules]
    changed.append([(1e12 * unit, 1, states)])
    plain, other = (dp.solve_stationary(CoinFlips(r), discount=discount) for r in (rules, changed))
    assert [other.J[x] / unit for x in plain.J] == approx(list(plain.J.values()), abs=2e-9)
    assert [other.mu[x] for x in plain.mu] == list(plain.mu.values())


def long_run(rules, mu):
    """From each state: the total cost, how much is still being paid in the end, and its long-run mean."""
    P, g = np.zeros((len(rules),) * 2), np.array([rules[x][u][0] for x, u in enumerate(mu)], dtype=float)
    for x, u in enumerate(mu):
        np.add.at(P[x], list(rules[x][u][1:]), 0.5)
    total = np.eye(len(P))
    for _ in range(14):  # doubles the number of stages
        total, P = total + P @ total, P @ P
    return total @ g, P @ total @ abs(g), P @ total @ g / 2**14


state = st.integers(0, 3)
rule = st.tuples(st.sampled_from([0, 0, 0, 0, 1, 2, -1]), state, state)


@settings(derandomize=True, deadline=None, max_examples=120, database=None)
@given(st.lists(st.lists(rule, min_size=1, max_size=2), min_size=4, max_size=4))
def test_undiscounted_against_every_policy(rules):
    runs = [long_run(rules, mu) for mu in product(*(range(len(options)) for options in rules))]
    resting = [total for total, unsettled, _ in runs if unsettled.max() < 1e-9]
    if not resting or min(drift.min() for *_, drift in runs) < -1e-3:
        with pytest.raises(ConvergenceError):
            dp.solve_stationary(CoinFlips(rules))
    else:
        J, mu, _ = dp.solve_stationary(CoinFlips(rules))
        assert_allclose(list(J.values()), np.min(resting, axis=0), atol=1e-9)
        assert_allclose(long_run(rules, mu.values())[0], list(J.values()), atol=1e-9)


@pytest.mark.parametrize(
    ("model", "options", "error", "message"),
    [
        (Inventory(), {}, ConvergenceError, naming("never", "discount")),
        (FrozenLake(0, step_cost=-0.1), {}, ConvergenceError, naming("cost", "falls")),
        (CoinFlips([[(-1, 0, 0)]]), {}, ConvergenceError, naming("cost", "falls")),
        (FrozenLake(0), {"max_iterations": 1}, ConvergenceError, "1 improvements"),
        (FrozenLake(0), {"discount": 0.9, "max_iterations": 2}, ConvergenceError, "2 improvements"),
        (CoinFlips([[(math.inf, 0, 0)]]), {}, InfeasibleError, "infinite cost"),
        (Inventory(), {"discount": 0}, ValueError, "discount"),
        (Inventory(), {"discount": 0.9, "tolerance": 0}, ValueError, "tolerance"),
    ],
)
def test_refusals(model, options, error, message):
    with pytest.raises(error, match=message):
        dp.solve_stationary(model, **options)


@pytest.mark.parametrize("discount", [0.5, 1])
@pytest.mark.parametrize("padding", [0, 200], ids=["dense", "sparse"])
def test_states_that_cannot_avoid_an_infinite_cost_change_no_other(discount, padding):
    rest, trap, slope, fork = [(0, 0, 0)], [(math.inf, 1, 1)], [(-5, 0, 1)], [(-1, 2, 0), (3, 0, 0)]
    model = CoinFlips([rest, trap, slope, fork, *[rest] * padding])
    J, mu, _ = dp.solve_stationary(model, discount=discount)
    assert [J[x] for x in range(4)] == approx([0, math.inf, math.inf, 3])
    assert mu[3] == 1
    assert dp.solve_stationary(model, 3, discount).J[3] == approx(3)
    with pytest.raises(InfeasibleError, match="From 2"):
        dp.solve_stationary(model, 2, discount)
