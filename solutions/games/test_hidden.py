import operator
from contextlib import suppress

import numpy as np
import pytest
from test_public import assert_close

from grader import Goal, assert_meets, lend, measure, once
from irlc import games
from irlc.models.games import NormalFormGame
from irlc.problems.memory_one import judge_truce
from irlc.problems.turn_games import Nim, Node, TicTacToe, TreeGame

SHAPES = [(2, 2), (4, 4), (3, 5), (5, 2)]


def draw_seed(rng):
    """For the instances that are drawn and solved once for the whole class."""
    return int(rng.integers(2**32))


def as_strategy(returned, n):
    x = np.asarray(returned, float)
    assert x.shape == (n,), f"A strategy needs {n} probabilities."
    assert x.min() >= -1e-4 and abs(x.sum() - 1) <= n * 1e-4, (
        "Probabilities are not negative and add up to 1."
    )
    return np.maximum(x, 0) / np.maximum(x, 0).sum()


def assert_equilibrium(A, B, x, y):
    profile = as_strategy(x, A.shape[0]), as_strategy(y, A.shape[1])
    # The sheet allows an error of 1e-4 in each probability, and the payoffs multiply it.
    slack = 1e-4 * sum(A.shape) * max(1, np.abs([A, B]).max())
    assert games.deviation_gains(NormalFormGame(A, B), profile).max() <= slack, "A player gains by deviating."


@pytest.mark.question("best_response")
@pytest.mark.weight(2)
@pytest.mark.parametrize("shape", SHAPES[1:])
def test_best_response(student, rng, shape):
    """Random games, some with negative payoffs only."""
    for offset in (0, -10) * 3:
        U, q = rng.normal(size=shape) + offset, rng.dirichlet(np.ones(shape[1]))
        assert sorted(student.best_responses(U, q)) == [int((U @ q).argmax())]


@pytest.mark.question("best_response")
@pytest.mark.parametrize("gap", [pytest.param(0, marks=pytest.mark.weight(4)), 1e-12, 1e-7])
def test_ties(student, rng, gap):
    """Several actions tie exactly, tie up to rounding, or come close without tying."""
    for _ in range(4):
        U, q = rng.integers(-5, 5, size=(5, 3)).astype(float), rng.dirichlet(np.ones(3))
        first, *close = rng.permutation(5)[:3].tolist()
        U[first] = rng.integers(6, 10, size=3)
        U[close] = U[first] - gap
        assert sorted(student.best_responses(U, q)) == ([first] if gap > 1e-9 else sorted([first, *close]))


@pytest.mark.question("best_response")
def test_integer_payoffs(student, rng):
    """A matrix of integers, in which the best action wins by a fraction."""
    U = rng.integers(1, 9) + np.array([[0, 0], [1, 0], [0, 1]])
    assert sorted(student.best_responses(U, np.array([0.25, 0.75]))) == [2]


def check_price_war(student, rows, columns, customers):
    def takings(mine, theirs):
        return mine * customers * (1 + np.sign(theirs - mine)) / 2

    A, B = student.price_war(rows, columns, customers)
    assert_close(A, [[takings(p, q) for q in columns] for p in rows])
    assert_close(B, [[takings(q, p) for q in columns] for p in rows])


@pytest.mark.question("dominance")
@pytest.mark.weight(2)
@pytest.mark.parametrize(
    ("rows", "columns"), [([0, 1, 2], [0, 1, 2]), ([0, 1, 2], [3, 4]), ([0, 1], [4, 1, 0, 3])]
)
def test_price_war(student, rng, rows, columns):
    """Shops with the same prices, with different ones, and with some in common."""
    prices = rng.uniform(1, 9, size=5)
    check_price_war(student, prices[rows], prices[columns], 2 * int(rng.integers(2, 20)))


@pytest.mark.question("dominance")
def test_integer_prices(student, rng):
    """Prices that are integers, and an odd number of customers."""
    prices = rng.permutation([1, 3, 5, 7])[:3]
    check_price_war(student, prices, prices, 2 * int(rng.integers(2, 20)) + 1)


