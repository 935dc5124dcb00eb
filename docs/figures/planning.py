"""Draws the figure of docs/planning.md."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from irlc.models.mdp import MDP
from irlc.plots.maps import value_map
from irlc.problems.gambler import Gambler
from irlc.problems.gridworld import Gridworld
from irlc.rl.bellman import action_values
from irlc.rl.planning import policy_evaluation, solve_mdp

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(11, 3.5), layout="constrained")
grid = Gridworld()
V = policy_evaluation(MDP.from_table(grid.P, gamma=1), np.full((16, 4), 0.25))
value_map(V, grid.tiles, decimals=0, title="Gridworld: the random policy", ax=left)

gambler = Gambler()
mdp = MDP.from_table(gambler.P, gamma=1)
V = solve_mdp(mdp).V
middle.plot(range(100), V[:100])
middle.set(title="Gambler: V*", xlabel="Capital", ylabel="Chance of winning")
optimal = np.argwhere(action_values(mdp, V) > V[:, None] - 1e-10)
stakes = {(s, gambler.stake(s, a)) for s, a in optimal if 0 < s < 100}
right.scatter(*zip(*sorted(stakes), strict=True), s=7)
right.set(title="Gambler: all optimal stakes", xlabel="Capital", ylabel="Stake")
figure.savefig(Path(__file__).with_name("planning.png"), dpi=80)
