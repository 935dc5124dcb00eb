"""Planning in a known Markov decision process."""

import numpy as np

from irlc.models.aliases import TransitionTable


# %% lookahead
def action_values(P: TransitionTable, V: np.ndarray, gamma: float) -> np.ndarray:
    """Q of shape (S, A): the expected reward of each action, plus the discounted value of what follows."""
    # BEGIN SOLUTION
    Q = np.zeros((len(P), len(P[0])))
    for s in P:
        for a in P[s]:
            Q[s, a] = sum(p * (r if ends else r + gamma * V[s_next]) for p, s_next, r, ends in P[s][a])
    return Q
    # END SOLUTION


# %% sweeps
def evaluation_sweep(P: TransitionTable, pi: np.ndarray, V: np.ndarray, gamma: float) -> np.ndarray:
    """New values from the Bellman equation of the policy that takes a in s with probability pi[s, a]."""
    # BEGIN SOLUTION
    return (pi * action_values(P, V, gamma)).sum(axis=1)
    # END SOLUTION


def optimality_sweep(P: TransitionTable, V: np.ndarray, gamma: float) -> np.ndarray:
    """New values from the Bellman optimality equation."""
    # BEGIN SOLUTION
    return action_values(P, V, gamma).max(axis=1)
    # END SOLUTION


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
    # BEGIN SOLUTION
    P_pi, r_pi = np.zeros((len(P), len(P))), np.zeros(len(P))
    for s in P:
        for p, s_next, r, terminated in P[s][policy[s]]:
            r_pi[s] += p * r
            if not terminated:
                P_pi[s, s_next] += p
    return P_pi, r_pi
    # END SOLUTION


def evaluate_policy(P: TransitionTable, policy: np.ndarray, gamma: float) -> np.ndarray:
    """The exact values of taking action policy[s] in each state s."""
    # BEGIN SOLUTION
    P_pi, r_pi = policy_chain(P, policy)
    return np.linalg.solve(np.eye(len(P)) - gamma * P_pi, r_pi)
    # END SOLUTION


# %% improvement
def improve_policy(
    P: TransitionTable, policy: np.ndarray, V: np.ndarray, gamma: float, tol: float = 1e-9
) -> np.ndarray:
    """A new policy that is greedy for V, but keeps any action that is within `tol` of the best."""
    # BEGIN SOLUTION
    Q = action_values(P, V, gamma)
    gain = Q.max(axis=1) - Q[np.arange(len(P)), policy]
    return np.where(gain > tol, Q.argmax(axis=1), policy)
    # END SOLUTION


# %% policy_iteration
def policy_iteration(P: TransitionTable, policy: np.ndarray, gamma: float) -> tuple[np.ndarray, np.ndarray]:
    """An optimal policy and its values, starting from the given policy."""
    # BEGIN SOLUTION
    while True:
        V = evaluate_policy(P, policy, gamma)
        improved = improve_policy(P, policy, V, gamma)
        if np.array_equal(improved, policy):
            return policy, V
        policy = improved
    # END SOLUTION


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
# BEGIN SOLUTION
"""The walker moves the way it chose or to either side of that, but never backwards. So the one action that
cannot end in a hole is the one that points straight away from it. It still makes progress, by sliding
sideways. This is slow, which costs almost nothing when γ = 0.999, whereas a fall loses the whole reward."""
# END SOLUTION


# %% value_iteration
def value_iteration(P: TransitionTable, gamma: float, epsilon: float) -> tuple[np.ndarray, np.ndarray, int]:
    """A greedy policy, values within ε of V*, and the number of sweeps from V = 0 that this took."""
    # BEGIN SOLUTION
    V, sweeps = np.zeros(len(P)), 0
    while True:
        V_new = optimality_sweep(P, V, gamma)
        delta = np.abs(V_new - V).max()
        V, sweeps = V_new, sweeps + 1
        if gamma * delta <= epsilon * (1 - gamma):
            return action_values(P, V, gamma).argmax(axis=1), V, sweeps
    # END SOLUTION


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
    # BEGIN SOLUTION
    return 1 if p_heads > 0.5 else min(capital, goal - capital)
    # END SOLUTION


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
    # BEGIN SOLUTION
    return [np.flatnonzero(q >= q.max() - tol).tolist() for q in action_values(P, V, gamma)]
    # END SOLUTION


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
    # BEGIN SOLUTION
    # With hardly any discount, crossing saves `detour` steps, and at max_risk the fall costs about as much.
    return -1.0, -detour / max_risk, 0.0, 0.9999
    # END SOLUTION


if __name__ == "__main__":
    from irlc.plots.films import play
    from irlc.plots.planning import animate_policy
    from irlc.problems.thin_ice import ThinIce

    *rewards, discount = design_rewards(detour=10, max_risk=0.1)
    for risk in [0.08, 0.12]:
        pond = ThinIce(10, risk, *rewards)
        best, _ = policy_iteration(pond.P, np.zeros(len(pond.P), dtype=int), discount)
        play(animate_policy(pond, best, pond.tiles, f"Risk {risk:.0%}, limit 10%."), f"thin_ice_{risk}")
