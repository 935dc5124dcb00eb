from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linprog

import grader
from grader import Goal, assert_meets, lend, measure, once
from irlc.control import MPC, finite_horizon_lqr, infinite_horizon_lqr
from irlc.problems.bounded_linear import BoundedProblem, ImperfectPlant, trolley
from irlc.problems.tram import Tram

INTEGERS = "An array that is made from integers stays one, and cuts off the decimals of what you store in it."


def assert_close(actual, expected):
    """The sheet's tolerance."""
    __tracebackhide__ = True
    grader.assert_close(actual, expected, rtol=0, atol=1e-4 * max(1, np.abs(expected).max()))


def assert_all_close(actual, expected):
    __tracebackhide__ = True
    for ours, theirs in zip(expected, actual, strict=True):
        assert_close(theirs, ours)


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


def with_integers(rng):
    """A problem and a start: all typed as integers, and then in part, while the rest gets decimals."""
    arrays = {
        "A": [[1, 1], [-1, 0]],
        "B": [[2], [1]],
        "Q": np.diag(rng.integers(2, 6, 2)) + 1,
        "R": rng.integers(2, 6, (1, 1)),
        "QN": [[7, 0], [0, 3]],
        "u_low": [-3],
        "u_high": [1],
        "x_low": [-7, -9],
        "x_high": [6, 8],
        "x0": [2, 1],
    }
    for whole in (arrays, ["A", "Q", "R"], ["B", "QN", "u_low", "u_high", "x_low", "x_high"], ["x0"]):
        *fields, x0 = (np.multiply(arrays[name], 1 if name in whole else 0.7) for name in arrays)
        yield BoundedProblem(*fields), x0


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


@once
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


expected_cost, expected_inequalities = once(correct_condensed_cost), once(correct_inequalities)


@once
def correct_plan(problem, H, x0):
    return controller(problem, H).plan(x0)[1:]


def lend_quadratic_program(student):
    lend(
        student,
        prediction_matrices=correct_prediction_matrices,
        condensed_cost=correct_condensed_cost,
        inequalities=correct_inequalities,
    )


def closed_loop(policy, problem, x0, N, wind):
    plant, xx, uu = ImperfectPlant(problem, wind), [x0], []
    for _ in range(N):
        uu.append(policy(xx[-1]))
        xx.append(plant(xx[-1], uu[-1]))
    return np.array(xx), np.array(uu)


@once
def correct_receding_horizon(problem, H, x0, N, wind):
    return closed_loop(controller(problem, H), problem, x0, N, wind)


@once
def correct_clipped_lqr(p, x0, N, wind):
    K = infinite_horizon_lqr(p.A, p.B, p.Q, p.R).K
    return closed_loop(lambda x: np.clip(-K @ x, p.u_low, p.u_high), p, x0, N, wind)


@once
def gains(p, longest):
    """The unbounded gains for H = 1, ..., longest."""
    return finite_horizon_lqr(p.A, p.B, p.Q, p.R, longest, QN=p.QN).K[::-1]


def correct_unbounded_gain(problem, H):
    return gains(problem, H)[-1]


@once
def correct_shortest_stable_horizon(p):
    return 1 + int(np.argmax(np.abs(np.linalg.eigvals(p.A - p.B @ gains(p, 30))).max(axis=1) < 1 - 1e-6))


@pytest.mark.question("prediction")
@pytest.mark.weight(3)
@pytest.mark.parametrize(("part", "H", "n", "m"), [(0, 4, 3, 2), (1, 6, 2, 1), (1, 3, 2, 3)])
def test_prediction(student, rng, part, H, n, m):
    """F alone and G alone, for systems of several sizes."""
    A, B = rng.normal(size=(n, n)), rng.normal(size=(n, m))
    assert_close(student.prediction_matrices(A, B, H)[part], correct_prediction_matrices(A, B, H)[part])


@pytest.mark.question("prediction")
def test_one_step_of_prediction(student, rng):
    """H = 1."""
    A, B = rng.normal(size=(3, 3)), rng.normal(size=(3, 2))
    assert_all_close(student.prediction_matrices(A, B, 1), (A, B))


