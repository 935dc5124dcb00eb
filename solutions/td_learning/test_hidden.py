import numpy as np
import pytest
from gymnasium.spaces import Discrete

import grader
from grader import Goal, assert_meets, inplace, lend, measure, once
from irlc.models.agent import FixedPolicy
from irlc.models.training import train
from irlc.problems.commute import Commute
from irlc.problems.random_walk import RandomWalk, RecordedWalk
from irlc.rl import TD0, MonteCarloPrediction, TDn, rules
from irlc.rl.recording import Episode, Playback, random_episode, record

N_STATES = 6
SPACES = Discrete(N_STATES), Discrete(3)


def assert_close(actual, expected):
    """With the sheet's tolerance."""
    grader.assert_close(actual, expected, rtol=0, atol=1e-4 * max(1, np.max(np.abs(expected))))


class TablePlayback(Playback):
    """Tells its size as the tabular environments of the public tests do."""

    exposed = (*Playback.exposed, "n_states", "n_actions")
    n_states, n_actions = N_STATES, 3


def replay(episodes):
    """Random episodes end in state 4, and state 5 is never seen."""
    return TablePlayback(episodes, *SPACES)


def settings(rng):
    """α and γ."""
    return rng.uniform(0.1, 0.45), rng.uniform(0.6, 0.95)


def right_returns(rewards, gamma):
    return np.array(rules.discounted_returns(list(rewards), gamma))


def right_td0_update(V, s, r, s_next, terminated, alpha, gamma):
    return rules.move_towards(V[s], rules.td_target(r, V[s_next], gamma, terminated), alpha)


def right_td0_episode(env, policy, V, alpha, gamma):
    V, (s, _), over = np.array(V, dtype=float), env.reset(), False
    while not over:
        s_next, r, terminated, truncated, _ = env.step(policy(s))
        V[s] = right_td0_update(V, s, r, s_next, terminated, alpha, gamma)
        s, over = s_next, terminated or truncated
    return V


@pytest.mark.question("returns")
@pytest.mark.parametrize("length", [5, 40])
@pytest.mark.weight(3)
def test_returns(student, rng, length):
    """The returns of random rewards."""
    rewards, gamma = rng.normal(size=length).tolist(), rng.uniform(0.5, 0.99)
    assert_close(student.discounted_returns(rewards, gamma), right_returns(rewards, gamma))


@pytest.mark.question("returns")
@pytest.mark.parametrize(("length", "gamma"), [(1, 0.7), (6, 0), (6, 1), (6, 0.7)])
def test_returns_at_the_edges(student, rng, length, gamma):
    """Whole-number rewards: a single step, γ = 0, γ = 1 and γ in between."""
    rewards = rng.integers(1, 20, size=length).tolist()
    assert_close(student.discounted_returns(rewards, gamma), right_returns(rewards, gamma))


@once
def right_monte_carlo(episodes, gamma, first_visit):
    env = replay(episodes)
    agent = MonteCarloPrediction(env, first_visit=first_visit, gamma=gamma, seed=0)
    train(env, agent, episodes=len(episodes), progress=False)
    return agent.table()


def check_monte_carlo(student, episodes, gamma, first_visit):
    """Compares the states that have visits."""
    lend(student, discounted_returns=right_returns)
    actual = student.monte_carlo([episode[:2] for episode in episodes], N_STATES, gamma, first_visit)
    visited = sorted({s for episode in episodes for s in episode.states[:-1]})
    assert_close(np.take(actual, visited), right_monte_carlo(episodes, gamma, first_visit)[visited])


@pytest.mark.question("monte_carlo")
@pytest.mark.parametrize("lengths", [[9], [7, 1, 12, 3, 8]])
@pytest.mark.weight(1.5)
def test_first_visit(student, rng, lengths):
    """First-visit means over one episode and over several."""
    check_monte_carlo(student, [random_episode(rng, 5, n) for n in lengths], rng.uniform(0.5, 1), True)


@pytest.mark.question("monte_carlo")
@pytest.mark.parametrize("lengths", [[9], [7, 1, 12, 3, 8]])
def test_every_visit(student, rng, lengths):
    """Every-visit means over one episode and over several."""
    check_monte_carlo(student, [random_episode(rng, 5, n) for n in lengths], rng.uniform(0.5, 1), False)


