import numpy as np
import pytest
from numpy.testing import assert_array_equal
from test_public import assert_close, switching_risk

import grader
from grader import Goal, assert_meets, inplace, lend, once
from irlc.models.mdp import MDP
from irlc.problems.gambler import Gambler
from irlc.rl.bellman import action_values
from irlc.rl.planning import policy_evaluation, policy_iteration


def random_table(rng, S=7, A=3, ending=True, mean_reward=0.0, repeats=True):
    """With `repeats`, an action's outcomes share next states. With `ending`, one of them ends the episode."""
    p, r = rng.dirichlet([3, 3, 3, 3], (S, A)), rng.normal(mean_reward, size=(S, A, 4))
    to = np.tile(rng.integers(S, size=(S, A, 2)), 2) if repeats else rng.random((S, A, S)).argsort()[..., :4]
    ends = rng.permuted(np.tile([False, False, False, ending], (S, A, 1)), axis=2)
    p, to, r, ends = (column.tolist() for column in (p, to, r, ends))
    return {
        s: {a: list(zip(p[s][a], to[s][a], r[s][a], ends[s][a], strict=True)) for a in range(A)}
        for s in range(S)
    }


def corridor(rng, S=8):
    """Quitting pays a little and the far end a lot, and each improvement learns of that one state earlier."""
    prize = rng.uniform(50, 100)
    return {
        s: {
            0: [(1.0, s, rng.uniform(1, 1.05), True)],
            1: [(1.0, s, prize, True) if s == S - 1 else (1.0, s + 1, -0.1, False)],
        }
        for s in range(S)
    }


def choices(rewards):
    """In state s, action a earns rewards[s][a] and ends the episode."""
    return {s: {a: [(1.0, s, float(r), True)] for a, r in enumerate(row)} for s, row in enumerate(rewards)}


@once
def mdp_of(P, gamma):
    return MDP.from_table(P, gamma)


@once
def policy_values(P, policy, gamma):
    return policy_evaluation(mdp_of(P, gamma), policy)


def evaluate(mdp, policy):
    """The values of a student's policy. Without discount it may never end, which takes the slower solver."""
    policy = np.asarray(policy, dtype=int)
    if mdp.gamma == 1:
        return policy_evaluation(mdp, policy)
    states = np.arange(mdp.n_states)
    P_pi = mdp.P[mdp.n_actions * states + policy]
    return np.linalg.solve(np.eye(mdp.n_states) - mdp.gamma * P_pi, mdp.R[states, policy])


def lend_helpers(student, P, *names):
    """Replace earlier questions' functions by correct ones, so that an error there costs nothing here."""
    known = {}

    def mdp(table, gamma):
        if table != P:
            return MDP.from_table(table, gamma)
        if gamma not in known:
            known[gamma] = mdp_of(P, gamma)
        return known[gamma]

    def improve_policy(P, policy, V, gamma, tol=1e-9):
        Q, policy = action_values(mdp(P, gamma), V), np.asarray(policy, dtype=int)
        return np.where(Q.max(axis=1) - Q[np.arange(len(Q)), policy] > tol, Q.argmax(axis=1), policy)

    helpers = {
        "action_values": lambda P, V, gamma: action_values(mdp(P, gamma), V),
        "optimality_sweep": lambda P, V, gamma: action_values(mdp(P, gamma), V).max(axis=1),
        "evaluate_policy": lambda P, policy, gamma: evaluate(mdp(P, gamma), policy),
        "improve_policy": improve_policy,
    }
    lend(student, **{name: helpers[name] for name in names})


def with_integer_rewards(P):
    return {s: {a: [(p, to, round(3 * r), ends) for p, to, r, ends in P[s][a]] for a in P[s]} for s in P}


@once
def optimal_values(P, gamma):
    return policy_iteration(mdp_of(P, gamma)).V


def values_of(Q, policy):
    """Q(s, policy[s]) for each s."""
    assert np.shape(policy) == (len(Q),), "A policy has one action for each state."
    assert np.isin(policy, range(Q.shape[1])).all(), "A policy holds actions."
    return Q[np.arange(len(Q)), np.asarray(policy, dtype=int)]


