import numpy as np
from td_learning import compare, discounted_returns, td0_episode, td0_update, td_n_episode, td_n_target

from grader import mistake


@mistake(
    "returns",
    replaces="discounted_returns",
    hint="You discount from the start of the episode. In G_k, the reward r_k is not discounted at all.",
)
def discounted_from_the_start(rewards, gamma):
    T = len(rewards)
    return np.array([sum(gamma**j * rewards[j] for j in range(k, T)) for k in range(T)])


@mistake(
    "returns",
    replaces="discounted_returns",
    hint="Your returns are right but in reverse order: G_0 comes first.",
)
def left_reversed(rewards, gamma):
    return discounted_returns(rewards, gamma)[::-1]


@mistake(
    "returns",
    replaces="discounted_returns",
    hint="Your returns are cut to whole numbers: an array made like a list of integers holds integers.",
)
def integer_array(rewards, gamma):
    G, tail = np.zeros_like(rewards), 0.0
    for k in reversed(range(len(rewards))):
        tail = rewards[k] + gamma * tail
        G[k] = tail
    return G


def visits(episodes, gamma):
    """For each episode, its list of (state, return)."""
    return [list(zip(s[:-1], discounted_returns(r, gamma), strict=True)) for s, r in episodes]


def means(pairs, n_states):
    return np.array([np.mean([G for s, G in pairs if s == state] or [0.0]) for state in range(n_states)])


@mistake(
    "monte_carlo",
    replaces="monte_carlo",
    hint="You count each state's last visit. Going backwards, that is the first one that you meet.",
)
def last_visit(episodes, n_states, gamma, first_visit):
    counted = [dict(pairs).items() if first_visit else pairs for pairs in visits(episodes, gamma)]
    return means([pair for pairs in counted for pair in pairs], n_states)


@mistake(
    "monte_carlo",
    replaces="monte_carlo",
    hint="You count only a state's very first visit. Each episode that passes through it gives one.",
)
def seen_is_never_cleared(episodes, n_states, gamma, first_visit):
    pairs = [pair for pairs in visits(episodes, gamma) for pair in pairs]
    return means(dict(reversed(pairs)).items() if first_visit else pairs, n_states)


@mistake(
    "monte_carlo", replaces="monte_carlo", hint="You count every visit, even when `first_visit` is true."
)
def always_every_visit(episodes, n_states, gamma, first_visit):
    return means([pair for pairs in visits(episodes, gamma) for pair in pairs], n_states)


@mistake(
    "monte_carlo",
    replaces="monte_carlo",
    hint="Your sums of returns are cut to whole numbers: an array that starts as integers stays so.",
)
def integer_sums(episodes, n_states, gamma, first_visit):
    sums, counts = np.full(n_states, 0), np.full(n_states, 0)
    for pairs in visits(episodes, gamma):
        for s, G in dict(reversed(pairs)).items() if first_visit else pairs:
            sums[s] += G
            counts[s] += 1
    return sums / np.maximum(counts, 1)


@mistake("td0", replaces="td0_update", hint="Your target adds γV(s') after the episode has ended.")
def bootstraps_past_the_end(V, s, r, s_next, terminated, alpha, gamma):
    return V[s] + alpha * (r + gamma * V[s_next] - V[s])


@mistake(
    "td0",
    replaces="td0_update",
    hint="You add α times the target. Add α times the TD error, which is the target minus V(s).",
)
def adds_the_target(V, s, r, s_next, terminated, alpha, gamma):
    return V[s] + alpha * (r if terminated else r + gamma * V[s_next])


@mistake("td0", replaces="td0_update", hint="Your target does not discount V(s') by γ.")
def no_discount(V, s, r, s_next, terminated, alpha, gamma):
    return td0_update(V, s, r, s_next, terminated, alpha, 1.0)


def target(V, states, rewards, k, m, gamma, weight):
    """m discounted rewards, and then the next state's value with this weight."""
    return sum(gamma**j * rewards[k + j] for j in range(m)) + weight * V[states[k + m]]


@mistake(
    "td_n",
    replaces="td_n_target",
    hint="Your target has n rewards, as in Sutton and Barto. The lecture's TD(n) has n + 1.",
)
def n_rewards(V, states, rewards, terminated, k, n, gamma):
    m = min(n, len(rewards) - k)
    return target(V, states, rewards, k, m, gamma, 0 if terminated and k + m == len(rewards) else gamma**m)


