"""A way for a test to end an endless loop early."""

from collections.abc import Callable
from typing import Generic, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class CallLimit(Generic[P, T]):
    """`function`, until it has been called `limit` times. Further calls raise RuntimeError(message).

    Students have this class, so one that a test passes to their code counts in their process. That is fast,
    but they can get round it: use it to save time, and never to enforce a rule.
    """

    def __init__(self, function: Callable[P, T], limit: int, message: str) -> None:
        self._function, self._calls_left, self._message = function, limit, message

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> T:
        if self._calls_left <= 0:
            raise RuntimeError(self._message)
        self._calls_left -= 1
        return self._function(*args, **kwargs)
