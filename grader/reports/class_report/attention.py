"""What an instructor should look at: each cause, what to do about it, and what happens otherwise.

In these texts, `backticks` mark what is typed.
"""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from grader.course.config import Assignment
from grader.lms.handins import Stray
from grader.reports.class_report.students import Student
from grader.results.gradebook import Grade
from grader.results.gradebook.deadlines import untimed
from grader.results.gradebook.records import FlagKind
from grader.results.scores import Status

STALE, TO_CHECK, STRAY = "stale", "to check", "nobody's"
_GRAVE = (STALE, Status.UNREADABLE, Status.GRADER_FAILED, Status.PENDING)
_ORDER = (*_GRAVE, Status.UNMARKED, TO_CHECK, STRAY, Status.MISSING)


class Advice(NamedTuple):
    step: str
    otherwise: str


_BY_HAND = "`grader override {assignment} {student} QUESTION SCORE --reason WHY`"
_SET_TIME = "`grader handed-in {assignment} {student} TIME --reason WHY`"
_EXTEND = "`grader extend {assignment} {student} --days N --reason WHY`"
_NO_SCORE = "There is no score to export, and no total for the course."
_STANDS = "The score is exported as it is shown here."
_IN_TIME = "The work counts as in time."

_FOR_STALE = Advice(
    "Run `grader batch {assignment}`, and write the report again.",
    "There is no feedback page, and nothing of this assignment can be exported.",
)
_FOR_STATUS = {
    Status.UNREADABLE: Advice(
        "Ask for the work again, or repair it in the unpacked download, and run "
        f"`grader batch {{assignment}} FOLDER`. Or mark each question by hand: {_BY_HAND}.",
        _NO_SCORE,
    ),
    Status.GRADER_FAILED: Advice(
        f"Run `grader batch {{assignment}}` to try again. If it fails again, mark by hand: {_BY_HAND}.",
        _NO_SCORE,
    ),
    Status.PENDING: Advice("Run `grader batch {assignment}`. It goes on where it stopped.", _NO_SCORE),
    Status.UNMARKED: Advice(
        "Mark it in `grader serve`, or read a spreadsheet with `grader marks {assignment} FILE`.", _NO_SCORE
    ),
    Status.MISSING: Advice(
        "If the work comes, run `grader batch {assignment} DOWNLOAD`. If it is not owed, run "
        "`grader excuse {assignment} {student} --reason WHY`.",
        "There is no score to export, and the assignment counts as 0 in the course once it is due.",
    ),
}
_FOR_FLAG = {
    FlagKind.RUN: Advice(
        "Read the work. If the wrong files came in, ask for the right ones and run "
        f"`grader batch {{assignment}} DOWNLOAD`. If it deserves another score, run {_BY_HAND}.",
        _STANDS,
    ),
    FlagKind.FAILURE: Advice("Run `grader batch {assignment}` to try again.", "The earlier result counts."),
    FlagKind.DOWNLOAD: Advice(
        "Check in the LMS whose work this is, and that it is whole and in time. Correct the roster or the "
        "download, and run `grader batch {assignment} DOWNLOAD --roster FILE`. "
        f"To set a time, run {_SET_TIME}.",
        "The hand-in counts as it was read, under this name.",
    ),
    FlagKind.VERSION: Advice(
        "See the hand-ins in `grader explain {assignment} {student}`. To count another one, or a newer time, "
        "run `grader batch {assignment} DOWNLOAD --roster FILE` on the files that have it.",
        "The hand-in of the latest batch counts.",
    ),
    FlagKind.DECISION: Advice(
        "See the decision in `grader explain {assignment} {student}`. Make it again to confirm it, or take "
        "it back: in `grader serve`, or by its command with `--undo`.",
        _STANDS,
    ),
    FlagKind.DROP: Advice(
        "Check the test. Drop it anew with `grader drop {assignment} TEST --reason WHY`, or add `--undo` to "
        "count it again. After editing the tests, run `grader batch {assignment}`.",
        "The scores are exported as they are shown here.",
    ),
}
_FOR_NO_DEADLINE = Advice("To deduct points, set `deadline` and `[late]` in `assignment.toml`.", _IN_TIME)
_FOR_NO_POLICY = Advice("To deduct points, add `[late]` to `course.toml`.", "Nothing is deducted.")
_FOR_NO_TIME = Advice(f"For late work, look up the time in the LMS, and run {_SET_TIME}.", _IN_TIME)
_FOR_PENALTY = Advice(f"If more time was granted, run {_EXTEND}.", "The late penalty stands.")
_FOR_STRAY = Advice(
    "If it is a student's work, move it into their entry of the unpacked download, and run "
    "`grader batch {assignment} FOLDER`.",
    "It is not graded.",
)


