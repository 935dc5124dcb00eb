import numpy as np
import pytest

import grader
from grader import Goal, assert_meets, once
from irlc import Box, Trajectory
from irlc.problems.car import Car
from irlc.problems.double_integrator import DoubleIntegrator
from irlc.problems.mars import MarsLander
from irlc.problems.oscillator import HarmonicOscillator
from irlc.problems.sky_crane import SkyCrane

EXAMPLE = np.array([[0.0], [1.0], [5.0]]), np.array([[1.0], [2.0], [0.0]]), np.array([1.0, 2.0, 4.0])
INTEGER_EXAMPLE = tuple(part.astype(int) for part in EXAMPLE)
# Three states, two controls and three intervals.
WIDE = (
    np.array([[1, 0.5, 2], [2, -1, 0.5], [0, 3, 1], [-1, 1, 4]]),
    np.array([[1, -2], [0.5, 1], [2, 0], [-1, 3]]),
    np.array([0.5, 1, 2, 4]),
)
INF = np.inf
INTEGERS = "With integers as input, an array made by `zeros_like` or `copy` holds integers too."


def assert_close(actual, expected):
    largest = np.max(np.abs(expected), where=np.isfinite(expected), initial=1)
    grader.assert_close(actual, expected, rtol=0, atol=1e-4 * largest)


class BoundedCar(Car):
    """At each end and on each side, the bound "x" is the tighter one for some states only."""

    exposed = ("state_size", "control_size")

    def x_bound(self):
        return Box([-4, -5, -6, -7], [4, 5, 6, 7])

    def x0_bound(self):
        return Box([-1, -9, -2, -9], [9, 1, 2, 9])

    def xF_bound(self):
        return Box([-8, -3, -3, -8], [3, 8, 8, 3])

    def tF_bound(self):
        return Box(3, 9)

    def bounds(self):
        return dict(CAR_BOUNDS)


CAR_BOUNDS = Car.bounds(BoundedCar())  # built once, and not at each call


class StandStill(Car):
    """Its simulator only notes the controls at five times, and leaves the state where it starts."""

    exposed = ("state_size", "control_size")

    def simulate(self, x0, policy, t0, tF, N=500, tolerance=None):
        tt = np.linspace(t0, tF, 5)
        uu = [policy(np.array(x0, dtype=float), t) for t in tt[::-1]][::-1]
        return Trajectory(np.tile(x0, (5, 1)), np.array(uu), tt)


def example_c(x, u, t):
    return np.sum(np.square(u), axis=-1)


def example_cF(t0, tF, x0, xF):
    return tF + xF[0] - x0[0]


def example_f(x, u, t):
    return u + np.expand_dims(t, -1) - x


def block_f(x, u, t):
    return np.stack([x[..., 1], u[..., 0]], axis=-1)


def wide_f(x, u, t):
    return np.stack([x[..., 1] * u[..., 0], t * u[..., 1], x[..., 0] - x[..., 2]], axis=-1)


def cubic_path(tt):
    """p = t³ solves p'' = u with u = 6t."""
    return np.column_stack([tt**3, 3 * tt**2]), 6 * tt[:, None], tt


@pytest.mark.question("cost")
def test_cost_example(student):
    """The sheet's example."""
    assert_close(student.trajectory_cost(example_c, example_cF, *EXAMPLE), 15.5)


@pytest.mark.question("cost")
def test_cost_of_everything(student):
    """c = t x₂ + u₀ and cF = 10 t0 + tF² + x0₁ xF₂ use all their arguments."""
    cost = student.trajectory_cost(
        lambda x, u, t: t * x[..., 2] + u[..., 0],
        lambda t0, tF, x0, xF: 10 * t0 + tF**2 + x0[1] * xF[2],
        *WIDE,
    )
    assert_close(cost, 23 + 22.25)


@pytest.mark.question("cost")
@pytest.mark.hint(INTEGERS)
def test_cost_of_integers(student):
    """The sheet's example, typed as integers."""
    assert_close(student.trajectory_cost(example_c, example_cF, *INTEGER_EXAMPLE), 15.5)


@pytest.mark.question("admissible")
@pytest.mark.parametrize(("tolerance", "broken"), [(0.01, {"u", "xF"}), (0.2, {"u"}), (0.6, set())])
def test_bounds_example(student, tolerance, broken):
    """The sheet's example, with three tolerances."""
    xx, uu = np.array([[1, 0], [0.5, -1], [0.1, 0]]), np.array([[-1], [0], [1.5]])
    assert student.broken_bounds(DoubleIntegrator(), xx, uu, np.arange(3.0), tolerance) == broken


