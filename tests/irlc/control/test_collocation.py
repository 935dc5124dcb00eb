import casadi
import numpy as np
import pytest
import sympy as sym
from hypothesis import example, given, settings
from hypothesis import strategies as st
from messages import naming
from numpy.testing import assert_allclose

from irlc import Box, SymbolicCost, SymbolicQRCost
from irlc.control import HERMITE_SIMPSON, TRAPEZOID, direct_collocation, is_admissible, refine_mesh
from irlc.control._block_program import block_solver
from irlc.control.to_casadi import to_casadi
from irlc.models.errors import ConvergenceError, InfeasibleError
from irlc.models.symbolic import compile_batch, vector
from irlc.problems.car import Car
from irlc.problems.cart_pole import CartPole
from irlc.problems.double_integrator import DoubleIntegrator
from irlc.problems.mars import MarsLander
from irlc.problems.oscillator import HarmonicOscillator
from irlc.problems.pendulum import Pendulum


def changed(model, **methods):
    """The model, with some methods replaced by ones that return these values."""
    for name, value in methods.items():
        setattr(model, name, lambda value=value: value)
    return model


@pytest.fixture(scope="module")
def best_swing_up():
    return direct_collocation(Pendulum(), 50, TRAPEZOID, restarts=8)


# The swing-up's costs come from a separate CasADi program and from Pontryagin's conditions.
def test_a_straight_line_leads_to_a_local_optimum_and_restarts_to_the_best(best_swing_up):
    assert direct_collocation(Pendulum(), 50, TRAPEZOID).cost == pytest.approx(90.87438919451124, abs=1e-5)
    assert best_swing_up.cost == pytest.approx(76.30423371890322, abs=1e-5)


@pytest.mark.parametrize(
    ("N", "rule", "cost"),
    [
        (100, TRAPEZOID, 75.8733966158428),
        (200, TRAPEZOID, 75.76454564626849),
        (400, HERMITE_SIMPSON, 75.72801591018082),
    ],
)
def test_the_swing_up_on_finer_meshes(best_swing_up, N, rule, cost):
    assert direct_collocation(Pendulum(), N, rule, best_swing_up.trajectory).cost == pytest.approx(
        cost, abs=1e-5
    )


def test_refinement_reaches_the_continuous_optimum(best_swing_up):
    fine = refine_mesh(Pendulum(), direct_collocation(Pendulum(), 25, guess=best_swing_up.trajectory), 1e-8)
    assert fine.errors.max() <= 1e-8
    assert fine.cost == pytest.approx(75.72801579443156, abs=1e-5)


@pytest.mark.parametrize(
    "model", [CartPole(), Car(), MarsLander(), HarmonicOscillator()], ids=lambda m: type(m).__name__
)
def test_the_simulator_follows_a_refined_plan(model):
    plan = refine_mesh(model, direct_collocation(model, 20), 1e-7)
    xx, _, tt = model.simulate(plan.state(0), plan.policy, 0, plan.mesh[-1], N=50, tolerance=1e-9)
    assert is_admissible(model, plan.trajectory, tolerance=0)
    assert_allclose(xx, plan.state(tt), atol=1e-3)


@settings(max_examples=3)
@example(1, 2, 1)  # from a straight line, the duration shrinks to zero
@given(st.floats(0.01, 1000), st.floats(-3, 3), st.floats(0.5, 5))
def test_minimum_time_matches_bang_bang(p, v, a):
    model = DoubleIntegrator((p, v), a)
    side = 1 if p + v * abs(v) / (2 * a) > 0 else -1
    optimum = (side * v + 2 * np.sqrt(side * a * p + v**2 / 2)) / a
    assert refine_mesh(model, direct_collocation(model, 10)).cost == pytest.approx(optimum, rel=1e-4)


def test_a_state_bound_holds_between_the_nodes_and_intervals_gather_at_the_switches():
    model = DoubleIntegrator((3, 0), max_speed=1)
    plan = refine_mesh(model, direct_collocation(model, 20))
    assert plan.cost == pytest.approx(4, abs=1e-4)
    assert plan.state(np.linspace(0, 4, 2000))[:, 1].min() > -1 - 1e-5
    assert np.diff(plan.mesh).max() > 20 * np.diff(plan.mesh).min()


@pytest.mark.parametrize("seed", range(3))
def test_random_landings_agree_with_casadis_opti(seed):
    lander = MarsLander(
        x0=tuple(np.random.default_rng(seed).uniform([-900, 1400, -20, -60, 350], [900, 2000, 20, -30, 400]))
    )
    plan = direct_collocation(lander, 12, TRAPEZOID, tolerance=None)
    xx, uu, tt = plan.trajectory
    opti = casadi.Opti()
    X, U, tF = opti.variable(5, 13), opti.variable(2, 13), opti.variable()
    push = U[0, :] / (1500 + X[4, :])
    F = casadi.vertcat(
        X[2:4, :], push * casadi.sin(U[1, :]), push * casadi.cos(U[1, :]) - 3.71, -U[0, :] / 2200
    )
    opti.subject_to(X[:, 1:] - X[:, :-1] == tF / 24 * (F[:, 1:] + F[:, :-1]))
    opti.subject_to([X[:, 0] == lander.x0, X[:4, -1] == 0, X[1, 1:-1] >= 0, opti.bounded(10, tF, 100)])
    opti.subject_to([opti.bounded(4000, U[0, :], 13000), opti.bounded(-np.pi / 4, U[1, :], np.pi / 4)])
    opti.minimize(lander.x0[4] - X[4, -1])
    for variable, value in ((X, 1.05 * xx.T), (U, 0.9 * uu.T), (tF, 1.1 * tt[-1])):
        opti.set_initial(variable, value)
    opti.solver("ipopt", {"print_time": False}, {"print_level": 0, "sb": "yes"})
    assert plan.cost == pytest.approx(opti.solve().value(opti.f), rel=1e-6)


