import casadi
import numpy as np
import pytest
import sympy as sym
from control_models import Costs, Custom
from messages import naming
from numpy.testing import assert_allclose

from irlc import Box, SymbolicCost, SymbolicQRCost
from irlc.control import DiscreteModel, euler_step, finite_horizon_lqr, ilqr, rk4_step
from irlc.control._stage_loop import StageLoop
from irlc.control.ilqr_problem import GridProblem
from irlc.control.to_casadi import equations_of
from irlc.models.errors import ConvergenceError, InfeasibleError
from irlc.problems.car import Car
from irlc.problems.cart_pole import CartPole
from irlc.problems.double_integrator import DoubleIntegrator
from irlc.problems.mars import MarsLander
from irlc.problems.pendulum import Pendulum


def test_a_linear_problem_gives_the_lqr_policy():
    rng = np.random.default_rng(0)
    A, B, x0, Q = rng.normal(size=(3, 3)), rng.normal(size=(3, 1)), rng.normal(size=3), np.diag([1.0, 2, 3])
    model = Custom(lambda x, u, t: A @ x + B @ u + t, SymbolicQRCost(Q, [[0.5]], 4 * Q), x0)
    solution = ilqr(model, 20, step=euler_step)
    drift = np.outer(solution.tt[:-1], np.ones(3)) / 20
    lqr = finite_horizon_lqr(np.eye(3) + A / 20, B / 20, Q / 40, 0.5 / 40, 20, QN=2 * Q, d=drift)
    assert solution.cost == pytest.approx(lqr.cost_to_go(x0))
    assert_allclose(solution.uu, lqr.plan(x0).uu, atol=1e-9)
    assert_allclose(solution.control([1, 2, 3], 7), lqr.control([1, 2, 3], 7))


def test_the_swing_up_approaches_the_continuous_optimum():
    # 75.728 solves Pontryagin's conditions. The sum overstates the integral by c(x_0) dt/2, and then O(dt²).
    coarse, fine = ilqr(Pendulum(), 100), ilqr(Pendulum(), 200)
    J_coarse, J_fine = (solution.cost - np.pi**2 / 4 * solution.tt[1] for solution in (coarse, fine))
    assert (4 * J_fine - J_coarse) / 3 == pytest.approx(75.72801579, abs=2e-4)
    assert abs(fine.uu).max() == pytest.approx(9.1215, abs=0.02)
    assert coarse.iterations < 40
    assert coarse.trajectory.uu.shape == (101, 1)


def ipopt_from(solution, model):
    """IPOPT's nearest minimum of the same discrete problem, started from our answer."""
    (N, m), n, tt = solution.uu.shape, model.state_size, solution.tt
    variables, ends, bounds, dt = model.variables(), model.ends(), model.bounds(), tt[1] - tt[0]
    f = sym.lambdify(variables, list(model.dynamics()), casadi)
    c = sym.lambdify(variables, model.running_cost(), casadi)
    Z, x, defects, J = casadi.SX.sym("z", m + n, N), casadi.SX(solution.xx[0]), [], 0
    split = casadi.vertsplit
    for k in range(N):
        u = split(Z[:m, k])
        J += dt * c(split(x), u, tt[k])
        for t in np.linspace(tt[k], tt[k + 1], solution.substeps, endpoint=False):
            x = rk4_step(lambda x, t, u=u: casadi.vertcat(*f(split(x), u, t)), x, t, dt / solution.substeps)
        defects.append(x - Z[m:, k])
        x = Z[m:, k]
    J += sym.lambdify(ends, model.terminal_cost(), casadi)(tt[0], tt[-1], solution.xx[0], split(x))
    low = np.tile(np.r_[bounds["u"].low, bounds["x"].low], (N, 1))
    high = np.tile(np.r_[bounds["u"].high, bounds["x"].high], (N, 1))
    low[-1, m:], high[-1, m:] = bounds["xF"].low, bounds["xF"].high
    options = {"print_level": 0, "sb": "yes", "tol": 1e-9, "mu_init": 1e-7, "bound_push": 1e-7}
    problem = {"x": casadi.vec(Z), "f": J, "g": casadi.vertcat(*defects)}
    solver = casadi.nlpsol("peer", "ipopt", problem, {"print_time": False, "ipopt": options})
    start = np.hstack((solution.uu, solution.xx[1:])).ravel()
    answer = solver(x0=start, lbx=low.ravel(), ubx=high.ravel(), lbg=0, ubg=0)
    assert solver.stats()["success"]
    return float(answer["f"]), answer["x"].full().reshape(N, -1)[:, :m]


