"""Compiling a student's text, which runs nothing but can take Python minutes that cannot be interrupted."""

import __future__

import ast
import contextlib
import marshal
import subprocess
import sys
import time
import warnings
from types import CodeType

from grader.sandbox.guest.limits import set_limits
from grader.sandbox.guest.shell import compile_statement
from grader.sandbox.process.python import python_command

TRIAL_SECONDS = 2
ALL_TRIALS_SECONDS = 10
TOO_SLOW = "it takes too long to compile"
_SHORT = 30_000
_FEW = 5


class Compiler:
    """Compiles one answer. Whatever might take long is first tried in a process that can be ended."""

    def __init__(self) -> None:
        self._flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self._spent = 0.0

    def begin_file(self) -> None:
        """A `__future__` import holds for one file, or for all cells of a notebook."""
        self._flags &= ~__future__.annotations.compiler_flag

    def statements(self, text: str, first_line: int = 1) -> list[tuple[ast.stmt, CodeType]]:
        """Each top-level statement with its code. Raises SyntaxError, whatever keeps it from compiling."""
        # The time grows with the square of a statement's length, and doubles with each nested `finally`.
        if len(text) <= _SHORT and text.count("finally") <= _FEW:
            return self._compile(text, first_line)
        start = time.process_time()
        try:
            if self._spent >= ALL_TRIALS_SECONDS or not self._passes_trial(text):
                raise _refusal(TOO_SLOW)
            return self._compile(text, first_line)
        finally:
            self._spent += time.process_time() - start

    def error_in(self, text: str) -> SyntaxError | None:
        try:
            self.statements(text)
        except SyntaxError as error:
            return error
        return None

    def _passes_trial(self, text: str) -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):  # only Linux holds the limit on processor time
            source = text.encode(errors="replace")
            trial = subprocess.run(python_command(__name__), input=source, capture_output=True, timeout=60)
            if trial.returncode == 0:
                self._spent += float(trial.stdout)
                return True
        self._spent += TRIAL_SECONDS
        return False

    def _compile(self, text: str, first_line: int) -> list[tuple[ast.stmt, CodeType]]:
        statements = []
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(text, "")
                for node in (ast.increment_lineno(tree, first_line - 1) if first_line > 1 else tree).body:
                    code = compile_statement(node, self._flags)
                    marshal.dumps(code)  # it has a limit on nesting of its own
                    self._flags |= code.co_flags & __future__.annotations.compiler_flag
                    statements.append((node, code))
        except (ValueError, RecursionError, MemoryError, SystemError):
            raise _refusal("it is nested too deeply, or holds a character that Python refuses") from None
        return statements


def _refusal(reason: str) -> SyntaxError:
    return SyntaxError(reason, ("", 1, 0, ""))


def main() -> None:
    """The trial: compile the standard input, and print how long that took."""
    set_limits(CPU=TRIAL_SECONDS, CORE=0)
    with contextlib.suppress(SyntaxError):
        Compiler()._compile(sys.stdin.buffer.read().decode(), 1)
    print(time.process_time())
