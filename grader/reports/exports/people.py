"""One person's grades in several assignments, under whichever ids each of them came in."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from grader.course.config import Assignment
from grader.errors import GraderError
from grader.lms.handins import Lms, Receipt
from grader.lms.roster import Roster
from grader.lms.values import folded
from grader.reports.exports.common import who
from grader.results.gradebook import DecisionKind, Grade, Gradebook
from grader.results.gradebook.early import addressed, unmatched_notes
from grader.results.gradebook.grades import AssignmentRecords, InForce, in_force
from grader.results.scores import Status

Alias = tuple[str, str]


class Graded(NamedTuple):
    id: str
    name: str
    grades: dict[str, Grade]
    """By assignment."""
    decided: dict[str, InForce]
    """The extensions and excuses in those assignments that have no record of this person."""

    def status(self, assignment: str) -> Status:
        """In a sum, where work that is not handed in counts as 0."""
        if (grade := self.grades.get(assignment)) is None:
            is_excused = (DecisionKind.EXCUSE, "") in self.decided.get(assignment, ())
            return Status.EXCUSED if is_excused else Status.MISSING
        # Points given by hand, as for work on paper, must not vanish in that 0.
        return Status.UNMARKED if grade.status is Status.MISSING and grade.raw_score else grade.status

    def unaccounted(self, assignments: Iterable[str]) -> list[str]:
        """Those that count as not handed in only because they have no record of this person."""
        return [
            name for name in assignments if name not in self.grades and self.status(name) is Status.MISSING
        ]

    @property
    def receipt(self) -> Receipt:
        """With all their ids that outlast an assignment."""
        receipts = sorted((grade.receipt for grade in self.grades.values()), key=lambda r: bool(r.person))
        ids = {kind: value for r in receipts for kind, value in r.ids.items() if kind != "moodle"}
        last = receipts[-1]
        return Receipt(student=self.id, lms=last.lms, name=self.name, ids=ids, person=last.person)


class WholeClass(NamedTuple):
    people: list[Graded]
    by_name: list[str]
    """Those for whom it took their name, as Moodle's ids last for one assignment only."""
    unapplied: list[str]
    """The decisions that apply to nobody."""


def whole_class(book: Gradebook, graded: list[tuple[Assignment, list[Grade]]]) -> WholeClass:
    """An extension or an excuse may be for someone whom only other assignments know."""
    joined = join_people([grades for _, grades in graded])
    roster = Roster.of(person.receipt for person in joined.people)
    for assignment, _ in graded:
        name, found = assignment.name, addressed(AssignmentRecords(book, assignment).unmatched, roster)
        joined.unapplied.extend(f"{name}: {note}" for note in unmatched_notes(found.unmatched))
        decided = in_force(found.decisions)
        for person in (person for person in joined.people if decided.get(person.id)):
            if (grade := person.grades.get(name)) is None:
                person.decided[name] = decided[person.id]
            else:
                joined.unapplied.extend(
                    f"{name}: The decision '{kind}' for {person.id} was given under an id or name that this "
                    f"assignment lacks. Undo it, and give it to {grade.student}."
                    for kind, _ in decided[person.id]
                )
    return joined


def join_people(assignments: list[list[Grade]]) -> WholeClass:
    grades = [grade for each in assignments for grade in each]
    counts = Counter((grade.assignment, folded(grade.receipt.name)) for grade in grades)
    shared = {name for (_, name), count in counts.items() if count > 1} | {""}
    needed = {folded(grade.receipt.name) for grade in grades if not _aliases(grade.receipt)} - shared

    holders: dict[Alias, list[int]] = {}
    aliases = [_aliases(grade.receipt) for grade in grades]
    for index, grade in enumerate(grades):
        if (name := folded(grade.receipt.name)) in needed:
            aliases[index].add(("name", name))
        for alias in aliases[index]:
            holders.setdefault(alias, []).append(index)

    people, by_name = [], []
    seen: set[int] = set()
    for start in range(len(grades)):
        if start not in seen:
            seen.add(start)
            found = [start]
            for index in found:
                for alias in aliases[index]:
                    found += [other for other in holders.pop(alias, ()) if other not in seen]
                    seen.update(found)
            people.append(person := _person([grades[index] for index in found]))
            if len(found) > 1 and folded(person.name) in needed:
                by_name.append(who(person.id, person.name))
    return WholeClass(sorted(people, key=lambda person: person.id), by_name, [])


def _aliases(receipt: Receipt) -> set[Alias]:
    ids = {kind: value for kind, value in receipt.ids.items() if kind != "moodle"}
    aliases = {("canvas" if kind == "canvas" else "", value.casefold()) for kind, value in ids.items()}
    if receipt.person and receipt.person not in receipt.ids.values():
        aliases.add(("", receipt.person.casefold()))
    if not receipt.ids and receipt.lms is not Lms.MOODLE:
        aliases.add((receipt.lms, receipt.student))
    return aliases


def _person(grades: list[Grade]) -> Graded:
    own: dict[str, Grade] = {}
    for grade in sorted(grades, key=lambda grade: grade.status is Status.MISSING):
        # One who was absent from an earlier download may have come in under another id since.
        if (
            other := own.setdefault(grade.assignment, grade)
        ) is not grade and grade.status is not Status.MISSING:
            raise GraderError(
                f"{other.student} and {grade.student} in {grade.assignment} are the same person. "
                f'Take one out: grader remove {grade.assignment} STUDENT --reason "..."'
            )
    student = next((grade.receipt.person for grade in grades if grade.receipt.person), grades[0].student)
    return Graded(student, max((grade.receipt.name for grade in grades), key=len), own, {})
