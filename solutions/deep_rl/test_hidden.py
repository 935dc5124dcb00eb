from functools import partial
from itertools import combinations, product

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from numpy.testing import assert_allclose
from scipy.special import softmax

import grader
from grader import lend
from irlc.models.network import Adam, Network
from irlc.rl import deep, rules
from irlc.rl.recording import Episode, Playback

# Loose enough for single precision, which is usual with networks.
assert_close = partial(grader.assert_close, rtol=1e-4, atol=1e-4)


def random_network(rng, n_actions=3):
    """Three inputs. Double precision keeps the order of a student's arithmetic from mattering."""
    return Network([3, 6, n_actions], rng, dtype=float)


def right_targets(r, q_next, terminated, gamma):
    return deep.dqn_targets(np.asarray(r), np.asarray(q_next), gamma, np.asarray(terminated))


def right_loss(q, a, y):
    errors = np.eye(np.shape(q)[1])[a] * (q - np.asarray(y)[:, None])
    return float((errors**2).sum() / len(q)), 2 * errors / len(q)


def right_softmax(h):
    return softmax(h, axis=-1)


def right_gradient(policy, states, actions, rewards, gamma, b):
    # A student's network arrives here as a handle, so rebuild it from its numbers.
    network = Network(policy.sizes, dtype=float)
    network.theta = policy.theta
    G = np.array(rules.discounted_returns(list(rewards), gamma))
    return deep.policy_gradient(network, states, np.asarray(actions), gamma ** np.arange(len(G)) * (G - b))


@pytest.mark.question("dqn_target")
@pytest.mark.parametrize(("n", "n_actions", "some_end"), [(6, 6, False), (12, 3, True), (2, 4, True)])
def test_targets(student, rng, n, n_actions, some_end):
    """Random batches, without and with terminal states, some with negative values only."""
    for offset in (0, -10):
        r, q_next, gamma = (
            rng.normal(size=n),
            rng.normal(size=(n, n_actions)) + offset,
            rng.uniform(0.5, 0.95),
        )
        terminated = rng.permutation(n) < some_end * n / 2
        assert_close(
            student.dqn_targets(r, q_next, terminated, gamma), right_targets(r, q_next, terminated, gamma)
        )


def random_predictions(rng, shape):
    q = rng.normal(size=shape)
    return q, (q.argmax(axis=1) + rng.integers(1, shape[1], size=len(q))) % shape[1], rng.normal(size=len(q))


@pytest.mark.question("dqn_loss")
@pytest.mark.parametrize("shape", [(4, 4), (9, 3)])
def test_loss(student, rng, shape):
    """The loss of random batches."""
    batch = random_predictions(rng, shape)
    assert_close(student.dqn_loss(*batch)[0], right_loss(*batch)[0])


@pytest.mark.question("dqn_loss")
@pytest.mark.parametrize("shape", [(4, 4), (9, 3), (1, 2)])
def test_loss_gradient(student, rng, shape):
    """The gradient for random batches."""
    batch = random_predictions(rng, shape)
    assert_close(student.dqn_loss(*batch)[1], right_loss(*batch)[1])


def random_transitions(rng, n):
    """Transition k has the action k, which identifies it."""
    return [(rng.normal(size=3), k, rng.normal(), rng.normal(size=3), k % 3 == 1) for k in range(n)]


def sampled_actions(buffer, n, transitions):
    """Draws a sample, and checks that its rows are whole transitions."""
    batch = buffer.sample(n)
    assert len(batch) == 5, "A sample is five arrays."
    assert np.shape(batch[1]) == (n,)
    actions = [int(a) for a in batch[1]]
    for actual, expected in zip(batch, zip(*[transitions[k] for k in actions], strict=True), strict=True):
        assert_close(actual, expected)
    return actions


@pytest.mark.question("replay")
def test_length(student, rng):
    """The buffer grows to its capacity, and no further."""
    capacity = int(rng.integers(3, 8))
    buffer = student.ReplayBuffer(capacity, 0)
    for added, transition in enumerate(random_transitions(rng, 20), start=1):
        buffer.add(*transition)
        assert len(buffer) == min(added, capacity)


@pytest.mark.question("replay")
def test_room_for_one(student, rng):
    """A buffer of capacity 1 always samples the latest transition."""
    buffer, transitions = student.ReplayBuffer(1, 0), random_transitions(rng, 4)
    for k, transition in enumerate(transitions):
        buffer.add(*transition)
        assert sampled_actions(buffer, 1, transitions) == [k]


