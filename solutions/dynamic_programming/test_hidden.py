from itertools import product

import numpy as np
import pytest
from test_public import approx, chance_and_time, judge_crossing, next_states

from grader import lend, once
from irlc import dp
from irlc.models.decision import ModelWrapper, WithStates
from irlc.problems.inventory import Inventory
from irlc.problems.lake import SMALL_LAKE, FrozenLake
from irlc.problems.pacman import Pacman
from irlc.problems.random_decision import RandomModel

OVER = -1


class CorrectLake(FrozenLake):
    """The sheet's lake, on the library's ice."""

    exposed = ("N", "letters", "step_cost")
    time_invariant = True

    def __init__(self, N, tiles=SMALL_LAKE, step_cost=0.0001):
        super().__init__(N, tiles, step_cost)

    def S(self, k):
        return [*super().S(k), OVER]

    def f(self, x, u, w, k):
        return OVER if x == OVER or self.letters[x] in "HG" else super().f(x, u, w, k)

    def g(self, x, u, w, k):
        return 0.0 if x == OVER else {"H": 0.0, "G": -1.0}.get(self.letters[x], self.step_cost)


def correct_expected_cost(model, x, u, k, J_next):
    return dp.expected_cost(model, x, u, k, J_next.__getitem__)


def rebuilt(model):
    """A lake or a game of the student's, made anew in this process, where calls to f and g are cheap."""
    match type(model).__name__:
        case "QuizLake":  # it has passed its tests, or CorrectLake would have been lent
            return CorrectLake(model.N, model.tiles, model.step_cost)
        case "Pacman":
            return Pacman(model.N, model.board)
        case "WithStates":
            return WithStates(rebuilt(model.model), model.states)
    return model


def correct_dynamic_programming(model):
    model = rebuilt(model)
    J, mu = dp.solve(WithStates(model, [list(model.S(k)) for k in range(model.N + 1)]))
    return J, mu


def correct_reachable_states(model, x0):
    model = rebuilt(model)
    return dp.reachable_states(WithStates(model, [{x0}] * (model.N + 1)), x0)


@once
def action_values(model):
    return dp.action_values(model)


@once
def least_costs(model, k):
    return dict(dp.solve(model).J[k])


@once
def states_from(model, x0):
    return dp.reachable_states(model, x0)


@pytest.mark.question("backup")
@pytest.mark.weight(4)
@pytest.mark.parametrize("k", [1, 3])
def test_backup(student, rng, k):
    """Every action in every state, at one stage of a random problem."""
    model = RandomModel(4, rng, states=3)
    J_next = {y: rng.normal() for y in model.S(k + 1)}
    pairs = [(x, u) for x in model.S(k) for u in model.A(x, k)]
    actual = [student.expected_cost(model, x, u, k, J_next) for x, u in pairs]
    assert actual == approx([correct_expected_cost(model, x, u, k, J_next) for x, u in pairs])


@pytest.mark.question("backup")
def test_backup_with_integers(student, rng):
    """Costs that are all typed as integers."""
    model, J_next = Inventory(), dict(enumerate(rng.integers(-9, 9, size=3).tolist()))
    actual = [student.expected_cost(model, 0, u, 1, J_next) for u in range(3)]
    assert actual == approx([correct_expected_cost(model, 0, u, 1, J_next) for u in range(3)])


def solved(student, problem):
    # The student's model would come back as a handle, so the lent function uses this side's.
    lend(
        student, expected_cost=lambda model, x, u, k, J_next: correct_expected_cost(problem, x, u, k, J_next)
    )
    return student.dynamic_programming(problem)


def check_stages(model, J, mu, stages):
    """At these stages J is the least cost, and mu attains it."""
    Q = action_values(model)
    for k in stages:
        least = {x: min(Q_x.values()) for x, Q_x in Q[k].items()}
        assert J[k] == approx(least)
        assert {x: Q[k].get(x, {}).get(u, np.inf) for x, u in mu[k].items()} == approx(least)


