"""A failed test counts only if the machine could give the code all that its limits promise.

The trusted process finds that out for itself. What student code reports decides only how closely it looks.
"""

import errno
import mmap
import re
import sys
import threading
from pathlib import Path

from grader.course.config import MEGABYTE, Assignment
from grader.errors import MachineError
from grader.sandbox.guest.limits import MAX_OPEN_FILES, MAX_THREADS
from grader.sandbox.process.scratch import MACHINE_ERRORS, Scratch

_COMPLAINT = re.compile(r"OSError|BlockingIOError|can't start new thread")
_SMALL_STACK = 2**18


class Machine:
    def __init__(self, assignment: Assignment, scratch: Scratch) -> None:
        self._scratch = scratch
        self._memory_bytes = int(assignment.memory_mb * MEGABYTE)
        self._file_bytes = int(assignment.scratch_mb * MEGABYTE)

    def check(self, error: BaseException, reports: str, pid: int) -> None:
        """Raise MachineError if a test may have failed with `error` for want of something.

        `reports` is the text of the errors in the student's process, whose id is `pid`.
        """
        is_own = isinstance(error, OSError) and not hasattr(error, "student_error")
        complains = bool(_COMPLAINT.search(f"{type(error).__name__} {reports}"))
        try:
            if is_own and getattr(error, "errno", None) in MACHINE_ERRORS:
                raise error
            self._scratch.prove_room(complains)
            _require_limit("FSIZE", self._file_bytes, "the size of a file (ulimit -f)")
            _require_limit("NOFILE", MAX_OPEN_FILES, "open files (ulimit -n)")
            # A pool that cannot start all its threads hides that error behind another.
            threads = _threads_of(pid)
            _prove_threads(MAX_THREADS - threads if complains or threads > 1 else 1)
            if isinstance(error, MemoryError):
                _require_limit("DATA", self._memory_bytes, "memory (ulimit -d)")
                _prove_memory(self._memory_bytes)
        except OSError as shortage:
            raise MachineError.of(shortage) from None


def _require_limit(name: str, promised: int, subject: str) -> None:
    """A process can raise its limit only as far as the ceiling that it inherits."""
    if sys.platform == "linux":
        import resource

        _, ceiling = resource.getrlimit(getattr(resource, f"RLIMIT_{name}"))
        if ceiling != resource.RLIM_INFINITY and ceiling < promised:
            raise OSError(
                errno.EINVAL, f"Its limit on {subject} is {ceiling}, and student code is due {promised}"
            )


def _prove_memory(size: int) -> None:
    """Shared memory is not under this process's own limit. Left untouched, it takes up nothing."""
    try:
        mmap.mmap(-1, size).close()
    except OSError:
        raise OSError(errno.ENOMEM, f"It cannot give student code {size / MEGABYTE:g} MB of memory") from None


def _prove_threads(count: int) -> None:
    done, threads, stack = threading.Event(), [], threading.stack_size(_SMALL_STACK)
    try:
        for _ in range(count):
            (thread := threading.Thread(target=done.wait)).start()
            threads.append(thread)
    except RuntimeError:
        raise OSError(
            errno.EAGAIN, f"It cannot start the {MAX_THREADS} threads that student code is due"
        ) from None
    finally:
        threading.stack_size(stack)
        done.set()
        for thread in threads:
            thread.join()


def _threads_of(pid: int) -> int:
    try:
        return len(list(Path(f"/proc/{pid}/task").iterdir()))
    except (FileNotFoundError, PermissionError):  # not on Linux, or other users' processes are hidden
        return 0
