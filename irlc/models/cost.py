"""The cost of a path: J = c_F(t0, tF, x(t0), x(tF)) + ∫ c(x(t), u(t), t) dt.

c_F is the Mayer term and the integral is the Lagrange term.
"""

from dataclasses import dataclass

import numpy as np
import sympy as sym
from numpy.typing import ArrayLike

from irlc.models.arrays import checked_weight
from irlc.models.symbolic import Symbols
from irlc.models.trajectory import Array, as_vector


class SymbolicCost:
    """No cost at all. Override either term in SymPy, and combine costs with `+`."""

    u_target: Array | None = None  # the control that the optimisers start from, if not zero

    def sym_c(self, x: Symbols, u: Symbols, t: sym.Expr) -> sym.Expr:
        """The cost per unit of time."""
        return sym.S.Zero

    def sym_cF(self, t0: sym.Expr, tF: sym.Expr, x0: Symbols, xF: Symbols) -> sym.Expr:
        """The cost of starting at (t0, x0) and ending at (tF, xF)."""
        return sym.S.Zero

    def __add__(self, other: "SymbolicCost") -> "SymbolicCost":
        return _Sum(self, other) if isinstance(other, SymbolicCost) else NotImplemented


class MinimumTime(SymbolicCost):
    """c = 1, so that J = tF - t0."""

    def sym_c(self, x: Symbols, u: Symbols, t: sym.Expr) -> sym.Expr:
        return sym.S.One


class SymbolicQRCost(SymbolicCost):
    """c = ½ xᵀQx + ½ uᵀRu and c_F = ½ x(tF)ᵀ QF x(tF), with x and u measured from their targets.

    QF and the targets are zero unless given.
    """

    u_target: Array

    def __init__(
        self,
        Q: ArrayLike,
        R: ArrayLike,
        QF: ArrayLike | None = None,
        x_target: ArrayLike | None = None,
        u_target: ArrayLike | None = None,
    ) -> None:
        n, m = len(np.atleast_1d(Q)), len(np.atleast_1d(R))
        self.Q, self.R = checked_weight("Q", Q, n), checked_weight("R", R, m)
        self.QF = np.zeros((n, n)) if QF is None else checked_weight("QF", QF, n)
        self.x_target = np.zeros(n) if x_target is None else as_vector("x_target", x_target, n)
        self.u_target = np.zeros(m) if u_target is None else as_vector("u_target", u_target, m)

    def sym_c(self, x: Symbols, u: Symbols, t: sym.Expr) -> sym.Expr:
        return _half_square("Q", self.Q, x, self.x_target) + _half_square("R", self.R, u, self.u_target)

    def sym_cF(self, t0: sym.Expr, tF: sym.Expr, x0: Symbols, xF: Symbols) -> sym.Expr:
        return _half_square("QF", self.QF, xF, self.x_target)


@dataclass
class _Sum(SymbolicCost):
    first: SymbolicCost
    second: SymbolicCost

    def __post_init__(self) -> None:
        self.u_target = self.first.u_target if np.any(self.first.u_target) else self.second.u_target

    def sym_c(self, x: Symbols, u: Symbols, t: sym.Expr) -> sym.Expr:
        return self.first.sym_c(x, u, t) + self.second.sym_c(x, u, t)

    def sym_cF(self, t0: sym.Expr, tF: sym.Expr, x0: Symbols, xF: Symbols) -> sym.Expr:
        return self.first.sym_cF(t0, tF, x0, xF) + self.second.sym_cF(t0, tF, x0, xF)


def _half_square(name: str, W: Array, z: Symbols, target: Array) -> sym.Expr:
    if len(z) != len(W):
        raise ValueError(f"{name} has shape {W.shape}, but the model needs {(len(z), len(z))}")
    error = [z_i - aim if aim else z_i for z_i, aim in zip(z, target.tolist(), strict=True)]
    return sym.Add(*(sym.Mul(W[i, j] / 2, error[i], error[j]) for i, j in np.argwhere(W)))
