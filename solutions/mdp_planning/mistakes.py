import numpy as np
from mdp_planning import action_values, evaluate_policy, improve_policy, optimality_sweep, policy_chain

from grader import mistake


def each_pair(P, value):
    """The table of Σ value(p, s', r, terminated) over the outcomes."""
    return np.array([[sum(value(*outcome) for outcome in P[s][a]) for a in P[s]] for s in P])


def chain(P, policy, *, add=True, past_end=False, last_reward=True):
    P_pi, r_pi = np.zeros((len(P), len(P))), np.zeros(len(P))
    for s in P:
        for p, s_next, r, terminated in P[s][policy[s]]:
            r_pi[s] += p * r * (last_reward or not terminated)
            if past_end or not terminated:
                P_pi[s, s_next] = p + add * P_pi[s, s_next]
    return P_pi, r_pi


def sweep_until(P, gamma, done):
    V, sweeps = np.zeros(len(P)), 0
    while True:
        V, previous, sweeps = optimality_sweep(P, V, gamma), V, sweeps + 1
        if done(V - previous):
            return action_values(P, V, gamma).argmax(axis=1), V, sweeps


@mistake("lookahead", replaces="action_values", hint="You add γV(s') after the episode has ended.")
def bootstraps_past_the_end(P, V, gamma):
    return each_pair(P, lambda p, s_next, r, ends: p * (r + gamma * V[s_next]))


@mistake(
    "lookahead",
    replaces="action_values",
    hint="You skip the outcomes that end the episode. Their reward still counts.",
)
def drops_the_last_reward(P, V, gamma):
    return each_pair(P, lambda p, s_next, r, ends: 0 if ends else p * (r + gamma * V[s_next]))


@mistake(
    "lookahead",
    replaces="action_values",
    hint="The probability multiplies only part of your term. It must weigh both the reward and γV(s').",
)
def unweighted_reward(P, V, gamma):
    return each_pair(P, lambda p, s_next, r, ends: r if ends else r + p * gamma * V[s_next])


@mistake(
    "lookahead",
    replaces="action_values",
    hint="Your Q takes the type of V, so a V of integers cuts off its decimals. Make Q an array of floats.",
)
def integer_action_values(P, V, gamma):
    return action_values(P, V, gamma).astype(np.asarray(V).dtype)


@mistake(
    "sweeps",
    replaces="optimality_sweep",
    hint="You write into a copy of V, so a V of integers cuts off the new values' decimals. Use floats.",
)
def integer_sweep(P, V, gamma):
    return optimality_sweep(P, V, gamma).astype(np.asarray(V).dtype)


@mistake(
    "sweeps",
    replaces="evaluation_sweep",
    hint="You average the actions equally. Weigh each by its probability pi[s, a].",
)
def ignores_the_policy(P, pi, V, gamma):
    return action_values(P, V, gamma).mean(axis=1)


@mistake(
    "sweeps",
    replaces="evaluation_sweep",
    hint="Later states see values that this sweep has already changed. Compute them all from the old V.",
)
def sweeps_in_place(P, pi, V, gamma):
    V = V.copy()
    for s in P:
        V[s] = pi[s] @ action_values(P, V, gamma)[s]
    return V


@mistake(
    "sweeps",
    replaces="optimality_sweep",
    hint="You take the worst action. This week's numbers are rewards, not costs.",
)
def minimises(P, V, gamma):
    return action_values(P, V, gamma).min(axis=1)


@mistake(
    "evaluation",
    replaces="policy_chain",
    hint="When two outcomes have the same next state, the second overwrites the first. Add them up.",
)
def overwrites_probabilities(P, policy):
    return chain(P, policy, add=False)


@mistake(
    "evaluation",
    replaces="policy_chain",
    hint="You leave the step that ends the episode out of r_π too. Its reward still counts.",
)
def chain_without_last_reward(P, policy):
    return chain(P, policy, last_reward=False)


@mistake(
    "evaluation",
    replaces="policy_chain",
    hint="Your P_π includes the steps that end the episode, so rewards go on after the end.",
)
def chain_past_the_end(P, policy):
    return chain(P, policy, past_end=True)


@mistake(
    "evaluation",
    replaces="evaluate_policy",
    hint="You solve with the transpose of P_π. A row is the present state, and a column the next.",
)
def transposed(P, policy, gamma):
    P_pi, r_pi = policy_chain(P, policy)
    return np.linalg.solve(np.eye(len(P)) - gamma * P_pi.T, r_pi)


@mistake(
    "improvement",
    replaces="improve_policy",
    hint="You always take the argmax. Keep the current action unless another is better by more than tol.",
)
def plain_argmax(P, policy, V, gamma, tol=1e-9):
    return action_values(P, V, gamma).argmax(axis=1)


