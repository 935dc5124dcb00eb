"""A film of the car on its track."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.patches import Polygon

from irlc.models.checks import require_positive
from irlc.models.trajectory import as_trajectory
from irlc.plots.control import Path, plot_track
from irlc.plots.films import Film, film
from irlc.problems.car import Car, Track

# Points (forwards, left) from the rear axle, in wheelbases.
BODY = np.array([(-0.3, -0.35), (1.1, -0.35), (1.45, 0), (1.1, 0.35), (-0.3, 0.35)]) @ [1, 1j]


def animate_lap(lap: Path, car: Car, track: Track, frames: int = 70, fps: float = 10) -> Film:
    """The car from above, over the curves of its offset, speed and steering angle."""
    require_positive(frames=frames)
    xx, uu, tt = as_trajectory(lap, 4, 2)
    figure, panels = plt.subplot_mosaic(
        "aaa;bcd", figsize=(7.5, 5.6), height_ratios=[3, 1], layout="constrained"
    )
    road = plot_track(track, lap, panels["a"])
    trail = road.lines[-1]
    body = Polygon(np.zeros((len(BODY), 2)), color="C3", zorder=4)
    road.add_artist(body)
    curves = {"offset (m)": track.offset(xx), "speed (m/s)": xx[:, 3], "steering (rad)": uu[:, 0]}
    dots = []
    for panel, (label, values) in zip("bcd", curves.items(), strict=True):
        panels[panel].plot(tt, values)
        panels[panel].set_title(label, loc="left", fontsize="medium")
        panels[panel].set_xlabel("time (s)")
        dots += panels[panel].plot([], [], "o", color="C3")
    rows = np.linspace(0, len(tt) - 1, frames).round().astype(int)

    def draw(k: int) -> list[Artist]:
        row = rows[k]
        east, north, heading, _ = xx[row]
        outline = east + 1j * north + car.wheelbase * BODY * np.exp(1j * heading)
        body.set_xy(np.column_stack([outline.real, outline.imag]))
        trail.set_data(*xx[: row + 1, :2].T)
        for dot, values in zip(dots, curves.values(), strict=True):
            dot.set_data([tt[row]], [values[row]])
        return [trail, body, *dots, road.set_title(f"t = {tt[row]:.1f} s", loc="left", fontsize="medium")]

    return film(figure, draw, frames, fps)