def hurried_lake(rng):
    """A lake on which the best action beside the goal is to wait at first, and to rush at the end."""
    return FrozenLake(6, ["SFG", "FHF"], step_cost=rng.uniform(0, 0.01), slip=rng.uniform(0.5, 0.6))


# The heart of the algorithm is judged on the inner stages, so that a slip at either end costs little.
@pytest.mark.question("algorithm")
@pytest.mark.weight(6)
@pytest.mark.parametrize("problem", [lambda rng: RandomModel(4, rng), hurried_lake], ids=["random", "lake"])
def test_inner_stages(student, rng, problem):
    """J and mu between the first stage and the last, where the best action changes with the stage."""
    model = problem(rng)
    check_stages(model, *solved(student, model), range(1, model.N))


@pytest.mark.question("algorithm")
@pytest.mark.weight(2)
def test_both_ends(student, rng):
    """J and mu at stage 0, J_N, and the lengths of both lists."""
    model = RandomModel(2, rng)
    J, mu = solved(student, model)
    assert (len(J), len(mu)) == (3, 2)
    assert J[2] == approx({x: model.gN(x) for x in model.S(2)})
    check_stages(model, J, mu, [0])


def salvage(x):
    return -3 * x


@pytest.mark.question("algorithm")
def test_integer_costs(student, rng):
    """J when all costs are typed as integers."""
    model = Inventory(2, 1, dict(enumerate(rng.dirichlet([5, 5]).tolist())))
    model.gN = salvage
    assert solved(student, model)[0][1] == approx(least_costs(model, 1))


@pytest.mark.question("algorithm")
def test_huge_costs(student, rng):
    """J when the costs are huge."""
    model = FrozenLake(2, ["SF", "HG"], step_cost=rng.uniform(1e29, 1e30))
    assert solved(student, model)[0][1] == approx(least_costs(model, 1))


@pytest.mark.question("algorithm")
def test_no_stages(student, rng):
    """With N = 0 there is only the terminal cost."""
    model = RandomModel(0, rng)
    J, mu = student.dynamic_programming(model)
    assert list(J) == [approx({x: model.gN(x) for x in model.S(0)})]
    assert len(mu) == 0


CAPACITY = 5
DAYS = [(x, u, w) for x, u, w in product((0, 1, 3), (0, 1, 2), (0, 2, 7))]


def shop_and_prices(student, rng):
    prices = {name: rng.uniform(0.5, 5) for name in ("price", "holding", "shortage", "salvage")} | {"fee": 3}
    return student.Shop([{0: 0.2, 2: 0.5, 7: 0.3}] * 2, CAPACITY, **prices), prices


def daily_cost(prices, x, u, w):
    sold = min(x + u, w)
    amounts = {"fee": u > 0, "price": u, "holding": x + u - sold, "shortage": w - sold}
    return sum(prices[name] * amount for name, amount in amounts.items())


@pytest.mark.question("inventory")
@pytest.mark.weight(3)
@pytest.mark.parametrize("ordering", [False, True])
def test_daily_cost(student, rng, ordering):
    """The cost of a day at other prices, without and with an order."""
    shop, prices = shop_and_prices(student, rng)
    days = [(x, u, w) for x, u, w in DAYS if (u > 0) == ordering]
    assert [shop.g(*day, 1) for day in days] == approx([daily_cost(prices, *day) for day in days])


@pytest.mark.question("inventory")
@pytest.mark.weight(3)
def test_terminal_cost(student, rng):
    """The terminal cost at another salvage price."""
    shop, prices = shop_and_prices(student, rng)
    assert [shop.gN(x) for x in range(6)] == approx([-prices["salvage"] * x for x in range(6)])


