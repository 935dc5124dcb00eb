"""Many independent runs of a one-step tabular method at once, with one array entry per run."""

from typing import NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from irlc.models.aliases import Array, Indices, Mask, Seed
from irlc.models.checks import check_counts
from irlc.models.progress import progress_bar
from irlc.models.training import LONGEST_EPISODE, History, check_budget, endless_episode
from irlc.problems.table_env import TableEnv
from irlc.rl.exploration import epsilon_greedy_columns
from irlc.rl.rules import move_towards, td_target
from irlc.rl.tabular import ExpectedSarsa, QLearning, Sarsa

MOST_VALUES = 100_000_000


class LockstepRuns(NamedTuple):
    Q: Array  # (runs, states, actions)
    history: History  # (runs, episodes), as far as every run got


def train_in_lockstep(
    env: gym.Env,
    agent: QLearning | Sarsa | ExpectedSarsa,
    *,
    runs: int,
    episodes: int | None = None,
    steps: int | None = None,
    seed: Seed = None,
    progress: bool | None = None,
) -> LockstepRuns:
    """Train `runs` independent copies of the agent, each for so many episodes or steps, as `train` would.

    The environment must be one that `TableEnv.from_gymnasium` accepts. The agent supplies the method, the
    settings and the first Q, and is left as it is; all randomness comes from `seed`.
    """
    check_budget(episodes, steps)
    check_counts(runs=runs)
    method, gamma, alpha, epsilon = type(agent), agent.gamma, agent.alpha, agent.epsilon
    if method not in (QLearning, Sarsa, ExpectedSarsa) or callable(alpha):
        raise ValueError("Lockstep serves QLearning, Sarsa and ExpectedSarsa with a constant alpha.")
    rng = np.random.default_rng(seed)
    world = _World(TableEnv.from_gymnasium(env), rng)
    Q = _copies(agent.table(), world, runs)
    rows, entries = Q.reshape(-1, world.n_actions), Q.reshape(-1)

    def values(states: Indices) -> Array:
        """Q(s, ·) of each run. Actions go on the first axis, along which NumPy reduces far faster."""
        return np.ascontiguousarray(rows.take(first_row + states, axis=0).T)

    log = _Log(runs)
    live = np.arange(runs)
    first_row = live * world.n_states
    s, total, began = world.start(runs), np.zeros(runs), np.zeros(runs, np.int64)
    a = epsilon_greedy_columns(values(s), epsilon, rng)
    t = 0
    with progress_bar(f"{runs} runs", progress) as show:
        while t != steps and len(live):
            t += 1
            s_next, r, terminated = world.step(s, a)
            q_next = values(s_next)
            if method is Sarsa:
                a_next = epsilon_greedy_columns(q_next, epsilon, rng)
                v_next = q_next[a_next, np.arange(len(live))]
            elif method is ExpectedSarsa:
                v_next = (1 - epsilon) * q_next.max(axis=0) + epsilon * q_next.mean(axis=0)
            else:
                v_next = q_next.max(axis=0)
            entry = (first_row + s) * world.n_actions + a
            entries[entry] = move_towards(entries.take(entry), td_target(r, v_next, gamma, terminated), alpha)

            s = s_next
            total += r
            (ended,) = (terminated | (began <= t - world.time_limit)).nonzero()
            if len(ended):
                log.add(live[ended], total[ended], t - began[ended])
                s[ended], total[ended], began[ended] = world.start(len(ended)), 0.0, t
                if show is not None:
                    show(max(log.counts.mean() / (episodes or np.inf), t / (steps or np.inf)), log.latest)
            if steps is None and t >= LONGEST_EPISODE and t - began.min() >= LONGEST_EPISODE:
                raise endless_episode()

            if method is Sarsa:
                a = a_next
                a[ended] = epsilon_greedy_columns(rows[first_row[ended] + s[ended]].T, epsilon, rng)
            else:
                a = epsilon_greedy_columns(values(s), epsilon, rng)
            if episodes is not None and len(ended) and log.counts[live[ended]].max() == episodes:
                keep = log.counts[live] < episodes
                live, first_row, s, a = live[keep], first_row[keep], s[keep], a[keep]
                total, began = total[keep], began[keep]
    return LockstepRuns(Q, log.history())


class _World:
    """A TableEnv as arrays, which steps all runs at once."""

    def __init__(self, env: TableEnv, rng: np.random.Generator) -> None:
        self.n_states, self.n_actions, self.rng = env.n_states, env.n_actions, rng
        self.time_limit = env.time_limit or 2**62
        self.start_cuts = np.array(env.start_cuts)
        branches = [branch for state in env.branches for branch in state]
        widths = np.array([len(outcomes) for _, outcomes in branches])
        self.first_outcome = widths.cumsum() - widths
        self.s_next, self.r, self.terminated = (
            np.array(column)
            for column in zip(*(o for _, outcomes in branches for o in outcomes), strict=True)
        )
        # Padding with 1 adds outcomes that never happen.
        width = widths.max()
        self.cuts = np.array([cuts + [1.0] * (width - len(outcomes)) for cuts, outcomes in branches]).T.copy()

    def start(self, n: int) -> Indices:
        return self.start_cuts.searchsorted(self.rng.random(n), side="right")

    def step(self, s: Indices, a: Indices) -> tuple[Indices, Array, Mask]:
        pair = s * self.n_actions + a
        outcome = self.first_outcome.take(pair)
        if len(self.cuts):
            outcome += (self.cuts.take(pair, axis=1) <= self.rng.random(len(s))).sum(axis=0)
        return self.s_next.take(outcome), self.r.take(outcome), self.terminated.take(outcome)


class _Log:
    """The returns and lengths of each run's finished episodes."""

    def __init__(self, runs: int) -> None:
        self.counts = np.zeros(runs, np.intp)
        self.returns, self.lengths = np.zeros((runs, 16)), np.zeros((runs, 16), np.int64)
        self.latest = 0.0

    def add(self, runs: Indices, returns: Array, lengths: NDArray[np.int64]) -> None:
        episode = self.counts[runs]
        if episode.max() == self.returns.shape[1]:
            self.returns, self.lengths = np.tile(self.returns, 2), np.tile(self.lengths, 2)
        self.returns[runs, episode], self.lengths[runs, episode] = returns, lengths
        self.counts[runs] = episode + 1
        self.latest = returns[0]

    def history(self) -> History:
        n = self.counts.min()
        return History(
            self.returns[:, :n].copy(), self.lengths[:, :n].copy(), np.zeros((len(self.counts), 0))
        )


def _copies(Q: Array, world: _World, runs: int) -> Array:
    if Q.shape != (world.n_states, world.n_actions):
        raise ValueError(f"The agent's table has shape {Q.shape}: it was made for another environment.")
    if runs * Q.size > MOST_VALUES:
        raise ValueError(f"{runs:,} runs need {runs * Q.size:,} action values; the limit is {MOST_VALUES:,}.")
    return np.tile(Q, (runs, 1, 1))
