"""Reading an otter master notebook, in the format of otter 4 and later."""

import ast
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from grader.course.cells import ANSWER, TEST, Cell, Notebook
from grader.course.text_files import read_text
from grader.errors import GraderError
from grader.importing.model import Conversion, Points, Question, TestCell, region
from grader.importing.otter_cells import read_test, settings_in, stored_output, with_regions, without_ignored

T = TypeVar("T")
_BORDER = re.compile(r"#\s+(begin|end)\s+(question|prompt|solution|tests)", re.IGNORECASE)
_ASSIGNMENT_CONFIG = re.compile(r"#\s+assignment\s+config", re.IGNORECASE)
_IGNORED_CELL = re.compile(r"##\s*ignore\s*##|#\s*ignore", re.IGNORECASE)
_FENCED = re.compile(r"^[ \t]*```otter[ \t]*\n(.*?)^[ \t]*```[ \t]*$", re.MULTILINE | re.DOTALL)
_SEEDING = "__import__('numpy').random.seed({seed})\n__import__('random').seed({seed})"
_NOT_CARRIED = {
    "plugins": "Plugins are not run, so whatever they do to a score is not done here.",
    "score_threshold": "`score_threshold` is not applied: the score here is the sum of the points.",
    "points_possible": "`points_possible` is not applied: the score here is the sum of the points.",
    "grade_from_log": "`grade_from_log` is not applied: the notebook itself is run.",
    "environment": "The conda environment is not installed. Install its libraries beside the grader.",
    "requirements": "The requirements are not installed. Install them beside the grader.",
    "solutions_pdf": "No PDF of the solutions is made.",
    "template_pdf": "No template PDF is made.",
    "export_cell": "The export cell is left out. Students hand in the notebook, or run `grader submit`.",
}


class _Seed(msgspec.Struct):
    variable: str | None = None
    autograder_value: int | None = None
    student_value: int | None = None


class _Generate(msgspec.Struct):
    seed: int | None = None
    seed_variable: str | None = None


class _Tests(msgspec.Struct):
    ok_format: bool = True


class _Settings(msgspec.Struct):
    files: list[str] = []
    autograder_files: list[str] = []
    show_question_points: bool = False
    tests: _Tests | None = None
    seed: _Seed | None = None
    generate: _Generate | bool | None = None


class _QuestionSettings(msgspec.Struct):
    name: str | int | float
    manual: bool = False
    points: Points | list[Points | None] | dict[str, Points] | None = None
    all_or_nothing: bool = False


class _TestSettings(msgspec.Struct):
    hidden: bool = False
    points: Points | None = None
    success_message: Any = None
    failure_message: Any = None


def is_otters(notebook: Notebook) -> bool:
    return any(_border(cell) == ("begin", "question") for _, cell in _unfenced(notebook))


def read_otter(notebook: Notebook, path: Path, name: str) -> Conversion:
    kept = (pair for pair in _unfenced(notebook) if not _IGNORED_CELL.match(pair[1].text))
    cells = [(f"{path}, cell {number}", cell) for number, cell in kept]
    reader = _Reader(name)
    for where, cell in cells:
        if cell.cell_type == "raw" and _ASSIGNMENT_CONFIG.match(cell.text):
            reader.configure(settings_in(cell.text, where), path, where)
    for where, cell in cells:
        if cell.cell_type != "raw" or not _ASSIGNMENT_CONFIG.match(cell.text):
            reader.read(cell, where)
    if reader.blocks:
        raise GraderError(f"{path}: an `# END {reader.blocks[-1].upper()}` is missing at its end.")
    return reader.result