@mistake(
    "td_n",
    replaces="td_n_target",
    hint="You drop the value at the end of a truncated episode. Only a terminal state is worth 0.",
)
def truncation_is_termination(V, states, rewards, terminated, k, n, gamma):
    m = min(n + 1, len(rewards) - k)
    return target(V, states, rewards, k, m, gamma, 0 if k + m == len(rewards) else gamma**m)


@mistake(
    "td_n",
    replaces="td_n_target",
    hint="You drop the value whenever the episode terminated, even if the target stops before the end.",
)
def never_bootstraps_if_terminated(V, states, rewards, terminated, k, n, gamma):
    m = min(n + 1, len(rewards) - k)
    return target(V, states, rewards, k, m, gamma, 0 if terminated else gamma**m)


@mistake(
    "td_n",
    replaces="td_n_target",
    hint="When fewer than n + 1 rewards are left, you still discount the last value n + 1 times.",
)
def full_discount_on_a_short_sum(V, states, rewards, terminated, k, n, gamma):
    m = min(n + 1, len(rewards) - k)
    weight = 0 if terminated and k + m == len(rewards) else gamma ** (n + 1)
    return target(V, states, rewards, k, m, gamma, weight)


@mistake(
    "q_learning",
    replaces="q_learning_update",
    hint="Your target adds γ max Q(s', a') after the episode has ended.",
)
def q_bootstraps_past_the_end(Q, s, a, r, s_next, terminated, alpha, gamma):
    return Q[s, a] + alpha * (r + gamma * Q[s_next].max() - Q[s, a])


@mistake(
    "q_learning",
    replaces="q_learning_update",
    hint="Your target uses the same action a in the next state. It needs the best action there.",
)
def same_action(Q, s, a, r, s_next, terminated, alpha, gamma):
    return td0_update(Q[:, a], s, r, s_next, terminated, alpha, gamma)


@mistake(
    "q_learning",
    replaces="q_learning_update",
    hint="Your target uses the number of the best action (argmax) where it needs that action's value (max).",
)
def argmax_for_max(Q, s, a, r, s_next, terminated, alpha, gamma):
    return Q[s, a] + alpha * ((r if terminated else r + gamma * Q[s_next].argmax()) - Q[s, a])


def steps(env, policy):
    """One episode, as tuples (s, r, s', terminated, truncated)."""
    s, done = env.reset()[0], False
    while not done:
        s_next, r, terminated, truncated, _ = env.step(policy(s))
        yield s, r, s_next, terminated, truncated
        s, done = s_next, terminated or truncated


@mistake(
    "episode",
    replaces="td0_episode",
    hint="You treat a time limit as a terminal state. Stop the loop there, but keep γV(s') in the target.",
)
def done_for_terminated(env, policy, V, alpha, gamma):
    V = V.copy()
    for s, r, s_next, terminated, truncated in steps(env, policy):
        V[s] = td0_update(V, s, r, s_next, terminated or truncated, alpha, gamma)
    return V


@mistake("episode", replaces="td0_episode", hint="You leave the loop before learning from the last step.")
def skips_the_last_step(env, policy, V, alpha, gamma):
    V = V.copy()
    for s, r, s_next, terminated, truncated in steps(env, policy):
        if not (terminated or truncated):
            V[s] = td0_update(V, s, r, s_next, terminated, alpha, gamma)
    return V


@mistake(
    "episode",
    replaces="td0_episode",
    hint="Every update reads the table from before the episode, not the one that you are updating.",
)
def reads_the_old_table(env, policy, V, alpha, gamma):
    new = V.copy()
    for s, r, s_next, terminated, _ in steps(env, policy):
        new[s] = td0_update(V, s, r, s_next, terminated, alpha, gamma)
    return new


def differences(env, episodes, alpha):
    """V - V_true before the first episode and after each, one row each."""
    tables = [np.full(len(env.true_values), 0.5)]
    for _ in range(episodes):
        tables.append(td0_episode(env, lambda s: 0, tables[-1], alpha, 1.0))
    return np.array(tables) - env.true_values


@mistake(
    "random_walk",
    replaces="random_walk_errors",
    hint="Your error includes the two terminal states. Average over the states 1 to n only.",
)
def counts_terminal_states(env, episodes, alpha):
    return np.sqrt(np.mean(differences(env, episodes, alpha)[1:] ** 2, axis=1))


@mistake(
    "random_walk",
    replaces="random_walk_errors",
    hint="You measure the error before each episode. Measure it after.",
)
def measures_before(env, episodes, alpha):
    return np.sqrt(np.mean(differences(env, episodes, alpha)[:-1, 1:-1] ** 2, axis=1))


