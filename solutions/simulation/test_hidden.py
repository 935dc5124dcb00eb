import numpy as np
import pytest
import sympy as sym
from test_public import OMEGA, THETA, R, U, V, assert_close, check_safe_step, check_swing_up, evaluate

from grader import inplace, lend
from irlc.control import euler_step, rk4_step
from irlc.problems.trial_loops import (
    DrivenSystem,
    RampPolicy,
    WavySlope,
    heun_step,
    midpoint_step,
    tamed_step,
)

STEPS = [euler_step, rk4_step]


def random_pendulum(rng):
    """m, l and g."""
    return rng.uniform([1.5, 1.3, 3], [3, 2.5, 12]).tolist()


def random_slope(rng, n, pace=1):
    """Nonlinear, so that any slip in a stage shows."""
    return WavySlope(rng.normal(size=(n, n)) + 2 * np.eye(n), rng.uniform(1, 2, n), pace)


def random_loop(rng, x0, d):
    """f, x0 and a policy of both state and time, for d controls."""
    n = len(x0)
    return (
        DrivenSystem(random_slope(rng, n), rng.uniform(0.5, 1, (n, d))),
        x0,
        RampPolicy(rng.normal(size=(d, n))),
    )


def correct_simulate(step, f, x0, policy, t0, tF, N):
    tt, xx = np.linspace(t0, tF, N + 1), [np.asarray(x0, dtype=float)]
    for t in tt[:-1]:
        xx.append(step(lambda x, t: np.asarray(f(x, policy(x, t), t)), xx[-1], t, (tF - t0) / N))
    return np.array(xx), np.array([policy(x, t) for x, t in zip(xx, tt, strict=True)]), tt


def lend_steps(student):
    lend(student, euler_step=euler_step, rk4_step=rk4_step)


PARAMETERS, ELASTIC = sym.symbols("m l g k"), (2.3, 1.7, 7.9, 13.0)


@pytest.fixture(scope="module")
def slope(student):
    return student.elastic_f([THETA, OMEGA, R, V], [U], *ELASTIC)


def check_entries(slope, rng, entries, is_sliding=True):
    """Compares entries of x' at a random point with what Newton's law gives in Cartesian coordinates."""
    m, l, g, k = ELASTIC
    theta, omega, r, v, u = rng.uniform([2, -2, 3, 1, 2], [2.7, -1, 4, 2, 6]).tolist()
    v *= is_sliding
    outward, sideways = np.array([[np.sin(theta), np.cos(theta)], [np.cos(theta), -np.sin(theta)]])
    acceleration = (u / r * sideways - k * (r - l) * outward) / m - [0, g]
    expected = [
        omega,
        (acceleration @ sideways - 2 * v * omega) / r,
        v,
        acceleration @ outward + r * omega**2,
    ]
    values = dict(zip((THETA, OMEGA, R, V, U, *PARAMETERS), (theta, omega, r, v, u, *ELASTIC), strict=True))
    actual = evaluate([slope[i] for i in entries], values)
    assert_close(actual, np.take(expected, entries), scale=np.abs(expected).max())


@pytest.mark.question("elastic")
def test_elastic_velocities(slope, rng):
    """The derivatives of θ and of r."""
    check_entries(slope, rng, [0, 2])


@pytest.mark.question("elastic")
@pytest.mark.parametrize("is_sliding", [False, pytest.param(True, marks=pytest.mark.weight(4))])
def test_elastic_angle(slope, rng, is_sliding):
    """θ'' while r stands still, and while it changes."""
    check_entries(slope, rng, [1], is_sliding)


@pytest.mark.question("elastic")
@pytest.mark.weight(3)
def test_elastic_length(slope, rng):
    """r'' for another pendulum."""
    check_entries(slope, rng, [3])


@pytest.mark.question("elastic")
def test_elastic_symbols(student, rng):
    """All four entries, with m, l, g and k as symbols."""
    slope = student.elastic_f([THETA, OMEGA, R, V], [U], *PARAMETERS)
    assert len(slope) == 4, "x' must have four entries"
    check_entries(slope, rng, range(4))


@pytest.mark.question("holding_torque")
@pytest.mark.weight(4)
def test_holding_torque(student, rng):
    """The torque cancels gravity's on other pendulums, above and below the pivot."""
    for theta in rng.uniform([0.1, -3], [1.4, -1.7]).tolist():
        m, l, g = random_pendulum(rng)
        assert_close(float(student.holding_torque(theta, m, l, g)), -m * g * l * np.sin(theta))


@pytest.mark.question("holding_torque")
@pytest.mark.weight(2)
def test_largest_angle(student, rng):
    """The largest angle for other motors, one of them with integers for all arguments."""
    (m, l, g), angle = random_pendulum(rng), rng.uniform(1, 1.4)
    assert_close(float(student.largest_angle(m * g * l * np.sin(angle), m, l, g)), angle)
    torque = int(rng.integers(10, 40))
    assert_close(float(student.largest_angle(torque, 2, 3, 9)), np.arcsin(torque / 54))


