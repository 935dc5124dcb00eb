"""The one folder that student code may write in."""

import contextlib
import errno
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from grader.course.config import MEGABYTE
from grader.errors import MachineError
from grader.sandbox.process.temporary import remove

MAX_ENTRIES = 2000
_UNTOUCHED = 10**18
"""The time, in 2001, that the folder keeps until the code makes a file in it."""
MACHINE_ERRORS = frozenset(
    (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EIO, errno.EROFS)
)


class Scratch:
    def __init__(self, path: Path, limit: int) -> None:
        self.path, self._disk = path, path.parent
        self._limit = limit
        self._allowed = self._left = (limit, MAX_ENTRIES)
        """Bytes and entries: with what was staged, and what remained at the last look."""
        self._shortage: OSError | None = None
        """Any since the process started. Another program may free the disk again before a test ends."""
        self._owner: int | None = None
        self._shared: list[Path] = []
        path.mkdir()

    def give_to(self, user: int) -> None:
        """The folder, and whatever is staged in it from now on."""
        self._owner = user
        os.chown(self.path, user, user)

    def stage(self, files: dict[str, bytes]) -> None:
        """Put in the files that a process starts with. They count towards no limit."""
        entries = {part for name in files for part in (Path(name), *Path(name).parents[:-1])}
        self._allowed = self._limit + sum(map(len, files.values())), MAX_ENTRIES + len(entries)
        self._shortage = None
        try:
            for name, data in files.items():
                if "/" in name:
                    (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                (self.path / name).write_bytes(data)
        except OSError as error:
            if error.errno in MACHINE_ERRORS:
                raise MachineError.of(error) from None
            raise
        os.utime(self.path, ns=(_UNTOUCHED, _UNTOUCHED))
        if self._owner is not None:
            for entry in entries:
                os.chown(self.path / entry, self._owner, self._owner)

    @contextlib.contextmanager
    def shared_folder(self) -> Iterator[Path]:
        """For one test and the student's code alike."""
        folder = Path(tempfile.mkdtemp(dir=self.path))
        self._shared.append(folder)
        try:
            yield folder
        finally:
            self._shared.remove(folder)
            shutil.rmtree(folder, ignore_errors=True)  # the code may still be writing there

    def share_new_files(self) -> None:
        """Where the code runs as another user, what the test has written must become that user's."""
        for folder in self._shared if self._owner is not None else ():
            for path in (folder, *folder.rglob("*")):
                os.chown(path, self._owner or 0, self._owner or 0, follow_symlinks=False)

    def is_overfull(self, elsewhere: int = 0) -> bool:
        """Whether it holds too many files or bytes. What the code hides from view counts as too much."""
        try:
            self._left = self._measure(elsewhere)
            if min(self._left) < 0:
                return True
            self._require_room()
        except OSError as error:
            if error.errno not in MACHINE_ERRORS:
                return True
            self._shortage = error
        return False

    def prove_room(self, complains: bool) -> None:
        """Raise OSError unless the code could have written all that it may.

        Only a write shows a quota. A large one can be slow, so it is for code that has written or complains.
        """
        if self._shortage:
            raise self._shortage
        with tempfile.TemporaryFile(dir=self._disk, buffering=0) as file:
            file.write(b"?")
            if sys.platform == "linux" and (complains or self.path.stat().st_mtime_ns != _UNTOUCHED):
                os.posix_fallocate(file.fileno(), 0, max(min(self._left[0], self._limit), 1))

    def empty(self) -> None:
        """Call this only when the student's process is gone."""
        for entry in os.scandir(self.path):
            remove(Path(entry))

    def _measure(self, elsewhere: int) -> tuple[int, int]:
        size, entries = self._allowed[0] - elsewhere, self._allowed[1]
        folders = [str(self.path)]
        for folder in folders:
            try:
                with os.scandir(folder) as listing:
                    for entry in listing:
                        entries -= 1
                        if entries < 0:
                            return size, entries
                        if entry.is_dir(follow_symlinks=False):
                            folders.append(entry.path)
                        else:
                            size -= entry.stat(follow_symlinks=False).st_size
            except (FileNotFoundError, NotADirectoryError):
                continue  # the running code removed it
        return size, entries

    def _require_room(self) -> None:
        size, entries = self._left
        free, free_entries = _room_on(self._disk)
        if free < size:
            room = f"{free / MEGABYTE:.0f} MB free, and student code may write {self._limit / MEGABYTE:g} MB"
            raise OSError(errno.ENOSPC, f"Its temporary disk has {room}", str(self._disk.parent))
        if free_entries < entries:
            room = f"room for {free_entries} more files, and student code may write {MAX_ENTRIES}"
            raise OSError(errno.ENOSPC, f"Its temporary disk has {room}", str(self._disk.parent))


def _room_on(disk: Path) -> tuple[int, int]:
    """In bytes and in entries. Some file systems have no fixed number of entries."""
    if sys.platform == "win32":
        return shutil.disk_usage(disk).free, sys.maxsize
    status = os.statvfs(disk)
    return status.f_bavail * status.f_frsize, status.f_favail if status.f_files else sys.maxsize
