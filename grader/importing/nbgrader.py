"""Reading an nbgrader source notebook."""

import ast
import re
from collections.abc import Callable
from pathlib import Path

import msgspec

from grader.authoring.secret_markers import find_markers
from grader.course.cells import ANSWER, BEGIN_HIDDEN, END_HIDDEN, LOCKED, TEST, Cell, Notebook, as_python
from grader.course.regions import indent_of
from grader.course.text_files import read_text
from grader.errors import GraderError
from grader.importing.model import Conversion, Points, Question, TestCell, region

_DEFAULTS = {
    "begin_solution_delimeter": "BEGIN SOLUTION",
    "end_solution_delimeter": "END SOLUTION",
    "begin_test_delimeter": "BEGIN HIDDEN TESTS",
    "end_test_delimeter": "END HIDDEN TESTS",
    "begin_mark_scheme_delimeter": "BEGIN MARK SCHEME",
    "end_mark_scheme_delimeter": "END MARK SCHEME",
}
_AUTOTEST = re.compile(r"^\s*#+.*\bAUTOTEST\b", re.MULTILINE)
_SETTING = re.compile(r"^c\.(\w+)\.(\w+) *= *(.*)", re.MULTILINE)
_BOOKKEEPING = ("CourseDirectory", "Exchange", "NbGrader", "Application")


class _Marks(msgspec.Struct):
    grade_id: str = ""
    grade: bool = False
    solution: bool = False
    task: bool = False
    locked: bool = False
    points: Points | None = None


def is_nbgraders(notebook: Notebook) -> bool:
    marks = (cell.metadata.get("nbgrader") for cell in notebook.cells)
    return any(isinstance(m, dict) and (m.get("grade") or m.get("solution") or m.get("task")) for m in marks)


def read_nbgrader(notebook: Notebook, path: Path) -> Conversion:
    result = Conversion("nbgrader")
    delimiters = _read_settings(path, result)
    for number, cell in enumerate(notebook.cells, 1):
        _read_cell(cell, delimiters, f"{path}, cell {number}", result)
    return result


def _read_cell(cell: Cell, delimiters: dict[str, str], where: str, result: Conversion) -> None:
    def replaced(lines: list[str], kind: str, by: Callable[[list[str], str], list[str]]) -> list[str]:
        begin, end = (delimiters[f"{edge}_{kind}_delimeter"] for edge in ("begin", "end"))
        return _replaced(lines, begin, end, by, where)

    try:
        marks = msgspec.convert(cell.metadata.get("nbgrader", {}), _Marks, strict=False)
    except msgspec.ValidationError as error:
        raise GraderError(f"{where}: its metadata under `nbgrader`: {error}.") from None
    if (marks.grade or marks.task) and (not marks.grade_id or marks.points is None):
        raise GraderError(f"{where} is graded, so it needs an id and points.")
    kind, typed = cell.cell_type, cell.text.split("\n")
    is_test = marks.grade and not marks.solution and kind == "code"

    lines = replaced(typed, "solution", lambda inside, indent: region(kind, inside, indent))
    has_region = any(delimiters["begin_solution_delimeter"] in line for line in typed)
    if marks.solution and not has_region:
        if "checksum" in cell.metadata["nbgrader"] and re.search("YOUR (CODE|ANSWER) HERE", cell.text):
            raise GraderError(f"{where} has no solution: this is a released notebook. Import its source.")
        lines = region(kind, replaced(typed, "mark_scheme", lambda inside, indent: inside))
    elif has_region and is_test:
        raise GraderError(f"{where} is a test cell, and has a solution region.")
    scheme = (lambda inside, indent: []) if is_test else (lambda inside, at: region(kind, inside, at, []))
    lines = replaced(lines, "mark_scheme", scheme)
    visible = "\n".join(replaced(lines, "test", lambda inside, indent: []))
    whole = "\n".join(replaced(lines, "test", _as_hidden))
    if visible != whole and not is_test:
        raise GraderError(f"{where} has hidden tests, but is not an autograded test cell.")

    if visible != whole:
        visible = _without_signposts(visible)

    metadata = {key: value for key, value in cell.metadata.items() if key != "nbgrader"}
    role = TEST if is_test else ANSWER if marks.solution else LOCKED if marks.locked else ""
    if role and kind == "code":
        metadata["grader"] = {"role": role, "id": marks.grade_id}
    if (marks.grade or marks.task) and not is_test:
        metadata["grader"] = metadata.get("grader", {}) | {"id": marks.grade_id, "question": marks.grade_id}
        above = result.cells[-1] if result.cells and marks.solution else None
        if above and above.cell_type == "markdown":  # it asks the question
            above.metadata.setdefault("grader", {"question": marks.grade_id})
    if role or marks.task:
        metadata |= {"deletable": False} | ({} if marks.solution else {"editable": False})
    if marks.grade or marks.task:
        result.questions.append(question := Question(marks.grade_id, marks.points or 0))
        if is_test and _AUTOTEST.search(whole):
            visible = "\n".join(line for line in visible.split("\n") if not _AUTOTEST.match(line))
            result.remarks.append(
                f"{marks.grade_id} has AUTOTEST lines, so it is marked by hand here. To keep its tests, run "
                "`nbgrader generate_assignment --source_with_tests`, and import the notebook that it writes."
            )
        elif is_test:
            shown = visible if ast.parse(as_python(visible)).body[bool(_docstring(visible)) :] else None
            shown = whole if visible == whole else shown
            question.tests.append(TestCell("cell", whole, shown, question.points, _label(visible)))
    result.cells.append(Cell(kind, visible, metadata, cell.attachments))