@pytest.mark.question("prediction")
@pytest.mark.hint(INTEGERS)
def test_prediction_with_integers(student, rng):
    """Matrices that are typed as integers."""
    for p, _ in with_integers(rng):
        assert_all_close(student.prediction_matrices(p.A, p.B, 3), correct_prediction_matrices(p.A, p.B, 3))


@pytest.mark.question("cost")
@pytest.mark.parametrize(
    "part", [pytest.param(part, marks=pytest.mark.weight(share)) for part, share in enumerate([5, 5, 2])]
)
@pytest.mark.parametrize(("H", "n", "m", "is_terminal"), [(4, 2, 1, False), (3, 3, 2, True)])
def test_cost(student, rng, part, H, n, m, is_terminal):
    """M, c and J0, each alone, with a terminal weight that equals Q and one that does not."""
    lend(student, prediction_matrices=correct_prediction_matrices)
    problem, x0 = random_problem(rng, n, m), unit_vector(rng, n)
    problem = problem if is_terminal else replace(problem, QN=problem.Q)
    assert_close(student.condensed_cost(problem, H, x0)[part], expected_cost(problem, H, x0)[part])


@pytest.mark.question("cost")
def test_short_and_long_costs(student, rng):
    """H = 1, and a longer horizon, whose M is symmetric to double precision."""
    lend(student, prediction_matrices=correct_prediction_matrices)
    problem, x0 = random_problem(rng, 2, 3), unit_vector(rng, 2)
    for H in (1, 5):
        M, c, J0 = student.condensed_cost(problem, H, x0)
        assert_all_close((M, c, J0), expected_cost(problem, H, x0))
    assert np.abs(M - np.transpose(M)).max() <= 1e-9, "M must be symmetric."


@pytest.mark.question("cost")
@pytest.mark.hint(INTEGERS)
def test_cost_with_integers(student, rng):
    """Arrays that are typed as integers."""
    lend(student, prediction_matrices=correct_prediction_matrices)
    for problem, x0 in with_integers(rng):
        assert_all_close(student.condensed_cost(problem, 2, x0), expected_cost(problem, 2, x0))


def reach(D, e, directions):
    """How far one can go from U = 0 along each direction. The rows' order and scale do not matter."""
    rates = directions @ D.T
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(rates > 0, e / rates, np.inf).min(axis=1, initial=np.inf)


def assert_same_plans_allowed(student, rng, problem, H, x0):
    lend(student, prediction_matrices=correct_prediction_matrices)
    D, e = (np.asarray(part, float) for part in student.inequalities(problem, H, x0))
    assert D.shape == (*e.shape, H * len(problem.R)), "D needs a row per entry of e, and H m columns."
    assert np.all(e >= 0), "U = 0 keeps the bounds here, but breaks your inequalities."
    directions = rng.normal(size=(300, D.shape[1]))
    assert_close(1 / reach(D, e, directions), 1 / reach(*expected_inequalities(problem, H, x0), directions))


@pytest.mark.question("bounds")
@pytest.mark.weight(2)
@pytest.mark.parametrize("H", [1, 3])
@pytest.mark.parametrize("bounded", ["controls", "states", "both"])
def test_inequalities(student, rng, H, bounded):
    """The set of allowed plans, with bounds on the controls, on the states, and on both."""
    problem = random_problem(rng, 3, 2)
    if bounded == "controls":
        problem = replace(problem, x_low=np.full(3, -np.inf), x_high=np.full(3, np.inf))
    else:
        widen = np.inf if bounded == "states" else 4
        problem = replace(problem, u_low=widen * problem.u_low, u_high=widen * problem.u_high)
    assert_same_plans_allowed(student, rng, problem, H, 0.9 * unit_vector(rng, 3))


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


@pytest.mark.question("bounds")
@pytest.mark.hint(INTEGERS)
def test_inequalities_with_integers(student, rng):
    """Arrays that are typed as integers."""
    for problem, x0 in with_integers(rng):
        assert_same_plans_allowed(student, rng, problem, 2, x0)


