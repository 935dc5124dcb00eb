import pickle

import control
import numpy as np
import pytest
import sympy as sym
from hypothesis import given, settings
from hypothesis import strategies as st
from messages import naming
from numpy.testing import assert_allclose

from irlc.control import (
    DiscreteModel,
    discretise_exactly,
    euler_step,
    linearise,
    rk4_step,
    simulate_fixed_step,
)
from irlc.models.errors import ConvergenceError
from irlc.problems.car import Car
from irlc.problems.cart_pole import CartPole
from irlc.problems.oscillator import HarmonicOscillator
from irlc.problems.pendulum import Pendulum


class Shaken(Pendulum):
    """Time-varying, with a kink."""

    def sym_f(self, x, u, t=None):
        return [x[1], sym.cos(3 * t) * sym.sin(x[0]) + t * u[0] ** 2 - x[1] * abs(x[1])]


@pytest.mark.parametrize(
    ("step", "N", "end"),
    [
        (euler_step, 100, [10.677175728805896, 6.885060432355552]),
        (euler_step, 1000, [3.5068915125887687, -0.542802787179472]),
        (rk4_step, 100, [3.4508176405131343, -0.2600164089718269]),
        (rk4_step, 200, [3.4505007407852823, -0.26074948439077933]),
    ],
)
def test_the_forced_pendulum(step, N, end):
    xx, _, _ = simulate_fixed_step(Pendulum(), [np.pi, 0], lambda x, t: 3 * np.sin(2 * t), 0, 10, N, step)
    assert_allclose(xx[-1], end, atol=1e-9, rtol=0)


@settings(max_examples=25)
@given(st.floats(0.01, 3))
def test_the_springs_energy_grows_by_the_known_factors(z):
    spring = HarmonicOscillator(k=2, m=0.5)
    for step, factor in ((euler_step, 1 + z**2), (rk4_step, 1 - z**6 / 72 + z**8 / 576)):
        xx, _, _ = simulate_fixed_step(spring, [1, 0], lambda x, t: 0, 0, 5 * z / 2, 5, step)
        assert_allclose(spring.energy(xx), factor ** np.arange(6))


@pytest.mark.parametrize(("step", "order"), [(euler_step, 1), (rk4_step, 4)])
def test_the_order_survives_feedback(step, order):
    problem = ([1, 0], lambda x, t: np.sin(t) - 2 * x[1], 0.5, 1.5)
    exact = Pendulum().simulate(*problem).xx[-1]
    coarse, fine = (
        np.linalg.norm(simulate_fixed_step(Pendulum(), *problem, N, step).xx[-1] - exact) for N in (50, 100)
    )
    assert np.log2(coarse / fine) == pytest.approx(order, abs=0.1)


def test_steps_that_blow_up_raise():
    with pytest.raises(ConvergenceError, match="larger N"):
        simulate_fixed_step(HarmonicOscillator(k=1e60), [1, 0], lambda x, t: 0, 0, 10, 10)


@settings(max_examples=25)
@given(st.integers(1, 5), st.integers(1, 3), st.floats(0.01, 2), st.integers(0, 1000))
def test_exact_discretisation_agrees_with_python_control(n, d, dt, seed):
    A, B, c = np.hsplit(np.random.default_rng(seed).normal(size=(n, n + d + 1)), [n, n + d])
    A[:, 0] = 0
    theirs = control.c2d(control.ss(A, np.hstack([B, c]), np.eye(n), 0), dt)
    assert_allclose(
        np.column_stack(discretise_exactly(A, B, c[:, 0], dt=dt)), np.hstack([theirs.A, theirs.B]), atol=1e-10
    )


def test_the_pendulums_linearisation():
    A, B, c = linearise(Pendulum(m=2, l=0.5), [np.pi / 3, 1], [4])
    assert_allclose(A, [[0, 1], [9.82, 0]])
    assert_allclose(B, [[0], [2]])
    assert_allclose(c, [0, 19.64 * np.sin(np.pi / 3) - 9.82 * np.pi / 3], atol=1e-14)


@pytest.mark.parametrize("step", [euler_step, rk4_step])
@pytest.mark.parametrize("model", [Shaken(), CartPole(), Car()], ids=lambda model: type(model).__name__)
def test_a_discrete_models_derivatives_match_differences(model, step):
    discrete, rng, f = DiscreteModel(model, 0.1, step), np.random.default_rng(0), model.f
    n = discrete.n
    zz, tt = rng.uniform(0.3, 1, (3, n + discrete.m)), rng.uniform(0, 2, 3)

    def expand(zz):
        return discrete.expand(zz[:, :n], zz[:, n:], tt)

    value, jacobian, hessians = expand(zz)
    assert_allclose(value, step(lambda x, s: f(x, zz[:, n:], tt + s), zz[:, :n], 0, 0.1))
    assert_allclose(value[0], discrete.f(zz[0, :n], zz[0, n:], tt[0]))
    for i, nudge in enumerate(1e-6 * np.eye(zz.shape[1])):
        above, below = expand(zz + nudge), expand(zz - nudge)
        assert_allclose(jacobian[..., i], (above[0] - below[0]) / 2e-6, atol=1e-7)
        assert_allclose(hessians[..., i], (above[1] - below[1]) / 2e-6, atol=1e-7)
    A, B, c = discrete.linearise(zz[0, :n], zz[0, n:], tt[0])
    assert_allclose(np.hstack([A, B]), jacobian[0])
    assert_allclose(A @ zz[0, :n] + B @ zz[0, n:] + c, value[0])


def test_a_discrete_model_can_be_sent_to_another_process():
    discrete = DiscreteModel(Pendulum(), 0.1)
    assert_allclose(pickle.loads(pickle.dumps(discrete)).f([1, 2], [3]), discrete.f([1, 2], [3]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: DiscreteModel(Pendulum(), 0), naming("dt", "positive")),
        (lambda: DiscreteModel(Pendulum(), 0.1).f([1], [0]), naming("x", "shape")),
        (lambda: DiscreteModel(Pendulum(), 0.1).linearise([1], [0]), naming("x", "shape")),
        (lambda: linearise(Pendulum(), [0, 0], [0, 0]), naming("values", "(2,)")),
        (lambda: linearise(Pendulum(), [np.nan, 0], [0]), "NaN"),
        (lambda: discretise_exactly(np.eye(2), [0, 1], dt=1), naming("B", "(2, 2)", "(2,)")),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
