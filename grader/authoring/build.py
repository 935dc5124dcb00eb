"""`assignments/`, generated from `solutions/`."""

from grader.authoring.install import FileChanges, install
from grader.authoring.notebook import make_notebook
from grader.authoring.secret_markers import find_markers, searchable
from grader.course.cells import notebook_text
from grader.course.config import HIDDEN_TESTS, PUBLIC_TESTS, SHEET, Assignment, Course
from grader.course.rubric_file import settings_for_students
from grader.course.stubs import master_stub, solution_regions, stubs_of
from grader.course.text_files import read_text
from grader.errors import GraderError


def student_files(assignment: Assignment) -> dict[str, bytes]:
    """All that a student gets of one assignment."""
    stubs, sheet = stubs_of(assignment), read_text(assignment.folder / SHEET)
    texts = {
        **{file: stub for file, stub in stubs.items() if file in assignment.edited_files},
        assignment.notebook: notebook_text(master_stub(assignment))
        if assignment.master
        else make_notebook(assignment, sheet, stubs[assignment.file]),
        SHEET: sheet,
        "assignment.toml": settings_for_students(assignment),
    }
    if (assignment.folder / PUBLIC_TESTS).is_file():
        texts[PUBLIC_TESTS] = read_text(assignment.folder / PUBLIC_TESTS)
    files = assignment.given_files() | {name: text.encode() for name, text in texts.items()}
    _refuse_markers(assignment, files)
    return files


def _refuse_markers(assignment: Assignment, files: dict[str, bytes]) -> None:
    """The model answer, with its regions blank, stands in for the stub and the notebook: it has the lines."""
    searched = dict(files) if assignment.master else files | {assignment.notebook: b""}
    for file in set(assignment.answer_files) & set(assignment.edited_files):
        source = assignment.model_answer(file)
        cut = {number for region in solution_regions(assignment, file) for number in region}
        lines = enumerate(source.split("\n"), 1)
        searched[file] = "\n".join("" if number in cut else line for number, line in lines).encode()
    if markers := [marker for name, data in searchable(searched) for marker in find_markers(name, data)]:
        raise GraderError(
            f"Students would get what is marked as secret in {assignment.folder}:\n"
            + "".join(f"  {marker}\n" for marker in markers[:20])
            + f"Only lines between `# BEGIN SOLUTION` and `# END SOLUTION` in the files that `file` names "
            f"({', '.join(assignment.edited_files)}) are cut, and hidden tests belong in {HIDDEN_TESTS}. "
            "If a comment marks no secret, reword it."
        )


def build(course: Course, names: list[str] | None = None, dry_run: bool = False) -> FileChanges:
    assignments = [course.assignment(name) for name in names] if names else course.assignments()
    prepared = [(assignment, student_files(assignment)) for assignment in assignments]  # all or nothing
    total = FileChanges([], [])
    for assignment, files in prepared:
        changes = install(files, assignment.workspace, stubs_of(assignment), dry_run)
        total.written.extend(changes.written)
        total.kept.extend(changes.kept)
    return total
