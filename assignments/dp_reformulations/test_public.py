import hashlib
from collections import Counter, defaultdict
from functools import cache, partial
from itertools import cycle

import numpy as np
import pytest

from grader import Goal, assert_meets, measure
from irlc.models.decision import DecisionModel
from irlc.problems.hunch import HunchPlayer
from irlc.problems.inventory import Inventory
from irlc.problems.lake import RIGHT, FrozenLake
from irlc.problems.pacman import Pacman
from irlc.problems.shifting import Shifting

approx = partial(pytest.approx, rel=1e-4, abs=1e-4)


class Queue(DecisionModel):
    """With x jobs waiting, finish one for k + 1 or do nothing. Each job left at the end costs 2.5."""

    exposed = ("N",)

    def S(self, k):
        return [0, 1]

    def A(self, x, k):
        return ["idle", "work"] if x else ["idle"]

    def P(self, x, u, k):
        return {"success": 1.0}

    def f(self, x, u, w, k):
        return 0 if u == "work" else x

    def g(self, x, u, w, k):
        return k + 1.0 if u == "work" else 0.0

    def gN(self, x):
        return 2.5 * x


def each(stages):
    return [approx(stage) for stage in stages]


def tables(*rows):
    return [approx(dict(enumerate(row))) for row in rows]


@pytest.mark.question("evaluation")
def test_never_order(student):
    """The sheet's example, over two stages."""
    J = student.evaluate_policy(Inventory(N=2), lambda x, k: 0)
    assert list(J) == tables((3, 1.68, 1.72), (1.5, 0.3, 1.1), (0, 0, 0))


@pytest.mark.question("evaluation")
def test_work_at_stage_one(student):
    """A policy that works only at stage 1, with a terminal cost."""
    J = student.evaluate_policy(Queue(3), lambda x, k: "work" if x and k == 1 else "idle")
    assert list(J) == tables((0, 2), (0, 2), (0, 2.5), (0, 2.5))


@pytest.mark.question("stationary")
@pytest.mark.parametrize("tolerance", [1e-2, 1e-9])
def test_stationary_inventory(student, tolerance):
    """The sheet's example, within the tolerance."""
    costs, mu = student.stationary_dp(Inventory(), 0.9, tolerance)
    limit = {0: 12.1, 1: 11.1, 2: (1.1 + 0.9 * (0.7 * 11.1 + 0.2 * 12.1)) / 0.91}
    assert costs == approx(limit, rel=0, abs=1.001 * tolerance)
    assert mu == {0: 1, 1: 0, 2: 0}


@pytest.mark.question("stationary")
def test_falling_values(student):
    """On the lake SG, J = -1/3 + (2/3)γJ: the values fall with each sweep."""
    costs, _ = student.stationary_dp(FrozenLake(0, ["SG"]), 0.75, 1e-6)
    assert costs == approx({0: -2 / 3, 1: 0}, rel=0, abs=1e-6)


@pytest.mark.question("stationary")
def test_slow_convergence(student):
    """A shop with no room pays 1 at every stage, so J = 1/(1 - γ). For γ = 0.995 that takes many sweeps."""
    costs, _ = student.stationary_dp(Inventory(0, 0, {1: 1.0}), 0.995, 0.05)
    assert costs == approx({0: 200}, rel=0, abs=0.05)


@pytest.mark.question("stationary")
@pytest.mark.parametrize(("gamma", "cost", "crosses"), [(0.3, -1.5, True), (0.8, -2.5, False)])
def test_discount_decides(student, gamma, cost, crosses):
    """Earn 0.5 at every stage, or cross to the goal and earn 1.5 once: the discount decides."""
    costs, mu = student.stationary_dp(FrozenLake(0, ["SG"], step_cost=-0.5, slip=0), gamma, 1e-3)
    assert costs == approx({0: cost, 1: 0}, rel=0, abs=1.001e-3)
    assert (mu[0] == RIGHT) == crosses


@pytest.mark.question("action_values")
def test_inventory_action_values(student):
    """The action values of an empty shop, at each stage."""
    Q = student.action_values(Inventory())
    assert [Q_k[0] for Q_k in Q] == tables((4, 3.7, 4.818), (2.8, 2.5, 3.68), (1.5, 1.3, 3.1))


@pytest.mark.question("action_values")
def test_queue_action_values(student):
    """All action values of a problem with a terminal cost."""
    assert list(student.action_values(Queue(2))) == [
        {0: {"idle": 0}, 1: {"idle": 2, "work": 1}},
        {0: {"idle": 0}, 1: {"idle": 2.5, "work": 2}},
    ]


@pytest.mark.question("action_values")
def test_greedy(student):
    """The action of least cost in each of two states."""
    Q_k = {"wet": {"bus": 2.0, "cycle": 5.0}, "dry": {"bus": 2.0, "cycle": -1.0, "walk": 0.0}}
    assert student.greedy(Q_k) == {"wet": "bus", "dry": "cycle"}


