"""How what goes wrong in the student's process is raised in the test."""

import builtins
from typing import NamedTuple

import pytest

from grader.verdicts import Verdict

Frames = list[tuple[str, int]]
"""File names and lines as the student's process reports them, innermost last. They may be lies."""


class Stopped(pytest.fail.Exception):  # type: ignore[name-defined]
    """Ends a test whatever it expects: `pytest.raises(Exception)` does not catch it."""

    def __init__(self, verdict: Verdict, kind: str, message: str = "", frames: Frames | None = None) -> None:
        super().__init__(message or kind)
        self.verdict, self.kind, self.message, self.frames = verdict, kind, message, frames or []


class Ended(Stopped):
    """The student's process has closed the channel. Its exit status will say why."""

    def __init__(self) -> None:
        super().__init__(Verdict.CRASHED, "it ended Python")


class StudentError(NamedTuple):
    """An exception as the student's process describes it."""

    kind: str
    """The nearest built-in type."""
    own_kind: str
    text: str
    frames: Frames

    @classmethod
    def parse(cls, description: object) -> "StudentError | None":
        match description:
            case (list(bases), str(own_kind), str(text), list(frames), *_):
                pairs = (frame for frame in frames[:100] if type(frame) is tuple and len(frame) == 2)
                places = [(file, line) for file, line in pairs if type(file) is str and type(line) is int]
                return cls(nearest_builtin(bases).__name__, own_kind[:100], text[:2000], places)
        return None

    def __str__(self) -> str:
        return f"{self.own_kind}: {self.text}" if self.text else self.own_kind

    def as_exception(
        self, rebuilt: BaseException | None, ends_iteration: bool, may_exit: bool
    ) -> BaseException:
        error: BaseException = getattr(builtins, self.kind)(self.text) if rebuilt is None else rebuilt
        # An interrupt would end the run, and a StopIteration would quietly end a test's `map`.
        is_raisable = isinstance(error, Exception) or (may_exit and isinstance(error, SystemExit))
        if not is_raisable or (isinstance(error, StopIteration) and not ends_iteration):
            error = RuntimeError(self.text)
        vars(error)["student_error"] = self
        return error


def nearest_builtin(names: list[object]) -> type[BaseException]:
    """The first of these that is a built-in exception and takes a message."""
    for name in names[:20]:
        kind = getattr(builtins, name, None) if isinstance(name, str) else None
        if isinstance(kind, type) and issubclass(kind, BaseException):
            needs_more = issubclass(kind, BaseExceptionGroup) or UnicodeError in kind.__bases__
            if not needs_more:
                return kind
    return Exception
