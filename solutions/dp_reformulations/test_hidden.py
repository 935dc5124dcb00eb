from collections import Counter
from functools import partial

import numpy as np
import pytest
from test_public import approx, judge_hunch

from grader import once
from irlc import dp
from irlc.problems.inventory import Inventory
from irlc.problems.lake import FrozenLake
from irlc.problems.pacman import Pacman
from irlc.problems.random_decision import RandomInvariantModel, RandomModel, RandomPolicy
from irlc.problems.shifting import Shifting


def draw_seed(rng):
    """For the problems that are drawn and solved once for the whole class."""
    return int(rng.integers(2**32))


def without_impossible_disturbances(rng, N):
    while True:
        model = RandomModel(N, rng, states=2, actions=2, outcomes=2)
        if all(min(model.P(x, u, k).values()) > 0 for x, u, k in pairs_of(model)):
            return model


def pairs_of(model):
    return [(x, u, k) for k in range(model.N) for x in model.S(k) for u in model.A(x, k)]


def inventory(rng):
    return Inventory(3, 2, dict(enumerate(rng.dirichlet([2] * 3).tolist())))


# For each aspect: its weight, a problem, and the stages that are checked. The heart of each recursion is
# judged on the inner stages, so that a slip at either end costs little.
ASPECTS = {
    "random": (4, lambda rng: RandomModel(3, rng, states=3), (1, 2)),
    "all possible": (4, lambda rng: without_impossible_disturbances(rng, 3), (1, 2)),
    "no terminal cost": (3, inventory, (1, 2)),
    "both ends": (2, lambda rng: without_impossible_disturbances(rng, 2), (0, 2)),
    "integers": (1, lambda rng: Shifting(3), (1,)),
    "huge": (1, lambda rng: FrozenLake(2, ["S"], step_cost=rng.uniform(1e29, 1e30)), (1,)),
}
each_aspect = pytest.mark.parametrize(
    ("aspect", "stages"),
    [
        pytest.param(name, stages, id=name, marks=pytest.mark.weight(weight))
        for name, (weight, _, stages) in ASPECTS.items()
    ],
)


def problem_for(aspect, rng):
    _, problem, _ = ASPECTS[aspect]
    return problem(rng)


def as_dicts(J):
    return [dict(J_k) for J_k in J]


def check_costs(model, stages, actual, J):
    assert [actual[k] for k in stages] == [approx(J[k]) for k in stages]
    assert model.N not in stages or len(actual) == model.N + 1


def check_solution(model, stages, actual, J, Q):
    """At these stages the costs equal J, and each action attains them under Q(x, u, k)."""
    actual_J, mu = actual
    check_costs(model, stages, actual_J, J)
    assert model.N not in stages or len(mu) == model.N
    for k in set(stages) - {model.N}:
        assert set(mu[k]) == set(J[k])
        assert all(u in model.A(x, k) for x, u in mu[k].items())
        assert {x: Q(x, u, k) for x, u in mu[k].items()} == approx(J[k])


@once
def with_evaluated_policy(aspect, seed):
    rng = np.random.default_rng(seed)
    model = problem_for(aspect, rng)
    policy = RandomPolicy(model, rng)
    return model, policy, as_dicts(dp.evaluate_policy(model, policy))


@pytest.mark.question("evaluation")
@each_aspect
def test_evaluation(student, rng, aspect, stages):
    """A random policy that changes with the stage."""
    model, policy, J = with_evaluated_policy(aspect, draw_seed(rng))
    check_costs(model, stages, student.evaluate_policy(model, policy), J)


STATIONARY = {
    "random": lambda rng: RandomInvariantModel(0, rng, states=4),
    "inventory": inventory,
    "kiosk": lambda rng: Inventory(0, 0, dict(enumerate(rng.dirichlet([5, 5]).tolist()))),
    "lake": lambda rng: FrozenLake(0, ["SFF", "FHG"], step_cost=-rng.uniform(0.01, 0.05)),
}


@once
def stationary_costs(model, gamma):
    return dict(dp.solve_stationary(model, discount=gamma, tolerance=1e-11).J)


