"""How large each state, each control and the cost are, so that no tolerance depends on their units.

A state's size is how far it ranges over a path, and a control's is its largest magnitude. The cost's size
is how much it varies over such distances, so a constant in it counts for nothing.
A path is given as its times `tt` and its rows `zz` of z = (x, u).
"""

from functools import lru_cache
from typing import NamedTuple

import casadi
import numpy as np
from casadi import SX

from irlc.control._stage_loop import StageLoop
from irlc.control.to_casadi import Equations
from irlc.models.aliases import Array

LEAST = 1e-5  # a variable that hardly moves counts as this fraction of its expected size
PROBES = 8


class Sizes(NamedTuple):
    z: Array
    stakes: Array  # how much the cost changes when one variable changes by its size
    total: float  # the sum of the cost's terms, without their signs
    rounding: float  # what errors in the last digits of z can cost at a minimum

    @property
    def variation(self) -> float:
        return float(self.stakes.sum()) or self.total or 1.0

    @property
    def cost(self) -> float:
        """The variation overstates what a narrow obstacle costs, and the total counts a constant too."""
        return min(max(self.total, LEAST * self.variation), self.variation)


class Scales:
    """Measures the paths of one problem.

    It starts from the two ends of a rough path, and the distances between the bounds of z.
    """

    def __init__(self, equations: Equations, zz: Array, tt: Array, widths: Array) -> None:
        self._n, self._free = equations.n, widths > 0  # a variable between equal bounds has no effect
        self._slopes, self._running, self._terminal = _derivatives(equations)
        # Look at both ends at uneven times in between too: a reference may be zero at the start and the end.
        times = tt[0] + (tt[-1] - tt[0]) * np.sqrt(np.linspace(0, 1, 2 * PROBES))
        with np.errstate(all="ignore"):
            self.expected = self._expected_sizes(np.tile(zz, (PROBES, 1)), times, widths)

    def measure(self, zz: Array, tt: Array) -> tuple[Sizes, Sizes]:
        """The sizes on a path: first as they are, to judge accuracy, then no smaller than expected, to steer.

        The path alone would have a search creep along any variable that has not moved yet.
        """
        total, slope, bend = self._cost_derivatives(zz, tt)
        spread = np.maximum(self._spread(zz), LEAST * np.abs(zz[0]))
        actual, expected = np.maximum(spread, LEAST * self.expected), np.maximum(spread, self.expected)
        rounding = float(bend @ (1e-13 * zz[0]) ** 2)
        first, second = (Sizes(z, slope * z + bend * z**2 / 2, total, rounding) for z in (actual, expected))
        return first, second

    def _spread(self, zz: Array) -> Array:
        highest, lowest, n = zz.max(axis=0), zz.min(axis=0), self._n
        return np.concatenate((highest[:n] - lowest[:n], np.maximum(highest[n:], -lowest[n:])))

    def _cost_derivatives(self, zz: Array, tt: Array) -> tuple[float, Array, Array]:
        (running,) = self._running(zz, tt)
        (terminal,) = self._terminal(tt[:1], tt[-1:], zz[:1], zz[-1:])
        sums = running.sum(axis=0) * (tt[-1] - tt[0]) / len(tt) + terminal[0]
        slope, bend = sums[1:].reshape(2, -1) * self._free
        return float(sums[0]), slope, bend

    def _expected_sizes(self, zz: Array, tt: Array, widths: Array) -> Array:
        """A size for every variable, though most do not move on a rough path. Hints are tried in order."""
        _, slope, bend = self._cost_derivatives(zz, tt)

        def completed(sizes: Array, hint: Array | float) -> Array:
            """Add the hint, and then pass the sizes along the dynamics, backwards if possible."""
            sizes = np.where(sizes > 0, sizes, hint)
            for _ in sizes:
                known, effect = np.count_nonzero(sizes), self._effect(zz, tt, sizes)
                # Each variable must be large enough to move some state by that state's size.
                needed = sizes[: self._n, None] / effect
                needed = _finite(np.where(needed > 0, needed, np.inf).min(axis=0))
                sizes = np.maximum(sizes, np.minimum(needed, widths))
                if np.count_nonzero(sizes) == known:
                    # Otherwise a state goes as far as the others move it, if that is no dearer than they are.
                    affordable = np.sqrt((2 * slope @ sizes + bend @ sizes**2 or np.inf) / bend)
                    moved = np.append(effect @ sizes, np.zeros(len(sizes) - self._n))
                    sizes = np.where(sizes > 0, sizes, np.min([moved, affordable, widths], axis=0))
                if np.count_nonzero(sizes) in (known, len(sizes)):
                    break
            return sizes

        to_cheapest = np.minimum(_finite(slope / bend), widths)
        sizes = np.maximum(self._spread(zz), to_cheapest)
        sizes = completed(np.where(sizes > 1e-12 * np.abs(zz[0]), sizes, 0), 0)
        if not sizes.all():
            for hint in (self._straight_distances(zz[0], tt[0]), _finite(widths), np.abs(zz[0])):
                sizes = completed(sizes, hint)
        while not sizes.all():  # the problem looks the same at every scale, so any will do
            sizes = completed(sizes, np.eye(len(sizes))[sizes.argmin()])
        # A control may well go to its bounds, unless they are so wide that they stand for none.
        limits = np.where(np.arange(len(sizes)) < self._n, 0, widths / 2)
        return np.where((sizes < limits) & (limits < 100 * sizes), limits, sizes)

    def _straight_distances(self, z: Array, t: float) -> Array:
        """How far each variable can go before the cost's bend along it is halved or doubled, as in cos θ."""
        distances = 2.0 ** np.arange(-60, 60)
        points = z + np.multiply.outer(np.append(0, distances), np.eye(len(z)))
        points, times = points.reshape(-1, len(z)), np.full(points[..., 0].size, t)
        profiles = self._running(points, times)[0] + self._terminal(times, times, points, points)[0]
        bends = profiles[:, -len(z) :].reshape(-1, len(z), len(z)).diagonal(0, 1, 2)
        changed = (np.abs(np.log2(bends[1:] / bends[0])) > 1) & (bends[0] > 0)
        return distances[changed.argmax(axis=0)] * changed.any(axis=0)

    def _effect(self, zz: Array, tt: Array, sizes: Array) -> Array:
        """Entry (i, j): how far one unit of another variable j moves state i in the time there is."""
        # Look beside the path too: a car must move before its steering matters.
        (slopes,) = self._slopes(np.concatenate((zz, zz + sizes / 3)), np.concatenate((tt, tt)))
        return (tt[-1] - tt[0]) * slopes.max(axis=0) * (1 - np.eye(self._n, len(sizes))) * self._free


