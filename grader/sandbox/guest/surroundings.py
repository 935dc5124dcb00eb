"""What student code finds around it, confined or not: its imports, its output and its accidents."""

import builtins
import contextlib
import faulthandler
import importlib.machinery
import importlib.util
import io
import os
import signal
import sys
from pathlib import Path
from typing import Any, NoReturn


class ProvidedModules:
    """Finds the provided modules without listing the folders around them, and names the withheld ones."""

    def __init__(self, roots: dict[str, str], provided: list[str]) -> None:
        self._roots, self._provided = roots, provided

    def find_spec(self, name: str, *context: object) -> importlib.machinery.ModuleSpec | None:
        parts = name.split(".")
        if parts[0] not in self._roots:
            return None
        if not any(f"{name}.".startswith(f"{p}.") or p.startswith(f"{name}.") for p in self._provided):
            raise ModuleNotFoundError(
                f"{name} is not available to students. You may import {', '.join(self._provided)}", name=name
            )
        path = Path(self._roots[parts[0]], *parts)
        for file in (path / "__init__.py", path.with_suffix(".py")):
            if file.is_file():
                return importlib.util.spec_from_file_location(name, file)
        if not path.is_dir():
            return None
        package = importlib.machinery.ModuleSpec(name, None, is_package=True)
        package.submodule_search_locations = [str(path)]
        return package


class _LogBuffer(io.BufferedIOBase):
    name, mode = "<stdout>", "wb"

    def __init__(self, limit: int) -> None:
        self.limit = self.room = limit
        self.news = False

    def write(self, data: Any) -> int:
        whole = memoryview(data).cast("B")
        if self.room > 0:
            part = bytes(whole[: self.room])
            self.room -= len(part)
            self.news = True
            with contextlib.suppress(OSError):
                os.write(2, part if self.room > 0 else part + b"\n[further output is left out]\n")
        return len(whole)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 2

    def close(self) -> None:
        """A wrapper of the student's closes its buffer when it is dropped."""


class Log(io.TextIOWrapper):
    """Standard output, written through so that it survives a crash, and cut short past a limit."""

    mode = "w"

    def __init__(self, limit: int) -> None:
        self._bytes = _LogBuffer(limit)
        super().__init__(self._bytes, "utf-8", "replace", "\n", write_through=True)

    def detach(self) -> Any:
        """The grader goes on writing warnings here."""
        return self._bytes

    def reset(self) -> None:
        self._bytes.room = self._bytes.limit

    def take_news(self) -> bool:
        with contextlib.suppress(Exception):
            sys.stdout.flush()  # the student may have put a wrapper of their own around the buffer
        news, self._bytes.news = self._bytes.news, False
        return news


def explain_accidents() -> None:
    """Have whatever ends this process leave a traceback in the log, and what cannot work say why."""
    leave = os._exit

    def leave_with_trace(status: int) -> NoReturn:
        faulthandler.dump_traceback(2)
        leave(status)

    def read_line(prompt: object = "") -> str:
        if sys.stdin is sys.__stdin__:  # no test has given any input
            raise EOFError("input() cannot be used: nobody is at the keyboard while your code is graded")
        sys.stdout.write(str(prompt))
        if not (line := sys.stdin.readline()):
            raise EOFError("EOF when reading a line")
        return line.removesuffix("\n")

    faulthandler.enable(2)
    if sys.platform != "win32":
        faulthandler.register(signal.SIGUSR1, 2, chain=True)
    os._exit = leave_with_trace
    builtins.input = read_line
    sys.breakpointhook = lambda *args, **kwargs: None
