from functools import partial

import numpy as np
import pytest
import sympy as sym

import grader
from grader import inplace

assert_close = partial(grader.assert_close, rtol=1e-9, atol=1e-12)


def towards_t(x, t):
    return t - x


def midpoint_step(f, x, t, dt):
    """A method of order 2, so that the later questions do not depend on your own steps."""
    return x + dt * f(x + dt / 2 * f(x, t), t + dt / 2)


def slope_at(student, state, torque, m, l, g):
    theta, omega, u = sym.symbols("theta omega u")
    point = {theta: state[0], omega: state[1], u: torque}
    return [float(entry.subs(point)) for entry in student.pendulum_f([theta, omega], [u], m, l, g)]


@pytest.mark.question("dynamics")
def test_dynamics_example(student):
    """The sheet's example: x = (π/2, 3) and u = 4."""
    assert_close(slope_at(student, (np.pi / 2, 3), 4, m=2, l=1, g=9.82), [3, 11.82])


@pytest.mark.question("dynamics")
def test_dynamics_long_rod(student):
    """A rod of length 2, at x = (π/6, -1) with u = 6."""
    assert_close(slope_at(student, (np.pi / 6, -1), 6, m=3, l=2, g=10), [-1, 3])


@pytest.mark.question("holding_torque")
def test_holding_example(student):
    """The sheet's example: holding θ = π/4."""
    assert student.holding_torque(np.pi / 4, 2, 1, 9.82) == pytest.approx(-13.887577182503794)


@pytest.mark.question("holding_torque")
def test_holding_long_rod(student):
    """A rod of length 2, leaning the other way."""
    assert student.holding_torque(-np.pi / 6, 3, 2, 10) == pytest.approx(30)


@pytest.mark.question("holding_torque")
@pytest.mark.parametrize(("max_torque", "angle"), [(10, 0.5342143004444868), (25, np.pi / 2)])
def test_largest_angle(student, max_torque, angle):
    """The largest angle for a weak motor, and for one that can hold the rod level."""
    assert float(student.largest_angle(max_torque, 2, 1, 9.82)) == pytest.approx(angle)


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
        3,
        3,
    )
    assert_close(tt, [0, 1, 2, 3])
    assert_close(xx, [[0, 0], [5, 10], [20, 20], [45, 30]])
    assert_close(uu, [[10], [10], [10], [10]])


@pytest.mark.question("simulate")
@pytest.mark.hint("Count the steps. With rounding, `np.arange` or `while t < tF` can take one too many.")
def test_simulate_step_count(student):
    """Exactly six steps from 0 to 1, although 1/6 is rounded."""
    _, _, tt = student.simulate(midpoint_step, lambda x, u, t: u, np.zeros(1), towards_t, 0, 1, 6)
    assert_close(tt, np.arange(7) / 6)


@pytest.mark.question("energy")
def test_energy_doubles(student):
    """The sheet's example: with z = 1, each of your Euler steps doubles the energy."""
    assert_close(student.energy_drift(student.euler_step, 1, 1, 10, 10), 2.0 ** np.arange(11))


@pytest.mark.question("energy")
def test_energy_stiff_spring(student):
    """With k = 2, m = 0.5 and z = 1, each midpoint step adds a quarter to the energy."""
    assert_close(student.energy_drift(midpoint_step, 2, 0.5, 1.5, 3), [1, 1.25, 1.5625, 1.953125])


@pytest.mark.question("energy")
@pytest.mark.parametrize(
    ("z", "euler", "rk4"), [(1.0, 2, 0.9878472222222222), (0.2, 1.04, 0.9999991155555555)]
)
def test_growth(student, z, euler, rk4):
    """The growth factors for z = 1 and z = 0.2."""
    assert student.euler_growth(z) == pytest.approx(euler, rel=1e-10)
    assert student.rk4_growth(z) == pytest.approx(rk4, rel=1e-10)


@pytest.mark.question("order")
def test_final_errors(student):
    """The midpoint method misses x = (3 t³, 4 t³) at t = 1 by 1.25 / N²."""

    def f(x, u, t):
        return np.array([3, 4]) * u[0]

    errors = student.final_errors(
        midpoint_step, f, np.zeros(2), lambda x, t: np.array([3 * t**2]), 1, np.array([3.0, 4.0]), [1, 2, 5]
    )
    assert_close(errors, [1.25, 0.3125, 0.05])


@pytest.mark.question("order")
@pytest.mark.parametrize(
    ("step_counts", "errors", "order"),
    [([10, 30], [0.9, 0.1], 2), ([1, 2, 4, 8], [64.0, 8.0, 8.0, 1.0], 1.8)],
)
def test_observed_order(student, step_counts, errors, order):
    """The sheet's example, and four points that are not on a line."""
    assert student.observed_order(step_counts, np.array(errors)) == pytest.approx(order)
