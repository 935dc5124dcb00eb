"""Planning in a known Markov decision process."""

import numpy as np

from irlc.models.aliases import TransitionTable


# %% lookahead
def action_values(P: TransitionTable, V: np.ndarray, gamma: float) -> np.ndarray:
    """Q of shape (S, A): the expected reward of each action, plus the discounted value of what follows."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: action_values")


# %% sweeps
def evaluation_sweep(P: TransitionTable, pi: np.ndarray, V: np.ndarray, gamma: float) -> np.ndarray:
    """New values from the Bellman equation of the policy that takes a in s with probability pi[s, a]."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: evaluation_sweep")


def optimality_sweep(P: TransitionTable, V: np.ndarray, gamma: float) -> np.ndarray:
    """New values from the Bellman optimality equation."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: optimality_sweep")


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.plots.maps import value_map
    from irlc.problems.gridworld import Gridworld

    grid = Gridworld()
    values = [np.zeros(16)]
    for _ in range(200):
        values.append(evaluation_sweep(grid.P, np.full((16, 4), 0.25), values[-1], gamma=1))
    _, axes = plt.subplots(1, 4, figsize=(12, 3.3), layout="constrained")
    for ax, k in zip(axes, [1, 3, 10, 200], strict=True):
        value_map(values[k], grid.tiles, decimals=1, title=f"Random policy, sweep {k}", ax=ax)
    plt.show()


# %% evaluation
def policy_chain(P: TransitionTable, policy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """P_π of shape (S, S), over the steps that continue the episode, and r_π of shape (S,)."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: policy_chain")


def evaluate_policy(P: TransitionTable, policy: np.ndarray, gamma: float) -> np.ndarray:
    """The exact values of taking action policy[s] in each state s."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: evaluate_policy")


# %% improvement
def improve_policy(
    P: TransitionTable, policy: np.ndarray, V: np.ndarray, gamma: float, tol: float = 1e-9
) -> np.ndarray:
    """A new policy that is greedy for V, but keeps any action that is within `tol` of the best."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: improve_policy")


# %% policy_iteration
def policy_iteration(P: TransitionTable, policy: np.ndarray, gamma: float) -> tuple[np.ndarray, np.ndarray]:
    """An optimal policy and its values, starting from the given policy."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: policy_iteration")


if __name__ == "__main__":
    import gymnasium as gym
    import matplotlib.pyplot as plt

    from irlc.plots.maps import policy_map
    from irlc.problems.lake import LARGE_LAKE

    lake = gym.make("FrozenLake8x8-v1").unwrapped
    _, axes = plt.subplots(1, 2, figsize=(9, 5), layout="constrained")
    for ax, discount in zip(axes, [0.8, 0.999], strict=True):
        best, values = policy_iteration(lake.P, np.zeros(64, dtype=int), discount)
        policy_map(best, LARGE_LAKE, values=values, title=f"The slippery lake, γ = {discount}", ax=ax)
    plt.show()


# %% arrows
# TODO: write your answer between the quotes.
r"""

"""


# %% value_iteration
def value_iteration(P: TransitionTable, gamma: float, epsilon: float) -> tuple[np.ndarray, np.ndarray, int]:
    """A greedy policy, values within ε of V*, and the number of sweeps from V = 0 that this took."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: value_iteration")


if __name__ == "__main__":
    import gymnasium as gym

    lake = gym.make("FrozenLake-v1").unwrapped
    for discount in [0.5, 0.9, 0.99, 0.999]:
        best, values, count = value_iteration(lake.P, discount, epsilon=1e-4)
        print(f"γ = {discount}: the start is worth {values[0]:.4f}, after {count} sweeps")


if __name__ == "__main__":
    import gymnasium as gym

    from irlc.plots.films import play
    from irlc.plots.planning import animate_sweeps
    from irlc.problems.lake import LARGE_LAKE

    lake, history = gym.make("FrozenLake8x8-v1").unwrapped, [np.zeros(64)]
    best, _, count = value_iteration(lake.P, 0.99, epsilon=0.01)
    for _ in range(count):
        history.append(optimality_sweep(lake.P, history[-1], 0.99))
    shown = {n: history[n] for n in np.geomspace(1, count, 25).round().astype(int)}
    play(animate_sweeps(shown, lake, best, LARGE_LAKE), "lake")


# %% stake
def predict_stake(p_heads: float, capital: int, goal: int) -> int:
    """A stake that gives the gambler the best chance of reaching her goal."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: predict_stake")


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.problems.gambler import Gambler

    _, axes = plt.subplots(1, 2, figsize=(9, 3.8), sharey=True, layout="constrained")
    for ax, p_heads in zip(axes, [0.45, 0.55], strict=True):
        table = Gambler(p_heads, goal=30).P  # action a stakes a + 1, or the most that is allowed
        for limit in [1, 3, 15]:
            ax.plot(evaluate_policy(table, np.full(31, limit - 1), 1)[:30], label=f"stake up to {limit}")
        yours = np.array([0, *(predict_stake(p_heads, capital, 30) - 1 for capital in range(1, 30)), 0])
        ax.plot(evaluate_policy(table, yours, 1)[:30], "k.", label="your stakes")
        ax.set(title=f"Heads with probability {p_heads}", xlabel="Capital")
    axes[0].set(ylabel="Chance of reaching 30")
    axes[0].legend()
    plt.show()


# %% gambler
def optimal_actions(P: TransitionTable, V: np.ndarray, gamma: float, tol: float = 1e-9) -> list[list[int]]:
    """For each state, all the actions whose value is within `tol` of the best, in increasing order."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: optimal_actions")


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    from irlc.problems.gambler import Gambler

    _, axes = plt.subplots(2, 2, figsize=(9, 6), sharex=True, layout="constrained")
    for (top, bottom), p_heads in zip(axes.T, [0.4, 0.52], strict=True):
        gambler = Gambler(p_heads)
        _, values = policy_iteration(gambler.P, np.zeros(101, dtype=int), gamma=1)
        actions = optimal_actions(gambler.P, values, gamma=1)
        stakes = {(s, gambler.stake(s, a)) for s in range(1, 100) for a in actions[s]}
        top.plot(values[:100])
        top.set(title=f"Heads with probability {p_heads}", ylabel="Chance of winning")
        bottom.scatter(*np.transpose(sorted(stakes)), s=8)
        bottom.set(xlabel="Capital", ylabel="Optimal stakes", ylim=(-1, 52))
    plt.show()


# %% rewards
def design_rewards(detour: int, max_risk: float) -> tuple[float, float, float, float]:
    """(step, fall, goal, gamma), so that the robot crosses the ice just when the risk is below max_risk."""
    # TODO: replace the next line with your code.
    raise NotImplementedError("TODO: design_rewards")


if __name__ == "__main__":
    from irlc.plots.films import play
    from irlc.plots.planning import animate_policy
    from irlc.problems.thin_ice import ThinIce

    *rewards, discount = design_rewards(detour=10, max_risk=0.1)
    for risk in [0.08, 0.12]:
        pond = ThinIce(10, risk, *rewards)
        best, _ = policy_iteration(pond.P, np.zeros(len(pond.P), dtype=int), discount)
        play(animate_policy(pond, best, pond.tiles, f"Risk {risk:.0%}, limit 10%."), f"thin_ice_{risk}")
