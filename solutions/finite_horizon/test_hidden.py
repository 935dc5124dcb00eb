from functools import cache
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from test_public import approx, checked_levels, judge_schedule, possible

from grader import lend, once
from irlc import dp
from irlc.models.decision import DecisionModel
from irlc.problems.inventory import Inventory
from irlc.problems.lake import FrozenLake
from irlc.problems.random_decision import RandomModel, RandomPolicy

OUTCOMES = {"wait": [0], "charge": [2, 4], "drive": [0, 1, 2, 3]}


def correct_actions(x, capacity):
    return sorted(set(OUTCOMES) - {{0: "drive", capacity: "charge"}.get(x)})


def correct_charge(x, u, w, capacity):
    return min(capacity, max(0, x - (w or 1) if u == "drive" else x + w))


def correct_cost(x, u, w, capacity, price, fare, tow):
    if u == "drive":
        return tow if w > x else -fare * w
    return price * (correct_charge(x, u, w, capacity) - x)


def correct_refill(x, capacity, night_price):
    return night_price * (capacity - x)


@cache
def correct_disturbance(u, demand):
    weights = {"wait": [1], "charge": [1, 3], "drive": [6 - 6 * demand, 3 * demand, 2 * demand, demand]}[u]
    return {w: weight / sum(weights) for w, weight in zip(OUTCOMES[u], weights, strict=True)}


class CorrectTaxi(DecisionModel):
    def __init__(self, demand, prices, capacity):
        super().__init__(len(demand))
        self.demand, self.prices, self.capacity = demand, prices, capacity
        self.actions = [correct_actions(x, capacity) for x in range(capacity + 1)]

    def A(self, x, k):
        return self.actions[x]

    def P(self, x, u, k):
        return correct_disturbance(u, self.demand[k])

    def f(self, x, u, w, k):
        return correct_charge(x, u, w, self.capacity)

    def g(self, x, u, w, k):
        return correct_cost(x, u, w, self.capacity, self.prices[k], 10, 60)

    def gN(self, x):
        return correct_refill(x, self.capacity, 1.5)


def random_capacity(rng):
    return int(rng.integers(7, 10))


# Each action in the middle of the battery's range, and then at the end where it meets a limit.
SITUATIONS = {
    "usual charge": lambda full: [(3, "wait", 0), (0, "wait", 0), (0, "charge", 2), (2, "charge", 4)],
    "nearly full": lambda full: [(full - room, "charge", w) for room, w in ((1, 2), (3, 4), (4, 4))],
    "usual trip": lambda full: [(full, "drive", 1), (4, "drive", 2), (5, "drive", 3)],
    "no customer": lambda full: [(full, "drive", 0), (1, "drive", 0)],
    "nearly empty": lambda full: [(x, "drive", w) for x, w in ((1, 1), (1, 2), (2, 3), (3, 3))],
}
each_situation = pytest.mark.parametrize(
    "situation",
    [pytest.param(name, marks=pytest.mark.weight(3 if "usual" in name else 1)) for name in SITUATIONS],
)


@pytest.mark.question("dynamics")
@pytest.mark.weight(3)
def test_actions(student, rng):
    """The actions from empty to full, for another capacity."""
    capacity = random_capacity(rng)
    charges = (0, 1, 4, capacity - 1, capacity)
    actual = [sorted(student.available_actions(x, capacity)) for x in charges]
    assert actual == [correct_actions(x, capacity) for x in charges]


@pytest.mark.question("dynamics")
@each_situation
def test_next_charge(student, rng, situation):
    """The next charge: waiting and charging, nearly full, on a trip, without a customer, nearly empty."""
    capacity = random_capacity(rng)
    hours = [(*hour, capacity) for hour in SITUATIONS[situation](capacity)]
    assert [student.next_charge(*hour) for hour in hours] == [correct_charge(*hour) for hour in hours]


@pytest.mark.question("costs")
@each_situation
def test_hour_cost(student, rng, situation):
    """The cost at other prices: waiting and charging, nearly full, on a trip, cruising, nearly empty."""
    capacity = random_capacity(rng)
    prices = rng.uniform(1, 50, size=3).tolist()
    hours = [(*hour, capacity, *prices) for hour in SITUATIONS[situation](capacity)]
    assert [student.hour_cost(*hour) for hour in hours] == approx([correct_cost(*hour) for hour in hours])


@pytest.mark.question("costs")
@pytest.mark.weight(2)
def test_refill_cost(student, rng):
    """The terminal cost at every charge, for another capacity and price."""
    price = rng.uniform(1, 5)
    assert [student.refill_cost(x, 7, price) for x in range(8)] == approx(
        [price * n for n in range(7, -1, -1)]
    )


