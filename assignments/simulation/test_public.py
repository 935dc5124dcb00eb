import math

import numpy as np
import pytest
import sympy as sym
from sympy.printing.numpy import NumPyPrinter

import grader
from grader import Goal, assert_meets, inplace, measure
from irlc.problems.trial_loops import DrivenSystem, LinearSlope, midpoint_step

THETA, OMEGA, R, V, U = sym.symbols("theta omega r v u")


def assert_close(actual, expected, scale=None):
    """The sheet's tolerance. For a part of a result, `scale` is the largest entry of the whole."""
    grader.assert_close(actual, expected, rtol=0, atol=1e-4 * (scale or np.abs(expected).max()))


def towards_t(x, t):
    return t - x


def evaluate(expressions, values):
    return [float(sym.sympify(expression).evalf(subs=values)) for expression in expressions]


@pytest.mark.question("elastic")
def test_elastic_example(student):
    """The sheet's example: x = (π/2, 3, 2, 0.5) and u = 4."""
    slope = student.elastic_f([THETA, OMEGA, R, V], [U], 2, 1, 10, 30)
    assert_close(evaluate(slope, {THETA: np.pi / 2, OMEGA: 3, R: 2, V: 0.5, U: 4}), [3, 4, 0.5, 3])


@pytest.mark.question("elastic")
def test_elastic_symbols(student):
    """With symbols for m = 3, l = 4, g = 9 and k = 7, at x = (-2, -1.5, 2.5, 0.8) with u = 6."""
    parameters = dict(zip(sym.symbols("m l g k"), (3, 4, 9, 7), strict=True))
    slope = student.elastic_f([THETA, OMEGA, R, V], [U], *parameters)
    point = {THETA: -2, OMEGA: -1.5, R: 2.5, V: 0.8, U: 6}
    assert_close(evaluate(slope, point | parameters), [-1.5, -1.993471, 0.8, 12.870322])


@pytest.mark.question("holding_torque")
def test_holding_example(student):
    """The sheet's example: holding θ = π/4."""
    assert_close(float(student.holding_torque(np.pi / 4, 2, 1, 9.82)), -13.887577)


@pytest.mark.question("holding_torque")
def test_holding_long_rod(student):
    """A rod of length 2, below the pivot on the other side, with integers for all arguments."""
    assert_close(float(student.holding_torque(-2, 3, 2, 10)), 54.557846)


@pytest.mark.question("holding_torque")
def test_largest_angle(student):
    """The largest angle for the sheet's motor, and for a longer rod."""
    assert_close(float(student.largest_angle(10, 2, 1, 9.82)), 0.534214)
    assert_close(float(student.largest_angle(57, 3, 2, 10)), 1.253236)


@pytest.mark.question("holding_torque")
def test_strong_motor(student):
    """The largest angle for a motor that can hold the rod level."""
    assert_close(float(student.largest_angle(25, 2, 1, 9.82)), np.pi / 2)


@pytest.mark.question("euler")
def test_euler_example(student):
    """The sheet's example: x' = t - x."""
    assert_close(student.euler_step(towards_t, np.array([3.0]), 1.0, 0.5), [2])


@pytest.mark.question("euler")
def test_euler_keeps_x(student):
    """A step of a rotation gives a new array and leaves x as it is."""
    x = np.array([1.0, 2.0])
    assert_close(student.euler_step(lambda x, t: np.array([x[1], -x[0]]), inplace(x), 0.0, 0.1), [1.2, 1.9])
    assert x.tolist() == [1, 2], "euler_step changed the array x that it was given"


@pytest.mark.question("euler")
@pytest.mark.hint("x holds integers here. An array of its type cuts off the decimals.")
def test_euler_integers(student):
    """A step of x' = t - x from an array of integers."""
    assert_close(student.euler_step(towards_t, np.array([3, -1, 0]), 2, 0.25), [2.75, -0.25, 0.5])


@pytest.mark.question("rk4")
def test_rk4_example(student):
    """The sheet's example: x' = t - x."""
    assert_close(student.rk4_step(towards_t, np.array([3.0]), 1.0, 0.5), [2.3203125])


@pytest.mark.question("rk4")
def test_rk4_cubic(student):
    """RK4 is exact when the slope is a cubic in t."""
    x_next = student.rk4_step(lambda x, t: np.array([4 * t**3, 2 * t]), np.array([1.0, 1.0]), 1.0, 2.0)
    assert_close(x_next, [81, 9])


@pytest.mark.question("rk4")
def test_rk4_keeps_x(student):
    """A step of x' = x multiplies by 65/24, and leaves x as it is."""
    x = np.array([24.0, -48.0])
    assert_close(student.rk4_step(lambda x, t: x, inplace(x), 0.0, 1.0), [65, -130])
    assert x.tolist() == [24, -48], "rk4_step changed the array x that it was given"