@pytest.mark.question("stationary")
@pytest.mark.parametrize(
    ("problem", "gamma", "tolerance", "slack"),
    [
        # With slack, a stopping rule that is only somewhat hasty still passes.
        pytest.param("random", 0.7, 1e-5, 100, marks=pytest.mark.weight(3)),
        pytest.param("inventory", 0.8, 1e-4, 100, marks=pytest.mark.weight(2)),
        pytest.param("lake", 0.8, 1e-4, 100, marks=pytest.mark.weight(2)),
        ("random", 0.3, 1e-9, 1),
        ("inventory", 0.9, 1e-2, 1),
        ("kiosk", 0.995, 0.05, 1),
    ],
)
def test_stationary(student, rng, problem, gamma, tolerance, slack):
    """J within the tolerance, and a policy that is best for it, at several discounts."""
    model = STATIONARY[problem](rng)
    costs, mu = student.stationary_dp(model, gamma, tolerance)
    limit, tolerance = stationary_costs(model, gamma), slack * tolerance
    assert costs == approx(limit, abs=tolerance + 1e-10, rel=0)
    assert set(mu) == set(limit)
    for x in limit:
        Q = {u: dp.expected_cost(model, x, u, 0, lambda y: gamma * limit[y]) for u in model.A(x, 0)}
        # Each Q of the last sweep is within the tolerance of its limit, so its best is within twice that.
        assert Q.get(mu[x], np.inf) <= limit[x] + 2 * tolerance + 1e-10


@once
def with_action_values(aspect, seed):
    model = problem_for(aspect, np.random.default_rng(seed))
    return model, dp.action_values(model)


@pytest.mark.question("action_values")
@each_aspect
def test_action_values(student, rng, aspect, stages):
    """Q for every state and action."""
    model, Q = with_action_values(aspect, draw_seed(rng))
    actual = student.action_values(model)
    assert model.N not in stages or len(actual) == model.N
    for k in set(stages) - {model.N}:
        assert actual[k] == {x: approx(Q_x) for x, Q_x in Q[k].items()}


@once
def random_table(seed):
    rng = np.random.default_rng(seed)
    return {
        (i, "x"): {f"u{j}": float(rng.integers(-3, 4)) for j in rng.permutation(5)[: 1 + i % 5]}
        for i in range(30)
    }


@pytest.mark.question("action_values")
@pytest.mark.weight(5)
def test_greedy(student, rng):
    """A best action in each state of a random table, with ties."""
    Q_k = random_table(draw_seed(rng))
    mu = student.greedy(Q_k)
    assert {x: Q_k[x].get(u) for x, u in mu.items()} == {x: min(Q_x.values()) for x, Q_x in Q_k.items()}


@once
def with_robust_costs(aspect, seed):
    model = problem_for(aspect, np.random.default_rng(seed))
    return model, as_dicts(dp.solve_robust(model).J)


@pytest.mark.question("robust")
@each_aspect
def test_robust(student, rng, aspect, stages):
    """The guaranteed costs, and actions that guarantee them."""
    model, J = with_robust_costs(aspect, draw_seed(rng))

    def worst(x, u, k):
        return max(
            model.g(x, u, w, k) + J[k + 1][model.f(x, u, w, k)] for w, p in model.P(x, u, k).items() if p
        )

    check_solution(model, stages, student.robust_dp(model), J, worst)


def simulator(drawn):
    """It goes through each (x, u, k)'s own list of draws, so the order of the calls does not matter."""
    calls = Counter()

    def draw(x, u, k):
        calls[x, u, k] += 1
        return drawn[x, u, k][calls[x, u, k] % len(drawn[x, u, k])]

    return draw, calls


@once
def with_sampled_costs(aspect, seed):
    rng = np.random.default_rng(seed)
    model, samples = problem_for(aspect, rng), int(rng.integers(2, 4))
    drawn = {
        pair: rng.permutation((4 * list(model.P(*pair)))[:4])[:samples].tolist() for pair in pairs_of(model)
    }
    draw, _ = simulator(drawn)
    J = dp.solve_sampled(model, samples, rng, lambda x, u, k, rng: draw(x, u, k)).J
    return model, samples, drawn, as_dicts(J)


@pytest.mark.question("sampled")
@each_aspect
def test_sampled(student, rng, aspect, stages):
    """The costs and actions for given draws, and the number of draws."""
    model, samples, drawn, J = with_sampled_costs(aspect, draw_seed(rng))
    draw, calls = simulator(drawn)

    def mean(x, u, k):
        return sum(model.g(x, u, w, k) + J[k + 1][model.f(x, u, w, k)] for w in drawn[x, u, k]) / samples

    check_solution(model, stages, student.sampled_dp(model, draw, samples), J, mean)
    counts = {calls[x, u, k] for x, u, k in drawn if k in stages}
    assert counts == {samples}, "Draw exactly `samples` times for each stage, state and action."


@once
def fitted_weights(model, features, states):
    return dp.solve_fitted(model, features, states.__getitem__).weights


def parabola(x):
    return (x[1] / 3 - 1) ** np.arange(3)


def line(unit, x):
    return np.array([1, unit * x])


