"""Writing the test cells as `test_public.py` and `test_hidden.py`."""

import ast
import dataclasses
import re
from collections.abc import Collection, Iterator

from grader.course.cells import TEST, Cell, hidden_lines, without_magics
from grader.course.config import HIDDEN_TESTS, PUBLIC_TESTS
from grader.course.notebook_stub import without_solutions
from grader.course.text_files import as_toml
from grader.errors import GraderError
from grader.importing.files import named_in, only_read
from grader.importing.model import Conversion, Question, TestCell
from grader.importing.names import NotebookNames, scope_of, words_in

_USES_FILES = re.compile(r"\b(open|Path|listdir|glob|exists)\(")
_FILE_NAME = re.compile(r"""["'](?:\./)?((?:[\w-]+/)*[\w-]+\.(?!py\b|ipynb\b|toml\b)[a-z]\w{1,6})["']""")
_RUNS_DATA = re.compile(r"\b((pickle|dill|joblib|torch)\.loads?|read_pickle|eval|exec)\(|allow_pickle")
_SETTINGS = {
    "GIVEN": "The tests' own imports, constants and helpers from the notebook. No student can replace them.",
    "VARIABLES": "The names that are the student's.",
    "OWN": "Only tests set these, so they are never read from the student's notebook.",
    "GLOBALS": "When a test sets or deletes one of these, the student's functions notice at once.",
    "SHOWN": "The student's later cells can use these once a test's visible lines have set them.",
    "BEFORE_EACH_CELL": "It runs before each of the student's cells, and before each question's tests.",
}


