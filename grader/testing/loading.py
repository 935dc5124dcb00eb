"""Which of a submission's top-level statements run, and what student and instructor are told of the rest.

Each statement has one time limit to itself. One that runs out of it, or ends the process, is left out, and
the loading starts again. All tries together have a budget, and the student is flagged if it has any effect.
"""

import difflib
import functools
from collections.abc import Collection

from msgspec.structs import replace

from grader.course.cells import TEST, from_script
from grader.course.config import Assignment
from grader.course.mistakes import bound_names
from grader.course.module_names import module_of
from grader.course.regions import TODO, UNWRITTEN
from grader.errors import GraderError
from grader.sandbox.boundary.conversation import Conversation
from grader.sandbox.boundary.proxies import UNREADABLE
from grader.sandbox.failures import Ended, Frames, Stopped, StudentError
from grader.sandbox.process.launch import Launcher
from grader.sandbox.process.watchdog import TICK, Watch, Watchdog
from grader.submissions.compiling import TOO_SLOW
from grader.submissions.files import holds_work, source_text
from grader.submissions.model import Answer
from grader.submissions.notes import Note, places, shell_note, told
from grader.submissions.program import Program
from grader.testing.forbidding import watched_while_loading
from grader.verdicts import Place, Verdict

# The budget, in time limits.
HURRY_AFTER = 10
"""From here on, a statement that has not yet run gets only `HURRIED` of a limit."""
HURRIED = 0.1
END_AFTER = 20
"""From here on, only the statements that have run before, and plain function definitions, are loaded."""
ABANDON_AFTER = 50
"""Only statements that work in one try and not in the next get this far. Nothing is loaded."""


