import numpy as np
import pytest
from scipy.linalg import expm

import grader
from grader import Goal, assert_meets, inplace, measure
from irlc.problems.car import Car, Track

BLOCK = np.array([[0.0, 1.0], [0.0, 0.0]]), np.array([[0.0], [1.0]])
SAMPLED_BLOCK = np.array([[1.0, 0.5], [0.0, 1.0]]), np.array([[0.125], [0.5]])
EXAMPLE = [(1.0, 3.0), (2.0, 3.0), (2.0, 6.0)]  # (y, target)


def assert_close(actual, expected, scale=None):
    """The sheet's tolerance. For a part of a result, `scale` is the largest entry of the whole."""
    grader.assert_close(actual, expected, rtol=0, atol=1e-4 * (scale or np.abs(expected).max()))


def controls(controller, measurements):
    return [controller.step(y, target) for y, target in measurements]


class Proportional:
    """A P controller that remembers what it was asked."""

    def __init__(self, Kp):
        self.Kp, self.calls = Kp, []

    def step(self, y, target):
        self.calls.append((float(y), float(target)))
        return self.Kp * (target - y)


@pytest.mark.question("discretise")
@pytest.mark.parametrize(("name", "distance"), [("discretise_euler", 0), ("discretise_exactly", 0.125)])
def test_block(student, name, distance):
    """The sheet's example, by Euler's method and exactly."""
    Ad, Bd = getattr(student, name)(*BLOCK, 0.5)
    assert_close(Ad, [[1, 0.5], [0, 1]])
    assert_close(Bd, [[distance], [0.5]])


@pytest.mark.question("discretise")
def test_quarter_turn(student):
    """A spring with two controls, over a quarter of its period."""
    Ad, Bd = student.discretise_exactly(np.array([[0.0, 1.0], [-1.0, 0.0]]), np.eye(2), np.pi / 2)
    assert_close(Ad, [[0, 1], [-1, 0]])
    assert_close(Bd, [[1, 1], [-1, 1]])


@pytest.mark.question("discretise")
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("discretise_euler", [[0.7, 0.6, 0.3, 0, -0.6], [0, 0.4, 0.9, 0.3, 0]]),
        (
            "discretise_exactly",
            [[0.740818, 0.384013, 0.460707, 0.067175, -0.518364], [0.0, 0.548812, 0.676783, 0.225594, 0.0]],
        ),
    ],
)
def test_three_controls(student, name, expected):
    """Two states and three controls, by each method. A and B may not change."""
    A, B = np.array([[-1.0, 2], [0, -2]]), np.array([[1.0, 0, -2], [3, 1, 0]])
    Ad, Bd = getattr(student, name)(inplace(A), inplace(B), 0.3)
    assert_close(Ad, np.array(expected)[:, :2])
    assert_close(Bd, np.array(expected)[:, 2:])
    assert A.tolist() == [[-1, 2], [0, -2]] and B.tolist() == [[1, 0, -2], [3, 1, 0]], "A or B was changed"


@pytest.mark.question("discretise")
@pytest.mark.hint("A or B holds integers here. An array of its type cuts off the decimals.")
@pytest.mark.parametrize(("name", "distance"), [("discretise_euler", 0), ("discretise_exactly", 0.125)])
def test_block_of_integers(student, name, distance):
    """Blocks like the sheet's, by each method, where A, B or both hold integers."""
    for a, b in ((1, 0.4), (0.4, 1), (1, 1)):
        Ad, Bd = getattr(student, name)(np.array([[0, a], [0, 0]]), np.array([[0], [b]]), 0.5)
        assert_close(Ad, [[1, a / 2], [0, 1]])
        assert_close(Bd, [[a * b * distance], [b / 2]])


@pytest.mark.question("sampled")
def test_run_example(student):
    """The sheet's example: two steps of the block."""
    xx, uu = student.run_sampled(
        *SAMPLED_BLOCK, np.array([1.0, 0.0]), lambda x: np.array([-4 * x[0] - 2 * x[1]]), 2
    )
    assert_close(xx, [[1, 0], [0.5, -2], [-0.25, -1]])
    assert_close(uu, [[-4], [2]])


@pytest.mark.question("sampled")
def test_run_with_memory(student):
    """A controller that counts its calls."""
    calls = iter(range(1, 100))
    xx, uu = student.run_sampled(
        np.eye(1), np.eye(1), np.zeros(1), lambda x: np.array([float(next(calls))]), 3
    )
    assert_close(uu, [[1], [2], [3]])
    assert_close(xx, [[0], [1], [3], [6]])
    assert next(calls) == 4, "the controller was called more than once per step"