@pytest.mark.question("admissible")
@pytest.mark.parametrize(
    ("name", "array", "entries"),
    [
        ("x", "xx", {(0, 1): -5.15, (1, 3): -7.15, (2, 2): 6.15}),
        ("u", "uu", {(0, 1): -3.15, (2, 0): 0.65}),
        ("x0", "xx", {(0, 2): -2.15, (0, 1): 1.15}),
        ("xF", "xx", {(2, 1): -3.15, (2, 3): 3.15}),
        ("t0", "tt", {0: -0.15}),
        ("tF", "tt", {2: 9.15}),
    ],
)
def test_one_broken_bound(student, name, array, entries):
    """One entry of a car's trajectory passes a bound by 0.15, and the tolerance is 0.1."""
    for index, value in entries.items():
        path = {"xx": np.zeros((3, 4)), "uu": np.zeros((3, 2)), "tt": np.array([0.0, 2, 6])}
        path[array][index] = value
        assert student.broken_bounds(BoundedCar(), *path.values(), 0.1) == {name}


@pytest.mark.question("admissible")
def test_several_broken_bounds(student):
    """The car starts too late and arrives too early."""
    path = np.zeros((3, 4)), np.zeros((3, 2)), np.array([0.15, 2, 2.85])
    assert student.broken_bounds(BoundedCar(), *path, 0.1) == {"t0", "tF"}


@pytest.mark.question("admissible")
@pytest.mark.parametrize("tolerance", [0, 0.25])
def test_on_the_edge(student, tolerance):
    """To pass a bound by exactly the tolerance, from above or below, is not to break it."""
    xx = np.array([[-1, 1, 0, 0], [4, -5, 0, 0], [3, -3, 0, 0]])
    uu, tt = np.array([[0.5, -3]] * 3), np.array([0, 2, 9])
    path = xx + tolerance * np.sign(xx), uu + tolerance * np.sign(uu), tt + tolerance * np.array([-1, 0, 1])
    assert student.broken_bounds(BoundedCar(), *path, tolerance) == set()


@pytest.mark.question("trapezoid")
def test_trapezoid_example(student):
    """The sheet's example."""
    assert_close(student.trapezoid_defects(example_f, *EXAMPLE), [[-1.5], [2]])


@pytest.mark.question("trapezoid")
def test_trapezoid_cubic(student):
    """On p = t³ the rule misses the position by h³/2, and gets the velocity right."""
    defects = student.trapezoid_defects(block_f, *cubic_path(np.array([0.0, 1, 3, 3.5])))
    assert_close(defects, [[-0.5, 0], [-4, 0], [-0.0625, 0]])


@pytest.mark.question("trapezoid")
def test_trapezoid_wide(student):
    """Three states and two controls, with f = (x₁ u₀, t u₁, x₀ - x₂)."""
    expected = [[1, -1.5, -1.625], [-4.75, 3.5, 0.25], [-6, -14, 9]]
    assert_close(student.trapezoid_defects(wide_f, *WIDE), expected)


@pytest.mark.question("trapezoid")
@pytest.mark.hint(INTEGERS)
def test_trapezoid_of_integers(student):
    """The sheet's example, typed as integers."""
    assert_close(student.trapezoid_defects(example_f, *INTEGER_EXAMPLE), [[-1.5], [2]])


@pytest.mark.question("hermite_simpson")
def test_simpson_example(student):
    """The sheet's example."""
    assert_close(student.hermite_simpson_defects(example_f, *EXAMPLE), [[-19 / 12], [10 / 3]])


@pytest.mark.question("hermite_simpson")
def test_simpson_cubic(student):
    """The rule is exact on p = t³."""
    defects = student.hermite_simpson_defects(block_f, *cubic_path(np.array([0.0, 1, 3, 3.5])))
    assert_close(defects, np.zeros((3, 2)))


@pytest.mark.question("hermite_simpson")
def test_simpson_wide(student):
    """Three states and two controls, with f = (x₁ u₀, t u₁, x₀ - x₂)."""
    expected = [[1.09375, -1.375, -1.69792], [-3.85417, 3.33333, 1.0], [-2.0, -12.0, 8.0]]
    assert_close(student.hermite_simpson_defects(wide_f, *WIDE), expected)


@pytest.mark.question("hermite_simpson")
@pytest.mark.hint(INTEGERS)
def test_simpson_of_integers(student):
    """The sheet's example, typed as integers."""
    assert_close(student.hermite_simpson_defects(example_f, *INTEGER_EXAMPLE), [[-19 / 12], [10 / 3]])


@pytest.mark.question("unknowns")
def test_pack(student):
    """Two knots with three states and two controls."""
    xx, uu = np.array([[1.0, 2, 3], [4, 5, 6]]), np.array([[7.0, 8], [9, 10]])
    assert_close(student.pack(xx, uu, 11.0), np.arange(1, 12))