@mistake("random_walk", replaces="random_walk_errors", hint="That is the mean squared error: take its root.")
def no_root(env, episodes, alpha):
    return np.mean(differences(env, episodes, alpha)[1:, 1:-1] ** 2, axis=1)


@mistake(
    "random_walk",
    replaces="random_walk_errors",
    hint="You work out the true values of one kind of walk. Take them from `env.true_values`.",
)
def own_true_values(env, episodes, alpha):
    V = differences(env, episodes, alpha) + env.true_values
    return np.sqrt(np.mean((V - np.linspace(0, 1, V.shape[1]))[1:, 1:-1] ** 2, axis=1))


@mistake(
    "comparison",
    replaces="td_n_episode",
    hint="Your targets read the table from before the episode. They should see the updates so far.",
)
def targets_from_the_old_table(V, states, rewards, terminated, n, alpha, gamma):
    new = V.copy()
    for k, s in enumerate(states[:-1]):
        new[s] += alpha * (td_n_target(V, states, rewards, terminated, k, n, gamma) - new[s])
    return new


@mistake(
    "comparison",
    replaces="td_n_episode",
    hint="The last n steps get no update. Their targets are shorter, but they count.",
)
def only_whole_targets(V, states, rewards, terminated, n, alpha, gamma):
    V = V.copy()
    for k in range(len(rewards) - n):
        V[states[k]] += alpha * (td_n_target(V, states, rewards, terminated, k, n, gamma) - V[states[k]])
    return V


@mistake(
    "comparison",
    replaces="compare",
    hint="Each learner goes on from the table of the one before. Start from zeros for every pair (n, α).",
)
def one_table_for_all(episodes, true_values, ns, alphas):
    V, errors = np.zeros(len(true_values)), np.zeros((len(ns), len(alphas)))
    for i, j in np.ndindex(errors.shape):
        for states, rewards in episodes:
            V = td_n_episode(V, states, rewards, True, ns[i], alphas[j], 1.0)
        errors[i, j] = np.sqrt(np.mean((V - true_values)[1:-1] ** 2))
    return errors


@mistake("comparison", replaces="compare", hint="Those are the mean squared errors: take their roots.")
def no_roots(episodes, true_values, ns, alphas):
    return compare(episodes, true_values, ns, alphas) ** 2


@mistake("comparison", replaces="compare", hint="Your rows and columns are swapped: each n has a row.")
def transposed(episodes, true_values, ns, alphas):
    return compare(episodes, true_values, ns, alphas).T


@mistake(
    "replay",
    replaces="predict_replay",
    hint="The two methods do not settle in the same place. TD(0) uses V(B): what updates that?",
)
def both_use_own_returns(via_a, from_b, gamma):
    return gamma * np.mean(via_a), gamma * np.mean(via_a)


@mistake(
    "replay",
    replaces="predict_replay",
    hint="Monte Carlo never looks at V(B), so an episode that starts in B cannot change its V(A).",
)
def both_use_all_episodes(via_a, from_b, gamma):
    return gamma * np.mean(via_a + from_b), gamma * np.mean(via_a + from_b)


@mistake(
    "replay",
    replaces="predict_replay",
    hint="The episodes that start in A pass through B too, and update V(B) like the others.",
)
def b_learns_only_from_b(via_a, from_b, gamma):
    return gamma * np.mean(via_a), gamma * np.mean(from_b)


@mistake(
    "replay",
    replaces="predict_replay",
    hint="You give the two lists equal weight. Each episode is one update, so a longer list counts more.",
)
def mean_of_means(via_a, from_b, gamma):
    return gamma * np.mean(via_a), gamma * (np.mean(via_a) + np.mean(from_b)) / 2


@mistake(
    "replay", replaces="predict_replay", hint="Seen from A, the last reward is one step away: discount it."
)
def undiscounted(via_a, from_b, gamma):
    return np.mean(via_a), np.mean(via_a + from_b)


@mistake(
    "schedule",
    replaces="td_schedule",
    hint="TD(0) moves news back by only one leg at a time, so the early legs still rest on the first zeros.",
)
def always_td0(legs, rounds):
    return [(0, 1 / j) for j in range(1, rounds + 1)]


@mistake(
    "schedule",
    replaces="td_schedule",
    hint="That is Monte Carlo itself. Once the table is fairly good, shorter targets have less noise.",
)
def always_monte_carlo(legs, rounds):
    return [(legs, 1 / j) for j in range(1, rounds + 1)]
