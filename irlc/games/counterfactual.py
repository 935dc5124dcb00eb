"""Counterfactual regret minimisation (CFR): regret matching in every information set at once."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from irlc.games.sequence_form import GamePolicy, SequenceForm, Sequences
from irlc.models.aliases import Array
from irlc.models.checks import check_counts
from irlc.models.games import Action, State, TurnBasedGame


class CFRSolution(NamedTuple):
    """The average policy, player 0's payoff under it, and its exploitability.

    The game's true value is within twice the exploitability of `value`.
    """

    policy: dict[Hashable, dict[Hashable, float]]
    value: float
    exploitability: float


def policy_value(game: TurnBasedGame[State, Action], policy: GamePolicy[Action]) -> float:
    """Player 0's expected payoff when both players follow the policy."""
    form = SequenceForm(game)
    return form.value(form.plans(policy))


def exploitability(game: TurnBasedGame[State, Action], policy: GamePolicy[Action]) -> float:
    """What a best response wins against the policy, averaged over the two seats. Zero at an equilibrium."""
    form = SequenceForm(game)
    return form.exploitability(form.plans(policy))


def _proportional(player: Sequences, weights: Array) -> Array:
    """In each information set, probabilities in proportion to the positive weights."""
    positive = np.maximum(weights, 0)
    positive += player.set_totals(positive) == 0  # where there are none, all are equal
    return positive / player.set_totals(positive)


def _regrets(player: Sequences, behaviour: Array, earnings: Array) -> Array:
    """How much more each action is worth than its information set, had the player aimed to get there."""
    values = earnings.copy()
    for sequences, parents in reversed(player.layers):
        np.add.at(values, parents, behaviour[sequences] * values[sequences])
    return values - player.set_totals(behaviour * values)


def cfr(game: TurnBasedGame[State, Action], iterations: int = 1000, *, plus: bool = True) -> CFRSolution:
    """Approach an equilibrium of a game with hidden information. The players update in turn.

    `plus` selects CFR+, which forgets negative regret and gives iteration t the weight t in the average.
    Both bring the exploitability down at least like 1/√iterations, and CFR+ usually much faster.
    """
    check_counts(iterations=iterations)
    form = SequenceForm(game)
    regrets = [np.zeros(player.size) for player in form.players]
    totals = [np.zeros(player.size) for player in form.players]
    behaviours = [_proportional(player, regrets[i]) for i, player in enumerate(form.players)]
    plans = [player.plan(behaviours[i]) for i, player in enumerate(form.players)]
    for t in range(1, iterations + 1):
        for i, player in enumerate(form.players):
            totals[i] += (t if plus else 1) * plans[i]
            regrets[i] += _regrets(player, behaviours[i], form.earnings(i, plans[1 - i]))
            if plus:
                regrets[i] = np.maximum(regrets[i], 0)
            behaviours[i] = _proportional(player, regrets[i])
            plans[i] = player.plan(behaviours[i])

    policy = {}
    for player, total in zip(form.players, totals, strict=True):
        average = _proportional(player, total)
        for name, (_, actions, sequences) in player.sets.items():
            policy[name] = dict(zip(actions, average[sequences].tolist(), strict=True))
    plans = form.plans(policy)
    return CFRSolution(policy, form.value(plans), form.exploitability(plans))
