"""Control models that a test can state in a line."""

from dataclasses import dataclass

import numpy as np

from irlc import Box, ControlModel, SymbolicCost


@dataclass
class Costs(SymbolicCost):
    c: object
    cF: object = lambda x: 0

    def sym_c(self, x, u, t):
        return self.c(x, u, t)

    def sym_cF(self, t0, tF, x0, xF):
        return self.cF(xF)


@dataclass
class Custom(ControlModel):
    """The given dynamics and cost, with a control for each entry of `limit`."""

    slope: object
    cost: SymbolicCost
    x0: list
    limit: object = np.inf
    tF: float = 1
    states: Box = None
    end: Box = None

    def sym_f(self, x, u, t=None):
        return self.slope(x, u, t)

    def get_cost(self):
        return self.cost

    def u_bound(self):
        return Box(np.negative(self.limit), self.limit)

    def x0_bound(self):
        return Box.point(self.x0)

    def x_bound(self):
        return self.states or super().x_bound()

    def xF_bound(self):
        return self.end or super().xF_bound()

    def tF_bound(self):
        return Box.point(self.tF)


def in_other_units(model, x, u, t, cost, origin=0.0, constant=0.0):
    """The same problem, with each state, each control, the time and the cost multiplied by its factor.

    Before that, the states are shifted by `origin`, and `constant` is added to the running cost.
    """
    old_cost, bounds = model.get_cost(), model.bounds()

    def state(new):
        return new / x - origin

    def states(box):
        return Box((box.low + origin) * x, (box.high + origin) * x)

    return Custom(
        lambda X, U, T: np.array(model.sym_f(state(X), U / u, T / t)) * x / t,
        Costs(
            lambda X, U, T: (old_cost.sym_c(state(X), U / u, T / t) + constant) * cost / t,
            lambda X: old_cost.sym_cF(0, model.tF, None, state(X)) * cost,
        ),
        states(bounds["x0"]).low,
        bounds["u"].high * u,
        model.tF * t,
        states(bounds["x"]),
        states(bounds["xF"]),
    )
