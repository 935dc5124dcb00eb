"""A question's `forbid`: has the student's process watched, and fails the question on a use that counts."""

import ast
import builtins
import contextlib
import pkgutil
import types
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from grader.course.config import Assignment
from grader.course.mistakes import bound_names
from grader.course.module_names import module_of
from grader.course.stubs import starter_code
from grader.errors import GraderError, choices
from grader.sandbox.boundary.conversation import Conversation
from grader.sandbox.failures import Frames, Stopped
from grader.sandbox.guest import use_watch
from grader.sandbox.guest.routines import is_routine
from grader.submissions.program import Program
from grader.testing.excuses import is_given, names_a_type
from grader.verdicts import Case, CaseResult, Detail, Place, Verdict

_MAX_USES = 1000


class Forbidding:
    """For one answer."""

    def __init__(
        self,
        assignment: Assignment,
        program: Program,
        places: Callable[[Frames], tuple[Place, ...]],
        folder: Path,
    ) -> None:
        self._assignment, self._program, self._places, self._folder = assignment, program, places, folder
        self._uses: dict[Case, tuple[str, Place | None]] = {}
        self._counting: dict[tuple[str, int, int], Place | None] = {}

    @contextlib.contextmanager
    def watching(self, case: Case, conversation: Conversation, asked: Collection[str]) -> Iterator[None]:
        """Around one test. By its end, `asked` holds the names that it has looked up in the answer."""
        if not (entries := self._assignment.questions[case.question].forbid):
            yield
            return
        _ask(conversation, use_watch.FORBID, entries, str(self._folder), _given_modules(self._assignment))
        yield
        report = _ask(conversation, use_watch.REPORT, sorted(asked))
        # The student is shown the course's own words, never any that their process sends.
        if use := next((use for use in self._counted(report) if use[0] in entries), None):
            self._uses[case] = use

    def sparing(
        self, case: Case, conversation: Conversation, keeps_own: Callable[[str], bool]
    ) -> Callable[[str], bool]:
        """`keeps_own`, such that a right helper cannot cost what a wrong one, being replaced, would not."""

        def keeps_and_spares(name: str) -> bool:
            if keeps := keeps_own(name):
                conversation.ask(use_watch.SPARE, None, name)
            return keeps

        return keeps_and_spares if self._assignment.questions[case.question].forbid else keeps_own

    def for_case(self, result: CaseResult) -> CaseResult:
        use = self._uses.get(result.case)
        return _failure(result.case, *use) if use else result

    def for_question(self, result: CaseResult) -> CaseResult:
        """Once all have run: a use in any of a question's tests takes the passes of the others."""
        uses = (use for case, use in self._uses.items() if case.question == result.case.question)
        use = next(uses, None) if result.credit else None
        return _failure(result.case, *use) if use else result

    def _counted(self, report: object) -> Iterator[tuple[str, Place | None]]:
        match report:
            case (list(uses), list(aliases)):
                for use in (*uses[:_MAX_USES], *aliases[:_MAX_USES]):
                    match use:
                        case (str(entry), str(file), int(line), int(column)):
                            if place := self._place_if_counts(file, line, column):
                                yield entry, place
                        case (str(entry), str(name)):
                            binding = self._binding(name)
                            place = binding and self._place_if_counts(*binding)
                            if place or not binding:
                                yield entry, place or None

    def _place_if_counts(self, file: str, line: int, column: int) -> Place | None:
        if (file, line, column) not in self._counting:
            place = next(iter(self._places([(file, line)])), None)
            code = self._statements(file) or self._statements(place.source) if place else []
            at = line, column
            is_excused = names_a_type(code, at) or is_given(code, at, starter_code(self._assignment))
            self._counting[file, line, column] = None if is_excused else place
        return self._counting[file, line, column]

    def _binding(self, name: str) -> tuple[str, int, int] | None:
        """Where the answer last sets a name."""
        for source in reversed(self._program.sources):
            file = source.name if source.name in self._program.others else self._assignment.file
            for node in reversed(self._statements(source.name)):
                if name in (self._assignment.qualified(file, bound) for bound in bound_names(node)):
                    return source.name, node.lineno, node.col_offset
        return None

    def _statements(self, name: str) -> list[ast.stmt]:
        """Of a part of the answer, a cell of a live notebook, or a module beside the answer."""
        answer = self._program.answer
        if nodes := [each.node for each in self._program.statements if each.source.name == name]:
            return nodes
        texts = {source.name: source.text for source in answer.sources}
        try:
            return ast.parse(texts.get(name) or answer.files.get(name, b"")).body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return []


def watched_while_loading(assignment: Assignment, program: Program, folder: str) -> tuple[object, ...]:
    """The top-level assignments, by number, and what to look for in them."""
    entries = tuple(entry for question in assignment.questions.values() for entry in question.forbid)
    kinds = (ast.Assign, ast.AnnAssign, ast.AugAssign)
    statements = {
        n for n, each in enumerate(program.statements if entries else ()) if type(each.node) in kinds
    }
    return statements, entries, folder, _given_modules(assignment) if entries else []


def _given_modules(assignment: Assignment) -> list[str]:
    return [name for name in assignment.given_files() if name.endswith(".py")]


def _ask(conversation: Conversation, operation: str, *details: object) -> Any:
    """A process that cannot answer fails the test."""
    if not conversation.failure:
        try:
            return conversation.ask(operation, None, *details)
        except (Exception, Stopped) as error:
            conversation.failure = conversation.failure or error
    return None


def _failure(case: Case, entry: str, place: Place | None) -> CaseResult:
    kind = f"it uses {entry}, which this question rules out"
    return CaseResult(case, Verdict.ERROR, kind, place, detail=Detail(trace=(place,) if place else ()))


def check_forbidden_names(assignment: Assignment) -> None:
    """A misspelt name would forbid nothing. A handout is not checked, as it may lack a forbidden library."""
    for name, question in assignment.questions.items():
        where = f"{assignment.folder / 'assignment.toml'}, [questions.{name}]"
        if question.forbid and question.manual:
            raise GraderError(f"{where}: `forbid` needs tests, and this question is marked by hand.")
        for entry in question.forbid:
            if fault := _fault_in(entry, assignment):
                raise GraderError(f"{where}: `forbid` has {entry!r}, {fault}")


def _fault_in(entry: str, assignment: Assignment) -> str:
    parts = entry.split(".")
    advice = 'Write names in full, such as "sorted", "list.sort", "numpy.sort" or "scipy.integrate".'
    if not all(part.isidentifier() for part in parts):
        return f"which is not a name. {advice}"
    if parts[0] in (module_of(file).split(".")[0] for file in assignment.answer_files):
        return "which is the student's own code."
    prefix = "builtins." if hasattr(builtins, parts[0]) else ""
    value = None
    for count, part in enumerate(parts, 1):
        try:
            value = pkgutil.resolve_name(prefix + ".".join(parts[:count]))
        except (ImportError, AttributeError):
            known = dir(value or builtins)
            close = choices(part, known)
            return f"but {part!r} does not exist here. {close if count > 1 and len(close) < 80 else advice}"
    if is_routine(value) or isinstance(value, types.ModuleType):
        return ""
    return "which is not a function, a method, a module, or a class other than an exception."
