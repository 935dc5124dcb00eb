from functools import partial

import numpy as np
import pytest

import grader
from irlc import Box
from irlc.problems.car import Car
from irlc.problems.cart_pole import CartPole
from irlc.problems.double_integrator import DoubleIntegrator
from irlc.problems.mars import MarsLander

EXAMPLE = np.array([[0.0], [1.0], [5.0]]), np.array([[1.0], [2.0], [0.0]]), np.array([1.0, 2.0, 4.0])
INF = np.inf


class PassingThrough(DoubleIntegrator):
    """The block must reach p = 0, at any speed."""

    exposed = ("state_size", "control_size")

    def xF_bound(self):
        return Box([0, -INF], [0, INF])


assert_close = partial(grader.assert_close, rtol=0)


def example_f(x, u, t):
    return u + np.expand_dims(t, -1) - x


def cubic_path(tt):
    """p = t³ solves p'' = u with u = 6t."""
    return np.column_stack([tt**3, 3 * tt**2]), 6 * tt[:, None], tt


@pytest.mark.question("cost")
def test_cost_example(student):
    """The sheet's example."""
    cost = student.trajectory_cost(
        lambda x, u, t: np.sum(np.square(u), axis=-1), lambda t0, tF, x0, xF: tF + xF[0] - x0[0], *EXAMPLE
    )
    assert cost == pytest.approx(15.5)


@pytest.mark.question("cost")
def test_cost_is_duration(student):
    """With c = 1 and no Mayer term, the cost is the duration."""
    model = DoubleIntegrator()
    assert student.trajectory_cost(
        model.c, model.cF, *cubic_path(np.array([1, 1.5, 3, 3.25]))
    ) == pytest.approx(2.25)


@pytest.mark.question("admissible")
@pytest.mark.parametrize(("tolerance", "broken"), [(0.01, {"u", "xF"}), (0.2, {"u"}), (0.6, set())])
def test_bounds_example(student, tolerance, broken):
    """The sheet's example, with three tolerances."""
    xx, uu = np.array([[1, 0], [0.5, -1], [0.1, 0]]), np.array([[-1], [0], [1.5]])
    assert student.broken_bounds(DoubleIntegrator(), xx, uu, np.arange(3.0), tolerance) == broken


@pytest.mark.question("admissible")
def test_bounds_from_below(student):
    """Too early a start, and too fast in reverse."""
    xx, uu = np.array([[1, 0], [0.5, -1], [0, 0]]), np.array([[-1.0], [0], [1]])
    assert student.broken_bounds(DoubleIntegrator(max_speed=0.8), xx, uu, np.arange(-1.0, 2), 0.01) == {
        "x",
        "t0",
    }


@pytest.mark.question("admissible")
def test_bounds_at_the_last_knot(student):
    """The speed limit holds at the last knot too."""
    xx, uu = np.array([[1, 0], [0.5, -0.5], [0, -1]]), np.zeros((3, 1))
    assert student.broken_bounds(PassingThrough(max_speed=0.8), xx, uu, np.arange(3.0), 0.01) == {"x"}


@pytest.mark.question("trapezoid")
def test_trapezoid_example(student):
    """The sheet's example."""
    assert_close(student.trapezoid_defects(example_f, *EXAMPLE), [[-1.5], [2]])


@pytest.mark.question("trapezoid")
def test_trapezoid_cubic(student):
    """On p = t³ the rule misses the position by h³/2, and gets the velocity right."""
    defects = student.trapezoid_defects(DoubleIntegrator().f, *cubic_path(np.array([0.0, 1, 3])))
    assert_close(defects, [[-0.5, 0], [-4, 0]])


@pytest.mark.question("hermite_simpson")
def test_simpson_example(student):
    """The sheet's example."""
    assert_close(student.hermite_simpson_defects(example_f, *EXAMPLE), [[-19 / 12], [10 / 3]])


@pytest.mark.question("hermite_simpson")
def test_simpson_cubic(student):
    """The rule is exact on p = t³."""
    defects = student.hermite_simpson_defects(DoubleIntegrator().f, *cubic_path(np.array([0.0, 1, 3, 3.5])))
    assert_close(defects, np.zeros((3, 2)))


@pytest.mark.question("unknowns")
def test_pack(student):
    """The sheet's example of z."""
    assert_close(student.pack(np.array([[1.0, 2], [3, 4]]), np.array([[5.0], [6]]), 7.0), np.arange(1, 8))


