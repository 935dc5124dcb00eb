import numpy as np
from model_free_control import (
    double_q_episode,
    double_q_target,
    epsilon_greedy,
    greedy_path,
    linear_update,
    predict_ledge,
    q_learning_target,
    run_episode,
    sarsa_episode,
    sarsa_target,
    tolls,
)

from grader import mistake


@mistake("policy", replaces="epsilon_greedy", hint="When actions tie for best, you favour the first of them.")
def first_best(q, epsilon):
    return epsilon / len(q) + (1 - epsilon) * (np.arange(len(q)) == q.argmax())


@mistake(
    "policy",
    replaces="epsilon_greedy",
    hint="You share ε among the other actions only. An exploring step may pick a best action too.",
)
def explores_only_the_others(q, epsilon):
    best = q == q.max()
    if best.all():
        return epsilon_greedy(q, epsilon)
    return np.where(best, (1 - epsilon) / best.sum(), epsilon / (~best).sum())


@mistake("policy", replaces="sample_action", hint="You draw from NumPy's global generator. Draw from `rng`.")
def global_generator(q, epsilon, rng):
    return np.random.choice(len(q), p=epsilon_greedy(q, epsilon))  # noqa: NPY002


@mistake(
    "targets", replaces="sarsa_target", hint="Your Sarsa target adds γQ(s', a') after the episode has ended."
)
def bootstraps_past_the_end(r, q_next, a_next, terminated, gamma):
    return r + gamma * q_next[a_next]


@mistake(
    "targets",
    replaces="expected_sarsa_target",
    hint="Your expectation weights all actions alike. Weight them by the ε-greedy probabilities.",
)
def plain_mean(r, q_next, epsilon, terminated, gamma):
    return r if terminated else r + gamma * q_next.mean()


@mistake(
    "targets",
    replaces="q_learning_target",
    hint="Your Q-learning target uses the best action's number (argmax) where it needs its value (max).",
)
def argmax_for_max(r, q_next, terminated, gamma):
    return r if terminated else r + gamma * q_next.argmax()


def play(env, values, choose, update, early, late, flag=lambda terminated, truncated: terminated):
    """An episode that chooses a' before the update, after it, or both."""
    s, total = env.reset()[0], 0.0
    a = choose(values(s))
    while True:
        s_next, r, terminated, truncated, _ = env.step(a)
        a_next = choose(values(s_next)) if early else None
        update(s, a, r, s_next, a_next, flag(terminated, truncated))
        total += r
        if terminated or truncated:
            return total
        s, a = s_next, choose(values(s_next)) if late else a_next


@mistake(
    "loop",
    replaces="run_episode",
    hint="On-policy, you choose a' for the update and then choose again. Take the one that the update got.",
)
def chooses_twice(env, values, choose, update, on_policy):
    return play(env, values, choose, update, early=on_policy, late=True)


@mistake(
    "loop",
    replaces="run_episode",
    hint="You always choose the next action before the update. Unless `on_policy`, choose it afterwards.",
)
def always_chooses_early(env, values, choose, update, on_policy):
    return play(env, values, choose, update, early=True, late=False)


@mistake(
    "loop",
    replaces="run_episode",
    hint="You tell `update` that a time limit is a terminal state. Stop there, but pass only `terminated`.",
)
def done_for_terminated(env, values, choose, update, on_policy):
    return play(env, values, choose, update, early=on_policy, late=not on_policy, flag=max)


def tabular(env, Q, choose, alpha, target, on_policy):
    Q = Q.copy()

    def update(s, a, r, s_next, a_next, terminated):
        Q[s, a] += alpha * (target(r, Q[s_next], a_next, terminated) - Q[s, a])

    return Q, run_episode(env, lambda s: Q[s], choose, update, on_policy)


@mistake(
    "sarsa",
    replaces="sarsa_episode",
    hint="Your target uses the best next action, as Q-learning's does. Sarsa's uses `a_next`.",
)
def best_next_action(env, Q, choose, alpha, gamma):
    return tabular(env, Q, choose, alpha, lambda r, q, a, ends: q_learning_target(r, q, ends, gamma), True)


@mistake("sarsa", replaces="sarsa_episode", hint="You change the table that you were given. Work on a copy.")
def no_copy(env, Q, choose, alpha, gamma):
    Q[:], total = sarsa_episode(env, Q, choose, alpha, gamma)
    return Q, total


@mistake(
    "q_learning",
    replaces="q_learning_episode",
    hint="You choose the next action before the update, as Sarsa does. Choose it from the updated values.",
)
def chooses_early(env, Q, choose, alpha, gamma):
    return tabular(env, Q, choose, alpha, lambda r, q, a, ends: q_learning_target(r, q, ends, gamma), True)


