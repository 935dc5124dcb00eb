import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import TimeLimit
from messages import naming
from numpy.testing import assert_allclose, assert_array_equal

from irlc.models.training import train
from irlc.rl.deep import DQN, ActorCritic, Reinforce, Segment, greedy_returns, train_in_parallel


class CashOrWait(gym.Env):
    """Action 0 takes 1 and ends. Action 1 moves on to a last state, where only action 1 pays: 4."""

    observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.s = 0
        return 0, {}

    def step(self, a):
        s, self.s = self.s, 1
        return 1, [[1, 0], [0, 4]][s][a], bool(s == 1 or a == 0), False, {}


class Annuity(gym.Env):
    """Pays 1 for ever."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, a):
        return 0, 1, False, False, {}


@pytest.mark.parametrize("double", [False, True])
def test_dqn_learns_the_optimal_action_values(double):
    env = CashOrWait()
    agent = DQN(env, hidden=(16,), gamma=0.5, warm_up=50, update_every=1, double=double, seed=0)
    train(env, agent, steps=600)
    assert_allclose(agent.network(np.eye(2)), [[1, 2], [0, 4]], atol=1e-3)


def test_double_dqn_values_the_online_networks_choice():
    for double, direction in [(False, 1), (True, -1)]:
        agent = DQN(CashOrWait(), hidden=(), gamma=1, warm_up=1, update_every=1, double=double)
        agent.network.theta, agent.target.theta = [0, 0, 1, 0, 0, 0], [0, 0, -5, 5, 0, 0]
        agent.learn(0, 1, 0, 1, False, False)
        assert np.sign(agent.network([1, 0])[1]) == direction


def test_the_target_network_moves_only_when_it_is_copied():
    agent = DQN(CashOrWait(), warm_up=1, update_every=1, target_every=3, seed=0)
    for update in range(1, 8):
        before = agent.target.theta.copy()
        agent.learn(0, 0, 1, 1, True, False)
        assert_array_equal(agent.target.theta, before if update % 3 else agent.network.theta)


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        (DQN, {"warm_up": 10, "update_every": 1}),
        (Reinforce, {"batch_size": 1}),
        (ActorCritic, {"update_every": 1, "lam": 0}),
    ],
)
def test_a_time_limit_does_not_cut_the_value(method, settings):
    env = TimeLimit(Annuity(), 2)
    agent = method(env, hidden=(8,), gamma=0.5, seed=0, **settings)
    train(env, agent, steps=600)
    assert getattr(agent, "critic", agent.network)([1]) == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize("baseline", [False, True])
def test_reinforce_estimates_the_true_gradient(baseline, monkeypatch):
    # J = (1 - p) + γ p 4 q, where p and q are the probabilities of action 1, here 1/2 each.
    agent = Reinforce(CashOrWait(), hidden=(), gamma=0.9, baseline=baseline, seed=0)
    steps = []
    monkeypatch.setattr(agent.optimiser, "descend", steps.append)
    cash = Segment(np.eye(2), np.array([0]), [1], True)
    waits = [Segment(np.eye(2)[[0, 1, 1]], np.array([1, a]), [0, 4 * a], True) for a in (0, 1)]
    agent.update([cash, cash, *waits])  # The episodes in their true proportions.
    by_p, by_q = (-1 + 0.9 * 2) / 4, 0.9 * 2 / 4
    assert_allclose(-steps[0][:4] / 4, [-by_p, by_p, -by_q, by_q], rtol=1e-5)


def test_actor_critic_discounts_by_the_step_of_the_episode(monkeypatch):
    agent = ActorCritic(CashOrWait(), hidden=(), gamma=0.5, lam=0, update_every=1)
    agent.critic.theta = [1, 3, 0]
    steps = []
    monkeypatch.setattr(agent.optimiser, "descend", steps.append)
    monkeypatch.setattr(agent.critic_optimiser, "descend", lambda gradient: None)
    for _ in range(2):
        agent.begin_episode()
        agent.learn(0, 1, 0, 1, False, False)
        agent.learn(1, 1, 4, 1, True, False)
    td_errors = np.array([0.5 * 3 - 1, 4 - 3] * 2)
    assert_allclose([-step[-1] for step in steps], td_errors * [1, 0.5, 1, 0.5] / 2)


def test_actions_are_drawn_from_the_policy():
    agent = Reinforce(gym.make("Acrobot-v1"), hidden=(), seed=0)
    agent.network.theta[-3:] = np.log([0.1, 0.3, 0.6])
    assert_allclose(agent.probabilities(np.zeros(6)), [0.1, 0.3, 0.6], rtol=1e-6)
    assert_allclose(
        np.bincount(agent.draw_actions(np.zeros((20_000, 6)))) / 20_000, [0.1, 0.3, 0.6], atol=0.015
    )


def test_parallel_episodes_stop_at_their_own_end():
    agent, envs = Reinforce(CashOrWait(), seed=0), SyncVectorEnv([CashOrWait] * 32)
    history = train_in_parallel(envs, agent, episodes=600)
    assert len(history.returns) == 608
    assert set(zip(history.returns, history.lengths, strict=True)) == {(1, 1), (0, 2), (4, 2)}
    assert_array_equal(greedy_returns(envs, agent), 4)


def test_parallel_episodes_bootstrap_from_their_last_state():
    envs = SyncVectorEnv([lambda: TimeLimit(Annuity(), 2), lambda: TimeLimit(Annuity(), 3)])
    agent = Reinforce(Annuity(), hidden=(8,), gamma=0.5, batch_size=2, seed=0)
    train_in_parallel(envs, agent, episodes=500)
    assert agent.critic([1]) == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize("method", [Reinforce, ActorCritic])  # the docs' example solves it by DQN
def test_cart_pole_is_solved(method):
    env, exam, seed = gym.make("CartPole-v1"), gym.make_vec("CartPole-v1", 20), 1
    agent, scores = method(env, seed=seed), [0]

    def solved(returns):
        if sum(returns) >= 1000 * len(scores):
            scores.append(greedy_returns(exam, agent, seed=len(scores)).mean())
        return scores[-1] >= 475

    if method is Reinforce:
        train_in_parallel(gym.make_vec("CartPole-v1", 32), agent, episodes=5000, seed=seed, until=solved)
    else:
        train(env, agent, steps=150_000, seed=seed, until=solved)
    assert scores[-1] >= 475


@pytest.mark.parametrize(
    ("method", "name"), [(DQN, "CartPole-v1"), (Reinforce, "Blackjack-v1"), (ActorCritic, "CartPole-v1")]
)
def test_a_pickled_agent_goes_on_exactly_as_the_original(method, name):
    env = gym.make(name)
    agent = method(env, hidden=(8,), seed=1)
    train(env, agent, steps=600, seed=2)
    twin, before = pickle.loads(pickle.dumps(agent)), agent.network.theta.copy()
    for learner in (agent, twin):
        train(env, learner, steps=700, seed=3)
    assert_array_equal(twin.network.theta, agent.network.theta)
    assert (agent.network.theta != before).any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: DQN(gym.make("Pendulum-v1")), "DiscreteActions"),
        (lambda: DQN(Annuity(), gamma=2), "gamma"),
        (lambda: DQN(Annuity(), target_every=0), "target_every"),
        (lambda: ActorCritic(Annuity(), lam=-1), "lam"),
        (
            lambda: train_in_parallel(SyncVectorEnv([Annuity]), Reinforce(Annuity()), episodes=1),
            "batch_size=1",
        ),
        (lambda: greedy_returns(SyncVectorEnv([CashOrWait]), DQN(Annuity())), naming("agent", "states")),
        (
            lambda: greedy_returns(
                SyncVectorEnv([Annuity], autoreset_mode=AutoresetMode.SAME_STEP), DQN(Annuity())
            ),
            "autoreset",
        ),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
