"""Simulating a control problem: the pendulum, Euler's method and RK4. README.md has the questions."""

from collections.abc import Callable, Sequence

import numpy as np
import sympy as sym
from numpy.typing import NDArray

Array = NDArray[np.float64]
Slope = Callable[[Array, float], Array]  # f(x, t)
Step = Callable[[Slope, Array, float, float], Array]  # step(f, x, t, dt)
Dynamics = Callable[[Array, Array, float], Array]  # f(x, u, t)
Policy = Callable[[Array, float], Array]  # policy(x, t)


# %% elastic
def elastic_f(
    x: Sequence[sym.Expr], u: Sequence[sym.Expr], m: float, l: float, g: float, k: float
) -> list[sym.Expr]:
    """The four entries of x' for the state x = (θ, θ', r, r') and the torque u[0]. θ = 0 is upright."""
    # BEGIN SOLUTION
    theta, omega, r, v = x
    angular = (g * sym.sin(theta) - 2 * v * omega) / r + u[0] / (m * r**2)
    radial = r * omega**2 - g * sym.cos(theta) - k / m * (r - l)
    return [omega, angular, v, radial]
    # END SOLUTION


if __name__ == "__main__":
    from scipy.integrate import odeint

    from irlc.plots.animation import animate
    from irlc.plots.films import play

    # This spring bounces twice for each swing, so the two motions trade their energy.
    state = sym.symbols("theta omega r v")
    slope = sym.lambdify([state, sym.Symbol("t")], elastic_f(state, [sym.S.Zero], m=1, l=1, g=10, k=30))
    times = np.linspace(0, 6, 301)
    path = odeint(slope, [np.pi - 0.05, 0, 1.9, 0], times), np.zeros((301, 1)), times
    play(animate(path, lambda x: [(0, 0), (x[2] * np.sin(x[0]), x[2] * np.cos(x[0]))], fps=15), "elastic")


# %% holding_torque
def holding_torque(theta: float, m: float, l: float, g: float) -> float:
    """The torque that keeps the pendulum at rest at the angle theta."""
    # BEGIN SOLUTION
    return -m * g * l * np.sin(theta)
    # END SOLUTION


def largest_angle(max_torque: float, m: float, l: float, g: float) -> float:
    """How far from upright, up to π/2, a motor with |u| <= max_torque can hold the pendulum."""
    # BEGIN SOLUTION
    return np.arcsin(min(1.0, max_torque / (m * g * l)))
    # END SOLUTION


# %% euler
def euler_step(f: Slope, x: Array, t: float, dt: float) -> Array:
    """The state at t + dt, by one Euler step on x' = f(x, t)."""
    # BEGIN SOLUTION
    return x + dt * f(x, t)
    # END SOLUTION


# %% rk4
def rk4_step(f: Slope, x: Array, t: float, dt: float) -> Array:
    """The state at t + dt, by one RK4 step on x' = f(x, t)."""
    # BEGIN SOLUTION
    k1 = f(x, t)
    k2 = f(x + dt / 2 * k1, t + dt / 2)
    k3 = f(x + dt / 2 * k2, t + dt / 2)
    k4 = f(x + dt * k3, t + dt)
    return x + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    # END SOLUTION


# %% simulate
def simulate(
    step: Step, f: Dynamics, x0: Array, policy: Policy, t0: float, tF: float, N: int
) -> tuple[Array, Array, Array]:
    """N steps of x' = f(x, policy(x, t), t). Returns xx (N + 1, n), uu (N + 1, d) and tt (N + 1,)."""

    # BEGIN SOLUTION
    def closed_loop(x: Array, t: float) -> Array:
        return f(x, policy(x, t), t)

    tt = np.linspace(t0, tF, N + 1)
    xx = [x0]
    for t in tt[:-1]:
        xx.append(step(closed_loop, xx[-1], t, (tF - t0) / N))
    uu = [policy(x, t) for x, t in zip(xx, tt, strict=True)]
    return np.array(xx), np.array(uu), tt
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.control import plot_trajectories
    from irlc.problems.pendulum import Pendulum

    def rocking(x: Array, t: float) -> Array:
        return np.array([3 * np.sin(2 * t)])

    pendulum, hanging = Pendulum(), np.array([np.pi, 0])
    runs = {
        "Euler, 300 steps": simulate(euler_step, pendulum.f, hanging, rocking, 0, 10, 300),
        "RK4, 75 steps (the same work)": simulate(rk4_step, pendulum.f, hanging, rocking, 0, 10, 75),
        "accurate": pendulum.simulate(hanging, rocking, t0=0, tF=10),
    }
    plot_trajectories(runs, pendulum)
    plt.show()


# %% energy
def energy_drift(step: Step, k: float, m: float, tF: float, N: int) -> Array:
    """The free spring's energy at each of the N + 1 times, divided by its energy at x = (1, 0)."""

    # BEGIN SOLUTION
    def spring(x: Array, u: Array, t: float) -> Array:
        return np.array([x[1], -k / m * x[0]])

    xx, _, _ = simulate(step, spring, np.array([1.0, 0.0]), lambda x, t: np.zeros(1), 0, tF, N)
    energy = (k * xx[:, 0] ** 2 + m * xx[:, 1] ** 2) / 2
    return energy / energy[0]
    # END SOLUTION


def euler_growth(z: float) -> float:
    """The factor by which one Euler step multiplies the spring's energy, for z = dt √(k/m)."""
    # BEGIN SOLUTION
    return 1 + z**2
    # END SOLUTION