@pytest.mark.question("noise")
@pytest.mark.parametrize("u", ["wait", pytest.param("charge", marks=pytest.mark.weight(2))])
def test_standing_still(student, rng, u):
    """The distribution when waiting, and when charging."""
    assert possible(student.disturbance(u, rng.random())) == approx(correct_disturbance(u, 0))


@pytest.mark.question("noise")
@pytest.mark.parametrize("certain", [pytest.param(False, marks=pytest.mark.weight(5)), True])
def test_driving(student, rng, certain):
    """The distribution when driving, at a random demand and at the integer 1."""
    demand = 1 if certain else rng.uniform(0.05, 0.45)
    assert possible(student.disturbance("drive", demand)) == approx(
        possible(correct_disturbance("drive", demand))
    )


def random_problem(rng, N, states=4):
    """A model, a policy that depends on the state and the stage, and a start."""
    model = RandomModel(N, rng, states)
    return model, RandomPolicy(model, rng), (0, int(rng.integers(states)))


def correct_rollout(model, policy, x0, r):
    run = dp.simulate(model, policy, x0, SimpleNamespace(random=lambda size: np.asarray(r)))
    return run.states, run.actions, run.total_cost


@pytest.mark.question("rollout")
@pytest.mark.weight(4)
def test_pick(student, rng):
    """Picking from a random distribution whose keys are not in order."""
    outcomes, p = [7, 2, 9, 4, 0], rng.dirichlet([3] * 5)
    r = rng.permutation(p.cumsum() - p * rng.uniform(0.05, 0.95, size=(2, 5)), axis=1).ravel()
    P = dict(zip(outcomes, p.tolist(), strict=True))
    assert [student.pick(P, r_i) for r_i in r.tolist()] == [outcomes[i] for i in p.cumsum().searchsorted(r)]


@pytest.mark.question("rollout")
def test_pick_at_the_edges(student):
    """Picking when r equals a running total or exceeds the last, among disturbances of probability 0."""
    P = {"z": 0.0, "y": 0.5, "x": 0.0, "w": 0.25, "v": 0.25 - 1e-12, "u": 0.0}
    assert [student.pick(P, r) for r in (0.0, 0.5, 0.75, 1 - 1e-13)] == ["y", "w", "v", "v"]


def correct_pick(P, r):
    P = possible(P)
    return list(P)[np.cumsum(list(P.values()))[:-1].searchsorted(r, "right")]


def rollouts(student, rng, problem):
    """The student's rollout, and the correct one."""
    lend(student, pick=correct_pick)
    r = rng.random(problem[0].N).tolist()
    return student.rollout(*problem, r), correct_rollout(*problem, r)


@pytest.mark.question("rollout")
@pytest.mark.weight(3)
def test_path(student, rng):
    """The states before the last, and the actions, on a random problem."""
    (states, actions, _), (expected_states, expected_actions, _) = rollouts(
        student, rng, random_problem(rng, 12)
    )
    assert list(states)[:12] == expected_states[:12]
    assert list(actions) == expected_actions


@pytest.mark.question("rollout")
@pytest.mark.weight(4)
def test_stage_costs(student, rng):
    """The total cost of a problem with integer costs and no terminal cost."""
    actual, expected = rollouts(student, rng, (Inventory(12, 9, {1: 0.5, 3: 0.5}), lambda x, k: 8 - x, 2))
    assert actual[2] == approx(expected[2])


@pytest.mark.question("rollout")
@pytest.mark.weight(3)
def test_total_cost(student, rng):
    """The total cost on a random problem, with its terminal cost."""
    for N in (3, 5):
        actual, expected = rollouts(student, rng, random_problem(rng, N, states=25))
        assert actual[2] == approx(expected[2])


@pytest.mark.question("rollout")
def test_last_state(student, rng):
    """One stage gives two states."""
    actual, expected = rollouts(student, rng, random_problem(rng, 1))
    assert list(actual[0]) == expected[0]


def estimates(student, rng, problem, runs):
    """The student's estimate, and the costs of the rollouts."""
    R = rng.random((runs, problem[0].N))
    # The student's model and policy would come back as handles, so the lent rollout uses this side's.
    lend(
        student, rollout=lambda model, policy, x0, r: correct_rollout(*problem[:2], x0, r), pick=correct_pick
    )
    return student.estimate_cost(*problem, R), [correct_rollout(*problem, r)[2] for r in R]


@pytest.mark.question("estimate")
@pytest.mark.parametrize("whole", [False, True])
def test_mean(student, rng, whole):
    """The mean cost on a random problem, and on one whose costs are integers."""
    problem = (Inventory(2, 9, {1: 0.5, 4: 0.5}), lambda x, k: 8 - x, 2) if whole else random_problem(rng, 3)
    (mean, _), costs = estimates(student, rng, problem, 7)
    assert mean == approx(np.mean(costs))


