import numpy as np
import pytest

import grader
from grader import Goal, assert_meets, inplace
from irlc.models.arrays import checked_weight
from irlc.models.rounded_weights import semidefinite
from irlc.problems.crane import Crane

ONE = np.eye(1)
A, B, Q, R = np.array([[1.0, 1.0], [0.0, 1.0]]), np.array([[0.5], [1.0]]), np.eye(2), ONE

# Three states and two controls, so that a transpose or a product in the wrong order shows.
A3 = np.array([[1, 0.5, 0], [-0.2, 0.9, 0.3], [0.1, 0, 1.1]])
B3 = np.array([[1, 0], [0.5, -1], [0, 0.4]])
Q3 = np.array([[2, 0.5, 0], [0.5, 1, -0.3], [0, -0.3, 3]])
R3 = np.array([[2, 0.5], [0.5, 1]])
# Two stages of that size, and a path through them.
AA, BB = np.array([A3, A3.T]), np.array([B3, B3[::-1]])
QQ, RR, QN = np.array([Q3, 2 * Q3]), np.array([R3, R3 @ R3]), Q3 @ Q3
KK = np.array([[[0.5, 0, 1], [0, -1, 0.5]], [[1, 0.5, 0], [0.5, 0, -1]]])
XX = np.array([[1, -2, 3], [-3.5, 0.65, 2], [-1.93, -3.3275, 5.57]])
UU = np.array([[-3.5, -3.5], [3.175, 3.75]])

WHOLE = [[1, 1], [0, 1]], [[1], [2]], [[2, 1], [1, 3]], [[3]]  # A, B, Q and R as integers
INTEGERS = "An array that is made from integers stays one, and cuts off the decimals of what you store in it."


def assert_close(actual, expected):
    """The sheet's tolerance."""
    __tracebackhide__ = True
    grader.assert_close(actual, expected, rtol=0, atol=1e-4 * max(1, np.abs(expected).max()))


def assert_integers_change_nothing(function, *whole):
    """All arguments are typed as integers, and then each alone, while the others get decimals."""
    __tracebackhide__ = True
    whole = [np.array(argument) for argument in whole]
    mixed = [[a if a is chosen else 0.7 * a for a in whole] for chosen in whole]
    for arguments in (whole, *mixed):
        results = function(*arguments), function(*(1.0 * a for a in arguments))
        parts = zip(*results, strict=True) if isinstance(results[1], tuple | list) else [results]
        for with_integers, with_floats in parts:
            assert_close(with_integers, with_floats)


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
    """Three states and two controls. The matrices are left as they were."""
    arguments = [matrix.copy() for matrix in (A3, B3, Q3, R3, QN)]
    K, P = student.riccati_step(*map(inplace, arguments))
    assert_close(K, [[0.57724, 0.47479, 0.24818], [0.08934, -0.31185, 1.10687]])
    assert_close(P, [[3.28375, 1.11387, 1.10646], [1.11387, 1.62962, 0.58757], [1.10646, 0.58757, 8.08692]])
    assert all(map(np.array_equal, arguments, (A3, B3, Q3, R3, QN))), "An argument was changed."


@pytest.mark.question("riccati")
def test_symmetry(student):
    """P is exactly symmetric, in spite of rounding."""
    A, B = np.sin(np.arange(25.0) ** 2).reshape(5, 5), np.cos(np.arange(5.0)).reshape(5, 1)
    P = np.asarray(student.riccati_step(A, B, np.eye(5), ONE, np.eye(5) + 0.1)[1])
    assert P.shape == (5, 5)
    assert np.array_equal(P, P.T), "Rounding has made P lopsided. Return (P + P.T) / 2."


@pytest.mark.question("riccati")
@pytest.mark.hint(INTEGERS)
def test_step_with_integers(student):
    """Integers give the same result as floats."""
    assert_integers_change_nothing(student.riccati_step, *WHOLE, [[5, 0], [0, 4]])


@pytest.mark.question("recursion")
def test_trolley_gains(student):
    """The example: the trolley with N = 10 and QN = 10 I."""
    K, P = student.lqr(*(np.array([matrix] * 10) for matrix in (A, B, Q, R)), 10 * Q)
    assert np.shape(K) == (10, 1, 2)
    assert np.shape(P) == (11, 2, 2)
    assert_close(K[9], [[10 / 27, 30 / 27]])
    assert_close(K[0], [[0.43448, 1.02847]])
    assert_close(P[10], 10 * Q)
    assert_close(P[0], [[2.36710, 1.11803], [1.11803, 2.58748]])


