"""From the stored facts to each student's grade. Nothing here runs a test or writes."""

import functools
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from grader.course.config import Assignment
from grader.course.releases import EarlierStubs
from grader.errors import GraderError
from grader.lms.roster import Roster
from grader.results.gradebook.book import Gradebook, RunKey
from grader.results.gradebook.deadlines import Calendar, Lateness
from grader.results.gradebook.drops import Drop, follow
from grader.results.gradebook.early import addressed, unmatched_notes
from grader.results.gradebook.records import Decision, DecisionKind, FlagKind, Grade, Run, StoredHandIn
from grader.results.gradebook.rubrics import mark_doubts, rescored
from grader.results.gradebook.succession import has_changed_after, succession_flags, without_outdated_time
from grader.results.gradebook.suite_version import SuiteVersion, data_of, files_differ
from grader.results.scores import QuestionScore, Status, best_evaluation, score_questions, total
from grader.verdicts import CaseResult, Evaluation, Verdict, scoring

InForce = dict[tuple[DecisionKind, str], Decision]
"""By kind and topic."""


def read_grades(book: Gradebook, assignment: Assignment) -> list[Grade]:
    """Everyone's, sorted by student."""
    return AssignmentRecords(book, assignment).grades()


def in_force(decisions: Iterable[Decision]) -> dict[str, InForce]:
    """By student, and under "" for the class."""
    standing: dict[str, InForce] = {}
    for decision in decisions:
        own = standing.setdefault(decision.student, {})
        own[decision.key] = decision
        if decision.withdrawn:
            del own[decision.key]
    return standing


class _Part(NamedTuple):
    students: set[str]
    decisions: list[Decision]
    """Those that have been read already, up to the row `last_decision`."""
    last_decision: int