def random_models():
    rng = np.random.default_rng(5)
    yield Pendulum(m=rng.uniform(0.5, 2), max_torque=rng.uniform(6, 9), tF=rng.uniform(5, 7)), {}
    yield CartPole(max_force=rng.uniform(10, 14), max_position=rng.uniform(0.5, 0.8)), {}
    yield Car(target=(*rng.uniform(-10, 10, 2), rng.uniform(-1.5, 1.5), 0), tF=10), {}


@pytest.mark.parametrize(
    ("model", "options"),
    [
        *random_models(),
        (Car(target=(0, 4, 0, 0)), {"guess": [0.1, 0.1]}),  # parallel parking saturates the steering
        (MarsLander(), {"tF": 45, "guess": [8000, 0]}),  # a linear cost, and controls in unlike units
    ],
)
def test_ipopt_cannot_improve_the_answer(model, options):
    solution = ilqr(model, 40, **options)
    cost, uu = ipopt_from(solution, model)
    bound = model.u_bound()
    assert solution.cost == pytest.approx(cost, rel=1e-5)
    assert_allclose((solution.uu - uu) / (bound.high - bound.low), 0, atol=2e-3)
    assert all(bound.contains(u) for u in solution.uu)
    assert_allclose(
        solution.xx[-1], solution.xx[-1].clip(model.xF_bound().low, model.xF_bound().high), atol=1e-6
    )


def test_feedback_rescues_a_swing_up_that_fails_in_open_loop():
    solution, plant = ilqr(Pendulum(max_torque=15), 100), DiscreteModel(Pendulum(m=2.05), 0.04)
    x_open = x_closed = solution.xx[0]
    for k in range(100):
        x_open, x_closed = plant.f(x_open, solution.uu[k]), plant.f(x_closed, solution.control(x_closed, k))
    assert abs(x_closed[0]) < 0.01 < 1 < abs(x_open[0])


def test_a_damped_step_is_not_taken_for_a_saddle_point():
    # The thrust has no curvature in the cost, so a shake of the usual size would wreck the landing.
    costs = [ilqr(MarsLander(), 40, tF=36, guess=[thrust, 0]).cost for thrust in (6000, 8000)]
    assert costs == pytest.approx([163.3942] * 2, abs=1e-3)


def test_a_step_out_of_the_domain_is_shortened():
    cost = Costs(lambda x, u, t: x[0] - sym.log(x[0]) / 100 + u[0] ** 2 / 1e4)
    solution = ilqr(Custom(lambda x, u, t: [u[0] + sym.sqrt(x[0])], cost, [1]), 10, step=euler_step)
    assert solution.xx[5, 0] == pytest.approx(0.01, rel=0.01)


def test_equal_bounds_fix_a_control():
    solution = ilqr(Car(max_steering=0, target=(10, 0, 0, 0)), 20)
    assert not solution.uu[:, 0].any()
    assert_allclose(solution.xx[-1], [10, 0, 0, 0], atol=1e-6)


def test_a_cost_of_zero_is_recognised():
    assert ilqr(Car(target=(0, 0, 0, 0)), 10).cost == pytest.approx(0, abs=1e-12)


def test_the_search_starts_from_u_target():
    # With no thrust, the height would fall below zero, where the cost is not defined.
    cost = Costs(lambda x, u, t: -sym.log(x[0]) / 100) + SymbolicQRCost(np.eye(2), 1, None, [1, 0], [9.82])
    hover = Custom(lambda x, u, t: [x[1], u[0] - 9.82], cost, [1, 0])
    assert_allclose(ilqr(hover, 20).uu, 9.82, atol=0.01)
    with pytest.raises(ConvergenceError, match="not finite"):
        ilqr(hover, 20, guess=[0])


def test_a_system_that_would_fall_out_of_reach_is_caught():
    model = Custom(Pendulum().sym_f, SymbolicQRCost(np.eye(2), 0.1), [0.5, 0], 12, 1.5, end=Box.point([0, 0]))
    assert abs(ilqr(model, 30).xx[:, 0]).max() == 0.5


