import copy
import pickle
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from irlc.models.agent import FixedPolicy
from irlc.models.mdp import MDP
from irlc.models.training import train, train_runs
from irlc.problems.classics import blackjack, cliff_walking, mountain_car
from irlc.problems.maximisation_bias import MaximisationBias
from irlc.problems.table_env import TableEnv
from irlc.problems.windy_gridworld import WindyGridworld
from irlc.rl import (
    DoubleQLearning,
    DynaQ,
    ExpectedSarsa,
    MonteCarloControl,
    QLearning,
    Sarsa,
    SarsaLambda,
    solve_mdp,
)
from irlc.rl.rules import sample_average

METHODS = [
    Sarsa,
    ExpectedSarsa,
    QLearning,
    DoubleQLearning,
    DynaQ,
    MonteCarloControl,
    partial(SarsaLambda, lam=0.5),
]


def trained(method, env, episodes=None, steps=None, **options):
    agent = method(env, seed=0, **options)
    train(env, agent, episodes=episodes, steps=steps, seed=0)
    return agent


def greedy_return(env, agent):
    return train(env, FixedPolicy(agent.greedy), episodes=1, steps=100).returns.tolist()


def two_steps(time_limit=None):
    """0 → 1 → 2. The first step pays 0, and the second pays the number of its action."""
    P = {s: {a: [(1.0, min(s + 1, 2), float(s == 1 and a), s >= 1)] for a in (0, 1)} for s in range(3)}
    return TableEnv(P, [1, 0, 0], time_limit)


@pytest.mark.parametrize("method", [QLearning, DoubleQLearning, DynaQ])
def test_off_policy_methods_learn_optimal_values(method):
    agent = trained(method, two_steps(), 2000, gamma=0.5, epsilon=0.5, initial=3)
    assert_allclose(agent.table()[:2], [[0.5, 0.5], [0, 1]], atol=1e-6)


@pytest.mark.parametrize("method", [Sarsa, ExpectedSarsa, MonteCarloControl, partial(SarsaLambda, lam=0.5)])
def test_on_policy_methods_learn_the_values_of_exploring(method):
    agent = trained(method, two_steps(), 4000, gamma=0.5, epsilon=0.5, alpha=0.01, initial=3)
    assert_allclose(agent.table()[:2], [[0.375, 0.375], [0, 1]], atol=0.04)


@pytest.mark.parametrize("method", METHODS)
def test_truncation_keeps_the_last_value(method):
    agent = trained(method, two_steps(time_limit=1), 100, gamma=0.5, alpha=1, epsilon=1, initial=8)
    assert_allclose(agent.table(), [[4, 4], [8, 8], [8, 8]])


@pytest.mark.parametrize(
    ("gamma", "expected"),
    [
        (1.0, [-13, -113, -14, -14]),
        (0.9, [-7.458134171671, -106.7123207545039, -7.7123207545039, -7.7123207545039]),
    ],
)
def test_q_learning_on_gymnasiums_cliff(gamma, expected):
    agent = trained(QLearning, gym.make("CliffWalking-v1"), steps=25_000, gamma=gamma, alpha=1, epsilon=0.5)
    assert_allclose(agent.Q[36], expected, atol=1e-9)


@pytest.mark.parametrize("method", [QLearning, DoubleQLearning, partial(DynaQ, planning_steps=1)])
def test_falling_step_sizes_reach_the_planners_values(method):
    rng = np.random.default_rng(0)
    P = {
        s: {
            a: [(p, t, rng.random(), t == 0) for t, p in enumerate(rng.dirichlet(np.ones(4)))]
            for a in range(3)
        }
        for s in range(4)
    }
    env = TableEnv(P, np.full(4, 0.25), time_limit=3)
    agent = trained(method, env, steps=60_000, gamma=0.8, alpha=lambda n: n**-0.7, epsilon=1)
    assert_allclose(agent.table().max(axis=1), solve_mdp(MDP.from_table(P, 0.8)).V[:4], atol=0.07)


def test_sarsa_takes_the_safe_path():
    env = cliff_walking()
    assert greedy_return(env, trained(Sarsa, env, 2000))[0] in (-15, -17)
    assert greedy_return(env, trained(QLearning, env, 2000)) == [-13]


