import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline, make_interp_spline

import grader
from grader import Goal, assert_meets, lend, measure, once
from irlc import Box, Trajectory
from irlc.control import violations
from irlc.problems.car import Car
from irlc.problems.double_integrator import DoubleIntegrator
from irlc.problems.mars import MarsLander
from irlc.problems.oscillator import HarmonicOscillator
from irlc.problems.sky_crane import SkyCrane


def assert_close(actual, expected):
    largest = np.max(np.abs(expected), where=np.isfinite(expected), initial=1)
    grader.assert_close(actual, expected, rtol=0, atol=1e-4 * largest)


def weighing(weight, *values):
    return pytest.param(*values, marks=pytest.mark.weight(weight))


def random_path(rng, N, n, d, kind="uneven"):
    """On "even" times from zero, on "uneven" ones that start later, or all in uneven "integers"."""
    if kind == "integers":
        tt = (1 + np.arange(N + 1)).cumsum()
        return rng.integers(-3, 4, (N + 1, n)), rng.integers(-3, 4, (N + 1, d)), tt
    if kind == "even":
        tt = rng.uniform(0.6, 0.9) * np.arange(N + 1)
    else:
        tt = rng.uniform(0.2, 1) + rng.permutation(np.linspace(0.3, 1.2, N + 1)).cumsum()
    return rng.normal(size=(N + 1, n)), rng.normal(size=(N + 1, d)), tt


def random_dynamics(rng, n, d):
    A, B, b = rng.normal(size=(n, n)), rng.normal(size=(d, n)), rng.normal(size=n)
    return lambda x, u, t: np.sin(x @ A + u @ B) + np.multiply.outer(np.cos(t), b)


class LooseCar(Car):
    """A car whose bounds on x, x0 and xF all overlap."""

    exposed = ("state_size", "control_size")
    state_size, control_size = 4, 2

    def __init__(self, rng):
        super().__init__(max_steering=rng.uniform(0.3, 0.7))
        self._low, self._high = -rng.uniform(2, 3, (3, 4)), rng.uniform(2, 3, (3, 4))
        # At each end and on each side, x_bound is the tighter one for some states and the looser for others.
        self._low[1:] *= [[0.5, 2, 0.5, 2], [2, 0.5, 0.5, 2]]
        self._high[1:] *= [[2, 0.5, 0.5, 2], [0.5, 2, 2, 0.5]]
        self._bounds = super().bounds()

    def bounds(self):
        return dict(self._bounds)

    def x_bound(self):
        return Box(self._low[0], self._high[0])

    def x0_bound(self):
        return Box(self._low[1], self._high[1])

    def xF_bound(self):
        return Box(self._low[2], self._high[2])

    def tF_bound(self):
        return Box(3, 9)


class StandStill(Car):
    """Its simulator only notes the controls, and like the real one it asks for them out of order."""

    exposed = ("state_size", "control_size")

    def simulate(self, x0, policy, t0, tF, N=500, tolerance=None):
        tt = np.linspace(t0, tF, 9)
        uu = [policy(np.array(x0, dtype=float), t) for t in tt[::-1]][::-1]
        return Trajectory(np.tile(x0, (9, 1)), np.array(uu), tt)


def correct_cost(c, cF, xx, uu, tt):
    return cF(tt[0], tt[-1], xx[0], xx[-1]) + np.trapezoid(c(xx, uu, tt), tt)


def correct_defects(f, xx, uu, tt):
    slopes = np.asarray(f(xx, uu, tt))
    return np.diff(xx, axis=0) - np.diff(tt)[:, None] * (slopes[:-1] + slopes[1:]) / 2


@once
def straight_lines(tt, uu, times):
    return make_interp_spline(tt, uu, k=1)(times)


def correct_pack(xx, uu, tF):
    return np.concatenate([xx, uu, tF], axis=None)


def correct_unpack(z, n, d):
    z, knots = np.asarray(z), (len(z) - 1) // (n + d)
    return z[: knots * n].reshape(-1, n), z[knots * n : -1].reshape(-1, d), np.linspace(0, z[-1], knots)


def correct_z_bounds(model, N):
    boxes = model.bounds()

    def side(name, tighter, shortest):
        x, u, x0, xF, tF = (getattr(boxes[key], name) for key in ("x", "u", "x0", "xF", "tF"))
        return correct_pack(
            [tighter(x, x0), *[x] * (N - 1), tighter(x, xF)], [u] * (N + 1), max(tF[0], shortest)
        )

    return side("low", np.maximum, 0.01), side("high", np.minimum, 0)


