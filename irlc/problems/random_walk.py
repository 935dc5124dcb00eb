"""The random walk of Sutton and Barto's examples 6.2 and 7.1."""

from collections.abc import Sequence
from itertools import pairwise

import gymnasium as gym
import numpy as np

from irlc.models.checks import check_counts
from irlc.problems.table_env import TableEnv


class RandomWalk(TableEnv):
    """A row of states 1 to n between the terminal states 0 and n + 1. The walk starts in the middle.

    There is nothing to choose: the only action, 0, moves left or right with probability 1/2 each. Leaving
    on the right pays 1, leaving on the left pays `left_reward`, and all other steps pay 0. Example 6.2 is
    `RandomWalk()` and example 7.1 is `RandomWalk(19, left_reward=-1)`.

    `true_values` holds V(0) to V(n + 1) for γ = 1.
    """

    def __init__(self, n: int = 5, left_reward: float = 0.0, time_limit: int | None = None) -> None:
        check_counts(n=n)
        exits = {0: left_reward, n + 1: 1.0}
        P = {s: {0: [(0.5, t, exits.get(t, 0.0), t in exits) for t in (s - 1, s + 1)]} for s in range(n + 2)}
        P |= {s: {0: [(1.0, s, 0.0, True)]} for s in exits}
        super().__init__(P, np.arange(n + 2) == (n + 1) // 2, time_limit)
        self.true_values = np.linspace(left_reward, 1.0, n + 2)
        self.true_values[[0, -1]] = 0.0


class RecordedWalk(RandomWalk):
    """A walk that follows these paths in turn, round and round. A path lists the states of one episode."""

    def __init__(self, n: int, left_reward: float, paths: Sequence[Sequence[int]]) -> None:
        super().__init__(n, left_reward)
        if not paths:
            raise ValueError("There are no paths to follow.")
        for path in paths:
            stays_inside = len(path) > 1 and all(0 < s <= n for s in path[:-1])
            if not (
                stays_inside and path[-1] in (0, n + 1) and all(abs(t - s) == 1 for s, t in pairwise(path))
            ):
                raise ValueError(f"The path {path} must move one state at a time, and end at its first exit.")
        self._paths, self._playing, self._k, self._running = paths, 0, 0, False

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[int, dict]:
        # A spare reset is harmless: only a path that was begun is used up.
        self._playing = (self._playing + (self._k > 0)) % len(self._paths)
        self.s, self._k, self._running = self._paths[self._playing][0], 0, True
        return self.s, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict]:
        if not self._running:
            raise gym.error.ResetNeeded("No episode is running: call reset before this step.")
        if action != 0:
            raise ValueError(f"The walk's only action is 0, not {action!r}.")
        self._k += 1
        goes_right = self._paths[self._playing][self._k] > self.s
        _, self.s, r, terminated = self.P[self.s][0][1 if goes_right else 0]
        self._running = not terminated
        return self.s, r, terminated, False, {}
