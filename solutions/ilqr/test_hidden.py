import math
from itertools import product

import numpy as np
import pytest

import grader
from grader import Goal, assert_meets, inplace, lend, measure, once
from irlc.control import finite_horizon_lqr
from irlc.problems.small_systems import Bent, Linear, Wavy


def assert_close(actual, expected, tolerance=1e-4):
    grader.assert_close(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max(initial=1))


def assert_all_close(actual, expected):
    assert len(actual) == len(expected), f"Return {len(expected)} arrays."
    for actual_part, expected_part in zip(actual, expected, strict=True):
        assert_close(actual_part, expected_part)


def weighing(weight, *values):
    return pytest.param(*values, marks=pytest.mark.weight(weight))


def draw_seed(rng):
    """For a `once` function, which cannot take a generator."""
    return int(rng.integers(2**32))


def random_weights(rng, n, m):
    roots = [rng.normal(size=(size, size)) for size in (n, m, n)]
    return tuple(root @ root.T / len(root) + 0.3 * np.eye(len(root)) for root in roots)


def random_dynamics(rng, n, m):
    """f, and a function that gives its exact Jacobians along a path."""
    C, D = rng.normal(size=(n, n)) / n, rng.normal(size=(n, m))

    def jacobians(xx, uu):
        slopes = np.cos(xx[:-1] @ C.T + uu @ D.T)[:, :, None]
        return 0.8 * np.eye(n) + slopes * C, slopes * D

    return Wavy(C, D), jacobians


def random_path(rng, N, n, m):
    f, jacobians = random_dynamics(rng, n, m)
    uu = 0.5 * rng.normal(size=(N, m))
    return f, jacobians, correct_rollout(f, rng.normal(size=n), uu), uu


def integer_path(rng, N, n, m):
    """Any path of integers. It need not obey the dynamics."""
    return rng.integers(-3, 4, (N + 1, n)), rng.choice([-2, -1, 1, 2], (N, m))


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
@pytest.mark.weight(4)
def test_last_state(student, rng):
    """Where the controls lead another system in the end."""
    f, _, xx, uu = random_path(rng, 4, 3, 2)
    assert_close(student.rollout(f, xx[0], uu)[-1], xx[-1])


@pytest.mark.question("rollout")
@pytest.mark.weight(2)
def test_rollout(student, rng):
    """The whole path of another system."""
    f, _, xx, uu = random_path(rng, 3, 2, 1)
    assert_close(student.rollout(f, xx[0], uu), xx)


@pytest.mark.question("rollout")
def test_integers(student, rng):
    """A path and its cost, from a start and controls that are typed as integers."""
    (f, _), (xx, uu), weights = (
        random_dynamics(rng, 2, 2),
        integer_path(rng, 2, 2, 2),
        random_weights(rng, 2, 2),
    )
    assert_close(student.rollout(f, xx[0], uu)[-1], correct_rollout(f, xx[0], uu)[-1])
    xx[-1] = 0  # the terminal cost has tests of its own
    assert_close(student.total_cost(weights, xx, uu), correct_total_cost(weights, xx, uu))


@pytest.mark.question("rollout")
@pytest.mark.parametrize(
    ("N", "n", "m", "end"), [weighing(3, 5, 3, 2, 0), weighing(1, 1, 2, 1, 1), weighing(2, 4, 2, 3, 1)]
)
def test_total_cost(student, rng, N, n, m, end):
    """Costs under full weight matrices, of a path that ends at zero and of others."""
    weights, (_, _, xx, uu) = random_weights(rng, n, m), random_path(rng, N, n, m)
    xx[-1] *= end
    assert_close(student.total_cost(weights, xx, uu), correct_total_cost(weights, xx, uu))


@pytest.mark.question("linearise")
@pytest.mark.weight(3)
@pytest.mark.parametrize(
    ("N", "n", "m", "parts"), [(3, 1, 1, [0, 1]), (2, 3, 2, [0]), (2, 3, 2, [1]), (1, 2, 2, [0, 1])]
)
def test_linearise(student, rng, N, n, m, parts):
    """A and B along other paths, apart and together, against the exact ones."""
    f, jacobians, xx, uu = random_path(rng, N, n, m)
    found = student.linearise(f, xx, uu)
    for part in parts:
        assert_close(found[part], jacobians(xx, uu)[part])


