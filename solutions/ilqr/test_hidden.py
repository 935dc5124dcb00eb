from functools import partial

import numpy as np
import pytest

import grader
from grader import inplace, lend
from irlc.control import finite_horizon_lqr

SIZES = [(1, 2, 1), (5, 3, 2), (4, 2, 2)]  # N, n and m


assert_close = partial(grader.assert_close, rtol=1e-6, atol=1e-6)


def random_weights(rng, n, m):
    roots = [rng.normal(size=(size, size)) for size in (n, m, n)]
    return tuple(root @ root.T / len(root) + 0.3 * np.eye(len(root)) for root in roots)


def random_dynamics(rng, n, m):
    """f, and a function that gives its exact Jacobians along a path."""
    C, D = rng.normal(size=(n, n)) / n, rng.normal(size=(n, m))

    def jacobians(xx, uu):
        slopes = np.cos(xx[:-1] @ C.T + uu @ D.T)[:, :, None]
        return 0.8 * np.eye(n) + slopes * C, slopes * D

    return lambda x, u: 0.8 * x + np.sin(C @ x + D @ u), jacobians


def random_path(rng, N, n, m):
    f, jacobians = random_dynamics(rng, n, m)
    uu = 0.5 * rng.normal(size=(N, m))
    return f, jacobians, correct_rollout(f, rng.normal(size=n), uu), uu


def correct_forward_pass(f, xx, uu, K, l, alpha):
    new_xx, new_uu = np.array(xx, float), uu + alpha * np.asarray(l)
    for k in range(len(uu)):
        new_uu[k] += K[k] @ (xx[k] - new_xx[k])
        new_xx[k + 1] = f(new_xx[k], new_uu[k])
    return new_xx, new_uu


def correct_rollout(f, x0, uu):
    N, m = np.shape(uu)
    return correct_forward_pass(f, np.tile(x0, (N + 1, 1)), uu, np.zeros((N, m, len(x0))), uu, 0.0)[0]


def correct_total_cost(weights, xx, uu):
    (Q, R, QN), xx = weights, np.asarray(xx)
    return (
        np.einsum("ki,ij,kj", xx[:-1], Q, xx[:-1]) + np.einsum("ki,ij,kj", uu, R, uu) + xx[-1] @ QN @ xx[-1]
    )


def correct_linearise(f, xx, uu):
    n, points = np.shape(xx)[1], np.hstack([xx[:-1], uu])
    nudges = 1e-5 * np.eye(points.shape[1])
    above, below = (
        np.array([[f(z[:n], z[n:]) for z in point + sign * nudges] for point in points]) for sign in (1, -1)
    )
    jacobians = (above - below).mT / 2e-5
    return jacobians[..., :n], jacobians[..., n:]


def correct_backward_pass(A, B, weights, xx, uu, mu):
    Q, R, QN = weights
    linear = {"q": xx[:-1] @ Q, "r": uu @ R, "qN": QN @ xx[-1]}
    solution = finite_horizon_lqr(A, B, Q, R + mu * np.eye(len(R)), len(uu), QN=QN, **linear)
    return solution.K, solution.l


def correct_line_search(f, weights, xx, uu, K, l):
    paths = (correct_forward_pass(f, xx, uu, K, l, alpha) for alpha in 0.5 ** np.arange(10))
    cost = correct_total_cost(weights, xx, uu)
    return next((path for path in paths if correct_total_cost(weights, *path) < cost), None)


def correct_ilqr(f, weights, x0, uu, iterations):
    path, mu = (correct_rollout(f, x0, uu), uu), 1.0
    costs = [correct_total_cost(weights, *path)]
    for _ in range(iterations):
        policy = correct_backward_pass(*correct_linearise(f, *path), weights, *path, mu)
        better = correct_line_search(f, weights, *path, *policy)
        path, mu = better or path, mu / 10 if better else mu * 10
        costs.append(correct_total_cost(weights, *path))
    return *path, np.array(costs)


def lend_correct(student, *names):
    lend(student, **{name: globals()[f"correct_{name}"] for name in names})


PARTS = ("rollout", "total_cost", "linearise", "backward_pass", "forward_pass", "line_search")


