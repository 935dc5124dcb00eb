import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st
from messages import naming
from numpy.testing import assert_allclose

from irlc import Box, ControlEnv
from irlc.control import is_admissible, trajectory_cost, violations
from irlc.problems.car import Car, Track
from irlc.problems.cart_pole import CartPole
from irlc.problems.double_integrator import DoubleIntegrator
from irlc.problems.mars import MarsLander
from irlc.problems.oscillator import HarmonicOscillator
from irlc.problems.pendulum import Pendulum

MODELS = [Pendulum(), HarmonicOscillator(), DoubleIntegrator(), CartPole(), Car(), MarsLander()]


def test_the_holding_torque_holds_but_is_beyond_the_motor():
    torque = -13.887577182503794
    assert_allclose(Pendulum().f([np.pi / 4, 0], [torque]), 0, atol=1e-12)
    assert Pendulum().simulate([np.pi / 4, 0], lambda x, t: torque, 0, 1).xx[-1, 0] > 2


@settings(max_examples=20)
@given(st.lists(st.floats(-2, 2), min_size=4, max_size=4), st.floats(-5, 5))
@pytest.mark.parametrize("model", [Pendulum(1.5, 0.7), HarmonicOscillator(3, 2), CartPole(2, 0.6, 0.8)])
def test_a_constant_push_adds_its_work_to_the_energy(model, state, push):
    xx, _, _ = model.simulate(state[: model.state_size], lambda x, t: push, 0, 2, N=10)
    assert_allclose(model.energy(xx) - model.energy(xx[0]), push * (xx[:, 0] - xx[0, 0]), atol=1e-6)


def test_the_lander_obeys_the_rocket_equation():
    lander = MarsLander()
    end = lander.simulate(lander.x0, lambda x, t: [11000, 0.3], 0, 20).xx[-1]
    gain = 2200 * np.log(1900 / 1800)
    assert_allclose(end[2:], [40 + gain * np.sin(0.3), -60 + gain * np.cos(0.3) - 3.71 * 20, 300])


def test_the_car_circles_to_the_left():
    radius = 2.5 / np.tan(0.2)
    end = Car().simulate([0, 0, 0, 5], lambda x, t: [0.2, 0.5], 0, np.pi * radius / 5).xx[-1]
    assert_allclose(end, [0, 2 * radius, np.pi, 5], atol=1e-7)


@given(st.floats(-3, 3))
def test_the_tracks_lines_lie_at_their_offsets(offset):
    assert_allclose(Track().offset(Track().line(offset)), offset, atol=1e-12)


def test_the_tracks_length_and_side():
    assert Track().length == pytest.approx(
        np.linalg.norm(np.diff(Track().line(), axis=0), axis=1).sum(), rel=1e-3
    )
    assert Track().offset([20, 1, 0, 0]) == 1


@pytest.mark.parametrize(
    "make", [lambda: Pendulum(m=0), lambda: Car(max_steering=2), lambda: Track(radius=np.nan)]
)
def test_impossible_parameters_are_refused(make):
    with pytest.raises(ValueError, match="must be"):
        make()


def test_the_lectures_special_costs():
    tt = np.linspace(1, 3, 201)
    circle = np.column_stack([np.cos(tt), np.sin(tt)]), np.ones((201, 1)), tt
    assert trajectory_cost(DoubleIntegrator(), circle) == pytest.approx(2)
    assert trajectory_cost(HarmonicOscillator(), circle) == pytest.approx(4)
    burn = MarsLander().simulate(MarsLander().x0, lambda x, t: [11000, 0], 0, 20)
    assert trajectory_cost(MarsLander(), burn) == pytest.approx(100)


def test_violations_name_each_bound_and_its_excess():
    model = DoubleIntegrator(max_speed=0.75)
    wild = [[1.5, 0], [0.5, -1], [0, 0.125]], [[-3], [0], [1]], [-1, 0, 1]
    assert violations(model, wild) == {"x": 0.25, "u": 2, "x0": 0.5, "xF": 0.125, "t0": 1}
    assert is_admissible(model, wild, tolerance=2)
    assert violations(Pendulum(), ([[np.pi, 0], [0, 0]], [[0], [0]], [0, 5])) == {"tF": 1}


@pytest.mark.parametrize(
    ("path", "message"),
    [
        (([[1, 0], [0, 0]], [[0]], [0, 1]), naming("uu", "shape")),
        (([[1, 0], [0, 0]], [[0], [0]], [1, 0]), "increasing"),
        (([[1, 0], [0, np.nan]], [[0], [0]], [0, 1]), "NaN"),
    ],
)
def test_a_malformed_trajectory_is_never_called_admissible(path, message):
    with pytest.raises(ValueError, match=message):
        is_admissible(DoubleIntegrator(), path)


@pytest.mark.filterwarnings("ignore:.*Box (action|observation)")  # advice for neural networks
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_every_model_is_a_valid_environment(model):
    check_env(pickle.loads(pickle.dumps(ControlEnv(model, 0.05))), skip_render_check=True)


@pytest.mark.parametrize(("model", "u"), [(Pendulum(), [30.0]), (MarsLander(), [9000.0, 0.1])])
@pytest.mark.parametrize(("tF", "steps"), [(0.9, 3), (1.0, 4)])
def test_an_episodes_rewards_add_up_to_minus_the_cost(model, u, tF, steps):
    env = ControlEnv(model, 0.3, tF)
    x0, _ = env.reset(seed=0)
    xx, rewards, terminated, truncated, infos = zip(*(env.step(u) for _ in range(steps)), strict=True)
    path = model.simulate(x0, lambda x, t: u, 0, tF)
    assert_allclose(xx[-1], path.xx[-1], atol=1e-7)
    assert sum(rewards) == pytest.approx(-trajectory_cost(model, path))
    assert (terminated, any(truncated), infos[-1]["t"]) == ((False,) * (steps - 1) + (True,), False, tF)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(u)


def test_starts_are_drawn_from_the_bound_and_follow_the_seed():
    class Anywhere(Pendulum):
        def x0_bound(self):
            return Box([1, 0], [2, 0])

    starts = [ControlEnv(Anywhere(), 0.1).reset(seed=seed)[0] for seed in (1, 1, 2)]
    assert starts[0][0] == starts[1][0] != starts[2][0]
    assert all(Anywhere().x0_bound().contains(x0) for x0 in starts)


def test_leaving_the_state_bound_is_reported():
    env = ControlEnv(DoubleIntegrator(max_speed=1.5), 1)
    env.reset()
    assert [env.step([1])[4]["in_bounds"] for _ in range(2)] == [True, False]


def test_run_asks_the_controller_once_per_step():
    answers = iter([5, -0.5])
    xx, uu, tt = ControlEnv(DoubleIntegrator(), 1, tF=2).run(lambda x, t: next(answers), x0=[0, 0])
    assert_allclose(xx, [[0, 0], [0.5, 1], [1.25, 0.5]], atol=1e-9)
    assert (uu.tolist(), tt.tolist()) == ([[1], [-0.5], [-0.5]], [0, 1, 2])
    with pytest.raises(ValueError, match="never end"):
        ControlEnv(DoubleIntegrator(), 1).run(lambda x, t: 0)
