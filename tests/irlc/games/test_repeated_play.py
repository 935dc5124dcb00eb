import numpy as np
import pytest
from messages import naming
from numpy.testing import assert_allclose, assert_array_equal

from irlc.games import (
    action_payoffs,
    deviation_gains,
    fictitious_play,
    is_nash,
    play_match,
    regret_matching,
    solve_zero_sum,
    tournament,
)
from irlc.models.games import NormalFormGame
from irlc.problems import prisoners
from irlc.problems.matrix_games import battle_of_the_sexes, prisoners_dilemma, rock_paper_scissors

AXELROD = prisoners_dilemma(5, 3, 1, 0)


@pytest.mark.parametrize("shape", [(3, 3), (2, 5), (6, 4), (2, 3, 2)])
def test_each_round_of_fictitious_play_is_a_best_response(shape):
    game = NormalFormGame(*np.random.default_rng(0).normal(size=(len(shape), *shape)))
    if len(shape) == 2:
        game = NormalFormGame.zero_sum(game.payoffs[0])
    averages = fictitious_play(game, 150).averages
    for t in range(1, 150):
        for i, x in enumerate(averages):
            played = (t + 1) * x[t] - t * x[t - 1]
            payoffs = action_payoffs(game, i, [y[t - 1] for y in averages if y is not x])
            assert played @ payoffs == pytest.approx(payoffs.max())


@pytest.mark.parametrize("learn", [fictitious_play, regret_matching])
def test_averages_approach_the_equilibrium_of_a_zero_sum_game(learn):
    A = np.random.default_rng(1).uniform(size=(4, 5))
    game = NormalFormGame.zero_sum(A)
    x, y = learn(game, 3000).profile
    assert deviation_gains(game, [x, y]).sum() < 0.02
    assert x @ A @ y == pytest.approx(solve_zero_sum(game).value, abs=0.01)


@pytest.mark.parametrize("learn", [fictitious_play, regret_matching])
@pytest.mark.parametrize(("unit", "origin"), [(0.1, 0), (1e-30, 0), (1 / 3, 0.7), (1, 1000)])
def test_learning_does_not_depend_on_the_unit_or_the_origin(learn, unit, origin):
    A = np.array([[0, 1, 2, -3], [3, -1, -1, -1], [-2, -1, 0, 3], [-1, 1, -1, 1]])
    plain, other = (learn(NormalFormGame.zero_sum(M), 60).averages for M in (A, unit * A + origin))
    assert_allclose(other, plain, atol=1e-9)


def test_regret_matching_by_hand():
    # Against paper, rock regrets paper by 1 and scissors by 2. Paper, having won, regrets nothing.
    row, column = regret_matching(rock_paper_scissors(), 2, start=[0, 1]).averages
    assert_allclose(2 * row[1] - row[0], [0, 1 / 3, 2 / 3])
    assert_allclose(2 * column[1] - column[0], [1 / 3, 1 / 3, 1 / 3])


def test_fictitious_play_cycles_in_shapleys_game():
    A = np.roll(np.eye(3), 1, axis=1)
    game = NormalFormGame(A, A.T)
    assert deviation_gains(game, fictitious_play(game, 20_000, start=[0, 1]).profile).sum() > 0.1


@pytest.mark.parametrize(
    ("name", "replies"),
    [
        ("always cooperate", [0, 0, 0, 0, 0, 0, 0]),
        ("always defect", [1, 1, 1, 1, 1, 1, 1]),
        ("tit for tat", [0, 0, 1, 0, 1, 1, 0]),
        ("tit for two tats", [0, 0, 0, 0, 0, 1, 0]),
        ("grim trigger", [0, 0, 1, 1, 1, 1, 1]),
        ("win-stay, lose-shift", [0, 0, 1, 1, 0, 1, 1]),
    ],
)
def test_replies_to_a_fixed_sequence(name, replies):
    script = [0, 1, 0, 1, 1, 0, 0]
    match = play_match(AXELROD, prisoners.STRATEGIES[name], lambda mine, _: script[len(mine)], rounds=7)
    assert_array_equal(match.moves, [replies, script])


def test_gambles_and_noise_have_their_frequencies():
    match = play_match(
        AXELROD, prisoners.generous_tit_for_tat, prisoners.always_defect, 20_000, noise=0.1, seed=0
    )
    intended = 0.9 * 2 / 3
    assert_allclose(match.moves.mean(axis=1), [0.9 * intended + 0.1 * (1 - intended), 0.9], atol=0.015)


def test_a_tournament_by_hand():
    names = ["always cooperate", "always defect", "tit for tat"]
    result = tournament(AXELROD, {name: prisoners.STRATEGIES[name] for name in names}, rounds=10)
    assert_allclose(result.scores, [[3, 0, 3], [5, 1, 1.4], [3, 0.9, 3]])
    assert list(result.ranking) == ["always defect", "tit for tat", "always cooperate"]
    assert is_nash(result.game, [2, 2])


def test_a_seed_fixes_a_noisy_tournament():
    first, second = (tournament(AXELROD, prisoners.STRATEGIES, 20, noise=0.05, seed=3) for _ in range(2))
    assert first.ranking == second.ranking


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fictitious_play(AXELROD, 0), "rounds must be"),
        (lambda: play_match(rock_paper_scissors(), prisoners.coin_flip, prisoners.coin_flip), "two actions"),
        (lambda: play_match(AXELROD, prisoners.coin_flip, prisoners.coin_flip, noise=2), "noise"),
        (lambda: play_match(AXELROD, prisoners.coin_flip, lambda mine, theirs: 2), "probability"),
        (lambda: tournament(battle_of_the_sexes(), prisoners.STRATEGIES), "symmetric"),
        (lambda: tournament(AXELROD, {}), naming("tournament", "strategy")),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
