import pickle
import subprocess
import sys
from contextlib import nullcontext, suppress

import casadi
import numpy as np
import pytest
from messages import naming
from numpy.testing import assert_allclose
from scipy.linalg import block_diag

from irlc.control import MPC, discretise_exactly, finite_horizon_lqr, infinite_horizon_lqr
from irlc.control._mpc_condensed import Condensed
from irlc.models.box import Box
from irlc.models.errors import ConvergenceError, InfeasibleError

A, B, Q, R = np.array([[1.0, 1], [0, 1]]), np.array([[0.5], [1]]), np.eye(2), np.eye(1)


@pytest.fixture(params=["quick", "plain"])
def either_solver(request, monkeypatch):
    if request.param == "plain":
        monkeypatch.setattr(Condensed, "solve", lambda self, x: None)


@pytest.fixture
def mpc(either_solver):
    return MPC(A, B, Q, R, 10, u_bound=(-0.5, 0.5), x_bound=Box([-np.inf, -2], [np.inf, 2]))


# From CasADi, confirmed by CVXPY with Clarabel. Clipped LQR would start the first with 0.3212.
@pytest.mark.parametrize(
    ("x0", "first_controls", "cost"),
    [
        ([-5, 1.8], [0.0037579921188504, -0.5, -0.5, -0.5, -0.2962424456255915], 48.08694908988559),
        ([-10, 1.8], [0.2, 0, 0, -0.478517521723639, -0.5], 246.173307779286),
        ([-10, 0], [0.5, 0.5, 0.5, 0.5, 0], 411.1380368098155),
        ([0.5, 0], [-0.217241428558638, 0.053377749339749, 0.081271667801584], 0.5917751246586787),
    ],
)
def test_reference_plans(mpc, x0, first_controls, cost):
    plan = mpc.plan(x0)
    assert_allclose(plan.uu[: len(first_controls), 0], first_controls, atol=1e-9)
    assert plan.uu[-1, 0] == pytest.approx(0, abs=1e-9)
    assert plan.cost == pytest.approx(cost)
    assert_allclose(mpc(x0), first_controls[:1], atol=1e-9)


def test_an_infeasible_state_is_an_error_and_leaves_no_trace(mpc):
    before = mpc([-10, 1.8])
    with pytest.raises(InfeasibleError, match=r"\[0. 3.\]"):
        mpc([0, 3])
    assert_allclose(mpc([-10, 1.8]), before)


def casadi_solver(A, B, Q, R, H):
    """The same problem with the states as unknowns, as a function of x0 and the bounds."""
    n, m = B.shape
    x0, U, X = casadi.SX.sym("x0", n), casadi.SX.sym("u", m, H), casadi.SX.sym("x", n, H)
    cost = x0.T @ Q @ x0 + casadi.dot(X, Q @ X) + casadi.dot(U, R @ U)
    defects = X - A @ casadi.horzcat(x0, X[:, :-1]) - B @ U
    problem = {"x": casadi.vec(casadi.vertcat(U, X)), "p": x0, "f": cost, "g": casadi.vec(defects)}
    options = {"print_level": 0, "sb": "yes", "tol": 1e-10, "bound_relax_factor": 0}
    return casadi.nlpsol("peer", "ipopt", problem, {"print_time": False, "ipopt": options})


