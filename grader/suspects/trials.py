"""Running one public test at a time on the student's code, as it stands or with one function edited."""

import ast
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from msgspec.structs import replace

from grader.sandbox.guest.editing import FunctionKey, OutOfTime
from grader.submissions.program import Program
from grader.suspects.edits import Edit, Scope, statements_in
from grader.suspects.expression_edits import repeats
from grader.suspects.functions import Function, definitions, first_line, heading
from grader.testing.collection import Test
from grader.testing.student_process import StudentProcess
from grader.verdicts import Place, Verdict

RunTest = Callable[[Test, float], BaseException | None]
"""With a limit in seconds. It gives what the test failed of."""
Edited = dict[FunctionKey, bytes]
_SURVEY = 0.1
"""Seconds for a test of the unedited code. A slow or endless one has shown its lines by then."""
_EDITING = 0  # the token of the exchanges between tests
_MARGIN = 0.3
"""Seconds after a trial's own limit, at which the watchdog ends what never looks at the clock."""


class Trial(NamedTuple):
    passed: bool
    is_late: bool = False


class Survey(NamedTuple):
    """One test, on the code as it stands."""

    test: Test
    passed: bool
    seconds: float
    is_cut_short: bool
    ran: set[ast.AST]
    """The student's statements."""


class Trials:
    def __init__(
        self, student: StudentProcess, run: RunTest, stubs: Iterable[str], passed: set[str], deadline: float
    ) -> None:
        """`passed` are the cases that the code passed when it was graded."""
        self._student, self._run, self._passed, self._deadline = student, run, passed, deadline
        self._pid = 0
        self._numbers: dict[ast.AST, int] = {}
        self._categories: dict[ast.AST, set[str]] = defaultdict(set)
        self._variables: dict[ast.AST, dict[str, str]] = defaultdict(dict)
        self._in_use: Edited = {}
        self._mended: set[ast.AST] = set()
        self.functions = self._find_functions(stubs)
        self._guarded = {function.key: function.guarded() for function in self.functions}
        self._surveyed = {function.key: function.surveyed(self._numbers) for function in self.functions}
        self.version = 0
        """How many edits have been kept."""

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.time()

    def keep(self, function: Function, edit: Edit) -> None:
        function.change(edit)
        self._mended |= {statement for _, statement in function.statements}
        self._guarded[function.key] = function.guarded()
        self._surveyed[function.key] = function.surveyed(self._numbers)
        self.version += 1

    def edited(self, function: Function, edit: Edit) -> Edited | None:
        try:
            with edit.applied():
                return {function.key: function.guarded()}
        except (SyntaxError, ValueError):  # such as `break` outside a loop
            return None

    def survey(self, test: Test) -> Survey:
        start = time.perf_counter()
        trial = self._try(test, self._surveyed, _SURVEY)
        seconds = time.perf_counter() - start
        ran = self._take_report() if self._student.is_running and self.seconds_left > 0 else set()
        # A slow test keeps its verdict, unless an edit that was kept may have mended it.
        passed = (test.case.id in self._passed or bool(ran & self._mended)) if trial.is_late else trial.passed
        return Survey(test, passed, seconds, trial.is_late, ran)

    def run(self, test: Test, seconds: float, edited: Edited) -> Trial:
        return self._try(test, self._guarded | edited, seconds)

    def scope(self, function: Function) -> Scope:
        variables = self._variables[function.node]
        # A variable of the module's or an object's may be meant for another function.
        own = {node.id for node in ast.walk(function.node) if isinstance(node, ast.Name)}
        own |= {node.arg for node in ast.walk(function.node.args) if isinstance(node, ast.arg)}
        elsewhere = set().union(*(other.reads for other in self.functions))
        unused = {name for name in variables if name not in (function.reads if name in own else elsewhere)}
        unused -= {name for name, category in variables.items() if category == "module"}
        repeated = repeats([statement for _, statement in function.statements])
        held: dict[str, set[str]] = defaultdict(set)
        for name in (node for node in ast.walk(function.node) if isinstance(node, ast.Name)):
            held[name.id] |= self._categories.get(name, set())
        return Scope(variables, dict(self._categories), unused - {"_", "self"}, repeated, held)

    def place(self, function: Function, line: int) -> Place | None:
        return next(iter(self._student.places([(function.key[0], line)])), None)

    def _take_report(self) -> set[ast.AST]:
        ran, categories, scopes = self._ask("report")
        nodes = list(self._numbers)
        for number, category in categories:
            self._categories[nodes[number]].add(category)
        for number, variables in scopes.items():
            named = {name: c for name, c in variables.items() if all(map(str.isidentifier, name.split(".")))}
            self._variables[nodes[number]] = named | self._variables[nodes[number]]
        return {nodes[number] for number in ran}

    def _try(self, test: Test, codes: Edited, seconds: float) -> Trial:
        if self.seconds_left <= 0:
            return Trial(False, is_late=True)
        self._begin()
        changed = {key: code for key, code in codes.items() if self._in_use.get(key) is not code}
        self._in_use |= changed
        try:
            self._ask("use", changed, seconds, self._deadline)
        except ValueError:  # the edit has dropped the function's only `super()`
            self._in_use.clear()
            return Trial(False)
        error = self._run(test, max(min(seconds + _MARGIN, self.seconds_left), _MARGIN / 10))
        if error is None:  # it may have expected an error, and taken ours for that
            is_late = self._student.is_running and self._ask("has_overrun")
        else:
            is_late = getattr(error, "verdict", None) is Verdict.TIMEOUT or (
                getattr(getattr(error, "student_error", None), "own_kind", "") == OutOfTime.__name__
            )
        return Trial(error is None and not is_late, bool(is_late))

    def _begin(self) -> list[FunctionKey]:
        """In a new process, since an edit may end the old one."""
        if self._student.is_running and self._pid == self._student.pid:
            return []
        found = self._ask("functions", self._names)
        self._pid, self._in_use = self._student.pid, {}
        return found

    def _ask(self, operation: str, *details: object) -> Any:
        return self._student.converse(_EDITING).ask("edit", operation, *details)

    def _find_functions(self, stubs: Iterable[str]) -> list[Function]:
        program = self._student.program
        if program.answer.live:  # the kernel's functions come from any of the cells that it has run
            program = Program(replace(program.answer, live=b""), program.others)
        given: dict[tuple[str, str], set[str]] = defaultdict(set)
        for node, owner in definitions(s for stub in stubs for s in ast.parse(stub).body):
            given[owner, node.name] = {heading(statement) for _, statement in statements_in(node)}
        defined = {
            (statement.source.name, first_line(node), node.name): (node, owner)
            for statement in program.statements
            for node, owner in definitions([statement.node])
        }
        self._names = {name for _, _, name in defined}
        functions = []
        for file, line, name in self._begin():
            sources = [file, *(place.source for place in self._student.places([(file, line)]))]
            for node, owner in [defined[key] for s in sources if (key := (s, line, name)) in defined][:1]:
                functions.append(Function((file, line, name), node, owner, given[owner, name]))
        return functions
