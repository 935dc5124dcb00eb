"""A testbed for exploration bonuses: many bandits, each played by an optimist."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from irlc.models.aliases import Array
from irlc.models.checks import check_counts, require_positive

SETTINGS = ((6, 600), (8, 450), (10, 300))
"""The arms and the pulls of the standard bandits."""


def standard_regrets(
    design: Callable[[Array, int, int, float], ArrayLike], noises: Sequence[float] = (0.01, 1.0, 100.0)
) -> Array:
    """The final regrets, in units of σ k ln T, in 500 bandits for each of the SETTINGS and its σ in `noises`.

    `design(n, k, steps, noise)` gives the bonus for n = 1 to `steps`. The bandits and their rewards are
    always the same multiples of σ, so luck plays no part when a design is judged again.
    """
    regrets = []
    for (k, steps), noise in zip(SETTINGS, noises, strict=True):
        require_positive(noise=noise)
        bonuses = _checked(design(np.arange(1.0, steps + 1), k, steps, noise), steps)
        # Rounding makes a bonus in proportion to σ the same for every σ, so that it is played only once.
        regrets.append(_unit_regrets(tuple((bonuses / noise).round(6).tolist()), k, steps))
    return np.concatenate(regrets)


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
    bonuses = _checked(bonus, steps)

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


@lru_cache(maxsize=len(SETTINGS))
def _unit_regrets(bonus: tuple[float, ...], k: int, steps: int) -> Array:
    regrets = optimist_regrets(bonus, k, steps, 1.0, np.random.default_rng([0, k]), runs=500)
    return regrets / (k * float(np.log(steps)))


def _checked(bonus: ArrayLike, steps: int) -> Array:
    bonuses = np.asarray(bonus, dtype=float)
    if bonuses.shape != (steps,):
        raise ValueError(
            f"The bonus needs an entry for each n = 1 to {steps}, not the shape {bonuses.shape}."
        )
    if np.isnan(bonuses).any():
        raise ValueError(f"The bonus is NaN for n = {np.isnan(bonuses).argmax() + 1}.")
    return bonuses
