"""What student code gave back during one test, kept as it was sent, and ways to compare two such records."""

import collections
import dataclasses
import enum
import hashlib
import numbers
import random
import sys
from collections.abc import ItemsView, Iterator, KeysView, ValuesView
from typing import Any

import numpy as np
from msgspec import Struct

from grader.sandbox.boundary.inbound import Decoder
from grader.sandbox.failures import StudentError
from grader.sandbox.guest import wire
from grader.sandbox.guest.codecs import codec_of

Raw = tuple[bytes, bytes]
MAX_BYTES = 2**22
MAX_CALLBACKS = 500
RTOL, ATOL = 1e-7, 1e-10
_OBJECT = type("Object", (), {"__repr__": lambda self: "<object>"})()


class Output(Struct, frozen=True, array_like=True):
    label: str
    raw: Raw


class Rarity(enum.IntEnum):
    """How readily two different mistakes give the same value."""

    COMMON = 0
    """It holds no number: a truth value, None, a word."""
    PLAIN = 1
    RARE = 2
    """It holds two numbers that the expected value does not, or one with more than two decimals."""


class Check(Struct, frozen=True, array_like=True):
    """The comparison at which a test failed. A choice that the test leaves free does not show in it."""

    line: int
    digest: str
    """Of both sides."""
    rarity: Rarity

    @classmethod
    def of(cls, line: int, actual: object, expected: object) -> "Check":
        sides = [_plain(actual), _plain(expected)]
        theirs, ours = (np.round(np.concatenate([[], *_numbers_in(side)]), 9) for side in sides)
        new = np.setdiff1d(theirs[np.isfinite(theirs)], ours)
        if isinstance(actual, bool | np.bool_) or not theirs.size:
            rarity = Rarity.COMMON
        else:
            rarity = Rarity.RARE if new.size > 1 or np.any(new != np.round(new, 2)) else Rarity.PLAIN
        return cls(line, _digest(sides), rarity)


class Observation(Struct, frozen=True):
    passed: bool
    is_random: bool
    """Whether right code may give other outputs by using its random numbers differently."""
    outputs: list[Output] | None
    """None if they were too large to keep, or the test was cut off."""
    callbacks: list[Raw]
    check: Check | None = None
    is_own_raise: bool = False
    """Whether the test ended at a `raise` statement of the answer's."""


class Recorder:
    def __init__(self) -> None:
        self._outputs: list[Output] = []
        self._callbacks: list[Raw] = []
        self.size = 0

    def output(self, label: str, raw: Raw) -> None:
        self.size += len(raw[0]) + len(raw[1]) + 100
        if self.size <= MAX_BYTES:
            self._outputs.append(Output(label, raw))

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
        return Observation(passed, is_random, outputs, self._callbacks)


def same_outputs(first: Observation, second: Observation, as_far_as_both_go: bool = False) -> bool:
    if first.outputs is None or second.outputs is None:
        return False
    if len(first.outputs) != len(second.outputs) and not as_far_as_both_go:
        return False
    pairs = zip(first.outputs, second.outputs, strict=False)
    return all(a.label == b.label and _same(a.raw, b.raw) for a, b in pairs)


def same_last_output(first: Observation, second: Observation) -> bool:
    if not (first.outputs and second.outputs):
        return False
    a, b = first.outputs[-1], second.outputs[-1]
    return a.label == b.label and _same(a.raw, b.raw)


def same_callbacks(first: Observation, second: Observation) -> bool:
    return len(first.callbacks) == len(second.callbacks) and all(
        map(_same, first.callbacks, second.callbacks)
    )


def subject(observation: Observation) -> str:
    """The function that the test called last."""
    labels = (output.label for output in reversed(observation.outputs or ()))
    return next((label for label in labels if label.isidentifier()), "")


def raised(observation: Observation) -> StudentError | None:
    """The error that was the last output, if one was."""
    message = _decode(observation.outputs[-1].raw) if observation.outputs else None
    return StudentError.parse(message.payload) if message and message.kind == wire.RAISED else None


def argument_digests(callback: Raw) -> tuple[str, ...]:
    _, _, args, _ = _decode(callback).payload
    return tuple(_digest(_plain(argument)) for argument in args)


def fingerprint(observations: list[Observation]) -> str:
    """Equal, but for rare rounding, wherever the outputs are."""
    digest = hashlib.sha256()
    for observation in observations:
        outputs = [] if observation.is_random else observation.outputs or []
        digest.update(repr((observation.passed, [_rounded(_value(o.raw)) for o in outputs])).encode())
    return digest.hexdigest()[:16]


class _Detached:
    """Decodes a record whose process is gone."""

    def __init__(self) -> None:
        self.texts: dict[int, str] = {}

    def remote(self, *details: object) -> object:
        return _OBJECT

    remote_class = address = remote

    def test_object(self, number: int) -> object:
        return _OBJECT

    def tensor(self, entries: object, number: int, inputs: list[int] | None) -> object:
        return entries

    def linked(self, number: int, value: object) -> object:
        return value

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
    if (codec := codec_of(value)) and codec.entries:
        return _plain(codec.entries(value))
    if isinstance(value, np.ndarray | np.generic):
        is_numeric = value.dtype.kind in "biufc"
        return np.asarray(value, complex) if is_numeric else _plain(value.tolist())
    if isinstance(value, numbers.Complex) and not _is_symbolic(value):
        return np.asarray(value, complex) if not isinstance(value, int) or abs(value) < 2**53 else hex(value)
    if isinstance(value, dict):
        return {repr(_rounded(_plain(key))): _plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset | KeysView):
        return sorted(repr(_rounded(_plain(item))) for item in value)
    if isinstance(value, list | tuple | collections.deque | ValuesView | ItemsView):
        items = [_plain(item) for item in value]
        is_regular = all(isinstance(item, np.ndarray) and item.shape == items[0].shape for item in items)
        return np.array(items, complex) if is_regular else items
    if dataclasses.is_dataclass(value):
        return _plain([getattr(value, field.name) for field in dataclasses.fields(value)])
    if _is_symbolic(value):
        return _plain(value.tolist()) if value.is_Matrix else _sampled(value)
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


def _numbers_in(plain: object) -> Iterator[np.ndarray]:
    if isinstance(plain, np.ndarray):
        yield plain.ravel()
    elif isinstance(plain, dict | list):
        for part in plain.values() if isinstance(plain, dict) else plain:
            yield from _numbers_in(part)


def _digest(plain: object) -> str:
    """Equal, but for rare rounding, wherever the values are."""
    return hashlib.sha256(repr(_rounded(plain)).encode()).hexdigest()[:12]


def _rounded(value: Any) -> object:
    if isinstance(value, np.ndarray):
        mantissa, exponent = np.frexp(np.round(value.ravel().view(float), 10) + 0.0)
        return value.shape, np.ldexp(np.round(mantissa * 2**20), exponent - 20).tobytes()
    if isinstance(value, dict):
        return [(key, _rounded(value[key])) for key in sorted(value)]
    return list(map(_rounded, value)) if isinstance(value, list) else value
