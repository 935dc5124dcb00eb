"""Films of plans on a grid map: the values as they spread, and the policies as they are followed."""

from collections.abc import Mapping, Sequence

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from irlc.plots.films import Film
from irlc.plots.maps import animate_walk


def animate_sweeps(
    sweeps: Mapping[int, ArrayLike], env: gym.Env, policy: ArrayLike, tiles: Sequence[str], moves: int = 70
) -> Film:
    """The values after each numbered sweep, and then an episode of the policy on the last of them."""
    if not sweeps:
        raise ValueError("The film needs the values of at least one sweep.")
    squares, values = _walk(env, policy, moves), list(sweeps.values())
    captions = [f"Sweep {n}" for n in sweeps] + [f"The policy's move {k}" for k in range(len(squares))]
    shown = np.array(values + values[-1:] * len(squares))
    return animate_walk(squares[:1] * len(values) + squares, tiles, shown, captions, fps=6)


def animate_policy(
    env: gym.Env, policy: ArrayLike, tiles: Sequence[str], title: str = "", moves: int = 30
) -> Film:
    """An episode of the policy. Ice, the letter F, is blue."""
    squares, ice = _walk(env, policy, moves), np.array([letter == "F" for letter in "".join(tiles)])
    captions = [f"{title} Move {k}".strip() for k in range(len(squares))]
    return animate_walk(squares, tiles, -1.0 * ice, captions, fps=3)


def _walk(env: gym.Env, policy: ArrayLike, moves: int) -> list[int]:
    squares, actions = [env.reset(seed=0)[0]], np.asarray(policy)
    for _ in range(moves):
        square, _, terminated, truncated, _ = env.step(int(actions[squares[-1]]))
        squares.append(square)
        if terminated or truncated:
            break
    return squares
