"""Pictures of continuous-time trajectories. Each function returns what it drew on; none calls `plt.show`."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from irlc.models.aliases import Array
from irlc.models.control import ControlModel
from irlc.models.controller import Controller
from irlc.models.trajectory import Trajectory, as_trajectory, as_vector
from irlc.problems.car import Track
from irlc.problems.mars import MarsLander

Path = tuple[Array, Array, Array]  # (xx, uu, tt)
Runs = Path | Mapping[str, Path]  # one, or several under the names for the legend

LINE_STYLES = ("-", "--", "-.", ":")  # so that a line which lies on another still shows


def plot_trajectories(runs: Runs, model: ControlModel) -> Figure:
    """Each state and each control against time, with the bounds that lie in view as dotted lines."""
    named, bounds, labels = _named(runs, model.state_size, model.control_size), model.bounds(), _labels(model)
    columns = 1 if len(labels) <= 3 else 2
    rows = -(-len(labels) // columns)
    figure = plt.figure(figsize=(4 + 2.5 * columns, 0.6 + 1.6 * rows), layout="constrained")
    limits = np.hstack([[bounds[name].low, bounds[name].high] for name in ("x", "u")])
    for i, label in enumerate(labels):
        ax = figure.add_subplot(rows, columns, i + 1)
        for j, (name, (xx, uu, tt)) in enumerate(named.items()):
            ax.plot(tt, np.hstack([xx, uu])[:, i], LINE_STYLES[j % len(LINE_STYLES)], label=name)
        bottom, top = ax.get_ylim()
        for limit in limits[:, i]:
            if bottom <= limit <= top:
                ax.axhline(limit, color="grey", linestyle=":", linewidth=1)
        ax.set_title(label, loc="left", fontsize="medium")
        ax.set_xlabel("time (s)" if i >= len(labels) - columns else "")
    if isinstance(runs, Mapping):
        figure.legend(figure.axes[0].lines[: len(named)], named, loc="outside upper center", ncols=3)
    return figure


def plot_phase_portrait(
    model: ControlModel,
    limits: tuple[tuple[float, float], tuple[float, float]],
    runs: Runs | None = None,
    policy: Controller | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The flow of a model with two states, at t = 0 under the policy (default u = 0), with runs on top.

    `limits` holds the range of the first state and that of the second. A dot marks each run's start.
    """
    if model.state_size != 2:
        raise ValueError(f"a phase portrait needs a model with 2 states, but this has {model.state_size}")
    ax, m, bound = ax or _new_axes(), model.control_size, model.u_bound()
    first, second = np.meshgrid(*(np.linspace(low, high, 41) for low, high in limits))
    xx = np.column_stack([first.ravel(), second.ravel()])
    uu = (
        np.array([as_vector("policy(x, t)", policy(x.copy(), 0.0), m) for x in xx]) if policy else np.zeros(m)
    )
    across, up = model.f(xx, uu.clip(bound.low, bound.high)).T.reshape(2, *first.shape)
    ax.streamplot(first, second, across, up, color="0.75", linewidth=0.7, arrowsize=0.8)
    if runs is not None:
        _draw_paths(ax, runs, 2, m)
    labels = _labels(model)
    ax.set(xlim=limits[0], ylim=limits[1], xlabel=labels[0], ylabel=labels[1])
    return ax


def plot_energy_drift(tt: ArrayLike, energies: Mapping[str, ArrayLike], ax: Axes | None = None) -> Axes:
    """Each method's energy at the times tt, relative to its start. Steady growth is a straight line."""
    ax = ax or _new_axes()
    for name, values in energies.items():
        energy = np.asarray(values, dtype=float)
        if not energy[0] > 0:
            raise ValueError(f"the energy of {name!r} must start above zero, but starts at {energy[0]}")
        ax.semilogy(tt, energy / energy[0], label=name)
    ax.axhline(1, color="grey", linestyle=":", linewidth=1)
    ax.set(xlabel="time (s)", ylabel="energy / starting energy")
    ax.legend()
    return ax


def plot_track(track: Track, runs: Runs, ax: Axes | None = None) -> Axes:
    """The track from above, and where the car drove."""
    ax = ax or _new_axes()
    road = np.vstack([track.line(-track.width / 2), track.line(track.width / 2)[::-1]])
    ax.fill(*road.T, color="0.88", linewidth=0)
    ax.plot(*track.line().T, color="white", linestyle="--", linewidth=1)
    _draw_paths(ax, runs, 4, 2)
    ax.set(xlabel="east (m)", ylabel="north (m)", aspect="equal")
    return ax


def plot_landing(trajectory: Path, model: MarsLander, ax: Axes | None = None) -> Axes:
    """The descent from the side. The flames point along the exhaust, and grow with the thrust."""
    ax = ax or _new_axes()
    xx, uu, tt = as_trajectory(trajectory, model.state_size, model.control_size)
    shown = np.unique(np.searchsorted(tt, np.linspace(tt[0], tt[-1], 25)))
    thrust, tilt = uu[shown].T
    flame = -0.1 * np.ptp(xx[:, :2], axis=0).max() * thrust / model.max_thrust
    nozzles = xx[shown, :2]
    tips = nozzles + np.column_stack([flame * np.sin(tilt), flame * np.cos(tilt)])
    ax.plot(*np.stack([nozzles.T, tips.T], axis=1), color="darkorange", linewidth=2)
    ax.plot(xx[:, 0], xx[:, 1], color="C0")
    ax.axhspan(ax.get_ylim()[0], 0, color="rosybrown", zorder=0)
    ax.plot(0, 0, "k_", markersize=20, markeredgewidth=3)
    ax.set_title(f"{xx[0, -1] - xx[-1, -1]:.1f} kg of fuel in {tt[-1] - tt[0]:.1f} s")
    ax.set(xlabel=model.state_labels[0], ylabel=model.state_labels[1], aspect="equal", ymargin=0)
    return ax


def _new_axes() -> Axes:
    return plt.figure(layout="constrained").add_subplot()


def _named(runs: Runs, n: int, m: int) -> dict[str, Trajectory]:
    named = runs if isinstance(runs, Mapping) else {"": runs}
    return {name: as_trajectory(run, n, m) for name, run in named.items()}


def _labels(model: ControlModel) -> list[str]:
    states = model.state_labels or [f"x[{i}]" for i in range(model.state_size)]
    controls = model.control_labels or [f"u[{i}]" for i in range(model.control_size)]
    return [*states, *controls]


def _draw_paths(ax: Axes, runs: Runs, n: int, m: int) -> None:
    for name, (xx, _, _) in _named(runs, n, m).items():
        ax.plot(xx[:, 0], xx[:, 1], marker="o", markevery=[0], label=name, zorder=3)
    if isinstance(runs, Mapping):
        ax.legend()