@mistake(
    "q_learning",
    replaces="q_learning_episode",
    hint="Your target uses the action that is taken next, as Sarsa's does. Q-learning's uses the best one.",
)
def is_sarsa(env, Q, choose, alpha, gamma):
    return tabular(env, Q, choose, alpha, lambda r, q, a, ends: sarsa_target(r, q, a, ends, gamma), True)


@mistake(
    "cliff",
    replaces="learn",
    hint="Every episode starts from zeros again. Pass each one the table that the previous one returned.",
)
def forgets_the_table(env, play_episode, choose, episodes, alpha, gamma):
    zeros = np.zeros((env.n_states, env.n_actions))
    results = [play_episode(env, zeros, choose, alpha, gamma) for _ in range(episodes)]
    return results[-1][0], np.array([total for _, total in results])


@mistake("cliff", replaces="learn", hint="Your table holds integers, so every update is rounded. Use floats.")
def integer_table(env, play_episode, choose, episodes, alpha, gamma):
    Q, totals = np.full((env.n_states, env.n_actions), 0), np.zeros(episodes)
    for episode in range(episodes):
        Q, totals[episode] = play_episode(env, Q, choose, alpha, gamma)
    return Q, totals


@mistake("cliff", replaces="greedy_path", hint="Your path leaves out its last state.")
def no_last_state(env, Q, max_steps):
    return greedy_path(env, Q, max_steps)[:-1]


@mistake("cliff", replaces="greedy_path", hint="Your path leaves out the start.")
def no_first_state(env, Q, max_steps):
    return greedy_path(env, Q, max_steps)[1:]


@mistake(
    "ledge",
    replaces="predict_ledge",
    hint="Q-learning does fall, but does its target for walking on ever use the value of stepping off?",
)
def both_count_the_falls(length, fall, epsilon):
    _, sarsa = predict_ledge(length, fall, epsilon)
    return sarsa, sarsa


@mistake(
    "ledge",
    replaces="predict_ledge",
    hint="Sarsa learns the values of the policy that it follows, and that policy keeps exploring.",
)
def both_are_optimal(length, fall, epsilon):
    return -length, -length


@mistake(
    "ledge",
    replaces="predict_ledge",
    hint="An exploring step picks either action, so the agent steps off less often than ε.",
)
def slips_whenever_it_explores(length, fall, epsilon):
    return predict_ledge(length, fall, 2 * epsilon)


@mistake(
    "ledge",
    replaces="predict_ledge",
    hint="That is the value of cell 0. In Q(0, 0) the first action is given, so it cannot be a slip.",
)
def slips_in_the_first_cell(length, fall, epsilon):
    optimal, sarsa = predict_ledge(length, fall, epsilon)
    return optimal, (1 - epsilon / 2) * sarsa - epsilon / 2 * fall


@mistake("tolls", replaces="tolls", hint="Without tolls, Q-learning crosses every bridge, whatever the risk.")
def no_tolls(tiles, epsilon, fall):
    return np.zeros((len(tiles), len(tiles[0])))


@mistake(
    "tolls",
    replaces="tolls",
    hint="You charge as if every exploring step fell. It picks one of four actions, and only some fall.",
)
def four_times_too_high(tiles, epsilon, fall):
    return 4 * tolls(tiles, epsilon, fall)


@mistake(
    "double_q", replaces="double_q_episode", hint="Your coin comes from a generator of your own. Use `rng`."
)
def own_generator(env, Q, choose, alpha, gamma, rng):
    return double_q_episode(env, Q, choose, alpha, gamma, np.random.default_rng())


@mistake(
    "double_q",
    replaces="double_q_target",
    hint="The other table both picks the action and values it, so the bias is back. `q_next` should pick.",
)
def other_table_does_both(r, q_next, other_q_next, terminated, gamma):
    return q_learning_target(r, other_q_next, terminated, gamma)


@mistake(
    "double_q",
    replaces="double_q_target",
    hint="Your tables have swapped parts: the one being updated picks the action, and the other values it.",
)
def swapped_parts(r, q_next, other_q_next, terminated, gamma):
    return double_q_target(r, other_q_next, q_next, terminated, gamma)


@mistake(
    "linear",
    replaces="linear_update",
    hint="You change the weights of every action. Q(s, a) depends on row a alone.",
)
def updates_all_rows(w, x, a, target, alpha):
    return w + alpha * (target - w[a] @ x) * x


@mistake(
    "linear",
    replaces="linear_update",
    hint="You move all of the row's weights equally. Multiply by the gradient, which is x.",
)
def no_gradient(w, x, a, target, alpha):
    w = w.copy()
    w[a] += alpha * (target - w[a] @ x)
    return w


@mistake(
    "linear",
    replaces="linear_update",
    hint="Your step goes away from the target. The error is the target minus the estimate.",
)
def wrong_sign(w, x, a, target, alpha):
    return linear_update(w, x, a, target, -alpha)