@pytest.mark.question("plan")
@pytest.mark.weight(4)
@pytest.mark.parametrize("part", [0, 1])
def test_plan(student, rng, part):
    """The controls alone, in any shape, and their cost alone."""
    lend_quadratic_program(student)
    problem, x0 = random_problem(rng, 3, 2), unit_vector(rng, 3)
    assert_close(np.ravel(student.plan(problem, 4, x0)[part]), np.ravel(correct_plan(problem, 4, x0)[part]))


@pytest.mark.question("plan")
@pytest.mark.weight(3)
def test_plan_at_the_limits(student, rng):
    """The controls, in any shape, when both kinds of bound are active."""
    lend_quadratic_program(student)
    x0 = np.array([rng.uniform(10, 14), rng.uniform(-1.9, -1.6)])
    assert_close(np.ravel(student.plan(trolley(), 6, x0)[0]), correct_plan(trolley(), 6, x0)[0].ravel())


@pytest.mark.question("plan")
def test_no_plan(student, rng):
    """A state from which braking is the only plan, and one from which there is none."""
    lend_quadratic_program(student)
    excess = rng.uniform(0.1, 0.4)
    assert_close(student.plan(trolley(), 1, np.array([0, 2 + excess]))[0], [[-excess]])
    with pytest.raises(RuntimeError):
        student.plan(trolley(), 1, np.array([0, 2.5 + excess]))


@pytest.mark.question("plan")
@pytest.mark.hint(INTEGERS)
def test_plan_with_integers(student, rng):
    """Arrays that are typed as integers."""
    lend_quadratic_program(student)
    for problem, x0 in with_integers(rng):
        assert_all_close(student.plan(problem, 2, x0), correct_plan(problem, 2, x0))


def lend_plan(student):
    lend_quadratic_program(student)
    lend(student, plan=correct_plan)


@pytest.mark.question("receding")
@pytest.mark.weight(4)
@pytest.mark.parametrize(("part", "H", "N", "n", "m"), [(0, 2, 4, 2, 1), (1, 4, 3, 3, 2)])
def test_receding(student, rng, part, H, N, n, m):
    """The states alone and the controls alone, up to step N - 1, on a plant that differs from the model."""
    lend_plan(student)
    problem = replace(random_problem(rng, n, m), x_low=np.full(n, -np.inf), x_high=np.full(n, np.inf))
    problem = replace(problem, u_low=4 * problem.u_low, u_high=4 * problem.u_high)
    x0, wind = unit_vector(rng, n), 0.1 * rng.normal(size=n)
    run = student.receding_horizon(problem, H, x0, N, ImperfectPlant(problem, wind))
    assert_close(run[part][:N], correct_receding_horizon(problem, H, x0, N, wind)[part][:N])


@pytest.mark.question("receding")
@pytest.mark.weight(2)
def test_receding_within_bounds(student, rng):
    """The trolley reaches its speed limit and brakes, up to step N - 1."""
    lend_plan(student)
    x0 = np.array([rng.uniform(10, 11), -1.8])
    xx, _ = student.receding_horizon(trolley(), 4, x0, 6, ImperfectPlant(trolley(), 0))
    assert_close(xx[:6], correct_receding_horizon(trolley(), 4, x0, 6, 0)[0][:6])


@pytest.mark.question("receding")
def test_ends_of_receding(student, rng):
    """All N + 1 states and N controls, from N calls of the plant."""
    lend_plan(student)
    x0, plant, calls = 0.5 * unit_vector(rng, 2), ImperfectPlant(trolley(), 0), []
    run = student.receding_horizon(trolley(), 3, x0, 2, lambda x, u: calls.append(u) or plant(x, u))
    assert_all_close(run, correct_receding_horizon(trolley(), 3, x0, 2, 0))
    assert len(calls) == 2, "Call the plant once a step."


@pytest.mark.question("receding")
@pytest.mark.hint(INTEGERS)
def test_receding_with_integers(student, rng):
    """Arrays that are typed as integers."""
    lend_plan(student)
    for problem, x0 in with_integers(rng):
        run = student.receding_horizon(problem, 2, x0, 1, ImperfectPlant(problem, 0.1))
        assert_all_close(run, correct_receding_horizon(problem, 2, x0, 1, 0.1))


