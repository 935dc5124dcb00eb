import hashlib

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import grader
from grader import Goal, assert_meets, inplace
from irlc.models.call_limit import CallLimit
from irlc.problems.gambler import Gambler
from irlc.problems.gridworld import Gridworld
from irlc.problems.thin_ice import checked_rewards

MACHINE = {
    0: {0: [(0.5, 0, 4.0, False), (0.5, 1, 2.0, False)], 1: [(1.0, 0, 5.0, True)]},
    1: {0: [(1.0, 1, 0.5, False)], 1: [(1.0, 0, -1.0, False)]},
}
V = np.array([8.0, 4.0])
# Three states and two actions, with costs, and with rewards that are typed as integers.
TOLLS = {
    0: {0: [(0.25, 1, -1, False), (0.75, 2, -2, False)], 1: [(1.0, 0, -3, False)]},
    1: {0: [(1.0, 2, -4, False)], 1: [(0.5, 0, -1, False), (0.5, 2, -2, True)]},
    2: {0: [(0.1, 0, -1, False), (0.9, 1, -2, True)], 1: [(1.0, 2, -5, False)]},
}
GRID, FAIR_GAME, LAKE = Gridworld().P, Gambler(0.5, goal=10).P, gym.make("FrozenLake-v1").unwrapped.P


def choice_of(*rewards):
    """One state, in which each action earns its reward and ends the episode."""
    return {0: {a: [(1.0, 0, r, True)] for a, r in enumerate(rewards)}}


def assert_close(actual, expected):
    grader.assert_close(actual, expected, rtol=0, atol=1e-4 * max(1, np.abs(expected).max()))


@pytest.mark.question("lookahead")
def test_machine_action_values(student):
    """The sheet's example."""
    assert_close(student.action_values(MACHINE, V, 0.5), [[6, 5], [2.5, 3]])


@pytest.mark.question("lookahead")
def test_gridworld_action_values(student):
    """In the gridworld's cell 1, going left ends the episode, and going up bumps into the edge."""
    Q = student.action_values(GRID, 10 + np.arange(16.0), 1.0)
    assert np.shape(Q) == (16, 4), "Q needs a row for each state and a column for each action."
    assert_close(Q[1], [-1, 14, 11, 10])


@pytest.mark.question("lookahead")
def test_action_values_of_integers(student):
    """Rewards and values that are integers."""
    Q = student.action_values(TOLLS, np.array([1, -2, 3]), 0.5)
    assert_close(Q, [[-0.875, -2.5], [-2.5, -1.25], [-1.85, -3.5]])


@pytest.mark.question("lookahead")
@pytest.mark.hint("Later questions need Q in double precision.")
def test_precise_action_values(student):
    """Action values to 11 decimals."""
    grader.assert_close(
        student.action_values(MACHINE, V / 3, 0.5), [[4, 5], [7 / 6, 1 / 3]], rtol=0, atol=1e-11
    )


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
    values = np.zeros(16)
    for _ in range(3):
        values = np.array(student.evaluation_sweep(GRID, np.full((16, 4), 0.25), values, 1.0))
    assert_close(values[:4], [0, -2.4375, -2.9375, -3])


@pytest.mark.question("sweeps")
def test_sweeps_of_integers(student):
    """Both sweeps, with negative rewards, from values that are integers."""
    old, pi = np.array([1, -2, 3]), np.array([[1, 0], [0, 1], [0, 1]])
    assert_close(student.evaluation_sweep(TOLLS, pi, old.copy(), 0.5), [-0.875, -1.25, -3.5])
    assert_close(student.optimality_sweep(TOLLS, old.copy(), 0.5), [-0.875, -1.25, -1.85])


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


@pytest.mark.question("evaluation")
def test_evaluation_of_integers(student):
    """Rewards and a γ = 1 that are integers, and a policy that differs between the states."""
    policy = np.array([0, 1, 0])
    assert_close(student.policy_chain(TOLLS, policy)[1], [-1.75, -1.5, -1.9])
    assert_close(student.evaluate_policy(TOLLS, policy, 1), [-4.4375, -3.71875, -2.34375])


