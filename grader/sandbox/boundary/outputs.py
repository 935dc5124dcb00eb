"""What student code gave back during one test, kept as it was sent, and ways to compare two such records."""

import collections
import dataclasses
import hashlib
import numbers
import random
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec import Struct

from grader.sandbox.boundary.inbound import Decoder
from grader.sandbox.boundary.proxies import Copied
from grader.sandbox.failures import StudentError
from grader.sandbox.guest import wire

Raw = tuple[bytes, bytes]
MAX_BYTES = 2**22
MAX_CALLBACKS = 500
RTOL, ATOL = 1e-7, 1e-10
_OBJECT = type("Object", (), {"__repr__": lambda self: "<object>"})()


class Output(Struct, frozen=True, array_like=True):
    label: str
    raw: Raw


class Observation(Struct, frozen=True):
    passed: bool
    is_random: bool
    """Whether right code may give other outputs by using its random numbers differently."""
    outputs: list[Output] | None
    """None if they were too large to keep, or the test was cut off."""
    callbacks: list[Raw]
    saw_empty: bool = False
    saw_object: bool = False


class Recorder:
    def __init__(self) -> None:
        self._outputs: list[Output] = []
        self._callbacks: list[Raw] = []
        self.size = 0
        self._saw_empty = self._saw_object = False

    def output(self, label: str, reply: Decoder, raw: Raw) -> None:
        self.size += len(raw[0]) + len(raw[1]) + 100
        if self.size <= MAX_BYTES:
            self._outputs.append(Output(label, raw))
            self._saw_empty |= reply.saw_empty and reply.kind == wire.RETURNED
            self._saw_object |= reply.saw_object

    def forget_lookup(self, name: str) -> None:
        """What is looked up in order to be called is no output. A cached function must equal a plain one."""
        for index, output in enumerate(self._outputs[:-20:-1], 1):
            if output.label == f".{name}":
                del self._outputs[-index]
                return

    def callback(self, raw: Raw) -> None:
        if len(self._callbacks) < MAX_CALLBACKS and len(raw[0]) + len(raw[1]) < MAX_BYTES / MAX_CALLBACKS:
            self._callbacks.append(raw)

    def observation(self, passed: bool, is_random: bool, is_whole: bool) -> Observation:
        outputs = self._outputs if is_whole and self.size <= MAX_BYTES else None
        return Observation(passed, is_random, outputs, self._callbacks, self._saw_empty, self._saw_object)


def same_outputs(first: Observation, second: Observation, as_far_as_both_go: bool = False) -> bool:
    if first.outputs is None or second.outputs is None:
        return False
    if len(first.outputs) != len(second.outputs) and not as_far_as_both_go:
        return False
    pairs = zip(first.outputs, second.outputs, strict=False)
    return all(a.label == b.label and _same(a.raw, b.raw) for a, b in pairs)


def same_callbacks(first: Observation, second: Observation) -> bool:
    return len(first.callbacks) == len(second.callbacks) and all(
        map(_same, first.callbacks, second.callbacks)
    )


def fingerprint(observations: list[Observation]) -> str:
    """Equal, but for rare rounding, wherever the outputs are."""
    digest = hashlib.sha256()
    for observation in observations:
        outputs = [] if observation.is_random else observation.outputs or []
        digest.update(repr((observation.passed, [_rounded(_value(o.raw)) for o in outputs])).encode())
    return digest.hexdigest()[:16]


def hollow_output(student: Observation, model: Observation) -> str | None:
    """Why a pass proves nothing, if so: `assert_allclose([], 3.0)` passes, and so would `fake.equals(x)`."""
    theirs, right = student.outputs or [], model.outputs or []
    # Reading an object's entries is harmless. Asking it what the test would ask a value is not, and nor is
    # finding that it has none.
    asked = collections.Counter(o.label for o in theirs) - collections.Counter(o.label for o in right)
    has_entries = any(o.label in ("[]", "next") and _decode(o.raw).kind == wire.RETURNED for o in theirs)
    was_asked = asked.keys() - ({"[]", "len", "next"} if has_entries else set())
    for mine, other in zip(theirs, right, strict=False):
        if mine.label != other.label:
            break
        for found, value in _aligned(_decode(mine.raw).payload, _decode(other.raw).payload):
            is_value = isinstance(value, numbers.Number | np.generic | np.ndarray) or _is_symbolic(value)
            if is_value and was_asked and (found is _OBJECT or isinstance(found, Copied)):
                return "it returned an object of its own where a value is needed"
            # An empty list of indices or of moves may be another right answer. One of real numbers is not.
            if _is_empty(found) and isinstance(size := _plain(value), np.ndarray) and size.size:
                is_measurement = size.ndim == 0 or (_has_floats(value) and not student.is_random)
                if is_measurement:
                    return "it returned nothing where numbers are needed"
    return None


