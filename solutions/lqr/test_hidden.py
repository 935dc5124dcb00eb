import numpy as np
import pytest

from grader import assert_close, inplace, lend
from irlc.control import finite_horizon_lqr, infinite_horizon_lqr, linearise
from irlc.problems.cart_pole import CartPole

SIZES = [(3, 1), (3, 3), (2, 4)]


def assert_close_to_scale(actual, expected, accuracy=1e-7):
    """Each entry may be off by this share of the largest."""
    assert_close(actual, expected, atol=accuracy * np.abs(expected).max())


def weight(rng, size, *stages):
    root = rng.normal(size=(*stages, size, size))
    return root @ root.mT / size + 0.3 * np.eye(size)


def random_problem(rng, n, m, *stages):
    """A's norm is at most 1.05 and B is well conditioned, so that rounding hurts no correct formula."""
    A = np.linalg.qr(rng.normal(size=(*stages, n, n)))[0] * rng.uniform(0.7, 1.05, n)
    B = np.linalg.qr(rng.normal(size=(*stages, 4, 4)))[0][..., :n, :m] + 0.2
    return A, B, weight(rng, n, *stages), weight(rng, m, *stages)


def correct_riccati_step(A, B, Q, R, P_next):
    K = np.linalg.solve(R + B.T @ P_next @ B, B.T @ P_next @ A)
    P = Q + K.T @ R @ K + (A - B @ K).T @ P_next @ (A - B @ K)
    return K, (P + P.T) / 2


def correct_lqr(A, B, Q, R, QN):
    solution = finite_horizon_lqr(A, B, Q, R, len(A), QN=QN)
    return solution.K, solution.P


def correct_stationary_lqr(A, B, Q, R, tolerance=None, max_steps=None):
    return infinite_horizon_lqr(A, B, Q, R)[:2]


@pytest.mark.question("riccati")
@pytest.mark.parametrize(("n", "m"), [(1, 1), *SIZES])
def test_step(student, rng, n, m):
    """Systems of several sizes, whose matrices are left as they were."""
    problem, P_next = random_problem(rng, n, m), 3 * weight(rng, n)
    arguments = [matrix.copy() for matrix in (*problem, P_next)]
    K, P = student.riccati_step(*map(inplace, arguments))
    expected = finite_horizon_lqr(*problem, 1, QN=P_next)
    assert_close_to_scale(K, expected.K[0])
    assert_close_to_scale(P, expected.P[0])
    assert all(map(np.array_equal, arguments, (*problem, P_next))), "An argument was changed."


@pytest.mark.question("riccati")
def test_symmetry(student, rng):
    """P is exactly symmetric, in spite of rounding."""
    problem, P_next = random_problem(rng, 4, 2), weight(rng, 4)
    P = np.asarray(student.riccati_step(*problem, P_next)[1])
    assert_close_to_scale(P, correct_riccati_step(*problem, P_next)[1])
    assert np.array_equal(P, P.T), "Rounding has made P lopsided. Return (P + P.T) / 2."


@pytest.mark.question("recursion")
@pytest.mark.parametrize(("N", "n", "m"), [(1, 2, 1), (4, 3, 2), (7, 2, 3), (25, 4, 2)])
def test_recursion(student, rng, N, n, m):
    """Every matrix varies with time, over horizons from 1 to 25."""
    lend(student, riccati_step=correct_riccati_step)
    problem, QN = random_problem(rng, n, m, N), 3 * weight(rng, n)
    K, P = student.lqr(*problem, QN)
    expected_K, expected_P = correct_lqr(*problem, QN)
    assert_close_to_scale(K, expected_K)
    assert_close_to_scale(P, expected_P)


@pytest.mark.question("rollout")
@pytest.mark.parametrize(("n", "m"), SIZES[:2])
def test_rollout(student, rng, n, m):
    """States and controls under gains that vary with time."""
    A, B, Q, R = random_problem(rng, n, m, 6)
    solution, x0 = finite_horizon_lqr(A, B, Q, R, 6, QN=Q[0]), rng.normal(size=n)
    start = x0.copy()
    xx, uu = student.rollout(A, B, solution.K, inplace(start))
    assert_close_to_scale(xx, solution.plan(x0).xx)
    assert_close_to_scale(uu, solution.plan(x0).uu)
    assert np.array_equal(start, x0), "x0 was changed."


@pytest.mark.question("rollout")
@pytest.mark.parametrize(("N", "n", "m"), [(1, 3, 1), (4, 3, 2)])
def test_total_cost(student, rng, N, n, m):
    """The cost of a path under weights that vary with time."""
    Q, R, QN = weight(rng, n, N), weight(rng, m, N), 3 * weight(rng, n)
    xx, uu = rng.normal(size=(N + 1, n)), rng.normal(size=(N, m))
    expected = np.einsum("ki,kij,kj", xx, [*Q, QN], xx) + np.einsum("ki,kij,kj", uu, R, uu)
    assert_close_to_scale(student.total_cost(Q, R, QN, xx, uu), expected)


@pytest.mark.question("infinite")
@pytest.mark.parametrize(("n", "m", "scale"), [(2, 2, 1), (3, 4, 1e-9)])
def test_limit(student, rng, n, m, scale):
    """The limit, for weights of ordinary size and for tiny ones."""
    lend(student, riccati_step=correct_riccati_step)
    A, B, Q, R = random_problem(rng, n, m)
    K, P = student.stationary_lqr(A, B, scale * Q, scale * R, 1e-11, 100_000)
    expected = infinite_horizon_lqr(A, B, scale * Q, scale * R)
    assert_close_to_scale(K, expected.K, 1e-6)
    assert_close_to_scale(P, expected.P, 1e-6)


