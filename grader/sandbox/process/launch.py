"""Starting and ending students' processes: forked from a warm parent on Linux, started anew elsewhere."""

import contextlib
import os
import signal
import site
import socket
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable
from enum import Enum, auto
from pathlib import Path
from typing import IO

import msgspec

from grader.course.config import MEGABYTE, PUBLIC_TESTS, Assignment
from grader.course.stubs import imported_modules, starter_code
from grader.course.text_files import read_text
from grader.course.visibility import Visibility, site_folders
from grader.errors import GraderError
from grader.sandbox.guest import wire
from grader.sandbox.process.affinity import SharedCore
from grader.sandbox.process.fonts import font_lists
from grader.sandbox.process.machine import Machine
from grader.sandbox.process.python import REPEATABLE, python_command
from grader.sandbox.process.scratch import Scratch

_INHERITED = ("SYSTEMROOT", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
_SANDBOXED = {
    "PATH": os.defpath,
    "MALLOC_ARENA_MAX": "1",  # an arena per thread would eat the memory limit
    "JOBLIB_MULTIPROCESSING": "0",  # scikit-learn's n_jobs then starts no processes
    "QT_QPA_PLATFORM": "offscreen",
    "SDL_VIDEODRIVER": "dummy",
    "SDL_AUDIODRIVER": "dummy",
}


def can_fork() -> bool:
    """macOS has `fork`, but its system libraries do not survive one."""
    return sys.platform == "linux" and hasattr(os, "fork")


def _memory_of(pid: int) -> int:
    """Linux counts what is set aside, even if it is not yet in use."""
    import psutil

    memory = psutil.Process(pid).memory_info()
    return max(memory.rss, getattr(memory, "data", 0))


class Restraint(Enum):
    """What keeps student code to its own files."""

    NOTHING = auto()
    REFUSALS = auto()
    """Python's own calls refuse, which is enough for honest code."""
    LANDLOCK = auto()


class Launcher(ABC):
    """Gives one student's process at a time, with an empty scratch folder and an empty log."""

    def __init__(self, assignment: Assignment, folder: Path) -> None:
        self.scratch = Scratch(folder / "work", int(assignment.scratch_mb * MEGABYTE))
        self.machine = Machine(assignment, self.scratch)
        self.visibility = Visibility(assignment.course)
        self.core = SharedCore()
        self.starter_code = starter_code(assignment)
        self._assignment, self._folder = assignment, folder
        self._log = (folder / "log").open("ab")
        self._log_reader = (folder / "log").open("rb", buffering=0)

    @abstractmethod
    def start(self) -> tuple[IO[bytes], IO[bytes]]:
        """A new process, as the streams to it and from it."""

    @abstractmethod
    def memory_at_start(self) -> int:
        """The bytes that the process held before any student code ran."""

    def greeted(self, pid: int) -> None:
        """The new process is ready, and has run no student code yet."""
        self.core.join(pid)

    @abstractmethod
    def ask_to_stop(self, pid: int) -> None:
        """Have the process write its traceback to the log and end. It may not obey."""

    @abstractmethod
    def was_killed(self) -> bool:
        """Whether SIGKILL has ended the process. Ask when its channel has closed, and before `finish`."""

    @abstractmethod
    def finish(self) -> int:
        """End the process for certain, and give its exit status."""

    @abstractmethod
    def warm(self) -> None:
        """Do now what would make the next `start` wait."""

    @abstractmethod
    def close(self) -> None: ...

    def read_log(self) -> str:
        """What is new in the log. Of a flood, only the head and the tail, where a traceback would be."""
        limit = int(self._assignment.output_kb * 1024) + 100
        head = self._log_reader.read(limit) or b""
        end = os.fstat(self._log_reader.fileno()).st_size
        self._log_reader.seek(max(self._log_reader.tell(), end - 16384))
        return (head + (self._log_reader.read(16384) or b"")).decode(errors="replace")

    def clear(self) -> None:
        """Leave nothing of the last process for the next."""
        self.scratch.empty()
        if os.fstat(self._log.fileno()).st_size:
            self._log.truncate(0)
            self._log.seek(0)
        self._log_reader.seek(0)

    def _write_settings(
        self,
        preload: Iterable[str],
        restraint: Restraint,
        withheld: Iterable[Path] = (),
        user: int | None = None,
    ) -> None:
        assignment, course = self._assignment, self._assignment.course
        list(self.visibility.provided_paths())  # a missing module is the course's fault, not a student's
        settings = wire.Settings(
            import_path=self.visibility.import_path(),
            provided_roots={top: str(root) for top, root in self.visibility.roots.items()},
            provided=list(course.provided),
            preload=list(preload),
            likely_imports=imported_modules(self.starter_code) + (self._for_tests() if preload else []),
            many=bool(preload),
            scratch=str(self.scratch.path),
            memory_bytes=int(assignment.memory_mb * MEGABYTE),
            file_bytes=int(assignment.scratch_mb * MEGABYTE) + 1,
            output_bytes=int(assignment.output_kb * 1024),
            result_bytes=int(assignment.result_mb * MEGABYTE),
            landlock=restraint is Restraint.LANDLOCK,
            font_lists=font_lists(),
        )
        if restraint is not Restraint.NOTHING:
            settings.readable = [str(path) for path in self.visibility.readable(withheld)]
            settings.listable = [entry for entry in settings.import_path if self._is_library_folder(entry)]
            settings.links = [
                e.path for folder in site_folders() for e in os.scandir(folder) if e.is_symlink()
            ]
        if user is not None:
            self._admit(user, settings)
        (self._folder / "settings").write_bytes(msgspec.msgpack.encode(settings))

    def _for_tests(self) -> list[str]:
        """The provided modules that the public tests import. They will send objects of those classes."""
        try:
            modules = imported_modules(read_text(self._assignment.folder / PUBLIC_TESTS))
        except (SyntaxError, GraderError):  # collecting the tests says what is wrong
            return []
        return list(filter(self.visibility.is_provided, modules))

    def _admit(self, user: int, settings: wire.Settings) -> None:
        """Of this worker's folder, open to `user` only the scratch folder and the provided modules."""
        from grader.sandbox.process import file_modes

        os.umask(0o077)
        file_modes.copy_provided(self.visibility, provided := self._folder / "provided")
        file_modes.leave_open_only(self._folder, provided.name)
        self.scratch.give_to(user)
        settings.user, settings.provided_roots = user, dict.fromkeys(settings.provided_roots, str(provided))
        if settings.readable is not None:
            settings.readable.append(str(provided))

    def _is_library_folder(self, entry: str) -> bool:
        path = Path(entry).resolve()
        return path.is_dir() and (
            path in site_folders() or path.is_relative_to(Path(sys.base_prefix).resolve())
        )

    def _run_guest(self, mode: str, stdin: int, stdout: int) -> "subprocess.Popen[bytes]":
        home = str(self.scratch.path)
        environment = REPEATABLE | {name: os.environ[name] for name in _INHERITED if name in os.environ}
        environment |= dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), home)
        environment |= _SANDBOXED
        # From its first import on, the process must find the very libraries that the tests use.
        environment["PYTHONPATH"] = os.pathsep.join(self.visibility.import_path())
        if site.ENABLE_USER_SITE:  # with another HOME, Python would miss its .pth files
            environment["PYTHONUSERBASE"] = site.getuserbase()
        command = python_command("grader.sandbox.guest.start", mode, str(self._folder / "settings"))
        return subprocess.Popen(
            command, stdin=stdin, stdout=stdout, stderr=self._log, env=environment, cwd=self._folder
        )


