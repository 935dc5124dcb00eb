from contextlib import suppress
from functools import partial

import numpy as np
import pytest

import grader
from grader import lend
from irlc import games
from irlc.models.games import NormalFormGame
from irlc.problems.matrix_games import prisoners_dilemma
from irlc.problems.turn_games import Nim, Node, TicTacToe, TreeGame

SHAPES = [(2, 2), (4, 4), (3, 5), (5, 2)]


assert_close = partial(grader.assert_close, atol=1e-6)


def as_strategy(returned, n):
    x = np.asarray(returned, float)
    assert x.shape == (n,), f"A strategy needs {n} probabilities."
    assert x.min() >= -1e-6 and abs(x.sum() - 1) <= 1e-6, "Probabilities are not negative and add up to 1."
    return np.maximum(x, 0) / np.maximum(x, 0).sum()


def assert_equilibrium(A, B, x, y):
    profile = as_strategy(x, A.shape[0]), as_strategy(y, A.shape[1])
    # The sheet allows an error of 1e-6 in each probability, and the payoffs multiply it.
    slack = 1e-6 * sum(A.shape) * max(1, np.abs([A, B]).max())
    assert games.deviation_gains(NormalFormGame(A, B), profile).max() <= slack, "A player gains by deviating."


@pytest.mark.question("best_response")
@pytest.mark.parametrize("shape", SHAPES[1:])
def test_best_response(student, rng, shape):
    """Random games, some with negative payoffs only."""
    for offset in (0, -10) * 4:
        U, q = rng.normal(size=shape) + offset, rng.dirichlet(np.ones(shape[1]))
        assert sorted(student.best_responses(U, q)) == games.best_responses(
            NormalFormGame.zero_sum(U), 0, [q]
        )


@pytest.mark.question("best_response")
@pytest.mark.parametrize("gap", [0, 1e-12, 1e-7])
def test_ties(student, rng, gap):
    """Several actions tie exactly, tie up to rounding, or come close without tying."""
    for _ in range(4):
        U, q = rng.integers(-5, 5, size=(5, 3)).astype(float), rng.dirichlet(np.ones(3))
        first, *close = rng.permutation(5)[:3].tolist()
        U[first] = rng.integers(6, 10, size=3)
        U[close] = U[first] - gap
        assert sorted(student.best_responses(U, q)) == ([first] if gap > 1e-9 else sorted([first, *close]))


@pytest.mark.question("dilemma")
@pytest.mark.weight(2)
def test_dilemma(student, rng):
    """The payoff matrices for random sentences."""
    years = np.sort(rng.uniform(0.5, 20, size=4))
    betrayer, both_silent, both_testify, betrayed = years.tolist()
    A, B = student.prisoners_dilemma(both_silent, both_testify, betrayer, betrayed)
    assert_close([A, B], prisoners_dilemma(*-years).payoffs)


@pytest.mark.question("dilemma")
@pytest.mark.parametrize("margin", [0, -1])
def test_dominant_action(student, rng, margin):
    """A dominant action is found, and no longer once it ties or loses in a single cell."""
    for m, n in SHAPES:
        for a in range(m):
            U = rng.integers(-9, 0, size=(m, n))
            U[a] = U.max(axis=0) + 1
            assert student.dominant_action(U) == a
            other, column = rng.choice(np.delete(np.arange(m), a)), rng.integers(n)
            U[other, column] = U[a, column] - margin
            assert student.dominant_action(U) is None


@pytest.mark.question("nash")
@pytest.mark.parametrize("payoff_range", [1000, 2])
def test_pure_equilibria(student, rng, payoff_range):
    """All pure equilibria of random games, with few ties or with many."""
    for shape in SHAPES * 5:
        A, B = rng.integers(-payoff_range, payoff_range, size=(2, *shape))
        assert sorted(map(tuple, student.pure_equilibria(A, B))) == games.pure_equilibria(
            NormalFormGame(A, B)
        )


