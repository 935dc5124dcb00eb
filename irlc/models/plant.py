"""A model on numbers: it moves the state accurately through time, and adds up the running cost on the way."""

import math
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
import sympy as sym
from numpy.typing import ArrayLike

from irlc.models import _dormand_prince
from irlc.models.aliases import Array
from irlc.models.box import Box
from irlc.models.ode import TOLERANCE, integrate, solve_smooth
from irlc.models.switching import SwitchedMotion, find_switches
from irlc.models.symbolic import Expressions, Variables, compile_scalar, saturation

LSODA_STEPS = 10  # about as many as it takes for one held control, each with an error of up to the tolerance


class Plant:
    """x' = f(x, u, t) and J' = c(x, u, t), with u clipped to `u_bound` if that is given.

    Errors are measured against the largest size that each state has had since `reset()`.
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
        self._sizes = [0.0] * (len(f) + 1)

    def __reduce__(self) -> tuple[type[Self], tuple, dict]:
        return type(self), self._recipe, {"_sizes": self._sizes}  # compiled functions cannot be pickled

    def reset(self) -> None:
        self._sizes = [0.0] * len(self._sizes)

    def follow(
        self, x0: ArrayLike, controller: Callable[[Array, float], object], tt: Array
    ) -> tuple[Array, float]:
        """The states at the evenly spaced times tt under u = controller(x, t), and the integral of c."""

        def slope(z: Array, t: float) -> Sequence[float]:
            # The controller gets a copy, in case it writes to x (to wrap an angle, say).
            return f(z.tolist()[:-1], controller(z[:-1].copy(), t), t)

        f, motion = self._slopes, self._switches and SwitchedMotion(self._switches, controller)
        zz, sizes = integrate(
            motion.slope if motion else slope,
            np.append(x0, 0),
            tt,
            tt[1] - tt[0],
            self._tolerance,
            np.array(self._sizes),
            motion.solve if motion else solve_smooth,
        )
        self._sizes = sizes.tolist()
        return zz[:, :-1], float(zz[-1, -1])

    def hold(self, x: list[float], u: Sequence[float], t: float, t_next: float) -> tuple[list[float], float]:
        """The state at t_next if u is held from t on, and the integral of c."""
        f = self._switches.slope_on_this_side(x, u, t) if self._switches else self._slopes
        end = _dormand_prince.cross(f, x, u, t, t_next - t, LSODA_STEPS * self._tolerance, self._sizes)
        if end is None or (
            self._switches and not self._switches.is_clear((x, u, t), (end[:-1], u, t_next), t_next - t)
        ):
            xx, cost = self.follow(x, lambda x, t: u, np.array([t, t_next]))
            return xx[-1].tolist(), cost
        self._sizes = list(map(max, self._sizes, map(abs, end)))
        return end[:-1], end[-1]

    def hold_each(self, xx: Array, uu: Array, tt: Array) -> tuple[Array, float]:
        """Where holding each row's control leads by the next row's time, and the integral of c."""
        ends, costs = zip(
            *map(self.hold, xx.tolist(), uu.tolist(), tt.tolist(), tt[1:].tolist()), strict=True
        )
        return np.array(ends), math.fsum(costs)
