"""What the deep agents share: states as vectors, a network, and evaluation."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, flatdim, flatten
from gymnasium.vector import VectorEnv

from irlc.models.agent import Agent
from irlc.models.aliases import Seed
from irlc.models.checks import fraction
from irlc.models.network import Adam, Floats, Network
from irlc.models.training import scalar_random

Observation = np.ndarray | int | tuple


class DeepAgent(Agent[Observation]):
    """An agent that acts on its `network`'s outputs. Discrete states reach it one-hot, others flattened."""

    input_type: type[np.floating] = np.float32

    def __init__(self, env: gym.Env, layers: Sequence[int], gamma: float, alpha: float, seed: Seed) -> None:
        self.space = env.observation_space
        self.gamma = fraction("gamma", gamma)
        self._rng = np.random.default_rng(seed)
        self._random = scalar_random(self._rng, "agent")
        self._is_vector = isinstance(self.space, Box) and len(self.space.shape) == 1
        self.network = Network([flatdim(self.space), *layers], self._rng)
        self.optimiser = Adam(self.network, alpha)

    def vector(self, s: Observation) -> Floats:
        """The network's input for a state: a copy, since an environment may reuse its array."""
        return np.array(s if self._is_vector else flatten(self.space, s), self.input_type)

    def vectors(self, envs: VectorEnv, states: Observation) -> Floats:
        """One row of input for each of a vector environment's states."""
        if self._is_vector:
            return np.array(states, self.input_type)
        return np.array([self.vector(s) for s in gym.vector.utils.iterate(envs.observation_space, states)])

    def greedy_actions(self, x: Floats) -> np.ndarray:
        """For each row of input, the action with the highest value or probability."""
        return self.network(x).argmax(axis=-1)

    def greedy(self, s: Observation) -> Any:
        a = self.greedy_actions(self.vector(s))
        return a if a.ndim else a.item()
