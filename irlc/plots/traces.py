"""The forward and backward views of an episode, side by side."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike


def plot_views(states: Sequence[int], forward: ArrayLike, backward: ArrayLike) -> Figure:
    """Each view has a row of changes for each step between the `states`, and a column for each state."""
    views = {"Forward view": np.asarray(forward, float), "Backward view": np.asarray(backward, float)}
    for name, changes in views.items():
        if changes.ndim != 2 or len(changes) != len(states) - 1:
            raise ValueError(f"{name}: {len(states) - 1} rows are needed, not the shape {changes.shape}.")
    figure, (*axes, sums) = plt.subplots(1, 3, figsize=(11, 3.5), layout="constrained")
    size = max(np.abs(changes).max() for changes in views.values()) or 1
    for ax, (name, changes), style in zip(axes, views.items(), "ox", strict=True):
        image = ax.imshow(changes.T, cmap="RdBu", vmin=-size, vmax=size, origin="lower", aspect="auto")
        ax.plot(states, ".-", color="0.5", linewidth=1)
        ax.set(title=name, xlabel="Step", ylabel="State")
        sums.plot(changes.sum(axis=0), style, markersize=9, label=name)
    figure.colorbar(image, ax=axes[-1], label="Change")
    sums.set(title="Summed over the episode", xlabel="State")
    sums.legend()
    return figure