class _Reader:
    def __init__(self, assignment: str) -> None:
        self.result = Conversion("otter")
        self.blocks: list[str] = []
        """Those that are open, outermost first."""
        self._assignment, self._settings = assignment, _Settings()

    def configure(self, table: dict[str, Any], path: Path, where: str) -> None:
        if file := table.get("config_file"):
            table = settings_in(read_text(path.parent / str(file)), file) | table
        self._settings = settings = _converted(table, _Settings, where)
        result = self.result
        result.given_files, result.secret_files = settings.files, settings.autograder_files
        every = table | (table["generate"] if isinstance(table.get("generate"), dict) else {})
        result.remarks += [remark for key, remark in _NOT_CARRIED.items() if every.get(key)]
        generate = settings.generate if isinstance(settings.generate, _Generate) else _Generate()
        if settings.seed and settings.seed.variable:
            generate = _Generate(settings.seed.autograder_value, settings.seed.variable)
        if generate.seed is not None and generate.seed_variable:
            if not generate.seed_variable.isidentifier():
                raise GraderError(f"{where}: the seed's variable must be a name.")
            result.hidden_seeding = f"{generate.seed_variable} = {generate.seed}"
        elif generate.seed is not None:
            seeding = _SEEDING.format(seed=generate.seed)
            result.public_seeding = result.hidden_seeding = seeding

    def read(self, cell: Cell, where: str) -> None:
        match _border(cell):
            case "begin", block:
                if self.blocks != ([] if block == "question" else ["question"]):
                    place = f"inside a {self.blocks[-1]} block" if self.blocks else "outside a question"
                    raise GraderError(f"{where} begins a {block} block {place}.")
                self.blocks.append(block)
                if block == "question":
                    self._begin_question(cell, where)
                self._has_prompt |= block == "prompt"
            case "end", block:
                if self.blocks[-1:] != [block]:
                    raise GraderError(f"{where} ends a {block} block, which is not the one that is open.")
                if self.blocks.pop() == "question":
                    self._end_question(where)
            case _ if self.blocks[-1:] == ["tests"]:
                self._add_test(cell, where)
            case _:
                self._add_cell(cell, where)

    def _begin_question(self, cell: Cell, where: str) -> None:
        self._question = _converted(settings_in(cell.text, where), _QuestionSettings, where)
        self._tests: dict[object, tuple[TestCell, float | None]] = {}
        self._has_prompt = False
        self._statement: Cell | None = None

    def _add_cell(self, cell: Cell, where: str) -> None:
        lines, metadata = without_ignored(cell.text, where), dict(cell.metadata)
        is_solution = self.blocks[-1:] == ["solution"]
        if cell.cell_type == "code":
            typed, lines = lines, with_regions(list(map(self._with_students_seed, lines)), where)
            if is_solution or self.blocks[-1:] == ["prompt"]:
                metadata["grader"] = {"role": ANSWER}
            if is_solution and typed == lines and cell.text.strip():
                self._remark("has a solution cell with no marker, which students get whole, as with otter")
            if "otter.assign." in cell.text:
                self.result.remarks.append(f"{where} calls a plugin, which is not run here.")
        elif is_solution and "otter_include" not in metadata.get("tags", ()):
            needs_prompt = self._question.manual and not self._has_prompt
            lines = region(cell.cell_type, lines, prompts=None if needs_prompt else [])
            self._has_prompt |= needs_prompt
        if self.blocks:
            metadata["grader"] = metadata.get("grader", {}) | {"question": str(self._question.name)}
        self.result.cells.append(Cell(cell.cell_type, "\n".join(lines), metadata, cell.attachments))
        if self.blocks == ["question"] and cell.cell_type == "markdown":
            self._statement = self.result.cells[-1]

    def _with_students_seed(self, line: str) -> str:
        seed = self._settings.seed
        found = seed and seed.variable and re.match(rf"\s*{seed.variable}\s*=(?!=)", line)
        return f"{found[0]} {seed.student_value}" if seed and found else line

    def _add_test(self, cell: Cell, where: str) -> None:
        if cell.cell_type != "code":
            raise GraderError(f"{where} is among a question's tests, but is not code.")
        source, table = read_test(cell, where)
        settings, key = _converted(table, _TestSettings, where), object()
        test = TestCell("doctest", source, None, 0, shows=stored_output(cell))
        if self._settings.tests and not self._settings.tests.ok_format:
            match ast.parse(source).body:
                case [ast.FunctionDef(key) as definition, *_]:
                    test = TestCell("function", ast.unparse(definition), None, 0)
                case _:
                    raise GraderError(f"{where} must begin with a test function, since `ok_format` is false.")
        if key in self._tests:
            self._remark(f"has two tests named {key}. Only the last counts, as with otter")
        if settings.success_message:
            self._remark("has a `success_message`, which is not shown")
        test.visible = None if settings.hidden else test.source
        if settings.failure_message and settings.hidden:
            self._remark("has a hidden test with a `failure_message`, which is not shown")
        elif settings.failure_message:
            test.hint = str(settings.failure_message)
        self._tests[key] = test, settings.points

    def _end_question(self, where: str) -> None:
        settings, name = self._question, str(self._question.name)
        tests = [test for test, _ in self._tests.values()]
        if tests:
            shares = case_points(settings.points, [points for _, points in self._tests.values()], where)
            for test, share in zip(tests, shares, strict=True):
                test.points = share
            points = round(math.fsum(shares), 9)
            role = {"grader": {"role": TEST, "id": name}}
            # The notebook may have a `check` of its own, but with otter it had no other `grader`.
            check = f'import grader\n\ngrader.check("{self._assignment}", "{name}")'
            self.result.cells.append(Cell("code", check, role))
            if settings.manual:
                self._remark("is `manual` and has tests. Its tests give its points")
        elif settings.manual:
            points = settings.points if isinstance(settings.points, float) else 0
            if settings.points is None:
                self._remark("is marked by hand and states no points, so it has 0")
        else:
            self._remark("has no tests and is not `manual`, so it gives no points")
            return
        self.result.questions.append(Question(name, points, tests, settings.all_or_nothing))
        if self._settings.show_question_points and self._statement:
            self._statement.source = f"{self._statement.text}\n\n_Points:_ {points:g}"

    def _remark(self, predicate: str) -> None:
        self.result.remarks.append(f"{self._question.name} {predicate}.")


