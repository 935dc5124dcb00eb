import math
import pickle
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from messages import naming
from pytest import approx

from irlc import dp
from irlc.dp import recursion, tabulation
from irlc.models.decision import WithStates
from irlc.models.errors import InfeasibleError
from irlc.problems.inventory import Inventory
from irlc.problems.lake import FrozenLake
from irlc.problems.pacman import Pacman
from irlc.problems.random_decision import RandomInvariantModel, RandomModel

quick = settings(derandomize=True, deadline=None, max_examples=30, database=None)


@st.composite
def models(draw, max_N=4, max_states=5):
    kind = draw(st.sampled_from([RandomModel, RandomInvariantModel]))
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    return kind(draw(st.integers(0, max_N)), rng, states=draw(st.integers(1, max_states)), actions=2)


def futures(model, policy, x, k=0):
    """(probability, total cost) of every sequence of disturbances."""
    if k == model.N:
        return [(1.0, model.gN(x))]
    u = policy(x, k)
    return [
        (p * q, model.g(x, u, w, k) + rest)
        for w, p in model.P(x, u, k).items()
        if p > 0
        for q, rest in futures(model, policy, model.f(x, u, w, k), k + 1)
    ]


def mean(outcomes):
    return sum(p * cost for p, cost in outcomes)


def worst(outcomes):
    return max(cost for _, cost in outcomes)


def every_policy(model):
    places = [(x, k) for k in range(model.N) for x in model.S(k)]
    for choice in product(*(model.A(*place) for place in places)):
        table = dict(zip(places, choice, strict=True))
        yield lambda x, k, table=table: table[x, k]


@quick
@given(models(max_N=3, max_states=2))
@pytest.mark.parametrize(("solver", "criterion"), [(dp.solve, mean), (dp.solve_robust, worst)])
def test_no_policy_does_better(solver, criterion, model):
    solution = solver(model)
    best = min(criterion(futures(model, policy, model.start)) for policy in every_policy(model))
    assert solution.J[0][model.start] == approx(best)
    assert criterion(futures(model, solution.policy, model.start)) == approx(best)


@quick
@given(models(), st.booleans())
def test_evaluation_is_the_mean_over_all_futures(model, from_start):
    def policy(x, k):
        return model.A(x, k)[-1 if k % 2 else 0]

    J = dp.evaluate_policy(model, policy, model.start if from_start else None)
    assert J[0][model.start] == approx(mean(futures(model, policy, model.start)))


@quick
@given(models())
def test_a_start_keeps_exactly_the_reachable_states(model):
    whole, part = dp.solve(model), dp.solve(model, model.start)
    S = [{model.start}]
    for k in range(model.N):
        pairs = [(x, u) for x in S[k] for u in model.A(x, k)]
        S.append({model.f(x, u, w, k) for x, u in pairs for w, p in model.P(x, u, k).items() if p})
    assert dp.reachable_states(model, model.start) == S
    assert [dict(J_k) for J_k in part.J] == [
        approx({x: whole.J[k][x] for x in S_k}) for k, S_k in enumerate(S)
    ]
    assert [dict(mu_k) for mu_k in part.mu] == [{x: whole.mu[k][x] for x in S[k]} for k in range(model.N)]
    assert dp.solve(WithStates(model, S)).J[0] == approx(dict(part.J[0]))


@quick
@given(models())
def test_action_values_give_costs_and_policy(model):
    (J, mu), Q = dp.solve(model), dp.action_values(model)
    assert len(Q) == model.N
    for k, Q_k in enumerate(Q):
        assert {x: min(Q_x.values()) for x, Q_x in Q_k.items()} == approx(dict(J[k]))
        assert all(mu[k][x] in dp.best_actions(Q_k[x]) for x in Q_k)


def test_a_state_out_of_reach_has_no_value():
    J = dp.solve(FrozenLake(2), start=0).J
    assert (len(J[1]), 2 in J[1], 2 in J[2], 15 in J[2]) == (3, False, True, False)
    assert repr(J[0]) == "{0: 0.0}"


def test_a_solution_pickles():
    solution = dp.solve(Inventory())
    assert pickle.loads(pickle.dumps(solution)) == solution


class DearerLater:
    def g(self, x, u, w, k):
        return k


class InheritsTheCost(DearerLater, FrozenLake):
    pass


class OverridesTheCost(FrozenLake):
    g = DearerLater.g