@pytest.mark.question("sampled")
def test_run_from_integers(student):
    """Three states and two controls, where Ad, Bd and x0 hold integers."""
    Ad, Bd = np.array([[1, 2, 0], [0, 1, 0], [-1, 0, 3]]), np.array([[1, 0], [2, -1], [0, 1]])
    xx, uu = student.run_sampled(Ad, Bd, np.array([1, -1, 2]), lambda x: np.array([x[0] / 2, x[2] / 8]), 2)
    assert_close(xx, [[1, -1, 2], [-0.5, -0.25, 5.25], [-1.25, -1.40625, 16.90625]])
    assert_close(uu, [[0.5, 0.25], [-0.25, 0.65625]])


@pytest.mark.question("sampled")
def test_growth_example(student):
    """The sheet's example, whose eigenvalues are complex."""
    assert_close(student.loop_growth(*SAMPLED_BLOCK, np.array([[4, 2]])), np.sqrt(0.5))


@pytest.mark.question("sampled")
def test_growth_with_two_controls(student):
    """Two crossed controls leave a loop whose eigenvalues are -2.5 and 0.5. Ad and Bd hold integers."""
    crossed, K = np.array([[0, 1], [1, 0]]), np.array([[0, 0.5], [3.5, 0]])
    assert_close(student.loop_growth(np.eye(2, dtype=int), crossed, K), 2.5)


@pytest.mark.question("pid")
def test_pid_example(student):
    """The sheet's example."""
    assert_close(controls(student.PID(2, 1, 0.5, 0.5), EXAMPLE), [5, 2.5, 11.5])


@pytest.mark.question("pid")
def test_derivative_from_zero(student):
    """D alone, with measurements that pass through zero."""
    assert_close(
        controls(student.PID(0, 0, 1, 0.1), [(0.0, 0.0), (1.0, 0.0), (0.0, 0.0), (2.0, 0.0)]),
        [0, -10, 10, -20],
    )


@pytest.mark.question("pid")
def test_two_controllers(student):
    """Two controllers take turns, on measurements that are integers. Each has its own memory."""
    first, second = student.PID(3, 2, 1, 0.4), student.PID(1, 5, 3, 2)
    outputs = [first.step(1, 2), second.step(-4, 0), first.step(2, 2), second.step(-1, 0)]
    assert_close(outputs, [3.8, 44, -1.7, 46.5])


@pytest.mark.question("anti_windup")
def test_limited_example(student):
    """The sheet's example."""
    assert_close(controls(student.LimitedPID(2, 1, 0.5, 0.5, -4, 4), EXAMPLE), [4, 1.5, 4])


@pytest.mark.question("anti_windup")
def test_limited_from_zero(student):
    """D alone, within the limits, with measurements that pass through zero."""
    pid = student.LimitedPID(0, 0, 1, 0.1, -30, 30)
    assert_close(controls(pid, [(1, 0), (0, 0), (2, 0)]), [0, 10, -20])


@pytest.mark.question("anti_windup")
def test_lower_limit(student):
    """I alone: three steps against the lower limit leave no trace."""
    errors = [-0.5, -2.0, -2.0, -2.0, 1.0]
    pid = student.LimitedPID(0, 1, 0, 1, -1, 3)
    assert_close(controls(pid, [(0.0, error) for error in errors]), [-0.5, -1, -1, -1, 0.5])


@pytest.mark.question("anti_windup")
def test_unwinding(student):
    """D drives the output above the limit while the error is negative, so the integral moves on."""
    pid = student.LimitedPID(0, 1, 10, 1, -5, 1)
    assert_close(controls(pid, [(2.0, 0.0), (1.0, 0.0), (1.0, 0.0)]), [-2, 1, -4])


@pytest.mark.question("anti_windup")
def test_unwinding_below(student):
    """D drives the output below the limit while the error is small and positive, so the integral moves on."""
    pid = student.LimitedPID(0, 2, 10, 0.5, -1, 5)
    assert_close(controls(pid, [(-0.5, 0.0), (-0.25, 0.0), (-0.25, 0.0)]), [0.5, -1, 1])


@pytest.mark.question("anti_windup")
def test_small_error_at_a_limit(student):
    """At each limit, even a small error that pushes further out is not integrated."""
    for sign in (1, -1):
        pid = student.LimitedPID(8, 3, 0, 0.5, -2, 2)
        assert_close(controls(pid, [(0, sign * 0.5), (0, sign * 0.1)]), [sign * 2, sign * 0.95])


@pytest.mark.question("anti_windup")
def test_exactly_at_a_limit(student):
    """An output that only reaches a limit is not beyond it, so its integral is kept."""
    pid = student.LimitedPID(0, 1, 0, 1, -1, 3)
    assert_close(controls(pid, [(0, 3), (0, -1), (0, -3), (0, 2)]), [3, 2, -1, 1])


@pytest.mark.question("tuning")
@pytest.mark.parametrize(
    ("system", "gains"),
    [((2, 1, 4, 3), (50, 54, 17)), ((0.5, 0, 0, 2), (6, 4, 3)), ((3, 2, 1, 1.5), (19.25, 10.125, 11.5))],
)
def test_poles(student, system, gains):
    """The sheet's example, a free mass, and a heavier one on a spring."""
    assert_close(student.place_poles(*system), gains)


