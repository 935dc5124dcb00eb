from functools import partial
from itertools import product

import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline, make_interp_spline

import grader
from grader import lend
from irlc import Box
from irlc.control import violations
from irlc.problems.car import Car
from irlc.problems.double_integrator import DoubleIntegrator
from irlc.problems.mars import MarsLander
from irlc.problems.oscillator import HarmonicOscillator

assert_close = partial(grader.assert_close, rtol=1e-8)


def random_path(rng, N, n, d):
    """On uneven times that do not start at zero."""
    return rng.normal(size=(N + 1, n)), rng.normal(size=(N + 1, d)), rng.uniform(0.2, 1, N + 1).cumsum()


def random_dynamics(rng, n, d):
    A, B, b = rng.normal(size=(n, n)), rng.normal(size=(d, n)), rng.normal(size=n)
    return lambda x, u, t: np.sin(x @ A + u @ B) + np.multiply.outer(np.cos(t), b)


class LooseCar(Car):
    """A car whose bounds on x, x0 and xF all overlap."""

    exposed = ("state_size", "control_size")

    def __init__(self, rng):
        super().__init__(max_steering=rng.uniform(0.3, 0.7))
        self._low, self._high = -rng.uniform(2, 3, (3, 4)), rng.uniform(2, 3, (3, 4))
        # At each end and on each side, x_bound is the tighter one for some states and the looser for others.
        self._low[1:] *= [[0.5, 2, 0.5, 2], [2, 0.5, 0.5, 2]]
        self._high[1:] *= [[2, 0.5, 0.5, 2], [0.5, 2, 2, 0.5]]

    def x_bound(self):
        return Box(self._low[0], self._high[0])

    def x0_bound(self):
        return Box(self._low[1], self._high[1])

    def xF_bound(self):
        return Box(self._low[2], self._high[2])

    def tF_bound(self):
        return Box(3, 9)


def correct_cost(c, cF, xx, uu, tt):
    return cF(tt[0], tt[-1], xx[0], xx[-1]) + np.trapezoid(c(xx, uu, tt), tt)


def correct_defects(f, xx, uu, tt):
    slopes = np.asarray(f(xx, uu, tt))
    return np.diff(xx, axis=0) - np.diff(tt)[:, None] * (slopes[:-1] + slopes[1:]) / 2


def correct_pack(xx, uu, tF):
    return np.r_[np.ravel(xx), np.ravel(uu), tF]


