"""Matches of the repeated prisoner's dilemma as a film."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from irlc.plots.films import Film, film

COLOURS = {"cooperates": "#a6c8f4", "defects": "#c0392b"}


def animate_matches(matches: Mapping[str, ArrayLike], frames: int = 20, fps: float = 5) -> Film:
    """A strip for each named match, with a row for each player. A match is what `sample_match` gives."""
    if not matches or not all(np.ndim(m) == 1 and np.isin(m, range(4)).all() for m in matches.values()):
        raise ValueError("Each match must list its rounds' outcomes, as numbers from 0 to 3.")
    size = (8, 0.8 + 0.85 * len(matches))
    figure, axes = plt.subplots(len(matches), figsize=size, sharex=True, squeeze=False, layout="constrained")
    moves = [np.array(np.divmod(outcomes, 2)) for outcomes in map(np.asarray, matches.values())]
    palette = ListedColormap(list(COLOURS.values()))
    for ax, name, strip in zip(axes.flat, matches, moves, strict=True):
        ax.imshow(strip, cmap=palette, vmin=0, vmax=1, aspect="auto", interpolation="nearest")
        ax.axhline(0.5, color="white")
        ax.set_yticks([])
        ax.set_title(name, loc="left", fontsize="medium")
    axes[-1, 0].set_xlabel("Round")
    key = [Patch(color=colour, label=move) for move, colour in COLOURS.items()]
    figure.legend(handles=key, loc="outside upper right", ncols=2, frameon=False)

    def draw(k: int) -> None:
        for ax, strip in zip(axes.flat, moves, strict=True):
            rounds = strip.shape[1]
            ax.images[0].set_data(np.where(np.arange(rounds) < rounds * (k + 1) / frames, strip, np.nan))

    return film(figure, draw, frames, fps)