@pytest.mark.question("lookahead")
@pytest.mark.parametrize(("S", "A"), [(6, 3), (1, 5)])
@pytest.mark.weight(2)
def test_action_values_without_ends(student, rng, S, A):
    """Action values in a random MDP whose episodes never end."""
    P, V, gamma = random_table(rng, S, A, ending=False), rng.normal(size=S), rng.uniform(0.5, 0.9)
    assert_close(student.action_values(P, V, gamma), action_values(mdp_of(P, gamma), V))


@pytest.mark.question("lookahead")
@pytest.mark.parametrize("gamma", [0.7, 1.0])
@pytest.mark.weight(3)
def test_action_values_with_ends(student, rng, gamma):
    """Action values when some outcomes end the episode."""
    P, V = random_table(rng), rng.normal(size=7)
    assert_close(student.action_values(P, V, gamma), action_values(mdp_of(P, gamma), V))


@pytest.mark.question("lookahead")
def test_action_values_of_integers(student, rng):
    """Rewards and values that are integers."""
    P, V = with_integer_rewards(random_table(rng, 3, 2, ending=False)), rng.integers(-5, 5, size=3)
    assert_close(student.action_values(P, V, 0.7), action_values(mdp_of(P, 0.7), V))


@pytest.mark.question("lookahead")
@pytest.mark.hint("Later questions need Q in double precision.")
def test_precise_action_values(student, rng):
    """Action values to 11 decimals."""
    P, V = random_table(rng, 3, 2, ending=False), rng.normal(size=3)
    expected = action_values(mdp_of(P, 0.7), V)
    grader.assert_close(student.action_values(P, V, 0.7), expected, rtol=0, atol=1e-11)


@pytest.mark.question("sweeps")
@pytest.mark.parametrize(("S", "A"), [(7, 3), (4, 4)])
@pytest.mark.weight(3)
def test_evaluation_sweep(student, rng, S, A):
    """One evaluation sweep of a random policy, from the same old values for every state."""
    P, V, pi = random_table(rng, S, A), rng.normal(size=S), rng.dirichlet(np.ones(A), S)
    lend_helpers(student, P, "action_values")
    expected = (pi * action_values(mdp_of(P, 0.9), V)).sum(axis=1)
    assert_close(student.evaluation_sweep(P, pi, V, 0.9), expected)


@pytest.mark.question("sweeps")
@pytest.mark.parametrize(("S", "A", "mean_reward"), [(7, 3, -5), (4, 4, 1)])
@pytest.mark.weight(3)
def test_optimality_sweep(student, rng, S, A, mean_reward):
    """One optimality sweep, from the same old values for every state."""
    P, V = random_table(rng, S, A, mean_reward=mean_reward), rng.normal(size=S)
    lend_helpers(student, P, "action_values")
    expected = action_values(mdp_of(P, 0.8), V).max(axis=1)
    assert_close(student.optimality_sweep(P, V, 0.8), expected)


@pytest.mark.question("sweeps")
def test_sweeps_change_nothing(student, rng):
    """Both sweeps leave V unchanged."""
    P, V = random_table(rng, 3, 2), rng.normal(size=3)
    lend_helpers(student, P, "action_values")
    given = V.copy()
    assert np.shape(student.evaluation_sweep(P, np.full((3, 2), 0.5), inplace(given), 0.9)) == (3,)
    assert np.shape(student.optimality_sweep(P, inplace(given), 0.9)) == (3,)
    assert_array_equal(given, V, "Return a new array, and leave V unchanged.")


@pytest.mark.question("sweeps")
def test_sweeps_of_integers(student, rng):
    """Both sweeps, from values and probabilities that are integers."""
    P, V, pi = random_table(rng, 3, 2), rng.integers(-5, 5, size=3), np.array([[1, 0], [0, 1], [0, 1]])
    lend_helpers(student, P, "action_values")
    Q = action_values(mdp_of(P, 0.8), V)
    assert_close(student.evaluation_sweep(P, pi, V.copy(), 0.8), (pi * Q).sum(axis=1))
    assert_close(student.optimality_sweep(P, V.copy(), 0.8), Q.max(axis=1))


