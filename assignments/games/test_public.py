import numpy as np
import pytest

import grader
from grader import Goal, assert_meets
from irlc.problems.memory_one import judge_truce
from irlc.problems.turn_games import Node, TicTacToe, TreeGame

BATTLE = np.array([[3, 0], [0, 2]]), np.array([[2, 0], [0, 3]])
PARKING = np.array([[-2, -2], [0, -10]]), np.array([[0, -1], [-2, 1]])
WIDE = np.array([[4, 0, 1], [2, 3, 5]]), np.array([[1, 0, -2], [3, 6, 4]])
EXAMPLE_TREE = Node(0, [Node(1, [3, 12, 8]), Node(1, [2, 4, 6]), Node(1, [14, 5, 2])])


def assert_close(actual, expected):
    grader.assert_close(actual, expected, rtol=0, atol=1e-4 * max(1, np.abs(expected).max()))


@pytest.mark.question("best_response")
@pytest.mark.parametrize(("q", "expected"), [([0.5, 0.5], [0]), ([0.4, 0.6], [0, 1])])
def test_best_responses(student, q, expected):
    """The sheet's example, without and with a tie."""
    assert sorted(student.best_responses(BATTLE[0], np.array(q))) == expected


@pytest.mark.question("best_response")
def test_best_response_to_rock(student):
    """Paper is the best response to someone who favours rock."""
    U = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])
    assert sorted(student.best_responses(U, np.array([0.5, 0.25, 0.25]))) == [1]


@pytest.mark.question("best_response")
def test_negative_payoffs(student):
    """Three actions against two, worth -2.5, -2.25 and -2.75."""
    U = np.array([[-1, -3], [-6, -1], [-2, -3]])
    assert sorted(student.best_responses(U, np.array([0.25, 0.75]))) == [1]


@pytest.mark.question("best_response")
@pytest.mark.hint("Compare the difference with TOLERANCE. By default, `np.isclose` allows far more.")
@pytest.mark.parametrize(("gap", "expected"), [(0.0, [0, 1]), (1e-12, [0, 1]), (1e-7, [0])])
def test_near_ties(student, gap, expected):
    """An exact tie, a gap below TOLERANCE, and a small gap above it."""
    assert sorted(student.best_responses(np.array([[5.0], [5 - gap]]), np.array([1.0]))) == expected


@pytest.mark.question("dominance")
@pytest.mark.parametrize(
    ("rows", "columns", "customers", "A", "B"),
    [
        ([4.0, 3.0], [4.0, 3.0], 5, [[10, 0], [15, 7.5]], [[10, 15], [0, 7.5]]),
        ([2.5, 4.0], [4.0, 1.5, 3.0], 2, [[5, 0, 5], [4, 0, 0]], [[0, 3, 0], [4, 3, 6]]),
        ([1, 3, 5], [3, 2], 7, [[7, 7], [10.5, 0], [0, 0]], [[0, 0], [10.5, 14], [21, 14]]),
    ],
)
def test_price_war(student, rows, columns, customers, A, B):
    """The sheet's example, shops with different prices, and prices that are integers."""
    actual_A, actual_B = student.price_war(np.array(rows), np.array(columns), customers)
    assert_close(actual_A, A)
    assert_close(actual_B, B)


@pytest.mark.question("dominance")
@pytest.mark.parametrize(
    ("U", "expected"),
    [
        ([[-1, -3], [0, -2]], 1),
        ([[4, 2], [3, 1], [0, 0]], 0),
        ([[0, 5, 1], [2, 1, 3], [4, 6, 5]], 2),
        ([[3, 0], [0, 2]], None),
        ([[4, 4, 1], [0, 0, 2]], None),
        ([[2, 1], [1, 1]], None),
        ([[2, 2], [1, 1], [3, 0]], None),
    ],
)
def test_dominant_action(student, U, expected):
    """An action that always wins is dominant. One that sometimes loses or ties is not."""
    assert student.dominant_action(np.array(U)) == expected


@pytest.mark.question("nash")
@pytest.mark.parametrize(
    ("game", "expected"),
    [
        (BATTLE, [(0, 0), (1, 1)]),
        (PARKING, []),
        (([[1, 0], [1, 2]], [[1, 1], [0, 3]]), [(0, 0), (1, 1)]),
        (WIDE, [(0, 0), (1, 1)]),
        (([[-3, -1], [-5, -1], [-2, -4]], [[-9, -8], [-7, -7], [-6, -6]]), [(0, 1), (1, 1), (2, 0)]),
        (([[0, 1, 7], [2, 3, 4]], [[2, 1, 3], [8, 0, 5]]), [(0, 2), (1, 0)]),
    ],
)
def test_pure_equilibria(student, game, expected):
    """Games with several pure equilibria, with none, with ties, and with more actions on one side."""
    assert sorted(map(tuple, student.pure_equilibria(*np.array(game)))) == expected