@pytest.mark.question("recursion")
@pytest.mark.parametrize("first", [0, 1])
def test_varying_matrices(student, first):
    """Two stages with different matrices, and the last of them alone. Both can be done by hand."""
    stages = numbers(2, 1), numbers(1, 2), numbers(1, 3), numbers(4, 4)
    K, P = student.lqr(*(matrices[first:] for matrices in stages), ONE)
    assert_close(K, numbers(14 / 15, 1 / 4)[first:])
    assert_close(P, numbers(127 / 15, 7 / 2, 1)[first:])


@pytest.mark.question("recursion")
def test_recursion_with_two_controls(student):
    """Two stages with three states and two controls."""
    K, P = student.lqr(AA, BB, QQ, RR, QN)
    assert_close(K[0], [[0.75426, 0.48926, 0.14582], [0.1955, -0.36098, 0.84709]])
    assert_close(K[1], [[0.05222, 0.23525, 0.80134], [-0.13939, -0.43383, -0.2633]])
    assert_close(P[0], [[3.9715, 0.9823, 0.0693], [0.9823, 1.8130, 1.3228], [0.0693, 1.3228, 11.4666]])


@pytest.mark.question("recursion")
@pytest.mark.hint(INTEGERS)
def test_recursion_with_integers(student):
    """Integers give the same result as floats."""
    assert_integers_change_nothing(student.lqr, *([matrix] * 2 for matrix in WHOLE), [[5, 0], [0, 4]])


@pytest.mark.question("rollout")
def test_rollout(student):
    """Two stages of a scalar system, from x0 = 4."""
    xx, uu = student.rollout(numbers(2, 1), numbers(1, 2), numbers(0.5, 0.25), np.array([4.0]))
    assert_close(xx, [[4], [6], [3]])
    assert_close(uu, [[-2], [-1.5]])


@pytest.mark.question("rollout")
def test_rollout_with_two_controls(student):
    """Two stages with three states and two controls. x0 is left as it was."""
    x0 = XX[0].copy()
    xx, uu = student.rollout(AA, BB, KK, inplace(x0))
    assert_close(xx, XX)
    assert_close(uu, UU)
    assert np.array_equal(x0, XX[0]), "x0 was changed."


@pytest.mark.question("rollout")
@pytest.mark.hint(INTEGERS)
def test_rollout_with_integers(student):
    """Integers, such as the example's x0 = (1, 0), give the same result as floats."""
    assert_integers_change_nothing(student.rollout, *([m] * 2 for m in (*WHOLE[:2], [[2, 1]])), [1, 0])


@pytest.mark.question("rollout")
def test_total_cost(student):
    """1·4² + 4·2² for stage 0, 3·6² + 2·1.5² for stage 1, and 10·3² at the end."""
    xx, uu = np.array([[4.0], [6.0], [3.0]]), np.array([[-2.0], [-1.5]])
    assert_close(student.total_cost(numbers(1, 3), numbers(4, 2), 10 * ONE, xx, uu), 234.5)


@pytest.mark.question("rollout")
def test_total_cost_with_full_weights(student):
    """Three states and two controls, with weights that are not diagonal."""
    assert_close(student.total_cost(QQ, RR, QN, XX, UU), 627.1318)


@pytest.mark.question("rollout")
@pytest.mark.hint(INTEGERS)
def test_total_cost_with_integers(student):
    """Integers give the same result as floats."""
    _, _, Q, R = WHOLE
    assert_integers_change_nothing(student.total_cost, [Q], [R], Q, [[1, 0], [2, -1]], [[1]])


@pytest.mark.question("infinite")
def test_trolley_limit(student):
    """The example: the trolley's stationary gain."""
    K, P = student.stationary_lqr(A, B, Q, R, 1e-6, 1000)
    assert_close(K, [[0.43448, 1.02847]])
    assert_close(P, [[2.36710, 1.11803], [1.11803, 2.58748]])


@pytest.mark.question("infinite")
@pytest.mark.parametrize("scale", [1, 1e-9])
def test_stopping_rule(student, scale):
    """With A = B = 1 and Q = R, P/Q runs 1, 3/2, 8/5, 21/13: the third change is the first below 2%."""
    K, P = student.stationary_lqr(ONE, ONE, scale * ONE, scale * ONE, 0.02, 3)
    assert_close(K, [[8 / 13]])
    assert_close(np.asarray(P) / scale, [[21 / 13]])