@pytest.mark.question("monte_carlo")
@pytest.mark.weight(0.5)
def test_unvisited_states(student, rng):
    """There is one value for each state, and it is 0 where there are no visits."""
    lend(student, discounted_returns=right_returns)
    r = rng.normal()
    assert_close(student.monte_carlo([([1, 3], [r])], N_STATES, 0.9, True), [0, r, 0, 0, 0, 0])


@pytest.mark.question("monte_carlo")
@pytest.mark.weight(0.5)
def test_whole_rewards(student, rng):
    """Whole-number rewards with γ = 1, whose means are not whole."""
    episodes = [random_episode(rng, 5, n) for n in (9, 8, 11)]
    whole = [Episode(states, rng.integers(20, size=len(states) - 1).tolist()) for states, *_ in episodes]
    check_monte_carlo(student, whole, 1, False)


@pytest.mark.question("td0")
@pytest.mark.parametrize(("s", "s_next"), [(1, 3), (4, 0), (2, 2)])
def test_td0(student, rng, s, s_next):
    """A step to a state that is not terminal."""
    step = (rng.normal(size=N_STATES), s, rng.normal(), s_next, False, *settings(rng))
    assert_close(student.td0_update(*step), right_td0_update(*step))


@pytest.mark.question("td0")
@pytest.mark.weight(2)
def test_td0_terminal(student, rng):
    """A step to a terminal state."""
    step = (rng.normal(size=N_STATES), 3, rng.normal(), 5, True, *settings(rng))
    assert_close(student.td0_update(*step), right_td0_update(*step))


@pytest.mark.question("td0")
@pytest.mark.parametrize("terminated", [False, True])
@pytest.mark.weight(0.5)
def test_td0_is_pure(student, rng, terminated):
    """The new value is returned, and the table is left unchanged."""
    V, step = rng.normal(size=N_STATES), (0, rng.normal(), 1, terminated, *settings(rng))
    table = V.copy()
    assert_close(student.td0_update(inplace(table), *step), right_td0_update(V, *step))
    assert_close(table, V)


def right_td_n_target(V, states, rewards, terminated, k, n, gamma):
    end = min(k + n + 1, len(rewards))
    return rules.n_step_target(rewards[k:end], V[states[end]], gamma, terminated and end == len(rewards))


def check_td_n(student, rng, terminated, k, n, whole=False):
    lend(student, discounted_returns=right_returns)
    states, rewards, _, _ = random_episode(rng, 5, 8)
    if whole:
        rewards = rng.integers(1, 9, size=8).tolist()
    V, gamma = rng.normal(size=N_STATES), rng.uniform(0.6, 0.95)
    step = (V, states, rewards, terminated, k, n, gamma)
    assert_close(student.td_n_target(*step), right_td_n_target(*step))


@pytest.mark.question("td_n")
@pytest.mark.parametrize(("terminated", "k", "n"), [(True, 2, 0), (False, 0, 3), (True, 4, 2)])
@pytest.mark.weight(2)
def test_td_n_inside(student, rng, terminated, k, n):
    """Targets that stop before the episode does."""
    check_td_n(student, rng, terminated, k, n)


@pytest.mark.question("td_n")
@pytest.mark.parametrize(("k", "n"), [(5, 2), (7, 0), (3, 20)])
def test_td_n_terminated(student, rng, k, n):
    """Targets that reach a terminal state."""
    check_td_n(student, rng, True, k, n)


@pytest.mark.question("td_n")
@pytest.mark.parametrize(("k", "n"), [(5, 2), (7, 1), (3, 20)])
def test_td_n_truncated(student, rng, k, n):
    """Targets that reach the end of a truncated episode."""
    check_td_n(student, rng, False, k, n)


@pytest.mark.question("td_n")
def test_td_n_whole_rewards(student, rng):
    """Whole-number rewards."""
    check_td_n(student, rng, False, 1, 3, whole=True)


def right_q_learning_update(Q, s, a, r, s_next, terminated, alpha, gamma):
    return rules.move_towards(Q[s, a], rules.q_learning_target(r, Q[s_next], gamma, terminated), alpha)


