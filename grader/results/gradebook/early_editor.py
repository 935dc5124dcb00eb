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
    """Before the first batch it takes any name on trust, and afterwards those that are still unmatched."""

    def __init__(self, known: Roster, records: AssignmentRecords) -> None:
        super().__init__(known.people)
        self._is_early, self._unmatched = not records.hand_ins, {d.student for d in records.unmatched}

    def find(self, text: str) -> Person:
        is_trusted = text.strip() and (self._is_early or text in self._unmatched)
        return Person(id=text) if is_trusted else super().find(text)

    def named_in(self, row: Row) -> Person:
        person = person_in(row)
        return person if self._is_early or person.id in self._unmatched else super().named_in(row)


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
        self.records.book.add_decisions(self.assignment, decisions)
        return []
