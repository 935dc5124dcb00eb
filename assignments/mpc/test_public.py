import hashlib
from dataclasses import replace
from itertools import accumulate

import numpy as np
import pytest
from scipy.optimize import linprog

import grader
from grader import Goal, assert_meets, once
from irlc.problems.bounded_linear import BoundedProblem, ImperfectPlant, docking, trolley
from irlc.problems.tram import Tram

TROLLEY = trolley()
# Two separate states that stay where they are unless pushed, each by a control of its own.
PAIR = BoundedProblem(
    A=np.eye(2),
    B=np.eye(2),
    Q=np.eye(2),
    R=np.diag([1.0, 2.0]),
    QN=3 * np.eye(2),
    u_low=np.array([-1.0, -2.0]),
    u_high=np.array([3.0, 4.0]),
    x_low=np.array([-np.inf, -np.inf]),
    x_high=np.array([np.inf, np.inf]),
)
# Three states and two controls, with nothing symmetric that need not be.
SKEW = BoundedProblem(
    A=np.array([[0.8, 0.4, 0], [-0.2, 0.7, 0.3], [0.1, 0, 0.9]]),
    B=np.array([[1, 0], [0.5, -1], [0, 0.4]]),
    Q=np.array([[2, 0.5, 0], [0.5, 1, -0.3], [0, -0.3, 3]]),
    R=np.array([[2, 0.5], [0.5, 1]]),
    QN=np.array([[4, -1, 0.7], [-1, 3, 0], [0.7, 0, 5]]),
    u_low=np.array([-0.6, -0.9]),
    u_high=np.array([0.8, 0.5]),
    x_low=np.array([-np.inf, -1.2, -0.3]),
    x_high=np.array([1.1, 0.7, np.inf]),
)
START = np.array([0.9, -0.6, 0.2])
WHOLE = {
    "A": [[1, 1], [0, 1]],
    "B": [[1], [2]],
    "Q": [[2, 1], [1, 3]],
    "R": [[3]],
    "QN": [[5, 0], [0, 4]],
    "u_low": [-1],
    "u_high": [2],
    "x_low": [-9, -5],
    "x_high": [8, 6],
    "x0": [3, 1],
}
INTEGERS = "An array that is made from integers stays one, and cuts off the decimals of what you store in it."


def assert_close(actual, expected):
    """The sheet's tolerance."""
    __tracebackhide__ = True
    grader.assert_close(actual, expected, rtol=0, atol=1e-4 * np.abs(expected).max(initial=1))


def assert_integers_change_nothing(function):
    """`function(problem, x0)` gets all arrays as integers, and then some, while the others get decimals."""
    __tracebackhide__ = True
    for whole in (WHOLE, ["A", "Q", "R"], ["B", "QN", "u_low", "u_high", "x_low", "x_high"], ["x0"]):
        results = []
        for one in (1, 1.0):
            *fields, x0 = (np.multiply(WHOLE[name], one if name in whole else 0.7) for name in WHOLE)
            results.append(function(BoundedProblem(*fields), x0))
        for with_integers, with_floats in zip(*results, strict=True):
            assert_close(with_integers, with_floats)


def states(problem, x0, U):
    """x_1, ..., x_H, by simulation."""
    return np.array(list(accumulate(U.reshape(-1, len(problem.R)), problem.step, initial=x0))[1:])


def plans(count, length):
    """Arbitrary values of U."""
    return np.random.default_rng(0).normal(size=(count, length))


@pytest.mark.question("prediction")
def test_trolley_prediction(student):
    """The example: the trolley with H = 2."""
    F, G = student.prediction_matrices(TROLLEY.A, TROLLEY.B, 2)
    assert_close(F, [[1, 1], [0, 1], [1, 2], [0, 1]])
    assert_close(G, [[0.5, 0], [1, 0], [1.5, 0.5], [1, 1]])


@pytest.mark.question("prediction")
def test_two_controls(student):
    """One state that doubles, two controls, and H = 3."""
    F, G = student.prediction_matrices(np.array([[2.0]]), np.array([[1.0, 10.0]]), 3)
    assert_close(F, [[2], [4], [8]])
    assert_close(G, [[1, 10, 0, 0, 0, 0], [2, 20, 1, 10, 0, 0], [4, 40, 2, 20, 1, 10]])