@pytest.mark.question("replay")
@pytest.mark.stochastic
@pytest.mark.hint("Is each stored transition equally likely, and do all five arrays use the same indices?")
@pytest.mark.parametrize(("capacity", "added"), [(20, 6), (6, 7), (6, 16)])
def test_sampling(student, rng, capacity, added):
    """Samples are whole transitions, drawn evenly from the latest: before the buffer is full, and after."""
    buffer, transitions = (
        student.ReplayBuffer(capacity, int(rng.integers(2**32))),
        random_transitions(rng, added),
    )
    for transition in transitions:
        buffer.add(*transition)
    drawn = sampled_actions(buffer, 6, transitions) + sampled_actions(buffer, 3, transitions)
    for _ in range(400):
        drawn += [int(a) for a in buffer.sample(4)[1]]
    assert set(drawn) == set(range(added - 6, added))
    # Hoeffding, with or without replacement: a fair sampler fails with probability below
    # 12 exp(-2 · 1609 · 0.075²) < 2e-7.
    assert_allclose(np.bincount(drawn)[-6:] / len(drawn), 1 / 6, atol=0.075)


@pytest.mark.question("replay")
@pytest.mark.stochastic
@pytest.mark.hint("Draw each row of a sample at random: a run of successive steps is what replay avoids.")
def test_samples_are_scattered(student, rng):
    """Any two stored transitions can be in the same sample."""
    buffer = student.ReplayBuffer(5, int(rng.integers(2**32)))
    for transition in random_transitions(rng, 5):
        buffer.add(*transition)
    pairs = {tuple(sorted(buffer.sample(2)[1])) for _ in range(250)}
    # A fair sampler misses one of the ten pairs with probability below 10 (1 - 2/25)**250 < 1e-8.
    assert pairs >= set(combinations(range(5), 2))


class LatestFirst:
    """A replay buffer whose samples are not random, so that the updates can be checked exactly."""

    exposed = ("capacity", "transitions")

    def __init__(self, capacity, seed=None):
        self.capacity, self.transitions = capacity, []

    def __len__(self):
        return len(self.transitions)

    def add(self, s, a, r, s_next, terminated):
        self.transitions = [(s, a, r, s_next, terminated), *self.transitions][: self.capacity]

    def sample(self, n):
        return tuple(np.array(column[:n]) for column in zip(*self.transitions, strict=True))


def check_agent(student, rng, ending, batch_size, update_every, target_every):
    lend(student, ReplayBuffer=LatestFirst, dqn_targets=right_targets, dqn_loss=right_loss)
    network, gamma = random_network(rng), rng.uniform(0.6, 0.95)
    agent = student.DQNAgent(network, gamma, 0.05, 0.1, 100, batch_size, update_every, target_every, 0)
    target, optimiser, replay = network.copy(), Adam(network, 0.05), LatestFirst(100)
    for step in range(1, 19):
        transition = rng.normal(size=3), int(rng.integers(3)), rng.normal(), rng.normal(size=3)
        terminated, truncated = ending if step % 3 == 0 else (False, False)
        agent.learn(*transition, terminated, truncated)
        replay.add(*transition, terminated)
        if step % update_every == 0 and step >= batch_size:
            s, a, r, s_next, ended = replay.sample(batch_size)
            y = deep.dqn_targets(r, target(s_next), gamma, ended)
            optimiser.descend(deep.squared_error_gradient(network, s, a, y))
        if step % target_every == 0:
            target = network.copy()
        assert_close(agent.network.theta, network.theta)
        assert_close(agent.target.theta, target.theta)


@pytest.mark.question("target_network")
@pytest.mark.parametrize("ending", [(True, False), (False, True), (True, True)])
def test_updates(student, rng, ending):
    """The updates before the first copy, in episodes that terminate, are truncated, or both at once."""
    check_agent(student, rng, ending, batch_size=1, update_every=1, target_every=100)


@pytest.mark.question("target_network")
@pytest.mark.parametrize(("batch_size", "update_every", "target_every"), [(4, 1, 5), (5, 2, 3), (3, 3, 6)])
def test_schedule(student, rng, batch_size, update_every, target_every):
    """Both networks after each step, for several batch sizes and schedules."""
    check_agent(student, rng, (True, False), batch_size, update_every, target_every)


@pytest.mark.question("policy")
@pytest.mark.parametrize("shifts", [(0, 0, 0), (990, -990, 0)])
def test_softmax(student, rng, shifts):
    """Vectors and batches, of ordinary and of huge preferences."""
    for n_actions in (3, 5):
        h = rng.normal(size=(3, n_actions)) + np.array(shifts)[:, None]
        h[2, :2] += shifts[:2]  # Huge differences within one row.
        assert_close(student.softmax(h[0]), right_softmax(h[0]))
        assert_close(student.softmax(h), right_softmax(h))


def playback(states, rewards, terminated):
    episode = Episode(list(states), rewards.tolist(), terminated, not terminated)
    return Playback([episode], Box(-np.inf, np.inf, (3,), float), Discrete(3))


def picky_policy(strength):
    """In a one-hot state, the action with that number has this preference, and the two others have 0."""
    policy = Network([3, 3], dtype=float)
    policy.theta = np.append(strength * np.eye(3), np.zeros(3))
    return policy


