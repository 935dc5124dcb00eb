from functools import partial

import numpy as np
import pytest
from gymnasium.spaces import Discrete

import grader
from grader import inplace, lend
from irlc.models.agent import FixedPolicy
from irlc.models.training import train
from irlc.problems.random_walk import RandomWalk
from irlc.rl import TD0, MonteCarloPrediction, rules
from irlc.rl.recording import Playback, random_episode, record

N_STATES = 6


assert_close = partial(grader.assert_close, rtol=1e-6)


class TablePlayback(Playback):
    """Tells its size as the tabular environments of the public tests do."""

    exposed = (*Playback.exposed, "n_states", "n_actions")
    n_states, n_actions = N_STATES, 3


def replay(episodes):
    """Random episodes end in state 4, and state 5 is never seen."""
    return TablePlayback(episodes, Discrete(N_STATES), Discrete(3))


def settings(rng):
    """α and γ."""
    return rng.uniform(0.1, 0.45), rng.uniform(0.6, 0.95)


def right_returns(rewards, gamma):
    return np.array(rules.discounted_returns(list(rewards), gamma))


def right_td0_update(V, s, r, s_next, terminated, alpha, gamma):
    return rules.move_towards(V[s], rules.td_target(r, V[s_next], gamma, terminated), alpha)


def right_td0_episode(env, policy, V, alpha, gamma):
    agent = TD0(env, policy, alpha=alpha, gamma=gamma)
    agent.V.update(enumerate(V))
    train(env, agent, episodes=1, progress=False)
    return agent.table()


@pytest.mark.question("returns")
@pytest.mark.parametrize("length", [5, 40])
def test_returns(student, rng, length):
    """The returns of random rewards."""
    rewards, gamma = rng.normal(size=length).tolist(), rng.uniform(0.5, 0.99)
    assert_close(student.discounted_returns(rewards, gamma), right_returns(rewards, gamma))


@pytest.mark.question("returns")
@pytest.mark.parametrize(("length", "gamma"), [(1, 0.7), (6, 0.0), (6, 1.0), (6, 0.7)])
def test_returns_at_the_edges(student, rng, length, gamma):
    """Whole-number rewards: a single step, γ = 0, γ = 1 and γ in between."""
    rewards = rng.integers(1, 20, size=length).tolist()
    assert_close(student.discounted_returns(rewards, gamma), right_returns(rewards, gamma))


def check_monte_carlo(student, episodes, gamma, first_visit):
    lend(student, discounted_returns=right_returns)
    env = replay(episodes)
    agent = MonteCarloPrediction(env, first_visit=first_visit, gamma=gamma, seed=0)
    train(env, agent, episodes=len(episodes), progress=False)
    actual = student.monte_carlo([episode[:2] for episode in episodes], N_STATES, gamma, first_visit)
    assert_close(actual, agent.table())


@pytest.mark.question("monte_carlo")
@pytest.mark.parametrize("lengths", [[9], [7, 1, 12, 3, 8]])
def test_first_visit(student, rng, lengths):
    """First-visit means over one episode and over several."""
    check_monte_carlo(student, [random_episode(rng, 5, n) for n in lengths], rng.uniform(0.5, 1), True)


@pytest.mark.question("monte_carlo")
@pytest.mark.parametrize("lengths", [[9], [7, 1, 12, 3, 8]])
def test_every_visit(student, rng, lengths):
    """Every-visit means over one episode and over several."""
    check_monte_carlo(student, [random_episode(rng, 5, n) for n in lengths], rng.uniform(0.5, 1), False)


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


def check_td_n(student, rng, terminated, k, n):
    lend(student, discounted_returns=right_returns)
    states, rewards, _, _ = random_episode(rng, 5, 8)
    V, gamma = rng.normal(size=N_STATES), rng.uniform(0.6, 0.95)
    end = min(k + n + 1, 8)
    expected = rules.n_step_target(rewards[k:end], V[states[end]], gamma, terminated and end == 8)
    assert_close(student.td_n_target(V, states, rewards, terminated, k, n, gamma), expected)


@pytest.mark.question("td_n")
@pytest.mark.parametrize(("terminated", "k", "n"), [(True, 2, 0), (False, 0, 3), (True, 4, 2)])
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
def test_q_learning_is_pure(student, rng):
    """The new value is returned, and the table is left unchanged."""
    Q, step = rng.normal(size=(N_STATES, 2)), (0, 1, rng.normal(), 2, False, *settings(rng))
    table = Q.copy()
    assert_close(student.q_learning_update(inplace(table), *step), right_q_learning_update(Q, *step))
    assert_close(table, Q)


def check_episode(student, rng, episode, policy=lambda s: 0):
    """Returns the environment as the student left it."""
    lend(student, td0_update=right_td0_update)
    V, (alpha, gamma), env = rng.normal(size=N_STATES), settings(rng), replay([episode])
    expected = right_td0_episode(replay([episode]), policy, V, alpha, gamma)
    assert_close(student.td0_episode(env, policy, V, alpha, gamma), expected)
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
def test_episode_is_pure(student, rng):
    """The new table is returned, and the one passed in is left unchanged."""
    lend(student, td0_update=right_td0_update)
    episodes, V = [random_episode(rng, 5, 5)], rng.normal(size=N_STATES)
    table = V.copy()
    actual = student.td0_episode(replay(episodes), lambda s: 0, inplace(table), 0.3, 0.9)
    assert_close(actual, right_td0_episode(replay(episodes), lambda s: 0, V, 0.3, 0.9))
    assert_close(table, V)


class RecordedWalk(Playback):
    """Stands in for a RandomWalk, with all that one offers."""

    exposed = (*Playback.exposed, "true_values", "n_states", "n_actions", "P")

    def __init__(self, walk, episodes):
        super().__init__(episodes, walk.observation_space, walk.action_space)
        self.true_values, self.n_states, self.n_actions, self.P = walk.true_values, walk.n_states, 1, walk.P


@pytest.mark.question("random_walk")
@pytest.mark.parametrize(("n", "left_reward", "episodes"), [(5, 0, 1), (5, 0, 30), (4, 0, 8), (9, -1, 10)])
def test_errors(student, rng, n, left_reward, episodes):
    """The error after each episode, on recorded walks of several sizes."""
    lend(student, td0_update=right_td0_update, td0_episode=right_td0_episode)
    walk, alpha = RandomWalk(n, left_reward), rng.uniform(0.05, 0.4)
    recording = record(walk, FixedPolicy(lambda s: 0), episodes, rng)

    def error(agent):
        return np.linalg.norm((agent.table() - walk.true_values)[1:-1]) / np.sqrt(n)

    agent = TD0(walk, alpha=alpha, initial=0.5, seed=0)
    history = train(RecordedWalk(walk, recording), agent, episodes=episodes, measure=error, progress=False)
    env = RecordedWalk(walk, recording)
    assert_close(student.random_walk_errors(env, episodes, alpha), history.measures)
    assert set(env.actions) == {0}
