"""A control model in discrete time, as iLQR sees it, and how far that is from the model itself.

A path `zz` has a row z_k = (x_k, u_k) for k = 0, ..., N. The last row repeats the control before it.
"""

from functools import lru_cache, partial

import casadi
import numpy as np
from casadi import MX, SX

from irlc.control._stage_loop import StageLoop
from irlc.control.guesses import chirp
from irlc.control.ilqr_passes import Expansion, forward_stage
from irlc.control.integrators import Step, rk4_step
from irlc.control.to_casadi import Equations
from irlc.models.aliases import Array
from irlc.models.errors import ConvergenceError


class GridProblem:
    """Minimise dt Σ c(x_k, u_k, t_k) + c_F over the times tt. A stage takes `substeps` steps of `step`."""

    def __init__(self, equations: Equations, x0: Array, tt: Array, step: Step, substeps: int) -> None:
        self.x0, self.tt, self.n, self.substeps = x0, tt, len(x0), substeps
        self._dynamics, self._costs = _dynamics(equations, step, substeps), _costs(equations)
        # What a stage's cost depends on besides z: t_k, dt (which is zero at the end), t0 and x0.
        self._known = np.empty((len(tt), 3 + self.n))
        self._known[:] = [0, tt[1] - tt[0], tt[0], *x0]
        self._known[:, 0], self._known[-1, 1] = tt, 0
        self._times = self._known[:-1, :2].copy()

    def forward_pass(self, zz: Array, K: Array, l: Array, low: Array, high: Array) -> Array:
        """The path from x0 under u_k = ū_k + l_k - K_k (x_k - x̄_k), clipped to low_k and high_k."""
        xx, uu = self._dynamics.forward(self.x0, self._times, zz[:-1], K, l, low, high)
        new, n = np.empty_like(zz), self.n
        new[0, :n], new[1:, :n], new[:-1, n:], new[-1, n:] = self.x0, xx, uu, uu[-1]
        return new

    def linearise(self, zz: Array) -> Array:
        """[A_k B_k] for each stage."""
        return self._dynamics.linearise(zz[:-1], self._times)[0]

    def expand(self, zz: Array) -> Expansion:
        """The dynamics to first order, and the cost to second."""
        f_z, (c_z, c_zz) = self.linearise(zz), self._costs.expand(zz, self._known)
        if not np.isfinite(f_z.sum() + c_z.sum() + c_zz.sum()):
            raise ConvergenceError("The model has no finite derivatives on this path.")
        return Expansion(f_z, c_z, c_zz)

    def curvature(self, zz: Array, V_x: Array) -> Array:
        """What the second derivatives of the dynamics add to Q_zz: those of V_x · x_{k+1}."""
        return self._dynamics.curvature(zz[:-1], self._times, V_x)[0]

    def cost(self, zz: Array) -> float:
        return float(self._costs.along(zz, zz, self._known)[0][:, 0].sum())

    def integral(self, zz: Array, pieces: int) -> float:
        """∫ c dt + c_F with each u_k held, by this many RK4 steps in each stage."""
        h, starts = (self.tt[1] - self.tt[0]) / pieces, np.arange(pieces)
        times = np.empty((len(zz) - 1, pieces, 3))
        times[..., 0], times[..., 1], times[..., 2] = self.tt[:-1, None] + h * starts, h, starts == 0
        _, costs = self._costs.piece(self.x0, zz[:-1].repeat(pieces, axis=0), times.reshape(-1, 3))
        return float(costs.sum() + self._costs.along(zz[-1:], zz[-1:], self._known[-1:])[0][0, 0])

    def cost_change(self, old: Array, new: Array) -> float:
        """cost(new) - cost(old), also where rounding hides it, as it does in 10⁹ + x² or in 1 - cos x."""
        J0, slope0, bend0, J1, slope1, bend1 = self._costs.along(old, new, self._known)[0].sum(axis=0)
        if np.isfinite(J1) and abs(bend1 - bend0) < 1e-3 * abs(bend0):  # the cost is all but a parabola
            return (slope0 + slope1) / 2 + (bend0 - bend1) / 12
        return J1 - J0

    def errors(self, zz: Array, dx: Array) -> list[Array]:
        """Each stage's error in x_{k+1}, and in how that responds to a change of x_k by about dx.

        Both come from a comparison with twice the substeps.
        """
        return self._dynamics.errors(zz[:-1], self._times, dx * chirp((len(self._times), self.n)))