@pytest.mark.question("stability")
@pytest.mark.weight(3)
@pytest.mark.parametrize(("H", "n", "m"), [(1, 3, 2), (4, 2, 1), (3, 3, 2)])
def test_unbounded_gain(student, rng, H, n, m):
    """The gains of other systems, whose tight bounds must be ignored."""
    lend_plan(student)
    problem = random_problem(rng, n, m)
    problem = replace(problem, u_low=problem.u_low / 10, u_high=problem.u_high / 10)
    assert_close(student.unbounded_gain(problem, H), correct_unbounded_gain(problem, H))


@pytest.mark.question("stability")
@pytest.mark.hint(INTEGERS)
def test_gain_with_integers(student, rng):
    """Arrays that are typed as integers."""
    lend_plan(student)
    for problem, _ in with_integers(rng):
        assert_close(student.unbounded_gain(problem, 2), correct_unbounded_gain(problem, 2))


@pytest.mark.question("stability")
@pytest.mark.weight(2)
@pytest.mark.parametrize("A", [[[-1.3, 0], [0, 0.5]], [[0.6, -1], [1, 0.6]]])
def test_shortest_stable_horizon(student, rng, A):
    """Systems whose unstable eigenvalues are negative, and complex."""
    lend_plan(student)
    lend(student, unbounded_gain=correct_unbounded_gain)
    problem = replace(trolley(), A=np.array(A), R=rng.uniform(8, 12, (1, 1)))
    assert student.shortest_stable_horizon(problem, 20) == correct_shortest_stable_horizon(problem)


@pytest.mark.question("stability")
def test_edges_of_the_search(student, rng):
    """An eigenvalue too near 1 to count as stable, the longest horizon itself, none at all, and H = 1."""
    lend_plan(student)
    lend(student, unbounded_gain=correct_unbounded_gain)
    problem = replace(trolley(), A=np.diag([1 - 1e-9, rng.uniform(0.2, 0.8)]))
    assert student.shortest_stable_horizon(problem, 2) == 2
    assert student.shortest_stable_horizon(problem, 1) is None
    assert student.shortest_stable_horizon(replace(problem, QN=np.eye(2)), 3) == 1


@once
def terminal_experiment(growth, price, stages):
    """The shortest stable horizons for QN = 0, and for the cost-to-go of this many stages."""
    p = replace(trolley(), A=np.diag([growth, 0.5]), R=np.array([[price]]))
    P = finite_horizon_lqr(p.A, p.B, p.Q, p.R, stages).P[0]
    return correct_shortest_stable_horizon(p), correct_shortest_stable_horizon(replace(p, QN=P))


@pytest.mark.question("terminal")
@pytest.mark.parametrize("range_of_stages", [(1, 3), (3, 5), (5, 7), (24, 28)])
def test_terminal_cost_as_a_head_start(student, rng, range_of_stages):
    """Terminal costs that stand for a few stages, and for more than are needed."""
    stages = int(rng.integers(*range_of_stages))
    needed, horizon = terminal_experiment(rng.uniform(1.15, 1.25), rng.uniform(150, 900), stages)
    assert student.horizon_with_terminal_cost(needed, stages) == horizon


@pytest.mark.question("docking")
@pytest.mark.weight(4)
@pytest.mark.parametrize(("part", "n", "m"), [(0, 2, 1), (1, 3, 2)])
def test_clipped_lqr(student, rng, part, n, m):
    """The states alone and the controls alone, up to step N - 1, on a plant that differs from the model."""
    problem, x0, wind = random_problem(rng, n, m), 4 * unit_vector(rng, n), 0.03 * rng.normal(size=n)
    run = student.clipped_lqr(problem, x0, 16, ImperfectPlant(problem, wind))
    assert_close(run[part][:16], correct_clipped_lqr(problem, x0, 16, wind)[part][:16])


