from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from irlc.models.errors import ConvergenceError
from irlc.models.features import TileCoder
from irlc.models.training import train
from irlc.problems.classics import CAR_HIGH, CAR_LOW, mountain_car
from irlc.problems.random_walk import RandomWalk
from irlc.problems.windy_gridworld import WindyGridworld
from irlc.rl import LinearQLearning, LinearSarsa, LinearTD, QLearning, Sarsa, SarsaLambda, TDLambda


class Copies:
    """One feature per state, twice over: a table in disguise."""

    def __init__(self, n):
        self.size = 2 * n

    def __call__(self, s):
        return np.array([2 * s, 2 * s + 1])


@pytest.mark.parametrize("options", [{"lam": 0.0}, {"lam": 0.7}, {"lam": 0.7, "replacing": True}])
def test_linear_td_on_a_table_is_tabular(options):
    walk = RandomWalk(time_limit=12)
    linear, tabular = LinearTD(walk, Copies(7), gamma=0.9, **options), TDLambda(walk, gamma=0.9, **options)
    for agent in (linear, tabular):
        train(walk, agent, episodes=30, seed=0)
    assert_allclose([linear.value(s) for s in range(7)], tabular.table())


@pytest.mark.parametrize(
    ("linear_method", "tabular_method"),
    [
        (LinearSarsa, Sarsa),
        (LinearQLearning, QLearning),
        (partial(LinearSarsa, lam=0.8), partial(SarsaLambda, lam=0.8)),
        (partial(LinearSarsa, lam=0.8, replacing=False), partial(SarsaLambda, lam=0.8, replacing=False)),
    ],
)
def test_linear_control_on_a_table_is_tabular(linear_method, tabular_method):
    env, options = WindyGridworld(time_limit=300), {"gamma": 0.9, "seed": 0}
    linear, tabular = linear_method(env, Copies(70), **options), tabular_method(env, **options)
    for agent in (linear, tabular):
        train(env, agent, episodes=5, seed=0)
    assert_allclose([linear.action_values(s) for s in range(70)], tabular.table(), atol=1e-12)


def test_tiles_generalise_along_the_random_walk():
    walk = RandomWalk(19, left_reward=-1)
    agent = LinearTD(walk, TileCoder(1, 19, tiles=4, tilings=4), lam=0.5, alpha=0.03)
    train(walk, agent, episodes=150, seed=0)
    assert_allclose([agent.value(s) for s in range(1, 20)], walk.true_values[1:-1], atol=0.2)


def test_sarsa_lambda_climbs_the_mountain():
    car = mountain_car()
    agent = LinearSarsa(car, TileCoder(CAR_LOW, CAR_HIGH), lam=0.9, alpha=0.5, epsilon=0, seed=0)
    assert train(car, agent, episodes=30, seed=0).lengths[-10:].mean() < 200


def test_divergence_is_an_error():
    walk = RandomWalk(19)
    with pytest.raises(ConvergenceError, match="diverged"):
        train(walk, LinearTD(walk, TileCoder(1, 19, tiles=2), lam=1, alpha=1), episodes=1000, seed=0)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.floats(-2, 2), min_size=1, max_size=3), st.integers(1, 6), st.integers(1, 9))
def test_each_tiling_has_one_active_tile(state, tiles, tilings):
    coder = TileCoder([-1] * len(state), [1] * len(state), tiles, tilings)
    assert (coder(state) // (coder.size // tilings)).tolist() == list(range(tilings))
    assert coder(state).tolist() == coder(np.clip(state, -1, 1)).tolist()
    assert coder.vector(state).nonzero()[0].tolist() == coder(state).tolist()


@pytest.mark.parametrize("axis", [0, 1])
def test_shared_tiles_fall_off_with_distance(axis):
    coder, here = TileCoder([0, 0], [8, 8]), np.full(2, 3.01)
    shared = [coder.vector(here) @ coder.vector(here + k / 8 * np.eye(2)[axis]) for k in range(10)]
    assert shared == [8, 7, 6, 5, 4, 3, 2, 1, 0, 0]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: TileCoder([0, 0], [1]), "same length"),
        (lambda: TileCoder([0], [np.inf]), "finite bounds"),
        (lambda: TileCoder([1], [1]), "low < high"),
        (lambda: TileCoder([0], [1], tiles=0), "tiles must"),
        (lambda: TileCoder([0] * 40, [1] * 40), "limit"),
        (lambda: TileCoder([0, 0], [1, 1])(0.5), "2 numbers"),
        (lambda: TileCoder([0], [1])(np.nan), "1 numbers"),
    ],
)
def test_bad_tilings(make, message):
    with pytest.raises(ValueError, match=message):
        make()
