from functools import partial

import numpy as np
import pytest
import sympy as sym
from numpy.testing import assert_allclose

import grader
from grader import inplace, lend
from irlc.control import euler_step, rk4_step, simulate_fixed_step
from irlc.problems.oscillator import HarmonicOscillator
from irlc.problems.pendulum import Pendulum

STEPS = [euler_step, rk4_step]


assert_close = partial(grader.assert_close, rtol=1e-8, atol=1e-11)


def heun_step(f, x, t, dt):
    slope = f(x, t)
    return x + dt / 2 * (slope + f(x + dt * slope, t + dt))


def random_pendulum(rng):
    return Pendulum(m=rng.uniform(1.5, 3), l=rng.uniform(1.3, 2.5), g=rng.uniform(3, 12), max_torque=np.inf)


def random_slope(rng, n):
    """Nonlinear and time-varying, so that any slip in a stage shows."""
    A, b = rng.normal(size=(n, n)), rng.normal(size=n)
    return lambda x, t: np.sin(A @ x) + b * np.cos(2 * t) - 0.3 * t * np.asarray(x)


def correct_simulate(step, f, x0, policy, t0, tF, N):
    tt, xx = np.linspace(t0, tF, N + 1), [np.asarray(x0, dtype=float)]
    for t in tt[:-1]:
        xx.append(step(lambda x, t: np.asarray(f(x, policy(x, t), t)), xx[-1], t, (tF - t0) / N))
    return np.array(xx), np.array([policy(x, t) for x, t in zip(xx, tt, strict=True)]), tt


def lend_steps(student):
    lend(student, euler_step=euler_step, rk4_step=rk4_step)


@pytest.mark.question("dynamics")
@pytest.mark.parametrize("symbolic", [False, False, True])
def test_dynamics(student, rng, symbolic):
    """Other pendulums at other states, with m, l and g as numbers or as symbols."""
    model = random_pendulum(rng)
    symbols = theta, omega, u, *parameters = sym.symbols("theta omega u m l g")
    numbers = [model.m, model.l, model.g]
    slope = student.pendulum_f([theta, omega], [u], *(parameters if symbolic else numbers))
    for point in rng.uniform(-4, 4, size=(3, 3)):
        values = dict(zip(symbols, [*point, *numbers], strict=True))
        assert_close([float(entry.subs(values)) for entry in slope], model.f(point[:2], point[2:]))


@pytest.mark.question("holding_torque")
@pytest.mark.parametrize(("low", "high"), [(0.1, 1.4), (-3.0, -1.7)])
def test_holding_torque(student, rng, low, high):
    """The torque holds other pendulums still, above and below the pivot."""
    model, theta = random_pendulum(rng), rng.uniform(low, high)
    torque = float(student.holding_torque(theta, model.m, model.l, model.g))
    assert_allclose(model.f([theta, 0], [torque]), [0, 0], atol=1e-8)


@pytest.mark.question("holding_torque")
def test_largest_angle(student, rng):
    """The largest angle for other motors, from very weak to stronger than needed."""
    model = random_pendulum(rng)
    level_torque = model.m * model.g * model.l
    angles = [rng.uniform(0.05, 0.5), rng.uniform(1, 1.5), np.pi / 2]
    torques = level_torque * np.sin(angles) * [1, 1, rng.uniform(1.1, 1.9)]
    assert_close([student.largest_angle(u, model.m, model.l, model.g) for u in torques.tolist()], angles)


def check_step(student_step, correct_step, rng, n):
    f, x, t, dt = random_slope(rng, n), rng.normal(size=n), rng.uniform(0.5, 2), rng.uniform(0.1, 0.5)
    assert_close(student_step(f, x, t, dt), correct_step(f, x, t, dt))


def check_keeps_x(student_step, correct_step, rng):
    f, x = random_slope(rng, 2), rng.normal(size=2)
    given = x.copy()
    assert_close(student_step(f, inplace(given), 0.3, 0.2), correct_step(f, x, 0.3, 0.2))
    assert_close(given, x)


@pytest.mark.question("euler")
@pytest.mark.parametrize("n", [1, 2, 5])
def test_euler(student, rng, n):
    """One step of a nonlinear, time-varying system."""
    check_step(student.euler_step, euler_step, rng, n)


@pytest.mark.question("euler")
def test_euler_keeps_x(student, rng):
    """The step is right, and leaves x as it is."""
    check_keeps_x(student.euler_step, euler_step, rng)


@pytest.mark.question("rk4")
@pytest.mark.parametrize("n", [1, 2, 5])
def test_rk4(student, rng, n):
    """One step of a nonlinear, time-varying system."""
    lend(student, euler_step=euler_step)
    check_step(student.rk4_step, rk4_step, rng, n)