@pytest.mark.question("dominance")
@pytest.mark.parametrize(
    "margin", [pytest.param(0, marks=pytest.mark.weight(2)), pytest.param(-1, marks=pytest.mark.weight(5))]
)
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


@once
def games_with_pure_equilibria(seed, ties):
    rng = np.random.default_rng(seed)
    drawn = [
        rng.integers(-2, 2, size=(2, m, n)) if ties else rng.permutation(2 * m * n).reshape(2, m, n) - m * n
        for m, n in SHAPES * 4
    ]
    return [(A, B, games.pure_equilibria(NormalFormGame(A, B))) for A, B in drawn]


@pytest.mark.question("nash")
@pytest.mark.parametrize(
    "ties",
    [pytest.param(False, marks=pytest.mark.weight(6)), pytest.param(True, marks=pytest.mark.weight(2))],
)
def test_pure_equilibria(student, rng, ties):
    """All pure equilibria of random games, without ties and with many."""
    for A, B, expected in games_with_pure_equilibria(draw_seed(rng), ties):
        assert sorted(map(tuple, student.pure_equilibria(A, B))) == expected


def eighths(rng, n):
    """Probabilities that floats hold exactly, so that a missing tolerance fails only the test of that."""
    return rng.multinomial(8 - n, np.ones(n) / n) / 8 + 1 / 8


def tempted_equilibrium(rng, m, n, gain, unit):
    """An equilibrium, but for an unused last row that pays `gain` more than the row player's strategy."""
    (A, B), x, y = rng.integers(-9, 9, size=(2, m + 1, n)), np.append(eighths(rng, m), 0), eighths(rng, n)
    A = unit * (A - (A @ y)[:, None] + rng.integers(-9, 9))
    B = unit * (B - x @ B + rng.integers(-9, 9))
    A[-1] += gain
    return A, B, x, y


@once
def tempted_equilibria(seed, gain, unit):
    rng = np.random.default_rng(seed)
    drawn = [tempted_equilibrium(rng, m, n, gain, unit) for m, n in [(2, 2), (3, 4), (3, 5), (4, 2)]]
    return drawn + [(B.T, A.T, y, x) for A, B, x, y in drawn]


@pytest.mark.question("nash")
@pytest.mark.parametrize(
    ("gains", "unit"), [pytest.param((-0.5, 0.5), 0.25, marks=pytest.mark.weight(4)), ((1e-12, 1e-7), 0.3)]
)
def test_is_nash(student, rng, gains, unit):
    """Equilibria are accepted, and rejected once one player has a clearly or a slightly better action."""
    seed = draw_seed(rng)
    for gain in gains:
        for arguments in tempted_equilibria(seed, gain, unit):
            assert student.is_nash(*arguments) == (gain < 1e-9)


@pytest.mark.question("nash")
def test_is_nash_with_integers(student, rng):
    """Matrices of integers, in which a deviation gains a fraction."""
    A, B = rng.integers(1, 9) + np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]]])
    even, uneven = np.array([0.5, 0.5]), np.array([0.75, 0.25])
    assert [student.is_nash(A, B, x, y) for x, y in [(even, even), (even, uneven), (uneven, even)]] == [
        1,
        0,
        0,
    ]


@pytest.mark.question("nash")
@pytest.mark.weight(2)
def test_whole_support_counts(student, rng):
    """Mixing in a worse action spoils an equilibrium, even though the best action is still played."""
    for m, n in SHAPES:
        A, indifferent, y = rng.integers(-9, 9, size=(m, n)) / 4, np.ones((m, n)), eighths(rng, n)
        best = np.eye(m)[(A @ y).argmax()]
        A += best[:, None]
        for x, expected in [(best, True), (0.7 * best + 0.3 / m, False)]:
            assert student.is_nash(A, indifferent, x, y) == expected
            assert student.is_nash(indifferent.T, A.T, y, x) == expected