@pytest.mark.question("robust")
def test_robust_inventory(student):
    """The sheet's example."""
    J, mu = student.robust_dp(Inventory())
    assert [J_k[0] for J_k in J] == approx([6, 4, 2, 0])
    assert list(mu) == [{0: 1, 1: 0, 2: 0}] * 3


@pytest.mark.question("robust")
def test_impossible_demand(student):
    """The opponent cannot pick a demand of probability 0."""
    J, _ = student.robust_dp(Inventory(1, demand={1: 1.0, 9: 0.0}))
    assert list(J) == tables((1, 0, 1), (0, 0, 0))


@pytest.mark.question("robust")
def test_robust_with_changing_rules(student):
    """A problem whose every rule changes with the stage, and whose costs are mostly negative."""
    J, mu = student.robust_dp(Shifting(2))
    assert list(J) == each([{0: -7.0, 1: -8.0}, {1: -7.0, 2: -4.0}, {2: -5.0, 3: -2.0}])
    assert (mu[0], mu[1][1]) == ({0: 2, 1: 1}, 2)  # in the last state the actions tie


@pytest.mark.question("robust")
def test_possible_at_one_stage(student):
    """A disturbance that cannot happen at stage 0, but does at stage 1."""
    storm = Shifting(2)
    storm.P = lambda x, u, k: {2: 1.0} if k == 1 else Shifting(2).P(x, u, k)
    assert student.robust_dp(storm)[0][1] == approx({1: 45, 2: 45})


def repeating(outcomes):
    """A simulator that goes through the same outcomes for each state, action and stage."""
    streams = defaultdict(lambda: cycle(outcomes))
    return lambda x, u, k: next(streams[x, u, k])


@pytest.mark.question("sampled")
def test_four_draws(student):
    """The sheet's example: the draws are 0, 1, 1, 2."""
    J, _ = student.sampled_dp(Inventory(1), repeating([0, 1, 1, 2]), 4)
    assert list(J) == tables((1.5, 0.5, 1.5), (0, 0, 0))


@pytest.mark.question("sampled")
def test_perfect_draws(student):
    """Three draws in the true proportions give the exact answer."""
    J, mu = student.sampled_dp(Inventory(2, 1, {0: 1 / 3, 2: 2 / 3}), repeating([2, 0, 2]), 3)
    assert J[0] == approx({0: 11 / 3, 1: 8 / 3})
    assert list(mu) == [{0: 1, 1: 0}] * 2


@pytest.mark.question("sampled")
def test_sampled_with_changing_rules(student):
    """The draws are 0, 1, 1, on a problem whose every rule changes with the stage. They are counted."""
    calls = Counter()

    def draw(x, u, k):
        calls[x, u, k] += 1
        return min(calls[x, u, k] - 1, 1)

    J, mu = student.sampled_dp(Shifting(2), draw, 3)
    assert calls == {(x, u, k): 3 for k in (0, 1) for x in (k, k + 1) for u in (k + 1, k + 2)}
    assert list(J) == each([{0: -8.777778, 1: -9.777778}, {1: -7.666667, 2: -5.333333}, {2: -5.0, 3: -2.0}])
    assert list(mu) == [{0: 2, 1: 1}, {1: 2, 2: 2}]


def line(x):
    return np.array([1.0, x])


@pytest.mark.question("fitted")
def test_straight_line(student):
    """The sheet's example: a line through three targets."""
    theta = student.fitted_dp(Inventory(1), line, [[0, 1, 2]])
    assert [list(weights) for weights in theta] == [approx([1, -0.1])]


@pytest.mark.question("fitted")
def test_enough_features(student):
    """With one feature per state, the weights are the exact costs."""
    theta = student.fitted_dp(Inventory(), lambda x: np.eye(3)[x], [[0, 1, 2]] * 3)
    exact = [[3.7, 2.7, 2.818], [2.5, 1.5, 1.68], [1.3, 0.3, 1.1]]
    assert [list(weights) for weights in theta] == [approx(J_k) for J_k in exact]


@pytest.mark.question("fitted")
def test_fitted_terminal_cost(student):
    """The last stage's targets use the terminal cost."""
    theta = student.fitted_dp(Queue(2), line, [[0, 1]] * 2)
    assert [list(weights) for weights in theta] == [approx([0, 1]), approx([0, 2])]


@pytest.mark.question("lookahead")
@pytest.mark.parametrize(("d", "cost"), [(1, 1.3), (2, 2.5), (3, 3.7), (4, 3.7)])
def test_depths(student, d, cost):
    """The sheet's example."""
    assert tuple(student.lookahead(Inventory(), 0, 0, d, lambda y, j: 0.0)) == approx((cost, 1))


@pytest.mark.question("lookahead")
@pytest.mark.parametrize(("k", "cost", "action"), [(1, 0.2, "idle"), (2, 2.5, "idle")])
def test_estimate_or_terminal_cost(student, k, cost, action):
    """One step ahead: from stage 1 to the estimate 0.1j, and from stage 2 to the terminal cost."""
    assert tuple(student.lookahead(Queue(3), 1, k, 1, lambda y, j: 0.1 * j * y)) == (approx(cost), action)


