"""A control problem on a mesh, as a sparse nonlinear program for IPOPT.

The unknowns are z = (x_0, u_0, x_1, u_1, ..., t0, tF), with a state and a control for every node.
"""

from typing import NamedTuple

import casadi
import numpy as np

from irlc.control._block_program import block_solver
from irlc.control.collocation_rules import Rule
from irlc.control.guesses import resample
from irlc.control.to_casadi import Equations
from irlc.models.aliases import Array
from irlc.models.box import Box
from irlc.models.errors import ConvergenceError, InfeasibleError
from irlc.models.trajectory import Trajectory


class Units(NamedTuple):
    """IPOPT's tolerances are absolute, so it sees each (x, u) as (value - origin) / size, and so on."""

    origin: Array
    size: Array
    start: float
    duration: float
    cost: float


class StationaryPoint(NamedTuple):
    trajectory: Trajectory
    cost: float
    curves_up: bool  # whether IPOPT saw the cost rise in every allowed direction, as it does not at a saddle


class Transcription:
    """Built once for a mesh, given as fractions of the duration from 0 to 1, and solved from any guess."""

    def __init__(
        self,
        equations: Equations,
        bounds: dict[str, Box],
        mesh: Array,
        rule: Rule,
        units: Units,
        **ipopt_options: float,
    ) -> None:
        self.units, self._n, self._fractions = units, equations.n, rule.times(mesh)
        n, count = self._n, len(self._fractions)
        self._low, self._high = _limits(bounds, count)
        self._origin = np.append(np.tile(units.origin, count), [units.start] * 2)
        self._size = np.append(np.tile(units.size, count), [units.duration] * 2)
        self._cost_size = units.cost / 100  # IPOPT's defaults suit a cost of about 100

        # A fixed time is a constant. As an unknown it would put a dense column into the derivatives.
        fixed_times = [
            low if low == high else None for low, high in zip(self._low[-2:], self._high[-2:], strict=True)
        ]
        interval = _interval(equations, rule, units._replace(cost=self._cost_size), fixed_times)

        z = casadi.MX.sym("z", len(self._size))
        N, m = len(mesh) - 1, len(units.size)
        nodes = np.add.outer(np.arange(N) * rule.stride * m, np.arange(len(rule.nodes) * m))
        indices = np.column_stack([nodes, np.tile(np.arange(z.numel())[-2:], (N, 1))])

        t0, tF = (units.start + units.duration * z[i] for i in (-2, -1))
        x0, xF = (units.origin[:n] + units.size[:n] * node[:n] for node in (z[:m], z[-2 - m : -2]))
        mayer = equations.cF(t0, tF, x0, xF) / self._cost_size
        # Mostly the bounds alone keep t0 before tF.
        duration = z[-1] - z[-2] if self._low[-1] < self._high[-2] else casadi.MX(0, 1)
        self._constraint_high = np.repeat([0, np.inf], [N * interval.numel_out(1), duration.numel()])
        ends = np.array([mesh[:-1], mesh[1:]])
        self._solver = block_solver(z, interval, indices, ends, mayer, duration, ipopt_options)

    def solve(self, guess: Trajectory, keep_times: bool = False) -> StationaryPoint:
        """The stationary point that IPOPT reaches from the guess, perhaps with the guess's t0 and tF."""
        xx, uu, tt = resample(guess, self._fractions)
        low, high = self._low.copy(), self._high.copy()
        if keep_times:
            low[-2:] = high[-2:] = tt[[0, -1]].clip(low[-2:], high[-2:])
        start = np.append(np.hstack([xx, uu]), tt[[0, -1]])
        start, low, high = ((z - self._origin) / self._size for z in (start, low, high))
        result = self._solver(x0=start, lbx=low, ubx=high, lbg=0, ubg=self._constraint_high)
        report = self._solver.stats()
        status = report["return_status"]
        if status in ("Infeasible_Problem_Detected", "Not_Enough_Degrees_Of_Freedom"):
            raise InfeasibleError(
                f"IPOPT found no path that obeys the dynamics and the bounds ({status}). Its search is "
                "local, so another guess or a larger N may still find one."
            )
        if status != "Solve_Succeeded":
            raise ConvergenceError(f"IPOPT stopped without a solution ({status}). Try another guess.")
        z = (self._origin + self._size * result["x"].full().ravel()).clip(self._low, self._high)
        nodes, (t0, tF) = z[:-2].reshape(len(self._fractions), -1), z[-2:]
        if self._low[-1] <= self._high[-2] and tF - t0 < 1e-6 * (tt[-1] - tt[0]):
            raise ValueError("it is cheapest to stop at once: give the model a tF_bound or an xF_bound")
        tt = (1 - self._fractions) * t0 + self._fractions * tF
        # IPOPT regularises a step unless the Hessian is positive definite along the constraints. So a last
        # step that is short and not regularised vouches for the point where it ends.
        steps = report["iterations"]
        curves_up = (
            report["iter_count"] and not steps["regularization_size"][-1] and steps["d_norm"][-1] < 0.01
        )
        trajectory = Trajectory(nodes[:, : self._n], nodes[:, self._n :], tt)
        return StationaryPoint(trajectory, float(result["f"]) * self._cost_size, bool(curves_up))


def _interval(
    equations: Equations, rule: Rule, units: Units, fixed_times: list[float | None]
) -> casadi.Function:
    """An interval's cost and defects, from its part of z (its nodes, t0 and tF) and its ends on the mesh."""
    n, size = equations.n, len(units.size)
    part, ends = casadi.SX.sym("part", size * len(rule.nodes) + 2), casadi.SX.sym("ends", 2)
    t0, tF = (
        units.start + units.duration * part[i] if t is None else t
        for i, t in enumerate(fixed_times, start=-2)
    )
    h = (tF - t0) * (ends[1] - ends[0])
    nodes = part[:-2].reshape((size, -1))  # a column per node
    X, U = casadi.vertsplit(units.origin + units.size * nodes, [0, n, size])
    times = t0 + (tF - t0) * ends[0] + h * np.array([rule.nodes])
    F, C = equations.f(X, U, times) / units.size[:n], equations.c(X, U, times) / units.cost
    weights = casadi.DM(rule.weights).T
    defects = nodes[:n, 1:] - nodes[:n, 0] - h * F @ weights
    return casadi.Function("interval", [part, ends], [h * C @ weights[:, -1], casadi.vec(defects)])


def _limits(bounds: dict[str, Box], node_count: int) -> tuple[Array, Array]:
    """The lower and upper bounds on z."""
    n = len(bounds["x"].low)
    low = np.tile(np.append(bounds["x"].low, bounds["u"].low), (node_count, 1))
    high = np.tile(np.append(bounds["x"].high, bounds["u"].high), (node_count, 1))
    for row, name in ((0, "x0"), (-1, "xF")):
        low[row, :n] = np.maximum(low[row, :n], bounds[name].low)
        high[row, :n] = np.minimum(high[row, :n], bounds[name].high)
        if (low[row] > high[row]).any():
            raise InfeasibleError(f"{name}_bound and x_bound have no state in common")
    t0, tF = bounds["t0"], bounds["tF"]
    if t0.low[0] >= tF.high[0]:
        raise InfeasibleError("t0_bound and tF_bound leave no time between the start and the end")
    return (
        np.concatenate([low.ravel(), t0.low, np.maximum(tF.low, t0.low)]),
        np.concatenate([high.ravel(), np.minimum(t0.high, tF.high), tF.high]),
    )
