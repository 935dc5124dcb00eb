"""Simulation and direct collocation against their peers. Run: python benchmarks/control_speed.py

Simulation: every contender returns states and controls on the same grid, and each peer gets the loosest
tolerance at which it is as accurate as we are. Collocation: all start from the same guess, must reach the
same cost, and are timed from the equations to the solution.
"""

import math
from collections.abc import Callable
from functools import partial

import casadi
import control
import numpy as np
from scipy.integrate import odeint, solve_ivp
from scipy.optimize import minimize
from timing import best_times, print_rows

from irlc.control import TRAPEZOID, direct_collocation
from irlc.models.trajectory import Array
from irlc.problems.pendulum import Pendulum

TOLERANCES = 10.0 ** -np.arange(5, 13.3, 0.25)
HANGING = [np.pi, 0.0]
Controller = Callable[[Array, float], list[float]]


def rocking(x: Array, t: float) -> list[float]:
    return [3 * np.sin(2 * t)]


def damped_rocking(x: Array, t: float) -> list[float]:
    return [4 * math.cos(3 * t) - 0.5 * x[1]]


def with_scipy(model: Pendulum, policy: Controller, tt: Array, method: str, tolerance: float) -> Array:
    gravity, gain = model.g / model.l, 1 / (model.m * model.l**2)

    def slope(t: float, x: Array) -> list[float]:
        return [x[1], gravity * math.sin(x[0]) + gain * policy(x, t)[0]]

    if method == "odeint":
        xx = odeint(slope, HANGING, tt, rtol=tolerance, atol=tolerance, tfirst=True)
    else:
        xx = solve_ivp(slope, tt[[0, -1]], HANGING, method, tt, rtol=tolerance, atol=tolerance).y.T
    return np.column_stack([xx, [policy(x, t) for x, t in zip(xx, tt, strict=True)]])


def with_python_control(
    model: Pendulum, policy: Controller, tt: Array, method: str, tolerance: float
) -> Array:
    gravity, gain = model.g / model.l, 1 / (model.m * model.l**2)
    system = control.nlsys(
        lambda t, x, *_: [x[1], gravity * math.sin(x[0]) + gain * policy(x, t)[0]],
        lambda t, x, *_: [x[0], x[1], policy(x, t)[0]],
        inputs=0,
        states=2,
        outputs=3,
    )
    options = {"method": method, "rtol": tolerance, "atol": tolerance}
    return control.input_output_response(system, tt, 0, HANGING, solve_ivp_kwargs=options).outputs.T


def simulation(model: Pendulum, policy: Controller, tF: float, N: int, accuracy: float | None = None) -> None:
    """Without an accuracy we run on our defaults. With one, our tolerance is loosened like the peers'."""
    tt = np.linspace(0, tF, N + 1)
    truth = with_scipy(model, policy, tt, "DOP853", 3e-14)[:, :2]

    def error(run: Callable[[], Array]) -> float:
        return np.abs(run()[:, :2] - truth).max()

    def loosest(run: Callable[[float], Array], goal: float) -> Callable[[], Array]:
        candidates = [partial(run, tolerance) for tolerance in TOLERANCES if tolerance < 10 * goal]
        return next((candidate for candidate in candidates if error(candidate) <= goal), candidates[-1])

    def ours(*tolerance: float) -> Array:
        return model.simulate(HANGING, policy, 0, tF, N, *tolerance).xx

    contenders = {"irlc": loosest(ours, accuracy) if accuracy else ours}
    goal = accuracy or error(ours)
    for peer, run in (("solve_ivp", with_scipy), ("python-control", with_python_control)):
        for method in ("RK45", "DOP853", "LSODA"):  # the default, and the two fastest
            contenders[f"{peer}, {method}"] = loosest(partial(run, model, policy, tt, method), goal)
    contenders["bare odeint (our solver)"] = loosest(partial(with_scipy, model, policy, tt, "odeint"), goal)
    print_rows(
        f"Simulate the pendulum, {tF:g} s, {N + 1} points, error {goal:.0e}", best_times(contenders, 9)
    )


