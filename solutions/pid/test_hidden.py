from itertools import product

import numpy as np
import pytest
from test_public import (
    assert_close,
    check_lap,
    check_largest_ki,
    check_resting_position,
    checked_gains,
    controls,
)

from grader import inplace, lend
from irlc.control import PID, discretise_exactly, euler_step
from irlc.problems.car import Car, Track
from irlc.problems.lap import drive_lap


def euler_matrices(A, B, dt):
    """One step from every unit state and every unit control at once."""
    n, d = B.shape
    x, u = np.vsplit(np.eye(n + d), [n])
    return np.hsplit(euler_step(lambda x, t: A @ x + B @ u, x, 0, dt), [n])


def correct_place_poles(m, b, k, omega):
    _, second, first, constant = (m * np.poly([-omega] * 3)).tolist()
    return first - k, constant, second - b


def check_discretise(student, name, A, B, dt):
    """Gives A and B as they are afterwards."""
    expected = euler_matrices(A, B, dt) if name == "euler" else discretise_exactly(A, B, dt=dt)
    given_A, given_B = A.copy(), B.copy()
    Ad, Bd = getattr(student, f"discretise_{name}")(inplace(given_A), inplace(given_B), dt)
    assert_close(Ad, expected[0])
    assert_close(Bd, expected[1])
    return np.hstack([given_A, given_B])


@pytest.mark.question("discretise")
@pytest.mark.parametrize(
    ("name", "n", "d"),
    [
        pytest.param("euler", 3, 2, marks=pytest.mark.weight(4)),
        pytest.param("exactly", 2, 3, marks=pytest.mark.weight(5)),
    ],
)
def test_discretise(student, rng, name, n, d):
    """Another system by Euler's method, and one exactly."""
    check_discretise(student, name, rng.normal(size=(n, n)), rng.normal(size=(n, d)), rng.uniform(0.4, 0.7))


@pytest.mark.question("discretise")
@pytest.mark.weight(2)
def test_singular(student, rng):
    """A singular A, exactly."""
    A = rng.normal(size=(4, 4)) * [0, 1, 1, 1]
    check_discretise(student, "exactly", A, rng.normal(size=(4, 1)), rng.uniform(0.4, 0.7))


@pytest.mark.question("discretise")
def test_discretise_integers(student, rng):
    """Both methods, where A, B or both hold integers."""
    A, B = np.triu(rng.integers(-3, 0, (3, 3))), rng.integers(1, 4, (3, 2))
    for name, (a, b) in product(("euler", "exactly"), ((1, 0.7), (0.7, 1), (1, 1))):
        check_discretise(student, name, a * A, b * B, rng.uniform(0.35, 0.45))


@pytest.mark.question("discretise")
def test_keeps_matrices(student, rng):
    """Both methods are right, and leave A and B as they are."""
    A, B = rng.normal(size=(2, 2)), rng.normal(size=(2, 1))
    for name in ("euler", "exactly"):
        assert_close(check_discretise(student, name, A, B, 0.3), np.hstack([A, B]))


def run_both(student, rng, x0, d, N=4, has_memory=False):
    """The student's (xx, uu) and the right ones."""
    n = len(x0)
    Ad, Bd, K = (rng.normal(size=shape) / 2 for shape in ((n, n), (n, d), (d, n)))
    calls = []

    def controller(x):
        calls.append(x)
        return np.tanh(K @ x) + (len(calls) if has_memory else 1)

    xx, uu = [x0], []
    for _ in range(N):
        uu.append(controller(xx[-1]))
        xx.append(Ad @ xx[-1] + Bd @ uu[-1])
    calls.clear()
    actual = student.run_sampled(Ad, Bd, x0, controller, N)
    assert len(calls) == N or not has_memory, "the controller must be called exactly once per step"
    return actual, (np.array(xx), np.array(uu))


def check_inner_states(actual, expected):
    """The ends and the shapes have a test of their own, so that a slip there costs only that one."""
    (xx, _), (right, _) = actual, expected
    if np.shape(xx) == right.T.shape:
        xx = np.transpose(xx)
    lacks_start = len(xx) < len(right) and not np.allclose(xx[0], right[0], atol=1e-4)
    assert_close(xx[0 if lacks_start else 1 :][: len(right) - 2], right[1:-1], np.abs(right).max())


@pytest.mark.question("sampled")
@pytest.mark.weight(3)
@pytest.mark.parametrize(("n", "d", "has_memory"), [(2, 1, False), (3, 2, True)])
def test_run_sampled(student, rng, n, d, has_memory):
    """The states along the way, under a controller without memory and under one with it."""
    check_inner_states(*run_both(student, rng, rng.normal(size=n), d, has_memory=has_memory))


@pytest.mark.question("sampled")
def test_run_integers(student, rng):
    """The states along the way, from an x0 of integers."""
    check_inner_states(*run_both(student, rng, rng.integers(1, 4, size=3), 1))


