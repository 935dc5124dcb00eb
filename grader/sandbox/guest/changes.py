"""Finding which of a call's containers the student's code has changed."""

import collections
import operator
from typing import Any

import msgspec
import numpy as np

from grader.sandbox.guest.codecs import codec_of, copy_of
from grader.sandbox.guest.encode import Encoder

CONTAINERS = (np.ndarray, dict, list, set, collections.deque, bytearray)


class Changes:
    def __init__(self, containers: dict[int, Any]) -> None:
        """By the number that the test's process knows each by."""
        self._containers = containers
        self._before = {number: _content(container) for number, container in containers.items()}
        self.numbers = {id(container): number for number, container in containers.items()}

    def found(self) -> dict[int, object]:
        """A shallow copy of each that has changed."""
        return {
            number: _set_attributes(container, self._before[number])
            if _is_object(container)
            else copy_of(container)
            for number, container in self._containers.items()
            if not _is_same(self._before[number], _content(container))
        }


def _is_object(value: object) -> bool:
    return not isinstance(value, CONTAINERS) and not codec_of(value)


def _set_attributes(value: object, before: list[object]) -> dict[str, object]:
    old = dict(zip(before[: len(before) // 2], before[len(before) // 2 :], strict=True))
    return {name: part for name, part in vars(value).items() if name not in old or old[name] is not part}


def _content(container: Any) -> Any:
    container = vars(container) if _is_object(container) else container
    if isinstance(container, np.ndarray | bytearray):
        return np.asarray(container).tobytes()
    if codec_of(container):
        encoder = Encoder(keep=id)
        return b"".join([msgspec.msgpack.encode(encoder.encode(container)), *encoder.buffers])
    return [*container, *container.values()] if isinstance(container, dict) else list(container)


def _is_same(before: Any, after: Any) -> bool:
    if isinstance(before, bytes):
        return before == after
    return len(before) == len(after) and all(map(operator.is_, before, after))
