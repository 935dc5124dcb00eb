"""Cliff walking on any map, and what the route that Q-learning settles on costs an agent that explores."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from irlc.models.aliases import Array, Indices, Seed
from irlc.models.checks import check_counts, fraction, require_positive
from irlc.problems.grid import CLOCKWISE_MOVES, grid_shape
from irlc.problems.table_env import TableEnv

HIGHEST_TOLL = 1000


class Cliffs:
    """A map of ground (.) and cliffs (C), with one start (S) and one goal (G).

    The actions are 0 up, 1 right, 2 down and 3 left, and the border blocks. A step costs 1, but a step into a
    cliff costs `fall` and leads back to the start. Squares are numbered row by row: action a leads from s to
    `successors[s, a]`, and costs `costs[s, a]`.
    """

    def __init__(self, tiles: Sequence[str], fall: float) -> None:
        require_positive(fall=fall)
        self.shape = height, width = grid_shape(tiles)
        text = "".join(tiles)
        if set(text) - set(".CSG") or text.count("S") != 1 or text.count("G") != 1:
            raise ValueError("A map needs one S and one G, and otherwise only the letters . and C.")
        self.start, self.goal = text.index("S"), text.index("G")
        rows, columns = np.divmod(np.arange(len(text))[:, None], width)
        down, right = np.transpose(CLOCKWISE_MOVES)
        entered = (rows + down).clip(0, height - 1) * width + (columns + right).clip(0, width - 1)
        falls = np.array(list(text))[entered] == "C"
        self.successors: Indices = np.where(falls, self.start, entered)
        self.costs: Array = np.where(falls, fall, 1.0)

    def cheapest_actions(self, tolls: ArrayLike) -> Indices:
        """Each square's greedy action once Q-learning has settled, if a step also costs its square's toll.

        Those are the first steps of the cheapest routes. Of actions that tie, the lowest is taken.
        """
        costs = self.costs + self._checked(tolls).reshape(-1, 1)
        to_go = self._costs_to_go(costs)
        if np.isinf(to_go[self.start]):
            raise ValueError("No route leads from S to G.")
        routes = costs + to_go[self.successors]
        # The margin keeps rounding errors from deciding a tie.
        return (routes <= routes.min(axis=1, keepdims=True) + 1e-3).argmax(axis=1)

    def expected_cost(self, actions: Indices, epsilon: float) -> float:
        """Of an episode, without tolls, for an agent that with probability ε acts at random instead."""
        size = len(self.costs)
        chances = fraction("epsilon", epsilon) / 4 + (1 - epsilon) * np.eye(4)[actions]
        chances[self.goal] = 0
        # A square's visits, less those that flow in from all squares, are 1 for the start and otherwise 0.
        balance = np.eye(size)
        np.subtract.at(balance, (self.successors, np.arange(size)[:, None]), chances)
        visits = np.linalg.solve(balance, np.arange(size) == self.start)
        return float(visits @ (chances * self.costs).sum(axis=1))

    def walk(self, actions: Indices, epsilon: float, rng: np.random.Generator, steps: int) -> list[int]:
        """The squares of one such episode, cut short after so many steps."""
        squares = [self.start]
        while squares[-1] != self.goal and len(squares) <= steps:
            a = rng.integers(4) if rng.random() < epsilon else actions[squares[-1]]
            squares.append(int(self.successors[squares[-1], a]))
        return squares

    def _costs_to_go(self, costs: Array) -> Array:
        """By value iteration. After k sweeps, each square has the cost of its best route of up to k steps."""
        # With a row for each action, the minimum takes a fraction of the time.
        step_costs, successors = costs.T.copy(), self.successors.T.copy()
        to_go = np.full(len(costs), np.inf)
        while True:
            new = (step_costs + to_go[successors]).min(axis=0)
            new[self.goal] = 0
            if (new == to_go).all():
                return to_go
            to_go = new

    def _checked(self, tolls: ArrayLike) -> Array:
        try:
            table = np.array(tolls, dtype=float)
        except (TypeError, ValueError):
            raise ValueError("The tolls must be an array of numbers.") from None
        if table.shape != self.shape:
            raise ValueError(f"The tolls must have the map's shape {self.shape}, not {table.shape}.")
        valid = (table >= 0) & (table <= HIGHEST_TOLL)
        if not valid.all():
            raise ValueError(
                f"Each toll must lie between 0 and {HIGHEST_TOLL}, but one is {table[~valid][0]:g}."
            )
        return table


def greedy(q: ArrayLike) -> int:
    """The first of the best actions. On a cliff all true values are negative, so from zeros it explores."""
    return int(np.asarray(q).argmax())


def ledge(length: int, fall: float) -> TableEnv:
    """Cells 0 to `length` - 1 in a row, from the start 0 to the terminal state `length`.

    Action 0 walks on and pays -1. Action 1 steps off, which pays -`fall` and ends the episode.
    """
    check_counts(length=length)
    P = {
        s: {0: [(1.0, min(s + 1, length), -1.0, s + 1 >= length)], 1: [(1.0, length, -fall, True)]}
        for s in range(length + 1)
    }
    return TableEnv(P, np.arange(length + 1) == 0)


def three_chasms(seed: Seed = None) -> list[str]:
    """A random map of 9 rows. Each chasm has a bridge in the middle row, and a longer way around it."""
    rng = np.random.default_rng(seed)
    row = np.arange(-4, 5)  # counted from the bridges
    ground = np.full(len(row), ".")
    # (length of the bridge, rows to the nearer end): hard to avoid, easy to avoid, and in between.
    chasms = np.array([(1, 3), (rng.integers(3, 5), 1), (rng.integers(2, 4), rng.integers(1, 4))])
    columns = [np.where(row == 0, "S", "."), ground]
    for length, reach in rng.permutation(chasms):
        side = rng.choice([-1, 1])
        columns += [np.where((row != 0) & (side * row <= reach), "C", ".")] * length + [ground] * 3
    columns[-2:] = [np.where(row == 0, "G", ".")]
    return ["".join(letters) for letters in zip(*columns, strict=True)]
