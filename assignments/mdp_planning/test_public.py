from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import grader
from grader import inplace
from irlc.problems.gambler import Gambler
from irlc.problems.gridworld import Gridworld

MACHINE = {
    0: {0: [(0.5, 0, 4.0, False), (0.5, 1, 2.0, False)], 1: [(1.0, 0, 5.0, True)]},
    1: {0: [(1.0, 1, 0.5, False)], 1: [(1.0, 0, -1.0, False)]},
}
V = np.array([8.0, 4.0])


def choice_of(*rewards):
    """One state, in which each action earns its reward and ends the episode."""
    return {0: {a: [(1.0, 0, r, True)] for a, r in enumerate(rewards)}}


assert_close = partial(grader.assert_close, atol=1e-8)


@pytest.mark.question("lookahead")
def test_machine_action_values(student):
    """The sheet's example."""
    assert_close(student.action_values(MACHINE, V, 0.5), [[6, 5], [2.5, 3]])


@pytest.mark.question("lookahead")
def test_gridworld_action_values(student):
    """In the gridworld's cell 1, going left ends the episode, and going up bumps into the edge."""
    Q = student.action_values(Gridworld().P, 10 + np.arange(16.0), 1.0)
    assert np.shape(Q) == (16, 4), "Q needs a row for each state and a column for each action."
    assert_close(Q[1], [-1, 14, 11, 10])


@pytest.mark.question("sweeps")
@pytest.mark.parametrize(
    ("pi", "expected"), [([[0.5, 0.5]] * 2, [5.5, 2.75]), ([[0.2, 0.8], [1, 0]], [5.2, 2.5])]
)
def test_evaluation_sweep(student, pi, expected):
    """One evaluation sweep for the machine."""
    old = V.copy()
    assert_close(student.evaluation_sweep(MACHINE, np.array(pi), inplace(old), 0.5), expected)
    assert_array_equal(old, V, "Return a new array, and leave V unchanged.")


@pytest.mark.question("sweeps")
def test_optimality_sweep(student):
    """One optimality sweep for the machine, which leaves the old values alone."""
    old = V.copy()
    assert_close(student.optimality_sweep(MACHINE, inplace(old), 0.5), [6, 3])
    assert_array_equal(old, V, "Return a new array, and leave V unchanged.")


@pytest.mark.question("sweeps")
def test_gridworld_sweeps(student):
    """The gridworld's top row after three sweeps of the random policy."""
    P, values = Gridworld().P, np.zeros(16)
    for _ in range(3):
        values = np.array(student.evaluation_sweep(P, np.full((16, 4), 0.25), values, 1.0))
    assert_close(values[:4], [0, -2.4375, -2.9375, -3])


@pytest.mark.question("evaluation")
def test_machine_chain(student):
    """The sheet's example: the chain of repairing and selling."""
    P_pi, r_pi = student.policy_chain(MACHINE, np.array([1, 1]))
    assert_close(P_pi, [[0, 0], [1, 0]])
    assert_close(r_pi, [5, -1])


@pytest.mark.question("evaluation")
def test_repeated_next_state(student):
    """Two outcomes lead to the same state."""
    P = {0: {0: [(0.25, 0, 4.0, False), (0.5, 0, 2.0, False), (0.25, 0, 8.0, True)]}}
    P_pi, r_pi = student.policy_chain(P, np.array([0]))
    assert_close(P_pi, [[0.75]])
    assert_close(r_pi, [4])


@pytest.mark.question("evaluation")
@pytest.mark.parametrize(("policy", "gamma", "expected"), [([1, 1], 0.5, [5, 1.5]), ([0, 0], 0.75, [6, 2])])
def test_machine_values(student, policy, gamma, expected):
    """The values of a policy for the machine."""
    assert_close(student.evaluate_policy(MACHINE, np.array(policy), gamma), expected)


