import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
import sympy as sym
from hypothesis import given
from hypothesis import strategies as st
from messages import naming
from numpy.testing import assert_allclose

import irlc
import irlc.control
from irlc import Box, ControlEnv, ControlModel, MinimumTime, SymbolicQRCost
from irlc.control import PID, trajectory_cost
from irlc.models.errors import ConvergenceError
from irlc.problems.double_integrator import DoubleIntegrator
from irlc.problems.oscillator import HarmonicOscillator
from irlc.problems.pendulum import Pendulum


class BasicPendulumModel(ControlModel):
    """The lecture's model, with the interface that its listing uses."""

    def sym_f(self, x, u, t=None):
        g, l, m = 9.82, 1, 2
        return [x[1], g / l * sym.sin(x[0]) + 1 / (m * l**2) * u[0]]

    def get_cost(self):
        return SymbolicQRCost(Q=np.eye(2), R=np.eye(1))

    def u_bound(self):
        return Box(np.asarray([-10]), np.asarray([10]))

    def x0_bound(self):
        return Box(np.asarray([np.pi, 0]), np.asarray([np.pi, 0]))


def with_dynamics(f):
    class Model(BasicPendulumModel):
        def sym_f(self, x, u, t=None):
            return f(x, u, t)

    return Model()


def rocking(x, t):
    return [3 * np.sin(2 * t)]


def idle(x, t):
    return [0]


# The expected values come from Taylor integration at 20 digits.
@pytest.mark.parametrize(
    ("model", "end", "cost"),
    [
        (BasicPendulumModel(), [3.450477305901773, -0.2607894471033024], 73.41504705181671),
        (Pendulum(m=0.8), [3.855202635612099, 1.989710854039126], 85.23025785857966),
    ],
)
def test_the_lectures_simulation(model, end, cost):
    xx, uu, tt = model.simulate(model.x0_bound().low, rocking, t0=0, tF=10)
    assert_allclose(xx[-1], end, atol=1e-8, rtol=0)
    assert_allclose(uu[:, 0], 3 * np.sin(2 * tt))
    assert trajectory_cost(model, (xx, uu, tt)) == pytest.approx(cost, rel=1e-7)


@given(st.floats(-3, 3), st.floats(-3, 3), st.floats(-50, 50), st.floats(0.01, 30))
def test_the_spring_follows_its_closed_form(p, v, t0, duration):
    xx, _, tt = HarmonicOscillator(k=8, m=2).simulate([p, v], idle, t0, t0 + duration, N=20)
    assert_allclose(xx[:, 0], p * np.cos(2 * (tt - t0)) + v / 2 * np.sin(2 * (tt - t0)), atol=1e-6)


def test_controls_are_clipped_and_reported_as_applied():
    xx, uu, _ = DoubleIntegrator().simulate([0, 0], lambda x, t: 5 if t < 1 else -5, 0, 2)
    assert_allclose(xx[-1], [1, 0], atol=1e-8)
    assert set(uu[:, 0]) == {1, -1}


def test_a_short_push_on_a_system_at_rest_is_felt():
    xx, _, _ = DoubleIntegrator().simulate([0, 0], lambda x, t: [7 < t < 7.03], 0, 10)
    assert xx[-1, 1] == pytest.approx(0.03, abs=1e-8)


def test_the_policy_is_never_asked_about_times_outside_the_run():
    times = []
    Pendulum().simulate([1, 0], lambda x, t: times.append(t) or [0], 1, 2, N=3)
    assert (min(times), max(times)) == (1, 2)


def test_a_policy_may_write_to_its_argument_and_reuse_its_result():
    buffer = np.zeros(1)

    def untidy(x, t):
        x[0] -= np.pi
        buffer[0] = -x[0]
        return buffer

    tidy = Pendulum().simulate([2, 0], lambda x, t: [np.pi - x[0]], 0, 2)
    assert_allclose(np.hstack(Pendulum().simulate([2, 0], untidy, 0, 2)[:2]), np.hstack(tidy[:2]), atol=1e-9)