@pytest.mark.question("rollout")
@pytest.mark.parametrize(("N", "n", "m"), SIZES[:2])
def test_rollout(student, rng, N, n, m):
    """Paths of other systems."""
    f, _, xx, uu = random_path(rng, N, n, m)
    assert_close(student.rollout(f, xx[0], uu), xx)


@pytest.mark.question("rollout")
@pytest.mark.parametrize(("N", "n", "m"), SIZES[:2])
def test_total_cost(student, rng, N, n, m):
    """Costs under full weight matrices."""
    weights, (_, _, xx, uu) = random_weights(rng, n, m), random_path(rng, N, n, m)
    assert_close(student.total_cost(weights, xx, uu), correct_total_cost(weights, xx, uu))


@pytest.mark.question("linearise")
@pytest.mark.parametrize(("N", "n", "m"), SIZES)
def test_linearise(student, rng, N, n, m):
    """Jacobians along other paths, against the exact ones."""
    f, jacobians, xx, uu = random_path(rng, N, n, m)
    A, B = student.linearise(f, xx, uu)
    assert_close(A, jacobians(xx, uu)[0])
    assert_close(B, jacobians(xx, uu)[1])


@pytest.mark.question("backward")
@pytest.mark.parametrize(
    ("N", "n", "m", "mu"), [(1, 2, 1, 0.0), (6, 3, 1, 0.0), (5, 3, 2, 0.0), (6, 2, 1, 0.7), (5, 2, 3, 4.0)]
)
def test_backward(student, rng, N, n, m, mu):
    """Other paths, with and without regularisation."""
    weights, (_, jacobians, xx, uu) = random_weights(rng, n, m), random_path(rng, N, n, m)
    K, l = student.backward_pass(*jacobians(xx, uu), weights, xx, uu, mu)
    expected_K, expected_l = correct_backward_pass(*jacobians(xx, uu), weights, xx, uu, mu)
    assert_close(K, expected_K)
    assert_close(l, expected_l)


@pytest.mark.question("forward")
@pytest.mark.parametrize(("n", "m", "alpha"), [(3, 2, 1.0), (2, 1, 0.25), (2, 2, 0.5)])
def test_forward(student, rng, n, m, alpha):
    """Full and shortened steps, which leave the old path as it was."""
    f, _, xx, uu = random_path(rng, 5, n, m)
    K, l, old = 0.3 * rng.normal(size=(5, m, n)), rng.normal(size=(5, m)), (xx.copy(), uu.copy())
    new_xx, new_uu = student.forward_pass(f, *map(inplace, old), K, l, alpha)
    expected_xx, expected_uu = correct_forward_pass(f, xx, uu, K, l, alpha)
    assert_close(new_xx, expected_xx)
    assert_close(new_uu, expected_uu)
    assert all(map(np.array_equal, old, (xx, uu))), "The old path was changed."


def linear_step(rng):
    """f, the weights, a path, and the policy that leads to the optimum.

    The cost is a parabola in the step length with its minimum at 1, so exactly the steps in (0, 2) lower it.
    """
    A, B, uu = rng.normal(size=(2, 2)) / 2, rng.normal(size=(2, 2)), rng.normal(size=(4, 2))

    def f(x, u):
        return A @ x + B @ u

    weights, xx = random_weights(rng, 2, 2), correct_rollout(f, rng.normal(size=2), uu)
    return f, weights, xx, uu, *correct_backward_pass(A, B, weights, xx, uu, 0.0)


@pytest.mark.question("line_search")
@pytest.mark.parametrize("halvings", [0, 3, 9])
def test_line_search(student, rng, halvings):
    """The first step that lowers the cost is taken, even if a shorter one would be better."""
    lend_correct(student, "rollout", "total_cost", "forward_pass")
    f, weights, xx, uu, K, l = linear_step(rng)
    path = student.line_search(f, weights, xx, uu, K, 1.8 * 2**halvings * l)
    assert path is not None, "One of the ten steps lowers the cost."
    expected_xx, expected_uu = correct_forward_pass(f, xx, uu, K, l, 1.8)
    assert_close(path[0], expected_xx)
    assert_close(path[1], expected_uu)