def _aligned(first: Any, second: Any) -> Iterator[tuple[Any, Any]]:
    """The two values, and then each pair of their parts that stand in the same place."""
    yield first, second
    if dataclasses.is_dataclass(first) and dataclasses.is_dataclass(second):
        first, second = vars(first), vars(second)
    if isinstance(first, dict) and isinstance(second, dict):
        first, second = ([side[key] for key in second if key in first] for side in (first, second))
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        for parts in zip(first, second, strict=False):
            yield from _aligned(*parts)


def _is_empty(value: object) -> bool:
    if isinstance(value, list | tuple | collections.deque):
        return all(map(_is_empty, value))
    return isinstance(value, np.ndarray | range) and not np.size(value)


def _has_floats(value: Any) -> bool:
    try:
        return np.asarray(value).dtype.kind in "fc"
    except ValueError:
        return False


class _Detached:
    """Decodes a record whose process is gone."""

    def __init__(self) -> None:
        self.texts: dict[int, str] = {}

    def remote(self, number: int, name: str, methods: set[str]) -> object:
        return _OBJECT

    def test_object(self, number: int) -> object:
        return _OBJECT

    def is_provided(self, module: str) -> bool:
        return False

    def symbol_names(self) -> Any:
        return _AnyName()  # the record passed the real check, and nothing is lambdified here


class _AnyName:
    def __contains__(self, name: object) -> bool:
        return True


def _decode(raw: Raw) -> Decoder:
    return Decoder(_Detached(), *raw)


def _value(raw: Raw) -> object:
    message = _decode(raw)
    if message.kind == wire.RAISED and (error := StudentError.parse(message.payload)):
        return f"{error.kind}: {error.text}"
    return _plain(message.payload[1:] if message.kind == wire.CALLS else message.payload)


def _same(first: Raw, second: Raw) -> bool:
    return first == second or _close(_value(first), _value(second))


def _is_symbolic(value: object) -> bool:
    sympy = sys.modules.get("sympy")
    return sympy is not None and isinstance(value, sympy.Basic | sympy.MatrixBase)


def _plain(value: Any) -> Any:
    """One form for equal values: an array of numbers, a list, a dictionary with text keys, or text."""
    if isinstance(value, np.ndarray | np.generic):
        return np.asarray(value, complex) if value.dtype.kind in "biufc" else _plain(value.tolist())
    if isinstance(value, numbers.Complex) and not _is_symbolic(value):
        return np.asarray(value, complex) if not isinstance(value, int) or abs(value) < 2**53 else hex(value)
    if isinstance(value, dict):
        return {repr(_rounded(_plain(key))): _plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(repr(_rounded(_plain(item))) for item in value)
    if isinstance(value, list | tuple | collections.deque):
        items = [_plain(item) for item in value]
        is_regular = all(isinstance(item, np.ndarray) and item.shape == items[0].shape for item in items)
        return np.array(items, complex) if is_regular else items
    if dataclasses.is_dataclass(value):
        return _plain([getattr(value, field.name) for field in dataclasses.fields(value)])
    if _is_symbolic(value):
        return _plain(value.tolist()) if value.is_Matrix else _sampled(value)
    if hasattr(value, "tocoo"):
        return _plain(dict(value.todok().items()))
    return repr(value)


def _sampled(expression: Any) -> object:
    """Its value at a point that depends on the symbols' names alone, so equivalent forms agree."""
    point = {symbol: 0.5 + random.Random(symbol.name).random() for symbol in expression.free_symbols}
    try:
        return np.asarray(complex(expression.evalf(subs=point)))
    except (TypeError, ValueError, AttributeError, OverflowError):
        return str(expression)


def _close(first: Any, second: Any) -> bool:
    if type(first) is not type(second):
        return False
    if isinstance(first, np.ndarray):
        return first.shape == second.shape and np.allclose(first, second, RTOL, ATOL, equal_nan=True)
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(_close(first[key], second[key]) for key in first)
    if isinstance(first, list):
        return len(first) == len(second) and all(map(_close, first, second))
    return bool(first == second)


def _rounded(value: Any) -> object:
    if isinstance(value, np.ndarray):
        mantissa, exponent = np.frexp(np.round(value.ravel().view(float), 10) + 0.0)
        return value.shape, np.ldexp(np.round(mantissa * 2**20), exponent - 20).tobytes()
    if isinstance(value, dict):
        return [(key, _rounded(value[key])) for key in sorted(value)]
    return list(map(_rounded, value)) if isinstance(value, list) else value
