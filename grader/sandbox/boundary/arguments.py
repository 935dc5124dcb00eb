"""Copying a student's changes back into the test's own arguments."""

import collections
import contextlib
import enum
import types
from collections.abc import Callable, Iterator
from typing import Any

from grader.sandbox.boundary.inbound import BadMessage
from grader.sandbox.boundary.kind_check import ATOMS, KindCheck
from grader.sandbox.boundary.kinds import KindLearner
from grader.sandbox.boundary.outbound import Sender
from grader.sandbox.boundary.proxies import Copied, Remote
from grader.sandbox.guest.autograd import is_tracked
from grader.sandbox.guest.changes import content, is_same, is_updatable, refill


class ArgumentChanges:
    """One test's arguments, as far as the student's changes to them are to show."""

    def __init__(
        self, sender: Sender, is_provided: Callable[[str], bool], kinds: Callable[[], KindLearner | KindCheck]
    ) -> None:
        self._sender, self._is_provided, self._kinds = sender, is_provided, kinds
        self.are_shown = False
        self.only_expected = False
        self.saw_unexpected = False
        """Whether something has changed that the model answer leaves alone, or has no hold on."""
        self._returned: dict[int, tuple[object, object]] = {}
        """The arguments that came back though the model answer's did not, each with its content then."""
        self._fixed: list[set[int]] = []
        """The parts of each argument that may come back as itself, but whose changes must not show."""
        self.watched: dict[int, tuple[str, object]] = {}
        """By the number of each part: the step of the argument that it belongs to, and that argument."""

    @property
    def has_unexpected(self) -> bool:
        """Whether a pass may rest on a change. In `r = f(xs); xs.sort()`, the test itself may sort `r`."""
        returned = self._returned.values()
        return self.saw_unexpected or not all(is_same(before, content(part)) for part, before in returned)

    @contextlib.contextmanager
    def during(
        self,
        name: str,
        args: tuple[object, ...],
        kwargs: dict[str, object],
        on_unwatched: Callable[[str, object], None],
    ) -> Iterator[tuple[list[set[int]], dict[int, object]]]:
        """Around one call. Gives the numbers of the fixed parts, and all the parts to watch."""
        outer, self.watched, self._fixed = (self.watched, self._fixed), {}, []
        for key, argument in (*enumerate(args), *kwargs.items()):
            step = f"{name} changes {key}"
            if not self.only_expected or self.expects(step):
                numbers = self._numbers(argument)
                self.watched |= dict.fromkeys(numbers, (step, argument))
                self._fixed = [fixed.difference(numbers) for fixed in self._fixed]
                continue
            on_unwatched(step, argument)
            if self.expects(f"{step} returned"):
                self._fixed.append(set(self._numbers(argument)) - self.watched.keys())
                self.watched |= dict.fromkeys(self._fixed[-1], (step, argument))
        try:
            yield self._fixed, {number: self._sender.exposed[number].value for number in self.watched}
        finally:
            self.watched, self._fixed = outer

    def note_return(self, number: int) -> None:
        """A message of the student's refers to this object of the test's, or to a view of it."""
        step, argument = self.watched.get(number, ("", None))
        if step and number not in self._returned and not self.expects(f"{step} returned"):
            for part in self.parts(argument):
                self._returned.setdefault(self._sender.number_of(part), (part, content(part)))

    def take(self, changes: dict[Any, object]) -> None:
        if not changes.keys() <= self.watched.keys() or any(fixed & changes.keys() for fixed in self._fixed):
            raise BadMessage("it is malformed")
        for number, new in changes.items():
            with refusing_misfits():
                overwrite(self._sender.exposed[number].value, new)
        for step, argument in dict(self.watched[number] for number in changes).items():
            self.saw_unexpected |= not self.expects(step)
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
        self.saw_unexpected |= not is_expected
        return is_expected or not self.only_expected

    def can_change(self, value: object) -> bool:
        is_changeable = is_updatable(value) or self._is_copied_object(value)
        return is_changeable and not is_tracked(value) and not issubclass(type(value), tuple)

    def parts(self, argument: object) -> list[Any]:
        """All that can change, the argument itself included, each once."""
        found: dict[int, Any] = {}
        queue = [argument]
        for value in queue:
            if type(value) in ATOMS or id(value) in found or is_tracked(value):
                continue
            if issubclass(type(value), dict | list | tuple | collections.deque):
                queue += value.values() if isinstance(value, dict) else value  # type: ignore[arg-type]
            elif self._is_copied_object(value):
                queue += (part for name, part in vars(value).items() if not name.startswith("_grader_"))
            elif not is_updatable(value):
                continue
            found[id(value)] = value
        return [value for value in found.values() if not isinstance(value, tuple)]

    def _numbers(self, argument: object) -> list[int]:
        return [self._sender.number_of(part) for part in self.parts(argument)]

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
