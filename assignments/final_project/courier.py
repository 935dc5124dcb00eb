"""The final project: a delivery drone that flies and learns. README.md has the questions."""

import numpy as np
from dispatcher import Dispatcher
from numpy.typing import NDArray
from pilot import Pilot

from irlc.problems.delivery import DRAG, G, Stop

Array = NDArray[np.floating]


# %% offset
def offset(kp: float, kd: float, assumed_mass: float, mass: float, wind: float) -> tuple[float, float]:
    """Where the PD controller leaves the drone in the end: its position minus the target, (across, up)."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: offset")


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.problems.delivery import REACH, G, step

    predicted, xx = offset(kp=2.0, kd=2.0, assumed_mass=1.4, mass=1.7, wind=6.0), [np.array([-4.0, 2, 0, 0])]
    for _ in range(40):
        xx.append(step(xx[-1], -2 * xx[-1][:2] - 2 * xx[-1][2:] + (0, 1.4 * G), mass=1.7, wind=(6, 0)))
    plt.figure()
    plt.plot(*np.array(xx)[:, :2].T, ".-", label="the drone")
    plt.plot(*predicted, "X", markersize=10, label="your prediction")
    plt.gca().add_patch(plt.Circle((0, 0), REACH, color="C2", alpha=0.5, label="within reach of the pad"))
    plt.gca().set(xlabel="across (m)", ylabel="up (m)", aspect="equal", title="PD control in a wind")
    plt.legend()
    plt.show()


# %% identify
# Write `identify` in pilot.py.
if __name__ == "__main__":
    import matplotlib.pyplot as plt
    from pilot import identify

    from irlc.problems.delivery import step

    rng = np.random.default_rng(0)
    xx, uu = [np.zeros(4)], rng.uniform((-8, 8), (8, 22), (40, 2))
    gusts = rng.normal(size=(40, 2))
    for u, wind in zip(uu, gusts - gusts.mean(axis=0) + (-5, 0), strict=True):
        xx.append(step(xx[-1], u, 1.6, wind))
    estimates = np.array([identify(np.array(xx[: N + 1]), uu[:N]) for N in range(2, 41)])
    _, axes = plt.subplots(2, sharex=True, layout="constrained")
    for ax, values, truth, name in zip(
        axes, estimates.T, (1.6, -5), ("mass (kg)", "wind (m/s)"), strict=True
    ):
        ax.plot(range(2, 41), values, ".-", label="your estimate")
        ax.axhline(truth, color="k", linestyle=":", label="the truth")
        ax.set(ylabel=name)
    plt.xlabel("steps in the log")
    plt.legend()
    plt.show()


# %% pilot
# Write `Pilot` in pilot.py.
if __name__ == "__main__":
    import matplotlib.pyplot as plt
    from scoring import PRACTICE

    from irlc.plots.delivery import plot_legs
    from irlc.problems.delivery import fly_route

    town = max(PRACTICE, key=lambda town: town.mass)
    plot_legs(fly_route(Pilot, town, [2, 8, 5, 9, 0]), town)
    plt.show()


# %% tour
# Write `best_tour` in dispatcher.py.


# %% dispatcher
# Write `Dispatcher` in dispatcher.py.
if __name__ == "__main__":
    import matplotlib.pyplot as plt
    from scoring import PRACTICE

    from irlc.plots.delivery import plot_stops
    from irlc.problems.delivery import autopilot_shift

    plot_stops(autopilot_shift(Dispatcher, list(PRACTICE)[1]))
    plt.show()


# %% shift
class Courier:
    """The whole agent, for one shift."""

    def __init__(self, pads: Array) -> None:
        """`pads` (10, 2) has the position of each pad. The first is the depot."""
        # TODO: replace the next line with your code.
        raise NotImplementedError("TODO: __init__")

    def act(self, x: Array, stop: Stop | None) -> Array:
        """The thrust in the state x. `stop` is the stop that has just been made, or None in flight."""
        # TODO: replace the next line with your code.
        raise NotImplementedError("TODO: act")


if __name__ == "__main__":
    from scoring import PRACTICE

    from irlc.plots.delivery import animate_shift
    from irlc.plots.films import play
    from irlc.problems.delivery import fly_shift

    town = max(PRACTICE, key=lambda town: town.wind)
    play(animate_shift(fly_shift(Courier, town)), "shift")


# %% report
# TODO: write your answer between the quotes.
r"""

"""
