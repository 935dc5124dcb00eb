from functools import partial
from itertools import product

import numpy as np
import pytest
from gymnasium.spaces import Discrete
from numpy.testing import assert_allclose

import grader
from grader import inplace, lend
from irlc.problems.table_env import TableEnv
from irlc.rl import rules
from irlc.rl.recording import Playback, Script, random_episode

N_STATES, N_ACTIONS = 5, 3
# (length, terminated, truncated)
TERMINATED = [(1, True, False), (12, True, False), (6, True, True)]
TRUNCATED = [(1, False, True), (12, False, True)]


assert_close = partial(grader.assert_close, rtol=1e-6)


class TablePlayback(Playback):
    """Tells its size as the tabular environments of the public tests do."""

    exposed = (*Playback.exposed, "n_states", "n_actions")
    n_states, n_actions = N_STATES, N_ACTIONS


def replay(episode):
    return TablePlayback([episode], Discrete(N_STATES), Discrete(N_ACTIONS))


def draw_episode(rng, length, terminated, truncated):
    """An episode, and actions for its states. In a longer one, the first step leads back to its own state."""
    episode = random_episode(rng, N_STATES, length, terminated, truncated)
    if length > 1:
        episode.states[1] = episode.states[0]
    return episode, rng.integers(N_ACTIONS, size=length + 1).tolist()


def right_epsilon_greedy(q, epsilon):
    return np.array(rules.epsilon_greedy_probabilities(q, epsilon))


def right_sarsa_target(r, q_next, a_next, terminated, gamma):
    # A student who chooses no action in a terminal state may pass anything for it.
    return r if terminated else rules.sarsa_target(r, q_next, a_next, gamma, False)


def right_expected_sarsa_target(r, q_next, epsilon, terminated, gamma):
    return rules.expected_sarsa_target(r, q_next, right_epsilon_greedy(q_next, epsilon), gamma, terminated)


def right_q_learning_target(r, q_next, terminated, gamma):
    return r if terminated else rules.q_learning_target(r, q_next, gamma, False)


def right_double_q_target(r, q_next, other_q_next, terminated, gamma):
    return rules.double_q_target(r, q_next, other_q_next, gamma, terminated)


def right_linear_update(w, x, a, target, alpha):
    return w + alpha * (target - w[a] @ x) * np.outer(np.arange(len(w)) == a, x)


def lend_targets(student):
    lend(student, sarsa_target=right_sarsa_target, q_learning_target=right_q_learning_target)


@pytest.mark.question("policy")
@pytest.mark.parametrize(("m", "ties", "level"), [(2, 1, 0), (6, 1, -9), (5, 3, 0), (4, 4, 0)])
def test_probabilities(student, rng, m, ties, level):
    """The probabilities, with one best action and with several."""
    q, epsilon = rng.normal(level, size=m), rng.uniform(0.05, 0.6)
    q[rng.choice(m, ties, replace=False)] = q.max() + 0.5
    assert_close(student.epsilon_greedy(q, epsilon), right_epsilon_greedy(q, epsilon))


@pytest.mark.question("policy")
@pytest.mark.parametrize(("q", "epsilon"), [([-1.0, 2.0, 0.5, 2.0], 0.2), ([-3.0, -4.0, -1.0], 0.7)])
def test_sampling(student, rng, q, epsilon):
    """The frequencies of sampled actions."""
    actions = [student.sample_action(np.array(q), epsilon, rng) for _ in range(1000)]
    frequencies = np.bincount(actions, minlength=len(q)) / 1000
    # By Hoeffding's inequality, a right answer misses by 0.085 less than once in 200,000 seeds.
    assert_allclose(frequencies, right_epsilon_greedy(q, epsilon), atol=0.085)


@pytest.mark.question("targets")
@pytest.mark.parametrize("terminated", [False, True])
def test_sarsa_target(student, rng, terminated):
    """Sarsa's target, with and without termination."""
    q_next = rng.normal(size=5)
    step = (rng.normal(), q_next, int(q_next.argsort()[1]), terminated, rng.uniform(0.5, 0.95))
    assert_close(student.sarsa_target(*step), right_sarsa_target(*step))


@pytest.mark.question("targets")
@pytest.mark.parametrize("terminated", [False, True])
def test_expected_sarsa_target(student, rng, terminated):
    """Expected Sarsa's target, with and without termination."""
    lend(student, epsilon_greedy=right_epsilon_greedy)
    step = (rng.normal(), rng.normal(size=5), rng.uniform(0.1, 0.4), terminated, rng.uniform(0.5, 0.95))
    assert_close(student.expected_sarsa_target(*step), right_expected_sarsa_target(*step))


