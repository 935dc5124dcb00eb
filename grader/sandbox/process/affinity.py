"""Keeping the tests and the student's process on one core.

They only ever take turns, and waking a process on another core takes longer than most calls do.
"""

import contextlib
import ctypes
import os
import sys


class SharedCore:
    """Whichever core the worker is on. Between submissions the kernel is free to move it."""

    def __init__(self) -> None:
        self._allowed = os.sched_getaffinity(0) if sys.platform == "linux" else set()
        self._current_core = ctypes.CDLL(None).sched_getcpu if len(self._allowed) > 1 else None

    def join(self, pid: int) -> None:
        if sys.platform == "linux" and self._current_core:
            core = {self._current_core()}
            with contextlib.suppress(OSError):  # another user's process may not be ours to move
                os.sched_setaffinity(pid, core)
                os.sched_setaffinity(0, core)

    def leave(self) -> None:
        if sys.platform == "linux" and self._current_core:
            with contextlib.suppress(OSError):
                os.sched_setaffinity(0, self._allowed)
