from functools import partial

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from scipy.special import softmax

import grader
from grader import Goal, assert_meets, lend, measure, once
from irlc.models.network import Adam, Network
from irlc.problems.carousel import Carousel
from irlc.problems.fishing import BaselineError, Coast
from irlc.rl import deep, rules
from irlc.rl.recording import Episode, Playback

# Loose enough for single precision, which is usual with networks.
assert_close = partial(grader.assert_close, rtol=1e-4, atol=1e-4)

ZERO = np.zeros(1)
SPACES = Box(-np.inf, np.inf, (3,), float), Discrete(3)


def draw_seed(rng):
    return int(rng.integers(2**32))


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
@pytest.mark.weight(2)
def test_length(student, rng):
    """The buffer grows to its capacity, and no further."""
    capacity = int(rng.integers(3, 6))
    buffer = student.ReplayBuffer(capacity, 0)
    for added, transition in enumerate(random_transitions(rng, capacity + 2), start=1):
        buffer.add(*transition)
        assert len(buffer) == min(added, capacity)


@pytest.mark.question("replay")
def test_room_for_one(student, rng):
    """A buffer of capacity 1 always samples the latest transition."""
    buffer, transitions = student.ReplayBuffer(1, 0), random_transitions(rng, 3)
    for k, transition in enumerate(transitions):
        buffer.add(*transition)
        assert sampled_actions(buffer, 1, transitions) == [k]


@pytest.mark.question("replay")
@pytest.mark.weight(3)
@pytest.mark.stochastic
@pytest.mark.hint("Do all five arrays use the same indices?")
def test_whole_transitions(student, rng):
    """Each row of a sample is one transition, and sampling forgets none."""
    buffer, transitions = student.ReplayBuffer(20, draw_seed(rng)), random_transitions(rng, 6)
    for transition in transitions:
        buffer.add(*transition)
    for n in (6, 3):
        sampled_actions(buffer, n, transitions)
    assert len(buffer) == 6


def filled(student, capacity, added, seed):
    """A buffer that has been given the actions 0, 1, 2, ..."""
    buffer = student.ReplayBuffer(capacity, seed)
    for k in range(added):
        buffer.add(ZERO, k, 0.0, ZERO, False)
    return buffer


def drawn_ages(student, capacity, added, samples):
    """For each transition in the samples, how many were added after it."""
    buffer = filled(student, capacity, added, 5)
    return added - 1 - np.concatenate([buffer.sample(capacity - 1)[1] for _ in range(samples)]).astype(int)


@pytest.mark.question("replay")
@pytest.mark.weight(5)
@pytest.mark.stochastic
def test_old_ones_are_forgotten(student):
    """A full buffer draws from its latest transitions, give or take one."""
    ages = drawn_ages(student, 6, 14, samples=5)
    assert ages.min() <= 2 < ages.max() <= 6


@pytest.mark.question("replay")
@pytest.mark.weight(3)
@pytest.mark.stochastic
@pytest.mark.hint("Is each of the latest transitions equally likely?")
def test_even_draws(student):
    """A full buffer of capacity 12 draws its latest 12 transitions evenly, and no others."""
    ages = drawn_ages(student, 12, 27, samples=18)
    assert set(ages.tolist()) == set(range(12))
    # No lean towards new or old, or towards the middle or the ends. Each bound is five standard deviations.
    assert_close(ages.mean(), 5.5, atol=1.25)
    assert_close(np.abs(ages - 5.5).mean(), 3, atol=0.61)


@pytest.mark.question("replay")
@pytest.mark.weight(2)
@pytest.mark.stochastic
@pytest.mark.hint("Draw each row of a sample at random: a run of successive steps is what replay avoids.")
def test_samples_are_scattered(student):
    """A buffer that is not yet full draws all its transitions, and not as runs of successive steps."""
    # There are at most 8 runs, and 70 ways to choose four transitions.
    buffer, samples, drawn = filled(student, 100, 8, 5), set(), set()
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
def test_seed_decides(student, rng):
    """Buffers with the same seed give the same samples, and one with another seed gives others."""
    seed = draw_seed(rng)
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


# Adam's first steps show little but the gradient's signs. With a large ε they show its size too.
ALPHA, EPSILON = 2.0, 100.0


