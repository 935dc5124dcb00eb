"""A process that loads pytest, NumPy and the grader once, and forks workers from itself. Linux only."""

import contextlib
import gc
import importlib
import os
import signal
import socket
import subprocess
import threading
from pathlib import Path
from typing import IO, NoReturn

from grader.sandbox.process.python import python_command
from grader.sandbox.process.temporary import remove_abandoned, remove_marked
from grader.workers import worker

_LONGEST_MESSAGE = 4096


class Template:
    """The coordinator's side. A message with descriptors asks for a fork, and one without for its status."""

    def __init__(self, environment: dict[str, str]) -> None:
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._turn = threading.Lock()
        with theirs:
            self._process = subprocess.Popen(
                python_command(__name__),
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=environment,
                start_new_session=True,
            )

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def fork(self, folder: Path, errors: IO[bytes]) -> "ForkedWorker":
        """Returns at once, even if the template is still loading."""
        with contextlib.ExitStack() as theirs:
            (their_input, tasks), (replies, their_output), (pid, their_pid) = _pipe(), _pipe(), _pipe()
            streams = [*map(theirs.enter_context, (their_input, their_output, their_pid)), errors]
            socket.send_fds(self._control, [bytes(folder)], [stream.fileno() for stream in streams])
        return ForkedWorker(self, tasks, replies, pid)

    def status_of(self, pid: int) -> int:
        """Waits for that worker to end."""
        with self._turn:
            self._control.send(b"%d" % pid)
            return int(self._control.recv(_LONGEST_MESSAGE) or -signal.SIGKILL)

    def close(self) -> None:
        """Its workers end with it."""
        self._control.close()
        self._process.wait()


class ForkedWorker:
    """As much of a `Popen` as the coordinator uses."""

    def __init__(self, template: Template, stdin: IO[bytes], stdout: IO[bytes], pid: IO[bytes]) -> None:
        self._template, self.stdin, self.stdout, self._pid_pipe = template, stdin, stdout, pid
        self._turn = threading.RLock()  # one thread may stop a worker that another is using
        self._pid = b""
        self._status: int | None = None

    @property
    def pid(self) -> int:
        with self._turn:
            if not self._pid_pipe.closed:
                self._pid = self._pid_pipe.read()
                self._pid_pipe.close()
        if not self._pid:
            raise ProcessLookupError("The worker never started.")
        return int(self._pid)

    def kill(self) -> None:
        os.kill(self.pid, signal.SIGKILL)

    def wait(self) -> int:
        with self._turn:
            if self._status is None:
                try:
                    self._status = self._template.status_of(self.pid)
                except OSError:  # the template is gone
                    self._status = -signal.SIGKILL
            return self._status


def main() -> NoReturn:
    gc.disable()
    with contextlib.suppress(Exception):  # it fails again in the worker, which reports it
        importlib.import_module("grader.workers.service")
    control = socket.socket(fileno=os.dup(0))
    folders: dict[int, Path] = {}
    with contextlib.suppress(OSError):
        while (received := socket.recv_fds(control, _LONGEST_MESSAGE, 4))[0]:
            message, descriptors, _, _ = received
            if not descriptors:
                del folders[int(message)]
                control.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(int(message), 0)[1]))
            elif pid := os.fork():
                folders[pid] = Path(os.fsdecode(message))
                for descriptor in descriptors:
                    os.close(descriptor)
            else:
                control.close()
                _become_worker(os.fsdecode(message), *descriptors)
    for pid, folder in folders.items():  # the coordinator was killed, and cannot clean up
        with contextlib.suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        remove_marked(folder)
        remove_abandoned(folder.parent)
    os._exit(0)


def _become_worker(folder: str, tasks: int, replies: int, pid: int, errors: int) -> NoReturn:
    try:
        os.setsid()
        os.write(pid, b"%d" % os.getpid())  # only now is there a group to kill
        for standard, descriptor in enumerate((tasks, replies, errors)):
            os.dup2(descriptor, standard)
        for descriptor in (tasks, replies, pid, errors):
            os.close(descriptor)
        worker.main(folder)
    finally:
        os._exit(1)


def _pipe() -> tuple[IO[bytes], IO[bytes]]:
    reading, writing = os.pipe()
    return os.fdopen(reading, "rb"), os.fdopen(writing, "wb")
