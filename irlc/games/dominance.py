"""Actions that a rational player never needs."""

import numpy as np

from irlc.games.normal_form import ROUNDING, at_least, own_view
from irlc.games.zero_sum import maximin
from irlc.models.aliases import Array
from irlc.models.games import NormalFormGame


def _beaten_by_an_action(table: Array, action: int, weakly: bool) -> bool:
    own = table[action]
    # A glance at a few columns rules out most rivals.
    glance = slice(None, None, 1 + len(own) // 16)
    rivals = table[at_least(table[:, glance], own[glance]).all(axis=1)]
    better = ~at_least(own, rivals)
    if weakly:
        return bool((at_least(rivals, own).all(axis=1) & better.any(axis=1)).any())
    return bool(better.all(axis=1).any())


def _beaten_by_a_mixture(table: Array, action: int) -> bool:
    if at_least(table[action], table.max(axis=0)).any():  # A best response to something is never beaten.
        return False
    rivals, own = np.delete(table, action, axis=0), table[action]
    # Only signs matter, so each of the others' profiles may be measured in its own typical unit.
    unit = np.nanmedian(np.where(rivals == own, np.nan, abs(rivals - own)), axis=0)
    x = maximin((rivals - own) / unit).row
    return bool((x @ (rivals - own) > 10 * ROUNDING * (x @ abs(rivals) + abs(own))).all())


def dominated_actions(
    game: NormalFormGame, player: int, *, weakly: bool = False, mixed: bool = False
) -> list[int]:
    """The player's actions that pay less than another action, whatever the others do.

    With `weakly`, the other action need only pay as much everywhere, and more somewhere.
    With `mixed`, a mixture of actions may do the (strict) dominating.
    """
    if weakly and mixed:
        raise ValueError(
            "Dominance by mixtures is available as strict dominance only: drop `weakly` or `mixed`."
        )
    view = own_view(game, player)
    table = view.reshape(len(view), -1)
    return [
        action
        for action in range(len(table))
        if _beaten_by_an_action(table, action, weakly) or (mixed and _beaten_by_a_mixture(table, action))
    ]


def iterated_dominance(game: NormalFormGame, *, mixed: bool = False) -> list[list[int]]:
    """Each player's actions that survive the repeated removal of strictly dominated actions.

    The order of removal does not matter, and no Nash equilibrium is lost.
    """
    left = [list(range(n)) for n in game.n_actions]
    while True:
        rest = NormalFormGame(*(u[np.ix_(*left)] for u in game.payoffs))
        dominated = [dominated_actions(rest, i, mixed=mixed) for i in range(game.n_players)]
        if not any(dominated):
            return left
        left = [np.delete(actions, gone).tolist() for actions, gone in zip(left, dominated, strict=True)]
