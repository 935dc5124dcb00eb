from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import grader
from grader import lend
from irlc.control import MPC, finite_horizon_lqr, infinite_horizon_lqr
from irlc.problems.bounded_linear import BoundedProblem, docking, trolley

SIZES = [(1, 3, 2), (4, 2, 1), (5, 3, 2)]  # H, n and m


assert_close = partial(grader.assert_close, rtol=1e-6, atol=1e-6)


def weight(rng, size):
    root = rng.normal(size=(size, size))
    return root @ root.T / size + 0.3 * np.eye(size)


def random_problem(rng, n, m):
    """Lopsided bounds, some of them infinite. A shrinks x, so u = 0 keeps the bounds whenever |x| <= 1."""
    A, B = np.linalg.qr(rng.normal(size=(n, n)))[0] * rng.uniform(0.8, 0.95, n), rng.normal(size=(n, m))
    x_low, x_high = -rng.uniform(1, 1.5, n), rng.uniform(1, 1.5, n)
    x_low[0], x_high[-1] = -np.inf, np.inf
    weights = weight(rng, n), 0.3 * weight(rng, m), 3 * weight(rng, n)
    return BoundedProblem(A, B, *weights, -rng.uniform(0.1, 0.4, m), rng.uniform(0.1, 0.4, m), x_low, x_high)


def unit_vector(rng, n):
    x = rng.normal(size=n)
    return x / np.linalg.norm(x)


def states(A, B, x0, uu):
    xx = [x0]
    for u in uu:
        xx.append(A @ xx[-1] + B @ u)
    return np.array(xx)


def controller(problem, H):
    p = problem
    return MPC(p.A, p.B, p.Q, p.R, H, QN=p.QN, u_bound=(p.u_low, p.u_high), x_bound=(p.x_low, p.x_high))


def correct_prediction_matrices(A, B, H):
    """Each column is the response to one entry of (x0, U)."""
    n, m = np.shape(B)
    columns = np.array([states(A, B, z[:n], z[n:].reshape(H, m))[1:].ravel() for z in np.eye(n + H * m)]).T
    return columns[:, :n], columns[:, n:]


def correct_condensed_cost(problem, H, x0):
    F, G = correct_prediction_matrices(problem.A, problem.B, H)
    last = np.diag(np.arange(H) == H - 1)
    W = np.kron(np.eye(H), problem.Q) + np.kron(last, problem.QN - problem.Q)
    M = G.T @ W @ G + np.kron(np.eye(H), problem.R)
    return M, G.T @ W @ F @ x0, x0 @ (problem.Q + F.T @ W @ F) @ x0


def correct_inequalities(problem, H, x0):
    F, G = correct_prediction_matrices(problem.A, problem.B, H)
    identity, p = np.eye(G.shape[1]), problem
    u_high, u_low, x_high, x_low = (np.tile(limit, H) for limit in (p.u_high, p.u_low, p.x_high, p.x_low))
    return np.vstack([identity, -identity, G, -G]), np.r_[u_high, -u_low, x_high - F @ x0, F @ x0 - x_low]


def correct_plan(problem, H, x0):
    return controller(problem, H).plan(x0)[1:]


def lend_quadratic_program(student):
    lend(
        student,
        prediction_matrices=correct_prediction_matrices,
        condensed_cost=correct_condensed_cost,
        inequalities=correct_inequalities,
    )


def closed_loop(policy, x0, N, plant):
    xx, uu = [x0], []
    for _ in range(N):
        uu.append(policy(xx[-1]))
        xx.append(plant(xx[-1], uu[-1]))
    return xx, uu


def imperfect_plant(rng, problem):
    """A weaker motor and a wind."""
    wind = 0.1 * rng.normal(size=len(problem.A))
    return lambda x, u: problem.A @ x + 0.8 * problem.B @ u + wind


@pytest.mark.question("prediction")
@pytest.mark.parametrize(("H", "n", "m"), [*SIZES, (3, 2, 2)])
def test_prediction(student, rng, H, n, m):
    """Systems and horizons of several sizes."""
    A, B = rng.normal(size=(n, n)), rng.normal(size=(n, m))
    F, G = student.prediction_matrices(A, B, H)
    expected_F, expected_G = correct_prediction_matrices(A, B, H)
    assert_close(F, expected_F)
    assert_close(G, expected_G)


