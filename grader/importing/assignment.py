"""Making the assignment's folder."""

import ast
import collections
import glob
import importlib.util
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from grader.authoring.build import build
from grader.authoring.lint import missing_libraries, unguarded_imports
from grader.course.cells import Notebook, as_python, notebook_text, read_cells
from grader.course.config import SHEET, Assignment, Course, find_course
from grader.course.notebook_stub import without_solutions
from grader.course.text_files import as_toml, read_text
from grader.errors import GraderError
from grader.importing.files import Files, files_of
from grader.importing.model import Conversion
from grader.importing.nbgrader import is_nbgraders, read_nbgrader
from grader.importing.otter import is_otters, read_otter
from grader.importing.test_files import TestWriter
from grader.saving import save
from grader.submissions.notebooks import MAX_CELLS


class Imported(NamedTuple):
    assignment: Assignment
    tool: str
    libraries: list[str]
    """Those that were added to the course's `requires`."""
    remarks: list[str]


def import_notebook(course: Course, path: Path) -> Imported:
    """All of the assignment is written, or nothing."""
    name = re.sub(r"[^\w.-]+", "_", path.stem).strip("._-")
    if course.is_handout:
        raise GraderError(f"{course.root} is a handout. Import into the course that it was made from.")
    if path.suffix != ".ipynb" or not name:
        raise GraderError(f"{path} must be a notebook, with a name such as lab1.ipynb.")
    for taken in (folder := course.masters / name, course.root / "assignments" / name):
        if taken.exists():
            raise GraderError(f"{taken} exists already. Rename the notebook, or remove that folder.")
    notebook = read_cells(read_text(path), path)
    conversion = convert(notebook, path, name)
    files = files_of(conversion, path)
    conversion.remarks += _not_installed(conversion, files)
    title = _title(conversion) or path.stem
    texts = TestWriter(conversion, files.given, files.secret).files() | {
        path.name: notebook_text(Notebook(conversion.cells, _metadata(notebook))),
        SHEET: f"# {title}\n\nThe questions are in `{path.name}`. Answer them there, and hand it in.\n",
        "assignment.toml": _settings(conversion, title, path.name, files),
    }
    try:
        for file, data in (files.given | files.secret | {n: t.encode() for n, t in texts.items()}).items():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_bytes(data)
        build(course, [name])
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    libraries = list(missing_libraries(course.assignment(name)))
    if libraries and not _require(course, libraries):
        libraries = []
    assignment = find_course(course.root).assignment(name)
    return Imported(assignment, conversion.tool, libraries, list(dict.fromkeys(conversion.remarks)))


def convert(notebook: Notebook, path: Path, name: str) -> Conversion:
    match notebook.metadata:
        case {"kernelspec": {"language": str(language)}} if not language.lower().startswith("python"):
            raise GraderError(f"{path} is in {language}, and the grader runs only Python.")
    if len(notebook.cells) > MAX_CELLS:
        raise GraderError(f"{path} has more than {MAX_CELLS} cells.")
    if is_otters(notebook):
        conversion = read_otter(notebook, path, name)
    elif is_nbgraders(notebook):
        conversion = read_nbgrader(notebook, path)
    else:
        is_old = any(re.search(r"```\s*BEGIN QUESTION", cell.text) for cell in notebook.cells)
        raise GraderError(
            f"{path} is in the format that otter had before version 4. Convert it with otter first."
            if is_old
            else f"{path} has neither nbgrader's graded cells nor otter's `# BEGIN QUESTION` cells. "
            "Name the instructor's own notebook, not the one that students get."
        )
    if not conversion.questions:
        raise GraderError(f"{path} has no question that gives points.")
    for question, count in collections.Counter(q.name for q in conversion.questions).items():
        if count > 1:
            raise GraderError(f"{path} has {count} questions named {question!r}.")
    return conversion


def _not_installed(conversion: Conversion, files: Files) -> Iterator[str]:
    code = [cell.text for cell in conversion.cells if cell.cell_type == "code"]
    code += [test.source for question in conversion.questions for test in question.tests]
    modules = {name.split(".")[0] for text in code for name in unguarded_imports(ast.parse(as_python(text)))}
    beside = {name.split("/")[0].removesuffix(".py") for name in (*files.given, *files.secret)}
    for module in sorted(modules - beside - {"otter", "__main__"}):
        if not importlib.util.find_spec(module):
            library = "pynose, which provides it for today's Python," if module == "nose" else "it"
            yield (
                f"The notebook imports {module}, which is not installed. "
                f"Install {library} and add it to `requires` in course.toml."
            )


def _metadata(notebook: Notebook) -> dict[str, object]:
    return {key: value for key, value in notebook.metadata.items() if key not in ("widgets", "celltoolbar")}


def _title(conversion: Conversion) -> str:
    prose = (without_solutions(cell, "A cell") for cell in conversion.cells if cell.cell_type == "markdown")
    heading = re.match(r"\s*# +(.+)", next(prose, ""))
    return heading[1].strip() if heading else ""


def _settings(conversion: Conversion, title: str, notebook: str, files: Files) -> str:
    lines = [f"title = {as_toml(title)}", f"file = {as_toml(notebook)}", f"timeout = {conversion.timeout:g}"]
    if files.given:
        lines.append(f"files = {as_toml(sorted(map(glob.escape, files.given)))}")
    for question in conversion.questions:
        key = question.name if re.fullmatch(r"[\w-]+", question.name, re.ASCII) else as_toml(question.name)
        lines += ["", f"[questions.{key}]", f"points = {question.points!r}".removesuffix(".0")]
        lines += ["manual = true"] * (not question.tests)
    return "\n".join(lines) + "\n"


def _require(course: Course, libraries: list[str]) -> bool:
    """Only a list on one line is rewritten, since a longer one may have comments."""
    text = read_text(path := course.root / "course.toml")
    line = f"requires = {as_toml([*course.requires, *libraries])}"
    changed, count = re.subn(r"(?m)^requires *= *\[[^#\n]*\]", lambda found: line, text)
    if not count and re.search(r"(?m)^\W*requires\b", text):
        return False
    save(path, (changed if count else f"{line}\n{text}").encode())
    return True
