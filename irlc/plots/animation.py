"""Trajectories as films, for `irlc.plots.films.play`. The last frame shows the whole motion at once."""

from collections.abc import Callable, Mapping

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from irlc.models.aliases import Array
from irlc.models.checks import require_positive
from irlc.models.trajectory import as_trajectory
from irlc.plots.control import Path
from irlc.plots.films import Film, require_short
from irlc.problems.cart_pole import CartPole
from irlc.problems.pendulum import Pendulum

POSES = 60  # in the still picture

Shape = Callable[[Array], ArrayLike | Mapping[str, ArrayLike]]


def animate(trajectory: Path, shape: Shape, fps: float = 25) -> Film:
    """Any model in real time. `shape(x)` gives the points (across, up) of a line that draws the state x.

    For several parts, it gives a dictionary of such lines. The first line's last point leaves a trail.
    """
    require_positive(fps=fps)
    xx, _, tt = as_trajectory(trajectory, np.shape(trajectory[0])[-1], np.shape(trajectory[1])[-1])
    frames = round((tt[-1] - tt[0]) * fps) + 1
    require_short(frames)
    times = np.linspace(tt[0], tt[-1], frames)
    poses = [_lines(shape(x)) for x in np.column_stack([np.interp(times, tt, state) for state in xx.T])]
    if any(len(pose) != len(poses[0]) for pose in poses):
        raise ValueError("shape(x) must give the same parts in every state")
    tips = np.array([pose[0][-1] for pose in poses])

    points = np.vstack([line for pose in poses for line in pose])
    margin = 0.12 * (np.ptp(points, axis=0).max() or 1)
    (left, bottom), (right, top) = points.min(axis=0) - margin, points.max(axis=0) + margin
    width = np.clip(3.4 * (right - left) / (top - bottom), 3, 9)
    figure, ax = plt.subplots(figsize=(width, 3.6), layout="constrained")
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    still = [line for pose in poses[:: 1 + frames // POSES] for line in pose]
    strobe = LineCollection(still, colors="C0", alpha=np.linspace(0.15, 0.5, len(still)), zorder=1)
    ax.add_collection(strobe)
    (trail,) = ax.plot([], [], color="C1", linewidth=1, alpha=0.6)
    parts = [ax.plot([], [], "o-", color="0.3" if i else "C0", linewidth=3)[0] for i in range(len(poses[0]))]

    def draw(k: int) -> list[Artist]:
        strobe.set_visible(k == frames - 1)
        trail.set_data(*tips[: k + 1].T)
        for part, line in zip(parts, poses[k], strict=True):
            part.set_data(*line.T)
        return [strobe, trail, *parts, ax.set_title(f"t = {times[k]:.2f} s", loc="left", fontsize="medium")]

    return Film(figure, draw, frames, fps)


def _lines(drawing: ArrayLike | Mapping[str, ArrayLike]) -> list[Array]:
    problem = "shape(x) must give finite points (across, up), or a dictionary of such lines, but gave"
    try:
        parts = drawing.values() if isinstance(drawing, Mapping) else [drawing]
        lines = [np.array(part, dtype=float, ndmin=2) for part in parts]
    except (TypeError, ValueError) as error:
        raise ValueError(f"{problem} {drawing!r}") from error
    if not lines or not all(
        line.shape[1:] == (2,) and line.size and np.isfinite(line).all() for line in lines
    ):
        raise ValueError(f"{problem} {drawing!r}")
    return lines


def animate_pendulum(trajectory: Path, model: Pendulum, fps: float = 25) -> Film:
    """The pendulum in real time, with the trail of its tip."""
    return animate(as_trajectory(trajectory, 2, 1), lambda x: _rod(0, x[0], model.l), fps)


def animate_cart_pole(trajectory: Path, model: CartPole, fps: float = 25) -> Film:
    """The cart and its pole in real time, with the trail of the tip."""

    def shape(x: Array) -> dict[str, ArrayLike]:
        return {"pole": _rod(x[0], x[2], model.l), "cart": [(x[0] - model.l / 4, 0), (x[0] + model.l / 4, 0)]}

    return animate(as_trajectory(trajectory, 4, 1), shape, fps)


def _rod(position: float, theta: float, length: float) -> list[tuple[float, float]]:
    return [(position, 0), (position + length * np.sin(theta), length * np.cos(theta))]
