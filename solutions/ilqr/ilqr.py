"""Iterative LQR: solve a nonlinear problem as a series of linear ones. README.md has the questions."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Dynamics = Callable[[Array, Array], Array]  # f(x, u) is the next state
Weights = tuple[Array, Array, Array]  # Q, R, QN


# %% rollout
def rollout(f: Dynamics, x0: Array, uu: Array) -> Array:
    """The states xx (N + 1, n) to which the controls uu (N, m) lead."""
    # BEGIN SOLUTION
    xx = [x0]
    for u in uu:
        xx.append(f(xx[-1], u))
    return np.array(xx)
    # END SOLUTION


def total_cost(weights: Weights, xx: Array, uu: Array) -> float:
    """The cost J of a path."""
    # BEGIN SOLUTION
    Q, R, QN = weights
    return np.sum(xx[:-1] @ Q * xx[:-1]) + np.sum(uu @ R * uu) + xx[-1] @ QN @ xx[-1]
    # END SOLUTION


# %% linearise
def linearise(f: Dynamics, xx: Array, uu: Array) -> tuple[Array, Array]:
    """The Jacobians A (N, n, n) and B (N, n, m) of f along a path."""
    # BEGIN SOLUTION
    h = 1e-5
    x_nudges, u_nudges = h * np.eye(xx.shape[1]), h * np.eye(uu.shape[1])
    A, B = [], []
    for x, u in zip(xx[:-1], uu, strict=True):
        A.append([f(x + dx, u) - f(x - dx, u) for dx in x_nudges])
        B.append([f(x, u + du) - f(x, u - du) for du in u_nudges])
    return np.array(A).mT / (2 * h), np.array(B).mT / (2 * h)
    # END SOLUTION


# %% backward
def backward_pass(
    A: Array, B: Array, weights: Weights, xx: Array, uu: Array, mu: float
) -> tuple[Array, Array]:
    """K (N, m, n) and l (N, m) of the best policy δu_k = l_k - K_k δx_k for the linearised problem."""
    # BEGIN SOLUTION
    (Q, R, QN), (N, n, m) = weights, B.shape
    K, l = np.zeros((N, m, n)), np.zeros((N, m))
    P, p = QN, QN @ xx[N]
    for k in reversed(range(N)):
        H = R + mu * np.eye(m) + B[k].T @ P @ B[k]
        G = B[k].T @ P @ A[k]
        g = R @ uu[k] + B[k].T @ p
        K[k], l[k] = np.linalg.solve(H, G), -np.linalg.solve(H, g)
        P = Q + A[k].T @ P @ A[k] - G.T @ K[k]
        P, p = (P + P.T) / 2, Q @ xx[k] + A[k].T @ p + G.T @ l[k]
    return K, l
    # END SOLUTION


# %% forward
def forward_pass(f: Dynamics, xx: Array, uu: Array, K: Array, l: Array, alpha: float) -> tuple[Array, Array]:
    """The new states (N + 1, n) and controls (N, m), after a step of length alpha."""
    # BEGIN SOLUTION
    new_xx, new_uu = [xx[0]], []
    for k in range(len(uu)):
        new_uu.append(uu[k] + alpha * l[k] - K[k] @ (new_xx[k] - xx[k]))
        new_xx.append(f(new_xx[k], new_uu[k]))
    return np.array(new_xx), np.array(new_uu)
    # END SOLUTION


# %% line_search
def line_search(
    f: Dynamics, weights: Weights, xx: Array, uu: Array, K: Array, l: Array
) -> tuple[Array, Array] | None:
    """The first path, for alpha = 1, 1/2, ..., 1/512, that costs less than the old one. None if none does."""
    # BEGIN SOLUTION
    cost = total_cost(weights, xx, uu)
    for halvings in range(10):
        path = forward_pass(f, xx, uu, K, l, 0.5**halvings)
        if total_cost(weights, *path) < cost:
            return path
    return None
    # END SOLUTION


# %% ilqr
def ilqr(f: Dynamics, weights: Weights, x0: Array, uu: Array, iterations: int) -> tuple[Array, Array, Array]:
    """Improve the controls uu. Returns the final states and controls, and the costs (iterations + 1,)."""
    # BEGIN SOLUTION
    xx, mu = rollout(f, x0, uu), 1.0
    costs = [total_cost(weights, xx, uu)]
    for _ in range(iterations):
        A, B = linearise(f, xx, uu)
        K, l = backward_pass(A, B, weights, xx, uu, mu)
        path = line_search(f, weights, xx, uu, K, l)
        if path is None:
            mu *= 10
        else:
            (xx, uu), mu = path, mu / 10
        costs.append(total_cost(weights, xx, uu))
    return xx, uu, np.array(costs)
    # END SOLUTION


# %% swing_up
def pendulum_step(x: Array, u: Array, m: float, l: float, dt: float) -> Array:
    """The next state (θ, θ') of a pendulum of mass m and length l, with g = 9.82."""
    # BEGIN SOLUTION
    theta, omega = x
    omega = omega + dt * (9.82 / l * np.sin(theta) + u[0] / (m * l**2))
    return np.array([theta + dt * omega, omega])
    # END SOLUTION


def swing_up(m: float, l: float, dt: float, N: int, weights: Weights, iterations: int) -> tuple[Array, ...]:
    """The states (N + 1, 2) and torques (N, 1) of a swing-up, and the gains (N, 1, 2) that keep to it."""

    # BEGIN SOLUTION
    def f(x: Array, u: Array) -> Array:
        return pendulum_step(x, u, m, l, dt)

    xx, uu, _ = ilqr(f, weights, np.array([np.pi, 0.0]), np.zeros((N, 1)), iterations)
    K, _ = backward_pass(*linearise(f, xx, uu), weights, xx, uu, 0.0)
    return xx, uu, K
    # END SOLUTION


if __name__ == "__main__":
    from irlc.plots.animation import animate_pendulum
    from irlc.plots.control import plot_trajectories
    from irlc.plots.films import play
    from irlc.problems.pendulum import Pendulum

    N, dt = 100, 0.05
    xx, uu, K = swing_up(1.0, 1.0, dt, N, (0.1 * np.eye(2), np.eye(1), 1000 * np.eye(2)), 40)

    def heavier(x: Array, u: Array) -> Array:
        return pendulum_step(x, u, 1.1, 1.0, dt)

    paths = {
        "the plan": (xx, uu),
        "10% heavier, no feedback": forward_pass(heavier, xx, uu, 0 * K, 0 * uu, 0.0),
        "10% heavier, with feedback": forward_pass(heavier, xx, uu, K, 0 * uu, 0.0),
    }
    tt = np.linspace(0, N * dt, N + 1)
    runs = {name: (x, np.vstack([u, u[-1]]), tt) for name, (x, u) in paths.items()}
    plot_trajectories(runs, Pendulum(m=1.0, max_torque=np.inf))
    play(animate_pendulum(runs["10% heavier, with feedback"], Pendulum(m=1.1), fps=20), "swing-up")


# %% swings
def swings(mass: float, states: float, torque: float) -> str:
    """Your prediction: "fewer", "same" or "more", when these factors multiply m, both Q and QN, and R."""
    # BEGIN SOLUTION
    price_of_acceleration = torque * mass**2
    if price_of_acceleration == states:
        return "same"
    return "more" if price_of_acceleration > states else "fewer"
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    _, axes = plt.subplots(2, 2, sharex=True, sharey=True, figsize=(9, 5.5), layout="constrained")
    for ax, factors in zip(axes.flat, [(1, 1, 1), (1, 1, 1 / 16), (4, 1, 1), (1, 16, 16)], strict=True):
        mass, states, torque = factors
        title = f"mass × {mass:g}, states × {states:g}, torque × {torque:g}\nyou predict: {swings(*factors)}"
        weights = 3 * states * np.eye(2), torque * np.eye(1), 1e4 * states * np.eye(2)
        ax.plot(0.1 * np.arange(51), swing_up(mass, 1.0, 0.1, 50, weights, 30)[0][:, 0])
        ax.set(title=title, xlabel="time (s)", ylabel="angle θ (rad)")
        ax.label_outer()
    plt.show()


# %% tuning
def tune(m: float, l: float, max_torque: float) -> tuple[float, Weights]:
    """Your design: the duration of the swing-up in seconds, and the weights (Q, R, QN)."""
    # BEGIN SOLUTION
    time_unit = np.sqrt(l / 9.82)
    duration = 6.5 * time_unit * m * 9.82 * l / max_torque
    # Only the end matters. Its weight is that of 250 stages of full torque, for one radian of error.
    QN = 250 * max_torque**2 * np.diag([1, time_unit**2])
    return duration, (np.zeros((2, 2)), np.eye(1), QN)
    # END SOLUTION


if __name__ == "__main__":
    from irlc.plots.animation import animate_pendulum
    from irlc.plots.control import plot_trajectories
    from irlc.plots.films import play
    from irlc.problems.pendulum import Pendulum

    rig = Pendulum(m=2.0, l=0.8, max_torque=10.0)
    duration, weights = tune(rig.m, rig.l, rig.max_torque)
    xx, uu, K = swing_up(rig.m, rig.l, duration / 30, 30, weights, 10)
    print(f"The largest torque is {np.abs(uu).max():.1f} N m, and the motor has {rig.max_torque:g}.")
    run = xx, np.vstack([uu, uu[-1]]), np.linspace(0, duration, 31)
    plot_trajectories(run, rig)
    play(animate_pendulum(run, rig, fps=min(20, 100 / duration)), "tuned-swing-up")
