"""A film of an electric taxi's shift."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon, Rectangle

from irlc.plots.films import Film

COLOURS = {"drive": "C1", "charge": "C2", "wait": "0.6"}
FRAMES_PER_HOUR = 4

# The taxi's outlines, in hours and in heights of the road's panel.
BODY = np.array([(-5, 1), (-5, 3.6), (-3.2, 3.9), (-2.2, 6.2), (1.6, 6.2), (2.9, 3.9), (5, 3.3), (5, 1)]) / 10
WINDOW = np.array([(-2.5, 4), (-1.8, 5.6), (1.3, 5.6), (2.2, 4)]) / 10
WHEELS = np.array([-0.3, 0.3])


def animate_shift(
    demand: Sequence[float],
    prices: Sequence[float],
    capacity: int,
    states: Sequence[int],
    actions: Sequence[str],
    ending: str = "The shift is over",
) -> Film:
    """The taxi goes through the hours: its battery holds `states[k]`, and it does `actions[k]`."""
    N = len(actions)
    if not N or (len(demand), len(prices), len(states)) != (N, N, N + 1):
        raise ValueError("A shift of N ≥ 1 actions needs N demands, N prices and N + 1 states.")
    if unknown := set(actions) - set(COLOURS):
        raise ValueError(f"A taxi can drive, charge or wait, but not {sorted(unknown, key=str)}.")
    figure, (road, battery, market) = plt.subplots(
        3, figsize=(7, 4.2), sharex=True, height_ratios=[1, 4, 2], layout="constrained"
    )
    _draw_market(market, demand, prices)
    road.set(xlim=(-0.6, N + 0.6), ylim=(-0.1, 0.9))
    road.set_axis_off()
    road.axhline(-0.02, color="0.3")
    road.add_patch(body := Polygon(BODY, facecolor="gold", edgecolor="0.2"))
    road.add_patch(window := Polygon(WINDOW, color="lightcyan"))
    road.add_patch(gauge := Rectangle((0, 0.72), 0, 0.12, color="C2"))
    road.add_patch(casing := Rectangle((0, 0.72), 0.8, 0.12, fill=False, edgecolor="0.2"))
    (wheels,) = road.plot([], [], "o", color="0.15", markersize=7)
    battery.set(ylim=(-0.5, capacity + 0.5), ylabel="units in the battery")
    battery.yaxis.get_major_locator().set_params(integer=True)
    hours = [battery.plot([], [], color=COLOURS[u], linewidth=3, solid_capstyle="round")[0] for u in actions]
    for u in dict.fromkeys(actions):
        battery.plot([], [], color=COLOURS[u], linewidth=3, label=u)
    battery.legend(loc="lower left", ncols=3, frameon=False)

    def draw(frame: int) -> None:
        now = frame / FRAMES_PER_HOUR
        for k, line in enumerate(hours):
            times = [k, min(now, k + 1)] if now > k else []
            line.set_data(times, np.interp(times, range(N + 1), states))
        body.set_xy(BODY + np.array([now, 0]))
        window.set_xy(WINDOW + np.array([now, 0]))
        wheels.set_data(WHEELS + now, [0.1, 0.1])
        gauge.set(x=now - 0.4, width=0.8 * np.interp(now, range(N + 1), states) / capacity)
        casing.set_x(now - 0.4)
        road.set_title(f"Hour {int(now)}: {actions[int(now)]}" if now < N else ending, loc="left")

    return Film(figure, draw, N * FRAMES_PER_HOUR + 1, fps=2 * FRAMES_PER_HOUR)


def _draw_market(ax: Axes, demand: Sequence[float], prices: Sequence[float]) -> None:
    middles = np.arange(len(demand)) + 0.5
    ax.bar(middles, demand, color="C0", alpha=0.4)
    for middle, price in zip(middles, prices, strict=True):
        ax.text(middle, 1.08, f"{price:.3g}", ha="center", size="small")
    ax.text(-0.5, 1.08, "price", size="small")
    ax.set(ylim=(0, 1.35), yticks=[0, 1], xlabel="hour", ylabel="demand")