@pytest.mark.parametrize("seed", range(7))
def test_random_problems_match_casadi_in_any_units(seed, either_solver):
    rng = np.random.default_rng(seed)
    n, m, H = rng.integers(1, [5, 3, 13]).tolist()
    A, B = rng.normal(size=(n, n)) / np.sqrt(n), rng.normal(size=(n, m))
    Q, R = np.diag(rng.uniform(0, 2, n)), np.diag(rng.uniform(0.01, 1, m))
    low, high = -rng.uniform(0.3, 2, m + n), rng.uniform(0.3, 2, m + n)
    if seed % 3 == 0:  # a bound that says nothing about the size of its variable
        low[seed % (m + n)], high[seed % (m + n)] = 0, np.inf
    sx, su, sJ = 10 ** rng.uniform(-12, 12, n), 10 ** rng.uniform(-12, 12, m), 10 ** rng.uniform(-8, 8)
    mpc = MPC(
        sx[:, None] * A / sx,
        sx[:, None] * B / su,
        sJ * Q / sx**2,
        sJ * R / su**2,
        H,
        QN=sJ * Q / sx**2,
        u_bound=(su * low[:m], su * high[:m]),
        x_bound=(sx * low[m:], sx * high[m:]),
    )
    peer = casadi_solver(A, B, Q, R, H)
    for x0 in rng.normal(size=(3, n)):
        answer = peer(p=x0, lbx=np.tile(low, H), ubx=np.tile(high, H), lbg=0, ubg=0)
        if not peer.stats()["success"]:
            with pytest.raises(InfeasibleError):
                mpc.plan(sx * x0)
            continue
        xx, uu, cost = mpc.plan(sx * x0)
        assert_allclose(np.hstack((uu / su, xx[1:] / sx)).ravel(), answer["x"].full().ravel(), atol=1e-5)
        assert cost / sJ == pytest.approx(float(answer["f"]))


def test_a_large_problem_is_right_whatever_was_solved_before():
    # Here DAQP is shown more of the bounds as the states grow.
    rng, H = np.random.default_rng(1), 40
    A, B, Q = np.linalg.qr(rng.normal(size=(4, 4)))[0], rng.normal(size=(4, 2)), np.eye(4)
    mpc, peer = MPC(A, B, Q, np.eye(2), H, QN=Q, u_bound=(-0.1, 0.1)), casadi_solver(A, B, Q, np.eye(2), H)
    high = np.tile([0.1, 0.1, *[np.inf] * 4], H)
    for size in [0.01, 0.3, 1, 0.2, 5, 0.01, 1]:
        x0 = size * rng.normal(size=4)
        expected = peer(p=x0, lbx=-high, ubx=high, lbg=0, ubg=0)["x"].full().reshape(H, 6)
        assert_allclose(mpc(x0), expected[0, :2], atol=1e-6)
        assert_allclose(mpc.plan(x0).xx[1:], expected[:, 2:], atol=1e-6)


def test_without_bounds_the_riccati_terminal_cost_gives_the_lqr_gain():
    K, P, _ = infinite_horizon_lqr(A, B, Q, R)
    assert_allclose(MPC(A, B, Q, R, 3, QN=P)([4, -1]), -K @ [4, -1])


def test_a_horizon_of_one_without_a_terminal_cost_never_acts():
    assert MPC(A, B, Q, R, 1)([4, -1]) == 0


def test_a_long_horizon_stays_accurate_on_an_unstable_system(either_solver):
    # 2^200 would swamp any prediction matrix made of powers of A. LQR's gain is the golden ratio.
    plan = MPC(2, 1, 1, 1, 200, u_bound=(-1, 1)).plan([0.9])
    assert_allclose(plan.uu[:3, 0], [-1, -1, -0.6 * (1 + 5**0.5) / 2])
    assert_allclose(plan.xx[-1], 0, atol=1e-12)


@pytest.mark.parametrize(
    ("far", "either_solver"), [(np.inf, "quick"), (1e20, "plain")], indirect=["either_solver"]
)
def test_braking_up_to_a_wall_stays_feasible(far, either_solver):
    # The control cannot move the next position, so rounding alone could make the problem infeasible.
    A, B = np.array([[1, 0.3], [0, 1]]), np.array([[0], [0.3]])
    mpc = MPC(A, B, np.diag([100, 0]), 0.01, 12, u_bound=(-1, 1), x_bound=([-far, -2], [0, 2]))
    x = np.array([-5.3, 0])
    for _ in range(25):
        u = mpc(x)
        x = A @ x + B @ u
        assert abs(u) <= 1
        assert x[0] <= 1e-8
    assert_allclose(x, 0, atol=1e-6)
    assert_allclose(mpc([1e-10, 0]), 0, atol=1e-6)
    with pytest.raises(InfeasibleError):
        mpc([1e-6, 0])


