from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx

from grader import lend
from irlc import dp
from irlc.models.decision import DecisionModel
from irlc.problems.lake import FrozenLake
from irlc.problems.random_decision import RandomModel

OUTCOMES = {"wait": [0], "charge": [2, 4], "drive": [0, 1, 2, 3]}


class CorrectTaxi(DecisionModel):
    exposed = ("N", "demand", "prices", "capacity")

    def __init__(self, demand, prices, capacity, fare=10.0, tow=60.0):
        super().__init__(len(demand))
        self.demand, self.prices, self.capacity, self.fare, self.tow = demand, prices, capacity, fare, tow

    def S(self, k):
        return range(self.capacity + 1)

    def A(self, x, k):
        return sorted(set(OUTCOMES) - {{0: "drive", self.capacity: "charge"}.get(x)})

    def P(self, x, u, k):
        weights = {
            "wait": [1],
            "charge": [1, 3],
            "drive": [6 - 6 * self.demand[k], *self.demand[k] * np.r_[3, 2, 1]],
        }[u]
        return {w: float(weight / sum(weights)) for w, weight in zip(OUTCOMES[u], weights, strict=True)}

    def f(self, x, u, w, k):
        return min(self.capacity, max(0, x - (w or 1) if u == "drive" else x + w))

    def g(self, x, u, w, k):
        if u == "drive":
            return self.tow if w > x else -self.fare * w
        return self.prices[k] * (self.f(x, u, w, k) - x)

    def gN(self, x):
        return 1.5 * (self.capacity - x)


@pytest.fixture
def taxi(rng):
    price, fare, tow = rng.uniform(1, 50, size=3).tolist()
    return CorrectTaxi([0.5], [price], int(rng.integers(5, 9)), fare, tow)


def hours(taxi, u):
    return [(x, u, w) for x, w in product(taxi.S(0), OUTCOMES[u]) if u in taxi.A(x, 0)]


def possible(distribution):
    return {outcome: p for outcome, p in distribution.items() if p != 0}


@pytest.mark.question("dynamics")
def test_actions(student, taxi):
    """The actions at every charge, for another capacity."""
    assert [sorted(student.available_actions(x, taxi.capacity)) for x in taxi.S(0)] == [
        taxi.A(x, 0) for x in taxi.S(0)
    ]


@pytest.mark.question("dynamics")
@pytest.mark.parametrize("actions", [("wait", "charge"), ("drive",)])
def test_next_charge(student, taxi, actions):
    """The next charge in every situation: first waiting and charging, then driving."""
    cases = [hour for u in actions for hour in hours(taxi, u)]
    assert [student.next_charge(*hour, taxi.capacity) for hour in cases] == [
        taxi.f(*hour, 0) for hour in cases
    ]


@pytest.mark.question("costs")
@pytest.mark.parametrize("actions", [("wait", "charge"), ("drive",)])
def test_hour_cost(student, taxi, actions):
    """The cost of every situation at other prices: first waiting and charging, then driving."""
    cases = [hour for u in actions for hour in hours(taxi, u)]
    actual = [student.hour_cost(*hour, taxi.capacity, taxi.prices[0], taxi.fare, taxi.tow) for hour in cases]
    assert actual == approx([taxi.g(*hour, 0) for hour in cases])


@pytest.mark.question("costs")
def test_refill_cost(student, rng):
    """The terminal cost at every charge, for another capacity and price."""
    price = rng.uniform(1, 5)
    assert [student.refill_cost(x, 7, price) for x in range(8)] == approx(
        [price * n for n in range(7, -1, -1)]
    )


@pytest.mark.question("noise")
@pytest.mark.parametrize(("low", "high"), [(0.05, 0.45), (0.55, 0.95), (1, 1)])
def test_disturbance(student, rng, low, high):
    """The distribution for each action, when customers are rare, common and certain."""
    taxi = CorrectTaxi([rng.uniform(low, high)], [1], 5)
    actual = [possible(student.disturbance(u, taxi.demand[0])) for u in OUTCOMES]
    assert actual == [approx(possible(taxi.P(1, u, 0))) for u in OUTCOMES]


def random_problem(rng, N):
    """A model, a policy that depends on the state and the stage, and a start."""
    model = RandomModel(N, rng)
    mu = [{x: model.A(x, k)[rng.integers(len(model.A(x, k)))] for x in model.S(k)} for k in range(N)]
    return model, lambda x, k: mu[k][x], (0, int(rng.integers(4)))


def correct_rollout(model, policy, x0, r):
    run = dp.simulate(model, policy, x0, SimpleNamespace(random=lambda size: np.asarray(r)))
    return run.states, run.actions, run.total_cost


@pytest.mark.question("rollout")
def test_pick(student, rng):
    """Picking from a random distribution whose keys are not in order."""
    outcomes, p = [7, 2, 9, 4, 0], rng.dirichlet([3] * 5)
    r = rng.random(25)
    P = dict(zip(outcomes, p.tolist(), strict=True))
    assert [student.pick(P, r_i) for r_i in r.tolist()] == [outcomes[i] for i in p.cumsum().searchsorted(r)]


