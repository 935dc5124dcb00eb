"""Telling a helper from a spy by what it does when the model answer calls it."""

import functools
import inspect
from typing import Any

from grader.testing.case_digests import state_digest


class Probe:
    def __init__(self) -> None:
        self.not_helpers: set[str] = set()
        """The assigned functions that were never called, or that kept a record of the call."""

    def around(self, name: str, function: Any) -> object:
        if inspect.isclass(function):
            return function
        self.not_helpers.add(name)
        is_first = True

        @functools.wraps(function)
        def probed(*args: object, **kwargs: object) -> object:
            nonlocal is_first
            if not is_first:
                return function(*args, **kwargs)
            is_first = False
            before = state_digest(function)
            result = function(*args, **kwargs)
            if state_digest(function) == before:
                self.not_helpers.discard(name)
            return result

        return probed
