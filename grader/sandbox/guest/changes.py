"""Finding which of a call's containers the student's code has changed."""

import operator
from typing import Any

import msgspec
import numpy as np

from grader.sandbox.guest.codecs import codec_of, copy_of
from grader.sandbox.guest.encode import Encoder


class Changes:
    def __init__(self, containers: dict[int, Any]) -> None:
        """By the number that the test's process knows each by."""
        self._containers = containers
        self._before = {number: _content(container) for number, container in containers.items()}
        self.numbers = {id(container): number for number, container in containers.items()}

    def found(self) -> dict[int, object]:
        """A shallow copy of each that has changed."""
        return {
            number: copy_of(container)
            for number, container in self._containers.items()
            if not _is_same(self._before[number], _content(container))
        }


def _content(container: Any) -> Any:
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
