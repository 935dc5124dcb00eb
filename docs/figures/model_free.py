"""Draws the figures of docs/model-free.md and prints their key numbers. Takes about a minute."""

from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from irlc.models.training import train, train_runs
from irlc.plots.learning_curves import plot_learning_curves
from irlc.plots.maps import policy_map
from irlc.problems.classics import CLIFF_MOVES, CLIFF_TILES, cliff_walking
from irlc.problems.random_walk import RandomWalk
from irlc.rl import TD0, MonteCarloPrediction, QLearning, Sarsa, TDLambda, TDn, train_in_lockstep


def save(name):
    plt.savefig(Path(__file__).parent / f"{name}.png", dpi=80)
    plt.close()


def errors(walk, method, episodes):
    """The RMS error after each episode of 100 runs. Every method sees the same walks."""

    def error(agent):
        return np.sqrt(np.mean((agent.table() - walk.true_values)[1:-1] ** 2))

    return train_runs(
        lambda: walk,
        lambda env, rng: method(env, seed=rng),
        runs=100,
        episodes=episodes,
        seed=0,
        measure=error,
    ).measures


def five_state_walk():
    _, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    walk = RandomWalk()
    for episodes in (1, 10, 100):
        agent = TD0(walk, alpha=0.1, initial=0.5)
        train(walk, agent, episodes=episodes, seed=0)
        left.plot(list("ABCDE"), agent.table()[1:-1], "o-", label=f"after episode {episodes}")
    left.plot(list("ABCDE"), walk.true_values[1:-1], "k--", label="true values")
    left.set(xlabel="State", ylabel="Value")
    left.legend()
    methods = {f"TD, α = {alpha}": partial(TD0, alpha=alpha) for alpha in (0.05, 0.1, 0.15)}
    for alpha in (0.01, 0.02, 0.03, 0.04):
        methods[f"MC, α = {alpha}"] = partial(MonteCarloPrediction, first_visit=False, alpha=alpha)
    curves = {name: errors(walk, partial(method, initial=0.5), 100) for name, method in methods.items()}
    plot_learning_curves(curves, ylabel="RMS error", ax=right).set_ylim(0, 0.25)
    print({name: f"{runs[:, -1].mean():.3f}" for name, runs in curves.items()})
    save("random-walk")


def nineteen_state_walk():
    _, axes = plt.subplots(1, 2, figsize=(10, 4), layout="constrained", sharey=True)
    walk, alphas = RandomWalk(19, left_reward=-1), [0.01, 0.05, *np.arange(1, 11) / 10]
    n_step = {f"{n + 1}-step, the lecture's TD({n})": partial(TDn, n=n) for n in (0, 1, 3, 7, 15, 31)}
    traces = {f"λ = {lam}": partial(TDLambda, lam=lam) for lam in (0, 0.4, 0.8, 0.9, 0.95)}
    for ax, methods, side in zip(axes, (n_step, traces), ("left", "right"), strict=True):
        for name, method in methods.items():
            means = []
            for alpha in alphas:
                means.append(errors(walk, partial(method, alpha=alpha), 10).mean())
                if means[-1] > 0.55:
                    break
            ax.plot(alphas[: len(means)], means, ".-", label=name)
            print(f"{name}: least error {min(means):.3f} at α = {alphas[np.argmin(means)]}")
        ax.set(xlabel="α", ylim=(0.25, 0.55))
        ax.figure.legend(*ax.get_legend_handles_labels(), ncols=2, fontsize=9, loc=f"outside upper {side}")
    axes[0].set_ylabel("RMS error over the first 10 episodes")
    save("random-walk-19")


def cliff():
    layout = [["curves", "Sarsa"], ["curves", "Q-learning"]]
    _, axes = plt.subplot_mosaic(layout, figsize=(11, 4), layout="constrained")
    env, curves = cliff_walking(), {}
    for name, method in {"Sarsa": Sarsa, "Q-learning": QLearning}.items():
        Q, history = train_in_lockstep(env, method(env, alpha=0.5), runs=1000, episodes=500, seed=0)
        curves[name] = history.returns
        greedy = dict(enumerate(Q.mean(axis=0).argmax(axis=1)[:37]))
        policy_map(greedy, CLIFF_TILES, moves=CLIFF_MOVES, title=name, ax=axes[name])
        print(f"{name}: {history.returns[:, -100:].mean():.1f} over the last 100 episodes")
    plot_learning_curves(curves, ylabel="Sum of rewards", ax=axes["curves"]).set_ylim(-100, -15)
    save("cliff-walking")


if __name__ == "__main__":
    five_state_walk()
    nineteen_state_walk()
    cliff()
