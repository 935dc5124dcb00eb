"""Model predictive control: plan within the bounds, act, and plan again. README.md has the questions."""

from collections.abc import Callable

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

from irlc.models.quadratic_program import solve_qp
from irlc.problems.bounded_linear import BoundedProblem
from irlc.problems.tram import Tram

Array = NDArray[np.float64]
Plant = Callable[[Array, Array], Array]  # plant(x, u) is the true next state


# %% prediction
def prediction_matrices(A: Array, B: Array, H: int) -> tuple[Array, Array]:
    """F (H n, n) and G (H n, H m), such that the stacked states x_1, ..., x_H are F x_0 + G U."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: prediction_matrices")


# %% cost
def condensed_cost(problem: BoundedProblem, H: int, x0: Array) -> tuple[Array, Array, float]:
    """The symmetric M (H m, H m), c (H m,) and J0, such that J = U'M U + 2 c'U + J0."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: condensed_cost")


# %% bounds
def inequalities(problem: BoundedProblem, H: int, x0: Array) -> tuple[Array, Array]:
    """D (rows, H m) and e (rows,), such that D U <= e exactly when U keeps all the bounds."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: inequalities")


# %% plan
def plan(problem: BoundedProblem, H: int, x0: Array) -> tuple[Array, float]:
    """The best controls uu (H, m) that keep the bounds, and their cost."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: plan")


# %% receding
def receding_horizon(problem: BoundedProblem, H: int, x0: Array, N: int, plant: Plant) -> tuple[Array, Array]:
    """The states xx (N + 1, n) and controls uu (N, m) of N steps of MPC on the plant."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: receding_horizon")


if __name__ == "__main__":
    from dataclasses import replace

    import matplotlib.pyplot as plt

    from irlc.problems.bounded_linear import trolley

    weak = replace(trolley(), u_low=np.array([-0.1]), u_high=np.array([0.1]))
    plt.figure()
    for H in (3, 8, 20):
        xx, _ = receding_horizon(weak, H, np.array([-20.0, 0.0]), 80, weak.step)
        plt.plot(xx[:, 0], ".-", label=f"H = {H}")
    plt.axhline(0, color="grey", linestyle=":")
    plt.gca().set(xlabel="step", ylabel="position", title="With weak brakes, a short horizon brakes too late")
    plt.legend()
    plt.show()


# %% stability
def unbounded_gain(problem: BoundedProblem, H: int) -> Array:
    """The K (m, n) for which MPC would apply u = -K x if there were no bounds."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: unbounded_gain")


def shortest_stable_horizon(problem: BoundedProblem, longest: int) -> int | None:
    """The least H from 1 to `longest` whose unbounded gain is stable, or None if there is none."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: shortest_stable_horizon")


# %% terminal
def horizon_with_terminal_cost(needed: int, stages: int) -> int:
    """The shortest stable horizon if QN is the cost-to-go of `stages` stages. With QN = 0 it is `needed`."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: horizon_with_terminal_cost")


if __name__ == "__main__":
    from dataclasses import replace

    import matplotlib.pyplot as plt

    # x grows by 20% a step, and control is expensive. With QN = 0, it needs H = 8.
    one, free, horizons = np.eye(1), np.array([np.inf]), range(1, 11)
    growing = BoundedProblem(1.2 * one, one, one, 80 * one, 0 * one, -free, free, -free, free)
    plt.figure()
    for stages in (1, 3, 5, 9):
        problem = replace(growing, QN=plan(growing, stages, one[0])[1] * one)
        radii = [1.2 + plan(problem, H, one[0])[0][0][0] for H in horizons]
        plt.plot(
            horizons,
            radii,
            "o-",
            label=f"stages = {stages}: you said {horizon_with_terminal_cost(8, stages)}",
        )
    plt.axhline(1, color="grey", linestyle=":")
    plt.gca().set(xlabel="horizon H", ylabel="|A - BK|", title="The closed loop is stable below 1")
    plt.legend()
    plt.show()


# %% docking
def clipped_lqr(problem: BoundedProblem, x0: Array, N: int, plant: Plant) -> tuple[Array, Array]:
    """The states xx (N + 1, n) and controls uu (N, m) under the stationary LQR gain, with u clipped."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: clipped_lqr")


def worst_violation(problem: BoundedProblem, xx: Array) -> float:
    """The furthest that any entry of any of these states lies outside its bounds, or 0."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: worst_violation")


if __name__ == "__main__":
    from irlc.plots.docking import animate_docking
    from irlc.plots.films import play
    from irlc.problems.bounded_linear import docking

    capsule, start = docking(), np.array([-40.0, 15.0, 0.0, 1.0])
    runs = {
        "clipped LQR": clipped_lqr(capsule, start, 60, capsule.step),
        "MPC": receding_horizon(capsule, 20, start, 60, capsule.step),
    }
    for name, (xx, _) in runs.items():
        print(f"{name}: the worst violation is {worst_violation(capsule, xx):.1f}")
    play(animate_docking(runs), "docking")


# %% last_chance
def least_distance(speed: float, thrust: float, H: int) -> float:
    """The least distance from the hull at which MPC with the horizon H still finds a plan."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: least_distance")


if __name__ == "__main__":
    from contextlib import suppress

    import matplotlib.pyplot as plt

    from irlc.models.errors import InfeasibleError
    from irlc.problems.bounded_linear import docking

    horizons, found = range(1, 16), []
    for H in horizons:
        for distance in np.arange(0.25, 8, 0.25):
            with suppress(InfeasibleError):
                plan(docking(), H, np.array([-distance, 0, 1, 0]))
                found.append((H, distance))
    plt.figure()
    plt.plot(*np.transpose(found), ".", color="C2", label="there is a plan")
    plt.plot(horizons, [least_distance(1.0, 0.1, H) for H in horizons], "k-", label="your prediction")
    plt.gca().set(xlabel="horizon H", ylabel="distance (m)", title="At 1 m/s, with a thrust of 0.1 m/s²")
    plt.legend(loc="lower right")
    plt.show()


# %% tram
def tune(tram: Tram) -> tuple[Array, Array, Array, float]:
    """Q (2, 2), R (1, 1), QN (2, 2) and a speed limit, with which MPC stops this tram at its platform."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: tune")


if __name__ == "__main__":
    from irlc.plots.films import play
    from irlc.plots.tram import animate_ride

    tram = Tram(distance=200, acceleration=0.8, horizon=3)
    play(animate_ride(tram, tram.ride(tram.autopilot(*tune(tram)))), "tram")
