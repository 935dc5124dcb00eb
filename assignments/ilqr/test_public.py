from hashlib import sha256
from itertools import product

import numpy as np
import pytest

import grader
from grader import Goal, assert_meets, inplace
from irlc.problems.small_systems import Bent, toy, wide

INTEGERS = "With integers as input, an array made by `zeros_like` or `copy` holds integers too."

WEIGHTS = (np.eye(1), np.eye(1), np.eye(1))
XX, UU = np.array([[1.0], [2.0], [3.0]]), np.array([[1.0], [-1.0]])
K, L = np.array([[[1.8]], [[2.0]]]), np.array([[-1.1], [-1.0]])
INTEGER_WEIGHTS, INTEGER_XX, INTEGER_UU = (np.eye(1, dtype=int),) * 3, XX.astype(int), UU.astype(int)

# A wider system, with three states and two controls. Its path obeys `wide`.
WIDE_WEIGHTS = (
    np.array([[2, 0.5, 0], [0.5, 1, -0.5], [0, -0.5, 3]]),
    np.array([[1, 0.5], [0.5, 2]]),
    np.array([[4, -1, 0], [-1, 2, 1], [0, 1, 5.0]]),
)
WIDE_XX = np.array([[1, 2, -1], [2.5, -2, 1.5], [-3.5, 2.5, 4]])
WIDE_UU = np.array([[0.5, -1], [1.5, 1]])
WIDE_A = np.array([[[2, 1, 0], [0, 0, 1], [1, 0, 0]], [[-2, 2.5, 0], [0, 0, 1], [1, 0, 0]]])
WIDE_B = np.array([[[1, 0], [0, 1], [1, 0]], [[1, 0], [0, 1], [1, 0.0]]])
WIDE_K = np.array([[[0.5, 0, 1], [0, -0.5, 0.25]], [[0.25, 1, 0], [-1, 0, 0.5]]])
WIDE_L = np.array([[-1, 0.5], [0.5, -2]])


def assert_close(actual, expected, tolerance=1e-4):
    grader.assert_close(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max(initial=1))


def assert_all_close(actual, expected):
    assert len(actual) == len(expected), f"Return {len(expected)} arrays."
    for actual_part, expected_part in zip(actual, expected, strict=True):
        assert_close(actual_part, expected_part)


@pytest.mark.question("rollout")
def test_rollout(student):
    """The example: the toy under the controls (1, -1)."""
    assert_close(student.rollout(toy, XX[0], UU), XX)


@pytest.mark.question("rollout")
@pytest.mark.parametrize(("Q", "R", "QN", "J"), [(1, 1, 1, 16), (2, 3, 10, 106)])
def test_total_cost(student, Q, R, QN, J):
    """The cost of the toy's path, with the example's weights and with others."""
    assert_close(student.total_cost((Q * np.eye(1), R * np.eye(1), QN * np.eye(1)), XX, UU), J)


@pytest.mark.question("rollout")
def test_wide_rollout(student):
    """The path of the wide system."""
    assert_close(student.rollout(wide, WIDE_XX[0], WIDE_UU), WIDE_XX)


@pytest.mark.question("rollout")
def test_wide_cost(student):
    """The cost of the wide system's path, under full weight matrices."""
    assert_close(student.total_cost(WIDE_WEIGHTS, WIDE_XX, WIDE_UU), 220.75)


@pytest.mark.question("rollout")
@pytest.mark.hint(INTEGERS)
def test_rollout_integers(student):
    """f = x/2 + u from a start and controls that are typed as integers."""
    assert_close(student.rollout(lambda x, u: x / 2 + u, INTEGER_XX[0], INTEGER_UU), [[1], [1.5], [-0.25]])


@pytest.mark.question("rollout")
@pytest.mark.hint(INTEGERS)
def test_cost_of_integers(student):
    """The toy's path typed as integers, with all weights 0.1."""
    assert_close(student.total_cost((0.1 * np.eye(1),) * 3, INTEGER_XX, INTEGER_UU), 1.6)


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


@pytest.mark.question("linearise")
def test_linearise_wide(student):
    """Three states and two controls."""
    assert_all_close(student.linearise(wide, WIDE_XX, WIDE_UU), (WIDE_A, WIDE_B))


@pytest.mark.question("linearise")
@pytest.mark.hint("Use central differences with h = 1e-5, in double precision.")
def test_linearise_accurately(student):
    """f = sin(10 x + 10 u), to within a millionth."""
    A, B = student.linearise(lambda x, u: np.sin(10 * x + 10 * u), XX, UU)
    for jacobian in (A, B):
        assert_close(jacobian, 10 * np.cos([[[20]], [[10]]]), 1e-6)


@pytest.mark.question("linearise")
@pytest.mark.hint(INTEGERS)
def test_linearise_integers(student):
    """f = x u / 4 along a path that is typed as integers."""
    A, B = student.linearise(lambda x, u: x * u / 4, INTEGER_XX, INTEGER_UU)
    assert_close(A, [[[0.25]], [[-0.25]]])
    assert_close(B, [[[0.25]], [[0.5]]])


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


