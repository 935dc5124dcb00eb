"""What a test has patched in libraries, the environment and the working folder, until the test ends."""

import io
import os
import random
import sys
from typing import Any

import numpy as np

from grader.sandbox.guest.classes import as_method
from grader.sandbox.guest.handles import Handle

_ABSENT = object()
_attributes: dict[tuple[Any, str], object] = {}
"""As they were."""
_variables: dict[str, str | None] = {}
_folders: list[str] = []
_streams: list[io.TextIOWrapper] = []


def apply(
    attributes: list[tuple[Any, str, object]],
    variables: dict[str, str | None],
    folder: str,
    states: dict[str, Any],
    captures: bool,
) -> None:
    """These are all that hold now."""
    undo()
    for name, value in variables.items():
        _variables[name] = os.environ.get(name)
        _set_variable(name, value)
    if folder:
        _folders.append(os.getcwd())  # noqa: PTH109
        os.chdir(folder)
    if "random" in states:
        random.setstate(states["random"])
    if "numpy" in states:
        np.random.set_state(states["numpy"])  # noqa: NPY002
    if captures:
        _streams[:] = (
            io.TextIOWrapper(io.BytesIO(), "utf-8", "replace", "\n", write_through=True) for _ in range(2)
        )
        attributes = [*attributes, (sys, "stdout", _streams[0]), (sys, "stderr", _streams[1])]
    for owner, name, replacement in attributes:
        _attributes[owner, name] = vars(owner).get(name, _ABSENT)
        setattr(owner, name, bound(owner, replacement))


def take_captured() -> tuple[str, ...]:
    """What has been printed to each stream for a test that reads them. Empty if nothing has."""
    buffers: list[Any] = [stream.buffer for stream in _streams if not stream.closed]
    if len(buffers) < 2 or not any(buffer.tell() for buffer in buffers):
        return ()
    texts = tuple(buffer.getvalue().decode(errors="replace") for buffer in buffers)
    for buffer in buffers:
        buffer.truncate(buffer.seek(0))
    return texts


def undo() -> None:
    _streams.clear()
    while _attributes:
        (owner, name), original = _attributes.popitem()
        delattr(owner, name) if original is _ABSENT else setattr(owner, name, original)
    while _variables:
        _set_variable(*_variables.popitem())
    while _folders:
        os.chdir(_folders.pop())


def bound(owner: object, value: Any) -> object:
    """A function of the test's becomes a method when it is set on a class."""
    is_function = isinstance(value, Handle) and value._is_function
    return as_method(value) if is_function and isinstance(owner, type) else value


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