def test_a_policy_that_itself_simulates_is_sent_to_the_environment():
    def predicting(x, t):
        return -DoubleIntegrator().simulate(x, idle, 0, 1, N=1).xx[-1, 0]

    with pytest.raises(RuntimeError, match="ControlEnv"):
        Pendulum().simulate([3, 0], predicting, 0, 0.2)
    env = ControlEnv(Pendulum(), 0.1, tF=0.3)
    assert_allclose(env.run(predicting).xx, env.run(lambda x, t: -x.sum()).xx, atol=1e-8)


def test_a_stiff_system():
    xx, _, _ = with_dynamics(lambda x, u, t: [-1e7 * (x[0] - x[1]), -x[1]]).simulate([0, 1], idle, 0, 1)
    assert_allclose(xx[-1], np.exp(-1), atol=1e-6)


def test_a_changed_model_runs_on_its_new_equations():
    model = Pendulum()
    assert model.f([0, 0], [2])[1] == 1
    model.m = 4
    assert model.f([0, 0], [2])[1] == 0.5
    assert pickle.loads(pickle.dumps(model)).f([0, 0], [2])[1] == 0.5


@pytest.mark.parametrize(
    "f",
    [
        lambda x, u, t: np.array([[0, 1], [-2, 0]]) @ x + np.array([[0], [1]]) @ u,
        lambda x, u, t: sym.Matrix([[0, 1], [-2, 0]]) * sym.Matrix(x) + sym.Matrix([0, u[0]]),
        lambda x, u, t: (x[1], u[0] - 2 * x[0]),
    ],
)
def test_dynamics_may_be_an_array_a_matrix_or_a_tuple(f):
    assert with_dynamics(f).f([1, 2], [3]).tolist() == [2, 1]


def test_kinks_and_constants_keep_their_values_at_one_point_and_at_many():
    model = with_dynamics(
        lambda x, u, t: [np.pi, sym.Max(x[0], 0) + sym.Piecewise((abs(u[0]), t < 1), (0, True))]
    )
    assert model.f([-1, 0], [-2]).tolist() == [np.pi, 2]
    assert model.f([[-1, 0], [3, 0]], [-2], [0, 2]).tolist() == [[np.pi, 2], [np.pi, 3]]
    assert_allclose(model.simulate([0, 0], lambda x, t: -2, 0, 2).xx[-1], [2 * np.pi, 2 * np.pi + 2])


