"""What iLQR and direct collocation both promise."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
import sympy as sym
from control_models import Costs, Custom, in_other_units
from messages import naming
from numpy.testing import assert_allclose

from irlc import Box, ControlEnv, SymbolicQRCost
from irlc.control import (
    HERMITE_SIMPSON,
    MPC,
    TRAPEZOID,
    NonlinearMPC,
    continuous_lqr,
    direct_collocation,
    euler_step,
    finite_horizon_lqr,
    ilqr,
    trajectory_cost,
)
from irlc.models.errors import ConvergenceError
from irlc.problems.car import Car
from irlc.problems.pendulum import Pendulum

both = pytest.mark.parametrize("solve", [ilqr, direct_collocation])
SQUARES = SymbolicQRCost(np.eye(2), 1)


def swing(x, u, t):
    return [x[1], 9.82 * sym.sin(x[0]) + u[0] / 2]


def lagging(rate):
    return Custom(lambda x, u, t: [x[1], rate * (u[0] - x[1])], SQUARES, [1, 0], tF=3)


def sliding(c, limit=np.inf):
    return Custom(lambda x, u, t: [u[0]], Costs(lambda x, u, t: c(x[0], u[0])), [0], limit)


HANGING = Custom(swing, Costs(lambda x, u, t: 10 * (1 - sym.cos(x[0])) + u[0] ** 2 / 100), [np.pi, 0], 10, 4)
PROBLEMS = {
    "swing-up": Pendulum(),
    "car": Car(),
    "stiff": lagging(50),
    "hanging": HANGING,
    "at rest on a hill": sliding(lambda x, u: sym.cos(x) + u**2 / 100),
    "speed limit": Custom(lambda x, u, t: [x[1], u[0]], SQUARES, [5, 0], 1, 7, Box([-9, -1], [9, 1])),
}


@cache
def in_first_units(solve, name):
    return solve(PROBLEMS[name], 20)


@both
@pytest.mark.parametrize("name", PROBLEMS)
def test_a_change_of_units_and_origins_changes_no_answer(solve, name):
    seed, origin, constant = list(PROBLEMS).index(name), 300, 1e6
    model, rng, expected = PROBLEMS[name], np.random.default_rng(seed), in_first_units(solve, name)
    x, u, t, cost = (
        10 ** rng.uniform(-8, 8, size) for size in (model.state_size, model.control_size, (), ())
    )
    solution = solve(in_other_units(model, x, u, t, cost, origin, constant), 20)
    assert solution.cost / cost - constant * model.tF == pytest.approx(expected.cost, rel=1e-5)
    # A symmetric problem has a mirror image of its solution.
    assert_allclose(abs(solution.trajectory.uu / u), abs(expected.trajectory.uu), atol=5e-3)


@both
@pytest.mark.parametrize("weight", [1e6, 1e14])
def test_a_dear_subsystem_does_not_hide_a_cheap_one(solve, weight):
    cost = SymbolicQRCost(np.diag([1, 1, weight]), np.diag([1, weight]))
    pair = Custom(lambda x, u, t: [*swing(x, u, t), u[1]], cost, [0.5, 0, 1], [12, 0.5], 0.8)
    alone = solve(Custom(swing, SQUARES, [0.5, 0], 12, 0.8), 20)
    assert_allclose(solve(pair, 20).trajectory.uu[:, :1], alone.trajectory.uu, atol=1e-4)


@both
def test_bounds_far_away_change_nothing(solve):
    free, wide = (Custom(swing, SQUARES, [0.3, 0], w, 1, Box([-w] * 2, [w] * 2)) for w in (np.inf, 1e15))
    assert solve(wide, 20).cost == pytest.approx(solve(free, 20).cost)


@both
@pytest.mark.parametrize(
    ("model", "least"),
    [
        (HANGING, 32.27),  # staying put costs 80
        (sliding(lambda x, u: (x**2 - 1) ** 2 + u**2 / 100), 2 / 15),  # ∫ 2 √(c(x) / 100) dx, from 0 to 1
        (sliding(lambda x, u: x**3 + x**4, limit=5), -0.0960),  # these two have no curvature at the start
        (sliding(lambda x, u: x**6 - x**4, limit=5), -0.1315),
        (sliding(lambda x, u: -(u**2), limit=1), -1),
    ],
)
def test_a_stationary_point_is_not_taken_for_a_minimum(solve, model, least):
    assert solve(model, 80 if solve is ilqr else 20).cost == pytest.approx(least, rel=0.05)


@both
def test_an_obstacle_straight_ahead_is_passed(solve):
    cost = Costs(
        lambda x, u, t: u @ u + 50 * sym.exp(-((x[0] - 5) ** 2) - x[1] ** 2),
        lambda x: 50 * ((x[0] - 10) ** 2 + x[1] ** 2),
    )
    xx = solve(Custom(lambda x, u, t: u, cost, [0, 0], [3, 3], 8), 40).trajectory.xx
    assert np.hypot(xx[:, 0] - 5, xx[:, 1]).min() > 1


@pytest.mark.parametrize(
    ("model", "N"),
    [
        (lagging(50), 50),
        (lagging(500), 20),
        (Custom(lambda x, u, t: [x[1], u[0] - 400 * x[0]], SQUARES, [0.05, 0], tF=2), 20),  # a fast spring
        (
            Custom(lambda x, u, t: [u[0] - 9 * x[0] ** 3], SymbolicQRCost(99, 0.01, x_target=[2]), [0], tF=2),
            20,
        ),
        (Custom(lambda x, u, t: [u[0], -100 * x[1]], SQUARES, [1, 0], tF=3), 50),  # the fast mode is at rest
    ],
)
def test_the_true_system_follows_ilqr_on_a_stiff_model(model, N):
    solution = ilqr(model, N)
    assert_allclose(model.simulate(model.x0, solution, 0, model.tF, N).xx, solution.xx, atol=3e-3)
    disturbed = ControlEnv(model, model.tF / N).run(solution, x0=np.add(model.x0, 1e-3))
    assert_allclose(disturbed.xx, solution.xx, atol=0.03)


def test_a_chosen_step_that_is_unstable_raises():
    with pytest.raises(ConvergenceError, match="too long"):
        ilqr(lagging(50), 50, step=euler_step)


@pytest.mark.parametrize("N", [4, 50])
def test_collocation_on_a_stiff_model_matches_lqr(N):
    A, B = np.array([[0, 1], [0, -50]]), np.array([[0], [50]])
    P, model = continuous_lqr(A, B, np.eye(2), 1).P, lagging(50)
    model.cost = SymbolicQRCost(np.eye(2), 1, QF=P)
    assert direct_collocation(model, N).cost == pytest.approx(P[0, 0] / 2, rel=1e-3)


@both
def test_a_solution_is_a_controller(solve):
    car = Car()
    solution = solve(car, 40)
    assert_allclose(car.simulate(car.x0, solution, 0, car.tF).xx[-1], car.target, atol=1e-3)
    assert_allclose(ControlEnv(car, 0.02).run(solution).xx[-1], car.target, atol=0.2)


@both
def test_a_plan_of_either_optimiser_leads_to_its_own_minimum(solve):
    # Upright, the pendulum would fall away from a plan's controls alone.
    dear, cheap = direct_collocation(Pendulum(), 30), ilqr(Pendulum(), 40)
    for plan, cost in ((dear, 90.2), (cheap, 75.7)):
        for guess in (plan, plan.trajectory, list(plan.trajectory)):
            assert solve(Pendulum(), 50, guess=guess).cost == pytest.approx(cost, rel=0.01)


@both
def test_linear_plans_and_bare_controls_are_guesses(solve):
    A, B, Q = [[1, 0.1], [1, 1]], [[0], [0.05]], np.eye(2)
    model = Custom(swing, SQUARES, [0.2, 0], 10)
    plans = finite_horizon_lqr(A, B, Q, 1, 10).plan(model.x0), MPC(A, B, Q, 1, 7).plan(model.x0)
    for guess in (*plans, [-1], np.linspace([-3], [0], 20)):
        assert solve(model, 20, guess=guess).cost == pytest.approx(solve(model, 20).cost)
    with pytest.raises(ValueError, match=naming("xx", "shape")):
        solve(Car(), 20, guess=plans[0])


@dataclass
class OpenEnded(Custom):
    """One control within a range, and an open final time."""

    u_range: tuple = (-np.inf, np.inf)

    def u_bound(self):
        return Box(self.u_range[:1], self.u_range[1:])

    def tF_bound(self):
        return Box.unbounded(1)


def bead(x, u, t):
    return [x[2] * sym.sin(u[0]), x[2] * sym.cos(u[0]), 9.81 * sym.cos(u[0])]


def boat(x, u, t):
    return [sym.cos(u[0]) - x[1], sym.sin(u[0])]


WALL, CYCLOID = Box([2, -np.inf, -np.inf], [2, np.inf, np.inf]), np.sqrt(2 * np.pi / 9.81)


@pytest.mark.parametrize(
    ("slope", "x0", "end", "u_range", "least"),
    [
        (bead, [0, 0, 0], WALL, (-np.inf, np.inf), CYCLOID),
        (bead, [0, 0, 0], WALL, (-np.pi, np.pi), CYCLOID),
        (boat, [3.66, -1.86], Box.point([0, 0]), (-np.inf, np.inf), 5.458),  # Zermelo's, in Bryson and Ho
        (boat, [3.66, -1.86], Box.point([0, 0]), (0, 2 * np.pi), 5.458),
    ],
)
def test_collocation_steers_a_heading_that_is_free_of_charge(slope, x0, end, u_range, least):
    model = OpenEnded(slope, Costs(lambda x, u, t: 1), x0, end=end, u_range=u_range)
    plan = direct_collocation(model, 20)
    assert plan.cost == pytest.approx(least, rel=1e-3)
    flown = model.simulate(x0, plan, 0, plan.cost).xx
    assert_allclose(flown[-1], plan.state(plan.cost), atol=0.02 * np.abs(flown).max())


def following_a_wave():
    cost = Costs(lambda x, u, t: (x[0] - sym.sin(2 * np.pi * t)) ** 2 + 0.001 * u[0] ** 2)
    return Custom(lambda x, u, t: u, cost, [0], tF=10)


def test_a_reference_may_be_zero_at_both_ends_and_at_every_node():
    model = following_a_wave()
    fine = ilqr(model, 1000)
    least = trajectory_cost(model, fine.trajectory)
    assert direct_collocation(model, 10).cost == pytest.approx(least, rel=0.03)


def test_ilqr_and_mpc_refuse_stages_that_miss_the_cost():
    hump = Costs(lambda x, u, t: u[0] ** 2 + 1000 * sym.exp(-(((x[0] - 0.55) / 0.01) ** 2)))
    for model in (following_a_wave(), Custom(lambda x, u, t: u, hump, [0], end=Box.point([1]))):
        with pytest.raises(ConvergenceError):
            ilqr(model, 10)
        with pytest.raises(ConvergenceError):
            NonlinearMPC(model, 10, dt=model.tF / 10)(model.x0)


@both
def test_drag_in_the_plane_may_start_from_rest(solve):
    effort = Costs(lambda x, u, t: u @ u)
    line = Custom(lambda x, u, t: [x[1], u[0] - x[1] * abs(x[1])], effort, [0, 0], end=Box.point([1, 0]))
    plane = Custom(
        lambda x, u, t: [*x[2:], *(u - x[2:] * sym.sqrt(x[2:] @ x[2:]))],
        effort,
        [0, 0, 0, 0],
        [np.inf, np.inf],
        end=Box.point([0.6, 0.8, 0, 0]),
    )
    assert solve(plane, 20).cost == pytest.approx(solve(line, 20).cost, rel=1e-4)


def test_ilqr_fills_a_tank_that_runs_dry_without_control():
    cost = Costs(lambda x, u, t: (x[0] - 1) ** 2 + 0.01 * u[0] ** 2)
    tank = OpenEnded(lambda x, u, t: u - sym.sqrt(x[0]), cost, [0.1], u_range=(0, 2))
    level = ilqr(tank, 100, tF=10).xx[50, 0]
    assert level == pytest.approx(0.995)  # at rest u² = x, and the cost is least at x = 1 - 0.01 / 2


@pytest.mark.parametrize("rate", [1, 5, 50])
def test_ilqrs_cost_is_the_sum_and_its_trajectory_gives_the_integral(rate):
    # x = exp(-rate t) whatever the control does.
    model = Custom(lambda x, u, t: [u[0], -rate * x[1]], SQUARES, [0, 1], tF=2)
    for plan in (ilqr(model, 8), NonlinearMPC(model, 8, dt=0.25).plan(model.x0)):
        assert plan.cost == pytest.approx(0.25 * np.exp(-2 * rate * plan.tt[:-1]).sum() / 2, rel=1e-3)
        integral = (1 - np.exp(-4 * rate)) / (4 * rate)
        assert trajectory_cost(model, plan.trajectory) == pytest.approx(integral, rel=1e-3)


@pytest.mark.parametrize(
    ("rule", "drag", "R"),
    [(HERMITE_SIMPSON, 0, 1e-4), (TRAPEZOID, 20, 1)],
    ids=["cheap control", "fast mode"],
)
def test_collocation_prices_a_brief_transient_to_its_tolerance(rule, drag, R):
    P = continuous_lqr([[0, 1], [0, -drag]], [[0], [1]], np.eye(2), R).P
    model = Custom(lambda x, u, t: [x[1], u[0] - drag * x[1]], SymbolicQRCost(np.eye(2), R, P), [0, 1], tF=20)
    assert direct_collocation(model, 20, rule).cost == pytest.approx(P[1, 1] / 2, rel=0.01)