@pytest.mark.question("nash")
@pytest.mark.parametrize("player", [0, 1])
def test_is_nash(student, rng, player):
    """Equilibria are accepted, and rejected once one player has a slightly better action."""
    for shape in SHAPES * 3:
        game = NormalFormGame(*rng.normal(size=(2, *shape)))
        for profile in games.extreme_equilibria(game):
            assert student.is_nash(*game.payoffs, *profile)
            # A new action for that player, which pays a little more than their strategy does.
            padded = np.pad(game.payoffs, [(0, 0), (0, 1 - player), (0, player)])
            strategies = [np.pad(x, (0, int(i == player))) for i, x in enumerate(profile)]
            for gain in (1e-12, 1e-7):
                np.moveaxis(padded[player], player, 0)[-1] = (
                    games.expected_payoffs(game, profile)[player] + gain
                )
                assert student.is_nash(*padded, *strategies) == (gain < 1e-9)


@pytest.mark.question("nash")
def test_whole_support_counts(student, rng):
    """Mixing in a worse action spoils an equilibrium, even though the best action is still played."""
    for m, n in SHAPES:
        A, indifferent = rng.normal(size=(m, n)), np.ones((m, n))
        y = rng.dirichlet(np.ones(n))
        best = np.eye(m)[(A @ y).argmax()]
        for x, expected in [(best, True), (0.7 * best + 0.3 / m, False)]:
            assert student.is_nash(A, indifferent, x, y) == expected
            assert student.is_nash(indifferent.T, A.T, y, x) == expected


@pytest.mark.question("mixed")
def test_indifferent_mix(student, rng):
    """Random matrices of sizes 1 to 4, with a common payoff that is positive, negative or 0."""
    for k in (1, 2, 3, 4):
        for payoff in (2.5, -1.5, 0):
            q = rng.dirichlet(np.ones(k)) * 3 - 2 / k
            U = rng.uniform(-1, 1, size=(k, k)) + 5 * np.eye(k)
            assert_close(student.indifferent_mix(U - (U @ q)[:, None] + payoff), q)


def lend_is_nash(student):
    """Lends a right check, but leaves it to the student's own whether negative entries are refused."""
    own = student.is_nash

    def is_nash(A, B, x, y):
        A, B, x, y = map(np.asarray, (A, B, x, y))
        stable = bool((A @ y).max() - x @ A @ y <= 1e-9 and (x @ B).max() - x @ B @ y <= 1e-9)
        if stable and min(x.min(), y.min()) < -1e-9:
            with suppress(Exception):  # A fault in their own must not cost this question.
                return own(A, B, x, y)
        return stable

    lend(student, is_nash=is_nash)


def draw_game(rng, shape, wanted):
    """A random game whose list of equilibria is as wanted."""
    while True:
        A, noise = rng.normal(size=(2, *shape))
        B = 0.7 * noise - A * rng.choice([0, 1])
        if wanted(games.extreme_equilibria(NormalFormGame(A, B))):
            return A, B


@pytest.mark.question("mixed")
@pytest.mark.parametrize(
    ("shapes", "sizes"), [([(3, 3), (4, 4)], [1, 2, 3]), ([(3, 5), (5, 3), (2, 4)], [1, 2])]
)
def test_single_equilibrium(student, rng, shapes, sizes):
    """Random games with one equilibrium, pure or mixed: square ones, and others."""
    lend_is_nash(student)
    for shape in shapes:
        for k in sizes:
            A, B = draw_game(rng, shape, lambda found, k=k: [np.count_nonzero(x) for x, _ in found] == [k])
            assert_equilibrium(A, B, *student.find_equilibrium(A, B))


@pytest.mark.question("mixed")
def test_singular_supports(student, rng):
    """Whole-number games in which the equations of some supports are singular."""
    lend_is_nash(student)
    # Rock, paper, scissors with unequal stakes, and a row that is always 20 worse than the first.
    p, q, r = rng.choice([1, 2, 4, 8], size=3, replace=False)
    A = np.array([[0, -p, q], [p, 0, -r], [-q, r, 0]])
    A, B = np.vstack([A[0] - 20, A]), np.vstack([[31, 17, 0], -A])
    assert_equilibrium(A, B, *student.find_equilibrium(A, B))
    assert_equilibrium(B.T, A.T, *student.find_equilibrium(B.T, A.T))


