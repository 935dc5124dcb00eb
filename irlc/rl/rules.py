"""The learning rules of model-free RL, as pure functions. Equation numbers are Sutton and Barto's (2018).

Every method moves an estimate towards a target, and the methods differ in the target. A step leads from s by
action a to s' with reward r. `q_next` lists the action values Q(s', ·). `terminated` says that s' is
terminal, and so worth 0; an episode that is merely truncated has not terminated.

Arguments of type `Value` may be numbers or arrays of one shape.
"""

from collections.abc import Sequence
from itertools import accumulate
from operator import mul
from typing import TypeVar

import numpy as np

Value = TypeVar("Value", float, np.ndarray)


def move_towards(estimate: Value, target: Value, alpha: float) -> Value:
    """The new estimate: a fraction α of the way to the target (2.4)."""
    return estimate + alpha * (target - estimate)


def sample_average(n: int) -> float:
    """The step size for an estimate's n-th update that makes it the mean of its targets."""
    return 1 / n


def td_target(r: Value, v_next: Value, gamma: float, terminated: bool | np.ndarray) -> Value:
    """r + γ V(s') (6.2)."""
    return r + gamma * v_next * (1.0 - terminated)


def sarsa_target(r: float, q_next: Sequence[float], a_next: int, gamma: float, terminated: bool) -> float:
    """r + γ Q(s', a'), for the action a' that will be taken (6.7)."""
    return td_target(r, q_next[a_next], gamma, terminated)


def expected_sarsa_target(
    r: float, q_next: Sequence[float], pi_next: Sequence[float], gamma: float, terminated: bool
) -> float:
    """r + γ Σ π(a' | s') Q(s', a') (6.9)."""
    return td_target(r, sum(p * q for p, q in zip(pi_next, q_next, strict=True)), gamma, terminated)


def q_learning_target(r: float, q_next: Sequence[float], gamma: float, terminated: bool) -> float:
    """r + γ max Q(s', a') (6.8)."""
    return td_target(r, max(q_next), gamma, terminated)


def double_q_target(
    r: float, q_next: Sequence[float], other_q_next: Sequence[float], gamma: float, terminated: bool
) -> float:
    """r + γ Q₂(s', argmax Q₁(s', a')) for updating Q₁: one table chooses and the other values (6.10)."""
    return td_target(r, other_q_next[greedy_action(q_next)], gamma, terminated)


def n_step_target(rewards: Sequence[float], v_last: float, gamma: float, terminated: bool) -> float:
    """The discounted rewards, and then the value of the state that the last of them led to (7.1).

    With n + 1 rewards this is the lecture's TD(n) target, which the book calls the (n + 1)-step return.
    """
    return discounted_returns(rewards, gamma, 0.0 if terminated else v_last)[0]


def discounted_returns(rewards: Sequence[float], gamma: float, tail: float = 0.0) -> list[float]:
    """G_k = r_k + γ G_{k+1} for each step k (3.9). `tail` is the return after the last reward."""
    returns = []
    for r in reversed(rewards):
        tail = r + gamma * tail
        returns.append(tail)
    return returns[::-1]


def lambda_returns(
    rewards: Sequence[float], v_next: Sequence[float], gamma: float, lam: float, terminated: bool
) -> list[float]:
    """G_k = r_k + γ ((1 - λ) V(s_{k+1}) + λ G_{k+1}) for each step k of an episode (12.18).

    `v_next[k]` is V(s_{k+1}). The last step has only its one-step target.
    """
    returns: list[float] = []
    for r, v in zip(reversed(rewards), reversed(v_next), strict=True):
        if returns:
            returns.append(td_target(r, (1 - lam) * v + lam * returns[-1], gamma, False))
        else:
            returns.append(td_target(r, v, gamma, terminated))
    return returns[::-1]


def next_trace(z: Value, x: Value, gamma: float, lam: float, replacing: bool) -> Value:
    """The eligibility trace after a step, where x is 1 for what was just visited and 0 for the rest.

    All traces fade by γλ. A visit then adds 1 (12.5) or, if `replacing`, sets the trace to 1 (12.12).
    """
    faded = gamma * lam * z
    return faded * (1 - x) + x if replacing else faded + x


def importance_weights(ratios: Sequence[float]) -> list[float]:
    """ρ_k = Π_{j ≥ k} π(a_j | s_j) / b(a_j | s_j) for each step k of an episode, from its ratios (5.3)."""
    return list(accumulate(reversed(ratios), mul))[::-1]


def greedy_action(q: Sequence[float]) -> int:
    """The first action with the highest value."""
    return max(range(len(q)), key=q.__getitem__)


def epsilon_greedy_probabilities(q: Sequence[float], epsilon: float) -> list[float]:
    """π(· | s): all actions share ε, and the best ones share the rest."""
    best = max(q)
    ties = sum(value == best for value in q)
    return [epsilon / len(q) + (1 - epsilon) * (value == best) / ties for value in q]