@pytest.mark.question("linearise")
@pytest.mark.weight(3)
def test_linearise_accurately(student, rng):
    """Dynamics that curve sharply, to within a millionth."""
    c, d = rng.uniform(7, 10, 2)
    xx, uu = np.array([[0.5], [0.9], [0.0]]) / c, np.array([[0.4], [1.3]]) / d
    A, B = student.linearise(Wavy(np.array([[c]]), np.array([[d]])), xx, uu)
    slopes = np.cos(c * xx[:-1] + d * uu)[:, :, None]
    assert_close(A, 0.8 + c * slopes, 1e-6)
    assert_close(B, d * slopes, 1e-6)


@pytest.mark.question("linearise")
def test_linearise_integers(student, rng):
    """A path that is typed as integers."""
    (f, jacobians), path = random_dynamics(rng, 1, 1), integer_path(rng, 2, 1, 1)
    assert_all_close(student.linearise(f, *path), jacobians(*path))


@once
def backward_problem(seed, N, n, m, mu):
    """The arguments of `backward_pass`, and its result."""
    rng = np.random.default_rng(seed)
    weights, (_, jacobians, xx, uu) = random_weights(rng, n, m), random_path(rng, N, n, m)
    problem = *jacobians(xx, uu), weights, xx, uu, mu
    return problem, correct_backward_pass(*problem)


@pytest.mark.question("backward")
@pytest.mark.parametrize(
    ("N", "n", "m", "mu", "parts"),
    [
        weighing(1, 1, 2, 1, 0.0, [0, 1]),
        weighing(3, 5, 3, 2, 0.0, [0]),
        weighing(3, 5, 3, 2, 0.0, [1]),
        weighing(2, 6, 2, 1, 0.7, [0, 1]),
        weighing(2, 5, 2, 3, 4.0, [0, 1]),
    ],
)
def test_backward(student, rng, N, n, m, mu, parts):
    """K and l along other paths, apart and together, with and without regularisation."""
    problem, expected = backward_problem(draw_seed(rng), N, n, m, mu)
    found = student.backward_pass(*problem)
    for part in parts:
        assert_close(found[part], expected[part])


@pytest.mark.question("backward")
def test_backward_integers(student, rng):
    """A problem that is all typed as integers."""
    A, B = rng.choice([-1, 1, 2], (3, 2, 2)), rng.choice([-1, 1, 2], (3, 2, 1))
    weights = np.diag([1, 2]), np.array([[7]]), np.array([[3, 1], [1, 2]])
    problem = A, B, weights, *integer_path(rng, 3, 2, 1), 0
    assert_all_close(student.backward_pass(*problem), once(correct_backward_pass)(*problem))


def random_policy(rng, N, n, m):
    return 0.3 * rng.normal(size=(N, m, n)), rng.normal(size=(N, m))


@pytest.mark.question("forward")
@pytest.mark.weight(3)
@pytest.mark.parametrize(("n", "m", "alpha"), [(3, 2, 1.0), (2, 1, 0.25), (2, 2, 0.5)])
def test_forward(student, rng, n, m, alpha):
    """Full and shortened steps."""
    f, _, xx, uu = random_path(rng, 4, n, m)
    step = f, xx, uu, *random_policy(rng, 4, n, m), alpha
    assert_all_close(student.forward_pass(*step), correct_forward_pass(*step))


@pytest.mark.question("forward")
def test_old_path_is_kept(student, rng):
    """A step leaves the old path as it was."""
    f, _, xx, uu = random_path(rng, 2, 2, 1)
    old = xx.copy(), uu.copy()
    student.forward_pass(f, *map(inplace, old), *random_policy(rng, 2, 2, 1), 1.0)
    assert all(map(np.array_equal, old, (xx, uu))), "The old path was changed."