@pytest.mark.question("prediction")
@pytest.mark.parametrize("H", [1, 10])
def test_prediction_against_simulation(student, H):
    """With three states and two controls, F x0 + G U gives the states that U leads to."""
    F, G = map(np.asarray, student.prediction_matrices(SKEW.A, SKEW.B, H))
    assert (F.shape, G.shape) == ((3 * H, 3), (3 * H, 2 * H))
    U = plans(1, 2 * H)[0]
    assert_close(F @ START + G @ U, states(SKEW, START, U).ravel())


@pytest.mark.question("prediction")
@pytest.mark.hint(INTEGERS)
def test_prediction_with_integers(student):
    """Integers give the same result as floats."""
    assert_integers_change_nothing(lambda p, x0: student.prediction_matrices(p.A, p.B, 3))


@pytest.mark.question("cost")
def test_trolley_cost(student):
    """The example: the trolley with H = 2 and x0 = (2, 1)."""
    M, c, J0 = student.condensed_cost(TROLLEY, 2, np.array([2.0, 1.0]))
    assert_close(M, [[2.25, 0], [0, 1]])
    assert_close(c, [2.5, 0])
    assert_close(J0, 15)


@pytest.mark.question("cost")
def test_terminal_cost(student):
    """A = B = Q = I, R = diag(1, 2) and QN = 3 I, with H = 2."""
    M, c, J0 = student.condensed_cost(PAIR, 2, np.array([1.0, 2.0]))
    assert_close(M, [[5, 0, 3, 0], [0, 6, 0, 3], [3, 0, 4, 0], [0, 3, 0, 5]])
    assert_close(c, [4, 8, 3, 6])
    assert_close(J0, 25)


@pytest.mark.question("cost")
@pytest.mark.parametrize("H", [1, 4])
def test_cost_against_simulation(student, H):
    """With three states and two controls, U'M U + 2 c'U + J0 is the cost of U, and M is symmetric."""
    M, c, J0 = map(np.asarray, student.condensed_cost(SKEW, H, START))
    assert (M.shape, c.shape, J0.shape) == ((2 * H, 2 * H), (2 * H,), ())
    for U in [np.zeros(2 * H), *plans(2, 2 * H)]:
        *xx, last = START, *states(SKEW, START, U)
        cost = sum(x @ SKEW.Q @ x + u @ SKEW.R @ u for x, u in zip(xx, U.reshape(H, 2), strict=True))
        assert_close(U @ M @ U + 2 * c @ U + J0, cost + last @ SKEW.QN @ last)
    assert np.abs(M - M.T).max() <= 1e-9, "M must be symmetric, which takes double precision."


@pytest.mark.question("cost")
@pytest.mark.hint(INTEGERS)
def test_cost_with_integers(student):
    """Integers give the same result as floats."""
    assert_integers_change_nothing(lambda p, x0: student.condensed_cost(p, 3, x0))


@pytest.mark.question("bounds")
@pytest.mark.parametrize(
    ("problem", "x0", "allowed", "forbidden"),
    [
        (TROLLEY, [0, 1.8], [[0.19], [-0.49]], [[0.21], [-0.51]]),
        (TROLLEY, [0, -1.4], [[-0.49, -0.1], [0.49, 0.49]], [[-0.49, -0.12], [0, 0.51]]),
        (TROLLEY, [0, 2.3], [[-0.31]], [[-0.29]]),  # x0 itself may break a bound
        (PAIR, [0, 0], [[2.9, 3.9, 2.9, 3.9], [-0.9, -1.9, -0.9, -1.9]], [[0, 0, 3.1, 0], [0, 0, -1.1, 0]]),
    ],
)
@pytest.mark.hint("A lower bound v >= low becomes -v <= -low. The state bounds hold for x_1, ..., x_H.")
def test_inequalities(student, problem, x0, allowed, forbidden):
    """Plans just inside the bounds satisfy D U <= e, and plans just outside do not."""
    H = len(allowed[0]) // len(problem.R)
    D, e = map(np.asarray, student.inequalities(problem, H, np.array(x0, dtype=float)))
    assert D.shape == (*e.shape, len(allowed[0])), "D needs a row per entry of e, and H m columns."
    for U in allowed:
        assert np.all(e >= D @ U), f"U = {U} keeps the bounds, but breaks your inequalities."
    for U in forbidden:
        assert np.any(e < D @ U), f"U = {U} breaks a bound, but satisfies your inequalities."


