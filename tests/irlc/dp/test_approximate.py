import numpy as np
import pytest
from messages import naming
from numpy.testing import assert_allclose
from pytest import approx

from irlc import dp
from irlc.problems.inventory import Inventory
from irlc.problems.lake import FrozenLake
from irlc.problems.pacman import Pacman
from irlc.problems.random_decision import RandomModel


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def model(rng):
    return RandomModel(4, rng)


def test_many_samples_approach_the_exact_costs(model, rng):
    assert dp.solve_sampled(model, 10**8, rng).J[0] == approx(dp.solve(model).J[0], abs=2e-3)


def test_few_samples_are_optimistic(rng):
    estimates = [dp.solve_sampled(Inventory(), 1, rng, start=0).J[0][0] for _ in range(200)]
    assert np.mean(estimates) < 3.7 - 5 * np.std(estimates) / np.sqrt(200)


def test_a_simulator_replaces_the_probabilities(rng):
    sampled = dp.solve_sampled(Inventory(demand={}), 3, rng, draw=lambda x, u, k, rng: 2)
    assert sampled.J[0] == approx(dict(dp.solve(Inventory(demand={2: 1.0})).J[0]))


def test_one_feature_per_state_is_exact(model):
    fitted, exact = dp.solve_fitted(model, lambda x: np.eye(4)[x[1]]), dp.solve(model)
    for k in range(model.N):
        assert {x: fitted.J(x, k) for x in model.S(k)} == approx(exact.J[k])
        assert {x: fitted.policy(x, k) for x in model.S(k)} == exact.mu[k]


def test_a_line_is_fitted_at_the_chosen_states():
    assert_allclose(dp.solve_fitted(Inventory(1), lambda x: [1, x]).weights, [[1, -0.1]])
    assert_allclose(dp.solve_fitted(Inventory(1), lambda x: [1, x], lambda k: [0, 1]).weights, [[1.3, -1]])


@pytest.mark.parametrize(
    "features",
    [
        lambda x: [1, 1e-20 * x, 1e20 * x**2],
        lambda x: [1, x + 1e15, x**2],
        lambda x: [1e-9, x + 1e6, (x + 1e6) ** 2],
        lambda x: [1 - x, 1e-18 * x, x**2 + 1000],
        lambda x: [1, 1e-18 * x, x**2, 3 * x**2],
        lambda x: [1, 0.1 * x + 1000, 0.3 * x, x**2, np.sin(x) ** 2 + np.cos(x) ** 2],
    ],
)
def test_a_fit_depends_on_neither_the_unit_nor_the_origin_of_a_feature(features):
    store = Inventory(4, 12)
    plain, other = dp.solve_fitted(store, lambda x: [1, x, x**2]), dp.solve_fitted(store, features)
    assert [other.J(x, 0) for x in range(13)] == approx([plain.J(x, 0) for x in range(13)], abs=1e-6)
    assert [other.policy(x, 0) for x in range(13)] == [plain.policy(x, 0) for x in range(13)]


def test_the_weights_of_a_shifted_feature():
    assert_allclose(dp.solve_fitted(Inventory(1), lambda x: [2, x + 1e9]).weights, [[(1 + 1e8) / 2, -0.1]])


def test_undetermined_weights_are_the_shortest():
    assert_allclose(dp.solve_fitted(Inventory(1), lambda x: [1, x], lambda k: [1]).weights, [[0.15, 0.15]])


def test_features_that_rounding_has_blurred_are_refused():
    with pytest.raises(ValueError, match=naming("Feature 1", "rounding")):
        dp.solve_fitted(Inventory(1, 12), lambda x: [1, x + 1e9, (x + 1e9) ** 2])


@pytest.mark.parametrize("unit", [1e-20, 1, 1e20])
def test_ties_do_not_depend_on_the_unit(unit):
    Q = {"a": 0.3, "b": 0.1 + 0.2, "c": 0.31, "d": 1e15, "e": np.inf}
    assert dp.best_actions({u: unit * cost for u, cost in Q.items()}) == ["a", "b"]