@pytest.mark.question("unknowns")
def test_unpack(student):
    """A z with two knots, three states and two controls."""
    xx, uu, tt = student.unpack(np.arange(1.0, 12), 3, 2)
    assert_close(xx, [[1, 2, 3], [4, 5, 6]])
    assert_close(uu, [[7, 8], [9, 10]])
    assert_close(tt, [0, 11])


@pytest.mark.question("unknowns")
def test_unpack_one_state(student):
    """A z with three knots, one state and one control."""
    xx, uu, tt = student.unpack(np.arange(1.0, 8), 1, 1)
    assert_close(xx, [[1], [2], [3]])
    assert_close(uu, [[4], [5], [6]])
    assert_close(tt, [0, 3.5, 7])


@pytest.mark.question("unknowns")
@pytest.mark.hint(INTEGERS)
def test_pack_integers(student):
    """The sheet's example typed as integers, with tF = 7.5."""
    assert_close(student.pack(np.array([[1, 2], [3, 4]]), np.array([[5], [6]]), 7.5), [1, 2, 3, 4, 5, 6, 7.5])


@pytest.mark.question("unknowns")
@pytest.mark.hint(INTEGERS)
def test_unpack_integers(student):
    """A z of integers has times with decimals."""
    assert_close(student.unpack(np.arange(1, 8), 1, 1)[2], [0, 3.5, 7])


@pytest.mark.question("unknowns")
def test_z_bounds_example(student):
    """The sheet's example of the bounds."""
    low, high = student.z_bounds(DoubleIntegrator(), 2)
    assert_close(low, [1, 0, -INF, -INF, 0, 0, -1, -1, -1, 0.01])
    assert_close(high, [1, 0, INF, INF, 0, 0, 1, 1, 1, INF])


@pytest.mark.question("unknowns")
def test_z_bounds_overlap(student):
    """A car whose first and last states are under two bounds at once, and whose tF is from 3 to 9."""
    low, high = student.z_bounds(BoundedCar(), 3)
    assert_close(low, [-1, -5, -2, -7, *[-4, -5, -6, -7] * 2, -4, -3, -3, -7, *[-0.5, -3] * 4, 3])
    assert_close(high, [4, 1, 2, 7, *[4, 5, 6, 7] * 2, 3, 5, 6, 3, *[0.5, 3] * 4, 9])


@pytest.mark.question("minimum_time")
def test_minimum_time(student):
    """The sheet's example with N = 4: full thrust, then full braking."""
    guess = np.linspace([4, 0], [0, 0], 5), np.zeros((5, 1)), 10.0
    xx, uu, tt = student.solve(DoubleIntegrator(x0=(4, 0)), *guess)
    grader.assert_close(tt, np.linspace(0, 4.27618, 5), rtol=0.005)
    grader.assert_close(np.asarray(xx)[[0, 2, 4], 0], [4, 2, 0], atol=0.05)
    grader.assert_close(uu, [[-1], [-1], [0], [1], [1]], atol=0.2)


@pytest.mark.question("minimum_time")
def test_running_cost(student):
    """A spring with a quadratic cost over a fixed time, from a guess typed as integers."""
    guess = np.array([[1, 0], [0, 0], [0, 0], [0, 0]]), np.zeros((4, 1), dtype=int), 3
    xx, uu, tt = student.solve(HarmonicOscillator(max_force=0.5, tF=3), *guess)
    assert_close(tt, [0, 1, 2, 3])
    rates = np.sum(np.square(xx), axis=1) + np.sum(np.square(uu), axis=1)
    grader.assert_close(rates @ [0.5, 1, 1, 0.5], 2.12208, rtol=0.005)


@pytest.mark.question("minimum_time")
@pytest.mark.hint("With numbers of such different sizes, SLSQP needs the sheet's units.")
def test_large_numbers(student):
    """The same function lands 15 tonnes on Mars: 1657.1 kg of fuel for N = 2."""
    lander = MarsLander(15000, 40000, 130000, x0=(-800, 1600, 35, -55, 3800))
    xx, _, _ = student.solve(
        lander, np.linspace(lander.x0, [0, 0, 0, 0, 1900], 3), np.tile([110000.0, 0], (3, 1)), 30.0
    )
    grader.assert_close(xx[-1][:4], [0, 0, 0, 0], atol=0.16)
    grader.assert_close(3800 - xx[-1][4], 1657.13, rtol=0.005)


