"""A short way over thin ice and a long way round, with rewards that you choose."""

import math
from typing import NamedTuple

import numpy as np

from irlc.models.checks import check_counts, fraction
from irlc.problems.grid import MOVES, grid_shape, moved
from irlc.problems.table_env import TableEnv


class IceRewards(NamedTuple):
    """Every move earns `step`. Ending in the water adds `fall`, and reaching the goal adds `goal`."""

    step: float
    fall: float
    goal: float
    gamma: float


def checked_rewards(design: object) -> IceRewards:
    """Four finite numbers, of which the last is a discount from 0.5 to 0.9999."""
    numbers = np.asarray(design, dtype=float)
    if numbers.shape != (4,) or not np.isfinite(numbers).all():
        raise ValueError(f"A design is four finite numbers (step, fall, goal, gamma), not {design!r}.")
    rewards = IceRewards(*numbers.tolist())
    if not 0.5 <= round(rewards.gamma, 6) <= 0.9999:
        raise ValueError(f"gamma must lie between 0.5 and 0.9999, not {rewards.gamma}.")
    return rewards


class ThinIce(TableEnv):
    """From S to G, in 2 moves over the ice F, or in 2 + `detour` moves round the water H:

        S...
        FHH.
        G...

    With probability `risk`, a move on to the ice ends in the water. All other moves are certain.
    The water and the goal end the episode. Squares and actions are numbered as in the gridworld.
    """

    def __init__(self, detour: int, risk: float, step: float, fall: float, goal: float) -> None:
        check_counts(least=4, detour=detour)
        if detour % 2:
            raise ValueError(f"The way round goes out and back, so detour must be even, not {detour}.")
        if not all(map(math.isfinite, (step, fall, goal))):
            raise ValueError(f"The rewards must be finite, not {(step, fall, goal)}.")
        risk, shore = fraction("risk", risk), detour // 2
        self.tiles = ("S" + "." * shore, "F" + "H" * (shore - 1) + ".", "G" + "." * shore)
        letters, shape = "".join(self.tiles), grid_shape(self.tiles)
        self.ice, self.goal = letters.index("F"), letters.index("G")
        extra = {"H": fall, "G": goal}

        def arrival(p: float, square: int) -> tuple[float, int, float, bool]:
            return p, square, step + extra.get(letters[square], 0.0), letters[square] in extra

        def outcomes(s: int, a: int) -> list[tuple[float, int, float, bool]]:
            if letters[s] in extra:
                return [(1.0, s, 0.0, True)]
            if (s_next := moved(s, MOVES[a], shape)) == self.ice:
                return [arrival(1 - risk, self.ice), arrival(risk, self.ice + 1)]
            return [arrival(1.0, s_next)]

        P = {s: {a: outcomes(s, a) for a in range(4)} for s in range(len(letters))}
        super().__init__(P, np.arange(len(letters)) == 0)
