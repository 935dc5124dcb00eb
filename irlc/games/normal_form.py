"""Payoffs, best responses and Nash's condition, for any number of players.

A *strategy* is an action's number or a vector of probabilities over the player's actions. A *profile*
holds one strategy per player. Tolerances are relative, so that no answer depends on the payoffs' unit.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from irlc.models.aliases import Array, Mask
from irlc.models.games import NormalFormGame

Profile = Sequence[ArrayLike]

ROUNDING = 1e-15
"""Payoffs that differ by no more than this fraction of their size are equal."""


class Equilibrium(NamedTuple):
    """A mixed strategy for each of two players."""

    row: Array
    column: Array


def two_player_payoffs(game: NormalFormGame) -> tuple[Array, Array]:
    if game.n_players != 2:
        raise ValueError(f"This needs a game of two players, not {game.n_players}.")
    return game.payoffs[0], game.payoffs[1]


def _mixed_strategy(strategy: ArrayLike, n_actions: int, player: int) -> Array:
    x = np.asarray(strategy, dtype=float)
    if x.ndim == 0:
        x = (np.arange(n_actions) == x).astype(float)
    if x.shape != (n_actions,) or not (x.min() >= -1e-12 and abs(x.sum() - 1) <= 1e-6):
        raise ValueError(
            f"Player {player} needs an action from 0 to {n_actions - 1}, or {n_actions} probabilities that "
            f"add up to 1; got {strategy!r}."
        )
    return x / x.sum()


def mixed_profile(game: NormalFormGame, strategies: Profile, without: int | None = None) -> list[Array]:
    """The strategies, checked, as vectors of probabilities."""
    players = [i for i in range(game.n_players) if i != without]
    if len(strategies) != len(players):
        raise ValueError(f"Expected one strategy for each of the players {players}; got {len(strategies)}.")
    return [_mixed_strategy(x, game.n_actions[i], i) for i, x in zip(players, strategies, strict=True)]


def own_view(game: NormalFormGame, player: int) -> Array:
    """The player's payoffs, with their own action as the first axis and the others' after it, in order."""
    if player not in range(game.n_players):
        raise ValueError(f"There is no player {player}: the players are 0 to {game.n_players - 1}.")
    return np.moveaxis(game.payoffs[player], player, 0)


def average_over(table: Array, strategies: Sequence[Array]) -> Array:
    """The expectation over the table's last axes, one for each of the independent mixed strategies."""
    for x in reversed(strategies):
        table = table @ x
    return table


def expected_payoffs(game: NormalFormGame, profile: Profile) -> Array:
    """u_i(s) for each player i."""
    return average_over(game.payoffs, mixed_profile(game, profile))


def action_payoffs(game: NormalFormGame, player: int, others: Profile) -> Array:
    """u_i(a, s_-i) for each action a of the player. `others` is the profile without that player."""
    return average_over(own_view(game, player), mixed_profile(game, others, without=player))


def best_responses(game: NormalFormGame, player: int, others: Profile, tolerance: float = 1e-9) -> list[int]:
    """All actions that maximise the player's expected payoff against the others' strategies.

    An action ties with the best if changing each probability by the share `tolerance` could close the gap.
    """
    table, s = own_view(game, player), mixed_profile(game, others, without=player)
    table = table[np.ix_(np.arange(len(table)), *(np.flatnonzero(x) for x in s))]  # what the others play
    s = [x[x != 0] for x in s]
    best = table[average_over(table, s).argmax()]
    loss = best - table
    doubt = average_over(tolerance * np.abs(loss) + ROUNDING * np.abs(best), [abs(x) for x in s])
    return np.flatnonzero(average_over(loss, s) <= doubt).tolist()


def deviation_gains(game: NormalFormGame, profile: Profile) -> Array:
    """max_a u_i(a, s_-i) - u_i(s) for each player i: what they would gain by deviating alone."""
    s = mixed_profile(game, profile)
    payoffs = [average_over(own_view(game, i), s[:i] + s[i + 1 :]) for i in range(game.n_players)]
    return np.array([x @ (u.max() - u) for x, u in zip(s, payoffs, strict=True)])


def is_nash(game: NormalFormGame, profile: Profile, tolerance: float = 1e-9) -> bool:
    """Whether all players put all their probability, up to `tolerance`, on best responses."""
    s = mixed_profile(game, profile)
    wasted = (
        np.delete(x, best_responses(game, i, s[:i] + s[i + 1 :], tolerance)).sum() for i, x in enumerate(s)
    )
    return all(probability <= tolerance for probability in wasted)


def plays_only_best_responses(game: NormalFormGame, profile: Sequence[Array]) -> bool:
    """The check on a solver's answer: `is_nash`, but with no probability at all on any other action."""
    s = list(profile)
    return all(np.isfinite(x).all() for x in s) and not any(
        np.delete(x, best_responses(game, i, s[:i] + s[i + 1 :])).any() for i, x in enumerate(s)
    )


def pure_equilibria(game: NormalFormGame) -> list[tuple[int, ...]]:
    """All profiles of actions in which every action is a best response, in lexicographic order."""
    content = np.ones(game.n_actions, dtype=bool)
    for i, u in enumerate(game.payoffs):
        content &= at_least(u, u.max(axis=i, keepdims=True))
    return [tuple(profile) for profile in np.argwhere(content).tolist()]


def at_least(u: Array, v: Array) -> Mask:
    """u ≥ v, where payoffs that differ only by rounding, such as 0.3 and 0.1 + 0.2, are tied."""
    return u >= v - ROUNDING * np.abs(v)
