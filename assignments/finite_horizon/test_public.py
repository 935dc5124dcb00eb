import hashlib
from functools import partial

import numpy as np
import pytest

from grader import Goal, assert_meets, measure
from irlc.models.decision import DecisionModel
from irlc.problems.inventory import Inventory

approx = partial(pytest.approx, rel=1e-4, abs=1e-4)


def refill(x, k):
    return 1 if x == 0 else 0


class Walk(DecisionModel):
    """Step u or 2u, with even chances. Stage k costs (k + 1)x, and the end costs 100x."""

    exposed = ("N",)

    def S(self, k):
        return range(2 + 4 * k)

    def A(self, x, k):
        return [1, 2]

    def P(self, x, u, k):
        return {"short": 0.5, "long": 0.5}

    def f(self, x, u, w, k):
        return x + (u if w == "short" else 2 * u)

    def g(self, x, u, w, k):
        return (k + 1) * x

    def gN(self, x):
        return 100 * x


class Drift(Walk):
    """A walk whose chances and dynamics change with the stage too, and whose cost depends on the step."""

    def S(self, k):
        return range(30)

    def P(self, x, u, k):
        return {"short": 1 / (k + 2), "long": (k + 1) / (k + 2)}

    def f(self, x, u, w, k):
        return super().f(x, u, w, k) + k

    def g(self, x, u, w, k):
        return u * (k + 1.5) if w == "long" else 0


def speed_up(x, k):
    return k + 1


def possible(distribution):
    return {outcome: p for outcome, p in distribution.items() if p != 0}


@pytest.mark.question("dynamics")
@pytest.mark.parametrize(
    ("x", "actions"), [(0, ["charge", "wait"]), (1, ["charge", "drive", "wait"]), (10, ["drive", "wait"])]
)
def test_actions(student, x, actions):
    """The actions with an empty, a low and a full battery."""
    assert sorted(student.available_actions(x, 10)) == actions


@pytest.mark.question("dynamics")
@pytest.mark.parametrize(
    ("x", "u", "w", "y"),
    [(5, "wait", 0, 5), (5, "charge", 2, 7), (8, "charge", 4, 10), (2, "drive", 0, 1), (2, "drive", 3, 0)],
)
def test_next_charge(student, x, u, w, y):
    """The battery after an hour, with capacity 10."""
    assert student.next_charge(x, u, w, 10) == y


@pytest.mark.question("dynamics")
def test_small_battery(student):
    """With capacity 6: the actions when nearly full and when full, a charge, and three trips."""
    assert [sorted(student.available_actions(x, 6)) for x in (5, 6)] == [
        ["charge", "drive", "wait"],
        ["drive", "wait"],
    ]
    assert student.next_charge(5, "charge", 2, 6) == 6
    assert [student.next_charge(6, "drive", w, 6) for w in (1, 2, 3)] == [5, 4, 3]


@pytest.mark.question("costs")
@pytest.mark.parametrize(
    ("x", "u", "w", "cost"),
    [(5, "wait", 0, 0), (8, "charge", 4, 6), (5, "drive", 1, -10), (2, "drive", 2, -20), (2, "drive", 3, 60)],
)
def test_hour_cost(student, x, u, w, cost):
    """The cost of an hour, with capacity 10, price 3, fare 10 and tow 60."""
    assert student.hour_cost(x, u, w, 10, 3, 10, 60) == approx(cost)


@pytest.mark.question("costs")
def test_refill_cost(student):
    """Six units at the night price of 1.5."""
    assert student.refill_cost(4, 10, 1.5) == approx(9)


@pytest.mark.question("costs")
def test_other_prices(student):
    """With capacity 7, price 2.5, fare 7.5 and tow 33.5: two charges, three drives, and a refill at 0.7."""
    hours = [(1, "charge", 2), (6, "charge", 4), (3, "drive", 0), (3, "drive", 3), (1, "drive", 2)]
    assert [student.hour_cost(*hour, 7, 2.5, 7.5, 33.5) for hour in hours] == approx([5, 2.5, 0, -22.5, 33.5])
    assert student.refill_cost(4, 7, 0.7) == approx(2.1)


@pytest.mark.question("noise")
def test_certain_customer(student):
    """Driving when the demand is the integer 1."""
    assert possible(student.disturbance("drive", 1)) == approx({1: 1 / 2, 2: 1 / 3, 3: 1 / 6})


@pytest.mark.question("noise")
@pytest.mark.parametrize(
    ("u", "P"),
    [("wait", {0: 1}), ("charge", {2: 0.25, 4: 0.75}), ("drive", {0: 0.4, 1: 0.3, 2: 0.2, 3: 0.1})],
)
def test_disturbance(student, u, P):
    """The distribution for each action, when the demand is 0.6."""
    assert possible(student.disturbance(u, 0.6)) == approx(P)


