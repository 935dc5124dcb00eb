from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from messages import naming
from numpy.testing import assert_allclose

from irlc.games import (
    deviation_gains,
    extreme_equilibria,
    is_nash,
    lemke_howson,
    pure_equilibria,
    solve_zero_sum,
)
from irlc.games.polytope import most_vertices
from irlc.models.errors import ConvergenceError
from irlc.models.games import NormalFormGame
from irlc.problems.matrix_games import battle_of_the_sexes, prisoners_dilemma, rock_paper_scissors

DEGENERATE = NormalFormGame([[3, 3], [2, 5], [0, 6]], [[3, 3], [2, 6], [3, 1]])
ITS_EQUILIBRIA = [([1, 0, 0], [1, 0]), ([1, 0, 0], [2 / 3, 1 / 3]), ([0, 1 / 3, 2 / 3], [1 / 3, 2 / 3])]


def assert_same(actual, expected):
    found, wanted = (np.array([np.concatenate(pair) for pair in pairs]) for pairs in (actual, expected))
    assert found.shape == wanted.shape
    distance = np.abs(found[:, None] - wanted).max(axis=2)
    assert max(distance.min(axis=0).max(), distance.min(axis=1).max()) < 1e-10


def corners(payoffs):
    """Each vertex of {x ≥ 0 : Mx ≤ 1} by Cramer's rule, which is exact on small integers, with its slacks."""
    M = payoffs - payoffs.min() + 1
    r, d = M.shape
    C, bound = np.vstack([-np.eye(d), M]), np.append(np.zeros(d), np.ones(r))
    found = {}
    for tight in map(list, combinations(range(r + d), d)):
        if det := abs(round(np.linalg.det(C[tight]))):
            x = np.rint(det * np.linalg.solve(C[tight], bound[tight]))
            slack = det * bound - C @ x
            if x.any() and slack.min() >= 0:
                found[tuple(slack == 0)] = x / x.sum(), slack[d:]
    return found.values()


def by_brute_force(A, B):
    Q = corners(A)
    return [(x, y) for x, s in corners(B.T) for y, t in Q if x @ t == 0 and y @ s == 0]


@pytest.mark.parametrize(
    ("game", "expected"),
    [
        (prisoners_dilemma(), [([0, 1], [0, 1])]),
        (battle_of_the_sexes(), [([1, 0], [1, 0]), ([0, 1], [0, 1]), ([0.6, 0.4], [0.4, 0.6])]),
        (rock_paper_scissors(), [([1 / 3] * 3, [1 / 3] * 3)]),
        (DEGENERATE, ITS_EQUILIBRIA),
    ],
)
def test_known_games_with_the_simplest_equilibria_first(game, expected):
    found = extreme_equilibria(game)
    assert_allclose([np.concatenate(e) for e in found], [np.concatenate(e) for e in expected], atol=1e-12)


@settings(derandomize=True, deadline=None, max_examples=90)
@given(
    arrays(
        int,
        st.tuples(st.just(2), st.integers(1, 5), st.integers(1, 5)),
        elements=st.integers(-2, 2),
        fill=st.nothing(),
    )
)
def test_games_full_of_ties_against_brute_force(payoffs):
    expected = by_brute_force(*payoffs)
    assert_same(extreme_equilibria(NormalFormGame(*payoffs)), expected)
    assert_same(extreme_equilibria(NormalFormGame(*payoffs / 7)), expected)


def test_against_quantecon_on_random_games():
    import quantecon.game_theory as gt
    from quantecon.optimize import minmax

    rng = np.random.default_rng(0)
    for shape in [(2, 2), (3, 3), (2, 7), (5, 5), (6, 4), (7, 7), (8, 8), (10, 10), (12, 9), (4, 16)]:
        A, B = rng.normal(size=(2, *shape))
        game, theirs = NormalFormGame(A, B), gt.NormalFormGame([gt.Player(A), gt.Player(B.T)])
        assert_same(extreme_equilibria(game), gt.vertex_enumeration(theirs))
        assert pure_equilibria(game) == gt.pure_nash_brute(theirs)
        assert solve_zero_sum(NormalFormGame.zero_sum(A)).value == pytest.approx(minmax(A)[0], abs=1e-10)


def test_linear_programming_finds_the_equilibrium_of_a_zero_sum_game():
    game = NormalFormGame.zero_sum(np.random.default_rng(1).normal(size=(7, 9)))
    assert_same(extreme_equilibria(game), [solve_zero_sum(game)[1:]])


def test_a_coordination_game_has_an_equilibrium_on_every_support():
    game = NormalFormGame(np.eye(7), np.eye(7))
    equilibria = extreme_equilibria(game)
    assert len({tuple(x > 0) for x, _ in equilibria}) == len(equilibria) == 2**7 - 1
    assert all(is_nash(game, e) for e in equilibria)


def test_with_nothing_at_stake_the_corners_are_the_pure_profiles():
    assert len(extreme_equilibria(NormalFormGame.zero_sum(np.zeros((9, 12))))) == 9 * 12


