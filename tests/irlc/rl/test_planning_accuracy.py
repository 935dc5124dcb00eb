"""No answer depends on the unit of reward, on states out of reach, or on how long the horizon is."""

from fractions import Fraction

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text.frozen_lake import FrozenLakeEnv, generate_random_map
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sympy import Matrix, eye

from irlc.markov import _tangled
from irlc.markov.chains import Chain, factorise
from irlc.models.errors import ConvergenceError
from irlc.models.mdp import MDP
from irlc.rl import (
    greedy_policy,
    iterative_policy_evaluation,
    policy_evaluation,
    policy_iteration,
    solve_mdp,
    value_iteration,
)

each_solver = pytest.mark.parametrize("solve", [policy_iteration, value_iteration, solve_mdp])
exact_solvers = pytest.mark.parametrize("solve", [policy_iteration, solve_mdp])

LAKE = gym.make("FrozenLake8x8-v1").unwrapped.P
MACHINE = np.array([[[0.5, 0.5], [1, 0]], [[0, 1], [1, 0]]]), [[3, -1], [0.5, -1]]


def random_table(states, seed):
    rng = np.random.default_rng(seed)

    def outcomes():
        return [(0.45, rng.integers(states), rng.normal(), False) for _ in range(2)] + [(0.1, 0, 0, True)]

    return {s: {a: outcomes() for a in range(3)} for s in range(states)}


def changed(table, unit, penalty):
    """The table in another unit, and with a state that leads into it but cannot be reached from it."""
    scaled = {
        s: {a: [(p, s_next, unit * r, end) for p, s_next, r, end in steps] for a, steps in actions.items()}
        for s, actions in table.items()
    }
    S, r = len(table), -penalty * unit
    return scaled | {S: {0: [(0.9, S, r, False), (0.1, 1, r, False)]}}


@each_solver
@pytest.mark.parametrize("penalty", [1e9, 1e30])
def test_the_lake_beside_a_ruinous_state(solve, penalty):
    mdp = MDP.from_table(LAKE | {64: {0: [(1, 64, -penalty, False)]}}, 0.99)
    plan = solve(mdp)
    assert plan.V[0] == pytest.approx(0.4146403618, abs=1e-8)
    assert policy_evaluation(mdp, plan.policy)[0] == pytest.approx(0.4146403618, abs=1e-8)


@pytest.mark.parametrize("table", [LAKE, random_table(12, 0), random_table(300, 1)], ids=len)
@pytest.mark.parametrize("gamma", [0.95, 1])
@pytest.mark.parametrize(("unit", "penalty"), [(1e15, 1), (1, 1e15), (1e-15, 1e15)])
def test_neither_the_unit_nor_an_unreachable_state_matters(table, gamma, unit, penalty):
    plain, other = MDP.from_table(table, gamma), MDP.from_table(changed(table, unit, penalty), gamma)
    V_star = policy_iteration(plain).V
    for solve in (policy_iteration, value_iteration, solve_mdp):
        plan = solve(other)
        assert_allclose(plan.V[:-1] / unit, V_star, rtol=0, atol=1e-8)
        for policy in (plan.policy, greedy_policy(other, plan.V)):
            assert_allclose(policy_evaluation(plain, policy[:-1]), V_star, rtol=0, atol=2e-8)
    assert_allclose(iterative_policy_evaluation(other, plan.policy).V[:-1] / unit, V_star, rtol=0, atol=3e-8)


@exact_solvers
@pytest.mark.parametrize("leak", [1e-4, 1e-8, 1e-13])
@pytest.mark.parametrize("by_ending", [False, True])
def test_the_machine_over_a_very_long_horizon(solve, leak, by_ending):
    P, R = MACHINE
    gamma = 1 - leak
    plan = solve(MDP(gamma * P, R, 1, ending=1 - gamma) if by_ending else MDP(P, R, gamma))
    assert_array_equal(plan.policy, [0, 1])
    assert plan.V[0] == pytest.approx((3 - gamma / 2) / (1 - gamma) / (1 + gamma / 2), rel=1e-12)


@exact_solvers
def test_a_gain_too_small_to_see_in_one_step_adds_up(solve):
    """Take 1 now, or a pension of 1.001e-12 a step for 1e12 steps."""
    plan = solve(MDP([[[0], [1 - 1e-12]]], [[1, 1.001e-12]], 1, ending=[[1, 1e-12]]))
    assert (plan.policy[0], plan.V[0]) == (1, pytest.approx(1.001, rel=1e-12))


def test_a_horizon_beyond_floating_point_raises():
    P, R = MACHINE
    with pytest.raises(ConvergenceError, match="too long"):
        solve_mdp(MDP(P, R, 1, ending=1e-20))
    with pytest.raises(ConvergenceError, match="too long"):
        solve_mdp(MDP([[[0, 1]], [[1, 0]]], [[1], [-1]], 1 - 1e-13))


@pytest.mark.parametrize("seed", range(40))
def test_the_policy_is_optimal_in_exact_arithmetic(seed):
    rng = np.random.default_rng(seed)
    gamma = 1 - 10.0 ** -rng.choice([2, 6, 10, 13])
    P = rng.multinomial(2, np.full(4, 0.25), size=(4, 3)) / 2
    R = rng.integers(1, 7, size=(4, 3)) + rng.choice([-7, 0, 10**5])
    plan = policy_iteration(MDP(P, R, gamma))
    steps = [Matrix((2 * P[s]).astype(int)) * Fraction(gamma) / 2 for s in range(4)]
    V = (eye(4) - Matrix([steps[s][a, :] for s, a in enumerate(plan.policy.tolist())])).solve(
        Matrix(R[range(4), plan.policy])
    )
    assert (
        abs(plan.V - np.array(V, float).ravel()).max() <= plan.error_bound <= 1e-11 * (1 + abs(plan.V).max())
    )
    assert max(max(Matrix(R[s]) + steps[s] * V) - V[s] for s in range(4)) <= 1e-11


@each_solver
@pytest.mark.parametrize("seed", range(10))
def test_a_shift_of_each_states_value_makes_no_cycle_gain(solve, seed):
    """The reward Φ(s') - Φ(s) adds up to 0 round any cycle, but for rounding. Leaving pays -Φ(s)."""
    rng = np.random.default_rng(seed)
    potential = rng.normal(size=8) * 10.0 ** rng.integers(-3, 4, size=8)
    table = {
        s: {
            a: [(1, n, potential[n] - potential[s], False)]
            for a, n in enumerate((s + rng.integers(1, 8, 2)) % 8)
        }
        | {2: [(1, s, -potential[s], True)]}
        for s in range(8)
    }
    assert_allclose(solve(MDP.from_table(table, 1)).V, -potential, rtol=0, atol=1e-10)


def test_gmres_gives_what_the_factorisation_does():
    rng, n = np.random.default_rng(0), 1500
    P = sparse.csr_array(
        (np.full(4 * n, 0.999 / 4), (np.arange(n).repeat(4), rng.integers(n - 1, size=4 * n))), (n, n)
    )
    r = np.append(rng.random(n - 1), 1e20)
    assert _tangled.is_tangled(P)
    assert_allclose(Chain(P, np.full(n, 0.001)).values(r).V, factorise(P)(r), rtol=1e-10)


@exact_solvers
def test_ties_end_the_search_when_the_discount_is_nearly_1(solve):
    table = FrozenLakeEnv(desc=generate_random_map(8, 0.9, seed=0)).P
    plan = solve(MDP.from_table(table, 1 - 1e-8), max_iterations=50)
    assert_allclose(plan.V, solve(MDP.from_table(table, 1)).V, atol=1e-4)
