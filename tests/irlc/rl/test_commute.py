import numpy as np
import pytest
from gymnasium.spaces import Discrete

from irlc.models.training import train
from irlc.problems.commute import Commute
from irlc.rl import TDn
from irlc.rl.recording import Episode, Playback


def sampled_errors(legs, lanes, schedule, roads, rng):
    """The RMS errors of the TD(n) agent. Each road has states of its own, and the terminal one comes last."""
    means = rng.uniform(-2, 0, size=(roads, lanes, legs))
    per_leg = means.mean(axis=1, keepdims=True)
    true_values = (means + per_leg.sum(axis=2, keepdims=True) - per_leg.cumsum(axis=2)).ravel()
    agent, errors = None, []
    for n, alpha in schedule:
        states = rng.permuted(np.arange(means.size).reshape(means.shape), axis=1).reshape(-1, legs)
        rewards = rng.normal(means.take(states), 2)
        trips = [Episode([*s.tolist(), means.size], r.tolist()) for s, r in zip(states, rewards, strict=True)]
        env = Playback(trips, Discrete(means.size + 1), Discrete(1))
        agent = agent or TDn(env, n=0)
        agent.n, agent.alpha = n, alpha
        train(env, agent, episodes=len(trips))
        errors.append(np.sqrt(np.mean((agent.table()[:-1] - true_values) ** 2)))
    return errors


def test_the_errors_are_those_of_the_agent():
    schedule = [(9, 1), (2, 0.6), (0, 0.9), (1, 0.3), (0, 1)]
    sampled = sampled_errors(5, 3, schedule, roads=2000, rng=np.random.default_rng(0))
    assert Commute(5, 3, rounds=5).errors(schedule) == pytest.approx(sampled, rel=0.02)


def test_monte_carlo_has_the_error_of_a_mean():
    # A return has its own leg's noise, and for each later leg the noise and the spread of its two lanes.
    variance = np.mean([4 + later * (4 + 1 / 6) for later in range(3)])
    errors = Commute(legs=3, lanes=2, rounds=4).monte_carlo_errors()
    assert errors == pytest.approx(np.sqrt(variance / np.arange(1, 5)))


def test_without_learning_the_error_is_the_size_of_the_values():
    # One leg, whose mean reward is uniform between -2 and 0.
    assert Commute(legs=1, lanes=4, rounds=1).errors([(0, 0)]) == pytest.approx([np.sqrt(4 / 3)])


def test_any_kind_of_number_will_do():
    road = Commute(legs=4, lanes=2, rounds=2)
    expected = road.errors([(3, 1), (1, 0.5)])
    assert road.errors(np.float32([(np.inf, 1), (1, 0.5)])) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("schedule", "cause"),
    [
        (None, "list of pairs"),
        ([0, 0.5], "list of pairs"),
        ([(0, 0.5)], "each of the 2 rounds"),
        ([(0, 0.5), (1.5, 0.5)], "round 2 it is 1.5"),
        ([(np.nan, 0.5)] * 2, "whole number"),
        ([(0, np.nan)] * 2, "from 0 to 1.* nan"),
        ([(0, None)] * 2, "from 0 to 1.* None"),
    ],
)
def test_a_bad_schedule_is_refused(schedule, cause):
    with pytest.raises(ValueError, match=cause):
        Commute(2, 2, rounds=2).errors(schedule)
