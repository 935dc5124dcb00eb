import hashlib
from collections import defaultdict
from functools import partial
from itertools import product

import numpy as np
import pytest
from scipy import sparse

from grader import Goal, assert_meets, measure, once
from irlc.models.decision import DecisionModel
from irlc.problems.inventory import Inventory
from irlc.problems.lake import FrozenLake, random_lake
from irlc.problems.priced_lake import PricedLake
from irlc.problems.shifting import Shifting

approx = partial(pytest.approx, rel=1e-4, abs=1e-5)


class Toll(DecisionModel):
    """Pay a toll that rises with the stage to be "through"; to end anywhere else costs 9."""

    exposed = ("N",)

    def S(self, k):
        return ["waiting"] if k == 0 else ["waiting", "through"]

    def A(self, x, k):
        return ["wait", "pay"] if x == "waiting" else ["wait"]

    def P(self, x, u, k):
        return {"gate opens": 0.5, "gate sticks": 0.5} if u == "pay" else {"nothing": 1.0}

    def f(self, x, u, w, k):
        return "through" if w == "gate opens" else x

    def g(self, x, u, w, k):
        return 1 + 5 * k if u == "pay" else 0

    def gN(self, x):
        return 0 if x == "through" else 9


@pytest.mark.question("backup")
def test_backup_example(student):
    """The sheet's example: order one item for an empty shop."""
    assert student.expected_cost(Inventory(), 0, 1, 1, {0: 1.3, 1: 0.3, 2: 1.1}) == approx(2.5)


@pytest.mark.question("backup")
def test_backup_at_a_later_stage(student):
    """A toll of 1 + 5k at stage 2, with an even chance of saving 9. The costs are integers."""
    assert student.expected_cost(Toll(3), "waiting", "pay", 2, {"waiting": 9, "through": 0}) == approx(15.5)


@pytest.mark.question("algorithm")
def test_textbook_inventory(student):
    """The sheet's table for the inventory problem."""
    J, mu = student.dynamic_programming(Inventory())
    table = [(3.7, 2.7, 2.818), (2.5, 1.5, 1.68), (1.3, 0.3, 1.1), (0, 0, 0)]
    assert list(J) == [approx(dict(enumerate(row))) for row in table]
    assert list(mu) == [{0: 1, 1: 0, 2: 0}] * 3


@pytest.mark.question("algorithm")
def test_terminal_cost_and_stages(student):
    """A toll that is worth paying at stage 0, but not at stage 1."""
    J, mu = student.dynamic_programming(Toll(2))
    assert list(J) == [approx({"waiting": 5.5})] + [approx({"waiting": 9, "through": 0})] * 2
    assert list(mu) == [{"waiting": "pay"}, {"waiting": "wait", "through": "wait"}]


@pytest.mark.question("algorithm")
def test_negative_costs(student):
    """With two steps left on Gymnasium's lake, the square left of the goal is worth -4/9."""
    J, _ = student.dynamic_programming(FrozenLake(N=2))
    assert J[0][14] == approx(-4 / 9)


@pytest.mark.question("algorithm")
def test_action_changes_with_the_stage(student):
    """Beside a hole and the goal, it is best to press up against the edge at first, and at last to rush."""
    _, mu = student.dynamic_programming(FrozenLake(6, ["SFG", "FHF"], slip=0.5))
    assert (mu[0][1], mu[5][1]) == (3, 2)


@pytest.mark.question("algorithm")
@pytest.mark.hint("Does your search for the least cost start from a big number? Only infinity is big enough.")
def test_huge_costs(student):
    """One step that costs 1e30, whatever you do."""
    J, _ = student.dynamic_programming(FrozenLake(1, ["SH"], step_cost=1e30))
    assert J[0] == approx({0: 1e30, 1: 0})


@pytest.mark.question("algorithm")
def test_no_stages(student):
    """With N = 0 there is only the terminal cost."""
    J, mu = student.dynamic_programming(Toll(0))
    assert (list(J), list(mu)) == ([{"waiting": 9}], [])