@pytest.mark.question("nash")
@pytest.mark.parametrize(
    ("game", "x", "y", "expected"),
    [
        (BATTLE, [0.6, 0.4], [0.4, 0.6], True),
        (BATTLE, [0.5, 0.5], [0.5, 0.5], False),
        (BATTLE, [0.5, 0.5], [0.4, 0.6], False),
        (BATTLE, [0.6, 0.4], [0.5, 0.5], False),
        (PARKING, [0.75, 0.25], [0.8, 0.2], True),
        (WIDE, [0.75, 0.25], [0.6, 0.4, 0], True),
        (WIDE, [0.75, 0.25], [2 / 3, 0, 1 / 3], False),
        (WIDE, [1.0, 0.0], [0.75, 0.25, 0], False),
    ],
)
def test_is_nash(student, game, x, y, expected):
    """Mixed strategies that suit both players, neither, or only one."""
    assert student.is_nash(*game, np.array(x), np.array(y)) == expected


@pytest.mark.question("nash")
@pytest.mark.hint("Compare each gain with TOLERANCE. By default, `np.isclose` allows far more.")
@pytest.mark.parametrize(("gain", "expected"), [(1e-12, True), (1e-7, False)])
def test_small_gains(student, gain, expected):
    """A deviation that gains less than TOLERANCE, and one that gains a little more."""
    A, first = np.array([[5.0, 0.0], [5 + gain, 0.0]]), np.array([1.0, 0.0])
    assert student.is_nash(A, np.zeros((2, 2)), first, first) == expected
    assert student.is_nash(np.zeros((2, 2)), A.T, first, first) == expected


@pytest.mark.question("mixed")
@pytest.mark.parametrize(
    ("U", "q"),
    [
        (PARKING[0], [0.8, 0.2]),
        ([[7]], [1]),
        ([[3, 2], [1, 1]], [-1, 2]),
        ([[1, -1], [-1, 1]], [0.5, 0.5]),
        ([[2.5, 0, 0], [0, 1, 0.4], [1.5, -1, 1]], [0.2, 0.3, 0.5]),
    ],
)
def test_indifferent_mix(student, U, q):
    """The sheet's example, a single action, a negative entry, a common payoff of 0, and three actions."""
    assert_close(student.indifferent_mix(np.array(U)), q)


@pytest.mark.question("mixed")
@pytest.mark.parametrize(
    ("game", "x", "y"),
    [
        (PARKING, [0.75, 0.25], [0.8, 0.2]),
        (([[-1, -3], [0, -2]], [[-1, 0], [-3, -2]]), [0, 1], [0, 1]),
        (([[-3, -4], [-2, -2], [0, -10]], [[1, 0], [0, -1], [-2, 1]]), [0, 0.75, 0.25], [0.8, 0.2]),
        (([[1, 0], [0, 2], [1.5, -2]], [[2, 1], [0, -1], [-2, 4]]), [6 / 7, 0, 1 / 7], [0.8, 0.2]),
        (
            ([[3, 0, 1], [0, 1, 1], [-1, -1, 0]], [[0, 1, -1], [2, 0, -1], [1, 1, 0]]),
            [2 / 3, 1 / 3, 0],
            [0.25, 0.75, 0],
        ),
        (([[0, 1], [2, 3], [1, -1]], [[0, 2], [1, 0], [3, 4]]), [0, 1, 0], [1, 0]),
        (([[1, 2, 0], [-1, 1, 3]], [[1, 0, 3], [-2, 3, 1]]), [0.4, 0.6], [0, 0.75, 0.25]),
        (
            ([[0, -1, 2], [1, 0, -3], [-2, 3, 0]], [[0, 1, -1], [-1, 0, 1], [1, -1, 0]]),
            [1 / 3, 1 / 3, 1 / 3],
            [1 / 2, 1 / 3, 1 / 6],
        ),
        (([[3, 0], [1, -2], [0, 1]], [[0, 1], [5, 3], [2, 0]]), [2 / 3, 0, 1 / 3], [0.25, 0.75]),
    ],
)
def test_find_equilibrium(student, game, x, y):
    """Games with a single equilibrium. In the last, the equations of some supports are singular."""
    A, B = np.array(game)
    actual_x, actual_y = student.find_equilibrium(A, B)
    assert_close(actual_x, x)
    assert_close(actual_y, y)
    # The same game, with the players' seats exchanged.
    actual_y, actual_x = student.find_equilibrium(B.T, A.T)
    assert_close(actual_x, x)
    assert_close(actual_y, y)


@pytest.mark.question("fine")
def test_fine(student):
    """In three towns, neither player gains by deviating from your prediction."""
    for fine, factor, B, before in [
        (10, 2, PARKING[1], (0.25, 0.2)),
        (4, 1.5, np.array([[0, -2], [-1, 2]]), (0.4, 0.5)),
        (2.5, 5, np.array([[1, -2], [0, 1]]), (0.75, 0.8)),
    ]:
        A = np.array([[-2, -2], [0, -factor * fine]])
        prediction = student.predict_fine(*before, factor)
        assert np.shape(prediction) == (2,), "Return the pair (cheating, patrolling)."
        x, y = (np.array([1 - p, p]) for p in prediction)
        for player, payoffs in {"driver": A @ y, "warden": x @ B}.items():
            if not np.ptp(payoffs) < 5e-3:
                pytest.fail(f"With your prediction, one of the {player}'s actions pays more than the other.")


