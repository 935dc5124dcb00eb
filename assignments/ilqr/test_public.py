from functools import partial

import numpy as np
import pytest

import grader
from grader import inplace

WEIGHTS = (np.eye(1), np.eye(1), np.eye(1))
XX, UU = np.array([[1.0], [2.0], [3.0]]), np.array([[1.0], [-1.0]])
K, L = np.array([[[1.8]], [[2.0]]]), np.array([[-1.1], [-1.0]])


def toy(x, u):
    return x**2 + u


assert_close = partial(grader.assert_close, atol=1e-6)


@pytest.mark.question("rollout")
def test_rollout(student):
    """The example: the toy under the controls (1, -1)."""
    assert_close(student.rollout(toy, XX[0], UU), XX)


@pytest.mark.question("rollout")
@pytest.mark.parametrize(("Q", "R", "QN", "J"), [(1, 1, 1, 16), (2, 3, 10, 106)])
def test_total_cost(student, Q, R, QN, J):
    """The cost of the toy's path, with the example's weights and with others."""
    assert_close(student.total_cost((Q * np.eye(1), R * np.eye(1), QN * np.eye(1)), XX, UU), J)


@pytest.mark.question("linearise")
def test_linearise_toy(student):
    """The example: A = (2, 4) and B = (1, 1)."""
    A, B = student.linearise(toy, XX, UU)
    assert_close(A, [[[2]], [[4]]])
    assert_close(B, [[[1]], [[1]]])


@pytest.mark.question("linearise")
def test_linearise_two_states(student):
    """f = (x₀ x₁, x₁ + x₀ u²), at x = (2, 3) and u = 1."""
    xx, uu = np.array([[2.0, 3.0], [6.0, 5.0]]), np.array([[1.0]])
    A, B = student.linearise(lambda x, u: np.array([x[0] * x[1], x[1] + x[0] * u[0] ** 2]), xx, uu)
    assert_close(A, [[[3, 2], [1, 1]]])
    assert_close(B, [[[0], [4]]])


@pytest.mark.question("backward")
def test_backward_toy(student):
    """The example: the toy's path with μ = 0."""
    gains, offsets = student.backward_pass(
        np.array([[[2.0]], [[4.0]]]), np.ones((2, 1, 1)), WEIGHTS, XX, UU, 0.0
    )
    assert_close(gains, K)
    assert_close(offsets, L)


@pytest.mark.question("backward")
def test_backward_two_controls(student):
    """One stage with A = B = R = QN = I and μ = 2, so that H = 4 I."""
    identity, xx, uu = np.eye(2), np.array([[1.0, 2.0], [4.0, 3.0]]), np.array([[3.0, 1.0]])
    K, l = student.backward_pass(identity[None], identity[None], (identity, identity, identity), xx, uu, 2.0)
    assert_close(K, [identity / 4])
    assert_close(l, [[-7 / 4, -1]])


@pytest.mark.question("forward")
@pytest.mark.parametrize(
    ("alpha", "states", "controls"),
    [(1.0, [1, 0.9, 1.01], [-0.1, 0.2]), (0.5, [1, 1.45, 1.7025], [0.45, -0.4])],
)
def test_forward(student, alpha, states, controls):
    """The example, and half of that step. The old path stays as it was."""
    old_xx, old_uu = XX.copy(), UU.copy()
    xx, uu = student.forward_pass(toy, inplace(old_xx), inplace(old_uu), K, L, alpha)
    assert np.array_equal(old_xx, XX), "xx was changed. Build the new path in new arrays."
    assert np.array_equal(old_uu, UU), "uu was changed. Build the new path in new arrays."
    assert_close(xx, np.transpose([states]))
    assert_close(uu, np.transpose([controls]))


@pytest.mark.question("line_search")
@pytest.mark.parametrize(
    ("scale", "states", "controls"),
    [
        (1, [1, 0.9, 1.01], [-0.1, 0.2]),
        (4, [1, -0.2, 1.44], [-1.2, 1.4]),
        (1024, [1, -0.2, 1.44], [-1.2, 1.4]),
    ],
)
def test_line_search(student, scale, states, controls):
    """The example's step as it is, with 4 l, and with 1024 l, where only the last trial succeeds."""
    path = student.line_search(toy, WEIGHTS, XX, UU, K, scale * L)
    assert path is not None, "One of the ten steps lowers the cost."
    assert_close(path[0], np.transpose([states]))
    assert_close(path[1], np.transpose([controls]))


@pytest.mark.question("line_search")
@pytest.mark.parametrize("scale", [-1, 0])
def test_no_step(student, scale):
    """A step uphill, and a step that changes nothing, both give None."""
    assert student.line_search(toy, WEIGHTS, XX, UU, K, scale * L) is None


@pytest.mark.question("ilqr")
def test_ilqr_toy(student):
    """The example: the toy after four iterations."""
    xx, uu, costs = student.ilqr(toy, WEIGHTS, XX[0], UU, 4)
    assert_close(costs, [16, 2.97833, 1.58348, 1.52561, 1.52547], atol=1e-4)
    assert_close(xx, [[1], [0.45386], [0.10302]], atol=1e-4)
    assert_close(uu, [[-0.54614], [-0.10297]], atol=1e-4)


@pytest.mark.question("ilqr")
def test_ilqr_after_failures(student):
    """f = x + u + 10000 u² bends so sharply that the line search fails until μ = 100."""
    _, _, costs = student.ilqr(lambda x, u: x + u + 1e4 * u**2, WEIGHTS, np.ones(1), np.zeros((1, 1)), 3)
    assert_close(costs, [2, 2, 2, 1.99996415], atol=1e-7)


@pytest.mark.question("swing_up")
def test_pendulum_step(student):
    """The example: m = 2, l = 0.5 and dt = 0.1."""
    x = student.pendulum_step(np.array([np.pi / 2, 1.0]), np.array([3.0]), 2.0, 0.5, 0.1)
    assert_close(x, [np.pi / 2 + 0.3564, 3.564])


@pytest.mark.question("swing_up")
def test_swing_up(student):
    """The pendulum ends upright, and the last gain is that of a single Riccati step with μ = 0."""
    xx, uu, K = student.swing_up(1.0, 1.0, 0.1, 30, (np.eye(2), np.eye(1), 1000 * np.eye(2)), 20)
    assert (np.shape(xx), np.shape(uu), np.shape(K)) == ((31, 2), (30, 1), (30, 1, 2))
    assert_close(xx[0], [np.pi, 0])
    assert_close(xx[-1], [0, 0], atol=0.1)
    assert_close(K[-1], [[109.182 / 11.1, 101 / 11.1]], atol=0.05)