@mistake(
    "improvement",
    replaces="improve_policy",
    hint="You measure the gain from V(s). Measure it from Q(s, π(s)): V need not be this policy's values.",
)
def gain_over_V(P, policy, V, gamma, tol=1e-9):
    Q = action_values(P, V, gamma)
    return np.where(Q.max(axis=1) - V > tol, Q.argmax(axis=1), policy)


@mistake(
    "policy_iteration",
    replaces="policy_iteration",
    hint="You improve the policy only once. Go on until an improvement changes nothing.",
)
def improves_once(P, policy, gamma):
    policy = improve_policy(P, policy, evaluate_policy(P, policy, gamma), gamma)
    return policy, evaluate_policy(P, policy, gamma)


@mistake(
    "policy_iteration",
    replaces="policy_iteration",
    hint="You stop as soon as one state keeps its action. Stop only when all of them do.",
)
def stops_when_any_is_unchanged(P, policy, gamma):
    while True:
        V = evaluate_policy(P, policy, gamma)
        improved = improve_policy(P, policy, V, gamma)
        if np.any(improved == policy):
            return improved, V
        policy = improved


@mistake(
    "value_iteration",
    replaces="value_iteration",
    hint="You stop when δ ≤ ε. The error can be γ / (1 - γ) times δ: compare that with ε.",
)
def trusts_a_small_change(P, gamma, epsilon):
    return sweep_until(P, gamma, lambda change: abs(change).max() <= epsilon)


@mistake(
    "value_iteration",
    replaces="value_iteration",
    hint="Your δ has no absolute value, so you stop at once when the values fall.",
)
def signed_change(P, gamma, epsilon):
    return sweep_until(P, gamma, lambda change: gamma * change.max() <= epsilon * (1 - gamma))


@mistake(
    "value_iteration",
    replaces="value_iteration",
    hint="You take the largest change, and then its absolute value. Take the absolute values first.",
)
def size_of_the_largest_change(P, gamma, epsilon):
    return sweep_until(P, gamma, lambda change: gamma * abs(change.max()) <= epsilon * (1 - gamma))


@mistake(
    "value_iteration",
    replaces="value_iteration",
    hint="Your bound is δ / (1 - γ), so you sweep for longer than needed. It lacks a factor γ.",
)
def bound_without_gamma(P, gamma, epsilon):
    return sweep_until(P, gamma, lambda change: abs(change).max() <= epsilon * (1 - gamma))


@mistake(
    "gambler",
    replaces="optimal_actions",
    hint="You compare with ==, so rounding hides ties. Accept every action within tol of the best.",
)
def exact_ties_only(P, V, gamma, tol=1e-9):
    return [np.flatnonzero(q == q.max()).tolist() for q in action_values(P, V, gamma)]


@mistake("gambler", replaces="optimal_actions", hint="argmax finds only the first of the best actions.")
def first_best_only(P, V, gamma, tol=1e-9):
    return [[int(q.argmax())] for q in action_values(P, V, gamma)]


@mistake(
    "value_iteration",
    replaces="value_iteration",
    hint="Your policy is greedy for the values before the last sweep. Compute Q again from the final V.",
)
def stale_policy(P, gamma, epsilon):
    V, sweeps = np.zeros(len(P)), 0
    while True:
        Q = action_values(P, V, gamma)
        delta, V, sweeps = np.abs(Q.max(axis=1) - V).max(), Q.max(axis=1), sweeps + 1
        if gamma * delta / (1 - gamma) <= epsilon:
            return Q.argmax(axis=1), V, sweeps


@mistake(
    "stake",
    replaces="predict_stake",
    hint="Small stakes feel safe, but they mean many flips. Against the odds, each flip costs her.",
)
def always_timid(p_heads, capital, goal):
    return 1


@mistake(
    "stake",
    replaces="predict_stake",
    hint="A bold stake leaves it all to a few flips. When the coin favours her, time is on her side.",
)
def always_bold(p_heads, capital, goal):
    return min(capital, goal - capital)


@mistake(
    "stake",
    replaces="predict_stake",
    hint="A big bet on a good coin gains more per flip. But she is in no hurry: only ruin matters.",
)
def bold_on_a_good_coin(p_heads, capital, goal):
    return min(capital, goal - capital) if p_heads > 0.5 else 1


@mistake(
    "rewards",
    replaces="design_rewards",
    hint="Fixed rewards fix the price of a fall. It must depend on the risk that the owner accepts.",
)
def fixed_rewards(detour, max_risk):
    return -1.0, -100.0, 0.0, 0.9999


@mistake(
    "rewards",
    replaces="design_rewards",
    hint="Your robot weighs the fall against one step. Crossing saves it `detour` steps.",
)
def forgets_the_detour(detour, max_risk):
    return -1.0, -1 / max_risk, 0.0, 0.9999


@mistake(
    "rewards",
    replaces="design_rewards",
    hint="Your sum ignores the discount. With γ = 0.9, the late steps of the way round cost far less than 1.",
)
def forgets_the_discount(detour, max_risk):
    return -1.0, -detour / max_risk, 0.0, 0.9
