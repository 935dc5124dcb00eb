import numpy as np
import pytest
from test_public import optimal_gains

import grader
from grader import Goal, assert_meets, inplace, lend, measure, once
from irlc.control import finite_horizon_lqr, infinite_horizon_lqr
from irlc.models.arrays import checked_weight
from irlc.models.rounded_weights import semidefinite
from irlc.problems.cart_pole import CartPole
from irlc.problems.crane import Crane

INTEGERS = "An array that is made from integers stays one, and cuts off the decimals of what you store in it."


def assert_close(actual, expected):
    """The sheet's tolerance."""
    __tracebackhide__ = True
    grader.assert_close(actual, expected, rtol=0, atol=1e-4 * max(1, np.abs(expected).max()))


def assert_all_close(actual, expected):
    __tracebackhide__ = True
    for ours, theirs in zip(expected, actual, strict=True):
        assert_close(theirs, ours)


def weight(rng, size, *stages):
    root = rng.normal(size=(*stages, size, size))
    return root @ root.mT / size + 0.3 * np.eye(size)


def random_problem(rng, n, m, *stages):
    """A's norm is at most 1.05 and B is well conditioned, so that rounding hurts no correct formula."""
    A = np.linalg.qr(rng.normal(size=(*stages, n, n)))[0] * rng.uniform(0.7, 1.05, n)
    B = np.linalg.qr(rng.normal(size=(*stages, 4, 4)))[0][..., :n, :m] + 0.2
    return A, B, weight(rng, n, *stages), weight(rng, m, *stages)


def whole_problem(rng):
    """A, B, Q and R, typed as integers."""
    Q = np.diag(rng.integers(2, 6, 2)) + 1
    return np.array([[1, 1], [-1, 1]]), np.array([[1], [2]]), Q, rng.integers(2, 6, (1, 1))


def with_integers(*arguments):
    """The integers as they are, and then each argument as the only one without decimals."""
    yield arguments
    for whole in range(len(arguments)):
        yield [argument if i == whole else 0.7 * argument for i, argument in enumerate(arguments)]


def correct_riccati_step(A, B, Q, R, P_next):
    K = np.linalg.solve(R + B.T @ P_next @ B, B.T @ P_next @ A)
    P = Q + K.T @ R @ K + (A - B @ K).T @ P_next @ (A - B @ K)
    return K, (P + P.T) / 2


def correct_lqr(A, B, Q, R, QN):
    """Unlike the library, it accepts an indefinite weight: tracking may leave out the constant r'Qr."""
    K, P = [], [np.asarray(QN)]
    for k in reversed(range(len(A))):
        gain, earlier = correct_riccati_step(*(np.asarray(matrices[k]) for matrices in (A, B, Q, R)), P[0])
        K, P = [gain, *K], [earlier, *P]
    return np.array(K), np.array(P)


expected_lqr = once(correct_lqr)


def correct_rollout(A, B, K, x0):
    xx = [x0]
    for closed_loop in A - B @ K:
        xx.append(closed_loop @ xx[-1])
    return np.array(xx), -np.einsum("kij,kj->ki", K, xx[:-1])


def correct_total_cost(Q, R, QN, xx, uu):
    return np.einsum("ki,kij,kj", xx, [*Q, QN], xx) + np.einsum("ki,kij,kj", uu, R, uu)


@once
def limit(A, B, Q, R):
    return tuple(infinite_horizon_lqr(A, B, Q, R)[:2])


def correct_stationary_lqr(A, B, Q, R, tolerance=None, max_steps=None):
    return limit(A, B, Q, R)


@once
def settling(A, B, Q, R):
    """Each of the first 40 steps' K and P, and its relative change of P."""
    solution = finite_horizon_lqr(A, B, Q, R, 40, QN=Q)
    K, P = solution.K[::-1], solution.P[::-1]
    return K, P[1:], np.abs(np.diff(P, axis=0)).max(axis=(1, 2)) / np.abs(P[:-1]).max(axis=(1, 2))


@once
def correct_tracking(A, B, d, Q, R, reference):
    N = len(reference) - 1
    solution = finite_horizon_lqr(A, B, Q, R, N, QN=Q, d=d, q=-reference[:N] @ Q, qN=-reference[N] @ Q)
    return solution.K, solution.l


