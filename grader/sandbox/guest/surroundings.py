"""What student code finds around it, confined or not: its imports, its output, its limits."""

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
from typing import NoReturn

_SPAWNING = frozenset(
    {"os.fork", "os.forkpty", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "subprocess.Popen"}
)
_NETWORK = frozenset({"socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"})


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


class Log(io.TextIOBase):
    """Standard output, written through so that it survives a crash, and cut short past a limit."""

    encoding = "utf-8"

    def __init__(self, limit: int) -> None:
        self._limit = self._room = limit
        self._news = False

    def write(self, text: str) -> int:
        if self._room > 0:
            data = text[: self._room].encode(errors="replace")
            self._room -= len(data)
            self._news = True
            with contextlib.suppress(OSError):
                os.write(2, data if self._room > 0 else data + b"\n[further output is left out]\n")
        return len(text)

    def fileno(self) -> int:
        return 2

    def reconfigure(self, **settings: object) -> None:
        """Scripts written on Windows often begin by asking for UTF-8, which this is."""

    def reset(self) -> None:
        self._room = self._limit

    def take_news(self) -> bool:
        news, self._news = self._news, False
        return news


def explain_accidents() -> None:
    """Have whatever ends this process leave a traceback in the log, and what cannot work say why."""
    leave = os._exit

    def leave_with_trace(status: int) -> NoReturn:
        faulthandler.dump_traceback(2)
        leave(status)

    def no_keyboard(prompt: object = "") -> NoReturn:
        raise EOFError("input() cannot be used: nobody is at the keyboard while your code is graded")

    faulthandler.enable(2)
    if sys.platform != "win32":
        faulthandler.register(signal.SIGUSR1, 2, chain=True)
    os._exit = leave_with_trace
    builtins.input = no_keyboard
    sys.breakpointhook = lambda *args, **kwargs: None


def refuse_processes_and_network() -> None:
    """The kernel enforces this where code is confined. Saying it here too makes a local run agree."""

    def audit(event: str, arguments: object) -> None:
        if event in _SPAWNING:
            raise PermissionError("graded code cannot start processes; threads are allowed")
        if event in _NETWORK:
            raise PermissionError("graded code cannot use the network")

    sys.addaudithook(audit)
