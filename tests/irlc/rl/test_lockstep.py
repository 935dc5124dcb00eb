import gymnasium as gym
import numpy as np
import pytest
from messages import naming
from numpy.testing import assert_allclose, assert_array_equal

from irlc.models.errors import ConvergenceError
from irlc.models.training import train
from irlc.problems.classics import blackjack, cliff_walking
from irlc.problems.table_env import TableEnv
from irlc.rl import DynaQ, ExpectedSarsa, QLearning, Sarsa, lockstep, train_in_lockstep
from irlc.rl.rules import sample_average

METHODS = [QLearning, Sarsa, ExpectedSarsa]


def chain(time_limit=None):
    P = {s: {0: [(1.0, min(s + 1, 3), s + 1.0, s >= 2)]} for s in range(4)}
    return TableEnv(P, [1, 0, 0, 0], time_limit)


def random_problem(seed):
    """Four states and three actions, each with one to three outcomes."""
    rng = np.random.default_rng(seed)

    def outcomes():
        return [
            (p, rng.integers(4), rng.normal(), rng.random() < 0.2)
            for p in rng.dirichlet(np.ones(rng.integers(1, 4)))
        ]

    return TableEnv(
        {s: {a: outcomes() for a in range(3)} for s in range(4)}, [0.5, 0, 0.2, 0.3], time_limit=5
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("time_limit", [None, 2])
@pytest.mark.parametrize(
    "budget", [{"episodes": 40}, {"steps": 11}, {"episodes": 2, "steps": 99}, {"steps": 1}]
)
def test_without_chance_every_run_equals_train(method, time_limit, budget):
    env = chain(time_limit)
    agent = method(env, gamma=0.9, alpha=0.3, initial=2)
    Q, history = train_in_lockstep(env, agent, runs=3, **budget)
    expected = train(env, agent, **budget)
    assert_allclose(Q, [agent.table()] * 3)
    assert_array_equal(history.returns, [expected.returns] * 3)
    assert_array_equal(history.lengths, [expected.lengths] * 3)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", [0, 1])
def test_runs_have_the_distribution_of_train(method, seed):
    env, options = random_problem(seed), {"gamma": 0.9, "alpha": 0.5, "epsilon": 0.3}
    Q, history = train_in_lockstep(env, method(env, **options), runs=4000, episodes=10, seed=0)
    together = np.hstack([Q.reshape(4000, -1), history.returns, history.lengths])
    apart = []
    for run in range(500):
        agent = method(env, seed=run, **options)
        returns, lengths, _ = train(env, agent, episodes=10, seed=run)
        apart.append([*agent.table().ravel(), *returns, *lengths])
    error = together.std(axis=0) * np.sqrt(1 / 500 + 1 / 4000)
    assert np.all(np.abs(together.mean(axis=0) - np.mean(apart, axis=0)) <= 4.5 * error)


def test_online_returns_on_the_cliff():
    """By linear solves, the best ε-greedy policy earns -20.708, and that of the optimal values -50.800."""
    env = cliff_walking()
    _, history = train_in_lockstep(env, ExpectedSarsa(env, alpha=1), runs=200, episodes=300, seed=0)
    assert history.returns[:, 150:].mean() == pytest.approx(-20.708, abs=0.3)
    _, history = train_in_lockstep(env, QLearning(env, alpha=1), runs=200, episodes=300, seed=0)
    assert history.returns[:, 150:].mean() == pytest.approx(-50.8, abs=1.5)


def test_gymnasiums_lake_is_repeatable_and_runs_differ():
    lake = gym.make("FrozenLake-v1")
    agent = QLearning(lake, initial=1)
    first, again = (train_in_lockstep(lake, agent, runs=2, steps=200, seed=3).Q for _ in range(2))
    assert_array_equal(first, again)
    assert not np.array_equal(first[0], first[1])
    assert np.all(agent.table() == 1)


def test_more_actions_than_a_byte_holds():
    env = TableEnv({0: {a: [(1.0, 0, float(a), True)] for a in range(300)}}, [1])
    _, history = train_in_lockstep(env, QLearning(env), runs=5000, episodes=1, seed=0)
    assert set(history.returns.ravel()) == set(range(300))


def test_endless_episode(monkeypatch):
    monkeypatch.setattr(lockstep, "LONGEST_EPISODE", 50)
    env = TableEnv({0: {0: [(1.0, 0, 0.0, False)]}}, [1])
    with pytest.raises(ConvergenceError, match=naming("episode", "terminal")):
        train_in_lockstep(env, QLearning(env), runs=2, episodes=1)


@pytest.mark.parametrize(
    ("env", "agent", "runs", "message"),
    [
        (chain(), DynaQ(chain()), 2, "Lockstep serves"),
        (chain(), QLearning(chain(), alpha=sample_average), 2, "constant alpha"),
        (chain(), QLearning(cliff_walking()), 2, "another environment"),
        (blackjack(), QLearning(blackjack()), 2, "transition table"),
        (chain(), QLearning(chain()), 10**9, "limit"),
        (chain(), QLearning(chain()), 0, "runs must"),
    ],
)
def test_refusals(env, agent, runs, message):
    with pytest.raises(ValueError, match=message):
        train_in_lockstep(env, agent, runs=runs, steps=1)
