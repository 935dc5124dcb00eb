"""Values that both processes hold, kept alike as if they were one object.

A list, a dictionary, an array or a record crosses as a copy. If the student's code still holds it afterwards,
the two copies get a number. From then on it crosses as that number, and before each message the sender
compares its copy with what it was, and sends the changes. A fresh result, which only the test holds, costs
nothing. The parts of a shared value are shared too.
"""

import dataclasses
import sys
from collections.abc import Iterable
from typing import Any

from grader.sandbox.boundary.arguments import ArgumentChanges, overwrite, refusing_misfits
from grader.sandbox.boundary.outbound import Sender
from grader.sandbox.guest import changes
from grader.sandbox.guest.codecs import codec_of

ALLOWANCE = 1_000_000
"""How many entries one test may have compared, besides what each message and each new value adds."""
_PER_MESSAGE, _PER_VALUE = 200, 10
_ONE_HOLDER = 2


@dataclasses.dataclass(slots=True)
class _Link:
    value: Any
    before: Any
    argument: str = ""
    """The step at which the test passed it, if it began as the test's own."""
    results: set[str] = dataclasses.field(default_factory=set)
    """The names of the calls and attributes that have given it."""
    is_edited: bool = False
    is_expected: bool = True
    """False for an argument that the student has kept, and the model answer has not."""

    @property
    def steps(self) -> list[str]:
        return [f"{origin} later" for origin in ([self.argument] if self.argument else sorted(self.results))]

    @property
    def cost(self) -> int:
        if isinstance(self.before, bytes):
            return len(self.before) // 100 + (10_000 if codec_of(self.value) else 25)
        return len(self.before) + 25


