"""The table of students. Its page shows it, and every page sorts and searches it in the browser."""

from collections.abc import Callable, Container
from typing import NamedTuple

import msgspec

from grader.course.config import Assignment
from grader.reports.class_report.attention import concerns_of
from grader.reports.class_report.students import Student
from grader.results.scores import Status


class Column(NamedTuple):
    key: str
    """Its name in a page's address."""
    heading: str
    kind: str
    """text, number, question or remarks."""


class Row(NamedTuple):
    student: Student
    values: list[str | float | None]
    remarks: dict[str, str]
    """Each with the style of its tag."""


class Table(NamedTuple):
    columns: list[Column]
    rows: list[Row]

    def as_script(self) -> str:
        """One file for all pages, which would otherwise each hold the whole class."""
        rows = [
            {"link": student.link, "values": values, "ids": list(student.grade.receipt.ids.values())}
            for student, values, _ in self.rows
        ]
        data = {"columns": [column._asdict() for column in self.columns], "rows": rows}
        return f"const roll = {msgspec.json.encode(data).decode()};\n"


def student_table(assignment: Assignment, students: list[Student], similar: Container[str]) -> Table:
    """`similar` has the pages of those with a match. Columns that would say nothing are left out."""
    grades = [student.grade for student in students]
    remarks = {student.page: _remarks(assignment, student, student.page in similar) for student in students}
    cells: dict[Column, Callable[[Student], str | float | None]] = {}
    cells[Column("name", "Student", "text")] = lambda s: s.name
    if any(grade.receipt.name for grade in grades):
        cells[Column("id", "Id", "text")] = lambda s: s.grade.student
    if any(grade.receipt.group for grade in grades):
        cells[Column("group", "Group", "text")] = lambda s: s.grade.receipt.group
    cells[Column("score", "Score", "number")] = lambda s: s.grade.score
    if any(grade.days_late for grade in grades):
        cells[Column("raw", "Raw", "number")] = lambda s: s.grade.raw_score
        cells[Column("penalty", "Penalty", "number")] = lambda s: s.grade.penalty or None
    for name in assignment.questions:
        cells[Column(f"q-{name}", assignment.question_title(name), "question")] = _score_in(name)
    cells[Column("remarks", "Remarks", "remarks")] = lambda s: " ".join(remarks[s.page])
    return Table(
        list(cells), [Row(s, [cell(s) for cell in cells.values()], remarks[s.page]) for s in students]
    )


def _score_in(question: str) -> Callable[[Student], float | None]:
    return lambda student: marks.score if (marks := student.grade.questions.get(question)) else None


def _remarks(assignment: Assignment, student: Student, is_similar: bool) -> dict[str, str]:
    grade = student.grade
    remarks = {str(c.kind): "bad" if c.is_grave else "warn" for c in concerns_of(assignment, student)}
    if grade.status is Status.EXCUSED:
        remarks["excused"] = ""
    if grade.days_late:
        remarks[f"{grade.days_late} day{'s' * (grade.days_late > 1)} late"] = ""
    if grade.marks:
        remarks["marked by hand"] = ""
    if is_similar:
        remarks["similar"] = "new"
    return remarks
