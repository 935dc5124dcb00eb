"""An environment that ignores its actions, for watching how a policy draws them."""

import gymnasium as gym
import numpy as np

from irlc.models.aliases import Array
from irlc.models.checks import check_counts


class Carousel(gym.Env):
    """The one-hot states 0, 1, 2, ... come round in turn. Action a pays a, and step `steps` terminates."""

    def __init__(self, n_states: int, n_actions: int, steps: int) -> None:
        check_counts(n_states=n_states, n_actions=n_actions, steps=steps)
        self.observation_space = gym.spaces.Box(0, 1, (n_states,), np.float64)
        self.action_space = gym.spaces.Discrete(n_actions)
        self.n_states, self.n_actions, self.steps = n_states, n_actions, steps
        self._t = steps

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Array, dict]:
        super().reset(seed=seed)
        self._t = 0
        return self._state(), {}

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict]:
        if self._t == self.steps:
            raise gym.error.ResetNeeded("No episode is running: call reset before this step.")
        if not 0 <= action < self.n_actions:
            raise ValueError(f"The actions are 0 to {self.n_actions - 1}, not {action!r}.")
        self._t += 1
        return self._state(), float(action), self._t == self.steps, False, {}

    def _state(self) -> Array:
        s = np.zeros(self.n_states)
        s[self._t % self.n_states] = 1
        return s