@once
def plans_at_the_edge(p):
    """Plans of three steps from START, each scaled so that it just meets a bound."""
    low, high, coasting = np.r_[p.u_low, p.x_low], np.r_[p.u_high, p.x_high], states(p, START, np.zeros(6))
    start, edges = np.hstack([np.zeros((3, 2)), coasting]), plans(60, 6)
    for U in edges:
        rates = np.hstack([U.reshape(3, 2), states(p, START, U) - coasting])
        U *= ((np.where(rates > 0, high, low) - start) / rates).min()
    return edges


@pytest.mark.question("bounds")
@pytest.mark.parametrize("widen", [1, np.inf])
def test_inequalities_against_simulation(student, widen):
    """Three states and two controls, with lopsided bounds on both, and on the states alone."""
    p = replace(SKEW, u_low=widen * SKEW.u_low, u_high=widen * SKEW.u_high)
    D, e = map(np.asarray, student.inequalities(p, 3, START))
    assert D.shape == (*e.shape, 6), "D needs a row per entry of e, and H m columns."
    inside, outside = np.multiply.outer([0.999, 1.001], plans_at_the_edge(p))
    keeps, breaks = np.all(e >= inside @ D.T, axis=1), np.any(e < outside @ D.T, axis=1)
    if not keeps.all():
        pytest.fail(f"U = {inside[keeps.argmin()]} keeps the bounds, but not D U <= e.")
    if not breaks.all():
        pytest.fail(f"U = {outside[breaks.argmin()]} breaks a bound, but keeps D U <= e.")


@pytest.mark.question("bounds")
@pytest.mark.hint(INTEGERS)
def test_inequalities_with_integers(student):
    """Integers give the same result as floats."""
    assert_integers_change_nothing(lambda p, x0: student.inequalities(p, 2, x0))


@pytest.mark.question("plan")
def test_trolley_plan(student):
    """The example: the trolley with H = 10 and x0 = (-5, 1.8)."""
    uu, cost = student.plan(TROLLEY, 10, np.array([-5, 1.8]))
    expected = [0.003758, -0.5, -0.5, -0.5, -0.296242, -0.059109, 0.011144, 0.018802, 0.010058, 0]
    assert_close(uu, np.transpose([expected]))
    assert_close(cost, 48.086949)


@pytest.mark.question("plan")
def test_plan_with_two_controls(student):
    """Row k holds both entries of u_k. The first control is at its bound throughout."""
    uu, cost = student.plan(PAIR, 2, np.array([5.0, 2.1]))
    assert_close(uu, [[-1, -1.1], [-1, -0.6]])
    assert_close(cost, 79.03)


@pytest.mark.question("plan")
def test_no_plan(student):
    """From x0 = (0, 2.4) the trolley must brake. From (0, 3) there is no plan, which is an error."""
    assert_close(student.plan(TROLLEY, 1, np.array([0.0, 2.4]))[0], [[-0.4]])
    with pytest.raises(RuntimeError):
        student.plan(TROLLEY, 1, np.array([0.0, 3.0]))


@pytest.mark.question("plan")
@pytest.mark.hint(INTEGERS)
def test_plan_with_integers(student):
    """Integers give the same result as floats."""
    assert_integers_change_nothing(lambda p, x0: student.plan(p, 2, x0))


@pytest.mark.question("receding")
def test_perfect_model(student):
    """The example: up to the speed limit, and then coasting."""
    xx, uu = student.receding_horizon(TROLLEY, 10, np.array([-10.0, 0.0]), 5, lambda x, u: TROLLEY.step(x, u))
    assert_close(uu, [[0.5], [0.5], [0.5], [0.5], [0]])
    assert_close(xx, [[-10, 0], [-9.75, 0.5], [-9, 1], [-7.75, 1.5], [-6, 2], [-4, 2]])


@pytest.mark.question("receding")
def test_wind(student):
    """A wind that the model does not know adds 1 to the first state at every step."""
    xx, uu = student.receding_horizon(PAIR, 1, np.zeros(2), 3, lambda x, u: x + u + [1, 0])
    assert_close(uu, [[0, 0], [-0.75, 0], [-0.9375, 0]])
    assert_close(xx, [[0, 0], [1, 0], [1.25, 0], [1.3125, 0]])


