"""Simulation gives the right path and the right cost: in any units, across jumps, and with friction."""

import pickle
from dataclasses import dataclass, field

import numpy as np
import pytest
import sympy as sym
from messages import naming
from numpy.testing import assert_allclose
from scipy import special
from scipy.integrate import solve_ivp

from irlc import Box, ControlEnv, ControlModel, Sampled, SymbolicCost
from irlc.control import (
    DiscreteModel,
    continuous_lqr,
    direct_collocation,
    euler_step,
    is_admissible,
    linearise,
    rk4_step,
    trajectory_cost,
    violations,
)
from irlc.models import _dormand_prince
from irlc.models.errors import ConvergenceError
from irlc.problems.cart_pole import CartPole
from irlc.problems.pendulum import Pendulum


@dataclass
class Model(ControlModel, SymbolicCost):
    """n states and one control, from two functions of (x, u, t)."""

    n: int
    slope: object
    cost: object = field(default=lambda x, u, t: (x @ x + u @ u) / 2)

    def sym_f(self, x, u, t=None):
        return self.slope(x, u, t)

    def sym_c(self, x, u, t):
        return self.cost(x, u, t)

    def get_cost(self):
        return self

    def u_bound(self):
        return Box.unbounded(1)

    def x0_bound(self):
        return Box.unbounded(self.n)


def in_units(model, sx, su, st, sJ):
    """The same model, with each quantity multiplied by its factor."""
    return Model(
        model.n,
        lambda x, u, t: sx / st * np.array(model.slope(x / sx, u / su, t / st)),
        lambda x, u, t: sJ / st * model.cost(x / sx, u / su, t / st),
    )


def idle(x, t):
    return [0]


INTEGRATOR = Model(1, lambda x, u, t: [u[0]])
SWING = Model(2, lambda x, u, t: [x[1], u[0] - 9 * sym.sin(x[0])])
BLOCK = Model(2, lambda x, u, t: [x[1], u[0] - 0.5 * sym.sign(x[1])])


def test_the_cost_of_a_transient_that_is_over_before_the_second_row():
    model = Model(2, lambda x, u, t: [x[1], u[0]], lambda x, u, t: (x @ x + 1e-4 * u @ u) / 2)
    regulator = continuous_lqr([[0, 1], [0, 0]], [[0], [1]], np.eye(2), 1e-4)
    path = model.simulate([0, 1], regulator, 0, 20)
    assert trajectory_cost(model, path) == pytest.approx(regulator.P[1, 1] / 2, rel=1e-7)
    assert trajectory_cost(model, pickle.loads(pickle.dumps(path))) == trajectory_cost(model, path)
    with pytest.raises(ConvergenceError, match=naming("rows", "apart")):
        trajectory_cost(model, tuple(path))


def test_the_cost_of_held_controls():
    path = ControlEnv(INTEGRATOR, 0.5, 2).run(lambda x, t: -2 * x, x0=[1])
    sampled = INTEGRATOR.simulate([1], Sampled(lambda x, t: -2 * x, 0.5), 0, 2, N=3)
    for each in (path, tuple(path), sampled):
        assert trajectory_cost(INTEGRATOR, each) == pytest.approx(13 / 12, rel=1e-9)


def test_a_collocation_plan_brings_its_cost_along():
    plan = direct_collocation(Pendulum(), 20)
    assert trajectory_cost(Pendulum(), plan.trajectory) == pytest.approx(plan.cost)


def test_a_path_is_priced_by_the_model_that_is_asked():
    effort = Model(1, INTEGRATOR.slope, lambda x, u, t: u @ u)
    held = ControlEnv(INTEGRATOR, 0.5, 2).run(lambda x, t: -2 * x, x0=[1])
    assert trajectory_cost(effort, held) == pytest.approx(2)
    smooth = INTEGRATOR.simulate([1], lambda x, t: -2 * x, 0, 2)
    assert trajectory_cost(effort, smooth) == pytest.approx(1 - np.exp(-8))


