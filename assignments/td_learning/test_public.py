import hashlib

import numpy as np
import pytest

import grader
from grader import Goal, assert_meets, inplace, once
from irlc.problems.commute import Commute
from irlc.problems.random_walk import RandomWalk, RecordedWalk
from irlc.problems.table_env import TableEnv


def assert_close(actual, expected):
    """With the sheet's tolerance."""
    grader.assert_close(actual, expected, rtol=0, atol=1e-4 * max(1, np.max(np.abs(expected))))


@pytest.mark.question("returns")
@pytest.mark.parametrize(
    ("rewards", "gamma", "expected"),
    [
        ([1, 2, 4], 0.5, [3, 4, 4]),
        ([0, 0, 1], 0.9, [0.81, 0.9, 1]),
        ([-1.0, 2.5], 1.0, [1.5, 2.5]),
        ([3, 1, 2], 0, [3, 1, 2]),
    ],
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
    """The same episodes with γ = 0.9, so that the returns are not whole numbers."""
    assert_close(student.monte_carlo(EPISODES, 4, 0.9, True), [5.02, 5.6, 0, 0])


@pytest.mark.question("monte_carlo")
@pytest.mark.parametrize(
    ("first_visit", "expected"), [(True, [0, 4.5, 5.5, 0, 0]), (False, [0, 4, 4.25, 0, 0])]
)
def test_whole_rewards(student, first_visit, expected):
    """Whole-number rewards with γ = 1, in episodes that start in different states."""
    episodes = [([2, 1, 2, 1, 0], [1, 2, 1, 3]), ([1, 2, 2, 0], [-1, 2, 2])]
    assert_close(student.monte_carlo(episodes, 5, 1, first_visit), expected)


@pytest.mark.question("td0")
@pytest.mark.parametrize(("terminated", "expected"), [(False, 3.0), (True, 1.75)])
def test_td0(student, terminated, expected):
    """The sheet's example, with and without termination."""
    assert_close(student.td0_update(np.array([10.0, 2.0]), 1, 1.0, 0, terminated, 0.25, 0.5), expected)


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
    assert_close(example_target(student, True, k, n), expected)


@pytest.mark.question("td_n")
@pytest.mark.parametrize(("k", "n", "expected"), [(0, 2, 3), (1, 5, 4)])
def test_td_n_terminated(student, k, n, expected):
    """Targets that reach a terminal state."""
    assert_close(example_target(student, True, k, n), expected)


@pytest.mark.question("td_n")
@pytest.mark.parametrize(("k", "n", "expected"), [(0, 2, 7), (1, 5, 12)])
def test_td_n_truncated(student, k, n, expected):
    """Targets that reach the end of a truncated episode."""
    assert_close(example_target(student, False, k, n), expected)


@pytest.mark.question("td_n")
def test_td_n_whole_rewards(student):
    """Whole-number rewards with γ = 0.9."""
    V = np.array([0.5, -2.0, 3.0])
    assert_close(student.td_n_target(V, [0, 2, 2, 1, 0], [5, 1, 3, 7], False, 1, 1, 0.9), 1 + 2.7 - 1.62)


def example_table():
    return np.array([[2.0, 20.0, 0.0], [4.0, 10.0, -12.0]])


@pytest.mark.question("q_learning")
@pytest.mark.parametrize(("terminated", "expected"), [(False, 3.0), (True, 1.75)])
def test_q_learning(student, terminated, expected):
    """The sheet's example, with and without termination."""
    actual = student.q_learning_update(example_table(), 0, 0, 1.0, 1, terminated, 0.25, 0.5)
    assert_close(actual, expected)


@pytest.mark.question("q_learning")
def test_negative_values(student):
    """Another state and action, where all the values of the next state are negative."""
    Q = np.array([[-9.0, -6.0], [1.0, 5.0], [7.0, 3.0]])
    assert_close(student.q_learning_update(Q, 2, 1, 2, 0, False, 0.1, 0.9), 3 + 0.1 * (2 - 5.4 - 3))


@pytest.mark.question("q_learning")
def test_q_learning_is_pure(student):
    """The table is left unchanged."""
    Q = example_table()
    student.q_learning_update(inplace(Q), 0, 0, 1.0, 1, False, 0.25, 0.5)
    assert_close(Q, example_table())


class UnseededEnv(TableEnv):
    exposed = ("unwrapped", "observation_space", "action_space", "n_states", "n_actions")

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
def test_policy(student):
    """A policy that moves on from state 0 and waits in state 1, with α = 0.25 and γ = 1."""
    V = np.array([2.0, 4.0, 8.0, 16.0])
    assert_close(student.td0_episode(corridor(2), lambda s: int(s == 1), V, 0.25, 1), [2.75, 3.75, 8, 16])


@pytest.mark.question("episode")
def test_episode_is_pure(student):
    """The table that was passed in is left unchanged."""
    V = np.array([2.0, 4.0, 8.0, 16.0])
    student.td0_episode(corridor(), lambda s: 0, inplace(V), 0.5, 0.5)
    assert_close(V, [2, 4, 8, 16])


@pytest.mark.question("random_walk")
def test_lucky_walk(student):
    """The sheet's example, and a second episode like it."""
    env = RecordedWalk(3, 0, [[2, 3, 4]])
    assert_close(student.random_walk_errors(env, 2, 0.5), np.sqrt([1 / 48, 1 / 32]))


@pytest.mark.question("random_walk")
@pytest.mark.hint("The walk's size and its true values must both come from `env`.")
def test_other_walk(student):
    """Three episodes on four states, where leaving on the left pays -4."""
    env = RecordedWalk(4, -4, [[2, 1, 0], [2, 3, 2, 3, 4, 5], [2, 1, 2, 1, 0]])
    assert_close(student.random_walk_errors(env, 3, 0.25), [1.89675, 1.90599, 1.56051])


@pytest.mark.question("random_walk")
@pytest.mark.hint("An episode ends only when `env` says so, however long it takes.")
def test_long_walk(student):
    """The walk goes to and fro for 200 steps, and then leaves on the left."""
    env = RecordedWalk(3, 0, [[2, 1] * 100 + [0]])
    assert_close(student.random_walk_errors(env, 1, 0.5), np.sqrt([1 / 48]))


@pytest.mark.question("comparison")
def test_td_n_episode(student):
    """The sheet's example."""
    V = np.array([8.0, 16.0, 24.0])
    assert_close(student.td_n_episode(V, [1, 0, 1, 2], [1, 2, 4], True, 0, 0.25, 0.5), [8.15625, 10.9375, 24])


@pytest.mark.question("comparison")
@pytest.mark.parametrize(
    ("terminated", "n", "expected"),
    [(True, 1, [7.0, 11.125, 24.0]), (True, 9, [7.0, 10.5625, 24.0]), (False, 1, [8.5, 14.125, 24.0])],
)
def test_longer_targets(student, terminated, n, expected):
    """The same episode with TD(1) and with Monte Carlo, and with TD(1) if it was truncated."""
    V = np.array([8.0, 16.0, 24.0])
    assert_close(student.td_n_episode(V, [1, 0, 1, 2], [1, 2, 4], terminated, n, 0.25, 0.5), expected)


@pytest.mark.question("comparison")
def test_td_n_episode_is_pure(student):
    """The table that was passed in is left unchanged."""
    V = np.array([8.0, 16.0, 24.0])
    student.td_n_episode(inplace(V), [1, 0, 1, 2], [1, 2, 4], True, 0, 0.25, 0.5)
    assert_close(V, [8, 16, 24])


@pytest.mark.question("comparison")
def test_compare(student):
    """The sheet's example of a comparison."""
    actual = student.compare([([2, 3, 4], [0, 1])], RandomWalk(3).true_values, [0, 1], [0.5])
    assert_close(actual, np.sqrt([[1 / 8], [1 / 24]]))


@pytest.mark.question("comparison")
def test_compare_several(student):
    """Two n and three step sizes, on three episodes of a walk where leaving on the left pays -4."""
    episodes = [([2, 1, 0], [0, -4]), ([2, 3, 2, 3, 4, 5], [0, 0, 0, 0, 1]), ([2, 1, 2, 1, 0], [0, 0, 0, -4])]
    actual = student.compare(episodes, RandomWalk(4, -4).true_values, [2, 0], [1, 0.25, 0.5])
    assert_close(actual, [[1.58114, 0.79105, 0.86603], [1.32288, 1.18178, 0.68465]])


def digest(value):
    """Stands in for a number, so that this file does not give the prediction away."""
    return hashlib.sha256(f"{value:.3f}".encode()).hexdigest()[:8]


@pytest.mark.question("replay")
@pytest.mark.parametrize(
    ("via_a", "from_b", "gamma", "digests"),
    [
        ([1, 2], [5, 7, 4], 1, ("dd89b93d", "39920221")),
        ([3.5, -1, 8], [2.5], 0.8, ("54210475", "bf06fbca")),
        ([6], [0, 1, 1, 4], 0.5, ("5017ddcf", "5c018a09")),
    ],
)
def test_replay(student, via_a, from_b, gamma, digests):
    """Both predictions agree with the experiment, to three decimals."""
    monte_carlo, td = student.predict_replay(via_a, from_b, gamma)
    if digest(monte_carlo) != digests[0]:
        pytest.fail(f"Under Monte Carlo, V(A) does not settle at {monte_carlo:.3f}.")
    if digest(td) != digests[1]:
        pytest.fail(f"Under TD(0), V(A) does not settle at {td:.3f}.")


@once
def monte_carlo_error(legs, rounds):
    return Commute(legs, 10, rounds).monte_carlo_errors()[-1]


@pytest.mark.question("schedule")
@pytest.mark.parametrize(("legs", "rounds"), [(10, 12), (10, 20), (15, 16), (20, 12), (20, 20)])
def test_schedule(student, legs, rounds):
    """The error against Monte Carlo's, in the corners and the middle of the range."""
    schedule = student.td_schedule(legs, rounds)
    try:
        error = Commute(legs, 10, rounds).errors(schedule)[-1]
    except ValueError as refusal:
        pytest.fail(str(refusal))
    ratio = error / monte_carlo_error(legs, rounds)
    assert_meets(Goal("your error divided by Monte Carlo's", ratio, full=0.8, zero=0.95))