@pytest.mark.question("mixed")
@pytest.mark.weight(2)
def test_indifferent_mix(student, rng):
    """Random matrices of sizes 1 to 4, with a common payoff that is positive, negative or 0."""
    for k in (1, 2, 3, 4):
        for payoff in (2.5, -1.5, 0):
            q = rng.dirichlet(np.ones(k)) * 3 - 2 / k
            U = rng.uniform(-1, 1, size=(k, k)) + 5 * np.eye(k)
            assert_close(student.indifferent_mix(U - (U @ q)[:, None] + payoff), q)


@pytest.mark.question("mixed")
def test_indifferent_mix_with_integers(student, rng):
    """A matrix of integers."""
    diagonal = rng.integers(2, 9, size=3)
    assert_close(student.indifferent_mix(np.diag(diagonal)), 1 / diagonal / (1 / diagonal).sum())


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


@once
def game_with_supports(seed, shape, size):
    """A random game whose only equilibrium has supports of this size or, for None, that has several."""
    rng = np.random.default_rng([seed, *shape, size or 0])
    while True:
        A, noise = rng.normal(size=(2, *shape))
        B = 0.7 * noise - A * rng.choice([0, 1])
        sizes = [np.count_nonzero(x) for x, _ in games.extreme_equilibria(NormalFormGame(A, B))]
        if sizes == [size] if size else len(sizes) > 1:
            return A, B


@pytest.mark.question("mixed")
@pytest.mark.parametrize(
    ("shapes", "sizes"),
    [
        ([(3, 3), (4, 4), (3, 5), (5, 3)], [1]),
        pytest.param([(3, 3), (4, 4)], [2, 3], marks=pytest.mark.weight(4)),
        pytest.param([(3, 5), (5, 3), (2, 4)], [2], marks=pytest.mark.weight(4)),
    ],
)
def test_single_equilibrium(student, rng, shapes, sizes):
    """Random games with one equilibrium: pure, mixed in a square game, and mixed in another."""
    lend_is_nash(student)
    seed = draw_seed(rng)
    for shape in shapes:
        for k in sizes:
            A, B = game_with_supports(seed, shape, k)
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
    seed = draw_seed(rng)
    for shape in [(3, 3), (4, 5), (5, 5)]:
        A, B = game_with_supports(seed, shape, None)
        assert_equilibrium(A, B, *student.find_equilibrium(A, B))


@once
def parking_experiment(seed):
    """(cheating, patrolling) before and after the fine is raised, and the factor, for random towns."""
    rng, towns = np.random.default_rng(seed), []
    for _ in range(4):
        (fee, cost, harm, bounty), (fine, factor) = rng.uniform(1, 3, size=4), rng.uniform([4, 1.5], [9, 4])
        B = [[0, -cost], [-harm, bounty]]
        solved = [
            games.extreme_equilibria(NormalFormGame([[-fee, -fee], [0, -f]], B))
            for f in (fine, factor * fine)
        ]
        towns.append((*([float(x[1]), float(y[1])] for ((x, y),) in solved), float(factor)))
    return towns


@pytest.mark.question("fine")
def test_fine(student, rng):
    """The new equilibrium in random towns."""
    for before, after, factor in parking_experiment(draw_seed(rng)):
        assert_close(student.predict_fine(*before, factor), after)


@pytest.mark.question("truce")
@pytest.mark.parametrize("noise_share", [(0.02, 0.022), (0.038, 0.04)])
def test_truce(student, rng, noise_share):
    """Peace and stability in dilemmas from all over the range, with little noise and with much."""
    truces = []
    for ratio in rng.uniform([0.05, 0.15, 0.4, 0.78], [0.055, 0.25, 0.6, 0.8]).tolist():
        P, span = rng.uniform(-5, 5), 10 ** rng.uniform(-1, 2)
        T, R = P + span, P + ratio * span
        dilemma = T, R, P, P - rng.uniform(1, 1.5) * (T - R), ratio * rng.uniform(*noise_share)
        truces.append(judge_truce(student.truce_strategy(*dilemma), *dilemma))
    peace, gain = min(truce.peace for truce in truces), max(truce.gain for truce in truces)
    if gain <= 0.09:  # Peace is no feat for a strategy that can be exploited.
        measure("peaceful rounds", 100 * peace, best="highest", unit="%")
    assert_meets(
        Goal("share of peaceful rounds", peace, full=0.87, zero=0.75),
        Goal("gain of the best reply", gain, full=0.09, zero=0.15),
    )


