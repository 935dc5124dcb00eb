"""Figures of bandits: a player's pulls as a film, and how regret varies between runs."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from irlc.plots.films import Film, film


def animate_pulls(
    q_star: ArrayLike, actions: ArrayLike, rewards: ArrayLike, estimates: ArrayLike, fps: float = 6
) -> Film:
    """A frame for each pull. Row t of `estimates` holds those from which `actions[t]` was chosen."""
    values, arms, paid, Q = map(np.asarray, (q_star, actions, rewards, estimates))
    k, steps = len(values), len(arms)
    if paid.shape != (steps,) or Q.shape != (steps, k):
        raise ValueError(
            f"{steps} pulls of {k} arms need {steps} rewards and estimates of shape {(steps, k)}, "
            f"not {paid.shape} and {Q.shape}."
        )
    figure, ax = plt.subplots(figsize=(6.4, 3.8), layout="constrained")
    centres = np.arange(k)
    ax.hlines(values, centres - 0.35, centres + 0.35, color="black", linestyle="--", label="true value")
    across = arms + np.linspace(-0.3, 0.3, steps)  # within an arm, time runs to the right
    (dots,) = ax.plot(across, paid, ".", color="C0", alpha=0.5, label="rewards")
    (marks,) = ax.plot(np.tile(centres, steps), Q.ravel(), "D", color="C3", label="estimate")
    (latest,) = ax.plot([], [], "o", color="C1", markersize=10, label="this pull")
    ax.set(xticks=centres, xlabel="Arm", ylabel="Reward")
    figure.legend(loc="outside lower center", ncols=4, frameon=False)

    def draw(t: int) -> None:
        dots.set_data(across[:t], paid[:t])
        marks.set_data(centres, Q[t])
        latest.set_data(across[t : t + 1], paid[t : t + 1])
        ax.set_title(f"Pull {t + 1}: arm {arms[t]} pays {paid[t]:.1f}", loc="left", fontsize="medium")

    return film(figure, draw, steps, fps)


def plot_regret_tails(regrets: Mapping[str, ArrayLike], ax: Axes | None = None) -> Axes:
    """For each player's final regrets, one for each run: the share of runs that reach each level."""
    ax = ax or plt.subplots(layout="constrained")[1]
    for name, runs in regrets.items():
        levels = np.sort(np.asarray(runs, dtype=float))
        if levels.ndim != 1 or not levels.size:
            raise ValueError(f"{name!r} needs one regret for each run, not the shape {levels.shape}.")
        shares = np.linspace(1, 0, len(levels), endpoint=False)
        ax.step(levels, shares, label=f"{name}: mean {levels.mean():.3g}")
    ax.set(xlabel="Regret", ylabel="Share of runs with at least this regret", yscale="log")
    ax.grid(alpha=0.3)
    ax.legend()
    return ax
