"""What the model-free agents share: checked settings, ε-greedy action, and tables over states."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from math import isfinite
from typing import TypeVar

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from irlc.models.agent import Agent, State
from irlc.models.aliases import Array, Seed
from irlc.models.checks import fraction
from irlc.models.errors import ConvergenceError
from irlc.models.training import scalar_random
from irlc.rl.exploration import epsilon_greedy
from irlc.rl.rules import greedy_action, next_trace

Key = TypeVar("Key", bound=Hashable)
Return = TypeVar("Return")

# A constant α, or a function giving α for the n-th update of a table entry, n = 1, 2, ...
StepSize = float | Callable[[int], float]

# A trace this small changes a value by less than the rounding of the update that began it.
NEGLIGIBLE_TRACE = 1e-16


class Learner(Agent[State]):
    """An agent with a discount γ and a step size α."""

    def __init__(self, gamma: float, alpha: StepSize) -> None:
        self.gamma = fraction("gamma", gamma)
        self.alpha = alpha if callable(alpha) else constant_step(alpha)
        self._updates: Counter[Hashable] = Counter()

    def _step_size(self, entry: Hashable) -> float:
        """α for the update of this table entry that is about to be made."""
        if not callable(self.alpha):
            return self.alpha
        self._updates[entry] += 1
        return fraction("The step size that alpha gives", self.alpha(self._updates[entry]))


class Predictor(Learner[State]):
    """Follows `policy(s)`, or acts uniformly at random without one, and estimates that policy's values."""

    def __init__(
        self, env: gym.Env, policy: Callable[[State], int] | None, gamma: float, alpha: StepSize, seed: Seed
    ) -> None:
        super().__init__(gamma, alpha)
        self.policy = policy
        if policy is None:
            self.n_actions = count_actions(env)
        self._random = scalar_random(seed, "agent")

    def act(self, s: State) -> int:
        return int(self._random.random() * self.n_actions) if self.policy is None else self.policy(s)


class ControlAgent(Learner[State]):
    """Acts ε-greedily on the action values that it learns, breaking ties at random."""

    def __init__(self, env: gym.Env, gamma: float, alpha: StepSize, epsilon: float, seed: Seed) -> None:
        super().__init__(gamma, alpha)
        self.epsilon = fraction("epsilon", epsilon)
        self.n_actions = count_actions(env)
        self._random = scalar_random(seed, "agent")
        self._promised: int | None = None

    @abstractmethod
    def action_values(self, s: State) -> list[float]:
        """Q(s, ·)."""

    def greedy(self, s: State) -> int:
        """The best action according to what has been learned; the first, if several tie."""
        return greedy_action(self.action_values(s))

    def begin_episode(self) -> None:
        self._promised = None

    def act(self, s: State) -> int:
        if self._promised is not None:
            a, self._promised = self._promised, None
            return a
        return epsilon_greedy(self.action_values(s), self.epsilon, self._random.random)

    def _choose_next(self, s_next: State, ended: bool) -> int:
        """Draw a' now, as Sarsa's target needs it, and take that same action in the next step."""
        a_next = self.act(s_next)
        self._promised = None if ended else a_next
        return a_next


def constant_step(alpha: float) -> float:
    if callable(alpha) or not 0 < alpha <= 1:
        raise ValueError(f"alpha must be a number above 0 and at most 1, not {alpha!r}.")
    return float(alpha)


def initial_value(value: float) -> float:
    if not isfinite(value):
        raise ValueError(f"initial must be finite, not {value!r}.")
    return float(value)


def bounded_error(delta: float) -> float:
    """The TD error, unless it shows that the values have run away, as they can with traces or features."""
    if not abs(delta) < 1e100:
        raise ConvergenceError("The values have diverged. Try a smaller alpha.")
    return delta


def count_actions(env: gym.Env) -> int:
    space = env.action_space
    if not isinstance(space, gym.spaces.Discrete) or space.start != 0:
        raise ValueError(
            f"This agent needs the actions 0, 1, ..., n - 1, not {space}. For continuous actions, "
            "use irlc.rl.deep.PPO, or wrap the environment in irlc.rl.DiscreteActions."
        )
    return int(space.n)


def state_ranges(env: gym.Env) -> list[range]:
    """The values that each part of a state can take, for states that can index a table."""
    space = env.observation_space
    ranges = []
    for part in space.spaces if isinstance(space, gym.spaces.Tuple) else [space]:
        if not isinstance(part, gym.spaces.Discrete):
            raise ValueError(
                f"A table needs Discrete states or tuples of them, not {space}. "
                "Use a linear agent with a TileCoder, or wrap the environment in irlc.rl.DiscreteStates."
            )
        ranges.append(range(part.start, part.start + part.n))
    return ranges


def as_array(table: Mapping[Key, ArrayLike], ranges: list[range], default: ArrayLike) -> Array:
    """A table over states as an array with one axis per part of the state, and then those of an entry."""
    array = np.full((*map(len, ranges), *np.shape(default)), default, dtype=float)
    for s, entry in table.items():
        parts: tuple = s if isinstance(s, tuple) else (s,)
        array[tuple(values.index(int(part)) for part, values in zip(parts, ranges, strict=True))] = entry
    return array


def next_table_traces(
    traces: dict[Key, float], visited: Key, gamma: float, lam: float, replacing: bool
) -> dict[Key, float]:
    """`next_trace` for a table. Only live traces are kept, so a step's cost does not grow with the table."""
    return {
        key: next_trace(z, float(key == visited), gamma, lam, replacing)
        for key, z in ({visited: 0.0} | traces).items()
        if z > NEGLIGIBLE_TRACE or key == visited
    }


def visits_to_count(visits: list[Key], returns: list[Return], first_visit: bool) -> list[tuple[Key, Return]]:
    """The (visit, return) pairs that Monte Carlo learns from: all of them, or only each key's first."""
    pairs = list(zip(visits, returns, strict=True))
    # Going backwards, an earlier visit overwrites a later one.
    return list(dict(reversed(pairs)).items()) if first_visit else pairs
