"""Values and policies on a grid.

`tiles` is the map, a list of rows of letters: S is a start; H (hole), C (cliff) and # (wall) are drawn dark;
G (goal) and T (terminal) are labelled; any other letter is plain ground. Squares are numbered row by row.
"""

from collections.abc import Collection, Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from irlc.plots.films import Film
from irlc.problems.grid import MOVES, grid_shape

Values = ArrayLike | Mapping[int, float]
Choice = int | Collection[int] | None

BLOCKED, FINAL = "HC#", "GT"
TRAIL = 20  # steps
MAX_LABELLED_SIDE = 16  # beyond this, numbers and letters are too small to read


def value_map(
    values: Values, tiles: Sequence[str], *, decimals: int = 2, title: str = "", ax: Axes | None = None
) -> Axes:
    """Colour each square by its value, and print the value, or on a large map add a colour bar.

    `values` is {square: value}, or an array with one entry per square. Squares without a value stay blank.
    """
    grid = _as_grid(values, tiles)
    ax = _draw_ground(grid, tiles, title, ax)
    if max(grid.shape) > MAX_LABELLED_SIDE:
        ax.figure.colorbar(ax.images[0], ax=ax, shrink=0.8)
        return ax
    size = min(11, 60 / max(grid.shape))
    for (row, column), value in np.ndenumerate(grid):
        if tiles[row][column] not in BLOCKED and not np.isnan(value):
            ax.text(column, row, f"{value:z.{decimals}f}", ha="center", va="center", size=size)
    return ax


def policy_map(
    actions: Sequence[Choice] | Mapping[int, Choice] | NDArray,
    tiles: Sequence[str],
    *,
    values: Values | None = None,
    moves: Sequence[tuple[int, int]] = MOVES,
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Draw an arrow for the action in each square, or several for a collection of tied actions.

    Action u points along `moves[u]`, in (rows, columns): by default left, down, right, up. The squares
    are coloured by `values`, if given.
    """
    height, width = grid_shape(tiles)
    if not isinstance(actions, Mapping):
        if len(actions) != height * width:
            raise ValueError(f"The map has {height * width} squares, but there are {len(actions)} actions.")
        actions = dict(enumerate(actions))
    arrows = []
    for square, letter in enumerate("".join(tiles)):
        choice = actions.get(square)
        if choice is None or letter in BLOCKED + FINAL:
            continue
        for u in choice if isinstance(choice, Collection) else [choice]:
            if u not in range(len(moves)):
                raise ValueError(f"Square {square} has action {u!r}, but actions are 0 to {len(moves) - 1}.")
            arrows.append((*divmod(square, width), *moves[int(u)]))
    ax = _draw_ground(_as_grid({} if values is None else values, tiles), tiles, title, ax)
    row, column, down, right = np.reshape(arrows, (-1, 4)).T
    ax.quiver(column, row, right, down, angles="xy", units="xy", scale_units="xy", scale=2.4, width=0.045)
    return ax


def animate_walk(
    squares: Sequence[int],
    tiles: Sequence[str],
    values: ArrayLike | None = None,
    captions: Sequence[str] | None = None,
    fps: float = 5,
) -> Film:
    """A walker on `squares[k]` in frame k, with `captions[k]` above the map.

    `values` colours the squares: one entry per square, or such a row for each frame.
    """
    height, width = grid_shape(tiles)
    frames = len(squares)
    if not all(square in range(height * width) for square in squares):
        raise ValueError(f"The squares of this map are 0 to {height * width - 1}, but the walk leaves them.")
    if captions is not None and len(captions) != frames:
        raise ValueError(f"The walk has {frames} frames, but there are {len(captions)} captions.")
    table = np.full(height * width, np.nan) if values is None else np.asarray(values, dtype=float)
    varies = table.shape in {(frames, height * width), (frames, height, width)}
    grids = np.array([_as_grid(row, tiles) for row in (table if varies else [table] * frames)])

    size = np.clip(0.6 * width, 4.5, 8)
    figure, ax = plt.subplots(
        figsize=(size, np.clip(size * height / width + 0.4, 1.6, 6)), layout="constrained"
    )
    _draw_ground(np.fmax.reduce(np.abs(grids), initial=0), tiles, "", ax)  # one scale for all frames
    rows, columns = np.divmod(squares, width)
    (trail,) = ax.plot([], [], color="C1", linewidth=3, alpha=0.5)
    (walker,) = ax.plot(
        [], [], "o", color="C1", markeredgecolor="k", markersize=min(18, 200 / max(height, width))
    )

    def draw(k: int) -> None:
        recent = slice(max(k - TRAIL, 0), k + 1)
        x, y = columns[recent].astype(float), rows[recent].astype(float)
        jumps = 1 + np.flatnonzero(np.hypot(np.diff(x), np.diff(y)) > 1.5)  # as to the start of an episode
        start = jumps.max(initial=0)
        trail.set_data(x[start:], y[start:])
        walker.set_data(x[-1:], y[-1:])
        ax.images[0].set_data(grids[k])
        ax.set_title(captions[k] if captions else f"step {k}", loc="left", fontsize="medium")

    return Film(figure, draw, frames, fps)


def _as_grid(values: Values, tiles: Sequence[str]) -> NDArray:
    height, width = grid_shape(tiles)
    if isinstance(values, Mapping):
        values = [values.get(square, np.nan) for square in range(height * width)]
    grid = np.asarray(values, dtype=float)
    if grid.shape not in {(height * width,), (height, width)}:
        raise ValueError(f"The map is {height}×{width}, but the values have shape {grid.shape}.")
    return grid.reshape(height, width)


def _draw_ground(grid: NDArray, tiles: Sequence[str], title: str, ax: Axes | None) -> Axes:
    height, width = grid.shape
    if ax is None:
        _, ax = plt.subplots(figsize=(4.5, np.clip(4.5 * height / width, 2, 7)), layout="constrained")
    letters = np.array([list(row) for row in tiles])
    blocked = np.isin(letters, list(BLOCKED))
    # Zero is white whether the values are costs or rewards; pale colours keep black text readable.
    reach = np.abs(grid[np.isfinite(grid) & ~blocked]).max(initial=0) or 1
    ax.imshow(np.ma.array(grid, mask=blocked), cmap="RdBu_r", vmin=-reach, vmax=reach, alpha=0.65)
    ax.imshow(np.where(blocked[..., None], (0.2, 0.22, 0.26, 1.0), 0.0))
    if max(height, width) <= MAX_LABELLED_SIDE:
        ax.hlines(np.arange(height - 1) + 0.5, -0.5, width - 0.5, color="0.7", linewidth=0.6)
        ax.vlines(np.arange(width - 1) + 0.5, -0.5, height - 0.5, color="0.7", linewidth=0.6)
        for row, column in np.argwhere(np.isin(letters, list("S" + FINAL))):
            ax.text(column - 0.45, row - 0.43, letters[row, column], va="top", size=7, weight="bold")
    ax.set(title=title, xticks=[], yticks=[])
    return ax
