"""The gradebook knows an assignment by its folder's name, which an instructor may change."""

from collections.abc import Iterator

from msgspec.structs import replace

from grader.course.config import HIDDEN_TESTS, Assignment, Course
from grader.course.sources import name_from
from grader.errors import GraderError, choices
from grader.results.gradebook.book import Gradebook
from grader.results.gradebook.file_hashes import FileHashes


def without_folder(book: Gradebook, course: Course) -> list[str]:
    """The assignments that have grades, but whose folder was renamed or deleted."""
    names = course.names()
    return sorted(name for name in book.assignments() if name not in names or moved_to(book, course, name))


def moved_to(book: Gradebook, course: Course, name: str) -> str | None:
    """The folder that has the model answer and hidden tests of these results, if their own has neither.

    So it is after the weeks are renumbered: another assignment has taken the name.
    """
    if not (suite := book.latest_suite(name)):
        return None
    parts, hashes = book.suite_parts(suite), FileHashes(course.state / "hashes.json")
    files = (HIDDEN_TESTS, parts.get("`file`", "").strip("'"))
    paths = {file: name_from(course.root, course.masters / name / file) for file in files}
    stored = {file: parts[path] for file, path in paths.items() if path in parts}

    def unchanged_in(folder: str) -> Iterator[bool]:
        return (hashes.of(course.masters / folder / file) == known for file, known in stored.items())

    if not stored or any(unchanged_in(name)):
        return None
    return next((folder for folder in course.names() if all(unchanged_in(folder))), None)


def rename_assignment(book: Gradebook, old: str, assignment: Assignment) -> None:
    """If the new name has had a batch too, the two histories become one. That cannot be undone."""
    with book.transaction(write=True):
        if old not in (lost := without_folder(book, assignment.course)):
            advice = choices(old, lost) if lost else "Rename the folder first."
            raise GraderError(f"{old!r} is not an assignment that has grades and no folder. {advice}")
        before, after = (_work(book, each) for each in (replace(assignment, name=old), assignment))
        if after and not before & after:
            raise GraderError(
                f"{assignment.name} has grades of its own, and none of the work that {old} has. "
                "They are not the same assignment."
            )
        book.rename(old, assignment)


def _work(book: Gradebook, assignment: Assignment) -> set[str]:
    histories = book.hand_ins(assignment).values()
    return {hand_in.submission for history in histories for hand_in in history if hand_in.submission}
