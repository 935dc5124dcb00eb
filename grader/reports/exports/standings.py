"""Where each student stands in the course: which of their work counts, and the grade that it gives."""

import math
from collections import Counter
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from grader.course.config import Assignment, Course, CourseLatePolicy
from grader.errors import GraderError, choices
from grader.reports.exports.people import Graded
from grader.results.course_grade import CourseGrade, Work, course_grade, exact
from grader.results.gradebook import DecisionKind, Grade
from grader.results.gradebook.book import now
from grader.results.gradebook.deadlines import Calendar
from grader.results.scores import Status

NOT_DUE = "not yet due"
NO_BATCH = "no batch yet"


class Standing(NamedTuple):
    person: Graded
    states: dict[str, str]
    """For each assignment of the course grade: its `Status`, or one of the two above."""
    work: dict[str, Work]
    grade: CourseGrade | None
    """None while any work waits for the instructor, or if nothing counts."""

    @property
    def is_final(self) -> bool:
        return self.grade is not None and not {NOT_DUE, NO_BATCH} & set(self.states.values())

    @property
    def waiting(self) -> list[str]:
        settled = (Status.GRADED, Status.MISSING, Status.EXCUSED, NOT_DUE, NO_BATCH)
        return [f"{name}: {state}" for name, state in self.states.items() if state not in settled]

    @property
    def remark(self) -> str:
        """Why there is no final grade."""
        if self.grade is None:
            return "; ".join(self.waiting) or "nothing counts"
        due = [name for name, state in self.states.items() if state in (NOT_DUE, NO_BATCH)]
        return f"so far, without {', '.join(due)}" if due else ""


class Standings:
    def __init__(
        self,
        course: Course,
        graded: list[tuple[Assignment, list[Grade]]],
        people: list[Graded],
        without: Collection[str] = (),
    ) -> None:
        self.course = course
        names = [name for name in checked_scheme(course, without) if name not in without]
        batched = {assignment.name: assignment for assignment, _ in graded}
        self.uncounted = [name for name in batched if name not in names]
        self.unbatched = [name for name in names if name not in batched]
        self.people = people
        columns = {name: self._column(batched[name]) for name in names if name in batched}
        self.all = []
        for index, person in enumerate(self.people):
            cells = {name: columns[name][index] if name in columns else (NO_BATCH, None) for name in names}
            work = {name: work for name, (_, work) in cells.items() if work}
            standing = Standing(person, {name: state for name, (state, _) in cells.items()}, work, None)
            self.all.append(standing._replace(grade=None if standing.waiting else course_grade(course, work)))

    def _column(self, assignment: Assignment) -> list[tuple[str, Work | None]]:
        """Each person's state in this assignment, and their work if it counts."""
        calendar, out_of = Calendar(assignment), exact(regular_points(assignment))
        slip_days = (self.course.late or CourseLatePolicy()).slip_days
        column: list[tuple[str, Work | None]] = []
        for person in self.people:
            grade, status = person.grades.get(assignment.name), person.status(assignment.name)
            deadline = grade.deadline if grade else calendar.deadline
            extension = person.decided.get(assignment.name, {}).get((DecisionKind.EXTENSION, ""))
            if deadline and extension:
                deadline = max(deadline, calendar.extended(extension))
            if status is Status.MISSING:
                column.append((NOT_DUE, None) if _is_open(deadline) else (status, Work((exact(0),), out_of)))
            elif grade and status is Status.GRADED:
                late = range(grade.days_late, max(grade.days_late - slip_days, 0) - 1, -1)
                points = (
                    max(exact(grade.raw_score or 0) - exact(calendar.deduction(d)), exact(0)) for d in late
                )
                column.append((status, Work(tuple(points), out_of)))
            else:
                column.append((status, None))
        return column

    def lists(self) -> dict[str, list[str]]:
        """What the instructor should know, under headings."""
        early = [s for s in self.all if s.grade and NOT_DUE in s.states.values()]
        return {
            "In no [grade] table, so not in the course grade": self.uncounted,
            "The course grades are not final, as these have had no batch": self.unbatched,
            "Not final, as work is not yet due": [f"{s.person.id}: {s.remark}" for s in early],
            "No course grade": [f"{s.person.id}: {s.remark}" for s in self.all if s.grade is None],
        }

    def as_grades(self, so_far: bool) -> list[Grade]:
        """Out of 100, as if the course were one assignment."""
        grades = []
        for standing in self.all:
            grade = standing.grade if so_far or standing.is_final else None
            blank = Grade(
                assignment="",
                student=standing.person.id,
                status=Status.PENDING,
                score=None,
                max_score=100,
                problem=standing.remark,
                receipt=standing.person.receipt,
            )
            grades.append(
                replace(blank, status=Status.GRADED, score=float(grade.percent)) if grade else blank
            )
        return grades


def regular_points(assignment: Assignment) -> float:
    """Its maximum, less the bonus questions."""
    bonus = {name for category in assignment.course.grade.values() for name in category.bonus_questions}
    questions = assignment.questions.items()
    return round(math.fsum(q.points for name, q in questions if f"{assignment.name}.{name}" not in bonus), 9)


def checked_scheme(course: Course, without: Collection[str]) -> list[str]:
    """The assignments of the course grade, if its tables make sense."""
    path = course.root / "course.toml"
    if all(category.bonus for category in course.grade.values()):
        raise GraderError(
            f"{path} does not say what the course grade is made of. "
            "Add a table such as [grade.exercises], with `assignments` and `weight`, that is no bonus."
        )
    known = course.names()
    for title, category in course.grade.items():
        where, questions = f"{path}, [grade.{title}]", []
        for name in (name for name in category.assignments if name not in without):
            if name not in known:
                raise GraderError(f"{where}: there is no assignment {name!r}. {choices(name, known)}")
            assignment = course.assignment(name)
            questions += [f"{name}.{question}" for question in assignment.questions]
            if regular_points(assignment) <= 0:
                raise GraderError(f"{where}: {name} has no points, or only bonus points, to take a share of.")
        for name in category.bonus_questions:
            if name not in questions and name.partition(".")[0] not in without:
                raise GraderError(f"{where}: its assignments have no {name!r}. {choices(name, questions)}")
        if category.drop_lowest >= len(category.assignments):
            raise GraderError(f"{where}: `drop_lowest` would leave no assignment.")
    names = Counter(name for category in course.grade.values() for name in category.assignments)
    if repeated := [name for name, count in names.items() if count > 1]:
        raise GraderError(f"{path}: the [grade] tables name {repeated[0]} twice.")
    bounds = list(course.letters.values())
    if bounds and (min(bounds) > 0 or len(set(bounds)) < len(bounds)):
        raise GraderError(
            f"{path}, [letters]: each letter needs a percent of its own, and the lowest needs 0."
        )
    if 0 < max(bounds, default=0) <= 1:
        raise GraderError(f"{path}, [letters]: write percents, such as 90, not shares, such as 0.9.")
    return list(names)


def _is_open(deadline: datetime | None) -> bool:
    return deadline is not None and now().replace(second=0, microsecond=0) <= deadline
