"""Extensions and excuses that were given before the gradebook knew the class.

They are stored under what the instructor typed, and matched to the students whenever they are read.
"""

import contextlib
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from grader.errors import GraderError
from grader.lms.roster import Roster
from grader.lms.values import group_spelling
from grader.results.gradebook.records import Decision


class Addressed(NamedTuple):
    decisions: list[Decision]
    unmatched: list[Decision]
    """Those that name nobody yet, or several people."""


def addressed(decisions: list[Decision], roster: Roster, known: Iterable[str] = ()) -> Addressed:
    """Each decision under the id of its student, in the same order. The `known` ids need no matching."""
    owners = {student: [student] for student in ("", *known)}
    for text in {decision.student for decision in decisions} - owners.keys():
        group = group_spelling(text)
        owners[text] = [
            p.id for p in roster.people if group and group in map(group_spelling, p.group.split("; "))
        ]
        with contextlib.suppress(GraderError):
            owners[text] = owners[text] or [roster.find(text).id]
    return Addressed(
        [replace(d, student=student) for d in decisions for student in owners[d.student] or [d.student]],
        [decision for decision in decisions if not owners[decision.student]],
    )


def unmatched_notes(unmatched: list[Decision]) -> list[str]:
    latest = {(decision.student, decision.kind): decision for decision in unmatched}
    return [
        f"The decision '{d.kind}' for {d.student!r} matches no one student yet."
        for d in latest.values()
        if not d.withdrawn
    ]