@pytest.mark.question("forward")
def test_forward_integers(student, rng):
    """An old path that is typed as integers."""
    step = random_dynamics(rng, 2, 1)[0], *integer_path(rng, 2, 2, 1), *random_policy(rng, 2, 2, 1), 1
    assert_all_close(student.forward_pass(*step), correct_forward_pass(*step))


@once
def linear_step(seed):
    """f, the weights, a path, and the policy that leads to the optimum.

    The cost is a parabola in the step length with its minimum at 1, so exactly the steps in (0, 2) lower it.
    """
    rng = np.random.default_rng(seed)
    A, B, uu = rng.normal(size=(2, 2)) / 2, rng.normal(size=(2, 2)), 2 + rng.random((2, 2))
    f = Linear(A, B)
    weights, xx = random_weights(rng, 2, 2), correct_rollout(f, rng.normal(size=2), uu)
    return f, weights, xx, uu, *correct_backward_pass(A, B, weights, xx, uu, 0.0)


@pytest.mark.question("line_search")
@pytest.mark.parametrize("halvings", [weighing(3, 0), weighing(5, 3), 9])
def test_line_search(student, rng, halvings):
    """The first step that lowers the cost is taken, even if a shorter one would be better."""
    lend_correct(student, "rollout", "total_cost", "forward_pass")
    f, weights, xx, uu, K, l = linear_step(draw_seed(rng))
    path = student.line_search(f, weights, xx, uu, K, 1.8 * 2**halvings * l)
    assert path is not None, "One of the ten steps lowers the cost."
    assert_all_close(path, correct_forward_pass(f, xx, uu, K, l, 1.8))


@pytest.mark.question("line_search")
@pytest.mark.parametrize("scale", [weighing(3, -1), 1.8 * 2**10])
def test_no_step(student, rng, scale):
    """None, if the step is uphill, or would need an eleventh trial."""
    lend_correct(student, "rollout", "total_cost", "forward_pass")
    f, weights, xx, uu, K, l = linear_step(draw_seed(rng))
    assert student.line_search(f, weights, xx, uu, K, scale * l) is None


def one_stage(x0, l):
    """The weights, a path and a policy for x + u, in integers, so that no rounding decides a tie."""
    one = np.ones((1, 1), dtype=int)
    return (one,) * 3, np.full((2, 1), x0), 0 * one, 0 * one[None], l * one


@pytest.mark.question("line_search")
def test_tie(student, rng):
    """A step that leaves the cost as it is, on a path of integers, is rejected."""
    lend_correct(student, "rollout", "total_cost", "forward_pass")
    x0 = int(rng.choice([3, 5, 7]))
    path = student.line_search(lambda x, u: x + u, *one_stage(x0, -x0))
    assert path is not None, "The second step lowers the cost."
    assert_close(path[1], [[-x0 / 2]])


@pytest.mark.question("line_search")
def test_not_a_number(student, rng):
    """A step that leads to NaN is rejected."""
    lend_correct(student, "rollout", "total_cost", "forward_pass")
    path = student.line_search(
        lambda x, u: np.where(u < -0.7, np.nan, x + u), *one_stage(rng.uniform(1, 1.5), -1.0)
    )
    assert path is not None, "The second step lowers the cost."
    assert_close(path[1], [[-0.5]])


def random_problem(seed, n, m, dtype):
    rng = np.random.default_rng(seed)
    x0, uu = rng.uniform(-3, 3, n).astype(dtype), rng.uniform(-2, 2, (3, m)).astype(dtype)
    return random_dynamics(rng, n, m)[0], random_weights(rng, n, m), x0, uu


@once
def clear_descent(seed, n, m, dtype, iterations):
    """The next seed on which each iteration saves so much that rounding has no say, and the result there."""
    while True:
        *path, costs = correct_ilqr(*random_problem(seed, n, m, dtype), iterations)
        if (costs[1:] < 0.99 * costs[:-1]).all():
            return seed, (*path, costs)
        seed += 1


