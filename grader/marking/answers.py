"""Every student's answer to each question, with its mark. It is kept in memory and follows the gradebook."""

import bisect
import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct

from grader.course.config import SHEET, Assignment, Question
from grader.course.stubs import starter_code
from grader.course.text_files import read_text
from grader.marking.markers import Marker, Team
from grader.marking.work import WorkReader
from grader.results.gradebook import Decision, DecisionKind, Gradebook
from grader.results.gradebook.book import Revision, digest
from grader.results.gradebook.grades import AssignmentRecords
from grader.results.gradebook.records import StoredHandIn
from grader.results.gradebook.rubrics import mark_doubts, rescored
from grader.results.gradebook.succession import has_changed_after

T = TypeVar("T")
_ON_A_QUESTION = (DecisionKind.MARK, DecisionKind.COMMENT, DecisionKind.LINE_COMMENT)


class StudentAnswer(Struct, frozen=True):
    student: str
    alias: str
    number: int
    """The student's place in the order in which the gradebook got to know them. It never changes."""
    hand_in: StoredHandIn
    fingerprint: str
    counts: bool
    """False for a student who is excused or has handed in nothing."""
    mark: Decision | None
    """As it was given."""
    keys: list[str]
    """Those of the mark's rubric items."""
    score: float | None
    comment: Decision | None
    line_comments: tuple[Decision, ...]
    is_outdated: bool
    """The work has changed since it was marked."""
    has_doubts: bool
    """The question has changed in a way that the mark cannot follow."""
    latest: Decision | None
    """The last decision on this answer, even if it undid another."""
    version: str
    """It changes with the work, and with every decision on this answer."""
    likeness: str
    """Equal for identical answers that are marked alike so far. Those are marked as one."""

    @property
    def is_due(self) -> bool:
        return self.mark is None or self.is_outdated or self.has_doubts


class Progress(NamedTuple):
    done: int
    total: int


def until_changed(function: Callable[..., T]) -> Callable[..., T]:
    """For what goes through a whole class: its result is kept until the gradebook or the rubric changes."""

    @functools.wraps(function)
    def remembering(answers: "ClassAnswers", *arguments: object) -> T:
        if (key := (function, *arguments)) not in answers.derived:
            answers.derived[key] = function(answers, *arguments)
        return answers.derived[key]

    return remembering