def small_shop(student):
    return student.Shop([{1: 0.5, 5: 0.5}], capacity=4)


@pytest.mark.question("inventory")
@pytest.mark.parametrize(
    ("u", "w", "cost"), [(2, 5, 18), (2, 1, 7), (0, 1, 0), (1, 1, 5.5), (0, 0, 0.5), (0, 2, 6)]
)
def test_one_day(student, u, w, cost):
    """The cost of a day that starts with one item."""
    assert small_shop(student).g(1, u, w, 0) == approx(cost)


@pytest.mark.question("inventory")
def test_leftovers(student):
    """Three items left over are sold for 0.25 each."""
    assert small_shop(student).gN(3) == approx(-0.75)


@pytest.mark.question("inventory")
def test_other_prices(student):
    """A day with items left, a day with too few, and the end, at other prices."""
    shop = student.Shop([{1: 0.5, 9: 0.5}], 6, fee=7, price=2.5, holding=3, shortage=11, salvage=2)
    assert [shop.g(2, 3, 1, 0), shop.g(2, 3, 9, 0), shop.gN(5)] == approx([26.5, 58.5, -10])


@pytest.mark.question("inventory")
def test_given_rules(student):
    """The given orders and dynamics are as they were."""
    shop = small_shop(student)
    assert (sorted(shop.A(1, 0)), shop.f(1, 2, 5, 0), shop.f(1, 2, 1, 0)) == ([0, 1, 2, 3], 0, 2)


def next_states(lake, x, u):
    chance = defaultdict(float)
    for w, p in lake.P(x, u, 0).items():
        chance[lake.f(x, u, w, 0)] += p
    return {y: p for y, p in chance.items() if p}


@pytest.mark.question("lake")
@pytest.mark.parametrize(
    ("x", "u", "thirds"),
    [
        (6, 1, {5: 1, 7: 1, 10: 1}),
        (14, 1, {13: 1, 14: 1, 15: 1}),
        (3, 2, {3: 2, 7: 1}),
        (5, 0, {-1: 3}),
        (15, 3, {-1: 3}),
    ],
)
def test_slides(student, x, u, thirds):
    """Where an action leads on the small lake, and how likely each square is."""
    assert next_states(student.QuizLake(40), x, u) == approx({y: n / 3 for y, n in thirds.items()})


@pytest.mark.question("lake")
@pytest.mark.parametrize(
    ("tiles", "x", "u", "squares"),
    [
        (["SFFF", "HFFG"], 2, 1, [1, 3, 6]),
        (["SFFF", "HFFG"], 6, 0, [2, 5, 6]),
        (["SF", "FH", "FF", "GF"], 4, 2, [2, 5, 6]),
    ],
)
def test_oblong_lakes(student, tiles, x, u, squares):
    """Where an action leads on a wide lake and on a tall one."""
    assert next_states(student.QuizLake(5, tiles), x, u) == approx(dict.fromkeys(squares, 1 / 3))


@pytest.mark.question("lake")
def test_two_goals(student):
    """With two goals and a step cost of 0.03: the cost of a step from each square, and a goal's end."""
    lake = student.QuizLake(5, ["GSF", "HGF"], 0.03)
    costs = [sum(p * lake.g(x, 0, w, 0) for w, p in lake.P(x, 0, 0).items()) for x in range(6)]
    assert costs == approx([-1, 0.03, 0.03, 0, -1, 0.03])
    assert next_states(lake, 0, 2) == approx({-1: 1})


@pytest.mark.question("lake")
def test_over_is_no_square(student):
    """OVER leads to OVER, also when the last square is ice."""
    assert next_states(student.QuizLake(5, ["SG", "FF"]), -1, 0) == approx({-1: 1})


@pytest.mark.question("lake")
@pytest.mark.parametrize(("x", "cost"), [(14, 0.0001), (5, 0), (15, -1), (-1, 0)])
def test_step_costs(student, x, cost):
    """The expected cost of going right from ice, from a hole, from the goal and from OVER."""
    lake = student.QuizLake(40)
    assert sum(p * lake.g(x, 2, w, 0) for w, p in lake.P(x, 2, 0).items()) == approx(cost)


