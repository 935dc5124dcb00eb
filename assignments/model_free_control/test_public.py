import hashlib

import numpy as np
import pytest

import grader
from grader import Goal, assert_meets, inplace
from irlc.problems.cliffs import Cliffs, greedy, three_chasms
from irlc.problems.table_env import TableEnv


def assert_close(actual, expected):
    """With the sheet's tolerance."""
    grader.assert_close(actual, expected, rtol=0, atol=1e-4 * max(1, np.max(np.abs(expected))))


def sample(student, q, epsilon, rng, draws):
    return np.array([student.sample_action(np.array(q), epsilon, rng) for _ in range(draws)]).tolist()


def check_frequency(student, q, epsilon, rng):
    """Samples until the best action's frequency is near its probability, or too far from it for chance."""
    probability, actions = 1 - epsilon + epsilon / len(q), []
    while True:
        actions += sample(student, q, epsilon, rng, 80)
        frequency = actions.count(np.argmax(q)) / len(actions)
        # By Hoeffding's inequality, a right answer is that far off less than once in a million seeds.
        assert frequency == pytest.approx(probability, abs=2.7 / np.sqrt(len(actions)))
        if abs(frequency - probability) < 0.07:
            return


class UnseededEnv(TableEnv):
    exposed = ("unwrapped", "observation_space", "action_space", "n_states", "n_actions")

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


@pytest.mark.question("policy")
@pytest.mark.parametrize(
    ("q", "epsilon", "expected"),
    [
        ([1.0, 3.0, 3.0, 0.0], 0.2, [0.05, 0.45, 0.45, 0.05]),
        ([-2.0, -1.0, -5.0], 0.3, [0.1, 0.8, 0.1]),
        ([2.0, 2.0, 1.0], 0, [0.5, 0.5, 0]),
    ],
)
def test_probabilities(student, q, epsilon, expected):
    """The probabilities, with and without a tie."""
    assert_close(student.epsilon_greedy(np.array(q), epsilon), expected)


@pytest.mark.question("policy")
def test_sampling(student, rng):
    """How often the best of 30 actions is sampled, with ε = 0.6."""
    check_frequency(student, np.sin(np.arange(30)), 0.6, rng)


@pytest.mark.question("policy")
@pytest.mark.hint("Exploring may pick any action, and actions that tie for best are equally likely.")
def test_sampling_at_the_extremes(student, rng):
    """With ε = 0 each best action is sampled and no other, and with ε = 1 any action is."""
    assert set(sample(student, [-3.0, -1.0, -1.0, -2.0], 0, rng, 21)) == {1, 2}
    assert set(sample(student, [-3.0, -1.0], 1, rng, 21)) == {0, 1}


@pytest.mark.question("policy")
@pytest.mark.stochastic
@pytest.mark.hint("Draw every random number from `rng`: not from np.random, random or a new generator.")
def test_sampling_uses_rng(student):
    """Equal generators give equal actions, and different ones do not."""
    first, again, other = (
        sample(student, [0.0, 1.0] * 20, 0.5, np.random.default_rng(seed), 12) for seed in (1, 1, 2)
    )
    assert first == again, "Two generators with the same seed gave different actions."
    assert first != other, "Two generators with different seeds gave the same actions."


@pytest.mark.question("targets")
@pytest.mark.parametrize(("terminated", "expected"), [(False, 3), (True, 1)])
def test_sarsa_target(student, terminated, expected):
    """Sarsa's target in the sheet's example, with and without termination."""
    assert_close(student.sarsa_target(1.0, np.array([4.0, 8.0]), 0, terminated, 0.5), expected)


@pytest.mark.question("targets")
@pytest.mark.parametrize(("terminated", "expected"), [(False, 4.5), (True, 1)])
def test_expected_sarsa_target(student, terminated, expected):
    """Expected Sarsa's target in the sheet's example, with and without termination."""
    actual = student.expected_sarsa_target(1.0, np.array([4.0, 8.0]), 0.5, terminated, 0.5)
    assert_close(actual, expected)