class ClassAnswers:
    """Use it within a transaction of the gradebook, which also keeps the server's threads apart."""

    def __init__(self, book: Gradebook, assignment: Assignment, team: Team) -> None:
        self.book, self.assignment, self._team = book, assignment, team
        self._revision: Revision | None = None
        self._handed_out: object = None
        self._answers: dict[str, dict[str, StudentAnswer]] = {}
        self._numbers: dict[str, int] = {}
        self.derived: dict[object, Any] = {}

    @functools.cached_property
    def _whole(self) -> AssignmentRecords:
        """As they stood at some time since the last batch."""
        return self.records()

    def records(self, only: Iterable[str] | None = None) -> AssignmentRecords:
        if only is None:
            self._whole = AssignmentRecords(self.book, self.assignment, may_be_empty=True)
        return self._whole if only is None else self._whole.anew(only)

    def follow(self, assignment: Assignment) -> None:
        """Take in whatever any command has changed, in the gradebook or in the assignment's files."""
        sheet = assignment.folder / SHEET
        manual = {name: question.manual for name, question in assignment.questions.items()}
        handed_out = (starter_code(assignment), sheet.is_file() and read_text(sheet), manual)
        old, new = self._revision, self.book.revision(assignment)
        if handed_out != self._handed_out:
            self.reader, self._handed_out, old = WorkReader(self.book, assignment), handed_out, None
            self._fingerprints: dict[str | None, dict[str | None, dict[str, str]]] = {}
        decided, drawn = self.book.news(assignment, self._revision or new)
        for submission in drawn:
            self._fingerprints.pop(submission, None)
        if old is None or old.batches != new.batches or assignment != self.assignment:
            self.assignment, self._answers = assignment, {}
            vars(self).pop("_whole", None)
        for question, answers in list(self._answers.items()):
            redrawn = (a.student for a in answers.values() if a.hand_in.submission in drawn) if drawn else ()
            if students := {*decided, *redrawn}:
                self._update(question, students)
        if not self._answers or old != new:
            self.derived.clear()
        self._revision = new

    def of(self, question: str) -> dict[str, StudentAnswer]:
        """By alias, and in that order, which has nothing to do with the students' names."""
        if question not in self._answers:
            self.assignment.question(question)
            records = AssignmentRecords(self.book, self.assignment)
            self._whole = records
            self._numbers = {student: number for number, student in enumerate(records.hand_ins)}
            self._answers[question] = dict(sorted(self._read(records, question).items()))
        return self._answers[question]

    def versions(self, question: str, aliases: Iterable[str]) -> dict[str, str]:
        """As this transaction has left them. Nothing is kept of that, since it may yet fail."""
        students = (self.of(question)[alias].student for alias in aliases)
        return {
            alias: answer.version for alias, answer in self._read(self.records(students), question).items()
        }

    @until_changed
    def stacks(self, question: str) -> list[list[StudentAnswer]]:
        """The answers that count, with those together that are marked as one."""
        stacks: dict[str, list[StudentAnswer]] = {}
        for answer in self.of(question).values():
            if answer.counts:
                stacks.setdefault(answer.likeness, []).append(answer)
        return list(stacks.values())

    def identical(self, question: str, answer: StudentAnswer) -> list[StudentAnswer]:
        """The other students' answers that are the same, however they are marked."""
        others = self.of(question).values() if answer.counts else ()
        return [o for o in others if o.fingerprint == answer.fingerprint and o.counts and o is not answer]

    @until_changed
    def owners(self, question: str) -> dict[str, Marker]:
        """By fingerprint, whose share an answer is. Students are dealt out in turn."""
        if not (markers := self._team.sharing(question)):
            return {}
        latest_first = sorted(self.of(question).values(), key=lambda answer: -answer.number)
        return {answer.fingerprint: markers[answer.number % len(markers)] for answer in latest_first}

    @until_changed
    def progress(self, question: str, marker: Marker | None = None) -> Progress:
        """In students: of the class, or of one marker's share."""
        answers = [answer for answer in self.of(question).values() if answer.counts]
        if marker:
            owners = self.owners(question)
            answers = [answer for answer in answers if owners.get(answer.fingerprint) is marker]
        return Progress(sum(not answer.is_due for answer in answers), len(answers))

    def next_due(
        self, question: str, marker: Marker, after: str = "", helps: bool = False
    ) -> StudentAnswer | None:
        """The next that nobody else has open: of the marker's share, unless they have none or they help."""
        stacks = self.stacks(question)
        start = bisect.bisect(stacks, after, key=lambda stack: stack[0].alias)
        due = (stack[0] for stack in stacks[start:] + stacks[:start] if stack[0].is_due)
        if not helps and marker in self._team.sharing(question):
            due = (answer for answer in due if self.owners(question)[answer.fingerprint] is marker)
        taken, place = self._team.others_at(marker), (self.assignment.name, question)
        return next((answer for answer in due if (*place, answer.fingerprint) not in taken), None)

    def _update(self, question: str, students: set[str]) -> None:
        answers, fresh = self._answers[question], self._read(self.records(students), question)
        aliases = {self._team.alias(self.assignment.name, student) for student in students}
        if aliases & answers.keys() == fresh.keys():
            answers.update(fresh)
        else:  # someone was removed, or is back
            del self._answers[question]

    def _read(self, records: AssignmentRecords, question: str) -> dict[str, StudentAnswer]:
        made: dict[str, list[Decision]] = {}
        for decision in records.decisions:
            if decision.topic == question and decision.kind in _ON_A_QUESTION:
                made.setdefault(decision.student, []).append(decision)
        answers = (
            self._answer(records, question, student, made.get(student, [])) for student in records.students()
        )
        return {answer.alias: answer for answer in answers}

    def _answer(
        self, records: AssignmentRecords, question: str, student: str, made: list[Decision]
    ) -> StudentAnswer:
        history, standing = records.hand_ins[student], records.standing.get(student, {})
        hand_in, settings = history[-1], self.assignment.questions[question]
        mark, comment = (standing.get((kind, question)) for kind in (DecisionKind.MARK, DecisionKind.COMMENT))
        on_lines = tuple(d for d in standing.values() if d.place and d.topic == question)
        is_outdated = any(has_changed_after(decision, history) for decision in (mark, comment) if decision)
        fingerprint = self._fingerprint(question, hand_in)
        said = (comment and comment.text, sorted((d.place.code, d.text) for d in on_lines if d.place))
        return StudentAnswer(
            student=student,
            alias=self._team.alias(self.assignment.name, student),
            number=self._numbers[student],
            hand_in=hand_in,
            fingerprint=fingerprint,
            counts=bool(hand_in.submission or hand_in.problem) and (DecisionKind.EXCUSE, "") not in standing,
            mark=mark,
            keys=[item.key for item in mark.rubric.items] if mark and mark.rubric else [],
            score=present_score(mark, settings) if mark else None,
            comment=comment,
            line_comments=on_lines,
            is_outdated=is_outdated,
            has_doubts=bool(mark and any(mark_doubts(mark, settings))),
            latest=made[-1] if made else None,
            version=f"{_digest(fingerprint, hand_in.contents, hand_in.submission)}-{len(made)}",
            likeness=_digest(fingerprint, is_outdated, mark and _gist(mark, settings), said),
        )

    def _fingerprint(self, question: str, hand_in: StoredHandIn) -> str:
        """Where the answer cannot be seen whole, or tests give the score, only a group shares one."""
        receipt, questions = hand_in.receipt, self.assignment.questions
        personal = _digest(receipt.group or receipt.student, hand_in.contents or receipt.student)
        if not questions[question].manual or not hand_in.upload or receipt.attempts > 1:
            return personal
        known = self._fingerprints.setdefault(hand_in.submission, {})
        if hand_in.upload not in known:
            work = self.reader.read(hand_in)
            manual = (name for name in questions if questions[name].manual and not work.left_out)
            known[hand_in.upload] = {name: self.reader.excerpt(work, name).fingerprint for name in manual}
        return known[hand_in.upload].get(question, personal)


def present_score(mark: Decision, question: Question) -> float:
    mark = rescored(mark, question)
    return round(mark.score / mark.out_of * question.points, 9) if mark.out_of else 0.0


def _gist(mark: Decision, question: Question) -> tuple[object, ...]:
    return present_score(mark, question), rescored(mark, question).rubric, mark.reason


def _digest(*values: object) -> str:
    return digest(repr(values).encode())[:20]