@pytest.mark.question("holding_torque")
def test_strong_motor(student, rng):
    """A motor that is stronger than needed."""
    m, l, g = random_pendulum(rng)
    assert_close(float(student.largest_angle(m * g * l * rng.uniform(1.1, 1.9), m, l, g)), np.pi / 2)


def check_step(student_step, correct_step, rng, x, pace=0):
    """Gives the student's x as it is afterwards. Only with a pace does the slope depend on the time."""
    f, t, dt, given = random_slope(rng, len(x), pace), rng.uniform(1, 2), rng.uniform(0.6, 0.9), x.copy()
    assert_close(student_step(f, inplace(given), t, dt), correct_step(f, x, t, dt))
    return given


@pytest.mark.question("euler")
@pytest.mark.parametrize(
    ("n", "pace"),
    [pytest.param(3, 0, marks=pytest.mark.weight(2)), pytest.param(5, 1, marks=pytest.mark.weight(6))],
)
def test_euler(student, rng, n, pace):
    """One step of a nonlinear system, and of one that also varies with the time."""
    check_step(student.euler_step, euler_step, rng, rng.normal(size=n), pace)


@pytest.mark.question("euler")
def test_euler_keeps_x(student, rng):
    """The step is right, and leaves x as it is."""
    x = rng.normal(size=3)
    assert_close(check_step(student.euler_step, euler_step, rng, x), x)


@pytest.mark.question("euler")
def test_euler_integers(student, rng):
    """A step from an array of integers."""
    check_step(student.euler_step, euler_step, rng, rng.integers(1, 4, size=3))


@pytest.mark.question("rk4")
@pytest.mark.parametrize(
    ("n", "pace"),
    [pytest.param(3, 0, marks=pytest.mark.weight(2)), pytest.param(5, 1, marks=pytest.mark.weight(6))],
)
def test_rk4(student, rng, n, pace):
    """One step of a nonlinear system, and of one that also varies with the time."""
    lend(student, euler_step=euler_step)
    check_step(student.rk4_step, rk4_step, rng, rng.normal(size=n), pace)


@pytest.mark.question("rk4")
def test_rk4_keeps_x(student, rng):
    """The step is right, and leaves x as it is."""
    lend(student, euler_step=euler_step)
    x = rng.normal(size=3)
    assert_close(check_step(student.rk4_step, rk4_step, rng, x), x)


@pytest.mark.question("rk4")
def test_rk4_integers(student, rng):
    """A step from an array of integers."""
    lend(student, euler_step=euler_step)
    check_step(student.rk4_step, rk4_step, rng, rng.integers(1, 4, size=3))


def simulate_both(student, rng, step, x0, d, t0=0, N=4):
    """The student's (xx, uu, tt) and the right ones."""
    lend_steps(student)
    problem = *random_loop(rng, x0, d), t0, t0 + 1.3, N
    return student.simulate(step, *problem), correct_simulate(step, *problem)


def check_inner_rows(actual, expected):
    """The ends and the shapes have a test of their own, so that a slip there costs only that one."""
    actual, expected = (np.reshape(rows, (len(rows), -1)) for rows in (actual, expected))
    if actual.shape != expected.shape and actual.T.shape == expected.shape:
        actual = actual.T
    lacks_start = len(actual) < len(expected) and not np.allclose(actual[0], expected[0], atol=1e-4)
    assert_close(
        actual[0 if lacks_start else 1 :][: len(expected) - 2], expected[1:-1], np.abs(expected).max()
    )


@pytest.mark.question("simulate")
@pytest.mark.weight(4)
@pytest.mark.parametrize(("step", "n", "d"), [(midpoint_step, 2, 1), (heun_step, 3, 2)])
def test_simulate_states(student, rng, step, n, d):
    """The states along the way, with methods that ask the policy within a step."""
    (xx, _, _), (expected, _, _) = simulate_both(student, rng, step, rng.normal(size=n), d)
    check_inner_rows(xx, expected)


@pytest.mark.question("simulate")
@pytest.mark.weight(2)
def test_simulate_controls(student, rng):
    """The controls along the way, with a method that takes one slope per step."""
    (_, uu, _), (_, expected, _) = simulate_both(student, rng, tamed_step, rng.normal(size=3), 2)
    check_inner_rows(uu, expected)


@pytest.mark.question("simulate")
def test_simulate_late_start(student, rng):
    """The states and the times along the way, starting after t = 0."""
    actual, expected = simulate_both(student, rng, tamed_step, rng.normal(size=2), 1, t0=rng.uniform(0.5, 1))
    check_inner_rows(actual[0], expected[0])
    check_inner_rows(actual[2], expected[2])


@pytest.mark.question("simulate")
def test_simulate_integers(student, rng):
    """The states along the way, from an x0 of integers."""
    (xx, _, _), (expected, _, _) = simulate_both(student, rng, heun_step, rng.integers(1, 4, size=2), 1)
    check_inner_rows(xx, expected)


