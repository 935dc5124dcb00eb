"""Hashes of files' contents. A file is read again only if its size, its times or its inode have changed."""

import contextlib
import hashlib
import time
from pathlib import Path

import msgspec

from grader.course.config import MEGABYTE

HASH_LENGTH = 64
_SETTLED_SECONDS = 2
"""A disk's clock may be this coarse, so a younger file could change again and keep its times."""
Known = dict[str, tuple[tuple[int, int, int, int], str]]


class FileHashes:
    """Those of large files are kept in `cache`, so that not every command reads a course's data sets."""

    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._known: Known = {}
        with contextlib.suppress(OSError, msgspec.DecodeError):
            self._known = msgspec.json.decode(cache.read_bytes(), type=Known)

    def of(self, path: Path) -> str:
        """Empty if there is no such file, or it cannot be read."""
        try:
            status = path.stat()
            stamp = (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
            if (known := self._known.get(str(path))) and known[0] == stamp:
                return known[1]
            is_settled = time.time() - status.st_ctime > _SETTLED_SECONDS
            with path.open("rb") as file:
                found = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError:
            return ""
        if is_settled:
            self._known[str(path)] = (stamp, found)
            if status.st_size > MEGABYTE:
                self._save()
        return found

    def _save(self) -> None:
        large = {path: known for path, known in self._known.items() if known[0][0] > MEGABYTE}
        with contextlib.suppress(OSError, UnicodeError):  # a damaged or missing cache only costs time
            self._cache.write_bytes(msgspec.json.encode(large))