@pytest.mark.question("evaluation")
@pytest.mark.parametrize("ending", [False, True])
@pytest.mark.weight(3)
def test_policy_chain(student, rng, ending):
    """The matrix and rewards of a random policy, without and with steps that end the episode."""
    P, policy = random_table(rng, ending=ending, repeats=False), rng.integers(3, size=7)
    mdp = mdp_of(P, 1)
    P_pi, r_pi = student.policy_chain(P, policy)
    assert_close(P_pi, mdp.P[3 * np.arange(7) + policy])
    assert_close(r_pi, values_of(mdp.R, policy))


@pytest.mark.question("evaluation")
@pytest.mark.parametrize(("gamma", "ending"), [(0.99, False), (0.7, True), (1.0, True)])
@pytest.mark.weight(3)
def test_evaluate_policy(student, rng, gamma, ending):
    """The exact values of a random policy, with and without discount."""
    P, policy = random_table(rng, ending=ending, repeats=False), rng.integers(3, size=7)
    assert_close(student.evaluate_policy(P, policy, gamma), policy_values(P, policy, gamma))


@pytest.mark.question("evaluation")
@pytest.mark.weight(4)
def test_repeated_next_states(student, rng):
    """The matrix and the values when several outcomes lead to the same state."""
    P, policy = random_table(rng, ending=False), rng.integers(3, size=7)
    mdp = mdp_of(P, 0.9)
    assert_close(student.policy_chain(P, policy)[0], mdp.P[3 * np.arange(7) + policy])
    assert_close(student.evaluate_policy(P, policy, 0.9), policy_values(P, policy, 0.9))


@pytest.mark.question("evaluation")
def test_evaluation_of_integers(student, rng):
    """Rewards and a γ = 1 that are integers."""
    P, policy = with_integer_rewards(random_table(rng, 4, repeats=False)), rng.integers(3, size=4)
    assert_close(student.evaluate_policy(P, policy, 1), policy_values(P, policy, 1))


@pytest.mark.question("evaluation")
@pytest.mark.hint("Solve the linear system, in double precision. Sweeps only come close.")
def test_precise_values(student, rng):
    """A policy's values to 11 decimals."""
    P, policy = random_table(rng, 4, ending=False, repeats=False), rng.integers(3, size=4)
    expected = policy_values(P, policy, 0.8)
    grader.assert_close(student.evaluate_policy(P, policy, 0.8), expected, rtol=0, atol=1e-11)


@pytest.mark.question("evaluation")
@pytest.mark.weight(4)
@pytest.mark.hint("Solve the linear system. With so little discount, sweeps would take hours.")
def test_hardly_any_discount(student, rng):
    """The values of two states that lead to each other, with a γ very close to 1."""
    (first, second), gamma = rng.uniform(1, 5, size=2).tolist(), 1 - 1e-9
    P = {0: {0: [(1.0, 1, first, False)]}, 1: {0: [(1.0, 0, second, False)]}}
    expected = np.array([first + gamma * second, second + gamma * first]) / (1 - gamma**2)
    assert_close(student.evaluate_policy(P, np.zeros(2, dtype=int), gamma), expected)


@pytest.mark.question("improvement")
@pytest.mark.parametrize("mean_reward", [-5, 1])
@pytest.mark.weight(2)
def test_improvement_is_greedy(student, rng, mean_reward):
    """The new policy is greedy."""
    P, V = random_table(rng, 12, 4, mean_reward=mean_reward), rng.normal(0, 3, size=12)
    Q = action_values(mdp_of(P, 0.6), V)
    policy = Q.argmin(axis=1)
    lend_helpers(student, P, "action_values")
    assert_close(values_of(Q, student.improve_policy(P, policy, V, 0.6)), Q.max(axis=1))