class Concern(NamedTuple):
    kind: str
    text: str
    advice: Advice
    students: Sequence[Student] = ()
    entry: str = ""
    """Of the download, if it is no student's."""

    @property
    def is_grave(self) -> bool:
        return self.kind in _GRAVE


def concerns(assignment: Assignment, students: list[Student], strays: list[Stray]) -> list[Concern]:
    """The gravest first. Students with the same concern share an item."""
    sharers = defaultdict(list)
    for student in students:
        for concern in _concerns(assignment, student.grade):
            sharers[concern].append(student)
    found = [concern._replace(students=own) for concern, own in sharers.items()]
    found += [Concern(STRAY, stray.cause, _FOR_STRAY, entry=stray.entry) for stray in strays]
    counted = [student.grade for student in students if student.grade.status is not Status.EXCUSED]
    found += [Concern(TO_CHECK, text, _FOR_NO_TIME) for text in untimed(assignment, counted)]
    return sorted((_filled_in(assignment, each) for each in found), key=lambda c: _ORDER.index(c.kind))


def concerns_of(assignment: Assignment, student: Student) -> list[Concern]:
    own = _concerns(assignment, student.grade)
    return [_filled_in(assignment, concern._replace(students=[student])) for concern in own]


def _concerns(assignment: Assignment, grade: Grade) -> Iterator[Concern]:
    if grade.stale and grade.evaluation:
        yield Concern(STALE, f"The result is out of date, as {grade.stale}.", _FOR_STALE)
    if grade.status is Status.UNMARKED:
        for name in grade.unmarked:
            text = f"There is no mark yet for “{assignment.question_title(name)}”."
            yield Concern(grade.status, text, _FOR_STATUS[grade.status])
    elif grade.status in _FOR_STATUS:
        yield Concern(grade.status, grade.problem, _FOR_STATUS[grade.status])
    for flag in dict.fromkeys(grade.flags):
        kind = grade.flag_kinds.get(flag, FlagKind.RUN)
        advice = _for_time(assignment, grade) if kind is FlagKind.TIME else _FOR_FLAG[kind]
        yield Concern(TO_CHECK, _with_titles(assignment, flag), advice)


def _for_time(assignment: Assignment, grade: Grade) -> Advice:
    if grade.deadline is None:
        return _FOR_NO_DEADLINE
    if grade.handed_in is None:
        return _FOR_NO_TIME
    return _FOR_PENALTY if assignment.late or assignment.course.late else _FOR_NO_POLICY


def _with_titles(assignment: Assignment, flag: str) -> str:
    def title(name: re.Match[str]) -> str:
        return f"“{assignment.question_title(name[1])}”" if name[1] in assignment.questions else name[0]

    return re.sub(r"`([^`]+)`", title, flag)


def _filled_in(assignment: Assignment, concern: Concern) -> Concern:
    """A command names the student if there is just one, and their id can be pasted into any shell."""
    ids = [student.grade.student for student in concern.students]
    is_plain = len(ids) == 1 and re.fullmatch(r"\w[\w.@+-]*", ids[0])
    step = concern.advice.step.format(
        assignment=shlex.quote(assignment.name), student=ids[0] if is_plain else "STUDENT"
    )
    return concern._replace(advice=concern.advice._replace(step=step))