class Loading:
    def __init__(
        self,
        assignment: Assignment,
        program: Program,
        launcher: Launcher,
        watchdog: Watchdog,
        loads: Collection[str],
    ) -> None:
        """`loads` names the answer files to load. The others are loaded if these import them."""
        self._assignment, self._program, self._watchdog = assignment, program, watchdog
        self._scratch, self._stub = launcher.scratch, launcher.starter_code
        self._statements = program.statements
        self._wanted = sorted(map(module_of, loads))
        self._left_out: set[int] = set() if loads else set(range(len(self._statements)))
        self._over_budget: set[int] = set()
        """Those left out that did not get their whole time limit."""
        self._finished: set[int] = set()
        self._killed: set[int | None] = set()
        self._problems: dict[int, str] = {}
        self._awaiting_stub: dict[int, bool] = {}
        """Those that met a stub's `raise`, and whether it is their own."""
        self._commands: list[Note] = []
        self._spent = 0.0
        self._running: int | None = None
        self._latest: dict[str, int] = {}
        """By file, the statement that began last."""
        self._returns = 0
        """How often a statement has gone on after importing an answer file."""
        self._is_hurried = False

    @property
    def notes(self) -> tuple[str, ...]:
        program, statements = self._program, self._statements
        problems = [statements[index].note(problem) for index, problem in sorted(self._problems.items())]
        about_statements = told([*program.notes, *problems, *program.shell_notes, *self._commands])
        if self._over_budget:
            where = places(
                (s.source.name, s.node.lineno) for i, s in enumerate(statements) if i in self._over_budget
            )
            about_statements.insert(0, f"The time for loading your code ran out, so it ran without {where}.")
        return (*self._absent_work, *self._missing, *program.answer.notes, *about_statements)

    @property
    def flags(self) -> tuple[str, ...]:
        count = len(self._over_budget) + sum(TOO_SLOW in note.text for note in self._program.notes)
        if not count:
            return (*self._absent_work, *self._missing)
        return (
            *self._missing,
            f"Loading {self._program.answer.name} used up its time. Statements that may be sound were left "
            f"out ({count:,} in all), so the score may be too low.",
        )

    def run(self, conversation: Conversation, watch: Watch) -> list[str]:
        """Load the submission into a new process, and give the names of its functions."""
        conversation.on_reached = functools.partial(self._reach, watch)
        self._running, self._latest, self._returns = None, {}, 0
        assignment, packed = self._assignment, self._program.packed(self._left_out)
        folder = str(self._scratch.path)
        watched = watched_while_loading(assignment, self._program, folder)
        failures, commands, functions = conversation.ask(
            "load", assignment.module, folder, assignment.file, packed, self._wanted, watched
        )
        for index, description in failures:
            self._note_failure(index, StudentError.parse(description))
        # A command that stands in the code is noted from there. These came from a file, or a string.
        noted = {note.text for note in self._program.shell_notes}
        notes = (self._statements[index].note(shell_note(command)) for index, command in commands)
        self._commands = [note for note in notes if note.text not in noted]
        return [name for name in functions if isinstance(name, str) and not name.startswith(UNREADABLE)]

    def succeeded(self) -> None:
        """A process that replaces this one after a test's accident loads the same, on a new budget."""
        self._finished.update(range(self._program.span.stop))
        if self._program.span.stop == len(self._statements):
            self._spent = 0.0

    def failed(self, error: BaseException, watch: Watch) -> None:
        """Leave out the statement that stopped the process."""
        if self._program.answer.live:
            raise GraderError(f"The notebook's definitions could not be loaded for checking: {error}")
        if self._running is None and len(self._left_out) == len(self._statements):
            raise GraderError("A process for student code ends even with nothing loaded.")
        # A kill without a trace may be the machine's doing. If it is the code's, it happens again.
        if isinstance(error, Ended) and not error.frames and self._running not in self._killed:
            self._killed.add(self._running)
        elif self._running is not None:
            self._left_out.add(self._running)
            if self._is_hurried and getattr(error, "verdict", None) is Verdict.TIMEOUT:
                self._over_budget.add(self._running)
            else:
                kind = getattr(error, "kind", "it failed")
                self._problems[self._running] = f"this statement was left out, as {kind}."
        self._spent += max(self._watchdog.restart(watch) / self._assignment.timeout, HURRIED)
        if self._spent >= END_AFTER:
            beyond = {index for index in range(len(self._statements)) if not self._is_in_budget(index)}
            self._over_budget |= beyond - self._left_out
            self._left_out |= beyond

    def undefined(self, name: str) -> Stopped:
        """Why the module lacks a name that a test asked for."""
        if self._absent_work:
            return Stopped(Verdict.NOT_STARTED, "")
        for file in self._program.missing:
            if name.rpartition(".")[0] == module_of(file):
                return Stopped(Verdict.ERROR, f"{file} was not handed in")
        for index in sorted({*self._problems, *self._awaiting_stub, *self._over_budget}):
            statement = self._statements[index]
            frames = [(statement.source.name, statement.node.lineno)]
            defines = name in self._bound[index]
            if self._awaiting_stub.get(index) or (defines and index in self._awaiting_stub):
                return Stopped(Verdict.NOT_STARTED, "", frames=frames)
            if defines:
                problem = self._problems.get(index, "the time for loading ran out.")
                message = f"The statement that defines it failed: {problem}"
                return Stopped(Verdict.ERROR, f"{name} is not defined", message, frames)
        defined = {n.lower(): n for names in self._bound for n in sorted(names) if n != name}
        close = difflib.get_close_matches(name.lower(), defined, n=1, cutoff=0.8)
        return Stopped(
            Verdict.ERROR, f"{name} is not defined" + "".join(f", but {defined[n]} is" for n in close)
        )

    def places(self, frames: Frames) -> tuple[Place, ...]:
        """Those of the frames that are lines of the submission."""
        found: list[Place] = []
        lines_in = functools.cache(self._lines_in)
        for file, line in frames:
            name, lines = lines_in(file)
            if 0 < line <= len(lines):
                place = Place(name, line, lines[line - 1].strip()[:200])
                if place not in found[-3:]:  # recursion repeats itself
                    found.append(place)
        return tuple(found[-8:])

    def _lines_in(self, file: str) -> tuple[str, list[str]]:
        """The name to show for a file of the student's process, and its lines as they were handed in."""
        program, path = self._program, file.replace("\\", "/")

        def is_named(name: str) -> bool:  # a crash's traceback escapes what is not ASCII
            escaped = name.encode("ascii", "backslashreplace").decode().replace("\\", "/")
            return file == name or path.endswith((f"/work/{name}", f"/work/{escaped}"))

        for source in program.sources:
            if is_named(source.name):
                is_live = program.answer.live and source.name not in program.others
                return "your cell" if is_live else source.name, source.text.split("\n")
        for name, data in program.files.items():
            if name.endswith(".py") and is_named(name):
                return name, source_text(data).split("\n")
        return "", []

    @functools.cached_property
    def _bound(self) -> list[set[str]]:
        assignment = self._assignment
        return [
            {assignment.qualified(s.file or assignment.file, name) for name in bound_names(s.node)}
            for s in self._statements
        ]

    @property
    def _missing(self) -> list[str]:
        return [f"{file} was not handed in, so it counts as empty." for file in self._program.missing]

    @functools.cached_property
    def _absent_work(self) -> tuple[str, ...]:
        return tuple(filter(None, [absent_work(self._program.answer, self._stub)]))

    def _is_in_budget(self, index: int) -> bool:
        is_known = index in self._finished or self._statements[index].runs_nothing
        return self._spent < (ABANDON_AFTER if is_known else END_AFTER)

    def _is_due(self, index: int) -> bool:
        """Each file's statements come in order. One comes again after each answer file that it has loaded."""
        if not 0 <= index < len(self._statements) or index in self._left_out:
            return False
        file = self._statements[index].file
        latest, self._latest[file] = self._latest.get(file, -1), index
        self._returns += index == latest
        return index >= latest and self._returns <= len(self._program.others)

    def _reach(self, watch: Watch, index: int) -> None:
        """The process waits to begin a statement, so whatever went wrong until now was in the one before."""
        if self._scratch.is_overfull():
            raise self._watchdog.out_of_space()
        previous = -1 if self._running is None else self._running
        if not self._is_due(index):
            raise Stopped(Verdict.ERROR, "it disturbed the loading")
        timeout = self._assignment.timeout
        is_hurried = self._spent >= HURRY_AFTER and index not in self._finished
        seconds = min(max(HURRIED * timeout, 4 * TICK), timeout) if is_hurried else timeout
        self._spent += self._watchdog.restart(watch, seconds) / timeout
        if watch.breach:
            raise watch.breach
        self._finished.add(previous)
        self._running, self._is_hurried = index, is_hurried
        if not self._is_in_budget(index):
            self._is_hurried = True
            raise Stopped(Verdict.TIMEOUT, "the time for loading ran out")

    def _note_failure(self, index: int, error: StudentError | None) -> None:
        statement = self._statements[range(len(self._statements)).index(index)]
        if error and error.kind == "NotImplementedError" and error.text.startswith(TODO):
            within = range(statement.node.lineno, (statement.node.end_lineno or 0) + 1)
            trace = self.places(error.frames)
            self._awaiting_stub[index] = all(
                p.source == statement.source.name and p.line in within for p in trace
            )
            # The stub's own statements wait for the student's work, and that is no news.
            if not trace or trace[0].code not in self._stub:
                self._problems[index] = (
                    "this statement was left out, as it needs a part that is not written yet."
                )
        else:
            self._problems[index] = (
                f"this statement failed, and {self._program.after_failure}. {error or ''}".strip()
            )


def absent_work(answer: Answer, stub: str) -> str:
    """What to call an answer that has no code of the student's."""
    if answer.live or holds_work(replace(answer, notes=()), stub):
        return ""
    lines = [line.strip() for source in answer.sources for line in source.text.split("\n")]
    if all(not line or line.startswith("#") for line in lines):
        return f"{answer.name} is empty: it holds no code."
    if from_script(stub):  # a gap may be otter's `...` or nbgrader's `raise` too
        given = (cell.text.split("\n") for cell in from_script(stub) if cell.role != TEST)
        gaps = {line.strip() for cell in given for line in cell if "..." in line}
        unwritten = sum("raise NotImplementedError(" in line for line in lines)
        is_untouched = gaps <= set(lines) and unwritten >= stub.count(UNWRITTEN)
    else:
        is_untouched = sum(UNWRITTEN in line for line in lines) >= max(stub.count(UNWRITTEN), 1)
    if is_untouched:
        return f"{answer.name} is the untouched stub: it holds no code beyond what was handed out."
    return ""