@pytest.mark.question("line_search")
def test_no_step(student, rng):
    """None, if the step is uphill, changes nothing, or would need an eleventh trial."""
    lend_correct(student, "rollout", "total_cost", "forward_pass")
    f, weights, xx, uu, K, l = linear_step(rng)
    for scale in (-1, 0, 1.8 * 2**10):
        assert student.line_search(f, weights, xx, uu, K, scale * l) is None


@pytest.mark.question("line_search")
def test_not_a_number(student, rng):
    """A step that leads to NaN is rejected."""
    lend_correct(student, "rollout", "total_cost", "forward_pass")
    weights, x0 = (np.eye(1),) * 3, rng.uniform(1, 1.5)

    def f(x, u):
        return np.where(u < -0.7, np.nan, x + u)

    path = student.line_search(
        f, weights, np.full((2, 1), x0), np.zeros((1, 1)), np.zeros((1, 1, 1)), -np.ones((1, 1))
    )
    assert path is not None, "The second step lowers the cost."
    assert_close(path[1], [[-0.5]])


@pytest.mark.question("ilqr")
@pytest.mark.parametrize(("n", "m", "iterations"), [(2, 1, 1), (3, 2, 3), (2, 2, 3)])
def test_ilqr(student, rng, n, m, iterations):
    """The first iterations on other systems."""
    # Too few iterations to converge, so rounding has no say in whether a step is accepted.
    lend_correct(student, *PARTS)
    weights, (f, _, xx, uu) = random_weights(rng, n, m), random_path(rng, 5, n, m)
    found = student.ilqr(f, weights, xx[0], uu, iterations)
    for actual, expected in zip(found, correct_ilqr(f, weights, xx[0], uu, iterations), strict=True):
        assert_close(actual, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.question("ilqr")
def test_ilqr_after_failures(student, rng):
    """Dynamics that bend so sharply that the first line searches fail."""
    lend_correct(student, *PARTS)
    bend, weights = rng.uniform(2e4, 4e4), (np.eye(1),) * 3
    problem = (lambda x, u: x + u + bend * u**2, weights, np.ones(1), np.zeros((1, 1)), 3)
    _, uu, costs = student.ilqr(*problem)
    _, expected_uu, expected_costs = correct_ilqr(*problem)
    assert_close(costs, expected_costs, rtol=1e-8, atol=1e-8)
    assert_close(uu, expected_uu, rtol=1e-8, atol=1e-8)


def pendulum(m, l, dt):
    def f(x, u):
        omega = x[1] + dt * (9.82 * np.sin(x[0]) + u[0] / (m * l)) / l
        return np.array([x[0] + dt * omega, omega])

    return f


@pytest.mark.question("swing_up")
def test_pendulum_step(student, rng):
    """Another pendulum, at other states."""
    m, l, dt = rng.uniform([1.5, 1.3, 0.05], [3, 2, 0.2])
    for x, u in zip(rng.uniform(-4, 4, size=(3, 2)), rng.normal(size=(3, 1)), strict=True):
        assert_close(student.pendulum_step(x, u, m, l, dt), pendulum(m, l, dt)(x, u))


@pytest.mark.question("swing_up")
@pytest.mark.parametrize(("N", "iterations"), [(12, 1), (20, 4)])
def test_swing_up(student, rng, N, iterations):
    """The path after a few iterations for another pendulum, and the gains along it."""
    lend_correct(student, *PARTS, "ilqr")
    m, l, dt = rng.uniform([0.5, 0.6, 0.08], [0.9, 0.9, 0.12])
    f, weights = pendulum(m, l, dt), (np.diag(rng.uniform(0.5, 1, 2)), 0.3 * np.eye(1), 20 * np.eye(2))
    xx, uu, K = student.swing_up(m, l, dt, N, weights, iterations)
    expected_xx, expected_uu, _ = correct_ilqr(f, weights, np.array([np.pi, 0]), np.zeros((N, 1)), iterations)
    A, B = correct_linearise(f, expected_xx, expected_uu)
    assert_close(xx, expected_xx, rtol=1e-4, atol=1e-4)
    assert_close(uu, expected_uu, rtol=1e-4, atol=1e-4)
    assert_close(
        K, correct_backward_pass(A, B, weights, expected_xx, expected_uu, 0.0)[0], rtol=1e-4, atol=1e-4
    )