def rk4_growth(z: float) -> float:
    """The factor by which one RK4 step multiplies the spring's energy, for z = dt √(k/m)."""
    # BEGIN SOLUTION
    return 1 - z**6 / 72 + z**8 / 576
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.control import plot_energy_drift

    times = np.linspace(0, 20, 41)  # z = 0.5
    drifts = {"Euler": energy_drift(euler_step, 1, 1, 20, 40), "RK4": energy_drift(rk4_step, 1, 1, 20, 40)}
    ax = plot_energy_drift(times, drifts)
    ax.plot(times, euler_growth(0.5) ** np.arange(41), "k.", label="your growth factors")
    ax.plot(times, rk4_growth(0.5) ** np.arange(41), "k.")
    ax.legend()
    plt.show()


# %% safe_step
def longest_safe_steps(k: float, m: float) -> tuple[float, float]:
    """The longest dt at which a step does not raise the spring's energy: for Euler's method, and for RK4."""
    # BEGIN SOLUTION
    return 0.0, np.sqrt(8 * m / k)
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    def stiff_spring(x: Array, t: float) -> Array:
        return np.array([x[1], -4 * x[0]])  # k = 4 and m = 1

    lengths, ax = np.linspace(0, 1.6, 161), plt.figure().add_subplot()
    methods = {"Euler": euler_step, "RK4": rk4_step}
    for (name, method), predicted in zip(methods.items(), longest_safe_steps(4, 1), strict=True):
        p, v = np.transpose([method(stiff_spring, np.array([1.0, 0.0]), 0, dt) for dt in lengths])
        (curve,) = ax.plot(lengths, p**2 + v**2 / 4, label=name)
        ax.axvline(predicted, color=curve.get_color(), linestyle="--", label=f"your prediction for {name}")
    ax.axhline(1, color="grey", linestyle=":")
    ax.set(xlabel="step length (s)", ylabel="energy after one step / before", ylim=(0, 3))
    ax.legend()
    plt.show()


# %% order
def final_errors(
    step: Step, f: Dynamics, x0: Array, policy: Policy, tF: float, exact: Array, step_counts: Sequence[int]
) -> Array:
    """For each N in step_counts, the distance from `exact` after N steps from time 0 to tF."""
    # BEGIN SOLUTION
    ends = [simulate(step, f, x0, policy, 0, tF, N)[0][-1] for N in step_counts]
    return np.array([np.linalg.norm(end - exact) for end in ends])
    # END SOLUTION


def observed_order(step_counts: Sequence[int], errors: Array) -> float:
    """The p of the least-squares fit log(error) = log(C) - p log(N)."""
    # BEGIN SOLUTION
    slope, _ = np.polyfit(np.log(step_counts), np.log(errors), 1)
    return -slope
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.problems.pendulum import Pendulum

    def driving(x: Array, t: float) -> Array:
        return np.array([3 * np.sin(2 * t)])

    pendulum, hanging, counts = Pendulum(), np.array([np.pi, 0]), [10, 30, 100, 300]
    true_end = pendulum.simulate(hanging, driving, t0=0, tF=2).xx[-1]
    _, ax = plt.subplots()
    for name, method in {"Euler": euler_step, "RK4": rk4_step}.items():
        distances = final_errors(method, pendulum.f, hanging, driving, 2, true_end, counts)
        ax.loglog(counts, distances, "o-", label=f"{name}: order {observed_order(counts, distances):.2f}")
    ax.set(xlabel="steps N", ylabel="error at t = 2", title="The driven pendulum")
    ax.legend()
    plt.show()


# %% swing_up
def swing_up_torque(
    theta: sym.Expr, omega: sym.Expr, m: float, l: float, g: float, max_torque: float
) -> sym.Expr:
    """The torque, in terms of the symbols theta and omega, that brings the energy to 2 m g l."""
    # BEGIN SOLUTION
    gap = m * g * l * (1 - sym.cos(theta)) - m * (l * omega) ** 2 / 2
    # A period multiplies the gap by 1 - gain Δ θ'², which this gain keeps above -1 up to the top speed.
    gain = l / (2 * g * 0.05)
    return gain * gap * omega
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc import ControlEnv
    from irlc.plots.animation import animate_pendulum
    from irlc.plots.films import play
    from irlc.problems.pendulum import Pendulum

    weak, state = Pendulum(m=2, l=0.5, g=9.82, max_torque=3), sym.symbols("theta omega")
    deadline = 5 * weak.m * weak.g * weak.l / weak.max_torque * np.sqrt(weak.l / weak.g)
    torque = sym.lambdify(state, swing_up_torque(*state, weak.m, weak.l, weak.g, weak.max_torque))
    swing = ControlEnv(weak, 0.05, tF=round(1.5 * deadline, 1)).run(lambda x, t: torque(*x), [np.pi - 0.1, 0])
    play(animate_pendulum(swing, weak, fps=15), "swing_up")

    _, (upper, lower) = plt.subplots(2, sharex=True)
    upper.semilogy(swing.tt, 100 * np.abs(weak.energy(swing.xx) / weak.energy([0, 0]) - 1))
    upper.fill_between([deadline, swing.tt[-1]], 0.5, 1000, color="C3", alpha=0.2, label="keep out")
    upper.set(ylabel="energy error (%)", ylim=(0.001, 1000), title="Your swing-up")
    upper.legend()
    lower.step(swing.tt, swing.uu, where="post")
    lower.set(xlabel="time (s)", ylabel="torque (N m)")
    plt.show()