@pytest.mark.parametrize(
    ("f", "error", "message"),
    [
        (lambda x, u, t: [x[1]], ValueError, "must return 2 expression"),
        (lambda x, u, t: None, ValueError, "must return 2 expression"),
        (lambda x, u, t: [x[1], sym.Symbol("mass")], ValueError, "no value: mass"),
        (lambda x, u, t: [x[1], np.sin(x[0])], TypeError, naming("sym.sin", "np.sin")),
        (lambda x, u, t: [x[1], 1 if x[0] > 0 else 0], TypeError, "Piecewise"),
        (lambda x, u, t: [x[0] ** 2, 0], ConvergenceError, naming("state", "grows")),
        (lambda x, u, t: [-1, sym.sqrt(x[0])], ValueError, "domain"),
        (lambda x, u, t: [-1, x[0] ** 0.5], ValueError, "domain"),
    ],
)
def test_faulty_dynamics_are_named(f, error, message):
    with pytest.raises(error, match=message):
        with_dynamics(f).simulate([1, 0], idle, 0, 2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x0": [1, 2, 3]}, naming("x0", "(2,)")),
        ({"x0": [np.nan, 0]}, naming("x0", "finite")),
        ({"policy": lambda x, t: [1, 2]}, naming("policy", "(1,)")),
        ({"policy": lambda x, t: None}, naming("policy", "finite")),
        ({"tF": 0}, naming("tF", "positive")),
        ({"tF": np.inf}, naming("tF", "inf")),
        ({"N": 0}, naming("N", 0)),
        ({"N": 10**9}, naming("N", 10**9)),
        ({"tolerance": 0}, "tolerance"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        Pendulum().simulate(**{"x0": [1, 0], "policy": idle, "t0": 0, "tF": 1} | change)


def test_policies_with_memory_or_noise_are_refused():
    pid, rng = PID(1, 1, dt=0.1), np.random.default_rng(0)
    for policy in (lambda x, t: pid.step(x[0]), lambda x, t: rng.normal()):
        with pytest.raises(ValueError, match="ControlEnv"):
            Pendulum().simulate([1, 0], policy, 0, 1)


@pytest.mark.parametrize("policy", [lambda x, t: -np.sign(x[0] + x[1]), lambda x, t: np.nan if t > 1 else 0])
def test_chatter_and_nan_raise(policy):
    with pytest.raises(ConvergenceError):
        DoubleIntegrator().simulate([1, 0], policy, 0, 5)


def test_box_is_gymnasiums_in_double_precision():
    box = Box([np.pi, -np.inf], 4)
    assert isinstance(box, gymnasium.spaces.Box)
    assert (box.low.tolist(), box.high.tolist()) == ([np.pi, -np.inf], [4, 4])
    assert box.contains(np.array([np.pi, 0]))
    with pytest.raises(ValueError, match="less than or equal"):
        Box([1], [0])


def test_a_bound_of_the_wrong_size_is_named():
    class Model(BasicPendulumModel):
        def xF_bound(self):
            return Box.point(0)

    with pytest.raises(ValueError, match=naming("xF_bound", "(2,)")):
        Model().bounds()


def test_quadratic_costs_with_targets_add_to_others():
    class Model(BasicPendulumModel):
        def get_cost(self):
            return (
                SymbolicQRCost([[2, 1], [1, 4]], 6, 2 * np.eye(2), x_target=[1, 0], u_target=1)
                + MinimumTime()
            )

    assert Model().c([2, 3], [3]) == (2 + 2 * 3 + 4 * 9) / 2 + 6 * 4 / 2 + 1
    assert Model().cF(0, 1, [9, 9], [2, 3]) == 1 + 9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"Q": [1, 2]}, naming("Q", "(2, 2)")),
        ({"Q": [[1, 1], [0, 1]]}, naming("Q", "symmetric")),
        ({"R": -1}, naming("R", "semidefinite")),
        ({"QF": np.eye(3)}, "QF must have"),
        ({"x_target": [0]}, "x_target must have"),
        ({"Q": np.eye(3)}, naming("Q", "(3, 3)", "(2, 2)")),
    ],
)
def test_bad_weights_are_named(arguments, message):
    class Model(BasicPendulumModel):
        def get_cost(self):
            return SymbolicQRCost(**{"Q": np.eye(2), "R": 1} | arguments)

    with pytest.raises(ValueError, match=message):
        Model().running_cost()


@pytest.mark.parametrize("package", [irlc, irlc.control])
def test_every_export_exists(package):
    assert all(hasattr(package, name) and name in dir(package) for name in package.__all__)
    assert not hasattr(package, "no_such_name")


def test_heavy_libraries_load_only_when_used():
    program = """
import sys
from irlc.control import PID
assert not {"sympy", "matplotlib", "casadi", "gymnasium"} & set(sys.modules)
from irlc import *
from irlc.control import *
assert not {"matplotlib", "casadi"} & set(sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("x0", [[1, 0], [0, 2e-311]])
def test_a_state_may_die_out_completely(x0):
    xx, _, _ = HarmonicOscillator().simulate(x0, lambda x, t: [-100 * x[0] - 20 * x[1]], 0, 100, N=5000)
    assert abs(xx[-1]).max() < 1e-12
