import numpy as np
import pytest
from numpy.testing import assert_allclose

from irlc.games import play_match
from irlc.problems.matrix_games import prisoners_dilemma
from irlc.problems.memory_one import judge_truce, outcome_shares, sample_match

MINE, THEIRS = [0.9, 0.2, 0.7, 0.4], [0.8, 0.1, 1.0, 0.3]


def test_tit_for_tat_feuds_at_any_noise():
    assert_allclose(outcome_shares([1, 0, 1, 0], [1, 0, 1, 0], 0.001), [0.25] * 4)


def test_a_saint_is_exploited_by_a_constant_defector():
    e = 0.1
    peace, gain, reply = judge_truce([1, 1, 1, 1], T=5, R=3, P=1, S=0, noise=e)
    assert peace == pytest.approx((1 - e) ** 2)
    assert gain == pytest.approx((1 - 2 * e) * ((1 - e) * (5 - 3) + e * (1 - 0)) / (5 - 3))
    assert not reply.any()


def test_the_shares_agree_with_matches_that_are_played_out():
    def playing(strategy):
        return lambda mine, theirs: 1 - strategy[2 * mine[-1] + theirs[-1]] if mine else 0

    shares = outcome_shares(MINE, THEIRS, 0.05)
    match = play_match(
        prisoners_dilemma(5, 3, 1, 0), playing(MINE), playing(THEIRS), 20_000, noise=0.05, seed=0
    )
    assert_allclose(match.scores, [shares @ [3, 0, 5, 1], shares @ [3, 5, 0, 1]], atol=0.05)
    outcomes = sample_match(MINE, THEIRS, 0.05, 3000, np.random.default_rng(0))
    assert_allclose(np.bincount(outcomes) / 3000, shares, atol=0.04)


@pytest.mark.parametrize("strategy", [None, [1, 0, 1], [1, 0, 1, 1.5], [1, 0, 1, np.nan]])
def test_a_bad_strategy_is_named(strategy):
    with pytest.raises(ValueError, match="four probabilities"):
        judge_truce(strategy, 5, 3, 1, 0, 0.01)