def lend_all_but_solve(student):
    lend(
        student,
        trajectory_cost=correct_cost,
        trapezoid_defects=correct_defects,
        pack=correct_pack,
        unpack=correct_unpack,
        z_bounds=correct_z_bounds,
    )


@pytest.mark.question("cost")
@pytest.mark.parametrize(
    ("N", "kind", "lagrange", "mayer"),
    [
        weighing(3, 5, "even", 1, 0),
        weighing(1, 9, "uneven", 1, 0),
        weighing(2, 4, "even", 0, 1),
        weighing(2, 1, "even", 1, 1),
        weighing(1, 6, "uneven", 1, 1),
    ],
)
def test_cost(student, rng, N, kind, lagrange, mayer):
    """Each term alone and both together, on even and on uneven times."""
    path, (a, b), w = random_path(rng, N, 3, 2, kind), rng.normal(size=(2, 3)), rng.normal(size=2)

    def c(x, u, t):
        return lagrange * ((x @ a) ** 2 + t * (u @ w))

    def cF(t0, tF, x0, xF):
        return mayer * (2 * tF - t0**2 + x0 @ a + (xF @ b) ** 2)

    assert_close(student.trajectory_cost(c, cF, *path), correct_cost(c, cF, *path))


@pytest.mark.question("cost")
def test_cost_of_integers(student, rng):
    """A trajectory typed as integers."""
    path = random_path(rng, 3, 1, 1, "integers")
    terms = lambda x, u, t: np.sin(x[..., 0] + u[..., 0] + t), lambda t0, tF, x0, xF: tF / 7
    assert_close(student.trajectory_cost(*terms, *path), correct_cost(*terms, *path))


def check_one_entry(student, rng, model, name, side, row, excess, tolerance):
    """One entry in this row of those under the bound `name` is put `excess` beyond it."""
    xx, uu, tt = rng.uniform(-0.9, 0.9, (3, 4)), rng.uniform(-0.2, 0.2, (3, 2)), np.array([0.0, 1.5, 6])
    limit = getattr(model.bounds()[name], side) + (excess if side == "high" else -excess)
    rows = {"x": xx, "u": uu, "x0": xx[:1], "xF": xx[-1:], "t0": tt[:1, None], "tF": tt[-1:, None]}[name]
    column = rng.integers(len(limit)) if name in ("x", "u") else np.argmin(np.abs(limit))  # inside "x"
    rows[row % len(rows), column] = limit[column]
    expected = set(violations(model, (xx, uu, tt), tolerance))
    assert set(student.broken_bounds(model, xx, uu, tt, tolerance)) == expected


@pytest.mark.question("admissible")
@pytest.mark.parametrize("names", [weighing(3, ("x", "u")), weighing(2, ("x0", "xF")), ("t0", "tF")])
@pytest.mark.parametrize("side", ["low", "high"])
def test_broken_bounds(student, rng, names, side):
    """Single entries that pass a bound by a little more than the tolerance."""
    model, tolerance = LooseCar(rng), rng.uniform(0.01, 0.1)
    for name in names:
        check_one_entry(student, rng, model, name, side, 1, 1.5 * tolerance, tolerance)


@pytest.mark.question("admissible")
@pytest.mark.weight(2)
def test_first_and_last_knots(student, rng):
    """The bounds "x" and "u" hold at the first and the last knot too."""
    model = LooseCar(rng)
    for name in ("x", "u"):
        check_one_entry(student, rng, model, name, "low", 0, 0.15, 0.1)
        check_one_entry(student, rng, model, name, "high", -1, 0.15, 0.1)


@pytest.mark.question("admissible")
@pytest.mark.weight(2)
@pytest.mark.parametrize("side", ["low", "high"])
def test_within_the_tolerance(student, rng, side):
    """All six bounds are passed, but by less than the tolerance."""
    model, tolerance = LooseCar(rng), rng.uniform(0.01, 0.1)
    excess, inner = (0.7 * tolerance, np.minimum) if side == "high" else (-0.7 * tolerance, np.maximum)
    x, u, x0, xF, t0, tF = (getattr(box, side) + excess for box in model.bounds().values())
    path = np.array([inner(x, x0), x, inner(x, xF)]), np.array([u] * 3), np.r_[t0, 1.5, tF]
    assert set(student.broken_bounds(model, *path, tolerance)) == set()


