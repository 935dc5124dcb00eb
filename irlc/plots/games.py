"""Figures of games: payoffs against a mixed strategy, strategies over time, and tic-tac-toe boards."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike


def plot_action_payoffs(
    U: ArrayLike,
    actions: Sequence[str],
    xlabel: str,
    mark: float | None = None,
    ax: Axes | None = None,
    mark_name: str = "equilibrium",
) -> Axes:
    """One line per row of U: its expected payoff, against the probability of the second of two columns."""
    payoffs = np.asarray(U, dtype=float)
    if payoffs.shape != (len(actions), 2):
        raise ValueError(f"U needs one row per action and two columns, not the shape {payoffs.shape}.")
    ax = ax or plt.subplots(layout="constrained")[1]
    for name, ends in zip(actions, payoffs, strict=True):
        ax.plot([0, 1], ends, label=name)
    if mark is not None:
        ax.axvline(mark, color="black", linestyle=":", label=f"{mark_name}: {mark:.3g}")
    ax.set(xlabel=xlabel, ylabel="Expected payoff", xlim=(0, 1))
    ax.legend()
    return ax


def plot_simplex(paths: Mapping[str, ArrayLike], actions: Sequence[str], ax: Axes | None = None) -> Axes:
    """Paths of mixed strategies over three actions, each of shape (rounds, 3). A dot marks the end."""
    corners = np.array([[0, 0], [1, 0], [0.5, np.sqrt(3) / 2]])
    ax = ax or plt.subplots(layout="constrained")[1]
    ax.fill(*corners.T, facecolor="none", edgecolor="grey")
    for corner, name, shift in zip(corners, actions, [-12, -12, 5], strict=True):
        ax.annotate(name, corner, xytext=(0, shift), textcoords="offset points", ha="center")
    for label, path in paths.items():
        strategies = np.asarray(path, dtype=float)
        if strategies.ndim != 2 or strategies.shape[1] != 3:
            raise ValueError(f"The path {label!r} needs the shape (rounds, 3), not {strategies.shape}.")
        ax.plot(*(strategies @ corners).T, linewidth=1, marker="o", markevery=[-1], label=label)
    ax.set_aspect("equal")
    ax.set_axis_off()
    ax.legend(loc="upper left", frameon=False, fontsize="small")
    return ax


def plot_board(board: str, values: Mapping[int, float] | None = None, ax: Axes | None = None) -> Axes:
    """A tic-tac-toe board. `values[cell]` is the value, to X, of the game after a move to that cell."""
    if len(board) != 9:
        raise ValueError(f"A board is nine characters, not {board!r}.")
    outcomes = {1: ("X wins", "#f4b6a6"), 0: ("draw", "#dddddd"), -1: ("O wins", "#a6c8f4")}
    ax = ax or plt.subplots(layout="constrained")[1]
    for cell, mark in enumerate(board):
        row, column = divmod(cell, 3)
        text, colour, size = mark.strip("."), "white", 28
        if values is not None and cell in values:
            (text, colour), size = outcomes[int(np.sign(values[cell]))], 10
        ax.bar(column, 1, width=1, bottom=2 - row, color=colour, edgecolor="black")
        ax.text(column, 2.5 - row, text, ha="center", va="center", fontsize=size)
    ax.set(aspect="equal", ylim=(-0.02, 3.02))
    ax.set_axis_off()
    return ax
