"""Recorded episodes as an environment, so that different methods can learn from the very same steps."""

from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from irlc.models.agent import Agent
from irlc.models.aliases import Seed
from irlc.models.training import train


class Episode(NamedTuple):
    """States s_0 to s_T, rewards r_0 to r_{T-1}, and the two flags of the last step."""

    states: list
    rewards: list[float]
    terminated: bool = True
    truncated: bool = False


class Playback(gym.Env):
    """Plays the episodes in turn, round and round, whatever the actions.

    `actions` and `seeds` list what `step` and `reset` were given.
    """

    # What a student's code may read when a test lends it this environment.
    exposed: tuple[str, ...] = ("unwrapped", "observation_space", "action_space")

    def __init__(
        self, episodes: Sequence[Episode], observation_space: gym.Space, action_space: gym.Space
    ) -> None:
        if not episodes:
            raise ValueError("There are no episodes to play.")
        for i, (states, rewards, terminated, truncated) in enumerate(episodes):
            if not (len(states) - 1 == len(rewards) > 0 and (terminated or truncated)):
                raise ValueError(f"Episode {i} needs T ≥ 1 rewards and T + 1 states, and must have ended.")
        self.observation_space, self.action_space = observation_space, action_space
        self.actions: list[int] = []
        self.seeds: list[int | None] = []
        self._episodes, self._playing, self._k, self._running = episodes, 0, 0, False

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[object, dict]:
        # A spare reset is harmless: only an episode that was begun is used up.
        self._playing = (self._playing + (self._k > 0)) % len(self._episodes)
        self._k, self._running = 0, True
        self.seeds.append(seed)
        return self._episodes[self._playing].states[0], {}

    def step(self, action: int) -> tuple[object, float, bool, bool, dict]:
        if not self._running:
            raise gym.error.ResetNeeded("No episode is running: call reset before this step.")
        states, rewards, terminated, truncated = self._episodes[self._playing]
        self.actions.append(action)
        self._k += 1
        last = self._k == len(rewards)
        self._running = not last
        return states[self._k], rewards[self._k - 1], last and terminated, last and truncated, {}


class Script:
    """Stands in for a policy: `choose` returns these actions in turn, and keeps the values it was shown."""

    def __init__(self, actions: Sequence[int]) -> None:
        self.shown: list[np.ndarray] = []
        self._actions = cycle(actions)

    def choose(self, q: ArrayLike) -> int:
        self.shown.append(np.array(q))
        return next(self._actions)


def record(env: gym.Env, agent: Agent, episodes: int, seed: Seed = None) -> list[Episode]:
    """Episodes in which the agent acts but does not learn."""
    recorder = _Recorder(agent)
    train(env, recorder, episodes=episodes, seed=seed, progress=False)
    return recorder.episodes


def random_episode(
    rng: np.random.Generator, n_states: int, length: int, terminated: bool = True, truncated: bool = False
) -> Episode:
    """Made-up steps with normal rewards: jumps among the states below n_states - 1, and then one to that."""
    states = [*rng.integers(n_states - 1, size=length).tolist(), n_states - 1]
    return Episode(states, rng.normal(size=length).tolist(), terminated, truncated)


class _Recorder(Agent):
    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.episodes: list[Episode] = []

    def begin_episode(self) -> None:
        self.agent.begin_episode()
        self._states: list = []
        self._rewards: list[float] = []

    def act(self, s: object) -> int:
        return self.agent.act(s)

    def learn(self, s: object, a: int, r: float, s_next: object, terminated: bool, truncated: bool) -> None:
        self._states.append(s)
        self._rewards.append(r)
        if terminated or truncated:
            self.episodes.append(Episode([*self._states, s_next], self._rewards, terminated, truncated))
