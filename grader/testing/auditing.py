"""One audit hook for all listeners, since Python calls every hook for every event, down to `id`."""

import sys
from collections.abc import Callable, Iterable
from typing import Any

Listener = Callable[[str, tuple[Any, ...]], None]
_listeners: dict[str, list[Listener]] = {}


def listen(events: Iterable[str], listener: Listener) -> None:
    """For the rest of this process's life."""
    if not _listeners:
        sys.addaudithook(_dispatch)
    for event in events:
        _listeners.setdefault(event, []).append(listener)


def _dispatch(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _listeners:
        for listener in _listeners[event]:
            listener(event, arguments)
