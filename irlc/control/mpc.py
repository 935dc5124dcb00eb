"""Model predictive control of x_{k+1} = A_k x + B_k u + d_k, with bounds on states and controls.

At stage k, in the state x_k, the controller solves the quadratic program

    minimise    the sum of x_j'Q_j x_j + u_j'R_j u_j over j = k, ..., k + H - 1, plus x_{k+H}'Q_N x_{k+H}
    subject to  the dynamics, and the bounds on u_k, ..., u_{k+H-1} and on x_{k+1}, ..., x_{k+H},

where the cost measures x and u from their targets. It applies u_k, and plans again at the next stage.
"""

import numpy as np
from numpy.typing import ArrayLike

from irlc.control._mpc_condensed import Condensed, lqr_gains
from irlc.control.lqr import Plan
from irlc.control.matrices import (
    Bound,
    Stages,
    checked_bound,
    checked_count,
    natural_units,
    require_room,
    sizes_of,
)
from irlc.control.mpc_qp import Program, solve_program
from irlc.models.aliases import Array
from irlc.models.arrays import checked_array, checked_weight
from irlc.models.checks import check_counts, require_positive
from irlc.models.controller import SampledController
from irlc.models.errors import InfeasibleError


class MPC(SampledController):
    """A receding-horizon controller: `mpc(x)` is the control to apply, and `mpc.plan(x)` the whole plan.

    Each of A, B, Q, R, d and the targets is one array for all stages, or a stack with one for each of the
    stages 0, 1, ..., whose last entry holds from then on. QN, d and the targets are zero unless given.
    A bound is a `Box` or a pair (low, high), with ±inf where there is none. `dt` is the length of a stage.

    Both calls raise `InfeasibleError` if no plan respects the bounds. Each solve starts from the bounds that
    were active in the last one, so give each thread its own controller.
    """

    def __init__(
        self,
        A: ArrayLike,
        B: ArrayLike,
        Q: ArrayLike,
        R: ArrayLike,
        horizon: int,
        *,
        QN: ArrayLike | None = None,
        d: ArrayLike | None = None,
        x_target: ArrayLike | None = None,
        u_target: ArrayLike | None = None,
        u_bound: Bound | None = None,
        x_bound: Bound | None = None,
        dt: float | None = None,
    ) -> None:
        if dt is not None:
            require_positive(dt=dt)
        self.horizon, self.dt = checked_count("The horizon", horizon), dt
        n, m = sizes_of(B)
        require_room(horizon, (m + n) * (n + horizon * m))
        A, B = _stack("A", A, (n, n)), _stack("B", B, (n, m))
        Q, R = _stack("Q", Q, (n, n)), _stack("R", R, (m, m))
        Q, R = checked_weight("Q", Q, n, len(Q)), checked_weight("R", R, m, len(R), definite=True)
        QN = np.zeros((n, n)) if QN is None else checked_weight("QN", QN, n)

        # The solvers work in natural units, so that their tolerances do not depend on the user's.
        self._x_unit, self._u_unit = x, u = natural_units(A[0], B[0], Q.mean(axis=0) + QN / horizon, R[0])
        self._matrices = Stages(A, B, Q, R, np.zeros((1, m, n)), QN).in_units(x, u)
        self._d = x * _stack("d", d, (n,))
        self._x_target = x * _stack("x_target", x_target, (n,))
        self._u_target = u * _stack("u_target", u_target, (m,))
        limits = checked_bound("u_bound", u_bound, m), checked_bound("x_bound", x_bound, n)
        self._low, self._high = np.hstack(limits) * np.r_[u, x]

        # The first stage from which the matrices stay the same, and the first from which everything does.
        self._matrices_settle = max(map(len, self._matrices[:-1])) - 1
        self._settles = max(
            self._matrices_settle, *(len(v) - 1 for v in (self._d, self._x_target, self._u_target))
        )
        self._stage, self._program = 0, self._program_at(0, horizon)
        self._K = lqr_gains(self._program_at(0, self._matrices_settle + horizon).stages)
        self._condensed = Condensed(self._program, self._K[:horizon])
        self.reset()

    def reset(self) -> None:
        self._largest = np.zeros(len(self._x_unit))  # of each state so far, which sets its tolerance

    def __call__(self, x: ArrayLike, t: float | None = None) -> Array:
        """The control at time t, which is needed only if the problem varies."""
        return self.control(x, self.stage(t) if self._settles and t is not None else None)

    def control(self, x: ArrayLike, k: int | None = None) -> Array:
        """The first control of the optimal plan from x at stage k."""
        return self._solve(x, k)[1][0, : len(self._u_unit)] / self._u_unit

    def plan(self, x: ArrayLike, k: int | None = None) -> Plan:
        """The optimal states and controls from x at stage k, and their cost."""
        x, z = self._solve(x, k)
        uu, xx = np.hsplit(z, [len(self._u_unit)])
        return Plan(np.vstack((x, xx)) / self._x_unit, uu / self._u_unit, self._program.cost(x, z))

    def _solve(self, state: ArrayLike, k: int | None) -> tuple[Array, Array]:
        """x, and the optimal (u_j, x_{j+1}) as rows, in natural units."""
        x = self._x_unit * checked_array("The state", state, self._x_unit.shape)
        self._move_to(k)
        self._largest = np.maximum(self._largest, np.abs(x))
        z = self._condensed.solve(x)
        if z is None and (z := solve_program(self._program, x, self._largest)) is None:
            raise InfeasibleError(f"No controls keep the bounds from the state {x / self._x_unit}.")
        m = len(self._u_unit)
        z[:, :m] = np.minimum(np.maximum(z[:, :m], self._low[:m]), self._high[:m])  # without rounding errors
        return x, z

    def _move_to(self, k: int | None) -> None:
        if k is None and self._settles:
            raise ValueError("This MPC varies with time: call mpc(x, t), or control(x, k) or plan(x, k).")
        check_counts(least=0, k=k)
        if (k := min(k or 0, self._settles)) != self._stage:
            self._program = self._program_at(k, self.horizon)
            if min(k, self._stage) < self._matrices_settle:
                K = self._K[min(k, self._matrices_settle) :][: self.horizon]
                self._condensed = Condensed(self._program, K)
            else:
                self._condensed.retarget(self._program)
            self._stage = k

    def _program_at(self, k: int, H: int) -> Program:
        def window(stack: Array, length: int = H) -> Array:
            if len(stack) == 1:
                return np.broadcast_to(stack, (length, *stack.shape[1:]))
            return stack.take(np.arange(k, k + length), axis=0, mode="clip")

        stages = Stages._make([*map(window, self._matrices[:-1]), self._matrices.QN])
        targets = window(self._x_target, H + 1), window(self._u_target)
        return Program(stages, window(self._d), *targets, self._low, self._high)


def _stack(name: str, value: ArrayLike | None, shape: tuple[int, ...]) -> Array:
    """A stage term with a first axis for the stages. If it is the same for all, that has one entry."""
    if value is None:
        return np.zeros((1, *shape))
    count = np.shape(value)[0] if np.ndim(value) > len(shape) else None
    return checked_array(name, value, shape, count or None).reshape(-1, *shape)