@once
def correct_cart_pole_matrices(M, m, l, g):
    """Central differences of the nonlinear model, which take less time than to compile its derivatives."""
    model, nudges = CartPole(M, m, l, g), 1e-6 * np.eye(5)
    above, below = (np.array([model.sym_f(z[:4], z[4:]) for z in side], float) for side in (nudges, -nudges))
    return np.hsplit((above - below).T / 2e-6, [4])


def correct_balancing_gain(M, m, l, g, dt, Q, R):
    A, B = correct_cart_pole_matrices(M, m, l, g)
    return limit(np.eye(4) + dt * A, dt * B, Q, R)[0]


def random_cart_pole(rng):
    return rng.uniform([1.5, 0.2, 0.4, 5], [3, 0.9, 0.8, 12]).tolist()


@pytest.mark.question("riccati")
@pytest.mark.weight(3)
@pytest.mark.parametrize("part", [0, 1])
def test_part_of_a_step(student, rng, part):
    """K alone, and P alone."""
    arguments = *random_problem(rng, 3, 2), 3 * weight(rng, 3)
    assert_close(student.riccati_step(*arguments)[part], correct_riccati_step(*arguments)[part])


@pytest.mark.question("riccati")
@pytest.mark.weight(3)
@pytest.mark.parametrize(("n", "m"), [(3, 1), (2, 4)])
def test_step(student, rng, n, m):
    """Systems with one control, and with more controls than states."""
    arguments = *random_problem(rng, n, m), 3 * weight(rng, n)
    assert_all_close(student.riccati_step(*arguments), correct_riccati_step(*arguments))


@pytest.mark.question("riccati")
def test_symmetry(student, rng):
    """P is exactly symmetric, in spite of rounding."""
    arguments = *random_problem(rng, 4, 2), weight(rng, 4)
    P = np.asarray(student.riccati_step(*arguments)[1])
    assert_close(P, correct_riccati_step(*arguments)[1])
    assert np.array_equal(P, P.T), "Rounding has made P lopsided. Return (P + P.T) / 2."


@pytest.mark.question("riccati")
def test_step_changes_nothing(student, rng):
    """The matrices are left as they were."""
    originals = *random_problem(rng, 3, 3), weight(rng, 3)
    arguments = [matrix.copy() for matrix in originals]
    assert_all_close(student.riccati_step(*map(inplace, arguments)), correct_riccati_step(*originals))
    assert all(map(np.array_equal, arguments, originals)), "An argument was changed."


@pytest.mark.question("riccati")
@pytest.mark.hint(INTEGERS)
def test_step_with_integers(student, rng):
    """Matrices that are typed as integers."""
    for arguments in with_integers(*whole_problem(rng), np.diag([7, 3])):
        assert_all_close(student.riccati_step(*arguments), correct_riccati_step(*arguments))


@pytest.mark.question("recursion")
@pytest.mark.weight(3)
@pytest.mark.parametrize("part", [0, 1])
@pytest.mark.parametrize(("first", "n", "m"), [(1, 3, 2), (0, 2, 3)])
def test_recursion(student, rng, part, first, n, m):
    """K alone and P alone, up to stage N - 1, when every matrix varies with time."""
    lend(student, riccati_step=correct_riccati_step)
    arguments = *random_problem(rng, n, m, 6), 3 * weight(rng, n)
    assert_close(student.lqr(*arguments)[part][first:6], expected_lqr(*arguments)[part][first:6])


@pytest.mark.question("recursion")
def test_ends_of_the_recursion(student, rng):
    """All N gains and N + 1 matrices, for one stage and for many."""
    lend(student, riccati_step=correct_riccati_step)
    for N in (1, 20):
        arguments = *random_problem(rng, 4, 1, N), 3 * weight(rng, 4)
        assert_all_close(student.lqr(*arguments), expected_lqr(*arguments))


@pytest.mark.question("recursion")
@pytest.mark.hint(INTEGERS)
def test_recursion_with_integers(student, rng):
    """Matrices that are typed as integers."""
    lend(student, riccati_step=correct_riccati_step)
    stacks = [np.array([matrix, 2 * matrix]) for matrix in whole_problem(rng)]
    for arguments in with_integers(*stacks, np.diag([7, 3])):
        assert_all_close(student.lqr(*arguments), expected_lqr(*arguments))


