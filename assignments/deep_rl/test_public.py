from functools import partial
from zlib import crc32

import gymnasium as gym
import numpy as np
import pytest

import grader
from grader import Goal, assert_meets, once
from irlc.models.network import Network
from irlc.problems.carousel import Carousel
from irlc.problems.fishing import BaselineError, Coast

EPISODE = np.array([[1.0], [2.0]]), np.array([0, 1]), np.array([1, 4])
ZERO = np.zeros(1)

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


@pytest.mark.question("dqn_target")
def test_targets_of_integers(student):
    """Three transitions with two actions, whose rewards and values are integers, some of them negative."""
    r, q_next = np.array([1, -2, 3]), np.array([[-4, -1], [5, 2], [7, 9]])
    assert_close(student.dqn_targets(r, q_next, np.array([False, False, True]), 0.9), [0.1, 2.5, 3])


@pytest.mark.question("dqn_loss")
def test_loss(student):
    """The sheet's example."""
    loss, d_q = student.dqn_loss(np.array([[1.0, 5.0], [2.0, 0.0]]), np.array([1, 0]), np.array([3.0, 3.0]))
    assert_close(loss, 2.5)
    assert_close(d_q, [[0, 2], [-1, 0]])


@pytest.mark.question("dqn_loss")
def test_uneven_loss(student):
    """Four transitions with three actions and integer targets, and then the first of them alone."""
    q = np.array([[7, 1.5, 9], [0.5, 2, 1], [1, 3, -0.5], [2, 6, 4]])
    a, y = np.array([1, 0, 2, 1]), np.array([4, -1, 0, 5])
    loss, d_q = student.dqn_loss(q, a, y)
    assert_close(loss, 2.4375)
    assert_close(d_q, [[0, -1.25, 0], [0.75, 0, 0], [0, 0, -0.25], [0, 0.5, 0]])
    loss, d_q = student.dqn_loss(q[:1], a[:1], y[:1])
    assert_close(loss, 6.25)
    assert_close(d_q, [[0, -5, 0]])