@pytest.mark.question("improvement")
def test_improvement_changes_nothing(student, rng):
    """With values that are integers and gains that are fractions, the old policy is left unchanged."""
    P, policy = choices(rng.integers(1, 9, size=(3, 1)) + np.array([0.25, 0.5])), np.zeros(3, dtype=int)
    lend_helpers(student, P, "action_values")
    assert_close(student.improve_policy(P, inplace(policy), np.zeros(3, dtype=int), 0.9), [1, 1, 1])
    assert_array_equal(policy, [0, 0, 0], "Return a new array, and leave the policy unchanged.")


@pytest.mark.question("improvement")
@pytest.mark.weight(3)
def test_ties_keep_the_action(student, rng):
    """An action that is best but for rounding is kept, and a bad one is not."""
    rewards = 1 + rng.choice([0, 1e-12], size=(12, 4))
    rewards[:, 3] = 0
    P, policy = choices(rewards), rng.permutation(np.arange(12) % 4)
    lend_helpers(student, P, "action_values")
    improved = student.improve_policy(P, policy, np.zeros(12), 0.9)
    assert_close(values_of(rewards, improved), np.ones(12))
    assert_close(np.asarray(improved)[policy < 3], policy[policy < 3])


@pytest.mark.question("improvement")
@pytest.mark.weight(2)
def test_given_tolerance(student, rng):
    """Only a gain above the given tolerance changes an action, and then to the very best."""
    gains = np.array([0.25, 0.5, 0.75, 3.0])
    rewards = rng.integers(-9, 9, size=(4, 1)) + np.column_stack([0 * gains, gains - 0.125, gains])
    P = choices(rewards)
    lend_helpers(student, P, "action_values")
    assert_close(student.improve_policy(P, np.zeros(4, dtype=int), np.zeros(4), 0.9, 0.5), [0, 0, 2, 2])


def check_policy_iteration(student, P, start, gamma):
    mdp, V_star = mdp_of(P, gamma), optimal_values(P, gamma)
    lend_helpers(student, P, "action_values", "evaluate_policy", "improve_policy")
    policy, V = student.policy_iteration(P, start, gamma)
    assert_close(V, V_star)
    values_of(mdp.R, policy)
    assert_close(policy_values(P, np.asarray(policy, dtype=int), gamma), V_star)


@pytest.mark.question("policy_iteration")
@pytest.mark.weight(3)
def test_random_policy_iteration(student, rng):
    """An optimal policy and its values in a random MDP."""
    check_policy_iteration(student, random_table(rng, 12, ending=False), rng.integers(3, size=12), 0.95)


@pytest.mark.question("policy_iteration")
@pytest.mark.weight(3)
def test_many_improvements(student, rng):
    """A corridor that needs many improvements, each of a single state."""
    check_policy_iteration(student, corridor(rng, 14), np.zeros(14, dtype=int), 0.9)


@pytest.mark.question("policy_iteration")
@pytest.mark.weight(2)
@pytest.mark.hint("With γ = 1, start from the given policy: another one may never end its episodes.")
def test_undiscounted_ties(student, rng):
    """Without discount, standing still ties with the best action but earns nothing."""
    P = {s: {0: [(1.0, s, 0.0, False)], 1: row[0], 2: row[1]} for s, row in corridor(rng).items()}
    check_policy_iteration(student, P, np.ones(8, dtype=int), 1.0)


@pytest.mark.question("policy_iteration")
@pytest.mark.hint("Stop when no action changes. The values may look settled before that.")
def test_tiny_rewards(student, rng):
    """A corridor in which each improvement gains only a few times the tolerance."""
    P = {s: {0: [(1.0, s, 2e-9, True)], 1: [(1.0, s + 1, 0.0, False)]} for s in range(5)}
    P[4][1] = [(1.0, 4, rng.uniform(7e-9, 9e-9), True)]
    lend_helpers(student, P, "action_values", "evaluate_policy", "improve_policy")
    assert_close(student.policy_iteration(P, np.zeros(5, dtype=int), 0.9)[0], np.ones(5))


