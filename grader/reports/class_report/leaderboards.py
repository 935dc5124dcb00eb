"""The class in the order of each measure that the tests record."""

import bisect
from typing import NamedTuple

from grader.goals import Measure
from grader.reports.class_report.students import Student, hand_ins
from grader.results.measures import means, with_unit
from grader.results.scores import Status


class Entry(NamedTuple):
    rank: int
    """Equal values share one."""
    value: str
    authors: list[Student]


class Leaderboard(NamedTuple):
    name: str
    best: str
    entries: list[Entry]
    unranked: int
    """The hand-ins that have no value that counts."""


def leaderboards(students: list[Student]) -> list[Leaderboard]:
    """A result from older tests cannot be compared with the others, so it is left out."""
    current = [s for s in students if not s.grade.stale and s.grade.status is not Status.EXCUSED]
    by_name: dict[str, list[tuple[Measure, list[Student]]]] = {}
    for authors in hand_ins(current):
        evaluation = authors[0].grade.evaluation
        for measure in means(evaluation.results if evaluation else ()):
            by_name.setdefault(measure.name, []).append((measure, authors))
    return [_ranked(name, rows) for name, rows in by_name.items()]


def _ranked(name: str, rows: list[tuple[Measure, list[Student]]]) -> Leaderboard:
    best = rows[0][0].best
    sign = 1 if best == "lowest" else -1
    keyed = [(sign * m.value, with_unit(m), authors) for m, authors in rows if m.value is not None]
    keyed.sort(key=lambda row: row[0])
    keys = [key for key, _, _ in keyed]
    entries = [Entry(1 + bisect.bisect_left(keys, key), value, authors) for key, value, authors in keyed]
    return Leaderboard(name, best, entries, len(rows) - len(entries))