@pytest.mark.question("backward")
def test_backward_wide(student):
    """Three states and two controls, with μ = 2."""
    expected = (
        [
            [[1.35013, 0.54465, -0.2195], [-0.49513, -0.30708, 0.61808]],
            [[-0.27178, 0.85366, -0.01394], [0.52265, -0.4878, 0.33449]],
        ],
        [[-1.69823, 0.74197], [-0.56272, -2.49477]],
    )
    assert_all_close(student.backward_pass(WIDE_A, WIDE_B, WIDE_WEIGHTS, WIDE_XX, WIDE_UU, 2.0), expected)


@pytest.mark.question("backward")
@pytest.mark.hint(INTEGERS)
def test_backward_integers(student):
    """The example, all typed as integers."""
    A, B = np.array([[[2]], [[4]]]), np.array([[[1]], [[1]]])
    assert_all_close(student.backward_pass(A, B, INTEGER_WEIGHTS, INTEGER_XX, INTEGER_UU, 0), (K, L))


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


@pytest.mark.question("forward")
def test_forward_wide(student):
    """Half a step with three states and two controls."""
    expected = ([[1.0, 2.0, -1.0], [2.0, -1.75, 1.0], [-1.875, 0.75, 3.625]], [[0.0, -0.75], [1.625, -0.25]])
    assert_all_close(student.forward_pass(wide, WIDE_XX, WIDE_UU, WIDE_K, WIDE_L, 0.5), expected)


@pytest.mark.question("forward")
@pytest.mark.hint(INTEGERS)
def test_forward_integers(student):
    """The example, with the old path typed as integers."""
    found = student.forward_pass(toy, INTEGER_XX, INTEGER_UU, K, L, 1)
    assert_all_close(found, ([[1], [0.9], [1.01]], [[-0.1], [0.2]]))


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
@pytest.mark.parametrize("scale", [-1, 0, 2048])
def test_no_step(student, scale):
    """None for a step uphill, one that changes nothing, and one that would need an eleventh trial."""
    assert student.line_search(toy, WEIGHTS, XX, UU, K, scale * L) is None


@pytest.mark.question("line_search")
def test_line_search_wide(student):
    """Three states and two controls."""
    path = student.line_search(wide, WIDE_WEIGHTS, WIDE_XX, WIDE_UU, WIDE_K, WIDE_L)
    assert path is not None, "One of the ten steps lowers the cost."
    assert_all_close(
        path, ([[1.0, 2.0, -1.0], [1.5, -1.5, 0.5], [-0.5, -1.0, 3.25]], [[-0.5, -0.5], [1.75, -1.5]])
    )


@pytest.mark.question("line_search")
def test_not_a_number(student):
    """The example typed as integers, with an f that gives NaN on the full step but not on half of it."""
    path = student.line_search(
        lambda x, u: np.where((x < 1.2) & (u < 0), np.nan, toy(x, u)),
        INTEGER_WEIGHTS,
        INTEGER_XX,
        INTEGER_UU,
        K,
        L,
    )
    assert path is not None, "The second step lowers the cost."
    assert_close(path[1], [[0.45], [-0.4]])


@pytest.mark.question("ilqr")
def test_ilqr_toy(student):
    """The example: the toy after three iterations."""
    xx, uu, costs = student.ilqr(toy, WEIGHTS, XX[0], UU, 3)
    assert_close(costs, [16, 2.97833, 1.58348, 1.52561])
    assert_close(xx, [[1.0], [0.44798], [0.10591]])
    assert_close(uu, [[-0.55202], [-0.09478]])


@pytest.mark.question("ilqr")
def test_ilqr_wide(student):
    """Two iterations with three states and two controls."""
    expected = (
        [[1.0, 2.0, -1.0], [0.5198, -0.41064, -0.4802], [-0.4828, -0.33328, 0.25045]],
        [[-1.4802, 0.58936], [-0.26935, 0.14692]],
        [220.75, 24.82235, 17.05902],
    )
    assert_all_close(student.ilqr(wide, WIDE_WEIGHTS, WIDE_XX[0], WIDE_UU, 2), expected)


@pytest.mark.question("ilqr")
def test_ilqr_after_failures(student):
    """f = x + u + 10000 u³ bends so sharply that the line search fails until μ = 100."""
    found = student.ilqr(Bent(1e4), WEIGHTS, np.array([1e4]), np.zeros((1, 1)), 3)
    assert_all_close(found, ([[10000.0], [5505.9]], [[-0.76593]], [2e8, 2e8, 2e8, 1.30315e8]))


@pytest.mark.question("ilqr")
@pytest.mark.hint(INTEGERS)
def test_ilqr_integers(student):
    """One iteration of the example, typed as integers."""
    expected = ([[1.0], [1.09756], [0.74123]], [[0.09756], [-0.46341]], [16.0, 2.97833])
    assert_all_close(student.ilqr(toy, INTEGER_WEIGHTS, INTEGER_XX[0], INTEGER_UU, 1), expected)


