"""Has `inspect` look at the student's real function or class, and not at its handle."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from grader.sandbox.boundary.imported import Imported, NoStudentError, resolved
from grader.sandbox.boundary.mirrors import RemoteClass
from grader.sandbox.boundary.proxies import Method, Remote, peer_of
from grader.sandbox.guest.classes import INSPECTIONS


def install() -> None:
    for name in INSPECTIONS:
        setattr(inspect, name, _forwarding(name, getattr(inspect, name)))


def _forwarding(name: str, original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def look(value: Any, *args: Any, **kwargs: Any) -> Any:
        if not issubclass(type(value), Imported | Method | Remote | RemoteClass):
            return original(value, *args, **kwargs)
        try:
            found = resolved(value)
        except NoStudentError:
            return original(value, *args, **kwargs)
        if not issubclass(type(found), Method | Remote | RemoteClass):
            return original(found, *args, **kwargs)
        answer = peer_of(found._grader_owner if type(found) is Method else found).ask("inspect", found, name)
        return _signature(*answer) if name == "signature" else answer

    return look


def _signature(
    parameters: list[tuple[str, Any, dict[str, Any]]], returned: dict[str, Any]
) -> inspect.Signature:
    return inspect.Signature(
        [inspect.Parameter(name, kind, **rest) for name, kind, rest in parameters], **returned
    )
