"""The limits on one test, held by a thread that looks at both processes twenty times a second."""

import _thread
import contextlib
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from time import monotonic, process_time, sleep, thread_time  # a test may patch the module's
from typing import TYPE_CHECKING

from grader.course.config import MEGABYTE, Assignment
from grader.sandbox.failures import Stopped
from grader.sandbox.guest.limits import MAX_THREADS, NO_LIMIT, set_limits
from grader.sandbox.process.launch import Launcher
from grader.verdicts import Verdict

if TYPE_CHECKING:
    import psutil

TICK = 0.05
GRACE = 1.0
"""Seconds that a process gets to write its traceback."""
WALL_FACTOR = 30


@dataclass
class Watch:
    """What one test has used. Counting starts at its second tick, so a quick test costs nothing to watch."""

    pid: int | None
    process: "psutil.Process | None" = None
    breach: Stopped | None = None
    breached_at: float = 0.0
    is_seen: bool = False
    paused: bool = False
    has_no_clock: bool = False
    last: tuple[float, float] | None = None
    cpu: float = 0.0
    idle: float = 0.0
    wall: float = 0.0
    timeout: float | None = None
    """In place of the assignment's."""


class Watchdog:
    def __init__(self, assignment: Assignment, launcher: Launcher) -> None:
        self._limits, self._launcher = assignment, launcher
        self._wall_limit = max(WALL_FACTOR * assignment.timeout, 60)
        self._watch: Watch | None = None
        self._lock = threading.Lock()
        self.interruptible = False
        """Whether the main thread is in a test's own code, where an exception does no harm."""
        signal.signal(signal.SIGINT, self._interrupt)

    def start(self) -> None:
        """In the process that will run tests. A fork has none of its parent's threads."""
        self._lock = threading.Lock()
        self._renew_lease()
        threading.Thread(target=self._run, daemon=True).start()

    @contextlib.contextmanager
    def watching(self, pid: int | None) -> Iterator[Watch]:
        self._watch = watch = Watch(pid)
        try:
            yield watch
        finally:
            self.interruptible = False
            with self._lock:  # after this, the thread sends the process no signal
                self._watch = None

    @contextlib.contextmanager
    def may_interrupt(self) -> Iterator[None]:
        """Around work on a student's values that is only for feedback: if it fails or overruns, drop it."""
        try:
            self.interruptible = True
            yield
            self.interruptible = False
        except (Exception, Stopped):
            self.interruptible = False

    @contextlib.contextmanager
    def paused(self, without_limit: bool) -> Iterator[None]:
        """Time that is the course's. Unless `without_limit`, the limit by the clock still holds."""
        watch = self._watch or Watch(None)
        with self._lock:
            before, watch.paused = watch.paused, True
            watch.has_no_clock = without_limit
            lease = NO_LIMIT if without_limit else int(process_time() + self._wall_limit + 3)
            set_limits(final=False, CPU=lease)
        try:
            yield
        finally:
            watch.paused, watch.last = before, None
            if not before:
                self._renew_lease()

    def restart(self, watch: Watch, timeout: float | None = None) -> float:
        """Count from zero again, and give the seconds of the time limit that were used."""
        with self._lock:
            used = max(watch.cpu, watch.idle / 2, watch.wall / WALL_FACTOR)
            watch.cpu = watch.idle = watch.wall = 0.0
            watch.timeout = timeout
        return used

    def out_of_time(self) -> Stopped:
        return Stopped(Verdict.TIMEOUT, f"it used more than {self._limits.timeout:g} s of processor time")

    def out_of_memory(self) -> Stopped:
        return Stopped(Verdict.LIMIT, f"it needed more than {self._limits.memory_mb:g} MB of memory")

    def out_of_space(self) -> Stopped:
        return Stopped(Verdict.LIMIT, f"it wrote too many files, or more than {self._limits.scratch_mb:g} MB")

    def _interrupt(self, *details: object) -> None:
        if self._watch and self._watch.breach and self.interruptible:
            raise self._watch.breach

    def _run(self) -> None:
        parent = os.getppid()
        while True:
            sleep(TICK)
            with self._lock:
                watch = self._watch
                if watch and not watch.breach:
                    watch.breach = self._measure(watch)
                    if os.getppid() != parent:
                        watch.breach = Stopped(Verdict.CRASHED, "the grader was stopped")
                    if watch.breach:
                        watch.breached_at = monotonic()
                        self._stop(watch, gently=True)
                elif watch:
                    self._stop(watch, gently=monotonic() < watch.breached_at + GRACE)
                    continue
                if not (watch and watch.paused):
                    self._renew_lease()

    def _renew_lease(self) -> None:
        """A check that is stuck in C cannot be interrupted, and stops this thread too.

        Unless this keeps being called, the kernel ends the worker, and the pool runs the submission again
        with that test failed.
        """
        set_limits(final=False, CPU=int(process_time() + self._limits.timeout + 3))

    def _stop(self, watch: Watch, gently: bool) -> None:
        if watch.pid is not None:
            with contextlib.suppress(OSError):
                if not gently:
                    os.kill(watch.pid, signal.SIGTERM if sys.platform == "win32" else signal.SIGKILL)
                else:
                    self._launcher.ask_to_stop(watch.pid)
        _thread.interrupt_main()

    def _measure(self, watch: Watch) -> Stopped | None:
        if not watch.is_seen:
            watch.is_seen = True
            return None
        import psutil

        vars(sys.modules["psutil._common"])["open"] = io.open  # a test may patch the builtin

        cpu, asleep = process_time() - thread_time(), False
        if watch.pid is not None:
            with contextlib.suppress(psutil.Error):  # it may just have ended
                process = watch.process = watch.process or psutil.Process(watch.pid)
                with process.oneshot():
                    if breach := self._excess(process):
                        return breach
                    cpu += sum(process.cpu_times()[:2])
                    asleep = process.status() != psutil.STATUS_RUNNING or sys.platform != "linux"
        now = monotonic()
        if watch.last and watch.paused:
            watch.wall += 0 if watch.has_no_clock else min(now - watch.last[1], 1.0)
        elif watch.last:
            # A laptop that was suspended must not wake up to a time-out.
            worked, passed = max(cpu - watch.last[0], 0), min(now - watch.last[1], 1.0)
            watch.cpu += worked
            watch.wall += passed
            # A process that waits for a core is not asleep, so load on the machine adds nothing here.
            watch.idle += passed * (asleep and worked < passed / 10 and not _is_main_thread_ready())
        watch.last = cpu, now

        timeout = watch.timeout or self._limits.timeout
        if watch.cpu > timeout:
            return self.out_of_time()
        if watch.idle > max(2 * timeout, 2) or watch.wall > self._wall_limit:
            return Stopped(Verdict.TIMEOUT, "it slept or waited for too long")
        return None

    def _excess(self, process: "psutil.Process") -> Stopped | None:
        # Linux refuses an allocation first. Windows, macOS and gVisor do not.
        memory = process.memory_info()
        own = memory.rss - getattr(memory, "shared", 0)
        if own > self._launcher.memory_at_start() + self._limits.memory_mb * MEGABYTE:
            return self.out_of_memory()
        if process.num_threads() > MAX_THREADS:
            return Stopped(Verdict.LIMIT, f"it started more than {MAX_THREADS} threads")
        return (
            self.out_of_space() if self._launcher.scratch.is_overfull(_unlinked_bytes(process.pid)) else None
        )


def _is_main_thread_ready() -> bool:
    """Whether the tests' own thread is running or waiting for a core."""
    with contextlib.suppress(OSError):
        return Path("/proc/self/stat").read_text(encoding="utf-8").rpartition(") ")[2].startswith("R")
    return False


def _unlinked_bytes(pid: int) -> int:
    """Temporary files take disk space without showing in any folder."""
    sizes = {}
    with contextlib.suppress(OSError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            status = descriptor.stat()
            sizes[status.st_ino] = status.st_size * (status.st_nlink == 0)
    return sum(sizes.values())