@pytest.mark.question("rollout")
@pytest.mark.weight(4)
@pytest.mark.parametrize(("part", "n", "m"), [(0, 3, 1), (1, 3, 2)])
def test_rollout(student, rng, part, n, m):
    """The states alone and the controls alone, up to stage N - 1, under gains that vary with time."""
    arguments = *random_problem(rng, n, m, 5)[:2], 0.4 * rng.normal(size=(5, m, n)), rng.normal(size=n)
    assert_close(student.rollout(*arguments)[part][:5], correct_rollout(*arguments)[part][:5])


@pytest.mark.question("rollout")
def test_ends_of_the_rollout(student, rng):
    """All N + 1 states and N controls. x0 is left as it was."""
    (A, B, _, _), K, x0 = random_problem(rng, 3, 3, 4), 0.4 * rng.normal(size=(4, 3, 3)), rng.normal(size=3)
    start = x0.copy()
    assert_all_close(student.rollout(A, B, K, inplace(start)), correct_rollout(A, B, K, x0))
    assert np.array_equal(start, x0), "x0 was changed."


@pytest.mark.question("rollout")
@pytest.mark.hint(INTEGERS)
def test_rollout_with_integers(student, rng):
    """A start and matrices that are typed as integers."""
    stacks = [np.array([matrix] * 2) for matrix in (*whole_problem(rng)[:2], [[2, 1]])]
    for arguments in with_integers(*stacks, rng.integers(1, 5, 2)):
        assert_all_close(student.rollout(*arguments), correct_rollout(*arguments))


@pytest.mark.question("rollout")
@pytest.mark.weight(2)
@pytest.mark.parametrize(("N", "m", "terminal"), [(4, 2, 0), (1, 1, 3), (4, 2, 3)])
def test_total_cost(student, rng, N, m, terminal):
    """Weights that vary with time, without and with a terminal cost."""
    weights = weight(rng, 3, N), weight(rng, m, N), terminal * weight(rng, 3)
    path = rng.normal(size=(N + 1, 3)), rng.normal(size=(N, m))
    assert_close(student.total_cost(*weights, *path), correct_total_cost(*weights, *path))


@pytest.mark.question("rollout")
@pytest.mark.hint(INTEGERS)
def test_total_cost_with_integers(student, rng):
    """Weights and paths that are typed as integers."""
    _, _, Q, R = whole_problem(rng)
    path = rng.integers(1, 4, (3, 2)), rng.integers(1, 4, (2, 1))
    for arguments in with_integers(np.array([Q] * 2), np.array([R] * 2), 2 * Q, *path):
        assert_close(student.total_cost(*arguments), correct_total_cost(*arguments))


@pytest.mark.question("infinite")
@pytest.mark.weight(4)
@pytest.mark.parametrize(("n", "m"), [(2, 2), (3, 4)])
def test_limit(student, rng, n, m):
    """The limit for other systems."""
    lend(student, riccati_step=correct_riccati_step)
    problem = random_problem(rng, n, m)
    assert_all_close(student.stationary_lqr(*problem, 2e-6, 1000), limit(*problem))


@pytest.mark.question("infinite")
@pytest.mark.weight(2)
def test_stopping(student, rng):
    """A loose tolerance stops at the stated step, for weights of ordinary size and for tiny ones."""
    lend(student, riccati_step=correct_riccati_step)
    A, B, Q, R = random_problem(rng, 3, 1)
    K, P, changes = settling(A, B, Q, R)
    for tolerance in np.array([0.999, 1.001]) * changes[1:4].min():
        last = np.argmax(changes <= tolerance)
        assert_all_close(student.stationary_lqr(A, B, Q, R, tolerance, 100), (K[last], P[last]))
    assert_close(student.stationary_lqr(A, B, 1e-9 * Q, 1e-9 * R, tolerance, 100)[0], K[last])


