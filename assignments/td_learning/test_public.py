import numpy as np
import pytest

from grader import assert_close, inplace
from irlc.problems.random_walk import RandomWalk
from irlc.problems.table_env import TableEnv


@pytest.mark.question("returns")
@pytest.mark.parametrize(
    ("rewards", "gamma", "expected"),
    [([1, 2, 4], 0.5, [3, 4, 4]), ([0, 0, 1], 0.9, [0.81, 0.9, 1]), ([-1.0, 2.5], 1.0, [1.5, 2.5])],
)
def test_returns(student, rewards, gamma, expected):
    """The returns of short episodes."""
    assert_close(student.discounted_returns(rewards, gamma), expected)


EPISODES = [([0, 1, 0, 3], [1.0, 2.0, 4.0]), ([0, 3], [4.0])]


@pytest.mark.question("monte_carlo")
def test_first_visit(student):
    """First visits in the sheet's example."""
    assert_close(student.monte_carlo(EPISODES, 4, 1.0, True), [5.5, 6, 0, 0])


@pytest.mark.question("monte_carlo")
def test_every_visit(student):
    """Every visit in the sheet's example."""
    assert_close(student.monte_carlo(EPISODES, 4, 1.0, False), [5, 6, 0, 0])


@pytest.mark.question("monte_carlo")
def test_discounted_visits(student):
    """The same episodes with γ = 0.5."""
    assert_close(student.monte_carlo(EPISODES, 4, 0.5, True), [3.5, 4, 0, 0])


@pytest.mark.question("td0")
@pytest.mark.parametrize(("terminated", "expected"), [(False, 3.0), (True, 1.75)])
def test_td0(student, terminated, expected):
    """The sheet's example, with and without termination."""
    assert student.td0_update(np.array([10.0, 2.0]), 1, 1.0, 0, terminated, 0.25, 0.5) == pytest.approx(
        expected
    )


@pytest.mark.question("td0")
def test_td0_is_pure(student):
    """The table is left unchanged."""
    V = np.array([10.0, 2.0])
    student.td0_update(inplace(V), 1, 1.0, 0, False, 0.25, 0.5)
    assert_close(V, [10, 2])


def example_target(student, terminated, k, n):
    V = np.array([8.0, 16.0, 24.0, 32.0])
    return student.td_n_target(V, [2, 0, 1, 3], [1.0, 2.0, 4.0], terminated, k, n, 0.5)


@pytest.mark.question("td_n")
@pytest.mark.parametrize(("k", "n", "expected"), [(0, 0, 5), (0, 1, 6), (1, 0, 10)])
def test_td_n_inside(student, k, n, expected):
    """Targets that stop before the episode does."""
    assert example_target(student, True, k, n) == pytest.approx(expected)


@pytest.mark.question("td_n")
@pytest.mark.parametrize(("k", "n", "expected"), [(0, 2, 3), (1, 5, 4)])
def test_td_n_terminated(student, k, n, expected):
    """Targets that reach a terminal state."""
    assert example_target(student, True, k, n) == pytest.approx(expected)


@pytest.mark.question("td_n")
@pytest.mark.parametrize(("k", "n", "expected"), [(0, 2, 7), (1, 5, 12)])
def test_td_n_truncated(student, k, n, expected):
    """Targets that reach the end of a truncated episode."""
    assert example_target(student, False, k, n) == pytest.approx(expected)


def example_table():
    return np.array([[2.0, 20.0, 0.0], [4.0, 10.0, -12.0]])


@pytest.mark.question("q_learning")
@pytest.mark.parametrize(("terminated", "expected"), [(False, 3.0), (True, 1.75)])
def test_q_learning(student, terminated, expected):
    """The sheet's example, with and without termination."""
    actual = student.q_learning_update(example_table(), 0, 0, 1.0, 1, terminated, 0.25, 0.5)
    assert actual == pytest.approx(expected)


@pytest.mark.question("q_learning")
def test_q_learning_is_pure(student):
    """The table is left unchanged."""
    Q = example_table()
    student.q_learning_update(inplace(Q), 0, 0, 1.0, 1, False, 0.25, 0.5)
    assert_close(Q, example_table())


class UnseededEnv(TableEnv):
    exposed = ("observation_space", "action_space", "n_states", "n_actions")

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            raise ValueError("Call env.reset() without a seed. A seed would restart the random numbers.")
        return super().reset()


def corridor(time_limit=None):
    """0 → 1 → 2 → 3 by action 0, which pays 1. Action 1 stays put and pays -1."""
    P = {s: {0: [(1.0, min(s + 1, 3), 1.0, s >= 2)], 1: [(1.0, s, -1.0, s == 3)]} for s in range(4)}
    return UnseededEnv(P, [1, 0, 0, 0], time_limit)


@pytest.mark.question("episode")
@pytest.mark.parametrize("time_limit", [None, 3])
def test_terminated_episode(student, time_limit):
    """The corridor to its terminal state, reached without a time limit and right at one."""
    V = np.array([2.0, 4.0, 8.0, 16.0])
    assert_close(student.td0_episode(corridor(time_limit), lambda s: 0, V, 0.5, 0.5), [2.5, 4.5, 4.5, 16])


@pytest.mark.question("episode")
@pytest.mark.hint("A time limit stops the loop, but the last target still uses V(s').")
def test_truncated_episode(student):
    """The corridor with a time limit of two steps."""
    V = np.array([2.0, 4.0, 8.0, 16.0])
    assert_close(student.td0_episode(corridor(2), lambda s: 0, V, 0.5, 0.5), [2.5, 4.5, 8, 16])


@pytest.mark.question("episode")
def test_repeated_state(student):
    """A policy that waits twice in state 1: the second update starts from the first."""
    actions = iter([0, 1, 1])
    V = np.array([2.0, 4.0, 8.0, 16.0])
    assert_close(
        student.td0_episode(corridor(3), lambda s: next(actions, 0), V, 0.5, 0.5), [2.5, 1.375, 8, 16]
    )


@pytest.mark.question("episode")
def test_episode_is_pure(student):
    """The table that was passed in is left unchanged."""
    V = np.array([2.0, 4.0, 8.0, 16.0])
    student.td0_episode(corridor(), lambda s: 0, inplace(V), 0.5, 0.5)
    assert_close(V, [2, 4, 8, 16])


@pytest.mark.question("random_walk")
def test_lucky_walk(student):
    """Two episodes of a three-state walk that happens to go right every time."""
    env = TableEnv({s: {0: [(1.0, min(s + 1, 4), float(s == 3), s >= 3)]} for s in range(5)}, [0, 0, 1, 0, 0])
    env.true_values = RandomWalk(3).true_values
    assert_close(student.random_walk_errors(env, 2, 0.5), np.sqrt([1 / 48, 1 / 32]))


@pytest.mark.question("random_walk")
@pytest.mark.stochastic
def test_learning(student, rng):
    """On the five-state walk, the error falls from 0.24 to under 0.09."""
    env = RandomWalk()
    env.reset(seed=int(rng.integers(2**32)))
    errors = np.asarray(student.random_walk_errors(env, 1000, 0.03))
    assert errors.shape == (1000,)
    # This mean is 0.029 ± 0.005 for a right answer, and was below 0.07 in each of 20,000 runs.
    assert errors[300:].mean() < 0.09