@once
def value_of(A):
    return games.solve_zero_sum(NormalFormGame.zero_sum(A)).value


def check_zero_sum(student, A, parts):
    (v, x, y), value = student.solve_zero_sum(A), value_of(A)
    # The sheet allows an error of 1e-4 in each probability, and the payoffs multiply it.
    slack = 1e-4 * max(A.shape) * max(1, np.abs(A).max())
    if "v" in parts:
        assert_close(v, value)
    if "x" in parts:
        assert (as_strategy(x, A.shape[0]) @ A).min() >= value - slack, "x guarantees less than the value."
    if "y" in parts:
        assert (A @ as_strategy(y, A.shape[1])).max() <= value + slack, "y concedes more than the value."


@pytest.mark.question("zero_sum")
@pytest.mark.stochastic  # Which optimal strategy comes back depends on how the program is written.
def test_zero_sum_with_ties(student, rng):
    """A fair game of integers with repeated actions, and a game with a single row."""
    upper = np.triu(rng.integers(-3, 4, size=(4, 4)), 1)
    check_zero_sum(student, (upper - upper.T)[[0, 1, 2, 3, 1]], "vxy")
    check_zero_sum(student, rng.integers(-9, 0, size=(1, 3)), "vxy")


@pytest.mark.question("zero_sum")
@pytest.mark.weight(2)
@pytest.mark.parametrize(("part", "shape"), [("v", (18, 18)), ("x", (16, 22)), ("y", (30, 16))])
def test_zero_sum(student, rng, part, shape):
    """The value, the row player's strategy and the column player's, in large games that favour either."""
    for offset in (3, -3):
        check_zero_sum(student, rng.normal(size=shape) + offset, part)


def random_tree(rng, depth, player, alternating, draw):
    if depth == 0:
        return draw()
    below = [(1 - player if alternating else int(rng.integers(2))) for _ in range(rng.integers(2, 4))]
    # Some branches end early.
    return Node(
        player, [random_tree(rng, (depth - 1) * (rng.random() > 0.1), p, alternating, draw) for p in below]
    )


def with_solution(game, state):
    """The game and the state, with its value and its best actions."""
    value = games.minimax(game, state).value
    if game.is_terminal(state):
        return game, state, value, [None]
    best = [a for a in game.actions(state) if games.minimax(game, game.next_state(state, a)).value == value]
    return game, state, value, best


def check_minimax(student, positions):
    for game, state, expected, best in positions:
        value, action = student.minimax(game, state)
        assert_close(value, expected)
        assert action in best


@once
def solved_trees(seed, first, alternating):
    rng = np.random.default_rng(seed)
    roots = [
        random_tree(
            rng, 4, first, alternating, lambda offset=offset: offset + int(rng.integers(-400, 400)) / 64
        )
        for offset in (-20, 0, 20) * 2
    ]
    return [(root, *with_solution(TreeGame(root), ())[1:]) for root in roots]


@pytest.mark.question("minimax")
@pytest.mark.parametrize(("first", "alternating"), [(0, True), (1, True), (0, False)])
def test_minimax_on_trees(student, rng, first, alternating):
    """Random trees in which player 0 starts, player 1 starts, or the turns do not alternate."""
    trees = solved_trees(draw_seed(rng), first, alternating)
    check_minimax(student, [(TreeGame(root), *rest) for root, *rest in trees])


@once
def solved_positions(seed):
    rng = np.random.default_rng(seed)
    nim = Nim(rng.integers(1, 4, size=2).tolist())
    game, board, positions = TicTacToe(), "." * 9, [with_solution(nim, nim.initial_state())]
    while not game.is_terminal(board):
        board = game.next_state(board, int(rng.choice(game.actions(board))))
        if board.count(".") <= 5:
            positions.append(with_solution(game, board))
    return positions


