from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import grader
from irlc.models.network import Network

EPISODE = np.array([[1.0], [2.0]]), np.array([0, 1]), np.array([1, 4])


assert_close = partial(grader.assert_close, rtol=1e-4, atol=1e-4)


def linear(theta):
    """One input and two outputs: theta is the two weights, and then the two biases."""
    network = Network([1, 2], dtype=float)
    network.theta = theta
    return network


@pytest.mark.question("dqn_target")
@pytest.mark.parametrize(("terminated", "expected"), [([False, True], [3, 2]), ([False, False], [3, 6])])
def test_targets(student, terminated, expected):
    """The sheet's example, with and without the termination."""
    q_next = np.array([[2.0, 4.0], [8.0, 6.0]])
    assert_close(student.dqn_targets(np.array([1.0, 2.0]), q_next, np.array(terminated), 0.5), expected)


@pytest.mark.question("dqn_loss")
def test_loss(student):
    """The sheet's example."""
    loss, d_q = student.dqn_loss(np.array([[1.0, 5.0], [2.0, 0.0]]), np.array([1, 0]), np.array([3.0, 3.0]))
    assert_close(loss, 2.5)
    assert_close(d_q, [[0, 2], [-1, 0]])


@pytest.mark.question("dqn_loss")
def test_loss_of_one_transition(student):
    """One transition with three actions, and an error of 3."""
    loss, d_q = student.dqn_loss(np.array([[7.0, 1.0, 9.0]]), np.array([1]), np.array([4.0]))
    assert_close(loss, 9)
    assert_close(d_q, [[0, -6, 0]])