@pytest.mark.question("infinite")
@pytest.mark.parametrize(
    ("tolerance", "K"),
    [
        (0.3367, [[0.53153, 0.47889, 0.35653], [0.08036, -0.33638, 0.8296]]),
        (0.3365, [[0.53243, 0.49361, 0.42303], [0.0769, -0.30132, 0.99764]]),
    ],
)
def test_stopping_rule_for_matrices(student, tolerance, K):
    """Here the third step's largest change is 0.3366 of the old P's largest entry."""
    assert_close(student.stationary_lqr(A3, B3, Q3, R3, tolerance, 100)[0], K)


@pytest.mark.question("infinite")
def test_last_step(student):
    """With A = B = Q = R = 1, the tolerance 1e-10 takes 13 steps in double precision. 12 are too few."""
    assert_close(student.stationary_lqr(ONE, ONE, ONE, ONE, 1e-10, 13)[1], [[(1 + 5**0.5) / 2]])
    with pytest.raises(RuntimeError):
        student.stationary_lqr(ONE, ONE, ONE, ONE, 1e-10, 12)


@pytest.mark.question("infinite")
def test_no_limit(student):
    """Without any control, P settles if the state decays or costs nothing. If not, that is a RuntimeError."""
    assert_close(student.stationary_lqr(0.5 * ONE, 0 * ONE, ONE, ONE, 1e-6, 30)[1], [[4 / 3]])
    assert_close(student.stationary_lqr(ONE, 0 * ONE, 0 * ONE, ONE, 1e-6, 30)[1], [[0]])
    with pytest.raises(RuntimeError):
        student.stationary_lqr(ONE, 0 * ONE, ONE, ONE, 1e-6, 30)


@pytest.mark.question("infinite")
@pytest.mark.hint(INTEGERS)
def test_limit_with_integers(student):
    """Integers give the same result as floats."""
    assert_integers_change_nothing(lambda *matrices: student.stationary_lqr(*matrices, 0.01, 100), *WHOLE)


@pytest.mark.question("infinite")
@pytest.mark.parametrize(("K", "radius"), [([0, 0], 1), ([0.5, 1], 0.5), ([0, 4], 3)])
def test_spectral_radius(student, K, radius):
    """The trolley with no gain, one that gives complex eigenvalues, and one that is too strong."""
    assert_close(student.spectral_radius(A, B, np.array([K], dtype=float)), radius)


@pytest.mark.question("infinite")
def test_spectral_radius_with_two_controls(student):
    """Three states and two controls."""
    assert_close(student.spectral_radius(A3, B3, KK[0]), 1.06549)


@pytest.mark.question("infinite")
@pytest.mark.hint(INTEGERS)
def test_spectral_radius_with_integers(student):
    """Integers give the same result as floats."""
    assert_integers_change_nothing(student.spectral_radius, *WHOLE[:2], [[1, 0]])


@pytest.mark.question("expensive")
def test_expensive(student):
    """Your predictions, against a search among all stable closed loops for R = 1,000,000."""
    loops = np.linspace(-0.999, 0.999, 1999)  # a - K
    for a in (0.5, -0.9, 2, 1.1, -4, 7.5):
        costs = (1 + 1e6 * (a - loops) ** 2) / (1 - loops**2)
        is_right = abs(student.radius_when_control_is_expensive(a) - abs(loops[costs.argmin()])) <= 0.01
        assert is_right, f"The experiment does not agree with your prediction for a = {a}."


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


@pytest.mark.question("tracking")
def test_tracking_with_two_controls(student):
    """Two stages with three states and two controls."""
    d, reference = np.array([0.5, -1, 0.2]), np.array([[1.0, 0, 2], [0, -1, 1], [3, 1, 0]])
    K, l = student.tracking_lqr(A3, B3, d, Q3, R3, reference)
    assert_close(K[0], [[0.51767, 0.45293, 0.2583], [0.07909, -0.37195, 0.66085]])
    assert_close(K[1], [[0.43348, 0.38104, 0.0875], [0.04292, -0.38405, 0.5011]])
    assert_close(l, [[0.24934, 0.03579], [1.48331, -1.08799]])


