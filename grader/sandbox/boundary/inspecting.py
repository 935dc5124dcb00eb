"""Has `inspect`, `isinstance` and their like look at the student's real object, and not at its handle."""

import dataclasses
import functools
import inspect
import sys
import unittest.case
from collections.abc import Callable, Iterable
from typing import Any

from grader.sandbox.boundary.imported import Imported, NoStudentError, resolved
from grader.sandbox.boundary.mirrors import RemoteClass
from grader.sandbox.boundary.proxies import TEST_CODE, Copied, Method, Remote, is_asked_by_test, peer_of
from grader.sandbox.guest.classes import INSPECTIONS, PREDICATES

_HANDLES = (Method, Remote, RemoteClass)


def install() -> None:
    for name in (*INSPECTIONS, *PREDICATES):
        module = inspect if hasattr(inspect, name) else dataclasses
        setattr(module, name, _forwarding(name, getattr(module, name)))
    vars(unittest.case)["isinstance"] = _isinstance


def serve(namespaces: Iterable[dict[str, Any]]) -> None:
    """For the tests' own modules. Libraries, and the grader, go on seeing a handle for what it is."""
    for namespace in namespaces:
        TEST_CODE.add(id(namespace))
        namespace.setdefault("isinstance", _isinstance)
        namespace.setdefault("issubclass", _issubclass)


def _isinstance(value: Any, kinds: Any, /) -> bool:
    if isinstance(value, kinds):
        return True
    return issubclass(type(value), (Remote, Copied)) and _ask("isinstance", value, kinds)


def _issubclass(kind: Any, kinds: Any, /) -> bool:
    if issubclass(kind, kinds):
        return True
    # Which exception was raised is never the student's to say afterwards.
    return (
        type(kind) is RemoteClass and not issubclass(kind, BaseException) and _ask("issubclass", kind, kinds)
    )


def _ask(question: str, value: Any, kinds: Any) -> bool:
    """About the classes of libraries and provided modules. The student's own classes have been asked."""
    if type(kinds) is not tuple:
        kinds = getattr(kinds, "__args__", (kinds,)) if not isinstance(kinds, type) else (kinds,)
    peer = peer_of(value)
    theirs = tuple(filter(peer.has_class, kinds))
    return bool(theirs) and not peer.closed and peer.ask(question, theirs, value) is True


def _forwarding(name: str, original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def look(value: Any, *args: Any, **kwargs: Any) -> Any:
        is_forwarded = issubclass(type(value), (Imported, *_HANDLES))
        if not is_forwarded or (name in PREDICATES and not is_asked_by_test(sys._getframe(1))):
            return original(value, *args, **kwargs)
        try:
            found = resolved(value)
        except NoStudentError:
            return original(value, *args, **kwargs)
        if not issubclass(type(found), _HANDLES):
            return original(found, *args, **kwargs)
        answer = peer_of(found._grader_owner if type(found) is Method else found).ask("inspect", found, name)
        if name == "fields":
            return tuple(_field(*each) for each in answer)
        return _signature(*answer) if name == "signature" else answer

    return look


def _field(name: str, annotation: object, default: dict[str, Any]) -> object:
    field = dataclasses.field(default=default.get("default", dataclasses.MISSING))
    field.name, field.type = name, annotation
    return field


def _signature(
    parameters: list[tuple[str, Any, dict[str, Any]]], returned: dict[str, Any]
) -> inspect.Signature:
    return inspect.Signature(
        [inspect.Parameter(name, kind, **rest) for name, kind, rest in parameters], **returned
    )