def add(buffer, r):
    buffer.add(np.array([r + 1.0, r + 2.0]), r // 10, float(r), np.array([r + 3.0, r + 4.0]), r == 30)


@pytest.mark.question("replay")
def test_room_for_one(student):
    """A buffer of capacity 1 holds the latest transition, and samples it as five arrays."""
    buffer = student.ReplayBuffer(1, 0)
    add(buffer, 20)
    add(buffer, 30)
    assert len(buffer) == 1
    batch = buffer.sample(1)
    assert len(batch) == 5, "A sample is five arrays."
    for actual, expected in zip(batch, [[[31, 32]], [3], [30], [[33, 34]], [True]], strict=True):
        assert_close(actual, expected)


@pytest.mark.question("replay")
@pytest.mark.stochastic
def test_sample(student):
    """The sheet's example: the two latest transitions are drawn, each with its own action."""
    buffer = student.ReplayBuffer(2, 0)
    for r in (10, 20, 30):
        add(buffer, r)
    seen = set()
    for _ in range(40):  # A fair draw misses one of the two with probability 2 / 2**40.
        _, a, r, _, _ = buffer.sample(1)
        seen.add((a[0], r[0]))
    assert seen == {(2, 20), (3, 30)}


@pytest.mark.question("replay")
@pytest.mark.stochastic
def test_samples_are_scattered(student):
    """Among four transitions, the first and the third can be in the same sample of two."""
    buffer = student.ReplayBuffer(4, 0)
    for r in (10, 20, 30, 40):
        add(buffer, r)
    # A fair draw misses that pair with probability at most (7/8)**150 < 1e-8.
    pairs = {tuple(sorted(buffer.sample(2)[2])) for _ in range(150)}
    assert (10, 30) in pairs, "Draw each row of a sample at random, not a run of successive steps."


@pytest.mark.question("target_network")
@pytest.mark.stochastic
def test_schedule(student):
    """The sheet's example: the steps at which each network changes."""
    agent = student.DQNAgent(linear([0, 0, 0, 0]), batch_size=3, update_every=2, target_every=6, seed=0)
    changes = {"network": [], "target": []}
    for step in range(1, 14):
        before = {name: getattr(agent, name).theta.copy() for name in changes}
        agent.learn(np.array([1.0]), 0, 5.0, np.array([2.0]), False, False)
        for name, steps in changes.items():
            if not np.array_equal(getattr(agent, name).theta, before[name]):
                steps.append(step)
    assert changes == {"network": [4, 6, 8, 10, 12], "target": [6, 12]}


@pytest.mark.question("target_network")
@pytest.mark.parametrize(
    ("terminated", "truncated", "expected"), [(False, False, 3), (False, True, 3), (True, False, 1)]
)
def test_fixed_target(student, terminated, truncated, expected):
    """With r = 1, γ = 0.5 and a target network that says 4, Q settles at 3, or at 1 after termination."""
    settings = {"capacity": 1, "batch_size": 1, "update_every": 1, "target_every": 1000}
    agent = student.DQNAgent(linear([0, 0, 0, 4]), gamma=0.5, alpha=0.1, **settings)
    for _ in range(150):
        agent.learn(np.array([1.0]), 1, 1.0, np.array([1.0]), terminated, truncated)
    assert agent.network(np.array([1.0]))[1] == pytest.approx(expected, abs=0.01)


@pytest.mark.question("target_network")
def test_copy_is_independent(student):
    """The target network equals the network right after a copy, and stays behind at the next update."""
    agent = student.DQNAgent(linear([0, 0, 0, 0]), capacity=1, batch_size=1, update_every=1, target_every=2)
    for step in (1, 2, 3):
        agent.learn(np.array([1.0]), 0, 5.0, np.array([2.0]), True, False)
        assert np.array_equal(agent.target.theta, agent.network.theta) == (step == 2)


@pytest.mark.question("policy")
@pytest.mark.parametrize("shift", [0, 1000])
def test_softmax(student, shift):
    """The sheet's example."""
    assert_close(student.softmax(shift + np.log([1, 3])), [0.25, 0.75])


@pytest.mark.question("policy")
def test_softmax_of_a_batch(student):
    """Each row of a batch adds up to 1."""
    assert_close(student.softmax(np.log([[1, 3], [4, 1]])), [[0.25, 0.75], [0.8, 0.2]])


@pytest.mark.question("policy")
def test_softmax_of_extremes(student):
    """Huge differences, both within a row and between rows."""
    assert_close(student.softmax(np.array([[1000.0, -1000.0], [-1000.0, -1000.0]])), [[1, 0], [0.5, 0.5]])


class Countdown(gym.Env):
    """The states are 3, 1, -1, ..., and a step pays 10 more than its action."""

    exposed = ("observation_space", "action_space")
    observation_space, action_space = gym.spaces.Box(-np.inf, np.inf, (1,), float), gym.spaces.Discrete(2)

    def __init__(self, length, terminates):
        self.length, self.terminates, self.t = length, terminates, None

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return np.array([3.0]), {}

    def step(self, a):
        if self.t in (None, self.length):
            raise gym.error.ResetNeeded("No episode is running.")
        self.t += 1
        last = self.t == self.length
        return (
            np.array([3.0 - 2 * self.t]),
            10.0 + a,
            last and self.terminates,
            last and not self.terminates,
            {},
        )


@pytest.mark.question("policy")
@pytest.mark.parametrize("terminates", [True, False])
def test_episode(student, rng, terminates):
    """A policy that is sure of action 1 in positive states and of 0 in the others, to either kind of end."""
    states, actions, rewards = student.play_episode(Countdown(3, terminates), linear([0, 100, 0, 0]), rng)
    assert_close(states, [[3], [1], [-1]])
    assert_close(actions, [1, 1, 0])
    assert_close(rewards, [11, 11, 10])


@pytest.mark.question("policy")
def test_actions_are_drawn(student, rng):
    """An action with probability 0.75 is taken about that often."""
    _, actions, _ = student.play_episode(Countdown(400, True), linear([0, 0, 0, np.log(3)]), rng)
    # By Hoeffding's inequality, fair draws fail with a probability below 2 exp(-2 · 400 · 0.15²) < 1e-7.
    assert np.mean(actions) == pytest.approx(0.75, abs=0.15)


@pytest.mark.question("policy_gradient")
def test_gradient(student):
    """The sheet's example."""
    assert_close(student.policy_gradient(linear([0, 0, 0, 0]), *EPISODE, 0.5, 1.0), [-0.5, 0.5, 0.25, -0.25])


@pytest.mark.question("policy_gradient")
@pytest.mark.parametrize("b", [0.0, 7.0])
def test_unbiased(student, b):
    """In a bandit that pays 0 or 8, the estimate's mean is ∇J = ±8 π(0) π(1), whatever the baseline."""
    policy, s = linear([0, 0, 0, np.log(3)]), np.array([[0.0]])
    g = [student.policy_gradient(policy, s, np.array([a]), np.array([8.0 * a]), 0.9, b) for a in (0, 1)]
    assert_close(np.average(g, axis=0, weights=[0.25, 0.75]), [0, 0, -1.5, 1.5])


@pytest.mark.question("reinforce")
def test_three_episodes(student):
    """The sheet's example: three steps up the gradient, with the baselines 0, 0.3 and 0.57."""
    policy, totals = student.reinforce(linear([0, 0, 0, 0]), lambda policy: EPISODE, 3, 0.5, 0.1)
    assert_close(totals, [5, 5, 5])
    assert_close(policy.theta, [-0.2861596, 0.2861596, 0.3001701, -0.3001701])


@pytest.mark.question("reinforce")
def test_first_step(student):
    """Adam's first step changes each parameter by α, here in favour of the action that was rewarded."""
    episode = np.array([[1.0]]), np.array([1]), np.array([2.0])
    policy, _ = student.reinforce(linear([0, 0, 0, 0]), lambda policy: episode, 1, 0.9, 0.1)
    assert_close(policy.theta, [-0.1, 0.1, -0.1, 0.1])