@pytest.mark.question("rollout")
@pytest.mark.parametrize(("r", "w"), [(0.2, "a"), (0.25, "b"), (0.6, "b"), (0.8, "c")])
def test_pick(student, r, w):
    """Picking from probabilities 1/4, 1/2 and 1/4."""
    assert student.pick({"a": 0.25, "b": 0.5, "c": 0.25}, r) == w


@pytest.mark.question("rollout")
def test_pick_in_the_given_order(student):
    """Keys that are not sorted, the first of which cannot happen."""
    assert [student.pick({5: 0.0, 9: 0.25, 2: 0.75}, r) for r in (0.0, 0.1, 0.3)] == [9, 9, 2]


@pytest.mark.question("rollout")
def test_pick_after_rounding(student):
    """The probabilities add up to slightly less than r."""
    assert student.pick({"a": 0.25, "b": 0.25, "c": 0.5 - 1e-12, "never": 0.0}, 1 - 1e-13) == "c"


@pytest.mark.question("rollout")
def test_inventory_rollout(student):
    """The sheet's example."""
    states, actions, cost = student.rollout(Inventory(), refill, 0, [0.05, 0.5, 0.9])
    assert (list(states), list(actions), cost) == ([0, 1, 0, 0], [1, 0, 1], approx(4))


@pytest.mark.question("rollout")
def test_walk_rollout(student):
    """A policy and costs that depend on the stage, and a terminal cost."""
    states, actions, cost = student.rollout(Walk(2), speed_up, 1, [0.7, 0.1])
    assert (list(states), list(actions), cost) == ([1, 3, 5], [1, 2], approx(1 + 2 * 3 + 500))


@pytest.mark.question("rollout")
def test_drift_rollout(student):
    """Chances and dynamics that depend on the stage, and a total that is no whole number."""
    states, actions, cost = student.rollout(Drift(2), speed_up, 0, [0.6, 0.4])
    assert (list(states), list(actions), cost) == ([0, 2, 7], [1, 2], approx(1.5 + 5 + 700))


@pytest.mark.question("estimate")
def test_three_rollouts(student):
    """Three inventory rollouts that cost 4, 3 and 6."""
    R = np.array([[0.05, 0.5, 0.9], [0.5, 0.5, 0.5], [0.9, 0.9, 0.9]])
    assert tuple(student.estimate_cost(Inventory(), refill, 0, R)) == approx((13 / 3, np.sqrt(7) / 3))


@pytest.mark.question("estimate")
def test_two_rollouts(student):
    """Two walks that cost 100 and 200."""
    assert tuple(student.estimate_cost(Walk(1), speed_up, 0, np.array([[0.1], [0.9]]))) == approx((150, 50))


@pytest.mark.question("estimate")
def test_more_rollouts_than_stages(student):
    """Three one-stage drifts from 1, which cost 200, 301.5 and 301.5."""
    R = np.array([[0.1], [0.9], [0.7]])
    assert tuple(student.estimate_cost(Drift(1), speed_up, 1, R)) == approx((803 / 3, 101.5 / 3))


@pytest.mark.question("exact")
def test_drift_distributions(student):
    """Chances and dynamics that depend on the stage: the last distribution, and the cost."""
    d = student.state_distributions(Drift(2), speed_up, 0)
    assert possible(d[2]) == approx({4: 1 / 6, 5: 1 / 6, 6: 1 / 3, 7: 1 / 3})
    assert student.policy_cost(Drift(2), speed_up, 0) == approx(0.75 + 10 / 3 + 3500 / 6)


@pytest.mark.question("exact")
def test_inventory_distributions(student):
    """The sheet's example: the distribution of the stock."""
    d = student.state_distributions(Inventory(), refill, 0)
    assert [possible(d_k) for d_k in d] == [{0: 1}] + [approx({0: 0.9, 1: 0.1})] * 3


@pytest.mark.question("exact")
@pytest.mark.parametrize("N", [3, 20])
def test_inventory_cost(student, N):
    """The sheet's example, also over 20 stages: 1.3 for the first, and 1.2 for each other."""
    assert student.policy_cost(Inventory(N), refill, 0) == approx(1.3 + 1.2 * (N - 1))


@pytest.mark.question("exact")
def test_walk_cost(student):
    """A walk whose mean position is 1, then 2.5, then 5.5."""
    assert student.policy_cost(Walk(2), speed_up, 1) == approx(1 + 2 * 2.5 + 550)


@pytest.mark.question("tuning")
def test_threshold_policy(student):
    """Level 2 charges at 0, 1 and 2 units, and level 0 only at 0."""
    policy, other = student.threshold_policy(2), student.threshold_policy(0)
    assert [policy(x, x) for x in range(5)] == ["charge", "charge", "charge", "drive", "drive"]
    assert [other(x, 0) for x in range(2)] == ["charge", "drive"]