@pytest.mark.question("targets")
@pytest.mark.parametrize(("terminated", "expected"), [(False, 5), (True, 1)])
def test_q_learning_target(student, terminated, expected):
    """Q-learning's target in the sheet's example, with and without termination."""
    assert_close(student.q_learning_target(1.0, np.array([4.0, 8.0]), terminated, 0.5), expected)


@pytest.mark.question("targets")
def test_negative_values(student):
    """All three targets with r = 2, Q(s', ·) = (-5, -1, -3), a' = 2, ε = 0.3 and γ = 0.9."""
    q_next = np.array([-5.0, -1.0, -3.0])
    assert_close(student.sarsa_target(2, q_next, 2, False, 0.9), -0.7)
    assert_close(student.expected_sarsa_target(2, q_next, 0.3, False, 0.9), 0.56)
    assert_close(student.q_learning_target(2, q_next, False, 0.9), 1.1)


def watch_loop(student, env, on_policy):
    """The arguments of each update, and the result. The actions are 1 and then 0."""
    updates = []

    def update(s, a, r, s_next, a_next, terminated):
        updates.append((s, a, r, s_next, "any" if terminated else a_next, terminated))

    return updates, student.run_episode(env, lambda s: table()[s], in_turn(1, 0), update, on_policy)


@pytest.mark.question("loop")
@pytest.mark.parametrize(
    ("on_policy", "a_next", "time_limit"), [(True, 0, None), (False, None, None), (True, 0, 2)]
)
def test_loop(student, on_policy, a_next, time_limit):
    """A corridor 0 → 1 → 2: on-policy, off-policy, and with the terminal state right at the time limit."""
    updates, total = watch_loop(student, corridor(time_limit), on_policy)
    assert updates == [(0, 1, 2, 1, a_next, False), (1, 0, 1, 2, "any", True)]
    assert_close(total, 3)


@pytest.mark.question("loop")
@pytest.mark.parametrize(("on_policy", "a_next"), [(True, 0), (False, None)])
def test_loop_truncated(student, on_policy, a_next):
    """The corridor with a time limit of one step."""
    assert watch_loop(student, corridor(1), on_policy)[0] == [(0, 1, 2, 1, a_next, False)]


@pytest.mark.question("loop")
@pytest.mark.parametrize(
    ("on_policy", "expected"),
    [(True, ["choose in 0", "choose in 1", "update 0"]), (False, ["choose in 0", "update 0", "choose in 1"])],
)
def test_loop_order(student, on_policy, expected):
    """The next action is chosen before the update if `on_policy`, and otherwise after it."""
    calls = []

    def choose(q):
        calls.append(f"choose in {q[0]:g}")
        return 0

    def update(s, a, r, s_next, a_next, terminated):
        calls.append(f"update {s}")

    student.run_episode(corridor(), lambda s: np.array([s, 0.0]), choose, update, on_policy)
    assert [call for call in calls if call != "choose in 2"] == [*expected, "update 1"]


@pytest.mark.question("loop")
@pytest.mark.hint("Off-policy, call `values` after the update too, so that `choose` sees the newest values.")
def test_newest_values(student):
    """In a single state, each update makes the other action the best one."""
    taken = []

    def update(s, a, r, s_next, a_next, terminated):
        taken.append(a)

    student.run_episode(treadmill(3), lambda s: np.eye(2)[len(taken) % 2], greedy, update, False)
    assert taken == [0, 1, 0]


def check_corridor(play_episode, time_limit, rows, total):
    Q = table()
    actual_table, actual_total = play_episode(corridor(time_limit), inplace(Q), in_turn(1, 0), 0.5, 0.5)
    assert_close(actual_table, [*rows, [16, 32]])
    assert_close(actual_total, total)
    assert np.array_equal(Q, table()), "The table that was passed in has been changed."


@pytest.mark.question("sarsa")
@pytest.mark.parametrize("time_limit", [None, 2])
def test_sarsa(student, time_limit):
    """The sheet's corridor, without a time limit and right at one."""
    check_corridor(student.sarsa_episode, time_limit, [[0, 3], [2.5, 8]], 3)


