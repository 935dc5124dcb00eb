from itertools import product

import numpy as np
import pytest

from grader import assert_close, inplace, lend
from irlc import ControlEnv
from irlc.control import PID, discretise_exactly, euler_step
from irlc.problems.car import Car, Track


def euler_matrices(A, B, dt):
    """One step from every unit state and every unit control at once."""
    n, d = B.shape
    x, u = np.vsplit(np.eye(n + d), [n])
    return np.hsplit(euler_step(lambda x, t: A @ x + B @ u, x, 0, dt), [n])


def controls(controller, measurements):
    return [controller.step(y, target) for y, target in measurements]


def correct_place_poles(m, b, k, omega):
    _, second, first, constant = (m * np.poly([-omega] * 3)).tolist()
    return first - k, constant, second - b


@pytest.mark.question("discretise")
@pytest.mark.parametrize(
    ("name", "n", "d", "singular"),
    [("euler", 3, 2, False), ("euler", 2, 1, True), ("exactly", 2, 3, False), ("exactly", 4, 1, True)],
)
def test_discretise(student, rng, name, n, d, singular):
    """Other systems, some with a singular A, by Euler's method and exactly."""
    A, B, dt = rng.normal(size=(n, n)), rng.normal(size=(n, d)), rng.uniform(0.2, 0.7)
    if singular:
        A[:, 0] = 0
    expected = euler_matrices(A, B, dt) if name == "euler" else discretise_exactly(A, B, dt=dt)
    given_A, given_B = A.copy(), B.copy()
    Ad, Bd = getattr(student, f"discretise_{name}")(inplace(given_A), inplace(given_B), dt)
    assert_close(Ad, expected[0])
    assert_close(Bd, expected[1])
    assert_close(np.hstack([given_A, given_B]), np.hstack([A, B]))


@pytest.mark.question("sampled")
@pytest.mark.parametrize(("n", "d", "N"), [(3, 2, 6), (2, 1, 1)])
def test_run_sampled(student, rng, n, d, N):
    """A controller with memory is called once per step, with the right states."""
    Ad, Bd, K, x0 = (rng.normal(size=shape) for shape in ((n, n), (n, d), (d, n), n))
    seen, answers = [], []

    def controller(x):
        seen.append(np.array(x))
        answers.append(np.tanh(K @ x) + len(seen))
        return answers[-1]

    xx, uu = student.run_sampled(Ad, Bd, x0, controller, N)
    assert len(seen) == N, "the controller must be called exactly once per step"
    assert_close(uu, answers)
    assert_close(xx, [x0, *(Ad @ x + Bd @ u for x, u in zip(seen, answers, strict=True))])
    assert_close(xx[:-1], seen)


@pytest.mark.question("sampled")
@pytest.mark.parametrize("angle", [2.0, np.pi])
def test_loop_growth(student, rng, angle):
    """Loops whose largest eigenvalue is complex, or negative."""
    radius, cos, sin = rng.uniform(0.6, 1.4), np.cos(angle), np.sin(angle)
    modes = radius * np.array([[0.5, 0, 0], [0, cos, -sin], [0, sin, cos]])
    basis = np.linalg.qr(rng.normal(size=(3, 3))).Q * [1, 2, 3]
    Bd, K = rng.normal(size=(3, 2)), rng.normal(size=(2, 3))
    assert student.loop_growth(basis @ modes @ np.linalg.inv(basis) + Bd @ K, Bd, K) == pytest.approx(radius)


@pytest.mark.question("pid")
@pytest.mark.parametrize("terms", [(1, 1, 0), (1, 0, 1), (1, 1, 1)])
def test_pid(student, rng, terms):
    """PI, PD and PID on measurements that include a zero, with a target that jumps."""
    gains, dt = (rng.uniform(0.5, 3, 3) * terms).tolist(), rng.uniform(0.05, 0.4)
    measurements = np.column_stack([rng.normal(size=8), np.repeat(rng.normal(size=2), 4)])
    measurements[2, 0] = 0
    expected = controls(PID(*gains, dt=dt), measurements)
    assert_close(controls(student.PID(*gains, dt), measurements.tolist()), expected)


@pytest.mark.question("pid")
def test_two_controllers(student, rng):
    """Two controllers that take turns do not share their memory."""
    gains, measurements = rng.uniform(0.5, 3, (2, 3)).tolist(), rng.normal(size=(6, 2)).tolist()

    def take_turns(pair):
        return [pair[k % 2].step(y, target) for k, (y, target) in enumerate(measurements)]

    expected = take_turns([PID(*triple, dt=0.1) for triple in gains])
    assert_close(take_turns([student.PID(*triple, 0.1) for triple in gains]), expected)


