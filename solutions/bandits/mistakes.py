import numpy as np
from bandits import epsilon_greedy_probabilities, softmax, ucb_scores, update_estimate

from grader import mistake


def run(pull, choose, Q, times, alpha):
    N, actions, rewards = np.zeros(len(Q), dtype=int), [], []
    for t in times:
        actions.append(choose(Q, N, t))
        rewards.append(pull(actions[-1]))
        update_estimate(Q, N, actions[-1], rewards[-1], alpha)
    return np.array(actions), np.array(rewards)


@mistake(
    "estimates",
    replaces="update_estimate",
    hint="You divide by one more than the arm's number of pulls, so the first estimate is never forgotten.",
)
def counts_one_too_many(Q, N, a, r, alpha=None):
    N[a] += 1
    Q[a] += (alpha or 1 / (N[a] + 1)) * (r - Q[a])


@mistake(
    "estimates",
    replaces="update_estimate",
    hint="You divide by the pulls of all the arms. An arm's mean is over its own pulls.",
)
def divides_by_all_pulls(Q, N, a, r, alpha=None):
    N[a] += 1
    Q[a] += (alpha or 1 / N.sum()) * (r - Q[a])


@mistake(
    "estimates",
    replaces="update_estimate",
    hint="With a constant step size you do not count the pull. N must be right either way: UCB needs it.",
)
def counts_only_for_means(Q, N, a, r, alpha=None):
    N[a] += alpha is None
    Q[a] += (alpha or 1 / N[a]) * (r - Q[a])


@mistake(
    "epsilon_greedy",
    replaces="epsilon_greedy_probabilities",
    hint="You give all of 1 - ε to the first best arm. Arms that tie must share it.",
)
def first_best_takes_all(Q, epsilon):
    return epsilon / len(Q) + (1 - epsilon) * (np.arange(len(Q)) == Q.argmax())


@mistake(
    "epsilon_greedy",
    replaces="epsilon_greedy_probabilities",
    hint="You explore only the other arms. An exploring pull picks among all k, the best included.",
)
def explores_only_the_others(Q, epsilon):
    best = np.equal(Q, Q.max())
    if best.all():
        return best / len(Q)
    return np.where(best, (1 - epsilon) / best.sum(), epsilon / (~best).sum())


@mistake(
    "epsilon_greedy",
    replaces="epsilon_greedy_probabilities",
    hint="Your probabilities are cut to integers. `np.zeros_like(Q)` and its kin take the type of Q.",
)
def integer_probabilities(Q, epsilon):
    return epsilon_greedy_probabilities(Q, epsilon).astype(Q.dtype)


@mistake(
    "ucb",
    replaces="ucb_scores",
    hint="Your scores are cut to integers when Q holds integers. Make the array of scores one of floats.",
)
def integer_scores(Q, N, t, c):
    scores = ucb_scores(Q, N, t, c)
    return np.where(N > 0, np.trunc(scores), np.inf) if Q.dtype.kind == "i" else scores


@mistake("ucb", replaces="ucb_scores", hint="You have put c under the square root. It multiplies the root.")
def c_under_the_root(Q, N, t, c):
    return np.where(N > 0, Q + np.sqrt(c * np.log(t) / np.maximum(N, 1)), np.inf)


@mistake(
    "ucb",
    replaces="ucb_scores",
    hint="You leave untried arms to a division by zero. At t = 1, or with c = 0, that gives nan, not inf.",
)
def divides_by_zero(Q, N, t, c):
    with np.errstate(all="ignore"):
        return Q + c * np.sqrt(np.log(t) / N)


@mistake(
    "ucb",
    replaces="ucb_scores",
    hint="You divide by N + 1. Divide by N, and give the untried arms np.inf separately.",
)
def pads_the_counts(Q, N, t, c):
    return Q + c * np.sqrt(np.log(t) / (N + 1))


@mistake(
    "gradient",
    replaces="softmax",
    hint="exp(H) overflows or vanishes for extreme preferences. Shift them first, so that the largest is 0.",
)
def overflows(H):
    with np.errstate(all="ignore"):
        return np.exp(H) / np.exp(H).sum()


