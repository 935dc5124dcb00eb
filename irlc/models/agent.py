"""What the training loop asks of an agent.

One step takes the agent from state s, by action a, to state s' (`s_next`) with reward r. As in Gymnasium, an
episode can end in two ways:

- `terminated`: s' is a terminal state. No reward follows, so its value is 0.
- `truncated`: we stopped watching, say at a time limit. Rewards would have followed, so s' keeps its value.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import gymnasium as gym

State = TypeVar("State")


class Agent(ABC, Generic[State]):
    """Each episode is one `begin_episode`, then `act` and `learn` in turn until it ends."""

    def begin_episode(self) -> None:
        """Forget what belongs to the previous episode, such as eligibility traces."""

    @abstractmethod
    def act(self, s: State) -> Any:
        """The action to take in state s: a member of the environment's action space."""

    def learn(self, s: State, a: Any, r: float, s_next: State, terminated: bool, truncated: bool) -> None:
        """Learn from the step just taken."""

    def play_episode(self, env: gym.Env, s: State, limit: int) -> tuple[float, int, bool]:
        """Act and learn from the first state s on, for at most `limit` steps.

        Returns the total reward, the number of steps, and whether the environment ended the episode.
        """
        self.begin_episode()
        total = 0.0
        for t in range(1, limit + 1):
            a = self.act(s)
            s_next, reward, terminated, truncated, _ = env.step(a)
            r = float(reward)
            self.learn(s, a, r, s_next, terminated, truncated or t == limit)
            total += r
            if terminated or truncated:
                return total, t, True
            s = s_next
        return total, limit, False


class FixedPolicy(Agent[State]):
    """Follows `policy(s)` and learns nothing. Running it through `train` measures the policy's returns."""

    def __init__(self, policy: Callable[[State], Any]) -> None:
        self.policy = policy

    def act(self, s: State) -> Any:
        return self.policy(s)