@pytest.mark.question("ilqr")
@pytest.mark.parametrize(
    ("n", "m", "dtype", "iterations", "parts"),
    [
        weighing(2, 2, 1, "float", 1, [0, 1]),
        weighing(4, 3, 2, "float", 2, [0, 1]),
        weighing(3, 2, 1, "float", 3, [0, 1]),
        weighing(2, 1, 1, "float", 3, [2]),
        weighing(1, 1, 1, "int", 1, [0, 1, 2]),
    ],
)
def test_ilqr(student, rng, n, m, dtype, iterations, parts):
    """The first iterations on other systems: the path, the costs, and both from a start in integers."""
    lend_correct(student, *PARTS)
    seed, expected = clear_descent(draw_seed(rng), n, m, dtype, iterations)
    found = student.ilqr(*random_problem(seed, n, m, dtype), iterations)
    for part in parts:
        assert_close(found[part], expected[part])


@once
def bent_problem(bend):
    """The arguments of `ilqr`, and its result."""
    problem = Bent(bend), (np.eye(1),) * 3, np.array([1e4]), np.zeros((1, 1)), 3
    return problem, correct_ilqr(*problem)


@pytest.mark.question("ilqr")
@pytest.mark.weight(2)
def test_ilqr_after_failures(student, rng):
    """Dynamics that bend so sharply that the first two line searches fail."""
    lend_correct(student, *PARTS)
    problem, (_, expected_uu, expected_costs) = bent_problem(rng.uniform(1.2e4, 1.6e4))
    _, uu, costs = student.ilqr(*problem)
    assert_close(uu, expected_uu)
    assert_close(costs[-3:], expected_costs[-3:])


def correct_pendulum_step(x, u, m, l, dt):
    omega = x[1] + dt * (9.82 * np.sin(x[0]) + u[0] / (m * l)) / l
    return np.array([x[0] + dt * omega, omega])


def correct_swing_up(m, l, dt, N, weights, iterations):
    """The sheet's iLQR, written out entry by entry for the pendulum, which is ten times as quick."""
    (Q00, Q01, _, Q11), (R,), (F00, F01, _, F11) = (np.ravel(W).tolist() for W in weights)
    gravity, B1 = dt * 9.82 / l, dt / (m * l**2)
    B0 = dt * B1

    def backward(path, mu):
        (theta, omega, _), (P00, P01, P11), policy = path[N], (F00, F01, F11), []
        p0, p1 = F00 * theta + F01 * omega, F01 * theta + F11 * omega
        for theta, omega, u in path[N - 1 :: -1]:
            A10 = gravity * math.cos(theta)
            A00 = 1 + dt * A10  # A's second column is (dt, 1)
            PB0, PB1 = P00 * B0 + P01 * B1, P01 * B0 + P11 * B1
            PA0, PA1 = P00 * A00 + P01 * A10, P01 * A00 + P11 * A10
            H, G0, G1 = R + mu + B0 * PB0 + B1 * PB1, PB0 * A00 + PB1 * A10, PB0 * dt + PB1
            K0, K1, offset = G0 / H, G1 / H, -(R * u + B0 * p0 + B1 * p1) / H
            P11 += Q11 + dt * (P00 * dt + 2 * P01) - G1 * K1
            P00, P01 = Q00 + A00 * PA0 + A10 * PA1 - G0 * K0, Q01 + dt * PA0 + PA1 - G0 * K1
            p0, p1 = (
                Q00 * theta + Q01 * omega + A00 * p0 + A10 * p1 + G0 * offset,
                Q01 * theta + Q11 * omega + dt * p0 + p1 + G1 * offset,
            )
            policy.append((K0, K1, offset))
        return policy[::-1]

    def forward(path, policy, alpha):
        theta, omega, cost, new = math.pi, 0.0, 0.0, []
        for (old_theta, old_omega, old_u), (K0, K1, offset) in zip(path, policy, strict=False):
            u = old_u + alpha * offset - K0 * (theta - old_theta) - K1 * (omega - old_omega)
            new.append((theta, omega, u))
            cost += theta * (Q00 * theta + 2 * Q01 * omega) + Q11 * omega * omega + R * u * u
            omega += gravity * math.sin(theta) + B1 * u
            theta += dt * omega
            if math.isinf(theta):
                return path, math.inf
        return [*new, (theta, omega, 0.0)], cost + theta * (
            F00 * theta + 2 * F01 * omega
        ) + F11 * omega * omega

    (path, cost), mu = forward([(0, 0, 0)] * N, [(0, 0, 0)] * N, 0), 1.0
    for _ in range(iterations):
        policy = backward(path, mu)
        trials = (forward(path, policy, 0.5**i) for i in range(10))
        better = next((trial for trial in trials if trial[1] < cost), None)
        (path, cost), mu = better or (path, cost), mu / 10 if better else mu * 10
    rows = np.array(path)
    return rows[:, :2], rows[:-1, 2:], np.array(backward(path, 0.0))[:, None, :2]


