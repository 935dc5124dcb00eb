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
    # BEGIN SOLUTION
    return DRAG * wind / kp, (assumed_mass - mass) * G / kp
    # END SOLUTION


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
        # BEGIN SOLUTION
        self.pads, self.pilot, self.dispatcher = pads, Pilot(), Dispatcher(pads)
        # END SOLUTION

    def act(self, x: Array, stop: Stop | None) -> Array:
        """The thrust in the state x. `stop` is the stop that has just been made, or None in flight."""
        # BEGIN SOLUTION
        if stop is not None:
            if stop.rescued:  # the jump to the depot would spoil the pilot's log
                self.pilot = Pilot()
            self.target = self.pads[self.dispatcher.choose(stop)]
        return self.pilot.thrust(x, self.target)
        # END SOLUTION


if __name__ == "__main__":
    from scoring import PRACTICE

    from irlc.plots.delivery import animate_shift
    from irlc.plots.films import play
    from irlc.problems.delivery import fly_shift

    town = max(PRACTICE, key=lambda town: town.wind)
    play(animate_shift(fly_shift(Courier, town)), "shift")


# %% report
# BEGIN SOLUTION
r"""**Design.** Once the weight and the wind are cancelled, both axes are the same linear system, which I
discretise exactly. Least squares on the log gives the mass and the wind after 1, 8 and 64 steps. The pilot
is MPC: for horizons of 2 to 12 steps it finds the least thrusts that arrive at rest, and follows the shortest
plan that exceeds the limit by at most 5%. I chose it since the task is one of minimum time, in which the
limit matters most, and a fixed LQR gain does not see it.

The dispatcher keeps each pad's mean fare, and the ratio of flight time to par. It plans with an upper bound
on each fare, and takes an untried pad to be rich, so the first tours explore. At the depot, dynamic
programming over (pads visited, last pad) finds the best tour that leaves 1 s of battery. Before each leg it
checks the way home again, and skips a pad that no longer fits.

**Evidence.** These are the scores in the six practice towns.

| Agent | Mean | Least | Largest | Rescues |
|---|---|---|---|---|
| Whole | 104 | 88 | 126 | 0 |
| Assumes 1.4 kg and no wind | 33 | 0 | 100 | 32 |
| Told that every fare is 10 | 65 | 30 | 91 | 0 |
| Told the true mean fares | 111 | 98 | 128 | 0 |

Without identification, the drone has the offset of question 1. It works in the two towns whose mass is near
1.4 kg, and delivers nothing in the others. Without the fares it flies as well as before, but spends its
battery on poor pads. The whole agent's standard deviation between towns is 13, so its mean is uncertain by
about 5. Both drops are far larger than that.

**Limits.** Learning costs 7 points, as the last row shows. Mass costs more: the score falls from 126 at
1.1 kg to 88 at 1.68 kg, where little thrust is left to accelerate. My plans use the least squared thrust, so
they reach the limit only at their ends. I would next solve the bounded problem, which can use full thrust
throughout a leg.
"""
# END SOLUTION
