"""The class in numbers."""

import math
import statistics
from collections import Counter, defaultdict
from typing import NamedTuple

from grader.course.config import Assignment
from grader.results.gradebook import Grade
from grader.results.scores import Status
from grader.verdicts import Case, Verdict, scoring

BINS = 10


class Bin(NamedTuple):
    low: float
    high: float
    students: int


class Scores(NamedTuple):
    graded: int
    mean: float
    median: float
    bins: list[Bin]
    """Each holds its lower end and not its upper. The last is for full marks alone."""


class CaseRate(NamedTuple):
    case: Case
    passed: int
    tested: int
    role: str
    """counts, no points or dropped."""


class QuestionRate(NamedTuple):
    name: str
    title: str
    points: float
    mean: float | None
    outcomes: Counter[str]
    """How many students have it full, partial, zero and unstarted."""
    cases: list[CaseRate]


def score_summary(assignment: Assignment, grades: list[Grade]) -> Scores | None:
    scores, most = [grade.score for grade in grades if grade.score is not None], assignment.max_score
    if not scores:
        return None
    counts = Counter(min(math.floor(round(BINS * s / most, 6)), BINS) if most else BINS for s in scores)
    bins = [Bin(most * i / BINS, most * min(i + 1, BINS) / BINS, counts[i]) for i in range(BINS + 1)]
    return Scores(len(scores), statistics.fmean(scores), statistics.median(scores), bins)


def question_rates(assignment: Assignment, grades: list[Grade]) -> list[QuestionRate]:
    grades = [grade for grade in grades if grade.status is not Status.EXCUSED]
    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    for grade in grades:
        verdicts = defaultdict(set)
        for result in grade.evaluation.results if grade.evaluation else ():
            verdicts[result.case.question].add(result.verdict)
        for name in grade.questions:
            if outcome := _outcome(grade, name, verdicts[name]):
                outcomes[name][outcome] += 1
    cases, rates = _case_rates(grades), []
    for name, question in assignment.questions.items():
        scores = [grade.questions[name].score for grade in grades if name in grade.questions]
        mean = statistics.fmean(scores) if scores else None
        own = [rate for rate in cases if rate.case.question == name]
        rates.append(
            QuestionRate(name, assignment.question_title(name), question.points, mean, outcomes[name], own)
        )
    return rates


def _outcome(grade: Grade, name: str, verdicts: set[Verdict]) -> str | None:
    marks = grade.questions[name]
    if verdicts == {Verdict.NOT_STARTED} and name not in grade.marks:
        return "unstarted"
    if marks.max_score:
        return "full" if marks.score >= round(marks.max_score, 9) else "partial" if marks.score else "zero"
    if Verdict.PASSED in verdicts:  # practice has no points to go by
        return "full" if len(verdicts) == 1 else "partial"
    return "zero" if verdicts else None


def _case_rates(grades: list[Grade]) -> list[CaseRate]:
    results = [result for grade in grades if grade.evaluation for result in grade.evaluation.results]
    dropped = [result for grade in grades for result in grade.dropped]
    cases = {result.case.id: result.case for result in results + dropped}
    tested = Counter(result.case.id for result in results + dropped)
    passed = Counter(result.case.id for result in results + dropped if result.passed)
    roles = {case.id: "counts" for case in scoring(list(cases.values()))}
    roles |= {result.case.id: "dropped" for result in dropped}
    return [CaseRate(case, passed[i], tested[i], roles.get(i, "no points")) for i, case in cases.items()]
