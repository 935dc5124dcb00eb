"""From SymPy expressions to fast numerical functions.

Compiled functions are cached by their expressions, not by the model that made them. So equal models
share the work, and a model whose mass has been changed never runs on its old equations.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import sympy as sym
from numpy.typing import ArrayLike, NDArray
from sympy.printing.numpy import SciPyPrinter
from sympy.printing.pycode import PythonCodePrinter

from irlc.models.aliases import Array

Symbols = NDArray[np.object_]  # can be indexed, sliced, unpacked and multiplied: A @ x
Expressions = tuple[sym.Expr, ...]
Arguments = tuple[sym.Symbol | tuple[sym.Symbol, ...], ...]
Definitions = tuple[tuple[sym.Symbol, sym.Expr], ...]

_STEPS = (sym.floor, sym.ceiling, sym.sign)


class Variables(NamedTuple):
    """The arguments of f and c, as symbols."""

    x: tuple[sym.Symbol, ...]
    u: tuple[sym.Symbol, ...]
    t: sym.Symbol


@lru_cache
def vector(name: str, size: int) -> tuple[sym.Symbol, ...]:
    """The real symbols name_0, name_1, ..."""
    return tuple(sym.Symbol(f"{name}_{i}", real=True) for i in range(size))


def scalar(name: str) -> sym.Symbol:
    return sym.Symbol(name, real=True)


def trace(function: Callable[..., object], arguments: Arguments, size: int) -> Expressions:
    """Call a model's or a cost's method on symbols, and check that it gives `size` expressions in them."""
    name = function.__qualname__
    try:
        value = function(*(np.array(a, dtype=object) if isinstance(a, tuple) else a for a in arguments))
    except TypeError as error:
        error.add_note(f"{name} is called with symbols: use sym.sin for np.sin, and sym.Piecewise for `if`.")
        raise
    entries = np.asarray(value, dtype=object).ravel()
    if value is None or len(entries) != size:
        raise ValueError(f"{name} must return {size} expression(s), but returned {value}")
    return _checked(name, arguments, tuple(sym.sympify(entry, strict=True) for entry in entries))


@lru_cache(maxsize=256)
def _checked(name: str, arguments: Arguments, expressions: Expressions) -> Expressions:
    """Equal expressions come back as the same objects, which later caches recognise at once."""
    others = parts(expressions, sym.Symbol) - set(sym.flatten(arguments))  # such as the index of a sum
    if others and (unknown := others & sym.Tuple(*expressions).free_symbols):
        raise ValueError(f"{name} uses symbols that have no value: {', '.join(sorted(map(str, unknown)))}")
    return expressions


def parts(expressions: Expressions, *kinds: type) -> set[sym.Expr]:
    """The subexpressions of these kinds. SymPy's `atoms` would visit a shared one as often as it occurs."""
    seen, waiting = {}, list(expressions)
    while waiting:
        if id(part := waiting.pop()) not in seen:
            seen[id(part)] = part
            waiting.extend(part.args)
    return {part for part in seen.values() if isinstance(part, kinds)}


@lru_cache(maxsize=256)
def derivatives(expressions: Expressions, variables: tuple[sym.Symbol, ...]) -> Expressions:
    """The Jacobian, row after row. Applied twice it gives the Hessians. A jump counts for nothing."""
    steps: dict[sym.Dummy, sym.Expr] = {}  # SymPy cannot differentiate them, so they stand aside as constants

    def constant(step: sym.Expr) -> sym.Expr:
        steps[name := sym.Dummy(real=True)] = step.xreplace(steps)
        return name

    if parts(expressions, *_STEPS, sym.Mod, sym.frac):
        expressions = tuple(
            e.replace(sym.Mod, lambda a, b: a - b * sym.floor(a / b))
            .replace(sym.frac, lambda a: a - sym.floor(a))
            .replace(lambda part: isinstance(part, _STEPS), constant)
            for e in expressions
        )
    return tuple(
        e.diff(v).xreplace(steps) if e.has(v) else sym.S.Zero for e in expressions for v in variables
    )


@lru_cache(maxsize=256)
def saturation(u: tuple[sym.Symbol, ...], low: tuple[float, ...], high: tuple[float, ...]) -> Definitions:
    """Definitions for `compile_scalar` that clip u to its bounds. NaN stays NaN."""
    return tuple(
        (u_i, sym.Piecewise((lo, u_i < lo), (hi, u_i > hi), (u_i, True)))
        for u_i, lo, hi in zip(u, low, high, strict=True)
    )


