"""The names that a test cell sees: its own, the test file's, and the variables of the student's notebook."""

import builtins
import contextlib
import copy
import pickle
import types
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from grader.sandbox.boundary.arguments import is_updatable
from grader.sandbox.boundary.kinds import is_proxy
from grader.sandbox.guest.changes import Changes
from grader.sandbox.guest.codecs import copy_of
from grader.sandbox.guest.shell import display
from grader.testing.student_module import Access

_ABSENT: Any = object()


class _Copy(NamedTuple):
    """A variable of the student's, as it was read."""

    value: object
    changes: Changes | None
    requests: int
    """How many had been made by then."""


class Variables:
    """The student's, during one test. A value is a copy, so what the test changes in it is sent back."""

    def __init__(self, access: Access) -> None:
        self._access, self._conversation = access, access.conversation
        self._copies: dict[str, _Copy] = {}
        self._requests, self._is_ours = 0, False
        self._conversation.before_request.append(self._before_request)

    def read(self, name: str) -> Any:
        """Raises AttributeError if the notebook has no such name."""
        known = self._copies.get(name)
        if known and known.requests != self._requests:
            self._send_change(name)
        if name not in self._copies or self._copies[name].requests != self._requests:
            with self._bookkeeping():
                value = self._access.look_up(name, by_import=True)
            is_blank = is_proxy(value) and type(value).__name__ == "ellipsis"  # otter's prompt
            self._note(name, ... if is_blank else value)
        return self._copies[name].value

    def has(self, name: str) -> bool:
        try:
            self.read(name)
        except AttributeError:
            return False
        return True

    def write(self, name: str, value: object) -> None:
        with self._bookkeeping():
            setattr(self._conversation.module, name, value)
        self._note(name, value)

    def delete(self, name: str) -> None:
        self.read(name)
        for _ in range(2):  # if a test has set it, the first only brings back what was there before
            with self._bookkeeping(), contextlib.suppress(AttributeError):
                delattr(self._conversation.module, name)
        del self._copies[name]

    def send_changes(self) -> None:
        for name in list(self._copies):
            self._send_change(name)

    def _send_change(self, name: str) -> None:
        value, changes, _ = self._copies[name]
        if changes and changes.found():
            self.write(name, value)

    def _note(self, name: str, value: object) -> None:
        containers = _containers_in(value)
        self._copies[name] = _Copy(value, Changes(containers) if containers else None, self._requests)

    def _before_request(self) -> None:
        if not self._is_ours:
            self.send_changes()
            self._requests += 1

    @contextlib.contextmanager
    def _bookkeeping(self) -> Iterator[None]:
        """This runs none of the student's code, and goes on after a stub has failed the test."""
        conversation, was_ours = self._conversation, self._is_ours
        failure = None if conversation.spent else conversation.failure
        self._is_ours = True
        if failure:
            conversation.failure = None
        try:
            yield
        finally:
            self._is_ours, conversation.failure = was_ours, failure or conversation.failure


def _containers_in(value: object) -> dict[int, object]:
    found: dict[int, object] = {}
    values: list[Any] = [value]
    for each in values:
        if type(each) in (int, float, str) or is_proxy(each) or id(each) in found:
            continue
        if is_updatable(each):
            found[id(each)] = each
        if isinstance(each, dict | list | tuple):
            values += each.values() if isinstance(each, dict) else each
    return found


def _apart(value: object) -> object:
    """A copy whose data changes on its own. Functions and the student's objects in it stay themselves."""
    copies: dict[int, object] = {}
    seen, values = set(), [value]
    for each in values:
        if id(each) in seen:
            continue
        seen.add(id(each))
        if is_proxy(each):
            copies[id(each)] = each
        elif isinstance(each, dict):
            values += (*each, *each.values())
        elif isinstance(each, list | tuple):
            values += each
        else:
            copies[id(each)] = copy_of(each) if is_updatable(each) else each
    return copy.deepcopy(value, copies)