@pytest.mark.question("inventory")
def test_every_order(student, rng):
    """The orders that a nearly full shop may place, with the next stock and the cost of each."""
    shop, prices = shop_and_prices(student, rng)
    actual = {u: (shop.f(4, u, 2, 1), shop.g(4, u, 2, 1)) for u in shop.A(4, 1)}
    assert actual == {u: (2 + u, approx(daily_cost(prices, 4, u, 2))) for u in (0, 1)}


WIDE, TALL = ("FFHFG", "FSFFH", "GFFFF"), ("FH", "SF", "FF", "FG")


@pytest.mark.question("lake")
@pytest.mark.parametrize(("tiles", "squares"), [(WIDE, (0, 6, 8, 14)), (TALL, (2, 5, 6))])
def test_slides(student, tiles, squares):
    """The next states from the ice, on a lake that is not square."""
    lake, correct = student.QuizLake(4, tiles), CorrectLake(4, tiles)
    pairs = list(zip(squares, range(4), strict=False))
    assert [next_states(lake, *pair) for pair in pairs] == [
        approx(next_states(correct, *pair)) for pair in pairs
    ]


@pytest.mark.question("lake")
@pytest.mark.weight(3)
def test_endings(student):
    """Holes, goals and OVER lead to OVER."""
    lake = student.QuizLake(4, WIDE)
    assert [next_states(lake, x, x % 4) for x in (2, 4, 9, 10, OVER)] == [approx({OVER: 1})] * 5


@pytest.mark.question("lake")
@pytest.mark.parametrize(
    "states",
    [
        pytest.param((0, 3, 6, 11), id="ice", marks=pytest.mark.weight(3)),
        pytest.param((2, 4, 10), id="ends", marks=pytest.mark.weight(3)),
        pytest.param((OVER,), id="over"),
    ],
)
def test_step_costs(student, rng, states):
    """The expected cost of a step, with another step cost: from ice, from holes and goals, and from OVER."""
    step_cost = rng.uniform(0.01, 0.1)
    lake, correct = student.QuizLake(4, WIDE, step_cost), CorrectLake(4, WIDE, step_cost)
    actual = [sum(p * lake.g(x, x % 4, w, 2) for w, p in lake.P(x, x % 4, 2).items()) for x in states]
    assert actual == approx([correct.g(x, 0, 0, 2) for x in states])


@once
def correct_quiz(square, k, N, tiles, step_cost):
    return dp.action_values(CorrectLake(N, tiles, step_cost))[k][square]


def quiz_of(student, *arguments):
    lend(
        student,
        QuizLake=CorrectLake,
        dynamic_programming=correct_dynamic_programming,
        expected_cost=correct_expected_cost,
    )
    with pytest.MonkeyPatch.context() as patch:
        if student.QuizLake is CorrectLake:  # their own algorithm would call this process for every f and g
            patch.setattr(student, "dynamic_programming", correct_dynamic_programming)
        return student.quiz(*arguments)


@pytest.mark.question("quiz")
@pytest.mark.parametrize(
    ("square", "k", "N", "tiles", "dearer"),
    [(10, 2, 7, SMALL_LAKE, False), (4, 1, 6, TALL, False), (8, 0, 5, WIDE, True)],
)
def test_quiz(student, rng, square, k, N, tiles, dearer):
    """J at other squares, stages and lakes. A faulty lake or algorithm of yours is replaced."""
    arguments = square, k, N, tiles, rng.uniform(0.001, 0.01) if dearer else 0.0001
    assert quiz_of(student, *arguments)[0] == approx(min(correct_quiz(*arguments).values()))


@pytest.mark.question("quiz")
def test_quiz_action(student):
    """The best action at a square where it changes with the stage."""
    for k in (1, 4):
        arguments = 3, k, 7, ("FS", "HF", "FG"), 0.02
        Q = correct_quiz(*arguments)
        assert Q.get(quiz_of(student, *arguments)[1]) == approx(min(Q.values()))