@pytest.mark.question("receding")
def test_the_horizon_recedes(student):
    """Every plan looks H = 2 steps ahead, the last one too. So each control is -K x, with K = (2/9, 2/3)."""
    _, uu = student.receding_horizon(TROLLEY, 2, np.array([0.9, 0.0]), 2, TROLLEY.step)
    assert_close(uu, [[-0.2], [-2 / 45]])


@pytest.mark.question("receding")
def test_plant_is_called_once_a_step(student):
    """The plant may be a real machine, on which each call is a step."""
    calls = []
    student.receding_horizon(PAIR, 2, np.ones(2), 3, lambda x, u: calls.append(u) or x + u)
    assert len(calls) == 3


@pytest.mark.question("receding")
@pytest.mark.hint(INTEGERS)
def test_receding_with_integers(student):
    """Integers give the same result as floats."""
    assert_integers_change_nothing(lambda p, x0: student.receding_horizon(p, 2, x0, 1, ImperfectPlant(p)))


@pytest.mark.question("stability")
@pytest.mark.parametrize(("H", "K"), [(1, [0, 0]), (2, [2 / 9, 2 / 3]), (10, [0.43448286, 1.02846556])])
def test_unbounded_gain(student, H, K):
    """The trolley's gain, which nears that of LQR as the horizon grows."""
    assert_close(student.unbounded_gain(TROLLEY, H), [K])


@pytest.mark.question("stability")
def test_shortest_stable_horizon(student):
    """The trolley needs H = 2. With a terminal cost, H = 1 will do."""
    assert student.shortest_stable_horizon(TROLLEY, 10) == 2
    assert student.shortest_stable_horizon(TROLLEY, 2) == 2
    assert student.shortest_stable_horizon(TROLLEY, 1) is None
    assert student.shortest_stable_horizon(replace(TROLLEY, QN=np.eye(2)), 10) == 1


@pytest.mark.question("stability")
def test_gain_with_two_controls(student):
    """Three states and two controls, whose bounds must be ignored."""
    assert_close(student.unbounded_gain(SKEW, 3), [[0.40189, 0.35627, 0.23608], [0.08055, -0.25777, 0.66641]])


@pytest.mark.question("stability")
@pytest.mark.parametrize(
    ("A", "price", "H"),
    [
        ([[-1.3, 0], [0, 0.5]], 5, 5),
        ([[0.6, -1], [1, 0.6]], 12, 4),
        ([[1 - 1e-9, 0], [0, 0.5]], 1, 2),
        ([[0.99, 0], [0, 0.5]], 1, 1),
    ],
)
def test_kinds_of_instability(student, A, price, H):
    """A negative eigenvalue, complex ones, one that is too near 1 to count as stable, and one that counts."""
    problem = replace(TROLLEY, A=np.array(A), R=np.array([[price]], dtype=float))
    assert student.shortest_stable_horizon(problem, 10) == H


@pytest.mark.question("stability")
@pytest.mark.hint(INTEGERS)
def test_gain_with_integers(student):
    """Integers give the same result as floats."""
    assert_integers_change_nothing(lambda p, x0: [student.unbounded_gain(p, 2)])


@pytest.mark.question("terminal")
def test_terminal_cost_as_a_head_start(student):
    """Your predictions, against digests of what the experiment gives."""
    for needed, stages, digest in [
        (7, 2, "cd364311"),
        (12, 9, "40ee2b80"),
        (5, 4, "d2d73905"),
        (6, 6, "109ea125"),
        (4, 9, "76765ab1"),
    ]:
        said = float(student.horizon_with_terminal_cost(needed, stages))
        is_right = hashlib.sha256(f"{needed} {stages} {said}".encode()).hexdigest().startswith(digest)
        assert is_right, f"The experiment does not agree for needed = {needed} and stages = {stages}."


@pytest.mark.question("docking")
def test_clipped_lqr(student):
    """Clipped LQR takes the trolley past its speed limit."""
    xx, uu = student.clipped_lqr(TROLLEY, np.array([-10.0, 1.8]), 3, lambda x, u: TROLLEY.step(x, u))
    assert_close(uu, [[0.5], [0.5], [-0.5]])
    assert_close(xx, [[-10, 1.8], [-7.95, 2.3], [-5.4, 2.8], [-2.85, 2.3]])