@pytest.mark.question("quiz")
def test_quiz(student):
    """J_35 of the square left of the goal, and the best action there."""
    value, action = student.quiz()
    assert value == approx(-0.567642)
    assert action == 1


@pytest.mark.question("quiz")
def test_action_depends_on_the_stage(student):
    """Above a hole it is best to go up while there is time, and right when three steps remain."""
    assert [student.quiz(1, k, 8, ["SFG", "FHF"], 0.03)[1] for k in (0, 5)] == [3, 2]


@pytest.mark.question("quiz")
def test_another_lake(student):
    """Two steps from the end on the lake SG, when a step costs 0.03."""
    value, _ = student.quiz(0, 1, 3, ["SG"], 0.03)
    assert value == approx(0.03 - 1 / 3 + 2 / 3 * 0.03)


@pytest.mark.question("reachable")
@pytest.mark.parametrize("demand", [{1: 1.0}, {0: 0.0, 1: 1.0, 2: 0.0}])
def test_steady_demand(student, demand):
    """The sheet's example, with and without disturbances of probability 0."""
    assert student.reachable_states(Inventory(demand=demand), 2) == [{2}, {1}, {0, 1}, {0, 1}]


@pytest.mark.question("reachable")
def test_spreading_on_the_lake(student):
    """Two steps from the corner of the lake."""
    assert student.reachable_states(FrozenLake(N=2), 0) == [{0}, {0, 1, 4}, {0, 1, 2, 4, 5, 8}]


@pytest.mark.question("reachable")
@pytest.mark.parametrize("N", [0, 1])
def test_few_stages(student, N):
    """The toll gate, over no stages and over one."""
    assert student.reachable_states(Toll(N), "waiting") == [{"waiting"}, {"waiting", "through"}][: N + 1]


class Tide(DecisionModel):
    """Actions, disturbances and dynamics that all change with the stage. It has no S."""

    exposed = ("N",)

    def A(self, x, k):
        return [k + 1]

    def P(self, x, u, k):
        return {0: 0.999, 10 * (k + 1): 0.001}

    def f(self, x, u, w, k):
        return x + u + w + 100 * k

    def g(self, x, u, w, k):
        return 0


@pytest.mark.question("reachable")
def test_changing_rules(student):
    """Every rule depends on the stage, and one disturbance is rare."""
    assert student.reachable_states(Tide(2), 0) == [{0}, {1, 11}, {103, 113, 123, 133}]


@pytest.mark.question("backup")
def test_backup_with_changing_rules(student):
    """The disturbance and the next state depend on the stage."""
    assert student.expected_cost(Tide(2), 1, 2, 1, {103: 1, 123: 501}) == approx(1.5)


@pytest.mark.question("algorithm")
def test_changing_problem(student):
    """A problem whose every rule changes with the stage."""
    J, mu = student.dynamic_programming(Shifting(2))
    assert list(J) == [approx(J_k) for J_k in [{0: -8.9, 1: -10.0}, {1: -7.8, 2: -5.6}, {2: -5.0, 3: -2.0}]]
    assert list(mu) == [{0: 2, 1: 1}, {1: 2, 2: 2}]


@pytest.mark.question("pacman")
@pytest.mark.parametrize(("N", "win", "states"), [(1, 0, 12), (4, 0.75, 278)])
def test_three_ghosts(student, N, win, states):
    """The chance of winning and the number of states, on the sheet's board."""
    assert tuple(student.pacman_row(N)) == approx((win, states))


@pytest.mark.question("pacman")
def test_no_ghosts(student):
    """One step from the only pellet: Pacman either wins or stays."""
    assert tuple(student.pacman_row(1, ["Po"])) == approx((1, 2))