class FlatCost(FrozenLake):
    time_invariant = True

    def g(self, x, u, w, k):
        return 2


def test_changed_rules_do_not_inherit_shortcuts():
    patched = FrozenLake(4)
    patched.g = lambda x, u, w, k: k
    for lake in (InheritsTheCost(4), OverridesTheCost(4), patched):
        assert dp.solve(lake).J[0][0] == approx(0 + 1 + 2 + 3)
    assert dp.solve(FlatCost(4)).J[0][0] == approx(8)
    with pytest.raises(ValueError, match="time_invariant"):
        dp.tabulate(OverridesTheCost(4))


def broken(time_invariant, **methods):
    return type("Broken", (Inventory,), {"time_invariant": time_invariant, **methods})()


@pytest.mark.parametrize("time_invariant", [False, True])
@pytest.mark.parametrize("solver", [dp.solve, dp.solve_robust])
@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"P": lambda *_: {0: 0.5, 1: 0.4}}, "sum to 1"),
        ({"P": lambda *_: {0: 1.5, 1: -0.5}}, "sum to 1"),
        ({"P": lambda *_: {0: math.nan}}, "sum to 1"),
        ({"P": lambda *_: {}}, "sum to 1"),
        ({"A": lambda *_: []}, "no action"),
        ({"f": lambda *_: 9}, "leads to 9"),
        ({"g": lambda self, x, u, w, k: math.nan if w == 1 else 0}, "(?i)" + naming("cost", "nan")),
        ({"gN": lambda *_: -math.inf}, naming("cost", "-inf")),
    ],
)
def test_bad_models(time_invariant, solver, methods, message):
    with pytest.raises(ValueError, match=message):
        solver(broken(time_invariant, **methods))


@pytest.mark.parametrize("time_invariant", [False, True])
def test_an_impossible_disturbance_is_never_followed(time_invariant):
    model = broken(
        time_invariant,
        P=lambda *_: {0: 1.0, 1: 0.0},
        f=lambda self, x, u, w, k: 9 if w else x,
        g=lambda self, x, u, w, k: math.inf if w else 1,
    )
    assert dp.solve(model).J[0][0] == dp.solve_robust(model).J[0][0] == 3


@pytest.mark.parametrize("time_invariant", [False, True])
def test_an_infinite_cost_from_the_start_is_infeasible(time_invariant):
    model = broken(time_invariant, gN=lambda self, x: 0 if x == 2 else math.inf)
    assert dp.solve(model).J[0][0] == math.inf
    with pytest.raises(InfeasibleError, match="From 0"):
        dp.solve(model, start=0)


def test_bad_arguments():
    for solver in (dp.solve, dp.solve_robust, dp.reachable_states):
        with pytest.raises(ValueError, match=naming(-1, "states")):
            solver(FrozenLake(2), -1)
    with pytest.raises(ValueError, match="chose 2 in state 1"):
        dp.evaluate_policy(Inventory(), lambda x, k: 2)
    with pytest.raises(TypeError, match="start state"):
        dp.solve(Pacman(2))
    with pytest.raises(ValueError, match="needs 4 sets"):
        WithStates(Inventory(), [{0}])


@pytest.mark.parametrize("solver", [dp.solve, dp.solve_robust])
def test_too_many_states_are_refused(solver, monkeypatch):
    with pytest.raises(ValueError, match="over 5,000,000 states"):
        solver(Inventory(capacity=10**9))
    monkeypatch.setattr(recursion, "MAX_STATES", 100)
    with pytest.raises(ValueError, match="over 100 states"):
        solver(game := Pacman(1000), game.start)


@pytest.mark.parametrize("solver", [dp.solve, dp.solve_robust, lambda model: dp.reachable_states(model, 0)])
def test_an_endless_horizon_is_refused(solver, monkeypatch):
    monkeypatch.setattr(recursion, "MAX_STATES", 100)
    with pytest.raises(ValueError, match=r"too many|over 100 states"):
        solver(Inventory(N=10**7))


def test_too_many_outcomes_are_refused(monkeypatch):
    monkeypatch.setattr(tabulation, "MAX_OUTCOMES", 1000)
    with pytest.raises(ValueError, match="over 1,000 outcomes"):
        dp.solve(Inventory(capacity=100_000))


def test_import_is_light():
    code = "import sys, irlc.dp; assert not {'sympy', 'matplotlib', 'gymnasium'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
