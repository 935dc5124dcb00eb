"""Capsules that approach the station of `irlc.problems.bounded_linear.docking`, as a film."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from numpy.typing import ArrayLike

from irlc.models.arrays import checked_array
from irlc.plots.films import Film, film


def animate_docking(runs: Mapping[str, tuple[ArrayLike, ArrayLike]]) -> Film:
    """Each run is (xx, uu) under its name. A flame shows the thrust, and a cross a capsule in the station."""
    if not runs:
        raise ValueError("runs must hold at least one pair (xx, uu).")
    N = len(np.asarray(next(iter(runs.values()))[1]))
    paths = np.array([checked_array("xx", xx, (N + 1, 4))[:, :2] for xx, _ in runs.values()])
    thrusts = np.array([checked_array("uu", uu, (N, 2)) for _, uu in runs.values()])
    exhausts = -2.5 * np.pad(thrusts, ((0, 0), (0, 1), (0, 0))) / (np.abs(thrusts).max() or 1)

    figure, ax = plt.subplots(figsize=(7, 4), layout="constrained")
    points = np.vstack([*paths, [0, 0]])
    (left, bottom), (right, top) = points.min(axis=0) - 4, points.max(axis=0) + 4
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal", xlabel="p (m)", ylabel="q (m)")
    ax.axvspan(0, right, color="0.85", label="the station")
    ax.plot(0, 0, "k+", markersize=14)
    flames = [ax.plot([], [], color="gold", linewidth=4)[0] for _ in runs]
    trails = [ax.plot([], [], markevery=[-1], markersize=10, label=name)[0] for name in runs]
    figure.legend(loc="outside upper center", ncols=3)

    def draw(k: int) -> list[Artist]:
        for path, exhaust, flame, trail in zip(paths, exhausts, flames, trails, strict=True):
            flame.set_data(np.column_stack([path[k], path[k] + exhaust[k]]))
            trail.set_data(path[: k + 1].T)
            trail.set_marker("X" if path[k, 0] > 0.01 else "o")
        return [*flames, *trails, ax.set_title(f"t = {k} s", loc="left")]

    return film(figure, draw, N + 1)