@pytest.mark.parametrize("x", range(6))
def test_a_deterministic_lookahead_solves_the_model_without_chance(x):
    store = Inventory(9, 5, {0: 0.3, 2: 0.5, 4: 0.2})
    for w, assume in [(2, dp.most_likely(store)), (4, lambda x, u, k: 4)]:
        J, mu = dp.solve(Inventory(3, 5, {w: 1.0}))
        assert dp.lookahead(store, x, 1, 3, assume=assume) == (mu[0][x], J[0][x])


def test_a_deterministic_lookahead_may_assume_a_mean_that_never_occurs():
    assert dp.lookahead(Inventory(), 0, 0, 1, assume=lambda x, u, k: 1.7) == (1, approx(1 + 0.7**2))


@pytest.mark.parametrize("depth", [1, 2, 9])
def test_lookahead_to_the_true_costs_is_exact(model, depth):
    J, mu = dp.solve(model)
    for k in range(model.N):
        for x in model.S(k):
            assert dp.lookahead(model, x, k, depth, lambda y, j: J[j][y]) == (mu[k][x], approx(J[k][x]))


def test_lookahead_without_an_estimate_solves_a_shorter_problem():
    assert dp.lookahead(FrozenLake(40), 14, 3, depth=5).cost == approx(-148 / 243)
    assert dp.lookahead(Inventory(2000), 0, 0, depth=1500).cost == approx(0.1 + 1.2 * 1500)


def test_lookahead_needs_no_list_of_states():
    game = Pacman(4)
    assert dp.lookahead(game, game.start, 0, depth=4) == ("west", approx(-0.75))


def test_a_trajectory_obeys_the_model(model, rng):
    states, actions, costs = dp.simulate(model, dp.solve(model).policy, model.start, rng)
    assert (len(states), len(actions), costs[model.N :]) == (5, 4, [model.gN(states[-1])])
    for k, (x, u) in enumerate(zip(states, actions, strict=False)):
        outcomes = [(model.f(x, u, w, k), model.g(x, u, w, k)) for w, p in model.P(x, u, k).items() if p]
        assert (states[k + 1], costs[k]) in outcomes


def test_simulated_costs_average_to_the_expected_cost(model, rng):
    solution = dp.solve(model)
    costs = [dp.simulate(model, solution.policy, model.start, rng).total_cost for _ in range(4000)]
    assert np.mean(costs) == approx(solution.J[0][model.start], abs=4 * np.std(costs) / np.sqrt(4000))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rng: dp.solve_sampled(Inventory(), 0, rng), "samples"),
        (lambda rng: dp.solve_sampled(Inventory(), 2.5, rng), "samples"),
        (lambda rng: dp.solve_fitted(Inventory(), lambda x: x), naming("stage", "features")),
        (lambda rng: dp.solve_fitted(Inventory(), lambda x: [np.nan]), "finite"),
        (lambda rng: dp.solve_fitted(Inventory(), lambda x: [1], lambda k: []), "needs states"),
        (lambda rng: dp.solve_fitted(Inventory(), lambda x: [1]).J(0, -1), "Stage -1"),
        (lambda rng: dp.lookahead(Inventory(), 0, 0, 0), "depth"),
        (lambda rng: dp.lookahead(Inventory(), 0, 3, 1), "k = 3"),
        (lambda rng: dp.lookahead(Inventory(), 0, 0, 1, lambda x, k: np.nan), "nan"),
        (lambda rng: dp.simulate(Inventory(), lambda x, k: 5, 0, rng), "not available"),
        (lambda rng: dp.simulate(Inventory(), lambda x, k: 0, 7, rng), naming(7, "states")),
    ],
)
def test_bad_arguments(call, message, rng):
    with pytest.raises(ValueError, match=message):
        call(rng)
