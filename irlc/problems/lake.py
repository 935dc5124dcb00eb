"""Frozen Lake on any map.

A map is a list of rows: S start, F ice, H hole, G goal. Squares are numbered row by row from 0 at the top
left. The numbering of squares and actions, and the rules, are those of Gymnasium's FrozenLake-v1.
"""

import math
from collections.abc import Sequence

import numpy as np

from irlc.models.checks import fraction
from irlc.models.decision import DecisionModel, Transitions
from irlc.problems.grid import MOVES, grid_shape

LEFT, DOWN, RIGHT, UP = range(4)

SMALL_LAKE = ("SFFF", "FHFH", "FFFH", "HFFG")
LARGE_LAKE = ("SFFFFFFF", "FFFFFFFF", "FFFHFFFF", "FFFFFHFF", "FFFHFFFF", "FHHFFFHF", "FHFFHFHF", "FFFHFFFG")


class FrozenLake(DecisionModel[int, int, int]):
    """The agent slides in direction (u + w) mod 4, where w is 0, or ±1 with total probability `slip`.

    The edge blocks, and holes and goals hold the agent for good, at no cost. A move from any other square
    costs `step_cost`, and 1 less if it enters a goal.
    """

    time_invariant = True

    def __init__(
        self, N: int, tiles: Sequence[str] = SMALL_LAKE, step_cost: float = 0.0, slip: float = 2 / 3
    ) -> None:
        super().__init__(N)
        self.shape = height, width = grid_shape(tiles)
        self.tiles = tuple(tiles)
        self.letters = "".join(tiles)  # letters[x] is what lies on square x
        if unknown := set(self.letters) - set("SFHG"):
            raise ValueError(f"A lake is made of S, F, H and G, not {sorted(unknown)}.")
        if self.letters.count("S") != 1:
            raise ValueError(f"A lake needs exactly one start S, not {self.letters.count('S')}.")
        slip = fraction("slip", slip)
        if not math.isfinite(step_cost):
            raise ValueError(f"step_cost must be finite, not {step_cost}.")
        self.start = self.letters.index("S")
        self.step_cost, self.slip = step_cost, slip

        squares, (down, right) = np.arange(height * width)[:, None], np.transpose(MOVES)
        row, column = squares // width + down, squares % width + right
        is_inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        self._neighbours = np.where(is_inside, row * width + column, squares)

    def S(self, k: int) -> Sequence[int]:
        return range(len(self.letters))

    def A(self, x: int, k: int) -> Sequence[int]:
        return (LEFT, DOWN, RIGHT, UP)

    def P(self, x: int, u: int, k: int) -> dict[int, float]:
        return {-1: self.slip / 2, 0: 1 - self.slip, 1: self.slip / 2}

    def f(self, x: int, u: int, w: int, k: int) -> int:
        return x if self.letters[x] in "HG" else self._neighbours.item(x, (u + w) % 4)

    def g(self, x: int, u: int, w: int, k: int) -> float:
        if self.letters[x] in "HG":
            return 0.0
        return self.step_cost - (self.letters[self.f(x, u, w, k)] == "G")

    def transitions(self, states: Sequence[int]) -> Transitions:
        """The same rules for many squares at once."""
        letters = np.frombuffer(self.letters.encode(), dtype="S1")
        x, u = np.array(states), np.array(self.A(self.start, 0))
        w, p = map(np.array, zip(*self.P(self.start, LEFT, 0).items(), strict=True))
        moving = (letters[x] != b"H") & (letters[x] != b"G")
        y = np.where(moving[:, None], self._neighbours[x], x[:, None])[:, (u[:, None] + w) % 4]
        cost = moving[:, None] * (self.step_cost - (letters[y] == b"G") @ p)
        return Transitions(
            action_count=np.full(len(x), len(u)),
            action=np.tile(u, len(x)),
            expected_cost=cost.ravel(),
            outcome_count=np.full(cost.size, len(w)),
            probability=np.tile(p, cost.size),
            next_state=y.ravel(),
        )


def random_lake(height: int, width: int, rng: np.random.Generator, holes: float = 0.1) -> list[str]:
    """A map with a hole-free path from the top left to the goal at the bottom right.

    Each square off that path is a hole with probability `holes`.
    """
    if min(height, width) < 1 or height * width < 2:
        raise ValueError(f"A {height}×{width} lake has no room for a start and a goal.")
    holes = fraction("holes", holes)
    letters = np.where(rng.random(height * width) < holes, "H", "F")
    path = np.cumsum(rng.permutation([width] * (height - 1) + [1] * (width - 1)))
    letters[path] = "F"
    letters[0], letters[-1] = "S", "G"
    return ["".join(row) for row in letters.reshape(height, width)]
