"""One person's grades in several assignments, under whichever ids each of them came in."""

from collections import Counter
from typing import NamedTuple

from grader.errors import GraderError
from grader.lms.handins import Lms, Receipt
from grader.lms.values import folded
from grader.reports.exports.common import who
from grader.results.gradebook import Grade
from grader.results.scores import Status

Alias = tuple[str, str]


class Graded(NamedTuple):
    id: str
    name: str
    grades: dict[str, Grade]
    """By assignment."""

    @property
    def receipt(self) -> Receipt:
        """With all their ids that outlast an assignment."""
        receipts = sorted((grade.receipt for grade in self.grades.values()), key=lambda r: bool(r.person))
        ids = {kind: value for r in receipts for kind, value in r.ids.items() if kind != "moodle"}
        last = receipts[-1]
        return Receipt(student=self.id, lms=last.lms, name=self.name, ids=ids, person=last.person)


def join_people(assignments: list[list[Grade]]) -> tuple[list[Graded], list[str]]:
    """Everyone, and those for whom it took their name, as Moodle's ids last for one assignment only."""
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
    return sorted(people, key=lambda person: person.id), by_name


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
    return Graded(student, max((grade.receipt.name for grade in grades), key=len), own)
