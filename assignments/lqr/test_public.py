from functools import partial

import numpy as np
import pytest

import grader
from irlc.problems.cart_pole import CartPole

A, B, Q, R = np.array([[1.0, 1.0], [0.0, 1.0]]), np.array([[0.5], [1.0]]), np.eye(2), np.eye(1)
ONE = np.eye(1)


assert_close = partial(grader.assert_close, atol=1e-7)


def numbers(*values):
    """A sequence of 1 × 1 matrices."""
    return np.array(values, dtype=float).reshape(-1, 1, 1)


@pytest.mark.question("riccati")
def test_scalar_step(student):
    """The example: A = B = Q = R = 1 and P_next = 10."""
    K, P = student.riccati_step(ONE, ONE, ONE, ONE, 10 * ONE)
    assert_close(K, [[10 / 11]])
    assert_close(P, [[21 / 11]])


@pytest.mark.question("riccati")
def test_trolley_step(student):
    """The trolley, with P_next = 10 I."""
    K, P = student.riccati_step(A, B, Q, R, 10 * Q)
    assert_close(K, [[10 / 27, 30 / 27]])
    assert_close(P, np.array([[247, 120], [120, 117]]) / 27)


@pytest.mark.question("riccati")
def test_two_controls(student):
    """Two controls, with B = I and a weight R that couples them."""
    K, P = student.riccati_step(A, np.eye(2), Q, np.array([[2.0, 1.0], [1.0, 2.0]]), Q)
    assert_close(K, np.array([[3, 2], [-1, 2]]) / 8)
    assert_close(P, np.array([[13, 6], [6, 20]]) / 8)


@pytest.mark.question("riccati")
def test_symmetry(student):
    """P is exactly symmetric, in spite of rounding."""
    A, B = np.sin(np.arange(25.0) ** 2).reshape(5, 5), np.cos(np.arange(5.0)).reshape(5, 1)
    P = np.asarray(student.riccati_step(A, B, np.eye(5), ONE, np.eye(5) + 0.1)[1])
    assert P.shape == (5, 5)
    assert np.array_equal(P, P.T), "Rounding has made P lopsided. Return (P + P.T) / 2."


@pytest.mark.question("recursion")
def test_trolley_gains(student):
    """The example: the trolley with N = 10 and QN = 10 I."""
    K, P = student.lqr(*(np.array([matrix] * 10) for matrix in (A, B, Q, R)), 10 * Q)
    assert np.shape(K) == (10, 1, 2)
    assert np.shape(P) == (11, 2, 2)
    assert_close(K[9], [[10 / 27, 30 / 27]])
    assert_close(K[0], [[0.43448385, 1.02846678]])
    assert_close(P[10], 10 * Q)
    assert_close(P[0], [[2.36710222, 1.11803496], [1.11803496, 2.58748426]])


@pytest.mark.question("recursion")
def test_varying_matrices(student):
    """Two stages with different matrices, small enough to do by hand."""
    K, P = student.lqr(numbers(2, 1), numbers(1, 2), numbers(1, 3), numbers(4, 4), ONE)
    assert_close(K, numbers(14 / 15, 1 / 4))
    assert_close(P, numbers(127 / 15, 7 / 2, 1))


@pytest.mark.question("rollout")
def test_rollout(student):
    """Two stages of a scalar system, from x0 = 4."""
    xx, uu = student.rollout(numbers(2, 1), numbers(1, 2), numbers(0.5, 0.25), np.array([4.0]))
    assert_close(xx, [[4], [6], [3]])
    assert_close(uu, [[-2], [-1.5]])


@pytest.mark.question("rollout")
def test_total_cost(student):
    """1·4² + 4·2² for stage 0, 3·6² + 2·1.5² for stage 1, and 10·3² at the end."""
    xx, uu = np.array([[4.0], [6.0], [3.0]]), np.array([[-2.0], [-1.5]])
    assert_close(student.total_cost(numbers(1, 3), numbers(4, 2), 10 * ONE, xx, uu), 234.5)


@pytest.mark.question("infinite")
def test_trolley_limit(student):
    """The example: the trolley's stationary gain."""
    K, P = student.stationary_lqr(A, B, Q, R, 1e-10, 1000)
    assert_close(K, [[0.43448324, 1.02846593]])
    assert_close(P, [[2.36710149, 1.11803399], [1.11803399, 2.58748293]])


@pytest.mark.question("infinite")
@pytest.mark.parametrize("scale", [1, 1e-6])
def test_stopping_rule(student, scale):
    """With A = B = 1 and Q = R, P/Q runs 1, 3/2, 8/5, 21/13: the third change is the first below 2%."""
    K, P = student.stationary_lqr(ONE, ONE, scale * ONE, scale * ONE, 0.02, 3)
    assert_close(K, [[8 / 13]])
    assert_close(np.asarray(P) / scale, [[21 / 13]])


@pytest.mark.question("infinite")
def test_no_limit(student):
    """Without any control, P grows for ever, and that is a RuntimeError."""
    student.stationary_lqr(ONE, ONE, ONE, ONE, 1e-10, 50)
    with pytest.raises(RuntimeError):
        student.stationary_lqr(ONE, 0 * ONE, ONE, ONE, 1e-10, 50)


@pytest.mark.question("infinite")
@pytest.mark.parametrize(("K", "radius"), [([0, 0], 1), ([0.5, 1], 0.5), ([0, 4], 3)])
def test_spectral_radius(student, K, radius):
    """The trolley with no gain, one that gives complex eigenvalues, and one that is too strong."""
    assert_close(student.spectral_radius(A, B, np.array([K], dtype=float)), radius)


@pytest.mark.question("tracking")
def test_one_step_of_tracking(student):
    """The example: u = 2 - x/2."""
    K, l = student.tracking_lqr(ONE, ONE, np.array([-1.0]), ONE, ONE, np.array([[0.0], [3.0]]))
    assert_close(K, [[[0.5]]])
    assert_close(l, [[2]])


@pytest.mark.question("tracking")
def test_a_drift_that_follows_the_reference(student):
    """If the system would follow the reference by itself, no control is needed on it."""
    d, reference = np.array([0.5, 1.0]), np.array([[k * k / 2, k] for k in range(5)])
    K, l = student.tracking_lqr(A, B, d, Q, R, reference)
    assert np.shape(K) == (4, 1, 2)
    assert_close(K[3], [[2 / 9, 6 / 9]])
    assert_close(l, [np.asarray(K[k]) @ reference[k] for k in range(4)])


@pytest.mark.question("balance")
def test_cart_pole_matrices(student):
    """The example: M = 2, m = 1, l = 0.5 and g = 10."""
    A, B = student.cart_pole_matrices(2.0, 1.0, 0.5, 10.0)
    assert_close(A, [[0, 1, 0, 0], [0, 0, -5, 0], [0, 0, 0, 1], [0, 0, 30, 0]])
    assert_close(B, [[0], [0.5], [0], [-1]])


@pytest.mark.question("balance")
def test_the_pole_stays_up(student):
    """The gain for dt = 0.04, which brings the true cart-pole to rest from 0.3 radians."""
    K = np.asarray(student.balancing_gain(1.0, 0.3, 0.5, 9.82, 0.04, np.eye(4), ONE))
    assert_close(K, [[-0.80416, -1.92186, -30.99192, -6.39099]], atol=1e-3)
    xx, _, _ = CartPole().simulate([0, 0, 0.3, 0], lambda x, t: -K @ x, t0=0, tF=12, N=50)
    assert_close(xx[-1], np.zeros(4), atol=0.01)
