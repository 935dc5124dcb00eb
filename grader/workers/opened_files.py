"""Which files the tests depend on, by what the workers have logged."""

import os
import time
from pathlib import Path
from typing import Self

import msgspec

from grader.course.config import Course
from grader.course.sources import SETTINGS, Opened
from grader.sandbox.process.temporary import TemporaryFolder, is_temporary
from grader.workers.file_log import Entry

_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/usr", "/run")


class OpenedFiles:
    """A `log` for workers to write, and what they have written in it."""

    def __init__(self, course: Course) -> None:
        self._course, self._start = course, time.time_ns()
        self._folder = TemporaryFolder()
        self.log = self._folder.path / "opened"
        self.log.touch()
        self._read = 0
        self._opened = Opened()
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
            lines = log.read().split(b"\n")[:-1]
        self._read += sum(len(line) + 1 for line in lines)
        for line in dict.fromkeys(lines):
            self._add(msgspec.json.decode(line, type=Entry))
        return self._opened

    def _add(self, entry: Entry) -> None:
        opened, path = self._opened, Path(os.fsdecode(entry.path))
        found = [os.fsdecode(name) for name in entry.found]
        match entry.action:
            case "start":
                self.is_complete = False
            case "write":
                self._written.add(path)
                opened.looked_for.pop(path, None)  # what the tests make themselves is no input
                if path in opened.read:
                    opened.read[path] = None
            case _ if not self._is_input(path, entry.touched):
                pass
            case "read" if path.is_file():
                opened.read.setdefault(path, entry.modified)
            case "list":
                opened.listed.setdefault(path, frozenset(found))
            case "look" if path not in self._written:
                opened.looked_for.setdefault(path, found[0])

    def _is_input(self, path: Path, touched: int) -> bool:
        """Outside the course, the system's files and what this run made are not the tests' input."""
        if "__pycache__" in path.parts or path.suffix == ".pyc" or path.name in SETTINGS:
            return False
        if path.is_relative_to(self._course.root):
            return not path.is_relative_to(self._course.state)
        is_system = any(map(path.is_relative_to, _SYSTEM))
        return (path.suffix == ".py" or not is_system) and touched < self._start and not is_temporary(path)
