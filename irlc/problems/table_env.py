"""A Gymnasium environment that samples its steps from a table of transitions."""

import math
import random
from bisect import bisect
from itertools import accumulate

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit
from numpy.typing import ArrayLike

from irlc.models.aliases import TransitionTable
from irlc.models.checks import check_counts
from irlc.models.training import scalar_random

# The cuts of [0, 1), and the outcomes (s', r, terminated) between them.
Branch = tuple[list[float], list[tuple[int, float, bool]]]


class TableEnv(gym.Env):
    """States 0 to len(P) - 1, with the same actions in each. Episodes are truncated after `time_limit` steps.

    `initial_state_distrib` holds each state's probability of being the first.
    """

    def __init__(
        self, P: TransitionTable, initial_state_distrib: ArrayLike, time_limit: int | None = None
    ) -> None:
        check_counts(time_limit=time_limit)
        self.P = P
        self.initial_state_distrib = np.array(initial_state_distrib, dtype=float)
        self.time_limit = time_limit
        if set(P) != set(range(len(P))) or self.initial_state_distrib.shape != (len(P),) or not P:
            raise ValueError("P and initial_state_distrib must both cover the states 0 to n - 1.")
        self.n_states, self.n_actions = len(P), len(P[0])
        if not self.n_actions:
            raise ValueError("P has no actions.")
        self.observation_space = gym.spaces.Discrete(self.n_states)
        self.action_space = gym.spaces.Discrete(self.n_actions)
        # Outcome i happens when a uniform number falls between cuts i - 1 and i.
        self.start_cuts = _cuts(self.initial_state_distrib.tolist(), "initial_state_distrib")
        known_cuts: dict[tuple, list[float]] = {}
        self.branches = [self._branches(s, known_cuts) for s in range(self.n_states)]
        self._random: random.Random | None = None

    @staticmethod
    def from_gymnasium(env: gym.Env) -> "TableEnv":
        """A much faster equivalent of FrozenLake, CliffWalking or Taxi, time limit included.

        It serves any environment whose steps follow its table `P`. It does not render, and `info` is empty.
        """
        limits = []
        while isinstance(env, gym.Wrapper):
            if type(env) is TimeLimit:
                limits.append(env._max_episode_steps)
            elif type(env) not in (OrderEnforcing, PassiveEnvChecker):
                raise ValueError(f"The table cannot show what the wrapper {type(env).__name__} does.")
            env = env.env
        if not (hasattr(env, "P") and hasattr(env, "initial_state_distrib")):
            raise ValueError(f"{type(env).__name__} has no transition table P with an initial_state_distrib.")
        if getattr(env, "fickle_passenger", False):
            raise ValueError("Taxi's table leaves out the fickle passenger.")
        if isinstance(env, TableEnv) and env.time_limit is not None:
            limits.append(env.time_limit)
        return TableEnv(env.P, env.initial_state_distrib, min(limits, default=None))

    def _branches(self, s: int, known_cuts: dict[tuple, list[float]]) -> list[Branch]:
        """The branch of each action in state s."""
        if set(self.P[s]) != set(range(self.n_actions)):
            raise ValueError(f"State {s} must have the actions 0 to {self.n_actions - 1}.")
        branches = []
        for a in range(self.n_actions):
            probabilities, outcomes = [], []
            for p, s_next, r, terminated in self.P[s][a]:
                if not (0 <= s_next < self.n_states and math.isfinite(r)):
                    raise ValueError(f"P[{s}][{a}] leads to an unknown state, or its reward is not finite.")
                probabilities.append(p)
                outcomes.append((int(s_next), float(r), bool(terminated)))
            # Most rows of a table repeat a few lists of probabilities.
            key = tuple(probabilities)
            if key not in known_cuts:
                known_cuts[key] = _cuts(probabilities, f"P[{s}][{a}]")
            branches.append((known_cuts[key], outcomes))
        return branches

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[int, dict]:
        if seed is not None or self._random is None:
            super().reset(seed=seed)
            self._random = scalar_random(self.np_random, "environment")
        self.s = bisect(self.start_cuts, self._random.random())
        self._steps_left = float(self.time_limit or math.inf)
        return self.s, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict]:
        if self._random is None:
            raise gym.error.ResetNeeded("Call reset before step.")
        if not 0 <= action < self.n_actions:
            raise ValueError(f"The actions are 0 to {self.n_actions - 1}, not {action!r}.")
        cuts, outcomes = self.branches[self.s][action]
        self.s, r, terminated = outcomes[bisect(cuts, self._random.random()) if cuts else 0]
        self._steps_left -= 1.0
        return self.s, r, terminated, self._steps_left <= 0.0, {}


def _cuts(probabilities: list[float], name: str) -> list[float]:
    """The inner boundaries that divide [0, 1) in these proportions."""
    if any(p < 0 for p in probabilities) or not math.isclose(sum(probabilities), 1, abs_tol=1e-6):
        raise ValueError(f"The probabilities in {name} must be non-negative and add up to 1.")
    *inner, total = accumulate(probabilities)
    return [float(cut / total) for cut in inner]
