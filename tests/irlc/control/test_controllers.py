import numpy as np
import pytest
from messages import naming
from numpy.testing import assert_allclose

from irlc import ControlEnv, Sampled, SampledController
from irlc.control import (
    MPC,
    PID,
    continuous_lqr,
    discretise_exactly,
    finite_horizon_lqr,
    linearise,
    simulate_fixed_step,
)
from irlc.problems.oscillator import HarmonicOscillator

SPRING, DT, X0, Q = HarmonicOscillator(tF=3), 0.3, [1.0, 0.0], np.eye(2)
SLOPE = linearise(SPRING, [0, 0], [0])
A, B, _ = discretise_exactly(*SLOPE, dt=DT)

CONTROLLERS = {
    "lqr": lambda: finite_horizon_lqr(A, B, Q, 1, 10, dt=DT),
    "mpc": lambda: MPC(A, B, Q, 1, 5, u_bound=(-0.3, 0.3), dt=DT),
    "pid": lambda: PID(1, 0.5, 1, dt=DT, target=0.2),
    "pid of a sum": lambda: PID(1, 0.5, dt=DT, measure=sum),
    "function": lambda: Sampled(lambda x, t: np.sin(t) - x[1], DT),
}


def by_hand(controller):
    xx = [np.array(X0)]
    for k in range(10):
        xx.append(A @ xx[-1] + B @ np.ravel(controller.control(xx[-1], k)))
    return np.array(xx)


@pytest.mark.parametrize("make", CONTROLLERS.values(), ids=CONTROLLERS)
def test_a_sampled_controller_gives_the_same_path_wherever_it_runs(make):
    controller, expected = make(), by_hand(make())
    assert_allclose(ControlEnv(SPRING, DT).run(controller).xx, expected, atol=1e-8)
    assert_allclose(ControlEnv(SPRING, DT / 3).run(controller).xx[::3], expected, atol=1e-8)
    assert_allclose(SPRING.simulate(X0, controller, 0, 3).xx[::50], expected, atol=1e-8)
    assert_allclose(SPRING.simulate(X0, controller, 0, 3, N=7).xx[-1], expected[-1], atol=1e-8)
    assert_allclose(simulate_fixed_step(SPRING, X0, controller, 0, 3, 100).xx[::10], expected, atol=1e-6)


def test_without_dt_an_environment_takes_a_stage_per_step_and_simulate_asks_for_it():
    solution = finite_horizon_lqr(A, B, Q, 1, 10)
    assert_allclose(ControlEnv(SPRING, DT).run(solution).xx, solution.plan(X0).xx, atol=1e-8)
    with pytest.raises(ValueError, match="dt="):
        SPRING.simulate(X0, solution, 0, 3)


def test_state_feedback_needs_no_dt():
    regulator, mpc = continuous_lqr(SLOPE.A, SLOPE.B, Q, 1), MPC(A, B, Q, 1, 5)
    for controller, K in ((regulator, regulator.K), (mpc, finite_horizon_lqr(A, B, Q, 1, 5).K[0])):
        xx, uu, _ = SPRING.simulate(X0, controller, 0, 3)
        assert_allclose(uu, -xx @ K.T, atol=1e-12)


def test_a_run_that_starts_within_a_stage_joins_the_controllers_clock():
    class Counting(SampledController):
        dt, t0 = 0.5, 1.0

        def control(self, x, k):
            return k

    assert SPRING.simulate(X0, Counting(), 1.75, 3, N=5).uu.ravel().tolist() == [1, 2, 2, 3, 3, 3]


@pytest.mark.parametrize(
    ("run", "error", "message"),
    [
        (lambda lqr: ControlEnv(SPRING, DT).run(lqr.control), TypeError, naming("solution", "`control`")),
        (lambda lqr: SPRING.simulate(X0, lqr.control, 0, 3), TypeError, naming("solution", "`control`")),
        (lambda lqr: SPRING.simulate(X0, lqr, 0, 4), ValueError, "stages 0 to 9"),
        (lambda lqr: ControlEnv(SPRING, 0.2).run(lqr), ValueError, "falls between"),
        (lambda lqr: ControlEnv(SPRING, DT).run(PID(1, dt=DT, measure=2)), ValueError, "2 entries"),
    ],
)
def test_a_controller_that_does_not_fit_is_named(run, error, message):
    with pytest.raises(error, match=message):
        run(CONTROLLERS["lqr"]())
