import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text.taxi import TaxiEnv
from gymnasium.utils.env_checker import check_env
from messages import naming
from numpy.testing import assert_allclose

from irlc.models.agent import FixedPolicy
from irlc.models.training import train
from irlc.problems.classics import (
    CAR_HIGH,
    CAR_LOW,
    CLIFF_MOVES,
    CLIFF_TILES,
    blackjack,
    cliff_walking,
    mountain_car,
)
from irlc.problems.maximisation_bias import MaximisationBias
from irlc.problems.random_walk import RandomWalk, RecordedWalk
from irlc.problems.table_env import TableEnv
from irlc.problems.windy_gridworld import WindyGridworld
from irlc.rl.recording import Episode, record

PROBLEMS = [
    RandomWalk,
    WindyGridworld,
    lambda: WindyGridworld(True, True),
    MaximisationBias,
    cliff_walking,
    blackjack,
    mountain_car,
]


@pytest.mark.parametrize("make", PROBLEMS)
def test_gymnasiums_checker(make):
    check_env(make(), skip_render_check=True)


@pytest.mark.parametrize("make", PROBLEMS)
def test_a_pickled_environment_carries_on_alike(make):
    env = make()
    env.reset(seed=0)
    twin = pickle.loads(pickle.dumps(env))
    for _ in range(10):
        np.testing.assert_equal((twin.reset(), twin.step(0)), (env.reset(), env.step(0)))


@pytest.mark.parametrize(
    ("walk", "expected"), [(RandomWalk(), np.arange(1, 6) / 6), (RandomWalk(19, -1), np.arange(-9, 10) / 10)]
)
def test_true_values_solve_the_bellman_equation(walk, expected):
    V = walk.true_values
    assert_allclose(V, [0, *expected, 0], atol=1e-12)
    assert_allclose([sum(p * (r + V[t]) for p, t, r, _ in walk.P[s][0]) for s in walk.P], V, atol=1e-12)
    assert walk.reset()[0] == len(V) // 2


def test_a_recorded_walk_follows_its_paths_round_and_round():
    walk = RecordedWalk(3, -2, [[2, 3, 4], [1, 0]])
    walk.reset()  # a spare reset uses up no path
    right, left = Episode([2, 3, 4], [0, 1]), Episode([1, 0], [-2])
    assert record(walk, FixedPolicy(lambda s: 0), 3) == [right, left, right]
    with pytest.raises(gym.error.ResetNeeded):
        walk.step(0)


def test_wind():
    assert WindyGridworld().P[38][3] == [(1.0, 27, -1.0, False)]
    assert WindyGridworld().P[48][3] == [(1.0, 37, -1.0, True)]
    assert [cell for _, cell, _, _ in WindyGridworld(gusts=True).P[46][1]] == [37, 27, 17]
    assert WindyGridworld(gusts=True).P[0][0] == [(1.0, 0, -1.0, False)]


def test_the_cliffs_map_matches_its_table():
    P, tiles = cliff_walking().P, "".join(CLIFF_TILES)
    assert [P[s - 12][2][0][2] == -100 for s in range(36, 48)] == [tile == "C" for tile in tiles[36:]]
    assert [P[14][a][0][1] for a in range(4)] == [14 + 12 * down + right for down, right in CLIFF_MOVES]


def test_the_car_has_gymnasiums_bounds_and_an_optional_limit():
    space = mountain_car().observation_space
    assert_allclose([space.low, space.high], [CAR_LOW, CAR_HIGH], rtol=1e-6)
    assert train(mountain_car(300), FixedPolicy(lambda s: 1), episodes=1).lengths.tolist() == [300]


def test_samples_follow_the_table():
    outcomes = [
        (0.0, 0, 9.0, True),
        (0.2, 1, 1.0, True),
        (0.0, 0, 9.0, True),
        (0.8, 1, 2.0, True),
        (0.0, 0, 9.0, True),
    ]
    env = TableEnv({s: {0: outcomes} for s in range(3)}, [0.3, 0, 0.7])
    env.reset(seed=0)
    starts, rewards = np.array([(env.reset()[0], env.step(0)[1]) for _ in range(10_000)]).T
    assert (set(starts), set(rewards)) == ({0, 2}, {1, 2})
    assert [starts.mean(), rewards.mean()] == pytest.approx([1.4, 1.8], abs=0.03)


def test_a_copy_of_taxi_steps_like_taxi():
    taxi, rng = TaxiEnv(), np.random.default_rng(0)
    table = TableEnv.from_gymnasium(taxi)
    taxi.reset(seed=0)
    taxi.s, _ = table.reset(seed=0)
    for a in rng.integers(6, size=300):
        assert table.step(a)[:4] == taxi.step(a)[:4]


@pytest.mark.parametrize(
    ("env", "limit"),
    [
        (gym.make("FrozenLake8x8-v1"), 200),
        (gym.wrappers.TimeLimit(gym.make("FrozenLake-v1"), 500), 100),
        (gym.wrappers.TimeLimit(cliff_walking(7), 9), 7),
    ],
)
def test_a_copy_keeps_the_tightest_time_limit(env, limit):
    never_arrives = FixedPolicy(lambda s: 3)
    assert train(TableEnv.from_gymnasium(env), never_arrives, episodes=2).lengths.tolist() == [limit] * 2


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: TableEnv.from_gymnasium(gym.wrappers.ClipReward(cliff_walking(), -1, 1)), "ClipReward"),
        (lambda: TableEnv.from_gymnasium(TaxiEnv(fickle_passenger=True)), "fickle"),
        (lambda: TableEnv.from_gymnasium(mountain_car()), "transition table"),
        (lambda: TableEnv({}, []), naming("P", "states")),
        (lambda: TableEnv({0: {}}, [1]), "no actions"),
        (lambda: TableEnv({0: {1: []}}, [1]), naming("State 0", "actions")),
        (lambda: TableEnv({0: {0: []}}, [1]), "probabilities"),
        (lambda: TableEnv({0: {0: [(1.0, 1, 0.0, True)]}}, [1]), "unknown state"),
        (lambda: TableEnv({0: {0: [(1.0, 0, np.nan, True)]}}, [1]), "not finite"),
        (lambda: TableEnv({0: {0: [(1.0, 0, 0.0, True)]}}, [0.5]), "initial_state_distrib"),
        (lambda: RandomWalk(0), "n must"),
        (lambda: RecordedWalk(3, 0, []), "no paths"),
        (lambda: RecordedWalk(3, 0, [[2, 4]]), "path"),
        (lambda: RecordedWalk(3, 0, [[2, 3]]), "path"),
        (lambda: RecordedWalk(3, 0, [[1, 0, 1, 0]]), "path"),
        (lambda: train(RecordedWalk(3, 0, [[1, 0]]), FixedPolicy(lambda s: 1), steps=1), naming("action", 1)),
        (lambda: cliff_walking(0), "time_limit must"),
        (lambda: train(RandomWalk(), FixedPolicy(lambda s: -1), steps=1), naming("actions", -1)),
    ],
)
def test_refusals(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_step_before_reset():
    with pytest.raises(gym.error.ResetNeeded):
        RandomWalk().step(0)