@pytest.mark.question("mixed")
@pytest.mark.stochastic  # Which equilibrium comes back depends on the order of the search.
def test_several_equilibria(student, rng):
    """Any equilibrium of random games that have several."""
    lend_is_nash(student)
    for shape in [(3, 3), (4, 5), (5, 5)]:
        A, B = draw_game(rng, shape, lambda found: len(found) > 1)
        assert_equilibrium(A, B, *student.find_equilibrium(A, B))


def check_zero_sum(student, A):
    v, x, y = student.solve_zero_sum(A)
    assert_close(v, games.solve_zero_sum(NormalFormGame.zero_sum(A)).value)
    assert_equilibrium(A, -A, x, y)


@pytest.mark.question("zero_sum")
@pytest.mark.parametrize(("shape", "offset"), [((5, 5), 3), ((4, 7), -3), ((30, 24), 0)])
def test_zero_sum(student, rng, shape, offset):
    """Random games that favour the row player, the column player, or neither."""
    check_zero_sum(student, rng.normal(size=shape) + offset)


@pytest.mark.question("zero_sum")
@pytest.mark.stochastic  # Which optimal strategy comes back depends on how the program is written.
def test_zero_sum_with_ties(student, rng):
    """A fair whole-number game with repeated actions, and a game with a single row."""
    upper = np.triu(rng.integers(-3, 4, size=(4, 4)), 1)
    check_zero_sum(student, (upper - upper.T)[[0, 1, 2, 3, 1]])
    check_zero_sum(student, rng.integers(-9, 0, size=(1, 3)))


def random_tree(rng, depth, player, alternating, draw):
    if depth == 0:
        return draw()
    below = [(1 - player if alternating else int(rng.integers(2))) for _ in range(rng.integers(2, 4))]
    # Some branches end early.
    return Node(
        player, [random_tree(rng, (depth - 1) * (rng.random() > 0.1), p, alternating, draw) for p in below]
    )


def check_minimax(student, game, state):
    value, action = student.minimax(game, state)
    assert value == pytest.approx(games.minimax(game, state).value)
    if game.is_terminal(state):
        assert action is None
    else:
        assert action in game.actions(state)
        assert games.minimax(game, game.next_state(state, action)).value == pytest.approx(value)


@pytest.mark.question("minimax")
@pytest.mark.parametrize(("first", "alternating"), [(0, True), (1, True), (0, False)])
def test_minimax_on_trees(student, rng, first, alternating):
    """Random trees in which player 0 starts, player 1 starts, or the turns do not alternate."""
    for offset in (-20, 0, 20) * 3:
        root = random_tree(rng, 4, first, alternating, lambda offset=offset: offset + 3 * rng.normal())
        check_minimax(student, TreeGame(root), ())


@pytest.mark.question("minimax")
@pytest.mark.stochastic  # Which of several best moves comes back depends on the tie-break.
def test_minimax_on_real_games(student, rng):
    """Nim, and tic-tac-toe from the fourth move to the end of a random game."""
    nim = Nim(rng.integers(1, 4, size=2).tolist())
    check_minimax(student, nim, nim.initial_state())
    game, board = TicTacToe(), "." * 9
    while not game.is_terminal(board):
        board = game.next_state(board, int(rng.choice(game.actions(board))))
        if board.count(".") <= 5:
            check_minimax(student, game, board)


class WatchedTree(TreeGame):
    def __init__(self, root):
        super().__init__(root)
        self.asked = set()

    def payoff(self, state):
        self.asked.add(state)
        return super().payoff(state)


@pytest.mark.question("alpha_beta")
@pytest.mark.parametrize(("alternating", "ties"), [(True, False), (False, False), (True, True)])
def test_alpha_beta(student, rng, alternating, ties):
    """The value, from no more payoffs than needed: alternating turns, other turns, and tied payoffs."""
    for first in (0, 1) * 4:
        root = random_tree(
            rng, 5, first, alternating, lambda: int(rng.integers(-2, 3)) if ties else rng.normal()
        )
        ours, theirs = WatchedTree(root), WatchedTree(root)
        assert student.alpha_beta(theirs, ()) == pytest.approx(games.alpha_beta(ours).value)
        assert len(theirs.asked) <= len(ours.asked), "You ask for payoffs that cannot matter."
