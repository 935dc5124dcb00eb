import numpy as np
from eligibility_traces import lambda_returns, next_trace, sarsa_lambda_step

from grader import mistake


@mistake(
    "weights",
    replaces="lambda_weights",
    hint="Your weights do not add up to 1. The last target gets all that remains, with no factor 1 - λ.",
)
def no_remainder(m, lam):
    return (1 - lam) * lam ** np.arange(m)


@mistake(
    "weights",
    replaces="lambda_weights",
    hint="Your powers of λ are one too high. The first target's weight is 1 - λ, with λ to the power 0.",
)
def powers_from_one(m, lam):
    return np.array([(1 - lam) * lam**j for j in range(1, m)] + [lam**m])


@mistake(
    "lambda_returns",
    replaces="lambda_returns",
    hint="You drop the last state's value in a truncated episode too. Only a terminal state is worth 0.",
)
def always_terminated(V, states, rewards, terminated, gamma, lam):
    return lambda_returns(V, states, rewards, True, gamma, lam)


@mistake("lambda_returns", replaces="lambda_returns", hint="You add the value of the terminal state.")
def never_terminated(V, states, rewards, terminated, gamma, lam):
    return lambda_returns(V, states, rewards, False, gamma, lam)


@mistake(
    "lambda_returns",
    replaces="lambda_returns",
    hint="You have swapped λ and 1 - λ. With λ = 0 only the next state's value should count.",
)
def swapped_weights(V, states, rewards, terminated, gamma, lam):
    return lambda_returns(V, states, rewards, terminated, gamma, 1 - lam)


@mistake("traces", replaces="next_trace", hint="Your traces fade by λ alone. They fade by γλ.")
def fades_by_lambda(z, x, gamma, lam, replacing):
    return next_trace(z, x, 1.0, lam, replacing)


@mistake("traces", replaces="next_trace", hint="You mark the visit and then fade. Fade first.")
def marks_first(z, x, gamma, lam, replacing):
    return gamma * lam * next_trace(z, x, 1.0, 1.0, replacing)


def backward(V, states, rewards, terminated, gamma, lam, replacing, late):
    deltas = lambda_returns(V, states, rewards, terminated, gamma, 0.0) - V[states[:-1]]
    traces = [np.zeros(len(V))]
    for s in states[:-1]:
        traces.append(next_trace(traces[-1], np.eye(len(V))[s], gamma, lam, replacing))
    return deltas[:, None] * (traces[:-1] if late else traces[1:])


@mistake(
    "views",
    replaces="backward_view",
    hint="Each row uses the traces from before its step. Mark the visit first: s_k gets its own error.",
)
def traces_a_step_late(V, states, rewards, terminated, gamma, lam):
    return backward(V, states, rewards, terminated, gamma, lam, False, True)


@mistake(
    "views",
    replaces="backward_view",
    hint="Your traces are replacing ones. The two views agree only if a second visit adds to the first.",
)
def replacing_view(V, states, rewards, terminated, gamma, lam):
    return backward(V, states, rewards, terminated, gamma, lam, True, False)


@mistake("views", replaces="forward_view", hint="Your rows hold the λ-return itself. Subtract V(s_k).")
def returns_for_errors(V, states, rewards, terminated, gamma, lam):
    return lambda_returns(V, states, rewards, terminated, gamma, lam)[:, None] * np.eye(len(V))[states[:-1]]


def td_lambda(env, policy, V, alpha, gamma, lam, *, only_current=False, done=False, replacing=False):
    z, s, over = np.zeros(len(V)), env.reset()[0], False
    while not over:
        s_next, r, terminated, truncated, _ = env.step(policy(s))
        over, x = terminated or truncated, np.eye(len(V))[s]
        delta = r + (0.0 if terminated or (done and over) else gamma * V[s_next]) - V[s]
        z = next_trace(z, x, gamma, lam, replacing)
        V, s = V + alpha * delta * (z * x if only_current else z), s_next
    return V


@mistake(
    "td_lambda",
    replaces="td_lambda_episode",
    hint="You update only the current state. Every state moves, in proportion to its trace.",
)
def updates_one_state(env, policy, V, alpha, gamma, lam):
    return td_lambda(env, policy, V, alpha, gamma, lam, only_current=True)


@mistake(
    "td_lambda",
    replaces="td_lambda_episode",
    hint="You treat a time limit as a terminal state. Stop there, but keep γV(s') in the TD error.",
)
def done_for_terminated(env, policy, V, alpha, gamma, lam):
    return td_lambda(env, policy, V, alpha, gamma, lam, done=True)


@mistake("td_lambda", replaces="td_lambda_episode", hint="Your traces replace. Here they should accumulate.")
def replacing_td(env, policy, V, alpha, gamma, lam):
    return td_lambda(env, policy, V, alpha, gamma, lam, replacing=True)


@mistake(
    "sarsa_lambda",
    replaces="sarsa_lambda_step",
    hint="You fade only the traces of the action taken. The other rows fade too.",
)
def fades_one_row(w, z, x, a, target, alpha, gamma, lam):
    z = z.copy()
    z[a] = next_trace(z[a], x, gamma, lam, True)
    return w + alpha * (target - w[a] @ x) * z, z