@pytest.mark.question("tuning")
def test_best_threshold(student):
    """The best level for the default taxi, starting full."""
    assert tuple(student.best_threshold(student.Taxi(), 10)) == approx((2, -80.2026))


@pytest.mark.question("tuning")
@pytest.mark.parametrize(("demand", "price", "x0", "best"), [(0.0, 5, 1, (0, 4.5)), (1.0, 1, 2, (2, 1))])
def test_best_threshold_at_the_ends(student, demand, price, x0, best):
    """One hour with capacity 3: the lowest level is best if charging is dear, the highest if a tow looms."""
    assert tuple(student.best_threshold(student.Taxi([demand], [price], 3), x0)) == approx(best)


@pytest.mark.question("tuning")
def test_capacity_is_no_level(student):
    """With no customers a full taxi must still cruise: no level charges a full battery."""
    _, cost = student.best_threshold(student.Taxi([0.0], [1], 3), 3)
    assert cost == approx(1.5)


@pytest.mark.question("safe_level")
@pytest.mark.parametrize(
    ("trips", "demand", "digest"),
    [
        ({1: 0.5, 2: 0.3, 4: 0.2}, 0.9, "71d89053"),
        ({7: 0.01, 2: 0.99}, 0.3, "c927f1fe"),
        ({1: 1.0}, 0.5, "6c0435d9"),
    ],
)
def test_prediction(student, trips, demand, digest):
    """Your prediction against the experiment's result, which is kept as a digest so as not to spoil it."""
    level = student.safe_level(trips, demand)
    if hashlib.sha256(f"{trips} {level:g}".encode()).hexdigest()[:8] != digest:
        pytest.fail(f"For the trips {trips} and a demand of {demand}, the lowest safe level is not {level}.")


def checked_levels(student, demand, prices, capacity):
    levels = list(student.charging_levels(demand, prices, capacity))
    assert len(levels) == len(demand), "Return one level for each hour."
    assert all(level in range(capacity) for level in levels), "A level is a whole number below the capacity."
    return levels


def judge_schedule(cost, best_level_cost, least_cost):
    gain = (best_level_cost - cost) / (best_level_cost - least_cost)
    measure("gain over the best single level", gain, best="highest")
    assert_meets(Goal("gain", gain, full=0.7, zero=0.2))


# The demand, the prices and the capacity. Most designs gain about as much here as on the hidden shifts.
SHIFTS = [
    ([0.2, 0.2, 0.8, 0.8, 0.9, 0.7, 0.7, 0.3, 0.5, 0.3, 0.7, 0.8], [1, 1, 3, 3, 5, 4, 1, 1, 2, 1, 1, 2], 9),
    ([0.8, 0.4, 0.4, 0.8, 0.4, 0.8, 1.0, 0.9, 0.9, 0.3, 0.6, 0.8], [5, 3, 2, 2, 3, 4, 1, 5, 5, 2, 5, 1], 8),
    ([0.9, 0.4, 0.5, 1.0, 1.0, 0.5, 0.5, 0.5, 0.5, 0.7, 0.7, 0.7], [4, 4, 2, 1, 3, 3, 5, 4, 2, 4, 4, 3], 12),
    ([0.9, 0.5, 0.4, 0.7, 0.4, 1.0, 0.2, 0.8, 0.6, 0.5, 0.7, 1.0], [1, 5, 3, 5, 4, 1, 2, 2, 1, 4, 3, 2], 11),
    ([0.9, 0.9, 0.6, 0.4, 1.0, 1.0, 0.4, 0.9, 0.8, 0.5, 0.4, 0.2], [4, 3, 1, 1, 1, 5, 2, 4, 5, 3, 2, 2], 10),
    ([0.7, 0.2, 0.3, 1.0, 0.8, 0.7, 0.6, 0.4, 0.6, 0.8, 0.4, 0.5], [3, 4, 1, 4, 5, 1, 5, 4, 4, 2, 3, 4], 12),
    ([0.2, 0.5, 0.9, 1.0, 0.5, 0.9, 0.9, 0.6, 0.3, 0.5, 0.7, 0.8], [5, 4, 4, 4, 4, 5, 5, 3, 2, 3, 5, 3], 12),
    ([0.2, 0.8, 0.8, 0.3, 1.0, 0.8, 0.3, 0.5, 1.0, 0.6, 0.2, 0.8], [5, 2, 5, 1, 1, 5, 2, 3, 2, 4, 2, 3], 12),
]
BEST_LEVEL_COST, LEAST_COST = -74.047, -88.335  # means over these shifts


@pytest.mark.question("schedule")
def test_schedule(student):
    """The gain on eight shifts. It uses your taxi and your policy_cost."""
    costs = [student.schedule_cost(student.Taxi(*shift), checked_levels(student, *shift)) for shift in SHIFTS]
    judge_schedule(np.mean(costs), BEST_LEVEL_COST, LEAST_COST)
