"""Student code at work on the test's own functions and objects, through their handles."""

import dataclasses
import inspect
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from grader.sandbox.boundary.outbound import Exposed, is_mock

MAX_STEPS = 200
MAX_STEP_BYTES = 8192


@dataclasses.dataclass(slots=True)
class Step:
    """One call of the student's, for feedback."""

    owner: Any
    member: str
    args: tuple[object, ...]
    kwargs: dict[str, object]
    raw: tuple[bytes, bytes] | None
    """The call as it was sent. None if it was too large to keep, as its arguments then are."""
    result: Any = None
    has_returned: bool = False

    @property
    def function(self) -> object:
        return self.owner if self.member == "__call__" else getattr(self.owner, self.member)

    def returned(self, result: Any) -> None:
        """An environment may go on to change the very array that it gave as its state."""
        if type(result) is tuple and result and type(result[0]) is np.ndarray:
            result = (result[0].copy() if result[0].nbytes < MAX_STEP_BYTES else ..., *result[1:])
        is_large = type(result) is np.ndarray and result.nbytes >= MAX_STEP_BYTES
        self.result, self.has_returned = ... if is_large else result, True


def note(
    steps: list[Step], exposed: Exposed, name: str, args: Any, kwargs: Any, raw: tuple[bytes, bytes]
) -> Step | None:
    """Reading an attribute, taking a length and the like are no steps."""
    if len(steps) >= MAX_STEPS or name not in exposed.methods or (name[0] == "_" and name != "__call__"):
        return None
    if len(raw[0]) + len(raw[1]) < MAX_STEP_BYTES:
        steps.append(Step(exposed.value, name, args, kwargs, raw))
    else:
        steps.append(Step(exposed.value, name, (...,), {}, None))
    return steps[-1]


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
    is_controls = is_mock(type(owner)) and (
        name == "method_calls" or name in dir(sys.modules["unittest.mock"].NonCallableMock)
    )
    if type(name) is not str or name.startswith("_") or is_controls or "attr" in name.split("_"):
        raise AttributeError(f"{type(owner).__name__!r} object has no attribute {name!r}")
    return name
