"""Players who meet in the same game again and again, and adapt to what the others have done."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from irlc.games import _skipping
from irlc.games.normal_form import ROUNDING, Profile, average_over, mixed_profile, own_view
from irlc.models.aliases import Array
from irlc.models.checks import check_counts
from irlc.models.games import NormalFormGame


class Play(NamedTuple):
    """`averages[i][t]` is player i's average strategy over rounds 0 to t."""

    averages: list[Array]

    @property
    def profile(self) -> list[Array]:
        """The average profile over all rounds. `deviation_gains` tells how near equilibrium it is."""
        return [average[-1] for average in self.averages]


def _first_round(game: NormalFormGame, rounds: int, start: Profile | None) -> list[Array]:
    """Room for each player's strategy in each round, with the first filled in."""
    check_counts(rounds=rounds)
    first = [np.full(n, 1 / n) for n in game.n_actions] if start is None else mixed_profile(game, start)
    return [np.vstack([x, np.zeros((rounds - 1, len(x)))]) for x in first]


def _running_means(history: Sequence[Array]) -> Play:
    return Play([x.cumsum(axis=0) / np.arange(1, len(x) + 1)[:, None] for x in history])


def _first_best(view: Array, others: list[Array], totals: Array) -> int:
    """The first action whose total is the greatest, but for the rounding in that one."""
    best = totals.argmax()
    return int((totals >= totals[best] - 2 * ROUNDING * average_over(abs(view[best]), others)).argmax())


def fictitious_play(game: NormalFormGame, rounds: int, start: Profile | None = None) -> Play:
    """In each round, all play a best response to the others' average strategies so far (the first, if tied).

    Round 0 plays `start`, by default uniformly. The averages approach equilibrium in zero-sum games and in
    games of common interest, but in others they may cycle for ever.
    """
    history = _first_round(game, rounds, start)
    views = [own_view(game, i) for i in range(game.n_players)]
    counts = [x[0].copy() for x in history]
    t = 1
    while t < rounds:
        others = [counts[:i] + counts[i + 1 :] for i in range(len(views))]
        totals = list(map(average_over, views, others))
        actions = list(map(_first_best, views, others, totals))
        repeats = _skipping.rounds_unchanged(views, totals, actions, rounds - t)
        for x, count, action in zip(history, counts, actions, strict=True):
            x[t : t + repeats, action] = 1
            count[action] += repeats
        t += repeats
    return _running_means(history)


def match_regrets(regrets: Array) -> Array:
    """Probabilities in proportion to the positive regrets; uniform if there are none."""
    positive = np.maximum(regrets, 0)
    total = positive.sum()
    return positive / total if total > 0 else np.full(len(regrets), 1 / len(regrets))


def regret_matching(game: NormalFormGame, rounds: int, start: Profile | None = None) -> Play:
    """All play each action in proportion to how much they wish that they had always played it.

    Regrets use expected payoffs, so nothing is random. Each player's average regret falls like 1/√rounds. In
    a zero-sum game of two players, that brings the averages to an equilibrium; in other games it need not.
    """
    history = _first_round(game, rounds, start)
    views = [own_view(game, i) for i in range(game.n_players)]
    roundings = [ROUNDING * abs(view) for view in views]
    most_rounding = [rounding.max() for rounding in roundings]
    regrets = [np.zeros(n) for n in game.n_actions]
    for t in range(1, rounds):
        s = [x[t - 1] for x in history]
        for i, view in enumerate(views):
            others = s[:i] + s[i + 1 :]
            u = average_over(view, others)
            regrets[i] += u - s[i] @ u
            # Only the proportions count, so a regret that is mere rounding would decide the next round.
            if abs(regrets[i]).min() <= 2 * most_rounding[i]:
                rounding = average_over(roundings[i], others)
                regrets[i][abs(regrets[i]) <= rounding + s[i] @ rounding] = 0
            history[i][t] = match_regrets(regrets[i])
    return _running_means(history)