@lru_cache(maxsize=256)
def compile_scalar(
    arguments: Arguments, outputs: Expressions, definitions: Definitions = ()
) -> Callable[..., list[float]]:
    """A function of one point, in plain Python, which for a few numbers is much faster than NumPy.

    It is fastest on lists of floats. Each `(symbol, expression)` in `definitions` is assigned first.
    """
    return _lambdify(arguments, outputs, definitions, _ScalarPrinter)


@lru_cache(maxsize=256)
def compile_batch(arguments: Arguments, outputs: Expressions) -> Callable[..., Array]:
    """A function of many points: vectors of shape (..., size) and scalars (...) give (..., len(outputs))."""
    used = [i for i, output in enumerate(outputs) if output != 0]  # derivatives are mostly zeros
    function = _lambdify(arguments, tuple(outputs[i] for i in used), (), _BatchPrinter)

    def evaluate(*values: ArrayLike) -> Array:
        columns, shapes = [], []
        for argument, value in zip(arguments, values, strict=True):
            array = np.asarray(value, dtype=float)
            if isinstance(argument, tuple):
                if array.shape[-1:] != (len(argument),):
                    raise ValueError(f"expected values for {argument}, but got shape {array.shape}")
                columns.append(array.transpose(-1, *range(array.ndim - 1)))
                shapes.append(array.shape[:-1])
            else:
                columns.append(array)
                shapes.append(array.shape)
        result = np.zeros((*np.broadcast_shapes(*shapes), len(outputs)))
        for i, column in zip(used, function(*columns), strict=True):
            result[..., i] = column
        return result

    return evaluate


def _lambdify(
    arguments: Arguments, outputs: Expressions, definitions: Definitions, printer: type
) -> Callable[..., list[float]]:
    shared, reduced = sym.cse(list(outputs), symbols=sym.numbered_symbols("shared_"), order="none")
    return sym.lambdify(
        arguments,
        reduced,
        modules=[{"real_or_nan": _real_or_nan}],  # the printer imports the other functions that it uses
        printer=printer({"fully_qualified_modules": False, "order": "none"}),
        cse=lambda _: ([*definitions, *shared], reduced),
        use_imps=False,
        docstring_limit=0,
    )


class _Printing:
    def _print_Float(self, number: sym.Float) -> str:
        return repr(float(number))  # SymPy would round to 15 digits

    def _print_DiracDelta(self, _: sym.Expr) -> str:
        return "0.0"  # the second derivative of Abs, Min and Max, away from the kink

    def _print_Mod(self, remainder: sym.Mod) -> str:
        return "(({}) % ({}))".format(*map(self._print, remainder.args))  # type: ignore[attr-defined]

    def _print_frac(self, fraction: sym.frac) -> str:
        return self._print_Mod(sym.Mod(fraction.args[0], 1, evaluate=False))

    def _print_not_supported(self, part: sym.Expr) -> str:
        raise ValueError(f"{type(part).__name__} cannot be evaluated on numbers, in {part}")


class _BatchPrinter(_Printing, SciPyPrinter):
    def _print_LambertW(self, w: sym.LambertW) -> str:
        return f"real_or_nan({super()._print_LambertW(w)})"  # SciPy's is complex even where W is real


def _real_or_nan(z: NDArray[np.complex128]) -> Array:
    return np.where(z.imag == 0, z.real, np.nan)[()]


class _ScalarPrinter(_Printing, PythonCodePrinter):
    def _print_not_supported(self, part: sym.Expr) -> str:
        """What `math` lacks, such as a Bessel function, comes from SciPy."""
        scipy = _BatchPrinter(self._settings | {"fully_qualified_modules": False})
        scipy.module_imports = self.module_imports
        return scipy.doprint(part)

    def _print_Pow(self, power: sym.Pow, rational: bool = False) -> str:
        if power.exp.is_integer:
            return super()._print_Pow(power, rational)
        # Python's ** would turn a negative base into a complex number, where math.pow raises.
        return f"{self._module_format('math.pow')}({self._print(power.base)}, {self._print(power.exp)})"