@pytest.mark.parametrize("x", [4.99, 5.5, 7, 10, 1e6, -6])
def test_a_state_that_runs_away_is_opposed_with_full_force(x):
    assert MPC(1.2, 1, 1, 1, 100, u_bound=(-1, 1))([x]) == -np.sign(x)


def test_a_state_that_runs_away_is_infeasible_only_if_it_meets_a_bound():
    assert MPC(1.2, 1, 1, 1, 100, u_bound=(-1, 1), x_bound=(0, np.inf))([6]) == -1
    with pytest.raises(InfeasibleError):
        MPC(1.2, 1, 1, 1, 100, u_bound=(-1, 1), x_bound=(0, 100))([6])


def test_two_equal_pendulums_on_one_motor_get_the_right_plan_or_none():
    A, B = np.array([[1, 0.1], [1, 1]]), np.array([[0], [0.1]])
    two = MPC(np.kron(np.eye(2), A), np.vstack([B, B]), np.eye(4), 1, 70)
    assert_allclose(two([0.1, 0, 0.1, 0]), finite_horizon_lqr(A, B, 2 * Q, 1, 70).control([0.1, 0], 0))
    with pytest.raises(ConvergenceError, match="Rounding"):
        two([0.1, 0, 0, 0])


@pytest.mark.parametrize("H", [30, 40, 50, 60, 70, 80])
def test_an_unstable_mode_that_the_cost_does_not_see_gets_the_right_plan_or_none(H):
    A, B = np.array([[1, 0.1], [1, 1]]), np.array([[0], [0.1]])
    two = MPC(np.kron(np.eye(2), A), np.kron(np.eye(2), B), np.kron(np.ones((2, 2)), Q), np.eye(2), H)
    with suppress(ConvergenceError) if H > 30 else nullcontext():
        expected = finite_horizon_lqr(A, B, Q, 0.5, H).control([0.1, 0], 0).item() / 2
        assert_allclose(two([0.1, 0, 0, 0]), expected, rtol=1e-5)


@pytest.mark.parametrize(("weight", "value"), [(0, 1e15), (1e30, 1), (1, 1e15)])
def test_a_state_that_nothing_reaches_changes_no_control(weight, value, either_solver):
    speed = np.array([np.inf, 2, np.inf])
    bounds = {"u_bound": (-0.5, 0.5), "x_bound": (-speed, speed)}
    mpc = MPC(block_diag(A, 0.9), np.vstack([B, [0]]), block_diag(Q, weight), R, 10, **bounds)
    assert_allclose(mpc.plan([-10, 1.8, value]).uu[:4, 0], [0.2, 0, 0, -0.478517521723639], atol=1e-8)


@pytest.mark.parametrize("x0", [0, 1e-13])
def test_a_system_at_rest_is_moved_to_within_its_bounds(x0, either_solver):
    assert MPC(A, B, Q, R, 1, x_bound=([1, -9], 9))([x0, 0]) == pytest.approx(2)


def test_a_drone_hovers_at_its_target():
    A, B, d = discretise_exactly([[0, 1], [0, 0]], [[0], [1 / 0.5]], [0, -9.81], dt=0.1)
    mpc = MPC(A, B, Q, R, 30, d=d, x_target=[3, 0], u_target=0.5 * 9.81, u_bound=(0, 6), x_bound=(0, np.inf))
    x = np.zeros(2)
    for _ in range(250):
        x = A @ x + B @ mpc(x) + d
    assert_allclose(x, [3, 0], atol=1e-6)


