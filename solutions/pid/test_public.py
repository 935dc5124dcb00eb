from functools import partial

import numpy as np
import pytest

import grader
from irlc import ControlEnv
from irlc.problems.car import Car, Track

BLOCK = np.array([[0.0, 1.0], [0.0, 0.0]]), np.array([[0.0], [1.0]])
SAMPLED_BLOCK = np.array([[1.0, 0.5], [0.0, 1.0]]), np.array([[0.125], [0.5]])
EXAMPLE = [(1.0, 3.0), (2.0, 3.0), (2.0, 6.0)]  # (y, target)


assert_close = partial(grader.assert_close, rtol=1e-9, atol=1e-12)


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
def test_growth_example(student):
    """The sheet's example, whose eigenvalues are complex."""
    assert student.loop_growth(*SAMPLED_BLOCK, np.array([[4.0, 2.0]])) == pytest.approx(np.sqrt(0.5))


@pytest.mark.question("sampled")
def test_growth_with_two_controls(student):
    """Two crossed controls leave a loop whose eigenvalues are -2 and 0.5."""
    crossed, K = np.array([[0.0, 1.0], [1.0, 0.0]]), np.array([[0.0, 0.5], [3.0, 0.0]])
    assert student.loop_growth(np.eye(2), crossed, K) == pytest.approx(2)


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


@pytest.mark.question("anti_windup")
def test_limited_example(student):
    """The sheet's example."""
    assert_close(controls(student.LimitedPID(2, 1, 0.5, 0.5, -4, 4), EXAMPLE), [4, 1.5, 4])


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


@pytest.mark.question("tuning")
@pytest.mark.parametrize(("system", "gains"), [((2, 1, 4, 3), (50, 54, 17)), ((0.5, 0, 0, 2), (6, 4, 3))])
def test_poles(student, system, gains):
    """The sheet's example, and a free mass."""
    assert_close(student.place_poles(*system), gains)


@pytest.mark.question("driver")
def test_driver_example(student):
    """The sheet's example, on the first straight."""
    x = np.array([10, 0.5, 0, 8])
    assert_close(student.drive(x, Track(), 10.0, Proportional(0.2), Proportional(1)), [-0.1, 2])


@pytest.mark.question("driver")
def test_driver_in_a_bend(student):
    """In a bend, 1 m right of the line, each controller is stepped once with its measurement and target."""
    steering, throttle = Proportional(0.8), Proportional(2)
    assert_close(
        student.drive(np.array([56, 15, np.pi / 2, 12]), Track(), 10.0, steering, throttle), [0.8, -4]
    )
    assert_close(steering.calls, [(-1, 0)])
    assert_close(throttle.calls, [(12, 10)])


@pytest.mark.question("lap")
@pytest.mark.parametrize(("wheelbase", "speed"), [(2, 6), (2, 14), (3.5, 6), (3.5, 14)])
def test_lap(student, wheelbase, speed):
    """A lap with your gains, LimitedPID and driver, for a short and a long car, each slow and then fast."""
    track, gains = Track(radius=15), student.car_gains(wheelbase, speed)
    assert np.shape(gains) == (2, 3) and np.min(gains) >= 0, (
        "car_gains must return two triples, none negative"
    )
    steering, throttle = (
        student.LimitedPID(*gains[0], 0.05, -0.5, 0.5),
        student.LimitedPID(*gains[1], 0.05, -3, 3),
    )
    env = ControlEnv(Car(wheelbase), 0.05, tF=track.length / speed)
    xx, uu, _ = env.run(
        lambda x, t: student.drive(x, track, speed, steering, throttle), [0, 0.5, 0, 0.8 * speed]
    )
    offset, travel = np.abs(track.offset(xx)), np.abs(np.diff(uu[:, 0])).sum()
    speed_error = np.abs(xx[len(xx) // 2 :, 3] - speed).max()
    car = f"with L = {wheelbase} m at {speed} m/s"
    assert offset.max() <= 1, f"{car}, the car strays {offset.max():.2f} m from the line"
    assert offset.mean() <= 0.2, f"{car}, the mean offset is {offset.mean():.3f} m"
    assert travel <= 5, f"{car}, the wheel turns {travel:.2f} rad in all"
    assert speed_error <= 0.1, f"{car}, the speed is off by {speed_error:.3f} m/s"