@pytest.mark.question("infinite")
def test_stopping(student, rng):
    """A loose tolerance stops at the stated step, and one step too few is a RuntimeError."""
    lend(student, riccati_step=correct_riccati_step)
    A, B, Q, R = random_problem(rng, 3, 1)
    solution = finite_horizon_lqr(A, B, Q, R, 30, QN=Q)
    P = solution.P[::-1]
    changes = np.abs(np.diff(P, axis=0)).max(axis=(1, 2)) / np.abs(P[:-1]).max(axis=(1, 2))
    steps = 2 + np.argmin(changes[1:5])
    tolerance = 1.000001 * changes[steps - 1]
    steps = 1 + int(np.argmax(changes <= tolerance))
    K_found, P_found = student.stationary_lqr(A, B, Q, R, tolerance, steps)
    assert_close_to_scale(K_found, solution.K[-steps])
    assert_close_to_scale(P_found, P[steps])
    with pytest.raises(RuntimeError):
        student.stationary_lqr(A, B, Q, R, tolerance, steps - 1)


@pytest.mark.question("infinite")
def test_no_limit(student, rng):
    """A growing mode that the control cannot reach is a RuntimeError, and a decaying one is not."""
    lend(student, riccati_step=correct_riccati_step)
    B, Q, R = np.array([[0.0], [1.0]]), weight(rng, 2), weight(rng, 1)
    K, _ = student.stationary_lqr(np.diag([0.5, 1.1]), B, Q, R, 1e-10, 300)
    assert_close_to_scale(K, infinite_horizon_lqr(np.diag([0.5, 1.1]), B, Q, R).K, 1e-6)
    with pytest.raises(RuntimeError):
        student.stationary_lqr(np.diag([1.1, 0.5]), B, Q, R, 1e-10, 300)


@pytest.mark.question("infinite")
@pytest.mark.parametrize("block", [[[0.6, -0.8], [0.8, 0.6]], [[-1, 0], [0, 0.8]]])
def test_spectral_radius(student, rng, block):
    """Closed loops whose largest eigenvalue is complex or negative."""
    radius, basis = rng.uniform(0.5, 1.5), weight(rng, 2)
    B, K = rng.normal(size=(2, 3)), rng.normal(size=(3, 2))
    A = basis @ (radius * np.array(block)) @ np.linalg.inv(basis) + B @ K
    assert_close_to_scale(student.spectral_radius(A, B, K), radius)


@pytest.mark.question("tracking")
@pytest.mark.parametrize(("N", "n", "m", "drift"), [(1, 2, 1, 1), (6, 3, 2, 0), (6, 2, 2, 1), (12, 4, 1, 1)])
def test_tracking(student, rng, N, n, m, drift):
    """Moving references, with and without a drift."""
    lend(student, riccati_step=correct_riccati_step, lqr=stepwise_lqr)
    (A, B, Q, R), d = random_problem(rng, n, m), drift * rng.normal(size=n)
    reference = rng.normal(size=(N + 1, n))
    K, l = student.tracking_lqr(A, B, d, Q, R, reference)
    expected = finite_horizon_lqr(A, B, Q, R, N, QN=Q, d=d, q=-reference[:N] @ Q, qN=-reference[N] @ Q)
    assert_close_to_scale(K, expected.K)
    assert_close_to_scale(l, expected.l)


def stepwise_lqr(A, B, Q, R, QN):
    """Unlike the library, it accepts an indefinite weight: one may leave out the constant r'Qr."""
    K, P = [], [np.asarray(QN)]
    for k in reversed(range(len(A))):
        gain, earlier = correct_riccati_step(*(np.asarray(matrices[k]) for matrices in (A, B, Q, R)), P[0])
        K, P = [gain, *K], [earlier, *P]
    return np.array(K), np.array(P)


def random_cart_pole(rng):
    """The parameters M, m, l and g, and the matrices that belong to them."""
    parameters = rng.uniform([1.5, 0.2, 0.4, 5], [3, 0.9, 0.8, 12]).tolist()
    return parameters, *linearise(CartPole(*parameters), np.zeros(4), np.zeros(1))[:2]


@pytest.mark.question("balance")
def test_cart_pole_matrices(student, rng):
    """The matrices of another cart-pole."""
    parameters, A, B = random_cart_pole(rng)
    A_found, B_found = student.cart_pole_matrices(*parameters)
    assert_close_to_scale(A_found, A)
    assert_close_to_scale(B_found, B)


@pytest.mark.question("balance")
@pytest.mark.parametrize("dt", [0.02, 0.05])
def test_balancing_gain(student, rng, dt):
    """The gain for other cart-poles, steps and weights."""
    lend(student, riccati_step=correct_riccati_step, stationary_lqr=correct_stationary_lqr)
    (parameters, A, B), Q, R = random_cart_pole(rng), weight(rng, 4), weight(rng, 1)
    expected = infinite_horizon_lqr(np.eye(4) + dt * A, dt * B, Q, R).K
    assert_close_to_scale(student.balancing_gain(*parameters, dt, Q, R), expected, 1e-4)
