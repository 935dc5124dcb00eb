from functools import cache, partial

import numpy as np
import pytest
from gymnasium.spaces import Discrete
from hypothesis import given, settings
from hypothesis import strategies as st
from messages import naming
from numpy.testing import assert_allclose

from irlc.models.errors import ConvergenceError
from irlc.models.training import train
from irlc.problems.classics import blackjack
from irlc.problems.random_walk import RandomWalk
from irlc.rl import TD0, MonteCarloPrediction, TDLambda, TDn, rules
from irlc.rl.recording import Episode, Playback, random_episode

quick = settings(derandomize=True, deadline=None, max_examples=30)
METHODS = [TD0, MonteCarloPrediction, partial(TDn, n=2), partial(TDLambda, lam=0.6)]


def learned(method, episodes, **options):
    env = Playback(episodes, Discrete(4), Discrete(1))
    agent = method(env, **options)
    train(env, agent, episodes=len(episodes))
    return agent.table()


@st.composite
def recordings(draw):
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    endings = draw(st.lists(st.tuples(st.integers(1, 8), st.booleans()), min_size=1, max_size=3))
    return [random_episode(rng, 4, length, ends, not ends) for length, ends in endings]


@pytest.mark.parametrize(("first_visit", "expected"), [(True, [5.5, 6, 0, 0]), (False, [5, 6, 0, 0])])
def test_monte_carlo_averages_returns(first_visit, expected):
    episodes = [Episode([0, 1, 0, 3], [1, 2, 4]), Episode([0, 3], [4])]
    assert_allclose(learned(MonteCarloPrediction, episodes, first_visit=first_visit), expected)


@pytest.mark.parametrize(("n", "expected"), [(0, [5, 6, 4, 8]), (1, [4, 4, 4, 8]), (2, [3, 4, 4, 8])])
def test_td_n_has_n_plus_one_rewards(n, expected):
    episode = Episode([0, 1, 2, 3], [1, 2, 4])
    assert_allclose(learned(TDn, [episode], n=n, gamma=0.5, alpha=1, initial=8), expected)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("flags", "expected"), [((True, False), 1), ((True, True), 1), ((False, True), 5)])
def test_only_termination_drops_the_last_value(method, flags, expected):
    assert learned(method, [Episode([0, 3], [1], *flags)], gamma=0.5, alpha=1, initial=8)[0] == expected


@quick
@given(recordings())
def test_methods_meet_at_their_ends(episodes):
    options = {"gamma": 0.9, "alpha": 0.3, "initial": 1.0}
    one_step = learned(TD0, episodes, **options)
    assert_allclose(learned(TDn, episodes, n=0, **options), one_step)
    assert_allclose(learned(TDLambda, episodes, lam=0, **options), one_step)
    every_visit = learned(MonteCarloPrediction, episodes, first_visit=False, **options)
    assert_allclose(learned(TDn, episodes, n=8, **options), every_visit)


@quick
@given(recordings(), st.floats(0, 1))
def test_small_steps_of_td_lambda_follow_the_lambda_return(episodes, lam):
    forward = np.zeros(4)
    for states, rewards, terminated, _ in episodes:
        returns = rules.lambda_returns(rewards, [1.0] * len(rewards), 0.9, lam, terminated)
        np.add.at(forward, states[:-1], np.array(returns) - 1)
    backward = (learned(TDLambda, episodes, lam=lam, gamma=0.9, alpha=1e-8, initial=1) - 1) / 1e-8
    assert_allclose(backward, forward, atol=1e-4)


def test_replacing_traces_stop_at_one():
    episodes = [Episode([0, 0, 3], [0, 1])]
    assert learned(TDLambda, episodes, lam=0.5, alpha=1)[0] == 1.5
    assert learned(TDLambda, episodes, lam=0.5, alpha=1, replacing=True)[0] == 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("time_limit", [None, 4])
def test_random_walk_values(method, time_limit):
    walk = RandomWalk(time_limit=time_limit)
    agent = method(walk, alpha=0.005, initial=0.5, seed=0)
    train(walk, agent, episodes=4000, seed=0)
    assert_allclose(agent.table()[1:-1], np.arange(1, 6) / 6, atol=0.06)


def test_blackjack_value_of_twenty_against_a_ten():
    @cache
    def outcome(hard, ace):
        """The mean reward for standing on 20, when the dealer holds this."""
        total = hard + 10 * (ace and hard <= 11)
        if total >= 17:
            return 1.0 if total > 21 else np.sign(20 - total)
        return np.mean([outcome(hard + min(card, 10), ace or card == 1) for card in range(1, 14)])

    env = blackjack()
    agent = MonteCarloPrediction(env, lambda s: int(s[0] < 20))
    train(env, agent, episodes=8000, seed=0)
    assert agent.table().shape == (32, 11, 2)
    assert agent.table()[20, 10, 0] == agent.V[20, 10, 0] == pytest.approx(outcome(10, False), abs=0.1)


def test_table_of_states_that_do_not_start_at_zero():
    env = Playback([Episode([-1, 1], [2])], Discrete(3, start=-1), Discrete(1))
    agent = TD0(env, alpha=1)
    train(env, agent, episodes=1)
    assert_allclose(agent.table(), [2, 0, 0])


def test_divergence_is_an_error():
    walk = RandomWalk(19)
    with pytest.raises(ConvergenceError, match="smaller alpha"):
        train(walk, TDLambda(walk, lam=1, alpha=1, seed=0), episodes=1000, seed=0)


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        (TDn, {"n": -1}, "n must"),
        (TDn, {"n": 1.5}, "n must"),
        (TDLambda, {"lam": 1.1}, "lam must"),
        (TDLambda, {"lam": 0.5, "alpha": rules.sample_average}, naming("alpha", "number")),
        (TD0, {"alpha": 0}, "alpha must"),
        (TD0, {"gamma": float("nan")}, "gamma must"),
        (TD0, {"initial": float("inf")}, "initial must"),
        (TD0, {"alpha": lambda n: 2.0}, "step size"),
    ],
)
def test_bad_settings(method, options, message):
    with pytest.raises(ValueError, match=message):
        learned(method, [Episode([0, 3], [1])], **options)
