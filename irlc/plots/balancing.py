"""Episodes of Gymnasium's CartPole as a film."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from numpy.typing import ArrayLike

from irlc.plots.films import Film, film

TRACK = 2.4  # from the middle to either end
FRAMES = 60


def animate_balancing(episodes: Mapping[str, ArrayLike]) -> Film:
    """One track for each labelled episode, whose rows are (position, velocity, angle, angular velocity).

    A cart turns grey once its episode has ended, if another goes on.
    """
    paths = [np.asarray(states, dtype=float) for states in episodes.values()]
    if not paths or any(path.shape[1:] != (4,) or not path.size for path in paths):
        raise ValueError("Give at least one episode, each with rows of CartPole's four numbers.")
    figure, axes = plt.subplots(
        len(paths), figsize=(6.4, 1.9 * len(paths)), squeeze=False, layout="constrained"
    )
    parts = []
    for ax in axes.flat:
        ax.plot([-TRACK, TRACK], [-0.12, -0.12], "|-", color="0.5", markersize=12)
        ax.set(xlim=(-TRACK - 0.3, TRACK + 0.3), ylim=(-0.25, 1.1), aspect="equal")
        ax.set_axis_off()
        parts.append((ax, *ax.plot([], [], linewidth=15), *ax.plot([], [], linewidth=4)))
    longest = max(map(len, paths))
    # The film starts slowly, since an untrained policy falls within some twenty steps.
    steps = np.unique(((longest - 1) * np.linspace(0, 1, FRAMES) ** 1.7).round().astype(int))

    def draw(k: int) -> list[Artist]:
        changed: list[Artist] = []
        for (ax, cart, pole), label, path in zip(parts, episodes, paths, strict=True):
            t, over = min(steps[k], len(path) - 1), steps[k] >= len(path)
            x, _, angle, _ = path[t]
            cart.set(data=([x - 0.15, x + 0.15], [0, 0]), color="0.6" if over else "C0")
            pole.set(data=([x, x + np.sin(angle)], [0, np.cos(angle)]), color="0.6" if over else "C1")
            title = f"{label}: over after {t + 1} steps" if over else f"{label}: step {t + 1}"
            changed += [cart, pole, ax.set_title(title, loc="left")]
        return changed

    return film(figure, draw, len(steps), fps=10)
