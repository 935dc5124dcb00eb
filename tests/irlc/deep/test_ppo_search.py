"""What PPO adds to the gradient: scouting, imitation, and measuring the size of actions."""

import gymnasium as gym
import numpy as np
import pytest
from messages import naming
from numpy.testing import assert_allclose, assert_array_equal

from irlc import Box, ControlEnv, SymbolicQRCost
from irlc.control import ilqr
from irlc.models.agent import FixedPolicy
from irlc.models.network import Network
from irlc.models.training import train
from irlc.problems.pendulum import Pendulum
from irlc.rl.deep import PPO
from irlc.rl.deep.gradients import imitation_gradient
from irlc.rl.deep.probing import typical_size
from irlc.rl.deep.scout import Scout, Trial

SMALL = {"hidden": (16,), "alpha": 0.01, "update_every": 120, "epochs": 2, "gamma": 1}


class Detour(gym.Env):
    """Each of 24 steps pays -a, so a = -1 earns 24. But five first steps with a > 0.9 earn a prize of 50."""

    observation_space, action_space = Box.unbounded(1), Box([-1], [1])

    def __init__(self, noise=0.0):
        self.noise = noise

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = self.pushes = 0
        return np.zeros(1), {}

    def step(self, a):
        self.t, self.pushes = self.t + 1, self.pushes + (a[0] > 0.9)
        r = 50 * (self.t == self.pushes == 5) - a[0] + self.noise * self.np_random.normal()
        return np.array([float(self.t)]), r, self.t == 24, False, {}


class Effort(gym.Env):
    """Endless steps that cost 1 + Σ (a_i / unit_i)²."""

    observation_space = gym.spaces.Discrete(1)

    def __init__(self, units):
        self.units, self.action_space = np.array(units), Box.unbounded(len(units))

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, a):
        return 0, -1 - np.square(a / self.units).sum(), False, False, {}


class SwingUp(Pendulum):
    def get_cost(self):
        return SymbolicQRCost(Q=np.diag([1, 0.1]), R=[[0.001]])

    def xF_bound(self):
        return Box.unbounded(2)


def trained(env, steps, **settings):
    agent = PPO(env, seed=0, **settings)
    train(env, agent, steps=steps, seed=0)
    return agent


def greedy_return(env, agent):
    return train(env, FixedPolicy(agent.greedy), episodes=1).returns[0]


def test_scouting_finds_a_prize_that_the_gradient_leads_away_from():
    env = Detour()
    assert greedy_return(env, trained(env, 8000, **SMALL, scouting=0)) == pytest.approx(24, abs=1)
    assert greedy_return(env, trained(env, 12_000, **SMALL)) == pytest.approx(50 - 5 + 19, abs=3)


def test_more_training_never_makes_the_greedy_policy_worse():
    env = Detour()
    agent, returns = trained(env, 240, **SMALL | {"alpha": 0.3}), []
    for _ in range(15):
        train(env, agent, episodes=6)
        returns.append(greedy_return(env, agent))
    assert returns == sorted(returns)


@pytest.mark.parametrize("make_env", [lambda: Detour(noise=0.1), lambda: gym.make("Pendulum-v1")])
def test_noise_or_a_random_start_turns_scouting_off(make_env):
    agents = [trained(make_env(), 1500, **SMALL | {"update_every": 500}, scouting=p) for p in (0, 0.75)]
    assert_array_equal(*(agent.network.theta for agent in agents))


def test_no_steps_go_to_tests_where_episodes_never_end():
    env = Effort([1])
    agents = [trained(env, 300, **SMALL, scouting=p) for p in (0, 0.75)]
    for agent in agents:
        train(env, agent, steps=300)
    assert_array_equal(*(agent.network.theta for agent in agents))


@pytest.mark.parametrize("lengths", [(2, 5), (5, 2)])
def test_an_episode_that_was_cut_short_is_not_the_best(lengths):
    scout = Scout(1, 0.5, 100, np.random.default_rng(0))
    for n in lengths:
        scout.include(Trial(np.zeros((n, 1)), np.zeros((n, 1)), -np.ones(n), terminated=False))
    assert scout.best.r.sum() == -5


def test_imitation_aims_beyond_a_bound_and_does_not_pull_back_from_there():
    network = Network([1, 4], dtype=float)
    network.theta = [0, 0, 0, 0, 0, 0, 0, 5]  # μ = (0, 0, 0, 5)
    gradient = imitation_gradient(network, np.zeros((1, 1)), np.array([[0.5, -1, 1, 1]]), -1, 1)
    assert_allclose(gradient[4:], [-0.5, 2, -2, 0])


def test_each_input_is_measured_in_its_own_unit():
    env, rng = Effort([1e-6, 3, 1e6, np.inf]), np.random.default_rng(0)
    *sizes, without_effect = (
        typical_size(env, env.action_space, np.zeros(4), i, np.inf, rng) for i in range(4)
    )
    # (a / unit)² = ½ at a = unit / √2.
    assert_array_equal(sizes, 2 ** np.ceil(np.log2(env.units[:3] / 2**0.5)))
    assert without_effect is None


@pytest.mark.parametrize(
    ("bound", "action_scale", "sigma"), [(20, None, 20), (1e6, None, 4), (1e38, None, 4), (20, 0.5, 0.5)]
)
def test_loose_bounds_do_not_set_the_size_of_the_first_actions(bound, action_scale, sigma):
    env = Effort([3])
    env.action_space, env.observation_space = Box([-bound], [bound]), Box.unbounded(1)
    agent = PPO(env, action_scale=action_scale, seed=0)
    sizes = np.abs([agent.act(np.zeros(1)) for _ in range(2000)])
    assert np.median(sizes) == pytest.approx(0.6745 * sigma, rel=0.1)  # the normal's upper quartile


@pytest.mark.parametrize("setting", [{"scouting": 1}, {"scouting": -0.1}, {"action_scale": 0}])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=naming(*setting)):
        PPO(Detour(), **setting)


@pytest.mark.slow
def test_a_weak_motor_swings_up_nearly_as_well_as_by_ilqr():
    env, plan = ControlEnv(SwingUp(), dt=0.1), ilqr(SwingUp(), 40)
    env.reset()
    planned = sum(env.step(u)[1] for u in plan.uu)
    assert greedy_return(env, trained(env, 200_000)) == pytest.approx(planned, rel=0.15)
