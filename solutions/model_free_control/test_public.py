import numpy as np
import pytest
from numpy.testing import assert_allclose

from grader import assert_close, inplace
from irlc.problems.classics import cliff_walking
from irlc.problems.table_env import TableEnv


class UnseededEnv(TableEnv):
    exposed = ("observation_space", "action_space", "n_states", "n_actions")

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            raise ValueError("Call env.reset() without a seed. A seed would restart the random numbers.")
        return super().reset()


def corridor(time_limit=None):
    """0 → 1 → 2 by either action. Action 0 pays 1 and action 1 pays 2."""
    P = {s: {a: [(1.0, min(s + 1, 2), a + 1.0, s >= 1)] for a in (0, 1)} for s in range(3)}
    return UnseededEnv(P, [1, 0, 0], time_limit)


def treadmill(time_limit):
    """One state, in which both actions pay -4."""
    return TableEnv({0: {a: [(1.0, 0, -4.0, False)] for a in (0, 1)}}, [1], time_limit)


def table():
    return np.array([[0.0, 2.0], [4.0, 8.0], [16.0, 32.0]])


def in_turn(*actions):
    """A `choose` that returns these actions, and from then on 1."""
    remaining = iter(actions)
    return lambda q: next(remaining, 1)


def greedy(q):
    return int(np.argmax(q))


@pytest.mark.question("policy")
@pytest.mark.parametrize(
    ("q", "epsilon", "expected"),
    [([1.0, 3.0, 3.0, 0.0], 0.2, [0.05, 0.45, 0.45, 0.05]), ([-2.0, -1.0, -5.0], 0.3, [0.1, 0.8, 0.1])],
)
def test_probabilities(student, q, epsilon, expected):
    """The probabilities, with and without a tie."""
    assert_close(student.epsilon_greedy(np.array(q), epsilon), expected)


@pytest.mark.question("policy")
@pytest.mark.hint("Exploring may pick any action, and actions that tie for best are equally likely.")
def test_sampling(student, rng):
    """The frequencies of 1,000 sampled actions."""
    actions = [student.sample_action(np.array([1.0, 3.0, 3.0, 0.0]), 0.4, rng) for _ in range(1000)]
    # By Hoeffding's inequality, a right answer misses by 0.085 less than once in 200,000 seeds.
    assert_allclose(np.bincount(actions, minlength=4) / 1000, [0.1, 0.4, 0.4, 0.1], atol=0.085)


@pytest.mark.question("targets")
@pytest.mark.parametrize(("terminated", "expected"), [(False, 3), (True, 1)])
def test_sarsa_target(student, terminated, expected):
    """Sarsa's target in the sheet's example, with and without termination."""
    assert student.sarsa_target(1.0, np.array([4.0, 8.0]), 0, terminated, 0.5) == pytest.approx(expected)


@pytest.mark.question("targets")
@pytest.mark.parametrize(("terminated", "expected"), [(False, 4.5), (True, 1)])
def test_expected_sarsa_target(student, terminated, expected):
    """Expected Sarsa's target in the sheet's example, with and without termination."""
    actual = student.expected_sarsa_target(1.0, np.array([4.0, 8.0]), 0.5, terminated, 0.5)
    assert actual == pytest.approx(expected)


@pytest.mark.question("targets")
@pytest.mark.parametrize(("terminated", "expected"), [(False, 5), (True, 1)])
def test_q_learning_target(student, terminated, expected):
    """Q-learning's target in the sheet's example, with and without termination."""
    assert student.q_learning_target(1.0, np.array([4.0, 8.0]), terminated, 0.5) == pytest.approx(expected)


def check_corridor(play_episode, time_limit, rows, total):
    Q = table()
    actual_table, actual_total = play_episode(corridor(time_limit), inplace(Q), in_turn(1, 0), 0.5, 0.5)
    assert_close(actual_table, [*rows, [16, 32]])
    assert actual_total == pytest.approx(total)
    assert np.array_equal(Q, table()), "The table that was passed in has been changed."


@pytest.mark.question("sarsa")
def test_sarsa(student):
    """The sheet's corridor."""
    check_corridor(student.sarsa_episode, None, [[0, 3], [2.5, 8]], 3)


@pytest.mark.question("sarsa")
def test_sarsa_truncated(student):
    """The corridor with a time limit of one step."""
    check_corridor(student.sarsa_episode, 1, [[0, 3], [4, 8]], 2)


@pytest.mark.question("sarsa")
def test_sarsa_order(student):
    """In a single state, a greedy Sarsa repeats action 0, since it chose before seeing that value fall."""
    Q, _ = student.sarsa_episode(treadmill(2), np.array([[2.0, 1.0]]), greedy, 0.5, 0.5)
    assert_close(Q, [[-2, 1]])


@pytest.mark.question("q_learning")
def test_q_learning(student):
    """The sheet's corridor."""
    check_corridor(student.q_learning_episode, None, [[0, 4], [2.5, 8]], 3)


@pytest.mark.question("q_learning")
def test_q_learning_truncated(student):
    """The corridor with a time limit of one step."""
    check_corridor(student.q_learning_episode, 1, [[0, 4], [4, 8]], 2)


