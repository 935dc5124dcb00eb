"""Plain CSV: one assignment by question, or the whole course by assignment."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence

from grader.course.config import Assignment, Course
from grader.reports.exports.common import Export, decimal, who, without_score
from grader.reports.exports.people import WholeClass
from grader.reports.exports.standings import Standing, Standings
from grader.results.gradebook import Grade
from grader.results.scores import Status

Cell = str | float | None
_GRADE_COLUMNS = ("percent", "letter", "not_final", "slip_days")
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])")
"""Where a spreadsheet would start one. In much of Europe it also splits a line at each semicolon."""


def assignment_csv(assignment: Assignment, grades: list[Grade]) -> Export:
    before, after = ["student", "name", "group", "status"], ["raw_score", "penalty", "score", "max_score"]
    rows: list[list[Cell]] = []
    for grade in grades:
        scores = {} if grade.status is Status.EXCUSED else grade.questions
        sums = (None, None) if grade.score is None else (grade.raw_score, grade.penalty)
        rows.append(
            [
                *(grade.student, grade.receipt.name, grade.receipt.group, grade.status),
                *(scores[name].score if name in scores else None for name in assignment.questions),
                *(*sums, grade.score, grade.max_score),
            ]
        )
    scored = sum(grade.score is not None for grade in grades)
    content = _csv(_header(before, assignment.questions, after), rows)
    return Export(content, f"{len(rows)} students, {scored} with a score", without_score(grades))


def course_csv(
    graded: list[tuple[Assignment, list[Grade]]], everyone: WholeClass, standings: Standings | None = None
) -> Export:
    """Work that was not handed in adds nothing to the total, and excused work nothing to its maximum.

    The total is blank while any of a student's work waits for the instructor.
    """
    rows: list[list[Cell]] = []
    waiting, unknown = [], []
    for person in everyone.people:
        own = [person.grades.get(assignment.name) for assignment, _ in graded]
        states = {assignment.name: person.status(assignment.name) for assignment, _ in graded}
        scores = [grade.score if grade else None for grade in own]
        remarks = "; ".join(
            f"{name}: {state}" for name, state in states.items() if state is not Status.GRADED
        )
        is_settled = set(states.values()) <= {Status.GRADED, Status.MISSING, Status.EXCUSED}
        total = math.fsum(filter(None, scores)) if is_settled else None
        maximum = math.fsum(a.max_score for a, _ in graded if states[a.name] is not Status.EXCUSED)
        rows.append([person.id, person.name, *scores, total, maximum, remarks])
        waiting += [] if is_settled else [f"{person.id}: {remarks}"]
        if lacking := person.unaccounted(states):
            unknown.append(f"{who(person.id, person.name)}: {', '.join(lacking)}")
    taken = _GRADE_COLUMNS if standings else ()
    names = (f"{a.name} (points)" if a.name in taken else a.name for a, _ in graded)
    header = _header(["student", "name"], names, ["total", "max_total", "remarks"])
    lists = {"No total yet": waiting, "Joined across assignments by name alone": everyone.by_name}
    lists["Decisions that apply to nobody"] = everyone.unapplied
    lists["Counted as not handed in, but may be there under another id"] = unknown
    if standings:
        course = standings.course
        header += [*_GRADE_COLUMNS, *(f"{name} (%)" for name in course.grade)]
        rows = [row + _grade_cells(course, each) for row, each in zip(rows, standings.all, strict=True)]
    return Export(
        _csv(header, rows), f"{len(rows)} students, in {', '.join(a.name for a, _ in graded)}", lists
    )


def _grade_cells(course: Course, standing: Standing) -> list[Cell]:
    if (grade := standing.grade) is None:
        return [None, None, standing.remark, None, *(None for _ in course.grade)]
    means = (float(100 * grade.means[name]) if name in grade.means else None for name in course.grade)
    letter = grade.letter if standing.is_final else None
    return [float(grade.percent), letter, standing.remark, sum(grade.slip_days.values()), *means]


def _header(before: list[str], names: Iterable[str], after: list[str]) -> list[str]:
    return [*before, *(f"{name} (points)" if name in before + after else name for name in names), *after]


def _csv(header: Sequence[Cell], rows: Iterable[Sequence[Cell]]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(_shown, row) for row in (header, *rows))
    text = buffer.getvalue()
    # Without the byte order mark, Excel garbles every letter beyond ASCII.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def _shown(cell: Cell) -> str:
    if isinstance(cell, str):
        return _FORMULA.sub(r"\1'", cell)
    return "" if cell is None else decimal(cell, 4)
