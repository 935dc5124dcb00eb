import casadi
import control
import numpy as np
import pytest
import quantecon
from hypothesis import given, settings
from hypothesis import strategies as st
from messages import naming
from numpy.testing import assert_allclose

from irlc.control import continuous_lqr, discretise_exactly, finite_horizon_lqr, infinite_horizon_lqr
from irlc.models.errors import ConvergenceError

A, B, Q, R = np.array([[1.0, 1], [0, 1]]), np.array([[0.5], [1]]), np.eye(2), np.eye(1)
quick = settings(derandomize=True, deadline=None, max_examples=25)
instances = given(seed=st.integers(0, 10_000), n=st.integers(1, 5), m=st.integers(1, 3))


def random_problem(rng, n, m, stages=()):
    """A, B, Q, R and S, with a definite joint weight."""
    root = rng.normal(size=(*stages, n + m, n + m + 1))
    W = root @ root.mT
    A, B = rng.normal(size=(*stages, n, n)) / np.sqrt(n), rng.normal(size=(*stages, n, m))
    return A, B, W[..., m:, m:], W[..., :m, :m], W[..., :m, m:]


def test_one_step_is_the_corrected_formula_of_the_lecture():
    solution = finite_horizon_lqr(1, 1, 1, 1, 1, QN=10)
    assert_allclose(solution.P.ravel(), [21 / 11, 10])
    assert_allclose(solution.K.ravel(), [10 / 11])


def test_double_integrator_matches_a_least_squares_solution():
    solution = finite_horizon_lqr(A, B, Q, R, 10, QN=10 * Q)
    assert_allclose(solution.K[0], [[0.4344838507545645, 1.0284667757796895]], atol=1e-12)
    assert_allclose(solution.K[8], [[0.7475057559478128, 1.2908672294704526]], atol=1e-12)
    assert_allclose(solution.P[9], np.array([[247, 120], [120, 117]]) / 27, atol=1e-12)
    xx, uu, cost = solution.plan([1, 0])
    assert cost == pytest.approx(2.3671022160011947, abs=1e-12)
    assert_allclose(uu[[1, 9], 0], [0.10675547718070053, -0.001062467361993492], atol=1e-12)
    assert_allclose(xx[-1], [-8.013211174162053e-05, 0.00014631279207015925], atol=1e-12)


@quick
@instances
def test_finite_horizon_matches_quantecon(seed, n, m):
    A, B, Q, R, S = random_problem(np.random.default_rng(seed), n, m)
    solution = finite_horizon_lqr(A, B, Q, R, 6, QN=3 * Q, S=S)
    peer = quantecon.LQ(R, Q, A, B, N=S, T=6, Rf=3 * Q)  # its Q weighs the control
    for k in reversed(range(6)):
        peer.update_values()
        assert_allclose(solution.K[k], peer.F, atol=1e-8)
        assert_allclose(solution.P[k], peer.P, atol=1e-8)


@pytest.mark.parametrize("seed", range(4))
def test_time_varying_affine_problem_matches_casadi(seed):
    rng, n, m, N = np.random.default_rng(seed), 3, 2, 5
    A, B, Q, R, S = random_problem(rng, n, m, (N,))
    d, q, r, (x0, qN) = (rng.normal(size=shape) for shape in [(N, n), (N, n), (N, m), (2, n)])
    U, x, J = casadi.SX.sym("u", m, N), casadi.DM(x0), 0
    for k in range(N):
        u = U[:, k]
        J += x.T @ Q[k] @ x + u.T @ R[k] @ u + 2 * (u.T @ S[k] @ x + x.T @ q[k] + u.T @ r[k])
        x = A[k] @ x + B[k] @ u + d[k]
    J += x.T @ Q[0] @ x + 2 * x.T @ qN
    peer = casadi.qpsol("peer", "daqp", {"x": casadi.vec(U), "f": J})()

    solution = finite_horizon_lqr(A, B, Q, R, N, QN=Q[0], d=d, S=S, q=q, r=r, qN=qN)
    xx, uu, cost = solution.plan(x0)
    assert_allclose(uu.ravel(), peer["x"].full().ravel(), atol=1e-8)
    assert cost == pytest.approx(float(peer["f"]))
    assert_allclose(solution.control(xx[3], 3), uu[3])
    assert solution.cost_to_go(xx[N], N) == pytest.approx(xx[N] @ Q[0] @ xx[N] + 2 * qN @ xx[N])


def test_a_long_horizon_stays_accurate_on_an_unstable_system():
    A, B, Q, R, _ = random_problem(np.random.default_rng(0), 4, 2)
    P = control.dlqr(3 * A, B, Q, R)[1]
    assert_allclose(finite_horizon_lqr(3 * A, B, Q, R, 2000).P[0], P, rtol=1e-9)


