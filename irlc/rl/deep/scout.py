"""A search for better episodes than small changes to a policy can reach.

A policy gradient stops at a local optimum. To swing up with a weak motor, say, one must push the wrong way
for a while. A shorter push only adds cost, and noise that is drawn anew at each step never makes a long one.
A scout holds random actions for many steps, and keeps the best episode for the policy to imitate.

Returns can be compared like this only if luck has no part in them, so a scout retires once it sees any.
"""

from typing import NamedTuple

import numpy as np

from irlc.models.network import Floats

PATIENCE = 10  # the tests in a row without clear progress after which a policy has stalled
CLEAR_GAIN = 0.05  # as a share of the return
LONGEST_HOLD = 0.25  # as a share of an episode
HOLD_SPREAD = 3.0  # so wide that most held actions lie on a bound, as a weak motor's best ones do


class Trial(NamedTuple):
    """One episode, a row for each step. z is the action, in units that put its bounds at ±1."""

    s: Floats
    z: Floats
    r: Floats
    terminated: bool


class Verdict(NamedTuple):
    is_best_policy: bool  # of all that were tested
    lesson: Trial | None  # the episode to imitate, if the policy has stalled well short of it


def clearly_better(G: float, other_G: float) -> bool:
    return G - CLEAR_GAIN * abs(G) > other_G


def shows_luck(one: Trial, other: Trial) -> bool:
    """Whether two episodes differ in a state or a reward before they differ in an action."""
    for t in range(min(len(one.r), len(other.r))):
        if not np.array_equal(one.s[t], other.s[t]):
            return True
        if not np.array_equal(one.z[t], other.z[t]):
            return False
        if one.r[t] != other.r[t]:
            return True
    return False


class Scout:
    """Keeps the `best` episode so far. Once the policy has stalled, a `share` of the episodes vary that one.

    Whoever changes the policy sets `test_due`, and the next episode then tests the greedy policy.
    An episode of over `most_steps` makes such tests too costly, and retires the scout.
    """

    def __init__(self, gamma: float, share: float, most_steps: int, rng: np.random.Generator) -> None:
        if not 0 <= share < 1:
            raise ValueError(f"scouting must be at least 0 and below 1, not {share!r}.")
        self.gamma, self.share, self.most_steps, self._rng = gamma, share, most_steps, rng
        self.best: Trial | None = None
        self._retired, self.test_due, self.longest = share == 0, False, 0
        self.best_test = self._milestone = -np.inf  # the latter moves only with clear progress
        self._idle_tests = 0

    @property
    def stalled(self) -> bool:
        return self._idle_tests >= PATIENCE

    def opening(self) -> Floats | None:
        """The next episode's first actions, after which the greedy policy plays. None if it is ordinary."""
        if self.best is None:
            return None
        if self.test_due:
            return self.best.z[:0]
        return self._vary(self.best.z) if self.stalled and self._rng.random() < self.share else None

    def include(self, episode: Trial) -> None:
        is_lucky = self.best is not None and shows_luck(self.best, episode)
        if self._retired or is_lucky or len(episode.r) > self.most_steps:
            self.best, self.best_test, self._retired = None, -np.inf, True
            return
        if len(episode.r) > self.longest and self.best is not None and not self.best.terminated:
            self.best_test = self._milestone = -np.inf  # They are the returns of a shorter task.
        self.longest = max(self.longest, len(episode.r))
        if self.best is None or self._score(episode) > self._score(self.best):
            self.best = episode

    def judge(self, test: Trial) -> Verdict:
        """What an episode of the greedy policy, already included, says about that policy."""
        G = self._score(test)
        if self.best is None or not np.isfinite(G):
            return Verdict(is_best_policy=False, lesson=None)
        self.test_due = False
        self._idle_tests += 1
        if clearly_better(G, self._milestone):
            self._milestone, self._idle_tests = G, 0
        self.best_test = max(self.best_test, G)
        falls_short = self.stalled and clearly_better(self._score(self.best), G)
        return Verdict(is_best_policy=self.best_test == G, lesson=self.best if falls_short else None)

    def _score(self, episode: Trial) -> float:
        # An episode that was cut short has not paid all its costs.
        is_whole = episode.terminated or len(episode.r) == self.longest
        return float(episode.r @ self.gamma ** np.arange(len(episode.r))) if is_whole else -np.inf

    def _vary(self, z: Floats) -> Floats:
        """These actions, with a stretch of them replaced by one random action."""
        rng, (steps, inputs), z = self._rng, z.shape, z.copy()
        start = rng.choice([0, int(rng.integers(steps))])  # The first actions decide the most.
        end = start + rng.integers(1, 2 + int(LONGEST_HOLD * steps))
        z[start:end] = np.clip(HOLD_SPREAD * rng.standard_normal(inputs), -1, 1)
        # From there the policy can react to the new states, but it may never have learned them. Try both.
        return z[: rng.choice([end, steps])]
