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
    n, m = B.shape
    powers = [np.linalg.matrix_power(A, i) for i in range(H + 1)]
    F = np.vstack(powers[1:])
    G = np.zeros((H * n, H * m))
    for i in range(H):
        for j in range(i + 1):
            G[i * n : (i + 1) * n, j * m : (j + 1) * m] = powers[i - j] @ B
    return F, G


# %% cost
def condensed_cost(problem: BoundedProblem, H: int, x0: Array) -> tuple[Array, Array, float]:
    """The symmetric M (H m, H m), c (H m,) and J0, such that J = U'M U + 2 c'U + J0."""
    F, G = prediction_matrices(problem.A, problem.B, H)
    Qbar = scipy.linalg.block_diag(*[problem.Q] * (H - 1), problem.QN)
    Rbar = np.kron(np.eye(H), problem.R)
    free = F @ x0
    M = G.T @ Qbar @ G + Rbar
    c = G.T @ Qbar @ free
    J0 = x0 @ problem.Q @ x0 + free @ Qbar @ free
    return M, c, J0


# %% bounds
def inequalities(problem: BoundedProblem, H: int, x0: Array) -> tuple[Array, Array]:
    """D (rows, H m) and e (rows,), such that D U <= e exactly when U keeps all the bounds."""
    F, G = prediction_matrices(problem.A, problem.B, H)
    eye = np.eye(G.shape[1])
    U_lo, U_hi = np.tile(problem.u_low, H), np.tile(problem.u_high, H)
    X_lo, X_hi = np.tile(problem.x_low, H), np.tile(problem.x_high, H)
    D = np.vstack([eye, -eye, G, -G])
    e = np.concatenate([U_hi, -U_lo, X_hi - F @ x0, F @ x0 - X_lo])
    return D, e


# %% plan
def plan(problem: BoundedProblem, H: int, x0: Array) -> tuple[Array, float]:
    """The best controls uu (H, m) that keep the bounds, and their cost."""
    M, c, J0 = condensed_cost(problem, H, x0)
    D, e = inequalities(problem, H, x0)
    U = solve_qp(M, c, D, e)
    J = U @ M @ U + 2 * c @ U + J0
    return U.reshape(H, -1), J


# %% receding
def receding_horizon(problem: BoundedProblem, H: int, x0: Array, N: int, plant: Plant) -> tuple[Array, Array]:
    """The states xx (N + 1, n) and controls uu (N, m) of N steps of MPC on the plant."""
    n, m = problem.B.shape
    xx, uu = np.zeros((N + 1, n)), np.zeros((N, m))
    xx[0] = x0
    for k in range(N):
        controls, _ = plan(problem, H, xx[k])
        uu[k] = controls[0]
        xx[k + 1] = plant(xx[k], uu[k])
    return xx, uu


# %% stability
def unbounded_gain(problem: BoundedProblem, H: int) -> Array:
    """The K (m, n) for which MPC would apply u = -K x if there were no bounds."""
    n, m = problem.B.shape
    # c is linear in x0, so unit vectors give its matrix
    C = np.column_stack([condensed_cost(problem, H, unit)[1] for unit in np.eye(n)])
    M = condensed_cost(problem, H, np.zeros(n))[0]
    return np.linalg.solve(M, C)[:m]


def shortest_stable_horizon(problem: BoundedProblem, longest: int) -> int | None:
    """The least H from 1 to `longest` whose unbounded gain is stable, or None if there is none."""
    for H in range(1, longest + 1):
        poles = np.linalg.eigvals(problem.A - problem.B @ unbounded_gain(problem, H))
        if np.all(np.abs(poles) < 1 - 1e-6):
            return H
    return None


# %% terminal
def horizon_with_terminal_cost(needed: int, stages: int) -> int:
    """The shortest stable horizon if QN is the cost-to-go of `stages` stages. With QN = 0 it is `needed`."""
    return needed - stages if stages < needed else 1


# %% docking
def clipped_lqr(problem: BoundedProblem, x0: Array, N: int, plant: Plant) -> tuple[Array, Array]:
    """The states xx (N + 1, n) and controls uu (N, m) under the stationary LQR gain, with u clipped."""
    A, B, Q, R = problem.A, problem.B, problem.Q, problem.R
    P = scipy.linalg.solve_discrete_are(A, B, Q, R)
    K = np.linalg.inv(R + B.T @ P @ B) @ B.T @ P @ A
    X, U = [x0], []
    for _ in range(N):
        u = np.clip(-K @ X[-1], problem.u_low, problem.u_high)
        U.append(u)
        X.append(plant(X[-1], u))
    return np.array(X), np.array(U)


def worst_violation(problem: BoundedProblem, xx: Array) -> float:
    """The furthest that any entry of any of these states lies outside its bounds, or 0."""
    above = np.max(xx - problem.x_high)
    below = np.max(problem.x_low - xx)
    return max(above, below, 0.0)


# %% last_chance
def least_distance(speed: float, thrust: float, H: int) -> float:
    """The least distance from the hull at which MPC with the horizon H still finds a plan."""
    final_speed = max(speed - H * thrust, 0)
    return (speed**2 - final_speed**2) / (2 * thrust)


# %% tram
def tune(tram: Tram) -> tuple[Array, Array, Array, float]:
    """Q (2, 2), R (1, 1), QN (2, 2) and a speed limit, with which MPC stops this tram at its platform."""
    c = np.array([1, 0.29 * tram.fastest - tram.horizon / 2])
    return np.diag([1.0, 0.0]), np.eye(1), 1000 * np.outer(c, c), np.inf
