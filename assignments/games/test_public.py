from functools import partial

import numpy as np
import pytest

import grader
from irlc.problems.turn_games import Node, TicTacToe, TreeGame

BATTLE = np.array([[3, 0], [0, 2]]), np.array([[2, 0], [0, 3]])
PARKING = np.array([[-2, -2], [0, -10]]), np.array([[0, -1], [-2, 1]])
EXAMPLE_TREE = Node(0, [Node(1, [3, 12, 8]), Node(1, [2, 4, 6]), Node(1, [14, 5, 2])])


assert_close = partial(grader.assert_close, atol=1e-6)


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
@pytest.mark.hint("Compare the difference with TOLERANCE. By default, `np.isclose` allows far more.")
@pytest.mark.parametrize(("gap", "expected"), [(0.0, [0, 1]), (1e-7, [0])])
def test_near_ties(student, gap, expected):
    """An exact tie, and a gap that is small but above TOLERANCE."""
    assert sorted(student.best_responses(np.array([[5.0], [5 - gap]]), np.array([1.0]))) == expected


@pytest.mark.question("dilemma")
def test_dilemma(student):
    """The matrices of the sheet's example."""
    A, B = student.prisoners_dilemma(1, 2, 0, 3)
    assert_close(A, [[-1, -3], [0, -2]])
    assert_close(B, [[-1, 0], [-3, -2]])


@pytest.mark.question("dilemma")
@pytest.mark.parametrize(
    ("U", "expected"),
    [
        ([[-1, -3], [0, -2]], 1),
        ([[4, 2], [3, 1], [0, 0]], 0),
        ([[3, 0], [0, 2]], None),
        ([[2, 1], [1, 1]], None),
        ([[2, 2], [1, 1], [3, 0]], None),
    ],
)
def test_dominant_action(student, U, expected):
    """Testifying is dominant; an action that sometimes loses or ties is not."""
    assert student.dominant_action(np.array(U)) == expected


@pytest.mark.question("nash")
@pytest.mark.parametrize(
    ("game", "expected"),
    [(BATTLE, [(0, 0), (1, 1)]), (PARKING, []), (([[1, 0], [1, 2]], [[1, 1], [0, 3]]), [(0, 0), (1, 1)])],
)
def test_pure_equilibria(student, game, expected):
    """Games with two pure equilibria, with none, and with ties."""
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


@pytest.mark.question("mixed")
@pytest.mark.parametrize(
    ("U", "q"),
    [(PARKING[0], [0.8, 0.2]), ([[7]], [1]), ([[3, 2], [1, 1]], [-1, 2]), ([[1, -1], [-1, 1]], [0.5, 0.5])],
)
def test_indifferent_mix(student, U, q):
    """The sheet's example, a single action, a negative entry, and a common payoff of 0."""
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
        (([[3, 0], [1, -2], [0, 1]], [[0, 1], [5, 3], [2, 0]]), [2 / 3, 0, 1 / 3], [0.25, 0.75]),
    ],
)
def test_find_equilibrium(student, game, x, y):
    """Games with a single equilibrium. In the last, the equations of some supports are singular."""
    actual_x, actual_y = student.find_equilibrium(*np.array(game))
    assert_close(actual_x, x)
    assert_close(actual_y, y)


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


@pytest.mark.question("minimax")
@pytest.mark.parametrize(
    ("root", "state", "expected"),
    [
        (EXAMPLE_TREE, (), (3, 0)),
        (EXAMPLE_TREE, (2,), (2, 2)),
        (EXAMPLE_TREE, (2, 0), (14, None)),
        (Node(0, [-4, Node(0, [-9, -1])]), (), (-1, 1)),
    ],
)
def test_minimax(student, root, state, expected):
    """The sheet's tree, from the start, the middle and the end; and a tree where player 0 moves twice."""
    assert tuple(student.minimax(TreeGame(root), state)) == expected


@pytest.mark.question("minimax")
def test_tic_tac_toe(student):
    """O must block in cell 2, and then draws."""
    assert tuple(student.minimax(TicTacToe(), "XX..O....")) == (0, 2)


class WatchedTree(TreeGame):
    def __init__(self, root):
        super().__init__(root)
        self.asked = set()

    def payoff(self, state):
        self.asked.add(state)
        return super().payoff(state)


@pytest.mark.question("alpha_beta")
@pytest.mark.parametrize(
    ("root", "value", "needed"),
    [
        (EXAMPLE_TREE, 3, 7),
        (Node(1, [Node(0, [-5, -2]), Node(0, [-2, 9, 1])]), -2, 3),
        (Node(0, [5, Node(1, [Node(0, [Node(1, [4, 7]), 6]), 8])]), 6, 4),
        (Node(0, [-4, Node(0, [-9, -1])]), -1, 3),
    ],
)
def test_alpha_beta(student, root, value, needed):
    """The sheet's tree, a cut when α equals β, a cut far below where α was found, and two moves in a row."""
    game = WatchedTree(root)
    assert student.alpha_beta(game, ()) == value
    assert len(game.asked) <= needed, f"You asked for {len(game.asked)} payoffs, and {needed} are enough."
