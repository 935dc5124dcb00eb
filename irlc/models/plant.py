"""A model on numbers: it moves the state accurately through time, and adds up the running cost on the way."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Self

import numpy as np
import sympy as sym
from numpy.typing import ArrayLike

from irlc.models import _dormand_prince
from irlc.models.aliases import Array
from irlc.models.box import Box
from irlc.models.ode import TOLERANCE, StepCheck, integrate, solve_smooth
from irlc.models.regrowth import FAINT
from irlc.models.switching import SwitchedMotion, find_switches
from irlc.models.symbolic import Expressions, Variables, compile_scalar, saturation

LSODA_STEPS = 10  # about as many as it takes for one held control, each with an error of up to the tolerance
FAINT_PIECES = 1024  # enough to follow a state that shrinks 10⁵⁰-fold in one step


class Plant:
    """x' = f(x, u, t) and J' = c(x, u, t), with u clipped to `u_bound` if that is given.

    Errors are measured against the largest size that each state has had since `reset()`, unless it has
    become faint beside that.
    """

    def __init__(
        self,
        variables: Variables,
        f: Expressions,
        c: sym.Expr = sym.S.Zero,
        u_bound: Box | None = None,
        tolerance: float = TOLERANCE,
    ) -> None:
        self._recipe = variables, f, c, u_bound, tolerance
        clipping = () if u_bound is None else saturation(variables.u, tuple(u_bound.low), tuple(u_bound.high))
        self._slopes = compile_scalar(variables, (*f, c), clipping)
        self._switches = find_switches(variables, (*f, c), clipping)
        self._tolerance = tolerance
        self._sizes, self._follows_faint = [0.0] * (len(f) + 1), True

    def __reduce__(self) -> tuple[type[Self], tuple, dict]:
        state = {"_sizes": self._sizes, "_follows_faint": self._follows_faint}
        return type(self), self._recipe, state  # compiled functions cannot be pickled

    def reset(self) -> None:
        self._sizes, self._follows_faint = [0.0] * len(self._sizes), True

    def follow(
        self,
        x0: ArrayLike,
        controller: Callable[[Array, float], object],
        tt: Array,
        max_step: float,
        safe_step: StepCheck | None = None,
    ) -> tuple[Array, float]:
        """The states at the times tt under u = controller(x, t), and the integral of c."""

        def slope(z: Array, t: float) -> Sequence[float]:
            # The controller gets a copy, in case it writes to x (to wrap an angle, say).
            return f(z.tolist()[:-1], controller(z[:-1].copy(), t), t)

        f, motion = self._slopes, self._switches and SwitchedMotion(self._switches, controller)
        zz, sizes = integrate(
            motion.slope if motion else slope,
            np.append(x0, 0),
            tt,
            max_step,
            self._tolerance,
            np.array(self._sizes),
            motion.solve if motion else solve_smooth,
            safe_step and (lambda zz, step: safe_step(zz[:, :-1], step)),
        )
        self._sizes = sizes.tolist()
        return zz[:, :-1], float(zz[-1, -1])

    def hold(self, x: list[float], u: Sequence[float], t: float, t_next: float) -> tuple[list[float], float]:
        """The state at t_next if u is held from t on, and the integral of c."""
        f = self._switches.slope_on_this_side(x, u, t) if self._switches else self._slopes
        tolerance = LSODA_STEPS * self._tolerance
        end = _dormand_prince.cross(f, x, u, t, t_next - t, tolerance, self._sizes)
        if end is None or not self._is_clear(x, u, t, end, t_next):
            xx, cost = self.follow(x, lambda x, t: u, np.array([t, t_next]), t_next - t)
            end = [*xx[-1].tolist(), cost]
        else:
            self._sizes = list(map(max, self._sizes, map(abs, end)))
        if self._follows_faint and (faint := self._faint(x, end, u, t, t_next)):
            # A state that has all but died out may grow again, so measure its error against its present size.
            sizes = [0.0 if i in faint else size for i, size in enumerate(self._sizes)]
            finer = _dormand_prince.cross(f, x, u, t, t_next - t, tolerance, sizes, FAINT_PIECES)
            self._follows_faint = finer is not None  # rounding or stiffness would defeat the next tries too
            if finer and self._is_clear(x, u, t, finer, t_next):
                end = finer
        return end[:-1], end[-1]

    def _faint(
        self, x: list[float], end: list[float], u: Sequence[float], t: float, t_next: float
    ) -> set[int]:
        """The states that are faint at either end of a step, and not just on their way through zero."""
        faint = set()
        for i, start in enumerate(x):
            limit = FAINT * self._sizes[i]
            if abs(start) < limit or abs(end[i]) < limit:
                for point, time in ((x, t), (end[:-1], t_next)):
                    with suppress(ArithmeticError, ValueError):  # on a switch, as v / |v| at rest
                        reach = abs(self._slopes(point, u, time)[i]) * (t_next - t)
                        if reach / FAINT_PIECES < abs(point[i]) < limit:
                            faint.add(i)
        return faint

    def _is_clear(
        self, x: list[float], u: Sequence[float], t: float, end: list[float], t_next: float
    ) -> bool:
        return not self._switches or self._switches.is_clear((x, u, t), (end[:-1], u, t_next), t_next - t)

    def hold_each(self, xx: Array, uu: Array, tt: Array) -> tuple[Array, float]:
        """Where holding each row's control leads by the next row's time, and the integral of c."""
        ends, costs = zip(
            *map(self.hold, xx.tolist(), uu.tolist(), tt.tolist(), tt[1:].tolist()), strict=True
        )
        return np.array(ends), math.fsum(costs)