@pytest.mark.parametrize("controller", [lambda x, t: -1, Sampled(lambda x, t: -1, 0.3)])
def test_a_cost_that_has_no_value_does_not_stop_the_simulation(controller):
    barrier = Model(1, INTEGRATOR.slope, lambda x, u, t: sym.sqrt(x[0]))
    path = barrier.simulate([1], controller, 0, 2, N=10)
    assert path.xx[-1, 0] == pytest.approx(-1)
    with pytest.raises(ValueError, match=r"domain|NaN"):
        trajectory_cost(barrier, path)


@pytest.mark.parametrize(("seed", "x0"), [(5, [0, 0]), (0, [1, 0])])
@pytest.mark.parametrize("model", [SWING, BLOCK], ids=["swing", "block"])
def test_a_change_of_units_changes_no_path_and_no_cost(model, x0, seed):
    *sx, su, sJ = 10 ** np.random.default_rng(seed).uniform(-12, 12, 4)
    sx, st = np.array(sx), 10.0 ** (5 * seed % 13 - 6)

    def push(x, t):
        return [2.0 * (0.7 < t < 1.6) - x[1]]

    def results(model, controller, x0, tF):
        paths = model.simulate(x0, controller, 0, tF, N=6), ControlEnv(model, tF / 6, tF).run(controller, x0)
        return np.array([path.xx for path in paths]), np.array([trajectory_cost(model, p) for p in paths])

    xx, costs = results(
        in_units(model, sx, su, st, sJ), lambda x, t: su * np.array(push(x / sx, t / st)), sx * x0, 3 * st
    )
    expected_xx, expected_costs = results(model, push, x0, 3)
    assert_allclose(xx / sx, expected_xx, atol=1e-6)
    assert_allclose(costs / sJ, expected_costs, rtol=1e-6)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_a_change_of_units_changes_no_violation(unit):
    class Walled(Model):
        def x_bound(self):
            return Box(-np.inf, unit)

    for overshoot, expected in ((1e-8, {}), (1e-3, {"x": pytest.approx(1e-3 * unit)})):
        path = [[0], [unit * (1 + overshoot)]], [[0], [0]], [0, 1]
        assert violations(Walled(1, INTEGRATOR.slope), path) == expected


def test_a_tiny_departure_from_an_unstable_equilibrium_grows_at_the_right_rate():
    xx, _, tt = Model(2, lambda x, u, t: [x[1], x[0]]).simulate([1e-14, 0], idle, 0, 30, N=30)
    assert_allclose(xx[:, 0], 1e-14 * np.cosh(tt), rtol=1e-7)


def test_hovering_on_rounding_errors_is_no_failure():
    drone = Model(2, lambda x, u, t: [x[1], u[0] / 0.7 - 9.81])
    xx, _, _ = drone.simulate([0, 0], lambda x, t: [np.nextafter(0.7 * 9.81, 7) - 30 * x[0] - 9 * x[1]], 0, 5)
    assert np.abs(xx).max() < 1e-10


@pytest.mark.parametrize("dt", [0.01, 0.05, 0.4])
@pytest.mark.parametrize("model", [Pendulum(), CartPole()], ids=["pendulum", "cart-pole"])
def test_an_environments_quick_step_agrees_with_its_plain_one_and_with_scipy(model, dt, monkeypatch):
    rng, env, f, c = np.random.default_rng(0), ControlEnv(model, dt, 10), model.f, model.c

    def step(x, u):
        env.reset(options={"x0": x})
        return np.append(*env.step(u)[:2])

    for x, u in zip(rng.normal(0, 3, (3, model.state_size)), rng.normal(0, 3, (3, 1)), strict=True):
        slope = lambda t, z, u=u: [*f(z[:-1], u), -c(z[:-1], u)]  # noqa: E731
        exact = solve_ivp(slope, (0, dt), [*x, 0], "DOP853", rtol=1e-13, atol=1e-13).y[:, -1]
        assert_allclose(step(x, u), exact, rtol=1e-8, atol=1e-9)
        with monkeypatch.context() as patch:
            patch.setattr(_dormand_prince, "cross", lambda *_: None)
            assert_allclose(step(x, u), exact, rtol=1e-8, atol=1e-9)


