"""A motorway on which the expected errors of Monte Carlo and TD(n) can be worked out without sampling."""

from collections.abc import Sequence
from numbers import Real

import numpy as np

from irlc.models.aliases import Array
from irlc.models.checks import check_counts

NOISE = 2.0  # the standard deviation of a reward
WORST_MEAN = -2.0  # a state's mean reward is uniform between this and 0

# One pair (n, α) for each round of trips.
Schedule = Sequence[tuple[int, float]]


class Commute:
    """Trips along a random road of `legs` stretches, for `rounds` rounds.

    A state is a pair (leg, lane). A trip drives the legs in order, each in a random lane, and then
    terminates. A round is `lanes` trips that between them visit each state once. A leg's reward is normal,
    and its mean lies between -2 and 0 and depends on the state. There is no discount.
    """

    def __init__(self, legs: int, lanes: int, rounds: int) -> None:
        check_counts(legs=legs, lanes=lanes, rounds=rounds)
        self.legs, self.lanes, self.rounds = legs, lanes, rounds

    def errors(self, schedule: Schedule) -> Array:
        """The RMS error over all states, roads and trips after each round, as TD(n) learns from values of 0.

        A target ends in a state that its round has not yet updated, so a round is one linear map of the
        errors. A state's error has three uncorrelated parts, whose second moments follow from that map:

        - `shared`: the mean error of its leg's lanes, with a moment for each pair of legs;
        - `unlearned`: the share still missing of the amount by which its lane's mean reward stands out;
        - `scatter`: the chance differences between a leg's lanes.
        """
        legs, lanes = self.legs, self.lanes
        mean, variance = WORST_MEAN / 2, WORST_MEAN**2 / 12
        # The variances of a mean reward, and of the noise, around their averages over a leg's lanes.
        lane_variance, noise_variance = variance * (1 - 1 / lanes), NOISE**2 * (1 - 1 / lanes)
        distance = np.arange(legs) - np.arange(legs)[:, None]  # from the row's leg to the column's
        rest = distance >= 0
        shared = rest @ (mean**2 + variance / lanes * np.eye(legs)) @ rest.T
        ns, alphas = np.transpose(_checked(schedule, self.rounds))[:, :, None, None]
        # In each round's matrices, row k marks the legs whose rewards leg k's target adds up, and the leg
        # whose value ends it.
        covered, end = 1.0 * (rest & (distance <= ns)), 1.0 * (distance == ns + 1)
        update = (1 - alphas) * np.eye(legs) + alphas * end
        noise = alphas**2 * NOISE**2 / lanes * covered @ covered.transpose(0, 2, 1)
        length = covered.sum(axis=2)
        of_rewards = length * noise_variance + (length - 1) * lane_variance
        unlearned, scatter, squared_errors = 1.0, np.zeros(legs), []
        for j, alpha in enumerate(alphas.ravel().tolist()):
            shared = update[j] @ shared @ update[j].T + noise[j]
            of_end_value = end[j] @ (scatter + (1 - unlearned) ** 2 * lane_variance)
            scatter = (1 - alpha) ** 2 * scatter + alpha**2 * (of_rewards[j] + of_end_value)
            unlearned *= 1 - alpha
            squared_errors.append((shared.trace() + scatter.sum()) / legs + unlearned**2 * lane_variance)
        return np.sqrt(squared_errors)

    def monte_carlo_errors(self) -> Array:
        """The same errors, when each state's value is the mean of its returns."""
        return self.errors([(self.legs, 1 / j) for j in range(1, self.rounds + 1)])


def _checked(schedule: Schedule, rounds: int) -> list[tuple[float, float]]:
    try:
        pairs = [(n, alpha) for n, alpha in schedule]
    except (TypeError, ValueError):
        raise ValueError("A schedule must be a list of pairs (n, α).") from None
    if len(pairs) != rounds:
        raise ValueError(f"The schedule needs a pair for each of the {rounds} rounds, but has {len(pairs)}.")
    for j, (n, alpha) in enumerate(pairs, start=1):
        if not (isinstance(n, Real) and n >= 0 and n == np.floor(n)):
            raise ValueError(f"n must be a whole number, 0 or more, but in round {j} it is {_shown(n)}.")
        if not (isinstance(alpha, Real) and 0 <= alpha <= 1):
            raise ValueError(f"α must be a number from 0 to 1, but in round {j} it is {_shown(alpha)}.")
    return [(float(n), float(alpha)) for n, alpha in pairs]


def _shown(value: object) -> str:
    return str(value) if isinstance(value, Real) else repr(value)