@pytest.mark.parametrize(("kings_moves", "shortest"), [(False, 15), (True, 7)])
def test_windy_gridworld_has_the_books_shortest_paths(kings_moves, shortest):
    env = WindyGridworld(kings_moves)
    assert greedy_return(env, trained(QLearning, env, 500, alpha=1)) == [-shortest]


@pytest.mark.parametrize("method", [Sarsa, partial(SarsaLambda, lam=0.0)])
def test_sarsa_takes_the_action_that_its_target_used(method):
    agent = method(two_steps(), alpha=1, epsilon=1, seed=0)
    for _ in range(20):
        agent.begin_episode()
        agent.Q[1] = [10.0, 20.0]
        agent.learn(0, 0, 0.0, 1, False, False)
        assert agent.Q[1][agent.act(1)] == agent.Q[0][0]


def test_sarsa_lambda_credits_earlier_steps_of_the_same_episode_only():
    agent = SarsaLambda(two_steps(), lam=0.5, gamma=0.8, alpha=1)
    agent.learn(0, 0, 0.0, 1, False, False)
    agent.learn(1, 1, 1.0, 2, True, False)
    agent.begin_episode()
    agent.learn(1, 0, 3.0, 2, True, False)
    assert_allclose(agent.table()[:2], [[0.4, 0], [3, 1]])


def test_double_q_resists_maximisation_bias():
    def entering(method):
        history = train_runs(
            MaximisationBias, lambda env, rng: method(env, seed=rng), runs=60, episodes=60, seed=0
        )
        return (history.lengths[:, 40:] == 2).mean()

    assert entering(QLearning) > 0.7
    assert entering(DoubleQLearning) < 0.4


def test_planning_saves_real_steps():
    env = WindyGridworld()
    steps = [
        train(env, DynaQ(env, planning_steps=n, alpha=1, seed=0), episodes=30).lengths.sum() for n in (0, 20)
    ]
    assert steps[1] < steps[0] / 2


def test_dyna_remembers_every_outcome():
    coin = TableEnv({0: {0: [(0.7, 0, 1.0, True), (0.3, 0, 0.0, True)]}}, [1])
    assert trained(DynaQ, coin, 300, planning_steps=100, alpha=0.01).Q[0][0] == pytest.approx(0.7, abs=0.1)


def test_falling_step_sizes_average_the_rewards():
    coin = TableEnv({0: {0: [(0.7, 0, 1.0, True), (0.3, 0, 0.0, True)]}}, [1])
    agent = QLearning(coin, alpha=sample_average)
    assert train(coin, agent, episodes=100, seed=0).returns.mean() == pytest.approx(agent.Q[0][0])


def test_monte_carlo_control_learns_blackjacks_plain_cases():
    agent = trained(MonteCarloControl, blackjack(), 10_000, epsilon=0.3)
    assert [agent.greedy((total, 10, 0)) for total in (10, 11, 19, 20)] == [1, 1, 0, 0]


@pytest.mark.parametrize(
    "q", [[1.0, 3.0, 0.0, 3.0], [2.0, 2.0, 2.0, 2.0], [0.0, 1.0, 0.0, 0.0], [5.0, 5.0, 0.0, 5.0]]
)
def test_action_frequencies(q):
    agent = QLearning(cliff_walking(), epsilon=0.2, seed=0)
    agent.Q[0] = q
    best = np.array(q) == max(q)
    frequencies = np.bincount([agent.act(0) for _ in range(10_000)]) / 10_000
    assert_allclose(frequencies, 0.05 + 0.8 * best / best.sum(), atol=0.015)


@pytest.mark.parametrize("method", METHODS)
def test_copies_carry_on_alike(method):
    env = WindyGridworld(gusts=True, time_limit=50)
    agent = trained(method, env, 3)
    copies = [agent, copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))]
    for each in copies:
        train(env, each, episodes=3, seed=1)
    assert_array_equal([each.table() for each in copies], [agent.table()] * 3)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: QLearning(mountain_car()), "TileCoder"),
        (lambda: QLearning(gym.make("Pendulum-v1")), "DiscreteActions"),
        (lambda: Sarsa(two_steps(), epsilon=-0.1), "epsilon must"),
        (lambda: DynaQ(two_steps(), planning_steps=-1), "planning_steps must"),
        (lambda: SarsaLambda(two_steps(), lam=2), "lam must"),
    ],
)
def test_bad_settings(make, message):
    with pytest.raises(ValueError, match=message):
        make()