@pytest.mark.question("evaluation")
@pytest.mark.hint("Solve the linear system, in double precision. Sweeps only come close.")
def test_precise_values(student):
    """A policy's values to 11 decimals."""
    values = student.evaluate_policy(MACHINE, np.array([0, 1]), 0.8)
    grader.assert_close(values, [65 / 7, 45 / 7], rtol=0, atol=1e-11)


@pytest.mark.question("evaluation")
@pytest.mark.hint("Solve the linear system. With so little discount, sweeps would take hours.")
def test_hardly_any_discount(student):
    """With γ = 1 - 1e-9, running the machine for ever is worth about 0.5 / (1 - γ)."""
    assert_close(student.evaluate_policy(MACHINE, np.array([0, 0]), 1 - 1e-9), [5e8, 5e8])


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


@pytest.mark.question("improvement")
def test_small_gain(student):
    """A gain just above the default tolerance counts, and the very best action wins."""
    P = choice_of(-1, -1 + 1e-8, -1 + 2e-8, -3)
    assert_close(student.improve_policy(P, np.array([0]), np.zeros(1), 0.9), [2])


@pytest.mark.question("improvement")
def test_improvement_of_integers(student):
    """Values that are integers, and a gain that is a fraction."""
    assert_close(student.improve_policy(MACHINE, np.array([1, 0]), np.array([8, 4]), 0.5), [0, 1])


def policy_iteration(student, P, start, gamma):
    """A faulty helper often makes the policies go round in a circle. This stops them before the timeout."""
    message = "You evaluated 100 policies, and fewer than 20 suffice. Do questions 1, 3 and 4 pass?"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(student, "evaluate_policy", CallLimit(student.evaluate_policy, 100, message))
        return student.policy_iteration(P, start, gamma)


@pytest.mark.question("policy_iteration")
@pytest.mark.parametrize("start", [[1, 0], [0, 0]])
def test_machine_policy_iteration(student, start):
    """The sheet's example, from different starting policies."""
    policy, values = policy_iteration(student, MACHINE, np.array(start), 0.8)
    assert_close(policy, [0, 1])
    assert_close(values, [65 / 7, 45 / 7])


@pytest.mark.question("policy_iteration")
def test_lake(student):
    """Without discount, the start of the small lake is worth 14/17."""
    _, values = policy_iteration(student, LAKE, np.zeros(16, dtype=int), 1.0)
    assert_close(values[0], 14 / 17)


@pytest.mark.question("policy_iteration")
@pytest.mark.hint("With γ = 1, start from the given policy: another one may never end its episodes.")
def test_corridor(student):
    """Stand still, quit for 1, or walk on to a prize. Each improvement turns one more of the 15 states."""
    P = {
        s: {0: [(1.0, s, 0.0, False)], 1: [(1.0, s, 1.0, True)], 2: [(1.0, s + 1, -0.1, False)]}
        for s in range(15)
    }
    P[14][2] = [(1.0, 14, 70.3, True)]
    policy, values = policy_iteration(student, P, np.ones(15, dtype=int), 1.0)
    assert_close(policy, [2] * 15)
    assert_close(values, 68.9 + 0.1 * np.arange(15))


@pytest.mark.question("policy_iteration")
@pytest.mark.hint("Stop when no action changes. The values may look settled before that.")
def test_tiny_rewards(student):
    """Quit for 2e-9, or walk on to a prize of 8e-9. That takes four improvements, each a tiny one."""
    P = {s: {0: [(1.0, s, 2e-9, True)], 1: [(1.0, s + 1, 0.0, False)]} for s in range(4)}
    P[3][1] = [(1.0, 3, 8e-9, True)]
    assert_close(policy_iteration(student, P, np.zeros(4, dtype=int), 0.9)[0], [1] * 4)


@pytest.mark.question("value_iteration")
@pytest.mark.parametrize(
    ("gamma", "epsilon", "expected"),
    [
        (0.5, 2.0, ([1, 1], [5, 1.5], 2)),
        (0.5, 6.0, ([1, 1], [5, 0.5], 1)),
        (0.5, 1.0, ([1, 1], [5, 1.5], 2)),
        (0.0, 0.1, ([1, 0], [5, 0.5], 1)),
    ],
)
def test_machine_value_iteration(student, gamma, epsilon, expected):
    """The policy, the values and the number of sweeps for the machine."""
    policy, values, sweeps = student.value_iteration(MACHINE, gamma, epsilon)
    assert_close(values, expected[1])
    assert_close(policy, expected[0])
    assert sweeps == expected[2]


