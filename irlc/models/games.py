"""Games in which all players move at once, and games in which two players take turns.

Players and actions are numbered from 0. Every player maximises their own payoff.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import Generic

import numpy as np
from numpy.typing import ArrayLike

from irlc.models.decision import Action as Action
from irlc.models.decision import State as State

CHANCE = -1
"""The player who deals the cards and rolls the dice."""

COOPERATE, DEFECT = 0, 1

RepeatedStrategy = Callable[[Sequence[int], Sequence[int]], float]
"""Maps (my past moves, their past moves) to the probability of defecting now: 0 or 1 if it never gambles."""


class NormalFormGame:
    """A game of simultaneous moves, given by one payoff array per player.

    `payoffs[i][a_0, a_1, ...]` is what player i gets when each player j picks action a_j. So in
    `NormalFormGame(A, B)` both matrices are indexed [row, column].
    """

    def __init__(self, *payoffs: ArrayLike) -> None:
        tables = [np.asarray(table, dtype=float) for table in payoffs]
        shapes = [table.shape for table in tables]
        if len(set(shapes)) != 1 or len(shapes[0]) != len(tables):
            raise ValueError(
                "A game needs one payoff array per player, all of one shape and with one axis per player; "
                f"got {len(tables)} with shapes {shapes}."
            )
        self.payoffs = np.array(tables)
        if self.payoffs.size == 0:
            raise ValueError(f"Every player needs at least one action; the payoffs have shape {shapes[0]}.")
        if not np.isfinite(self.payoffs).all():
            raise ValueError("Payoffs must be finite numbers.")

    @classmethod
    def zero_sum(cls, A: ArrayLike) -> "NormalFormGame":
        """The game in which the column player pays `A[row, column]` to the row player."""
        gains = np.asarray(A, dtype=float)
        return cls(gains, -gains)

    @property
    def n_players(self) -> int:
        return len(self.payoffs)

    @property
    def n_actions(self) -> tuple[int, ...]:
        """How many actions each player has."""
        return self.payoffs.shape[1:]

    def __repr__(self) -> str:
        return f"NormalFormGame({', '.join(str(table.tolist()) for table in self.payoffs)})"


class TurnBasedGame(ABC, Generic[State, Action]):
    """A finite zero-sum game of two players: player 0 maximises the payoff, and player 1 minimises it.

    States are hashable and never change: a move makes a new state.
    """

    @abstractmethod
    def initial_state(self) -> State: ...

    @abstractmethod
    def player(self, state: State) -> int:
        """Who moves in a state that is not terminal: 0, 1 or CHANCE. Turns need not alternate."""

    @abstractmethod
    def actions(self, state: State) -> Sequence[Action]:
        """The legal moves in a state that is not terminal."""

    @abstractmethod
    def next_state(self, state: State, action: Action) -> State: ...

    @abstractmethod
    def is_terminal(self, state: State) -> bool: ...

    @abstractmethod
    def payoff(self, state: State) -> float:
        """What player 1 pays player 0 in a terminal state."""

    def probabilities(self, state: State) -> Sequence[float]:
        """The probability of each of `actions(state)` when CHANCE moves. Equal, unless overridden."""
        n = len(self.actions(state))
        return [1 / n] * n

    def information_set(self, state: State) -> Hashable:
        """What the player to move knows of the state. Everything, unless overridden."""
        return state
