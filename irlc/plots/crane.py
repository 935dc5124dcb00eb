"""A crane's move, as curves against its limits and as a film."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from irlc.plots.films import Film, film
from irlc.problems.crane import Crane, Move

FRAMES = 50


def plot_move(crane: Crane, move: Move) -> Figure:
    """The load's position, the force and the swing. What the limits allow is shaded."""
    figure, axes = plt.subplots(3, sharex=True, figsize=(6.5, 5.5), layout="constrained")
    curves = {
        "load's position (m)": (move.xx[:, 2], crane.margin),
        "force (N)": (move.force, crane.max_force),
        "swing (rad)": (move.swing, crane.max_swing),
    }
    for ax, (label, (values, limit)) in zip(axes, curves.items(), strict=True):
        ax.axhspan(-limit, limit, color="C2", alpha=0.2, linewidth=0)
        ax.plot(move.tt, values)
        ax.set(ylabel=label, xmargin=0)
    axes[0].axvline(crane.deadline, color="grey", linestyle=":", label="deadline")
    axes[0].legend(loc="lower right")
    axes[0].set_title(
        "The load " + (f"arrives at {move.arrival:.1f} s" if move.arrival < np.inf else "is late")
    )
    axes[-1].set_xlabel("time (s)")
    return figure


def animate_move(crane: Crane, move: Move) -> Film:
    """The move up to the deadline. The swing is drawn five times as large as it is, between its limits."""
    shown = np.linspace(0, np.searchsorted(move.tt, crane.deadline), FRAMES).round().astype(int)
    carriage, lean = move.xx[shown, 0], 5 * crane.cable
    load = carriage - lean * move.swing[shown]
    figure, ax = plt.subplots(figsize=(7, 3), layout="constrained")
    left, right = min(carriage.min(), load.min()) - 3, max(carriage.max(), load.max(), 0) + 3
    ax.set(xlim=(left, right), ylim=(-1.15 * crane.cable, 0.15 * crane.cable), yticks=[])
    ax.set_xlabel("position (m), with the swing drawn 5 times as large")
    ax.axhline(0, color="0.6", linewidth=3)
    ax.axvspan(-crane.margin, crane.margin, color="C2", alpha=0.2, linewidth=0)
    (limits,) = ax.plot([], [], ":", color="grey")
    (cable,) = ax.plot([], [], "s-", color="0.25", markersize=14, markevery=[0])
    (box,) = ax.plot([], [], "s", color="C1", markersize=20)

    def draw(k: int) -> list[Artist]:
        limits.set_data(
            carriage[k] + lean * crane.max_swing * np.r_[-1, 0, 1], crane.cable * np.r_[-1, 0, -1]
        )
        cable.set_data([carriage[k], load[k]], [0, -crane.cable])
        box.set_data([load[k]], [-crane.cable])
        return [limits, cable, box, ax.set_title(f"t = {move.tt[shown[k]]:.0f} s", loc="left")]

    return film(figure, draw, FRAMES)