@pytest.mark.question("value_iteration")
@pytest.mark.parametrize(("r", "gamma", "n"), [(1.0, 0.9, 44), (-1.0, 0.9, 44), (1.0, 0.97, 191)])
def test_endless_reward(student, r, gamma, n):
    """A reward r for ever is worth r / (1 - γ). After n sweeps, a share γⁿ of that is missing."""
    _, values, sweeps = student.value_iteration({0: {0: [(1.0, 0, r, False)]}}, gamma, 0.1)
    assert sweeps == n
    assert_close(values, [r / (1 - gamma) * (1 - gamma**n)])


@pytest.mark.question("value_iteration")
def test_largest_change(student):
    """One value stays at 0, and the other falls by 1, 0.5, 0.25, and so on. The falling one decides."""
    P = {0: {0: [(1.0, 0, 0.0, False)]}, 1: {0: [(1.0, 1, -1.0, False)]}}
    _, values, sweeps = student.value_iteration(P, 0.5, 0.3)
    assert sweeps == 3
    assert_close(values, [0, -1.75])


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


def digest(stakes):
    """Stands in for the stakes, so that this file does not give the prediction away."""
    return hashlib.sha256(str([float(stake) for stake in stakes]).encode()).hexdigest()[:8]


@pytest.mark.question("stake")
def test_stake(student):
    """Your stakes in six games, each of which has a single optimal stake."""
    games = [(0.4, 4, 15), (0.3, 10, 21), (0.48, 12, 15), (0.52, 6, 15), (0.6, 9, 13), (0.7, 3, 9)]
    if digest(student.predict_stake(*game) for game in games) != "95953cc9":
        pytest.fail(f"Not all your stakes are optimal. The games' (p_heads, capital, goal) are {games}.")


@pytest.mark.question("gambler")
@pytest.mark.parametrize(("tol", "expected"), [(0.0, [[0], [1]]), (0.75, [[0], [0, 1]])])
def test_machine_optimal_actions(student, tol, expected):
    """The machine's best actions, within a tolerance."""
    assert [list(actions) for actions in student.optimal_actions(MACHINE, V, 0.5, tol)] == expected


@pytest.mark.question("gambler")
def test_fair_coin(student):
    """With a fair coin the chance of winning is capital / goal, and every stake is as good as any other."""
    values = np.append(np.arange(10) / 10, 0)
    actions = student.optimal_actions(FAIR_GAME, values, 1.0)
    assert [list(best) for best in actions] == [[0, 1, 2, 3, 4]] * 11


@pytest.mark.question("gambler")
def test_small_losses(student):
    """By default, an action that is worse by 1e-12 is optimal, and one that is worse by 1e-8 is not."""
    actions = student.optimal_actions(choice_of(-1 - 1e-8, -1, -1 - 1e-12), np.zeros(1), 0.9)
    assert [list(best) for best in actions] == [[1, 2]]


def switching_risk(student, detour, max_risk):
    """The risk at which the student's robot gains as much by crossing as by going round."""
    step, fall, goal, gamma = checked_rewards(student.design_rewards(detour, max_risk))

    def worth(moves, at_the_end):
        return step * (1 - gamma**moves) / (1 - gamma) + gamma ** (moves - 1) * at_the_end

    around, across, drowned = worth(2 + detour, goal), worth(2, goal), worth(1, fall)
    if not around > step / (1 - gamma):
        pytest.fail(
            "Your robot gains nothing by going round to the goal: it may as well stand still for ever."
        )
    if not around > drowned:
        pytest.fail("Your robot gains nothing by going round to the goal: it may as well drown at once.")
    return (across - around) / (across - drowned)


@pytest.mark.question("rewards")
@pytest.mark.parametrize(("detour", "max_risk"), [(4, 0.01), (4, 0.3), (10, 0.1), (20, 0.01), (20, 0.3)])
def test_rewards(student, detour, max_risk):
    """The risk at which your robot switches, at the corners and in the middle of the range."""
    switch = switching_risk(student, detour, max_risk)
    name = f"the error of the switch (at a risk of {switch:.3g}, for {max_risk})"
    assert_meets(Goal(name, 100 * abs(switch / max_risk - 1), full=10, zero=50, unit="%"))