class AssignmentRecords:
    """One assignment's part of the gradebook, as it stood at one moment."""

    def __init__(
        self,
        book: Gradebook,
        assignment: Assignment,
        suite: SuiteVersion | None = None,
        may_be_empty: bool = False,
        part: _Part | None = None,
    ) -> None:
        """`part` is for `anew`."""
        self.book, self.assignment = book, assignment
        self.only = only = part.students if part else None
        with book.transaction():
            self.hand_ins = book.hand_ins(assignment, only)
            self.decisions = book.decisions(assignment, only, part.last_decision if part else 0)
            self.decisions[:0] = part.decisions if part else ()
            self._last_decision = book.revision(assignment).decision
            self.failures = book.failures(assignment)
            own = {hand_in.submission for history in self.hand_ins.values() for hand_in in history}
            self._keys = book.run_keys(assignment, None if only is None else own)
        if not (self.hand_ins or may_be_empty or only is not None):
            name = assignment.name
            raise GraderError(f"The gradebook has nothing on {name}. Run: grader batch {name} SOURCE")
        self.suite = suite or SuiteVersion(assignment, book.class_files())
        self.calendar = Calendar(assignment)
        self.standing = in_force(self.decisions)
        self.unmatched: list[Decision] = []
        """Those from before the first batch that name no one student yet."""
        if self.standing.keys() - self.hand_ins.keys() - {""}:
            roster = Roster.of(self.hand_ins[student][-1].receipt for student in self.students())
            self.decisions, self.unmatched = addressed(self.decisions, roster, self.hand_ins)
            self.standing = in_force(self.decisions)
        self.drops = [d for d in self.standing.get("", {}).values() if d.kind is DecisionKind.DROP]
        self.parts_of = functools.cache(book.suite_parts)
        self.changes_since = functools.cache(lambda suite: self.suite.changes_since(self.parts_of(suite)))
        """What has changed since the tests with this hash ran. Empty if nothing has."""
        self._edits = functools.cache(self._edited_between)
        self._read_run = functools.cache(book.run)

    def anew(self, students: Iterable[str]) -> "AssignmentRecords":
        """Those of some of its students, as they stand now. In a large class that is far quicker than all."""
        own = {student for student in students if student in self.hand_ins}
        known = [decision for decision in self.decisions if decision.student in own or not decision.student]
        part = _Part(own, known, self._last_decision)
        return AssignmentRecords(self.book, self.assignment, self.suite, part=part)

    def students(self) -> list[str]:
        return sorted(student for student in self.hand_ins if not self.is_removed(student))

    def latest_submissions(self) -> list[str]:
        """Each once, however many students handed it in."""
        latest = (self.hand_ins[student][-1].submission for student in self.students())
        return [submission for submission in dict.fromkeys(latest) if submission]

    def is_removed(self, student: str) -> bool:
        """New work under a removed id counts again."""
        removal = self.standing.get(student, {}).get((DecisionKind.REMOVAL, ""))
        return removal is not None and not has_changed_after(removal, self.hand_ins[student])

    def grades(self, students: Iterable[str] | None = None) -> list[Grade]:
        with self.book.transaction():
            return [self.grade(student) for student in (self.students() if students is None else students)]

    def is_graded(self, submission: str, confined: bool) -> bool:
        """Code that ran unconfined could have read the tests, so a confined batch runs it again."""
        key = self.key(submission)
        is_fresh = key is not None and not self.changes_since(key.suite) and key.confined >= confined
        return is_fresh and submission not in self.failures

    def run_of(self, hand_ins: Iterable[StoredHandIn]) -> Run | None:
        """The results of the latest of these hand-ins that has any."""
        keys = (self.key(hand_in.submission) for hand_in in reversed(list(hand_ins)) if hand_in.submission)
        return next((self._read_run(key) for key in keys if key), None)

    def sample_run(self) -> Run | None:
        """Anyone's results, to list the tests by: with the present tests if possible."""
        keys = (key for keys in self._keys.values() for key in keys)
        key = max(keys, key=self._preference, default=None)
        return self._read_run(key) if key else None

    def drops_in(self, run: Run) -> list[Drop]:
        cases = [result.case for result in run.evaluations[0].results]
        return [follow(drop, cases, *self._edits(drop.at, run.suite)) for drop in self.drops]

    def grade(self, student: str) -> Grade:
        assignment, history = self.assignment, self.hand_ins[student]
        hand_in, decided = history[-1], without_outdated_time(self.standing.get(student, {}), history)
        run = self.run_of(history) if hand_in.submission else None
        evaluation, dropped, flags = self._counted(run) if run else (None, (), [])
        tested = score_questions(assignment, evaluation) if evaluation else {}
        automatic = {name: q.score for name, q in tested.items() if not assignment.questions[name].manual}
        marks = {
            topic: rescored(d, assignment.questions[topic])
            for (kind, topic), d in decided.items()
            if kind is DecisionKind.MARK and topic in assignment.questions
        }
        questions = self._questions(automatic, marks, has_run=run is not None)
        unmarked = tuple(n for n, q in assignment.questions.items() if q.manual and n not in questions)
        status, problem = self._status(hand_in, decided, questions, run is not None)

        late = self.calendar.judge(
            hand_in.receipt,
            decided.get((DecisionKind.EXTENSION, "")),
            decided.get((DecisionKind.HANDED_IN, "")),
        )
        if status is Status.EXCUSED:
            late = Lateness(late.handed_in, late.deadline)
        raw_score = total(questions) if questions else None
        penalty = min(raw_score or 0.0, late.deduction)
        unmatched = [f"{note} Is it theirs?" for note in unmatched_notes(self.unmatched) if penalty]
        outdated = self._outdated(hand_in.submission) if hand_in.submission and self._earlier_stubs else ()
        by_kind = {
            FlagKind.DROP: flags,
            FlagKind.RUN: [*(evaluation.flags if evaluation else ()), *outdated],
            FlagKind.DOWNLOAD: hand_in.receipt.notes,
            FlagKind.TIME: [*late.flags, *unmatched],
            FlagKind.FAILURE: self._failure_doubts(hand_in, run),
            FlagKind.VERSION: self._version_doubts(history, decided.values()),
            FlagKind.DECISION: self._decision_doubts(history, decided.values()),
        }
        flag_kinds = {flag: kind for kind, own in by_kind.items() for flag in own}
        flags = list(flag_kinds)
        by_tests = any(not q.manual and name not in marks for name, q in assignment.questions.items())
        needs_tests = by_tests and hand_in.submission and status is not Status.EXCUSED
        return Grade(
            assignment=assignment.name,
            student=student,
            status=status,
            score=round((raw_score or 0) - penalty, 9) if status is Status.GRADED else None,
            max_score=assignment.max_score,
            questions=questions,
            problem=problem,
            evaluation=evaluation,
            receipt=hand_in.receipt,
            raw_score=raw_score,
            penalty=float(penalty),
            days_late=late.days,
            lateness=late.deduction,
            handed_in=late.handed_in,
            deadline=late.deadline,
            automatic=automatic,
            marks=marks,
            unmarked=unmarked if status is Status.UNMARKED else (),
            comments={topic: d.text for (kind, topic), d in decided.items() if kind is DecisionKind.COMMENT},
            line_comments=tuple(d for d in decided.values() if d.kind is DecisionKind.LINE_COMMENT),
            dropped=dropped,
            flags=tuple(flags),
            flag_kinds=flag_kinds,
            stale=self._staleness(hand_in, run) if needs_tests else "",
            submission=run.submission if run else hand_in.submission,
            suite=run.suite if run else "",
            upload=hand_in.upload,
        )

    def key(self, submission: str) -> RunKey | None:
        """The latest run with the present tests, or else the latest."""
        return max(self._keys.get(submission, ()), key=self._preference, default=None)

    def _preference(self, key: RunKey) -> tuple[bool, int]:
        return not self.changes_since(key.suite), key.id

    def _edited_between(self, time: datetime | None, suite: str) -> tuple[bool, bool]:
        """Whether any file, and whether data, differs between the tests last run at that time and these."""
        then = self.book.latest_suite(self.assignment.name, time)
        if then is None:
            return True, False
        old, new = self.parts_of(then), self.parts_of(suite)
        return files_differ(old, new), files_differ(data_of(self.assignment, old), new)

    def _counted(self, run: Run) -> tuple[Evaluation, tuple[CaseResult, ...], list[str]]:
        """The answer that counts without the dropped tests, those tests' results, and any flags."""
        if not self.drops:
            return best_evaluation(self.assignment, run.evaluations), (), []
        drops = self.drops_in(run)
        cases = [case for drop in drops for case in drop.cases]
        emptied = emptied_questions(run.evaluations[0], {case.id for case in cases})
        out = {case.id for case in cases if case.question not in emptied}
        kept = [
            replace(a, results=tuple(r for r in a.results if r.case.id not in out)) for a in run.evaluations
        ]
        best = best_evaluation(self.assignment, kept)
        whole = next(evaluation for evaluation in run.evaluations if evaluation.answer == best.answer)
        dropped = tuple(result for result in whole.results if result.case.id in out)
        flags = [drop.doubt for drop in drops if drop.doubt]
        flags += [f"Only dropped tests are left to score `{name}`, so they count." for name in emptied]
        slow = {(r.case.question, r.case.hidden) for r in dropped if r.verdict is Verdict.TIMEOUT}
        unrun = {(r.case.question, r.case.hidden) for r in best.results if r.verdict is Verdict.SKIPPED}
        flags += [
            f"A dropped test of `{name}` ran out of time, and later ones were not run. Delete it and regrade."
            for name in sorted({name for name, _ in slow & unrun})
        ]
        return best, dropped, flags

    def _questions(
        self, automatic: dict[str, float], marks: dict[str, Decision], has_run: bool
    ) -> dict[str, QuestionScore]:
        questions = {}
        for name, question in self.assignment.questions.items():
            points = float(question.points)
            if mark := marks.get(name):
                share = mark.score / mark.out_of if mark.out_of else 0
                questions[name] = QuestionScore(round(share * points, 9), points)
            elif name in automatic or (points == 0 and (has_run or marks)):
                questions[name] = QuestionScore(automatic.get(name, 0.0), points)
        return questions

    def _status(
        self, hand_in: StoredHandIn, decided: InForce, questions: Collection[str], has_run: bool
    ) -> tuple[Status, str]:
        if (DecisionKind.EXCUSE, "") in decided:
            return Status.EXCUSED, "This work does not count."
        if not (lacking := [name for name in self.assignment.questions if name not in questions]):
            return Status.GRADED, ""
        if has_run:
            return Status.UNMARKED, f"There is no mark yet for {', '.join(lacking)}."
        if hand_in.submission in self.failures:
            return Status.GRADER_FAILED, self.failures[hand_in.submission]
        if hand_in.submission:
            return Status.PENDING, "The batch stopped before it came to this."
        return (
            (Status.UNREADABLE, hand_in.problem)
            if hand_in.problem
            else (Status.MISSING, "Nothing was handed in.")
        )

    def _staleness(self, hand_in: StoredHandIn, run: Run | None) -> str:
        if run is None:
            return "" if hand_in.submission in self.failures else "it has not been graded yet"
        if run.submission != hand_in.submission:
            return "the submission changed"
        return self.changes_since(run.suite)

    @functools.cached_property
    def _earlier_stubs(self) -> EarlierStubs:
        return EarlierStubs(self.assignment)

    def _outdated(self, submission: str) -> Iterable[str]:
        answers = self.book.answers(submission, with_files=False)
        return filter(None, (self._earlier_stubs.flag(a.name, (s.text for s in a.sources)) for a in answers))

    def _failure_doubts(self, hand_in: StoredHandIn, run: Run | None) -> Iterable[str]:
        if run and hand_in.submission in self.failures:
            yield f"The grader failed, so the earlier result stands. {self.failures[hand_in.submission]}"

    def _version_doubts(self, history: list[StoredHandIn], decisions: Collection[Decision]) -> Iterable[str]:
        if history[-1].problem and (earlier := self.run_of(history)):
            points = total(score_questions(self.assignment, self._counted(earlier)[0]))
            yield f"An earlier hand-in could be read, and the tests gave it {round(points, 2):g}."
        has_time = any(decision.kind is DecisionKind.HANDED_IN for decision in decisions)
        yield from succession_flags(history, needs_time=bool(self.calendar.deadline) and not has_time)

    def _decision_doubts(self, history: list[StoredHandIn], decisions: Collection[Decision]) -> Iterable[str]:
        for decision in decisions:
            if decision.kind not in (DecisionKind.MARK, DecisionKind.COMMENT, DecisionKind.HANDED_IN):
                continue
            what = f"{decision.kind} for `{decision.topic}`" if decision.topic else decision.kind
            question = self.assignment.questions.get(decision.topic)
            if decision.topic and question is None:
                yield f"The {what} does not apply: that question is gone."
            elif has_changed_after(decision, history):
                yield f"The submission changed after the {what} was given. It still applies."
            if question and decision.kind is DecisionKind.MARK:
                yield from mark_doubts(decision, question)


def emptied_questions(evaluation: Evaluation, dropped: Collection[str]) -> list[str]:
    """Those with no scoring test left. Their public tests must not step in: the answers are known."""
    counted = scoring([result.case for result in evaluation.results])
    left = {case.question for case in counted if case.id not in dropped}
    return list(dict.fromkeys(case.question for case in counted if case.question not in left))
