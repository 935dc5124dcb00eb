"""Eligibility traces: λ-returns, TD(λ), and Sarsa(λ) with tile coding."""

from collections.abc import Callable

import gymnasium as gym
import numpy as np

from irlc.models.features import TileCoder

# %% weights


def lambda_weights(m: int, lam: float) -> np.ndarray:
    """The weights in the λ-return of the targets with 1, ..., m rewards, when m steps are left."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: lambda_weights")


# %% lambda_returns


def lambda_returns(
    V: np.ndarray, states: list[int], rewards: list[float], terminated: bool, gamma: float, lam: float
) -> np.ndarray:
    """The λ-return of each of the episode's T steps. `terminated` says whether its last state is terminal."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: lambda_returns")


# %% traces


def next_trace(z: np.ndarray, x: np.ndarray, gamma: float, lam: float, replacing: bool) -> np.ndarray:
    """The traces after a step. x has the shape of z, and is 1 for what was just visited and 0 elsewhere."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: next_trace")


# %% views


def forward_view(
    V: np.ndarray, states: list[int], rewards: list[float], terminated: bool, gamma: float, lam: float
) -> np.ndarray:
    """Shape (T, states). Row k holds the λ-return's error for state s_k, and zeros elsewhere."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: forward_view")


def backward_view(
    V: np.ndarray, states: list[int], rewards: list[float], terminated: bool, gamma: float, lam: float
) -> np.ndarray:
    """Shape (T, states). Row k is the TD error of step k times the accumulating traces after that step."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: backward_view")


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
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: td_lambda_episode")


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
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: largest_step")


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
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: sarsa_lambda_step")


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
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: sarsa_lambda")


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

# TODO: write your answer between the quotes.
r"""

"""

# %% features


def features(p: np.ndarray, v: np.ndarray, gravity: float) -> np.ndarray:
    """Shape (n, at most 6): a row of features for each of the n states (p[k], v[k])."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: features")


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.hills import plot_valley_fit
    from irlc.problems.valley import fit_valley

    plot_valley_fit(fit_valley(features, gravity=0.005, engine=0.0003))
    plt.show()