@pytest.mark.question("cost")
@pytest.mark.parametrize(("H", "n", "m"), [*SIZES, (3, 2, 3)])
def test_cost(student, rng, H, n, m):
    """Full weight matrices, and a terminal weight that differs from Q."""
    lend(student, prediction_matrices=correct_prediction_matrices)
    problem, x0 = random_problem(rng, n, m), rng.normal(size=n)
    M, c, J0 = student.condensed_cost(problem, H, x0)
    expected_M, expected_c, expected_J0 = correct_condensed_cost(problem, H, x0)
    assert_close(M, expected_M)
    assert_close(c, expected_c)
    assert_close(J0, expected_J0)


def reach(D, e, directions):
    """How far one can go from U = 0 along each direction. The rows' order and scale do not matter."""
    rates = directions @ D.T
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(rates > 0, e / rates, np.inf).min(axis=1, initial=np.inf)


@pytest.mark.question("bounds")
@pytest.mark.parametrize(("H", "n", "m"), [(1, 3, 2), (3, 3, 2)])
@pytest.mark.parametrize("bounded", ["controls", "states", "both"])
def test_inequalities(student, rng, H, n, m, bounded):
    """The set of allowed plans, with bounds on the controls, on the states, and on both."""
    lend(student, prediction_matrices=correct_prediction_matrices)
    problem, x0 = random_problem(rng, n, m), unit_vector(rng, n)
    if bounded == "controls":
        problem = replace(problem, x_low=np.full(n, -np.inf), x_high=np.full(n, np.inf))
    else:
        widen = np.inf if bounded == "states" else 4
        problem = replace(problem, u_low=widen * problem.u_low, u_high=widen * problem.u_high)
    D, e = (np.asarray(part, float) for part in student.inequalities(problem, H, x0))
    assert D.shape == (*e.shape, H * m), "D needs a row per entry of e, and H m columns."
    assert np.all(e >= 0), "U = 0 keeps the bounds here, but breaks your inequalities."
    directions = rng.normal(size=(500, H * m))
    assert_close(1 / reach(D, e, directions), 1 / reach(*correct_inequalities(problem, H, x0), directions))


@pytest.mark.question("bounds")
def test_start_outside_the_bounds(student, rng):
    """The bounds hold from x_1 to x_H, and not for x_0."""
    lend(student, prediction_matrices=correct_prediction_matrices)
    x0 = np.array([rng.normal(), rng.uniform(2.1, 2.3)])
    D, e = (np.asarray(part, float) for part in student.inequalities(trolley(), 2, x0))
    assert D.shape == (*e.shape, 2), "D needs a row per entry of e, and H m columns."
    assert np.all(e >= D @ [-0.4, 0]), "Braking at once keeps the bounds, but breaks your inequalities."
    for U in ([0, -0.4], [-0.4, 0.4]):
        assert np.any(e < D @ U), f"U = {U} breaks the speed limit, but satisfies your inequalities."


@pytest.mark.question("plan")
@pytest.mark.parametrize(("H", "n", "m"), SIZES[1:])
def test_plan(student, rng, H, n, m):
    """Plans and their costs for other systems."""
    lend_quadratic_program(student)
    problem, x0 = random_problem(rng, n, m), unit_vector(rng, n)
    uu, cost = student.plan(problem, H, x0)
    expected_uu, expected_cost = correct_plan(problem, H, x0)
    assert_close(uu, expected_uu)
    assert_close(cost, expected_cost)


@pytest.mark.question("plan")
def test_plan_at_the_limits(student, rng):
    """A plan on which both kinds of bound are active, and a state from which there is none."""
    lend_quadratic_program(student)
    x0 = np.array([rng.uniform(10, 14), rng.uniform(-1.9, -1.6)])
    assert_close(student.plan(trolley(), 8, x0)[0], correct_plan(trolley(), 8, x0)[0])
    with pytest.raises(RuntimeError):
        student.plan(trolley(), 8, 2 * x0)


