"""Dynamics and costs that jump where some s(x, t) changes sign, as Coulomb friction does at zero speed.

If the slopes on both sides push the state towards the surface s = 0, it stays there: the block sticks. A
solver that knew only the two slopes would cross back and forth without end. On the surface, the true slope is
the mixture of the two that keeps s at zero (Filippov's solution).
"""

import warnings
from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import mul
from typing import NamedTuple

import numpy as np
import sympy as sym
from scipy.integrate import LSODA
from scipy.optimize import brentq
from sympy.core.relational import Relational

from irlc.models.aliases import Array, Indices, Mask
from irlc.models.errors import ConvergenceError
from irlc.models.ode import MAX_STEPS_BETWEEN_TIMES, TOLERANCE, RightHandSide, Stall, jacobian
from irlc.models.symbolic import (
    Definitions,
    Expressions,
    Variables,
    compile_scalar,
    derivatives,
    parts,
    vector,
)

THICKNESS = 1e-8  # of a surface, relative to the size of the states: well above the solver's errors
ROUNDING = 1e-14
MAX_HALVINGS = 20  # of a step, in search of a brief visit to the other side of a surface
PROBES = np.array([[0.001], [0.2**0.5], [0.999]])  # fractions of a step: both tangents, and off any beat
SETBACK = 200  # what a switch, or a step too short to change t, counts towards the limit on steps


class Switches(NamedTuple):
    """Compiled functions of (x, u, t)."""

    surfaces: Callable[..., list[float]]  # each s
    gradients: Callable[..., list[float]]  # the derivatives of each s in (x, t)
    slope_on: Callable[..., list[float]]  # also takes the side of each surface: -1, 0 or 1

    def sides(self, *point: object) -> list[int]:
        return [1 if s > 0 else -1 if s < 0 else 0 for s in self.surfaces(*point)]

    def slope_on_this_side(self, *start: object) -> Callable[..., list[float]]:
        """The smooth piece of f(x, u, t) in which the start lies. Beyond the piece it raises ValueError."""
        sides = self.sides(*start)

        def f(*point: object) -> list[float]:
            if self.sides(*point) != sides:
                raise ValueError("the point lies beyond a switch")
            return self.slope_on(*point, sides)

        return f

    def is_clear(self, start: tuple, end: tuple, duration: float) -> bool:
        """Whether a step between two points (x, u, t) on the same sides cannot have crossed in between."""
        sides = self.sides(*start)

        def tangents(point: tuple, ahead: float) -> list[float]:
            velocity, gradients = [*self.slope_on(*point, sides)[:-1], 1], iter(self.gradients(*point))
            return [s + ahead * sum(map(mul, velocity, gradients)) for s in self.surfaces(*point)]

        return min(map(mul, 2 * sides, tangents(start, duration) + tangents(end, -duration))) >= 0


@lru_cache(maxsize=64)
def find_switches(variables: Variables, slopes: Expressions, definitions: Definitions) -> Switches | None:
    """The surfaces at which a `sign`, a `Heaviside` or a condition of a `Piecewise` switches, if any."""
    plain = compile_scalar(variables, slopes, definitions)
    # v / |v| is sign(v)
    quotients = {1 / a: sym.sign(a.args[0]) / a.args[0] for a in parts(slopes, sym.Abs)}
    slopes = tuple(slope.xreplace(quotients) for slope in slopes)
    found = parts(slopes, sym.sign, sym.Heaviside, Relational)
    arguments = {
        jump: jump.lhs - jump.rhs if jump.is_Relational else jump.args[0]
        for jump in sorted(found, key=sym.default_sort_key)
        if jump.has(*variables.x, variables.t)
    }
    if not arguments:
        return None
    surfaces = tuple(dict.fromkeys(-s if s.could_extract_minus_sign() else s for s in arguments.values()))
    sides = vector("side", len(surfaces))
    side_of = {sign * s: sign * side for s, side in zip(surfaces, sides, strict=True) for sign in (1, -1)}
    by_side = {
        jump: jump.func(side_of[s], *((0,) if jump.is_Relational else jump.args[1:]))
        for jump, s in arguments.items()
    }

    def where_defined(groups: Sequence[Expressions]) -> Callable[..., list[float]]:
        """A condition in a piece that is not in use need have no value, nor a distance a gradient at zero."""
        functions = [(compile_scalar(variables, group, definitions), [0.0] * len(group)) for group in groups]

        def values(*point: object) -> list[float]:
            found = []
            for function, zeros in functions:
                try:
                    found += function(*point)
                except (ArithmeticError, ValueError):
                    plain(*point)  # raises if the model itself has no value here
                    found += zeros
            return found

        return values

    return Switches(
        where_defined([(s,) for s in surfaces]),
        where_defined([derivatives((s,), (*variables.x, variables.t)) for s in surfaces]),
        compile_scalar((*variables, sides), tuple(slope.xreplace(by_side) for slope in slopes), definitions),
    )


