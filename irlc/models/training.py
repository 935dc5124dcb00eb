"""The training loop: any agent on any Gymnasium environment, once or over many seeds."""

import random
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from irlc.models.agent import Agent
from irlc.models.aliases import Array, Seed
from irlc.models.checks import check_counts
from irlc.models.errors import ConvergenceError
from irlc.models.progress import progress_bar

AnyAgent = TypeVar("AnyAgent", bound=Agent)

LONGEST_EPISODE = 1_000_000


class History(NamedTuple):
    """One entry per finished episode: shape (episodes,) for one run, and (runs, episodes) for several."""

    returns: Array  # the sum of the rewards, undiscounted
    lengths: NDArray[np.int64]  # the number of steps
    measures: Array  # what `measure` gave after the episode; empty without one


def train(
    env: gym.Env,
    agent: AnyAgent,
    *,
    episodes: int | None = None,
    steps: int | None = None,
    seed: Seed = None,
    measure: Callable[[AnyAgent], float] | None = None,
    until: Callable[[list[float]], bool] | None = None,
    progress: bool | None = None,
) -> History:
    """Let the agent act and learn for a number of episodes or steps, whichever runs out first.

    An episode that the budget of steps cuts short is `truncated` to the agent, and left out of the history.
    Without such a budget, an episode of over `LONGEST_EPISODE` steps raises `ConvergenceError`.

    seed: seeds the environment, with a stream unrelated to that of an agent given the same number.
    measure: called with the agent after each episode, say for the error of its values.
    until: called with the returns so far after each episode; true stops the training.
    progress: whether to show a progress bar; by default, if standard error is a terminal.
    """
    check_budget(episodes, steps)
    env_seed = None if seed is None else int(np.random.default_rng(seed).integers(2**63))
    returns: list[float] = []
    lengths: list[int] = []
    measures: list[float] = []
    steps_taken = 0
    with progress_bar(type(agent).__name__, progress) as show:
        while len(returns) != episodes and steps_taken != steps:
            limit = LONGEST_EPISODE if steps is None else steps - steps_taken
            s, _ = env.reset(seed=None if returns else env_seed)
            total, length, ended = agent.play_episode(env, s, limit)
            if not ended and steps is None:
                raise endless_episode()
            if not ended:
                break
            steps_taken += length
            returns.append(total)
            lengths.append(length)
            if measure is not None:
                measures.append(measure(agent))
            if show is not None:
                show(max(len(returns) / (episodes or np.inf), steps_taken / (steps or np.inf)), total)
            if until is not None and until(returns):
                break
    return History(np.array(returns, float), np.array(lengths, np.int64), np.array(measures, float))


def train_runs(
    make_env: Callable[[], gym.Env],
    make_agent: Callable[[gym.Env, np.random.Generator], AnyAgent],
    *,
    runs: int,
    episodes: int,
    seed: Seed = None,
    measure: Callable[[AnyAgent], float] | None = None,
    progress: bool | None = None,
) -> History:
    """Train `runs` new agents independently. Row i of each array in the history is run i.

    `make_agent(env, rng)` gets the run's own environment, and a generator for the agent's randomness.
    """
    check_counts(runs=runs, episodes=episodes)
    histories = []
    with progress_bar(f"{runs} runs", progress) as show:
        for rng in np.random.default_rng(seed).spawn(runs):
            env_rng, agent_rng = rng.spawn(2)
            with make_env() as env:
                agent = make_agent(env, agent_rng)
                history = train(env, agent, episodes=episodes, seed=env_rng, measure=measure, progress=False)
            histories.append(history)
            if show is not None:
                show(len(histories) / runs, history.returns[-1])
    return History(*map(np.stack, zip(*histories, strict=True)))


def check_budget(episodes: int | None, steps: int | None) -> None:
    if episodes is None and steps is None:
        raise ValueError("Say how long to train: give episodes, steps or both.")
    check_counts(episodes=episodes, steps=steps)


def endless_episode() -> ConvergenceError:
    return ConvergenceError(
        f"An episode has not ended after {LONGEST_EPISODE:,} steps: the policy may never reach a terminal "
        "state. Give steps, or give the environment a time limit."
    )


def scalar_random(seed: Seed, purpose: str) -> random.Random:
    """A generator that draws single numbers many times faster than NumPy's.

    Each purpose gets its own stream, so that an agent and an environment can share a seed.
    """
    return random.Random(f"{purpose} {np.random.default_rng(seed).integers(2**63)}")
