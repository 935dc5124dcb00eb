"""Games in which the players take turns: tic-tac-toe, Nim, explicit trees and Kuhn poker."""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

from irlc.models.games import CHANCE, TurnBasedGame

_LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))


class TicTacToe(TurnBasedGame[str, int]):
    """A state is nine characters, row by row: X (player 0), O (player 1) or a dot. An action is a cell.

    The payoff is 1 if X has three in a row, -1 if O has, and otherwise 0.
    """

    def initial_state(self) -> str:
        return "." * 9

    def player(self, state: str) -> int:
        return state.count("X") - state.count("O")

    def actions(self, state: str) -> list[int]:
        return [cell for cell, mark in enumerate(state) if mark == "."]

    def next_state(self, state: str, action: int) -> str:
        if not 0 <= action < 9 or state[action] != ".":
            raise ValueError(f"Cell {action} is not a free cell of the board {state!r}.")
        return state[:action] + "XO"[self.player(state)] + state[action + 1 :]

    def is_terminal(self, state: str) -> bool:
        return "." not in state or self.payoff(state) != 0

    def payoff(self, state: str) -> float:
        for a, b, c in _LINES:
            if state[a] == state[b] == state[c] != ".":
                return 1.0 if state[a] == "X" else -1.0
        return 0.0


NimState = tuple[tuple[int, ...], int]


class Nim(TurnBasedGame[NimState, tuple[int, int]]):
    """Take any number of sticks from one heap. Whoever takes the last stick wins 1.

    A state is (heaps, player to move), and an action is (heap, number of sticks).
    """

    def __init__(self, heaps: Sequence[int] = (3, 4, 5)) -> None:
        if any(size < 0 for size in heaps):
            raise ValueError(f"A heap cannot hold fewer than 0 sticks; got {tuple(heaps)}.")
        self.heaps = tuple(heaps)

    def initial_state(self) -> NimState:
        return self.heaps, 0

    def player(self, state: NimState) -> int:
        return state[1]

    def actions(self, state: NimState) -> list[tuple[int, int]]:
        return [(heap, taken) for heap, size in enumerate(state[0]) for taken in range(size, 0, -1)]

    def next_state(self, state: NimState, action: tuple[int, int]) -> NimState:
        (heaps, player), (heap, taken) = state, action
        if not (0 <= heap < len(heaps) and 1 <= taken <= heaps[heap]):
            raise ValueError(f"Cannot take {taken} from heap {heap} of {heaps}.")
        return (*heaps[:heap], heaps[heap] - taken, *heaps[heap + 1 :]), 1 - player

    def is_terminal(self, state: NimState) -> bool:
        return not any(state[0])

    def payoff(self, state: NimState) -> float:
        return 1.0 if state[1] == 1 else -1.0


class Node(NamedTuple):
    """A branching point of a `TreeGame`. A child is another node, or a number: the payoff there."""

    player: int
    children: Sequence["Node | float"]


class TreeGame(TurnBasedGame[tuple[int, ...], int]):
    """A game written out in full, such as `Node(0, [Node(1, [3, 5]), Node(1, [2, 9])])`.

    An action is the index of a child, and a state is the tuple of the actions so far.
    """

    def __init__(self, root: Node) -> None:
        self._players: dict[tuple[int, ...], int] = {}
        self._action_counts: dict[tuple[int, ...], int] = {}
        self._payoffs: dict[tuple[int, ...], float] = {}
        self._add((), root)

    def _add(self, state: tuple[int, ...], node: Node | float) -> None:
        if not isinstance(node, Node):
            self._payoffs[state] = float(node)
            return
        if node.player not in (0, 1, CHANCE) or len(node.children) == 0:
            raise ValueError(f"The node at {state} needs a player (0, 1 or CHANCE) and at least one child.")
        self._players[state], self._action_counts[state] = node.player, len(node.children)
        for action, child in enumerate(node.children):
            self._add((*state, action), child)

    def initial_state(self) -> tuple[int, ...]:
        return ()

    def player(self, state: tuple[int, ...]) -> int:
        return self._players[state]

    def actions(self, state: tuple[int, ...]) -> list[int]:
        return list(range(self._action_counts[state]))

    def next_state(self, state: tuple[int, ...], action: int) -> tuple[int, ...]:
        return (*state, action)

    def is_terminal(self, state: tuple[int, ...]) -> bool:
        return state in self._payoffs

    def payoff(self, state: tuple[int, ...]) -> float:
        return self._payoffs[state]


class KuhnPoker(TurnBasedGame[str, str]):
    """Poker with the cards J < Q < K, one for each player, an ante of 1 and at most one bet of 1.

    A state is the two cards and then the moves: "p" passes (checks or folds) and "b" bets (or calls).
    In "KJpb", player 0 holds the king and has checked, and player 1 holds the jack and has bet. Player 0
    then knows "Kpb".
    """

    def initial_state(self) -> str:
        return ""

    def player(self, state: str) -> int:
        return len(state) % 2 if state else CHANCE

    def actions(self, state: str) -> list[str]:
        return ["p", "b"] if state else ["".join(deal) for deal in permutations("JQK", 2)]

    def next_state(self, state: str, action: str) -> str:
        return state + action

    def is_terminal(self, state: str) -> bool:
        return state.endswith(("pp", "bp", "bb"))

    def payoff(self, state: str) -> float:
        if state.endswith("bp"):  # The player who moved last has folded.
            return 1.0 if self.player(state) == 0 else -1.0
        stake = 2.0 if state.endswith("bb") else 1.0
        return stake if "JQK".index(state[0]) > "JQK".index(state[1]) else -stake

    def information_set(self, state: str) -> str:
        return state[self.player(state)] + state[2:]
