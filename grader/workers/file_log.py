"""A worker's log of the files that the tests read, write, list or look for."""

import functools
import os
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any, Literal, NamedTuple

import msgspec

from grader.course.config import Course
from grader.course.sources import kind_of, modified_at, names_in, touched_at
from grader.course.visibility import GRADER, Visibility, site_folders
from grader.testing import auditing

_OPENING = frozenset({"open", "exec", "sqlite3.connect"})
_LISTING = frozenset({"os.listdir", "os.scandir"})
_LINKING = frozenset({"os.symlink", "os.link"})
_STARTING = frozenset({"subprocess.Popen", "os.system"})
_LOOKING = {os: ("stat", "lstat", "access"), os.path: ("exists", "lexists", "isfile", "isdir")}
"""No audit event tells of these functions. pathlib and glob ask through them."""
_MACHINERY = ("<frozen importlib", f"{GRADER}{os.sep}")
Action = Literal["read", "write", "list", "look", "start"]


class Entry(NamedTuple):
    """One line of the log."""

    action: Action
    path: bytes
    modified: int
    touched: int
    """When it was made or last changed, even if it kept an older date. If missing, the folder above."""
    found: list[bytes]
    """The names in a listed folder, or the `kind_of` what was looked for."""


def log_files(log: Path, course: Course, own_folder: Path) -> None:
    """From now on this process appends to `log` what the tests do with files.

    Those of a library are left out, and those in the worker's `own_folder`.
    """
    logger = _Logger(log, course, own_folder)
    auditing.listen((*_OPENING, "os.mkdir", *_LINKING, *_LISTING, *_STARTING), logger.hear)
    for module, names in _LOOKING.items():
        for name in names:
            setattr(module, name, _reporting(getattr(module, name), logger.looked_at))


class _Logger:
    def __init__(self, log: Path, course: Course, own_folder: Path) -> None:
        libraries = (*site_folders(), Path(sysconfig.get_path("stdlib")).resolve(), GRADER)
        packages = [root / top for top, root in Visibility(course).roots.items()]
        self._installed = tuple(f"{folder}{os.sep}" for folder in libraries)
        self._own = tuple(f"{package}{os.sep}" for package in packages)
        self._temporary = f"{own_folder}{os.sep}"
        places = (course.root, *libraries, *packages)
        self._on_the_way = {str(folder) for place in places for folder in (place, *place.parents)}
        """Resolving a path looks at these folders, which differ between colleagues."""
        self._links: tuple[str, ...] = ()
        """Those that this process has made. What is read through one is logged where it really lies."""
        self._seen: set[tuple[Action, str]] = set()
        self._lines = log.open("ab", buffering=0)  # kept open: its folder may be swept before we end

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _OPENING:
            file = getattr(arguments[0], "co_filename", None) if event == "exec" else arguments[0]
            if event == "open" and arguments[2] & (os.O_WRONLY | os.O_TRUNC):
                self._record("write", self._new("write", file))
            elif path := self._new("read", file):
                self._opened(path, is_code=event == "exec")
        elif event == "os.mkdir":
            self._record("write", self._new("write", arguments[0]))
        elif event == "os.symlink":
            self._links += (f"{_absolute(arguments[1])}{os.sep}",)
        elif event == "os.link":
            self.hear("open", (arguments[0], "r", os.O_RDONLY))
        elif event in _LISTING and self._is_for_the_tests():
            if path := self._new("list", "." if arguments[0] is None else arguments[0]):
                self._record("list", path, names_in(Path(path)))
        elif event in _STARTING and self._is_for_the_tests():
            self._record("start", os.curdir)

    def looked_at(self, file: object) -> None:
        if self._is_for_the_tests() and (path := self._new("look", file)) and path not in self._on_the_way:
            self._record("look", path, [kind_of(Path(path))])

    def _opened(self, path: str, is_code: bool) -> None:
        if ("write", path) in self._seen or (not is_code and self._is_importing_library()):
            return
        if kind_of(Path(path)) == "a file":
            if not self._is_library(os.path.realpath(path)):
                self._record("read", path)
        elif not is_code:  # generated code has a name, but no file
            self.looked_at(path)

    def _new(self, action: Action, file: object) -> str | None:
        """Its absolute path, unless it is a descriptor, the worker's, a library's, or already in the log."""
        if not isinstance(file, str | bytes | os.PathLike):
            return None
        if f"{(path := _absolute(file))}{os.sep}".startswith(self._links):
            path = os.path.realpath(path)
        if path.startswith(self._temporary) or (action, path) in self._seen or self._is_library(path):
            return None
        self._seen.add((action, path))
        return path

    def _record(self, action: Action, path: str | None, found: Iterable[str] = ()) -> None:
        if path:
            times = modified_at(Path(path)), touched_at(Path(path))
            entry = Entry(action, os.fsencode(path), *times, [os.fsencode(name) for name in found])
            self._lines.write(msgspec.json.encode(entry) + b"\n")

    def _is_library(self, path: str) -> bool:
        return path.startswith(self._installed) and not path.startswith(self._own)

    def _is_importing_library(self) -> bool:
        """What a library reads as it loads, such as its cache of fonts, is its own."""
        frames = (frame.f_code for frame, _ in traceback.walk_stack(sys._getframe()))
        return self._is_library(next((code.co_filename for code in frames if code.co_name == "<module>"), ""))

    def _is_for_the_tests(self) -> bool:
        """Rather than for pytest, the grader or an import."""
        for file in _calling_files():
            if file.startswith(_MACHINERY):
                return False
            if not (file.startswith("<") or self._is_library(file)):
                return True
        return False


def _absolute(file: str | bytes | os.PathLike[Any]) -> str:
    return os.path.abspath(os.fsdecode(file))  # noqa: PTH100


def _calling_files() -> Iterator[str]:
    """From the code that was heard outwards. `traceback.walk_stack` would work out each line's number too."""
    frame: FrameType | None = sys._getframe(1)
    while frame and (frame.f_globals is globals() or frame.f_globals is vars(auditing)):
        frame = frame.f_back
    while frame:
        yield frame.f_code.co_filename
        frame = frame.f_back


def _reporting(look: Callable[..., Any], report: Callable[[object], None]) -> Callable[..., Any]:
    @functools.wraps(look)
    def reporting(path: object, *args: object, **kwargs: object) -> object:
        if kwargs.get("dir_fd") is None:
            report(path)
        return look(path, *args, **kwargs)

    # shutil asks these sets what a function can do.
    for able in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks, os.supports_effective_ids):
        if look in able:
            able.add(reporting)
    return reporting