def check_weights(student, model, features, states, stages):
    expected = fitted_weights(model, features, states)
    theta = student.fitted_dp(model, features, states)
    for k in stages:
        assert list(theta[k]) == approx(list(expected[k]), abs=1e-4 * max(1, *abs(expected[k])))
    assert 0 not in stages or len(theta) == model.N


@pytest.mark.question("fitted")
@pytest.mark.parametrize(("N", "stages"), [(1, [0]), pytest.param(3, [1, 2], marks=pytest.mark.weight(4))])
def test_fitted_at_random(student, rng, N, stages):
    """Three features on a random problem, with other sample states at each stage."""
    model = RandomModel(N, rng, states=7, actions=2, outcomes=2)
    states = [[(k, int(i)) for i in rng.permutation(7)[:4]] for k in range(N)]
    check_weights(student, model, parabola, states, stages)


@pytest.mark.question("fitted")
@pytest.mark.parametrize("unit", [pytest.param(0.25, marks=pytest.mark.weight(3)), 1])
def test_fitted_inventory(student, rng, unit):
    """A line for an inventory, fitted at three of its states: with features as floats, and as integers."""
    model = Inventory(3, 3, dict(zip((1, 4), rng.dirichlet([3, 3]).tolist(), strict=True)))
    check_weights(student, model, partial(line, unit), [[2, 3], [1, 2, 3], [0, 2, 3]], [1, 2])


def first_action_values(model, x, k, d, estimate):
    def V_next(y):
        if k + 1 == model.N:
            return model.gN(y)
        return estimate(y, k + 1) if d == 1 else dp.lookahead(model, y, k + 1, d - 1, estimate).cost

    return {u: dp.expected_cost(model, x, u, k, V_next) for u in model.A(x, k)}


def check_lookahead(actual, Q):
    cost, action = actual
    assert cost == approx(min(Q.values()))
    assert action in list(Q)
    assert Q[action] == approx(cost)


def from_table(guess):
    return lambda y, j: guess.item(j, y[1])


@once
def solved_plans(seed, k, d):
    """A problem and some states. Each has its own guesses, so values kept from an earlier call are wrong."""
    rng = np.random.default_rng(seed)
    model = RandomModel(5, rng)
    starts = [(x, rng.normal(size=(9, 4))) for x in model.S(k)[: 1 if d == 3 else 3]]
    return model, [(x, guess, first_action_values(model, x, k, d, from_table(guess))) for x, guess in starts]


@pytest.mark.question("lookahead")
@pytest.mark.parametrize(
    ("k", "d"),
    [pytest.param(*case, marks=pytest.mark.weight(3)) for case in [(0, 1), (1, 3)]] + [(3, 2), (3, 4)],
)
def test_lookahead(student, rng, k, d):
    """Plans that end before the last stage, at it, and beyond it."""
    model, plans = solved_plans(draw_seed(rng), k, d)
    for x, guess, Q in plans:
        check_lookahead(student.lookahead(model, x, k, d, from_table(guess)), Q)


@pytest.mark.question("lookahead")
def test_lookahead_in_pacman(student):
    """Two rounds of Pacman, who has no S, and then a count of the pellets."""
    game = Pacman(9, ["oP G", " #o ", "    "])

    def estimate(y, j):
        return game.gN(y) if y < 0 else -0.9 + 0.3 * "".join(game.draw(y)).count("o")

    plan = game, game.start, 0, 2, estimate
    check_lookahead(student.lookahead(*plan), first_action_values(*plan))


@once
def robust_cost(distance, slip, step_cost, N):
    return dp.solve_robust(FrozenLake(N, ["SFFF", "FFFF", "FFFG"], step_cost, slip)).J[0][
        (7, 6, 2, 1, 0)[distance - 1]
    ]


@pytest.mark.question("guarantee")
def test_prediction(student, rng):
    """Your prediction against the experiment: with and without slips, and with enough time or too little."""
    for distance, slip, N in (4, 0, 7), (3, 0, 3), (5, 0, 4), (1, 1e-4, 9), (2, rng.uniform(0.1, 0.9), 6):
        set_up = distance, slip, rng.uniform(0.01, 0.1), N
        assert student.guaranteed_cost(*set_up) == approx(robust_cost(*set_up))


@pytest.mark.question("hunch")
def test_hunch(student):
    """The mean chance of winning on three mazes."""
    # On these, most designs win about as often as on the public mazes.
    boards = [
        ("  o G  oo", " ##### # ", "  o   P o"),
        (" oGoo  o", "P## ### ", "  o     "),
        (" o  P   ", " #### # ", " o o Goo"),
    ]
    judge_hunch(student, boards)