def check_resting_position(student, m, b, k, push, gains, target):
    """The experiment: follow (y, y', the integral of the error, 1) for a long time."""
    Kp, Ki, Kd = gains
    forces = np.array([-k - Kp, -b - Kd, Ki, Kp * target + push])
    loop = np.array([[0, 1, 0, 0], forces / m, [-1, 0, 0, target], [0, 0, 0, 0]])
    assert_close(float(student.resting_position(m, b, k, push, gains, target)), expm(500 * loop)[0, -1])


@pytest.mark.question("resting")
@pytest.mark.parametrize(("k", "gains"), [(4, (7, 0, 0)), (0, (6, 0, 2)), (4, (7, 0.5, 2))])
def test_resting_position(student, k, gains):
    """P with a spring, PD without one, and PID, for m = 2, b = 1.5, a push of -5 and a target of 3."""
    check_resting_position(student, 2, 1.5, k, -5, gains, 3)


def check_largest_ki(student, m, b, k, Kp, Kd):
    """The experiment: the poles just below the prediction, and just above it."""

    def is_stable(Ki):
        return np.roots([m, b + Kd, k + Kp, Ki]).real.max() < 0

    limit = float(student.largest_ki(m, b, k, Kp, Kd))
    assert 0 < limit < np.inf, "the limit must be a positive, finite number"
    assert is_stable(limit / 1.01), f"the loop is already unstable at Ki = {limit / 1.01:.4g}"
    assert not is_stable(limit / 0.99), f"the loop is still stable at Ki = {limit / 0.99:.4g}"


@pytest.mark.question("largest_ki")
@pytest.mark.parametrize("system", [(7, 2, 1, 3, 4), (0.4, 0.3, 5.0, 2.5, 0.0)])
def test_largest_ki(student, system):
    """The loop turns unstable where you predict, for a heavy mass under PID and a light one under PI."""
    check_largest_ki(student, *system)


@pytest.mark.question("driver")
def test_driver_example(student):
    """The sheet's example, on the first straight."""
    x = np.array([10, 0.5, 0, 8])
    assert_close(student.drive(x, Track(), 10.0, Proportional(0.2), Proportional(1)), [-0.1, 2])


@pytest.mark.question("driver")
def test_driver_in_a_bend(student):
    """In a bend, 1 m right of the line, each controller is stepped once. The state holds integers."""
    steering, throttle = Proportional(0.8), Proportional(2)
    assert_close(student.drive(np.array([56, 15, 2, 12]), Track(), 10.0, steering, throttle), [0.8, -4])
    assert_close(steering.calls, [(-1, 0)])
    assert_close(throttle.calls, [(12, 10)])


def checked_gains(student, wheelbase, speed):
    gains = student.car_gains(wheelbase, speed)
    is_two_triples = np.iterable(gains) and [np.shape(triple) for triple in gains] == [(3,), (3,)]
    assert is_two_triples, "car_gains must return two triples"
    gains = np.array(gains, dtype=float)
    assert np.isfinite(gains).all() and gains.min() >= 0, "the gains must be finite, and not negative"
    return gains.tolist()


def check_lap(lap, track, speed):
    xx, uu, _ = lap
    offset, speed_error = np.abs(track.offset(xx)), np.abs(xx[len(xx) // 2 :, 3] - speed)
    measure("mean offset", offset.mean(), best="lowest", unit="m")
    assert_meets(
        Goal("largest offset", offset.max(), full=1, zero=2, unit="m"),
        Goal("mean offset", offset.mean(), full=0.2, zero=0.5, unit="m"),
        Goal("turning of the wheel", np.abs(np.diff(uu[:, 0])).sum(), full=5, zero=15, unit="rad"),
        Goal("movement of the pedals", np.abs(np.diff(uu[:, 1])).sum(), full=20, zero=60, unit="m/s²"),
        Goal("speed error", speed_error.max(), full=0.1, zero=2, unit="m/s"),
    )


def check_own_lap(student, wheelbase, speed, radius=15, offset=0.5):
    track = Track(radius=radius)
    checked_gains(student, wheelbase, speed)
    check_lap(student.run_lap(Car(wheelbase), track, speed, offset), track, speed)


@pytest.mark.question("any_car")
@pytest.mark.parametrize("speed", [3, 15])
def test_short_car(student, speed):
    """A wheelbase of 1 m in bends of 15 m: at 3 m/s, then at 15 m/s."""
    check_own_lap(student, 1, speed)


@pytest.mark.question("any_car")
@pytest.mark.parametrize("speed", [3, 15])
def test_long_car(student, speed):
    """A wheelbase of 5 m in bends of 15 m: at 3 m/s, then at 15 m/s."""
    check_own_lap(student, 5, speed)


@pytest.mark.question("any_car")
def test_car_between(student):
    """A wheelbase of 2.7 m at 10 m/s in bends of 30 m, starting to the right of the line."""
    check_own_lap(student, 2.7, 10, radius=30, offset=-0.5)
