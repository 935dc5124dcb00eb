"""A shortcut for `fictitious_play`: two players repeat their actions until another one catches up."""

import numpy as np

from irlc.models.aliases import Array


def rounds_unchanged(views: list[Array], totals: list[Array], actions: list[int], rounds_left: int) -> int:
    """For how many rounds all surely keep these actions. With two players, totals grow in straight lines."""
    if len(views) != 2:
        return 1
    rounds = float(rounds_left)
    for view, total, own, other in zip(views, totals, actions, actions[::-1], strict=True):
        lead, lost = total[own] - total, view[:, other] - view[own, other]
        rounds = np.min(lead[lost > 0] / lost[lost > 0], initial=rounds)
    return max(1, int(rounds))
