"""Temporary folders that the next run removes if this one is killed.

Each holds a marker, which its maker keeps locked. The system frees the lock however that process ends.
"""

import contextlib
import functools
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

_PREFIX = "grader-"
_MARKER = f".in-use-by-grader-on-{socket.gethostname()}"
"""Machines that share a disk may not see each other's locks."""


class TemporaryFolder:
    def __init__(self) -> None:
        _remove_abandoned_once(tempfile.gettempdir())
        self.path = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
        try:
            self._marker = _mark(self.path)
        except OSError:
            remove(self.path)
            raise

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *error: object) -> None:
        self.remove()

    def remove(self) -> None:
        marker, self._marker = self._marker, -1
        if marker >= 0:
            os.close(marker)  # first, since removing needs descriptors, and Windows removes no open file
            remove_marked(self.path)


def is_temporary(path: Path) -> bool:
    """Whether it is such a folder, or lies in one."""
    place = Path(tempfile.gettempdir()).resolve()
    return any(part.parent == place and part.name.startswith(_PREFIX) for part in (path, *path.parents))


def remove_abandoned(place: Path | str) -> None:
    """Remove the folders in `place` that this user's killed runs have left."""
    for folder in Path(place).glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):  # it is in use, or no folder of ours
            if sys.platform == "win32":
                (folder / _MARKER).unlink()
            elif folder.is_symlink() or folder.stat().st_uid != os.geteuid():
                continue
            else:
                with (folder / _MARKER).open("r+b") as marker:
                    _lock(marker.fileno())
            remove_marked(folder)


_remove_abandoned_once = functools.cache(remove_abandoned)


def remove_marked(folder: Path) -> None:
    """The marker goes last, so that the next run finishes what this one does not."""
    with contextlib.suppress(OSError, subprocess.CalledProcessError):
        for path in sorted(folder.iterdir(), key=lambda path: path.name == _MARKER):
            remove(path)
        folder.rmdir()


def remove(path: Path) -> None:
    """A file, a link, or a folder with whatever student code has left in it."""
    try:
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
    except (OSError, RecursionError):
        if path.is_symlink():
            raise
        if sys.platform == "win32":  # it removes no file that is read-only
            for entry in (path, *path.rglob("*")):
                entry.chmod(0o700)
            shutil.rmtree(path) if path.is_dir() else path.unlink()
            return
        # Folders without permissions, or nested beyond the stack, are too much for shutil.
        subprocess.run(["chmod", "-R", "u+rwx", path], check=False, capture_output=True)
        subprocess.run(["rm", "-rf", path], check=True, capture_output=True)


def _mark(folder: Path) -> int:
    if sys.platform == "win32":  # an open file cannot be removed there, which serves as the lock
        return os.open(folder / _MARKER, os.O_RDWR | os.O_CREAT)
    marker = os.open(unlocked := folder / ".unlocked", os.O_RDWR | os.O_CREAT, 0o600)
    with contextlib.suppress(OSError):  # on a disk without locks, no other run will touch the folder
        _lock(marker)
        unlocked.rename(folder / _MARKER)
    return marker


def _lock(descriptor: int) -> None:
    import fcntl

    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