def case_points(
    total: float | list[float | None] | dict[str, float] | None, stated: list[float | None], where: str
) -> list[float]:
    """Cases without points share what is left of the total. With no points anywhere, the total is 1."""
    if isinstance(total, dict):
        total = total.get("each", 1) * len(stated)
    if isinstance(total, list):
        if len(total) != len(stated):
            raise GraderError(f"{where}: the question lists {len(total)} points for {len(stated)} tests.")
        return case_points(None, total, where)
    given = math.fsum(points or 0 for points in stated)
    left = (0 if given else 1) if total is None else total - given
    if left < -1e-9:
        raise GraderError(f"{where}: the question's tests have more points than it has.")
    return [max(left, 0) / stated.count(None) if points is None else points for points in stated]


def _unfenced(notebook: Notebook) -> Iterator[tuple[int, Cell]]:
    """Where an editor has no raw cells, otter takes a Markdown block that is fenced as `otter` for one."""
    for number, cell in enumerate(notebook.cells, 1):
        parts = _FENCED.split(cell.text) if cell.cell_type == "markdown" else []
        if len(parts) < 2:
            yield number, cell
            continue
        for index, text in enumerate(part.strip("\n") for part in parts):
            if text.strip():
                yield number, Cell("raw", text) if index % 2 else Cell("markdown", text, {}, cell.attachments)


def _border(cell: Cell) -> tuple[str, str] | None:
    found = _BORDER.match(cell.text) if cell.cell_type == "raw" else None
    return (found[1].lower(), found[2].lower()) if found else None


def _converted(table: dict[str, Any], schema: type[T], where: str) -> T:
    try:
        return msgspec.convert({key: value for key, value in table.items() if value is not None}, schema)
    except msgspec.ValidationError as error:
        raise GraderError(f"{where}: {error}.") from None