def test_an_environment_copes_with_stiffness_and_with_a_kink():
    stiff = Model(2, lambda x, u, t: [-1e7 * (x[0] - x[1]), -x[1]])
    assert_allclose(ControlEnv(stiff, 0.25, 1).run(idle, [0, 1]).xx[-1], np.exp(-1), rtol=1e-6)
    kinked = Model(1, lambda x, u, t: [abs(t - 0.37)])
    assert ControlEnv(kinked, 1, 1).run(idle, [0]).xx[-1, 0] == pytest.approx((0.37**2 + 0.63**2) / 2)


FRICTION_LAWS = {
    "sign": sym.sign,
    "Heaviside": lambda v: sym.Heaviside(v) - sym.Heaviside(-v),
    "two pieces": lambda v: sym.Piecewise((1, v > 0), (-1, True)),
    "three pieces": lambda v: sym.Piecewise((1, v > 0), (-1, v < 0), (0, True)),
    "quotient": lambda v: v / abs(v),
}


@pytest.mark.parametrize("law", FRICTION_LAWS.values(), ids=FRICTION_LAWS)
def test_a_spring_with_coulomb_friction_loses_equal_amplitudes_and_then_sticks(law):
    spring = Model(2, lambda x, u, t: [x[1], -x[0] - 0.15 * law(x[1])])
    turning_points = [[1, 0], [-0.7, 0], [0.4, 0], [-0.1, 0], [-0.1, 0], [-0.1, 0]]
    assert_allclose(spring.simulate([1, 0], idle, 0, 5 * np.pi).xx[::100], turning_points, atol=1e-7)
    assert_allclose(
        ControlEnv(spring, np.pi / 3, 5 * np.pi).run(idle, [1, 0]).xx[::3], turning_points, atol=1e-7
    )


def test_a_block_breaks_away_when_the_push_exceeds_the_friction():
    xx, _, tt = BLOCK.simulate([0, 0], lambda x, t: t, 0, 2)
    assert_allclose(xx[:, 1], np.maximum(tt - 0.5, 0) ** 2 / 2, atol=1e-7)


def test_static_friction_may_exceed_sliding_friction():
    def slope(x, u, t):
        stuck = sym.Eq(x[1], 0) & (abs(u[0]) <= 1)
        return [x[1], sym.Piecewise((0, stuck), (u[0] - 0.5 * sym.sign(x[1]), True))]

    xx, _, _ = Model(2, slope).simulate([0, 0.05], lambda x, t: 0.8 * (t > 1) + 0.7 * (t > 2), 0, 3, N=3)
    assert_allclose(xx[:, 1], [0.05, 0, 0, 1], atol=1e-7)


@pytest.mark.parametrize(("push", "accelerations"), [(0.9, [0, 0]), (2, [0.5, 0.5]), (6, [3, 2])])
def test_a_block_on_a_block_sticks_rides_along_or_slips(push, accelerations):
    def slope(v, u, t):
        between = 2 * sym.sign(v[0] - v[1])
        return [u[0] - sym.sign(v[0]) - between, between]

    xx, _, _ = Model(2, slope).simulate([0, 0], lambda x, t: push, 0, 1, N=10)
    assert_allclose(xx[-1], accelerations, atol=1e-7)


def test_a_block_sticks_to_a_belt_that_speeds_up():
    belt = Model(1, lambda v, u, t: [-2 * sym.sign(v[0] - 1 - t)])
    xx, _, tt = belt.simulate([0], idle, 0, 3, N=30)
    assert_allclose(xx[:, 0], np.minimum(2 * tt, 1 + tt), atol=1e-7)