@pytest.mark.question("sampled")
@pytest.mark.weight(2)
def test_run_ends(student, rng):
    """The states and the controls in full, with their first and last rows and their shapes."""
    for d, N in ((1, 1), (2, 3)):
        (xx, uu), (states, applied) = run_both(student, rng, rng.normal(size=3), d, N)
        assert_close(xx, states)
        assert_close(uu, applied)


@pytest.mark.question("sampled")
@pytest.mark.weight(2)
@pytest.mark.parametrize("angle", [0, 2.0, np.pi])
def test_loop_growth(student, rng, angle):
    """Loops whose largest eigenvalue is positive, complex or negative."""
    radius, cos, sin = rng.uniform(0.6, 1.4), np.cos(angle), np.sin(angle)
    modes = radius * np.array([[0.5, 0, 0], [0, cos, -sin], [0, sin, cos]])
    basis = np.linalg.qr(rng.normal(size=(3, 3))).Q * [1, 2, 3]
    Bd, K = rng.normal(size=(3, 2)), rng.normal(size=(2, 3))
    assert_close(student.loop_growth(basis @ modes @ np.linalg.inv(basis) + Bd @ K, Bd, K), radius)


@pytest.mark.question("sampled")
def test_growth_integers(student, rng):
    """A loop whose Ad and Bd hold integers."""
    gain = rng.uniform(0.1, 0.4)
    Ad, Bd = np.array([[3, 1], [0, 1]]), np.array([[2], [0]])
    assert_close(student.loop_growth(Ad, Bd, np.array([[gain, 1]])), 3 - 2 * gain)


def check_pid(student, rng, terms, yy, targets, first=1):
    """The first control has a test of its own."""
    gains, dt = (rng.uniform(1.5, 3, 3) * terms).tolist(), rng.uniform(0.1, 0.4)
    measurements = list(zip(yy.tolist(), np.resize(targets, len(yy)).tolist(), strict=True))
    expected = controls(PID(*gains, dt=dt), measurements)
    actual = controls(student.PID(*gains, dt), measurements)
    assert_close(actual[first:], expected[first:], np.abs(expected).max())


@pytest.mark.question("pid")
@pytest.mark.weight(3)
@pytest.mark.parametrize("terms", [(1, 1, 0), (1, 0, 1), (1, 1, 1)])
def test_pid(student, rng, terms):
    """PI, PD and PID, with a target that stands still."""
    check_pid(student, rng, terms, rng.normal(size=5), rng.uniform(1, 2))


@pytest.mark.question("pid")
@pytest.mark.weight(4)
def test_target_jumps(student, rng):
    """PID, with a target that jumps."""
    check_pid(student, rng, (1, 1, 1), rng.normal(size=5), rng.normal(size=5))


@pytest.mark.question("pid")
def test_first_and_zero(student, rng):
    """The first control, and measurements that are integers and include a zero."""
    check_pid(student, rng, (1, 1, 1), rng.integers(1, 5, size=4) * [1, 0, -1, 1], 2, first=0)


@pytest.mark.question("pid")
def test_two_controllers(student, rng):
    """Two controllers that take turns do not share their memory."""
    gains, yy = rng.uniform(0.5, 3, (2, 3)).tolist(), rng.normal(size=6).tolist()

    def take_turns(pair):
        return [pair[k % 2].step(y, 1.0) for k, y in enumerate(yy)][2:]

    expected = take_turns([PID(*triple, dt=0.1) for triple in gains])
    assert_close(take_turns([student.PID(*triple, 0.1) for triple in gains]), expected)


# A first measurement that is neither zero nor far from it, so that slips there cost only test_edges.
START = (1e-8, 0.0)


def check_limited(student, gains, dt, u_min, u_max, measurements):
    expected = controls(PID(*gains, dt=dt, u_min=u_min, u_max=u_max), measurements)
    assert_close(controls(student.LimitedPID(*gains, dt, u_min, u_max), measurements), expected)


@pytest.mark.question("anti_windup")
@pytest.mark.weight(2)
def test_within_the_limits(student, rng):
    """Far from its limits, the controller is a plain PID."""
    measurements = [START, *(rng.uniform(1, 2, (4, 2)) * [1, -1]).tolist()]
    check_limited(student, rng.uniform(1.5, 3, 3).tolist(), rng.uniform(0.2, 0.4), -90, 80, measurements)


@pytest.mark.question("anti_windup")
@pytest.mark.weight(4)
@pytest.mark.parametrize(("sign", "u_min", "u_max"), [(1, 0, 2), (-1, -1.5, 3)])
def test_windup(student, rng, sign, u_min, u_max):
    """A PI controller runs into its upper limit and leaves it again, and likewise its lower one."""
    errors = sign * rng.uniform(0.9, 1.1, 7) * [0.1, 0.2, 0.8, 3, 2, 0.1, 0.05]
    gains = rng.uniform(2.5, 3), rng.uniform(1.5, 2), 0
    check_limited(
        student, gains, rng.uniform(0.3, 0.4), u_min, u_max, [(1.0, 1 + e) for e in errors.tolist()]
    )


