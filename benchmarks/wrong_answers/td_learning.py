"""Learning values from experience: Monte Carlo, TD(0), TD(n) and Q-learning."""

from collections.abc import Callable

import gymnasium as gym
import numpy as np

from irlc.problems.random_walk import RandomWalk


def average(numbers):
    if len(numbers) == 0:
        return 0.0
    return sum(numbers) / len(numbers)


def rms(differences):
    return np.sqrt(np.mean(differences**2))


def bootstrap(reward, next_value, terminal, gamma):
    if terminal:
        return reward
    return reward + gamma * next_value


def move_towards(old, target, alpha):
    return old + alpha * (target - old)


# %% returns


def discounted_returns(rewards: list[float], gamma: float) -> np.ndarray:
    """The returns G_0, ..., G_{T-1} of an episode with the rewards r_0, ..., r_{T-1}."""
    out = []
    G = 0.0
    for r in reversed(rewards):
        G = r + gamma * G
        out.append(G)
    out.reverse()
    return np.array(out)


# %% monte_carlo


def monte_carlo(
    episodes: list[tuple[list[int], list[float]]], n_states: int, gamma: float, first_visit: bool
) -> np.ndarray:
    """V, of shape (n_states,): each state's mean return, or 0 if it has none.

    Each episode is a pair (states, rewards) and has terminated. If `first_visit`, only a state's first visit
    in each episode counts.
    """
    samples = [[] for _ in range(n_states)]
    for states, rewards in episodes:
        returns = discounted_returns(rewards, gamma)
        seen = set()
        for k, G in enumerate(returns):
            s = states[k]
            if first_visit and s in seen:
                continue
            seen.add(s)
            samples[s].append(G)
    return np.array([average(found) for found in samples])


# %% td0


def td0_update(
    V: np.ndarray, s: int, r: float, s_next: int, terminated: bool, alpha: float, gamma: float
) -> float:
    """The new value of state s after one step. V itself is left unchanged."""
    target = bootstrap(r, V[s_next], terminated, gamma)
    return move_towards(V[s], target, alpha)


# %% td_n


def td_n_target(
    V: np.ndarray, states: list[int], rewards: list[float], terminated: bool, k: int, n: int, gamma: float
) -> float:
    """The TD(n) target for step k of an episode: up to n + 1 rewards, and then a value from V.

    `terminated` says whether the episode's last state is terminal. If not, the episode was truncated there.
    """
    T = len(rewards)
    m = min(n + 1, T - k)
    total = 0.0
    for j in range(m):
        total += gamma**j * rewards[k + j]
    at_terminal = terminated and k + m == T
    if not at_terminal:
        total += gamma**m * V[states[k + m]]
    return total


# %% q_learning


def q_learning_update(
    Q: np.ndarray, s: int, a: int, r: float, s_next: int, terminated: bool, alpha: float, gamma: float
) -> float:
    """The new value of Q[s, a] after one step. Q, of shape (states, actions), is left unchanged."""
    best_next = np.max(Q[s_next])
    goal = bootstrap(r, best_next, terminated, gamma)
    return move_towards(Q[s, a], goal, alpha)


# %% episode


def td0_episode(
    env: gym.Env, policy: Callable[[int], int], V: np.ndarray, alpha: float, gamma: float
) -> np.ndarray:
    """The values after one episode of TD(0) with the actions `policy(s)`. V itself is left unchanged."""
    table = V.copy()
    state, _ = env.reset()
    done = False
    while not done:
        next_state, reward, terminated, truncated, _ = env.step(policy(state))
        done = terminated or truncated
        table[state] = td0_update(table, state, reward, next_state, terminated, alpha, gamma)
        state = next_state
    return table


# %% random_walk


def random_walk_errors(env: RandomWalk, episodes: int, alpha: float) -> np.ndarray:
    """The RMS error over the non-terminal states after each episode of TD(0), from V = 0.5 with γ = 1."""
    truth = env.true_values
    V = np.full(len(truth), 0.5)
    errors = []
    for _ in range(episodes):
        V = td0_episode(env, lambda s: 0, V, alpha, 1.0)
        errors.append(rms(V[1:-1] - truth[1:-1]))
    return np.array(errors)


# %% comparison


def td_n_episode(V, states, rewards, terminated, n, alpha, gamma):
    """The values after a TD(n) update for each step of a recorded episode. V itself is left unchanged."""
    values = np.array(V)
    for k in range(len(rewards)):
        aim = td_n_target(values, states, rewards, terminated, k, n, gamma)
        values[states[k]] = move_towards(values[states[k]], aim, alpha)
    return values


def compare(episodes, true_values, ns, alphas):
    """The RMS errors after TD(n) has learned from all the episodes, of shape (len(ns), len(alphas))."""

    def final_error(n, alpha):
        values = np.zeros_like(true_values)
        for episode in episodes:
            values = td_n_episode(values, *episode, True, n, alpha, 1)
        return rms(values[1:-1] - true_values[1:-1])

    return [[final_error(n, alpha) for alpha in alphas] for n in ns]


# %% replay


def predict_replay(via_a, from_b, gamma):
    """Where V(A) settles under Monte Carlo, and where under TD(0)."""
    value_of_b = average(via_a + from_b)
    return gamma * average(via_a), gamma * value_of_b


# %% schedule


def td_schedule(legs, rounds):
    """One pair (n, α) for each round of trips along a road of so many legs."""
    return [(legs if j < rounds / 3 else 0, 2 / (j + 2)) for j in range(rounds)]