@pytest.mark.parametrize(
    ("function", "value", "derivative"),
    [
        (sym.erf, special.erf, lambda x: 2 / np.sqrt(np.pi) * np.exp(-(x**2))),
        (lambda x: -3 * sym.Mod(x + 1, 2), lambda x: -3 * ((x + 1) % 2), lambda x: -3),
        (lambda x: x / sym.Mod(x, 2), lambda x: x / (x % 2), lambda x: (x % 2 - x) / (x % 2) ** 2),
        (lambda x: x * sym.floor(x), lambda x: x * np.floor(x), np.floor),
        (lambda x: sym.frac(x) + sym.ceiling(x), lambda x: x + 1, lambda x: 1),
        (lambda x: sym.sign(sym.log(x**2)), lambda x: np.sign(x**2 - 1), lambda x: 0),
        (lambda x: sym.besselj(0, x), special.j0, lambda x: -special.j1(x)),
        (sym.gamma, special.gamma, lambda x: special.gamma(x) * special.digamma(x)),
        (sym.sec, lambda x: 1 / np.cos(x), lambda x: np.tan(x) / np.cos(x)),
    ],
)
def test_special_functions_work_wherever_a_model_does(function, value, derivative):
    model, xx = Model(2, lambda x, u, t: [0, function(x[0])]), np.array([[-0.7, 0], [2.3, 0]])
    assert_allclose(model.f(xx, [0])[:, 1], value(xx[:, 0]))
    assert_allclose(linearise(model, xx, [0]).A[:, 1, 0], derivative(xx[:, 0]))
    assert_allclose(DiscreteModel(model, 1).expand(xx, [0])[1][:, 1, 0], derivative(xx[:, 0]))
    assert model.simulate(xx[0], idle, 0, 1, N=1).xx[-1, 1] == pytest.approx(value(-0.7))


def test_a_function_without_values_is_named():
    model = Model(1, lambda x, u, t: [sym.Function("drag")(x[0])])
    for use in (lambda: model.f([1], [0]), lambda: model.simulate([1], idle, 0, 1)):
        with pytest.raises(ValueError, match=naming("drag", "evaluated")):
            use()


def when(condition):
    return sym.Piecewise((1, condition), (0, True))


@pytest.mark.parametrize(
    ("pulse", "length"),
    [
        (lambda s: when((s > 0.413) & (s < 0.414)), 0.001),
        (lambda s: sym.Heaviside(s - 0.413) - sym.Heaviside(s - 0.414), 0.001),
        (lambda s: when(abs(s - 0.413) < 0.0005), 0.001),
        (lambda s: when((s - 0.413) ** 2 < 1e-6), 0.002),
        (lambda s: when(sym.Mod(s, 0.25) < 0.01), 0.08),
        (lambda s: sym.Heaviside(sym.cos(8 * np.pi * s) - 0.5), 2 / 3),
        (lambda s: when(sym.Eq(sym.Mod(sym.floor(2 * s), 2), 0)), 1),
        (lambda s: when(abs(sym.sqrt(s) - 1) < 0.01), 0.04),  # no gradient at the start
        (lambda s: sym.Piecewise((0, s <= 1), (1, sym.log(s - 1) > -1), (0, True)), 1 - 1 / np.e),
    ],
)
def test_a_pulse_between_the_rows_counts(pulse, length):
    # x[0] is a clock, so each pulse is met as a switch in the state and as one in time.
    pushed = Model(2, lambda x, u, t: [1, pulse(x[0])], lambda x, u, t: 0)
    charged = Model(2, lambda x, u, t: [1, 0], lambda x, u, t: pulse(t))
    for run in (
        lambda model: model.simulate([0, 0], lambda x, t: 0, 0, 2, N=4),
        lambda model: ControlEnv(model, 0.5, 2).run(lambda x, t: 0, [0, 0]),
    ):
        assert run(pushed).xx[-1, 1] == pytest.approx(length, rel=1e-6)
        assert trajectory_cost(charged, run(charged)) == pytest.approx(length, rel=1e-6)


def test_a_path_that_was_edited_is_priced_by_its_rows():
    model = Model(1, lambda x, u, t: u)
    path = model.simulate([1], lambda x, t: -x, 0, 10)
    path.xx[:] *= 2
    path.uu[:] *= 2
    assert trajectory_cost(model, path) == pytest.approx(2)


