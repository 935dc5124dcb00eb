"""A film of the Mars lander."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patches import Polygon

from irlc.models.aliases import Array
from irlc.models.checks import require_positive
from irlc.models.trajectory import as_trajectory
from irlc.plots.control import Path
from irlc.plots.films import Film, require_short
from irlc.problems.mars import MarsLander

# Points (across, up) from between the feet, in units of the lander's height. It is drawn larger than life.
HULL = np.array([(-0.35, 0.3), (-0.4, 0.65), (-0.2, 1), (0.2, 1), (0.4, 0.65), (0.35, 0.3)])
LEGS = np.array([(-0.55, 0), (-0.3, 0.35), (0.3, 0.35), (0.55, 0)])


def animate_landing(trajectory: Path, model: MarsLander, frames: int = 60, fps: float = 12) -> Film:
    """The descent from the side, beside the thrust so far. The flame grows with the thrust."""
    require_positive(frames=frames)
    require_short(frames)
    xx, uu, tt = as_trajectory(trajectory, model.state_size, model.control_size)
    times = np.linspace(tt[0], tt[-1], frames)
    rows = np.column_stack([np.interp(times, tt, column) for column in np.hstack([xx, uu]).T])
    places, velocities, fuel, thrust, tilt = rows[:, :2], rows[:, 2:4], *rows[:, 4:].T

    figure, (sky, gauge) = plt.subplots(1, 2, figsize=(7.5, 4.4), width_ratios=(3, 2), layout="constrained")
    in_view = np.vstack([places, (0, 0)])
    size = 0.07 * (np.ptp(in_view, axis=0).max() or 1)
    (left, bottom), (right, top) = in_view.min(axis=0), in_view.max(axis=0)
    middle, half = (left + right) / 2, 9 * size
    sky.set(xlim=(middle - half, middle + half), ylim=(bottom - size, max(top, 6 * size) + 1.5 * size))
    sky.set(xlabel="downrange (m)", ylabel="altitude (m)", aspect="equal", facecolor="seashell")
    sky.locator_params(nbins=5)
    sky.axhspan(bottom - size, 0, color="rosybrown", zorder=3)
    sky.plot([-size, size], [-size / 12] * 2, color="k", linewidth=3, zorder=4)
    (trail,) = sky.plot([], [], ":", color="C0", zorder=1)
    flame = sky.add_patch(Polygon(HULL, color="darkorange"))
    hull = sky.add_patch(Polygon(HULL, facecolor="0.85", edgecolor="0.2", zorder=5))
    (legs,) = sky.plot([], [], color="0.2", zorder=4)

    for limit in (model.min_thrust, model.max_thrust):
        gauge.axhline(limit / 1000, color="grey", linestyle=":", linewidth=1)
    gauge.set(xlim=tt[[0, -1]], ylim=(0, 1.1 * model.max_thrust / 1000))
    gauge.set(xlabel="time (s)", ylabel="thrust (kN)")
    (needle,) = gauge.plot([], [], color="darkorange", linewidth=2)

    def draw(k: int) -> None:
        def placed(points: Array) -> Array:
            cos, sin = np.cos(tilt[k]), np.sin(tilt[k])
            return places[k] + size * points @ [[cos, -sin], [sin, cos]]

        length = 1.6 * thrust[k] / model.max_thrust
        flame.set_xy(placed(np.array([(-0.2, 0.3), (0, 0.3 - length), (0.2, 0.3)])))
        hull.set_xy(placed(HULL))
        legs.set_data(*placed(LEGS).T)
        trail.set_data(*places[: k + 1].T)
        needle.set_data(times[: k + 1], thrust[: k + 1] / 1000)
        distance, speed = np.hypot(*places[k]), np.hypot(*velocities[k])
        sky.set_title(f"{distance:.0f} m from the pad, at {speed:.1f} m/s", loc="left", fontsize="medium")
        gauge.set_title(f"{fuel[0] - fuel[k]:.1f} kg of fuel burnt", loc="left", fontsize="medium")

    return Film(figure, draw, frames, fps)
