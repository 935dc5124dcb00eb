import numpy as np
from dp_reformulations import evaluate_policy, fitted_dp, lookahead, robust_dp, sampled_dp, stationary_dp

from grader import mistake


def outcomes(model, x, u, k, J_next):
    """(probability, cost) for each disturbance."""
    return [(p, model.g(x, u, w, k) + J_next[model.f(x, u, w, k)]) for w, p in model.P(x, u, k).items()]


def mean(pairs):
    return sum(p * cost for p, cost in pairs)


def backwards(model, summarise):
    """The DP algorithm, with `summarise(outcomes)` as the cost of an action."""
    J, mu = [{x: model.gN(x) for x in model.S(model.N)}], []
    for k in reversed(range(model.N)):
        Q = {x: {u: summarise(outcomes(model, x, u, k, J[0])) for u in model.A(x, k)} for x in model.S(k)}
        J.insert(0, {x: min(Q[x].values()) for x in Q})
        mu.insert(0, {x: min(Q[x], key=Q[x].get) for x in Q})
    return J, mu


def sweep_until(model, gamma, settled):
    J = dict.fromkeys(model.S(0), 0.0)
    while True:
        discounted = {x: gamma * J[x] for x in J}
        Q = {x: {u: mean(outcomes(model, x, u, 0, discounted)) for u in model.A(x, 0)} for x in J}
        old, J = J, {x: min(Q[x].values()) for x in J}
        if settled([J[x] - old[x] for x in J]):
            return J, {x: min(Q[x], key=Q[x].get) for x in J}


@mistake(
    "evaluation",
    replaces="evaluate_policy",
    hint="You still minimise over the actions. Take the policy's action.",
)
def still_minimises(model, policy):
    return backwards(model, mean)[0]


@mistake(
    "evaluation", replaces="evaluate_policy", hint="Your J_N is zero. It is the terminal cost, model.gN(x)."
)
def no_terminal_cost(model, policy):
    J = [dict.fromkeys(model.S(model.N), 0.0)]
    for k in reversed(range(model.N)):
        J.insert(0, {x: mean(outcomes(model, x, policy(x, k), k, J[0])) for x in model.S(k)})
    return J


@mistake(
    "evaluation",
    replaces="evaluate_policy",
    hint="Your list runs from the last stage to the first. J[0] is stage 0.",
)
def reversed_list(model, policy):
    return evaluate_policy(model, policy)[::-1]


@mistake(
    "stationary",
    replaces="stationary_dp",
    hint="You stop when δ is within the tolerance, but the error can then be γδ/(1 - γ).",
)
def stops_on_the_change(model, gamma, tolerance=1e-6):
    return sweep_until(model, gamma, lambda changes: max(map(abs, changes)) <= tolerance)


@mistake(
    "stationary",
    replaces="stationary_dp",
    hint="You stop while values are still falling. δ is the absolute change.",
)
def signed_change(model, gamma, tolerance=1e-6):
    return sweep_until(model, gamma, lambda changes: gamma * max(changes) / (1 - gamma) <= tolerance)


@mistake(
    "stationary", replaces="stationary_dp", hint="Your γ multiplies the stage cost too. It multiplies only J."
)
def discounts_the_stage_cost(model, gamma, tolerance=1e-6):
    J, mu = stationary_dp(model, gamma, tolerance / gamma)
    return {x: gamma * J[x] for x in J}, mu


@mistake(
    "action_values",
    replaces="action_values",
    hint="You follow u by the worst action. J_{k+1} is the least Q_{k+1}.",
)
def maximises_afterwards(model):
    Q, J = [], {x: model.gN(x) for x in model.S(model.N)}
    for k in reversed(range(model.N)):
        Q.insert(0, {x: {u: mean(outcomes(model, x, u, k, J)) for u in model.A(x, k)} for x in model.S(k)})
        J = {x: max(Q_x.values()) for x, Q_x in Q[0].items()}
    return Q


@mistake(
    "action_values",
    replaces="greedy",
    hint="You take the least action, not the action of least cost: min(d) compares keys.",
)
def least_key(Q_k):
    return {x: min(Q_x) for x, Q_x in Q_k.items()}


