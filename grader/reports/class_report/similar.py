"""The sets of similar submissions, with the students and the references that they are of."""

from collections.abc import Iterator
from typing import NamedTuple

from grader.reports.class_report.students import Student, hand_ins
from grader.similarity.references import Origin, Reference, identities
from grader.similarity.search import Overlap, find_similar


class Pair(NamedTuple):
    page: str
    left: list[Student]
    right: list[Student]
    """Empty if the other side is the `reference`."""
    reference: Reference | None
    match: Overlap
    among: int
    """The number of hand-ins in the mass copy that it is a part of, or 0."""


class Similar(NamedTuple):
    hand_ins: list[list[Student]]
    references: list[Reference]
    pairs: list[Pair]
    is_mass_copy: bool

    def pairs_by_student(self) -> Iterator[tuple[Student, Pair]]:
        """The one with whom all of a mass copy are paired gets only the closest pair."""
        for pair in self.pairs:
            is_told = not self.is_mass_copy or pair is self.pairs[0]
            yield from ((student, pair) for student in pair.left + (pair.right if is_told else []))


def similar_sets(students: list[Student], stub: str, origins: list[Origin]) -> list[Similar]:
    """A student who takes the course again is not matched with their own earlier work."""
    works, references = hand_ins(students), [each for origin in origins for each in origin.references]
    known_as = [frozenset().union(*(identities(s.grade.receipt) for s in authors)) for authors in works]
    count = len(works)

    def same_author(left: int, right: int) -> bool:
        return right >= count and not known_as[left].isdisjoint(references[right - count].authors)

    sources = [authors[0].sources for authors in works]
    found = []
    for number, (members, matches, is_mass_copy) in enumerate(
        find_similar(sources, stub, [reference.sources for reference in references], same_author), 1
    ):
        inside = [works[member] for member in members if member < count]
        pairs = [
            Pair(
                f"{number}-{index}.html",
                works[match.left],
                works[match.right] if match.right < count else [],
                references[match.right - count] if match.right >= count else None,
                match,
                len(inside) if is_mass_copy else 0,
            )
            for index, match in enumerate(matches, 1)
        ]
        outside = [references[member - count] for member in members if member >= count]
        found.append(Similar(inside, outside, pairs, is_mass_copy))
    return found
