"""A Pacman who looks one round ahead, and trusts a hunch about the rest of the game."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from irlc.problems.pacman import LOST, WON, Pacman

TIE = 1e-12  # costs whose relative difference is this small differ only by rounding


class HunchPlayer:
    """A win costs -1, a loss 0, and a game in progress hunch(distances), as in `Pacman.pellet_distances`.

    He takes an action of least expected cost, and chooses at random among ties.
    """

    def __init__(self, game: Pacman, hunch: Callable[[tuple[float, ...]], float]) -> None:
        self.game = game

        @cache
        def estimate(distances: tuple[float, ...]) -> float:
            cost = float(hunch(distances))
            if not math.isfinite(cost):
                raise ValueError(f"A hunch must be a finite number, not {cost}.")
            return cost

        self._cost = cache(lambda y: game.gN(y) if y < 0 else estimate(game.pellet_distances(y)))

    def best_actions(self, x: int) -> dict[str, list[int]]:
        """The actions that he chooses among in x, each with its next states, which are equally likely."""
        game = self.game
        crowds = game.P(x, "stay", 0)  # the ghosts take no notice of his action
        outcomes = {u: [game.f(x, u, w, 0) for w in crowds] for u in game.A(x, 0)}
        totals = {u: math.fsum(map(self._cost, ys)) for u, ys in outcomes.items()}
        least = min(totals.values())
        return {u: ys for u, ys in outcomes.items() if totals[u] - least <= TIE * abs(least)}

    def policy(self, rng: np.random.Generator) -> Callable[[int, int], str]:
        """His way of playing as a function of x and k. `rng` breaks the ties."""
        return lambda x, k: str(rng.choice(list(self.best_actions(x))))

    def chance_of_winning(self) -> float:
        """The exact chance that he wins within N rounds. His way of playing makes the game a Markov chain."""
        states = [WON, LOST, self.game.start]
        number, links = {x: i for i, x in enumerate(states)}, []
        for x in states:  # the list grows as new states turn up
            next_states = [y for ys in self.best_actions(x).values() for y in ys]
            for y in next_states:
                if y not in number:
                    number[y] = len(states)
                    states.append(y)
                links.append((1 / len(next_states), number[y], number[x]))
        p, to, origin = map(np.array, zip(*links, strict=True))
        chances = np.eye(1, len(states), number[self.game.start])[0]
        for _ in range(self.game.N):
            chances = np.bincount(to, p * chances[origin], minlength=len(states))
        return float(chances[number[WON]])
