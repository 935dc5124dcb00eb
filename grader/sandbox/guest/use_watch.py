"""Sees the student's own code use a forbidden routine, during one test. It changes nothing that runs.

A tracer looks up the names of each of their functions at its first call, and follows the function step by
step only while a name in it may be forbidden and has yet to run. Waiting for calls would not do: Python
reports none for `key=sorted`, and would blame the student for those that a compiled library makes. A
profiler is added only for methods, since no name says whose method `rows[0].sort` is.
"""

import dis
import functools
import itertools
import sys
import threading
import types
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Any

from grader.sandbox.guest.references import Reference, references
from grader.sandbox.guest.routines import UNKNOWN, Routine, forbidden_routines, underlying

FORBID, SPARE, REPORT = "forbid", "spare", "report uses"
Tracer = Callable[[types.FrameType, str, Any], Any]
Uses = dict[tuple[str, str, int, int], object]
"""The routine of each use, by its entry, file, line and column."""
Computed = dict[tuple[str, int], tuple[object, Uses]]
"""The top-level variables that a forbidden routine has helped to compute, by name and by the value's id."""


class UseWatch:
    def __init__(
        self, module: types.ModuleType, value_of: Callable[[str], object], computed: Computed
    ) -> None:
        self._module, self._value_of, self._computed = module, value_of, computed
        self._entries: tuple[str, ...] = ()

    def perform(self, perform: Callable[..., object], request: tuple[Any, ...]) -> object:
        """Answer a request about the watch, or have `perform` answer another while it is watched."""
        if operation := _OPERATIONS.get(request[0]):
            return (operation(self, *request[2:]),)
        return self.call(functools.partial(perform, *request[:2]), request[2:], {})

    def call(
        self, function: Callable[..., object], args: tuple[object, ...], kwargs: dict[str, object]
    ) -> object:
        """With the test's arguments, and watched if the question forbids anything."""
        if not self._entries:
            return function(*args, **kwargs)
        self._passed |= {id(underlying(value)) for value in _callables((args, kwargs))}
        tracer, profiler = sys.gettrace(), sys.getprofile()
        sys._getframe().f_trace_opcodes = True  # Python 3.12 reports no instruction unless told beforehand
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)
        try:
            return function(*args, **kwargs)
        finally:
            sys.settrace(tracer)
            sys.setprofile(profiler)
            threading.settrace(tracer)

    def _begin(self, entries: tuple[str, ...], folder: str, given: list[str]) -> None:
        self._entries = entries
        self._is_own_file = functools.partial(_is_own_file, folder, tuple(given))
        self._module_count = 0
        self._followers: dict[int, tuple[types.CodeType, Tracer | None, bool]] = {}
        """By the id of each code that has run: itself, its tracer, and whether it needs the profiler."""
        self._passed: set[int] = set()
        """The routines that the test itself has handed over."""
        self._spared: set[str] = set()
        self._uses: Uses = {}

    def uses_in(self, function: Callable[[], object]) -> tuple[object, Uses]:
        """What it returns, and its uses, whether or not they have run before."""
        outer, self._uses, self._followers = self._uses, {}, {}
        try:
            return self.call(function, (), {}), self._uses
        finally:
            self._uses = outer

    def _spare(self, name: str) -> None:
        """A helper that the test offers to lend counts as the test's, even if the student keeps theirs."""
        helper, name = self._value_of(name), name.rpartition(".")[2]
        self._spared |= {name, getattr(helper, "__qualname__", name)}
        self._passed.add(id(underlying(helper)))

    def _report(self, asked: list[str]) -> tuple[list[tuple[str, str, int, int]], list[tuple[str, str]]]:
        """Each use as (entry, file, line, column), and as (entry, name) each answer that is a mere alias."""
        found = {name: self._forbidden(self._value_of(name), name.rpartition(".")[2]) for name in asked}
        for name in asked:
            self._note_computed(name.rpartition(".")[2], self._value_of(name), None)
        return list(self._uses), [(routine.entry, name) for name, routine in found.items() if routine]

    def _on_call(self, frame: types.FrameType, event: str, argument: object) -> Tracer | None:
        try:
            _, follower, needs_profiler = self._followers[id(frame.f_code)]
        except KeyError:
            _, follower, needs_profiler = self._followers[id(frame.f_code)] = self._first_call(frame)
        if needs_profiler and not sys.getprofile():
            sys.setprofile(self._on_method)
        return follower

    def _first_call(self, frame: types.FrameType) -> tuple[types.CodeType, Tracer | None, bool]:
        code = frame.f_code
        if not self._is_own(frame):
            return code, None, False
        self._refresh()
        pending = {offset: each for offset, each in references(code).items() if self._is_suspect(each, frame)}
        follower = self._follower(code, pending) if pending else None
        return code, follower, not self._methods.isdisjoint(code.co_names)

    def _is_suspect(self, reference: Reference, frame: types.FrameType) -> bool:
        if reference.is_imported or (len(reference.names) > 1 and reference.names[-1] in self._names):
            return True
        value = reference.value_in(frame, is_running=False)
        if not reference.is_local and (reference.names[-1], id(value)) in self._computed:
            return True
        # Whatever a local variable is set to later comes from some other reference.
        return not reference.is_local if value is UNKNOWN else id(underlying(value)) in self._routines

    def _follower(self, code: types.CodeType, pending: dict[int, Reference]) -> Tracer:
        lines = {reference.line for reference in pending.values()}

        def follow(frame: types.FrameType, event: str, argument: object) -> Tracer | None:
            if event == "line":
                frame.f_trace_opcodes = frame.f_lineno in lines
            reference = pending.get(frame.f_lasti) if event in ("line", "opcode") else None
            if reference and self._settles(reference, frame):
                pending.pop(frame.f_lasti, None)
                lines.intersection_update([each.line for each in list(pending.values())])
                if not pending:
                    self._followers[id(code)] = code, None, self._followers[id(code)][2]
                    frame.f_trace_opcodes = frame.f_trace_lines = False
            return follow

        return follow

    def _settles(self, reference: Reference, frame: types.FrameType) -> bool:
        """Judge a reference that is about to run. False if it must be judged again the next time."""
        name, value = reference.names[-1], reference.value_in(frame, is_running=True)
        routine = self._forbidden(value, name)
        if not self._methods.isdisjoint(frame.f_code.co_names):  # its class may have been imported just now
            sys.setprofile(self._on_method)
        if routine:
            return self._note(routine, frame, reference.line, reference.column)
        return self._note_computed(name, value, frame)

    def _note_computed(self, name: str, value: object, frame: types.FrameType | None) -> bool:
        """A variable is being read. False if a spared helper is running."""
        _, uses = self._computed.get((name, id(value)), (None, {}))
        if not uses or self._is_spared(frame) or name in self._spared:
            return not uses
        self._refresh()
        # A mere alias of the routine is judged where it is used.
        for (_, file, line, column), used in (
            () if id(underlying(value)) in map(id, uses.values()) else uses.items()
        ):
            if routine := self._routines.get(id(used)):
                self._uses[routine.entry, file, line, column] = used
        return True

    def _on_method(self, frame: types.FrameType, event: str, called: Any) -> None:
        caller: types.FrameType | None = frame
        if event == "c_call" and called.__name__ in self._methods:
            routine = self._routines.get(id(underlying(called)))
        elif event == "call" and (routine := self._bodies.get(id(frame.f_code))):
            for _ in _layers(routine.value):
                caller = caller and caller.f_back
        else:
            return
        if routine and caller and routine.name in caller.f_code.co_names and self._is_own(caller):
            at = dis.Positions(
                *next(itertools.islice(caller.f_code.co_positions(), caller.f_lasti // 2, None))
            )
            self._note(routine, caller, at.lineno or 0, at.col_offset or 0)

    def _forbidden(self, value: object, name: str) -> Routine | None:
        """What the test has handed over counts only where the student calls it by its own name."""
        self._refresh()
        routine = self._routines.get(id(underlying(value)))
        return (
            routine if routine and (id(routine.value) not in self._passed or name == routine.name) else None
        )

    def _note(self, routine: Routine, frame: types.FrameType, line: int, column: int) -> bool:
        """False if a spared helper is running."""
        if self._is_spared(frame):
            return False
        self._uses[routine.entry, frame.f_code.co_filename, line, column] = routine.value
        return True

    def _is_spared(self, caller: types.FrameType | None) -> bool:
        while caller and self._spared:
            if caller.f_code.co_qualname.partition(".")[0] in self._spared and self._is_own(caller):
                return True
            caller = caller.f_back
        return False

    def _refresh(self) -> None:
        if self._module_count != len(sys.modules):
            self._routines = forbidden_routines(self._entries, self._is_own_file)
            methods = [routine for routine in self._routines.values() if routine.is_method]
            self._names = {routine.name for routine in self._routines.values()}
            self._methods = {routine.name for routine in methods}
            self._bodies = {id(code): routine for routine in methods for code in _layers(routine.value)[-1:]}
            self._module_count = len(sys.modules)

    def _is_own(self, frame: types.FrameType) -> bool:
        return frame.f_globals is vars(self._module) or self._is_own_file(frame.f_code.co_filename)


_OPERATIONS: dict[str, Callable[..., object]] = {
    FORBID: UseWatch._begin,
    SPARE: UseWatch._spare,
    REPORT: UseWatch._report,
}


@functools.cache
def _is_own_file(folder: str, given: tuple[str, ...], file: str) -> bool:
    path = PurePath(file)
    return path.is_relative_to(folder) and all(path != PurePath(folder, name) for name in given)


def _layers(function: object) -> list[types.CodeType]:
    """The code of each decorator around a function, then its own."""
    if type(function) is not types.FunctionType:
        return []
    return [function.__code__, *_layers(getattr(function, "__wrapped__", None))]


def _callables(arguments: object) -> Iterator[object]:
    queue, seen = [arguments], set()
    for value in queue:
        if type(value) in (tuple, list, dict):
            if id(value) not in seen:
                seen.add(id(value))
                queue += value.values() if type(value) is dict else value  # type: ignore[arg-type]
        elif callable(value):
            yield value
