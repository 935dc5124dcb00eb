import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from messages import naming
from numpy.testing import assert_allclose

from irlc.games import (
    _simplex,
    action_payoffs,
    best_responses,
    deviation_gains,
    dominated_actions,
    expected_payoffs,
    is_nash,
    iterated_dominance,
    pure_equilibria,
    solve_zero_sum,
)
from irlc.games.zero_sum import linear_program
from irlc.models.games import NormalFormGame
from irlc.problems.matrix_games import (
    battle_of_the_sexes,
    matching_pennies,
    prisoners_dilemma,
    rock_paper_scissors,
    stag_hunt,
)

small_games = (
    st.lists(st.integers(1, 3), min_size=1, max_size=3)
    .flatmap(lambda shape: arrays(int, (len(shape), *shape), elements=st.integers(-3, 3), fill=st.nothing()))
    .map(lambda payoffs: NormalFormGame(*payoffs))
)

# McKelvey and McLennan's game: each player's probability of action 0, and the payoffs.
THREE_PLAYER_EQUILIBRIA = [
    ((0, 0, 1), (9, 8, 2)),
    ((0, 1, 0), (3, 4, 4)),
    ((1, 0, 0), (3, 4, 6)),
    ((1, 1, 1), (9, 8, 12)),
    ((0, 1 / 3, 1 / 3), (8 / 3, 8 / 3, 4 / 3)),
    ((1 / 4, 1, 1 / 4), (9 / 4, 11 / 4, 3)),
    ((1 / 2, 1 / 2, 1), (9 / 2, 4, 7 / 2)),
    ((1 / 4, 1 / 2, 1 / 3), (5 / 2, 8 / 3, 9 / 4)),
    ((1 / 2, 1 / 3, 1 / 4), (9 / 4, 5 / 2, 8 / 3)),
]


def three_player_game():
    u = np.zeros((3, 2, 2, 2))
    u[:, 0, 0, 0], u[:, 1, 1, 0], u[:, 0, 1, 1], u[:, 1, 0, 1] = (9, 8, 12), (9, 8, 2), (3, 4, 6), (3, 4, 4)
    return NormalFormGame(*u)


@pytest.mark.parametrize(("p", "payoffs"), THREE_PLAYER_EQUILIBRIA)
def test_the_nine_equilibria_of_a_three_player_game(p, payoffs):
    game, profile = three_player_game(), [[q, 1 - q] for q in p]
    assert is_nash(game, profile)
    assert_allclose(expected_payoffs(game, profile), payoffs)
    assert_allclose(deviation_gains(game, profile), 0, atol=1e-12)
    assert not is_nash(game, [0.99 * np.array(x) + 0.005 for x in profile])


def test_pure_equilibria_of_known_games():
    assert pure_equilibria(prisoners_dilemma()) == [(1, 1)]
    assert pure_equilibria(battle_of_the_sexes()) == pure_equilibria(stag_hunt()) == [(0, 0), (1, 1)]
    assert pure_equilibria(matching_pennies()) == []
    assert pure_equilibria(three_player_game()) == [(0, 0, 0), (0, 1, 1), (1, 0, 1), (1, 1, 0)]


def test_responses_to_a_mixed_strategy():
    game = battle_of_the_sexes()
    assert_allclose(action_payoffs(game, 1, [[0.5, 0.5]]), [1, 1.5])
    assert best_responses(game, 1, [[0.5, 0.5]]) == [1]
    assert best_responses(game, 1, [[0.6, 0.4]]) == [0, 1]
    assert_allclose(deviation_gains(game, [0, 1]), [2, 2])


@pytest.mark.parametrize(("unit", "origin"), [(1e-12, 0), (1e12, 0), (1, 1e9)])
def test_the_payoffs_unit_and_origin_do_not_matter(unit, origin):
    game = NormalFormGame(*battle_of_the_sexes().payoffs * unit + origin)
    assert is_nash(game, [[0.6, 0.4], [0.4, 0.6]])
    assert not is_nash(game, [[0.6, 0.4], [0.401, 0.599]])
    assert is_nash(game, [[0.6, 0.4], [0.401, 0.599]], tolerance=0.01)
    assert pure_equilibria(game) == [(0, 0), (1, 1)]


def test_a_huge_penalty_elsewhere_makes_no_ties():
    game = NormalFormGame([[1, -1e15], [0, 0], [-1e15, 0]], np.zeros((3, 2)))
    assert best_responses(game, 0, [0]) == [0]


def test_a_huge_payoff_that_is_rarely_met_makes_no_ties():
    game = NormalFormGame([[1, -1e12], [0, 0]], np.zeros((2, 2)))
    assert best_responses(game, 0, [[1 - 1e-15, 1e-15]]) == [0]


@pytest.mark.parametrize("outlier", [10, 1e12, 1e20])
@pytest.mark.parametrize("units", [(1, 1), (1e-12, 1e12)])
def test_a_mixture_dominates_whatever_else_is_on_offer(outlier, units):
    A = np.array([[3, 0], [0, 3], [1.499999, 1.499999], [1.5, 1.5], [outlier, -10 * outlier]])
    assert dominated_actions(NormalFormGame.zero_sum(A * units), 0, mixed=True) == [2]


def test_a_huge_stake_does_not_make_a_game_zero_sum():
    with pytest.raises(ValueError, match="constant"):
        solve_zero_sum(NormalFormGame([[3, 0], [0, 2], [-1e18, -1e18]], [[2, 0], [0, 3], [1e18, 1e18]]))