@once
def agent_run(seed, steps, batch_size, update_every, target_every, ending):
    """Both networks at the start, γ and the steps to learn from, and then the last θ of both."""
    rng = np.random.default_rng(seed)
    first, gamma, transitions = random_network(rng), rng.uniform(0.6, 0.95), []
    first_target = random_network(rng)
    # With these biases, its values are far both from 0 and from the other network's.
    first_target.theta[-3:] += 4
    network, target, replay = first.copy(), first_target, LatestFirst(100)
    optimiser = Adam(network, ALPHA)
    optimiser.EPSILON = EPSILON
    for step in range(1, steps + 1):
        transition = rng.normal(size=3), step % 3, rng.normal(), rng.normal(size=3)
        terminated, truncated = ending if step == 1 else (False, False)
        transitions.append((*transition, terminated, truncated))
        replay.add(*transition, terminated)
        if step % update_every == 0 and step >= batch_size:
            s, a, r, s_next, ended = replay.sample(batch_size)
            y = deep.dqn_targets(r, target(s_next), gamma, ended)
            optimiser.descend(deep.squared_error_gradient(network, s, a, y))
        if step % target_every == 0:
            target = network.copy()
    return (first, first_target), gamma, transitions, (network.theta, target.theta)


def check_agent(student, rng, steps, batch_size=1, update_every=1, target_every=100, ending=(False, False)):
    lend(student, ReplayBuffer=LatestFirst, dqn_targets=right_targets, dqn_loss=right_loss)
    schedule = batch_size, update_every, target_every
    (network, target), gamma, transitions, thetas = agent_run(draw_seed(rng), steps, *schedule, ending)
    agent = student.DQNAgent(network, gamma, ALPHA, 0.1, 100, *schedule, 0)
    replay = LatestFirst(100)
    if batch_size == 1:
        # With a transition to spare, a slip in when the updates start shows only in the test of schedules.
        replay.add(np.zeros(3), 0, 0.0, np.zeros(3), False)
    # Lending would leave a right buffer in place, and right buffers draw in different ways.
    agent.replay, agent.target, agent.optimiser.EPSILON = replay, target, EPSILON
    for transition in transitions:
        agent.learn(*transition)
    assert_close([agent.network.theta, agent.target.theta], thetas)


@pytest.mark.question("target_network")
@pytest.mark.weight(3)
def test_updates(student, rng):
    """The updates before the first copy."""
    check_agent(student, rng, steps=2)


@pytest.mark.question("target_network")
@pytest.mark.parametrize("ending", [(True, False), (False, True), (True, True)])
def test_endings(student, rng, ending):
    """The updates in episodes that terminate, are truncated, or both at once."""
    check_agent(student, rng, steps=1, ending=ending)


@pytest.mark.question("target_network")
@pytest.mark.weight(10)
def test_copies(student, rng):
    """Both networks after two copies and a further update."""
    check_agent(student, rng, steps=5, target_every=2)


@pytest.mark.question("target_network")
@pytest.mark.parametrize("schedule", [(4, 3, 1, 100, (True, False)), (6, 2, 3, 100), (6, 3, 2, 5)])
def test_schedule(student, rng, schedule):
    """Both networks, for several schedules and batch sizes. One batch holds an earlier terminal step."""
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
    return Playback([episode], *SPACES)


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
    wanted = np.cumsum(rng.integers(1, 3, size=5)) % 3
    states, rewards = np.eye(3)[wanted], rng.normal(size=4)
    env = playback(states, rewards, terminated)
    record = student.play_episode(env, picky_policy(60), rng)  # Any other action has probability 1e-26.
    for actual, expected in zip(record, [states[:-1], wanted[:-1], rewards], strict=True):
        assert_close(actual, expected)
    assert env.actions == wanted[:-1].tolist()


@pytest.mark.question("policy")
def test_reset_has_no_seed(student, rng):
    """The environment is reset without a seed."""
    env = playback(np.eye(3)[:2], np.ones(1), True)
    student.play_episode(env, picky_policy(60), rng)
    assert set(env.seeds) == {None}


CAROUSEL, FAVOURITES = Carousel(3, 40, steps=100), np.array([39, 22, 0])


def leaning_policy():
    """In each of three one-hot states, its favourite action is as likely as the 39 others together."""
    policy = Network([3, 40], dtype=float)
    policy.theta = np.append(np.log(39) * np.eye(40)[FAVOURITES], np.zeros(40))
    return policy