def test_a_state_bound_holds_along_a_stretch():
    speed_limit = Box([-np.inf, -1], [np.inf, 1])
    model = Custom(lambda x, u, t: [x[1], u[0]], SymbolicQRCost(np.eye(2), 0.1), [10, 0], 1, 12, speed_limit)
    solution = ilqr(model, 60)
    assert solution.xx[:, 1].min() == pytest.approx(-1, abs=1e-6)
    assert solution.cost == pytest.approx(ipopt_from(solution, model)[0], rel=1e-6)


def test_a_level_valley_of_minima_is_reached():
    # Only ∫ u² matters. It is best at 0.95, which costs 0.095 + 0.05².
    cost = Costs(lambda x, u, t: u[0] ** 2 / 10, lambda x: (x[0] - 1) ** 2)
    assert ilqr(Custom(lambda x, u, t: [u[0] ** 2], cost, [0]), 20).cost == pytest.approx(0.0975)


@pytest.mark.parametrize(("tF", "solvable"), [(4, True), (8, False)])
def test_an_unstable_mode_out_of_reach_gives_the_right_cost_or_an_error(tF, solvable):
    def pendulums(count, Q):
        def f(x, u, t):
            return [slope for i in range(count) for slope in (x[2 * i + 1], 10 * x[2 * i] + u[0])]

        return Custom(f, SymbolicQRCost(Q * np.eye(2 * count), 1), [0.1, 0] * count, tF=tF)

    if solvable:
        assert ilqr(pendulums(2, 1), 80).cost == pytest.approx(ilqr(pendulums(1, 2), 80).cost)
    else:
        with pytest.raises(ConvergenceError, match="Rounding"):
            ilqr(pendulums(2, 1), 80, max_iterations=30)


def test_the_derivatives_are_those_of_the_discrete_model():
    rng, model, tt = np.random.default_rng(0), CartPole(), np.linspace(0, 1, 11)
    zz, V_x = rng.normal(size=(11, 5)), rng.normal(size=(10, 4))
    problem = GridProblem(equations_of(model), zz[0, :4], tt, rk4_step, substeps=1)
    _, jacobians, hessians = DiscreteModel(model, 0.1, rk4_step).expand(zz[:-1, :4], zz[:-1, 4:], tt[:-1])
    assert_allclose(problem.linearise(zz), jacobians, atol=1e-12)
    assert_allclose(problem.curvature(zz, V_x), np.einsum("ki,kijl->kjl", V_x, hessians), atol=1e-12)


def test_the_compiled_loop_equals_a_plain_one():
    def stage(x, A, B):
        return A @ x, A @ B

    rng = np.random.default_rng(0)
    x, AA, BB = rng.normal(size=2), rng.normal(size=(25, 2, 2)), rng.normal(size=(25, 2, 3))
    xx, products = StageLoop(stage, [(2,), (2, 2), (2, 3)], [(2,), (2, 3)], carried=1)(x, AA, BB)
    for k in range(25):
        x, product = stage(x, AA[k], BB[k])
        assert_allclose(xx[k], x)
        assert_allclose(products[k], product)


@pytest.mark.parametrize(
    ("model", "options", "error", "message"),
    [
        (Pendulum(tF=0.5), {}, ConvergenceError, "infeasible"),
        (Pendulum(), {"max_iterations": 3}, ConvergenceError, "3 iterations"),
        (
            Custom(lambda x, u, t: [u[0] - sym.sqrt(x[0])], SymbolicCost(), [0.1]),
            {"guess": [0]},
            ConvergenceError,
            "not finite",
        ),
        (Custom(lambda x, u, t: [u[0]], Costs(lambda x, u, t: x[0]), [0]), {}, ConvergenceError, "iLQR"),
        (CartPole(), {"x0": [3, 0, 0, 0]}, InfeasibleError, "outside x_bound"),
        (DoubleIntegrator(), {}, ValueError, "fixed tF"),
        (Pendulum(), {"guess": np.zeros((3, 1))}, ValueError, naming("guess", "shape")),
        (Pendulum(), {"x0": [1]}, ValueError, naming("x0", "shape")),
        (Pendulum(), {"N": 10**8}, ValueError, "entries"),
    ],
)
def test_failure_is_an_error(model, options, error, message):
    with pytest.raises(error, match=message):
        ilqr(model, **{"N": 10} | options)