class SwitchedMotion:
    """The slope of z = (x, J) under a controller, and a solver that stops at each surface and starts afresh.

    During a step the slope keeps to the sides where the step began, so that the solver meets no jump.
    """

    def __init__(self, switches: Switches, controller: Callable[[Array, float], object]) -> None:
        self._switches, self._controller = switches, controller
        self._sizes = np.empty(0)
        self._sides = np.empty(0)  # zero for a surface that the state is on

    def slope(self, z: Array, t: float) -> Sequence[float]:
        point = self._point(z, t)
        sides = self._sides
        try:
            if sides.all():
                return self._switches.slope_on(*point, sides.tolist())
            s, gradients = self._locate(point)
            on = np.flatnonzero((sides == 0) & self._within(THICKNESS, s, gradients))
            sides = np.where(sides == 0, np.sign(s), sides)
            return _sliding_slope(self._switches, point, sides, on, gradients).tolist()
        except (ArithmeticError, ValueError):  # a piece need have no value beyond its surface
            return self._switches.slope_on(*point, self._switches.sides(*point))

    def solve(
        self, slope: RightHandSide, z0: Array, tt: Array, max_step: float, tolerance: float, sizes: Array
    ) -> Array | Stall:
        """A `Integrator`, for this object's slope."""
        tolerance, self._sizes = min(tolerance, TOLERANCE), sizes
        zz, z, t, steps, solver = [z0], z0, tt[0], 0, None
        self._sides = self._sides_at(z, t)
        while len(zz) < len(tt):
            if tt[-1] - t <= ROUNDING * abs(t):  # too short a way for the solver
                zz.append(z)
                continue
            solver = solver or LSODA(
                lambda t, z: slope(z, t),
                t,
                z,
                tt[-1],
                max_step=max_step,
                rtol=tolerance,
                atol=tolerance * self._sizes,
                jac=lambda t, z: jacobian(slope, z, t, self._sizes),
            )
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                failure = solver.step()
            if failure or steps > MAX_STEPS_BETWEEN_TIMES:
                return Stall(z, t)
            path, before, z, t = solver.dense_output(), t, solver.y, solver.t
            if arrival := self._first_arrival(path, before, t):
                (t, surface), solver = arrival, None
                z = path(t)
            steps += SETBACK if arrival or t == before else 1
            self._sizes = np.maximum(self._sizes, np.abs(z))
            self._sides = np.where(self._sides == 0, self._sides_at(z, t), self._sides)
            if arrival:
                self._sides[surface] = 0
            while len(zz) < len(tt) and tt[len(zz)] <= t:
                zz.append(path(tt[len(zz)]))
                steps = 0
        return np.array(zz)

    def _first_arrival(
        self, path: Callable[[float], Array], start: float, end: float
    ) -> tuple[float, int] | None:
        """When the path first reaches a surface, and which."""

        def distances(t: float) -> Array:
            return self._sides * self._switches.surfaces(*self._point(path(t), t))

        def arrival(j: int, start: float, end: float) -> float:
            if (first := distances(start)[j]) <= 0:
                return start
            # An s that is made of `floor` can stay at zero, and then the first zero counts.
            xtol = ROUNDING * (end - start)
            return brentq(lambda t: distances(t)[j] or -first, start, end, xtol=xtol, maxiter=500)

        def search(start: float, end: float, halvings: int) -> tuple[float, int] | None:
            """A path may cross and come back, as in a short pulse. So halve until each s is nearly linear."""
            first, last = distances(start), distances(end)
            inside = np.array([distances(start + w * (end - start)) for w in PROBES.ravel().tolist()])
            bend = np.abs((inside - first - PROBES * (last - first)) / (PROBES * (1 - PROBES))).max(axis=0)
            if halvings and (bent := bend > (np.abs(first) + np.abs(last)) / 4).any():
                gradients = self._locate(self._point(path(end), end))[1]
                if (bent & ~self._within(THICKNESS, bend, gradients)).any():
                    middle = (start + end) / 2
                    return search(start, middle, halvings - 1) or search(middle, end, halvings - 1)
            reached = np.flatnonzero((last <= 0) & (self._sides != 0)).tolist()
            return min(((arrival(j, start, end), j) for j in reached), default=None)

        return search(start, end, MAX_HALVINGS)

    def _sides_at(self, z: Array, t: float) -> Array:
        s, gradients = self._locate(self._point(z, t))
        return np.where(self._within(THICKNESS / 10, s, gradients), 0, np.sign(s))

    def _within(self, thickness: float, s: Array, gradients: Array) -> Mask:
        return np.abs(s) <= thickness * np.abs(gradients[:, :-1]) @ self._sizes[:-1]

    def _point(self, z: Array, t: float) -> tuple:
        return z.tolist()[:-1], self._controller(z[:-1].copy(), t), float(t)

    def _locate(self, point: tuple) -> tuple[Array, Array]:
        s = np.array(self._switches.surfaces(*point), dtype=float)
        return s, np.array(self._switches.gradients(*point), dtype=float).reshape(len(s), -1)