@pytest.mark.question("anti_windup")
@pytest.mark.parametrize(("Kd", "u_min", "u_max"), [(0, -1, 2), (0, 0, 1.5), (0.4, -2, 1), (0.8, -1.5, 3)])
def test_limited_pid(student, rng, Kd, u_min, u_max):
    """PI and PID controllers that run into both limits and leave them again."""
    gains, dt = (rng.uniform(0.3, 0.8), rng.uniform(1, 2), Kd), rng.uniform(0.2, 0.4)
    # Every measurement comes twice: a jump lets D saturate the output, and the pause shows the integral.
    measurements = np.column_stack([np.repeat(rng.normal(size=30), 2), np.repeat(rng.normal(0, 0.5, 6), 10)])
    measurements[4:6, 0] = 0
    expected = controls(PID(*gains, dt=dt, u_min=u_min, u_max=u_max), measurements)
    assert_close(controls(student.LimitedPID(*gains, dt, u_min, u_max), measurements.tolist()), expected)


@pytest.mark.question("anti_windup")
def test_sign_of_the_error(student, rng):
    """At each limit, a small error is integrated only if it pulls the output back in."""
    # After each jump D saturates the output, and the repeated measurement then shows the integral.
    yy = np.repeat([2, 1, -1, -2, -1, 1, 2], 2) * rng.uniform(0.1, 0.2)
    measurements = [(y, 0.0) for y in yy.tolist()]
    expected = controls(PID(0.5, 1, 50, dt=0.5, u_min=-2, u_max=3), measurements)
    assert_close(controls(student.LimitedPID(0.5, 1, 50, 0.5, -2, 3), measurements), expected)


@pytest.mark.question("tuning")
@pytest.mark.parametrize(("damped", "sprung"), [(0, 0), (1, 0), (1, 1)])
def test_poles(student, rng, damped, sprung):
    """The poles of a free mass, a damped one, and one on a spring."""
    m, b, k, omega = (rng.uniform([1.5, 0.5, 0.5, 3.5], [3, 2, 5, 6]) * [1, damped, sprung, 1]).tolist()
    assert_close(student.place_poles(m, b, k, omega), correct_place_poles(m, b, k, omega))


@pytest.mark.question("driver")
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


# Gains fail first at the ends of the sheet's ranges. Staying just inside the public tests' laps keeps the
# verdict from depending on the seed, and passes the gains that pass those.
SHORT, LONG, SLOW, FAST, TIGHT = (2, 2.05), (3.45, 3.5), (6, 6.1), (13.9, 14), (15, 15.2)


def drive_a_lap(student, wheelbase, speed, radius, offset):
    lend(student, place_poles=correct_place_poles)
    track, gains = Track(radius=radius), np.asarray(student.car_gains(wheelbase, speed), dtype=float)
    assert gains.shape == (2, 3) and gains.min() >= 0, "car_gains must return two triples, none negative"
    steering = PID(*gains[0], dt=0.05, u_min=-0.5, u_max=0.5)
    throttle = PID(*gains[1], dt=0.05, u_min=-3, u_max=3)
    xx, uu, _ = ControlEnv(Car(wheelbase), 0.05, tF=track.length / speed).run(
        lambda x, t: [steering.step(track.offset(x)), throttle.step(x[3], speed)], [0, offset, 0, 0.8 * speed]
    )
    return np.abs(track.offset(xx)), uu[:, 0], xx[:, 3]


@pytest.mark.question("lap")
@pytest.mark.hint(
    "Stay within 1 m of the line and within 0.2 m on average, and turn the wheel at most 5 rad in all."
)
@pytest.mark.parametrize(
    ("wheelbases", "speeds"), [*product((SHORT, LONG), (SLOW, FAST)), ((2.4, 3), (8, 12))]
)
def test_steering(student, rng, wheelbases, speeds):
    """The steering demands, for short and long cars, slow and fast, and for one in between."""
    wheelbase, speed = rng.uniform(*wheelbases), rng.uniform(*speeds)
    offset, steering, _ = drive_a_lap(student, wheelbase, speed, rng.uniform(*TIGHT), rng.uniform(0.4, 0.5))
    assert offset.max() <= 1
    assert offset.mean() <= 0.2
    assert np.abs(np.diff(steering)).sum() <= 5


@pytest.mark.question("lap")
@pytest.mark.hint("The speed must be within 0.1 m/s of its target all through the second half of the run.")
def test_speed(student, rng):
    """The demand on the speed, for another car and track."""
    wheelbase, speed, radius = rng.uniform(2, 3.5), rng.uniform(*FAST), rng.uniform(*TIGHT)
    _, _, speeds = drive_a_lap(student, wheelbase, speed, radius, 0.0)
    assert np.abs(speeds[len(speeds) // 2 :] - speed).max() <= 0.1
