"""Which files the tests really read or import, as Python's audit hooks report them."""

import functools
import os
import sys
import sysconfig
import time
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self

import msgspec

from grader.course.config import Course
from grader.course.sources import SETTINGS, Opened, modified_at, names_in
from grader.course.visibility import GRADER, Visibility, site_folders
from grader.sandbox.process.temporary import TemporaryFolder

_EVENTS = frozenset({"open", "exec", "sqlite3.connect"})
_LISTING_EVENTS = frozenset({"os.listdir", "os.scandir"})
_INDIRECT_EVENTS = frozenset({"subprocess.Popen", "os.system"})
"""These bring the tests input from files that they do not open."""
_READ, _WRITTEN, _MISSING, _LISTED, _INDIRECT = range(5)
_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/usr", "/run")


def log_opened_files(log: Path, course: Course) -> None:
    """From now on this process appends to `log` what it reads, misses or lists, but no library's."""
    libraries = (*site_folders(), Path(sysconfig.get_path("stdlib")).resolve(), GRADER)
    installed = tuple(f"{folder}{os.sep}" for folder in libraries)
    own = tuple(f"{root / top}{os.sep}" for top, root in Visibility(course).roots.items())
    seen: set[tuple[str, bool]] = set()
    listed: set[Path] = set()
    lines = log.open("ab", buffering=0)  # kept open: its folder may be swept before this process ends

    def is_library(path: str) -> bool:
        return path.startswith(installed) and not path.startswith(own)

    def is_importing_library() -> bool:
        """What a library reads as it loads, such as its cache of fonts, is its own."""
        frames = (frame.f_code for frame, _ in traceback.walk_stack(sys._getframe()))
        loading = next((code.co_filename for code in frames if code.co_name == "<module>"), "")
        return is_library(loading)

    def is_for_the_tests() -> bool:
        """Rather than for pytest, the grader or an import."""
        for frame, _ in traceback.walk_stack(sys._getframe()):
            if (file := frame.f_code.co_filename) == __file__:
                continue
            if file.startswith(("<frozen importlib", f"{GRADER}{os.sep}")):
                return False
            if not (file.startswith("<") or is_library(file)):
                return True
        return False

    def record(kind: int, path: str = "", modified: int = 0, names: Iterable[str] = ()) -> None:
        lines.write(msgspec.json.encode((kind, modified, [*map(os.fsencode, [path, *names])])) + b"\n")

    def note_missing(file: object) -> None:
        if isinstance(file, str | bytes | os.PathLike) and is_for_the_tests():
            record(_MISSING, os.path.abspath(os.fsdecode(file)))  # noqa: PTH100

    def note_listed(place: object) -> None:
        if not isinstance(place, str | bytes | os.PathLike | None) or not is_for_the_tests():
            return
        folder = Path(os.path.abspath(os.fsdecode(place or ".")))  # noqa: PTH100
        if not (folder in listed or folder.is_relative_to(course.state) or is_library(str(folder))):
            listed.add(folder)
            record(_LISTED, str(folder), modified_at(folder), names_in(folder))

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _INDIRECT_EVENTS and is_for_the_tests():
            record(_INDIRECT)
        if event in _LISTING_EVENTS:
            note_listed(arguments[0])
        if event not in _EVENTS:
            return
        file = getattr(arguments[0], "co_filename", None) if event == "exec" else arguments[0]
        if not isinstance(file, str | bytes | os.PathLike):
            return
        path = os.path.abspath(os.fsdecode(file))  # noqa: PTH100
        is_output = event == "open" and bool(arguments[2] & (os.O_WRONLY | os.O_TRUNC))
        if (path, is_output) in seen or is_library(path):
            return
        seen.add((path, is_output))
        if is_output:
            record(_WRITTEN, path)
        elif (
            (path, True) not in seen
            and (event == "exec" or not is_importing_library())
            and os.path.isfile(path)  # noqa: PTH113
            and not is_library(os.path.realpath(path))
        ):
            record(_READ, path, modified_at(Path(path)))

    sys.addaudithook(note)
    # No audit event tells of these. pathlib asks through them, and so does `note` about each file opened.
    for module, name in [(os, "stat"), (os, "access"), (os.path, "exists"), (os.path, "isfile")]:
        setattr(module, name, _reporting_misses(getattr(module, name), note_missing))


def _reporting_misses(look: Callable[..., Any], note_missing: Callable[[object], None]) -> Callable[..., Any]:
    @functools.wraps(look)
    def reporting(path: object, *args: object, **kwargs: object) -> object:
        found: object = False
        try:
            return (found := look(path, *args, **kwargs))
        finally:
            if found is False:
                note_missing(path)

    # shutil asks these sets what a function can do.
    for able in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks, os.supports_effective_ids):
        if look in able:
            able.add(reporting)
    return reporting


class OpenedFiles:
    """The coordinator's side: a log for its workers to write, and what they have written in it."""

    def __init__(self, course_root: Path) -> None:
        self._root, self._start = course_root, time.time_ns()
        self._folder = TemporaryFolder()
        self.log = self._folder.path / "opened"
        self.log.touch()
        self._read = 0
        self._inputs: Opened = {}
        self._written: set[Path] = set()
        self.is_complete = True
        """Whether the tests had started no program when `so_far` last looked."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._folder.remove()

    def so_far(self) -> Opened:
        with self.log.open("rb") as log:
            log.seek(self._read)
            records = log.read().split(b"\n")[:-1]
        self._read += sum(len(record) + 1 for record in records)
        for record in dict.fromkeys(records):
            kind, modified, (name, *names) = msgspec.json.decode(record, type=tuple[int, int, list[bytes]])
            path = Path(os.fsdecode(name))
            if kind == _INDIRECT:
                self.is_complete = False
            elif kind == _WRITTEN:
                self._written.add(path)
                if self._inputs.pop(path, 0) != 0:  # a file that the tests make themselves is no input
                    self._inputs[path] = None
            elif kind == _MISSING and path.is_relative_to(self._root) and not path.is_dir():
                if path not in self._written:
                    self._inputs.setdefault(path, 0)
            elif kind == _READ and path.is_file() and self._is_input(path, modified):
                self._inputs.setdefault(path, modified)
            elif kind == _LISTED and path.name != "__pycache__" and self._is_input(path, modified):
                self._inputs.setdefault(path, frozenset(map(os.fsdecode, names)))
        return self._inputs

    def _is_input(self, path: Path, modified: int) -> bool:
        """Outside the course, the system's files and what this run made are not the tests' input."""
        if path.suffix == ".pyc" or path.name in SETTINGS:
            return False
        if path.is_relative_to(self._root):
            return True
        is_system = any(map(path.is_relative_to, _SYSTEM))
        return (path.suffix == ".py" or not is_system) and modified < self._start
