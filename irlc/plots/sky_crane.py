"""What a mesh does to the sky crane's flight."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from irlc.problems.sky_crane import SAMPLES, SkyCrane


def plot_mesh(crane: SkyCrane, tt: ArrayLike) -> Figure:
    """The plan on the knots tt, its flight and the true optimum. Below, the gap between the last two."""
    plan, t = crane.plan(tt), np.linspace(0, crane.tF, SAMPLES)
    best, flown = crane.best_position(t), crane.flown_position(tt, t)
    figure, (above, below) = plt.subplots(2, sharex=True, figsize=(8, 5), layout="constrained")
    above.plot(t, best, color="0.75", linewidth=4, label="true optimum")
    above.plot(t, flown, color="C0", label="flight")
    above.plot(plan.tt, plan.xx[:, 0], "o", color="C1", markersize=4, label="plan, at the knots")
    above.set(ylabel="position (m)", title=f"{len(plan.tt)} knots: the error is {crane.mesh_error(tt):.1%}")
    above.legend()
    below.plot(t, 100 * (flown - best) / crane.longer_move, color="C0")
    below.vlines(plan.tt, 0, 1, transform=below.get_xaxis_transform(), color="C1", linewidth=0.5, alpha=0.5)
    below.set(xlabel="time (s)", ylabel="gap (% of the longer move)")
    return figure