@pytest.mark.question("targets")
@pytest.mark.parametrize("terminated", [False, True])
def test_q_learning_target(student, rng, terminated):
    """Q-learning's target, with and without termination."""
    lend(student, epsilon_greedy=right_epsilon_greedy)
    step = (rng.normal(), rng.normal(-9, size=5), terminated, rng.uniform(0.5, 0.95))
    assert_close(student.q_learning_target(*step), right_q_learning_target(*step))


def expected_episode(episode, actions, w, X, alpha, gamma, on_policy):
    """The last weights, and the values that each action is chosen from. X[s] is x(s): a table has X = I."""
    states, rewards, terminated, _ = episode
    shown = [w @ X[states[0]]]
    for k, r in enumerate(rewards):
        q_next, ends = w @ X[states[k + 1]], terminated and k == len(rewards) - 1
        if on_policy:
            target = rules.sarsa_target(r, q_next, actions[k + 1], gamma, ends)
        else:
            target = rules.q_learning_target(r, q_next, gamma, ends)
        w = right_linear_update(w, X[states[k]], actions[k], target, alpha)
        shown.append(q_next if on_policy else w @ X[states[k + 1]])
    # The last state needs an action only for Sarsa's target after truncation.
    return w, shown if on_policy and not terminated else shown[:-1]


def check_episode(student, rng, ending, method):
    lend_targets(student)
    episode, actions = draw_episode(rng, *ending)
    alpha, gamma = rng.uniform(0.1, 0.4), rng.uniform(0.6, 0.95)
    X = rng.normal(size=(N_STATES, 4)) / 2 if method == "linear" else np.eye(N_STATES)
    w = rng.normal(size=(N_ACTIONS, X.shape[1]))
    expected, shown = expected_episode(episode, actions, w, X, alpha, gamma, method != "q_learning")
    env, script = replay(episode), Script(actions)
    if method == "linear":
        given = w.copy()
        actual, total = student.linear_sarsa_episode(
            env, lambda s: X[s], inplace(given), script.choose, alpha, gamma
        )
    else:
        play = student.sarsa_episode if method == "sarsa" else student.q_learning_episode
        given, w, expected = w.T.copy(), w.T, expected.T
        actual, total = play(env, inplace(given), script.choose, alpha, gamma)
    assert_close(actual, expected)
    assert_close(total, sum(episode.rewards))
    assert_close(script.shown[: len(shown)], shown)
    assert env.actions == actions[:-1]
    assert set(env.seeds) == {None}
    assert_close(given, w)


@pytest.mark.question("sarsa")
@pytest.mark.parametrize("ending", TERMINATED)
def test_sarsa(student, rng, ending):
    """Episodes that terminate: the table, the sum of rewards, and the values and actions chosen."""
    check_episode(student, rng, ending, "sarsa")


@pytest.mark.question("sarsa")
@pytest.mark.parametrize("ending", TRUNCATED)
def test_sarsa_truncated(student, rng, ending):
    """Episodes that a time limit cuts short."""
    check_episode(student, rng, ending, "sarsa")


@pytest.mark.question("q_learning")
@pytest.mark.parametrize("ending", TERMINATED)
def test_q_learning(student, rng, ending):
    """Episodes that terminate: the table, the sum of rewards, and the values and actions chosen."""
    check_episode(student, rng, ending, "q_learning")


@pytest.mark.question("q_learning")
@pytest.mark.parametrize("ending", TRUNCATED)
def test_q_learning_truncated(student, rng, ending):
    """Episodes that a time limit cuts short."""
    check_episode(student, rng, ending, "q_learning")


def ladder(n, time_limit=None):
    """From the start, 1, action a climbs a states, up to the terminal state n - 1."""
    P = {s: {a: [(1.0, min(s + a, n - 1), -1.0, s + a >= n - 1)] for a in range(3)} for s in range(n)}
    return TableEnv(P, np.arange(n) == 1, time_limit)


@pytest.mark.question("cliff")
@pytest.mark.parametrize(("n", "episodes"), [(4, 1), (7, 2), (9, 12)])
def test_learn(student, rng, n, episodes):
    """Each episode gets the previous one's table and the settings, and its sum of rewards is kept."""
    change, alpha, gamma = rng.normal(size=(n, 3)), rng.uniform(0.1, 0.4), rng.uniform(0.6, 0.95)

    def pretend(env, Q, choose, alpha, gamma):
        # As in a real episode, a table of integers would round the new values.
        new = Q.copy()
        new[:] = gamma * Q + alpha * change
        return new, Q.sum() + choose(Q[0])

    expected, expected_totals = np.zeros((n, 3)), np.zeros(episodes)
    for k in range(episodes):
        expected, expected_totals[k] = pretend(None, expected, lambda q: 2, alpha, gamma)
    Q, totals = student.learn(ladder(n), pretend, lambda q: 2, episodes, alpha, gamma)
    assert_close(Q, expected)
    assert_close(totals, expected_totals)