@pytest.mark.question("receding")
@pytest.mark.parametrize(("H", "N", "n", "m"), [(3, 7, 2, 1), (6, 4, 3, 2)])
def test_receding(student, rng, H, N, n, m):
    """A plant that differs from the model, and is called once a step."""
    lend_quadratic_program(student)
    lend(student, plan=correct_plan)
    problem = replace(random_problem(rng, n, m), x_low=np.full(n, -np.inf), x_high=np.full(n, np.inf))
    plant, x0, calls = imperfect_plant(rng, problem), unit_vector(rng, n), []

    def counted(x, u):
        calls.append(u)
        return plant(x, u)

    xx, uu = student.receding_horizon(problem, H, x0, N, counted)
    expected_xx, expected_uu = closed_loop(controller(problem, H), x0, N, plant)
    assert_close(xx, expected_xx)
    assert_close(uu, expected_uu)
    assert len(calls) == N, "Call the plant once a step."


@pytest.mark.question("receding")
def test_receding_within_bounds(student, rng):
    """The trolley drives at its speed limit and comes to rest."""
    lend_quadratic_program(student)
    lend(student, plan=correct_plan)
    problem, x0 = trolley(), np.array([rng.uniform(12, 16), 0])
    xx, _ = student.receding_horizon(problem, 4, x0, 15, lambda x, u: problem.step(x, u))
    assert_close(xx, closed_loop(controller(problem, 4), x0, 15, problem.step)[0])


@pytest.mark.question("stability")
@pytest.mark.parametrize(("H", "n", "m"), SIZES)
def test_unbounded_gain(student, rng, H, n, m):
    """The gains of other systems, whose tight bounds must be ignored."""
    lend_quadratic_program(student)
    p = random_problem(rng, n, m)
    assert_close(student.unbounded_gain(p, H), finite_horizon_lqr(p.A, p.B, p.Q, p.R, H, QN=p.QN).K[0])


@pytest.mark.question("stability")
@pytest.mark.parametrize("kind", ["growing", "spiral", "nearly marginal"])
def test_shortest_stable_horizon(student, rng, kind):
    """Horizons at and just below the shortest stable one, for several kinds of instability."""
    lend_quadratic_program(student)
    A, price = {
        "growing": ([[-1.3, 1], [0, 0.5]], rng.uniform(30, 300)),
        "spiral": ([[0.6, -1], [1, 0.6]], rng.uniform(30, 300)),
        "nearly marginal": ([[1 - 1e-9, 0], [0, 0.5]], 1.0),
    }[kind]
    p = replace(trolley(), A=np.array(A), R=np.array([[price]]))
    gains = finite_horizon_lqr(p.A, p.B, p.Q, p.R, 40).K[::-1]
    H = 1 + int(np.argmax(np.abs(np.linalg.eigvals(p.A - p.B @ gains)).max(axis=1) < 1 - 1e-6))
    assert student.shortest_stable_horizon(p, H + 3) == H
    assert student.shortest_stable_horizon(p, H) == H
    assert student.shortest_stable_horizon(p, H - 1) is None


@pytest.mark.question("stability")
def test_terminal_cost_stabilises(student):
    """With the right terminal cost, one step is far enough."""
    lend_quadratic_program(student)
    p = docking()
    assert student.shortest_stable_horizon(replace(p, QN=infinite_horizon_lqr(p.A, p.B, p.Q, p.R).P), 5) == 1


@pytest.mark.question("docking")
@pytest.mark.parametrize(("n", "m"), [(2, 1), (3, 2)])
def test_clipped_lqr(student, rng, n, m):
    """Lopsided bounds, on a plant that differs from the model."""
    p, x0 = random_problem(rng, n, m), 4 * unit_vector(rng, n)
    K, plant = infinite_horizon_lqr(p.A, p.B, p.Q, p.R).K, imperfect_plant(rng, p)
    xx, uu = student.clipped_lqr(p, x0, 25, plant)
    expected_xx, expected_uu = closed_loop(lambda x: np.clip(-K @ x, p.u_low, p.u_high), x0, 25, plant)
    assert_close(xx, expected_xx)
    assert_close(uu, expected_uu)


@pytest.mark.question("docking")
def test_worst_violation(student, rng):
    """Paths that stay inside, and that stray furthest above or below, at their start or their end."""
    problem, xx = random_problem(rng, 3, 1), rng.uniform(-0.9, 0.9, size=(6, 3))
    assert_close(student.worst_violation(problem, xx), 0)
    above, below = np.sort(rng.uniform(0.1, 2, size=2))
    xx[0, 0], xx[2, 1] = problem.x_high[0] + above, problem.x_high[1] + above / 2
    assert_close(student.worst_violation(problem, xx), above)
    xx[-1, 2] = problem.x_low[2] - below
    assert_close(student.worst_violation(problem, xx), below)
