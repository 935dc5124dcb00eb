from functools import partial

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from gymnasium.wrappers import FlattenObservation
from numpy.testing import assert_allclose
from scipy.special import softmax

import grader
from grader import Goal, assert_meets, lend, measure
from irlc.models.network import Adam, Network
from irlc.problems.fishing import Coast
from irlc.problems.table_env import TableEnv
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
@pytest.mark.weight(4)
@pytest.mark.parametrize("some_end", [False, True])
def test_targets(student, rng, some_end):
    """Random batches, without and with terminal states, some with negative values only."""
    for n, n_actions, offset in [(6, 6, 0), (12, 3, -10), (2, 4, -10)]:
        r, q_next = rng.normal(size=n), rng.normal(size=(n, n_actions)) + offset
        batch = r, q_next, rng.permutation(n) < some_end * n / 2, rng.uniform(0.5, 0.95)
        assert_close(student.dqn_targets(*batch), right_targets(*batch))


@pytest.mark.question("dqn_target")
def test_targets_of_integers(student, rng):
    """Rewards and values that are integers."""
    batch = rng.integers(9, size=4), rng.integers(1, 9, (4, 3)), np.zeros(4, bool), rng.uniform(0.5, 0.95)
    assert_close(student.dqn_targets(*batch), right_targets(*batch))


def random_predictions(rng, shape):
    q = rng.normal(size=shape)
    return q, (q.argmax(axis=1) + rng.integers(1, shape[1], size=len(q))) % shape[1], rng.normal(size=len(q))


@pytest.mark.question("dqn_loss")
@pytest.mark.weight(3)
def test_loss(student, rng):
    """The loss of random batches."""
    for shape in [(4, 4), (9, 3)]:
        batch = random_predictions(rng, shape)
        assert_close(student.dqn_loss(*batch)[0], right_loss(*batch)[0])


@pytest.mark.question("dqn_loss")
@pytest.mark.weight(3)
def test_direction_of_the_gradient(student, rng):
    """Only the actions taken have a gradient, and it has the right sign."""
    batch = random_predictions(rng, (9, 3))
    assert_close(np.sign(student.dqn_loss(*batch)[1]), np.sign(right_loss(*batch)[1]))


@pytest.mark.question("dqn_loss")
@pytest.mark.weight(2)
def test_loss_gradient(student, rng):
    """The gradient for random batches."""
    for shape in [(4, 4), (9, 3)]:
        batch = random_predictions(rng, shape)
        assert_close(student.dqn_loss(*batch)[1], right_loss(*batch)[1])


@pytest.mark.question("dqn_loss")
def test_loss_of_one_transition(student, rng):
    """A single transition, whose target is an integer."""
    batch = *random_predictions(rng, (1, 2))[:2], rng.integers(3, 9, size=1)
    for actual, expected in zip(student.dqn_loss(*batch), right_loss(*batch), strict=True):
        assert_close(actual, expected)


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
@pytest.mark.weight(3)
def test_length(student, rng):
    """The buffer grows to its capacity, and no further."""
    capacity = int(rng.integers(3, 8))
    buffer = student.ReplayBuffer(capacity, 0)
    for added, transition in enumerate(random_transitions(rng, 10), start=1):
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
@pytest.mark.weight(3)
@pytest.mark.stochastic
@pytest.mark.hint("Do all five arrays use the same indices?")
def test_whole_transitions(student, rng):
    """Each row of a sample is one transition, and sampling forgets none."""
    buffer, transitions = student.ReplayBuffer(20, int(rng.integers(2**32))), random_transitions(rng, 6)
    for transition in transitions:
        buffer.add(*transition)
    for n in (6, 3):
        sampled_actions(buffer, n, transitions)
    assert len(buffer) == 6


def filled(student, capacity, added, seed):
    buffer = student.ReplayBuffer(capacity, seed)
    for k in range(added):
        buffer.add(np.zeros(1), k, 0.0, np.zeros(1), False)
    return buffer


