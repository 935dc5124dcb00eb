"""Planning and learning in Markov decision processes."""

from irlc.rl.bandits import EpsilonGreedyBandit, GradientBandit, UCBBandit
from irlc.rl.bellman import action_values
from irlc.rl.discretisation import DiscreteActions, DiscreteStates
from irlc.rl.linear import LinearQLearning, LinearSarsa, LinearTD
from irlc.rl.lockstep import train_in_lockstep
from irlc.rl.off_policy import OffPolicyMonteCarloControl, OffPolicyMonteCarloPrediction
from irlc.rl.planning import (
    MDPSolution,
    evaluation_sweep,
    greedy_policy,
    iterative_policy_evaluation,
    policy_evaluation,
    policy_iteration,
    solve_mdp,
    value_iteration,
)
from irlc.rl.prediction import TD0, MonteCarloPrediction, TDLambda, TDn
from irlc.rl.tabular import (
    DoubleQLearning,
    DynaQ,
    ExpectedSarsa,
    MonteCarloControl,
    QLearning,
    Sarsa,
    SarsaLambda,
)
from irlc.rl.testbed import run_testbed

__all__ = [
    "TD0",
    "DiscreteActions",
    "DiscreteStates",
    "DoubleQLearning",
    "DynaQ",
    "EpsilonGreedyBandit",
    "ExpectedSarsa",
    "GradientBandit",
    "LinearQLearning",
    "LinearSarsa",
    "LinearTD",
    "MDPSolution",
    "MonteCarloControl",
    "MonteCarloPrediction",
    "OffPolicyMonteCarloControl",
    "OffPolicyMonteCarloPrediction",
    "QLearning",
    "Sarsa",
    "SarsaLambda",
    "TDLambda",
    "TDn",
    "UCBBandit",
    "action_values",
    "evaluation_sweep",
    "greedy_policy",
    "iterative_policy_evaluation",
    "policy_evaluation",
    "policy_iteration",
    "run_testbed",
    "solve_mdp",
    "train_in_lockstep",
    "value_iteration",
]