@pytest.mark.question("infinite")
def test_last_step(student, rng):
    """A tight tolerance is met on the last step allowed, and one step fewer is a RuntimeError."""
    lend(student, riccati_step=correct_riccati_step)
    problem = rng.uniform(0.8, 1.2, (4, 1, 1))
    K, P, changes = settling(*problem)
    last = int(np.argmax(changes < 1e-11))
    tolerance = 1.5 * changes[last]
    assert_all_close(student.stationary_lqr(*problem, tolerance, last + 1), (K[last], P[last]))
    with pytest.raises(RuntimeError):
        student.stationary_lqr(*problem, tolerance, last)


@pytest.mark.question("infinite")
def test_no_limit(student, rng):
    """A growing mode that the control cannot reach is a RuntimeError, unless it decays or costs nothing."""
    lend(student, riccati_step=correct_riccati_step)
    B, Q, R = np.array([[0.0], [1.0]]), weight(rng, 2), weight(rng, 1)
    K, _ = student.stationary_lqr(np.diag([0.5, 1.1]), B, Q, R, 2e-6, 300)
    assert_close(K, limit(np.diag([0.5, 1.1]), B, Q, R)[0])
    assert_close(student.stationary_lqr(np.diag([1.1, 0.5]), B, 0 * Q, R, 2e-6, 30)[1], 0 * Q)
    with pytest.raises(RuntimeError):
        student.stationary_lqr(np.diag([1.1, 0.5]), B, Q, R, 2e-6, 30)


@pytest.mark.question("infinite")
@pytest.mark.hint(INTEGERS)
def test_limit_with_integers(student, rng):
    """Matrices that are typed as integers."""
    lend(student, riccati_step=correct_riccati_step)
    for problem in with_integers(*whole_problem(rng)):
        assert_all_close(student.stationary_lqr(*problem, 2e-6, 100), limit(*problem))


@pytest.mark.question("infinite")
@pytest.mark.weight(2)
@pytest.mark.parametrize("block", [[[0.6, -0.8], [0.8, 0.6]], [[-1, 0], [0, 0.8]]])
def test_spectral_radius(student, rng, block):
    """Closed loops whose largest eigenvalue is complex or negative."""
    radius, basis = rng.uniform(0.5, 1.5), weight(rng, 2)
    B, K = rng.normal(size=(2, 3)), rng.normal(size=(3, 2))
    A = basis @ (radius * np.array(block)) @ np.linalg.inv(basis) + B @ K
    assert_close(student.spectral_radius(A, B, K), radius)


@pytest.mark.question("infinite")
@pytest.mark.hint(INTEGERS)
def test_spectral_radius_with_integers(student, rng):
    """Matrices that are typed as integers."""
    for A, B, K in with_integers(*whole_problem(rng)[:2], np.array([[1, 0]])):
        assert_close(student.spectral_radius(A, B, K), np.abs(np.linalg.eigvals(A - B @ K)).max())


@pytest.mark.question("expensive")
@pytest.mark.parametrize(("low", "high"), [(0.2, 0.8), (1.2, 1.9), (2.2, 6), (-6, -1.2)])
def test_expensive(student, rng, low, high):
    """Stable and unstable systems, against the gain for R = 1,000,000."""
    size, one = rng.uniform(low, high), np.eye(1)
    for a in (size, -size) if abs(size) < 1 else (size,):
        radius = abs(a - limit(a * one, one, one, 1e6 * one)[0].item())
        grader.assert_close(student.radius_when_control_is_expensive(a), radius, atol=0.01)


@pytest.mark.question("tracking")
@pytest.mark.weight(2)
def test_tracking_gain(student, rng):
    """K alone."""
    lend(student, riccati_step=correct_riccati_step, lqr=correct_lqr)
    A, B, Q, R = random_problem(rng, 3, 2)
    arguments = A, B, rng.normal(size=3), Q, R, rng.normal(size=(5, 3))
    assert_close(student.tracking_lqr(*arguments)[0], correct_tracking(*arguments)[0])


@pytest.mark.question("tracking")
@pytest.mark.weight(2)
@pytest.mark.parametrize(
    ("N", "n", "m", "drift", "aim"), [(6, 3, 2, 0, 1), (6, 3, 2, 1, 0), (1, 2, 2, 1, 1), (9, 4, 1, 1, 1)]
)
def test_tracking(student, rng, N, n, m, drift, aim):
    """A moving reference, a drift, and both."""
    lend(student, riccati_step=correct_riccati_step, lqr=correct_lqr)
    A, B, Q, R = random_problem(rng, n, m)
    arguments = A, B, drift * rng.normal(size=n), Q, R, aim * rng.normal(size=(N + 1, n))
    assert_all_close(student.tracking_lqr(*arguments), correct_tracking(*arguments))


