"""Recording an extension or an excuse, which may come before the first batch."""

import functools
from collections.abc import Iterable

from msgspec.structs import replace

from grader.lms.handins import Person
from grader.lms.roster import Roster, person_in
from grader.lms.tables import Row
from grader.results.gradebook.decisions import DecisionEditor
from grader.results.gradebook.grades import AssignmentRecords
from grader.results.gradebook.moves import Move
from grader.results.gradebook.records import Decision


class _OpenRoster(Roster):
    """Before the first batch it takes any name on trust.

    Afterwards it takes those that are still unmatched, and students whom only other assignments know.
    """

    def __init__(self, known: Roster, records: AssignmentRecords) -> None:
        super().__init__(known.people)
        self._records = records
        self._is_early, self._unmatched = not records.hand_ins, {d.student for d in records.unmatched}

    def find(self, text: str) -> Person:
        return Person(id=text) if text.strip() and self._is_trusted(text) else super().find(text)

    def named_in(self, row: Row) -> Person:
        person = person_in(row)
        is_here = any(map(self.knows, person.ids.values())) and person.id not in self._unmatched
        return person if not is_here and self._is_trusted(person.id) else super().named_in(row)

    def _is_trusted(self, text: str) -> bool:
        return (
            self._is_early or text in self._unmatched or (not self.knows(text) and self._others.knows(text))
        )

    @functools.cached_property
    def _others(self) -> Roster:
        book, course = self._records.book, self._records.assignment.course
        batched = map(course.assignment, book.assignments() & set(course.names()))
        receipts = (each[-1].receipt for a in batched for each in book.hand_ins(a).values())
        return Roster.of(replace(receipt, group="") for receipt in receipts)  # groups may change


class EarlyEditor(DecisionEditor):
    @functools.cached_property
    def roster(self) -> Roster:
        return _OpenRoster(DecisionEditor(self.records).roster, self.records)

    def about(self, students: Iterable[str], *decisions: Decision) -> list[Decision]:
        made = []
        for student in students:
            if student in self.records.hand_ins:
                made += super().about([student], *decisions)
            else:
                made += [replace(decision, student=student) for decision in decisions]
        return made

    def record(self, decisions: list[Decision]) -> list[Move]:
        if self.records.hand_ins:
            return super().record(decisions)
        self.records.book.add_decisions(self.assignment, (replace(d, by=self._by) for d in decisions))
        return []