@pytest.mark.question("q_learning")
@pytest.mark.parametrize(("s", "s_next", "level"), [(1, 3, 0.0), (4, 0, -10.0), (2, 2, 5.0)])
def test_q_learning(student, rng, s, s_next, level):
    """A step to a state that is not terminal, among mixed, negative and positive values."""
    Q = rng.normal(level, size=(N_STATES, 4))
    step = (Q, s, int(Q[s_next].argmin()), rng.normal(), s_next, False, *settings(rng))
    assert_close(student.q_learning_update(*step), right_q_learning_update(*step))


@pytest.mark.question("q_learning")
@pytest.mark.weight(2)
def test_q_learning_terminal(student, rng):
    """A step to a terminal state."""
    step = (rng.normal(size=(N_STATES, 3)), 3, 1, rng.normal(), 5, True, *settings(rng))
    assert_close(student.q_learning_update(*step), right_q_learning_update(*step))


@pytest.mark.question("q_learning")
@pytest.mark.weight(0.5)
def test_q_learning_is_pure(student, rng):
    """The new value is returned, and the table is left unchanged."""
    Q, step = rng.normal(size=(N_STATES, 2)), (0, 1, rng.normal(), 2, False, *settings(rng))
    table = Q.copy()
    assert_close(student.q_learning_update(inplace(table), *step), right_q_learning_update(Q, *step))
    assert_close(table, Q)


@once
def values_after(episode, V, alpha, gamma):
    """A recorded episode is the same under every policy."""
    return right_td0_episode(replay([episode]), lambda s: 0, V, alpha, gamma)


def check_episode(student, rng, episode, policy=lambda s: 0):
    """Returns the environment as the student left it."""
    lend(student, td0_update=right_td0_update)
    V, (alpha, gamma), env = rng.normal(size=N_STATES), settings(rng), replay([episode])
    assert_close(student.td0_episode(env, policy, V, alpha, gamma), values_after(episode, V, alpha, gamma))
    return env


@pytest.mark.question("episode")
@pytest.mark.parametrize(("length", "truncated"), [(1, False), (10, False), (6, True)])
def test_terminated_episode(student, rng, length, truncated):
    """Episodes that reach a terminal state, one of them right at the time limit."""
    check_episode(student, rng, random_episode(rng, 5, length, True, truncated))


@pytest.mark.question("episode")
@pytest.mark.parametrize("length", [1, 4, 10])
def test_truncated_episode(student, rng, length):
    """Episodes that a time limit cuts short."""
    check_episode(student, rng, random_episode(rng, 5, length, False, True))


@pytest.mark.question("episode")
def test_policy(student, rng):
    """The environment is reset without a seed, and gets the policy's action for each state."""
    episode = random_episode(rng, 5, 12)
    env = check_episode(student, rng, episode, lambda s: (s + 1) % 3)
    assert env.actions == [(s + 1) % 3 for s in episode[0][:-1]]
    assert set(env.seeds) == {None}


@pytest.mark.question("episode")
@pytest.mark.weight(0.5)
def test_episode_is_pure(student, rng):
    """The new table is returned, and the one passed in is left unchanged."""
    lend(student, td0_update=right_td0_update)
    episode, V = random_episode(rng, 5, 5), rng.normal(size=N_STATES)
    table = V.copy()
    actual = student.td0_episode(replay([episode]), lambda s: 0, inplace(table), 0.3, 0.9)
    assert_close(actual, values_after(episode, V, 0.3, 0.9))
    assert_close(table, V)


@once
def right_walk_errors(n, left_reward, paths, episodes, alpha):
    walk = RecordedWalk(n, left_reward, paths)

    def error(agent):
        return np.linalg.norm((agent.table() - walk.true_values)[1:-1]) / np.sqrt(n)

    agent = TD0(walk, alpha=alpha, initial=0.5, seed=0)
    history = train(walk, agent, episodes=episodes, measure=error, progress=False)
    return np.array(history.measures)


def walk_errors(student, n, left_reward, paths, episodes, alpha):
    """The student's errors and the right ones, when the walk follows these paths round and round."""
    lend(student, td0_update=right_td0_update, td0_episode=right_td0_episode)
    errors = student.random_walk_errors(RecordedWalk(n, left_reward, paths), episodes, alpha)
    return errors, right_walk_errors(n, left_reward, paths, episodes, alpha)


