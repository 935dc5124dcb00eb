"""How iLQR keeps bounds: by barriers in the cost, which it tightens as the search goes on.

Clipping the controls is simpler, but the search then jams wherever feedback pushes one into its bound.

A variable at the distance g inside its bound costs -τ log g, which pushes it away with the force y = τ/g.
A state may start outside its bounds, so its barrier stands on a spring of softness ε, and gives way to
the distance s = g + ε (y - λ), where y = τ/s. The spring is preloaded with λ, the last force seen. As λ
approaches y, the spring stops giving way: this is the method of the augmented Lagrangian.
"""

import numpy as np

from irlc.control._scales import Sizes
from irlc.control.ilqr_passes import LocalPolicy
from irlc.models.aliases import Array, Indices, Mask

FIRST_STRENGTH = 100.0  # the springs outweigh the cost, or the search would stray from its guess
WARM_STRENGTH = 30.0  # the springs are preloaded already, and stiffer ones would cut each step short
MAX_STRENGTH = 1e16  # beyond that, rounding hides the cost
ROUNDING = 1e-24  # as a fraction of the cost: what an error in the last digits of a control can save


class Barrier:
    """The barriers of the bounds `low <= zz <= high` on a path. τ, ε, λ, s and y have one entry per bound."""

    def __init__(self, low: Array, high: Array, n: int) -> None:
        self.u_low, self.u_high, self._n = low[0, n:], high[0, n:], n
        self._fixed = n + np.flatnonzero(self.u_low == self.u_high)
        limits = np.array([low, high])
        self._present = np.isfinite(limits)
        self._present[..., self._fixed] = False
        side, self._index = np.nonzero(self._present.reshape(2, -1))
        self._sign, self._limit, self._shape = 1.0 - 2 * side, limits[self._present], low.shape
        self._variable, self._control_count = self._index % low.shape[1], low[1:, n:].size
        self.forget()

    def forget(self) -> None:
        self.preload, self.strength = np.zeros(len(self._index)), FIRST_STRENGTH

    def carry_over(self, rows: Indices) -> None:
        """Keep the forces for a new plan, whose stage k is like stage rows[k] of this one."""
        forces = np.zeros(self._present.shape)
        forces[self._present] = self.tau / self.s
        forces[:, :-1] = forces[:, rows]
        self.preload, self.strength = forces[self._present], WARM_STRENGTH

    def start(self, zz: Array, sizes: Sizes, gap: float) -> None:
        """Choose τ so as to raise the least cost by about the fraction `gap`."""
        self.gap, self._last_violation, self.softness = gap, np.inf, self._softness(sizes)
        self.tau = np.full(len(self._index), gap * (sizes.cost + self.penalty(zz)) / self._control_count)
        self.s = self._distances(zz)
        self.y = self.tau / self.s

    def reach(self, uu: Array) -> tuple[Array, Array]:
        """The lowest and highest controls of the next step: most of the way to the bounds."""
        return uu - 0.999 * (uu - self.u_low), uu + 0.999 * (self.u_high - uu)

    def derivatives(self) -> tuple[Array, Array]:
        """The gradient, and the diagonal of the Hessian, each shaped like the path.

        The Hessian takes the force y from a Newton iteration of its own: the primal-dual method.
        """
        gradient, stiffness = (
            np.bincount(self._index, entries, self._present[0].size).reshape(self._shape).astype(float)
            for entries in (-self._sign * self.tau / self.s, 1 / (self.s / self.y + self.softness))
        )
        stiffness[:, self._fixed] = 1e100  # a control between equal bounds is too dear to move
        return gradient, stiffness

    def change(self, zz: Array) -> float:
        """How much the barriers and their springs would add to the cost if the path became zz."""
        s = self._distances(zz)
        y0, y1 = self.tau / self.s, self.tau / s
        return float(self.softness @ ((y1 - y0) * (y1 + y0)) / 2 - self.tau @ np.log(s / self.s))

    def move(self, old: Array, new: Array) -> None:
        """Newton's step on y s = τ, now that the path has changed."""
        y, self.s = self._forces_after(self._sign * (new - old).take(self._index)), self._distances(new)
        self.y = np.maximum(y, 0.01 * np.minimum(self.y, self.tau / self.s))

    def resistance(self, dz: Array) -> Array:
        """The forces y of the bounds that the step dz would cross, and zero for the others."""
        dg = self._sign * dz.take(self._index)
        return np.where((dg < -self.s) & np.isfinite(dg), self._forces_after(dg), 0)

    def penalty(self, zz: Array) -> float:
        """About what the springs add to the cost."""
        return float(np.nansum(np.minimum(self._gaps(zz), 0) ** 2 / self.softness)) / 2

    def miss(self, zz: Array, sizes: Sizes) -> float:
        """The largest violation of a bound, among those that exceed their allowance."""
        violations = self._violations(zz)
        return float(violations[violations > allowance(sizes.z)[self._variable]].max(initial=0))

    def loose(self, policy: LocalPolicy, sizes: Sizes, cost: float, tolerance: float) -> Mask:
        """Which barriers still matter, to the cost or to their own variable, however cheap that is."""
        stiffness, n, y = np.ones(self._shape), self._n, self.tau / self.s
        stiffness[1:, :n], stiffness[:-1, n:] = policy.V_xx.diagonal(0, 1, 2), policy.Q_uu.diagonal(0, 1, 2)
        displacement = np.minimum(self.s, y / np.abs(stiffness.take(self._index)))
        share = cost / self._control_count
        displaced = displacement > 0.1 * tolerance**0.5 * sizes.z[self._variable]
        return (y * displacement > tolerance * share) | (displaced & (self.tau > ROUNDING * share))

    def tighten(
        self, zz: Array, sizes: Sizes, cost: float, tolerance: float, loose: Mask, missed: bool
    ) -> None:
        """Preload the springs with the present forces, stiffen them if that is too slow, and lower τ."""
        violation = (self._violations(zz) / sizes.z[self._variable]).max(initial=0)
        progress, self._last_violation = violation / self._last_violation, violation
        if missed and progress > 0.25:
            self.strength *= 10
        self.preload, self.softness = self.tau / self.s, self._softness(sizes)
        # While the states make no headway, the barrier must leave the controls room to move.
        if not missed or progress < 0.5:
            self.gap = max(self.gap * min(0.1, self.gap**0.5), tolerance / 2)
            usual = self.gap * cost / self._control_count
            # A barrier that matters even at the usual τ belongs to a cheap variable, and needs less.
            self.tau = np.where(loose & (self.tau < 2 * usual), 0.001 * self.tau, np.minimum(self.tau, usual))
        self.s = self._distances(zz)

    def loosen(self, zz: Array, sizes: Sizes, cost: float, gap: float) -> None:
        """Go back to a wider barrier on softer springs, with the same forces."""
        self.gap, self.strength, self._last_violation = gap, min(self.strength, 10 * FIRST_STRENGTH), np.inf
        self.preload, self.softness = self.tau / self.s, self._softness(sizes)
        self.tau = np.maximum(self.tau, gap * cost / self._control_count)
        self.s = self._distances(zz)
        self.y = self.tau / self.s

    def _forces_after(self, dg: Array) -> Array:
        return self.tau / self.s - dg / (self.s / self.y + self.softness)

    def _softness(self, sizes: Sizes) -> Array:
        softness = sizes.z[self._variable] ** 2 / (self.strength * sizes.variation)
        return np.where(self._variable < self._n, softness, 0.0)

    def _gaps(self, zz: Array) -> Array:
        return self._sign * (zz.take(self._index) - self._limit)

    def _violations(self, zz: Array) -> Array:
        """How far the path is outside each bound, or inside one whose spring still pushes it."""
        g = self._gaps(zz)
        return np.maximum(np.maximum(-g, g - self.s), 0)

    def _distances(self, zz: Array) -> Array:
        """s, from s² - b s = ε τ, by a formula that loses no digits whatever the sign of b."""
        b, product = self._gaps(zz) - self.softness * self.preload, self.softness * self.tau
        larger = (np.abs(b) + np.sqrt(b * b + 4 * product)) / 2
        return np.where(b > 0, larger, product / larger)


def allowance(sizes: Array) -> Array:
    """By how much a state may miss a bound: a millionth of its size.

    It is also at most the 1e-6 that `is_admissible` asks for, where rounding allows that.
    """
    return np.minimum(np.maximum(1e-6, 1e-10 * sizes), 1e-6 * sizes)
