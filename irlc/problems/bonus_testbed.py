"""A testbed for exploration bonuses: many bandits, each played by an optimist."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from irlc.models.aliases import Array
from irlc.models.checks import check_counts, require_positive

SETTINGS = ((6, 600), (8, 450), (10, 300))
"""The arms and the pulls of the standard bandits."""


def _standard_draws(k: int, steps: int, runs: int = 500) -> tuple[Array, Array, Array]:
    """The true values, the first rewards, and the noise in each later pull, for σ = 1."""
    rng = np.random.default_rng([0, k])
    q_star = rng.standard_normal((runs, k))
    return q_star, rng.normal(q_star), rng.standard_normal((steps - k, runs))


# Drawn once, since drawing takes a third of the time of judging a design.
_DRAWS = {setting: _standard_draws(*setting) for setting in SETTINGS}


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

    q_star = rng.normal(0, noise, (runs, k))
    first_rewards = rng.normal(q_star, noise)
    luck = (noise * rng.standard_normal(runs) for _ in range(steps - k))
    return _play(bonuses, q_star, first_rewards, luck)


def _play(bonuses: Array, q_star: Array, first_rewards: Array, luck: Iterable[Array]) -> Array:
    """The regret in each bandit, which is a row of `q_star`. `luck` has the noise in each later pull."""
    (runs, k), steps = q_star.shape, len(bonuses)
    table_of_hopes = first_rewards + bonuses[0]
    # Entry k i + a is for arm a of bandit i.
    values, totals, hopes = q_star.ravel(), first_rewards.flatten(), table_of_hopes.ravel()
    pulls, first_arms = np.ones(runs * k, dtype=int), k * np.arange(runs)
    bonus_after = np.append(np.nan, bonuses)  # indexed by the number of pulls
    for noise in luck:
        arms = first_arms + table_of_hopes.argmax(axis=1)
        totals[arms] = total = totals[arms] + values[arms] + noise
        pulls[arms] = n = pulls[arms] + 1
        hopes[arms] = total / n + bonus_after[n]
    return steps * q_star.max(axis=1) - (pulls.reshape(runs, k) * q_star).sum(axis=1)


@lru_cache(maxsize=len(SETTINGS))
def _unit_regrets(bonus: tuple[float, ...], k: int, steps: int) -> Array:
    return _play(np.array(bonus), *_DRAWS[k, steps]) / (k * float(np.log(steps)))


def _checked(bonus: ArrayLike, steps: int) -> Array:
    bonuses = np.asarray(bonus, dtype=float)
    if bonuses.shape != (steps,):
        raise ValueError(
            f"The bonus needs an entry for each n = 1 to {steps}, not the shape {bonuses.shape}."
        )
    if np.isnan(bonuses).any():
        raise ValueError(f"The bonus is NaN for n = {np.isnan(bonuses).argmax() + 1}.")
    return bonuses
