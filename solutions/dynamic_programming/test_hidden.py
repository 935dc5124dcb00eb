from collections import defaultdict
from itertools import product

import pytest
from pytest import approx

from grader import lend, once
from irlc import dp
from irlc.models.decision import WithStates
from irlc.problems.inventory import Inventory
from irlc.problems.lake import LARGE_LAKE, SMALL_LAKE, FrozenLake
from irlc.problems.pacman import THREE_GHOSTS, Pacman
from irlc.problems.random_decision import RandomModel

OVER = -1


class CorrectLake(FrozenLake):
    """The sheet's lake, on the library's ice."""

    exposed = ("N", "height", "width", "letters", "step_cost")
    time_invariant = True

    def __init__(self, N, tiles=SMALL_LAKE, step_cost=0.0001):
        super().__init__(N, tiles, step_cost)
        self.height, self.width = self.shape

    def S(self, k):
        return [*super().S(k), OVER]

    def f(self, x, u, w, k):
        return OVER if x == OVER or self.letters[x] in "HG" else super().f(x, u, w, k)

    def g(self, x, u, w, k):
        return 0.0 if x == OVER else {"H": 0.0, "G": -1.0}.get(self.letters[x], self.step_cost)


def correct_expected_cost(model, x, u, k, J_next):
    return dp.expected_cost(model, x, u, k, J_next.__getitem__)


def correct_dynamic_programming(model):
    J, mu = dp.solve(WithStates(model, [list(model.S(k)) for k in range(model.N + 1)]))
    return J, mu


def correct_reachable_states(model, x0):
    return dp.reachable_states(WithStates(model, [{x0}] * (model.N + 1)), x0)


@pytest.mark.question("backup")
@pytest.mark.parametrize("k", [0, 1, 3])
def test_backup(student, rng, k):
    """Every action in every state, at one stage of a random problem."""
    model = RandomModel(4, rng)
    J_next = {y: rng.normal() for y in model.S(k + 1)}
    pairs = [(x, u) for x in model.S(k) for u in model.A(x, k)]
    actual = [student.expected_cost(model, x, u, k, J_next) for x, u in pairs]
    assert actual == approx([correct_expected_cost(model, x, u, k, J_next) for x, u in pairs])


PROBLEMS = {
    "random": lambda rng: RandomModel(3, rng),
    "inventory": lambda rng: Inventory(3, 3, dict(enumerate(rng.dirichlet([2] * 3).tolist()))),
    "lake": lambda rng: FrozenLake(3, ["SH", "FG"], step_cost=rng.uniform(0.01, 0.1)),
}


@pytest.mark.question("algorithm")
@pytest.mark.parametrize("problem", PROBLEMS)
def test_costs(student, rng, problem):
    """J at every stage and in every state."""
    model = PROBLEMS[problem](rng)
    lend(student, expected_cost=correct_expected_cost)
    J, _ = student.dynamic_programming(model)
    assert list(J) == [approx(dict(J_k)) for J_k in dp.solve(model).J]


@pytest.mark.question("algorithm")
@pytest.mark.parametrize("problem", PROBLEMS)
def test_policy(student, rng, problem):
    """mu holds a best action at every stage and in every state."""
    model = PROBLEMS[problem](rng)
    lend(student, expected_cost=correct_expected_cost)
    _, mu = student.dynamic_programming(model)
    Q = dp.action_values(model)
    assert [set(mu_k) for mu_k in mu] == [set(Q_k) for Q_k in Q]
    for k, Q_k in enumerate(Q):
        for x, Q_x in Q_k.items():
            assert mu[k][x] in dp.best_actions(Q_x, 1e-9)


@pytest.mark.question("algorithm")
def test_no_stages(student, rng):
    """With N = 0 there is only the terminal cost."""
    model = RandomModel(0, rng)
    J, mu = student.dynamic_programming(model)
    assert list(J) == [approx({x: model.gN(x) for x in model.S(0)})]
    assert len(mu) == 0


CAPACITY = 5
DAYS = [(x, u, w) for x, u, w in product(range(6), range(6), (0, 2, 7)) if x + u <= CAPACITY]


@pytest.fixture
def prices(rng):
    return {name: rng.uniform(0.5, 5) for name in ("fee", "price", "holding", "shortage", "salvage")}


@pytest.fixture
def shop(student, prices):
    return student.Shop([{0: 0.2, 2: 0.5, 7: 0.3}] * 2, CAPACITY, **prices)


@pytest.mark.question("inventory")
def test_orders(shop):
    """The available orders, for every stock."""
    assert [sorted(shop.A(x, 1)) for x in range(6)] == [
        list(Inventory(2, CAPACITY).A(x, 1)) for x in range(6)
    ]


@pytest.mark.question("inventory")
def test_next_stock(shop):
    """Tomorrow's stock, with demand below and above the supply."""
    assert [shop.f(*day, 1) for day in DAYS] == [Inventory(2, CAPACITY).f(*day, 1) for day in DAYS]


@pytest.mark.question("inventory")
@pytest.mark.parametrize("ordering", [False, True])
def test_daily_cost(shop, prices, ordering):
    """The cost of a day at other prices, without and with an order."""
    days = [(x, u, w) for x, u, w in DAYS if (u > 0) == ordering]
    expected = []
    for x, u, w in days:
        sold = min(x + u, w)
        amounts = {"fee": ordering, "price": u, "holding": x + u - sold, "shortage": w - sold}
        expected.append(sum(prices[name] * amount for name, amount in amounts.items()))
    assert [shop.g(*day, 1) for day in days] == approx(expected)


