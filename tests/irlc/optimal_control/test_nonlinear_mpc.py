import pickle

import numpy as np
import pytest
import sympy as sym
from control_models import Costs, Custom
from numpy.testing import assert_allclose

from irlc import Box, ControlEnv, SymbolicQRCost
from irlc.control import MPC, NonlinearMPC, discretise_exactly, ilqr
from irlc.models.errors import ConvergenceError
from irlc.problems.pendulum import Pendulum

SPEED_LIMIT = Box([-np.inf, -1], [np.inf, 1])
TROLLEY = Custom(
    lambda x, u, t: [x[1], u[0]], SymbolicQRCost(np.eye(2), 0.1, np.eye(2)), [4, 0], 1, 8, SPEED_LIMIT
)


def test_on_a_linear_model_it_equals_linear_mpc():
    A, B, _ = discretise_exactly([[0, 1], [0, 0]], [[0], [1]], dt=0.2)
    linear = MPC(A, B, 0.2 * np.eye(2), 0.02, 15, QN=np.eye(2), u_bound=(-1, 1), x_bound=SPEED_LIMIT)
    mpc, x, rng = NonlinearMPC(TROLLEY, 15, dt=0.2), np.array([4.0, 0]), np.random.default_rng(0)
    for _ in range(40):  # the noise also takes the present state beyond its bound
        u = mpc(x)
        assert_allclose(u, linear(x), atol=1e-4)
        x = A @ x + B @ u + rng.normal(0, 0.02, 2)


def test_it_swings_up_a_heavier_pendulum_and_keeps_it_there():
    # The start is a saddle point, and in the end 1 - cos θ is lost in rounding.
    cost = Costs(lambda x, u, t: 10 * (1 - sym.cos(x[0])) + x[1] ** 2 / 10 + u[0] ** 2 / 100)
    mpc = NonlinearMPC(Custom(Pendulum().sym_f, cost, [np.pi, 0], 10), 25, dt=0.1)
    xx = ControlEnv(Pendulum(m=2.1), 0.1, tF=12).run(mpc).xx
    assert_allclose([np.sin(xx[-1, 0] / 2), xx[-1, 1]], 0, atol=1e-6)


def test_it_previews_a_reference_in_time():
    model = Custom(
        lambda x, u, t: [u[0] - x[0] ** 3],
        Costs(lambda x, u, t: (x[0] - sym.sin(t)) ** 2 + u[0] ** 2 / 1e5),
        [0],
    )
    xx, _, tt = model.simulate([0], NonlinearMPC(model, 10, dt=0.1), 0, 5, N=50)
    assert_allclose(xx[:, 0], np.sin(tt), atol=2e-3)


def test_each_plan_is_ilqrs_but_takes_fewer_iterations():
    model = Custom(Pendulum().sym_f, SymbolicQRCost(np.eye(2), 0.1), [0.5, 0], 12, 1.5, end=Box.point([0, 0]))
    mpc = NonlinearMPC(model, 30, dt=0.05)
    plan = mpc.plan(model.x0)
    for _ in range(5):
        plan = mpc.plan(plan.xx[1] + 0.01)
        afresh = ilqr(model, 30, x0=plan.xx[0])
        assert_allclose(plan.uu, afresh.uu, atol=1e-3)
        assert plan.iterations < afresh.iterations
    assert plan.tt[0] == pytest.approx(0.25)


def test_disturbances_against_a_state_bound_do_not_jam_it():
    def crane(x, u, t):
        return [x[1], u[0], x[3], -(9.82 * sym.sin(x[2]) + u[0] * sym.cos(x[2])) / 3]

    cost, high = SymbolicQRCost(np.eye(4), 1, 100 * np.eye(4), [8, 0, 0, 0]), np.array([99, 99, 0.1, 99])
    mpc = NonlinearMPC(Custom(crane, cost, [0] * 4, 1, states=Box(-high, high)), 30, dt=0.25)
    plan, rng = mpc.plan([0] * 4), np.random.default_rng(0)
    for _ in range(10):
        plan = mpc.plan(plan.xx[1] + rng.normal(0, 0.003, 4))
        assert plan.iterations < 80
        assert abs(plan.xx[1:, 2]).max() < 0.1 + 1e-6


def test_runs_repeat_and_a_copy_goes_on_alike():
    mpc, env = NonlinearMPC(TROLLEY, 10, dt=0.2), ControlEnv(TROLLEY, 0.2, tF=1)
    assert np.array_equal(env.run(mpc).uu, env.run(mpc).uu)
    copy = pickle.loads(pickle.dumps(NonlinearMPC(Pendulum(), 40, dt=0.1)))
    assert_allclose(copy([np.pi, 0]), ilqr(Pendulum(), 40).uu[0])


def test_it_is_still_usable_after_a_state_without_a_plan():
    mpc = NonlinearMPC(TROLLEY, 10, dt=0.2)
    first = mpc([4, 0])
    with pytest.raises(ConvergenceError, match="infeasible"):
        mpc([4, 3])
    assert_allclose(mpc([4, 0]), first)


@pytest.mark.parametrize(
    ("options", "message"), [({"dt": 0}, "dt"), ({"horizon": 0}, "horizon"), ({"guess": [1, 2]}, "guess")]
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        NonlinearMPC(TROLLEY, **{"horizon": 5, "dt": 0.1} | options)