@pytest.mark.question("rk4")
def test_rk4_nonlinear(student):
    """A step of the nonlinear system x' = (t x₂, -x₁²)."""
    x_next = student.rk4_step(lambda x, t: np.array([t * x[1], -(x[0] ** 2)]), np.array([1.0, 2.0]), 0.5, 0.8)
    assert_close(x_next, [1.811423, 0.21265])


@pytest.mark.question("rk4")
@pytest.mark.hint("x holds integers here. An array of its type cuts off the decimals.")
def test_rk4_integers(student):
    """The sheet's example, from an array of integers."""
    assert_close(student.rk4_step(towards_t, np.array([3]), 1, 0.5), [2.3203125])


@pytest.mark.question("simulate")
def test_simulate_example(student):
    """The sheet's example, with your own Euler step."""
    xx, uu, tt = student.simulate(student.euler_step, lambda x, u, t: u, np.array([3]), towards_t, 1, 2, 2)
    assert_close(tt, [1, 1.5, 2])
    assert_close(xx, [[3], [2], [1.75]])
    assert_close(uu, [[-2], [-0.5], [0.25]])


@pytest.mark.question("simulate")
def test_simulate_varying_control(student):
    """The control varies within a step of the midpoint method."""
    xx, uu, _ = student.simulate(midpoint_step, lambda x, u, t: u, np.array([3.0]), towards_t, 1, 2, 2)
    assert_close(xx, [[3], [2.375], [2.171875]])
    assert_close(uu, [[-2], [-0.875], [-0.171875]])


@pytest.mark.question("simulate")
def test_simulate_falling(student):
    """Two states and one control: a stone falls 5 t² metres."""
    xx, uu, tt = student.simulate(
        midpoint_step,
        lambda x, u, t: np.array([x[1], u[0]]),
        np.zeros(2),
        lambda x, t: np.array([10.0]),
        0,
        4,
        2,
    )
    assert_close(tt, [0, 2, 4])
    assert_close(xx, [[0, 0], [20, 20], [80, 40]])
    assert_close(uu, [[10], [10], [10]])


@pytest.mark.question("simulate")
def test_simulate_two_controls(student):
    """Three states and two controls, with dynamics that depend on the time."""
    xx, uu, _ = student.simulate(
        midpoint_step,
        lambda x, u, t: np.array([u[0], t * u[1], x[0]]),
        np.array([1.0, 0.0, -2.0]),
        lambda x, t: np.array([x[2], t]),
        2,
        3,
        1,
    )
    assert_close(xx, [[1, 0, -2], [-0.5, 6.25, -2]])
    assert_close(uu, [[-2, 2], [-2, 3]])


@pytest.mark.question("simulate")
@pytest.mark.hint("Count the steps. With rounding, `np.arange` or `while t < tF` can take one too many.")
def test_simulate_step_count(student):
    """Exactly six steps from 0 to 1, although 1/6 is rounded."""
    rest = LinearSlope(np.zeros((1, 1)))
    _, _, tt = student.simulate(midpoint_step, DrivenSystem(rest, np.eye(1)), np.zeros(1), rest, 0, 1, 6)
    assert_close(tt, np.arange(7) / 6)


@pytest.mark.question("energy")
def test_energy_doubles(student):
    """The sheet's example: with z = 1, each of your Euler steps doubles the energy."""
    assert_close(student.energy_drift(student.euler_step, 1, 1, 10, 10), 2.0 ** np.arange(11))


@pytest.mark.question("energy")
def test_energy_other_springs(student):
    """A stiff and a soft spring with z = 1, where each midpoint step adds a quarter to the energy."""
    for k, m, tF in ((2, 0.5, 1.5), (3, 12, 6)):
        assert_close(student.energy_drift(midpoint_step, k, m, tF, 3), [1, 1.25, 1.5625, 1.953125])


@pytest.mark.question("energy")
@pytest.mark.parametrize(("z", "euler", "rk4"), [(1, 2, 0.987847), (3.5, 13.25, 14.563585)])
def test_growth(student, z, euler, rk4):
    """The growth factors for z = 1 and z = 3.5."""
    assert_close(complex(student.euler_growth(z)), euler)
    assert_close(complex(student.rk4_growth(z)), rk4)


def check_safe_step(step, dt, k, m):
    """The experiment: a step just short of dt gains no energy, and one just beyond it does."""

    def growth(length):
        p, v = map(
            float, step(LinearSlope(np.array([[0, 1], [-k / m, 0]])), np.array([1.0, 0.0]), 0.0, length)
        )
        return p**2 + m / k * v**2

    assert 0 <= dt < math.inf, "a step length must be finite, and not negative"
    shorter, longer = dt / 1.01, max(dt / 0.99, 0.001 * math.sqrt(m / k))
    assert growth(shorter) <= 1, f"with k = {k:g} and m = {m:g}, a step of {shorter:.4g} already gains energy"
    assert growth(longer) > 1, f"with k = {k:g} and m = {m:g}, a step of {longer:.4g} is still safe"


