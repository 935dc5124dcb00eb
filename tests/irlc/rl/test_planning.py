import itertools

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text.frozen_lake import FrozenLakeEnv, generate_random_map
from hypothesis import given, settings
from hypothesis import strategies as st
from messages import naming
from numpy.testing import assert_allclose
from scipy import sparse

from irlc.models.errors import ConvergenceError
from irlc.models.mdp import MDP
from irlc.problems.gambler import Gambler
from irlc.problems.gridworld import Gridworld, JumpGridworld
from irlc.problems.random_walk import RandomWalk
from irlc.rl.bellman import action_values
from irlc.rl.planning import (
    evaluation_sweep,
    greedy_policy,
    iterative_policy_evaluation,
    policy_evaluation,
    policy_iteration,
    solve_mdp,
    value_iteration,
)

SOLVERS = [policy_iteration, value_iteration, solve_mdp]
each_solver = pytest.mark.parametrize("solve", SOLVERS)


def toy(name, gamma, **options):
    return MDP.from_table(gym.make(name, **options).unwrapped.P, gamma)


def lake(size, ice, gamma):
    return MDP.from_table(FrozenLakeEnv(desc=generate_random_map(size, ice, seed=3)).P, gamma)


def random_mdp(rng, S, A, K, gamma, reach=None, episodic=False):
    """Each pair has K successors, within `reach` of its state. Some actions are forbidden."""
    pair = np.arange(S * A).repeat(K)
    successors = (
        rng.integers(S, size=pair.size)
        if reach is None
        else np.clip(pair // A + rng.integers(-reach, reach + 1, pair.size), 0, S - 1)
    )
    P = sparse.coo_array((rng.dirichlet(np.ones(K), S * A).ravel(), (pair, successors)), shape=(S * A, S))
    R = rng.normal(size=(S, A))
    R[:, 1:][rng.random((S, A - 1)) < 0.2] = -np.inf
    return MDP(P, R, gamma, terminal=[S - 1] if episodic else [])


def assert_solved(mdp, plan, V_star, tolerance=1e-8):
    """The values are right, the bound on their error is true, and the policy earns them."""
    assert_allclose(plan.V, V_star, rtol=0, atol=tolerance)
    assert abs(plan.V - V_star).max() <= plan.error_bound + 1e-11 * (1 + np.abs(V_star).max())
    assert_allclose(policy_evaluation(mdp, plan.policy), V_star, rtol=0, atol=2 * tolerance)


# Sutton and Barto, figure 4.1
RANDOM_WALKER = [0, -14, -20, -22, -14, -18, -20, -20, -20, -20, -18, -14, -22, -20, -14, 0]
UNIFORM = np.full((16, 4), 0.25)


def test_gridworld_under_the_random_policy():
    mdp = MDP.from_table(Gridworld().P, 1)
    assert_allclose(policy_evaluation(mdp, UNIFORM), RANDOM_WALKER, atol=1e-10)
    for tolerance in (1, 1e-3, 1e-9):
        result = iterative_policy_evaluation(mdp, UNIFORM, tolerance=tolerance)
        assert abs(result.V - RANDOM_WALKER).max() <= result.error_bound + 1e-12 <= tolerance + 1e-12


@pytest.mark.parametrize(
    ("sweeps", "top_rows"),
    [
        (1, [0, -1, -1, -1, -1, -1, -1, -1]),
        (2, [0, -1.75, -2, -2, -1.75, -2, -2, -2]),
        (3, [0, -2.4375, -2.9375, -3, -2.4375, -2.875, -3, -2.9375]),
        (10, np.array([0, -201129, -273690, -293841, -201129, -253539, -276163, -273690]) / 2**15),
    ],
)
def test_gridworld_sweeps(sweeps, top_rows):
    mdp, V = MDP.from_table(Gridworld().P, 1), np.zeros(16)
    for _ in range(sweeps):
        V = evaluation_sweep(mdp, UNIFORM, V)
    assert_allclose(V, [*top_rows, *top_rows[::-1]], atol=1e-12)


@each_solver
@pytest.mark.parametrize(("height", "width"), [(4, 4), (1, 3), (25, 40)])
def test_gridworld_values_are_distances(solve, height, width):
    mdp = MDP.from_table(Gridworld(height, width).P, 1)
    distance = np.add.outer(range(height), range(width)).ravel()
    assert_solved(mdp, solve(mdp), -np.minimum(distance, distance[::-1]))


@each_solver
def test_jump_gridworld(solve):
    """Figures 3.2 and 3.5. From cell 1, the best policy earns 10 every fifth step."""
    mdp = MDP.from_table(JumpGridworld().P, 0.9)
    assert_allclose(policy_evaluation(mdp, np.full((25, 4), 0.25))[:5], [3.3, 8.8, 4.4, 5.3, 1.5], atol=0.05)
    assert solve(mdp).V[1] == pytest.approx(10 / (1 - 0.9**5), abs=1e-8)
    assert_allclose(solve(mdp).V[:5], [22.0, 24.4, 22.0, 19.4, 17.5], atol=0.05)


@each_solver
@pytest.mark.parametrize("p", [0.25, 0.4, 0.5, 0.55])
def test_gambler(solve, p):
    """Bold play is optimal with an unfair coin, and staking 1 with a favourable one."""
    mdp = MDP.from_table(Gambler(p).P, 1)
    plan = solve(mdp)
    if p > 0.5:
        V_star = (1 - ((1 - p) / p) ** np.arange(101)) / (1 - ((1 - p) / p) ** 100)
        V_star[100] = 0
    else:
        V_star = policy_evaluation(mdp, np.full(101, 49))
        assert_allclose(V_star[[25, 50, 75]], [p * p, p, p + (1 - p) * p])
    assert_solved(mdp, plan, V_star)


@each_solver
@pytest.mark.parametrize("gamma", [0.9, 0.99, 1])
def test_cliff(solve, gamma):
    """The table lets the agent walk on from the goal, which must not count."""
    mdp = toy("CliffWalking-v1", gamma)
    V = solve(mdp).V
    steps = [*(14 - np.add.outer(range(3), range(12)).ravel()), 13]
    assert_allclose(V[:37], [-sum(gamma**k for k in range(n)) for n in steps], atol=1e-8)
    assert_allclose(action_values(mdp, V)[36], np.array([-1, -100, -1, -1]) + gamma * V[[24, 36, 36, 36]])


# From QuantEcon's policy iteration, checked by a linear program.
LAKE_VALUES = {
    0.9: [
        *[0.068890904889, 0.061414571509, 0.074409761966, 0.055807321475],
        *[0.091854539852, 0, 0.112208206412, 0],
        *[0.145436354766, 0.247496954601, 0.299617592739, 0],
        *[0, 0.379935901166, 0.639020148119, 0],
    ],
    0.99: [
        *[0.542025932000, 0.498803187229, 0.470695690556, 0.456851699658],
        *[0.558450960243, 0, 0.358348071983, 0],
        *[0.591798744856, 0.643079824768, 0.615207557877, 0],
        *[0, 0.741720438989, 0.862837430149, 0],
    ],
    1: np.array([14, 14, 14, 14, 14, 0, 9, 0, 14, 14, 13, 0, 0, 15, 16, 0]) / 17,
}


@each_solver
@pytest.mark.parametrize("gamma", LAKE_VALUES)
def test_small_lake(solve, gamma):
    mdp = toy("FrozenLake-v1", gamma)
    assert_solved(mdp, solve(mdp), LAKE_VALUES[gamma])


@pytest.mark.parametrize("slippery", [True, False])
def test_greedy_policy_does_not_circle_without_discount(slippery):
    mdp = toy("FrozenLake8x8-v1", 1, is_slippery=slippery)
    V = solve_mdp(mdp).V
    assert V[0] == pytest.approx(1)
    assert_allclose(policy_evaluation(mdp, greedy_policy(mdp, V)), V, atol=1e-9)


@pytest.mark.parametrize(
    "shape",
    [
        {"S": 1, "A": 3, "K": 1},
        {"S": 12, "A": 3, "K": 12},
        {"S": 150, "A": 4, "K": 100},
        {"S": 300, "A": 40, "K": 1},
        {"S": 300, "A": 4, "K": 3},
        {"S": 400, "A": 3, "K": 3, "reach": 2},
        {"S": 2500, "A": 2, "K": 3, "reach": 20},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("gamma", "episodic"), [(0, True), (0.6, False), (0.95, True), (0.999, False), (0.999, True)]
)
def test_against_quantecon(shape, gamma, episodic):
    from quantecon.markov import DiscreteDP

    mdp = random_mdp(np.random.default_rng(7), gamma=gamma, episodic=episodic, **shape)
    s, a = np.nonzero(mdp.available)
    # The last state is terminal, so a step that ends the episode may as well go there.
    last = sparse.eye(1, mdp.n_states, k=mdp.n_states - 1)
    P = sparse.csr_matrix(mdp.P)[s * mdp.n_actions + a] + sparse.csr_matrix(mdp.ending[s, a, None]) @ last
    V_star = DiscreteDP(mdp.R[s, a], P.tocsr(), gamma, s, a).solve("policy_iteration").v
    for solve in SOLVERS if gamma < 0.99 else [policy_iteration, solve_mdp]:
        assert_solved(mdp, solve(mdp), V_star)


@pytest.mark.parametrize(("ice", "gamma"), [(0.95, 0.99), (0.9, 0.9999)])
def test_large_lake(ice, gamma):
    mdp = lake(72, ice, gamma)
    plan = solve_mdp(mdp)
    assert plan.error_bound <= 1e-8
    assert_solved(mdp, plan, policy_iteration(mdp, plan.policy).V)


@pytest.mark.parametrize("step_reward", [-1, 0])
def test_value_crosses_a_large_grid_in_few_iterations(step_reward):
    """The far corner is 158 steps from the goal, whether the steps cost or the goal pays."""
    grid = MDP.from_table(Gridworld(80, 80, terminal=[0]).P, 0.99)
    mdp = MDP(grid.P, grid.R if step_reward else grid.ending, 0.99, terminal=[0], ending=grid.ending)
    plan = solve_mdp(mdp)
    assert plan.V[-1] == pytest.approx(-100 * (1 - 0.99**158) if step_reward else 0.99**157, abs=1e-8)
    assert plan.iterations < 20


@pytest.mark.parametrize("gamma", [0.9999, 1])
@pytest.mark.parametrize("solve", [policy_iteration, solve_mdp])
def test_long_episodes_in_a_large_random_graph(solve, gamma):
    """Its sweeps converge slowly, and its factors would be dense."""
    mdp = random_mdp(np.random.default_rng(0), 5000, 1, 5, gamma, episodic=True)
    V_star = np.append(np.random.default_rng(1).normal(size=4999), 0)
    R = V_star[:, None] - gamma * (mdp.P @ V_star)[:, None]
    mdp = MDP(mdp.P, R, gamma, ending=mdp.ending)
    assert_solved(mdp, solve(mdp), V_star)


@pytest.mark.parametrize("ice", [0.8, 0.95])
def test_large_lake_without_discount(ice):
    mdp = lake(30, ice, 1)
    plan = solve_mdp(mdp)
    assert_solved(mdp, plan, policy_iteration(mdp).V)
    assert (solve_mdp(lake(30, ice, 0.99999)).V <= plan.V + 1e-8).all()


@pytest.mark.parametrize("solve", [value_iteration, solve_mdp])
@pytest.mark.parametrize("tolerance", [1, 1e-2, 1e-5])
def test_loose_tolerances_are_met(solve, tolerance):
    mdp = random_mdp(np.random.default_rng(0), 500, 3, 2, 0.97)
    plan = solve(mdp, tolerance=tolerance)
    assert abs(plan.V - policy_iteration(mdp).V).max() <= plan.error_bound <= tolerance


@each_solver
def test_huge_rewards_get_what_floating_point_allows(solve):
    small = random_mdp(np.random.default_rng(0), 200, 3, 3, 0.9)
    plan = solve(MDP(small.P, 1e12 * small.R, 0.9))
    assert_allclose(plan.V, 1e12 * policy_iteration(small).V, rtol=0, atol=2 * plan.error_bound)
    assert 1e-8 < plan.error_bound < 10


@pytest.mark.parametrize("gamma", [0.9, 0.999999])
def test_policy_iteration_ends_when_everything_ties(gamma):
    P = np.random.default_rng(0).dirichlet(np.full(40, 0.05), (40, 6))
    plan = policy_iteration(MDP(P, np.full((40, 6), 0.1), gamma))
    assert plan.iterations == 1
    assert_allclose(plan.V, 0.1 / (1 - gamma))


@st.composite
def tables(draw, rewards):
    """Tiny MDPs, full of ties and of loops."""
    S = draw(st.integers(1, 4))
    step = st.tuples(st.integers(0, S - 1), st.sampled_from(rewards), st.sampled_from([False] * 3 + [True]))
    steps = st.lists(step, min_size=1, max_size=2).map(lambda all_: [(1 / len(all_), *one) for one in all_])
    return {s: {a: draw(steps) for a in range(2)} for s in range(S)}


def values_of_all_policies(mdp):
    for policy in itertools.product(range(2), repeat=mdp.n_states):
        try:
            yield policy_evaluation(mdp, policy)
        except ValueError:
            continue


@settings(derandomize=True, deadline=None, max_examples=70)
@given(tables([-1, 0, 0, 0, 1]), st.sampled_from([0.5, 1, 1]))
def test_no_policy_does_better(table, gamma):
    mdp = MDP.from_table(table, gamma)
    values = list(values_of_all_policies(mdp))
    # Without discount there may be no finite optimum: then the best values are not a fixed point.
    V_star = np.max(values, axis=0) if values else None
    finite = values and np.allclose(action_values(mdp, V_star).max(axis=1), V_star)
    for solve in SOLVERS:
        if finite:
            assert_solved(mdp, solve(mdp), V_star)
        else:
            with pytest.raises(ValueError, match="gamma"):
                solve(mdp)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(tables([-1, 0, 2]), st.floats(0, 1))
def test_iterative_and_exact_evaluation_agree(table, p):
    mdp, policy = MDP.from_table(table, 0.8), np.tile([p, 1 - p], (len(table), 1))
    V = policy_evaluation(mdp, policy)
    assert_allclose(iterative_policy_evaluation(mdp, policy).V, V, atol=1e-8)
    assert_allclose(evaluation_sweep(mdp, policy, V), V, atol=1e-12)


def test_resting_beats_paying_to_leave():
    mdp = MDP.from_table({0: {0: [(1, 0, -1, True)], 1: [(1, 0, 0, False)]}}, 1)
    for plan in (solve_mdp(mdp), policy_iteration(mdp), policy_iteration(mdp, [0])):
        assert (plan.V[0], plan.policy[0]) == (0, 1)


@each_solver
def test_a_loan_is_no_gain(solve):
    """Sweeps from zero would wait, take the loan in the last step, and value state 0 at 1."""
    table = {0: {0: [(1, 0, 0, False)], 1: [(1, 1, 1, False)]}, 1: {0: [(1, 1, -2, True)]}}
    assert_allclose(solve(MDP.from_table(table, 1)).V, [0, -2])


def test_failures_are_named():
    mdp = MDP.from_table(Gridworld().P, 1)
    for evaluate in (policy_evaluation, iterative_policy_evaluation):
        with pytest.raises(ValueError, match=naming("gamma = 1", "state 4")):
            evaluate(mdp, [0] * 16)
    for policy in ([0] * 15, [4] * 16, [-1] * 16, [0.0] * 16, 2 * UNIFORM, np.nan * UNIFORM):
        with pytest.raises(ValueError, match=naming("policy", "actions", "probabilities")):
            policy_evaluation(mdp, policy)
    with pytest.raises(ValueError, match=naming("forbidden", "state 0")):
        policy_evaluation(MDP(np.ones((1, 2, 1)), [[1, -np.inf]], 0.5), [1])
    with pytest.raises(ValueError, match=naming("iteration", "probabilities")):
        policy_iteration(mdp, UNIFORM)
    with pytest.raises(ValueError, match=naming("V", 16)):
        action_values(mdp, [0, 0])
    with pytest.raises(ValueError, match=naming("tolerance", "positive")):
        solve_mdp(mdp, tolerance=0)


def test_running_out_of_iterations_raises():
    mdp = toy("FrozenLake8x8-v1", 0.99)
    for run in (
        lambda: value_iteration(mdp, max_sweeps=5),
        lambda: policy_iteration(mdp, max_iterations=1),
        lambda: solve_mdp(mdp, max_iterations=1),
        lambda: iterative_policy_evaluation(mdp, [1] * 64, max_sweeps=5),
    ):
        with pytest.raises(ConvergenceError):
            run()


@each_solver
def test_long_episodes_cost_no_accuracy(solve):
    """A fair walk from the middle takes 250,000 steps, and leaves on the right with probability s / 1000."""
    walk = RandomWalk(999)
    plan = solve(MDP.from_table(walk.P, 1))
    assert abs(plan.V - walk.true_values).max() < 1e-14
    assert plan.error_bound < 1e-8


def test_a_lake_with_few_holes_meets_the_tolerance_without_discount():
    assert solve_mdp(lake(80, 0.95, 1), tolerance=1e-9).error_bound <= 1e-9


def test_exploring_along_the_edge_of_the_cliff():
    """Example 6.6: the shortest path returns -13, but far less if a tenth of the actions are random."""
    mdp = toy("CliffWalking-v1", 1)
    best = action_values(mdp, solve_mdp(mdp).V).round(9).argmax(axis=1)
    assert policy_evaluation(mdp, 0.025 + 0.9 * np.eye(4)[best])[36] == pytest.approx(-45.80332225)


@pytest.mark.parametrize("solve", [policy_iteration, value_iteration, solve_mdp])
@pytest.mark.parametrize(
    ("P", "R", "fault"),
    [
        ([[[1]]], [[1]], "grow"),
        ([[[1], [1]]], [[-1, 1]], "grow"),
        ([[[1]]], [[-1]], "never"),
        ([[[0, 1]], [[1, 0]]], [[2], [-1]], "grow"),
        ([[[0, 1]], [[1, 0]]], [[1], [-1]], "never"),
    ],
)
def test_endless_rewards_are_told_from_growing_ones(solve, P, R, fault):
    with pytest.raises(ValueError, match=fault):
        solve(MDP(P, R, 1))
