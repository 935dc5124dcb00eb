"""Looking ahead in a turn-based game in which both players see everything.

Values are player 0's. A search runs to the end of the game, or for `depth` moves and then asks `evaluate`.
A state that several orders of moves reach is searched once. The depth is bounded by Python's recursion
limit: about 300 moves.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from typing import Generic

from irlc.models.checks import check_probabilities
from irlc.models.games import CHANCE, Action, State, TurnBasedGame


@dataclass(frozen=True)
class SearchResult(Generic[Action]):
    """A state's value, the first action that attains it, and how many states the search valued.

    The action is None where there is nothing to choose: at the end of the game, or when chance moves.
    """

    value: float
    action: Action | None
    nodes: int


class _Search(Generic[State, Action]):
    def __init__(
        self,
        game: TurnBasedGame[State, Action],
        evaluate: Callable[[State], float] | None,
        prune: bool = False,
        opponent: Callable[[State], Sequence[float]] | None = None,
    ) -> None:
        self.game, self.evaluate, self.prune, self.opponent = game, evaluate, prune, opponent
        self.bounds: dict[tuple[State, float], tuple[float, float]] = {}
        self.nodes = 0

    def decide(self, state: State | None, depth: int | None) -> SearchResult[Action]:
        if depth is not None and (depth < 0 or self.evaluate is None):
            raise ValueError(
                "A limited search needs depth ≥ 0, and `evaluate` to value the states where it stops."
            )
        root = self.game.initial_state() if state is None else state
        value, action = self.expand(root, inf if depth is None else depth, -inf, inf)
        return SearchResult(value, action, self.nodes)

    def value(self, state: State, depth: float, alpha: float = -inf, beta: float = inf) -> float:
        """The value if it lies between alpha and beta; otherwise a bound that shows that it does not."""
        low, high = self.bounds.get((state, depth), (-inf, inf))
        if low == high or low >= beta:
            return low
        if high <= alpha:
            return high
        value, _ = self.expand(state, depth, alpha, beta)
        self.bounds[state, depth] = value if value > alpha else low, value if value < beta else high
        return value

    def expand(self, state: State, depth: float, alpha: float, beta: float) -> tuple[float, Action | None]:
        game = self.game
        self.nodes += 1
        if game.is_terminal(state):
            return game.payoff(state), None
        if depth <= 0 and self.evaluate is not None:
            return self.evaluate(state), None
        player, actions = game.player(state), game.actions(state)
        if len(actions) == 0:
            raise ValueError(f"The state {state!r} has no actions, but is not terminal.")
        if player == CHANCE:
            return self.average(state, depth, game.probabilities(state)), None
        if game.information_set(state) != state:
            raise ValueError("This game hides information, and a search would peek at it. Use cfr instead.")
        if player == 1 and self.opponent is not None:
            return self.average(state, depth, self.opponent(state)), None

        best, choice = (-inf if player == 0 else inf), actions[0]
        for action in actions:
            value = self.value(game.next_state(state, action), depth - 1, alpha, beta)
            if value > best if player == 0 else value < best:
                best, choice = value, action
            if self.prune:
                alpha, beta = (max(alpha, best), beta) if player == 0 else (alpha, min(beta, best))
                if alpha >= beta:  # The other player has a better option earlier, and will never come here.
                    break
        return best, choice

    def average(self, state: State, depth: float, probabilities: Sequence[float]) -> float:
        actions = self.game.actions(state)
        check_probabilities(probabilities, len(actions), state)
        return sum(
            p * self.value(self.game.next_state(state, action), depth - 1)
            for action, p in zip(actions, probabilities, strict=True)
            if p > 0
        )


def minimax(
    game: TurnBasedGame[State, Action],
    state: State | None = None,
    *,
    depth: int | None = None,
    evaluate: Callable[[State], float] | None = None,
) -> SearchResult[Action]:
    """Maximise for player 0, minimise for player 1 and average over chance; by default from the start."""
    return _Search(game, evaluate).decide(state, depth)


def alpha_beta(
    game: TurnBasedGame[State, Action],
    state: State | None = None,
    *,
    depth: int | None = None,
    evaluate: Callable[[State], float] | None = None,
) -> SearchResult[Action]:
    """The value and action of `minimax`, skipping the branches that cannot change them."""
    return _Search(game, evaluate, prune=True).decide(state, depth)


def expectimax(
    game: TurnBasedGame[State, Action],
    state: State | None = None,
    *,
    opponent: Callable[[State], Sequence[float]] | None = None,
    depth: int | None = None,
    evaluate: Callable[[State], float] | None = None,
) -> SearchResult[Action]:
    """Player 0's best play when player 1 draws moves with probabilities `opponent(state)`, or uniformly."""

    def uniform(state: State) -> list[float]:
        n = len(game.actions(state))
        return [1 / n] * n

    return _Search(game, evaluate, opponent=opponent or uniform).decide(state, depth)