@pytest.mark.question("docking")
def test_unclipped_lqr(student):
    """Near the origin nothing is clipped, and the gain is K = (0.4345, 1.0285)."""
    _, uu = student.clipped_lqr(TROLLEY, np.array([0.5, 0.1]), 1, lambda x, u: TROLLEY.step(x, u))
    assert_close(uu, [[-0.32008821]])


@pytest.mark.question("docking")
def test_clipped_lqr_with_two_controls(student):
    """Lopsided bounds, and a wind that the model does not know."""
    xx, uu = student.clipped_lqr(SKEW, np.array([3.0, 2, -2]), 4, lambda x, u: SKEW.step(x, u) - 0.5)
    assert_close(uu, [[-0.6, 0.5], [0.08599, 0.5], [0.8, 0.49755], [0.8, 0.49792]])
    assert_close(xx[-1], [-1.05387, -3.31199, -1.89388])


@pytest.mark.question("docking")
@pytest.mark.hint(INTEGERS)
def test_clipped_lqr_with_integers(student):
    """Integers give the same result as floats."""
    assert_integers_change_nothing(lambda p, x0: student.clipped_lqr(p, x0, 1, ImperfectPlant(p)))


@pytest.mark.question("docking")
@pytest.mark.parametrize(
    ("problem", "xx", "worst"),
    [
        (TROLLEY, [[7, 2.5], [-9, -3]], 1),
        (TROLLEY, [[7, 1], [-9, -1]], 0),
        (docking(), [[4, 9, 2, 0]], 4),
        (SKEW, [[1.5, 0, 0], [1.3, 0.8, -0.5]], 0.4),
        (SKEW, [[0, 0, 0], [0, -1.3, -0.6]], 0.3),
    ],
)
def test_worst_violation(student, problem, xx, worst):
    """Too fast backwards, within the bounds, inside the station, and past several lopsided bounds."""
    assert_close(student.worst_violation(problem, np.array(xx, dtype=float)), worst)


@pytest.mark.question("docking")
@pytest.mark.hint(INTEGERS)
def test_violation_with_integers(student):
    """Integers give the same result as floats."""
    assert_integers_change_nothing(lambda p, x0: [student.worst_violation(p, np.array([x0, 4 * x0]))])


@once
def nearest_start(speed, thrust, H):
    """The experiment: a linear program seeks the least distance, and controls that keep off the hull."""
    gained = np.tri(H) @ np.tri(H) - np.tri(H) / 2  # the distance that each control adds by each step
    rows, bounds = np.column_stack([-np.ones(H), gained]), [(0, None), *[(-thrust, thrust)] * H]
    return linprog(np.eye(1 + H)[0], rows, -speed * np.arange(1, H + 1), bounds=bounds).fun


@pytest.mark.question("last_chance")
def test_last_chance(student):
    """There is a plan from 1% beyond your distance, and none from 1% within it."""
    for setup in [(1.5, 0.1, 6), (1.5, 0.25, 12), (3, 1, 1), (3, 1, 4)]:
        share = float(student.least_distance(*setup)) / nearest_start(*setup)
        is_far_enough, is_near_enough = share >= 0.99, share <= 1.01
        assert is_far_enough, f"For {setup}, there is no plan from your distance."
        assert is_near_enough, f"For {setup}, there is a plan from nearer."


@pytest.mark.question("tram")
@pytest.mark.parametrize("fastest", [10, 70])
@pytest.mark.parametrize("acceleration", [0.4, 1.2])
@pytest.mark.parametrize("horizon", [2, 4])
def test_tram(student, fastest, acceleration, horizon):
    """The trams at the ends of the ranges."""
    tram = Tram(round(acceleration * fastest**2 / 4, 1), acceleration, horizon)
    tuning = student.tune(tram)
    assert isinstance(tuning, tuple | list) and len(tuning) == 4, "Return Q, R, QN and the speed limit."
    try:
        autopilot = tram.autopilot(*tuning)
    except (TypeError, ValueError) as fault:
        raise AssertionError(str(fault)) from None
    ride = tram.ride(autopilot)
    assert_meets(
        Goal("The overshoot", ride.overshoot, full=3, zero=25, unit="m"),
        Goal("The time over the fastest", ride.arrival / tram.fastest, full=1.4, zero=1.8),
    )
