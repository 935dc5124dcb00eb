"""The instructor's decisions: checked, then recorded."""

import functools
from collections.abc import Collection, Iterable
from datetime import date

from msgspec.structs import replace

from grader.errors import GraderError, choices
from grader.lms.roster import Roster
from grader.lms.values import group_spelling
from grader.results.gradebook.deadlines import show_time
from grader.results.gradebook.drops import Drop, function_of
from grader.results.gradebook.grades import AssignmentRecords, emptied_questions
from grader.results.gradebook.moves import Move, note_moves
from grader.results.gradebook.records import Decision, DecisionKind, RubricMark
from grader.results.gradebook.rubrics import lost_items, rescored
from grader.verdicts import Case, Place

MAX_DAYS = 3650


class DecisionEditor:
    """Most methods give a decision that is not yet about anyone. `about` addresses it, `record` keeps it."""

    def __init__(self, records: AssignmentRecords, by: str = "") -> None:
        """`by` names who decides, if that is not the user who runs this program."""
        self.records, self.assignment, self._by = records, records.assignment, by

    @functools.cached_property
    def roster(self) -> Roster:
        return Roster.of(self.records.hand_ins[student][-1].receipt for student in self.records.students())

    @functools.cached_property
    def groups(self) -> dict[str, list[str]]:
        members: dict[str, list[str]] = {}
        for person in self.roster.people:
            for group in filter(None, map(group_spelling, person.group.split("; "))):
                members.setdefault(group, []).append(person.id)
        return members

    def find(self, text: str) -> list[str]:
        """One student by any id or by name, or the members of a group."""
        if text in self.records.hand_ins and not self.records.is_removed(text):
            return [text]
        if members := self.groups.get(group_spelling(text)):
            return members
        if text in self.records.hand_ins:
            reason = self.records.standing[text][DecisionKind.REMOVAL, ""].reason
            raise GraderError(f"{text} was removed from {self.assignment.name}. The reason given: {reason}")
        return [self.roster.find(text).id]

    def about(self, students: Iterable[str], *decisions: Decision) -> list[Decision]:
        return [
            replace(decision, student=student, submission=self.records.hand_ins[student][-1].submission)
            for student in students
            for decision in decisions
        ]

    def mark(self, question: str, score: float, reason: str) -> Decision:
        points = self.assignment.question(question).points
        if not 0 <= score <= points:
            raise GraderError(f"A mark for {question} must lie between 0 and {points:g}, not {score:g}.")
        return Decision(
            kind=DecisionKind.MARK, topic=question, score=score + 0.0, out_of=points, reason=reason
        )

    def rubric_mark(
        self,
        question: str,
        keys: Collection[str],
        adjustment: float = 0,
        earlier: Decision | None = None,
        deducts: bool | None = None,
    ) -> Decision:
        """It may keep those items of the `earlier` mark that have left the rubric."""
        settings = self.assignment.question(question)
        known = (*settings.rubric, *(lost_items(earlier, settings) if earlier else ()))
        items = tuple(item for item in known if item.key in keys)
        if unknown := set(keys) - {item.key for item in items}:
            raise GraderError(f"The rubric of {question} has no item {min(unknown)!r}.")
        if not abs(adjustment) <= 1e6:
            raise GraderError(f"A mark cannot be adjusted by {adjustment:g} points.")
        rubric = RubricMark(items, round(adjustment, 9), settings.deducts if deducts is None else deducts)
        return rescored(Decision(kind=DecisionKind.MARK, topic=question, rubric=rubric), settings)

    def line_comment(self, question: str, place: Place, text: str) -> Decision:
        self.assignment.question(question)
        return Decision(kind=DecisionKind.LINE_COMMENT, topic=question, place=place, text=text)

    def comment(self, question: str, text: str) -> Decision:
        if question:
            self.assignment.question(question)
        return Decision(kind=DecisionKind.COMMENT, topic=question, text=text)

    def extension(self, until: date | None, days: float | None, reason: str) -> Decision:
        calendar = self.records.calendar
        if (until is None) == (days is None):
            raise GraderError("An extension needs either a new deadline or a number of days.")
        if days is not None and not 0 < days <= MAX_DAYS:
            raise GraderError(f"An extension lasts more than 0 and at most {MAX_DAYS} days, not {days:g}.")
        time = calendar.local(until) if until and calendar.deadline else None
        decision = Decision(kind=DecisionKind.EXTENSION, time=time, days=days or 0, reason=reason)
        extended = calendar.extended(decision)
        if calendar.deadline and extended < calendar.deadline:
            raise GraderError(
                f"{show_time(extended)} is before the deadline, {show_time(calendar.deadline)}."
            )
        return decision

    def withdrawals(
        self, students: Iterable[str], kind: DecisionKind, topic: str, reason: str
    ) -> list[Decision]:
        students = list(students)
        holders = [student for student in students if (kind, topic) in self.records.standing.get(student, ())]
        if not holders:
            what = f"{kind} for {topic}" if topic else kind
            raise GraderError(f"There is nothing to undo: {', '.join(students)} has no decision '{what}'.")
        return self.about(holders, Decision(kind=kind, topic=topic, reason=reason, withdrawn=True))

    def drops(self, test: str, reason: str, undo: bool) -> list[Decision]:
        run = self.records.sample_run()
        if run is None:
            raise GraderError(f"No test has run yet. Run: grader batch {self.assignment.name}")
        drops = self.records.drops_in(run)
        if undo:
            return _undone(drops, test, reason)
        cases = [result.case for result in run.evaluations[0].results]
        named = _named(test, cases, "test")
        out = {case.id for case in (*named, *(case for drop in drops for case in drop.cases))}
        if emptied := {case.question for case in named} & set(emptied_questions(run.evaluations[0], out)):
            raise GraderError(
                f"No test would be left to score {min(emptied)}. To leave the question out, "
                f"set its `points` to 0 in {self.assignment.folder / 'assignment.toml'}."
            )
        function = function_of(named[0].id)
        # The new decision replaces those that it covers, and one under this id that has lost its case.
        replaced = [
            _withdrawal(drop.decision, reason)
            for drop in drops
            if (set(drop.cases) <= set(named) if drop.cases else drop.decision.topic in {c.id for c in named})
        ]
        if "[" in test or named != [case for case in cases if function_of(case.id) == function]:
            return replaced + [_drop_of(case, reason) for case in named]
        whole = replace(named[0], id=function, label=_function_label(named[0]), parameters="")
        return [*replaced, _drop_of(whole, reason)]

    def record(self, decisions: list[Decision]) -> list[Move]:
        """All of them or none. Gives the scores that moved."""
        book, concerned = self.records.book, {decision.student for decision in decisions}
        with book.transaction(write=True):
            book.add_decisions(self.assignment, (replace(d, by=d.by or self._by) for d in decisions))
            if "" in concerned:
                after = AssignmentRecords(book, self.assignment, self.records.suite)
            else:
                after = self.records.anew(concerned)
            return note_moves(after, after.grades())


