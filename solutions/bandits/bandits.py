"""Exploration and exploitation in multi-armed bandits."""

from collections.abc import Callable

import numpy as np


# %% estimates
def update_estimate(Q: np.ndarray, N: np.ndarray, a: int, r: float, alpha: float | None = None) -> None:
    """Count a pull of arm a and move Q[a] towards its reward r, in place. Without α, Q[a] is the mean."""
    # BEGIN SOLUTION
    N[a] += 1
    step = 1 / N[a] if alpha is None else alpha
    Q[a] += step * (r - Q[a])
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    true_values = np.repeat([1.0, 3.0], 300)
    payouts = np.random.default_rng(0).normal(true_values)
    _, ax = plt.subplots(layout="constrained")
    ax.plot(true_values, "k--", label="true value")
    for label, step_size in {"mean": None, "α = 0.05": 0.05}.items():
        estimate, count, history = np.zeros(1), np.zeros(1, dtype=int), []
        for payout in payouts:
            update_estimate(estimate, count, 0, payout, step_size)
            history.append(estimate[0])
        ax.plot(history, label=label)
    ax.set(title="An arm whose value changes", xlabel="Pull", ylabel="Estimate")
    ax.legend()
    plt.show()


# %% epsilon_greedy
def epsilon_greedy_probabilities(Q: np.ndarray, epsilon: float) -> np.ndarray:
    """The probability of each arm: all arms share ε, and the best ones share the rest."""
    # BEGIN SOLUTION
    best = np.equal(Q, Q.max())
    return epsilon / len(Q) + (1 - epsilon) * best / best.sum()
    # END SOLUTION


def epsilon_greedy(Q: np.ndarray, epsilon: float, rng: np.random.Generator) -> int:
    """An arm, drawn with those probabilities."""
    # BEGIN SOLUTION
    return int(rng.choice(len(Q), p=epsilon_greedy_probabilities(Q, epsilon)))
    # END SOLUTION


# %% ucb
def ucb_scores(Q: np.ndarray, N: np.ndarray, t: int, c: float) -> np.ndarray:
    """Each arm's upper confidence bound before pull t = 1, 2, ...; infinite for an untried arm."""
    # BEGIN SOLUTION
    scores, tried = np.full(len(Q), np.inf), N > 0
    scores[tried] = Q[tried] + c * np.sqrt(np.log(t) / N[tried])
    return scores
    # END SOLUTION


def ucb(Q: np.ndarray, N: np.ndarray, t: int, c: float) -> int:
    """An arm with the highest bound."""
    # BEGIN SOLUTION
    return int(np.argmax(ucb_scores(Q, N, t, c)))
    # END SOLUTION


# %% gradient
def softmax(H: np.ndarray) -> np.ndarray:
    """Probabilities in proportion to exp(H), also where exp(H) itself would overflow or vanish."""
    # BEGIN SOLUTION
    weights = np.exp(H - H.max())
    return weights / weights.sum()
    # END SOLUTION


def gradient_step(H: np.ndarray, a: int, r: float, baseline: float, alpha: float) -> np.ndarray:
    """The new preferences after arm a paid r."""
    # BEGIN SOLUTION
    pulled = np.arange(len(H)) == a
    return H + alpha * (r - baseline) * (pulled - softmax(H))
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    generator = np.random.default_rng(0)
    arm_values = [10.0, 10.5, 11.0]
    _, axes = plt.subplots(1, 2, figsize=(9, 3.5), sharey=True, layout="constrained")
    for ax, level in zip(axes, [0.0, 10.5], strict=True):
        for _ in range(15):
            preferences, history = np.zeros(3), []
            for _ in range(400):
                arm = generator.choice(3, p=softmax(preferences))
                preferences = gradient_step(preferences, arm, generator.normal(arm_values[arm]), level, 0.1)
                history.append(softmax(preferences)[2])
            ax.plot(history, color="C0", alpha=0.5)
        ax.set(title=f"15 runs with baseline {level}", xlabel="Pull")
    axes[0].set(ylabel="Probability of the best arm")
    plt.show()


# %% baseline
# BEGIN SOLUTION
"""All rewards are near 10, so with the baseline 0 every pull raises its own arm's preference by a large step,
good arm or bad. The steps are right on average, but their variance is huge: whichever arm is drawn first gets
drawn more and more, and many runs lock on to a worse arm. With a baseline near the mean reward, the steps
are small, and their sign mostly tells whether the arm is better than the others."""
# END SOLUTION