@pytest.mark.question("cliff")
@pytest.mark.parametrize(
    ("max_steps", "time_limit", "stuck"), [(30, None, False), (30, 3, False), (7, None, True)]
)
def test_greedy_path(student, rng, max_steps, time_limit, stuck):
    """Paths that end at a terminal state, at a time limit and at `max_steps`."""
    best = rng.integers(1, 3, size=12)
    if stuck:
        best[4:] = 0
    Q = rng.uniform(-9, -8, size=(12, 3)) + 2 * np.eye(3)[best]
    expected = [1]
    while expected[-1] < 11 and len(expected) <= (time_limit or max_steps):
        expected.append(min(expected[-1] + best[expected[-1]], 11))
    assert list(student.greedy_path(ladder(12, time_limit), Q, max_steps)) == expected


@pytest.mark.question("double_q")
@pytest.mark.parametrize(("terminated", "level"), [(False, 0), (False, -9), (True, 0)])
def test_double_q_target(student, rng, terminated, level):
    """The target when the tables disagree on the best action, with and without termination."""
    q_next, other = rng.normal(level, size=(2, 5))
    other[q_next.argmin()] = other.max() + 1
    step = (rng.normal(), q_next, other, terminated, rng.uniform(0.5, 0.95))
    assert_close(student.double_q_target(*step), right_double_q_target(*step))


def double_q_outcome(episode, actions, Q, coins, alpha, gamma):
    """The tables and the values shown to `choose`, if the coins fall this way."""
    states, rewards, terminated, _ = episode
    Q, shown = Q.copy(), []
    for k, i in enumerate(coins):
        s, a, s_next = states[k], actions[k], states[k + 1]
        shown.append(Q[:, s].sum(axis=0))
        ends = terminated and k == len(coins) - 1
        target = rules.double_q_target(rewards[k], Q[i, s_next], Q[1 - i, s_next], gamma, ends)
        Q[i, s, a] = rules.move_towards(Q[i, s, a], target, alpha)
    return Q, shown


def tossed_coins(student, rng, ending, repeats):
    """Play one episode many times. Each result must be what some coins give: returns those coins."""
    episode, actions = draw_episode(rng, *ending)
    Q, alpha, gamma = rng.normal(size=(2, N_STATES, N_ACTIONS)), rng.uniform(0.1, 0.4), rng.uniform(0.6, 0.95)
    possible = {
        coins: double_q_outcome(episode, actions, Q, coins, alpha, gamma)
        for coins in product((0, 1), repeat=len(episode.rewards))
    }
    tossed = []
    for _ in range(repeats):
        env, script, given = replay(episode), Script(actions), Q.copy()
        actual = np.asarray(student.double_q_episode(env, inplace(given), script.choose, alpha, gamma, rng))
        coins = min(possible, key=lambda coins: np.abs(possible[coins][0] - actual).max())
        expected, shown = possible[coins]
        assert_close(actual, expected)
        assert_close(script.shown[: len(shown)], shown)
        assert env.actions == actions[:-1]
        assert np.array_equal(given, Q)
        tossed.append(coins)
    return tossed


@pytest.mark.question("double_q")
@pytest.mark.parametrize("ending", [(4, True, False), (3, False, True), (2, True, True)])
def test_double_q_episode(student, rng, ending):
    """Each step updates one table, and actions come from the sum of both; terminated and truncated."""
    tossed_coins(student, rng, ending, 5)


@pytest.mark.question("double_q")
def test_fair_coin(student, rng):
    """A fair coin is tossed anew at each step."""
    coins = np.array(tossed_coins(student, rng, (3, True, False), 100))
    # By Hoeffding's inequality, fair coins fail either check less than once in 200,000 seeds.
    assert coins.mean() == pytest.approx(0.5, abs=0.15)
    assert (coins[:, 1:] != coins[:, :-1]).mean() == pytest.approx(0.5, abs=0.19)


@pytest.mark.question("linear")
@pytest.mark.parametrize(("n_actions", "size", "a"), [(2, 6, 0), (4, 4, 2), (3, 1, 1)])
def test_linear_update(student, rng, n_actions, size, a):
    """One update with real-valued features, which leaves the given weights unchanged."""
    w, step = (
        rng.normal(size=(n_actions, size)),
        (rng.normal(size=size), a, rng.normal(), rng.uniform(0.1, 0.4)),
    )
    given = w.copy()
    assert_close(student.linear_update(inplace(given), *step), right_linear_update(w, *step))
    assert_close(given, w)


@pytest.mark.question("linear")
@pytest.mark.parametrize("ending", TERMINATED + TRUNCATED)
def test_linear_sarsa(student, rng, ending):
    """Episodes of semi-gradient Sarsa, terminated and truncated."""
    check_episode(student, rng, ending, "linear")
