"""Learning values from experience: Monte Carlo, TD(0), TD(n) and Q-learning."""

from collections.abc import Callable

import gymnasium as gym
import numpy as np

from irlc.problems.random_walk import RandomWalk

# %% returns


def discounted_returns(rewards: list[float], gamma: float) -> np.ndarray:
    """The returns G_0, ..., G_{T-1} of an episode with the rewards r_0, ..., r_{T-1}."""
    # BEGIN SOLUTION
    G = np.zeros(len(rewards) + 1)
    for k in reversed(range(len(rewards))):
        G[k] = rewards[k] + gamma * G[k + 1]
    return G[:-1]
    # END SOLUTION


# %% monte_carlo


def monte_carlo(
    episodes: list[tuple[list[int], list[float]]], n_states: int, gamma: float, first_visit: bool
) -> np.ndarray:
    """V, of shape (n_states,): each state's mean return, or 0 if it has none.

    Each episode is a pair (states, rewards) and has terminated. If `first_visit`, only a state's first visit
    in each episode counts.
    """
    # BEGIN SOLUTION
    total, visits = np.zeros(n_states), np.zeros(n_states)
    for states, rewards in episodes:
        seen = set()
        for s, G in zip(states[:-1], discounted_returns(rewards, gamma), strict=True):
            if not (first_visit and s in seen):
                total[s] += G
                visits[s] += 1
            seen.add(s)
    return total / np.maximum(visits, 1)
    # END SOLUTION


# %% td0


def td0_update(
    V: np.ndarray, s: int, r: float, s_next: int, terminated: bool, alpha: float, gamma: float
) -> float:
    """The new value of state s after one step. V itself is left unchanged."""
    # BEGIN SOLUTION
    target = r if terminated else r + gamma * V[s_next]
    return V[s] + alpha * (target - V[s])
    # END SOLUTION


# %% td_n


def td_n_target(
    V: np.ndarray, states: list[int], rewards: list[float], terminated: bool, k: int, n: int, gamma: float
) -> float:
    """The TD(n) target for step k of an episode: up to n + 1 rewards, and then a value from V.

    `terminated` says whether the episode's last state is terminal. If not, the episode was truncated there.
    """
    # BEGIN SOLUTION
    m = min(n + 1, len(rewards) - k)
    target = sum(gamma**j * rewards[k + j] for j in range(m))
    if terminated and k + m == len(rewards):
        return target
    return target + gamma**m * V[states[k + m]]
    # END SOLUTION


# %% q_learning


def q_learning_update(
    Q: np.ndarray, s: int, a: int, r: float, s_next: int, terminated: bool, alpha: float, gamma: float
) -> float:
    """The new value of Q[s, a] after one step. Q, of shape (states, actions), is left unchanged."""
    # BEGIN SOLUTION
    target = r if terminated else r + gamma * Q[s_next].max()
    return Q[s, a] + alpha * (target - Q[s, a])
    # END SOLUTION


# %% episode


def td0_episode(
    env: gym.Env, policy: Callable[[int], int], V: np.ndarray, alpha: float, gamma: float
) -> np.ndarray:
    """The values after one episode of TD(0) with the actions `policy(s)`. V itself is left unchanged."""
    # BEGIN SOLUTION
    V = V.copy()
    s, _ = env.reset()
    while True:
        s_next, r, terminated, truncated, _ = env.step(policy(s))
        V[s] = td0_update(V, s, float(r), s_next, terminated, alpha, gamma)
        if terminated or truncated:
            return V
        s = s_next
    # END SOLUTION


# %% random_walk


def random_walk_errors(env: RandomWalk, episodes: int, alpha: float) -> np.ndarray:
    """The RMS error over the non-terminal states after each episode of TD(0), from V = 0.5 with γ = 1."""
    # BEGIN SOLUTION
    V = np.full(len(env.true_values), 0.5)
    errors = []
    for _ in range(episodes):
        V = td0_episode(env, lambda s: 0, V, alpha, 1.0)
        errors.append(np.sqrt(np.mean((V - env.true_values)[1:-1] ** 2)))
    return np.array(errors)
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.learning_curves import plot_learning_curves

    walk = RandomWalk()
    walk.reset(seed=1)
    curves = {f"α = {a}": [random_walk_errors(walk, 100, a) for _ in range(50)] for a in (0.05, 0.1, 0.3)}
    plot_learning_curves(curves, ylabel="RMS error, mean of 50 runs").set_ylim(bottom=0)
    plt.show()

# %% comparison