@pytest.mark.question("anti_windup")
@pytest.mark.weight(3)
def test_sign_of_the_error(student, rng):
    """At each limit, a small error is integrated only if it pulls the output back in."""
    # After each jump D saturates the output, and the repeated measurement then shows the integral.
    yy = np.repeat([2, 1, -1, -2, -1, 1, 2], 2) * rng.uniform(0.1, 0.2)
    check_limited(student, (0.5, 1, 50), 0.5, -2, 3, [START, *((y, 0.0) for y in yy.tolist())])


@pytest.mark.question("anti_windup")
def test_edges(student, rng):
    """The first control, integers, a measurement of zero, and outputs that land exactly on each limit."""
    top = int(rng.integers(4, 9))
    measurements = [(2, 2 + top), (0, -3), (1, 1), (1, 1 - top), (1, 3)]
    check_limited(student, (0, 1, 1), 1, -3, top, measurements)


@pytest.mark.question("tuning")
@pytest.mark.parametrize(("damped", "sprung"), [(0, 0), (1, 0), (1, 1)])
def test_poles(student, rng, damped, sprung):
    """The poles of a free mass, a damped one, and one on a spring."""
    m, b, k, omega = (rng.uniform([1.5, 0.5, 0.5, 3.5], [3, 2, 5, 6]) * [1, damped, sprung, 1]).tolist()
    assert_close(student.place_poles(m, b, k, omega), correct_place_poles(m, b, k, omega))


@pytest.mark.question("resting")
@pytest.mark.parametrize("terms", [(1, 0, 0), (1, 0, 1), (1, 1, 1)])
def test_resting_position(student, rng, terms):
    """Other systems under P, PD and PID control, with floats and with integers."""
    m, b, k, push, target, *gains = rng.uniform(
        [1.5, 1, 1, -3, 2, 5, 0.5, 1], [3, 2, 4, -1, 4, 9, 2, 3]
    ).tolist()
    check_resting_position(student, m, b, k, push, tuple((np.array(gains) * terms).tolist()), target)
    check_resting_position(student, 2, 3, 0, int(rng.integers(1, 7)), tuple(7 * term for term in terms), -2)


@pytest.mark.question("largest_ki")
def test_largest_ki(student, rng):
    """The loop turns unstable where you predict, for other systems, with floats and with integers."""
    check_largest_ki(student, *rng.uniform([1.5, 0.5, 1, 4, 1], [3, 2, 3, 9, 3]).tolist())
    check_largest_ki(student, 11, *rng.integers(1, 5, size=4).tolist())


@pytest.mark.question("driver")
@pytest.mark.weight(4)
@pytest.mark.parametrize("first_point", [10, 70])
def test_driver(student, rng, first_point):
    """Several steps with two full PID controllers, in each bend of another track."""
    track, speed = Track(rng.uniform(20, 60), rng.uniform(15, 30)), rng.uniform(6, 14)
    positions = track.line()[first_point : first_point + 4] + rng.normal(0, 0.5, (4, 2))
    states = np.column_stack([positions, rng.normal(size=4), rng.uniform(5, 15, 4)])
    gains = rng.uniform(0.2, 2, (2, 3)).tolist()
    lent, own = ([PID(*triple, dt=0.05) for triple in gains] for _ in range(2))
    for x in states:
        assert_close(
            student.drive(x, track, speed, *lent), [own[0].step(track.offset(x)), own[1].step(x[3], speed)]
        )


@pytest.mark.question("driver")
def test_driver_integers(student, rng):
    """A state of integers."""
    x, gains = np.array([int(rng.integers(5, 30)), 1, 0, 7]), rng.uniform(0.2, 0.3, 2).tolist()
    assert_close(
        student.drive(x, Track(), 10, *(PID(Kp, dt=0.05) for Kp in gains)), [-gains[0], 3 * gains[1]]
    )


# Gains fail first at the ends of the sheet's ranges. Staying just inside the public tests' laps keeps the
# verdict from depending on the seed, and passes the gains that pass those.
SHORT, LONG, SLOW, FAST, TIGHT = (1, 1.03), (4.9, 5), (3, 3.05), (14.9, 15), (15, 15.2)


@pytest.mark.question("any_car")
@pytest.mark.parametrize(
    ("wheelbases", "speeds"), [*product((SHORT, LONG), (SLOW, FAST)), ((2.4, 3), (8, 12))]
)
def test_lap(student, rng, wheelbases, speeds):
    """Short and long cars, slow and fast, and one in between."""
    lend(student, place_poles=correct_place_poles, largest_ki=lambda m, b, k, Kp, Kd: (b + Kd) * (k + Kp) / m)
    car, speed, track = Car(rng.uniform(*wheelbases)), rng.uniform(*speeds), Track(radius=rng.uniform(*TIGHT))
    steering_gains, throttle_gains = checked_gains(student, car.wheelbase, speed)
    steering = PID(*steering_gains, dt=0.05, u_min=-0.5, u_max=0.5)
    throttle = PID(*throttle_gains, dt=0.05, u_min=-3, u_max=3)

    def driver(x, t):
        return steering.step(float(track.offset(x))), throttle.step(x.item(3), speed)

    check_lap(drive_lap(car, track, speed, driver, offset=rng.uniform(0.4, 0.5)), track, speed)
