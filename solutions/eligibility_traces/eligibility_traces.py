"""Eligibility traces: λ-returns, TD(λ), and Sarsa(λ) with tile coding."""

from collections.abc import Callable

import gymnasium as gym
import numpy as np

from irlc.models.features import TileCoder

# %% weights


def lambda_weights(m: int, lam: float) -> np.ndarray:
    """The weights in the λ-return of the targets with 1, ..., m rewards, when m steps are left."""
    # BEGIN SOLUTION
    weights = (1 - lam) * lam ** np.arange(m, dtype=float)
    weights[-1] = lam ** (m - 1)
    return weights
    # END SOLUTION


# %% lambda_returns


def lambda_returns(
    V: np.ndarray, states: list[int], rewards: list[float], terminated: bool, gamma: float, lam: float
) -> np.ndarray:
    """The λ-return of each of the episode's T steps. `terminated` says whether its last state is terminal."""
    # BEGIN SOLUTION
    G = np.zeros(len(rewards))
    G[-1] = rewards[-1] if terminated else rewards[-1] + gamma * V[states[-1]]
    for k in reversed(range(len(rewards) - 1)):
        G[k] = rewards[k] + gamma * ((1 - lam) * V[states[k + 1]] + lam * G[k + 1])
    return G
    # END SOLUTION


# %% traces


def next_trace(z: np.ndarray, x: np.ndarray, gamma: float, lam: float, replacing: bool) -> np.ndarray:
    """The traces after a step. x has the shape of z, and is 1 for what was just visited and 0 elsewhere."""
    # BEGIN SOLUTION
    faded = gamma * lam * z
    return np.where(x == 1, 1.0, faded) if replacing else faded + x
    # END SOLUTION


# %% views


def forward_view(
    V: np.ndarray, states: list[int], rewards: list[float], terminated: bool, gamma: float, lam: float
) -> np.ndarray:
    """Shape (T, states). Row k holds the λ-return's error for state s_k, and zeros elsewhere."""
    # BEGIN SOLUTION
    changes = np.zeros((len(rewards), len(V)))
    for k, G in enumerate(lambda_returns(V, states, rewards, terminated, gamma, lam)):
        changes[k, states[k]] = G - V[states[k]]
    return changes
    # END SOLUTION


def backward_view(
    V: np.ndarray, states: list[int], rewards: list[float], terminated: bool, gamma: float, lam: float
) -> np.ndarray:
    """Shape (T, states). Row k is the TD error of step k times the accumulating traces after that step."""
    # BEGIN SOLUTION
    changes, z = np.zeros((len(rewards), len(V))), np.zeros(len(V))
    for k, r in enumerate(rewards):
        v_next = 0.0 if terminated and k == len(rewards) - 1 else V[states[k + 1]]
        z = next_trace(z, np.eye(len(V))[states[k]], gamma, lam, False)
        changes[k] = (r + gamma * v_next - V[states[k]]) * z
    return changes
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.traces import plot_views

    path = [3, 2, 1, 2, 3, 4, 3, 4, 5, 6]
    episode = (np.array([0, 0.3, 0.2, 0.4, 0.3, 0.5, 0]), path, [0.0] * 8 + [1.0], True, 1.0, 0.8)
    plot_views(path, forward_view(*episode), backward_view(*episode))
    plt.show()

# %% td_lambda


def td_lambda_episode(
    env: gym.Env, policy: Callable[[int], int], V: np.ndarray, alpha: float, gamma: float, lam: float
) -> np.ndarray:
    """The values after one episode of TD(λ) with accumulating traces. V itself is left unchanged."""
    # BEGIN SOLUTION
    z = np.zeros(len(V))
    s, _ = env.reset()
    while True:
        s_next, r, terminated, truncated, _ = env.step(policy(s))
        delta = float(r) + (0.0 if terminated else gamma * V[s_next]) - V[s]
        z = next_trace(z, np.eye(len(V))[s], gamma, lam, False)
        V = V + alpha * delta * z
        if terminated or truncated:
            return V
        s = s_next
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.learning_curves import plot_learning_curves
    from irlc.problems.random_walk import RandomWalk

    walk, curves = RandomWalk(19, left_reward=-1), {}
    for lam, alpha in [(0.0, 0.4), (0.8, 0.2), (1.0, 0.02)]:
        walk.reset(seed=0)
        errors = np.zeros((10, 20))
        for run in range(10):
            values = np.zeros(21)
            for k in range(20):
                values = td_lambda_episode(walk, lambda s: 0, values, alpha, 1.0, lam)
                errors[run, k] = np.sqrt(np.mean((values - walk.true_values)[1:-1] ** 2))
        curves[f"λ = {lam}, α = {alpha}"] = errors
    plot_learning_curves(curves, ylabel="RMS error on the 19-state walk, 10 runs")
    plt.show()

# %% overshoot