class ForkingLauncher(Launcher):
    def __init__(
        self,
        assignment: Assignment,
        folder: Path,
        preload: Iterable[str],
        restraint: Restraint,
        withheld: Iterable[Path] = (),
        user: int | None = None,
    ) -> None:
        """`withheld` are the paths to keep out, beyond the course's."""
        super().__init__(assignment, folder)
        self._write_settings(preload, restraint, withheld, user)
        self._control, theirs = socket.socketpair()
        with theirs:
            self._parent = self._run_guest("fork", theirs.fileno(), subprocess.DEVNULL)

    def start(self) -> tuple[IO[bytes], IO[bytes]]:
        their_input, requests = os.pipe()
        replies, their_output = os.pipe()
        # The log is opened anew, as an open file's position and flags would pass from student to student.
        theirs = [their_input, their_output, os.open(self._log.name, os.O_WRONLY | os.O_APPEND)]
        with contextlib.suppress(OSError):  # a dead parent shows as a process that never answers
            socket.send_fds(self._control, [wire.FORK], theirs)
        for descriptor in theirs:
            os.close(descriptor)
        return os.fdopen(requests, "wb"), os.fdopen(replies, "rb")

    def memory_at_start(self) -> int:
        return _memory_of(self._parent.pid)

    def ask_to_stop(self, pid: int) -> None:
        os.kill(pid, signal.SIGUSR1)

    def was_killed(self) -> bool:
        return bool(self._ask_parent(wire.WAS_KILLED))

    def finish(self) -> int:
        return self._ask_parent(wire.REAP)

    def warm(self) -> None:
        """A fork is quick already."""

    def close(self) -> None:
        self._parent.kill()  # its fork dies with it
        self._parent.wait()

    def _ask_parent(self, command: bytes) -> int:
        try:
            self._control.send(command)
            answer = self._control.recv(2)
        except OSError:
            answer = b""
        if not answer:
            raise GraderError(f"The process that starts student code has ended.\n{self.read_log()}".strip())
        return int.from_bytes(answer, "little", signed=True)


class SpawningLauncher(Launcher):
    def __init__(
        self, assignment: Assignment, folder: Path, preload: Iterable[str], restraint: Restraint
    ) -> None:
        super().__init__(assignment, folder)
        self._write_settings(preload, restraint)
        self._process: subprocess.Popen[bytes] | None = None

    def warm(self) -> None:
        if self._process is None:
            self._process = self._run_guest("spawn", subprocess.PIPE, subprocess.PIPE)

    def start(self) -> tuple[IO[bytes], IO[bytes]]:
        self.warm()
        assert self._process and self._process.stdin and self._process.stdout
        return self._process.stdin, self._process.stdout

    def greeted(self, pid: int) -> None:
        super().greeted(pid)
        self._memory_at_start = _memory_of(pid)

    def memory_at_start(self) -> int:
        return self._memory_at_start

    def ask_to_stop(self, pid: int) -> None:
        (self._folder / "stop").touch()

    def was_killed(self) -> bool:
        assert self._process
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self._process.wait(2) == -9  # Windows has no signal.SIGKILL, and no negative status
        return False

    def finish(self) -> int:
        process, self._process = self._process, None
        assert process
        # With its channel closed it ends by itself. On Windows, `kill` reaches only a virtual
        # environment's redirector, and the real process would hold on to the scratch folder a little longer.
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.5)
        process.kill()
        (self._folder / "stop").unlink(missing_ok=True)
        return process.wait()

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
        self._log.close()
        self._log_reader.close()