@pytest.mark.question("swing_up")
def test_pendulum_step(student):
    """The example: m = 2, l = 0.5 and dt = 0.1."""
    x = student.pendulum_step(np.array([np.pi / 2, 1.0]), np.array([3.0]), 2.0, 0.5, 0.1)
    assert_close(x, [np.pi / 2 + 0.3564, 3.564])


@pytest.mark.question("swing_up")
@pytest.mark.hint(INTEGERS)
def test_pendulum_step_integers(student):
    """Another pendulum, typed as integers: x = (1, -2), u = 9, m = 3, l = 2 and dt = 0.2."""
    x = student.pendulum_step(np.array([1, -2]), np.array([9]), 3, 2, 0.2)
    assert_close(x, [0.79526, -1.02368])


@pytest.mark.question("swing_up")
@pytest.mark.hint("Do not wrap the angle: iLQR differentiates the step, and a wrapped angle jumps.")
@pytest.mark.parametrize("turns", [-1, 1])
def test_pendulum_step_after_a_turn(student, turns):
    """The example, a whole turn further in either direction."""
    theta = np.pi / 2 + 2 * np.pi * turns
    x = student.pendulum_step(np.array([theta, 1.0]), np.array([3.0]), 2.0, 0.5, 0.1)
    assert_close(x, [theta + 0.3564, 3.564])


@pytest.mark.question("swing_up")
def test_swing_up(student):
    """Two iterations on a swing-up of three steps: the states, the torques and the gains."""
    weights = np.diag([1, 0.5]), 0.3 * np.eye(1), np.array([[20, 3], [3, 2]])
    expected = (
        [[3.14159, 0.0], [2.4876, -3.26995], [1.66189, -4.12856], [1.07078, -2.95554]],
        [[-5.23192], [-3.7634], [-2.03489]],
        [[[-1.5308, 0.98471]], [[-0.44848, 1.14754]], [[2.04922, 1.34228]]],
    )
    assert_all_close(student.swing_up(0.5, 0.8, 0.2, 3, weights, 2), expected)


@pytest.mark.question("swings")
def test_swings(student):
    """All your predictions agree with the experiment."""
    stays_down = [(1, 0.0625, 16), (4, 0.0625, 1), (4, 0.0625, 16), (4, 1, 16)]
    cases = product([0.25, 1.0, 4.0], [0.0625, 1.0, 16.0], [0.0625, 1.0, 16.0])
    answers = [student.swings(*case) for case in cases if case not in stays_down]
    assert all(answer in ("fewer", "same", "more") for answer in answers), 'Return "fewer", "same" or "more".'
    if sha256(" ".join(answers).encode()).hexdigest()[:16] != "ac8ef1654cdc35cd":
        pytest.fail("At least one prediction is wrong. The demo runs the experiment.")


def checked(design):
    """The duration and the weights, if they are what the sheet asks for."""
    assert len(design) == 2 and len(design[1]) == 3, "Return the duration and the tuple (Q, R, QN)."
    duration, weights = float(design[0]), tuple(np.array(W, dtype=float) for W in design[1])
    assert 0 < duration < np.inf, f"The duration must be positive and finite, but is {duration}."
    for name, W, size in zip(("Q", "R", "QN"), weights, (2, 1, 2), strict=True):
        assert W.shape == (size, size), f"{name} must have shape {(size, size)}, but has {W.shape}."
        assert np.isfinite(W).all(), f"{name} must be finite."
        rounding = 1e-6 * np.abs(W).max()
        assert np.abs(W - W.T).max() <= rounding, f"{name} must be symmetric."
        assert np.linalg.eigvalsh(W)[0] >= -rounding, f"{name} must be positive semidefinite."
    assert weights[1][0, 0] > 0, "R must be positive."
    return duration, weights


def goals(m, l, max_torque, duration, xx, uu, K):
    time_unit = np.sqrt(l / 9.82)
    allowed = 7 * m * 9.82 * l / max_torque * time_unit
    return (
        Goal("the miss", np.hypot(xx[-1, 0], xx[-1, 1] * time_unit), full=0.05, zero=0.25),
        Goal("the largest torque / max_torque", np.abs(uu).max() / max_torque, full=1, zero=1.3),
        Goal("the largest gain / max_torque", np.abs(K[:, 0, 0]).max() / max_torque, full=10, zero=13),
        Goal("the duration / the time allowed", round(duration / allowed, 4), full=1, zero=1.3),
    )


@pytest.mark.question("tuning")
@pytest.mark.parametrize(("m", "l", "strength"), [(0.05, 0.2, 0.6), (0.05, 3, 1), (50, 0.2, 1), (50, 3, 0.6)])
def test_tuning(student, m, l, strength):
    """With your own swing_up, the design meets the goals at four corners of the ranges."""
    max_torque = strength * m * 9.82 * l
    duration, weights = checked(student.tune(m, l, max_torque))
    plan = student.swing_up(m, l, duration / 30, 30, weights, 10)
    assert_meets(*goals(m, l, max_torque, duration, *map(np.asarray, plan)))
