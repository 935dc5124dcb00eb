"""Finding which containers and records have changed, and changing the other process's copies to match."""

import collections
import dataclasses
import operator
from typing import Any

import msgspec
import numpy as np

from grader.sandbox.guest.codecs import codec_of, copy_of
from grader.sandbox.guest.encode import Encoder

CONTAINERS = (np.ndarray, dict, list, set, collections.deque, bytearray)


class Changes:
    """Of one call's arguments."""

    def __init__(self, containers: dict[int, Any]) -> None:
        """By the number that the test's process knows each by."""
        self._containers = containers
        self._before = {number: content(container) for number, container in containers.items()}

    def found(self) -> dict[int, object]:
        return {
            number: new_content(container, self._before[number])
            for number, container in self._containers.items()
            if not is_same(self._before[number], content(container))
        }


def is_updatable(value: object) -> bool:
    return issubclass(type(value), CONTAINERS) or bool((codec := codec_of(value)) and codec.overwrite)


def content(value: Any) -> Any:
    """What to compare later: bytes, or the very objects that it holds. Keys come before values."""
    if type(value) is list:
        return value.copy()
    if type(value) is np.ndarray:
        return value.tobytes()
    value = value if is_updatable(value) else _attributes(value)
    if isinstance(value, np.ndarray | bytearray):
        return np.asarray(value).tobytes()
    if codec_of(value):
        encoder = Encoder(keep=id)
        return b"".join([msgspec.msgpack.encode(encoder.encode(value)), *encoder.buffers])
    return [*value, *value.values()] if isinstance(value, dict) else list(value)


def is_same(before: Any, after: Any) -> bool:
    if isinstance(before, bytes):
        return before == after
    return len(before) == len(after) and all(map(operator.is_, before, after))


def new_content(value: object, before: list[object]) -> object:
    """A shallow copy of a container, or the attributes that have been set on an object."""
    if is_updatable(value):
        return copy_of(value)
    old = _as_dict(before)
    return {name: part for name, part in _attributes(value).items() if old.get(name, old) is not part}


def edit(value: object, before: Any, after: Any) -> object:
    """Like `new_content`, but an entry that was there before is given by its place, and does not cross."""
    if not isinstance(value, list | dict | collections.deque):
        return new_content(value, before)
    old = {id(entry): index for index, entry in enumerate(before)}
    return tuple(old.get(id(entry), (entry,)) for entry in after)


def edited(value: object, before: Any, change: Any) -> object:
    """The new content, from an `edit`."""
    if not isinstance(value, list | dict | collections.deque):
        return change
    entries = [before[entry] if type(entry) is int else tuple.__getitem__(entry, 0) for entry in change]
    return _as_dict(entries) if isinstance(value, dict) else entries


def _as_dict(entries: list[Any]) -> dict[Any, object]:
    """A dictionary, from its `content`."""
    return dict(zip(entries[: len(entries) // 2], entries[len(entries) // 2 :], strict=True))


def refill(original: Any, new: Any) -> None:
    """Make a container hold what another does."""
    if (codec := codec_of(original)) and codec.overwrite:
        codec.overwrite(original, new)
    elif isinstance(original, np.ndarray):
        if not isinstance(new, np.ndarray) or new.shape != original.shape:
            raise AssertionError("the array that was to be updated in place has changed its shape")
        if original.flags.writeable:
            original[...] = new
    elif isinstance(original, list | bytearray):
        original[:] = new
    else:
        original.clear()
        original.extend(new) if isinstance(original, collections.deque) else original.update(new)


def _attributes(value: Any) -> dict[str, object]:
    if type(value).__dictoffset__ or not dataclasses.is_dataclass(value):
        return getattr(value, "__dict__", {})
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