@pytest.mark.filterwarnings("error")
def test_lambert_w_is_real_or_refused():
    model = Model(1, lambda x, u, t: [sym.LambertW(t)])
    assert model.simulate([0], lambda x, t: 0, 0, np.e).xx[-1] == pytest.approx(np.e - 1)
    assert model.f([0], [0], np.e) == pytest.approx(1)
    with pytest.raises(ConvergenceError):
        model.simulate([0], lambda x, t: 0, -1, 0)


@pytest.mark.parametrize(
    ("period", "duty", "phase"), [(1 / 5, 0.3, 0), (1 / 10, 0.3, 0), (1 / 5, 0.02, 0.5), (2 / 15, 0.5, 0)]
)
@pytest.mark.parametrize("clock", [lambda x, t: t, lambda x, t: x[0]], ids=["time", "state"])
def test_pulses_inside_a_controller_count_though_the_rows_miss_them(period, duty, phase, clock):
    model = Model(2, lambda x, u, t: [1, u[0]], lambda x, u, t: u[0] ** 2)
    path = model.simulate([0, 0], lambda x, t: [(clock(x, t) / period + phase) % 1 < duty], 0, 2, N=10)
    assert (path.xx[-1, 1], trajectory_cost(model, path)) == pytest.approx((2 * duty, 2 * duty))


def test_pulses_too_brief_to_follow_are_refused():
    with pytest.raises(ConvergenceError, match="pulse"):
        INTEGRATOR.simulate([0], lambda x, t: [(1e7 * t + 0.5) % 1 < 0.01], 0, 1, N=10)


@pytest.mark.parametrize("steps", [1, 2, 50])
@pytest.mark.parametrize("depth", [16, 32, 64])
def test_a_state_that_all_but_vanishes_grows_back_to_where_it_was(depth, steps):
    valley = Model(1, lambda x, u, t: [2 * depth * (t - 1) * x[0]])  # x(1) = exp(-depth)
    for path in (valley.simulate([1], idle, 0, 2, steps), ControlEnv(valley, 2 / steps, 2).run(idle, [1])):
        assert path.xx[-1, 0] == pytest.approx(1)


def test_a_state_that_vanishes_altogether_cannot_grow_back():
    with pytest.raises(ConvergenceError, match="vanishes"):
        Model(1, lambda x, u, t: [800 * (t - 1) * x[0]]).simulate([1], idle, 0, 2)


def test_a_state_that_has_died_out_may_be_pushed_again():
    xx, _, _ = INTEGRATOR.simulate([1], lambda x, t: 20 * ((t > 9) - x), 0, 9.05, N=100)
    assert xx[-1, 0] == pytest.approx(1 - np.exp(-1))


@pytest.mark.parametrize("N", [1, 500])
@pytest.mark.parametrize("rest", [1, 1e-5, 1e6])
def test_a_state_that_stops_away_from_zero_cannot_grow_back(rest, N):
    valley = Model(1, lambda x, u, t: [(t - 10) * (x[0] - rest)])  # x(10) = rest + exp(-50)
    with pytest.raises(ConvergenceError, match=naming("stops", "unstable")):
        valley.simulate([rest + 1], idle, 0, 20, N)


@pytest.mark.parametrize(("depth", "tolerance"), [(8, 1e-11), (14, 1e-13)])
def test_a_state_that_only_comes_near_a_value_grows_back(depth, tolerance):
    valley = Model(1, lambda x, u, t: [2 * depth * (t - 1) * (x[0] - 1)])
    assert valley.simulate([2], idle, 0, 2, tolerance=tolerance).xx[-1, 0] == pytest.approx(2)