@once
def recorded_walks(n, left_reward, episodes, seed):
    """The states and the rewards of each episode."""
    recording = record(RandomWalk(n, left_reward), FixedPolicy(lambda s: 0), episodes, seed)
    return [episode[:2] for episode in recording]


def ranking(errors):
    return np.argsort(np.ravel(errors)).tolist()


@pytest.mark.question("random_walk")
@pytest.mark.parametrize(("n", "left_reward", "episodes"), [(5, 0, 1), (4, 0, 8), (7, -1, 5)])
@pytest.mark.weight(0.5)
def test_errors(student, rng, n, left_reward, episodes):
    """The error after each episode, on recorded walks of several sizes."""
    paths = [states for states, _ in recorded_walks(n, left_reward, episodes, int(rng.integers(2**32)))]
    assert_close(*walk_errors(student, n, left_reward, paths, episodes, rng.uniform(0.05, 0.4)))


@pytest.mark.question("random_walk")
@pytest.mark.weight(0.5)
def test_long_episode(student, rng):
    """The only reward comes after 200 steps."""
    assert_close(*walk_errors(student, 3, -1, [[2, 3] * 100 + [4]], 1, rng.uniform(0.3, 0.6)))


@pytest.mark.question("random_walk")
@pytest.mark.weight(3)
def test_progress(student):
    """The episodes in the order of their errors, which does not depend on how those are scaled."""
    errors, expected = walk_errors(student, 3, -2, [[2, 3, 4], [2, 3, 2, 1, 0]], 7, 0.8)
    assert ranking(errors) == ranking(expected)


@pytest.mark.question("random_walk")
@pytest.mark.weight(1.5)
def test_settled_error(student, rng):
    """The last error, when one episode has been repeated until the values have settled."""
    errors, expected = walk_errors(student, 3, -0.5, [[2, 1, 0]], 8, rng.uniform(0.92, 0.97))
    assert_close(errors[-1], expected[-1])


def right_td_n_episode(V, states, rewards, terminated, n, alpha, gamma):
    env = Playback([Episode(states, rewards, terminated, not terminated)], Discrete(len(V)), Discrete(1))
    agent = TDn(env, lambda s: 0, n=n, alpha=alpha, gamma=gamma, seed=0)
    agent.V.update(enumerate(V))
    train(env, agent, episodes=1, progress=False)
    return agent.table()


# The lent helper is not cached, since students call it with arguments of their own.
expected_td_n_episode = once(right_td_n_episode)


def lend_for_comparison(student):
    lend(
        student, discounted_returns=right_returns, td0_update=right_td0_update, td_n_target=right_td_n_target
    )


@pytest.mark.question("comparison")
@pytest.mark.parametrize(("terminated", "n"), [(True, 0), (True, 2), (True, 30), (False, 1), (False, 4)])
def test_td_n_episode(student, rng, terminated, n):
    """Episodes that revisit states, from TD(0) to Monte Carlo, terminated and truncated."""
    lend_for_comparison(student)
    states, rewards, _, _ = random_episode(rng, 5, 14)
    arguments = (rng.normal(size=N_STATES), states, rewards, terminated, n, *settings(rng))
    assert_close(student.td_n_episode(*arguments), expected_td_n_episode(*arguments))


@pytest.mark.question("comparison")
@pytest.mark.weight(0.5)
def test_td_n_episode_is_pure(student, rng):
    """With whole-number rewards, the new table is returned and the one passed in is left unchanged."""
    lend_for_comparison(student)
    V, rest = rng.normal(size=N_STATES), ([2, 0, 4], rng.integers(1, 9, size=2).tolist(), True, 0, 0.3, 0.9)
    table = V.copy()
    assert_close(student.td_n_episode(inplace(table), *rest), expected_td_n_episode(V, *rest))
    assert_close(table, V)


@once
def right_errors(episodes, true_values, ns, alphas):
    errors = np.zeros((len(ns), len(alphas)))
    for i, j in np.ndindex(errors.shape):
        V = np.zeros(len(true_values))
        for episode in episodes:
            V = right_td_n_episode(V, *episode, True, ns[i], alphas[j], 1)
        errors[i, j] = np.linalg.norm((V - true_values)[1:-1]) / np.sqrt(len(V) - 2)
    return errors


