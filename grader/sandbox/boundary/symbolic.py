"""SymPy expressions from the student, rebuilt from known node types and harmless names."""

import functools
import re
from typing import Any

from grader.sandbox.guest import wire
from grader.sandbox.guest.codecs.codec import Refused

_OPERATORS = (
    "Add Mul Pow Mod Min Max Equality Unequality LessThan StrictLessThan GreaterThan StrictGreaterThan"
)
_STRUCTURES = "Tuple Piecewise ExprCondPair Derivative Integral Sum Product Subs And Or Not Xor ITE Heaviside"
_GREEK = "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|kappa|mu|nu|xi|rho|sigma|tau|phi|chi|psi|omega"
# `lambdify` pastes names into code. A symbol's may hold nothing that calls, indexes or quotes. An undefined
# function's would be called, so it must be one that no library defines to do harm.
SYMBOL_NAME = re.compile(r"(?!__)[\w\\{}^]{1,60}")
FUNCTION_NAME = re.compile(rf"(?:[^\W\d_]|{_GREEK})(?:\d+|_\w{{1,3}})?", re.IGNORECASE)
_MAX_PRECISION = 10_000


def rebuild(node: Any, trusted_names: set[str], depth: int) -> Any:
    """`trusted_names` are those that the test itself has used."""
    import sympy

    if depth >= wire.MAX_DEPTH or type(node) is not list:
        raise Refused("it holds an expression that is nested too deeply")

    def each(nodes: list[Any]) -> list[Any]:
        return [rebuild(child, trusted_names, depth + 1) for child in nodes]

    def name(text: str, pattern: re.Pattern[str]) -> str:
        if text not in trusted_names and not pattern.fullmatch(text):
            raise Refused(f"it holds a SymPy name that cannot be accepted, {text[:30]!r}")
        return text

    match node:
        case ["Symbol", str(text), dict(facts)]:
            return sympy.Symbol(name(text, SYMBOL_NAME), **_assumptions(facts))
        case ["Dummy", str(text), dict(facts), str(index)]:
            return sympy.Dummy(name(text, SYMBOL_NAME), dummy_index=int(index, 16), **_assumptions(facts))
        case ["Function", str(text), dict(facts), *arguments]:
            return sympy.Function(name(text, FUNCTION_NAME), **_assumptions(facts))(*each(arguments))
        case ["Rational", str(p), str(q)]:
            return sympy.Rational(int(p, 16), int(q, 16))
        case ["Float", str(mantissa), int(exponent), int(precision)] if 0 < precision <= _MAX_PRECISION:
            from mpmath.libmp import from_man_exp

            return sympy.Float._new(from_man_exp(int(mantissa, 16), exponent), precision, zero=False)
        case ["Matrix", bool(immutable), int(rows), int(columns), *entries] if rows * columns == len(entries):
            return (sympy.ImmutableMatrix if immutable else sympy.Matrix)(rows, columns, each(entries))
        case [str(kind)] if kind in _constants():
            return _constants()[kind]
        case [str(kind), *arguments] if kind in _unevaluated():
            # The student's SymPy has simplified it already, and 10**10**10 must not be worked out here.
            return _unevaluated()[kind](*each(arguments), evaluate=False)
        case [str(kind), *arguments] if kind in _STRUCTURES.split():
            owner = sympy.functions.elementary.piecewise if kind == "ExprCondPair" else sympy
            return getattr(owner, kind)(*each(arguments))
    raise Refused(f"it holds a kind of SymPy expression that cannot be accepted, {str(node[:1])[:30]}")


def _assumptions(facts: dict[str, object]) -> dict[str, object]:
    from sympy.core.assumptions import _assume_defined

    return {fact: holds for fact, holds in facts.items() if fact in _assume_defined and type(holds) is bool}


@functools.cache
def _constants() -> dict[str, object]:
    from sympy import S

    values = (S.Pi, S.Exp1, S.ImaginaryUnit, S.Infinity, S.NegativeInfinity, S.ComplexInfinity, S.NaN)
    return {type(value).__name__: value for value in (*values, S.EulerGamma, S.GoldenRatio, S.true, S.false)}


@functools.cache
def _unevaluated() -> dict[str, Any]:
    import sympy

    functions = {
        name: kind
        for name, kind in vars(sympy.functions).items()
        if isinstance(kind, sympy.FunctionClass) and name not in _STRUCTURES.split()
    }
    return functions | {name: getattr(sympy, name) for name in _OPERATORS.split()}
