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
    theta, theta_dot, r, r_dot = x
    torque = m * g * r * sym.sin(theta) + u[0]
    theta_ddot = (torque - 2 * m * r * r_dot * theta_dot) / (m * r**2)
    r_ddot = r * theta_dot**2 - g * sym.cos(theta) - k * (r - l) / m
    return [theta_dot, theta_ddot, r_dot, r_ddot]


# %% holding_torque
def holding_torque(theta: float, m: float, l: float, g: float) -> float:
    """The torque that keeps the pendulum at rest at the angle theta."""
    # set theta'' = 0 and solve for u
    return -m * g * l * np.sin(theta)


def largest_angle(max_torque: float, m: float, l: float, g: float) -> float:
    """How far from upright, up to π/2, a motor with |u| <= max_torque can hold the pendulum."""
    ratio = max_torque / (m * g * l)
    if ratio >= 1:
        return np.pi / 2
    return np.arcsin(ratio)


# %% euler
def euler_step(f: Slope, x: Array, t: float, dt: float) -> Array:
    """The state at t + dt, by one Euler step on x' = f(x, t)."""
    return x + dt * f(x, t)


# %% rk4
def rk4_step(f: Slope, x: Array, t: float, dt: float) -> Array:
    """The state at t + dt, by one RK4 step on x' = f(x, t)."""
    half = dt / 2
    k1 = f(x, t)
    k2 = f(x + half * k1, t + half)
    k3 = f(x + half * k2, t + half)
    k4 = f(x + dt * k3, t + dt)
    slope = (k1 + 2 * k2 + 2 * k3 + k4) / 6
    return x + dt * slope


# %% simulate
def simulate(
    step: Step, f: Dynamics, x0: Array, policy: Policy, t0: float, tF: float, N: int
) -> tuple[Array, Array, Array]:
    """N steps of x' = f(x, policy(x, t), t). Returns xx (N + 1, n), uu (N + 1, d) and tt (N + 1,)."""

    def closed_loop(x, t):
        return f(x, policy(x, t), t)

    dt = (tF - t0) / N
    tt = np.linspace(t0, tF, N + 1)
    xx = np.zeros((N + 1, len(x0)))
    xx[0] = x0
    for i in range(N):
        xx[i + 1] = step(closed_loop, xx[i], tt[i], dt)
    uu = np.array([policy(xx[i], tt[i]) for i in range(N + 1)])
    return xx, uu, tt


# %% energy
def energy_drift(step: Step, k: float, m: float, tF: float, N: int) -> Array:
    """The free spring's energy at each of the N + 1 times, divided by its energy at x = (1, 0)."""

    def spring(x, u, t):
        return np.array([x[1], -k / m * x[0]])

    def no_control(x, t):
        return np.zeros(1)

    xx, _, _ = simulate(step, spring, np.array([1.0, 0.0]), no_control, 0, tF, N)
    p, v = xx[:, 0], xx[:, 1]
    E = 0.5 * k * p**2 + 0.5 * m * v**2
    return E / E[0]


def euler_growth(z: float) -> float:
    """The factor by which one Euler step multiplies the spring's energy, for z = dt √(k/m)."""
    return 1 + z**2


def rk4_growth(z: float) -> float:
    """The factor by which one RK4 step multiplies the spring's energy, for z = dt √(k/m)."""
    s = 1j * z
    factor = 1 + s + s**2 / 2 + s**3 / 6 + s**4 / 24
    return abs(factor) ** 2


# %% safe_step
def longest_safe_steps(k: float, m: float) -> tuple[float, float]:
    """The longest dt at which a step does not raise the spring's energy: for Euler's method, and for RK4."""
    frequency = np.sqrt(k / m)
    return 0, 2.83 / frequency


# %% order
def final_errors(
    step: Step, f: Dynamics, x0: Array, policy: Policy, tF: float, exact: Array, step_counts: Sequence[int]
) -> Array:
    """For each N in step_counts, the distance from `exact` after N steps from time 0 to tF."""
    errors = []
    for N in step_counts:
        states = simulate(step, f, x0, policy, 0, tF, N)[0]
        errors.append(np.linalg.norm(states[-1] - exact))
    return np.array(errors)


def observed_order(step_counts: Sequence[int], errors: Array) -> float:
    """The p of the least-squares fit log(error) = log(C) - p log(N)."""
    line = np.polyfit(np.log(step_counts), np.log(errors), 1)
    return -line[0]


# %% swing_up
def swing_up_torque(
    theta: sym.Expr, omega: sym.Expr, m: float, l: float, g: float, max_torque: float
) -> sym.Expr:
    """The torque, in terms of the symbols theta and omega, that brings the energy to 2 m g l."""
    energy = m * l**2 * omega**2 / 2 + m * g * l * (1 + sym.cos(theta))
    missing = 2 * m * g * l - energy
    top_speed = 2 * np.sqrt(g / l)
    return missing * sym.sign(omega) / (0.05 * top_speed)