@pytest.mark.question("policy")
@pytest.mark.parametrize("terminated", [True, False])
def test_episode(student, rng, terminated):
    """The record of an episode that terminates, and of one that is truncated."""
    wanted = np.cumsum(rng.integers(1, 3, size=8)) % 3
    states, rewards = np.eye(3)[wanted], rng.normal(size=7)
    env = playback(states, rewards, terminated)
    record = student.play_episode(env, picky_policy(60), rng)  # Any other action has probability 1e-26.
    for actual, expected in zip(record, [states[:-1], wanted[:-1], rewards], strict=True):
        assert_close(actual, expected)
    assert env.actions == wanted[:-1].tolist()


@pytest.mark.question("policy")
@pytest.mark.hint("Draw each action with its probability under the softmax of the current state.")
def test_actions_are_drawn(student, rng):
    """In each state, actions are taken as often as the policy says."""
    wanted = np.arange(1201) % 2
    env = playback(np.eye(3)[wanted], np.zeros(1200), True)
    _, actions, _ = student.play_episode(env, picky_policy(np.log(3)), rng)
    assert list(actions) == env.actions
    # Hoeffding: fair draws fail with probability below 12 exp(-2 · 600 · 0.12²) < 4e-7.
    for s in (0, 1):
        assert_allclose(
            np.bincount(env.actions[s::2], minlength=3) / 600, 0.2 + 0.4 * np.eye(3)[s], atol=0.12
        )


def random_episode(rng, T):
    return (
        rng.normal(size=(T, 3)),
        rng.integers(3, size=T),
        rng.integers(1, 9, size=T) * rng.choice([-1, 1], T),
    )


@pytest.mark.question("policy_gradient")
@pytest.mark.parametrize(("T", "gamma", "b"), [(1, 0.9, 1.5), (6, 1.0, 0.0), (3, 0.73, 0.0), (9, 0.87, -2.5)])
def test_gradient(student, rng, T, gamma, b):
    """Random episodes: one step, no discount, no baseline, and everything at once."""
    lend(student, softmax=right_softmax)
    arguments = random_network(rng), *random_episode(rng, T), gamma, b
    assert_close(student.policy_gradient(*arguments), right_gradient(*arguments))


@pytest.mark.question("policy_gradient")
def test_theorem(student, rng):
    """Averaged over all episodes of a small problem, the estimate is the derivative of J."""
    lend(student, softmax=right_softmax)
    policy, gamma = random_network(rng, 2), rng.uniform(0.5, 0.9)
    # Two steps: the first action chooses the second state.
    s, r = rng.normal(size=(3, 3)), rng.normal(size=(3, 2))
    paths = [([0, 1 + first], [first, second]) for first, second in product(range(2), repeat=2)]

    def chances():
        return np.array([right_softmax(policy(s))[path].prod() for path in paths])

    estimates = [student.policy_gradient(policy, s[k], np.array(a), r[k, a], gamma, 0.7) for k, a in paths]
    mean, theta, slopes = chances() @ np.array(estimates), policy.theta.copy(), []
    for step in 1e-8 * np.eye(
        len(theta)
    ):  # Small enough that a ReLU's kink is within reach once in a million.
        J = []
        for sign in (1, -1):
            policy.theta = theta + sign * step
            J.append(chances() @ [r[path] @ [1, gamma] for path in paths])
        slopes.append((J[0] - J[1]) / 2e-8)
    assert_close(mean, slopes)


@pytest.mark.question("reinforce")
@pytest.mark.parametrize(("episodes", "gamma"), [(1, 0.9), (6, 1.0), (10, 0.8)])
def test_reinforce(student, rng, episodes, gamma):
    """The policy and the totals after given episodes: one, several without a discount, and with one."""
    lend(student, policy_gradient=right_gradient)
    policy, script = random_network(rng), [random_episode(rng, 2 + k % 4) for k in range(episodes)]
    remaining = iter(script)
    trained, totals = student.reinforce(policy, lambda policy: next(remaining), episodes, gamma, 0.05)
    optimiser, b = Adam(policy, 0.05), 0.0
    for episode in script:
        optimiser.descend(-right_gradient(policy, *episode, gamma, b))
        b = rules.move_towards(b, rules.discounted_returns(list(episode[2]), gamma)[0], 0.1)
    assert_close(totals, [rewards.sum() for _, _, rewards in script])
    assert_close(trained.theta, policy.theta)


@pytest.mark.question("reinforce")
@pytest.mark.stochastic
def test_it_learns(student, rng):
    """In a bandit, the policy that is played comes to prefer the arm that pays."""
    lend(student, policy_gradient=right_gradient)
    good, s, chances = int(rng.integers(2)), np.ones(1), []

    def play(policy):
        chances.append(right_softmax(policy(s))[good])
        won = rng.random() < chances[-1]
        return s[None], np.array([good if won else 1 - good]), np.array([float(won)])

    policy = Network([1, 2], dtype=float)
    policy.theta = np.zeros(4)
    student.reinforce(policy, play, 80, 0.9, 0.1)
    # As 0 ≤ b < 1, every step favours the good arm; the first win alone takes it past 0.8 within 40 more.
    # To go without a win for 40 episodes has probability 2**-40.
    assert chances[-1] > 0.8
