"""The mistakes that students share: the known ones, and unknown ones that show as equal wrong outputs."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from grader.course.config import Assignment
from grader.reports.class_report.students import Student, hand_ins
from grader.reports.feedback import Failure
from grader.results.gradebook import Grade
from grader.similarity.winnowing import Block, Stub
from grader.verdicts import CaseResult, Verdict, scoring

_TELLS_NOTHING = (Verdict.PASSED, Verdict.NOT_STARTED, Verdict.SKIPPED)


class SharedMistake(NamedTuple):
    question: str
    hints: tuple[str, ...]
    """Of the known mistakes that match. Empty if it is not known."""
    students: list[Student]
    lost: float
    """The points that the tests take from them all."""
    example: Failure
    """The first student's."""
    code: Block | None
    """Their function that the example calls."""


def common_mistakes(assignment: Assignment, students: list[Student], stub: Stub) -> list[SharedMistake]:
    """The most widespread first. An unknown one takes two hand-ins."""
    sharers = defaultdict(list)
    for student in students:
        for key in _mistakes(student.grade):
            sharers[key].append(student)
    found = []
    for (question, hints, _), own in sharers.items():
        if question in assignment.questions and (hints or len(hand_ins(own)) > 1):
            points = assignment.questions[question].points
            lost = math.fsum(points - student.grade.automatic.get(question, points) for student in own)
            example = _failures(own[0].grade)[question][0]
            code = _called(example, stub.blocks(own[0].sources))
            found.append(SharedMistake(question, hints, own, lost, Failure(example, 0), code))
    return sorted(found, key=lambda mistake: (-len(mistake.students), -mistake.lost))


def _mistakes(grade: Grade) -> Iterator[tuple[str, tuple[str, ...], object]]:
    if grade.evaluation is None:
        return
    for question, failures in _failures(grade).items():
        if hints := grade.evaluation.mistakes.get(question):
            yield question, hints, None
        elif fingerprint := grade.evaluation.fingerprints.get(question):
            # Code that raises an error has no outputs, whichever error it is.
            yield question, (), (fingerprint, *((f.case.id, f.verdict, f.kind) for f in failures))


def _failures(grade: Grade) -> dict[str, list[CaseResult]]:
    """By question. Where points were lost, a failure that costs none is mostly that error's echo."""
    results = grade.evaluation.results if grade.evaluation else ()
    failed = [result for result in results if result.verdict not in _TELLS_NOTHING]
    counted = set(scoring([result.case for result in results])) if failed else ()
    failures = defaultdict(list)
    for result in [result for result in failed if result.case in counted] or failed:
        failures[result.case.question].append(result)
    return failures


def _called(failure: CaseResult, blocks: list[Block]) -> Block | None:
    """The last definition of what the test called last."""
    by_name = {block.name: block for block in blocks}
    calls = failure.detail.calls if failure.detail else ()
    names = (name for call in reversed(calls) for name in re.findall(r"(\w+)\(", call)[:1])
    return next((by_name[name] for name in names if name in by_name), None)