@pytest.mark.question("unknowns")
def test_unpack(student):
    """A z with three knots, two states and one control."""
    xx, uu, tt = student.unpack(np.arange(1.0, 11), 2, 1)
    assert_close(xx, [[1, 2], [3, 4], [5, 6]])
    assert_close(uu, [[7], [8], [9]])
    assert_close(tt, [0, 5, 10])


@pytest.mark.question("unknowns")
def test_z_bounds_example(student):
    """The sheet's example of the bounds."""
    low, high = student.z_bounds(DoubleIntegrator(), 2)
    assert_close(low, [1, 0, -INF, -INF, 0, 0, -1, -1, -1, 0.01])
    assert_close(high, [1, 0, INF, INF, 0, 0, 1, 1, 1, INF])


@pytest.mark.question("unknowns")
def test_z_bounds_cart(student):
    """The cart's last state is fixed by xF_bound, and its middle one only kept on the rail."""
    low, high = student.z_bounds(CartPole(), 2)
    assert_close(low, [0, 0, np.pi, 0, -2, -INF, -INF, -INF, 0, 0, 0, 0, -20, -20, -20, 2])
    assert_close(high, [0, 0, np.pi, 0, 2, INF, INF, INF, 0, 0, 0, 0, 20, 20, 20, 2])


@pytest.mark.question("unknowns")
def test_z_bounds_both(student):
    """The last state keeps to the speed limit, although xF_bound leaves its speed free."""
    low, high = student.z_bounds(PassingThrough(max_speed=2), 1)
    assert_close(low, [1, 0, 0, -2, -1, -1, 0.01])
    assert_close(high, [1, 0, 0, 2, 1, 1, INF])


@pytest.mark.question("minimum_time")
def test_minimum_time(student):
    """The sheet's example with N = 8: full thrust, then full braking."""
    guess = np.linspace([4, 0], [0, 0], 9), np.zeros((9, 1)), 10.0
    xx, uu, tt = student.solve(DoubleIntegrator(x0=(4, 0)), *guess)
    assert tt[-1] == pytest.approx(4.064004, rel=0.005)
    assert_close(np.asarray(xx)[[0, 4, 8], 0], [4, 2, 0], atol=0.05)
    assert_close(uu, np.sign(np.arange(-4, 5))[:, None], atol=0.2)


@pytest.mark.question("minimum_time")
def test_large_numbers(student):
    """The same function lands on Mars: 154.57 kg of fuel for N = 5."""
    lander = MarsLander()
    xx, _, _ = student.solve(
        lander, np.linspace(lander.x0, [0, 0, 0, 0, 200], 6), np.tile([7000.0, 0], (6, 1)), 40.0
    )
    assert_close(xx[-1], [0, 0, 0, 0, 400 - 154.57], atol=0.77)


@pytest.mark.question("minimum_time")
def test_impossible(student):
    """A car that cannot cover 500 m in 8 s raises a RuntimeError."""
    guess = np.linspace([0, 0, 0, 0], [500, 0, 0, 0], 3), np.zeros((3, 2)), 8.0
    with pytest.raises(RuntimeError) as raised:
        student.solve(Car(target=(500, 0, 0, 0)), *guess)
    if raised.type is NotImplementedError:  # a kind of RuntimeError, but no answer
        raise raised.value


@pytest.mark.question("mars")
def test_guess_example(student):
    """The sheet's example of a guess."""
    xx, uu, tF = student.landing_guess(MarsLander(), 2)
    assert_close(xx, [[-900, 1500, 40, -60, 400], [-450, 750, 20, -30, 300], [0, 0, 0, 0, 200]])
    assert_close(uu, [[7049, 0], [6678, 0], [6307, 0]])
    assert tF == pytest.approx(40)


@pytest.mark.question("mars")
def test_fly_ramp(student):
    """Flying the ramp u = 6t from t = 1 to 3 follows p = t³."""
    xx, _, tt = student.fly(DoubleIntegrator(max_acceleration=20), *cubic_path(np.array([1.0, 1.5, 3])))
    assert len(tt) > 3, "fly must return the simulator's trajectory, not the plan"
    assert_close([tt[0], tt[-1]], [1, 3])
    assert_close(xx, cubic_path(np.asarray(tt))[0], atol=1e-5)