@pytest.mark.question("admissible")
def test_exactly_on_the_bounds(student):
    """A trajectory of integers that touches its bounds does not break them, even with no tolerance."""
    path = np.array([[2, 0], [1, -2], [0, 0]]), np.array([[-3], [0], [3]]), np.arange(3)
    assert set(student.broken_bounds(DoubleIntegrator((2, 0), 3, 2), *path, 0)) == set()


@pytest.mark.question("admissible")
def test_many_broken_bounds(student, rng):
    """A lander that goes below the ground in mid-flight, and breaks other bounds too."""
    model = MarsLander()
    xx, uu = np.linspace(model.x0, [0, 0, 0, 0, 100], 6), np.tile([8000.0, 0.0], (6, 1))
    xx[rng.integers(1, 5), 1], uu[rng.integers(1, 5), 0] = -1, 3000
    assert set(student.broken_bounds(model, xx, uu, np.linspace(0, 120, 6), 1e-6)) == {"x", "u", "tF"}


# N = n in one, where the lengths can meet the wrong axis unnoticed.
PATHS = [
    weighing(2, 1, 2, 1, "even"),
    weighing(4, 5, 3, 2, "even"),
    (3, 3, 2, "uneven"),
    weighing(2, 6, 2, 3, "uneven"),
    (3, 2, 1, "integers"),
]


@pytest.mark.question("trapezoid")
@pytest.mark.parametrize(("N", "n", "d", "kind"), PATHS)
def test_trapezoid(student, rng, N, n, d, kind):
    """Nonlinear, time-varying dynamics: on even times, on uneven ones, and typed as integers."""
    f, path = random_dynamics(rng, n, d), random_path(rng, N, n, d, kind)
    assert_close(student.trapezoid_defects(f, *path), correct_defects(f, *path))


@once
def ends_and_middles(xx, uu, tt, slopes):
    """x, u and t at the start, the middle and the end of each interval."""
    times = np.linspace(tt[:-1], tt[1:], 3)
    return CubicHermiteSpline(tt, xx, slopes)(times), straight_lines(tt, uu, times), times


def check_simpson(student, f, xx, uu, tt):
    lend(student, trapezoid_defects=correct_defects)
    mean_slopes = np.average(f(*ends_and_middles(xx, uu, tt, f(xx, uu, tt))), axis=0, weights=[1, 4, 1])
    expected = np.diff(xx, axis=0) - np.diff(tt)[:, None] * mean_slopes
    assert_close(student.hermite_simpson_defects(f, xx, uu, tt), expected)


@pytest.mark.question("hermite_simpson")
@pytest.mark.parametrize(("N", "n", "d", "kind"), PATHS)
def test_hermite_simpson(student, rng, N, n, d, kind):
    """Nonlinear dynamics: on even times, on uneven ones, and typed as integers."""
    f = random_dynamics(rng, n, d)
    check_simpson(student, lambda x, u, t: f(x, u, 0.0), *random_path(rng, N, n, d, kind))


@pytest.mark.question("hermite_simpson")
@pytest.mark.parametrize("kind", [weighing(2, "even"), weighing(0.5, "integers")])
def test_time_in_the_middle(student, rng, kind):
    """Dynamics that depend on the time."""
    check_simpson(student, random_dynamics(rng, 3, 1), *random_path(rng, 4, 3, 1, kind))


@pytest.mark.question("unknowns")
@pytest.mark.parametrize("kind", [weighing(4, "even"), "integers"])
def test_pack(student, rng, kind):
    """Packing three states and two controls, as floats and as integers."""
    (xx, uu, _), tF = random_path(rng, 4, 3, 2, kind), rng.uniform(2.1, 2.9)
    assert_close(student.pack(xx, uu, tF), correct_pack(xx, uu, tF))


@pytest.mark.question("unknowns")
@pytest.mark.weight(4)
def test_unpack(student, rng):
    """The states and the controls in vectors of several sizes."""
    for N, n, d in [(1, 1, 1), (4, 3, 2), (2, 2, 3)]:
        xx, uu, tt = random_path(rng, N, n, d)
        actual_xx, actual_uu, _ = student.unpack(correct_pack(xx, uu, tt[-1]), n, d)
        assert_close(actual_xx, xx)
        assert_close(actual_uu, uu)


