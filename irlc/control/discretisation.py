"""A continuous-time model in discrete time: x_{k+1} = f(x_k, u_k, t_k), with u_k held over each step."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import sympy as sym
from numpy.typing import ArrayLike

from irlc.control.integrators import Step, rk4_step
from irlc.control.linearisation import LinearSystem, tangent
from irlc.models.aliases import Array
from irlc.models.checks import require_positive
from irlc.models.control import ControlModel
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


class DiscreteModel:
    """One Euler or RK4 step of length dt of a model, as it was when this object was made.

    Controls are not clipped. Derivatives are those of the step itself, exact to rounding: a Runge-Kutta
    method commutes with differentiation, so we take the same step on the equation that they obey.
    """

    def __init__(self, model: ControlModel, dt: float, step: Step = rk4_step) -> None:
        require_positive(dt=dt)
        self.model, self.dt, self.step = model, dt, step
        self._variables, self._dynamics = model.variables(), model.dynamics()
        self.n, self.m = len(self._variables.x), len(self._variables.u)
        # `f` without its checks, for inner loops: takes (x, u, t), is fastest on lists, returns a list.
        self.advance = _compile_step(self._variables, self._dynamics, dt, step)

    def __getstate__(self) -> dict[str, object]:
        return {
            name: value for name, value in vars(self).items() if name != "advance"
        }  # it cannot be pickled

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self.advance = _compile_step(self._variables, self._dynamics, self.dt, self.step)

    def f(self, x: ArrayLike, u: ArrayLike, t: float = 0.0) -> Array:
        """The state at t + dt."""
        x, u = as_vector("x", x, self.n), as_vector("u", u, self.m)
        return np.array(self.advance(x.tolist(), u.tolist(), t), dtype=float)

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
        end = self.step(slope, start, 0.0, self.dt)
        return (
            end[..., 0],
            end[..., 1 : 1 + size],
            end[..., 1 + size :].reshape(*points, n, size, second_order * size),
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