def test_infinite_horizon_double_integrator():
    K, P, poles = infinite_horizon_lqr(A, B, Q, R)
    assert_allclose(K, [[0.4344832432759556, 1.0284659329503845]], atol=1e-12)
    assert_allclose(P, [[2.3671014909478783, 5**0.5 / 2], [5**0.5 / 2, 2.587482927325334]], atol=1e-12)
    assert_allclose(abs(poles), 0.4344832432759557)


def test_continuous_double_integrator():
    K, P, _ = continuous_lqr([[0, 1], [0, 0]], [[0], [1]], Q, R)
    assert_allclose(K, [[1, 3**0.5]])
    assert_allclose(P, [[3**0.5, 1], [1, 3**0.5]])


@quick
@instances
def test_infinite_horizons_match_python_control(seed, n, m):
    A, B, Q, R, _ = random_problem(np.random.default_rng(seed), n, m)
    for ours, theirs in [(infinite_horizon_lqr, control.dlqr), (continuous_lqr, control.lqr)]:
        K, P, _ = theirs(1.5 * A, B, Q, R)
        assert_allclose(ours(1.5 * A, B, Q, R).K, K, atol=1e-7 * abs(K).max())
        assert_allclose(ours(1.5 * A, B, Q, R).P, P, atol=1e-7 * abs(P).max())


@quick
@instances
@pytest.mark.parametrize("solver", ["finite", "infinite", "continuous"])
def test_a_change_of_units_changes_no_answer(solver, seed, n, m):
    rng = np.random.default_rng(seed)
    A, B, _, R, _ = random_problem(rng, n, m)
    A, Q = np.triu(A) if seed % 2 else 1.5 * A, np.diag(rng.uniform(0.1, 1, n) * (rng.random(n) < 0.7))
    sx, su, (sJ, st) = (10 ** rng.uniform(-12, 12, size) for size in (n, m, 2))
    solve, st = {
        "finite": (lambda *problem: finite_horizon_lqr(*problem, 20), 1),
        "infinite": (infinite_horizon_lqr, 1),
        "continuous": (continuous_lqr, st),
    }[solver]
    changed = sx[:, None] * A / sx, sx[:, None] * B / su, sJ * Q / sx**2, sJ * R / np.outer(su, su)
    found, expected = solve(*(M / st for M in changed)), solve(A, B, Q, R)
    assert_allclose(found.K * sx / su[:, None], expected.K, rtol=1e-6, atol=1e-9)
    assert_allclose(found.P * np.outer(sx, sx) / sJ, expected.P, rtol=1e-6, atol=1e-9)


PENDULUM, MOTOR = np.array([[1, 0.1], [1, 1]]), np.array([[0], [0.1]])
TWO_PENDULUMS = np.kron(np.eye(2), PENDULUM)


@pytest.mark.parametrize("N", [30, 45, 60, 80])
def test_two_equal_pendulums_on_one_motor_are_one_that_costs_twice(N):
    one = finite_horizon_lqr(PENDULUM, MOTOR, 2 * Q, 1, N)
    two = finite_horizon_lqr(TWO_PENDULUMS, np.vstack([MOTOR, MOTOR]), np.eye(4), 1, N)
    x0, expected = [0.1, 0, 0.1, 0], one.plan([0.1, 0])
    assert_allclose(two.K, np.tile(one.K, 2) / 2, rtol=1e-6)
    assert_allclose(two.plan(x0).uu, expected.uu, atol=1e-6)
    assert [two.plan(x0).cost, two.cost_to_go(x0)] == pytest.approx([expected.cost] * 2)


def test_an_unstable_mode_that_the_cost_does_not_see_is_left_alone():
    only_the_sum = np.kron(np.ones((2, 2)), Q)
    two = finite_horizon_lqr(TWO_PENDULUMS, np.kron(np.eye(2), MOTOR), only_the_sum, np.eye(2), 90)
    one = finite_horizon_lqr(PENDULUM, MOTOR, Q, 0.5, 90)
    assert_allclose(two.K, np.tile(one.K, (2, 2)) / 2, rtol=1e-6)
    assert two.plan([0.1, 0, 0, 0]).cost == pytest.approx(one.cost_to_go([0.1, 0]))


def test_a_plan_that_rounding_would_decide_is_refused():
    two = finite_horizon_lqr(TWO_PENDULUMS, np.vstack([MOTOR, MOTOR]), np.eye(4), 1, 200)
    with pytest.raises(ConvergenceError, match="Rounding"):
        two.plan([0.1, 0, 0.1, 0])


