"""What all exports share."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from grader.course.config import Assignment, Course
from grader.errors import GraderError, choices
from grader.results.gradebook import Grade, Gradebook, read_grades
from grader.results.gradebook.deadlines import untimed
from grader.results.gradebook.renaming import without_folder
from grader.results.scores import Status


class Export(NamedTuple):
    content: bytes
    summary: str
    lists: dict[str, list[str]]
    """What the instructor should know, under headings."""


def fresh_grades(book: Gradebook, assignment: Assignment) -> list[Grade]:
    """Only results of the present work under the present tests may leave the gradebook."""
    grades = read_grades(book, assignment)
    if stale := [grade for grade in grades if grade.stale]:
        raise GraderError(
            f"Nothing was exported: {len(stale)} of the {len(grades)} results of {assignment.name} are stale "
            f"({stale[0].student}: {stale[0].stale}). Run: grader batch {assignment.name}"
        )
    return grades


def course_grades(
    book: Gradebook, course: Course, without: Collection[str]
) -> list[tuple[Assignment, list[Grade]]]:
    """Of every assignment that has had a batch. None drops out of the total unless it is named."""
    names = book.assignments()
    known = names.union(*(category.assignments for category in course.grade.values()))
    for name in set(without) - known:
        raise GraderError(f"The gradebook has no assignment {name!r}. {choices(name, sorted(known))}")
    for name in without_folder(book, course):
        if name not in without:
            raise GraderError(
                f"Nothing was exported: the gradebook has grades for {name}, but {course.masters} has no "
                f"such assignment. If you renamed it, run: grader rename {name} NEW. If it does not "
                f"count, add --without {name}."
            )
    counted = [each for each in course.assignments() if each.name in names and each.name not in without]
    if not counted:
        raise GraderError("The gradebook has no grades to export. Run: grader batch ASSIGNMENT SOURCE")
    return [(each, fresh_grades(book, each)) for each in counted]


def to_check(assignment: Assignment, grades: list[Grade]) -> list[str]:
    """What is in doubt about the scores that are exported. The batch that said so may be long past."""
    scored = [grade for grade in grades if grade.score is not None]
    missing = [grade for grade in grades if grade.status is Status.MISSING]  # in a total they count as 0
    lines = [f"{who(g.student, g.receipt.name)}: {flag}" for g in scored + missing for flag in g.flags]
    return lines + untimed(assignment, scored)


def without_score(grades: list[Grade]) -> dict[str, list[str]]:
    lists = defaultdict(list)
    for grade in grades:
        if grade.score is None:
            cause = "" if grade.status in (Status.MISSING, Status.EXCUSED) else f": {grade.problem}"
            lists[f"No score, {grade.status}"].append(f"{who(grade.student, grade.receipt.name)}{cause}")
    return dict(lists)


def who(student: str, name: str) -> str:
    return f"{student} ({name})" if name and name != student else student


def decimal(number: float, places: int) -> str:
    """With a dot, and never an exponent."""
    return f"{number:.{places}f}".rstrip("0").removesuffix(".")
