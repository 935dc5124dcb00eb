"""The continuous-time control problem.

Choose u(t), and perhaps t0 and tF, to minimise

    J = c_F(t0, tF, x(t0), x(tF)) + ∫ c(x(t), u(t), t) dt    subject to    x'(t) = f(x(t), u(t), t)

and to bounds on x(t), u(t), x(t0), x(tF), t0 and tF. There are n states and m controls.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import sympy as sym
from numpy.typing import ArrayLike

from irlc.models.aliases import Array
from irlc.models.box import Box
from irlc.models.controller import Controller, SampledController
from irlc.models.cost import SymbolicCost
from irlc.models.ode import TOLERANCE
from irlc.models.simulation import run_continuous, run_sampled
from irlc.models.symbolic import Expressions, Symbols, Variables, compile_batch, scalar, trace, vector
from irlc.models.trajectory import Trajectory, as_vector, time_grid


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
        n, m = self.state_size, self.control_size
        boxes = {}
        for name, size in {"x": n, "u": m, "x0": n, "xF": n, "t0": 1, "tF": 1}.items():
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

        The actuator saturates: u is clipped to `u_bound`, and `uu` holds what was applied. The solver picks
        its own steps, none longer than (tF - t0) / N, each with a relative error below the tolerance.
        A `SampledController` is asked once per stage. Any other controller is asked out of order, so it
        must have no memory.
        """
        x0, tt = as_vector("x0", x0, self.state_size), time_grid(t0, tF, N)
        if not 1e-13 <= tolerance < 1:
            raise ValueError(f"the tolerance must be at least 1e-13 and below 1, but is {tolerance}")
        if isinstance(policy, SampledController) and policy.dt is not None:
            return run_sampled(self, policy, policy.dt, x0, tt, tolerance)
        return run_continuous(self, policy, x0, tt, tolerance)