def _replaced(
    lines: list[str], begin: str, end: str, by: Callable[[list[str], str], list[str]], where: str
) -> list[str]:
    """`by` gets each region's lines and indent. Any line that holds a delimiter is one."""
    kept: list[str] = []
    start = None
    for index, line in enumerate(lines):
        if begin in line or end in line:
            if (begin in line) == (start is not None):
                missing = end if begin in line else begin
                raise GraderError(f"{where}, line {index + 1}: a `{missing}` is missing before this.")
            if start is not None:
                kept += by(lines[start + 1 : index], indent_of(lines[start]))
            start = index if start is None else None
        elif start is None:
            kept.append(line)
    if start is not None:
        raise GraderError(f"{where}, line {start + 1}: this `{begin}` has no `{end}`.")
    return kept


def _as_hidden(lines: list[str], indent: str) -> list[str]:
    return [indent + BEGIN_HIDDEN, *lines, indent + END_HIDDEN] if lines else []


def _without_signposts(visible: str) -> str:
    """A comment such as `# HIDDEN TESTS` is refused as a stray marker. With no code below, it is none."""
    lines = visible.split("\n")
    code = max((n for n, line in enumerate(lines, 1) if line.strip()[:1] not in ("", "#")), default=0)
    return "\n".join(
        lines[:code] + [line for line in lines[code:] if not any(find_markers("", line.encode()))]
    )


def _docstring(source: str) -> str:
    return ast.get_docstring(ast.parse(as_python(source))) or ""


def _label(visible: str) -> str:
    comment = re.match(r"\s*#+ *(\w.*)", visible)
    return _docstring(visible).split("\n")[0] or (comment[1] if comment else "")


def _read_settings(path: Path, result: Conversion) -> dict[str, str]:
    """From the course's `nbgrader_config.py`, which is read but never run. Gives the delimiters."""
    delimiters = dict(_DEFAULTS)
    files = (folder / "nbgrader_config.py" for folder in path.resolve().parents[:3])
    if (file := next(filter(Path.is_file, files), None)) is None:
        return delimiters
    passed_over = []
    for owner, name, text in _SETTING.findall(read_text(file)):
        try:
            value = ast.literal_eval(text)
        except (ValueError, SyntaxError):
            value = None
        if name in delimiters:
            if not (value and isinstance(value, str)):
                raise GraderError(f"{file}: write {owner}.{name} as a plain string, on one line.")
            delimiters[name] = value
        elif name == "timeout" and owner.startswith("Execute") and isinstance(value, int) and value > 0:
            result.timeout = value
        elif owner not in _BOOKKEEPING:
            passed_over.append(f"{owner}.{name}")
    if passed_over:
        result.remarks.append(f"These settings of {file.name} have no effect here: {', '.join(passed_over)}.")
    return delimiters
