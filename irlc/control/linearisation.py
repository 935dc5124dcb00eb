"""Linear approximations of a model, and the exact discretisation of a linear system."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import expm

from irlc.models.aliases import Array
from irlc.models.checks import require_positive
from irlc.models.control import ControlModel
from irlc.models.symbolic import compile_batch, derivatives
from irlc.models.trajectory import as_vector


class LinearSystem(NamedTuple):
    """A x + B u + c: the slope x' in continuous time, the next state in discrete time."""

    A: Array
    B: Array
    c: Array


def tangent(value: Array, jacobian: Array, x: ArrayLike, u: ArrayLike) -> LinearSystem:
    """The linear system with this value (..., n) and this Jacobian (..., n, n + m) at (x, u)."""
    if not (np.isfinite(value).all() and np.isfinite(jacobian).all()):
        raise ValueError("the dynamics or their derivatives are NaN or infinite at this state and control")
    n = value.shape[-1]
    A, B = jacobian[..., :n], jacobian[..., n:]
    Ax, Bu = A @ np.expand_dims(x, -1), B @ np.expand_dims(u, -1)
    return LinearSystem(A, B, value - (Ax + Bu)[..., 0])


def linearise(model: ControlModel, x: ArrayLike, u: ArrayLike, t: ArrayLike = 0.0) -> LinearSystem:
    """f ≈ A x + B u + c near one point, or near each row of `xx, uu, tt`. The derivatives are exact."""
    variables = model.variables()
    entries = compile_batch(variables, derivatives(model.dynamics(), variables.x + variables.u))(x, u, t)
    jacobian = entries.reshape(*entries.shape[:-1], len(variables.x), -1)
    return tangent(model.f(x, u, t), jacobian, x, u)


def discretise_exactly(A: ArrayLike, B: ArrayLike, c: ArrayLike | None = None, *, dt: float) -> LinearSystem:
    """The next state of x' = A x + B u + c when u is held for dt. A may be singular.

    While u is held, z = (x, u, 1) obeys z' = M z, and so z(dt) = exp(M dt) z(0).
    """
    require_positive(dt=dt)
    A, B = np.asarray(A, dtype=float), np.asarray(B, dtype=float)
    if B.ndim != 2 or A.shape != (len(B), len(B)):
        raise ValueError(f"A and B must have shapes (n, n) and (n, m), but have {A.shape} and {B.shape}")
    if not (np.isfinite(A).all() and np.isfinite(B).all()):
        raise ValueError("A and B must be finite")
    n, m = B.shape
    M = np.zeros((n + m + 1, n + m + 1))
    M[:n] = np.column_stack([A, B, np.zeros(n) if c is None else as_vector("c", c, n)])
    with np.errstate(over="ignore", invalid="ignore"):
        flow = expm(M * dt)[:n]
    if not np.isfinite(flow).all():
        raise ValueError(f"the state outgrows floating point within dt = {dt:g}: take a shorter step")
    return LinearSystem(flow[:, :n], flow[:, n:-1], flow[:, -1])