@pytest.mark.parametrize(
    ("start", "controller", "end"),
    [
        (0, idle, 0),
        (np.pi, idle, np.pi),
        (2, lambda x, t: -4 * x[1], np.pi),
        (6, lambda x, t: -60 * (x[0] - 2 * np.pi) - 15 * x[1], 2 * np.pi),
    ],
    ids=["upright", "hanging", "damped", "balanced"],
)
def test_a_pendulum_may_rest(start, controller, end):
    assert_allclose(Pendulum().simulate([start, 0], controller, 0, 30).xx[-1], [end, 0], atol=1e-8)


def test_chaos_and_near_extinction_are_followed():
    def lorenz(x, u, t):
        return [10 * (x[1] - x[0]), x[0] * (28 - x[2]) - x[1], x[0] * x[1] - 8 / 3 * x[2]]

    def predator_and_prey(x, u, t):
        return [x[0] * (1 - x[1]), x[1] * (x[0] - 1)]

    for f, x0, tF in ((lorenz, [1, 1, 1], 15), (predator_and_prey, [15, 1], 100)):
        slope = lambda t, x, f=f: f(x, 0, t)  # noqa: E731
        exact = solve_ivp(slope, (0, tF), x0, "DOP853", rtol=1e-12, atol=1e-20).y[:, -1]
        assert_allclose(Model(len(x0), f).simulate(x0, idle, 0, tF).xx[-1], exact, atol=1e-4)


def test_a_discrete_model_follows_a_stiff_system():
    discrete, decay = DiscreteModel(Model(1, lambda x, u, t: [u[0] - 100 * x[0]]), 0.1), np.exp(-10)
    assert discrete.f([1], [0]) == pytest.approx(decay)
    A, B, _ = discrete.linearise([0], [0])  # at rest, only the derivatives show that one step is unstable
    assert (A.item(), B.item()) == pytest.approx((decay, (1 - decay) / 100), rel=2e-3)


@pytest.mark.parametrize(("step", "factor"), [(euler_step, -9), (rk4_step, 291)])
def test_a_chosen_step_is_taken_though_it_is_unstable(step, factor):
    discrete = DiscreteModel(Model(1, lambda x, u, t: [-100 * x[0]]), 0.1, step)
    assert (discrete.f([1], [0]).item(), discrete.linearise([1], [0]).A.item()) == pytest.approx(
        (factor,) * 2
    )


def test_a_discrete_model_takes_one_rk4_step_where_that_is_accurate():
    default, chosen = (DiscreteModel(Pendulum(), 0.05, step) for step in (None, rk4_step))
    assert (default.f([1, 2], [3]) == chosen.f([1, 2], [3])).all()


@pytest.mark.parametrize("speed", [0.005, 0.03])
def test_a_discrete_model_stops_under_friction(speed):
    assert_allclose(DiscreteModel(BLOCK, 0.1).f([0, speed], [0]), [speed**2, 0], atol=1e-9)


def test_a_model_too_stiff_to_differentiate_is_refused():
    with pytest.raises(ConvergenceError, match="stiff"):
        DiscreteModel(Model(1, lambda x, u, t: [-1e6 * x[0]]), 0.1).linearise([1], [0])


class Corridor(Model):
    def x_bound(self):
        return Box(-0.5, 0.5)


@pytest.mark.parametrize(
    "run",
    [
        lambda model: model.simulate([0], idle, 0, 2 * np.pi, N=2),
        lambda model: model.simulate([0], Sampled(idle, np.pi), 0, 2 * np.pi, N=2),
        lambda model: ControlEnv(model, np.pi, 2 * np.pi).run(idle, [0]),
    ],
    ids=["continuous", "sampled", "environment"],
)
def test_a_bound_that_is_broken_between_the_rows(run):
    model = Corridor(1, lambda x, u, t: [sym.cos(t)])  # x = sin t, which is zero at every row
    path = run(model)
    assert violations(model, pickle.loads(pickle.dumps(path))) == {"x": pytest.approx(0.5, abs=1e-4)}
    assert not is_admissible(model, path)
    assert is_admissible(model, tuple(path))
    path.xx[1] = 0.7
    assert violations(model, path) == {"x": pytest.approx(0.2)}
