import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import TimeLimit
from numpy.testing import assert_allclose

from irlc.models.mdp import MDP
from irlc.models.training import train
from irlc.problems.table_env import TableEnv
from irlc.rl import (
    OffPolicyMonteCarloControl,
    OffPolicyMonteCarloPrediction,
    action_values,
    policy_evaluation,
    solve_mdp,
)

# Take a sure reward and leave, or gamble on reaching the next state.
LADDER = {
    s: {0: [(1, s, s + 1, True)], 1: [(0.8, min(s + 1, 2), 0, False), (0.2, s, -1, True)]} for s in range(3)
}
LADDER_MDP = MDP.from_table(LADDER, 0.9)
TARGET = np.array([[0.2, 0.8], [0.1, 0.9], [1, 0]])


def ladder(time_limit=None):
    return TableEnv(LADDER, [0.5, 0.3, 0.2], time_limit)


@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize(("behaviour", "time_limit"), [(None, None), (lambda s: [0.3, 0.7], 1)])
def test_prediction_finds_the_targets_values(weighted, behaviour, time_limit):
    env = ladder(time_limit)
    agent = OffPolicyMonteCarloPrediction(
        env, TARGET.__getitem__, behaviour, weighted=weighted, gamma=0.9, seed=0
    )
    train(env, agent, episodes=12_000, seed=0)
    assert_allclose(agent.table(), policy_evaluation(LADDER_MDP, TARGET), atol=0.12)


@pytest.mark.parametrize(
    ("weighted", "first_visit", "expected"),
    [
        (True, True, 5),
        (False, True, 1.6 * 0.4 * 5),
        (True, False, (0.64 * 5 + 0.4 * 2) / 1.04),
        (False, False, 2),
    ],
)
def test_one_episode_by_hand(weighted, first_visit, expected):
    agent = OffPolicyMonteCarloPrediction(
        ladder(), TARGET.__getitem__, weighted=weighted, first_visit=first_visit
    )
    agent.learn(0, 1, 3, 0, False, False)
    agent.learn(0, 0, 2, 0, True, False)
    assert agent.V[0] == pytest.approx(expected)


@pytest.mark.parametrize("time_limit", [None, 2])
def test_control_finds_the_optimal_values_while_exploring(time_limit):
    env = ladder(time_limit)
    agent = OffPolicyMonteCarloControl(env, gamma=0.9, epsilon=0.8, seed=0)
    train(env, agent, episodes=15_000, seed=0)
    assert_allclose(agent.table(), action_values(LADDER_MDP, solve_mdp(LADDER_MDP).V), atol=0.12)


def test_a_behaviour_that_misses_a_target_action_is_refused():
    env = TimeLimit(gym.make("FrozenLake-v1"), 5)
    with pytest.raises(ValueError, match="never tries"):
        train(
            env, OffPolicyMonteCarloPrediction(env, lambda s: [0.25] * 4, lambda s: [1, 0, 0, 0]), episodes=1
        )
    with pytest.raises(ValueError, match="4 probabilities"):
        train(env, OffPolicyMonteCarloPrediction(env, lambda s: 2), episodes=1)