def td_n_episode(
    V: np.ndarray,
    states: list[int],
    rewards: list[float],
    terminated: bool,
    n: int,
    alpha: float,
    gamma: float,
) -> np.ndarray:
    """The values after a TD(n) update for each step of a recorded episode. V itself is left unchanged."""
    # BEGIN SOLUTION
    V = V.copy()
    for k, s in enumerate(states[:-1]):
        V[s] += alpha * (td_n_target(V, states, rewards, terminated, k, n, gamma) - V[s])
    return V
    # END SOLUTION


def compare(
    episodes: list[tuple[list[int], list[float]]], true_values: np.ndarray, ns: list[int], alphas: list[float]
) -> np.ndarray:
    """The RMS errors after TD(n) has learned from all the episodes, of shape (len(ns), len(alphas)).

    Each run starts from V = 0, with γ = 1. The first and the last state are terminal, and do not count.
    """
    # BEGIN SOLUTION
    errors = np.zeros((len(ns), len(alphas)))
    for i, n in enumerate(ns):
        for j, alpha in enumerate(alphas):
            V = np.zeros(len(true_values))
            for states, rewards in episodes:
                V = td_n_episode(V, states, rewards, True, n, alpha, 1.0)
            errors[i, j] = np.sqrt(np.mean((V - true_values)[1:-1] ** 2))
    return errors
    # END SOLUTION


if __name__ == "__main__":
    from irlc.plots.films import play
    from irlc.plots.random_walk import animate_race, sample_walks

    walk = RandomWalk(19, left_reward=-1)
    walks = sample_walks(walk, 25, seed=3)
    tables = {}
    for name, n in {"TD(0)": 0, "TD(3)": 3, "Monte Carlo": 10_000}.items():
        tables[name] = [np.zeros(21)]
        for states, rewards in walks:
            tables[name].append(td_n_episode(tables[name][-1], states, rewards, True, n, 0.2, 1.0))
    play(animate_race(walks, tables, walk.true_values), "race")

if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.random_walk import plot_step_sizes, sample_walks

    walk = RandomWalk(19, left_reward=-1)
    methods = {"TD(0)": 0, "TD(3)": 3, "TD(15)": 15, "Monte Carlo": 10_000}
    alphas = [0.01, 0.03, 0.1, 0.2, 0.4, 0.7, 1.0]
    ns = list(methods.values())
    runs = [compare(sample_walks(walk, 10, seed), walk.true_values, ns, alphas) for seed in range(15)]
    plot_step_sizes(runs, list(methods), alphas).set_title("After 10 episodes")
    plt.show()

# %% replay


def predict_replay(via_a: list[float], from_b: list[float], gamma: float) -> tuple[float, float]:
    """Where V(A) settles under Monte Carlo, and where under TD(0)."""
    # BEGIN SOLUTION
    return gamma * np.mean(via_a), gamma * np.mean([*via_a, *from_b])
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    via_a, from_b, gamma = [0, 2], [5, 7, 4, 6], 0.9
    predictions = predict_replay(via_a, from_b, gamma)
    # A is state 0, B is state 1, and state 2 is terminal.
    data = [([0, 1, 2], [0, r]) for r in via_a] + [([1, 2], [r]) for r in from_b]
    _, ax = plt.subplots(layout="constrained")
    for name, n, prediction in zip(["Monte Carlo", "TD(0)"], [1, 0], predictions, strict=True):
        history = [np.zeros(3)]
        for states, rewards in data * 800:
            history.append(td_n_episode(history[-1], states, rewards, True, n, 0.005, gamma))
        (line,) = ax.plot([table[0] for table in history[:: len(data)]], label=name)
        ax.axhline(prediction, color=line.get_color(), linestyle="--", label=f"{name}, your prediction")
    ax.set(xlabel="Replays", ylabel="V(A)")
    ax.legend()
    plt.show()

# %% schedule


def td_schedule(legs: int, rounds: int) -> list[tuple[int, float]]:
    """One pair (n, α) for each round of trips along a road of so many legs."""
    # BEGIN SOLUTION
    # Long targets while the table is poor and short ones later, which then deserve more weight than 1/j.
    return [(legs // j, 2 / (j + 1)) for j in range(1, rounds + 1)]
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.learning_curves import plot_learning_curves
    from irlc.problems.commute import Commute

    road = Commute(legs=15, lanes=10, rounds=16)
    curves = {
        "Your schedule": road.errors(td_schedule(15, 16)),
        "Monte Carlo, α = 1/j": road.monte_carlo_errors(),
        "TD(0), α = 0.5": road.errors([(0, 0.5)] * 16),
    }
    ax = plot_learning_curves(curves, xlabel="Round", ylabel="RMS error")
    ax.plot(16, 0.8 * curves["Monte Carlo, α = 1/j"][-1], "k*", label="The goal")
    ax.set_ylim(bottom=0)
    ax.legend()
    plt.show()
