"""A testbed for exploration bonuses: many bandits, each played by an optimist."""

import numpy as np
from numpy.typing import ArrayLike

from irlc.models.aliases import Array
from irlc.models.checks import check_counts, require_positive


def optimist_regrets(
    bonus: ArrayLike, k: int, steps: int, noise: float, rng: np.random.Generator, runs: int = 1000
) -> Array:
    """The regret after `steps` pulls, in each of `runs` bandits with k arms.

    The true values are normal around 0, and the rewards normal around those, both with the standard deviation
    `noise`. The player tries each arm once. From then on it pulls the arm with the highest mean reward plus
    bonus, where `bonus[n - 1]` is for an arm that has been pulled n times.
    """
    check_counts(k=k, runs=runs)
    check_counts(least=k, steps=steps)
    require_positive(noise=noise)
    bonuses = np.asarray(bonus, dtype=float)
    if bonuses.shape != (steps,):
        raise ValueError(
            f"The bonus needs an entry for each n = 1 to {steps}, not the shape {bonuses.shape}."
        )
    if np.isnan(bonuses).any():
        raise ValueError(f"The bonus is NaN for n = {np.isnan(bonuses).argmax() + 1}.")

    # Entry k i + a is for arm a of bandit i.
    q_star = rng.normal(0, noise, runs * k)
    totals, pulls, first_arms = rng.normal(q_star, noise), np.ones(runs * k, dtype=int), k * np.arange(runs)
    hopes = totals + bonuses[0]
    for _ in range(steps - k):
        arms = first_arms + hopes.reshape(runs, k).argmax(axis=1)
        totals[arms] = total = totals[arms] + q_star[arms] + noise * rng.standard_normal(runs)
        pulls[arms] = n = pulls[arms] + 1
        hopes[arms] = total / n + bonuses[n - 1]
    return steps * q_star.reshape(runs, k).max(axis=1) - (pulls * q_star).reshape(runs, k).sum(axis=1)
