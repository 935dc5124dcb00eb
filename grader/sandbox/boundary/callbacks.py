"""Student code at work on the test's own functions and objects, through their handles."""

import inspect
from collections.abc import Callable
from typing import Any
from unittest.mock import NonCallableMock

from grader.sandbox.boundary.outbound import Exposed


def perform(
    exposed: Exposed,
    name: str,
    args: tuple[Any, ...],
    kwargs: dict[str, object],
    permits: Callable[[str], bool],
) -> object:
    value, methods, attributes = exposed
    if name in attributes:
        return getattr(value, name)
    if name not in methods or name == "__get__":
        raise AttributeError(name)
    if name == "__getattr__":
        return getattr(value, _public(value, args[0]))
    if name == "__setattr__":
        # It could otherwise rewrite a spy's records. A refused attribute stays on the student's handle.
        if is_permitted := permits(f"sets {type(value).__name__}.{_public(value, args[0])}"):
            setattr(value, *args)
        return is_permitted
    return (value if name == "__call__" else getattr(value, name))(*args, **kwargs)


def takes(function: Any, args: tuple[object, ...], kwargs: dict[str, object]) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except (TypeError, ValueError):
        return False
    return True


def _public(owner: object, name: object) -> str:
    """Neither a private name, nor one by which a Mock is set up or questioned."""
    is_controls = isinstance(owner, NonCallableMock) and (
        name == "method_calls" or name in dir(NonCallableMock)
    )
    if type(name) is not str or name.startswith("_") or is_controls or "attr" in name.split("_"):
        raise AttributeError(f"{type(owner).__name__!r} object has no attribute {name!r}")
    return name