@once
def value_iterates(P, gamma, n):
    """A row for V = 0, and one for the values after each of n sweeps."""
    mdp, iterates = mdp_of(P, gamma), [np.zeros(len(P))]
    for _ in range(n):
        iterates.append(action_values(mdp, iterates[-1]).max(axis=1))
    return np.array(iterates)


@pytest.mark.question("value_iteration")
@pytest.mark.parametrize(
    ("gamma", "mean_reward", "n", "slack"),
    [
        pytest.param(0.9, 2, 30, 1, marks=pytest.mark.weight(4)),
        pytest.param(0.8, -2, 20, 1, marks=pytest.mark.weight(4)),
        (0.8, 2, 12, 0),
        (0.3, 2, 5, 0),
    ],
)
def test_value_iteration(student, rng, gamma, mean_reward, n, slack):
    """Rising and falling values stop within a sweep of when the bound allows, and others exactly then."""
    P = random_table(rng, 5, ending=False, mean_reward=mean_reward)
    mdp, iterates = mdp_of(P, gamma), value_iterates(P, gamma, n + 1)
    bounds = gamma * np.abs(np.diff(iterates, axis=0)).max(axis=1) / (1 - gamma)
    lend_helpers(student, P, "action_values", "optimality_sweep", "improve_policy")
    # Halfway between the bounds of sweeps n - 1 and n, so that rounding cannot change the count.
    policy, V, sweeps = student.value_iteration(P, gamma, float(bounds[n - 2 : n].mean()))
    assert n - slack <= sweeps <= n + slack
    assert np.shape(V) == (5,), "V has a value for each state."
    assert_close(V, min(iterates[n - slack : n + slack + 1], key=lambda iterate: abs(iterate - V).max()))
    Q = action_values(mdp, V)
    assert_close(values_of(Q, policy), Q.max(axis=1))


@pytest.mark.question("value_iteration")
def test_bound_equals_epsilon(student, rng):
    """A bound that equals ε is enough. With γ = 0.5 and a reward of 1 for ever, nothing is rounded."""
    P, n = {0: {0: [(1.0, 0, 1, False)]}}, int(rng.integers(3, 9))
    lend_helpers(student, P, "action_values", "optimality_sweep", "improve_policy")
    assert student.value_iteration(P, 0.5, 2 * 0.5**n)[2] == n


@pytest.mark.question("value_iteration")
def test_many_sweeps(student, rng):
    """With little discount, the values come within ε only after far more than 100 sweeps."""
    r = rng.uniform(1, 1.2)
    P = {0: {0: [(1.0, 0, r, False)]}}
    lend_helpers(student, P, "action_values", "optimality_sweep", "improve_policy")
    grader.assert_close(student.value_iteration(P, 0.97, 0.5)[1], [r / 0.03], atol=0.52)


@pytest.mark.question("value_iteration")
def test_uneven_changes(student, rng):
    """One value falls fast while another rises slowly, and both must come within ε."""
    rewards = np.array([rng.uniform(0.01, 0.02), -rng.uniform(2, 3)])
    P = {s: {0: [(1.0, s, float(r), False)]} for s, r in enumerate(rewards)}
    lend_helpers(student, P, "action_values", "optimality_sweep", "improve_policy")
    grader.assert_close(student.value_iteration(P, 0.6, 0.1)[1], rewards / 0.4, atol=0.101)


@pytest.mark.question("value_iteration")
def test_value_iteration_without_a_future(student, rng):
    """With γ = 0, one sweep is exact."""
    P = random_table(rng, 5)
    lend_helpers(student, P, "action_values", "optimality_sweep", "improve_policy")
    _, V, sweeps = student.value_iteration(P, 0.0, 0.01)
    assert sweeps == 1
    assert_close(V, mdp_of(P, 0).R.max(axis=1))


