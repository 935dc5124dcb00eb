"""The endless prisoner's dilemma between players who remember one round, and whose moves sometimes slip.

A round has one of the OUTCOMES, with the player's own move first: C cooperates and D defects. A strategy is
four probabilities of choosing C, one for each outcome of the last round. With probability `noise` a move
comes out as its opposite, and both players see only the moves that came out.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from irlc.models.aliases import Array, Indices
from irlc.models.checks import check_counts

OUTCOMES = ("CC", "CD", "DC", "DD")
_SEEN_BY_THE_OTHER = [0, 2, 1, 3]
# Against a memory of one round, neither a longer memory nor chance does better than one of these 16.
_REPLIES = np.array(list(product([0.0, 1.0], repeat=4)))


class Truce(NamedTuple):
    """What becomes of a strategy that both players adopt."""

    peace: float  # the share of rounds in which both cooperate
    gain: float  # what a player wins per round by the best other strategy, as a share of T - R
    best_reply: Array


def outcome_shares(mine: ArrayLike, theirs: ArrayLike, noise: float) -> Array:
    """How often each outcome occurs in the long run: the Markov chain's stationary distribution."""
    return _stationary(_transitions(_checked(mine), _checked(theirs), noise))


def judge_truce(strategy: ArrayLike, T: float, R: float, P: float, S: float, noise: float) -> Truce:
    """The outcomes pay R, S, T and P, in the order of OUTCOMES."""
    if not T > R > P > S:
        raise ValueError(f"A prisoner's dilemma needs T > R > P > S, not {(T, R, P, S)}.")
    payoffs, chosen = np.array([R, S, T, P]), _checked(strategy)
    shares = _stationary(_transitions(chosen, chosen, noise))
    earnings = _stationary(_transitions(_REPLIES, chosen, noise)) @ payoffs
    gain = (earnings.max() - shares @ payoffs) / (T - R)
    return Truce(float(shares[0]), float(gain), _REPLIES[earnings.argmax()].copy())


def sample_match(
    mine: ArrayLike, theirs: ArrayLike, noise: float, rounds: int, rng: np.random.Generator
) -> Indices:
    """The index in OUTCOMES of each round of a match that starts as if both had just cooperated."""
    check_counts(rounds=rounds)
    steps, outcomes = _transitions(_checked(mine), _checked(theirs), noise), [0]
    for _ in range(rounds):
        outcomes.append(rng.choice(4, p=steps[outcomes[-1]]))
    return np.array(outcomes[1:])


def _transitions(mine: Array, theirs: Array, noise: float) -> Array:
    """Row i holds the probabilities of the outcome after outcome i. Each row of `mine` gives one matrix."""
    if not 0 < noise < 1:
        raise ValueError(f"noise must lie strictly between 0 and 1, not {noise}.")
    # The probabilities that C comes out, after each outcome.
    p, q = (noise + (1 - 2 * noise) * chosen for chosen in (mine, theirs[_SEEN_BY_THE_OTHER]))
    return np.stack([p * q, p * (1 - q), (1 - p) * q, (1 - p) * (1 - q)], axis=-1)


def _stationary(steps: Array) -> Array:
    """The stationary distribution of a transition matrix, or of each in a stack."""
    # The added 1s say that the shares add up to 1.
    equations = np.eye(4) - steps.swapaxes(-1, -2) + 1
    return np.asarray(np.linalg.solve(equations, np.ones((4, 1)))[..., 0], dtype=float)


def _checked(strategy: ArrayLike) -> Array:
    chosen = np.asarray(strategy, dtype=float)
    if chosen.shape != (4,) or not (chosen.min() >= 0 and chosen.max() <= 1):
        raise ValueError(f"A strategy is four probabilities between 0 and 1, not {strategy!r}.")
    return chosen