@pytest.mark.question("estimate")
@pytest.mark.weight(2)
def test_standard_error(student, rng):
    """The standard error on a random problem."""
    (_, error), costs = estimates(student, rng, random_problem(rng, 4), 6)
    assert error == approx(np.sqrt(np.cov(costs) / 6))


def correct_distributions(model, policy, x0):
    """Products of the policy's transition matrices."""
    states = [list(model.S(k)) for k in range(model.N + 1)]
    rows = [np.array([x == x0 for x in states[0]], dtype=float)]
    for k in range(model.N):
        matrix = np.zeros((len(states[k]), len(states[k + 1])))
        for i in np.flatnonzero(rows[k]):
            x = states[k][i]
            u = policy(x, k)
            for w, p in model.P(x, u, k).items():
                matrix[i, states[k + 1].index(model.f(x, u, w, k))] += p
        rows.append(rows[k] @ matrix)
    return [
        possible(dict(zip(S_k, row.tolist(), strict=True))) for S_k, row in zip(states, rows, strict=True)
    ]


@pytest.mark.question("exact")
@pytest.mark.weight(4)
def test_distributions(student, rng):
    """The distribution of the state at the stages before the last, on a random problem."""
    problem = random_problem(rng, 8)
    d = student.state_distributions(*problem)
    assert [possible(d_k) for d_k in d][:8] == [approx(d_k) for d_k in correct_distributions(*problem)[:8]]


@pytest.mark.question("exact")
def test_last_distribution(student, rng):
    """Two stages give three distributions."""
    problem = random_problem(rng, 2)
    d = student.state_distributions(*problem)
    assert [possible(d_k) for d_k in d] == [approx(d_k) for d_k in correct_distributions(*problem)]


@once
def exact_cost(model, policy, x0):
    return dp.evaluate_policy(model, policy, x0)[0][x0]


def zigzag(x, k):
    return 1 + (x + k) % 2


def fill_up(x, k):
    return 3 - x


def check_policy_cost(student, model, policy, x0):
    assert student.policy_cost(model, policy, x0) == approx(exact_cost(model, policy, x0))


@pytest.mark.question("exact")
@pytest.mark.weight(2)
def test_cost_without_terminal_cost(student, rng):
    """The expected cost on a lake, where slides can end on one square, and in a shop with integer costs."""
    lake = FrozenLake(4, ["SFH", "FFG"], step_cost=rng.uniform(0.01, 0.1))
    check_policy_cost(student, lake, zigzag, 0)
    check_policy_cost(student, Inventory(2, 3, {0: 0.3, 2: 0.7}), fill_up, 1)


@pytest.mark.question("exact")
@pytest.mark.parametrize(("N", "states"), [(3, 4), (24, 1)])
def test_policy_cost(student, rng, N, states):
    """The expected cost on a random problem, over few stages and over many."""
    check_policy_cost(student, *random_problem(rng, N, states))


def correct_threshold_policy(level):
    return lambda x, k: "drive" if x > level else "charge"


def correct_policy_cost(model, policy, x0):
    taxi = CorrectTaxi(model.demand, model.prices, model.capacity)
    return dp.evaluate_policy(taxi, policy, x0)[0][x0]


@once
def costs_by_level(shift, x0):
    taxi = CorrectTaxi(*shift)
    return {n: correct_policy_cost(taxi, correct_threshold_policy(n), x0) for n in range(taxi.capacity)}


def lend_the_taxi(student):
    lend(
        student,
        available_actions=correct_actions,
        next_charge=correct_charge,
        hour_cost=correct_cost,
        refill_cost=correct_refill,
        disturbance=correct_disturbance,
        state_distributions=correct_distributions,
        policy_cost=correct_policy_cost,
    )


@pytest.mark.question("tuning")
@pytest.mark.weight(2)
def test_threshold_policy(student):
    """Three policies, made first and used afterwards, at several charges and hours."""
    levels = (0, 3, 5)
    policies = [student.threshold_policy(level) for level in levels]
    cases = list(zip(range(7), range(7, 0, -1), strict=True))
    actual = [[policy(*case) for case in cases] for policy in policies]
    assert actual == [[correct_threshold_policy(level)(*case) for case in cases] for level in levels]


