"""Copying a student's changes back into the test's own arguments."""

import collections
import contextlib
import enum
import types
from collections.abc import Callable, Iterator
from typing import Any

from grader.sandbox.boundary.inbound import BadMessage
from grader.sandbox.boundary.kind_check import KindCheck
from grader.sandbox.boundary.kinds import KindLearner
from grader.sandbox.boundary.outbound import Sender
from grader.sandbox.boundary.proxies import Copied, Remote
from grader.sandbox.guest.autograd import is_tracked
from grader.sandbox.guest.changes import is_updatable, refill

_ATOMS = frozenset({type(None), bool, int, float, str, bytes})


class ArgumentChanges:
    """One test's arguments, as far as the student's changes to them are to show."""

    def __init__(
        self, sender: Sender, is_provided: Callable[[str], bool], kinds: Callable[[], KindLearner | KindCheck]
    ) -> None:
        self._sender, self._is_provided, self._kinds = sender, is_provided, kinds
        self.are_shown = False
        self.only_expected = False
        self.has_unexpected = False
        """Whether something has changed that the model answer leaves alone."""
        self.watched: dict[int, tuple[str, object]] = {}
        """By the number of each part: the step of the argument that it belongs to, and that argument."""

    @contextlib.contextmanager
    def during(
        self,
        name: str,
        args: tuple[object, ...],
        kwargs: dict[str, object],
        on_unwatched: Callable[[str, object], None],
    ) -> Iterator[dict[int, object]]:
        """Around one call. Gives the parts to watch, by number."""
        outer, self.watched = self.watched, {}
        for key, argument in (*enumerate(args), *kwargs.items()) if self.are_shown else ():
            step = f"{name} changes {key}"
            if not self.only_expected or self.expects(step):
                self.watched |= {
                    self._sender.number_of(part): (step, argument) for part in self.parts(argument)
                }
            else:
                on_unwatched(step, argument)
        try:
            yield {number: self._sender.exposed[number].value for number in self.watched}
        finally:
            self.watched = outer

    def take(self, changes: dict[Any, object]) -> None:
        if not changes.keys() <= self.watched.keys():
            raise BadMessage("it is malformed")
        for number, content in changes.items():
            with refusing_misfits():
                overwrite(self._sender.exposed[number].value, content)
        for step, argument in dict(self.watched[number] for number in changes).items():
            self.has_unexpected |= not self.expects(step)
            self.check(step, argument)

    def expects(self, step: str) -> bool:
        """Whether the model answer does this too."""
        return self._kinds().permits(step)

    def allows(self, step: str) -> bool:
        return self.expects(step) or not self.only_expected

    def check(self, step: str, changed: object) -> None:
        self._kinds().on_argument(step, changed, loosely=False)

    def shows_training(self) -> bool:
        """Asked when the student has changed the entries of the test's parameters."""
        is_expected = self.expects("changes parameters")
        self.has_unexpected |= not is_expected
        return is_expected or not self.only_expected

    def can_change(self, value: object) -> bool:
        is_changeable = is_updatable(value) or self._is_copied_object(value)
        return is_changeable and not is_tracked(value) and not issubclass(type(value), tuple)

    def parts(self, argument: object) -> list[Any]:
        """All that can change, the argument itself included, each once."""
        found: dict[int, Any] = {}
        queue = [argument]
        for value in queue:
            if type(value) in _ATOMS or id(value) in found or is_tracked(value):
                continue
            if issubclass(type(value), dict | list | tuple | collections.deque):
                queue += value.values() if isinstance(value, dict) else value  # type: ignore[arg-type]
            elif self._is_copied_object(value):
                queue += (part for name, part in vars(value).items() if not name.startswith("_grader_"))
            elif not is_updatable(value):
                continue
            found[id(value)] = value
        return [value for value in found.values() if not isinstance(value, tuple)]

    def _is_copied_object(self, value: object) -> bool:
        kind = type(value)
        if issubclass(kind, Remote | type | enum.Enum) or not kind.__dictoffset__:
            return False
        return issubclass(kind, Copied | types.SimpleNamespace) or self._is_provided(kind.__module__)


def overwrite(original: Any, new: Any) -> None:
    if is_updatable(original):
        refill(original, new)
        return
    for name, value in dict.items(new):  # the attributes that were set on an object
        if isinstance(original, Copied) and name.startswith("_"):
            original._grader_private[name] = value
        # A name of its class's could replace a method that the test calls.
        elif not name.startswith(("__", "_grader_")) and (
            name in vars(original) or not hasattr(type(original), name)
        ):
            vars(original)[name] = value


@contextlib.contextmanager
def refusing_misfits() -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, IndexError, AssertionError, AttributeError):
        raise BadMessage("it changes an argument's type or shape") from None
