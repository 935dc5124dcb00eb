"""A decision process with one row for each state-action pair, and the Bellman equation on it.

    Q(s, a) = r(s, a) + γ Σ_s' P(s'|s, a) V(s')

A policy is the row that it chooses in each state. Rewards are maximised; `irlc.dp` negates its costs.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from irlc.markov.chains import Chain
from irlc.models.aliases import Array, Indices
from irlc.models.mdp import Matrix


class Optimum(NamedTuple):
    V: Array
    rows: Indices
    iterations: int
    error_bound: float


class StateRows:
    """State s owns the rows from first[s] up to first[s + 1]."""

    def __init__(self, action_count: Indices) -> None:
        self.count = action_count
        self.first = action_count.cumsum() - action_count
        self.rectangular = bool((action_count == action_count[0]).all())

    @cached_property
    def state(self) -> Indices:
        """The state that each row belongs to."""
        return np.arange(len(self.count)).repeat(self.count)

    def best(self, Q: Array) -> Indices:
        """Each state's first row with the greatest Q."""
        if self.rectangular:
            return self.first + Q.reshape(len(self.first), -1).argmax(axis=1)
        (greatest,) = (np.maximum.reduceat(Q, self.first).repeat(self.count) == Q).nonzero()
        return greatest[greatest.searchsorted(self.first)]


@dataclass(frozen=True)
class Process:
    P: Matrix  # (pairs, states): each row adds up to 1 - ending
    r: Array  # -inf forbids the action
    ending: Array  # the probability that the step ends the episode
    gamma: float
    rows: StateRows

    def Q(self, V: Array) -> Array:
        return self.r + self.P @ (self.gamma * V)

    def steps(self, rows: Indices) -> tuple[Matrix, Array]:
        """γP of these rows, and what each lacks of 1."""
        P = self.P[rows]
        P *= self.gamma
        return P, (1 - self.gamma) + self.gamma * self.ending[rows]

    def chain(self, policy: Indices) -> Chain:
        return Chain(*self.steps(policy))


class AllowedError:
    """How far sweeps may leave V from its limit: `tolerance`, and less where the problem's unit is below 1.

    The unit is the smallest reward that is not zero, or the smallest value if that is greater. So rewards in
    millionths are solved as accurately as whole ones, and a huge reward somewhere loosens nothing.
    """

    def __init__(self, tolerance: float, r: Array) -> None:
        self.tolerance = tolerance
        self.least_reward = float(abs(r).min(initial=1, where=r != 0))

    def admits(self, error: float, V: Array) -> bool:
        return error <= self.tolerance and error <= self.tolerance * max(self.least_reward, abs(V).min())