@pytest.mark.question("docking")
@pytest.mark.weight(2)
def test_ends_of_clipped_lqr(student, rng):
    """All N + 1 states and N controls, from so near the origin that nothing is clipped."""
    problem, x0 = random_problem(rng, 3, 2), 0.05 * unit_vector(rng, 3)
    run = student.clipped_lqr(problem, x0, 2, ImperfectPlant(problem, 0))
    assert_all_close(run, correct_clipped_lqr(problem, x0, 2, 0))


@pytest.mark.question("docking")
@pytest.mark.hint(INTEGERS)
def test_docking_with_integers(student, rng):
    """Arrays that are typed as integers."""
    for p, x0 in with_integers(rng):
        run = student.clipped_lqr(p, x0, 1, ImperfectPlant(p, 0.1))
        assert_all_close(run, correct_clipped_lqr(p, x0, 1, 0.1))
        assert_close(student.worst_violation(p, np.array([x0, 6 * x0])), 6 * x0[0] - p.x_high[0])


@pytest.mark.question("docking")
@pytest.mark.weight(1.5)
@pytest.mark.parametrize("side", ["inside", "above", "below"])
def test_worst_violation(student, rng, side):
    """Paths that stay inside, that stray furthest above at their start, and below at their end."""
    problem, xx, worst = random_problem(rng, 3, 1), rng.uniform(-0.9, 0.9, size=(6, 3)), 0
    if side != "inside":
        worst = rng.uniform(0.1, 2)
        xx[2, 1] = problem.x_high[1] + worst / 2
    if side == "above":
        xx[0, 0] = problem.x_high[0] + worst
    if side == "below":
        xx[-1, 2] = problem.x_low[2] - worst
    assert_close(student.worst_violation(problem, xx), worst)


@once
def nearest_start(speed, thrust, H):
    """A linear program over the distance and the controls, which keeps each position at or below 0."""
    F, G = correct_prediction_matrices(trolley().A, trolley().B, H)
    rows, bounds = np.column_stack([-F[::2, 0], G[::2]]), [(0, None), *[(-thrust, thrust)] * H]
    return linprog(np.eye(1 + H)[0], rows, -speed * F[::2, 1], bounds=bounds).fun


@pytest.mark.question("last_chance")
@pytest.mark.parametrize("horizons", [(1, 3), (3, 6), (16, 22)])
def test_last_chance(student, rng, horizons):
    """Horizons that are shorter and longer than the stop. The first case is typed as integers."""
    # Sixteenths are exact in binary, so that speed / thrust is a whole number in spite of rounding.
    thrust = 3 if 1 in horizons else int(rng.integers(2, 15)) / 16
    setup = thrust * int(rng.integers(8, 12)), thrust, int(rng.integers(*horizons))
    grader.assert_close(student.least_distance(*setup), nearest_start(*setup), rtol=0.0102)


def overshoot_and_time(student, fastest, acceleration, horizon):
    tram = Tram(acceleration * fastest**2 / 4, acceleration, horizon)
    tuning = student.tune(tram)
    assert isinstance(tuning, tuple | list) and len(tuning) == 4, "Return Q, R, QN and the speed limit."
    try:
        autopilot = tram.autopilot(*tuning)
    except (TypeError, ValueError) as fault:
        raise AssertionError(str(fault)) from None
    ride = tram.ride(autopilot)
    return ride.overshoot, ride.arrival / fastest


# The trams are the same for every seed: they stop on a whole second, so chance would make the credit jump.
@pytest.mark.question("tram")
@pytest.mark.parametrize(
    "trams",
    [
        [(11, 1.15, 2), (68, 0.42, 2), (56, 1.1, 4)],
        [(16, 1.1, 2), (66, 0.42, 3), (68, 1.15, 3)],
        [(13, 1.1, 3), (62, 0.42, 2), (68, 1.15, 2)],
    ],
)
def test_tram(student, trams):
    """A short ride, a long one with a weak motor, and a long one with a strong motor."""
    overshoots, times = np.transpose([overshoot_and_time(student, *tram) for tram in trams])
    overshoot = Goal("overshoot", overshoots.max(), full=5, zero=25, unit="m")
    if overshoot.share == 1:
        measure("tram's time", times.mean(), best="lowest", unit="× the fastest")
    assert_meets(overshoot, Goal("time", times.max(), full=1.5, zero=1.8))