@pytest.mark.parametrize(("unit", "origin"), [(0.1, 0.7), (1 / 3, 0), (1e-200, 0), (1e200, 0), (1, 1e12)])
def test_ties_survive_a_change_of_unit_and_origin(unit, origin):
    assert_same(extreme_equilibria(NormalFormGame(*DEGENERATE.payoffs * unit + origin)), ITS_EQUILIBRIA)


@pytest.mark.parametrize("penalty", [1e3, 1e6, 1e9, 1e12, 1e18])
def test_a_ruinous_extra_action_changes_nothing(penalty):
    A, B = np.pad(DEGENERATE.payoffs / 10, ((0, 0), (0, 1), (0, 1)))
    A[-1], B[:, -1] = -penalty, -penalty
    assert_same(extreme_equilibria(NormalFormGame(A, B)), [([*x, 0], [*y, 0]) for x, y in ITS_EQUILIBRIA])


@pytest.mark.parametrize("gap", [1e-6, 1e-9, 1e-11, 1e-13])
def test_a_near_tie_is_no_tie(gap):
    A, B = DEGENERATE.payoffs.copy()
    B[0, 1] += gap
    assert_same(extreme_equilibria(NormalFormGame(A, B)), ITS_EQUILIBRIA[2:])


def test_payoffs_that_differ_only_by_rounding_are_tied():
    assert len(extreme_equilibria(NormalFormGame([[0.3], [0.1 + 0.2]], [[0], [0]]))) == 2


def test_dominated_actions_do_not_count_towards_the_limit():
    A, B = np.random.default_rng(2).normal(size=(2, 2, 500))
    game = NormalFormGame(A, B)
    equilibria = extreme_equilibria(game)
    assert len(equilibria) % 2 == 1
    assert all(is_nash(game, e) for e in equilibria)


def test_the_stated_limits():
    assert all(most_vertices(*shape) <= 10**6 for shape in [(16, 16), (10, 24), (5, 59)])
    with pytest.raises(ValueError, match=naming("17 × 17", "lemke_howson")):
        extreme_equilibria(NormalFormGame(np.eye(17), np.eye(17)))
    with pytest.raises(ValueError, match="64 actions"):
        extreme_equilibria(NormalFormGame.zero_sum(np.zeros((2, 63))))


@pytest.mark.parametrize("gap", [1e-9, 1e-13, -1e-13])
def test_a_near_tie_with_a_mixture_is_no_tie(gap):
    """The third column is worth `gap` more than the first two, where they are equal."""
    A, B = [[0, 1, 1], [1, 0, 0.25]], np.array([[2, 0, 1 + gap], [0, 2, 1 + gap]])
    (found,) = extreme_equilibria(NormalFormGame(A, B))
    assert (found.column > 0).tolist() == ([True, False, True] if gap > 0 else [True, True, False])


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    arrays(
        int,
        st.tuples(st.just(2), st.integers(1, 5), st.integers(1, 5)),
        elements=st.integers(-2, 2),
        fill=st.nothing(),
    ),
    st.sampled_from([1, 1e-100, 1e100, 1 / 7]),
)
def test_every_label_leads_to_an_extreme_equilibrium(payoffs, unit):
    known = np.array([np.concatenate(pair) for pair in by_brute_force(*payoffs)])
    for label in [None, *range(sum(payoffs.shape[1:]))]:
        found = np.concatenate(lemke_howson(NormalFormGame(*payoffs * unit), label))
        assert abs(known - found).max(axis=1).min() < 1e-10


def test_the_label_decides_the_equilibrium():
    found = [lemke_howson(battle_of_the_sexes(), label) for label in range(4)]
    assert_allclose(found, [[[1, 0], [1, 0]], [[0, 1], [0, 1]]] * 2)


@pytest.mark.parametrize("kind", ["random", "ties", "penalties", "zero-sum"])
def test_one_equilibrium_of_a_large_game(kind):
    rng = np.random.default_rng(1)
    A, B = rng.integers(4, size=(2, 120, 150)) if kind == "ties" else rng.normal(size=(2, 120, 150))
    if kind == "penalties":
        A[::3], B[:, ::3] = A[::3] - 1e15, B[:, ::3] - 1e15
    game = NormalFormGame(A, -A if kind == "zero-sum" else B)
    assert deviation_gains(game, lemke_howson(game)).max() < 1e-10


@pytest.mark.parametrize("stake", [1e6, 1e12, 1e18, 1e100])
def test_a_tiny_probability_of_a_huge_payoff_is_kept(stake):
    game = NormalFormGame.zero_sum([[stake, 0], [0, 1]])
    for row, column in [lemke_howson(game), solve_zero_sum(game)[1:], *extreme_equilibria(game)]:
        assert_allclose([row, column], [[1 / (1 + stake), stake / (1 + stake)]] * 2, rtol=1e-8)


def test_lemke_howson_names_its_failures():
    with pytest.raises(ValueError, match="from 0 to 5"):
        lemke_howson(rock_paper_scissors(), label=6)
    with pytest.raises(ConvergenceError, match="2 pivots"):
        lemke_howson(rock_paper_scissors(), max_pivots=2)