@pytest.mark.question("rollout")
def test_pick_at_the_edges(student):
    """Picking when r equals a running total or exceeds the last, among disturbances of probability 0."""
    P = {"z": 0.0, "y": 0.5, "x": 0.0, "w": 0.25, "v": 0.25 - 1e-12, "u": 0.0}
    assert [student.pick(P, r) for r in (0.0, 0.5, 0.75, 1 - 1e-13)] == ["y", "w", "v", "v"]


@pytest.mark.question("rollout")
@pytest.mark.parametrize("N", [1, 6, 15])
def test_rollout(student, rng, N):
    """The states, actions and total cost on a random problem."""
    problem, r = random_problem(rng, N), rng.random(N).tolist()
    states, actions, cost = student.rollout(*problem, r)
    expected_states, expected_actions, expected_cost = correct_rollout(*problem, r)
    assert list(states) == expected_states
    assert list(actions) == expected_actions
    assert cost == approx(expected_cost)


@pytest.mark.question("estimate")
@pytest.mark.parametrize("runs", [5, 12])
def test_estimate(student, rng, runs):
    """The mean and its standard error on a random problem."""
    problem, R = random_problem(rng, 4), rng.random((runs, 4))
    # The student's model and policy would come back as handles, so the lent rollout uses this side's.
    lend(student, rollout=lambda model, policy, x0, r: correct_rollout(*problem[:2], x0, r))
    costs = [correct_rollout(*problem, r)[2] for r in R]
    assert tuple(student.estimate_cost(*problem, R)) == approx(
        (np.mean(costs), np.sqrt(np.cov(costs) / runs))
    )


def correct_distributions(model, policy, x0):
    """Products of the policy's transition matrices."""
    row = np.array([x == x0 for x in model.S(0)], dtype=float)
    rows = [row]
    for k in range(model.N):
        matrix = np.zeros((len(row), len(row)))
        for x in model.S(k):
            for w, p in model.P(x, policy(x, k), k).items():
                matrix[x[1], model.f(x, policy(x, k), w, k)[1]] += p
        rows.append(rows[-1] @ matrix)
    return [possible(dict(zip(model.S(k), row.tolist(), strict=True))) for k, row in enumerate(rows)]


@pytest.mark.question("exact")
@pytest.mark.parametrize("N", [3, 8])
def test_distributions(student, rng, N):
    """The distribution of the state at every stage of a random problem."""
    problem = random_problem(rng, N)
    d = student.state_distributions(*problem)
    assert [possible(d_k) for d_k in d] == [approx(d_k) for d_k in correct_distributions(*problem)]


@pytest.mark.question("exact")
@pytest.mark.parametrize("N", [2, 40])
def test_policy_cost(student, rng, N):
    """The expected cost on a random problem, over few stages and over many."""
    model, policy, x0 = random_problem(rng, N)
    assert student.policy_cost(model, policy, x0) == approx(dp.evaluate_policy(model, policy)[0][x0])


@pytest.mark.question("exact")
def test_policy_cost_on_the_lake(student):
    """The expected cost on a small frozen lake, where several slides end on the same square."""
    lake = FrozenLake(6, ["SFH", "FFG"], step_cost=0.01)
    policy = dp.solve(lake).policy
    assert student.policy_cost(lake, policy, 0) == approx(dp.evaluate_policy(lake, policy)[0][0])


def correct_threshold_policy(level):
    return lambda x, k: "drive" if x > level else "charge"


def correct_policy_cost(model, policy, x0):
    return dp.evaluate_policy(model, policy, x0)[0][x0]


@pytest.mark.question("tuning")
def test_threshold_policy(student):
    """Three policies, made first and used afterwards, at several charges and hours."""
    levels = (0, 3, 5)
    policies = [student.threshold_policy(level) for level in levels]
    cases = list(product(range(7), (0, 4)))
    actual = [[policy(*case) for case in cases] for policy in policies]
    assert actual == [[correct_threshold_policy(level)(*case) for case in cases] for level in levels]


@pytest.mark.question("tuning")
@pytest.mark.parametrize(
    ("N", "capacity", "busy", "price", "tow", "x0"),
    [
        (5, 6, 1, 1, 60.0, 4),
        (1, 4, 1, 15, 0.0, 1),  # level 0 is best
        (5, 3, 1, 1, 500.0, 2),  # the highest level is best
        (3, 4, 0.02, 1, 60.0, 4),  # never to drive would be better still, but no level does that
    ],
)
def test_best_threshold(student, rng, N, capacity, busy, price, tow, x0):
    """The best level for other taxis, where a tow is dear, free or ruinous, or customers are rare."""
    demand, prices = busy * rng.uniform(0.7, 1, size=N), price + rng.uniform(0, 2, size=N)
    taxi = CorrectTaxi(demand.tolist(), prices.tolist(), capacity, tow=tow)
    lend(student, policy_cost=correct_policy_cost)
    level, cost = student.best_threshold(taxi, x0)
    costs = {n: correct_policy_cost(taxi, correct_threshold_policy(n), x0) for n in range(capacity)}
    assert level in dp.best_actions(costs, 1e-9)
    assert cost == approx(min(costs.values()))