@pytest.mark.question("minimum_time")
def test_impossible(student):
    """A block without a motor cannot get home, which raises a RuntimeError."""
    guess = np.linspace([4, 0], [0, 0], 3), np.zeros((3, 1)), 10.0
    with pytest.raises(RuntimeError) as raised:
        student.solve(DoubleIntegrator(x0=(4, 0), max_acceleration=0), *guess)
    if raised.type is NotImplementedError:  # a kind of RuntimeError, but no answer
        raise raised.value


@pytest.mark.question("mars")
def test_guess_example(student):
    """The sheet's example of a guess."""
    xx, uu, tF = student.landing_guess(MarsLander(), 2)
    assert_close(xx, [[-900, 1500, 40, -60, 400], [-450, 750, 20, -30, 300], [0, 0, 0, 0, 200]])
    assert_close(uu, [[7049, 0], [6678, 0], [6307, 0]])
    assert_close(tF, 40)


@pytest.mark.question("mars")
def test_guess_for_another_lander(student):
    """A small lander on the Moon, typed as integers, with N = 4."""
    xx, uu, _ = student.landing_guess(MarsLander(dry_mass=10, g=1.6, x0=(2, 6, -1, -3, 5)), 4)
    left = np.array([1, 0.75, 0.5, 0.25, 0])
    assert_close(xx, np.column_stack([2 * left, 6 * left, -left, -3 * left, [5, 4.375, 3.75, 3.125, 2.5]]))
    assert_close(uu, [[24, 0], [23, 0], [22, 0], [21, 0], [20, 0]])


@pytest.mark.question("mars")
def test_fly_ramp(student):
    """Flying the ramp u = 6t from t = 1 to 3 follows p = t³."""
    xx, _, tt = student.fly(DoubleIntegrator(max_acceleration=20), *cubic_path(np.array([1.0, 1.5, 3])))
    assert len(tt) > 3, "fly must return the simulator's trajectory, not the plan"
    assert_close([tt[0], tt[-1]], [1, 3])
    assert_close(xx, cubic_path(np.asarray(tt))[0])


@pytest.mark.question("mars")
def test_fly_two_controls(student):
    """What the simulator is told at t = 1, 2, ..., 5, for two controls that are typed as integers."""
    plan = np.arange(12).reshape(3, 4), np.array([[0, 2], [1, -1], [0, 1]]), np.array([1, 2, 5])
    xx, uu, _ = student.fly(StandStill(max_steering=1), *plan)
    assert_close(xx[0], [0, 1, 2, 3])
    assert_close(uu, [[0, 2], [1, -1], [2 / 3, -1 / 3], [1 / 3, 1 / 3], [0, 1]])


def vertical_lander(dry_mass, fuel, g, exhaust_speed, velocity, seconds, lateness):
    x0 = (0, -velocity * seconds * (3 + lateness) / 6, 0, velocity, fuel)
    return MarsLander(dry_mass, 0, 50000, exhaust_speed=exhaust_speed, g=g, x0=x0)


@once
def fuel_in_the_experiment(dry_mass, fuel, g, exhaust_speed, velocity, seconds, lateness):
    def pilot(x, t):
        braking = -velocity / seconds * (1 + lateness * (2 * t / seconds - 1))
        return [(dry_mass + x[4]) * (g + braking), 0]

    lander = vertical_lander(dry_mass, fuel, g, exhaust_speed, velocity, seconds, lateness)
    return fuel - lander.simulate(lander.x0, pilot, 0, seconds, N=10).xx[-1, 4]


@pytest.mark.question("fuel")
@pytest.mark.parametrize(
    "setup",
    [
        (1500, 400, 3.71, 2200, -60, 40, 0),
        (800, 900, 3.71, 1500, -120, 80, 1),
        (2000, 600, 1.62, 3000, -30, 20, -1),
    ],
)
def test_fuel(student, setup):
    """Your prediction is within 1% of a simulated landing."""
    predicted = student.fuel_burnt(vertical_lander(*setup), *setup[-2:])
    grader.assert_close(predicted, fuel_in_the_experiment(*setup), rtol=0.01)


@pytest.mark.question("mesh")
@pytest.mark.parametrize(
    ("start", "end", "tau", "tF"),
    [
        (-20, 20, 0.2, 10),
        (5, 5, 0.2, 30),
        (20, 5, 1, 100),
        (-5, -20, 1, 75),
        (20, 20, 3, 150),
        (5, -5, 3, 450),
    ],
)
def test_mesh(student, start, end, tau, tF):
    """The flight keeps close to the true optimum, for cranes that span the ranges."""
    crane = SkyCrane(start, end, tau, tF)
    tt = student.hover_mesh(crane)
    assert np.size(tt) <= 41, f"The mesh has {np.size(tt)} knots, and there is room for 41."
    assert_meets(Goal("the error", 100 * crane.mesh_error(tt), full=2, zero=4, unit="%"))