@mistake("robust", replaces="robust_dp", hint="Your opponent may pick a disturbance whose probability is 0.")
def impossible_disturbances(model):
    return backwards(model, lambda pairs: max(cost for _, cost in pairs))


@mistake(
    "robust",
    replaces="robust_dp",
    hint="You still multiply by the probabilities. The worst case counts in full.",
)
def weighted_worst_case(model):
    return backwards(model, lambda pairs: max(p * cost for p, cost in pairs if p > 0))


@mistake(
    "robust",
    replaces="robust_dp",
    hint="Your stages share one policy: `mu = [{}] * N` is one dictionary, N times over.",
)
def shared_policy(model):
    J, mu = robust_dp(model)
    return J, [{x: u for mu_k in reversed(mu) for x, u in mu_k.items()}] * model.N


@mistake(
    "sampled",
    replaces="sampled_dp",
    hint="You draw once and reuse that w. Each of the samples needs its own draw.",
)
def one_draw(model, draw, samples):
    return sampled_dp(model, draw, 1)


@mistake("sampled", replaces="sampled_dp", hint="You use the probabilities in model.P. Use only the draws.")
def peeks_at_the_probabilities(model, draw, samples):
    return backwards(model, mean)


def fit_with(model, features, states, final_cost, next_cost):
    theta = {}
    for k in reversed(range(model.N)):
        J = {y: final_cost(y) if k + 1 == model.N else next_cost(y, theta[k + 1]) for y in model.S(k + 1)}
        targets = [min(mean(outcomes(model, x, u, k, J)) for u in model.A(x, k)) for x in states[k]]
        theta[k] = np.linalg.lstsq(np.array([features(x) for x in states[k]]), targets)[0]
    return [theta[k] for k in range(model.N)]


@mistake("fitted", replaces="fitted_dp", hint="Your last stage's targets leave out the terminal cost.")
def fitted_without_terminal_cost(model, features, states):
    return fit_with(model, features, states, lambda y: 0.0, lambda y, weights: features(y) @ weights)


@mistake(
    "fitted",
    replaces="fitted_dp",
    hint="Every stage's targets use gN. Before the last, use the weights of stage k + 1.",
)
def always_the_terminal_cost(model, features, states):
    return fit_with(model, features, states, model.gN, lambda y, weights: model.gN(y))


@mistake(
    "fitted",
    replaces="fitted_dp",
    hint="Your list runs from the last stage to the first. theta[0] is stage 0.",
)
def reversed_weights(model, features, states):
    return fitted_dp(model, features, states)[::-1]


@mistake("lookahead", replaces="lookahead", hint="You plan d + 1 stages. The first action is one of the d.")
def one_stage_too_deep(model, x, k, d, estimate):
    return lookahead(model, x, k, d + 1, estimate)


@mistake("lookahead", replaces="lookahead", hint="You end the plan with 0, and never use the estimate.")
def ignores_the_estimate(model, x, k, d, estimate):
    return lookahead(model, x, k, d, lambda y, j: 0.0)


@mistake(
    "lookahead",
    replaces="lookahead",
    hint="You give the estimate the stage where the plan starts. It needs k + d.",
)
def estimate_at_the_first_stage(model, x, k, d, estimate):
    return lookahead(model, x, k, d, lambda y, j: estimate(y, k))


@mistake(
    "guarantee",
    replaces="guaranteed_cost",
    hint="You expect to arrive despite the slips. However rare they are, the opponent picks them.",
)
def ignores_the_slip(distance, slip, step_cost, N):
    return distance * step_cost - 1 if distance <= N else N * step_cost


@mistake(
    "guarantee",
    replaces="guaranteed_cost",
    hint="You expect never to arrive, even when slip is 0. The opponent picks only what is possible.",
)
def never_arrives(distance, slip, step_cost, N):
    return N * step_cost


@mistake(
    "hunch",
    replaces="hunch",
    hint="Your estimates are above 0, the cost of losing. So Pacman runs into the ghost to end his misery.",
)
def worse_than_losing(distances):
    return 20 * len(distances) + distances[0]


@mistake(
    "hunch",
    replaces="hunch",
    hint="Eating makes the nearest pellet further away, so Pacman waits beside it. Fewer pellets must pay.",
)
def afraid_to_eat(distances):
    return -1 + 0.01 * distances[0]