@pytest.mark.question("unknowns")
@pytest.mark.parametrize("kind", [weighing(2, "even"), "integers"])
def test_unpack_times(student, rng, kind):
    """The times in a vector of floats, and in one of integers."""
    xx, uu, tt = random_path(rng, 4, 3, 2, kind)
    assert_close(student.unpack(correct_pack(xx, uu, tt[-1]), 3, 2)[2], np.linspace(0, tt[-1], 5))


@pytest.mark.question("unknowns")
@pytest.mark.parametrize("case", [weighing(4, "plain"), weighing(2, "overlapping"), "free time"])
def test_z_bounds(student, rng, case):
    """The bounds on z: plain ones, those that overlap at the ends, and a final time that is free."""
    lend(student, pack=correct_pack)
    if case == "plain":
        model = Car(max_steering=rng.uniform(0.3, 0.7), target=tuple(rng.uniform(1, 9, 4)))
    elif case == "overlapping":
        model = LooseCar(rng)
    else:
        model = DoubleIntegrator(tuple(rng.uniform(-1, 1, 2)), 2.5, rng.uniform(2, 3))
    assert_close(student.z_bounds(model, 3), correct_z_bounds(model, 3))


# The problems are fixed, not drawn, because SLSQP can fail on an unlucky one. It solves these with any
# reasonable units and tolerance. The optimal costs are those of `direct_collocation` with the same rule.
# Each holds the model, N, the guess's last state, its control and its tF, and the optimal cost.
PROBLEMS = {
    "block": (DoubleIntegrator((-3, 0), 2), 2, [0, 0], [0], 6.0, 3.464102),
    "speed limit": (DoubleIntegrator((-1, 0), 1, 0.6), 3, [0, 0], [0], 4.0, 2.5),
    "spring": (HarmonicOscillator(2, 1.5, 0.4, 3), 4, [0, 0], [0], 3.0, 2.723598),
    "lander": (
        MarsLander(15000, 40000, 130000, x0=(600, 1800, -10, -50, 3500)),
        2,
        [0, 0, 0, 0, 1750],
        [70000, 0],
        40.0,
        1751.993,
    ),
}
# Compiled once here, and not again for each submission.
FUNCTIONS = {name: (model.f, model.c, model.cF) for name, (model, *_) in PROBLEMS.items()}
BOUNDS = {name: correct_z_bounds(model, N) for name, (model, N, *_) in PROBLEMS.items()}


def check_solve(student, name, dtype=float):
    lend_all_but_solve(student)
    model, N, end, control, tF, optimum = PROBLEMS[name]
    f, c, cF = FUNCTIONS[name]
    guess = (
        np.linspace(model.x0_bound().low, end, N + 1).astype(dtype),
        np.full((N + 1, len(control)), control, dtype),
    )
    xx, uu, tt = (np.asarray(part, dtype=float) for part in student.solve(model, *guess, dtype(tF)))
    assert (xx.shape, uu.shape) == (guess[0].shape, guess[1].shape)
    assert_close(tt, np.linspace(0, tt[-1], N + 1))

    x_unit, u_unit = (np.maximum(np.abs(rows).max(axis=0), 1) for rows in guess)
    slack = 1e-4 * correct_pack([x_unit] * (N + 1), [u_unit] * (N + 1), tF)
    z, (low, high) = correct_pack(xx, uu, tt[-1]), BOUNDS[name]
    assert np.all((low - slack <= z) & (z <= high + slack)), "the trajectory is not admissible"
    assert np.all(np.abs(correct_defects(f, xx, uu, tt)) <= 1e-4 * x_unit), "the defects are not zero"
    assert correct_cost(c, cF, xx, uu, tt) == pytest.approx(optimum, rel=0.005)


@pytest.mark.question("minimum_time")
@pytest.mark.weight(2)
@pytest.mark.parametrize("name", ["speed limit", "spring", "lander"])
def test_solve(student, name):
    """The optimum of other problems: minimum time, a quadratic cost over a fixed time, and minimum fuel."""
    check_solve(student, name)


@pytest.mark.question("minimum_time")
def test_solve_from_integers(student):
    """A guess that is typed as integers."""
    check_solve(student, "block", int)


@pytest.mark.question("minimum_time")
def test_impossible(student):
    """A block that may not move raises a RuntimeError, and one that may does not."""
    lend_all_but_solve(student)
    guess = np.linspace([-3, 0], [0, 0], 3), np.zeros((3, 1)), 4.0
    student.solve(DoubleIntegrator((-3, 0), 2), *guess)
    with pytest.raises(RuntimeError):
        student.solve(DoubleIntegrator((-3, 0), 2, max_speed=0), *guess)