def _sliding_slope(switches: Switches, point: tuple, sides: Array, on: Indices, gradients: Array) -> Array:
    """The slope at a point that lies on some surfaces, and on the given sides of the others."""

    def slope(surfaces: Indices | np.intp, side: int, others: Array = sides) -> Array:
        changed = others.copy()
        changed[surfaces] = side
        return np.array(switches.slope_on(*point, changed.tolist()), dtype=float)

    holding = np.array(
        [j for j in on if gradients[j, :-1] @ (slope(j, -1) - slope(j, 1))[:-1] > 0], dtype=int
    )
    normals, drift = gradients[holding, :-1], gradients[holding, -1]  # s' = normals x' + drift
    exactly_on = slope(holding, 0)
    if not (normals @ exactly_on[:-1] + drift).any():  # the model has its own rule: static friction, say
        return exactly_on
    below, all_below = slope(holding, -1), sides.copy()
    all_below[holding] = -1
    jumps = np.array([slope(j, 1, all_below) - below for j in holding]).T
    rounding = ROUNDING * (np.abs(below) + np.abs(jumps).sum(axis=1))
    if (np.abs(below + jumps.sum(axis=1) - slope(holding, 1)) > 1000 * rounding)[:-1].any():
        raise ConvergenceError(
            f"at t = {point[-1]:g} the state sticks to several switches whose effects do not add up, so the "
            "model does not say how it goes on"
        )
    mixture = below + jumps @ _shares(normals @ below[:-1] + drift, normals @ jumps[:-1])
    return np.where(np.abs(mixture) <= rounding, 0, mixture)  # what sticks does not creep


def _shares(rates: Array, effects: Array) -> Array:
    """Each upper side's share w_j of the mixture, given that s' = rates + effects w.

    Either s_j' = 0, or the state leaves upwards and w_j = 1, or it leaves downwards and w_j = 0. Murty's
    method finds out which, by correcting the first surface that breaks this rule until none does.
    """
    units = -effects.diagonal()
    rates, effects = rates / units, effects / units[:, None]
    w, stuck = np.zeros(len(rates)), np.ones(len(rates), dtype=bool)
    for _ in range(100 * len(rates)):
        w[stuck] = 0
        w[stuck] = np.linalg.lstsq(effects[stuck][:, stuck], -(rates + effects @ w)[stuck])[0]
        leaving = (rates + effects @ w) * (2 * w - 1)
        wrong = np.flatnonzero(np.where(stuck, (w < 0) | (w > 1), leaving < -ROUNDING))
        if not len(wrong):
            return w
        stuck[wrong[0]] ^= True
        w[wrong[0]] = w[wrong[0]] > 1
    raise ConvergenceError("the model's switches contradict each other: it can neither stick nor slip")
