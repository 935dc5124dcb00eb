"""A batch in a terminal: its progress, its scores, what moved and what needs attention."""

import math
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

import click

from grader.batch.running import Summary
from grader.course.config import Assignment
from grader.lms.handins import Lms
from grader.reports.feedback import points
from grader.reports.terminal import inert, say
from grader.results.gradebook.deadlines import untimed
from grader.results.gradebook.drops import Drop
from grader.results.gradebook.moves import Move
from grader.results.gradebook.records import Grade, Snapshot
from grader.results.scores import Status

T = TypeVar("T")
_FAULTS = (Status.UNREADABLE, Status.GRADER_FAILED, Status.PENDING)


def with_progress(results: Iterable[T], total: int, doing: str = "Grading") -> Iterable[T]:
    if not sys.stderr.isatty():
        return results
    from rich.console import Console
    from rich.progress import track

    return track(results, doing, total, console=Console(stderr=True), transient=True, refresh_per_second=4)


def show_batch(assignment: Assignment, summary: Summary) -> None:
    grades = summary.grades
    say(assignment.title + (f" ({summary.lms})" if summary.lms not in (None, Lms.PLAIN) else ""), bold=True)
    listed = [grade for grade in grades if grade.status not in _FAULTS]
    width = min(max((len(_who(grade)) for grade in listed), default=0), 50)
    click.echo("".join(inert(f"  {_who(g):<{width}}  {_standing(g)}") + "\n" for g in listed), nl=False)
    show_moves(summary.moves)
    _section("Dropped tests", list(map(_dropped, summary.drops)))
    _section("To check", list(_doubts(assignment, summary)), "yellow")
    faults = [grade for grade in (*grades, *summary.others) if grade.status in _FAULTS]
    _section("Not graded", [f"{_who(g)}: {g.status}: {g.problem}" for g in faults], "red")

    say()
    scores = [grade.score for grade in grades if grade.score is not None]
    mean = f", with a mean of {points(math.fsum(scores) / len(scores))}" if scores else ""
    waiting = sum(grade.status is Status.UNMARKED for grade in grades)
    partly = f" Awaiting marks: {waiting}." if waiting else ""
    say(f"Graded {len(scores)} of {len(grades)}{mean}.{partly}", bold=True)
    tested = [grade.submission for grade in (*grades, *summary.others) if grade.evaluation]
    fresh = sum(submission in summary.ran and submission not in summary.failed for submission in tested)
    say(f"The tests ran for {fresh}, and {len(tested) - fresh} kept their results.")
    if any(grade.penalty for grade in grades):
        say(assignment.late_rule)
    if summary.others:
        say(f"The gradebook also holds {len(summary.others)} from earlier batches.")
    if waiting:
        say(f"Marks by hand are missing for {waiting}: grader serve {assignment.name}")


def show_moves(moves: list[Move]) -> None:
    lines = [f"{new.student}: {reported(old)} -> {reported(new)} ({new.why})" for old, new in moves]
    _section("Scores that moved", lines)


def reported(snapshot: Snapshot) -> str:
    if snapshot.score is None:
        return snapshot.status
    return points(snapshot.score) + " so far" * (snapshot.status is Status.UNMARKED)


def _who(grade: Grade) -> str:
    name = grade.receipt.name
    return f"{grade.student} ({name})" if name not in ("", grade.student) else grade.student


def _dropped(drop: Drop) -> str:
    name = drop.cases[0].id if len(drop.cases) == 1 else drop.decision.topic + " (gone)" * (not drop.cases)
    return f"{name}: {drop.decision.reason}"


def _standing(grade: Grade) -> str:
    if grade.status is Status.UNMARKED:
        return f"{points(grade.raw_score or 0):>6} so far, awaiting a mark for {', '.join(grade.unmarked)}"
    if grade.score is None:
        return grade.status
    remarks = [f"by hand: {', '.join(grade.marks)}"] if grade.marks else []
    if grade.days_late:
        late = f"{grade.days_late} day{'s' * (grade.days_late > 1)} late"
        remarks.append(f"{late}: {points(grade.raw_score or 0)} less {points(grade.penalty)}")
    return f"{points(grade.score):>6} / {points(grade.max_score)}  {'; '.join(remarks)}".rstrip()


def _doubts(assignment: Assignment, summary: Summary) -> Iterator[str]:
    of_class = [drop.doubt for drop in summary.drops if drop.doubt]
    yield from of_class
    for grade in (*summary.grades, *summary.others):
        yield from (f"{_who(grade)}: {flag}" for flag in grade.flags if flag not in of_class)
        if grade.stale and grade.evaluation:
            yield f"{_who(grade)}: The result is stale, as {grade.stale}."
    yield from (f"{stray.entry}: {stray.cause}" for stray in summary.strays)
    yield from (f"{student}: Left out, as you removed them." for student in summary.removed)
    yield from untimed(assignment, summary.grades)


def _section(heading: str, lines: list[str], colour: str | None = None) -> None:
    if lines:
        say(f"\n{heading}", bold=True)
        say("\n".join("  " + line.replace("\n", "\n      ") for line in lines), colour)
