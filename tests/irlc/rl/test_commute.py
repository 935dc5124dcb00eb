import numpy as np
import pytest
from gymnasium.spaces import Discrete

from irlc.models.training import train
from irlc.problems.commute import Commute
from irlc.rl import MonteCarloPrediction, TDn
from irlc.rl.recording import Episode, Playback


def trips(road, rounds):
    """The trips of all drivers in these rounds. The terminal state comes after all the others."""
    end, legs = len(road.true_values), road.states.shape[2]
    states, rewards = (
        array[rounds].swapaxes(-1, -2).reshape(-1, legs) for array in (road.states, road.rewards)
    )
    episodes = [Episode([*s.tolist(), end], r.tolist()) for s, r in zip(states, rewards, strict=True)]
    return Playback(episodes, Discrete(end + 1), Discrete(1)), len(episodes)


def error(road, agent):
    return np.sqrt(np.mean((agent.table()[:-1] - road.true_values) ** 2))


def test_a_schedule_learns_as_the_agent_does():
    road = Commute(legs=5, lanes=3, rounds=4, runs=2, seed=0)
    schedule = [(np.inf, 1), (2, 0.6), (0, 0.3), (4, 0.5)]
    agent, errors = TDn(trips(road, 0)[0], n=0), []
    for j, (n, alpha) in enumerate(schedule):
        env, episodes = trips(road, j)
        agent.n, agent.alpha = min(n, 99), alpha
        train(env, agent, episodes=episodes)
        errors.append(error(road, agent))
    assert road.errors(schedule) == pytest.approx(errors)


def test_monte_carlo_is_the_mean_return_and_finds_the_true_values():
    road = Commute(legs=3, lanes=2, rounds=400, runs=2, seed=0)
    env, episodes = trips(road, slice(None))
    train(env, agent := MonteCarloPrediction(env), episodes=episodes)
    assert road.monte_carlo_errors()[-1] == pytest.approx(error(road, agent))
    assert error(road, agent) < 0.25


@pytest.mark.parametrize(
    ("schedule", "cause"),
    [
        (None, "list of pairs"),
        ([0, 0.5], "list of pairs"),
        ([(0, 0.5)], "each of the 2 rounds"),
        ([(0, 0.5), (1.5, 0.5)], "round 2 it is 1.5"),
        ([(np.nan, 0.5)] * 2, "whole number"),
        ([(0, np.nan)] * 2, "between 0 and 1"),
    ],
)
def test_a_bad_schedule_is_refused(schedule, cause):
    with pytest.raises(ValueError, match=cause):
        Commute(2, 2, rounds=2, runs=1).errors(schedule)