@pytest.mark.question("improvement")
@pytest.mark.parametrize(("tol", "expected"), [(1e-9, [0, 1]), (0.75, [0, 0]), (1.0, [1, 0])])
def test_machine_improvement(student, tol, expected):
    """The machine's gains are 1 and 0.5. Only a gain above the tolerance changes the action."""
    policy = np.array([1, 0])
    assert_close(student.improve_policy(MACHINE, inplace(policy), V, 0.5, tol), expected)
    assert_array_equal(policy, [1, 0], "Return a new array, and leave the policy unchanged.")


@pytest.mark.question("improvement")
@pytest.mark.parametrize("action", [0, 1, 2])
def test_rounding_is_no_gain(student, action):
    """Three actions differ only by rounding, so each is kept."""
    P = choice_of(0.3, 0.1 + 0.2, 0.3)
    assert_close(student.improve_policy(P, np.array([action]), np.zeros(1), 0.9), [action])


@pytest.mark.question("policy_iteration")
@pytest.mark.parametrize("start", [[1, 0], [0, 0]])
def test_machine_policy_iteration(student, start):
    """The sheet's example, from different starting policies."""
    policy, values = student.policy_iteration(MACHINE, np.array(start), 0.8)
    assert_close(policy, [0, 1])
    assert_close(values, [65 / 7, 45 / 7])


@pytest.mark.question("policy_iteration")
def test_lake(student):
    """Without discount, the start of the small lake is worth 14/17."""
    _, values = student.policy_iteration(gym.make("FrozenLake-v1").unwrapped.P, np.zeros(16, dtype=int), 1.0)
    assert values[0] == pytest.approx(14 / 17)


@pytest.mark.question("value_iteration")
@pytest.mark.parametrize(
    ("gamma", "epsilon", "expected"),
    [(0.5, 2.0, ([1, 1], [5, 1.5], 2)), (0.5, 6.0, ([1, 1], [5, 0.5], 1)), (0.0, 0.1, ([1, 0], [5, 0.5], 1))],
)
def test_machine_value_iteration(student, gamma, epsilon, expected):
    """The policy, the values and the number of sweeps for the machine."""
    policy, values, sweeps = student.value_iteration(MACHINE, gamma, epsilon)
    assert_close(values, expected[1])
    assert_close(policy, expected[0])
    assert sweeps == expected[2]


@pytest.mark.question("value_iteration")
@pytest.mark.parametrize("r", [1.0, -1.0])
def test_endless_reward(student, r):
    """A reward of ±1 for ever is worth ±10. After n sweeps the error is 10 · 0.9ⁿ."""
    _, values, sweeps = student.value_iteration({0: {0: [(1.0, 0, r, False)]}}, 0.9, 0.1)
    assert sweeps == 44
    assert_close(values, [10 * r * (1 - 0.9**44)])


@pytest.mark.question("value_iteration")
def test_greedy_for_the_last_values(student):
    """One sweep gives V = (1, 8). For these values, state 0 should move on to state 1, and not take its 1."""
    P = {
        0: {0: [(1.0, 0, 1.0, True)], 1: [(1.0, 1, 0.0, False)]},
        1: {0: [(1.0, 1, 8.0, True)], 1: [(1.0, 1, 0.0, True)]},
    }
    policy, values, _ = student.value_iteration(P, 0.5, 10.0)
    assert_close(values, [1, 8])
    assert_close(policy, [1, 0])


@pytest.mark.question("gambler")
@pytest.mark.parametrize(("tol", "expected"), [(0.0, [[0], [1]]), (0.75, [[0], [0, 1]])])
def test_machine_optimal_actions(student, tol, expected):
    """The machine's best actions, within a tolerance."""
    assert [list(actions) for actions in student.optimal_actions(MACHINE, V, 0.5, tol)] == expected


@pytest.mark.question("gambler")
def test_fair_coin(student):
    """With a fair coin the chance of winning is capital / goal, and every stake is as good as any other."""
    values = np.append(np.arange(10) / 10, 0)
    actions = student.optimal_actions(Gambler(0.5, goal=10).P, values, 1.0)
    assert [list(best) for best in actions] == [[0, 1, 2, 3, 4]] * 11