@pytest.mark.question("swing_up")
@pytest.mark.parametrize("dtype", [weighing(4, float), int])
def test_pendulum_step(student, rng, dtype):
    """Another pendulum at other states, as floats and as integers."""
    m, l, dt = *rng.uniform(2, 3, 2).astype(dtype).tolist(), rng.uniform(0.1, 0.2)
    for x, u in zip(
        rng.uniform(-4, 4, (3, 2)).astype(dtype), rng.uniform(1, 5, (3, 1)).astype(dtype), strict=True
    ):
        assert_close(student.pendulum_step(x, u, m, l, dt), correct_pendulum_step(x, u, m, l, dt))


@pytest.mark.question("swing_up")
@pytest.mark.parametrize(
    ("N", "iterations", "parts"),
    [weighing(2, 4, 1, [0, 1]), weighing(3, 4, 3, [0, 1]), weighing(3, 3, 2, [2])],
)
def test_swing_up(student, rng, N, iterations, parts):
    """The path after a few iterations for another pendulum, and the gains along it."""
    lend_correct(student, *PARTS, "ilqr", "pendulum_step")
    m, l, dt = rng.uniform([0.5, 0.6, 0.18], [0.9, 0.9, 0.24]).tolist()
    weights = np.diag(rng.uniform(0.5, 1, 2)), 0.3 * np.eye(1), np.array([[20, 3], [3, 10]])
    found = student.swing_up(m, l, dt, N, weights, iterations)
    expected = correct_swing_up(m, l, dt, N, weights, iterations)
    for part in parts:
        assert_close(found[part], expected[part])


@once
def swings_in_the_experiment():
    """For the factors of each case in which the pendulum gets up, how its swings compare with the first's."""
    counts = {}
    for mass, states, torque in product([0.25, 1.0, 4.0], *[[1 / 16, 1.0, 16.0]] * 2):
        weights = 3 * states * np.eye(2), torque * np.eye(1), 1e4 * states * np.eye(2)
        theta, omega = correct_swing_up(mass, 1.0, 0.1, 50, weights, 30)[0][1:].T
        if abs(theta[-1]) < 0.3:
            counts[mass, states, torque] = 1 + np.count_nonzero(np.diff(np.sign(omega[np.cos(theta) < 0.9])))
    return {case: ["fewer", "same", "more"][1 + np.sign(n - counts[1, 1, 1])] for case, n in counts.items()}


@pytest.mark.question("swings")
def test_swings(student):
    """Every prediction agrees with the experiment."""
    outcomes = swings_in_the_experiment()
    assert {case: student.swings(*case) for case in outcomes} == outcomes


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
@pytest.mark.parametrize(
    ("mass", "length", "motor"), [(i, (3 * i + 1) % 8, (5 * i + 4) % 8) for i in range(8)]
)
def test_tuning(student, rng, mass, length, motor):
    """The swing-up meets the goals, for pendulums from each eighth of the ranges."""
    lend_correct(student, "swing_up")
    mass, length, motor = ((np.array([mass, length, motor]) + rng.random(3)) / 8).tolist()
    m, l = 0.05 * 1000**mass, 0.2 * 15**length
    max_torque = (0.6 + 0.4 * motor) * m * 9.82 * l
    duration, weights = checked(student.tune(m, l, max_torque))
    *others, time = goals(m, l, max_torque, duration, *correct_swing_up(m, l, duration / 30, 30, weights, 10))
    if all(goal.share == 1 for goal in others):
        measure("share of the time allowed", 100 * time.value, best="lowest", unit="%")
    assert_meets(*others, time)