def correct_unpack(z, n, d):
    xx, uu = np.split(z[:-1], [(len(z) - 1) * n // (n + d)])
    return xx.reshape(-1, n), uu.reshape(-1, d), np.linspace(0, z[-1], len(xx) // n)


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
@pytest.mark.parametrize(("N", "n", "d"), [(1, 2, 1), (6, 3, 2), (9, 1, 1)])
def test_cost(student, rng, N, n, d):
    """Both terms, depending on all their arguments, on uneven times."""
    path, (a, b), w = random_path(rng, N, n, d), rng.normal(size=(2, n)), rng.normal(size=d)

    def c(x, u, t):
        return (x @ a) ** 2 + t * (u @ w)

    def cF(t0, tF, x0, xF):
        return 2 * tF - t0**2 + x0 @ a + (xF @ b) ** 2

    assert student.trajectory_cost(c, cF, *path) == pytest.approx(correct_cost(c, cF, *path))


@pytest.mark.question("admissible")
@pytest.mark.parametrize("names", [("x", "x0"), ("u", "xF"), ("t0", "tF")])
def test_broken_bounds(student, rng, names):
    """Single entries that pass a bound, above or below, by a little more or less than the tolerance."""
    model, tolerance = LooseCar(rng), rng.uniform(0.01, 0.1)
    for name, side, excess in product(names, ("low", "high"), (0.5, 1.5)):
        xx, uu, tt = rng.uniform(-0.9, 0.9, (4, 4)), rng.uniform(-0.2, 0.2, (4, 2)), np.linspace(0, 6, 4)
        limit = getattr(model.bounds()[name], side) + excess * tolerance * (1 if side == "high" else -1)
        rows = {"x": xx, "u": uu, "x0": xx[:1], "xF": xx[-1:], "t0": tt[:1, None], "tF": tt[-1:, None]}[name]
        # Only the last row, or only the first, is moved, since those are the easiest to overlook.
        column = rng.integers(len(limit))
        rows[-1 if side == "high" else 0, column] = limit[column]
        tt[1:3] = np.linspace(tt[0], tt[-1], 4)[1:3]
        assert set(student.broken_bounds(model, xx, uu, tt, tolerance)) == set(
            violations(model, (xx, uu, tt), tolerance)
        )


@pytest.mark.question("admissible")
def test_many_broken_bounds(student, rng):
    """A lander that goes below the ground in mid-flight, and breaks other bounds too."""
    model = MarsLander()
    xx, uu = np.linspace(model.x0, [0, 0, 0, 0, 100], 6), np.tile([8000.0, 0.0], (6, 1))
    xx[rng.integers(1, 5), 1], uu[rng.integers(1, 5), 0] = -1, 3000
    assert set(student.broken_bounds(model, xx, uu, np.linspace(0, 120, 6), 1e-6)) == {"x", "u", "tF"}


SHAPES = [(1, 2, 1), (3, 3, 2), (6, 2, 3)]  # N = n in one, where lengths can meet the wrong axis unnoticed


@pytest.mark.question("trapezoid")
@pytest.mark.parametrize(("N", "n", "d"), SHAPES)
def test_trapezoid(student, rng, N, n, d):
    """Nonlinear, time-varying dynamics on uneven times."""
    f, path = random_dynamics(rng, n, d), random_path(rng, N, n, d)
    assert_close(student.trapezoid_defects(f, *path), correct_defects(f, *path))


@pytest.mark.question("hermite_simpson")
@pytest.mark.parametrize(("N", "n", "d"), SHAPES)
def test_hermite_simpson(student, rng, N, n, d):
    """Nonlinear, time-varying dynamics on uneven times."""
    lend(student, trapezoid_defects=correct_defects)
    f, (xx, uu, tt) = random_dynamics(rng, n, d), random_path(rng, N, n, d)
    state, control = CubicHermiteSpline(tt, xx, f(xx, uu, tt)), make_interp_spline(tt, uu, k=1)
    times = np.linspace(tt[:-1], tt[1:], 3)
    integrals = np.diff(tt)[:, None] * np.average(
        f(state(times), control(times), times), axis=0, weights=[1, 4, 1]
    )
    assert_close(student.hermite_simpson_defects(f, xx, uu, tt), np.diff(xx, axis=0) - integrals)


@pytest.mark.question("unknowns")
def test_pack(student, rng):
    """Packing three states and two controls."""
    xx, uu, tt = random_path(rng, 4, 3, 2)
    assert_close(student.pack(xx, uu, tt[-1]), correct_pack(xx, uu, tt[-1]))


@pytest.mark.question("unknowns")
def test_unpack(student, rng):
    """Unpacking vectors of several sizes."""
    for N, n, d in [(1, 1, 1), (4, 3, 2), (2, 2, 3)]:
        xx, uu, tt = random_path(rng, N, n, d)
        actual = student.unpack(correct_pack(xx, uu, tt[-1]), n, d)
        for actual_part, expected_part in zip(actual, (xx, uu, np.linspace(0, tt[-1], N + 1)), strict=True):
            assert_close(actual_part, expected_part)


@pytest.mark.question("unknowns")
@pytest.mark.parametrize("overlapping", [True, False])
def test_z_bounds(student, rng, overlapping):
    """The bounds on z when those on the states overlap, and when the final time is free."""
    model = (
        LooseCar(rng)
        if overlapping
        else DoubleIntegrator(tuple(rng.uniform(-1, 1, 2)), 2.5, rng.uniform(2, 3))
    )
    assert_close(student.z_bounds(model, 3), correct_z_bounds(model, 3))


# The problems are fixed, not drawn, because SLSQP can fail on an unlucky one. It solves these with any
# reasonable units and tolerance. The optimal costs are those of `direct_collocation` with the same rule.
# Each holds the model, N, the guess's last state, its control and its tF, and the optimal cost.
PROBLEMS = {
    "block": (DoubleIntegrator((-3, 0), 2), 7, [0, 0], [0], 6.0, 2.474874),
    "speed limit": (DoubleIntegrator((-1, 0), 1, 0.6), 6, [0, 0], [0], 4.0, 2.339466),
    "spring": (HarmonicOscillator(2, 1.5, 0.4, 3), 6, [0, 0], [0], 3.0, 2.660588),
    "lander": (
        MarsLander(1400, x0=(600, 1800, -10, -50, 350)),
        4,
        [0, 0, 0, 0, 175],
        [6000, 0],
        40.0,
        147.4052,
    ),
}


@pytest.mark.question("minimum_time")
@pytest.mark.parametrize("name", PROBLEMS)
def test_solve(student, name):
    """The optimum of other problems: minimum time, a quadratic cost over a fixed time, and minimum fuel."""
    lend_all_but_solve(student)
    model, N, end, control, tF, optimum = PROBLEMS[name]
    guess = np.linspace(model.x0_bound().low, end, N + 1), np.tile(np.array(control, dtype=float), (N + 1, 1))
    xx, uu, tt = (np.asarray(part, dtype=float) for part in student.solve(model, *guess, tF))
    assert (xx.shape, uu.shape) == (guess[0].shape, guess[1].shape)
    assert_close(tt, np.linspace(0, tt[-1], N + 1))

    x_unit, u_unit = (np.maximum(np.abs(rows).max(axis=0), 1) for rows in guess)
    slack = 1e-4 * correct_pack([x_unit] * (N + 1), [u_unit] * (N + 1), tF)
    z, (low, high) = correct_pack(xx, uu, tt[-1]), correct_z_bounds(model, N)
    assert np.all((low - slack <= z) & (z <= high + slack)), "the trajectory is not admissible"
    assert np.all(np.abs(correct_defects(model.f, xx, uu, tt)) <= 1e-4 * x_unit), "the defects are not zero"
    assert correct_cost(model.c, model.cF, xx, uu, tt) == pytest.approx(optimum, rel=0.005)


@pytest.mark.question("minimum_time")
def test_impossible(student):
    """A lander whose engine is too weak raises a RuntimeError, and a problem that can be solved does not."""
    lend_all_but_solve(student)
    student.solve(DoubleIntegrator((-3, 0), 2), np.linspace([-3, 0], [0, 0], 8), np.zeros((8, 1)), 6.0)
    lander = MarsLander(max_thrust=4500)
    with pytest.raises(RuntimeError):
        student.solve(
            lander, np.linspace(lander.x0, [0, 0, 0, 0, 200], 3), np.tile([4200.0, 0], (3, 1)), 40.0
        )


def random_lander(rng):
    x0 = rng.uniform([-1000, 1200, -30, -60, 300], [1000, 2000, 30, -30, 380])
    return MarsLander(dry_mass=rng.uniform(1200, 1450), g=rng.uniform(3, 3.6), x0=tuple(x0.tolist()))


@pytest.mark.question("mars")
@pytest.mark.parametrize("N", [3, 10])
def test_guess(student, rng, N):
    """The guess for another lander."""
    lander = random_lander(rng)
    xx, uu, tF = student.landing_guess(lander, N)
    line = make_interp_spline([0, N], [lander.x0, [0, 0, 0, 0, lander.x0[-1] / 2]], k=1)(np.arange(N + 1))
    assert_close(xx, line)
    assert np.shape(uu) == (N + 1, 2)
    assert_close(lander.f(line, uu)[:, 2:4], np.zeros((N + 1, 2)))  # it hovers
    assert_close(np.asarray(uu)[:, 1], np.zeros(N + 1))
    assert tF == pytest.approx(40)


@pytest.mark.question("mars")
@pytest.mark.parametrize("on_mars", [True, False])
def test_fly(student, rng, on_mars):
    """Flying a plan with uneven times, for another lander and for a spring."""
    model = random_lander(rng) if on_mars else HarmonicOscillator(k=rng.uniform(1, 3))
    xx, uu, tt = random_path(rng, 4, model.state_size, model.control_size)
    if on_mars:
        xx, uu = xx + model.x0, rng.uniform([5000, -0.5], [12000, 0.5], uu.shape)
    flown_xx, _, flown_tt = student.fly(model, xx, uu, tt)
    assert_close([flown_tt[0], flown_tt[-1]], tt[[0, -1]])
    expected = model.simulate(
        xx[0], lambda x, t: [np.interp(t, tt, column) for column in uu.T], tt[0], tt[-1], N=len(flown_tt) - 1
    )
    assert_close(flown_xx, expected.xx, atol=1e-4)
