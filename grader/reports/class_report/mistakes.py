"""The mistakes that students share: the known ones, and unknown ones that show as equal wrong outputs."""

import math
import re
from collections import defaultdict
from typing import NamedTuple

from grader.course.config import Assignment
from grader.reports.class_report.students import Student, hand_ins
from grader.reports.feedback import Failure
from grader.results.gradebook import Grade
from grader.results.scores import Status
from grader.similarity.winnowing import Block, Stub
from grader.verdicts import SHOWS_NO_MISTAKE, CaseResult, Verdict, scoring


class SharedMistake(NamedTuple):
    question: str
    hints: tuple[str, ...]
    """Of the known mistakes that match. Empty if it is not known."""
    students: list[Student]
    lost: float
    """The points that it costs them all, after dropped tests and marks by hand."""
    example: Failure
    """The first student's."""
    code: Block | None
    """Their function that the example calls."""


def common_mistakes(assignment: Assignment, students: list[Student], stub: Stub) -> list[SharedMistake]:
    """The most widespread first. An unknown one takes two hand-ins."""
    sharers = defaultdict(list)
    signatures = _Signatures()
    for student in students:
        for question, failures in _costly_failures(student.grade).items():
            if key := signatures.of(student.grade, question, failures):
                sharers[question, *key].append((student, failures[0]))
    found = []
    for (question, hints, _), cases in sharers.items():
        own, example = [student for student, _ in cases], cases[0][1]
        if hints or len(hand_ins(own)) > 1:
            lost = math.fsum(_lost(student.grade, question) for student in own)
            code = _called(example, stub.blocks(own[0].sources))
            found.append(SharedMistake(question, hints, own, lost, Failure(example, 0), code))
    return sorted(found, key=lambda mistake: (-len(mistake.students), -mistake.lost))


class _Signatures:
    """What is equal for students who made the same mistake."""

    def __init__(self) -> None:
        self._after_drops: dict[object, object] = {}

    def of(
        self, grade: Grade, question: str, failures: list[CaseResult]
    ) -> tuple[tuple[str, ...], object] | None:
        assert grade.evaluation
        if hints := grade.evaluation.mistakes.get(question):
            return hints, None
        if not (fingerprint := grade.evaluation.fingerprints.get(question)):
            return None
        # Code that raises an error has no outputs, whichever error it is.
        verdicts = tuple((failure.case.id, failure.verdict, failure.kind) for failure in failures)
        if any(result.case.question == question for result in grade.dropped):
            # The fingerprint covers the dropped test too, so the outputs that are left decide.
            shown = (verdicts, *map(_shown_output, failures))
            return (), self._after_drops.setdefault((fingerprint, verdicts), shown)
        return (), (fingerprint, verdicts)


def _shown_output(failure: CaseResult) -> object:
    detail = failure.detail
    if detail is None or failure.verdict is not Verdict.WRONG:
        return None
    return detail.comparison or (detail.message, detail.check)


def _costly_failures(grade: Grade) -> dict[str, list[CaseResult]]:
    """By question, where the grade loses points by them. Practice has none to lose, and always counts."""
    if grade.evaluation is None or grade.status is Status.EXCUSED:
        return {}
    results = grade.evaluation.results
    failed = [result for result in results if result.verdict not in SHOWS_NO_MISTAKE]
    counted = set(scoring([result.case for result in results])) if failed else ()
    failures = defaultdict(list)
    for result in failed:
        name = result.case.question
        is_asked = result.case in counted and name in grade.questions
        if is_asked and (_lost(grade, name) > 0 or not grade.questions[name].max_score):
            failures[name].append(result)
    return failures


def _lost(grade: Grade, question: str) -> float:
    """A mark by hand can give points back. What it takes beyond the tests is not the mistake's doing."""
    marks = grade.questions[question]
    return round(marks.max_score - max(marks.score, grade.automatic.get(question, marks.max_score)), 6)


def _called(failure: CaseResult, blocks: list[Block]) -> Block | None:
    """The last definition of what the test called last."""
    by_name = {block.name: block for block in blocks}
    calls = failure.detail.calls if failure.detail else ()
    names = (name for call in reversed(calls) for name in re.findall(r"(\w+)\(", call)[:1])
    return next((by_name[name] for name in names if name in by_name), None)