def _finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, 0.0)


@lru_cache(maxsize=16)
def _derivatives(equations: Equations) -> tuple[StageLoop, StageLoop, StageLoop]:
    """The magnitudes of f's Jacobian, and of c and c_F with their slopes and bends along each variable."""
    n, size = equations.n, equations.n + equations.m

    def magnitudes(entries: SX) -> SX:
        return casadi.if_else(casadi.fabs(entries) < np.inf, casadi.fabs(entries), 0)

    def profile(c: SX, z: SX) -> SX:
        H, g = casadi.hessian(c, z)
        return magnitudes(casadi.vertcat(c, g, casadi.diag(H)))

    def slopes(z: SX, t: SX) -> list[SX]:
        return [magnitudes(casadi.jacobian(equations.f(z[:n], z[n:], t), z))]

    def running(z: SX, t: SX) -> list[SX]:
        return [profile(equations.c(z[:n], z[n:], t), z)]

    def terminal(t0: SX, tF: SX, z0: SX, zF: SX) -> list[SX]:
        cF = equations.cF(t0, tF, z0[:n], zF[:n])
        return [casadi.fmax(profile(cF, z0), profile(cF, zF))]

    return (
        StageLoop(slopes, [(size,), ()], [(n, size)]),
        StageLoop(running, [(size,), ()], [(1 + 2 * size,)]),
        StageLoop(terminal, [(), (), (size,), (size,)], [(1 + 2 * size,)]),
    )
