"""A motorway on which Monte Carlo and TD(n) can be compared over many runs in a few milliseconds."""

from collections.abc import Sequence

import numpy as np

from irlc.models.aliases import Array, Seed
from irlc.models.checks import check_counts

NOISE = 2.0  # the standard deviation of a reward

# One pair (n, α) for each round of trips.
Schedule = Sequence[tuple[int, float]]


class Commute:
    """Recorded trips of `runs` independent drivers, each on a road of their own with `legs` stretches.

    A state is a pair (leg, lane). A trip drives the legs in order, each in a random lane, and then
    terminates. A round is `lanes` trips that between them visit each state once. A leg's reward is normal,
    and its mean lies between -2 and 0 and depends on the state. There is no discount.

    `states` and `rewards` have the shape (rounds, trips of a round, legs, runs). Each driver's states have
    numbers of their own, which index `true_values`.
    """

    def __init__(self, legs: int, lanes: int, rounds: int, runs: int = 192, seed: Seed = None) -> None:
        check_counts(legs=legs, lanes=lanes, rounds=rounds, runs=runs)
        rng = np.random.default_rng(seed)
        means = rng.uniform(-2, 0, size=(lanes, legs, runs))
        numbers = np.arange(means.size).reshape(means.shape)
        states = rng.permuted(np.broadcast_to(numbers, (rounds, *means.shape)), axis=1)
        rewards = means.take(states) + NOISE * rng.standard_normal(states.shape)
        # Small types, since the tests copy the trips for every submission.
        self.states, self.rewards = (
            states.astype(np.min_scalar_type(means.size), order="C"),
            rewards.astype(np.float32),
        )
        per_leg = means.mean(axis=0)
        self.true_values = (means + per_leg.sum(axis=0) - per_leg.cumsum(axis=0)).ravel()

    def errors(self, schedule: Schedule) -> Array:
        """The RMS error over all states and drivers after each round, when TD(n) learns from values of 0."""
        rounds, _, legs, _ = self.states.shape
        so_far = np.tri(legs + 1, legs, -1)  # row k adds up the legs before k
        V, errors = np.zeros(self.true_values.size), np.zeros(rounds)
        for j, (n, alpha) in enumerate(_checked(schedule, rounds)):
            ahead = np.minimum(np.arange(legs) + min(n, legs) + 1, legs).astype(int)
            # Before each leg and on arrival: the rewards so far plus the value of the rest.
            forecasts = so_far @ self.rewards[j].astype(float)
            for states, forecast in zip(self.states[j].astype(np.intp), forecasts, strict=True):
                values = V.take(states)
                forecast[:-1] += values
                V[states] = values + alpha * (forecast[ahead] - forecast[:-1])
            errors[j] = np.sqrt(np.mean((V - self.true_values) ** 2))
        return errors

    def monte_carlo_errors(self) -> Array:
        """The same errors, when each state's value is the mean of its returns."""
        rounds, _, legs, _ = self.states.shape
        return self.errors([(legs, 1 / j) for j in range(1, rounds + 1)])


def _checked(schedule: Schedule, rounds: int) -> Array:
    try:
        pairs = np.array(schedule, dtype=float).reshape(len(schedule), 2)
    except (TypeError, ValueError):
        raise ValueError("A schedule must be a list of pairs of numbers (n, α).") from None
    if len(pairs) != rounds:
        raise ValueError(f"The schedule needs a pair for each of the {rounds} rounds, but has {len(pairs)}.")
    for j, (n, alpha) in enumerate(pairs, start=1):
        if not (n >= 0 and n == np.floor(n)):
            raise ValueError(f"n must be a whole number, 0 or more, but in round {j} it is {n:g}.")
        if not 0 <= alpha <= 1:
            raise ValueError(f"α must lie between 0 and 1, but in round {j} it is {alpha:g}.")
    return pairs
