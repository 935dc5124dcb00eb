"""The files that test modules keep open."""

import contextlib
import os
import sys
from pathlib import Path


def open_descriptors() -> set[int]:
    """Only Linux forks the tests."""
    listed = list(Path("/proc/self/fd").iterdir()) if sys.platform == "linux" else []
    return {int(path.name) for path in listed if path.exists()}  # the listing's own has gone


def offsets(descriptors: set[int]) -> dict[int, int]:
    found = {}
    for descriptor in descriptors:
        with contextlib.suppress(OSError):  # it is a pipe, or closed by now
            found[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)
    return found
