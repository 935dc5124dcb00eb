from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import grader
from irlc.problems.bounded_linear import BoundedProblem, docking, trolley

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


assert_close = partial(grader.assert_close, atol=1e-6)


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


@pytest.mark.question("stability")
@pytest.mark.parametrize(("H", "K"), [(1, [0, 0]), (2, [2 / 9, 2 / 3]), (10, [0.43448286, 1.02846556])])
def test_unbounded_gain(student, H, K):
    """The trolley's gain, which nears that of LQR as the horizon grows."""
    assert_close(student.unbounded_gain(TROLLEY, H), [K], atol=1e-5)


@pytest.mark.question("stability")
def test_shortest_stable_horizon(student):
    """The trolley needs H = 2. With a terminal cost, H = 1 will do."""
    assert student.shortest_stable_horizon(TROLLEY, 10) == 2
    assert student.shortest_stable_horizon(TROLLEY, 2) == 2
    assert student.shortest_stable_horizon(TROLLEY, 1) is None
    assert student.shortest_stable_horizon(replace(TROLLEY, QN=np.eye(2)), 10) == 1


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
@pytest.mark.parametrize(
    ("problem", "xx", "worst"),
    [(TROLLEY, [[7, 2.5], [-9, -3]], 1), (TROLLEY, [[7, 1], [-9, -1]], 0), (docking(), [[4, 9, 2, 0]], 4)],
)
def test_worst_violation(student, problem, xx, worst):
    """Too fast backwards, within the bounds, and inside the station."""
    assert_close(student.worst_violation(problem, np.array(xx, dtype=float)), worst)