@pytest.mark.question("reachable")
@pytest.mark.parametrize("N", [0, pytest.param(4, marks=pytest.mark.weight(2))])
def test_reachable_at_random(student, rng, N):
    """A random problem that changes with the stage."""
    model = RandomModel(N, rng, states=40, actions=2, outcomes=2)
    x0 = (0, int(rng.integers(40)))
    assert student.reachable_states(model, x0) == states_from(model, x0)


@pytest.mark.question("reachable")
def test_reachable_without_slipping(student):
    """A lake on which sliding sideways has probability 0, and a shop whose demand never varies."""
    for model, x0 in ((FrozenLake(3, WIDE, slip=0), 6), (Inventory(4, 6, {0: 0.0, 2: 1.0, 5: 0.0}), 6)):
        assert student.reachable_states(model, x0) == states_from(model, x0)


@once
def pacman_states(N, board):
    game = Pacman(N, board)
    return dp.reachable_states(game, game.start)


@pytest.mark.question("reachable")
@pytest.mark.weight(3)
@pytest.mark.parametrize(("N", "board"), [(5, ("P o", " # ", "o G")), (3, ("Po G", " # o"))])
def test_reachable_in_pacman(student, N, board):
    """A game of Pacman, whose model has no S."""
    game = Pacman(N, board)
    assert student.reachable_states(game, game.start) == pacman_states(N, board)


@once
def correct_row(N, board):
    game = Pacman(N, board)
    J = dp.solve(game, game.start).J
    return -J[0][game.start], len(J[N])


def row_of(student, N, board):
    lend(
        student,
        reachable_states=correct_reachable_states,
        dynamic_programming=correct_dynamic_programming,
        expected_cost=correct_expected_cost,
    )
    return student.pacman_row(N, board)


@pytest.mark.question("pacman")
@pytest.mark.parametrize(("N", "board"), [(3, ("P Go", "#  #")), (4, ("P o ", " #G ", "G  #"))])
def test_chance_of_winning(student, N, board):
    """The chance on other boards. A faulty algorithm of yours is replaced by a correct one."""
    assert row_of(student, N, board)[0] == approx(correct_row(N, board)[0])


@pytest.mark.question("pacman")
def test_number_of_states(student):
    """The number of states on another board."""
    board = ("oP#", "oG ")
    assert row_of(student, 3, board)[1] == correct_row(3, board)[1]


class Repriced(ModelWrapper):
    def __init__(self, model, scale, toll):
        super().__init__(model)
        self.scale, self.toll = scale, toll

    def g(self, x, u, w, k):
        return self.scale * self.model.g(x, u, w, k) + self.toll

    def gN(self, x):
        return self.scale * self.model.gN(x)


@once
def experiment(model, k, scale, toll):
    """One state's cost at stage k, before and after, and whether the policy stays the same."""
    old, new = dp.solve(model, model.start), dp.solve(Repriced(model, scale, toll), model.start)
    x = next(iter(old.J[k]))
    return old.J[k][x], new.J[k][x], old.mu == new.mu


@pytest.mark.question("repricing")
def test_prediction(student, rng):
    """Your prediction against the experiment, on random problems."""
    for N, k, scale, toll in (5, 2, rng.uniform(2, 9), rng.uniform(1, 5)), (2, 0, 3, -rng.uniform(1, 5)):
        old_cost, new_cost, stays = experiment(RandomModel(N, rng, states=3), k, scale, toll)
        cost, is_same = student.repriced(old_cost, k, N, scale, toll)
        assert cost == approx(new_cost)
        assert is_same == stays


@once
def best_chance_and_least_time(N):
    safest = [(k == N - 1, 1) for k in range(N)]
    quickest = [(k < N - 1, N - 1 - k) for k in range(N)]
    return chance_and_time(safest)[0], chance_and_time(quickest)[1]


@pytest.mark.question("crossing")
def test_crossing(student):
    """Risk and delay on 100 lakes, with a short horizon and a long one."""
    judge_crossing(student, {N: best_chance_and_least_time(N) for N in (22, 58)})