@pytest.mark.question("rk4")
def test_rk4_keeps_x(student, rng):
    """The step is right, and leaves x as it is."""
    lend(student, euler_step=euler_step)
    check_keeps_x(student.rk4_step, rk4_step, rng)


@pytest.mark.question("simulate")
@pytest.mark.parametrize("step", STEPS)
def test_simulate_pendulum(student, rng, step):
    """A pendulum under a policy of both state and time, starting after t = 0."""
    lend_steps(student)
    model, x0, t0, N = random_pendulum(rng), rng.normal(size=2), rng.uniform(0.5, 1), int(rng.integers(8, 15))

    def policy(x, t):
        return np.array([15 * np.sin(2 * t) - 2 * x[1]])

    expected = simulate_fixed_step(model, x0, policy, t0, t0 + 1.5, N, step)
    actual = student.simulate(step, model.f, x0, policy, t0, t0 + 1.5, N)
    for actual_part, expected_part in zip(actual, expected, strict=True):
        assert_close(actual_part, expected_part)


@pytest.mark.question("simulate")
@pytest.mark.parametrize(("step", "N"), [(euler_step, 1), (rk4_step, 7), (heun_step, 6)])
def test_simulate_shapes(student, rng, step, N):
    """Three states, two controls, time-varying dynamics and an x0 of integers, with three methods."""
    lend_steps(student)
    drift, B, K = random_slope(rng, 3), rng.normal(size=(3, 2)), rng.normal(size=(2, 3))
    problem = (
        lambda x, u, t: drift(x, t) + B @ u,
        rng.integers(1, 4, size=3),
        lambda x, t: np.tanh(K @ x) + t,
    )
    actual, expected = (
        student.simulate(step, *problem, 0, 1.0, N),
        correct_simulate(step, *problem, 0, 1.0, N),
    )
    for actual_part, expected_part in zip(actual, expected, strict=True):
        assert_close(actual_part, expected_part)


@pytest.mark.question("energy")
@pytest.mark.parametrize("step", STEPS)
def test_energy_drift(student, rng, step):
    """The energy of other springs, step by step."""
    lend_steps(student)
    lend(student, simulate=correct_simulate)
    model, tF = HarmonicOscillator(k=rng.uniform(3, 5), m=rng.uniform(1.2, 2)), rng.uniform(4, 6)
    energy = model.energy(simulate_fixed_step(model, [1, 0], lambda x, t: [0], 0, tF, 12, step).xx)
    assert_close(student.energy_drift(step, model.k, model.m, tF, 12), energy / energy[0])


@pytest.mark.question("energy")
@pytest.mark.parametrize(("name", "step"), [("euler_growth", euler_step), ("rk4_growth", rk4_step)])
def test_growth(student, rng, name, step):
    """Each method's growth factor, for short and long steps."""
    lend_steps(student)
    lend(student, simulate=correct_simulate)
    zz = rng.uniform([0.1, 1.1, 2.9], [0.9, 2.5, 4]).tolist()
    expected = [abs(step(lambda w, t: 1j * w, 1.0, 0.0, z)) ** 2 for z in zz]
    # A factor found as w times its conjugate is complex in type, though real in value.
    assert [complex(getattr(student, name)(z)) for z in zz] == pytest.approx(expected, rel=1e-8)


@pytest.mark.question("order")
@pytest.mark.parametrize("step", STEPS)
def test_final_errors(student, rng, step):
    """The errors on another driven pendulum."""
    lend_steps(student)
    lend(student, simulate=correct_simulate)
    model, x0, tF, step_counts = random_pendulum(rng), rng.normal(size=2), rng.uniform(1.2, 2), [3, 5, 12]

    def policy(x, t):
        return np.array([4 * np.cos(3 * t)])

    exact = model.simulate(x0, policy, 0, tF, N=10).xx[-1]
    ends = np.array([simulate_fixed_step(model, x0, policy, 0, tF, N, step).xx[-1] for N in step_counts])
    errors = student.final_errors(step, model.f, x0, policy, tF, exact, step_counts)
    assert_close(errors, np.linalg.norm(ends - exact, axis=1))


@pytest.mark.question("order")
@pytest.mark.parametrize(("order", "step_counts"), [(1, [10, 20, 40, 80]), (4, [7, 10, 25, 30, 100])])
def test_observed_order(student, rng, order, step_counts):
    """The order that fits noisy errors best."""
    errors = rng.uniform(1, 3, len(step_counts)) / np.array(step_counts) ** order
    log_N, log_error = np.log(step_counts), np.log(errors)
    slope = np.cov(log_N, log_error)[0, 1] / np.var(log_N, ddof=1)
    assert student.observed_order(step_counts, errors) == pytest.approx(-slope)
