"""Copying a student's changes back into the test's own arguments."""

import collections
from typing import Any

import numpy as np

from grader.sandbox.guest.autograd import is_tracked
from grader.sandbox.guest.codecs import codec_of

_CONTAINERS = (np.ndarray, dict, list, set, collections.deque, bytearray)


def is_updatable(value: object) -> bool:
    return issubclass(type(value), _CONTAINERS) or bool((codec := codec_of(value)) and codec.overwrite)


def containers_in(argument: object) -> list[Any]:
    """All that can change, the argument itself included, each once."""
    found: dict[int, Any] = {}
    queue = [argument]
    for value in queue:
        if (
            id(value) in found
            or is_tracked(value)
            or not (is_updatable(value) or issubclass(type(value), tuple))
        ):
            continue
        found[id(value)] = value
        if isinstance(value, dict | list | tuple | collections.deque):
            queue += value.values() if isinstance(value, dict) else value
    return [value for value in found.values() if not isinstance(value, tuple)]


def overwrite(original: Any, new: Any) -> None:
    if (codec := codec_of(original)) and codec.overwrite:
        codec.overwrite(original, new)
    elif isinstance(original, np.ndarray):
        if not isinstance(new, np.ndarray) or new.shape != original.shape:
            raise AssertionError("the array that was to be updated in place has changed its shape")
        original[...] = new
    elif isinstance(original, list | bytearray):
        original[:] = new
    else:
        original.clear()
        original.extend(new) if isinstance(original, collections.deque) else original.update(new)