@pytest.mark.question("simulate")
@pytest.mark.weight(2)
def test_simulate_ends(student, rng):
    """All three arrays in full, with their first and last rows and their shapes."""
    for d, N in ((1, 1), (2, 2)):
        actual, expected = simulate_both(student, rng, tamed_step, rng.normal(size=3), d, N=N)
        for actual_part, expected_part in zip(actual, expected, strict=True):
            assert_close(actual_part, expected_part)


def growth(step, z):
    return abs(step(lambda w, t: 1j * w, 1.0, 0.0, z)) ** 2


def drift_both(student, step, k, m, tF, N):
    lend_steps(student)
    lend(student, simulate=correct_simulate)
    return student.energy_drift(step, k, m, tF, N), growth(step, tF / N * np.sqrt(k / m)) ** np.arange(N + 1)


@pytest.mark.question("energy")
@pytest.mark.weight(2)
@pytest.mark.parametrize("step", [euler_step, heun_step])
def test_energy_drift(student, rng, step):
    """The energy of other springs along the way."""
    check_inner_rows(*drift_both(student, step, *rng.uniform([3, 1.2, 3], [5, 2, 4]).tolist(), N=4))


@pytest.mark.question("energy")
def test_energy_ends(student, rng):
    """All N + 1 ratios, with integers for all arguments."""
    assert_close(*drift_both(student, midpoint_step, int(rng.integers(4, 9)), 3, 2, N=5))


@pytest.mark.question("energy")
@pytest.mark.parametrize(
    ("name", "step"),
    [
        pytest.param("euler_growth", euler_step, marks=pytest.mark.weight(2)),
        pytest.param("rk4_growth", rk4_step, marks=pytest.mark.weight(3)),
    ],
)
def test_growth(student, rng, name, step):
    """Each method's growth factor, for short and long steps."""
    lend_steps(student)
    lend(student, simulate=correct_simulate)
    for z in (rng.uniform(0.1, 0.9), 2, rng.uniform(2.9, 4)):
        # A factor found as w times its conjugate is complex in type, though real in value.
        assert_close(complex(getattr(student, name)(z)), growth(step, z))


@pytest.mark.question("safe_step")
@pytest.mark.parametrize(("index", "step"), list(enumerate(STEPS)))
def test_safe_step(student, rng, index, step):
    """Each method begins to gain energy where you predict, for other springs."""
    lend_steps(student)
    lend(student, simulate=correct_simulate)
    lend(student, euler_growth=lambda z: growth(euler_step, z), rk4_growth=lambda z: growth(rk4_step, z))
    for k, m in ((int(rng.integers(10, 40)), 2), rng.uniform([0.3, 1.5], [0.8, 3]).tolist()):
        check_safe_step(step, float(student.longest_safe_steps(k, m)[index]), k, m)


@pytest.mark.question("order")
@pytest.mark.parametrize(("step", "step_counts"), [(tamed_step, [1, 2, 5]), (heun_step, [2, 3])])
def test_final_errors(student, rng, step, step_counts):
    """The errors on another system, from an x0 of integers or not."""
    lend_steps(student)
    lend(student, simulate=correct_simulate)
    x0 = rng.integers(1, 4, size=2) if step is tamed_step else rng.normal(size=2)
    problem, tF = random_loop(rng, x0, 1), rng.uniform(1.5, 2)
    exact = correct_simulate(heun_step, *problem, 0, tF, 8)[0][-1]
    ends = np.array([correct_simulate(step, *problem, 0, tF, N)[0][-1] for N in step_counts])
    assert_close(
        student.final_errors(step, *problem, tF, exact, step_counts), np.linalg.norm(ends - exact, axis=1)
    )


@pytest.mark.question("order")
@pytest.mark.parametrize(("order", "step_counts"), [(1, [10, 20, 40, 80]), (4, [7, 10, 25, 30, 100])])
def test_observed_order(student, rng, order, step_counts):
    """The order that fits noisy errors best."""
    errors = rng.uniform(1, 3, len(step_counts)) / np.array(step_counts) ** order
    log_N, log_error = np.log(step_counts), np.log(errors)
    slope = np.cov(log_N, log_error)[0, 1] / np.var(log_N, ddof=1)
    assert_close(float(student.observed_order(step_counts, errors)), -slope)


LIGHT, HEAVY = (0.51, 0.55), (4.6, 4.9)


# The error of a policy that chatters jumps about with the length and the motor, so drawing those would make
# its score a matter of luck. Only the mass is drawn, and the extremes are otherwise the public tests'.
@pytest.mark.question("swing_up")
@pytest.mark.hint("From the deadline on, the energy must stay within 0.5% of E*.")
@pytest.mark.parametrize(
    ("masses", "l", "strength"),
    [(LIGHT, 0.2, 0.15), (HEAVY, 0.2, 0.4), (HEAVY, 5, 0.15), (LIGHT, 5, 0.4), ((1.3, 1.4), 0.7, 0.22)],
)
def test_swing_up(student, rng, masses, l, strength):
    """Short and long pendulums, with weak and strong motors, and one in between."""
    check_swing_up(student, rng.uniform(*masses), l, strength)