@pytest.mark.parametrize("matrices_vary", [False, True])
def test_a_problem_that_varies_matches_casadi_at_each_stage(matrices_vary, either_solver):
    rng, n, m, H = np.random.default_rng(0), 3, 2, 4
    count = 6 if matrices_vary else 1
    A, B = rng.normal(size=(count, n, n)) / 2, rng.normal(size=(count, n, m))
    Q, R = (rng.uniform(0.1, 2, (count, 1, size)) * np.eye(size) for size in (n, m))
    d, x_target, u_target = rng.normal(size=(5, n)) / 5, 2 * rng.normal(size=(8, n)), rng.normal(size=(3, m))
    terms = {"d": d, "x_target": x_target, "u_target": u_target}
    mpc = MPC(A, B, Q, R, H, QN=3 * Q[0], **terms, u_bound=(-1, 1), x_bound=(-1.5, 1.5), dt=0.1)

    def at(stack, k):
        return stack[min(k, len(stack) - 1)]

    for k in (0, 1, 5, 6, 20, 2):
        x0, U = rng.normal(size=n) / 3, casadi.SX.sym("u", m, H)
        x, J, states = casadi.DM(x0), 0, []
        for j, u in enumerate(casadi.horzsplit(U), start=k):
            J += casadi.bilin(at(Q, j), x - at(x_target, j)) + casadi.bilin(at(R, j), u - at(u_target, j))
            x = at(A, j) @ x + at(B, j) @ u + at(d, j)
            states.append(x)
        J += casadi.bilin(3 * Q[0], x - at(x_target, k + H))
        peer = casadi.qpsol("peer", "daqp", {"x": casadi.vec(U), "f": J, "g": casadi.vertcat(*states)})
        answer = peer(lbx=-1, ubx=1, lbg=-1.5, ubg=1.5)
        xx, uu, cost = mpc.plan(x0, k)
        assert_allclose(uu.ravel(), answer["x"].full().ravel(), atol=1e-6)
        assert_allclose(xx[1:].ravel(), answer["g"].full().ravel(), atol=1e-6)
        assert cost == pytest.approx(float(answer["f"]))
        assert_allclose(mpc(x0, 0.1 * k), uu[0], atol=1e-9)
    with pytest.raises(ValueError, match=naming("mpc(x, t)")):
        mpc(x0)


def test_equal_bounds_fix_a_control(either_solver):
    plan = MPC(A, np.eye(2), Q, Q, 5, u_bound=([0.25, -1], [0.25, 1])).plan([3, 0])
    assert_allclose(plan.uu[:, 0], 0.25)
    assert_allclose(plan.xx[1:], plan.xx[:-1] @ A.T + plan.uu, atol=1e-9)


def test_a_used_controller_pickles(mpc):
    u = mpc([-10, 1.8])
    assert_allclose(pickle.loads(pickle.dumps(mpc))([-10, 1.8]), u)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"horizon": 0}, "at least 1"),
        ({"horizon": 10**6}, "entries"),
        ({"u_bound": (1, -1)}, naming("u_bound", "no value")),
        ({"u_bound": (np.nan, 1)}, naming("u_bound", "no value")),
        ({"d": [1, 2, 3]}, naming("d", "shape")),
        ({"x_target": np.zeros((0, 2))}, naming("x_target", "shape")),
        ({"Q": [Q, -Q]}, "semidefinite"),
        ({"dt": 0}, naming("dt", "positive")),
        ({"u_bound": 1}, naming("u_bound", "pair")),
        ({"x_bound": Box(-1, 1, (3,))}, "2 numbers"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        MPC(**{"A": A, "B": B, "Q": Q, "R": R, "horizon": 5} | change)


@pytest.mark.parametrize("x", [np.array([np.nan, 0]), np.array([np.inf, 0]), np.zeros((2, 1)), [1], None])
def test_a_bad_state_is_refused(mpc, x):
    with pytest.raises(ValueError, match="state"):
        mpc(x)


def test_linear_control_loads_no_heavy_package():
    code = "import sys; from irlc.control import MPC, infinite_horizon_lqr; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sympy", "casadi", "matplotlib", "gymnasium"} & set(loaded)


@pytest.mark.parametrize("wall", [1e6, -1e9])
def test_a_distant_origin_changes_no_control(wall):
    A, B, _ = discretise_exactly([[0, 1], [0, 0]], [[0], [1]], dt=0.3)

    def braking(wall):
        bounds = {"u_bound": (-1, 1), "x_bound": ([-np.inf, -2], [wall, 2])}
        mpc, x = MPC(A, B, np.diag([100, 1]), 0.1, 10, x_target=[wall + 3, 0], **bounds), [wall - 3.3, 0]
        for _ in range(16):
            x = A @ x + B @ (u := mpc(x))
            yield u

    assert_allclose([*braking(wall)], [*braking(0)], atol=1e-12 * abs(wall))
