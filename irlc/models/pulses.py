"""Pulses inside a controller, such as those of pulse-width modulation, that a solver could stride over.

The solver cannot look inside a Python function. So we ask it at times that fall on no beat, and see whether
its answers are what the rows lead us to expect.
"""

import math
from collections.abc import Callable

import numpy as np

from irlc.models.aliases import Array
from irlc.models.errors import ConvergenceError
from irlc.models.trajectory import Trajectory

GOLDEN = (5**0.5 - 1) / 2  # far from any simple fraction
PROBES = (np.arange(1000) + np.random.default_rng(0).random(1000)) / 1000  # as fractions of a run
MAX_STEPS = 300_000  # each as long as the shortest pulse, in one run


def step_for_pulses(
    control: Callable[[Array, float], Array], path: Trajectory, tt: Array, max_step: float
) -> float:
    """`max_step`, or less if a pulse is shorter than that.

    The path has a row for each probe, and for each of the evenly spaced times tt.
    """
    xx, uu, times = path
    rows = uu[np.searchsorted(times, tt)]
    surprise = np.abs(uu - _between(times, tt, rows))
    # A smooth control leaves the straight line between two rows by an eighth of its second difference.
    bend = np.pad(np.abs(np.diff(rows, 2, axis=0)), ((1, 1), (0, 0)))
    suspect = surprise > _between(times, tt, bend) / 4 + 1e-6 * np.abs(uu).max(axis=0)

    def control_at(t: float) -> Array:
        t = min(max(t, tt[0]), tt[-1])
        j = min(np.searchsorted(times, t, "right"), len(times) - 1)
        return control(_between(np.array([t]), times[j - 1 : j + 1], xx[j - 1 : j + 1])[0], t)

    def is_alone(k: int, distance: float, height: Array) -> bool:
        """Whether u at row k stands out from u at this distance before it and after it."""
        before, after = (control_at(times[k] + d) - uu[k] for d in (-distance, distance))
        return bool(((np.minimum(before, after) > height) | (np.maximum(before, after) < -height)).any())

    longest = max_step
    nudge = 1 + 1e-9 * np.cos(np.arange(xx.shape[1]))
    for k in np.flatnonzero(suspect.any(axis=1)).tolist():
        rounding = np.abs(control(xx[k] * nudge, times[k]) - uu[k])
        height = np.where(suspect[k], surprise[k] / 2 + rounding, math.inf)
        reach = 0.6 + 0.6 * (k * GOLDEN % 1)  # it varies, since one distance may lead to the next pulse
        while is_alone(k, reach * max_step, height):
            max_step *= GOLDEN
            if max_step * MAX_STEPS < tt[-1] - tt[0]:
                raise ConvergenceError(
                    f"the controller has a pulse of under {4 * max_step:.1g} s at t = {times[k]:g}, too "
                    "brief for so long a run: simulate a shorter time, or use Sampled(policy, dt)"
                )
    # Where the pulses vary in length, the probes will have missed the very shortest.
    return max_step if max_step == longest else max_step / 3


def _between(times: Array, tt: Array, rows: Array) -> Array:
    """The rows at the times tt, joined by straight lines."""
    return np.column_stack([np.interp(times, tt, column) for column in rows.T])