class Names(dict[str, Any]):
    """The globals of one file's test cells. As a dictionary it holds those that the cells have set."""

    variables: Variables

    def __init__(self, module: types.ModuleType) -> None:
        self._theirs = set(getattr(module, "VARIABLES", ()))
        self._watched = set(getattr(module, "GLOBALS", ()))
        self._shown = set(getattr(module, "SHOWN", ()))
        self._own = set(getattr(module, "OWN", ()))
        self._set: dict[str, object] = {}
        """What the notebook is to get when this cell ends."""
        self._kept: dict[str, object] = {}
        """What hidden lines have set under the names of the student's variables."""
        self._is_hidden = False
        """Whether the statement that is running has hidden lines."""
        self.given: dict[str, Any] = {"display": display}
        self.is_isolated = False
        """Whether what is set stays out of the notebook."""
        super().__init__(__name__="__main__", __builtins__=_Builtins(self))

    def __missing__(self, name: str) -> Any:
        if name not in self._theirs:
            if name in self.given:
                return self.given[name]
            if hasattr(builtins, name):
                return getattr(builtins, name)
        if name not in self._own:
            with contextlib.suppress(AttributeError):
                # If the student is to import a library, they must have, but the test uses its own import.
                value, own = self.variables.read(name), self.given.get(name)
                return own if isinstance(own, types.ModuleType) else value
        if hasattr(builtins, name):
            return getattr(builtins, name)
        error = NameError(f"name {name!r} is not defined")
        error.undefined = name  # type: ignore[attr-defined]
        raise error

    def __setitem__(self, name: str, value: object) -> None:
        if self.is_isolated:
            super().__setitem__(name, value)
        elif name in self._watched and name in self._theirs:
            self.variables.write(name, value)
        else:
            super().__setitem__(name, value)
            if name in self._watched or not self._is_hidden:
                self._set[name] = value
                self._kept.pop(name, None)
            elif name in self._theirs:
                self._kept[name] = value
            if name in self._watched:
                self.variables.write(name, value)

    def __delitem__(self, name: str) -> None:
        own = self.pop(name, _ABSENT)
        self._kept.pop(name, None)
        if self.is_isolated or (own is not _ABSENT and name not in self._watched):
            return
        try:
            self.variables.delete(name)
        except AttributeError:
            raise KeyError(name) from None

    def __contains__(self, name: Any) -> bool:
        may_be_theirs = isinstance(name, str) and name not in self._own
        return super().__contains__(name) or (may_be_theirs and self.variables.has(name))

    def get(self, name: str, default: Any = None) -> Any:
        if name not in self:
            return default
        return self[name]

    def keys(self) -> Any:
        return dict.fromkeys([*super().keys(), *filter(self.variables.has, sorted(self._theirs))]).keys()

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def inherit(self, names: Iterable[str]) -> None:
        self.update({name: self._kept[name] for name in names if name in self._kept})

    def begin_statement(self, is_hidden: bool) -> None:
        """The notebook gets a test's own values before a hidden line can change them, as with `append`."""
        self._is_hidden = is_hidden
        if is_hidden:
            for name in sorted(self._set.keys() - self._theirs - self._watched):
                self._pass_on(name, self._set.pop(name))

    def end_cell(self) -> None:
        """The notebook's next cells get what this one's visible lines have set."""
        values, self._set = self._set, {}
        for name in sorted(values):
            self._pass_on(name, values[name])
        for name in self._kept:
            self.pop(name, None)
        self.variables.send_changes()

    def _pass_on(self, name: str, value: object) -> None:
        if super().__contains__(name) and (name in self._theirs or name in self._shown):
            with contextlib.suppress(TypeError, pickle.PicklingError):  # as a lock: it stays the test's
                is_shared = name in self._theirs or name in self._watched
                self.variables.write(name, value if is_shared else _apart(value))
                if name in self._theirs:
                    self.pop(name)

    @contextlib.contextmanager
    def isolated(self) -> Iterator[None]:
        before, self.is_isolated = dict(super().items()), True
        try:
            yield
        finally:
            self.is_isolated = False
            self.clear()
            self.update(before)


class _Builtins(dict[str, Any]):
    """A class's body reads the globals as a plain dictionary, and asks here for whatever it misses."""

    def __init__(self, names: Names) -> None:
        super().__init__({name: value for name, value in vars(builtins).items() if name.startswith("__")})
        self._names = names

    def __missing__(self, name: str) -> Any:
        return self._names[name]


def as_module(names: Names) -> object:
    """For `import __main__`, and `patch("__main__.f")`. What is set on it always reaches the notebook."""

    class Main:
        def __getattr__(self, name: str) -> Any:
            if name.startswith("__") or name not in names:
                raise AttributeError(name)
            return names[name]

        def __setattr__(self, name: str, value: object) -> None:
            names.pop(name, None)
            names.variables.write(name, value)

        def __delattr__(self, name: str) -> None:
            names.variables.delete(name)

        @property
        def __dict__(self) -> Names:  # type: ignore[override]
            return names

    return Main()
