"""Deep RL on a small NumPy network: DQN, REINFORCE with a baseline, actor-critic, and PPO."""

from irlc.rl.deep.dqn import DQN
from irlc.rl.deep.gradients import dqn_targets, policy_gradient, softmax, squared_error_gradient
from irlc.rl.deep.parallel import greedy_returns, train_in_parallel
from irlc.rl.deep.policy import ActorCritic, Reinforce, Segment
from irlc.rl.deep.ppo import PPO
from irlc.rl.deep.replay import Batch, ReplayBuffer

__all__ = [
    "DQN",
    "PPO",
    "ActorCritic",
    "Batch",
    "Reinforce",
    "ReplayBuffer",
    "Segment",
    "dqn_targets",
    "greedy_returns",
    "policy_gradient",
    "softmax",
    "squared_error_gradient",
    "train_in_parallel",
]