# %% regret
def cumulative_regret(q_star: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """The regret after each pull. The true values have shape (k,), or (T, k) if they drift."""
    # BEGIN SOLUTION
    T = len(actions)
    values = np.broadcast_to(q_star, (T, q_star.shape[-1]))
    return np.cumsum(values.max(axis=1) - values[np.arange(T), actions])
    # END SOLUTION


# %% play
def play(
    pull: Callable[[int], float],
    choose: Callable[[np.ndarray, np.ndarray, int], int],
    k: int,
    steps: int,
    initial: float = 0.0,
    alpha: float | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The arms and rewards of `steps` pulls. `choose(Q, N, t)` picks an arm, and `pull(a)` pays."""
    # BEGIN SOLUTION
    Q, N = np.full(k, float(initial)), np.zeros(k, dtype=int)
    actions, rewards = [], []
    for t in range(1, steps + 1):
        a = choose(Q, N, t)
        r = pull(a)
        update_estimate(Q, N, a, r, alpha)
        actions.append(a)
        rewards.append(r)
    return np.array(actions), np.array(rewards)
    # END SOLUTION


if __name__ == "__main__":
    from irlc.plots import films
    from irlc.plots.bandits import animate_pulls

    generator, arm_values, seen = np.random.default_rng(3), [0.4, 1.2, -0.5, 2.0, 0.9], []

    def watched_ucb(Q, N, t):
        seen.append(np.array(Q))
        return ucb(Q, N, t, 2.0)

    arms, payouts = play(lambda a: generator.normal(arm_values[a]), watched_ucb, 5, 60)
    films.play(animate_pulls(arm_values, arms, payouts, seen), "ucb")

if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.learning_curves import plot_learning_curves

    generator = np.random.default_rng(0)
    testbed = generator.normal(size=(30, 10))  # the true values of 30 ten-armed bandits
    strategies = {
        "greedy": (lambda Q, N, t: epsilon_greedy(Q, 0.0, generator), 0.0, None),
        "ε = 0.1": (lambda Q, N, t: epsilon_greedy(Q, 0.1, generator), 0.0, None),
        "greedy from 3, α = 0.2": (lambda Q, N, t: epsilon_greedy(Q, 0.0, generator), 3.0, 0.2),
        "UCB, c = 1": (lambda Q, N, t: ucb(Q, N, t, 1.0), 0.0, None),
    }
    regrets = {name: [] for name in strategies}
    for name, (strategy, start, step_size) in strategies.items():
        for q in testbed:
            arms, _ = play(lambda a, q=q: generator.normal(q[a]), strategy, 10, 800, start, step_size)
            regrets[name].append(cumulative_regret(q, arms))
    plot_learning_curves(regrets, xlabel="Pull", ylabel="Regret")
    plt.show()


# %% slope
def predict_slope(q_star: np.ndarray, epsilon: float) -> float:
    """The regret that ε-greedy adds per pull, on average, after very many pulls."""
    # BEGIN SOLUTION
    return epsilon * (q_star.max() - q_star.mean())
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.learning_curves import plot_learning_curves

    generator, arm_values, regrets = np.random.default_rng(0), np.array([1.0, 4.0, 2.0, -1.0]), []
    for _ in range(12):
        arms, _ = play(
            lambda a: generator.normal(arm_values[a]),
            lambda Q, N, t: epsilon_greedy(Q, 0.2, generator),
            4,
            1500,
        )
        regrets.append(cumulative_regret(arm_values, arms))
    ax = plot_learning_curves({"ε = 0.2": regrets}, xlabel="Pull", ylabel="Regret")
    ax.axline((0, 0), slope=predict_slope(arm_values, 0.2), color="k", linestyle="--", label="your slope")
    ax.set_title("If your slope is right, the lines end up parallel")
    ax.legend()
    plt.show()


# %% bonus
def exploration_bonus(n: np.ndarray, k: int, steps: int, noise: float) -> np.ndarray:
    """The bonus of an arm that has been pulled n times, for each entry of the array n = 1, 2, ..., steps."""
    # BEGIN SOLUTION
    # A bound on the mean's error, which falls to 0 once the arm has had its fair share of the pulls.
    return noise * np.sqrt(np.log(np.maximum(steps / (k * n), 1)) / n)
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.bandits import plot_regret_tails
    from irlc.problems.bonus_testbed import standard_regrets

    designs = {
        "your bonus": exploration_bonus,
        "no bonus": lambda n, k, steps, noise: 0 * n,
        "a huge bonus": lambda n, k, steps, noise: 10 * noise / n,
    }
    ax = plot_regret_tails({name: standard_regrets(design) for name, design in designs.items()})
    ax.plot(2.5, 0.04, "k*", markersize=12)
    ax.set(title="Pass below the star, with a mean of at most 0.9", xlabel="Regret / (σ k ln T)", xlim=(0, 6))
    plt.show()
