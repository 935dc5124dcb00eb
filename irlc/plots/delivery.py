"""The delivery drone's flights and shifts, as plots and as a film."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from scipy.interpolate import CubicHermiteSpline

from irlc.models.aliases import Array
from irlc.plots.films import Film, film
from irlc.problems.delivery import BATTERY, DEPOT, DT, MAX_THRUST, SHIFT, Leg, Shift, Town

SKY, WALLS, GOLD = "#e8f3fb", ("#d9d4cc", "#cbc6bf"), "#e8a317"
# One line through points (across, up), in metres: a rotor, the arm, and the other rotor.
DRONE = np.array([(-1.6, 0.5), (-0.4, 0.5), (-1, 0.5), (-1, 0), (1, 0), (1, 0.5), (0.4, 0.5), (1.6, 0.5)])
TOUR_FRAMES, SKIP_FRAMES = 40, 20


def plot_legs(legs: Sequence[Leg], town: Town) -> Figure:
    """The flights of `fly_route`, with a dot for each step, above the speed and the thrust."""
    figure, (street, ax) = plt.subplots(2, figsize=(8, 6.4), height_ratios=(3, 1), layout="constrained")
    _draw_town(street, town)
    for k, leg in enumerate(legs):
        street.plot(*_path(leg, leg.duration).T, color=f"C{k % 10}", linewidth=1.2)
        street.plot(*leg.xx[:, :2].T, ".", color=f"C{k % 10}")
        if not leg.arrived:
            street.plot(*leg.xx[-1, :2], "X", color="C3", markersize=11)
    arrivals = sum(leg.arrived for leg in legs)
    street.set_title(f"{arrivals} of {len(legs)} legs arrive, with {_conditions(town)}")

    thrusts = np.hypot(*np.vstack([leg.uu for leg in legs]).T)
    speeds = np.hypot(*np.vstack([leg.xx[:-1, 2:] for leg in legs]).T)
    tt = DT * np.arange(len(thrusts) + 1)
    ax.stairs(thrusts, tt, baseline=None, color="C1", label="thrust (N)")
    ax.plot(tt[:-1], speeds, color="C0", label="speed (m/s)")
    ax.axhline(MAX_THRUST, color="0.4", linestyle=":", label="largest thrust")
    ax.set(xlabel="time (s)", xlim=(0, tt[-1]), ylim=(0, None))
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def plot_stops(shift: Shift) -> Figure:
    """Where the drone stopped and when, with the pads in the order of their mean fares."""
    figure, ax = plt.subplots(figsize=(8, 4), layout="constrained")
    order = np.argsort(shift.town.fares, kind="stable")
    pads, fares, _, _, times, rescued = map(np.array, zip(*shift.stops, strict=True))
    rows = order.argsort()[pads]
    ax.plot(times, rows, color="0.75", linewidth=1, zorder=0)
    ax.scatter(times, rows, s=12 + 5 * fares, color=GOLD, edgecolors="0.3", label="stop, sized by its fare")
    ax.scatter(times[rescued], rows[rescued], s=90, color="C3", marker="X", label="rescue")
    names = [f"pad {pad}: {shift.town.fares[pad]:g}" if pad != DEPOT else "depot" for pad in order]
    ax.set_yticks(range(len(order)), names)
    ax.set(xlabel="time (s)", ylabel="mean fare", title=f"The shift earns {shift.earnings:g}")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def animate_shift(shift: Shift) -> Film:
    """A shift of `fly_shift`: its first tour, the middle in fast forward, and its last whole tour.

    Each pad shows the mean of what it has paid so far, which is all that the agent can know of its fare.
    """
    if not shift.legs:
        raise ValueError("This shift has no flights to film. Use `plot_stops` for one with the autopilot.")
    town, stops = shift.town, shift.stops
    figure, (street, ax) = plt.subplots(2, figsize=(8, 6), height_ratios=(4, 1), layout="constrained")
    _draw_town(street, town)
    sign = {"boxstyle": "round,pad=0.25", "edgecolor": "0.5"}
    signs = [
        street.text(x, y - 1.9, "", ha="center", va="center", bbox=sign, zorder=4.5) for x, y in town.pads[1:]
    ]
    street.set_xlabel(
        "A sign shows the mean of what its pad has paid. It is gold once this tour has been there."
    )
    (trail,) = street.plot([], [], color="C0", linewidth=1.5, alpha=0.7, zorder=4)
    (jet,) = street.plot([], [], color="C1", linewidth=4, alpha=0.7, solid_capstyle="round", zorder=5)
    (drone,) = street.plot([], [], color="0.1", linewidth=2.5, solid_capstyle="round", zorder=6)
    left, top = street.get_xlim()[0] + 1, street.get_ylim()[1] - 2
    street.add_patch(Rectangle((left, top), 8, 1.2, facecolor="white", edgecolor="0.3"))
    charge = Rectangle((left, top), 8, 1.2)
    street.add_patch(charge)
    street.text(left + 8.5, top + 0.55, "battery", va="center")

    departures = np.array([stop.time for stop in stops])
    earned = np.cumsum([town.fares[stop.pad] * bool(stop.fare) for stop in stops])
    (curve,) = ax.plot([], [], color=GOLD, linewidth=2, drawstyle="steps-post")
    ax.set(xlim=(0, SHIFT), ylim=(0, 1.1 * max(earned[-1], 1)), xlabel="time (s)", ylabel="earnings")
    schedule = _schedule(shift)

    def draw(frame: int) -> None:
        time, caption = schedule[frame]
        k = int(np.searchsorted(departures, time, side="right")) - 1
        start = max(i for i in range(k + 1) if stops[i].pad == DEPOT)
        k_leg = min(k, len(shift.legs) - 1)
        leg = shift.legs[k_leg]
        flown = min(time - departures[k_leg], leg.duration)
        path = np.vstack(
            [*(_path(past, past.duration) for past in shift.legs[start:k_leg]), _path(leg, flown)]
        )
        trail.set_data(*path.T)

        u = leg.uu[min(int(flown / DT), len(leg.uu) - 1)] if len(leg.uu) else np.zeros(2)
        tilt = np.arctan2(*u) / 2  # half the thrust's angle, so that a dive does not look like a tumble
        turn = np.array([[np.cos(tilt), -np.sin(tilt)], [np.sin(tilt), np.cos(tilt)]])
        drone.set_data(*(path[-1] + DRONE @ turn).T)
        jet.set_data(*np.array([path[-1], path[-1] - 2.5 * u / MAX_THRUST]).T)
        share = (stops[k_leg].battery - flown) / BATTERY
        charge.set(width=8 * share, color="C2" if share > 0.2 else "C3")

        for pad, text in enumerate(signs, 1):
            paid = [stop.fare for stop in stops[: k + 1] if stop.pad == pad and stop.fare]
            served = any(stop.pad == pad for stop in stops[start : k + 1])
            text.set_text(f"{np.mean(paid):.0f}" if paid else "?")
            text.set_bbox(sign | {"facecolor": GOLD if served else "white"})
        curve.set_data([*departures[: k + 1], time], [*earned[: k + 1], earned[k]])
        rescues = sum(stop.rescued for stop in stops[: k + 1])
        street.set_title(f"{caption}, {time:.0f} s", loc="left")
        street.set_title(f"earnings {earned[k]:g}, rescues {rescues}", loc="right")

    street.text(0.99, 0.965, _conditions(town), transform=street.transAxes, ha="right", va="top")
    return film(figure, draw, len(schedule), fps=8)


def _schedule(shift: Shift) -> list[tuple[float, str]]:
    """The time and the caption of each frame."""
    at_depot = [k for k, stop in enumerate(shift.stops) if stop.pad == DEPOT]

    def tour(start: int, end: int) -> Array:
        landing = shift.stops[end - 1].time + shift.legs[end - 1].duration
        return np.linspace(shift.stops[start].time, landing, TOUR_FRAMES)

    first, last = tour(*at_depot[:2]), tour(*at_depot[-2:])
    between = np.linspace(first[-1], last[0], SKIP_FRAMES + 2)[1:-1]
    parts = {"First tour": first, "Fast forward": between, "Last tour": last}
    return [(time, caption) for caption, times in parts.items() for time in times]


def _path(leg: Leg, seconds: float) -> Array:
    """Positions during the first seconds of a leg, also between its steps."""
    if not len(leg.uu):
        return leg.xx[:, :2]
    spline = CubicHermiteSpline(DT * np.arange(len(leg.xx)), leg.xx[:, :2], leg.xx[:, 2:])
    return spline(np.linspace(0, seconds, 2 + int(10 * seconds)))


def _draw_town(ax: Axes, town: Town) -> None:
    (left, _), (right, top) = town.pads.min(axis=0) - 5, town.pads.max(axis=0) + np.array([5, 7])
    ax.set(xlim=(left, right), ylim=(-1, top), aspect="equal", facecolor=SKY, xticks=[], yticks=[])
    ax.axhspan(-1, 0, color="0.45")
    windows = []
    for k, (x, y) in enumerate(town.pads[1:]):
        ax.add_patch(Rectangle((x - 2.3, 0), 4.6, y + 2, color=WALLS[k % 2], zorder=0))
        windows += [(x + side, height) for side in (-1.1, 1.1) for height in np.arange(y - 4.5, 1, -2.5)]
    ax.plot(*np.reshape(windows, (-1, 2)).T, "s", color="#f4f1ec", markersize=6, zorder=1)
    across, up = town.pads.T
    ax.hlines(up - 0.4, across - 1.6, across + 1.6, colors=["C2"] + ["0.3"] * (len(up) - 1), linewidth=4)
    sign = {"boxstyle": "round,pad=0.25", "facecolor": "C2", "edgecolor": "none"}
    ax.text(across[DEPOT], up[DEPOT] - 1.7, "depot", color="white", ha="center", va="center", bbox=sign)


def _conditions(town: Town) -> str:
    return f"mass {town.mass:.2f} kg, wind {abs(town.wind):.1f} m/s {'→' if town.wind >= 0 else '←'}"
