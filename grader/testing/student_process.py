"""One submission's process: started when needed, loaded as far as it goes, replaced after an accident."""

import gc
import re
import signal
from collections.abc import Callable, Collection

import msgspec

from grader.course.config import MEGABYTE, Assignment
from grader.errors import GraderError, KilledError
from grader.sandbox.boundary.channel import Channel
from grader.sandbox.boundary.conversation import Conversation
from grader.sandbox.failures import Ended, Frames, Stopped
from grader.sandbox.process.launch import Launcher
from grader.sandbox.process.watchdog import Watch, Watchdog
from grader.submissions.program import Program
from grader.testing.collection import Test
from grader.testing.loading import Loading
from grader.verdicts import Place, Verdict

LOADING = 1  # the token of the exchange that loads the submission
_MUCH = 16 * MEGABYTE
_KILLED = (
    "This machine is at fault, so no score was given. It killed the student's process, most likely for lack "
    "of memory. Close other programs, or grade with fewer --jobs."
)
_DUMP = re.compile(r"Fatal Python error|Windows fatal exception|(?:Current t|T)hread 0x|Stack \(most recent")
_DUMPED_FRAME = re.compile(r'File "(.*)", line (\d{1,9}) in')


class StudentProcess:
    def __init__(
        self,
        assignment: Assignment,
        program: Program,
        launcher: Launcher,
        watchdog: Watchdog,
        loads: Collection[str],
    ) -> None:
        self._assignment, self.program, self._launcher, self._watchdog = (
            assignment,
            program,
            launcher,
            watchdog,
        )
        self._channel: Channel | None = None
        self._functions: list[str] = []
        self._loading = Loading(assignment, program, launcher, watchdog, loads)
        self._latest: Conversation | None = None
        self.pid = 0

    @property
    def is_running(self) -> bool:
        return self._channel is not None

    @property
    def notes(self) -> tuple[str, ...]:
        return self._loading.notes

    @property
    def flags(self) -> tuple[str, ...]:
        return self._loading.flags

    def in_order(self, tests: list[Test], wanted: set[str]) -> list[Test]:
        return [test for test in tests if test.case.id in wanted]

    def reach(self, test: Test, rerun: Callable[[Test], object]) -> None:
        """Before each test. Only a notebook with test cells has anything to do here, or in `passed_by`."""

    def passed_by(self, test: Test) -> None:
        """After each test."""

    def converse(self, token: int) -> Conversation:
        """A conversation for one test, with a process that is loaded and fit for it."""
        if self._channel and self._channel.received > _MUCH:
            self._channel.received = 0
            gc.collect()  # the collector counts objects, so a few large ones could stay for long
        while self._channel is None:
            self._start_and_load()
        kept = self._latest.kept if self._latest else None
        self._latest = Conversation(self._channel, self._launcher.visibility, token, self._functions, kept)
        return self._latest

    def conclude(
        self, conversation: Conversation, watch: Watch, error: BaseException | None, is_trial: bool = False
    ) -> BaseException | None:
        """What the test failed of, once the limits and the way that the process ended are known.

        Raises MachineError if the failure may be the machine's, unless it is only a trial's.
        """
        conversation.closed = True
        error = watch.breach or conversation.failure or error
        student_error = getattr(error, "student_error", None)
        frames = student_error.frames if student_error else getattr(error, "frames", [])
        if isinstance(error, Ended) and self._launcher.was_killed():  # the code itself cannot send SIGKILL
            raise KilledError(_KILLED)
        if not watch.breach and self._launcher.scratch.is_overfull():
            error, conversation.spent = self._watchdog.out_of_space(), True
        if error is not None and not is_trial and getattr(error, "verdict", None) is not Verdict.LIMIT:
            self._launcher.machine.check(error, f"{student_error} {self.notes}", self.pid)
        if isinstance(error, MemoryError):
            error = self._watchdog.out_of_memory()
        if watch.breach or conversation.spent:
            status, log = self.stop()
            prints, dump = (*_DUMP.split(log, maxsplit=1), "")[:2]
            conversation.prints += prints
            if isinstance(error, Ended):
                error = _cause_of_death(status, dump)
            frames = [(file, int(line)) for file, line in reversed(_DUMPED_FRAME.findall(dump))] or frames
        if isinstance(error, Stopped):
            error.frames = frames
        return error

    def undefined(self, name: str) -> Stopped:
        """Why the module lacks a name that a test asked for."""
        return self._loading.undefined(name)

    def places(self, frames: Frames) -> tuple[Place, ...]:
        """Those of the frames that are lines of the submission."""
        return self._loading.places(frames)

    def stop(self) -> tuple[int, str]:
        """End the process, and give its exit status and the rest of its log."""
        if self._channel is None:
            return 0, ""
        self._channel.close()
        self._channel = self._latest = None
        status, log = self._launcher.finish(), self._launcher.read_log()
        self._launcher.clear()
        self._launcher.core.leave()
        return status, log

    def _start_and_load(self) -> None:
        assignment, launcher = self._assignment, self._launcher
        launcher.scratch.stage(self.program.files)
        self._channel = Channel(*launcher.start(), int(assignment.result_mb * MEGABYTE), launcher.read_log)
        try:
            self.pid = msgspec.msgpack.decode(self._channel.receive()[0])[2]  # no student code has run yet
        except Ended:
            self._channel = None
            raise GraderError(
                f"A process for student code could not be started.\n{launcher.read_log()}"
            ) from None

        launcher.greeted(self.pid)
        self._load()

    def _load(self) -> None:
        assert self._channel
        kept = self._latest.kept if self._latest else None
        self._latest = conversation = Conversation(
            self._channel, self._launcher.visibility, LOADING, [], kept
        )
        error: BaseException | None = None
        with self._watchdog.watching(self.pid) as watch:
            try:
                self._functions = self._loading.run(conversation, watch)
            except (Exception, Stopped) as caught:
                error = caught
        # Threads that the top level starts are no reason to restart: they would only be started again.
        conversation.spent = error is not None
        if (error := self.conclude(conversation, watch, error)) is None:
            self._loading.succeeded()
        else:
            self.stop()
            self._loading.failed(error, watch)


def _cause_of_death(status: int, dump: str) -> Stopped:
    if "Segmentation fault" in dump or "access violation" in dump or status == -signal.SIGSEGV:
        return Stopped(Verdict.CRASHED, "it crashed Python, by a bad memory access or a very deep recursion")
    return Ended()
