"""Every student's answer to each question, with its mark. It is kept in memory and follows the gradebook."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from grader.course.config import SHEET, Assignment, Question, read_text
from grader.course.stubs import starter_code
from grader.marking.markers import Marker, Team
from grader.marking.work import WorkReader
from grader.results.gradebook import Decision, DecisionKind, Gradebook
from grader.results.gradebook.book import Revision, digest
from grader.results.gradebook.grades import AssignmentRecords
from grader.results.gradebook.records import StoredHandIn
from grader.results.gradebook.rubrics import lost_items, rescored
from grader.results.gradebook.succession import has_changed_after
from grader.results.gradebook.suite_version import SuiteVersion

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
    score: float | None
    comment: Decision | None
    line_comments: tuple[Decision, ...]
    is_outdated: bool
    """The work has changed since it was marked."""
    has_lost_items: bool
    latest: Decision | None
    """The last decision on this answer, even if it undid another."""
    version: str
    """It changes with the work, and with every decision on this answer."""
    likeness: str
    """Equal for identical answers that are marked alike so far. Those are marked as one."""

    @property
    def is_due(self) -> bool:
        return self.mark is None or self.is_outdated or self.has_lost_items

    @property
    def keys(self) -> list[str]:
        return [item.key for item in self.mark.rubric.items] if self.mark and self.mark.rubric else []


class Progress(NamedTuple):
    done: int
    total: int


class ClassAnswers:
    """Use it within a transaction of the gradebook, which also keeps the server's threads apart."""

    def __init__(self, book: Gradebook, assignment: Assignment, team: Team) -> None:
        self.book, self.assignment, self._team = book, assignment, team
        self._revision: Revision | None = None
        self._handed_out: object = None
        self._answers: dict[str, dict[str, StudentAnswer]] = {}
        self._numbers: dict[str, int] = {}

    @functools.cached_property
    def suite(self) -> SuiteVersion:
        return SuiteVersion(self.assignment, self.book.class_files())

    def records(self, only: Iterable[str] | None = None) -> AssignmentRecords:
        """Those of the whole class take longer anyway, and so look at the course's files anew."""
        if only is None:
            vars(self).pop("suite", None)
        return AssignmentRecords(
            self.book, self.assignment, self.suite, only=None if only is None else set(only)
        )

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
            vars(self).pop("suite", None)
        for question, answers in list(self._answers.items()):
            redrawn = (a.student for a in answers.values() if a.hand_in.submission in drawn) if drawn else ()
            if students := {*decided, *redrawn}:
                self._update(question, students)
        self._revision = new

    def of(self, question: str) -> dict[str, StudentAnswer]:
        """By alias, and in that order, which has nothing to do with the students' names."""
        if question not in self._answers:
            self.assignment.question(question)
            records = self.records()
            self._numbers = {student: number for number, student in enumerate(records.hand_ins)}
            self._answers[question] = dict(sorted(self._read(records, question).items()))
        return self._answers[question]

    def versions(self, question: str, aliases: Iterable[str]) -> dict[str, str]:
        """As this transaction has left them. Nothing is kept of that, since it may yet fail."""
        students = (self.of(question)[alias].student for alias in aliases)
        return {
            alias: answer.version for alias, answer in self._read(self.records(students), question).items()
        }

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

    def owners(self, question: str) -> dict[str, Marker]:
        """By fingerprint, whose share an answer is. Students are dealt out in turn."""
        if not (markers := self._team.sharing(question)):
            return {}
        latest_first = sorted(self.of(question).values(), key=lambda answer: -answer.number)
        return {answer.fingerprint: markers[answer.number % len(markers)] for answer in latest_first}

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
        due = [stack for stack in self.stacks(question) if stack[0].is_due]
        if not helps and marker in self._team.sharing(question):
            owners = self.owners(question)
            due = [stack for stack in due if owners[stack[0].fingerprint] is marker]
        taken, place = self._team.others_at(marker), (self.assignment.name, question)
        free = [stack[0] for stack in due if (*place, stack[0].fingerprint) not in taken]
        return next((answer for answer in free if answer.alias > after), free[0] if free else None)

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
            score=present_score(mark, settings) if mark else None,
            comment=comment,
            line_comments=on_lines,
            is_outdated=is_outdated,
            has_lost_items=bool(mark and lost_items(mark, settings)),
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