@pytest.mark.question("sarsa")
def test_sarsa_truncated(student):
    """The corridor with a time limit of one step."""
    check_corridor(student.sarsa_episode, 1, [[0, 3], [4, 8]], 2)


@pytest.mark.question("sarsa")
def test_sarsa_order(student):
    """In a single state, a greedy Sarsa repeats action 0, since it chose before seeing that value fall."""
    Q, _ = student.sarsa_episode(treadmill(2), np.array([[2.0, 1.0]]), greedy, 0.25, 1)
    assert_close(Q, [[0, 1]])


@pytest.mark.question("sarsa")
def test_sarsa_sees_its_updates(student):
    """One step later, it has seen the value fall and switches to action 1."""
    Q, _ = student.sarsa_episode(treadmill(3), np.array([[2.0, 1.0]]), greedy, 0.5, 1)
    assert_close(Q, [[-1.5, -1]])


@pytest.mark.question("q_learning")
@pytest.mark.parametrize("time_limit", [None, 2])
def test_q_learning(student, time_limit):
    """The sheet's corridor, without a time limit and right at one."""
    check_corridor(student.q_learning_episode, time_limit, [[0, 4], [2.5, 8]], 3)


@pytest.mark.question("q_learning")
def test_q_learning_truncated(student):
    """The corridor with a time limit of one step."""
    check_corridor(student.q_learning_episode, 1, [[0, 4], [4, 8]], 2)


@pytest.mark.question("q_learning")
def test_q_learning_order(student):
    """In a single state, a greedy Q-learning switches to action 1 as soon as the value of action 0 falls."""
    Q, _ = student.q_learning_episode(treadmill(2), np.array([[2.0, 1.0]]), greedy, 0.5, 1)
    assert_close(Q, [[0, -1]])


@pytest.mark.question("cliff")
def test_learn(student):
    """Three calls of a pretend episode that adds α to the table, and reports γ + 1 plus its old sum."""

    def pretend(env, Q, choose, alpha, gamma):
        new = Q.copy()
        new[:] = Q + alpha
        return new, gamma + choose(np.array([0.0, 1.0])) + Q.sum()

    Q, totals = student.learn(corridor(), pretend, greedy, 3, 0.5, 0.75)
    assert_close(Q, np.full((3, 2), 1.5))
    assert_close(totals, [1.75, 4.75, 7.75])


@pytest.mark.question("cliff")
@pytest.mark.parametrize(
    ("max_steps", "time_limit", "expected"), [(10, None, [0, 1, 2]), (1, None, [0, 1]), (10, 1, [0, 1])]
)
def test_greedy_path(student, max_steps, time_limit, expected):
    """The path through the corridor: whole, cut short by `max_steps`, and cut short by a time limit."""
    assert list(student.greedy_path(corridor(time_limit), table(), max_steps)) == expected


def small_cliff():
    """3 × 5 cells, numbered row by row. The start is 10, the goal is 14, and between them is the drop."""
    world = Cliffs([".....", ".....", "SCCCG"], fall=100)
    P = {s: {} for s in range(15)}
    for (s, a), s_next in np.ndenumerate(world.successors):
        P[s][a] = [(1.0, int(s_next), -float(world.costs[s, a]), bool(s_next == world.goal))]
    return TableEnv(P, np.arange(15) == world.start, time_limit=100)


SMALL_CLIFF = small_cliff()


@pytest.mark.question("cliff")
def test_greedy_circle(student):
    """On a small cliff, a table that leads up, right and left again goes in circles."""
    Q = np.full((15, 4), -2.0)
    Q[10, 0] = Q[5, 1] = Q[6, 3] = -1
    assert list(student.greedy_path(SMALL_CLIFF, Q, 5)) == [10, 5, 6, 5, 6, 5]


@pytest.mark.question("cliff")
def test_cliff(student):
    """On a small cliff, your Q-learning finds the 6-step path along the edge."""
    Q, totals = student.learn(SMALL_CLIFF, student.q_learning_episode, greedy, 15, 1, 1)
    assert totals[-1] == -6
    assert_close(np.max(Q, axis=1)[5:10], np.arange(-5, 0))


