"""Exploration and exploitation in multi-armed bandits."""

from collections.abc import Callable

import numpy as np


# %% estimates
def update_estimate(Q: np.ndarray, N: np.ndarray, a: int, r: float, alpha: float | None = None) -> None:
    """Count a pull of arm a and move Q[a] towards its reward r, in place. Without α, Q[a] is the mean."""
    N[a] += 1
    step = 1 / N[a] if alpha is None else alpha
    Q[a] += step * (r - Q[a])


# %% epsilon_greedy
def epsilon_greedy_probabilities(Q: np.ndarray, epsilon: float) -> np.ndarray:
    """The probability of each arm: all arms share ε, and the best ones share the rest."""
    is_best = np.equal(Q, Q.max())
    return epsilon / Q.size + (1 - epsilon) * is_best / is_best.sum()


def epsilon_greedy(Q: np.ndarray, epsilon: float, rng: np.random.Generator) -> int:
    """An arm, drawn with those probabilities."""
    if rng.random() < epsilon:
        return int(rng.integers(Q.size))
    return int(rng.choice(np.flatnonzero(Q.max() == Q)))


# %% ucb
def ucb_scores(Q: np.ndarray, N: np.ndarray, t: int, c: float) -> np.ndarray:
    """Each arm's upper confidence bound before pull t = 1, 2, ...; infinite for an untried arm."""
    scores = np.full(Q.size, np.inf)
    tried = N > 0
    scores[tried] = Q[tried] + c * np.sqrt(np.log(t) / N[tried])
    return scores


def ucb(Q: np.ndarray, N: np.ndarray, t: int, c: float) -> int:
    """An arm with the highest bound."""
    return int(np.argmax(ucb_scores(Q, N, t, c)))


# %% gradient
def softmax(H: np.ndarray) -> np.ndarray:
    """Probabilities in proportion to exp(H), also where exp(H) itself would overflow or vanish."""
    weights = np.exp(H - H.max())
    return weights / weights.sum()


def gradient_step(H: np.ndarray, a: int, r: float, baseline: float, alpha: float) -> np.ndarray:
    """The new preferences after arm a paid r."""
    one_hot = np.zeros(H.size)
    one_hot[a] = 1
    return H + alpha * (r - baseline) * (one_hot - softmax(H))


# %% regret
def cumulative_regret(q_star: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """The regret after each pull. The true values have shape (k,), or (T, k) if they drift."""
    T = len(actions)
    values = np.tile(q_star, (T, 1)) if q_star.ndim == 1 else q_star
    best = values.max(axis=1)
    got = values[np.arange(T), actions]
    return np.cumsum(best - got)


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
    Q = np.full(k, float(initial))
    N = np.zeros(k, dtype=int)
    actions = np.zeros(steps, dtype=int)
    rewards = np.zeros(steps)
    for i in range(steps):
        actions[i] = choose(Q, N, i + 1)
        rewards[i] = pull(actions[i])
        update_estimate(Q, N, actions[i], rewards[i], alpha)
    return actions, rewards


# %% slope
def predict_slope(q_star: np.ndarray, epsilon: float) -> float:
    """The regret that ε-greedy adds per pull, on average, after very many pulls."""
    return epsilon * np.mean(np.max(q_star) - q_star)


# %% bonus
def exploration_bonus(n: np.ndarray, k: int, steps: int, noise: float) -> np.ndarray:
    """The bonus of an arm that has been pulled n times, for each entry of the array n = 1, 2, ..., steps."""
    return 2.2 * noise / np.sqrt(n)