def test_free_start_and_end_times_with_a_cost_that_depends_on_time():
    class Window(SymbolicCost):
        def sym_c(self, x, u, t):
            return (t - 2) * (t - 5) + u[0] ** 2  # worth running only from 2 to 5

    model = changed(HarmonicOscillator(), get_cost=Window(), t0_bound=Box(0, 4), tF_bound=Box(1, 10))
    plan = direct_collocation(model, 10)
    assert_allclose([*plan.mesh[[0, -1]], plan.cost], [2, 5, -4.5], atol=1e-6)


def test_a_terminal_cost_against_its_closed_form():
    # Minimising ½ ∫ u² + ½ q p(1)² from p = 1 at rest costs q / (2 + 2q/3).
    cost = SymbolicQRCost(np.zeros((2, 2)), 1, QF=np.diag([6, 0]))
    model = changed(
        DoubleIntegrator((1, 0), np.inf), get_cost=cost, xF_bound=Box.unbounded(2), tF_bound=Box.point(1)
    )
    plan = direct_collocation(model, 1)
    assert plan.cost == pytest.approx(1)
    assert_allclose(plan.control([-1, 0.25, 2]), [[-2], [-1.5], [0]], atol=1e-7)


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (Pendulum(max_torque=0.5), InfeasibleError, "no path"),
        (MarsLander(max_thrust=4500), InfeasibleError, "no path"),
        (DoubleIntegrator((1, 3), max_speed=1), InfeasibleError, naming("x0_bound", "x_bound")),
        (changed(Pendulum(), t0_bound=Box.point(4)), InfeasibleError, "no time"),
        (
            changed(HarmonicOscillator(), tF_bound=Box.unbounded(1)),
            ValueError,
            naming("tF_bound", "xF_bound"),
        ),
    ],
)
def test_problems_without_a_solution_raise(model, error, message):
    with pytest.raises(error, match=message):
        direct_collocation(model, 8)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"N": 0}, "N must"),
        ({"N": 10**6}, "N must"),
        ({"restarts": -1}, "restarts"),
        ({"guess": ([[0, 0]], [[0]], [0])}, "tt must"),
        ({"guess": [1, 2]}, "guess must"),
        ({"tolerance": 0}, "tolerance"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        direct_collocation(Pendulum(), **{"N": 10} | arguments)


def test_a_mesh_that_is_far_too_coarse_is_refined_unless_that_is_declined():
    assert len(direct_collocation(CartPole(), 10, tolerance=None).mesh) == 11
    plan = direct_collocation(CartPole(), 10)
    assert plan.errors.max() <= 0.01
    assert plan.cost == pytest.approx(direct_collocation(CartPole(), 60).cost, rel=0.02)


def test_refinement_that_falls_short_raises(best_swing_up):
    with pytest.raises(ConvergenceError, match=naming("tolerance", "1.0e-12")):
        refine_mesh(Pendulum(), best_swing_up, 1e-12, max_rounds=1)


def test_the_assembled_derivatives_are_casadis_own():
    y, known, z = casadi.SX.sym("y", 3), casadi.SX.sym("known"), casadi.MX.sym("z", 5)
    block = casadi.Function("block", [y, known], [y[0] * y[1] ** 2 * known, casadi.sin(y[:2] * y[2])])
    indices, data = np.array([[0, 1, 4], [1, 2, 4], [2, 3, 4]]), np.array([[1.0, 2, 3]])
    solver = block_solver(z, block, indices, data, z[0] ** 2 * z[3], z[4] - z[0], {})
    point, multipliers = np.arange(1, 6) / 3, np.arange(7.0)
    cost, constraints = solver.oracle()(z, [])
    hessian, _ = casadi.hessian(2 * cost + casadi.dot(multipliers, constraints), z)
    expected = casadi.Function(
        "f", [z], [casadi.gradient(cost, z), casadi.jacobian(constraints, z), casadi.triu(hessian)]
    )
    actual = [solver.get_function(name)(point, [])[1] for name in ("nlp_grad_f", "nlp_jac_g")]
    actual.append(solver.get_function("nlp_hess_l")(point, [], 2, multipliers))
    for ours, theirs in zip(actual, expected(point), strict=True):
        assert_allclose(ours.full(), theirs.full(), atol=1e-12)


def test_casadi_and_numpy_evaluate_expressions_alike():
    x = a, b = vector("x", 2)
    expressions = (
        sym.atan2(a, b) + sym.tanh(a) * sym.pi + sym.exp(b) / sym.sqrt(1 + a**2),
        sym.Max(a, b, 0) - sym.Min(a, 0.5) + abs(b) * sym.sign(a) + sym.Heaviside(a),
        sym.Piecewise((a, (a > 0) & (b <= 0)), (b, (a < -1) | (b >= 1)), (7, True)),
        sym.Mod(a, 0.7)
        + sym.floor(b)
        + sym.erf(a)
        + sym.sec(a)
        + sym.sinc(b)
        + sym.gamma(sym.Rational(1, 3)),
    )
    points = np.random.default_rng(0).normal(size=(30, 2))
    assert_allclose(to_casadi((x,), expressions)(points.T).full().T, compile_batch((x,), expressions)(points))
    with pytest.raises(ValueError, match=naming("function", "gamma")):
        to_casadi((x,), (sym.gamma(a),))