@pytest.mark.question("truce")
@pytest.mark.parametrize(
    ("T", "R", "P", "S", "noise"),
    [
        (20, 1, 0, -19, 0.002),
        (0.3, 0.11, 0.1, -0.185, 0.002),
        (21, 2, 1, -27.5, 0.001),
        (-2, -10, -12, -22, 0.006),
        (10, 4, 0, -6, 0.016),
        (10, 4, 0, -9, 0.016),
        (5, 4, 0, -1, 0.016),
        (600, 400, 100, -200, 0.024),
        (5, 4, 0, -1, 0.032),
        (5, 4, 0, -1.5, 0.032),
    ],
)
def test_truce(student, T, R, P, S, noise):
    """Dilemmas from the strongest temptation to the weakest."""
    truce = judge_truce(student.truce_strategy(T, R, P, S, noise), T, R, P, S, noise)
    assert_meets(
        Goal("share of peaceful rounds", truce.peace, full=0.87, zero=0.75),
        Goal("gain of the best reply", truce.gain, full=0.09, zero=0.15),
    )


@pytest.mark.question("zero_sum")
@pytest.mark.parametrize(
    ("A", "expected"),
    [
        ([[3, -1], [-2, 1]], (1 / 7, [3 / 7, 4 / 7], [2 / 7, 5 / 7])),
        ([[-2, -6, 9], [-7, -4, 9]], (-34 / 7, [3 / 7, 4 / 7], [2 / 7, 5 / 7, 0])),
        ([[2, -1], [-2, 1]], (0, [1 / 2, 1 / 2], [1 / 3, 2 / 3])),
    ],
)
def test_zero_sum(student, A, expected):
    """The sheet's example; the same less 5, with a column that no one would play; and a fair game."""
    for actual, wanted in zip(student.solve_zero_sum(np.array(A)), expected, strict=True):
        assert_close(actual, wanted)


@pytest.mark.question("zero_sum")
@pytest.mark.stochastic  # Which optimal strategy comes back depends on how the program is written.
@pytest.mark.hint("Trying all supports takes too long here. Solve the linear program.")
def test_large_zero_sum(student):
    """In a game of 24 by 18 actions, x guarantees v, and y concedes no more."""
    A = np.random.default_rng(0).normal(size=(24, 18)) + 3
    v, x, y = student.solve_zero_sum(A)
    assert (np.shape(x), np.shape(y)) == ((24,), (18,)), "x has an entry for each row, and y for each column."
    assert_close([sum(x), sum(y), min(*x, *y, 0)], [1, 1, 0])
    assert_close([(x @ A).min(), (A @ y).max()], [v, v])


@pytest.mark.question("minimax")
@pytest.mark.parametrize(
    ("root", "state", "expected"),
    [
        (EXAMPLE_TREE, (), (3, 0)),
        (EXAMPLE_TREE, (2,), (2, 2)),
        (EXAMPLE_TREE, (2, 0), (14, None)),
        (Node(0, [-4, Node(0, [-9, -1])]), (), (-1, 1)),
        (Node(1, [Node(1, [250.5, 250.25]), 250.75]), (), (250.25, 0)),
    ],
)
def test_minimax(student, root, state, expected):
    """The sheet's tree, from the start, the middle and the end; and trees where a player moves twice."""
    assert tuple(student.minimax(TreeGame(root), state)) == expected


@pytest.mark.question("minimax")
def test_tic_tac_toe(student):
    """O must block in cell 2, and then draws."""
    assert tuple(student.minimax(TicTacToe(), "XX..O....")) == (0, 2)


@pytest.mark.question("alpha_beta")
@pytest.mark.parametrize(
    ("root", "value", "needed"),
    [
        (EXAMPLE_TREE, 3, 7),
        (Node(1, [Node(0, [-5, -2]), Node(0, [-2, 9, 1])]), -2, 3),
        (Node(0, [5, Node(1, [Node(0, [Node(1, [4, 7]), 6]), 8])]), 6, 4),
        (Node(0, [-4, Node(0, [-9, -1])]), -1, 3),
        (Node(1, [0.5, Node(0, [Node(1, [Node(0, [0.75, 9]), 0.25]), -0.5]), Node(1, [2, 0.375])]), 0.25, 6),
    ],
)
def test_alpha_beta(student, root, value, needed):
    """The sheet's tree, a cut when α equals β, cuts far below where α or β was set, and a double move."""
    game, asked = TreeGame(root), set()

    def payoff(state):
        asked.add(state)
        return TreeGame(root).payoff(state)

    game.payoff = payoff
    assert student.alpha_beta(game, ()) == value
    assert len(asked) <= needed, f"You asked for {len(asked)} payoffs, and {needed} are enough."
