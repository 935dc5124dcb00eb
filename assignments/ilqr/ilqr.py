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
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: rollout")


def total_cost(weights: Weights, xx: Array, uu: Array) -> float:
    """The cost J of a path."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: total_cost")


# %% linearise
def linearise(f: Dynamics, xx: Array, uu: Array) -> tuple[Array, Array]:
    """The Jacobians A (N, n, n) and B (N, n, m) of f along a path."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: linearise")


# %% backward
def backward_pass(
    A: Array, B: Array, weights: Weights, xx: Array, uu: Array, mu: float
) -> tuple[Array, Array]:
    """K (N, m, n) and l (N, m) of the best policy δu_k = l_k - K_k δx_k for the linearised problem."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: backward_pass")


# %% forward
def forward_pass(f: Dynamics, xx: Array, uu: Array, K: Array, l: Array, alpha: float) -> tuple[Array, Array]:
    """The new states (N + 1, n) and controls (N, m), after a step of length alpha."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: forward_pass")


# %% line_search
def line_search(
    f: Dynamics, weights: Weights, xx: Array, uu: Array, K: Array, l: Array
) -> tuple[Array, Array] | None:
    """The first path, for alpha = 1, 1/2, ..., 1/512, that costs less than the old one. None if none does."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: line_search")


# %% ilqr
def ilqr(f: Dynamics, weights: Weights, x0: Array, uu: Array, iterations: int) -> tuple[Array, Array, Array]:
    """Improve the controls uu. Returns the final states and controls, and the costs (iterations + 1,)."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: ilqr")


# %% swing_up
def pendulum_step(x: Array, u: Array, m: float, l: float, dt: float) -> Array:
    """The next state (θ, θ') of a pendulum of mass m and length l, with g = 9.82."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: pendulum_step")


def swing_up(m: float, l: float, dt: float, N: int, weights: Weights, iterations: int) -> tuple[Array, ...]:
    """The states (N + 1, 2) and torques (N, 1) of a swing-up, and the gains (N, 1, 2) that keep to it."""

    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: swing_up")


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
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: swings")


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
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: tune")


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
