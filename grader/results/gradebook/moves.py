"""Whose score has moved since it was last reported, and why."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from grader.results.gradebook.book import now
from grader.results.gradebook.grades import AssignmentRecords
from grader.results.gradebook.records import Grade, Snapshot
from grader.results.gradebook.suite_version import what_changed
from grader.results.scores import Status


class Move(NamedTuple):
    old: Snapshot
    new: Snapshot
    """It has the `why`."""


def note_moves(records: AssignmentRecords, grades: Iterable[Grade]) -> list[Move]:
    """Add these grades to their students' histories, where they differ from the last."""
    latest = {each.student: each for each in records.book.snapshots(records.assignment, records.only)}
    points = {name: float(question.points) for name, question in records.assignment.questions.items()}
    at, news, moves = now(), [], []
    for grade in grades:
        new = Snapshot(
            student=grade.student,
            status=grade.status,
            score=grade.raw_score if grade.status is Status.UNMARKED else grade.score,
            submission=grade.submission,
            suite=grade.suite,
            points=points,
            dropped=tuple(result.case.id for result in grade.dropped),
            marks={name: mark.score for name, mark in grade.marks.items()},
            lateness=grade.lateness,
        )
        old = latest.get(grade.student)
        if grade.status is Status.PENDING or (old and replace(old, at=None, why="") == new):
            continue
        news.append(new := replace(new, at=at, why=_why(records, old, new) if old else ""))
        if old and (old.status, old.score) != (new.status, new.score):
            moves.append(Move(old, new))
    if news:
        records.book.add_snapshots(records.assignment, news)
    return moves


def _why(records: AssignmentRecords, old: Snapshot, new: Snapshot) -> str:
    reasons = []
    history = records.hand_ins[new.student]
    is_read_anew = any(
        each.submission == old.submission and each.is_same_work(history[-1]) for each in history
    )
    if old.submission != new.submission and not is_read_anew:
        reasons.append("the submission changed" if old.submission else "work came in")
    if old.suite and new.suite:
        if old.suite != new.suite:
            reasons.append(what_changed(records.parts_of(old.suite), records.parts_of(new.suite)))
        if len(new.dropped) > len(old.dropped):  # an edit can change a dropped case's id
            reasons.append("a test was dropped")
        if len(new.dropped) < len(old.dropped):
            reasons.append("a dropped test counts again")
    if old.points != new.points:
        reasons.append(f"the points for {_differing(old.points, new.points)} changed")
    if old.marks != new.marks:
        reasons.append(f"the mark by hand for {_differing(old.marks, new.marks)} changed")
    if old.lateness != new.lateness:
        reasons.append("the late penalty changed")
    if (old.status is Status.EXCUSED) != (new.status is Status.EXCUSED):
        reasons.append("excused" if new.status is Status.EXCUSED else "no longer excused")
    return "; ".join(reasons) or "the same work was run again"


def _differing(old: dict[str, float], new: dict[str, float]) -> str:
    return ", ".join(name for name in old | new if old.get(name) != new.get(name))