@pytest.mark.question("q_learning")
def test_q_learning_order(student):
    """In a single state, a greedy Q-learning switches to action 1 as soon as the value of action 0 falls."""
    Q, _ = student.q_learning_episode(treadmill(2), np.array([[2.0, 1.0]]), greedy, 0.5, 0.5)
    assert_close(Q, [[-0.5, -1.25]])


@pytest.mark.question("cliff")
def test_learn(student):
    """Three calls of a pretend episode that adds α to the table, and reports γ plus the table's old sum."""

    def pretend(env, Q, choose, alpha, gamma):
        new = Q.copy()
        new[:] = Q + alpha
        return new, gamma + Q.sum()

    Q, totals = student.learn(corridor(), pretend, greedy, 3, 0.5, 1.0)
    assert_close(Q, np.full((3, 2), 1.5))
    assert_close(totals, [1, 4, 7])


@pytest.mark.question("cliff")
@pytest.mark.parametrize(("max_steps", "expected"), [(10, [0, 1, 2]), (1, [0, 1])])
def test_greedy_path(student, max_steps, expected):
    """The path through the corridor, whole and cut short."""
    assert list(student.greedy_path(corridor(), table(), max_steps)) == expected


@pytest.mark.question("cliff")
def test_cliff(student):
    """On the cliff, your Q-learning finds the 13-step path along the edge."""
    # Every true value is negative, so a table of zeros makes even a greedy agent explore.
    Q, totals = student.learn(cliff_walking(300), student.q_learning_episode, greedy, 60, 1.0, 1.0)
    assert totals[-1] == -13
    assert_close(np.max(Q, axis=1)[24:36], range(-12, 0))


@pytest.mark.question("double_q")
@pytest.mark.parametrize(("terminated", "expected"), [(False, 2), (True, 1)])
def test_double_q_target(student, terminated, expected):
    """The sheet's example, with and without termination."""
    actual = student.double_q_target(1.0, np.array([4.0, 8.0]), np.array([6.0, 2.0]), terminated, 0.5)
    assert actual == pytest.approx(expected)


@pytest.mark.question("double_q")
def test_double_q_episode(student, rng):
    """In the corridor, a coin decides at each step which table learns: all four outcomes occur."""
    Q = np.array([[[0.0, 2.0], [4.0, 9.0], [16.0, 32.0]], [[1.0, 0.0], [6.0, 3.0], [16.0, 32.0]]])
    # The summed rows make action 1 the greedy one in both states. Each change is (entry, new value).
    first, second = [((0, 0, 1), 2.75), ((1, 0, 1), 2.0)], [((0, 1, 1), 5.5), ((1, 1, 1), 2.5)]
    outcomes = set()
    for _ in range(60):
        new = np.asarray(student.double_q_episode(corridor(), Q.copy(), greedy, 0.5, 0.5, rng))
        outcomes.add(frozenset((i, round(new[i], 9)) for i in np.ndindex(Q.shape) if new[i] != Q[i]))
    # One of four equally likely outcomes is missing from 60 less than once in 7 million seeds.
    assert outcomes == {frozenset([one, two]) for one in first for two in second}


@pytest.mark.question("double_q")
def test_double_q_truncated(student, rng):
    """One step to a time limit, where only the sum of the tables makes action 2 the greedy one."""
    env = TableEnv({0: {a: [(1.0, 0, -4.0, False)] for a in range(3)}}, [1], time_limit=1)
    Q = np.array([[[8.0, 2.0, 6.0]], [[2.0, 8.0, 6.0]]])
    given = Q.copy()
    new = student.double_q_episode(env, inplace(given), greedy, 0.5, 0.5, rng)
    # The other table values the picked action at 2, so the target is -3 and one of the 6s becomes 1.5.
    assert_close(np.sum(new, axis=0), [[10, 10, 7.5]])
    assert np.array_equal(given, Q), "The tables that were passed in have been changed."


@pytest.mark.question("linear")
def test_linear_update(student):
    """The sheet's example."""
    w = np.array([[1.0, 0.0], [2.0, -1.0]])
    assert_close(student.linear_update(inplace(w), np.array([1.0, 3.0]), 1, 3.0, 0.25), [[1, 0], [3, 2]])
    assert np.array_equal(w, [[1, 0], [2, -1]]), "The weights that were passed in have been changed."


@pytest.mark.question("linear")
@pytest.mark.parametrize(("time_limit", "row", "total"), [(None, [0, 2.5, 16], 3), (1, [0, 4, 16], 2)])
def test_linear_sarsa(student, time_limit, row, total):
    """With one feature per state, linear Sarsa is tabular Sarsa: the corridor, whole and truncated."""
    w = table().T.copy()
    new, actual = student.linear_sarsa_episode(
        corridor(time_limit), lambda s: np.eye(3)[s], inplace(w), in_turn(1, 0), 0.5, 0.5
    )
    assert_close(new, [row, [3, 8, 32]])
    assert actual == pytest.approx(total)
    assert np.array_equal(w, table().T), "The weights that were passed in have been changed."