def race(student, *arguments):
    """The student's errors and the right ones."""
    lend_for_comparison(student)
    lend(student, td_n_episode=right_td_n_episode)
    return student.compare(*arguments), right_errors(*arguments)


def random_walks(rng, size, left_reward):
    """Some episodes, and the true values."""
    episodes = recorded_walks(size, left_reward, 2, int(rng.integers(2**32)))
    # Both exits occur, so that something is learned on every seed.
    episodes += [([2, 1, 0], [0, left_reward]), ([size - 1, size, size + 1], [0, 1])]
    return episodes, RandomWalk(size, left_reward).true_values


@pytest.mark.question("comparison")
@pytest.mark.parametrize(
    ("size", "left_reward", "ns", "alphas"), [(5, 0, [0, 2, 500], [0.3]), (6, -1, [1], [0.1, 0.6, 1])]
)
def test_compare(student, rng, size, left_reward, ns, alphas):
    """The errors for several n, and for several step sizes."""
    actual, expected = race(student, *random_walks(rng, size, left_reward), ns, alphas)
    assert_close(np.ravel(actual), expected.ravel())


@pytest.mark.question("comparison")
@pytest.mark.weight(2.5)
def test_compare_ranking(student):
    """The step sizes in the order of their errors, which does not depend on how those are scaled."""
    episodes = [([2, 3, 2, 1, 0], [0, 0, 0, -2]), ([2, 3, 4], [0, 1]), ([2, 1, 2, 3, 4], [0, 0, 0, 1])]
    alphas = [0.6, 0.05, 1, 0.3, 0.8, 0.15]
    actual, expected = race(student, episodes, np.array([0, -1.25, -0.5, 0.25, 0]), [1], alphas)
    assert ranking(actual) == ranking(expected)


@pytest.mark.question("comparison")
def test_compare_layout(student, rng):
    """Each n has a row, and each step size a column."""
    assert_close(*race(student, *random_walks(rng, 4, -2), [3, 0], [1, 0.2, 0.5]))


@once
def replayed(via_a, from_b, gamma):
    """V(A) under each method. The updates of a whole replay are added up, as a tiny step size does."""
    episodes = [([0, 1, 2], [0, r]) for r in via_a] + [([1, 2], [r]) for r in from_b]
    settled = []
    for n in (1, 0):
        V = np.zeros(3)
        for _ in range(150):
            change = np.zeros(3)
            for states, rewards in episodes:
                for k, s in enumerate(states[:-1]):
                    change[s] += right_td_n_target(V, states, rewards, True, k, n, gamma) - V[s]
            V += change / len(episodes)
        settled.append(V[0])
    return settled


@pytest.mark.question("replay")
@pytest.mark.parametrize(("n_via_a", "n_from_b"), [(1, 4), (5, 2)])
def test_replay(student, rng, n_via_a, n_from_b):
    """Both predictions agree with the experiment."""
    via_a, from_b = rng.integers(1, 5, size=n_via_a).tolist(), rng.uniform(6, 9, size=n_from_b).tolist()
    gamma = rng.uniform(0.5, 0.9)
    assert_close(student.predict_replay(via_a, from_b, gamma), replayed(via_a, from_b, gamma))


@once
def monte_carlo_error(legs, rounds):
    return Commute(legs, 10, rounds).monte_carlo_errors()[-1]


@pytest.mark.question("schedule")
@pytest.mark.parametrize(("legs", "rounds"), [(10, 12), (10, 20), (15, 16), (20, 12), (20, 20)])
def test_schedule(student, legs, rounds):
    """The error against Monte Carlo's, in the corners and the middle of the range."""
    # The public roads: any schedule that is good on them is a real design, so there is nothing to hide.
    error = Commute(legs, 10, rounds).errors(student.td_schedule(legs, rounds))[-1]
    ratio = error / monte_carlo_error(legs, rounds)
    measure("error against Monte Carlo's", ratio, best="lowest")
    assert_meets(Goal("your error divided by Monte Carlo's", ratio, full=0.8, zero=0.95))