def largest_step(n: int, gamma: float, lam: float) -> float:
    """The largest α at which an episode of n steps in one state leaves its value at most 1."""
    # BEGIN SOLUTION
    return 1 / sum((gamma * lam) ** k for k in range(n))
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.problems.table_env import TableEnv

    def value_after(n: int, alpha: float) -> float:
        """A corridor of n steps, whose states all look like state 0."""
        steps = {k: {0: [(1.0, min(k + 1, n), float(k == n - 1), k >= n - 1)]} for k in range(n + 1)}
        env = gym.wrappers.TransformObservation(TableEnv(steps, np.eye(n + 1)[0]), lambda k: 0, None)
        return td_lambda_episode(env, lambda s: 0, np.zeros(1), alpha, 0.95, 0.9)[0]

    ns = range(1, 21)
    plt.plot(ns, [value_after(n, 0.5) for n in ns], "o", label="α = 0.5")
    plt.plot(ns, [value_after(n, largest_step(n, 0.95, 0.9)) for n in ns], "o", label="Your α")
    plt.axhline(1, color="black", linestyle="--", label="The reward")
    plt.gca().set(xlabel="Steps n", ylabel="V after one episode, γ = 0.95, λ = 0.9", xticks=ns[::2])
    plt.legend()
    plt.show()

# %% sarsa_lambda


def sarsa_lambda_step(
    w: np.ndarray, z: np.ndarray, x: np.ndarray, a: int, target: float, alpha: float, gamma: float, lam: float
) -> tuple[np.ndarray, np.ndarray]:
    """The new weights and replacing traces after action a in a state with the binary features x.

    w and z have shape (actions, features), and are themselves left unchanged.
    """
    # BEGIN SOLUTION
    gradient = np.zeros(w.shape)
    gradient[a] = x
    z = next_trace(z, gradient, gamma, lam, True)
    return w + alpha * (target - w[a] @ x) * z, z
    # END SOLUTION


# %% mountain_car


def sarsa_lambda(
    env: gym.Env,
    coder: TileCoder,
    choose: Callable[[np.ndarray], int],
    w: np.ndarray,
    episodes: int,
    alpha: float,
    gamma: float,
    lam: float,
) -> tuple[np.ndarray, list[int]]:
    """The weights after so many episodes of Sarsa(λ) from w, and each episode's number of steps.

    The features are x(s) = `coder.vector(s)`. w itself is left unchanged.
    """
    # BEGIN SOLUTION
    lengths = []
    for _ in range(episodes):
        x, z = coder.vector(env.reset()[0]), np.zeros(w.shape)
        a, steps, done = choose(w @ x), 0, False
        while not done:
            s_next, r, terminated, truncated, _ = env.step(a)
            x_next = coder.vector(s_next)
            a_next = choose(w @ x_next)
            target = float(r) + (0.0 if terminated else gamma * w[a_next] @ x_next)
            w, z = sarsa_lambda_step(w, z, x, a, target, alpha, gamma, lam)
            x, a, steps, done = x_next, a_next, steps + 1, terminated or truncated
        lengths.append(steps)
    return w, lengths
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.films import play
    from irlc.plots.hills import DriveRecorder, animate_drives
    from irlc.plots.learning_curves import plot_learning_curves
    from irlc.problems.classics import CAR_HIGH, CAR_LOW, mountain_car

    coder, lengths, drives = TileCoder(CAR_LOW, CAR_HIGH), {}, {}
    for lam in (0.0, 0.9):
        car, zeros = DriveRecorder(mountain_car(time_limit=1000)), np.zeros((3, coder.size))
        car.reset(seed=0)
        _, lengths[f"λ = {lam}"] = sarsa_lambda(car, coder, np.argmax, zeros, 25, 0.5 / 8, 1.0, lam)
        drives[f"λ = {lam}, best of 25 episodes"] = min(car.drives, key=len)
    plot_learning_curves(lengths, ylabel="Steps to the goal, at most 1,000")
    plt.show()
    play(animate_drives(drives), "mountain_car")

# %% exploration

# BEGIN SOLUTION
"""Every step pays -1, so all true action values are negative, and the first estimates, 0, are too high.
Whatever the agent tries falls in value, below the actions and places that it has not tried, and the greedy
choice then turns to those. With first estimates below the true values, the first action tried would rise
instead. The agent would keep to it, and would need ε-greedy or some other source of exploration."""
# END SOLUTION

# %% features


def features(p: np.ndarray, v: np.ndarray, gravity: float) -> np.ndarray:
    """Shape (n, at most 6): a row of features for each of the n states (p[k], v[k])."""
    # BEGIN SOLUTION
    energy = v**2 / (2 * gravity) + 1 - np.cos(p)
    # Each swing adds about the same to the amplitude, which grows like the root of the energy.
    return np.column_stack([np.ones(len(p)), np.sqrt(energy), energy])
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.hills import plot_valley_fit
    from irlc.problems.valley import fit_valley

    plot_valley_fit(fit_valley(features, gravity=0.005, engine=0.0003))
    plt.show()
