"""States that all but vanish or stop and then grow again, so that negligible errors grow with them.

A path `xx` has a row for each of the times `tt`. Errors are allowed in proportion to each state's size.
"""

from collections.abc import Callable

import numpy as np

from irlc.models.aliases import Array, Indices, Mask

FAINT = 1e-4  # a state below this share of its size has few digits left
GROWTH = 100  # of an error while its state is faint, beyond which the state needs a smaller size
PATH_ERROR = 1e-6  # of a state's size, which one step's error must not grow to
NUDGE = 100  # a trial error is this many times the tolerance, so that the solver follows it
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
    delicate = for_good[-1] & (_unseen_growth(xx, tt, for_good, jacobian).sum() > np.log(GROWTH))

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


def rests_unstably(
    xx: Array,
    tt: Array,
    sizes: Array,
    tolerance: float,
    run: Callable[[Array, Array], Array],
    jacobian: Callable[[Array, float], Array],
) -> bool:
    """Whether a state all but stops away from zero, and an error made there would change the path.

    No smaller size can mend that: a float near 1 has no digits for a distance of 10⁻²⁰ from 1.
    """
    moves, level, largest = np.abs(np.diff(xx, axis=0)), np.abs(xx[:-1]), np.abs(xx).max(axis=0)
    speed = moves / np.diff(tt)[:, None]
    crawl = FAINT * np.maximum.accumulate(speed)
    error = NUDGE * tolerance * (sizes + level)
    still = (speed < crawl) & (moves.cumsum(axis=0) > error)  # a state that never moved is where it was put
    still[:, -1] = False  # nothing depends on the integral
    stopped = still & (speed * largest < crawl * level)  # and not slow merely because it is near zero
    if not stopped.any():
        return False
    growth = _unseen_growth(xx, tt, still & stopped.any(axis=1, keepdims=True), jacobian)
    if growth.sum() < np.log(10):  # errors grow another 1 / FAINT times as the state gathers speed
        return False

    # Eigenvalues can mislead, as where friction holds the state. So make an error where they turn unstable.
    error *= stopped / np.arange(1, len(sizes) + 1) ** 0.5  # equal errors would cancel in a difference
    allowed = NUDGE * max(PATH_ERROR, 1e5 * tolerance) * largest
    for k in np.flatnonzero(np.diff(np.sign(growth), prepend=0) > 0):
        change = np.abs(run(xx[k] + error[k], tt[k:]) - xx[k:])
        if not (change <= allowed)[:, stopped[k]].all():
            return True
    return False


def _unseen_growth(xx: Array, tt: Array, quiet: Mask, jacobian: Callable[[Array, float], Array]) -> Array:
    """The logarithm of how much errors in the quiet states grow after each row, by Jacobians' eigenvalues.

    The path need not show this: a solver takes long steps where all is quiet, and those damp any motion.
    """
    rows, rates = np.flatnonzero(quiet.any(axis=1)), np.zeros(len(quiet))
    for stretch in np.array_split(rows, min(SAMPLES, len(rows))) if len(rows) else []:
        k = stretch[len(stretch) // 2]
        J = np.nan_to_num(jacobian(xx[k], tt[k]))
        rate = np.linalg.eigvals(J[np.ix_(quiet[k], quiet[k])]).real.max()
        if rate > 0:  # the other states may still hold these in check
            rates[stretch] = np.clip(np.linalg.eigvals(J).real.max(), 0, rate)
    return rates * np.diff(tt)
