"""Episodes in all copies of a Gymnasium vector environment at once, sharing each call of the network."""

from collections.abc import Callable

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from irlc.models.aliases import Indices, Seed
from irlc.models.checks import check_counts
from irlc.models.network import Floats
from irlc.models.progress import progress_bar
from irlc.models.training import LONGEST_EPISODE, History, endless_episode
from irlc.rl.deep.agent import DeepAgent
from irlc.rl.deep.policy import Reinforce, Segment


def _play(envs: VectorEnv, agent: DeepAgent, act: Callable[[Floats], Indices], seed: Seed) -> list[Segment]:
    """The first episode of each copy. Those that finish early play on, and that is thrown away."""
    if envs.metadata.get("autoreset_mode") != AutoresetMode.NEXT_STEP:
        raise ValueError("The vector environment must use Gymnasium's default autoreset mode, NEXT_STEP.")
    if envs.single_observation_space != agent.space:
        raise ValueError(
            f"The agent was made for states in {agent.space}, not {envs.single_observation_space}."
        )
    first, _ = envs.reset(seed=None if seed is None else int(np.random.default_rng(seed).integers(2**62)))
    states = [agent.vectors(envs, first)]
    steps: list[tuple[np.ndarray, ...]] = []
    ended = np.zeros(envs.num_envs, bool)
    while not ended.all():
        if len(steps) == LONGEST_EPISODE:
            raise endless_episode()
        actions = act(states[-1])
        s_next, rewards, terminations, truncations, _ = envs.step(actions)
        ended = ended | terminations | truncations
        states.append(agent.vectors(envs, s_next))
        steps.append((actions, rewards.copy(), terminations.copy(), ended))
    s = np.array(states)
    a, r, terminated, over = map(np.array, zip(*steps, strict=True))
    return [
        Segment(s[: n + 1, i], a[:n, i], r[:n, i].tolist(), bool(terminated[n - 1, i]))
        for i, n in enumerate(over.argmax(axis=0) + 1)
    ]


def greedy_returns(envs: VectorEnv, agent: DeepAgent, seed: Seed = None) -> Floats:
    """The undiscounted return of one episode in each copy, without exploring or learning."""
    episodes = _play(envs, agent, agent.greedy_actions, seed)
    return np.array([sum(episode.r) for episode in episodes])


def train_in_parallel(
    envs: VectorEnv,
    agent: Reinforce,
    *,
    episodes: int,
    seed: Seed = None,
    until: Callable[[list[float]], bool] | None = None,
    progress: bool | None = None,
) -> History:
    """As `train`, but each batch of REINFORCE is played at once, in `agent.batch_size` copies.

    `episodes` is rounded up to whole batches, and `until` is asked after each batch.
    """
    check_counts(episodes=episodes)
    if not isinstance(agent, Reinforce) or envs.num_envs != agent.batch_size:
        raise ValueError(
            f"This needs a Reinforce agent with batch_size={envs.num_envs}, the number of copies."
        )
    returns: list[float] = []
    lengths: list[int] = []
    with progress_bar(type(agent).__name__, progress) as show:
        while len(returns) < episodes:
            batch = _play(envs, agent, agent.draw_actions, None if returns else seed)
            agent.update(batch)
            returns += [sum(episode.r) for episode in batch]
            lengths += [len(episode.r) for episode in batch]
            if show is not None:
                show(len(returns) / episodes, returns[-1])
            if until is not None and until(returns):
                break
    return History(np.array(returns), np.array(lengths, np.int64), np.array([]))
