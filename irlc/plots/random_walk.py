"""Several methods learning the values of a random walk from the same episodes."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from irlc.plots.films import Film, film
from irlc.plots.learning_curves import confidence_band
from irlc.problems.random_walk import RandomWalk

# An episode's states s_0 to s_T, and its rewards r_0 to r_{T-1}.
Walk = tuple[list[int], list[float]]


def sample_walks(env: RandomWalk, episodes: int, seed: int) -> list[Walk]:
    """Episodes that terminate, whatever the time limit."""
    env.reset(seed=seed)
    walks = []
    for _ in range(episodes):
        states, rewards = [env.reset()[0]], []
        while 0 < states[-1] < env.n_states - 1:
            s, r, *_ = env.step(0)
            states.append(s)
            rewards.append(r)
        walks.append((states, rewards))
    return walks


def animate_race(
    walks: Sequence[Walk], tables: Mapping[str, ArrayLike], true_values: ArrayLike, fps: float = 2
) -> Film:
    """One frame for each walk: its path, and below it each method's values once it has learned from it.

    `tables` holds each method's V before the first walk and after each, terminal states included.
    """
    truth = np.asarray(true_values, dtype=float)
    values = {name: np.asarray(rows, dtype=float) for name, rows in tables.items()}
    for name, rows in values.items():
        if rows.shape != (shape := (len(walks) + 1, len(truth))):
            raise ValueError(f"The tables of {name} must have the shape {shape}, not {rows.shape}.")
    figure, (top, bottom) = plt.subplots(2, sharex=True, height_ratios=(1, 2), layout="constrained")
    (path,) = top.plot([], [], "o-", color="0.3", linewidth=1, markevery=[-1])
    for end in (0, len(truth) - 1):
        top.axvspan(end - 0.5, end + 0.5, color="0.85")
    top.set(ylim=(1.1, -0.05), yticks=[], ylabel="← Time")
    inner = np.arange(1, len(truth) - 1)
    bottom.plot(inner, truth[inner], "k--", label="True values")
    lines = {name: bottom.plot([], [], ".-", label=name)[0] for name in values}
    margin = 0.2 * (np.ptp(truth) or 1)
    bottom.set(xlabel="State", ylabel="Value", ylim=(truth.min() - margin, truth.max() + margin))
    bottom.set_xlim(-0.5, len(truth) - 0.5)
    bottom.locator_params(axis="x", integer=True)
    figure.legend(loc="outside lower center", ncols=len(values) + 1, frameon=False)

    def draw(k: int) -> None:
        states, rewards = walks[k]
        path.set_data(states, np.linspace(0, 1, len(states)))
        top.set_title(f"Episode {k + 1}: {len(rewards)} steps, reward {sum(rewards):g}", loc="left")
        for name, line in lines.items():
            line.set_data(inner, values[name][k + 1, inner])

    return film(figure, draw, len(walks), fps)


def plot_step_sizes(errors: ArrayLike, methods: Sequence[str], alphas: Sequence[float]) -> Axes:
    """Each method's mean error against α, in a 95% band. `errors` has the shape (runs, methods, alphas)."""
    runs = np.asarray(errors, dtype=float)
    if runs.shape[1:] != (shape := (len(methods), len(alphas))):
        raise ValueError(f"Each run's errors must have the shape {shape}, not {runs.shape[1:]}.")
    _, ax = plt.subplots(layout="constrained")
    for i, name in enumerate(methods):
        band = confidence_band(runs[:, i])
        (line,) = ax.plot(alphas, band.mean, "o-", label=name)
        ax.fill_between(alphas, band.low, band.high, color=line.get_color(), alpha=0.2, linewidth=0)
    ax.set(xscale="log", xlabel="Step size α", ylabel=f"RMS error, mean of {len(runs)} runs", ylim=(0, None))
    ax.set_xticks(alphas, [f"{alpha:g}" for alpha in alphas])
    ax.legend()
    return ax
