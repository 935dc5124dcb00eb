"""The two passes of an iLQR iteration, around a path (x̄_k, ū_k), with δx = x - x̄ and δu = u - ū.

The backward pass solves the LQR problem that approximates the true one near the path, which gives the
policy δu_k = l_k - K_k δx_k. The forward pass follows that policy on the true dynamics.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import casadi
import numpy as np
from casadi import MX, SX

from irlc.control._stage_loop import StageLoop
from irlc.models.aliases import Array


class Expansion(NamedTuple):
    """The problem near the path, in z = (x, u). Row N of the cost is the terminal one, which has no u."""

    f_z: Array  # [A_k B_k], so that δx_{k+1} = A_k δx_k + B_k δu_k
    c_z: Array  # the gradient of each stage's cost
    c_zz: Array  # its Hessian


class LocalPolicy(NamedTuple):
    """δu_k = l_k - K_k δx_k, which should lower the cost by `saving`."""

    K: Array
    l: Array
    saving: float
    V_x: Array  # the gradient of the cost-to-go from x_{k+1}
    V_xx: Array  # its Hessian
    Q_uu: Array


def backward_stage(V_x: MX, V_xx: MX, f_z: MX, c_z: MX, c_zz: MX) -> tuple[MX, ...]:
    """From the cost-to-go V of stage k + 1 to that of stage k: minimise Q = c + V(f) over δu."""
    Q_z = c_z + f_z.T @ V_x
    Q_zz = c_zz + f_z.T @ V_xx @ f_z
    n = V_x.numel()
    Q_x, Q_u = Q_z[:n], Q_z[n:]
    Q_xx, Q_ux, Q_uu = Q_zz[:n, :n], Q_zz[n:, :n], Q_zz[n:, n:]

    K, l, pivots = _solve(Q_uu, Q_ux, -Q_u)
    saving = -Q_u.T @ l / 2

    V_x = Q_x + Q_ux.T @ l
    V_xx = Q_xx - Q_ux.T @ K
    V_xx = (V_xx + V_xx.T) / 2  # an unstable A would amplify any asymmetry left by rounding
    return V_x, V_xx, K, l, saving, Q_uu, pivots


def forward_stage(
    f: Callable[[SX, SX, SX], SX], x: SX, t: SX, z_bar: SX, K: SX, l: SX, low: SX, high: SX
) -> tuple[SX, SX]:
    """The next state, and the control that leads there."""
    x_bar, u_bar = z_bar[: x.numel()], z_bar[x.numel() :]
    u = u_bar + l - K @ (x - x_bar)
    u = casadi.fmin(casadi.fmax(u, low), high)
    return f(x, u, t), u


def backward_pass(expansion: Expansion) -> LocalPolicy | None:
    """The best policy for the expansion. None if it has no minimum, as some Q_uu is not positive definite."""
    N, n, size = expansion.f_z.shape
    end_x, end_xx = expansion.c_z[N:, :n], expansion.c_zz[N:, :n, :n]
    last_to_first = (rows[N - 1 :: -1] for rows in expansion)
    results = _backward_loop(n, size - n)(end_x, end_xx, *last_to_first)
    V_x, V_xx, K, l, savings, Q_uu, pivots = (rows[::-1] for rows in results)
    if not (pivots.min() > 0 and np.isfinite(saving := savings.sum())):
        return None
    return LocalPolicy(
        K, l, saving, np.concatenate((V_x[1:], end_x)), np.concatenate((V_xx[1:], end_xx)), Q_uu
    )


@cache
def _backward_loop(n: int, m: int) -> StageLoop:
    V = [(n,), (n, n)]
    expansion = [(n, n + m), (n + m,), (n + m, n + m)]
    return StageLoop(backward_stage, V + expansion, [*V, (m, n), (m,), (), (m, m), (m,)], 2, MX)


def _solve(H: MX, *right_sides: MX) -> list[MX]:
    """H⁻¹ times each right side, by H = LDLᵀ. Last comes D, which is positive if H is positive definite."""
    matrix, *sides = (SX.sym("entries", *part.shape) for part in (H, *right_sides))
    D, *L = casadi.ldl(matrix, False)
    solutions = [casadi.ldl_solve(side, D, *L) for side in sides]
    return casadi.Function("solve", [matrix, *sides], [*solutions, D])(H, *right_sides)