class TestWriter:
    def __init__(self, conversion: Conversion, given: Collection[str], secret: Collection[str]) -> None:
        """`given` and `secret` are the files beside the notebook."""
        self._conversion, self._given, self._secret = conversion, given, secret
        self._data = [file for file in given if not file.endswith(".py")]
        program = [cell for cell in conversion.cells if _is_program(cell)]
        self._names = NotebookNames(program, conversion.hidden_seeding)
        self._shown = words_in(without_solutions(cell, "A cell") for cell in conversion.cells)
        self._questions = [question for question in conversion.questions if question.tests]
        code = [cell.text for cell in program]
        code += [test.source for question in self._questions for test in question.tests]
        self._only_read = only_read([*given, *secret], code)

    def files(self) -> dict[str, str]:
        """Both tools give points for visible tests too, so the hidden file has them all."""
        conversion = self._conversion
        self._check_sources()
        self._find_inherited()
        has_secrets = conversion.hidden_seeding != conversion.public_seeding or any(
            test.visible != test.source or named_in(test.source, self._secret)
            for question in self._questions
            for test in question.tests
        )
        if not has_secrets:
            return {PUBLIC_TESTS: self._file(self._questions, conversion.public_seeding, "test")}
        public = list(map(self._public_part, self._questions))
        return {
            PUBLIC_TESTS: self._file(public, conversion.public_seeding, "test"),
            HIDDEN_TESTS: self._file(self._questions, conversion.hidden_seeding, "test_graded"),
        }

    def _check_sources(self) -> None:
        remarks = self._conversion.remarks
        for question in self._questions:
            for test in question.tests:
                python = without_magics(test.source)
                if re.search(r"^#~ ", python, re.MULTILINE):
                    raise GraderError(f"The test of {question.name} is not Python.")
                if re.search(r"pass  #~ (?!%%(time|capture)|%matplotlib)", python):
                    remarks.append(f"{question.name} has magics or shell lines, which are not run.")
                if _RUNS_DATA.search(python):
                    remarks.append(
                        f"{question.name} unpickles or evaluates something. If that comes from the student, "
                        "their code runs beside the tests, and can forge a score."
                    )
                if any(map(_asks_identity, ast.walk(ast.parse(python)))):
                    remarks.append(
                        f"{question.name} asks whether two values are one object. The tests get copies of "
                        "lists, arrays and frames, so for those the answer is always no."
                    )
                if re.search(r"^\s*del \w+\.", test.source, re.MULTILINE):
                    remarks.append(
                        f"{question.name} deletes an attribute. If it is a library's, the student's code "
                        "still has it. Use `forbid` in assignment.toml."
                    )
                if re.search(r"\b(In|Out|_ih|_oh)\[|\bget_ipython\(", test.source):
                    remarks.append(f"{question.name} asks IPython about the session, which tests cannot do.")
        words = words_in(test.source for question in self._questions for test in question.tests)
        remarks += [
            f"The tests use the hand-in's own {name}, so a student could change what it checks. "
            "Move it into the tests."
            for name in self._names.checkers_left_to_students(words)
        ]
        if data := self._names.data_left_to_students(words):
            remarks.append(
                f"The tests read {', '.join(data)} from the hand-in, where a student could replace it. "
                "If a test works out the right answer from it, let that test read the data file itself."
            )

    def _find_inherited(self) -> None:
        """Hidden lines do not change the notebook's variables, so the next tests get their values apart."""
        tests = {question.name: question.tests for question in self._questions}
        last_set: set[str] = set()
        in_functions: set[str] = set()
        for cell in (cell for cell in self._conversion.cells if cell.cell_type == "code"):
            if _is_program(cell):
                scope = scope_of(cell.text)
                last_set -= scope.bound | scope.read
                continue
            for test in tests.get(cell.metadata["grader"]["id"], ()):
                scope = scope_of(test.source)
                in_functions |= scope.in_functions
                test.inherits = self._names.variables(last_set & (scope.read | in_functions))
                if hidden_lines(test.source):
                    last_set |= scope.bound

    def _public_part(self, question: Question) -> Question:
        tests = [
            dataclasses.replace(
                test, source=test.visible, points=float(test.source == test.visible), inherits=[]
            )
            for test in question.tests
            if test.visible is not None and not named_in(test.visible, self._secret)
        ]
        if not tests:
            asked = self._names.asked_for(words_in(test.source for test in question.tests) & self._shown)
            tests = [TestCell("defines", " ".join(asked), None, 0, "The names asked for are defined.")]
            self._conversion.remarks.append(
                f"{question.name} has only hidden tests. Its public test only checks that names are defined."
            )
        # An estimate weighs all cases alike, and has partial credit only where it has the whole cell.
        for test in tests:
            test.points = test.points * question.points if test.style == "cell" else 1
        return dataclasses.replace(question, tests=tests)

    def _file(self, questions: list[Question], seeding: str, prefix: str) -> str:
        tests = [test for question in questions for test in question.tests]
        given = self._names.given_for(words_in(test.source for test in tests))
        cells = [test for test in tests if test.style == "cell"]
        variables = self._names.variables(words_in((given, *(test.source for test in tests))))
        bound = {name for test in cells for name in scope_of(test.source).bound}
        visible = {name for test in cells for name in scope_of(test.visible or "").bound}
        values = {
            "GIVEN": given,
            "VARIABLES": variables,
            "OWN": sorted(bound.difference(variables)),
            "GLOBALS": self._names.seen_by_functions(bound),
            "SHOWN": sorted(visible.difference(variables)),
            "BEFORE_EACH_CELL": seeding,
        }
        head = [f'"""The test cells of the {self._conversion.tool} notebook."""\n\nimport pytest']
        head += [
            f"# {_SETTINGS[name]}\n{name} = {_quoted(value) if isinstance(value, str) else as_toml(value)}"
            for name, value in values.items()
            if value
        ]
        taken: set[str] = set()
        functions = [
            text for question in questions for text in self._functions(question, prefix, taken, given)
        ]
        return "\n\n\n".join(("\n\n".join(head), *functions)) + "\n"

    def _functions(self, question: Question, prefix: str, taken: set[str], given: str) -> Iterator[str]:
        groups = [question.tests] if question.all_or_nothing else [[test] for test in question.tests]
        is_weighted = len({group[0].points for group in groups}) > 1
        for number, group in enumerate(groups, 1):
            name = re.sub(r"\W", "_", f"{prefix}_{question.name}" + f"_{number}" * (len(groups) > 1))
            while name in taken:
                name += "_"
            taken.add(name)
            label = group[0].label or f"Test {number} of {question.name}."
            lines = [f"@pytest.mark.question({as_toml(question.name)})"]
            lines += [f"@pytest.mark.weight({group[0].points!r})"] * is_weighted
            if hint := " ".join(test.hint for test in group if test.hint):
                lines.append(f"@pytest.mark.hint({as_toml(hint)})")
            lines += [f"def {name}(cell):", f'    ""{as_toml(label)}""']
            code = "\n".join(test.source for test in group)
            code += given if scope_of(given).bound & words_in([code]) and "def " in given else ""
            read = [file for file in named_in(code, self._only_read) if not named_in(given, [file])]
            if read:
                lines.append(f"    cell.reads({as_toml(read)[1:-1]})")
            files = [file for file in named_in(code, self._secret) if not file.endswith(".py")]
            written = [file for file in _FILE_NAME.findall(code) if not file.startswith("__main__.")]
            files = sorted({*files, *written}.difference(self._given, read))
            if files or _USES_FILES.search(code) or named_in(code, self._data):
                lines.append(f"    cell.with_files({as_toml(files)[1:-1]})")
            yield "\n".join((*lines, *(f"    {_call(test)}" for test in group)))


def _is_program(cell: Cell) -> bool:
    return cell.cell_type == "code" and cell.metadata.get("grader", {}).get("role") != TEST


def _asks_identity(node: ast.AST) -> bool:
    match node:
        case ast.Compare(ast.Name(), [ast.Is() | ast.IsNot()], [ast.Name()]) | ast.Call(ast.Name("id")):
            return True
        case ast.Compare(ast.Call(ast.Name(function)), [ast.IsNot()], [ast.Name()]):
            return function != "type"
    return False


def _call(test: TestCell) -> str:
    if test.style == "defines":
        return f"cell.defines({as_toml(test.source.split())[1:-1]})"
    source = without_magics(test.source)
    if test.style != "cell":
        return f"cell.{test.style}({_quoted(source)}{f', shows={test.shows!r}' if test.shows else ''})"
    ends_in_value = any(isinstance(last, ast.Expr) for last in ast.parse(source).body[-1:])
    arguments = [_quoted(source)]
    arguments += [f"points={test.points!r}"] * bool(ends_in_value and test.points)
    arguments += [f"inherits={as_toml(test.inherits)}"] * bool(test.inherits)
    return f"cell({', '.join(arguments)})"


def _quoted(code: str) -> str:
    """Unindented, since a string inside it may span lines."""
    code = code.strip("\n")
    quotes = next((quotes for quotes in ("'''", '"""') if quotes not in code), None)
    return f"r{quotes}\n{code}\n{quotes}" if quotes else repr(code)