@pytest.mark.question("policy")
@pytest.mark.weight(7)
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
def test_rng_decides(student, rng):
    """Generators with the same seed give the same actions, and one with another seed gives others."""
    seed = draw_seed(rng)
    env, policy = Carousel(3, 40, steps=12), leaning_policy()
    first, again, other = (
        list(student.play_episode(env, policy, np.random.default_rng(s))[1]) for s in (seed, seed, seed + 1)
    )
    assert first == again != other


def random_episode(rng, T, dtype=float):
    rewards = rng.uniform(1, 9, size=T) * rng.choice([-1, 1], T)
    return rng.normal(size=(T, 3)), rng.integers(3, size=T), rewards.astype(dtype)


@once
def gradient_case(seed, T, gamma, b, dtype=float):
    """The arguments of `policy_gradient`, and its result."""
    rng = np.random.default_rng(seed)
    arguments = random_network(rng), *random_episode(rng, T, dtype), gamma, b
    return arguments, right_gradient(*arguments)


@pytest.mark.question("policy_gradient")
@pytest.mark.weight(6)
def test_direction(student, rng):
    """The gradient's direction, without a discount or a baseline."""
    lend(student, softmax=right_softmax)
    arguments, expected = gradient_case(draw_seed(rng), 6, 1.0, 0.0)
    actual = student.policy_gradient(*arguments)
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
    arguments, expected = gradient_case(draw_seed(rng), T, gamma, b, dtype)
    assert_close(student.policy_gradient(*arguments), expected)


@once
def reinforce_run(seed, script, gamma):
    """A first policy, and its θ before each episode and at the end."""
    first = random_network(np.random.default_rng(seed))
    policy, thetas = first.copy(), [first.theta.copy()]
    optimiser, b = Adam(policy, 0.05), 0.0
    for episode in script:
        optimiser.descend(-right_gradient(policy, *episode, gamma, b))
        b = rules.move_towards(b, rules.discounted_returns(list(episode[2]), gamma)[0], 0.1)
        thetas.append(policy.theta.copy())
    return first, thetas


def check_reinforce(student, rng, script, gamma):
    lend(student, policy_gradient=right_gradient, softmax=right_softmax)
    (policy, thetas), played = reinforce_run(draw_seed(rng), script, gamma), []

    def play(current):
        played.append(current.theta.copy())
        return script[len(played) - 1]

    trained, _ = student.reinforce(policy, play, len(script), gamma, 0.05)
    assert_close([*played, trained.theta], thetas)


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
    check_reinforce(student, rng, [random_episode(rng, T, dtype) for T in (3, 5, 2)], gamma)


@pytest.mark.question("reinforce")
def test_totals(student, rng):
    """The episodes' undiscounted sums of rewards."""
    lend(student, policy_gradient=right_gradient, softmax=right_softmax)
    script = [random_episode(rng, T) for T in (3, 1, 4)]
    remaining = iter(script)
    _, totals = student.reinforce(random_network(rng), lambda policy: next(remaining), 3, 0.8, 0.05)
    assert_close(totals, [rewards.sum() for _, _, rewards in script])


def draw_coast(rng, quarter):
    """The four coasts take each number from the middle of a different quarter, so that seeds are alike."""
    spots, days = [(13, 13), (14, 14), (16, 10), (17, 11)][quarter]
    east, waves, shift = ((quarter + np.array([1, 3, 0])) % 4 + rng.uniform(0.4, 0.6, 3)) / 4
    shift = (shift + rng.integers(2)) / 2  # Half a wave further, rich and poor waters merely swap.
    return Coast.wave(spots, days, 0.4 + 0.2 * east, 0.8 + 0.3 * waves, shift)


@once
def coast_and_logs(seed, quarter):
    rng = np.random.default_rng(seed)
    coast = draw_coast(rng, quarter)
    # Two arrays are quicker to copy than a dozen pairs.
    return coast, *map(np.array, zip(*coast.logs(rng), strict=True))


@pytest.mark.question("baseline")
@pytest.mark.parametrize("quarter", range(4))
def test_baseline(student, rng, quarter):
    """The variance is close to the least, wherever the rich waters lie."""
    coast, states, rewards = coast_and_logs(draw_seed(rng), quarter)
    try:
        variance = coast.relative_variance(student.baseline, list(zip(states, rewards, strict=True)))
    except BaselineError as fault:
        raise AssertionError(str(fault)) from None
    measure("variance of the gradient", variance, best="lowest", unit="× the least")
    assert_meets(Goal("variance", variance, full=1.4, zero=2.2, unit="× the least"))