def swing_up_limits(model: Pendulum, N: int) -> tuple[Array, Array, Array]:
    """The straight-line guess and the bounds, as (θ, θ', u) for one node after another."""
    guess = np.linspace([*HANGING, 0], [0, 0, 0], N + 1)
    high = np.tile([np.inf, np.inf, model.max_torque], (N + 1, 1))
    low = -high
    low[[0, -1], :2] = high[[0, -1], :2] = guess[[0, -1], :2]
    return guess.ravel(), low.ravel(), high.ravel()


def by_hand(model: Pendulum, N: int) -> float:
    """CasADi at its fastest: whole-row SX expressions and plain bounds, without the Opti layer."""
    z, h = casadi.SX.sym("z", 3, N + 1), model.tF / N
    f = casadi.vertcat(z[1, :], model.g / model.l * casadi.sin(z[0, :]) + z[2, :] / (model.m * model.l**2))
    defects = z[:2, 1:] - z[:2, :-1] - h / 2 * (f[:, 1:] + f[:, :-1])
    c = casadi.sum1(z**2) / 2
    program = {"x": casadi.vec(z), "f": h / 2 * casadi.sum2(c[1:] + c[:-1]), "g": casadi.vec(defects)}
    solver = casadi.nlpsol(
        "s", "ipopt", program, {"print_time": False, "ipopt": {"print_level": 0, "sb": "yes"}}
    )
    guess, low, high = swing_up_limits(model, N)
    return float(solver(x0=guess, lbx=low, ubx=high, lbg=0, ubg=0)["f"])


def with_slsqp(model: Pendulum, N: int) -> float:
    """SciPy's SLSQP, given exact first derivatives."""
    h, gravity, gain = model.tF / N, model.g / model.l, 1 / (model.m * model.l**2)
    weights = np.repeat(h * np.r_[0.5, np.ones(N - 1), 0.5], 3)
    difference, mean = np.diff(np.eye(N + 1), axis=0), h / 2 * (np.eye(N, N + 1) + np.eye(N, N + 1, 1))

    def defects(z: Array) -> Array:
        theta, omega, u = z.reshape(-1, 3).T
        acceleration = gravity * np.sin(theta) + gain * u
        return np.append(difference @ theta - mean @ omega, difference @ omega - mean @ acceleration)

    def jacobian(z: Array) -> Array:
        rows = [(difference, -mean, 0 * mean), (-gravity * mean * np.cos(z[::3]), difference, -gain * mean)]
        return np.vstack([np.stack(row, axis=-1).reshape(N, -1) for row in rows])

    guess, low, high = swing_up_limits(model, N)
    return minimize(
        lambda z: (weights @ z**2 / 2, weights * z),
        guess,
        jac=True,
        method="SLSQP",
        bounds=np.column_stack([low, high]),
        constraints={"type": "eq", "fun": defects, "jac": jacobian},
        options={"maxiter": 1000, "ftol": 1e-8},
    ).fun


def collocation(model: Pendulum, N: int) -> None:
    contenders = {
        "irlc": lambda: direct_collocation(model, N, TRAPEZOID, tolerance=None).cost,
        "hand-written CasADi": partial(by_hand, model, N),
    }
    if N <= 100:  # its time grows like N³
        contenders["SciPy's SLSQP, exact gradients"] = partial(with_slsqp, model, N)
    costs = {name: run() for name, run in contenders.items()}
    assert np.ptp(list(costs.values())) < 1e-4, f"the contenders found different optima: {costs}"
    print_rows(f"Swing-up by collocation, m = {model.m:g}, {N} intervals", best_times(contenders, 5))


if __name__ == "__main__":
    simulation(Pendulum(), rocking, 10, 500)
    simulation(Pendulum(), rocking, 10, 100, accuracy=1e-6)
    simulation(Pendulum(m=1.3, l=0.8), damped_rocking, 100, 500)
    for intervals in (20, 100, 1000):
        collocation(Pendulum(), intervals)
    collocation(Pendulum(m=0.8, tF=3), 100)
