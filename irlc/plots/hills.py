"""Cars between hills: the mountain car's drives, and the values that are learned in a valley."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from irlc.models.aliases import Array
from irlc.plots.films import Film, film
from irlc.problems.classics import CAR_HIGH, CAR_LOW
from irlc.problems.valley import ValleyFit

GOAL = 0.5
FRAMES = 60


class DriveRecorder(gym.Wrapper):
    """An environment that keeps the states of each finished episode in `drives`."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.drives: list[Array] = []
        self._states: list[Array] = []

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Array, dict]:
        s, info = super().reset(seed=seed, options=options)
        self._states = [s]
        return s, info

    def step(self, action: int) -> tuple[Array, Any, bool, bool, dict]:
        s, r, terminated, truncated, info = super().step(action)
        self._states.append(s)
        if terminated or truncated:
            self.drives.append(np.array(self._states))
        return s, r, terminated, truncated, info


def animate_drives(drives: Mapping[str, ArrayLike]) -> Film:
    """A race of mountain cars. Each labelled drive has a row (position, velocity) for each state."""
    paths = [np.asarray(states, dtype=float) for states in drives.values()]
    if not paths or any(path.shape[1:] != (2,) or not path.size for path in paths):
        raise ValueError("Give at least one drive, each with rows of (position, velocity).")
    figure, (hill, plane) = plt.subplots(1, 2, figsize=(9, 3.6), width_ratios=(3, 2), layout="constrained")
    road = np.linspace(CAR_LOW[0], CAR_HIGH[0], 100)
    hill.fill_between(road, -0.1, _height(road), color="0.85")
    hill.plot([GOAL, GOAL, GOAL + 0.08, GOAL], _height(GOAL) + np.array([0, 0.2, 0.16, 0.12]), color="C3")
    hill.set(xlim=road[[0, -1]], ylim=(-0.1, 1.3))
    hill.set_axis_off()
    plane.axvline(GOAL, color="C3", linewidth=1)
    plane.set(xlim=road[[0, -1]], ylim=(CAR_LOW[1], CAR_HIGH[1]), xlabel="Position", ylabel="Velocity")
    plane.locator_params(nbins=4)
    cars = [hill.plot([], [], "o-", linewidth=9, markersize=4, mfc="k", mec="k")[0] for _ in paths]
    trails = [plane.plot([], [], label=label)[0] for label in drives]
    hill.legend(handles=trails, loc="upper center", frameon=False)
    longest = max(map(len, paths))
    steps = np.linspace(0, longest - 1, min(longest, FRAMES)).round().astype(int)

    def draw(k: int) -> list[Artist]:
        for car, trail, path in zip(cars, trails, paths, strict=True):
            so_far = path[: steps[k] + 1]
            p = so_far[-1, 0]
            along = np.array([1, 1.35 * np.cos(3 * p)]) / np.hypot(1, 1.35 * np.cos(3 * p))
            centre = np.array([p, _height(p)]) + 0.03 * np.array([-along[1], along[0]])
            car.set_data(*np.transpose([centre - 0.04 * along, centre + 0.04 * along]))
            trail.set_data(*so_far.T)
        return [*cars, *trails, hill.set_title(f"Step {steps[k]}", loc="left")]

    return film(figure, draw, len(steps), fps=12)


def _height(p: Array | float) -> Array:
    return np.asarray(0.45 * np.sin(3 * p) + 0.55)


def plot_valley_fit(fit: ValleyFit) -> Figure:
    """The drive's states, coloured by their true values, and the learned values beside the true ones."""
    figure, (plane, values) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    figure.colorbar(plane.scatter(fit.p, fit.v, c=fit.true_values, s=8), label="True value")
    plane.set(title="The states of the drive", xlabel="Position p", ylabel="Velocity v")
    values.plot(fit.true_values, "k--", label="True")
    values.plot(fit.learned_values, label="Learned with these features")
    values.set(title=f"Error: {fit.error:.3f}", xlabel="Step of the drive", ylabel="Value")
    values.legend()
    return figure