def test_the_dense_simplex_gives_what_the_linear_program_does():
    A = np.random.default_rng(0).normal(size=(40, 55))
    for quick, plain in zip(_simplex.optimal_weights(A), linear_program(A), strict=True):
        assert_allclose(quick / quick.sum(), plain, atol=1e-10)


@pytest.mark.parametrize("size", [4, 40])
@pytest.mark.parametrize(("unit", "penalty"), [(1e-20, 1e3), (1, 1e9), (1e20, 1e18)])
def test_a_zero_sum_value_survives_a_new_unit_and_ruinous_actions(size, unit, penalty):
    A = np.random.default_rng(size).normal(size=(size, size))
    wider = np.pad(A, (0, 1))
    wider[-1, :-1], wider[:-1, -1] = -penalty, penalty
    plain, other = (solve_zero_sum(NormalFormGame.zero_sum(M)) for M in (A, unit * wider))
    assert other.value / unit == pytest.approx(plain.value, abs=1e-10)
    assert_allclose(other.row, [*plain.row, 0], atol=1e-9)


def test_payoffs_that_differ_by_rounding_are_tied():
    game = NormalFormGame([0.3, 0.1 + 0.2])
    assert pure_equilibria(game) == [(0,), (1,)]
    assert best_responses(game, 0, []) == [0, 1]
    assert dominated_actions(game, 0) == []


@settings(derandomize=True, deadline=None, max_examples=40)
@given(small_games)
def test_pure_equilibria_pass_the_check_and_survive_dominance(game):
    equilibria = pure_equilibria(game)
    assert equilibria == [profile for profile in np.ndindex(game.n_actions) if is_nash(game, profile)]
    left = iterated_dominance(game, mixed=True)
    assert all(action in left[i] for profile in equilibria for i, action in enumerate(profile))


def test_kinds_of_dominance():
    game = NormalFormGame.zero_sum([[3, 0], [0, 3], [1, 1], [3, -1], [-1, 2], [1.5, 1.5]])
    assert dominated_actions(game, 0) == [2, 4]
    assert dominated_actions(game, 0, weakly=True) == [2, 3, 4]
    assert dominated_actions(game, 0, mixed=True) == [2, 4]
    only_by_a_mixture = NormalFormGame.zero_sum([[3, 0], [0, 3], [1, 1]])
    assert dominated_actions(only_by_a_mixture, 0, weakly=True) == []
    assert dominated_actions(only_by_a_mixture, 0, mixed=True) == [2]
    assert dominated_actions(prisoners_dilemma(), 1) == [0]


def test_iterated_dominance_solves_a_cournot_duopoly():
    q = np.arange(0, 13, 2)
    profit = q[:, None] * (12.5 - q[:, None] - q)
    assert iterated_dominance(NormalFormGame(profit, profit.T)) == [[2], [2]]


def test_rock_paper_scissors_is_fair():
    value, row, column = solve_zero_sum(rock_paper_scissors())
    assert value == pytest.approx(0, abs=1e-12)
    assert_allclose([row, column], np.full((2, 3), 1 / 3))


@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1e-12, 0), (1e12, 0), (1, 1e9)])
def test_zero_sum_closed_form(unit, origin):
    A = np.array([[3, -1], [-2, 1], [-1e9, 0]]) * unit
    value, row, column = solve_zero_sum(NormalFormGame(origin + A, origin - A))
    assert value == pytest.approx(origin + unit / 7, rel=1e-12, abs=0)
    assert_allclose(row, [3 / 7, 4 / 7, 0], atol=1e-12)
    assert_allclose(column, [2 / 7, 5 / 7])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(arrays(int, st.tuples(st.integers(1, 6), st.integers(1, 6)), elements=st.integers(-5, 5)))
def test_both_optimal_strategies_guarantee_the_value(A):
    value, row, column = solve_zero_sum(NormalFormGame.zero_sum(A))
    assert_allclose([(row @ A).min(), (A @ column).max()], value, atol=1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: NormalFormGame([[1, 2]], [[1], [2]]), "one shape"),
        (lambda: NormalFormGame([[1, 2], [3, 4]]), naming("axis", "[(2, 2)]")),
        (lambda: NormalFormGame(), naming("payoff", 0)),
        (lambda: NormalFormGame([[]], [[]]), naming("action", "(1, 0)")),
        (lambda: NormalFormGame([1, np.nan]), "finite"),
        (lambda: prisoners_dilemma(0, 1, 2, 3), "temptation > reward"),
        (lambda: is_nash(stag_hunt(), [0]), naming("strategy", "players")),
        (lambda: is_nash(stag_hunt(), [0, 2]), naming("Player 1", "0 to 1", 2)),
        (lambda: is_nash(stag_hunt(), [[0.5, 0.6], 0]), naming("Player 0", "[0.5, 0.6]")),
        (lambda: is_nash(stag_hunt(), [[1.5, -0.5], 0]), "probabilities"),
        (lambda: best_responses(stag_hunt(), 2, [0]), "no player 2"),
        (lambda: solve_zero_sum(stag_hunt()), "constant"),
        (lambda: solve_zero_sum(three_player_game()), "two players"),
        (lambda: dominated_actions(stag_hunt(), 0, weakly=True, mixed=True), naming("`weakly`", "`mixed`")),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
