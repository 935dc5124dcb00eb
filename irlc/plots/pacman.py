"""A film of Pacman, who follows a policy until he wins, is caught, or runs out of rounds."""

from collections.abc import Callable, Sequence
from itertools import count, product
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, Polygon, Wedge
from numpy.typing import NDArray

from irlc.models.checks import check_counts
from irlc.plots.films import Film
from irlc.problems.pacman import LOST, STEPS, WON, Pacman, Scene

NIGHT, WALL, YELLOW, CREAM = "#0b0b1e", "#3d5afe", "#ffd60a", "#ffe8d6"
GHOST_COLOURS = ("#ff4d4d", "#4dd9ff", "#ff9ff3", "#ffa94d", "#69db7c", "#b197fc")
ENDINGS = {WON: "Pacman wins", LOST: "Pacman is caught"}
FRAMES = 90  # rounds share about this many frames
ROUNDS_PER_SECOND = 3

# A ghost's outline as (right, down): a dome, and then a ragged hem.
_DOME = [(0.36 * np.cos(angle), -0.36 * np.sin(angle)) for angle in np.linspace(0, np.pi, 15)]
GHOST = np.array(
    _DOME + [(right, 0.38 - 0.13 * (i % 2)) for i, right in enumerate(np.linspace(-0.36, 0.36, 7))]
)
EYES = np.array([(-0.14, -0.06), (0.14, -0.06)])


class Round(NamedTuple):
    before: Scene
    after: Scene
    facing: tuple[int, int]
    caption: str


def animate_games(
    game: Pacman, policy: Callable[[int, int], str], rng: np.random.Generator, games: int = 1
) -> Film:
    """Play that many games, one after another, with u = policy(x, k). `rng` moves the ghosts."""
    check_counts(games=games)
    rounds = [
        step._replace(caption=f"Game {i + 1}: {step.caption}") if games > 1 else step
        for i in range(games)
        for step in _play(game, policy, rng)
    ]
    per_round = int(np.clip(FRAMES // len(rounds), 1, 5))

    height, width = len(game.board) + 2, len(game.board[0]) + 2
    inches = min(0.65, 7.5 / max(height, width))  # per cell
    figure = plt.figure(figsize=(width * inches, (height + 0.7) * inches), facecolor=NIGHT)
    ax = figure.add_axes((0, 0, 1, 1), xlim=(-1.5, width - 1.5), ylim=(height - 1.5, -2.2))
    ax.set_axis_off()
    _draw_walls(ax, game.board, points=72 * inches)
    caption = ax.text(width / 2 - 1.5, -1.7, "", color=CREAM, size=min(13, 3 * width * inches))
    caption.set(ha="center", va="center", weight="bold")
    (pellets,) = ax.plot([], [], "o", color=CREAM, markersize=15 * inches, zorder=0.5)
    ax.add_patch(pacman := Wedge((0, 0), 0.4, 30, -30, color=YELLOW))
    ghosts = [_add_ghost(ax, colour) for colour in GHOST_COLOURS[: len(rounds[0].before.ghosts)]]

    def draw(frame: int) -> None:
        before, after, (down, right), text = rounds[frame // per_round]
        done = (frame % per_round + 1) / per_round
        start, end = (np.fliplr([scene.pacman, *scene.ghosts]) for scene in (before, after))
        places = start + done * (end - start)
        heading, mouth = np.degrees(np.arctan2(down, right)), 38 if frame % 4 < 2 else 12
        pacman.set(center=places[0], theta1=heading + mouth, theta2=heading - mouth)
        pacman.set_color("0.45" if text.endswith(ENDINGS[LOST]) else YELLOW)
        for move, place, gaze in zip(ghosts, places[1:], (end - start)[1:], strict=True):
            move(place, gaze)
        rows, columns = np.reshape((after if done > 0.7 else before).pellets, (-1, 2)).T
        pellets.set_data(columns, rows)
        caption.set_text(text)

    return Film(figure, draw, per_round * len(rounds), fps=ROUNDS_PER_SECOND * per_round)


def _play(game: Pacman, policy: Callable[[int, int], str], rng: np.random.Generator) -> list[Round]:
    """One game, with a pause before it and a longer one after."""
    x, scene, facing = game.start, game.scene(game.start), STEPS["east"]
    rounds = [Round(scene, scene, facing, "Ready")]
    for k in range(game.N):
        u = policy(x, k)
        if u not in game.A(x, k):
            raise ValueError(f"The policy chose {u!r} at stage {k}, but Pacman's actions are {game.A(x, k)}.")
        crowds = list(game.P(x, u, k))  # all are equally likely
        w = crowds[rng.integers(len(crowds))]
        facing = facing if u == "stay" else STEPS[u]
        rounds.append(Round(scene, scene := game.scene_after(x, u, w), facing, f"Round {k + 1} of {game.N}"))
        if (x := game.f(x, u, w, k)) in ENDINGS:
            break
    return rounds + [Round(scene, scene, facing, ENDINGS.get(x, "Time is up"))] * 2


def _draw_walls(ax: Axes, board: Sequence[str], points: float) -> None:
    """Join neighbouring wall cells by hollow lines. `points` is the width of a cell."""
    is_wall = np.pad([[letter == "#" for letter in row] for row in board], 1, constant_values=True)
    walls = {(column - 1, row - 1) for row, column in np.argwhere(is_wall).tolist()}
    strokes: list[tuple[float, float]] = []
    for (x, y), (right, down) in product(walls, [(1, 0), (0, 1)]):
        if (x - right, y - down) not in walls:  # a straight wall starts here, or a lone cell
            length = next(n for n in count(1) if (x + n * right, y + n * down) not in walls) - 1
            if length or not walls & {(x + down, y + right), (x - down, y - right)}:
                strokes += [(x, y), (x + length * right + 0.001, y + length * down), (np.nan, np.nan)]
    xx, yy = np.transpose(strokes)
    for colour, thickness in ((WALL, 0.5 * points), (NIGHT, 0.34 * points)):
        ax.plot(xx, yy, color=colour, linewidth=thickness, solid_capstyle="round", snap=False, zorder=0)


def _add_ghost(ax: Axes, colour: str) -> Callable[[NDArray, NDArray], None]:
    """Returns a function that puts the ghost in a place, looking in a direction."""
    body = Polygon(GHOST, color=colour)
    whites = [Circle((0, 0), 0.1, color="white") for _ in EYES]
    pupils = [Circle((0, 0), 0.045, color=NIGHT) for _ in EYES]
    for patch in (body, *whites, *pupils):
        ax.add_patch(patch)

    def move(place: NDArray, gaze: NDArray) -> None:
        body.set_xy(GHOST + place)
        for white, pupil, eye in zip(whites, pupils, EYES + place, strict=True):
            white.set_center(eye)
            pupil.set_center(eye + 0.05 * gaze)

    return move
