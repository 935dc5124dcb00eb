"""The gradebook knows an assignment by its folder's name, which an instructor may change."""

from msgspec.structs import replace

from grader.course.config import Assignment, Course, choices
from grader.errors import GraderError
from grader.results.gradebook.book import Gradebook


def without_folder(book: Gradebook, course: Course) -> list[str]:
    """The assignments that have grades, but whose folder was renamed or deleted."""
    return sorted(book.assignments() - set(course.names()))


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