def digest(value):
    """Stands in for a number, so that this file does not give the prediction away."""
    return hashlib.sha256(f"{value:.2f}".encode()).hexdigest()[:8]


@pytest.mark.question("ledge")
@pytest.mark.parametrize(
    ("length", "fall", "epsilon", "digests"),
    [
        (2, 30, 0.1, ("bc9bf6cc", "ad791f93")),
        (4, 20, 0.2, ("507fec14", "4f3394fc")),
        (7, 90, 0.3, ("38d68241", "dd71d9d8")),
    ],
)
def test_ledge(student, length, fall, epsilon, digests):
    """Both predictions agree with the experiment, to two decimals."""
    q_learning, sarsa = student.predict_ledge(length, fall, epsilon)
    if digest(q_learning) != digests[0]:
        pytest.fail(f"Under Q-learning, Q(0, 0) does not settle at {q_learning:.2f}.")
    if digest(sarsa) != digests[1]:
        pytest.fail(f"Under Sarsa, Q(0, 0) does not settle at {sarsa:.2f}.")


# For each map's seed: ε, the fall, and the real cost of the best ε-greedy policy.
BEST_COSTS = {
    0: [(0.03, 10, 19.83), (0.12, 10, 29.98), (0.12, 150, 36.52)],
    9: [(0.04, 15, 20.2), (0.08, 30, 30.37), (0.1, 120, 43.5)],
    20: [(0.05, 20, 22.86), (0.1, 20, 29.77), (0.08, 100, 36.23)],
    26: [(0.04, 15, 20.55), (0.08, 30, 29.4), (0.1, 120, 39.81)],
    43: [(0.05, 10, 22.09), (0.12, 20, 35.91), (0.12, 100, 49.04)],
}
MAPS = {seed: three_chasms(seed) for seed in BEST_COSTS}
WORLDS = {(seed, fall): Cliffs(MAPS[seed], fall) for seed in MAPS for _, fall, _ in BEST_COSTS[seed]}


@pytest.mark.question("tolls")
@pytest.mark.parametrize("seed", BEST_COSTS)
def test_tolls(student, seed):
    """The real cost on a map, with a low, a middling and a high risk."""
    goals = []
    for epsilon, fall, best in BEST_COSTS[seed]:
        world, tolls = WORLDS[seed, fall], student.tolls(MAPS[seed], epsilon, fall)
        try:
            cost = world.expected_cost(world.cheapest_actions(tolls), epsilon)
        except ValueError as refusal:
            pytest.fail(str(refusal))
        name = f"the excess cost (map {seed}, ε = {epsilon}, fall = {fall})"
        goals.append(Goal(name, round(100 * max(cost / best - 1, 0), 2), full=7, zero=17, unit="%"))
    assert_meets(*goals)


@pytest.mark.question("double_q")
@pytest.mark.parametrize(("terminated", "expected"), [(False, 2), (True, 1)])
def test_double_q_target(student, terminated, expected):
    """The sheet's example, with and without termination."""
    actual = student.double_q_target(1.0, np.array([4.0, 8.0]), np.array([6.0, 2.0]), terminated, 0.5)
    assert_close(actual, expected)


@pytest.mark.question("double_q")
def test_double_q_negative_values(student):
    """A whole-number reward, negative values and γ = 0.9."""
    q_next, other = np.array([-1.0, -5.0, -3.0]), np.array([-4.0, -6.0, -2.0])
    assert_close(student.double_q_target(2, q_next, other, False, 0.9), -1.6)


@pytest.mark.question("double_q")
@pytest.mark.parametrize("time_limit", [None, 2])
def test_double_q_episode(student, rng, time_limit):
    """In the corridor each step updates one table, either of the two; with α = 0.25 and γ = 0.5."""
    Q = np.array([[[0.0, 2.0], [4.0, 9.0], [16.0, 32.0]], [[1.0, 0.0], [6.0, 3.0], [16.0, 32.0]]])
    # The summed rows make action 1 the greedy one in both states. Its new values in the two tables are:
    first, second = [(2.375, 0), (2, 1)], [(7.25, 3), (9, 2.75)]
    for _ in range(4):
        new = np.asarray(student.double_q_episode(corridor(time_limit), Q, greedy, 0.25, 0.5, rng))
        expected = Q.copy()
        for s, outcomes in enumerate([first, second]):
            expected[:, s, 1] = outcomes[int(new[1, s, 1] != Q[1, s, 1])]
        assert_close(new, expected)


