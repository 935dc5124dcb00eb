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
    # BEGIN SOLUTION
    powers = [np.linalg.matrix_power(A, k) for k in range(H + 1)]
    G = np.block([[powers[i - j] @ B if j <= i else np.zeros_like(B) for j in range(H)] for i in range(H)])
    return np.vstack(powers[1:]), G
    # END SOLUTION


# %% cost
def condensed_cost(problem: BoundedProblem, H: int, x0: Array) -> tuple[Array, Array, float]:
    """The symmetric M (H m, H m), c (H m,) and J0, such that J = U'M U + 2 c'U + J0."""
    # BEGIN SOLUTION
    F, G = prediction_matrices(problem.A, problem.B, H)
    W = scipy.linalg.block_diag(*[problem.Q] * (H - 1), problem.QN)
    free = F @ x0
    M = G.T @ W @ G + np.kron(np.eye(H), problem.R)
    return M, G.T @ W @ free, x0 @ problem.Q @ x0 + free @ W @ free
    # END SOLUTION


# %% bounds
def inequalities(problem: BoundedProblem, H: int, x0: Array) -> tuple[Array, Array]:
    """D (rows, H m) and e (rows,), such that D U <= e exactly when U keeps all the bounds."""
    # BEGIN SOLUTION
    F, G = prediction_matrices(problem.A, problem.B, H)
    bounded = np.vstack([np.eye(G.shape[1]), G])
    low = np.concatenate([np.tile(problem.u_low, H), np.tile(problem.x_low, H) - F @ x0])
    high = np.concatenate([np.tile(problem.u_high, H), np.tile(problem.x_high, H) - F @ x0])
    return np.vstack([bounded, -bounded]), np.concatenate([high, -low])
    # END SOLUTION


# %% plan
def plan(problem: BoundedProblem, H: int, x0: Array) -> tuple[Array, float]:
    """The best controls uu (H, m) that keep the bounds, and their cost."""
    # BEGIN SOLUTION
    M, c, J0 = condensed_cost(problem, H, x0)
    U = solve_qp(M, c, *inequalities(problem, H, x0))
    return U.reshape(H, -1), float(U @ M @ U + 2 * c @ U + J0)
    # END SOLUTION


# %% receding
def receding_horizon(problem: BoundedProblem, H: int, x0: Array, N: int, plant: Plant) -> tuple[Array, Array]:
    """The states xx (N + 1, n) and controls uu (N, m) of N steps of MPC on the plant."""
    # BEGIN SOLUTION
    xx, uu = [x0], []
    for k in range(N):
        controls, _ = plan(problem, H, xx[k])
        uu.append(controls[0])
        xx.append(plant(xx[k], uu[k]))
    return np.array(xx), np.array(uu)
    # END SOLUTION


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
    # BEGIN SOLUTION
    n, m = problem.B.shape
    columns = [np.linalg.solve(*condensed_cost(problem, H, unit)[:2])[:m] for unit in np.eye(n)]
    return np.column_stack(columns)
    # END SOLUTION


def shortest_stable_horizon(problem: BoundedProblem, longest: int) -> int | None:
    """The least H from 1 to `longest` whose unbounded gain is stable, or None if there is none."""
    # BEGIN SOLUTION
    for H in range(1, longest + 1):
        poles = np.linalg.eigvals(problem.A - problem.B @ unbounded_gain(problem, H))
        if np.abs(poles).max() < 1 - 1e-6:
            return H
    return None
    # END SOLUTION


# %% terminal
def horizon_with_terminal_cost(needed: int, stages: int) -> int:
    """The shortest stable horizon if QN is the cost-to-go of `stages` stages. With QN = 0 it is `needed`."""
    # BEGIN SOLUTION
    return max(1, needed - stages)
    # END SOLUTION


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
    # BEGIN SOLUTION
    A, B, R = problem.A, problem.B, problem.R
    P = scipy.linalg.solve_discrete_are(A, B, problem.Q, R)
    K = np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A)
    xx, uu = [x0], []
    for k in range(N):
        uu.append(np.clip(-K @ xx[k], problem.u_low, problem.u_high))
        xx.append(plant(xx[k], uu[k]))
    return np.array(xx), np.array(uu)
    # END SOLUTION


def worst_violation(problem: BoundedProblem, xx: Array) -> float:
    """The furthest that any entry of any of these states lies outside its bounds, or 0."""
    # BEGIN SOLUTION
    return np.abs(xx - np.clip(xx, problem.x_low, problem.x_high)).max()
    # END SOLUTION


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
    # BEGIN SOLUTION
    time = min(H, speed / thrust)
    return speed * time - thrust * time**2 / 2
    # END SOLUTION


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
    # BEGIN SOLUTION
    max_speed = 0.7 * np.sqrt(tram.acceleration * tram.distance)
    braking_time = max_speed / tram.acceleration
    # About where the tram comes to rest, after the braking that does not fit in the plan.
    resting_place = np.array([1, max(braking_time - tram.horizon, 0) / 2])
    return np.zeros((2, 2)), np.array([[0.01]]), np.outer(resting_place, resting_place), max_speed
    # END SOLUTION


if __name__ == "__main__":
    from irlc.plots.films import play
    from irlc.plots.tram import animate_ride

    tram = Tram(distance=200, acceleration=0.8, horizon=3)
    play(animate_ride(tram, tram.ride(tram.autopilot(*tune(tram)))), "tram")
