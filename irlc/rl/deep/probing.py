"""Measuring the size of a typical action, where the bounds do not tell it."""

from statistics import median

import gymnasium as gym
import numpy as np

from irlc.models.aliases import Array
from irlc.models.errors import ConvergenceError

PROBES, PROBE_STEPS = 15, 200  # One run of noise may happen to cancel out, or to add up.
MOST_DOUBLINGS = 40


def typical_size(
    env: gym.Env, box: gym.spaces.Box, rest: Array, i: int, limit: float, rng: np.random.Generator
) -> float | None:
    """The size at which noise in input i begins to change the return by half, if one up to `limit` does.

    The other inputs stay at `rest`. All episodes share one seed, so that only the noise makes them differ.
    """
    seed, noises = int(rng.integers(2**62)), np.zeros((PROBES, PROBE_STEPS, len(rest)))
    noises[..., i] = rng.choice([-1, 1], (PROBES, PROBE_STEPS))

    def total_reward(noise: Array) -> float:
        env.reset(seed=seed)
        total = 0.0
        for a in (rest + noise).astype(box.dtype).clip(box.low, box.high):
            _, r, terminated, truncated, _ = env.step(a)
            total += float(r)
            if terminated or truncated:
                break
        return total

    at_rest = total_reward(0 * noises[0])

    def effect(size: float) -> float:
        try:
            return median(abs(total_reward(size * noise) - at_rest) for noise in noises)
        except ConvergenceError:  # The noise has made the simulation blow up.
            return np.inf

    start = min(1.0, limit)
    first = effect(start)
    if first == 0 or at_rest == 0:  # The return says nothing about sizes.
        return None
    too_large = first > abs(at_rest) / 2
    for doublings in range(1, MOST_DOUBLINGS):
        size = start * 2.0 ** (-doublings if too_large else doublings)
        if size > limit:
            break
        if (effect(size) > abs(at_rest) / 2) != too_large:
            return 2 * size if too_large else size
    return None
