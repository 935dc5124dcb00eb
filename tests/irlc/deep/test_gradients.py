import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from messages import naming
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax

from irlc.models.errors import ConvergenceError
from irlc.models.network import Adam, Network
from irlc.rl.deep import ReplayBuffer, dqn_targets, policy_gradient, softmax, squared_error_gradient


def finite_differences(network, loss, h=1e-6):
    theta, slopes = network.theta.copy(), []
    for step in h * np.eye(len(theta)):
        network.theta = theta + step
        above = loss()
        network.theta = theta - step
        slopes.append((above - loss()) / (2 * h))
    network.theta = theta
    return slopes


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.integers(1, 5), min_size=2, max_size=5), st.integers(1, 6), st.integers(0, 99))
def test_gradients_match_finite_differences(sizes, batch, seed):
    rng = np.random.default_rng(seed)
    net = Network(sizes, rng, dtype=float)
    s, a, y = rng.normal(size=(batch, sizes[0])), rng.integers(sizes[-1], size=batch), rng.normal(size=batch)
    taken = np.arange(batch), a
    assert_allclose(
        squared_error_gradient(net, s, a, y),
        finite_differences(net, lambda: np.mean((y - net(s)[taken]) ** 2)),
        atol=1e-7,
    )
    assert_allclose(
        policy_gradient(net, s, a, y),
        finite_differences(net, lambda: y @ log_softmax(net(s), axis=1)[taken]),
        atol=1e-7,
    )


def test_single_precision_gives_the_same_gradient():
    rng = np.random.default_rng(0)
    s, a, y = rng.normal(size=(50, 4)), rng.integers(2, size=50), rng.normal(size=50)
    single, double = (squared_error_gradient(Network([4, 16, 2], 1, t), s, a, y) for t in (np.float32, float))
    assert single.dtype == np.float32
    assert_allclose(single, double, atol=1e-6)


def test_a_network_by_hand():
    net = Network([1, 2, 1])
    net.theta = [1, -1, 0, 0, 1, 1, -5]
    assert_allclose(net([[-2], [3]]), [[2 - 5], [3 - 5]])
    assert_allclose(net([7]), [2])


@pytest.mark.parametrize(
    "duplicate", [Network.copy, copy.copy, copy.deepcopy, lambda n: pickle.loads(pickle.dumps(n))]
)
def test_a_copy_is_independent_and_still_follows_its_theta(duplicate):
    net = Network([2, 3, 1], 0)
    twin, before = duplicate(net), net([1, 2])
    assert twin([1, 2]) == before
    twin.theta -= twin.theta
    assert (twin([1, 2]), net([1, 2])) == (0, before)


def test_adam_follows_the_papers_recursion():
    net = Network([2, 2], 0, dtype=float)
    adam, theta, m, v = Adam(net, 0.1), net.theta.copy(), 0, 0
    for t, g in enumerate(np.random.default_rng(1).normal(size=(70, 6)) * np.logspace(-9, 1, 6), start=1):
        adam.descend(g)
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
        theta -= 0.1 * m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
    assert_allclose(net.theta, theta)


def test_adam_refuses_a_gradient_that_is_not_finite():
    with pytest.raises(ConvergenceError, match="not finite"):
        Adam(Network([1, 1])).descend(np.array([1, np.nan]))


def test_targets_by_hand():
    r, terminated = np.array([1.0, 1, 1]), np.array([False, False, True])
    q_next, online = np.array([[2.0, 4], [8, 6], [9, 9]]), np.array([[1.0, 0], [1, 0], [0, 1]])
    assert_allclose(dqn_targets(r, q_next, 0.5, terminated), [3, 5, 1])
    assert_allclose(dqn_targets(r, q_next, 0.5, terminated, online), [2, 5, 1])


def test_softmax_does_not_overflow():
    assert_allclose(softmax(np.array([[1000, 1000 + np.log(3)], [0, -1000]])), [[0.25, 0.75], [1, 0]])


def test_replay_keeps_the_latest_steps_whole_and_draws_them_evenly():
    replay, rng = ReplayBuffer(4, 1), np.random.default_rng(0)
    for k in range(1, 8):
        replay.add([k], k, -k, [k + 1], k % 2 == 0)
        assert set(replay.sample(200, rng).a) == set(range(max(1, k - 3), k + 1))
    s, a, r, s_next, terminated = replay.sample(4000, rng)
    assert_array_equal([s[:, 0], -r, s_next[:, 0] - 1], [a, a, a])
    assert_array_equal(terminated, a % 2 == 0)
    assert_allclose(np.bincount(a)[4:], 1000, atol=120)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Network([3]), "positive sizes"),
        (lambda: Network([3, 0, 1]), "positive sizes"),
        (lambda: Network([3, 1])([1, 2]), r"shape \(3,\)"),
        (lambda: Network([1, 1]).forward([[1], [2]])[1]([1, 2]), "outputs' shape"),
        (lambda: setattr(Network([1, 1]), "theta", [1]), naming("theta", "(1,)")),
        (lambda: Adam(Network([1, 1]), 0), "alpha"),
        (lambda: Adam(Network([1, 1])).descend(np.ones(1)), "theta's shape"),
        (lambda: ReplayBuffer(0, 1), "capacity"),
        (lambda: ReplayBuffer(1, 1).sample(1, np.random.default_rng(0)), "empty"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
