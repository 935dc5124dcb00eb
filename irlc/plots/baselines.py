"""A policy gradient's baseline on the fishing coast, and the variance that it leaves."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from irlc.models.aliases import Seed
from irlc.problems.fishing import TRIPS, BaselineDesign, Coast


def plot_baseline(coast: Coast, design: BaselineDesign, seed: Seed = 0) -> Figure:
    """The rewards of one set of trips, the design's table for them, and its variance beside simpler ones."""
    logs = coast.logs(seed)
    variances = {
        "None": coast.relative_variance(lambda s, r, spots: np.zeros((coast.days, spots)), logs),
        "Mean $G_0$": coast.relative_variance(
            lambda s, r, spots: np.full((coast.days, spots), r.sum() / len(r)), logs
        ),
        "This one": coast.relative_variance(design, logs),
    }
    figure, (seen, table, bars) = plt.subplots(1, 3, figsize=(12, 3.8), layout="constrained")
    states, rewards = logs[0]
    days = np.broadcast_to(np.arange(coast.days), states.shape)
    figure.colorbar(seen.scatter(states, days, c=rewards, marker="s", s=70), label="Reward")
    seen.set(title=f"Where {TRIPS} trips have been", xlabel="Spot s", ylabel="Day t")
    b = np.asarray(design(states.copy(), rewards.copy(), coast.spots), dtype=float)
    figure.colorbar(table.imshow(b, origin="lower", aspect="auto"), label="b[t, s]")
    table.set(title="The baseline made from them", xlabel="Spot s", ylabel="Day t")
    for ax in seen, table:
        ax.locator_params(integer=True)
    bars.bar_label(
        bars.bar(list(variances), list(variances.values()), color=["0.7", "0.7", "C0"]), fmt="%.2f"
    )
    bars.set(title="Variance, as a multiple of the least", xlabel="Baseline")
    bars.margins(y=0.1)
    return figure
