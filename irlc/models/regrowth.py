"""States that all but vanish and then grow again, so that errors which were negligible grow with them.

A path `xx` has a row for each of the times `tt`. Errors are allowed in proportion to each state's size.
"""

from collections.abc import Callable

import numpy as np

from irlc.models.aliases import Array, Indices, Mask

FAINT = 1e-4  # a state below this share of its size has few digits left
GROWTH = 100  # of an error while its state is faint, beyond which the state needs a smaller size
SAMPLES = 16


def sizes_for_regrowth(
    xx: Array,
    tt: Array,
    sizes: Array,
    tolerance: float,
    run: Callable[[Array, Array], Array],
    jacobian: Callable[[Array, float], Array],
) -> Array:
    """The sizes, but lowered to its faintest value for each state whose errors grow while it is faint.

    `run(x, tt)` is the solver's path from x over those times.
    """
    level = np.maximum(np.abs(xx[:-1]), np.abs(xx[1:]))  # over two rows, since a state may pass through zero
    faint = (level < FAINT * sizes) & np.maximum.accumulate(level > 0)
    faint[:, -1] = False  # nothing depends on the integral
    if not faint.any():
        return sizes
    for_good = np.minimum.accumulate(faint[::-1])[::-1]
    delicate = for_good[-1] & (_unseen_growth(xx, tt, for_good, jacobian) > np.log(GROWTH))

    # A state that comes back may be unstable, or merely pushed. To tell, make an error and watch it.
    returning = faint & ~for_good
    faintest = np.where(returning.any(axis=0), np.where(returning, level, np.inf).argmin(axis=0) + 1, 0)

    def errors_grow(states: Indices) -> bool:
        start = faintest[states[0]]
        ends = start + faint[start:, states].argmin(axis=0) + 1  # where each is faint no more
        error = tolerance * sizes * np.isin(range(len(sizes)), states)
        grown = run(xx[start] + error, tt[start : ends.max() + 1])[ends - start, states] - xx[ends, states]
        return not (np.abs(grown) <= GROWTH * error[states]).all()

    for row in np.unique(faintest[faintest > 0]):
        states = np.flatnonzero(faintest == row)
        if errors_grow(states):  # one run clears all the states that start from rest
            delicate[states] |= [errors_grow(i) for i in states[:, None]]
    return np.where(delicate, np.where(faint, level, np.inf).min(axis=0), sizes)


def _unseen_growth(xx: Array, tt: Array, faint: Mask, jacobian: Callable[[Array, float], Array]) -> float:
    """The logarithm of how much errors in the faint states grow, by the Jacobian's eigenvalues.

    The path need not show this: a solver takes long steps where all is quiet, and those damp any motion.
    """
    rows = np.flatnonzero(faint.any(axis=1))
    growth = 0.0
    for stretch in np.array_split(rows, min(SAMPLES, len(rows))) if len(rows) else []:
        k = stretch[len(stretch) // 2]
        J = np.nan_to_num(jacobian(xx[k], tt[k]))
        rate = np.linalg.eigvals(J[np.ix_(faint[k], faint[k])]).real.max()
        if rate > 0:  # the other states may still hold these in check
            rate = min(rate, np.linalg.eigvals(J).real.max())
            growth += rate * (tt[stretch[-1] + 1] - tt[stretch[0]])
    return growth
