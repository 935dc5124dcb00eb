"""What tests and `mistakes.py` use to say what they mean."""

import copy
import functools
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class InPlace:
    def __init__(self, value: object) -> None:
        self.value = value


def inplace(value: object) -> InPlace:
    """Mark an argument that the student updates in place: the changes are copied back into `value`."""
    return InPlace(value)


def lend(student: object, /, **helpers: object) -> None:
    """Until this test ends, replace each of these helpers of the student's that has failed its own tests."""
    for name, helper in helpers.items():
        getattr(type(student), "_lend", setattr)(student, name, helper)


def mistake(question: str, *, replaces: str, hint: str) -> Callable[[T], T]:
    """Mark a plausible wrong version of one definition in the model answer.

    The grader reads the mark from the source of `mistakes.py`, so the arguments are literals.
    """
    return lambda definition: definition


class once(Generic[P, T]):
    """Compute an expected value once per batch for each set of arguments, and hand out copies."""

    # The test runner puts its cache here, which also keeps the time off the student's clock.
    recall: Callable[[Any, Callable[[], object]], object] = staticmethod(
        lambda key, compute: copy.deepcopy(compute())
    )

    def __init__(self, function: Callable[P, T]) -> None:
        self._function = function
        functools.update_wrapper(self, function)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> T:
        key = (self._function, args, kwargs)
        return once.recall(key, lambda: self._function(*args, **kwargs))  # type: ignore[return-value]
