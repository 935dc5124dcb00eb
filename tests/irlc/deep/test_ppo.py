import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import RescaleAction, TransformObservation, TransformReward
from messages import naming
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

from irlc import Box, ControlEnv, ControlModel, SymbolicQRCost
from irlc.models.agent import FixedPolicy
from irlc.models.training import train
from irlc.problems.cart_pole import CartPole
from irlc.rl.deep import PPO
from irlc.rl.deep.gradients import clipped_weights, gaussian_log_density, gaussian_score


class Unstable(ControlModel):
    """x' = x + u with no bounds. With Q = R = 1 and QF = P = 1 + √2, the least cost from x = 1 is P / 2."""

    def sym_f(self, x, u, t=None):
        return [x[0] + u[0]]

    def get_cost(self):
        return SymbolicQRCost(Q=[[1]], R=[[1]], QF=[[1 + 2**0.5]])

    def x0_bound(self):
        return Box.point([1])

    def u_bound(self):
        return Box.unbounded(1)


class Balance(CartPole):
    """iLQR's cost is 1.52, and a pole that falls costs over 20."""

    def get_cost(self):
        return SymbolicQRCost(Q=np.diag([1, 0.1, 10, 0.1]), R=[[0.1]])

    def x0_bound(self):
        return Box.point([0.5, 0, 0.3, 0])


class Darts(gym.Env):
    """One throw at (3, -40, 0.5), from a state that never changes."""

    observation_space = gym.spaces.Discrete(2)
    action_space = Box([0, -100, 0], [10, 0, np.inf])

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, a):
        assert a in self.action_space
        return 0, -np.square((a - [3, -40, 0.5]) / [5, 50, 1]).sum(), True, False, {}


def test_the_score_is_the_gradient_of_the_normal_log_density():
    a, mu, log_sigma = np.random.default_rng(0).normal(size=(3, 5, 1))
    exact = norm.logpdf(a, mu, np.exp(log_sigma))
    assert_allclose(gaussian_log_density(a, mu, log_sigma), exact[:, 0] + np.log(2 * np.pi) / 2)
    nudged = norm.logpdf(a, mu + 1e-7, np.exp(log_sigma)), norm.logpdf(a, mu, np.exp(log_sigma + 1e-7))
    assert_allclose(gaussian_score(a, mu, log_sigma), (np.array(nudged) - exact) / 1e-7, rtol=1e-4)


def test_only_a_change_in_the_wanted_direction_is_clipped():
    rho, advantages = np.array([1.1, 1.3, 0.7, 1.3, 0.7]), np.array([2, 2, 2, -2, -2])
    assert_allclose(clipped_weights(rho, advantages, 0.2), [2.2, 0, 1.4, -2.6, 0])


def test_a_control_problem_ends_near_the_riccati_cost():
    env = ControlEnv(Unstable(), dt=0.2, tF=2)
    agent = PPO(env, gamma=1, update_every=500, seed=0)
    train(env, agent, steps=12_000, seed=0)
    cost = -train(env, FixedPolicy(agent.greedy), episodes=1).returns[0]
    assert 1 <= cost / ((1 + 2**0.5) / 2) < 1.1


def test_the_pole_is_balanced():
    env = ControlEnv(Balance(), dt=Balance().tF / 40)
    agent = PPO(env, seed=1)

    def costs():
        for seed in range(15):
            train(env, agent, steps=4096, seed=seed)
            yield -train(env, FixedPolicy(agent.greedy), episodes=1).returns[0]

    assert any(cost < 4 for cost in costs())


def test_each_input_is_learned_within_its_own_bounds():
    agent = PPO(Darts(), hidden=(8,), alpha=0.01, update_every=128, seed=0)
    train(Darts(), agent, steps=4000)
    assert_allclose(agent.greedy(0), [3, -40, 0.5], rtol=0.15)


def test_units_and_origins_do_not_matter():
    plain = gym.make("Pendulum-v1")
    other = TransformReward(gym.make("Pendulum-v1"), lambda r: 1e-12 * r)
    other = TransformObservation(other, lambda s: s * [1e-9, 1, 1e9] + [0, 1e6, 0], Box.unbounded(3))
    other = RescaleAction(other, np.float32(0), np.float32(1000))
    agents = [PPO(env, update_every=400, epochs=2, seed=0) for env in (plain, other)]
    first, second = (
        train(env, agent, steps=1200, seed=0) for env, agent in zip((plain, other), agents, strict=True)
    )
    assert_allclose(second.returns * 1e12, first.returns, rtol=1e-2)
    assert_allclose(agents[1].log_sigma, agents[0].log_sigma, atol=1e-3)


def test_a_pickled_agent_goes_on_exactly_as_the_original():
    env = gym.make("Pendulum-v1")
    agent = PPO(env, hidden=(8,), update_every=128, seed=1)
    train(env, agent, steps=300, seed=2)
    twin = pickle.loads(pickle.dumps(agent))
    assert_array_equal(*(train(env, learner, steps=400, seed=3).returns for learner in (agent, twin)))


def test_discrete_actions_are_refused():
    with pytest.raises(ValueError, match=naming("vectors", "Discrete(2)")):
        PPO(gym.make("CartPole-v1"))
