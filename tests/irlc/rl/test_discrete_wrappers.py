import gymnasium as gym
import numpy as np
import pytest
from messages import naming
from numpy.testing import assert_array_equal

from irlc import Box, ControlEnv, ControlModel, SymbolicQRCost
from irlc.models.agent import FixedPolicy
from irlc.models.features import TileCoder
from irlc.models.training import train
from irlc.rl import DiscreteActions, DiscreteStates, LinearSarsa, QLearning
from irlc.rl.deep import DQN


class Integrator(ControlModel):
    """x' = u from x = 1, at the cost ½ ∫ x² dt. Full speed to 0 costs 1/6, and staying put costs 1."""

    def sym_f(self, x, u, t=None):
        return [u[0]]

    def get_cost(self):
        return SymbolicQRCost(Q=[[1]], R=[[0]])

    def x0_bound(self):
        return Box.point([1])

    def u_bound(self):
        return Box(-1, 1)


def with_actions(space):
    env = gym.Wrapper(gym.make("Pendulum-v1"))
    env.action_space = space
    return env


@pytest.mark.parametrize("kind", ["table", "tiles", "network"])
def test_discrete_agents_solve_a_control_problem(kind):
    env = DiscreteActions(ControlEnv(Integrator(), dt=0.25, tF=2))
    if kind == "table":
        env = DiscreteStates(env, -1.125, 1.125, bins=9)
        agent = QLearning(env, alpha=0.3, gamma=0.9, seed=0)
    elif kind == "tiles":
        agent = LinearSarsa(env, TileCoder(-1.5, 1.5, tiles=12), alpha=0.2, gamma=0.9, seed=0)
    else:
        agent = DQN(env, gamma=0.8, alpha=0.003, update_every=2, warm_up=100, exploration_steps=500, seed=0)
    train(env, agent, episodes=250, seed=0)
    assert train(env, FixedPolicy(agent.greedy), episodes=1).returns[0] == pytest.approx(-1 / 6, abs=0.04)


def test_levels_span_the_bounds_of_each_input():
    env = DiscreteActions(with_actions(Box([-2, 0, 5], [2, 1, 5])), 2)
    assert_array_equal(env.controls, [[-2, 0, 5], [-2, 1, 5], [2, 0, 5], [2, 1, 5]])
    assert_array_equal(DiscreteActions(with_actions(Box.unbounded(1)), [-7, 3]).action(0), [-7])


def test_a_state_outside_the_box_is_in_the_nearest_cell():
    env = DiscreteStates(gym.make("Pendulum-v1"), -1, [1, 1, 7], bins=[2, 4, 8])
    assert env.observation(np.array([1, -0.4, -np.inf])) == (1, 1, 0)
    assert env.reset(seed=0)[0] in env.observation_space


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda env: DiscreteActions(with_actions(Box.unbounded(1))), "no bounds"),
        (lambda env: DiscreteActions(with_actions(Box(0, 1, (20,)))), "limit"),
        (lambda env: DiscreteActions(env, [0, 3]), naming("controls", "[0, 3]")),
        (lambda env: DiscreteActions(env, 1), "at least 2"),
        (lambda env: DiscreteActions(env).action(-1), "0 to 2"),
        (lambda env: DiscreteActions(gym.make("CartPole-v1")), naming("vectors", "Discrete(2)")),
        (lambda env: DiscreteStates(env, [0, 0], 1), naming("low", "axis")),
        (lambda env: DiscreteStates(env, 0, np.inf), "finite"),
        (lambda env: DiscreteStates(env, 0, 1, bins=2.5), "whole number"),
        (lambda env: QLearning(env), "DiscreteActions"),
        (lambda env: QLearning(DiscreteActions(env)), "DiscreteStates"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(gym.make("Pendulum-v1"))