@pytest.mark.question("inventory")
def test_terminal_cost(shop, prices):
    """The terminal cost at another salvage price."""
    assert [shop.gN(x) for x in range(6)] == approx([-prices["salvage"] * x for x in range(6)])


WIDE, TALL = ("FFHFG", "FSFFH", "GFFFF"), ("FH", "SF", "FF", "FG")


def next_states(lake, x, u):
    chance = defaultdict(float)
    for w, p in lake.P(x, u, 2).items():
        chance[lake.f(x, u, w, 2)] += p
    return {y: p for y, p in chance.items() if p}


@pytest.mark.question("lake")
@pytest.mark.parametrize("tiles", [WIDE, TALL])
def test_slides(student, tiles):
    """The next states of every action on the ice, on a lake that is not square."""
    lake, correct = student.QuizLake(4, tiles), CorrectLake(4, tiles)
    pairs = [(x, u) for x, letter in enumerate(correct.letters) if letter in "SF" for u in range(4)]
    assert [next_states(lake, *pair) for pair in pairs] == [
        approx(next_states(correct, *pair)) for pair in pairs
    ]


@pytest.mark.question("lake")
def test_endings(student):
    """Holes, goals and OVER lead to OVER."""
    lake = student.QuizLake(4, WIDE)
    assert [next_states(lake, x, u) for x in (2, 4, 9, 10, OVER) for u in range(4)] == [
        approx({OVER: 1})
    ] * 20


@pytest.mark.question("lake")
@pytest.mark.parametrize("tiles", [WIDE, TALL])
def test_step_costs(student, rng, tiles):
    """The expected cost of every action in every state, with another step cost."""
    step_cost = rng.uniform(0.01, 0.1)
    lake, correct = student.QuizLake(4, tiles, step_cost), CorrectLake(4, tiles, step_cost)
    pairs = list(product(correct.S(2), range(4)))
    actual = [sum(p * lake.g(x, u, w, 2) for w, p in lake.P(x, u, 2).items()) for x, u in pairs]
    assert actual == approx([correct.g(x, u, 0, 2) for x, u in pairs])


def check_quiz(student, square, k, N, tiles, step_cost):
    value, action = student.quiz(square, k, N, tiles, step_cost)
    lake = CorrectLake(N, tiles, step_cost)
    J = dp.solve(lake).J
    assert value == approx(J[k][square], abs=1e-9)
    assert dp.expected_cost(lake, square, action, k, J[k + 1].__getitem__) == approx(J[k][square], abs=1e-9)


@pytest.mark.question("quiz")
@pytest.mark.parametrize(
    ("square", "k", "N", "tiles"), [(10, 2, 9, SMALL_LAKE), (2, 5, 8, TALL), (12, 1, 5, WIDE)]
)
def test_quiz_alone(student, rng, square, k, N, tiles):
    """Other squares, stages and lakes, with a correct lake and algorithm in place of yours."""
    lend(
        student,
        QuizLake=CorrectLake,
        dynamic_programming=correct_dynamic_programming,
        expected_cost=correct_expected_cost,
    )
    check_quiz(student, square, k, N, tiles, rng.uniform(0.001, 0.01))


@pytest.mark.question("quiz")
@pytest.mark.parametrize(
    ("square", "k", "N", "tiles"), [(13, 35, 40, SMALL_LAKE), (47, 3, 12, LARGE_LAKE), (7, 0, 9, WIDE)]
)
def test_quiz_with_own_algorithm(student, rng, square, k, N, tiles):
    """Other squares, stages and lakes, with your own lake and algorithm."""
    check_quiz(student, square, k, N, tiles, rng.uniform(0.001, 0.01))


@pytest.mark.question("reachable")
@pytest.mark.parametrize("N", [0, 3, 5])
def test_reachable_at_random(student, rng, N):
    """A random problem that changes with the stage."""
    model = RandomModel(N, rng, states=40, actions=2, outcomes=2)
    x0 = (0, int(rng.integers(40)))
    assert student.reachable_states(model, x0) == dp.reachable_states(model, x0)


@pytest.mark.question("reachable")
def test_reachable_without_slipping(student):
    """A lake on which sliding sideways has probability 0, and a shop whose demand never varies."""
    for model, x0 in ((FrozenLake(3, WIDE, slip=0), 6), (Inventory(4, 6, {0: 0.0, 2: 1.0, 5: 0.0}), 6)):
        assert student.reachable_states(model, x0) == dp.reachable_states(model, x0)


@pytest.mark.question("reachable")
def test_reachable_in_pacman(student):
    """A game of Pacman, whose model has no S."""
    game = Pacman(5, ["P o", " # ", "o G"])
    assert student.reachable_states(game, game.start) == dp.reachable_states(game, game.start)


@once
def correct_row(N, board):
    game = Pacman(N, board)
    J = dp.solve(game, game.start).J
    return -J[0][game.start], len(J[N])


@pytest.mark.question("pacman")
@pytest.mark.parametrize(("N", "board"), [(3, ("P Go", "#  #")), (3, ("oP#", "oG "))])
def test_pacman_alone(student, N, board):
    """Small boards, with correct algorithms in place of yours."""
    lend(student, reachable_states=correct_reachable_states, dynamic_programming=correct_dynamic_programming)
    assert tuple(student.pacman_row(N, board)) == approx(correct_row(N, board))


@pytest.mark.question("pacman")
@pytest.mark.parametrize(("N", "board"), [(6, THREE_GHOSTS), (5, ("P  o", " #G ", "G  o"))])
def test_pacman_with_own_algorithms(student, N, board):
    """Longer games against several ghosts, with your own algorithms."""
    assert tuple(student.pacman_row(N, board)) == approx(correct_row(N, board))