@pytest.mark.question("tracking")
@pytest.mark.hint(INTEGERS)
def test_tracking_with_integers(student):
    """Integers give the same result as floats."""
    A, B, Q, R = WHOLE
    assert_integers_change_nothing(student.tracking_lqr, A, B, [1, -2], Q, R, [[0, 0], [1, 2], [3, 1]])


@pytest.mark.question("balance")
def test_cart_pole_matrices(student):
    """The example: M = 2, m = 1, l = 0.5 and g = 10."""
    A, B = student.cart_pole_matrices(2.0, 1.0, 0.5, 10.0)
    assert_close(A, [[0, 1, 0, 0], [0, 0, -5, 0], [0, 0, 0, 1], [0, 0, 30, 0]])
    assert_close(B, [[0], [0.5], [0], [-1]])


@pytest.mark.question("balance")
@pytest.mark.hint(INTEGERS)
def test_cart_pole_with_integers(student):
    """M = 5, m = 2, l = 3 and g = 8, typed as integers."""
    A, B = student.cart_pole_matrices(5, 2, 3, 8)
    assert_close(A, [[0, 1, 0, 0], [0, 0, -3.2, 0], [0, 0, 0, 1], [0, 0, 3.73333, 0]])
    assert_close(B, [[0], [0.2], [0], [-0.06667]])


@pytest.mark.question("balance")
def test_balancing_gain(student):
    """The gain for M = 1.5, m = 0.4, l = 0.7, g = 9.82 and dt = 0.1."""
    K = student.balancing_gain(1.5, 0.4, 0.7, 9.82, 0.1, np.diag([5, 1, 2, 1]) + 0.5, 0.2 * ONE)
    assert_close(K, [[-3.17213, -5.33894, -56.33935, -14.13091]])


@pytest.mark.question("first_push")
def test_first_push(student):
    """Your predictions, against the force that a balancing gain gives."""
    K = np.array([-3.17213, -5.33894, -56.33935, -14.13091])  # from the test above
    for position, angle in [(0, 0.1), (0, -0.01), (1, 0), (0.1, 0), (-0.1, 0)]:
        said = student.first_push(position, angle)
        assert said in ("left", "right")
        is_right = (said == "right") == (-K @ [position, 0, angle, 0] > 0)
        assert is_right, f"The controller does not agree for position = {position} and angle = {angle}."


def optimal_gains(A, B, Q, R):
    """The stationary gains of a stack of problems. The best path is made of the modes that decay."""
    push, back = np.linalg.solve(R, B.mT), np.linalg.inv(A.mT)
    rates, modes = np.linalg.eig(np.block([[A + B @ push @ back @ Q, -B @ push @ back], [-back @ Q, back]]))
    decaying = np.argsort(np.abs(rates))[:, None, : A.shape[-1]]
    states, prices = np.split(np.take_along_axis(modes, decaying, axis=2), 2, axis=1)
    rates = np.take_along_axis(rates[:, None], decaying, axis=2)
    return (push @ (prices * rates) @ np.linalg.pinv(states)).real


@pytest.mark.question("crane")
@pytest.mark.parametrize(
    ("load_mass", "max_force"), [(500, 1000), (500, 4000), (2000, 1500), (4000, 1000), (4000, 4000)]
)
def test_crane(student, load_mass, max_force):
    """One load and motor, with short and long cables and distances. Each goal shows its worst crane."""
    problems = {}
    for crane in (Crane(load_mass, cable, distance, max_force) for cable in (4, 12) for distance in (10, 40)):
        weights = student.crane_weights(crane)
        assert isinstance(weights, tuple | list) and len(weights) == 2, "Return Q and R."
        try:
            Q, R = semidefinite("Q", weights[0], 4), checked_weight("R", weights[1], 1, definite=True)
        except (TypeError, ValueError) as fault:
            raise AssertionError(str(fault)) from None
        problems[crane] = *crane.matrices(), Q, R
    gains = optimal_gains(*map(np.array, zip(*problems.values(), strict=True)))
    usage = {crane: crane.usage(K) for crane, K in zip(problems, gains, strict=True)}
    goals = []
    for name, zero in {"force": 130, "swing": 200, "overshoot": 400, "time": 140}.items():
        worst = max(usage, key=lambda crane: usage[crane][name])
        goals.append(Goal(f"The {name} of {worst}", 100 * usage[worst][name], full=100, zero=zero, unit="%"))
    assert_meets(*goals)
