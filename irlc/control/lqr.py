"""The linear-quadratic regulator over N steps, with time-varying and affine terms.

    dynamics        x_{k+1} = A_k x + B_k u + d_k
    stage cost      x'Q_k x + u'R_k u + 2 u'S_k x + 2 q_k'x + 2 r_k'u       for k = 0, ..., N - 1
    terminal cost   x'Q_N x + 2 q_N'x

    policy          u_k = l_k - K_k x
    cost-to-go      J_k(x) = x'P_k x + 2 p_k'x + c_k

As in the recap lecture, the cost has no factor 1/2. Appending a 1 to the state turns the linear and
constant terms into quadratic ones, so that one Riccati recursion serves for all of them.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from irlc.control._decimals import solve
from irlc.control._riccati_rounding import solve_reliably
from irlc.control.matrices import Stages, checked_count, checked_problem, optional_array, require_room
from irlc.models.aliases import Array
from irlc.models.arrays import checked_array, checked_weight
from irlc.models.checks import require_positive
from irlc.models.controller import SampledController, checked_stage
from irlc.models.errors import ConvergenceError


def riccati_recursion(stages: Stages) -> tuple[Array, Array]:
    """The gains K_0, ..., K_{N-1} of u = -K_k x, and the matrices P_0, ..., P_N of J_k(x) = x'P_k x.

    With S = 0, this is the lecture's formula with its misprints corrected.
    """
    A, B, Q, R, S, QN = stages
    K, P = np.empty(S.shape, S.dtype), np.empty((len(A) + 1, *QN.shape), QN.dtype)
    P[-1] = QN
    for k in reversed(range(len(A))):
        PA, PB = P[k + 1] @ A[k], P[k + 1] @ B[k]
        cross = S[k] + B[k].mT @ PA
        K[k] = solve(R[k] + B[k].mT @ PB, cross)
        P_k = Q[k] + A[k].mT @ PA - cross.mT @ K[k]
        P[k] = (P_k + P_k.mT) / 2  # an unstable A would amplify any asymmetry left by rounding
    return K, P


class Plan(NamedTuple):
    """States x_0, ..., x_N as rows, the controls u_0, ..., u_{N-1} that lead to them, and their cost."""

    xx: Array
    uu: Array
    cost: float


@dataclass(frozen=True, eq=False)
class LQRSolution(SampledController):
    """The optimal controller and its cost-to-go. The first index of each array is the stage."""

    K: Array  # (N, m, n)
    l: Array  # (N, m)
    P: Array  # (N + 1, n, n)
    p: Array  # (N + 1, n)
    c: Array  # (N + 1,)
    _stages: Stages = field(repr=False)  # for the state (x, 1)
    dt: float | None = None

    def control(self, x: ArrayLike, k: int) -> Array:
        """The optimal control u_k in state x."""
        k = checked_stage(k, len(self.K))
        return self.l[k] - self.K[k] @ self._state(x)

    def cost_to_go(self, x: ArrayLike, k: int = 0) -> float:
        """J_k(x)."""
        x, k = self._state(x), checked_stage(k, len(self.P)) % len(self.P)
        J, terms = self._quadratic(x, k)
        return float(J) if abs(J) >= 1e-4 * terms or k == len(self.K) else self._plan_from(x, k).cost

    def plan(self, x0: ArrayLike) -> Plan:
        """The optimal trajectory from x0."""
        return self._plan_from(self._state(x0), 0)

    def _plan_from(self, x: Array, start: int) -> Plan:
        A, B, Q, R, S, QN = self._stages
        states, controls = [np.append(x, 1)], []
        for k in range(start, len(A)):
            controls.append(self.l[k] - self.K[k] @ states[-1][:-1])
            states.append(A[k] @ states[-1] + B[k] @ controls[-1])
        xx, uu, rest = np.array(states), np.array(controls), slice(start, None)
        by_stage = _product(xx[:-1], Q[rest], xx[:-1]) + _product(uu, R[rest], uu)
        by_stage += _product(2 * uu, S[rest], xx[:-1])
        along_plan, from_P = (
            by_stage.sum(axis=1) + _product(xx[-1], QN, xx[-1]),
            self._quadratic(xx[:, :-1], rest),
        )
        # The cost is both this sum and J_k(x). Rounding hurts the one with the smaller terms less.
        cost, terms = along_plan if along_plan[1] < from_P[1, 0] else from_P[:, 0]
        if not np.finfo(float).eps ** 2 * from_P[1].max() <= 1e-8 * terms:
            raise ConvergenceError(
                "Rounding the state would change this plan's cost, since an unstable mode magnifies it. "
                "Can the control reach every such mode, and does the cost see it? If not, use fewer stages."
            )
        return Plan(xx[:, :-1], uu, float(cost))

    def _quadratic(self, x: Array, k: int | slice) -> Array:
        """x'P_k x + 2 p_k'x + c_k, and the size of its terms."""
        linear = 2 * self.p[k] * x
        rest = linear.sum(axis=-1) + self.c[k], np.abs(linear).sum(axis=-1) + np.abs(self.c[k])
        return _product(x, self.P[k], x) + rest

    def _state(self, x: ArrayLike) -> Array:
        return checked_array("The state", x, self.p.shape[1:])


def _product(a: Array, M: Array, b: Array) -> Array:
    """a'M b, and the size of its terms."""
    terms = a[..., None] * M * b[..., None, :]
    return np.array([terms.sum(axis=(-2, -1)), np.abs(terms).sum(axis=(-2, -1))])


