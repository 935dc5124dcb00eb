"""A model's SymPy expressions as CasADi functions, which the optimisers differentiate and call.

SymPy writes a derivative out as a formula, which for a robot arm takes minutes. CasADi applies the chain
rule to each operation once, however often its result is used.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, reduce

import casadi
import sympy as sym

from irlc.models.control import ControlModel, Ends, Variables
from irlc.models.symbolic import Arguments, Expressions

_SAME_NAME = ["sin", "cos", "tan", "asin", "acos", "atan", "atan2", "exp", "log", "sign", "erf", "floor"]
_SAME_NAME += ["sinh", "cosh", "tanh", "asinh", "acosh", "atanh"]
_FUNCTIONS: dict[type, Callable[..., casadi.SX]] = {
    **{getattr(sym, name): getattr(casadi, name) for name in _SAME_NAME},
    sym.sec: lambda x: 1 / casadi.cos(x),
    sym.csc: lambda x: 1 / casadi.sin(x),
    sym.cot: lambda x: 1 / casadi.tan(x),
    sym.sech: lambda x: 1 / casadi.cosh(x),
    sym.csch: lambda x: 1 / casadi.sinh(x),
    sym.coth: lambda x: 1 / casadi.tanh(x),
    sym.acot: lambda x: casadi.atan(1 / x),
    sym.sinc: lambda x: casadi.if_else(casadi.fabs(x) < 1e-4, 1 - x**2 / 6, casadi.sin(x) / x),
    sym.erfc: lambda x: 1 - casadi.erf(x),
    sym.ceiling: casadi.ceil,
    sym.frac: lambda x: x - casadi.floor(x),
    sym.Mod: lambda x, y: x - y * casadi.floor(x / y),  # C's fmod has the sign of x, not of y
    sym.Pow: operator.pow,
    sym.Abs: casadi.fabs,
    sym.Heaviside: lambda x, at_zero: (x > 0) + at_zero * (x == 0),
    sym.ITE: casadi.if_else,
    sym.Not: casadi.logic_not,
    sym.Lt: operator.lt,
    sym.Le: operator.le,
    sym.Gt: operator.gt,
    sym.Ge: operator.ge,
    sym.Eq: operator.eq,
    sym.Ne: operator.ne,
}
_OF_MANY = {
    sym.Add: operator.add,
    sym.Mul: operator.mul,
    sym.Min: casadi.fmin,
    sym.Max: casadi.fmax,
    sym.And: casadi.logic_and,
    sym.Or: casadi.logic_or,
}


@dataclass(frozen=True, eq=False)
class Equations:
    """f(x, u, t), c(x, u, t) and cF(t0, tF, x0, xF), for n states and m controls."""

    n: int
    m: int
    f: casadi.Function
    c: casadi.Function
    cF: casadi.Function


def equations_of(model: ControlModel) -> Equations:
    """The model as it is now. Equal models get the same object, and so share all that is built from it."""
    expressions = model.dynamics(), model.running_cost(), model.terminal_cost()
    return _equations(model.variables(), model.ends(), *expressions)


@lru_cache(maxsize=16)
def _equations(variables: Variables, ends: Ends, f: Expressions, c: sym.Expr, cF: sym.Expr) -> Equations:
    functions = to_casadi(variables, f), to_casadi(variables, (c,)), to_casadi(ends, (cF,))
    return Equations(len(variables.x), len(variables.u), *functions)


def to_casadi(arguments: Arguments, expressions: Expressions) -> casadi.Function:
    """A function with one column in for each argument, and the column of expressions out."""
    symbols = {symbol: casadi.SX.sym(symbol.name) for symbol in sym.flatten(arguments)}

    @cache
    def convert(e: sym.Basic) -> casadi.SX:
        if e in symbols:
            return symbols[e]
        if e.is_Atom:
            return casadi.SX(float(bool(e) if e.is_Boolean else e))
        if e.func is sym.Piecewise:
            value = casadi.SX(float("nan"))
            for piece, condition in reversed(e.args):
                value = casadi.if_else(convert(condition), convert(piece), value)
            return value
        if e.is_Pow and e.exp.is_positive and not (e.exp % 1).is_zero and e.base.is_nonnegative:
            # A length has a kink at zero, as in the drag v √(v·v). Like Abs, it gets the slope 0 there.
            at_kink = convert(e.base) == 0
            return (1 - at_kink) * (convert(e.base) + at_kink) ** convert(e.exp)
        if e.func in _OF_MANY:
            return reduce(_OF_MANY[e.func], map(convert, e.args))
        if e.func in _FUNCTIONS:
            return _FUNCTIONS[e.func](*map(convert, e.args))
        if e.is_number:
            return casadi.SX(float(e))
        if (worked_out := e.doit(deep=False)) != e:  # a Sum or a Derivative
            return convert(worked_out)
        raise ValueError(f"the optimisers cannot use the function {e.func.__name__}, in {e}")

    def column(entries: Expressions) -> casadi.SX:
        return casadi.vertcat(*map(convert, entries))

    return casadi.Function("model", [column(sym.flatten([a])) for a in arguments], [column(expressions)])