def _drop_of(case: Case, reason: str) -> Decision:
    return Decision(
        kind=DecisionKind.DROP,
        topic=case.id,
        parameters=case.parameters,
        code=case.code,
        text=case.label,
        reason=reason,
    )


def _withdrawal(decision: Decision, reason: str) -> Decision:
    return replace(decision, reason=reason, withdrawn=True, at=None, by="")


def _undone(drops: list[Drop], test: str, reason: str) -> list[Decision]:
    """A case goes by its present id, and one that is gone by its last. The rest of a function stays out."""
    listed = [drop.cases or [Case(drop.decision.topic, "", False, drop.decision.text)] for drop in drops]
    named = set(_named(test, [case for cases in listed for case in cases], "dropped test"))
    decisions = []
    for drop, cases in zip(drops, listed, strict=True):
        if not named.isdisjoint(cases):
            decisions.append(_withdrawal(drop.decision, reason))
            decisions += [_drop_of(case, drop.decision.reason) for case in cases if case not in named]
    return decisions


def _function_label(case: Case) -> str:
    return case.label.split(" (case ")[0]


def _named(text: str, cases: list[Case], what: str) -> list[Case]:
    """A case by its id, or all the cases of a test by the function's name. The file may be left out."""

    def names(case: Case) -> set[str]:
        function, bracket, parameters = case.id.partition("[")
        forms = (function, function.partition("::")[2], function.rpartition("::")[2])
        labels = (case.label, _function_label(case))
        return {*labels, *forms, *(form + bracket + parameters for form in forms)}

    found = [case for case in cases if text in names(case)]
    functions = list(dict.fromkeys(function_of(case.id) for case in found))
    if len(functions) > 1:
        raise GraderError(f"{text!r} may be {' or '.join(functions)}. Give one of those.")
    if not found:
        known = dict.fromkeys(function_of(case.id) if "[" not in text else case.id for case in cases)
        raise GraderError(f"There is no {what} {text!r}. {choices(text, known)}")
    return found