@pytest.mark.question("safe_step")
@pytest.mark.parametrize(("k", "m"), [(50, 3), (0.3, 2.5)])
def test_safe_steps(student, k, m):
    """Your own Euler and RK4 steps begin to gain energy where you predict, for a stiff and a soft spring."""
    euler, rk4 = student.longest_safe_steps(k, m)
    check_safe_step(student.euler_step, float(euler), k, m)
    check_safe_step(student.rk4_step, float(rk4), k, m)


@pytest.mark.question("order")
def test_final_errors(student):
    """The midpoint method misses x = (1 + 3 t³, 4 t³ - 2) at t = 2 by 10 / N²."""

    def f(x, u, t):
        return np.array([3, 4]) * u[0]

    errors = student.final_errors(
        midpoint_step,
        f,
        np.array([1, -2]),
        lambda x, t: np.array([3 * t**2]),
        2,
        np.array([25, 30]),
        [1, 2],
    )
    assert_close(errors, [10, 2.5])


@pytest.mark.question("order")
@pytest.mark.parametrize(
    ("step_counts", "errors", "order"),
    [([10, 30], [0.9, 0.1], 2), ([1, 2, 4, 8], [64, 8, 8, 1], 1.8)],
)
def test_observed_order(student, step_counts, errors, order):
    """The sheet's example, and four points that are not on a line."""
    assert_close(float(student.observed_order(step_counts, np.array(errors))), order)


class PlainPrinter(NumPyPrinter):
    """Writes sums, products and numbers as they are. To tidy them is most of the work of `lambdify`."""

    def _print_Add(self, total):
        return f"({' + '.join(map(self._print, total.args))})"

    def _print_Mul(self, product):
        return f"({' * '.join(map(self._print, product.args))})"

    def _print_Float(self, number):
        return repr(float(number))


def as_function(policy):
    settings = {"fully_qualified_modules": False, "inline": True, "allow_unknown_functions": True}
    return sym.lambdify(
        (THETA, OMEGA), policy, [np], PlainPrinter(settings), use_imps=False, docstring_limit=0
    )


def energy_errors(torque, m, l, g, max_torque, duration):
    """|E / E* - 1| every 0.05 s. The leapfrog method simulates the swing, since its energy does not drift."""
    substeps = math.ceil(0.05 / (0.036 * math.sqrt(l / g)))  # a short pendulum is quick, and needs more
    theta, omega, dt, errors = math.pi - 0.1, 0.0, 0.05 / substeps, []
    half_step, pull, inertia = dt / 2, g / l, m * l**2
    for _ in range(int(duration / 0.05) + 1):
        errors.append(abs(l * omega**2 / (4 * g) + (math.cos(theta) - 1) / 2))
        u = float(torque(np.float64(theta), np.float64(omega)))
        assert not math.isnan(u), f"your torque is NaN at θ = {theta:.3g} and θ' = {omega:.3g}"
        push = min(max(u, -max_torque), max_torque) / inertia
        for _ in range(substeps):
            theta += half_step * omega
            omega += dt * (pull * math.sin(theta) + push)
            theta += half_step * omega
    return np.array(errors)


def check_swing_up(student, m, l, strength):
    """`strength` is the motor's limit as a share of m g l."""
    g = 9.82
    max_torque, deadline = strength * m * g * l, 5 / strength * math.sqrt(l / g)
    policy = student.swing_up_torque(THETA, OMEGA, m, l, g, max_torque)
    assert isinstance(policy, sym.Expr | float | int), "swing_up_torque must return one SymPy expression"
    atoms = sym.sympify(policy).atoms()
    assert all(a in (THETA, OMEGA) for a in atoms if a.is_Symbol), (
        "use only the two symbols that you are given"
    )
    assert not atoms & {sym.I, sym.zoo}, "your torque holds the root of a negative number, or a division by 0"
    torque = as_function(policy)
    with np.errstate(all="ignore"):
        errors = energy_errors(torque, m, l, g, max_torque, 1.5 * deadline)
    measure("swing-up time", 0.05 * (np.flatnonzero(errors > 0.005)[-1] + 1), best="lowest", unit="s")
    largest = errors[math.ceil(deadline / 0.05) :].max()
    assert_meets(Goal("largest energy error after the deadline", 100 * largest, full=0.5, zero=3, unit="%"))


@pytest.mark.question("swing_up")
@pytest.mark.parametrize(("m", "l", "strength"), [(0.5, 0.2, 0.15), (5, 0.2, 0.4)])
def test_swing_up_short(student, m, l, strength):
    """The shortest pendulum: light with the weakest motor, then heavy with the strongest."""
    check_swing_up(student, m, l, strength)


@pytest.mark.question("swing_up")
@pytest.mark.parametrize(("m", "l", "strength"), [(5, 5, 0.15), (0.5, 5, 0.4)])
def test_swing_up_long(student, m, l, strength):
    """The longest pendulum: heavy with the weakest motor, then light with the strongest."""
    check_swing_up(student, m, l, strength)


@pytest.mark.question("swing_up")
def test_swing_up_between(student):
    """A pendulum of 2 kg and 1 m, whose motor has a quarter of m g l."""
    check_swing_up(student, 2, 1, 0.25)