@pytest.mark.question("replay")
@pytest.mark.stochastic
@pytest.mark.hint("Is each of the latest transitions equally likely?")
@pytest.mark.parametrize(("capacity", "added"), [(40, 24), pytest.param(24, 53, marks=pytest.mark.weight(6))])
def test_even_draws(student, rng, capacity, added):
    """Samples are drawn evenly from the latest 24 transitions: before the buffer is full, and after."""
    buffer = filled(student, capacity, added, int(rng.integers(2**32)))
    drawn = np.concatenate([buffer.sample(16)[1] for _ in range(48)]).astype(int) - (added - 24)
    assert set(drawn.tolist()) == set(range(24))
    # That is over five standard deviations: a fair sampler fails less than once in a million.
    assert_allclose(np.bincount(drawn // 4) / len(drawn), 1 / 6, atol=0.075)


@pytest.mark.question("replay")
@pytest.mark.stochastic
@pytest.mark.hint("Draw each row of a sample at random: a run of successive steps is what replay avoids.")
def test_samples_are_scattered(student, rng):
    """Samples are not runs of successive steps."""
    buffer = filled(student, 10, 10, int(rng.integers(2**32)))
    # There are at most 10 runs, and 252 ways to choose five transitions.
    assert len({tuple(sorted(buffer.sample(5)[1])) for _ in range(20)}) > 10


@pytest.mark.question("replay")
@pytest.mark.stochastic
@pytest.mark.hint("Draw with `self.rng`, and with nothing else.")
def test_seed_decides(student, rng):
    """Buffers with the same seed give the same samples, and one with another seed gives others."""
    seed = int(rng.integers(2**32))
    buffers = [filled(student, 7, 7, s) for s in (seed, seed, seed + 1)]
    first, again, other = ([int(a) for _ in range(4) for a in buffer.sample(4)[1]] for buffer in buffers)
    assert first == again != other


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


def check_agent(student, rng, steps, batch_size=1, update_every=1, target_every=100, ending=(False, False)):
    lend(student, ReplayBuffer=LatestFirst, dqn_targets=right_targets, dqn_loss=right_loss)
    network, gamma = random_network(rng), rng.uniform(0.6, 0.95)
    agent = student.DQNAgent(network, gamma, 0.05, 0.1, 100, batch_size, update_every, target_every, 0)
    target, optimiser, replay = network.copy(), Adam(network, 0.05), LatestFirst(100)
    if batch_size == 1:
        # With a transition to spare, a slip in when the updates start shows only in the test of schedules.
        agent.replay.add(np.zeros(3), 0, 0.0, np.zeros(3), False)
    for step in range(1, steps + 1):
        transition = rng.normal(size=3), int(rng.integers(3)), rng.normal(), rng.normal(size=3)
        terminated, truncated = ending if step % 2 == 0 else (False, False)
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
@pytest.mark.weight(3)
def test_updates(student, rng):
    """The updates before the first copy."""
    check_agent(student, rng, steps=6)


@pytest.mark.question("target_network")
@pytest.mark.parametrize("ending", [(True, False), (False, True), (True, True)])
def test_endings(student, rng, ending):
    """The updates in episodes that terminate, are truncated, or both at once."""
    check_agent(student, rng, steps=3, ending=ending)


@pytest.mark.question("target_network")
@pytest.mark.weight(10)
def test_copies(student, rng):
    """Both networks after two copies and a further update."""
    check_agent(student, rng, steps=7, target_every=3)


@pytest.mark.question("target_network")
@pytest.mark.parametrize("schedule", [(6, 4, 1, 100), (9, 3, 3, 100), (11, 5, 2, 3)])
def test_schedule(student, rng, schedule):
    """Both networks, for several batch sizes and schedules."""
    check_agent(student, rng, *schedule)


@pytest.mark.question("target_lag")
def test_predicted_q(student, rng):
    """The prediction agrees with a learner that reaches its target at once."""
    for copies in (1, int(rng.integers(2, 5)), int(rng.integers(5, 9))):
        target_every, gamma, target = int(rng.integers(2, 12)), rng.uniform(0.8, 0.99), 0.0
        for step in range(1, copies * target_every + 1):
            q = rules.q_learning_target(1.0, [target], gamma, False)
            if step % target_every == 0:
                target = q
        assert_close(student.predicted_q(step, target_every, gamma), q, rtol=5e-3)


@pytest.mark.question("policy")
@pytest.mark.weight(2)
@pytest.mark.parametrize("shapes", [[(3,), (5,)], [(3, 3), (2, 5)]])
def test_softmax(student, rng, shapes):
    """Vectors of preferences, and batches."""
    for h in (rng.normal(size=shape) for shape in shapes):
        assert_close(student.softmax(h), right_softmax(h))


@pytest.mark.question("policy")
def test_softmax_of_extremes(student, rng):
    """Huge preferences, and huge differences within a row."""
    h = rng.normal(size=(3, 4)).astype(np.float32) + np.float32([[990], [-990], [0]])
    h[2, :2] += (990, -990)
    for case in (h[0], h[1], h):
        assert_close(student.softmax(case.astype(float)), right_softmax(case.astype(float)))


@pytest.mark.question("policy")
def test_softmax_of_integers(student, rng):
    """Preferences that are integers."""
    h = rng.permutation(6)
    for case in (h, h.reshape(2, 3)):
        assert_close(student.softmax(case), right_softmax(case))


def playback(states, rewards, terminated):
    episode = Episode(list(states), rewards.tolist(), terminated, not terminated)
    return Playback([episode], Box(-np.inf, np.inf, (3,), float), Discrete(3))


def picky_policy(strength):
    """In a one-hot state, the action with that number has this preference, and the two others have 0."""
    policy = Network([3, 3], dtype=float)
    policy.theta = np.append(strength * np.eye(3), np.zeros(3))
    return policy


@pytest.mark.question("policy")
@pytest.mark.weight(2)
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


def alternating(steps):
    """The one-hot states 0, 1, 0, 1, ..., whichever of the three actions is taken. Action a pays a."""
    P = {s: {a: [(1.0, int(s == 0), a, False)] for a in range(3)} for s in range(3)}
    return FlattenObservation(TableEnv(P, [1, 0, 0], time_limit=steps))


@pytest.mark.question("policy")
@pytest.mark.weight(7)
@pytest.mark.hint("Draw each action with its probability under the softmax of the current state.")
def test_actions_are_drawn(student, rng):
    """In each of two states, three actions are taken about as often as the policy says."""
    _, actions, rewards = student.play_episode(alternating(500), picky_policy(np.log(14 / 3)), rng)
    assert np.array_equal(actions, rewards), "Record the action that you pass to `env.step`."
    for s in (0, 1):
        shares = np.bincount(np.asarray(actions, dtype=int)[s::2], minlength=3) / 250
        # That is five standard deviations: fair draws fail about once in a million.
        assert_allclose(shares, 0.15 + 0.55 * np.eye(3)[s], atol=0.145)


@pytest.mark.question("policy")
@pytest.mark.hint("Draw with the `rng` that you are given, and with nothing else.")
def test_rng_decides(student, rng):
    """Generators with the same seed give the same actions, and one with another seed gives others."""
    seed = int(rng.integers(2**32))
    first, again, other = (
        list(student.play_episode(alternating(15), picky_policy(0), np.random.default_rng(s))[1])
        for s in (seed, seed, seed + 1)
    )
    assert first == again != other


def random_episode(rng, T, dtype=float):
    rewards = rng.uniform(1, 9, size=T) * rng.choice([-1, 1], T)
    return rng.normal(size=(T, 3)), rng.integers(3, size=T), rewards.astype(dtype)


@pytest.mark.question("policy_gradient")
@pytest.mark.weight(6)
def test_direction(student, rng):
    """The gradient's direction, without a discount or a baseline."""
    lend(student, softmax=right_softmax)
    arguments = random_network(rng), *random_episode(rng, 6), 1.0, 0.0
    actual, expected = student.policy_gradient(*arguments), right_gradient(*arguments)
    assert_close(actual / np.linalg.norm(actual), expected / np.linalg.norm(expected))


@pytest.mark.question("policy_gradient")
@pytest.mark.parametrize(
    ("T", "gamma", "b", "dtype"),
    [
        (1, 0.9, 0.0, float),
        (6, 1.0, 1.5, float),
        (3, 0.73, 0.0, float),
        (9, 0.87, -2.5, float),
        (5, 0.9, 0, int),
    ],
)
def test_gradient(student, rng, T, gamma, b, dtype):
    """Random episodes: one step, a baseline, a discount, both, and rewards that are integers."""
    lend(student, softmax=right_softmax)
    arguments = random_network(rng), *random_episode(rng, T, dtype), gamma, b
    assert_close(student.policy_gradient(*arguments), right_gradient(*arguments))


def check_reinforce(student, rng, script, gamma):
    lend(student, policy_gradient=right_gradient, softmax=right_softmax)
    policy, played = random_network(rng), []

    def play(current):
        played.append(current.theta.copy())
        return script[len(played) - 1]

    trained, _ = student.reinforce(policy, play, len(script), gamma, 0.05)
    optimiser, b = Adam(policy, 0.05), 0.0
    for episode, theta in zip(script, played, strict=True):
        assert_close(theta, policy.theta)
        optimiser.descend(-right_gradient(policy, *episode, gamma, b))
        b = rules.move_towards(b, rules.discounted_returns(list(episode[2]), gamma)[0], 0.1)
    assert_close(trained.theta, policy.theta)


@pytest.mark.question("reinforce")
@pytest.mark.weight(5)
def test_climbs(student, rng):
    """The policy before each episode and at the end, when every return is 0 and the baseline stays there."""
    script = [(*random_episode(rng, 2)[:2], np.array([-r, r])) for r in rng.uniform(1, 9, size=3)]
    check_reinforce(student, rng, script, 1.0)


@pytest.mark.question("reinforce")
@pytest.mark.parametrize(("gamma", "dtype"), [(1.0, float), (0.8, float), (0.9, int)])
def test_moving_baseline(student, rng, gamma, dtype):
    """The policy with a moving baseline: without a discount, with one, and for rewards that are integers."""
    check_reinforce(student, rng, [random_episode(rng, T, dtype) for T in (3, 5, 2, 4)], gamma)


@pytest.mark.question("reinforce")
def test_totals(student, rng):
    """The episodes' undiscounted sums of rewards."""
    lend(student, policy_gradient=right_gradient, softmax=right_softmax)
    script = [random_episode(rng, T) for T in (3, 1, 4)]
    remaining = iter(script)
    _, totals = student.reinforce(random_network(rng), lambda policy: next(remaining), 3, 0.8, 0.05)
    assert_close(totals, [rewards.sum() for _, _, rewards in script])


def draw_coast(rng, quarter):
    """The four coasts take each number from a different quarter of its range, so that seeds are alike."""
    spots, days, east, waves, shift = ((quarter + np.array([0, 2, 1, 3, 0])) % 4 + rng.random(5)) / 4
    shift = (shift + rng.integers(2)) / 2  # Half a wave further, rich and poor waters merely swap.
    return Coast.wave(12 + int(7 * spots), 10 + int(5 * days), 0.4 + 0.2 * east, 0.8 + 0.3 * waves, shift)


@pytest.mark.question("baseline")
@pytest.mark.parametrize("quarter", range(4))
def test_baseline(student, rng, quarter):
    """The variance is close to the least, wherever the rich waters lie."""
    variance = draw_coast(rng, quarter).relative_variance(student.baseline, rng)
    measure("variance of the gradient", variance, best="lowest", unit="× the least")
    assert_meets(Goal("variance", variance, full=1.4, zero=2.2, unit="× the least"))