@pytest.mark.question("tracking")
@pytest.mark.hint(INTEGERS)
def test_tracking_with_integers(student, rng):
    """Matrices, a drift and a reference that are typed as integers."""
    lend(student, riccati_step=correct_riccati_step, lqr=correct_lqr)
    A, B, Q, R = whole_problem(rng)
    for arguments in with_integers(A, B, np.array([2, -1]), Q, R, rng.integers(1, 5, (3, 2))):
        assert_all_close(student.tracking_lqr(*arguments), correct_tracking(*arguments))


@pytest.mark.question("balance")
@pytest.mark.weight(3)
@pytest.mark.parametrize("part", [0, 1])
def test_cart_pole_matrices(student, rng, part):
    """A alone and B alone, for other cart-poles."""
    parameters = random_cart_pole(rng)
    assert_close(student.cart_pole_matrices(*parameters)[part], correct_cart_pole_matrices(*parameters)[part])


@pytest.mark.question("balance")
@pytest.mark.hint(INTEGERS)
def test_cart_pole_with_integers(student, rng):
    """Parameters that are typed as integers."""
    parameters = 7, int(rng.integers(1, 4)), 2, 9
    assert_all_close(student.cart_pole_matrices(*parameters), correct_cart_pole_matrices(*parameters))


@pytest.mark.question("balance")
@pytest.mark.weight(6)
def test_balancing_gain(student, rng):
    """The gain for another cart-pole, step and weights."""
    lend(
        student,
        riccati_step=correct_riccati_step,
        stationary_lqr=correct_stationary_lqr,
        cart_pole_matrices=correct_cart_pole_matrices,
    )
    arguments = *random_cart_pole(rng), rng.uniform(0.08, 0.12), weight(rng, 4), 0.2 * weight(rng, 1)
    assert_close(student.balancing_gain(*arguments), correct_balancing_gain(*arguments))


@pytest.mark.question("first_push")
@pytest.mark.parametrize("start", [pytest.param((1, 0), marks=pytest.mark.weight(3)), (0, 0.1)])
def test_first_push(student, rng, start):
    """Both sides of the goal, and both ways of leaning, on other cart-poles."""
    K = correct_balancing_gain(*random_cart_pole(rng), 0.02, np.diag(rng.uniform(0.5, 5, 4)), np.eye(1))
    for position, angle in (np.outer([1, -1], start) * rng.uniform(0.1, 1.5, (2, 1))).tolist():
        force = -K[0] @ [position, 0, angle, 0]
        assert student.first_push(position, angle) == ("right" if force > 0 else "left")


# The cranes are the same for every seed, so that chance has no part in a design's credit.
@pytest.mark.question("crane")
@pytest.mark.parametrize("load_mass", [580, 3600])
@pytest.mark.parametrize("max_force", [1080, 3700])
@pytest.mark.parametrize(("cable", "distance"), [(6, 37), (10, 11)])
def test_crane(student, load_mass, max_force, cable, distance):
    """Light and heavy loads, weak and strong motors, long and short moves."""
    crane = Crane(load_mass, cable, distance, max_force)
    weights = student.crane_weights(crane)
    assert isinstance(weights, tuple | list) and len(weights) == 2, "Return Q and R."
    try:
        Q, R = semidefinite("Q", weights[0], 4), checked_weight("R", weights[1], 1, definite=True)
    except (TypeError, ValueError) as fault:
        raise AssertionError(str(fault)) from None
    (K,) = optimal_gains(*(matrix[None] for matrix in (*crane.matrices(), Q, R)))
    usage = crane.usage(K)
    zeros = {"force": 1.3, "swing": 2, "overshoot": 4, "time": 1.4}
    *limits, time = (Goal(name, usage[name], full=1.03, zero=zeros[name]) for name in zeros)
    if all(goal.share == 1 for goal in limits):
        measure("crane's time", 100 * usage["time"], best="lowest", unit="% of the deadline")
    assert_meets(*limits, time)
