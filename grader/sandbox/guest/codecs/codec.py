"""What a row of the table of codecs holds."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple


class Codec(NamedTuple):
    tag: int
    types: str
    """Each as `library.Class`, with spaces between. Subclasses count too. Naming a type imports nothing."""
    send: Callable[[Any], Iterable[object] | None]
    """The value's parts, or None if this one has to stay behind a handle."""
    rebuild: Callable[..., object]
    """The value, from its parts. This runs in the tests' process, and the parts may be anything at all."""
    entries: Callable[[Any], object] | None = None
    """What two outputs are compared by. Without it, they are compared as text."""
    show: Callable[[Any, Callable[[object], str]], str] | None = None
    """The value on one line, given a way to show its parts. Without it, `repr` is used."""
    overwrite: Callable[[Any, Any], None] | None = None
    """Makes the first value equal the second, when a change to an argument is copied back."""
    copy: Callable[[Any], object] | None = None
    """Needed with `overwrite`."""
    is_array: bool = False
    """Whether it has a `shape`, and holds nothing if a side is 0."""
    gaps: Callable[[Any, bool], int] | None = None
    """Counts the missing entries or, given True, only those that a comparison would pass over."""
    header: int = 0
    """So many of the first parts are plain MessagePack, without tags."""


def checked(part: object, *kinds: type | None) -> Any:
    """The part, if it has one of these types. A library must not be given a handle, say."""
    if not any(part is None if kind is None else issubclass(type(part), kind) for kind in kinds):
        raise TypeError(f"a part of type {type(part).__name__} was not expected")
    return part


class Refused(ValueError):
    """A value that cannot be accepted. The message is for the student."""