class _Dynamics:
    """x_{k+1} = f(x_k, u_k, (t_k, dt)) and its derivatives, at all stages."""

    def __init__(self, equations: Equations, step: Step, substeps: int) -> None:
        n, m = equations.n, equations.m
        x, u, time = SX.sym("x", n), SX.sym("u", m), SX.sym("time", 2)
        x_next = step(lambda x, t: equations.f(x, u, t), x, time[0], time[1])
        one_step = casadi.Function("step", [x, u, time], [x_next])

        def f(x: SX, u: SX, time: SX, count: int = substeps) -> SX:
            h = time[1] / count
            for i in range(count):
                x = one_step(x, u, casadi.vertcat(time[0] + i * h, h))
            return x

        def jacobian(z: SX, time: SX) -> list[SX]:
            return [casadi.jacobian(f(z[:n], z[n:], time), z)]

        def hessian(z: SX, time: SX, V_x: SX) -> list[SX]:
            return [casadi.hessian(casadi.dot(V_x, f(z[:n], z[n:], time)), z)[0]]

        def errors(z: SX, time: SX, dx: SX) -> list[SX]:
            error = f(z[:n], z[n:], time) - f(z[:n], z[n:], time, 2 * substeps)
            return [error, casadi.jtimes(error, z, casadi.vertcat(dx, np.zeros(m)))]

        # SX writes out every substep, which is quickest until it takes too much memory. MX calls them.
        loop = partial(StageLoop, symbol=SX if substeps == 1 or substeps * one_step.n_nodes() < 5000 else MX)
        stage, policy = [(n + m,), (2,)], [(n + m,), (m, n), (m,), (m,), (m,)]
        self.forward = loop(partial(forward_stage, f), [(n,), (2,), *policy], [(n,), (m,)], carried=1)
        self.linearise = loop(jacobian, stage, [(n, n + m)])
        self.curvature = loop(hessian, [*stage, (n,)], [(n + m, n + m)])
        self.errors = loop(errors, [*stage, (n,)], [(n,), (n,)])


class _Costs:
    """The derivatives of dt c(x_k, u_k, t_k) at all stages, and of c_F at the end."""

    def __init__(self, equations: Equations) -> None:
        n, size = equations.n, equations.n + equations.m
        z, known = SX.sym("z", size), SX.sym("known", 3 + n)
        t, dt, t0, x0 = casadi.vertsplit(known, [0, 1, 2, 3, 3 + n])
        running, terminal = (
            [c, *reversed(casadi.hessian(c, z))]
            for c in (dt * equations.c(z[:n], z[n:], t), equations.cF(t0, t, x0, z[:n]))
        )
        either = [casadi.if_else(dt > 0, *pair) for pair in zip(running, terminal, strict=True)]
        derivatives = casadi.Function("cost", [z, known], either)

        def along(old: SX, new: SX, known: SX) -> list[SX]:
            """At both ends of a step: the cost, and its first and second derivatives along the step."""
            dz, ends = new - old, (derivatives(old, known), derivatives(new, known))
            rows = [(c, casadi.dot(c_z, dz), casadi.bilin(c_zz, dz, dz)) for c, c_z, c_zz in ends]
            return [casadi.vertcat(*rows[0], *rows[1])]

        def piece(x: SX, z: SX, time: SX) -> list[SX]:
            """One RK4 step of x and ∫ c, in the stage that begins at z."""
            (t, h, is_first), u = casadi.vertsplit(time), z[n:]
            start = casadi.vertcat(casadi.if_else(is_first, z[:n], x), 0)
            end = rk4_step(
                lambda y, t: casadi.vertcat(equations.f(y[:n], u, t), equations.c(y[:n], u, t)), start, t, h
            )
            return [end[:n], end[n]]

        self.piece = StageLoop(piece, [(n,), (size,), (3,)], [(n,), ()], carried=1)
        self.along = StageLoop(along, [(size,), (size,), (3 + n,)], [(6,)])
        self.expand = StageLoop(
            lambda z, known: derivatives(z, known)[1:], [(size,), (3 + n,)], [(size,), (size, size)]
        )


_dynamics, _costs = lru_cache(maxsize=16)(_Dynamics), lru_cache(maxsize=16)(_Costs)
