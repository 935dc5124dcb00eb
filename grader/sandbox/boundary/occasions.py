"""When a place that is sometimes empty must hold numbers: on which line of the test, for which arguments.

Only what the test itself does is looked at. The bytes of a request would not serve, since they depend on what
the student's code has kept, and on how many objects it has made.
"""

import contextlib
import io
import pickle
import sys
import types
import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from grader.sandbox.boundary.proxies import Copied, Remote
from grader.sandbox.guest.codecs.tensors import is_tensor

Arguments = Iterable[tuple[int | str, object]]
"""Each with its position or keyword."""
IsCopied = Callable[[type], bool]
"""Whether objects of a class go to the student by value."""
_MACHINERY = ("grader.", "_pytest.", "unittest.")
_SHORT, _SHALLOW = 4, 2
"""Up to this length and depth, a sequence is compared entry by entry, so that `(1, 2)` is `[1.0, 2.0]`."""


class Occasion(NamedTuple):
    """Of one request."""

    line: str
    """The line of the test that made it, with those of its helpers. Each counts from its function's first."""
    arguments: tuple[tuple[int | str, object], ...]
    """What stands for the value of each."""

    def on_object_from(self, origin: "Occasion | None") -> "Occasion":
        """In `Deck(n).cards()`, the `n` counts as an argument too."""
        if origin is None:
            return self
        return Occasion(self.line, (*self.arguments, *((f"made with {k}", v) for k, v in origin.arguments)))


class Line(Struct, omit_defaults=True):
    """The model answer's replies on one line of a test."""

    deciding: list[int | str] = []
    """The arguments that changed from request to request, if some replies had an empty part."""
    filled: set[int] = set()
    """The checksums of those arguments, for which no reply had."""

    def needs_numbers(self, occasion: Occasion) -> bool:
        return self.checksum(occasion) in self.filled

    def checksum(self, occasion: Occasion) -> int:
        arguments = dict(occasion.arguments)
        return zlib.crc32(ascii([arguments.get(name) for name in self.deciding]).encode())


def occasion_of(arguments: Arguments, is_copied: IsCopied) -> Occasion:
    """Ask before the request is sent, since the student's code may change an argument."""
    return Occasion(_line(), tuple([(name, _value(argument, is_copied, 0)) for name, argument in arguments]))


def lines_of(was_empty: dict[Occasion, bool]) -> dict[str, Line]:
    by_line: dict[str, list[Occasion]] = {}
    for occasion in was_empty:
        by_line.setdefault(occasion.line, []).append(occasion)
    lines = {}
    for key, occasions in by_line.items():
        line = lines[key] = Line()
        if empty := [occasion for occasion in occasions if was_empty[occasion]]:
            given = [set(occasion.arguments) for occasion in occasions]
            line.deciding = sorted(
                {name for name, _ in set.union(*given) - set.intersection(*given)}, key=str
            )
        line.filled = set(map(line.checksum, occasions)) - set(map(line.checksum, empty))
    return lines


def _line() -> str:
    frame: types.FrameType | None = sys._getframe(4)  # the nearer ones are always the conversation's
    lines = []
    while frame:
        if not frame.f_globals.get("__name__", "").startswith(_MACHINERY):
            code = frame.f_code
            lines.append(f"{code.co_name}+{frame.f_lineno - code.co_firstlineno}")
        elif lines:
            break
        frame = frame.f_back
    return " ".join(lines)


def _value(value: Any, is_copied: IsCopied, depth: int) -> object:
    kind = type(value)
    if kind is np.ndarray and value.dtype.kind != "O":
        return "array", value.shape, zlib.crc32(value.tobytes())
    if issubclass(kind, np.generic):
        kind = type(value := value.item())
    if kind is float:
        return int(value) if value.is_integer() else value.hex()
    if value is None or kind is bool or (kind is int and value.bit_length() < 64):
        return int(value) if kind is bool else value
    if kind is str and len(value) < 100:
        return "text", value
    is_sequence = kind in (tuple, list) or _is_named_tuple(kind)
    if is_sequence and depth < _SHALLOW and len(entries := _entries(value)) <= _SHORT:
        return tuple([_value(entry, is_copied, depth + 1) for entry in entries])
    pickled = io.BytesIO()
    with contextlib.suppress(Exception):  # sending it will say what is wrong
        _ValuePickler(pickled, is_copied).dump(list(_entries(value)) if is_sequence else value)
    return "checksum", zlib.crc32(pickled.getbuffer())


def _is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and not issubclass(kind, Remote) and hasattr(kind, "_fields")


def _entries(value: Any) -> Sequence[object]:
    """Without calling a method of the student's."""
    return value if type(value) in (tuple, list) else tuple(tuple.__iter__(value))


class _ValuePickler(pickle.Pickler):
    """Nothing loads its output. All objects that stay in one process are alike to it."""

    def __init__(self, file: io.BytesIO, is_copied: IsCopied) -> None:
        super().__init__(file, protocol=5)
        self._is_copied = is_copied

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if value is tuple:
            return NotImplemented
        if kind in (type, types.FunctionType, types.BuiltinFunctionType):
            return tuple, (value.__name__,)
        if kind is np.ndarray:
            return tuple, (value.shape, value.tolist() if value.dtype.kind == "O" else value.tobytes())
        if _is_named_tuple(kind):
            return tuple, _entries(value)
        if issubclass(kind, Copied):
            return tuple, tuple(part for name, part in vars(value).items() if not name.startswith("_"))
        if is_tensor(value):  # its own pickle holds an address
            return tuple, (value.tolist(),)
        is_data = self._is_copied(kind) and kind is not np.random.Generator and not hasattr(kind, "__next__")
        return NotImplemented if is_data else (tuple, ())