@pytest.mark.question("double_q")
def test_double_q_order(student, rng):
    """In a single state, the second action is chosen from the tables as the first update left them."""
    shown = []

    def choose(q):
        shown.append(q)
        return 0

    student.double_q_episode(treadmill(2), np.array([[[2.0, 1.0]], [[2.0, 0.0]]]), choose, 0.5, 1, rng)
    assert_close(shown[:2], [[4, 1], [2, 1]])


def long_corridor(steps):
    """Every step pays 1."""
    P = {s: {0: [(1.0, min(s + 1, steps), 1.0, s + 1 >= steps)]} for s in range(steps + 1)}
    return TableEnv(P, np.arange(steps + 1) == 0)


# The student gets a copy, so these can serve every test.
LONG_CORRIDORS = {steps: long_corridor(steps) for steps in (30, 300)}


def coins(student, rng, steps):
    """Which table learned at each step of a long corridor."""
    zeros = np.zeros((2, steps + 1, 1))
    Q = np.asarray(student.double_q_episode(LONG_CORRIDORS[steps], zeros, greedy, 1, 1, rng))
    assert_close(Q[:, :-1, 0].sum(axis=0), np.ones(steps))
    return Q[1, :-1, 0]


@pytest.mark.question("double_q")
@pytest.mark.hint("Toss a fair coin anew after every step.")
def test_fair_coin(student, rng):
    """Over 300 steps, each table learns about half the time, in no fixed pattern."""
    tosses = coins(student, rng, 300)
    # By Hoeffding's inequality, fair coins fail either check less than once in 100,000 seeds.
    assert tosses.mean() == pytest.approx(0.5, abs=0.15)
    assert np.mean(tosses[1:] != tosses[:-1]) == pytest.approx(0.5, abs=0.15)


@pytest.mark.question("double_q")
@pytest.mark.hint("Toss the coin with `rng`: not with np.random, random or a new generator.")
def test_coin_uses_rng(student):
    """Equal generators give equal tosses, and different ones do not."""
    first, again, other = (coins(student, np.random.default_rng(seed), 30).tolist() for seed in (1, 1, 2))
    assert first == again, "Two generators with the same seed gave different tosses."
    assert first != other, "Two generators with different seeds gave the same tosses."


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
def test_whole_features(student):
    """Three features that are integers, for the first of two actions."""
    w = np.array([[0.5, 1.0, -1.0], [2.0, 3.0, 4.0]])
    assert_close(student.linear_update(w, np.array([2, -1, 1]), 0, 2, 0.1), [[1.1, 0.7, -0.7], [2, 3, 4]])


@pytest.mark.question("linear")
@pytest.mark.parametrize(
    ("time_limit", "row", "total"), [(None, [0, 2.5, 16], 3), (2, [0, 2.5, 16], 3), (1, [0, 4, 16], 2)]
)
def test_linear_sarsa(student, time_limit, row, total):
    """With one feature per state, linear Sarsa is tabular Sarsa: the corridor, whole and truncated."""
    w = table().T.copy()
    new, actual = student.linear_sarsa_episode(
        corridor(time_limit), lambda s: np.eye(3)[s], inplace(w), in_turn(1, 0), 0.5, 0.5
    )
    assert_close(new, [row, [3, 8, 32]])
    assert_close(actual, total)
    assert np.array_equal(w, table().T), "The weights that were passed in have been changed."


@pytest.mark.question("linear")
def test_shared_feature(student):
    """In a single state with x = (2,), α = 0.125 and γ = 1, a greedy Sarsa switches in its third step."""
    w, _ = student.linear_sarsa_episode(
        treadmill(3), lambda s: np.array([2]), np.array([[1.0], [0.5]]), greedy, 0.125, 1
    )
    assert_close(w, [[-0.75], [-0.5]])