@pytest.mark.question("minimax")
@pytest.mark.stochastic  # Which of several best moves comes back depends on the tie-break.
def test_minimax_on_real_games(student, rng):
    """Nim, and tic-tac-toe from the fourth move to the end of a random game."""
    check_minimax(student, solved_positions(draw_seed(rng)))


def hollow(node):
    return Node(node.player, [hollow(child) for child in node.children]) if isinstance(node, Node) else 0


def payoffs_needed(tree, cut, passed=lambda alpha, beta, player: (alpha, beta)):
    """How many payoffs the search asks for, if it stops when `cut` and hands down what is `passed`."""
    asked = []

    def search(state, alpha, beta):
        if tree.is_terminal(state):
            asked.append(state)
            return tree.payoff(state)
        player = tree.player(state)
        for a in tree.actions(state):
            value = search(tree.next_state(state, a), *passed(alpha, beta, player))
            alpha, beta = (alpha, min(beta, value)) if player else (max(alpha, value), beta)
            if cut(alpha, beta):
                break
        return beta if player else alpha

    search((), -np.inf, np.inf)
    return len(asked)


# Searches that find the right value but prune too little: without α, without β, and with one bound only.
FORGETFUL = [
    lambda alpha, beta, player: (-np.inf, beta),
    lambda alpha, beta, player: (alpha, np.inf),
    lambda alpha, beta, player: (-np.inf, beta) if player else (alpha, np.inf),
]


@once
def pruned_trees(seed, alternating, ties):
    """Small trees in which each part of the rule saves a payoff, with the value and the payoffs needed."""
    rng, found = np.random.default_rng(seed), []
    # Not to cut when α equals β is a small slip, so only the case with ties asks for it.
    cut = operator.ge if ties else operator.gt
    for first, offset in [(0, 0), (1, 0), (0, -20), (1, 20)]:

        def draw(offset=offset):
            return offset + (int(rng.integers(-2, 3)) if ties else rng.normal())

        while True:
            tree = TreeGame(root := random_tree(rng, 4, first, alternating, draw))
            needed = payoffs_needed(tree, cut)
            if (
                needed <= 16
                and all(payoffs_needed(tree, cut, passed) > needed for passed in FORGETFUL)
                and (not ties or payoffs_needed(tree, operator.gt) > needed)
            ):
                found.append((root, games.minimax(tree).value, needed))
                break
    return found


def watched(root):
    """The student gets a copy of the tree's shape, and only the payoffs cross the boundary."""
    tree, game, asked = TreeGame(root), TreeGame(hollow(root)), set()

    def payoff(state):
        asked.add(state)
        return tree.payoff(state)

    game.payoff = payoff
    return game, asked


@pytest.mark.question("alpha_beta")
@pytest.mark.parametrize(
    ("alternating", "ties"),
    [pytest.param(True, False, marks=pytest.mark.weight(3)), (False, False), (True, True)],
)
def test_alpha_beta(student, rng, alternating, ties):
    """The value, from no more payoffs than needed: alternating turns, other turns, and tied payoffs."""
    for root, value, needed in pruned_trees(draw_seed(rng), alternating, ties):
        game, asked = watched(root)
        assert_close(student.alpha_beta(game, ()), value)
        assert len(asked) <= needed, "You ask for payoffs that cannot matter."


@pytest.mark.question("alpha_beta")
@pytest.mark.weight(2)
def test_alpha_beta_on_two_levels(student, rng):
    """Trees of two moves, in which each cut follows from the move just above."""
    for first, sign in [(0, 1), (1, -1)]:
        # One payoff each settles the second branch and the fourth.
        payoffs = sign * (
            np.array([[3, 9, 8], [1, 4, 6], [9, 5, 7], [4, 9, 2]]) + rng.uniform(0, 0.5, (4, 3))
        )
        game, asked = watched(Node(first, [Node(1 - first, branch) for branch in payoffs.tolist()]))
        assert_close(student.alpha_beta(game, ()), payoffs[2, 1])
        assert len(asked) <= 8, "You ask for payoffs that cannot matter."
