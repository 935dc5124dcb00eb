"""What a simulated path does between its rows, where it may break a bound that all the rows keep."""

from dataclasses import dataclass

import numpy as np

from irlc.models.aliases import Array
from irlc.models.plant import Plant
from irlc.models.pulses import PROBES
from irlc.models.symbolic import Expressions, Variables
from irlc.models.trajectory import Trajectory


def with_probes(tt: Array) -> Array:
    """The times tt, and 1,000 irregular ones in between."""
    return np.union1d(tt, tt[0] + (tt[-1] - tt[0]) * PROBES)


@dataclass(frozen=True)
class HeldInterior:
    """A path with a row wherever its control changes. It is filled in only if somebody asks."""

    variables: Variables
    f: Expressions
    path: Trajectory

    def __call__(self) -> Trajectory:
        (xx, uu, tt), plant = self.path, Plant(self.variables, self.f)
        times = with_probes(tt)
        rows = np.searchsorted(tt, times, "right") - 1
        states = xx[rows]
        for i in np.flatnonzero(times > tt[rows]).tolist():
            t, t_next = times[i - 1 : i + 1].tolist()
            states[i] = plant.hold(states[i - 1].tolist(), uu[rows[i]].tolist(), t, t_next)[0]
        return Trajectory(states, uu[rows], times)