def test_two_nearly_equal_pendulums_get_the_limit_of_the_finite_gains():
    problem = TWO_PENDULUMS + np.diag([0, 0, 1e-4], k=-1), np.vstack([MOTOR, MOTOR]), np.eye(4), 1
    assert_allclose(infinite_horizon_lqr(*problem).K, finite_horizon_lqr(*problem, 300).K[0], rtol=1e-7)


@pytest.mark.parametrize("watched", [slice(None), slice(-1, None)], ids=["everywhere", "at the far end"])
def test_a_long_rod_heated_at_one_end_matches_python_control(watched):
    n = 60
    flow, heater, Q = 0.2 * (np.eye(n, k=1) + np.eye(n, k=-1) - 2 * np.eye(n)), np.eye(n, 1), np.zeros((n, n))
    Q[watched] = np.eye(n)[watched]
    for ours, theirs, A in [
        (infinite_horizon_lqr, control.dlqr, np.eye(n) + flow),
        (continuous_lqr, control.lqr, flow),
    ]:
        assert_allclose(ours(A, heater, Q, 1).K, theirs(A, heater, Q, 1)[0], rtol=1e-6)


@pytest.mark.parametrize("dt", [1e-3, 0.1])
def test_a_chain_of_integrators_gets_butterworths_poles(dt):
    A, B, Q = np.eye(10, k=1), np.eye(10)[:, -1:], np.diag(np.eye(10)[0])
    assert_allclose(np.abs(continuous_lqr(A, B, Q, 1).poles), 1)
    sampled = infinite_horizon_lqr(*discretise_exactly(A, B, dt=dt)[:2], Q, 1)
    assert_allclose(np.abs(np.log(sampled.poles)), dt, rtol=1e-3)


def test_cheap_control_in_continuous_time_matches_its_closed_form():
    K, _, _ = continuous_lqr([[0, 1], [0, 0]], [[0], [1]], Q, 1e-20)
    assert_allclose(K, [[1e10, np.sqrt(1e20 + 2e10)]], rtol=1e-12)


def test_two_cheap_and_equal_motors_share_the_work():
    problem = A, np.hstack([B, B]), Q, 1e-13 * np.eye(2)
    for K in (infinite_horizon_lqr(*problem).K, finite_horizon_lqr(*problem, 30).K[0]):
        assert_allclose(K[0], K[1], rtol=1e-7)


@pytest.mark.parametrize(("a", "P", "pole"), [(0.5, 0, 0.5), (2, 3, 0.5)])
def test_without_a_state_cost_only_an_unstable_pole_is_moved(a, P, pole):
    regulator = infinite_horizon_lqr(a, 1, 0, 1)
    assert regulator.P.item() == pytest.approx(P)
    assert regulator.poles.item() == pytest.approx(pole)


@pytest.mark.parametrize(
    ("solve", "problem"),
    [
        (infinite_horizon_lqr, (np.diag([2, 0.5]), [[0], [1]], Q, R)),
        (infinite_horizon_lqr, (1, 0, 1, 1)),
        (infinite_horizon_lqr, (1, 1, 0, 1)),
        (infinite_horizon_lqr, (A, B, np.diag([0, 1]), R)),
        (continuous_lqr, (1, 0, 1, 1)),
        (continuous_lqr, (0, 1, 0, 1)),
        (continuous_lqr, ([[0, 1], [-1, 0]], [[0], [1]], 0 * Q, R)),
    ],
)
def test_no_stabilising_optimum_is_an_error(solve, problem):
    with pytest.raises(ConvergenceError, match="stabilis"):
        solve(*problem)


def test_an_overflowing_cost_is_an_error():
    with pytest.raises(ConvergenceError, match="outgrew"):
        finite_horizon_lqr(10, 0, 1, 1, 400)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"A": np.eye(3)}, naming("A", "shape")),
        ({"A": np.stack([A] * 4)}, r"\(5, 2, 2\)"),
        ({"A": A * np.nan}, "A holds NaN"),
        ({"A": A * 1j}, naming("A", "real")),
        ({"B": [0.5, 1]}, naming("B", "(2,)")),
        ({"Q": 1}, naming("Q", "shape")),
        ({"Q": A}, naming("Q", "symmetric")),
        ({"Q": [[1, 2], [2, 1]]}, naming("Q", "semidefinite")),
        ({"R": 0}, naming("R", "definite")),
        ({"QN": -Q}, naming("QN", "semidefinite")),
        ({"S": [[2, 0]]}, "semidefinite"),
        ({"d": [1, 2, 3]}, naming("d", "shape")),
        ({"N": 0}, "at least 1"),
        ({"N": 2.5}, "whole number"),
        ({"N": 10**9}, "entries"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        finite_horizon_lqr(**{"A": A, "B": B, "Q": Q, "R": R, "N": 5} | change)