@mistake(
    "sarsa_lambda",
    replaces="sarsa_lambda_step",
    hint="You mark the features in every action's row. Q(s, a) depends on row a alone.",
)
def marks_all_rows(w, z, x, a, target, alpha, gamma, lam):
    z = next_trace(z, np.tile(x, (len(w), 1)), gamma, lam, True)
    return w + alpha * (target - w[a] @ x) * z, z


@mistake(
    "sarsa_lambda",
    replaces="sarsa_lambda_step",
    hint="You change only the weights of the action taken. Earlier actions have traces, and share the error.",
)
def updates_one_row(w, z, x, a, target, alpha, gamma, lam):
    new, z = sarsa_lambda_step(w, z, x, a, target, alpha, gamma, lam)
    return np.where((np.arange(len(w)) == a)[:, None], new, w), z


def run(env, coder, choose, w, episodes, alpha, gamma, lam, slip):
    z, lengths = np.zeros(w.shape), []
    for _ in range(episodes):
        x, z, over = coder.vector(env.reset()[0]), z * (slip == "keeps traces"), False
        a = choose(w @ x)
        lengths.append(0)
        while not over:
            s_next, r, terminated, truncated, _ = env.step(a)
            x_next, over = coder.vector(s_next), terminated or truncated
            q = w @ x_next
            a_next = choose(q)
            q_next = q.max() if slip == "greedy" else q[a_next]
            target = r if terminated or (over and slip == "done") else r + gamma * q_next
            w, z = sarsa_lambda_step(w, z, x, a, target, alpha, gamma, lam)
            if slip == "chooses twice" and not over:
                a_next = choose(w @ x_next)
            x, a = x_next, a if slip == "keeps action" else a_next
            lengths[-1] += 1
    return w, lengths


@mistake(
    "mountain_car",
    replaces="sarsa_lambda",
    hint="Your traces last into the next episode, which blames the old one's steps. Set them to zero.",
)
def keeps_traces(env, coder, choose, w, episodes, alpha, gamma, lam):
    return run(env, coder, choose, w, episodes, alpha, gamma, lam, "keeps traces")


@mistake(
    "mountain_car",
    replaces="sarsa_lambda",
    hint="You choose a' for the target and then choose again. Sarsa takes the action that its target used.",
)
def chooses_twice(env, coder, choose, w, episodes, alpha, gamma, lam):
    return run(env, coder, choose, w, episodes, alpha, gamma, lam, "chooses twice")


@mistake(
    "mountain_car",
    replaces="sarsa_lambda",
    hint="Your target uses the best next action, as in Q-learning. Use the one that `choose` returned.",
)
def greedy_target(env, coder, choose, w, episodes, alpha, gamma, lam):
    return run(env, coder, choose, w, episodes, alpha, gamma, lam, "greedy")


@mistake(
    "mountain_car",
    replaces="sarsa_lambda",
    hint="You take the episode's first action at every step. After each update, a' becomes the new a.",
)
def keeps_action(env, coder, choose, w, episodes, alpha, gamma, lam):
    return run(env, coder, choose, w, episodes, alpha, gamma, lam, "keeps action")


@mistake(
    "mountain_car",
    replaces="sarsa_lambda",
    hint="You treat a time limit as a terminal state. Stop there, but keep γQ(s', a') in the target.",
)
def time_limit_as_terminal(env, coder, choose, w, episodes, alpha, gamma, lam):
    return run(env, coder, choose, w, episodes, alpha, gamma, lam, "done")


@mistake(
    "overshoot",
    replaces="largest_step",
    hint="You predict 1 for every stay. That needs a trace of at most 1, but this one grows with each visit.",
)
def one_is_safe(n, gamma, lam):
    return 1.0


@mistake(
    "overshoot",
    replaces="largest_step",
    hint="You count every visit in full. The earlier ones have faded by the time that the reward comes.",
)
def no_fading(n, gamma, lam):
    return 1 / n


@mistake(
    "overshoot",
    replaces="largest_step",
    hint="That is the limit for an endless stay. After n steps the trace is smaller, so α may be larger.",
)
def endless_stay(n, gamma, lam):
    return 1 - gamma * lam


@mistake(
    "overshoot",
    replaces="largest_step",
    hint="You count one visit too many. After a single step the trace is 1.",
)
def extra_visit(n, gamma, lam):
    return (1 - gamma * lam) / (1 - (gamma * lam) ** (n + 1))


@mistake(
    "features",
    replaces="features",
    hint="Position and velocity repeat in every swing, so no weights on them can tell early from late.",
)
def raw_state(p, v, gravity):
    return np.column_stack([np.ones(len(p)), p, v])


@mistake(
    "features",
    replaces="features",
    hint="Squares see the swings grow, but grow slowly at first and fast later. The value grows evenly.",
)
def quadratic(p, v, gravity):
    return np.column_stack([np.ones(len(p)), p, v, p**2, p * v, v**2])