def add(buffer, r):
    buffer.add(np.array([r + 1.5, r + 2.5]), r // 10, r + 0.5, np.array([r + 3.5, r + 4.5]), r == 30)


@pytest.mark.question("replay")
def test_room_for_one(student):
    """A buffer of capacity 1 holds the latest transition, and samples it as five arrays."""
    buffer = student.ReplayBuffer(1, 0)
    add(buffer, 20)
    add(buffer, 30)
    assert len(buffer) == 1
    batch = buffer.sample(1)
    assert len(batch) == 5, "A sample is five arrays."
    for actual, expected in zip(batch, [[[31.5, 32.5]], [3], [30.5], [[33.5, 34.5]], [True]], strict=True):
        assert_close(actual, expected)


@pytest.mark.question("replay")
@pytest.mark.stochastic
def test_whole_transitions(student):
    """A buffer of capacity 6 grows to that length, and each row of a sample is one of its transitions."""
    buffer = student.ReplayBuffer(6, 0)
    for added in range(1, 9):
        add(buffer, 10 * added)
        assert len(buffer) == min(added, 6)
    for n in (6, 3):
        s, a, r, s_next, terminated = map(np.asarray, buffer.sample(n))
        assert a.shape == (n,)
        assert_close(r, 10 * a + 0.5)
        assert_close(s, np.add.outer(10 * a, [1.5, 2.5]))
        assert_close(s_next, np.add.outer(10 * a, [3.5, 4.5]))
        assert_close(terminated, a == 3)
    assert len(buffer) == 6


def filled(student, capacity, added, seed):
    """A buffer that has been given the actions 0, 1, 2, ..."""
    buffer = student.ReplayBuffer(capacity, seed)
    for k in range(added):
        buffer.add(ZERO, k, 0.0, ZERO, False)
    return buffer


def drawn_ages(student, capacity, added, samples):
    """For each transition in the samples, how many were added after it."""
    buffer = filled(student, capacity, added, 0)
    return added - 1 - np.concatenate([buffer.sample(capacity - 1)[1] for _ in range(samples)]).astype(int)


@pytest.mark.question("replay")
@pytest.mark.stochastic
@pytest.mark.hint("Is each of the latest transitions equally likely?")
def test_even_draws(student):
    """A full buffer of capacity 12 draws its latest 12 transitions evenly, and no others."""
    ages = drawn_ages(student, 12, 26, samples=18)
    assert set(ages.tolist()) == set(range(12))
    # No lean towards new or old, or towards the middle or the ends. Each bound is five standard deviations.
    assert_close(ages.mean(), 5.5, atol=1.25)
    assert_close(np.abs(ages - 5.5).mean(), 3, atol=0.61)


@pytest.mark.question("replay")
@pytest.mark.stochastic
@pytest.mark.hint("Draw each row of a sample at random: a run of successive steps is what replay avoids.")
def test_samples_are_scattered(student):
    """A buffer that is not yet full draws all its transitions, and not as runs of successive steps."""
    # There are at most 8 runs, and 70 ways to choose four transitions.
    buffer, samples, drawn = filled(student, 100, 8, 0), set(), set()
    for _ in range(40):
        actions = sorted(int(a) for a in buffer.sample(4)[1])
        samples.add(tuple(actions))
        drawn.update(actions)
        if len(samples) > 8 and len(drawn) >= 8:
            break
    assert drawn == set(range(8))
    assert len(samples) > 8, f"40 samples of four transitions had only {len(samples)} different contents."


@pytest.mark.question("replay")
@pytest.mark.stochastic
@pytest.mark.hint("Draw with `self.rng`, and with nothing else.")
def test_seed_decides(student):
    """Buffers with the same seed give the same samples, and one with another seed gives others."""
    buffers = [filled(student, 7, 7, seed) for seed in (1, 1, 2)]
    first, again, other = ([int(a) for _ in range(4) for a in buffer.sample(4)[1]] for buffer in buffers)
    assert first == again != other


@pytest.mark.question("target_network")
@pytest.mark.stochastic
@pytest.mark.parametrize(
    ("settings", "expected"),
    [((3, 2, 6), {"network": [4, 6], "target": [6]}), ((1, 2, 3), {"network": [2, 4, 6], "target": [3, 6]})],
)
def test_schedule(student, settings, expected):
    """The steps at which each network changes: in the sheet's example, and with a copy every three steps."""
    schedule = dict(zip(("batch_size", "update_every", "target_every"), settings, strict=True))
    agent = student.DQNAgent(linear([0, 0, 0, 0]), **schedule, seed=0)
    changes, latest = {name: [] for name in expected}, dict.fromkeys(expected, (0, 0, 0, 0))
    for step in range(1, 7):
        agent.learn(np.array([1.0]), 0, 5.0, np.array([2.0]), False, False)
        for name, steps in changes.items():
            before, latest[name] = latest[name], tuple(getattr(agent, name).theta)
            if latest[name] != before:
                steps.append(step)
    assert changes == expected


class Spy:
    """Stands in for an agent's optimiser and its buffer, and notes what they are asked to do."""

    exposed = ("transitions",)

    def __init__(self):
        self.transitions, self.gradients = [], []

    def __len__(self):
        return len(self.transitions)

    def add(self, s, a, r, s_next, terminated):
        self.transitions.append((s, a, r, s_next, terminated))

    def sample(self, n):
        return tuple(np.array(column[:n]) for column in zip(*self.transitions, strict=True))

    def descend(self, gradient):
        self.gradients.append(gradient)


@pytest.mark.question("target_network")
@pytest.mark.parametrize(
    ("terminated", "truncated", "y"),
    [(False, False, 2.5), (False, True, 2.5), (True, False, 1), (True, True, 1)],
)
def test_gradient_of_a_batch(student, terminated, truncated, y):
    """The gradient for two steps. The first predicts 1 for a target of 4, and the second predicts 5."""
    agent = student.DQNAgent(linear([1, 2, 0, 1]), gamma=0.25, batch_size=2, update_every=1)
    spy = Spy()
    agent.target, agent.replay, agent.optimiser = linear([2, 1, 0, 0]), spy, spy
    agent.learn(np.array([1.0]), 0, 3.0, np.array([2.0]), False, False)
    agent.learn(np.array([2.0]), 1, 1.0, np.array([3.0]), terminated, truncated)
    assert_close(spy.gradients, [[-3, 2 * (5 - y), -3, 5 - y]])


@pytest.mark.question("target_network")
def test_copy_is_independent(student):
    """The target network equals the network right after a copy, and stays behind at the next update."""
    agent = student.DQNAgent(linear([0, 0, 0, 0]), capacity=1, batch_size=1, update_every=1, target_every=2)
    for step in (1, 2, 3):
        agent.learn(np.array([1.0]), 0, 5.0, np.array([2.0]), True, False)
        assert np.array_equal(agent.target.theta, agent.network.theta) == (step == 2)


# The experiments' results, as checksums of their first three digits, so that you cannot read them here.
RUNS = {(50, 50, 0.9): 2212294583, (6, 2, 0.8): 3542844318, (800, 80, 0.99): 4081014002}


@pytest.mark.question("target_lag")
def test_predicted_q(student):
    """The prediction agrees with a learner that reaches its target at once."""
    predictions = {run: float(student.predicted_q(*run)) for run in RUNS}
    wrong = {run: q for run, q in predictions.items() if crc32(f"{q:.3g}".encode()) != RUNS[run]}
    assert not wrong, f"The experiment disagrees with these predictions for (steps, target_every, γ): {wrong}"


@pytest.mark.question("policy")
@pytest.mark.parametrize("shifts", [[0], [1000, -1000]])
def test_softmax(student, shifts):
    """The sheet's example: as it is, and shifted by ±1000."""
    for shift in shifts:
        assert_close(student.softmax(shift + np.log([1, 3])), [0.25, 0.75])


@pytest.mark.question("policy")
def test_softmax_of_a_batch(student):
    """Each row of a batch adds up to 1."""
    assert_close(student.softmax(np.log([[1, 3, 4], [7, 1, 2]])), [[0.125, 0.375, 0.5], [0.7, 0.1, 0.2]])


@pytest.mark.question("policy")
def test_softmax_of_integers(student):
    """Preferences that are integers."""
    assert_close(student.softmax(np.array([0, 1])), [0.26894, 0.73106])
    assert_close(student.softmax(np.array([[3, 2], [4, 4]])), [[0.73106, 0.26894], [0.5, 0.5]])


@pytest.mark.question("policy")
def test_softmax_of_extremes(student):
    """Huge differences, both within a row and between rows."""
    assert_close(student.softmax(np.array([[1000.0, -1000.0], [-1000.0, -1000.0]])), [[1, 0], [0.5, 0.5]])


class Countdown(gym.Env):
    """The states are 3, 1, -1, ..., and a step pays 10.5 more than its action."""

    exposed = ("unwrapped", "observation_space", "action_space")
    observation_space, action_space = gym.spaces.Box(-np.inf, np.inf, (1,), float), gym.spaces.Discrete(2)

    def __init__(self, length, terminates):
        self.length, self.terminates, self.t = length, terminates, None

    def reset(self, *, seed=None, options=None):
        assert seed is None, "Call env.reset() without a seed. A seed would restart the random numbers."
        self.t = 0
        return np.array([3.0]), {}

    def step(self, a):
        if self.t in (None, self.length):
            raise gym.error.ResetNeeded("No episode is running.")
        self.t += 1
        last = self.t == self.length
        return (
            np.array([3.0 - 2 * self.t]),
            10.5 + a,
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
    assert_close(rewards, [11.5, 11.5, 10.5])


CAROUSEL, FAVOURITES = Carousel(3, 40, steps=100), np.array([0, 39, 17])


def leaning_policy():
    """In each of three one-hot states, its favourite action is as likely as the 39 others together."""
    policy = Network([3, 40], dtype=float)
    policy.theta = np.append(np.log(39) * np.eye(40)[FAVOURITES], np.zeros(40))
    return policy


@pytest.mark.question("policy")
@pytest.mark.hint("Draw each action with its probability under the softmax of the current state.")
def test_actions_are_drawn(student, rng):
    """An action with the probability 0.5 is taken about half of the time, and many others are taken too."""
    _, actions, rewards = student.play_episode(CAROUSEL, leaning_policy(), rng)
    assert np.array_equal(actions, rewards), "Record the action that you pass to `env.step`."
    favourite = np.equal(actions, np.resize(FAVOURITES, 100))
    # That is five standard deviations: fair draws fail less than once in a million.
    assert_close(favourite.mean(), 0.5, atol=0.245)
    assert len(set(np.compress(~favourite, actions))) > 14, "The same few unlikely actions keep coming up."


@pytest.mark.question("policy")
@pytest.mark.hint("Draw with the `rng` that you are given, and with nothing else.")
def test_rng_decides(student):
    """Generators with the same seed give the same actions, and one with another seed gives others."""
    env, policy = Carousel(3, 40, steps=12), leaning_policy()
    first, again, other = (
        list(student.play_episode(env, policy, np.random.default_rng(s))[1]) for s in (1, 1, 2)
    )
    assert first == again != other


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


def wide():
    """Two inputs and three outputs."""
    network = Network([2, 3], dtype=float)
    network.theta = [0.5, -1, 0, 0.25, 0, 1, -0.5, 0, 0.5]
    return network


# Its rewards are integers, but its discounted returns are not.
LONGER = np.array([[1, 0.5], [-1, 2], [0.5, -1.5], [2, 1]]), np.array([2, 0, 1, 2]), np.array([3, -1, 2, 5])


@pytest.mark.question("policy_gradient")
def test_longer_episode(student):
    """Four steps with three actions, whose rewards are integers."""
    expected = [-12.00036, 1.97668, 10.02368, 11.74915, -8.30013, -3.44903, -0.67651, 2.00662, -1.33011]
    assert_close(student.policy_gradient(wide(), *LONGER, 0.9, -1.5), expected)


@pytest.mark.question("reinforce")
def test_three_episodes(student):
    """The sheet's example: three steps up the gradient, with the baselines 0, 0.3 and 0.57."""
    policy, totals = student.reinforce(linear([0, 0, 0, 0]), lambda policy: EPISODE, 3, 0.5, 0.1)
    assert_close(totals, [5, 5, 5])
    assert_close(policy.theta, [-0.2861596, 0.2861596, 0.3001701, -0.3001701])


@pytest.mark.question("reinforce")
def test_different_episodes(student):
    """Three different episodes with γ = 0.9. Each is played by the policy as it then is."""
    states, actions, _ = LONGER
    script, played = [LONGER, (states[:2], actions[2:], np.array([0.5, -2])), LONGER], []

    def play(policy):
        played.append(policy.theta.copy())
        return script[len(played) - 1]

    policy, totals = student.reinforce(wide(), play, 3, 0.9, 0.1)
    assert_close(totals, [9, -1.5, 9])
    # Adam's first step changes each parameter by α.
    assert_close(played[1] - played[0], [-0.1, 0.1, 0.1, 0.1, -0.1, -0.1, -0.1, 0.1, -0.1])
    assert_close(
        policy.theta, [0.25736, -0.91721, 0.27289, 0.50428, -0.24639, 0.72882, -0.59906, 0.13054, 0.34822]
    )


@once
def coast_and_logs(settings):
    coast = Coast.wave(*settings)
    # Two arrays are quicker to copy than a dozen pairs.
    return coast, *map(np.array, zip(*coast.logs(seed=0), strict=True))


@pytest.mark.question("baseline")
@pytest.mark.parametrize(
    "settings",
    [(12, 10, 0.4, 0.8, 0.0), (18, 10, 0.6, 1.1, 0.25), (12, 14, 0.5, 1.1, 0.5), (18, 14, 0.4, 0.8, 0.75)],
)
def test_baseline(student, settings):
    """The variance is close to the least, on short and long coasts and trips."""
    coast, states, rewards = coast_and_logs(settings)
    try:
        variance = coast.relative_variance(student.baseline, list(zip(states, rewards, strict=True)))
    except BaselineError as fault:
        raise AssertionError(str(fault)) from None
    assert_meets(Goal("variance", variance, full=1.4, zero=2.2, unit="× the least"))