@mistake(
    "gradient",
    replaces="gradient_step",
    hint="You change only the pulled arm. All the other preferences move too, in the opposite direction.",
)
def moves_only_the_pulled_arm(H, a, r, baseline, alpha):
    return H + alpha * (r - baseline) * (np.arange(len(H)) == a) * (1 - softmax(H))


@mistake(
    "gradient",
    replaces="gradient_step",
    hint="You scale the step by the reward. Scale it by how far the reward lies above the baseline.",
)
def forgets_the_baseline(H, a, r, baseline, alpha):
    return H + alpha * r * ((np.arange(len(H)) == a) - softmax(H))


@mistake(
    "regret",
    replaces="cumulative_regret",
    hint="You return the loss of each pull on its own. The regret is their running total.",
)
def no_running_total(q_star, actions):
    rows = np.broadcast_to(q_star, (len(actions), q_star.shape[-1]))
    return rows.max(axis=1) - rows[np.arange(len(actions)), actions]


@mistake(
    "regret",
    replaces="cumulative_regret",
    hint="When the values drift, you compare with the highest value of all time. Use the best in each row.",
)
def best_of_all_time(q_star, actions):
    rows = np.broadcast_to(q_star, (len(actions), q_star.shape[-1]))
    return np.cumsum(rows.max() - rows[np.arange(len(actions)), actions])


@mistake("play", replaces="play", hint="You count the pulls from t = 0, where ln t fails. Count from 1.")
def counts_from_zero(pull, choose, k, steps, initial=0.0, alpha=None):
    return run(pull, choose, np.full(k, float(initial)), range(steps), alpha)


@mistake(
    "play",
    replaces="play",
    hint="With an integer `initial` your Q is an integer array, which cuts off every update. Make it float.",
)
def integer_estimates(pull, choose, k, steps, initial=0.0, alpha=None):
    return run(pull, choose, np.full(k, initial), range(1, steps + 1), alpha)


@mistake("play", replaces="play", hint="You do not pass `alpha` on to the update, so it always takes means.")
def drops_alpha(pull, choose, k, steps, initial=0.0, alpha=None):
    return run(pull, choose, np.full(k, float(initial)), range(1, steps + 1), None)


@mistake("ucb", replaces="ucb_scores", hint="You add the bonus to Q itself, which spoils the estimates.")
def bonus_in_place(Q, N, t, c):
    Q += c * np.sqrt(np.log(t) / np.maximum(N, 1))
    return np.where(N == 0, np.inf, Q)


@mistake(
    "slope",
    replaces="predict_slope",
    hint="The estimates do become right, but ε never shrinks. What does an exploring pull cost?",
)
def learns_to_stop(q_star, epsilon):
    return 0.0


@mistake(
    "slope",
    replaces="predict_slope",
    hint="You let every exploring pull land on a worse arm. One in k lands on the best, and costs nothing.",
)
def explores_worse_arms_only(q_star, epsilon):
    return epsilon * (q_star.max() - q_star).sum() / (len(q_star) - 1)


@mistake(
    "slope",
    replaces="predict_slope",
    hint="You charge the gap to the second best arm. ε-greedy tries hopeless arms just as often.",
)
def explores_the_runner_up(q_star, epsilon):
    second, best = np.sort(q_star)[-2:]
    return epsilon * (best - second)


@mistake(
    "bonus",
    replaces="exploration_bonus",
    hint="Your bonus ignores `noise`. It is added to rewards, so it must be in their unit.",
)
def ignores_the_unit(n, k, steps, noise):
    return 2 * np.sqrt(np.log(steps) / n)


@mistake(
    "bonus",
    replaces="exploration_bonus",
    hint="One standard error is too little: one mean in six falls further short of its true value than that.",
)
def one_standard_error(n, k, steps, noise):
    return noise / np.sqrt(n)


@mistake(
    "bonus",
    replaces="exploration_bonus",
    hint="The textbook's bound is built to be almost never wrong. With so few pulls it explores too much.",
)
def textbook_bound(n, k, steps, noise):
    return noise * np.sqrt(2 * np.log(steps) / n)