def random_lander(rng, dtype=float):
    x0 = rng.uniform([-1000, 1200, -30, -60, 300], [1000, 2000, 30, -30, 380]).astype(dtype)
    return MarsLander(dry_mass=dtype(rng.uniform(1200, 1450)), g=rng.uniform(3, 3.6), x0=tuple(x0.tolist()))


@pytest.mark.question("mars")
@pytest.mark.parametrize(("N", "dtype"), [weighing(3, 3, float), (7, int)])
def test_guessed_states(student, rng, N, dtype):
    """The states and the duration of the guess for other landers, of which one is typed as integers."""
    lander = random_lander(rng, dtype)
    xx, _, tF = student.landing_guess(lander, N)
    assert_close(xx, np.linspace(lander.x0, [0, 0, 0, 0, lander.x0[-1] / 2], N + 1))
    assert_close(tF, 40)


@pytest.mark.question("mars")
@pytest.mark.weight(2)
def test_guessed_controls(student, rng):
    """At each knot of the guess, another lander hovers."""
    lander = random_lander(rng)
    xx, uu, _ = student.landing_guess(lander, 10)
    thrust, tilt = np.transpose(uu)
    assert_close(thrust, (lander.dry_mass + np.linspace(1, 0.5, len(xx)) * lander.x0[-1]) * lander.g)
    assert_close(tilt, np.zeros(len(xx)))


@pytest.mark.question("mars")
@pytest.mark.weight(2)
def test_fly(student, rng):
    """A block under a steady push."""
    (xx, _, tt), push = random_path(rng, 3, 2, 1, "even"), rng.uniform(0.3, 1)
    flown_xx, _, flown_tt = student.fly(DoubleIntegrator(), xx, np.full((4, 1), push), tt)
    assert_close([flown_tt[0], flown_tt[-1]], tt[[0, -1]])
    (p, v), t = xx[0], np.asarray(flown_tt) - tt[0]
    assert_close(flown_xx, np.column_stack([p + v * t + push * t**2 / 2, v + push * t]))


@pytest.mark.question("mars")
@pytest.mark.parametrize("kind", [weighing(2, "even"), "uneven", "integers"])
def test_controls_between_the_knots(student, rng, kind):
    """Two controls follow straight lines: on even times, on uneven ones, and typed as integers."""
    xx, uu, tt = random_path(rng, 3, 4, 2, kind)
    uu = uu if kind == "integers" else np.tanh(uu)
    uu[:, 0] = np.sign(uu[:, 0])  # within the limits, so that to clip the controls does no harm
    flown_xx, flown_uu, _ = student.fly(StandStill(max_steering=1), xx, uu, tt)
    assert_close(flown_xx[0], xx[0])
    assert_close(flown_uu, straight_lines(tt, uu, np.linspace(tt[0], tt[-1], 9)))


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
@pytest.mark.parametrize("lateness", [-0.8, 0.6])
def test_fuel(student, rng, lateness):
    """The prediction for other landers is within 1% of a simulated landing."""
    setup = *rng.uniform([800, 600, 2.5, 1500, -120, 40], [2000, 900, 3.71, 2500, -60, 80]).tolist(), lateness
    predicted = student.fuel_burnt(vertical_lander(*setup), *setup[-2:])
    grader.assert_close(predicted, fuel_in_the_experiment(*setup), rtol=0.01)


@pytest.mark.question("mesh")
@pytest.mark.parametrize(("length", "pace"), list(enumerate([3, 0, 5, 2, 4, 1])))
def test_mesh(student, rng, length, pace):
    """The flight keeps close to the true optimum, for cranes from each sixth of the ranges."""
    tau = 0.2 * 15 ** ((pace + rng.random()) / 6)
    ends = rng.permutation([20, rng.uniform(5, 20)]) * [1, (-1) ** length] * rng.choice([-1, 1])
    crane = SkyCrane(*ends.tolist(), tau, tau * (50 + 100 * (length + rng.random()) / 6))
    tt = student.hover_mesh(crane)
    assert np.size(tt) <= 41, f"The mesh has {np.size(tt)} knots, and there is room for 41."
    error = 100 * crane.mesh_error(tt)
    measure("error of the mesh", error, best="lowest", unit="%")
    assert_meets(Goal("the error", error, full=2, zero=4, unit="%"))