@pytest.mark.question("repricing")
@pytest.mark.parametrize(
    ("set_up", "digest"),
    [((2, 3, 10, 3, 0.5), "ec3d4ac2"), ((-1.5, 0, 4, 0.5, -2), "aaed7b09"), ((7, 5, 6, 2, 0), "83b6f789")],
)
def test_prediction(student, set_up, digest):
    """Your prediction against the experiment's result, which is kept as a digest so as not to spoil it."""
    cost, is_same = student.repriced(*set_up)
    if hashlib.sha256(f"{cost:.2f} {is_same}".encode()).hexdigest()[:8] != digest:
        pytest.fail(
            f"For (cost, k, N, scale, toll) = {set_up}, the experiment does not give {(cost, is_same)}."
        )


# The design never sees a lake, so the hidden test uses the same ones, and luck plays no part.
LAKES, SQUARES = 100, 20


@once
def all_lakes():
    """The start squares, what lies on each square (0 ice, 1 hole, 2 goal), and slides[(u, x), y].

    The lakes lie end to end. Holes and goals lead nowhere, so that a fall is paid for once.
    """
    rng, n = np.random.default_rng(0), LAKES * SQUARES
    entries, kinds = [], []
    for first in range(0, n, SQUARES):
        lake = PricedLake(random_lake(4, 5, rng, 0.2), round(rng.uniform(0.1, 0.3), 2), [(0, 0)])
        kinds += [{"H": 1, "G": 2}.get(letter, 0) for letter in lake.letters]
        for x, u in product(range(SQUARES), range(4)):
            if lake.letters[x] not in "HG":
                entries += [(p, u * n + first + x, first + y) for y, p in lake.P(x, u, 0).items()]
    p, rows, columns = zip(*entries, strict=True)
    return np.arange(0, n, SQUARES), np.array(kinds), sparse.csr_array((p, (rows, columns)), (4 * n, n))


def chance_and_time(costs):
    """The mean chance and time of the robot that is optimal for costs[k] = (ice, hole)."""
    starts, kinds, slides = all_lakes()
    n, goals = len(kinds), np.flatnonzero(kinds == 2)
    J, mu = np.zeros(n), []
    for ice, hole in reversed(costs):
        Q = (slides @ (np.array([ice, hole, 0])[kinds] + J)).reshape(4, n)
        J = Q.min(axis=0)
        is_chosen = Q == J
        for u in range(3):  # of several best actions, the first
            is_chosen[u + 1 :] &= ~is_chosen[u]
        mu.append(is_chosen)
    where, leads_from = np.bincount(starts, minlength=n) / LAKES, slides.T
    arrived = time = 0.0
    for is_chosen in reversed(mu):
        time += 1 - arrived
        where = leads_from @ (where * is_chosen).ravel()
        arrived += where[goals].sum()
    return arrived, time


def judge_crossing(student, best_chance_and_least_time):
    goals = []
    for N, (best_chance, least_time) in best_chance_and_least_time.items():
        costs = np.array([student.crossing_costs(k, N) for k in range(N)], dtype=float)
        assert costs.shape == (N, 2), "Return two costs: (ice, hole)."
        assert np.isfinite(costs).all(), "The costs must be finite."
        chance, time = chance_and_time(costs)
        goals += [
            Goal(f"risk with N = {N}", best_chance - chance, full=0.03, zero=0.07),
            Goal(f"delay with N = {N}", time / least_time - 1, full=0.12, zero=0.30),
        ]
    measure("worst goal's share of its limit", max(goal.value / goal.full for goal in goals), best="lowest")
    assert_meets(*goals)


@pytest.mark.question("crossing")
def test_any_horizon(student):
    """Two finite costs for the first and the last step, at other horizons."""
    costs = np.array([student.crossing_costs(k, N) for N in (27, 45) for k in (0, N - 1)], dtype=float)
    assert costs.shape == (4, 2)
    assert np.isfinite(costs).all()


@pytest.mark.question("crossing")
@pytest.mark.weight(9)
def test_crossing(student):
    """Risk and delay on 100 lakes, with 20 steps and with 60."""
    judge_crossing(student, {20: (0.923, 9.9003), 60: (0.9734, 13.6111)})