@pytest.mark.question("value_iteration")
def test_value_iteration_in_a_corridor(student, rng):
    """In a corridor, each sweep changes a single value, and the best action is not the best paid."""
    P = corridor(rng)
    lend_helpers(student, P, "action_values", "optimality_sweep", "improve_policy")
    policy, V, _ = student.value_iteration(P, 0.9, 1e-3)
    assert_close(V, optimal_values(P, 0.9))
    assert_close(policy, np.ones(8))


@pytest.mark.question("value_iteration")
def test_value_iteration_stopped_early(student, rng):
    """With a loose ε, the policy is greedy for the values that are returned, and not for earlier ones."""
    P = corridor(rng)
    prize = P[7][1][0][2]
    lend_helpers(student, P, "action_values", "optimality_sweep", "improve_policy")
    # The bound is 9 prize after one sweep, and below 8.1 prize after two.
    policy, _, _ = student.value_iteration(P, 0.9, 8.5 * prize)
    assert_close(policy, [0, 0, 0, 0, 0, 1, 1, 1])


@once
def optimal_stakes(p_heads, goal):
    """For each capital, the stakes that the solver finds optimal."""
    gambler = Gambler(p_heads, goal)
    mdp = MDP.from_table(gambler.P, 1)
    Q = action_values(mdp, policy_iteration(mdp).V)
    capitals = range(1, goal)
    return {s: {int(gambler.stake(s, a)) for a in np.flatnonzero(Q[s] > Q[s].max() - 1e-9)} for s in capitals}


@pytest.mark.question("stake")
def test_stake(student, rng):
    """Your stakes against the solver's, for a coin that is against her and one that favours her."""
    for p_heads in rng.uniform([0.3, 0.53], [0.47, 0.65]).tolist():
        goal = int(rng.integers(12, 19))
        for capital, stakes in optimal_stakes(p_heads, goal).items():
            assert student.predict_stake(p_heads, capital, goal) in stakes


def check_optimal_actions(student, P, V, gamma, *tol):
    Q = action_values(mdp_of(P, gamma), V)
    expected = [[a for a in range(len(q)) if max(q) - q[a] <= (tol or [1e-9])[0]] for q in Q]
    lend_helpers(student, P, "action_values")
    assert [list(actions) for actions in student.optimal_actions(P, V, gamma, *tol)] == expected


@pytest.mark.question("gambler")
def test_gambler(student, rng):
    """All the gambler's optimal stakes, against the odds."""
    P = Gambler(rng.uniform(0.3, 0.45), goal=16).P
    check_optimal_actions(student, P, optimal_values(P, 1), 1.0)


@pytest.mark.question("gambler")
def test_rounded_ties(student, rng):
    """Actions that differ only by rounding are all optimal."""
    rewards = rng.normal(size=(6, 1)) + rng.permuted(np.tile([0, 1e-12, -1e-12, -1e-6], (6, 1)), axis=1)
    check_optimal_actions(student, choices(rewards), np.zeros(6), 0.9)


@pytest.mark.question("gambler")
def test_wide_tolerance(student, rng):
    """The actions within a given tolerance of the best, in a random MDP."""
    check_optimal_actions(student, random_table(rng, 10, 5), rng.normal(0, 2, size=10), 0.7, 0.5)


@pytest.mark.question("gambler")
def test_no_tolerance(student, rng):
    """With a tolerance of 0, exact ties remain."""
    check_optimal_actions(student, choices(rng.integers(-2, 1, size=(6, 5))), np.zeros(6), 0.9, 0.0)


@pytest.mark.question("rewards")
@pytest.mark.parametrize("detours", [(4, 20), (20, 4)])
def test_rewards(student, rng, detours):
    """The risk at which your robot switches, at two opposite corners of the range and inside it."""
    limits = rng.uniform([0.01, 0.298, 0.02], [0.0101, 0.3, 0.2]).tolist()
    errors = [
        abs(switching_risk(student, detour, max_risk) / max_risk - 1)
        for detour, max_risk in zip([*detours, 2 * int(rng.integers(3, 10))], limits, strict=True)
    ]
    assert_meets(Goal("the error of the switch", 100 * np.max(errors), full=10, zero=50, unit="%"))