def finite_horizon_lqr(
    A: ArrayLike,
    B: ArrayLike,
    Q: ArrayLike,
    R: ArrayLike,
    N: int,
    *,
    QN: ArrayLike | None = None,
    d: ArrayLike | None = None,
    S: ArrayLike | None = None,
    q: ArrayLike | None = None,
    r: ArrayLike | None = None,
    qN: ArrayLike | None = None,
    dt: float | None = None,
) -> LQRSolution:
    """Solve the problem at the top of this module. A term that is left out is zero.

    Each stage term is one array for all stages, or N of them stacked along a first axis.
    R must be positive definite; QN and [[R, S], [S', Q]] must be positive semidefinite.
    `dt` is the length of a stage in seconds, for running the solution as a controller.
    """
    if dt is not None:
        require_positive(dt=dt)
    N = checked_count("N", N)
    A, B, Q, R = checked_problem(A, B, Q, R, N)
    n, m = B.shape[-2:]
    require_room(N, (m + n + 1) ** 2)
    d, q, r = (
        optional_array("d", d, (n,), N),
        optional_array("q", q, (n,), N),
        optional_array("r", r, (m,), N),
    )
    cross, qN = optional_array("S", S, (m, n), N), optional_array("qN", qN, (n,))
    QN = np.zeros((n, n)) if QN is None else checked_weight("QN", QN, n)
    if S is not None:
        joint = _blocks([[R, cross], [cross.mT, Q]])
        checked_weight("[[R, S], [S', Q]]", joint, m + n, N)

    zero, one = np.zeros((1, 1)), np.ones((1, 1))
    stages = Stages(  # for the state (x, 1)
        A=_blocks([[A, d[..., None]], [np.zeros((1, n)), one]]),
        B=_blocks([[B], [np.zeros((1, m))]]),
        Q=_blocks([[Q, q[..., None]], [q[..., None, :], zero]]),
        R=R,
        S=_blocks([[cross, r[..., None]]]),
        QN=_blocks([[QN, qN[:, None]], [qN[None], zero]]),
    )
    K, P = solve_reliably(riccati_recursion, stages, N)
    return LQRSolution(
        K[:, :, :n], -K[:, :, n], P[:, :n, :n], P[:, :n, n], P[:, n, n], stages.repeated(N), dt
    )


def _blocks(rows: list[list[Array]]) -> Array:
    """A block matrix, or one for each stage if some block varies."""
    stages = np.broadcast_shapes(*(block.shape[:-2] for row in rows for block in row))
    return np.block([[np.broadcast_to(block, (*stages, *block.shape[-2:])) for block in row] for row in rows])
