"""Gymnasium wrappers that let agents with discrete actions, or tables, run on a continuous problem."""

from itertools import product
from math import prod
from numbers import Integral

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from irlc.models.checks import check_counts

MOST_ACTIONS = 100_000


class DiscreteActions(gym.ActionWrapper):
    """Action a applies `controls[a]`.

    `controls` lists them, or is a number of levels for each input, spread evenly from its lower bound to its
    upper. The actions are then all combinations of levels.
    """

    def __init__(self, env: gym.Env, controls: int | ArrayLike = 3) -> None:
        super().__init__(env)
        box = vector_box(env.action_space, "actions")
        if isinstance(controls, Integral):
            controls = _grid(box, int(controls))
        listed = np.array(controls, dtype=box.dtype)
        self.controls = listed[:, None] if listed.ndim == 1 else listed
        if self.controls.ndim != 2 or not len(self.controls) or not all(map(box.contains, self.controls)):
            raise ValueError(
                f"controls must be a number of levels, or list vectors in {box}; got {controls}."
            )
        self.action_space = gym.spaces.Discrete(len(self.controls))

    def action(self, action: int) -> np.ndarray:
        if not 0 <= action < len(self.controls):
            raise ValueError(f"The actions are 0 to {len(self.controls) - 1}, not {action!r}.")
        return self.controls[action].copy()


class DiscreteStates(gym.ObservationWrapper):
    """The state becomes a tuple: its cell in a grid from `low` to `high`, with `bins` cells along each axis.

    A state outside the box counts as the nearest one inside. `bins` is one number, or one for each axis.
    """

    def __init__(self, env: gym.Env, low: ArrayLike, high: ArrayLike, bins: ArrayLike = 10) -> None:
        super().__init__(env)
        shape = vector_box(env.observation_space, "states").shape
        if any(np.shape(given) not in ((), shape) for given in (low, high, bins)):
            raise ValueError(f"low, high and bins must each be one number, or {shape[0]}: one for each axis.")
        self.low, self.high, self.bins = (np.broadcast_to(given, shape) for given in (low, high, bins))
        if not np.all(np.isfinite(self.low) & np.isfinite(self.high) & (self.low < self.high)):
            raise ValueError(f"The cells need finite bounds with low < high, not {low!r} and {high!r}.")
        check_counts(bins=self.bins.min())
        self.observation_space = gym.spaces.Tuple([gym.spaces.Discrete(n) for n in self.bins])

    def observation(self, observation: np.ndarray) -> tuple[int, ...]:
        if np.isnan(observation).any():
            raise ValueError(f"The state {observation} is in no cell.")
        position = (observation - self.low) / (self.high - self.low) * self.bins
        return tuple(position.clip(0, self.bins - 1).astype(int).tolist())


def vector_box(space: gym.Space, what: str) -> gym.spaces.Box:
    if not isinstance(space, gym.spaces.Box) or len(space.shape) != 1 or space.dtype.kind != "f":
        raise ValueError(f"This needs {what} that are vectors of real numbers, not {space}.")
    return space


def _grid(box: gym.spaces.Box, levels: int) -> list[tuple[float, ...]]:
    check_counts(controls=levels, least=2)
    if not box.is_bounded():
        raise ValueError(f"The actions in {box} have no bounds to spread levels between. List the controls.")
    axes = [np.unique(np.linspace(low, high, levels)) for low, high in zip(box.low, box.high, strict=True)]
    if prod(map(len, axes)) > MOST_ACTIONS:
        raise ValueError(f"That makes {prod(map(len, axes)):,} actions; the limit is {MOST_ACTIONS:,}.")
    return list(product(*axes))
