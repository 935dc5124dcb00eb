"""A continuous-time model in discrete time: x_{k+1} = f(x_k, u_k, t_k), with u_k held over each step."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

import numpy as np
import sympy as sym
from numpy.typing import ArrayLike

from irlc.control.integrators import Step, rk4_step
from irlc.control.linearisation import LinearSystem, tangent
from irlc.models.aliases import Array
from irlc.models.checks import require_positive
from irlc.models.control import ControlModel
from irlc.models.errors import ConvergenceError
from irlc.models.plant import Plant
from irlc.models.switching import find_switches
from irlc.models.symbolic import (
    Expressions,
    Symbols,
    Variables,
    compile_batch,
    compile_scalar,
    derivatives,
    vector,
)
from irlc.models.trajectory import as_vector

STEP_ERROR = 1e-3  # allowed in each entry of a result, as a fraction of that entry
NEGLIGIBLE = 1e-9  # an error that is always allowed, as a fraction of the largest entry at the start
MAX_SUBSTEPS = 1024


class DiscreteModel:
    """A model over a time dt, as it was when this object was made. Controls are not clipped.

    It takes exactly one of `step`. By default it takes one RK4 step if two half steps confirm it. If they do
    not, `expand` halves the step until they do, and `f` simulates the model, as it does any with switches.

    Derivatives are those of the steps themselves, exact to rounding: a Runge-Kutta method commutes with
    differentiation, so we take the same steps on the equation that they obey.
    """

    def __init__(self, model: ControlModel, dt: float, step: Step | None = None) -> None:
        require_positive(dt=dt)
        self.model, self.dt, self.step = model, dt, step or rk4_step
        self._is_checked = step is None
        self._variables, self._dynamics = model.variables(), model.dynamics()
        self._has_switches = self._is_checked and bool(find_switches(self._variables, self._dynamics, ()))
        self.n, self.m = len(self._variables.x), len(self._variables.u)

    def f(self, x: ArrayLike, u: ArrayLike, t: float = 0.0) -> Array:
        """The state at t + dt."""
        # For a few numbers, lists are several times faster than arrays.
        start, held = as_vector("x", x, self.n).tolist(), as_vector("u", u, self.m).tolist()
        if not self._is_checked:
            return np.array(self._compiled(self.dt)(start, held, t), dtype=float)
        # Across a switch, a whole step and two halves can agree and both be wrong.
        end = None if self._has_switches else self._confirmed_step(start, held, t)
        if end is None:
            end, _ = Plant(self._variables, self._dynamics).hold(start, held, t, t + self.dt)
        return np.array(end, dtype=float)

    def linearise(self, x: ArrayLike, u: ArrayLike, t: ArrayLike = 0.0) -> LinearSystem:
        """f ≈ A x + B u + c near one point, or near each row of `xx, uu, tt`."""
        value, jacobian, _ = self.expand(x, u, t, second_order=False)
        return tangent(value, jacobian, x, u)

    def expand(
        self, x: ArrayLike, u: ArrayLike, t: ArrayLike = 0.0, second_order: bool = True
    ) -> tuple[Array, Array, Array]:
        """f (..., n), its Jacobian (..., n, n + m) and its Hessians (..., n, n + m, n + m) in z = (x, u).

        Without `second_order` the Hessians are left empty.
        """
        n, size = self.n, self.n + self.m
        x = np.asarray(x, dtype=float)
        if x.shape[-1:] != (n,):
            raise ValueError(f"x must have shape (..., {n}), but has shape {x.shape}")
        points = np.broadcast_shapes(x.shape[:-1], np.shape(u)[:-1], np.shape(t))
        z = self._variables.x + self._variables.u
        first = derivatives(self._dynamics, z)
        second = derivatives(first, z) if second_order else ()
        evaluate = compile_batch(self._variables, self._dynamics + first + second)
        # Row i of the extended state is x_i, then its derivatives with respect to z at the start.
        dz = np.broadcast_to(np.eye(size), (*points, size, size)).copy()

        def slope(extended: Array, elapsed: float) -> Array:
            values = evaluate(extended[..., 0], u, np.add(t, elapsed))
            f_z = values[..., n : n + n * size].reshape(*points, n, size)
            dz[..., :n, :] = extended[..., 1 : 1 + size]
            columns = [values[..., :n, None], f_z @ dz]
            if second_order:
                f_zz = values[..., n + n * size :].reshape(*points, n, size, size)
                curvature = dz.mT[..., None, :, :] @ f_zz @ dz[..., None, :, :]
                columns.append(curvature.reshape(*points, n, -1) + f_z[..., :n] @ extended[..., 1 + size :])
            return np.concatenate(columns, axis=-1)

        start = np.zeros((*points, n, 1 + size + second_order * size * size))
        start[..., 0], start[..., 1 : 1 + size] = x, np.eye(n, size)

        def advance(substeps: int) -> Array:
            extended, h = start, self.dt / substeps
            for i in range(substeps):
                extended = self.step(slope, extended, i * h, h)
            return extended

        if self._is_checked and not np.isfinite(evaluate(x, u, t)).all():
            raise ValueError("the dynamics or their derivatives are NaN or infinite at this point")
        end = _with_enough_substeps(advance, 1 + size) if self._is_checked else advance(1)
        return (
            end[..., 0],
            end[..., 1 : 1 + size],
            end[..., 1 + size :].reshape(*points, n, size, second_order * size),
        )

    def _confirmed_step(self, x: list[float], u: list[float], t: float) -> list[float] | None:
        """One step, if two half steps give the same."""
        whole, half = self._compiled(self.dt), self._compiled(self.dt / 2)
        with suppress(ArithmeticError, ValueError):  # too long a step may leave the domain of f
            coarse, fine = whole(x, u, t), half(half(x, u, t), u, t + self.dt / 2)
            negligible, pairs = NEGLIGIBLE * max(map(abs, x)), zip(coarse, fine, strict=True)
            if all(abs(a - b) <= STEP_ERROR * abs(b) + negligible < math.inf for a, b in pairs):
                return coarse
        return None

    def _compiled(self, h: float) -> Callable[..., list[float]]:
        return _compile_step(self._variables, self._dynamics, h, self.step)


@np.errstate(all="ignore")  # too long a step may overflow
def _with_enough_substeps(advance: Callable[[int], Array], columns: int) -> Array:
    """The first of advance(1), advance(2), advance(4), ... whose leading columns the next one confirms."""

    def largest(extended: Array) -> Array:
        """Each entry's largest size over all the points."""
        return np.abs(extended[..., :columns]).max(axis=tuple(range(extended.ndim - 2)), initial=0)

    coarse, substeps = advance(1), 1
    while substeps <= MAX_SUBSTEPS:
        fine = advance(2 * substeps)
        allowed = STEP_ERROR * largest(fine) + NEGLIGIBLE  # the Jacobian starts as the identity
        if (largest(coarse - fine) <= allowed).all() and np.isfinite(allowed).all():
            return coarse
        coarse, substeps = fine, 2 * substeps
    raise ConvergenceError(
        f"{MAX_SUBSTEPS:,} RK4 steps cannot find the derivatives over dt: the model is too stiff, not smooth "
        "or not finite here. Shorten dt, or pass step=rk4_step for one unchecked step."
    )


@lru_cache(maxsize=64)
def _compile_step(variables: Variables, f: Expressions, dt: float, step: Step) -> Callable[..., list[float]]:
    """Take the step on symbols. Naming each stage's results keeps the expressions from nesting."""
    definitions: list[tuple[sym.Symbol, sym.Expr]] = []
    shared, reduced = sym.cse(list(f), symbols=sym.numbered_symbols("part_"), order="none")

    def define(expressions: list[sym.Expr]) -> Symbols:
        names = vector(f"stage{len(definitions)}", len(expressions))
        definitions.extend(zip(names, expressions, strict=True))
        return np.array(names, dtype=object)

    def slope(x: Symbols, t: sym.Expr) -> Symbols:
        point = dict(zip((*variables.x, variables.t), define([*x, t]), strict=True))
        definitions.extend((name, part.xreplace(point)) for name, part in shared)
        return define([entry.xreplace(point) for entry in reduced])

    x_next = step(slope, np.array(variables.x, dtype=object), variables.t, dt)  # type: ignore[arg-type]
    return compile_scalar(variables, tuple(x_next), tuple(definitions))