class Sharing:
    """For one test."""

    def __init__(self, sender: Sender, arguments: ArgumentChanges) -> None:
        self._sender, self._arguments = sender, arguments
        self.is_on = self._is_announced = False
        self._links: dict[int, _Link] = {}
        self._arrived: list[_Link] = []
        self._given: dict[int, object] = {}
        self._dropped: list[int] = []
        self._gone: list[int] = []
        """Those that the student has let go. The reply that follows may still name them."""
        self._allowance = ALLOWANCE
        sender.preface = self._preface

    def receive(self, number: int, value: object) -> object:
        """For the decoder: the one object that stands for this number."""
        if number not in self._links:
            is_new = number < 0 and id(value) not in self._sender.linked and not self._sender.has(value)
            if not (self.is_on and is_new and self._arguments.can_change(value)):
                self._dropped.append(number)
                return value
            self._link(number, value)
        self._arrived.append(self._links[number])
        return self._links[number].value

    def came_from(self, name: str) -> None:
        """Says where the values of the last message came from."""
        while self._arrived:
            self._arrived.pop().results.add(name)

    def give(self, step: str, value: object) -> None:
        """Share a value of the test's that the next message holds."""
        if self.is_on and self._arguments.are_shown and self._arguments.allows(f"{step} kept"):
            self._give(value, step, set())

    def take_news(self, kept: list[Any], gone: list[Any]) -> None:
        self._gone += (number for number in gone if type(number) is int)
        for number in (number for number in kept if type(number) is int):
            step, _ = self._arguments.watched.get(number, ("", None))
            value = self._sender.exposed[number].value if step else None
            is_new = step and self.is_on and id(value) not in self._sender.linked
            if is_new and self._arguments.allows(f"{step} kept"):
                link = self._link(number, value)
                link.argument, link.is_expected = step, self._arguments.expects(f"{step} kept")
            else:
                self._dropped.append(number)

    def take_argument_changes(self, found: dict[Any, object]) -> None:
        self._arguments.take(found)
        for number in found:
            if (known := self._sender.linked.get(id(self._sender.exposed[number].value))) is not None:
                self._links[known].before = changes.content(self._links[known].value)
        self._inherit(_Link(None, None, self._arguments.watched[number][0]) for number in found)

    def take_changes(self, found: dict[Any, object]) -> None:
        """A change that the model answer does not make must never be what passes a test."""
        changed = {number: self._links[number] for number in found if number in self._links}
        self._inherit(changed.values())
        for number, link in changed.items():
            steps = [step for step in link.steps if self._arguments.expects(step)]
            self._arguments.saw_unexpected |= not steps
            if steps or not self._arguments.only_expected:
                with refusing_misfits():
                    overwrite(link.value, changes.edited(link.value, link.before, found[number]))
                self._allowance -= _PER_VALUE * link.cost
                link.before = changes.content(link.value)
                for step in steps:
                    self._arguments.check(step, link.value)
            else:
                refused = set(link.steps)
                self._drop([n for n, other in self._links.items() if refused.intersection(other.steps)])

    def is_edited(self) -> bool:
        """Whether the test has made a change that the student's process has yet to hear of."""
        return not all(changes.is_same(k.before, changes.content(k.value)) for k in self._links.values())

    def _preface(self) -> tuple[object, ...] | None:
        """What the student's process must know before the next message."""
        if not self.is_on or (self._is_announced and not self._links and not self._dropped):
            return None
        while self._gone:
            self._unlink(self._gone.pop())
        edits = {n: edit for n in list(self._links) if (edit := self._edit(self._links[n])) is not None}
        self._arrived.clear()
        self._let_go()
        if self._is_announced and not (edits or self._given or self._dropped):
            return None
        given, dropped = self._given, self._dropped
        self._is_announced, self._given, self._dropped = True, {}, []
        return given, edits, dropped

    def _edit(self, link: _Link) -> object:
        value, before, after = link.value, link.before, changes.content(link.value)
        self._allowance -= link.cost
        if changes.is_same(before, after):
            return None
        link.before, link.is_edited = after, True
        self._arguments.saw_unexpected |= not link.is_expected
        self._give(value, link.argument, link.results)
        return changes.edit(value, before, after)

    def _let_go(self) -> None:
        """Of what the test holds no more and, past the allowance, of all that it has not itself changed."""
        self._allowance += _PER_MESSAGE
        if self._allowance < 0:
            roots = [k.value for n, k in self._links.items() if k.is_edited or n in self._given]
            needed = set(map(id, self._arguments.parts(roots)))
            self._drop([n for n, link in self._links.items() if id(link.value) not in needed])
            self._allowance = 0
        for number in reversed(list(self._links)):  # a container arrives after its parts
            if sys.getrefcount(self._links[number].value) <= _ONE_HOLDER:
                self._drop([number])

    def _give(self, value: object, argument: str, results: set[str]) -> None:
        for part in self._arguments.parts(value):
            if id(part) in self._sender.linked or self._sender.is_handle(part):
                continue
            if (number := self._sender.number_of(part)) not in self._links:
                self._given[number] = part
                self._links[number] = _Link(part, changes.content(part), argument, set(results))
                self._allowance += _PER_VALUE * self._links[number].cost

    def _inherit(self, containers: Iterable[_Link]) -> None:
        """What a change has put into these has their origin."""
        new = [link for link in self._arrived if not link.steps]
        containers = list(containers) if new else []
        argument = max((link.argument for link in containers), default="")
        results = {name for link in containers for name in link.results}
        for link in new:
            link.argument, link.results = argument, set(results)
        self._arrived.clear()

    def _link(self, number: int, value: object) -> _Link:
        link = self._links[number] = _Link(value, changes.content(value))
        self._sender.linked[id(value)] = number
        self._allowance += _PER_VALUE * link.cost
        return link

    def _drop(self, numbers: list[int]) -> None:
        self._dropped += numbers
        for number in numbers:
            self._unlink(number)

    def _unlink(self, number: int) -> None:
        if link := self._links.pop(number, None):
            self._sender.linked.pop(id(link.value), None)
