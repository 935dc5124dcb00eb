"""The continuous-time control problem.

Choose u(t), and perhaps t0 and tF, to minimise

    J = c_F(t0, tF, x(t0), x(tF)) + ∫ c(x(t), u(t), t) dt    subject to    x'(t) = f(x(t), u(t), t)

and to bounds on x(t), u(t), x(t0), x(tF), t0 and tF. There are n states and d controls.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import sympy as sym
from numpy.typing import ArrayLike

from irlc.models.aliases import Array
from irlc.models.box import Box
from irlc.models.controller import SAME_TIME, Controller, SampledController
from irlc.models.cost import SymbolicCost
from irlc.models.ode import TOLERANCE, integrate
from irlc.models.symbolic import (
    Expressions,
    Symbols,
    compile_batch,
    compile_scalar,
    saturation,
    scalar,
    trace,
    vector,
)
from irlc.models.trajectory import Trajectory, as_vector, time_grid


class Variables(NamedTuple):
    """The arguments of f and c, as symbols."""

    x: tuple[sym.Symbol, ...]
    u: tuple[sym.Symbol, ...]
    t: sym.Symbol


class Ends(NamedTuple):
    """The arguments of c_F, as symbols."""

    t0: sym.Symbol
    tF: sym.Symbol
    x0: tuple[sym.Symbol, ...]
    xF: tuple[sym.Symbol, ...]


class ControlModel(ABC):
    """A control problem. Write `sym_f`, `get_cost`, `u_bound` and `x0_bound`; the rest is optional."""

    state_labels: Sequence[str] = ()  # for plots
    control_labels: Sequence[str] = ()

    @abstractmethod
    def sym_f(self, x: Symbols, u: Symbols, t: sym.Expr | None = None) -> Sequence[sym.Expr]:
        """The n entries of x' = f(x, u, t), as SymPy expressions."""

    @abstractmethod
    def get_cost(self) -> SymbolicCost:
        """The Mayer and Lagrange terms."""

    @abstractmethod
    def u_bound(self) -> Box:
        """The bounds on u(t). Their length is the number of controls."""

    @abstractmethod
    def x0_bound(self) -> Box:
        """The bounds on x(t0). Their length is the number of states."""

    def x_bound(self) -> Box:
        """The bounds on x(t) at all times: none by default."""
        return Box.unbounded(self.state_size)

    def xF_bound(self) -> Box:
        """The bounds on x(tF): none by default."""
        return Box.unbounded(self.state_size)

    def t0_bound(self) -> Box:
        """The bounds on the start time: t0 = 0 by default."""
        return Box.point(0)

    def tF_bound(self) -> Box:
        """The bounds on the final time: none by default."""
        return Box.unbounded(1)

    @property
    def state_size(self) -> int:
        return self.x0_bound().low.size

    @property
    def control_size(self) -> int:
        return self.u_bound().low.size

    def bounds(self) -> dict[str, Box]:
        """All six bounds, checked, under the names x, u, x0, xF, t0 and tF."""
        n, d = self.state_size, self.control_size
        boxes = {}
        for name, size in {"x": n, "u": d, "x0": n, "xF": n, "t0": 1, "tF": 1}.items():
            boxes[name] = box = getattr(self, f"{name}_bound")()
            if box.shape != (size,):
                raise ValueError(f"{name}_bound must have shape ({size},), but has shape {box.shape}")
        return boxes

    def variables(self) -> Variables:
        return Variables(vector("x", self.state_size), vector("u", self.control_size), scalar("t"))

    def ends(self) -> Ends:
        n = self.state_size
        return Ends(scalar("t0"), scalar("tF"), vector("x0", n), vector("xF", n))

    def dynamics(self) -> Expressions:
        """f, in the symbols of `variables()`."""
        variables = self.variables()
        return trace(self.sym_f, variables, len(variables.x))

    def running_cost(self) -> sym.Expr:
        """c, in the symbols of `variables()`."""
        return trace(self.get_cost().sym_c, self.variables(), 1)[0]

    def terminal_cost(self) -> sym.Expr:
        """c_F, in the symbols of `ends()`."""
        return trace(self.get_cost().sym_cF, self.ends(), 1)[0]

    # Each of these three reads the model as it is now. In a loop, fetch it once: `f = model.f`.

    @property
    def f(self) -> Callable[..., Array]:
        """`f(x, u, t)` on numbers: at one point, or at every row of `xx, uu, tt`. It does not clip u."""
        f = compile_batch(self.variables(), self.dynamics())
        return lambda x, u, t=0.0: f(x, u, t)

    @property
    def c(self) -> Callable[..., Array]:
        """`c(x, u, t)` on numbers: at one point, or at every row of `xx, uu, tt`."""
        c = compile_batch(self.variables(), (self.running_cost(),))
        return lambda x, u, t=0.0: c(x, u, t)[..., 0][()]  # [()] makes a number of a 0-d array

    @property
    def cF(self) -> Callable[[float, float, ArrayLike, ArrayLike], float]:
        """`cF(t0, tF, x0, xF)` on numbers."""
        cF = compile_batch(self.ends(), (self.terminal_cost(),))
        return lambda t0, tF, x0, xF: cF(t0, tF, x0, xF).item()

    def simulate(
        self,
        x0: ArrayLike,
        policy: Controller,
        t0: float,
        tF: float,
        N: int = 500,
        tolerance: float = TOLERANCE,
    ) -> Trajectory:
        """Follow u = policy(x, t) from x(t0) = x0, and report the path at N + 1 evenly spaced times.

        The actuator saturates: u is clipped to `u_bound`, and `uu` holds what was applied. The solver
        picks its own steps, each with an error below the tolerance and none longer than (tF - t0) / N.
        A `SampledController` is asked once per stage. Any other is asked out of order: it must not
        have memory.
        """
        variables, bound, tt = self.variables(), self.u_bound(), time_grid(t0, tF, N)
        x0 = as_vector("x0", x0, len(variables.x))
        clipping = saturation(variables.u, tuple(bound.low.tolist()), tuple(bound.high.tolist()))
        f = compile_scalar(variables, trace(self.sym_f, variables, len(x0)), clipping)
        if isinstance(policy, SampledController) and policy.dt is not None:
            policy.reset()
            xx, uu = np.empty((N + 1, len(x0))), np.empty((N + 1, len(variables.u)))
            x, t, k, row = x0, t0, policy.stage(t0), 0
            while t < tF:
                u = as_vector("the control", policy.control(x.copy(), k), len(variables.u))
                end, slack = policy.t0 + (k + 1) * policy.dt, SAME_TIME * policy.dt
                end = tF if end > tF - slack else end
                stop = np.searchsorted(tt, end - slack)
                times = np.r_[t, np.where(tt[row:stop] < t + slack, t, tt[row:stop]), end]
                piece = integrate(lambda x, t, u=u: f(x, u, t), x, times, (tF - t0) / N, tolerance)  # type: ignore[misc]
                xx[row:stop], uu[row:stop] = piece[1:-1], u
                x, t, k, row = piece[-1], end, k + 1, int(stop)
            xx[row:], uu[row:] = x, u
            return Trajectory(xx, uu.clip(bound.low, bound.high), tt)
        first_answer = policy(x0.copy(), t0)
        u0 = as_vector("policy(x0, t0)", first_answer, len(variables.u))
        control: Callable = policy if np.ndim(first_answer) else lambda x, t: np.ravel(policy(x, t))

        # The policy gets copies, in case it writes to x (to wrap an angle, say).
        _require_same_answer(u0, control(x0.copy(), t0))
        xx = integrate(lambda x, t: f(x.tolist(), control(x.copy(), t), t), x0, tt, (tF - t0) / N, tolerance)
        uu = np.fromiter(chain.from_iterable(map(control, xx.copy(), tt.tolist())), float).reshape(N + 1, -1)
        _require_same_answer(u0, uu[0])
        return Trajectory(xx, uu.clip(bound.low, bound.high), tt)


def _require_same_answer(u0: Array, again: Array) -> None:
    if (np.abs(u0 - again) > 1e-6 * (1 + np.abs(u0))).any():
        raise ValueError(
            f"policy(x0, t0) gave {u0} and later {again}. A policy that has memory or is random cannot be "
            "simulated in continuous time: use Sampled(policy, dt), or ControlEnv(model, dt).run(policy)."
        )
