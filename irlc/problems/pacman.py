"""Pacman against ghosts that walk at random.

A board is a list of rows inside an unseen wall: # wall, o pellet, P Pacman, G ghost, space floor. A round:

1. Pacman steps to an open cell or stays, and eats any pellet there. If it was the last, he has won.
2. Otherwise, if a ghost is on his cell, he has lost.
3. Otherwise each ghost steps to an open neighbour, uniformly at random. It never stays, and turns back only
   in a dead end. If one arrives on Pacman's cell, he has lost.

The default board is `minimaxClassic`, from the Pacman projects of UC Berkeley (http://ai.berkeley.edu).
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from irlc.models.decision import DecisionModel, Transitions
from irlc.problems.grid import grid_shape

Cell = tuple[int, int]

THREE_GHOSTS = ("oP    G", " #o#G##", "G    ##")
STEPS = {"north": (-1, 0), "south": (1, 0), "east": (0, 1), "west": (0, -1), "stay": (0, 0)}
WON, LOST = -1, -2
MAX_GHOSTS = 6  # a round has up to 4 ** ghosts outcomes


class Scene(NamedTuple):
    """Where everything is, as (row, column)."""

    pacman: Cell
    ghosts: list[Cell]
    pellets: list[Cell]


class Pacman(DecisionModel[int, str, int]):
    """Win within N rounds. The only cost is g_N(WON) = -1, so -J is the probability of winning.

    A state is WON, LOST, or a number that packs the pellets left and each player's *pose*: its cell and
    the direction of its last step. `scene` unpacks it. The disturbance packs the ghosts' next poses.
    There are too many states to list, so there is no S: explore from `start`.
    """

    time_invariant = True

    def __init__(self, N: int, board: Sequence[str] = THREE_GHOSTS) -> None:
        super().__init__(N)
        grid_shape(board)
        self.board = tuple(board)
        letters = {(r, c): letter for r, row in enumerate(board) for c, letter in enumerate(row)}
        if unknown := set(letters.values()) - set("#oPG "):
            raise ValueError(f"A board is made of #, o, P, G and spaces, not {sorted(unknown)}.")
        pacmen, ghosts, self._pellets = (
            [cell for cell in letters if letters[cell] == kind] for kind in "PGo"
        )
        if len(pacmen) != 1 or not self._pellets or len(ghosts) > MAX_GHOSTS:
            raise ValueError(f"A board needs one P, at least one pellet and at most {MAX_GHOSTS} ghosts.")

        floor = [cell for cell in letters if letters[cell] != "#"]
        exits = {
            (r, c): {
                u: (r + dr, c + dc)
                for u, (dr, dc) in STEPS.items()
                if letters.get((r + dr, c + dc), "#") != "#"
            }
            for r, c in floor
        }
        if any(len(exits[cell]) == 1 for cell in ghosts):
            raise ValueError("A ghost is walled in, but ghosts must move.")
        # A pose is (cell, the cell it was entered from); a player who has not moved came from its own cell.
        poses = [(cell, origin) for cell in floor for origin in exits[cell].values()]
        number = {pose: i for i, pose in enumerate(poses)}
        self._cell = [cell for cell, _ in poses]
        self._pacman_moves = [
            {u: i if to == cell else number[to, cell] for u, to in exits[cell].items()}
            for i, (cell, _) in enumerate(poses)
        ]
        self._ghost_moves = [
            [number[to, cell] for to in exits[cell].values() if to not in (cell, origin)]
            or [number[origin, cell]]
            for cell, origin in poses
        ]
        bits = {cell: 1 << i for i, cell in enumerate(self._pellets)}
        self._pellet_bit = [bits.get(cell, 0) for cell in self._cell]

        # State = (pellets * crowds + crowd) * poses + Pacman's pose. A crowd has one digit per ghost's pose.
        self._poses, self._crowds = len(poses), len(poses) ** len(ghosts)
        self._place_values = [len(poses) ** i for i in range(len(ghosts))]
        self._known_crowds: dict[int, tuple[set[Cell], dict[int, float]]] = {}
        self._known_distances: dict[tuple[int, Cell], tuple[float, ...]] = {}
        crowd = self._crowd([number[cell, cell] for cell in ghosts])
        self.start = (sum(bits.values()) * self._crowds + crowd) * self._poses + number[pacmen[0], pacmen[0]]

    def A(self, x: int, k: int) -> Sequence[str]:
        return ("stay",) if x < 0 else tuple(self._pacman_moves[x % self._poses])

    def P(self, x: int, u: str, k: int) -> dict[int, float]:
        return {0: 1.0} if x < 0 else dict(self._about(x // self._poses % self._crowds)[1])

    def f(self, x: int, u: str, w: int, k: int) -> int:
        if x < 0:
            return x
        pellets, crowd = divmod(x // self._poses, self._crowds)
        pose = self._pacman_moves[x % self._poses][u]
        pellets &= ~self._pellet_bit[pose]
        if not pellets:
            return WON
        if self._cell[pose] in self._about(crowd)[0] or self._cell[pose] in self._about(w)[0]:
            return LOST
        return (pellets * self._crowds + w) * self._poses + pose

    def g(self, x: int, u: str, w: int, k: int) -> float:
        return 0.0

    def gN(self, x: int) -> float:
        return -1.0 if x == WON else 0.0

    def scene(self, x: int) -> Scene:
        """Where everything is, in a state other than WON and LOST."""
        if x < 0:
            raise ValueError("The game is over: WON and LOST have no board.")
        pellets, crowd = divmod(x // self._poses, self._crowds)
        left = [cell for i, cell in enumerate(self._pellets) if pellets >> i & 1]
        return Scene(self._cell[x % self._poses], self._ghost_cells(crowd), left)

    def scene_after(self, x: int, u: str, w: int) -> Scene:
        """Where everything is after a round from x, even if that round ends the game."""
        _, ghosts, pellets = self.scene(x)
        pacman = self._cell[self._pacman_moves[x % self._poses][u]]
        left = [cell for cell in pellets if cell != pacman]
        ghosts_move = left and pacman not in ghosts
        return Scene(pacman, self._ghost_cells(w) if ghosts_move else ghosts, left)

    def pellet_distances(self, x: int) -> tuple[float, ...]:
        """The steps from Pacman to each pellet that is left, nearest first; ∞ for one that is walled off."""
        without_ghosts = x // (self._poses * self._crowds), self._cell[x % self._poses]
        if without_ghosts not in self._known_distances:
            pacman, _, pellets = self.scene(x)
            steps = _steps_from(pacman, self.board)
            self._known_distances[without_ghosts] = tuple(
                sorted(steps.get(cell, math.inf) for cell in pellets)
            )
        return self._known_distances[without_ghosts]

    def draw(self, x: int) -> list[str]:
        """The board in a state other than WON and LOST. A ghost hides a pellet, or another ghost."""
        pacman, ghosts, pellets = self.scene(x)
        shown = dict.fromkeys(pellets, "o") | dict.fromkeys(ghosts, "G") | {pacman: "P"}
        return [
            "".join(shown.get((r, c), "#" if letter == "#" else " ") for c, letter in enumerate(row))
            for r, row in enumerate(self.board)
        ]

    def _ghost_cells(self, crowd: int) -> list[Cell]:
        return [self._cell[crowd // place % self._poses] for place in self._place_values]

    def _crowd(self, poses: Sequence[int]) -> int:
        return sum(pose * place for pose, place in zip(poses, self._place_values, strict=True))

    def _about(self, crowd: int) -> tuple[set[Cell], dict[int, float]]:
        """The cells that the ghosts are on, and the distribution of the next crowd."""
        if crowd not in self._known_crowds:
            poses = [crowd // place % self._poses for place in self._place_values]
            options = [self._ghost_moves[pose] for pose in poses]
            chances = dict.fromkeys(map(self._crowd, product(*options)), 1 / math.prod(map(len, options)))
            self._known_crowds[crowd] = {self._cell[pose] for pose in poses}, chances
        return self._known_crowds[crowd]

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_known_crowds": {}, "_known_distances": {}}

    def transitions(self, states: Sequence[int]) -> Transitions:
        """The same rules for many states at once."""
        # On a large board the packed numbers outgrow 64 bits, and stay Python's integers.
        packed = np.int64 if self._crowds * self._poses << len(self._pellets) < 2**63 else object
        cell = np.ravel_multi_index(np.transpose(self._cell), grid_shape(self.board))
        pacman_moves = np.array([[moves.get(u, -1) for u in STEPS] for moves in self._pacman_moves])
        ghost_moves = np.array([moves + [-1] * (4 - len(moves)) for moves in self._ghost_moves])

        x = np.array(states, dtype=packed)
        poses = pacman_moves[(x % self._poses).astype(int)]
        available = np.where((x < 0)[:, None], np.array(list(STEPS)) == "stay", poses >= 0)
        state, u = np.nonzero(available)
        x, pose = x[state], poses[state, u]
        crowd = x // self._poses % self._crowds
        pellets = x // (self._poses * self._crowds) & ~np.array(self._pellet_bit, dtype=packed)[pose]
        ghosts = [(crowd // place % self._poses).astype(int) for place in self._place_values]
        caught = np.any([cell[ghost] == cell[pose] for ghost in ghosts], axis=0)
        y = np.where(caught, LOST, pellets * self._crowds * self._poses + pose)
        y = np.where(x < 0, x, np.where(pellets == 0, WON, y))

        # Each ghost in turn splits every outcome in which the game is still on.
        pair, p = np.arange(len(y)), np.ones(len(y))
        for ghost, place in zip(ghosts, self._place_values, strict=True):
            options = ghost_moves[ghost[pair]]
            parent, option = np.nonzero(np.where((y < 0)[:, None], np.arange(4) == 0, options >= 0))
            step, pair, y, p = (
                options[parent, option],
                pair[parent],
                y[parent],
                (p / np.bincount(parent))[parent],
            )
            moved = np.where(
                cell[step] == cell[pose[pair]], LOST, y + step.astype(packed) * place * self._poses
            )
            y = np.where(y < 0, y, moved)
        actions = np.array(list(STEPS), dtype=object)[u]
        return Transitions(np.bincount(state), actions, np.zeros(len(u)), np.bincount(pair), p, y)


@lru_cache(maxsize=1024)
def _steps_from(start: Cell, board: tuple[str, ...]) -> dict[Cell, int]:
    """The length of the shortest way to each cell that can be reached."""
    floor = {(r, c) for r, row in enumerate(board) for c, letter in enumerate(row) if letter != "#"}
    steps, queue = {start: 0}, [start]
    for r, c in queue:
        for dr, dc in STEPS.values():
            if (cell := (r + dr, c + dc)) in floor and cell not in steps:
                steps[cell] = steps[r, c] + 1
                queue.append(cell)
    return steps
