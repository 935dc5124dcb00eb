"""A film of an agent that learns its way along the cliff."""

from collections.abc import Sequence

import numpy as np

from irlc.models.aliases import Array
from irlc.plots.films import Film
from irlc.plots.maps import animate_walk
from irlc.problems.classics import CLIFF_TILES, cliff_walking
from irlc.problems.table_env import TableEnv


class FilmedCliff(TableEnv):
    """`cliff_walking()`, which remembers where the agent went and which values it showed to `greedy`."""

    def __init__(self) -> None:
        cliff = cliff_walking()
        super().__init__(cliff.P, cliff.initial_state_distrib, time_limit=1000)
        self._values = np.zeros(self.n_states)
        self._episodes: list[list[tuple[int, Array]]] = []

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[int, dict]:
        first = super().reset(seed=seed)
        self._episodes.append([(self.s, self._values.copy())])
        return first

    def step(self, action: int) -> tuple[int, float, bool, bool, dict]:
        outcome = super().step(action)
        self._episodes[-1].append((self.s, self._values.copy()))
        return outcome

    def greedy(self, q: Array) -> int:
        """The first best action for the current square, whose colour becomes that action's value."""
        self._values[self.s] = np.max(q)
        return int(np.argmax(q))

    def film(self, episodes: Sequence[int], steps: int = 27) -> Film:
        """The last so many steps of these episodes, which are numbered from 1."""
        if not episodes or not all(1 <= number <= len(self._episodes) for number in episodes):
            raise ValueError(f"Choose among the {len(self._episodes)} episodes played, not {list(episodes)}.")
        frames = [
            (square, values, f"Episode {number}, step {k}. Darker squares are thought to be worse.")
            for number in episodes
            for k, (square, values) in list(enumerate(self._episodes[number - 1]))[-steps - 1 :]
        ]
        squares, tables, captions = zip(*frames, strict=True)
        return animate_walk(squares, CLIFF_TILES, tables, captions, fps=8)
