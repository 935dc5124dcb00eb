"""A turn-based game with hidden information, rewritten in terms of each player's own decisions.

A *sequence* is an (information set, action) pair, standing for all the player's choices up to that one.
Sequence 0 is the empty one. A *plan* gives each sequence the product of the probabilities of those choices.
The expected payoff is then bilinear in the two plans, as in a matrix game, but the matrix is sparse and
grows only as the tree does. This needs perfect recall: players do not forget what they knew or did.
"""

from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from irlc.models.aliases import Array, Indices
from irlc.models.checks import check_probabilities
from irlc.models.games import CHANCE, Action, State, TurnBasedGame

GamePolicy = Mapping[Hashable, Mapping[Action, float]]
"""For each information set, the probability of each action."""

MAX_NODES = 10**6


class InformationSet(NamedTuple):
    parent: int  # The sequence that leads here.
    actions: tuple[Hashable, ...]
    sequences: slice


class Sequences:
    """One player's information sets, each listed after the one that leads to it."""

    def __init__(self) -> None:
        self.sets: dict[Hashable, InformationSet] = {}
        self.size = 1

    def enter(self, name: Hashable, parent: int, actions: tuple[Hashable, ...]) -> range:
        """The sequences that leave an information set, which is added if it is new."""
        if name not in self.sets:
            self.sets[name] = InformationSet(parent, actions, slice(self.size, self.size + len(actions)))
            self.size += len(actions)
        known = self.sets[name]
        if known.actions != actions or not actions:
            raise ValueError(
                f"All states of the information set {name!r} must offer the same actions, and some."
            )
        if known.parent != parent:
            raise ValueError(f"In the information set {name!r}, the player has forgotten an earlier move.")
        return range(self.size)[known.sequences]

    @cached_property
    def layers(self) -> list[tuple[Indices, Indices]]:
        """The sequences of one move, two moves and so on, with their parents. Ask once all are entered."""
        parents, lengths = np.zeros((2, self.size), dtype=np.intp)
        for parent, _, sequences in self.sets.values():
            parents[sequences], lengths[sequences] = parent, lengths[parent] + 1
        by_length = np.split(lengths.argsort(), np.bincount(lengths).cumsum())[1:-1]
        return [(sequences, parents[sequences]) for sequences in by_length]

    @cached_property
    def _set_numbers(self) -> Indices:
        sizes = [1, *(len(known.actions) for known in self.sets.values())]
        return np.arange(len(sizes)).repeat(sizes)

    def set_totals(self, values: Array) -> Array:
        """For each sequence, the sum of the values in its information set."""
        return np.bincount(self._set_numbers, values)[self._set_numbers].astype(float, copy=False)

    def behaviour(self, policy: GamePolicy[Action]) -> Array:
        """The probability of each sequence's last action under a policy. Actions left out have none."""
        probabilities = np.ones(self.size)
        for name, (_, actions, sequences) in self.sets.items():
            if name not in policy:
                raise ValueError(f"The policy does not say what to do in the information set {name!r}.")
            given: dict[Hashable, float] = dict(policy[name].items())
            row = [given.get(action, 0.0) for action in actions]
            check_probabilities(row, len(actions), name)
            probabilities[sequences] = row
        return probabilities

    def plan(self, behaviour: Array) -> Array:
        plan = behaviour.copy()
        for sequences, parents in self.layers:
            plan[sequences] *= plan[parents]
        return plan

    def best_value(self, payoffs: Array) -> float:
        """The most that any plan earns, given what each sequence earns directly."""
        values = payoffs.copy()
        for parent, _, sequences in reversed(self.sets.values()):
            values[parent] += values[sequences].max()
        return float(values[0])


class SequenceForm:
    """Both players' decisions, and for each end of the game: their sequences, and payoff × chance."""

    def __init__(self, game: TurnBasedGame[State, Action]) -> None:
        self.players = Sequences(), Sequences()
        ends, payoffs = [], []
        pending = [(game.initial_state(), (0, 0), 1.0)]
        nodes = 0
        while pending:
            state, so_far, chance = pending.pop()
            if (nodes := nodes + 1) > MAX_NODES:
                raise ValueError(f"The game tree has more than {MAX_NODES:,} nodes, which is the limit.")
            if game.is_terminal(state):
                ends.append(so_far)
                payoffs.append(chance * game.payoff(state))
                continue
            player, actions = game.player(state), tuple(game.actions(state))
            if player == CHANCE:
                probabilities = game.probabilities(state)
                check_probabilities(probabilities, len(actions), state)
                branches = [(so_far, chance * p) for p in probabilities]
            else:
                sequences = self.players[player].enter(game.information_set(state), so_far[player], actions)
                branches = [((k, so_far[1]) if player == 0 else (so_far[0], k), chance) for k in sequences]
            children = [
                (game.next_state(state, a), *branch) for a, branch in zip(actions, branches, strict=True)
            ]
            pending += reversed(children)
        if shared := self.players[0].sets.keys() & self.players[1].sets.keys():
            raise ValueError(f"The information set {shared.pop()!r} belongs to both players.")
        self.ends, self.payoffs = np.array(ends).T.copy(), np.array(payoffs)

    def earnings(self, player: int, other_plan: Array) -> Array:
        """What each of the player's sequences earns directly, weighted by chance and the other's plan."""
        weights = self.payoffs * other_plan[self.ends[1 - player]]
        earned = np.bincount(self.ends[player], weights, self.players[player].size)
        return np.asarray(earned if player == 0 else -earned, dtype=float)

    def plans(self, policy: GamePolicy[Action]) -> list[Array]:
        return [player.plan(player.behaviour(policy)) for player in self.players]

    def value(self, plans: list[Array]) -> float:
        return float(plans[0] @ self.earnings(0, plans[1]))

    def exploitability(self, plans: list[Array]) -> float:
        return sum(self.players[i].best_value(self.earnings(i, plans[1 - i])) for i in (0, 1)) / 2