@pytest.mark.question("tuning")
@pytest.mark.parametrize(
    ("N", "capacity", "busy", "price", "x0"),
    [
        pytest.param(5, 6, 1, 1, 4, marks=pytest.mark.weight(3)),
        (1, 4, 0.02, 15, 1),  # level 0 is best
        (2, 3, 1, 1, 2),  # the highest level is best
        (3, 4, 0.02, 1, 4),  # never to drive would be better still, but no level does that
    ],
)
def test_best_threshold(student, rng, N, capacity, busy, price, x0):
    """The best level for other taxis, where electricity is cheap or dear, and customers are many or few."""
    shift = (
        (busy * rng.uniform(0.7, 1, size=N)).tolist(),
        (price + rng.uniform(0, 1, size=N)).tolist(),
        capacity,
    )
    lend_the_taxi(student)
    lend(student, threshold_policy=correct_threshold_policy)
    level, cost = student.best_threshold(student.Taxi(*shift), x0)
    costs = costs_by_level(shift, x0)
    assert costs.get(level) == approx(min(costs.values()))
    assert cost == approx(min(costs.values()))


class TowCounter(CorrectTaxi):
    def __init__(self, trips, demand):
        super().__init__([demand] * 14, [0] * 14, 12)
        self.drive = {0: 1 - demand} | {w: demand * share for w, share in trips}

    def P(self, x, u, k):
        return self.drive if u == "drive" else super().P(x, u, k)

    def g(self, x, u, w, k):
        return u == "drive" and w > x

    def gN(self, x):
        return 0


@once
def lowest_safe_level(trips, demand):
    taxi = TowCounter(trips, demand)
    return next(n for n in range(12) if dp.evaluate_policy(taxi, correct_threshold_policy(n), 12)[0][12] == 0)


@pytest.mark.question("safe_level")
def test_prediction(student, rng):
    """Your prediction against the experiment, in three other towns."""
    for longest in rng.choice(range(4, 10), size=3, replace=False).tolist():
        trips, demand = ((1, 0.6), (longest, 0.05), (longest // 2, 0.35)), rng.uniform(0.1, 0.9)
        assert student.safe_level(dict(trips), demand) == lowest_safe_level(trips, demand)


HOURS, CHARGES, DISTURBANCES = 12, 13, 5


def as_arrays(taxi):
    """P[k, a, w], f[a, x, w], the expected g[k, a, x] and gN[x], where a is 0 to drive and 1 to charge."""
    P, f = np.zeros((HOURS, 2, DISTURBANCES)), np.zeros((2, CHARGES, DISTURBANCES), dtype=int)
    g = np.zeros((HOURS, 2, CHARGES))
    for k, (a, u), x in product(range(HOURS), enumerate(("drive", "charge")), range(taxi.capacity + 1)):
        for w, p in taxi.P(x, u, k).items():
            P[k, a, w], f[a, x, w] = p, taxi.f(x, u, w, k)
            g[k, a, x] += p * taxi.g(x, u, w, k)
    return P, f, g, [taxi.gN(x) for x in range(CHARGES)]


def schedule_costs(shifts, arrays, levels):
    """The expected cost of each shift i, from a full battery, under levels[i][k]."""
    P, f, g, J = arrays
    charges = np.arange(CHARGES) <= np.array(levels)[..., None]
    places = f + CHARGES * np.arange(len(shifts))[:, None, None, None]  # of the next states in J.flat
    for k in reversed(range(HOURS)):
        Q = g[:, k] + np.einsum("iaw,iaxw->iax", P[:, k], J.take(places))
        J = np.where(charges[:, k], Q[:, 1], Q[:, 0])
    return np.array([J_0[capacity] for J_0, (_, _, capacity) in zip(J, shifts, strict=True)])


@once
def shifts_and_baselines():
    """The same shifts serve under every seed, so that luck plays no part."""
    rng = np.random.default_rng(0)
    shifts = [
        ((rng.integers(2, 11, 12) / 10).tolist(), rng.integers(1, 6, 12).tolist(), int(rng.integers(8, 13)))
        for _ in range(32)
    ]
    taxis = [CorrectTaxi(*shift) for shift in shifts]
    arrays = [np.array(part) for part in zip(*map(as_arrays, taxis), strict=True)]
    single_levels = [[[min(n, taxi.capacity - 1)] * HOURS for taxi in taxis] for n in range(CHARGES - 1)]
    best_levels = np.min([schedule_costs(shifts, arrays, levels) for levels in single_levels], axis=0)
    least = [dp.solve(taxi, taxi.capacity).J[0][taxi.capacity] for taxi in taxis]
    return shifts, arrays, np.mean(best_levels), np.mean(least)


@pytest.mark.question("schedule")
def test_schedule(student):
    """The gain on 32 shifts."""
    shifts, arrays, best_level_cost, least_cost = shifts_and_baselines()
    lend_the_taxi(student)
    levels = [checked_levels(student, *shift) for shift in shifts]
    judge_schedule(schedule_costs(shifts, arrays, levels).mean(), best_level_cost, least_cost)
