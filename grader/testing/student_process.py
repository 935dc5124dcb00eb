"""One submission's process: started when needed, loaded as far as it goes, replaced after an accident."""

import ast
import difflib
import gc
import re
import signal
import time

import msgspec

from grader.course.config import MEGABYTE, Assignment
from grader.course.mistakes import bound_names
from grader.course.stubs import TODO
from grader.errors import GraderError
from grader.sandbox.boundary.conversation import Channel, Conversation
from grader.sandbox.failures import Ended, Frames, Stopped, StudentError
from grader.sandbox.process.launch import Launcher
from grader.sandbox.process.watchdog import Watch, Watchdog
from grader.submissions.program import MAX_NOTES, Program
from grader.verdicts import Place, Verdict

LOADING = 1  # the token of the exchange that loads the submission
_MUCH = 16 * MEGABYTE
_DUMP = re.compile(r"Fatal Python error|Windows fatal exception|(?:Current t|T)hread 0x|Stack \(most recent")
_DUMPED_FRAME = re.compile(r'File "(.*)", line (\d{1,9}) in')


class StudentProcess:
    def __init__(
        self, assignment: Assignment, program: Program, launcher: Launcher, watchdog: Watchdog
    ) -> None:
        self._assignment, self._program, self._launcher, self._watchdog = (
            assignment,
            program,
            launcher,
            watchdog,
        )
        self._channel: Channel | None = None
        self._functions: list[str] = []
        self._skipped: set[int] = set()
        self._reached: list[tuple[int, float]] = []
        """The top-level statements that have begun to run, each with the time."""
        self._problems: dict[int, str] = {}
        self._unwritten: set[int] = set()
        self.pid = 0

    @property
    def notes(self) -> tuple[str, ...]:
        statements = self._program.statements
        problems = [
            f"{statements[index].source.name}, line {statements[index].node.lineno}: {problem}"
            for index, problem in sorted(self._problems.items())
        ]
        return (*self._program.notes, *problems[:MAX_NOTES])

    def converse(self, token: int) -> Conversation:
        """A conversation for one test, with a process that is loaded and fit for it."""
        if self._channel and self._channel.received > _MUCH:
            self._channel.received = 0
            gc.collect()  # the collector counts objects, so a few large ones could stay for long
        casualties = 0
        while self._channel is None:
            if self._start_and_load():
                break
            casualties += 1
            self._load_less(casualties)
        assert self._channel
        return Conversation(self._channel, self._launcher.visibility, token, self._functions)

    def conclude(
        self, conversation: Conversation, watch: Watch, error: BaseException | None
    ) -> BaseException | None:
        """What the test failed of, once the limits and the way that the process ended are known."""
        conversation.closed = True
        error = watch.breach or conversation.failure or error
        student_error = getattr(error, "student_error", None)
        frames = student_error.frames if student_error else getattr(error, "frames", [])
        if isinstance(error, MemoryError):
            error = self._watchdog.out_of_memory()
        elif not watch.breach and self._launcher.scratch.is_overfull():
            error, conversation.spent = self._watchdog.out_of_space(), True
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
        statements = self._program.statements
        for index in sorted(self._problems.keys() | self._unwritten):
            source, node, _ = statements[index]
            if index in self._unwritten:
                return Stopped(Verdict.NOT_STARTED, "", frames=[(source.name, node.lineno)])
            if name in bound_names(node):
                message = f"The statement that defines it failed: {self._problems[index]}"
                return Stopped(Verdict.ERROR, f"{name} is not defined", message, [(source.name, node.lineno)])
        defined = {n.lower(): n for statement in statements for n in bound_names(statement.node) if n != name}
        close = difflib.get_close_matches(name.lower(), defined, n=1, cutoff=0.8)
        return Stopped(
            Verdict.ERROR, f"{name} is not defined" + "".join(f", but {defined[n]} is" for n in close)
        )

    def places(self, frames: Frames) -> tuple[Place, ...]:
        """Those of the frames that are lines of the submission."""
        answer = self._program.answer
        texts = {source.name: source.text for source in answer.sources}
        places: list[Place] = []
        for file, line in frames:
            # A crash's traceback escapes what is not ASCII, and a helper module has its staged path.
            path = file.replace("\\", "/")
            name = next(
                (n for n in texts if file in (n, n.encode("ascii", "backslashreplace").decode())), None
            )
            helper = next(
                (n for n in answer.files if n.endswith(".py") and path.endswith(f"/work/{n}")), None
            )
            text = texts[name] if name else answer.files[helper].decode(errors="replace") if helper else ""
            if text and 0 < line <= len(lines := text.split("\n")):
                place = Place(
                    helper or ("your cell" if answer.live else str(name)), line, lines[line - 1].strip()[:200]
                )
                if place not in places[-3:]:  # recursion repeats itself
                    places.append(place)
        return tuple(places[-8:])

    def stop(self) -> tuple[int, str]:
        """End the process, and give its exit status and the rest of its log."""
        if self._channel is None:
            return 0, ""
        self._channel.close()
        self._channel = None
        status, log = self._launcher.finish(), self._launcher.read_log()
        self._launcher.clear()
        self._launcher.core.leave()
        return status, log

    def _start_and_load(self) -> bool:
        assignment, launcher = self._assignment, self._launcher
        launcher.scratch.stage(self._program.answer.files)
        self._channel = Channel(*launcher.start(), int(assignment.result_mb * MEGABYTE), launcher.read_log)
        try:
            self.pid = msgspec.msgpack.decode(self._channel.receive()[0])[2]  # no student code has run yet
        except Ended:
            self._channel = None
            raise GraderError(
                f"A process for student code could not be started.\n{launcher.read_log()}"
            ) from None

        launcher.core.join(self.pid)
        conversation = Conversation(self._channel, launcher.visibility, LOADING, [])
        conversation.on_reached, self._reached = self._reach, []
        error: BaseException | None = None
        with self._watchdog.watching(self.pid) as watch:
            try:
                path = str(launcher.scratch.path / assignment.file)
                packed = self._program.packed(self._skipped)
                self._note_failures(
                    conversation.ask("load", assignment.module, path, packed, self._program.answer.live)
                )
            except (Exception, Stopped) as caught:
                error = caught
        # Threads that the top level starts are no reason to restart: they would only be started again.
        conversation.spent = error is not None
        if (error := self.conclude(conversation, watch, error)) is None:
            return True
        self.stop()
        if self._program.answer.live:
            raise GraderError(f"The notebook's definitions could not be loaded for checking: {error}")
        if self._reached:
            culprit = (
                self._slowest()
                if getattr(error, "verdict", None) is Verdict.TIMEOUT
                else self._reached[-1][0]
            )
            self._skipped.add(culprit)
            self._problems[culprit] = (
                f"this statement was left out, as {getattr(error, 'kind', 'it failed')}."
            )
        return False

    def _slowest(self) -> int:
        """The statements share one time limit, and the one that it runs out in may be a mere import."""
        ends = [start for _, start in self._reached[1:]] + [time.monotonic()]
        return max(zip(self._reached, ends, strict=True), key=lambda span: span[1] - span[0][1])[0][0]

    def _reach(self, index: int) -> None:
        if self._launcher.scratch.is_overfull():
            raise self._watchdog.out_of_space()
        if 0 <= index < len(self._program.statements):
            self._reached.append((index, time.monotonic()))

    def _note_failures(self, loaded: tuple[list[tuple[int, object]], list[str]]) -> None:
        failures, functions = loaded
        self._functions = [name for name in functions if isinstance(name, str)]
        for index, description in failures:
            error = StudentError.parse(description)
            if error is None or index not in range(len(self._program.statements)):
                continue
            if error.kind == "MemoryError":  # what it filled may still be full
                self._reached.append((index, time.monotonic()))
                raise MemoryError
            if error.kind != "NotImplementedError":
                self._problems.setdefault(index, f"this statement failed, and the rest was run. {error}")
            elif error.text.startswith(TODO) and len(error.frames) <= 2 + self._is_class(index):
                self._unwritten.add(index)

    def _is_class(self, index: int) -> bool:
        return isinstance(self._program.statements[index].node, ast.ClassDef)

    def _load_less(self, casualties: int) -> None:
        """Each casualty can take a whole time limit, so give up on more of the file as they mount."""
        statements = self._program.statements
        if casualties == 2:
            names = {name for statement in statements for name in bound_names(statement.node)}
            self._skipped.update(self._program.inessential({name for name in names if name.isupper()}))
        elif casualties == 6:
            self._skipped.update(i for i, statement in enumerate(statements) if not statement.is_definition)
        elif casualties == 9:
            self._skipped.update(range(len(statements)))
        elif casualties > 9:
            raise GraderError("A process for student code ends even with nothing loaded.")


def _cause_of_death(status: int, dump: str) -> Stopped:
    if "Segmentation fault" in dump or "access violation" in dump or status == -signal.SIGSEGV:
        return Stopped(Verdict.CRASHED, "it crashed Python, by a bad memory access or a very deep recursion")
    return Ended()
