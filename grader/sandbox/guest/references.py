"""The names that compiled code reads, such as `np` and `np.sort`, and what they mean in a running frame."""

import contextlib
import dis
import inspect
import types
from typing import NamedTuple

from grader.sandbox.guest.routines import UNKNOWN, attribute

_READS_GLOBAL = ("LOAD_GLOBAL", "LOAD_NAME")
_READS_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD")


class Reference(NamedTuple):
    names: tuple[str, ...]
    """A variable, then each attribute that is taken of it."""
    is_local: bool
    is_imported: bool
    """By this code itself."""
    line: int
    column: int

    def value_in(self, frame: types.FrameType, is_running: bool) -> object:
        """Only a reference that is about to run may make a package import a part of itself."""
        variable, *path = self.names
        is_function = frame.f_code.co_flags & inspect.CO_OPTIMIZED
        scopes = [frame.f_locals] if self.is_local or not is_function else []
        scopes += [] if self.is_local else [frame.f_globals, frame.f_builtins]
        value = next((scope[variable] for scope in scopes if variable in scope), UNKNOWN)
        for name in path:
            owner, value = value, attribute(value, name)
            if value is UNKNOWN and is_running and issubclass(type(owner), types.ModuleType):
                with contextlib.suppress(Exception):  # the student's own line is about to raise it
                    value = getattr(owner, name)
        return value


_known: dict[int, tuple[types.CodeType, dict[int, Reference]]] = {}
"""Each test asks anew. The code is kept, so that its id stays its own."""


def references(code: types.CodeType) -> dict[int, Reference]:
    """By the offset at which a tracer hears of the instruction that completes each."""
    if id(code) not in _known:
        _known[id(code)] = code, _read(code)
    return _known[id(code)][1]


def _read(code: types.CodeType) -> dict[int, Reference]:
    found: dict[int, Reference] = {}
    imported: set[str] = set()
    latest: Reference | None = None
    previous, start = "", None
    for instruction in dis.get_instructions(code):
        operation, argument = instruction.opname, instruction.argval
        start = instruction.offset if start is None else start
        if operation == "EXTENDED_ARG":
            continue
        at = instruction.positions or dis.Positions()
        line, column = at.lineno or 0, at.col_offset or 0
        if operation in _READS_GLOBAL or "LOAD_FAST" in operation or operation == "LOAD_DEREF":
            # From Python 3.13, one instruction may handle two variables.
            name = argument if isinstance(argument, str) else argument[-1]
            latest = Reference((name,), operation not in _READS_GLOBAL, name in imported, line, column)
        elif latest and operation in _READS_ATTRIBUTE:
            latest = latest._replace(names=(*latest.names, argument), line=line, column=column)
        else:
            latest = None
        if operation.startswith("STORE_") and previous.startswith("IMPORT_"):
            imported.add(argument if isinstance(argument, str) else argument[0])
        if latest:
            found[start] = latest
        previous, start = operation, None
    return found