@pytest.mark.question("lookahead")
def test_two_estimates(student):
    """The same plan with two estimates: nothing is remembered from one call to the next."""
    assert student.lookahead(Inventory(), 0, 0, 2, lambda y, j: 1.0)[0] == approx(3.5)
    assert student.lookahead(Inventory(), 0, 0, 2, lambda y, j: 2.0)[0] == approx(4.5)


@pytest.mark.question("lookahead")
def test_pacman(student):
    """Pacman, who has no S, is two steps from the last pellet."""
    game = Pacman(2, ["o P "])
    assert tuple(student.lookahead(game, game.start, 0, 2, lambda y, j: 0.0)) == (approx(-1), "west")


@pytest.mark.question("evaluation")
def test_evaluation_with_changing_rules(student):
    """A problem whose every rule changes with the stage, and whose costs are integers."""
    J = student.evaluate_policy(Shifting(2), lambda x, k: k + 1 + x % 2)
    assert list(J) == each([{0: -3.755556, 1: -3.275}, {1: -1.833333, 2: -5.6}, {2: -5.0, 3: -2.0}])


@pytest.mark.question("action_values")
def test_action_values_with_changing_rules(student):
    """A problem whose every rule changes with the stage, and whose costs are integers."""
    Q = student.action_values(Shifting(2))
    assert [set(Q_k) for Q_k in Q] == [{0, 1}, {1, 2}]
    assert [Q[0][0], Q[0][1]] == each([{1: -7.733333, 2: -8.9}, {1: -10.0, 2: -7.75}])


@pytest.mark.question("fitted")
def test_fitted_with_changing_rules(student):
    """One integer feature, other sample states at each stage, and rules that change with the stage."""
    theta = student.fitted_dp(Shifting(2), lambda x: np.array([2 * x + 1]), [[0, 1], [2]])
    assert [list(weights) for weights in theta] == each([[-3.335], [-1.12]])


@pytest.mark.question("lookahead")
def test_lookahead_with_changing_rules(student):
    """Two steps from stage 1, on a problem whose every rule changes with the stage."""
    assert tuple(student.lookahead(Shifting(4), 2, 1, 2, lambda y, j: y * j)) == approx((6.142857, 2))


BIG_NUMBER = pytest.mark.hint("Does your search for the least cost start from a big number? Use infinity.")


@pytest.mark.question("action_values")
@BIG_NUMBER
def test_huge_action_values(student):
    """Steps that cost 1e30, whatever you do."""
    assert student.action_values(FrozenLake(2, ["S"], step_cost=1e30))[0][0][0] == approx(2e30)
    assert student.greedy({0: {"far": 3e30, "near": 1e30}}) == {0: "near"}


@pytest.mark.question("robust")
@BIG_NUMBER
@pytest.mark.parametrize("cost", [1e30, -1e30])
def test_huge_robust_costs(student, cost):
    """One step of a huge cost or a huge reward, whatever you do."""
    assert student.robust_dp(FrozenLake(1, ["S"], step_cost=cost))[0][0] == approx({0: cost})


@pytest.mark.question("sampled")
@BIG_NUMBER
def test_huge_sampled_costs(student):
    """One step that costs 1e30, whatever you do."""
    J, _ = student.sampled_dp(FrozenLake(1, ["S"], step_cost=1e30), lambda x, u, k: 0, 1)
    assert J[0] == approx({0: 1e30})


@pytest.mark.question("guarantee")
@pytest.mark.parametrize(
    ("set_up", "digest"),
    [
        ((3, 0, 0.01, 20), "b0b38ab0"),
        ((1, 0.001, 0.03, 50), "dd89b93d"),
        ((5, 0, 0.02, 5), "0a8e5c60"),
        ((6, 0, 0.05, 5), "6dd6bc95"),
        ((2, 0.5, 1, 4), "2a1558ac"),
    ],
)
def test_prediction(student, set_up, digest):
    """Your prediction against the experiment's result, which is kept as a digest so as not to spoil it."""
    cost = student.guaranteed_cost(*set_up)
    if hashlib.sha256(f"{cost:.3f}".encode()).hexdigest()[:8] != digest:
        pytest.fail(f"For (distance, slip, step_cost, N) = {set_up}, the experiment does not give {cost}.")


def judge_hunch(student, boards):
    hunch = cache(student.hunch)
    chance = np.mean([HunchPlayer(Pacman(30, board), hunch).chance_of_winning() for board in boards])
    measure("chance of winning", chance, best="highest")
    assert_meets(Goal("chance of winning", chance, full=0.9, zero=0.4))


@pytest.mark.question("hunch")
def test_hunch(student):
    """The mean chance of winning on three mazes."""
    boards = [
        ("o  P  o", " ## ## ", "o oG  o"),
        ("o  G   o ", " ### ### ", "o P  o  o"),
        ("P  o    o", " ##### # ", "o  o G  o"),
    ]
    judge_hunch(student, boards)
