"""The student's side of shared values. `grader.sandbox.boundary.sharing` explains the mechanism."""

import io
import pickle
import sys
from typing import Any

import numpy as np

from grader.sandbox.guest import changes, wire
from grader.sandbox.guest.encode import Encoder
from grader.sandbox.guest.handles import Handle


class Links:
    """For one test."""

    def __init__(self) -> None:
        self.is_on = False
        self.is_loose = False
        """Whether a change could not be followed, so that all values must become copies."""
        self._values: dict[int, Any] = {}
        """By id. This is the only hold on each, so its reference count tells if the student has one."""
        self._numbers: dict[int, int] = {}
        self._ids: dict[int, int] = {}
        self._before: dict[int, Any] = {}
        self._arguments: dict[int, int] = {}
        """The numbers of the last call's arguments, until it is known whether the student has kept them."""
        self._kept: list[int] = []
        self._dropped: list[int] = []
        self._count = 0

    def loads(self, data: bytes) -> Any:
        if not self._ids:
            return pickle.loads(data)
        return _Unpickler(data, self).load()

    def value(self, number: int) -> Any:
        return self._values[self._ids[number]]

    def apply(self, given: dict[int, object], edits: dict[int, Any], dropped: list[int]) -> None:
        """Take in what the test has done since its last message."""
        self.is_on = True
        for number, value in given.items():
            self._link(value, number)
        for number, edit in edits.items():
            value, key = self.value(number), self._ids[number]
            _edit(value, self._before[key], edit)
            self._before[key] = changes.content(value)
        for number in self._ids.keys() & dropped:
            self._unlink(self._ids[number])

    def after_call(self, arguments: dict[int, object]) -> None:
        """Their changes have been sent already."""
        for number, value in arguments.items() if self.is_on else ():
            if id(value) in self._numbers:
                self._before[id(value)] = changes.content(value)
            elif not isinstance(value, Handle):
                self._values[id(value)], self._arguments[id(value)] = value, number

    def changed(self) -> dict[int, object]:
        found = {}
        for key, before in self._before.items():
            if not changes.is_same(before, after := changes.content(self._values[key])):
                found[self._numbers[key]] = changes.edit(self._values[key], before, after)
                self._before[key] = after
        return found

    def mark(self, encoder: Encoder, adds: bool, settles: bool) -> None:
        """Number the parts of a message that the student's code still holds, now that it has been encoded.

        `adds`: new values may become shared. `settles`: no message follows that could name an argument.
        """
        self.is_loose |= encoder.has_loose_copy
        nodes = encoder.hand_over(self._values)
        if settles and not self._numbers and self._is_all_fresh():
            self._arguments.clear()
            self.is_loose = False
            return
        if self.is_loose:  # such a copy would go stale inside a shared value
            if settles:
                self._drop_all()
            return
        for key in nodes.keys() & self._numbers.keys():
            _wrap(nodes.pop(key), self._numbers[key])
        for key in () if adds else nodes:
            self._values.pop(key, None)
        self._release(list(self._values if settles else nodes))
        for key in [key for key in self._values if key not in self._numbers]:
            if key in nodes and key not in self._arguments:
                self._count += 1
                _wrap(nodes[key], self._link(self._values[key], -self._count))
            elif settles:
                self._kept.append(self._link(self._values[key], self._arguments[key]))
        if settles:
            self._arguments.clear()

    def news(self) -> tuple[list[int], list[int]] | None:
        """The arguments that the student has kept, and the shared values that they hold no more."""
        if not (self._kept or self._dropped):
            return None
        news, self._kept, self._dropped = (self._kept, self._dropped), [], []
        return news

    def _drop_all(self) -> None:
        self._dropped += self._ids
        self.is_loose = False
        for each in (self._values, self._numbers, self._ids, self._before, self._arguments):
            each.clear()

    def _is_all_fresh(self) -> bool:
        """Lets go of what only this object holds, which after an ordinary call is everything."""
        values = self._values
        for key in list(values):
            if sys.getrefcount(values[key]) > _ONE_HOLDER or self._views_held_array(key):
                return False
            del values[key]
        return True

    def _release(self, keys: list[int]) -> None:
        """Letting go of a container may leave its parts without a holder in turn."""
        held = [key for key in keys if not self._lets_go(key)]
        if held and len(held) < len(keys):
            self._release(held)

    def _lets_go(self, key: int) -> bool:
        if sys.getrefcount(self._values[key]) > _ONE_HOLDER or self._views_held_array(key):
            return False
        if key in self._numbers:
            self._dropped.append(self._numbers[key])
            self._unlink(key)
        else:
            del self._values[key]
        return True

    def _views_held_array(self, key: int) -> bool:
        view = self._values[key]
        is_view = type(view) is np.ndarray and type(view.base) is np.ndarray
        return is_view and sys.getrefcount(view.base) > _ONE_HOLDER

    def _link(self, value: object, number: int) -> int:
        key = id(value)
        self._values[key], self._numbers[key], self._ids[number] = value, number, key
        self._before[key] = changes.content(value)
        return number

    def _unlink(self, key: int) -> None:
        del self._ids[self._numbers.pop(key)], self._before[key], self._values[key]


_ONE_HOLDER = 2
"""`getrefcount` counts its own argument too."""


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, links: Links) -> None:
        super().__init__(io.BytesIO(data))
        self._links = links

    def persistent_load(self, number: int) -> object:
        return self._links.value(number)


def _wrap(node: list[Any], number: int) -> None:
    node[:] = wire.LINKED, number, list(node)


def _edit(value: Any, before: list[object], edit: Any) -> None:
    if not changes.is_updatable(value):
        for name, part in edit.items():
            object.__setattr__(value, name, part)
    else:
        changes.refill(value, changes.edited(value, before, edit))
