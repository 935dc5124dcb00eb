"""A long, quiet flight between two quick moves: a problem on which the mesh decides the accuracy."""

from dataclasses import dataclass

import numpy as np
import sympy as sym
from numpy.typing import ArrayLike
from scipy.linalg import solve_banded

from irlc.models.aliases import Array
from irlc.models.box import Box
from irlc.models.checks import require_positive
from irlc.models.control import ControlModel
from irlc.models.cost import SymbolicQRCost
from irlc.models.symbolic import Symbols
from irlc.models.trajectory import Trajectory

SAMPLES = 2001  # the times at which a flight is compared with the best one


@dataclass
class SkyCrane(ControlModel):
    """p'' = u, with x = (p, p'), where p is the distance sideways from the site of a rover.

    The crane starts at rest at p = `start`, and must be at rest at p = `end` after tF seconds. The cost
    ∫ p² + τ⁴ u² dt makes it hover over the site in between. The time τ sets how quickly it moves.
    """

    start: float = -20.0
    end: float = 15.0
    tau: float = 1.0
    tF: float = 100.0

    state_labels = ("position (m)", "velocity (m/s)")
    control_labels = ("acceleration (m/s²)",)

    def __post_init__(self) -> None:
        require_positive(tau=self.tau, tF=self.tF, **{"The longer move": self.longer_move})

    @property
    def longer_move(self) -> float:
        return max(abs(self.start), abs(self.end))

    def sym_f(self, x: Symbols, u: Symbols, t: sym.Expr | None = None) -> list[sym.Expr]:
        return [x[1], u[0]]

    def get_cost(self) -> SymbolicQRCost:
        return SymbolicQRCost(Q=np.diag([2, 0]), R=[[2 * self.tau**4]])  # this cost has no factor ½

    def u_bound(self) -> Box:
        return Box.unbounded(1)

    def x0_bound(self) -> Box:
        return Box.point([self.start, 0])

    def xF_bound(self) -> Box:
        return Box.point([self.end, 0])

    def tF_bound(self) -> Box:
        return Box.point(self.tF)

    def best_position(self, t: ArrayLike) -> Array:
        """The position on the true optimum, which solves τ⁴ p'''' + p = 0."""
        rates = np.array([-1 + 1j, 1 + 1j]) / (np.sqrt(2) * self.tau)

        def modes(t: ArrayLike, derivative: int) -> Array:
            """Two that die out after the start, and two that grow towards the end."""
            waves = rates**derivative * np.exp(rates * np.subtract.outer(t, [0, self.tF]))
            return np.concatenate([waves.real, waves.imag], axis=-1)

        at_the_ends = np.vstack([modes([0, self.tF], derivative) for derivative in (0, 1)])
        return modes(t, 0) @ np.linalg.solve(at_the_ends, [self.start, self.end, 0, 0])

    def plan(self, tt: ArrayLike) -> Trajectory:
        """The optimum of the trapezoid method on the knots tt, which may be uneven.

        The cost is quadratic and the constraints are linear, so Lagrange's conditions are one linear system.
        """
        tt = self._knots(tt)
        # In units of τ, the cost is ∫ p² + u² dt. An interval of length 0 at each end ties x to its bound.
        h = np.diff(tt, prepend=tt[0], append=tt[-1])[:, None, None] / self.tau
        before, after, this, slope = h[:-1] / 2, h[1:] / 2, np.eye(2, 3), np.eye(2, 3, 1)
        # A knot's (p, p', u) enters the defects before it, the cost, and the defects after it.
        entries = np.hstack(
            [this - before * slope, (before + after) * np.diag([1, 0, 1]), -this - after * slope]
        )
        # So with two multipliers before each knot and after the last, the symmetric matrix is a narrow band.
        rows = 5 * np.arange(len(tt))[:, None, None] + np.arange(7)[:, None]
        columns = rows[:, 2:5].mT
        bands, right_side = np.zeros((9, 5 * len(tt) + 2)), np.zeros(5 * len(tt) + 2)
        bands[4 + rows - columns, columns] = bands[4 + columns - rows, rows] = entries
        right_side[[0, -2]] = self.start, -self.end
        p, v, u = solve_banded((4, 4), bands, right_side)[columns[:, 0]].T
        return Trajectory(np.column_stack([p, v / self.tau]), u[:, None] / self.tau**2, tt)

    def flown_position(self, tt: ArrayLike, t: ArrayLike) -> Array:
        """The position at the times t, when u follows straight lines through the plan on the knots tt."""
        from scipy.interpolate import PPoly

        _, uu, tt = self.plan(tt)
        control = PPoly([np.diff(uu[:, 0]) / np.diff(tt), uu[:-1, 0]], tt)
        return self.start + control.antiderivative(2)(t)

    def mesh_error(self, tt: ArrayLike) -> float:
        """How far that flight strays from the true optimum at worst, as a fraction of the longer move."""
        t = np.linspace(0, self.tF, SAMPLES)
        return float(np.abs(self.flown_position(tt, t) - self.best_position(t)).max() / self.longer_move)

    def _knots(self, tt: ArrayLike) -> Array:
        knots = np.array(tt, dtype=float)
        if knots.ndim != 1 or len(knots) < 3:
            raise ValueError(f"a mesh is a flat array of 3 or more times, but this has shape {knots.shape}")
        if not np.allclose(knots[[0, -1]], [0, self.tF], rtol=0, atol=1e-4 * self.tF):
            raise ValueError(f"the mesh must run from 0 to {self.tF:g}, not {knots[0]:g} to {knots[-1]:g}")
        if not (rises := np.diff(knots) > 0).all():
            first, second = knots[rises.argmin() :][:2]
            raise ValueError(f"the times of a mesh must increase, but {first:g} is followed by {second:g}")
        return self.tF * (knots - knots[0]) / (knots[-1] - knots[0])  # the ends may have been rounded
