"""The scoring rule, and the result that every report and export is made from."""

import math
from collections.abc import Iterable, Sequence
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from grader.course.config import Assignment
from grader.verdicts import CaseResult, Evaluation, scoring


class Status(StrEnum):
    GRADED = "graded"
    UNREADABLE = "unreadable"
    GRADER_FAILED = "grader failed"
    PENDING = "not yet graded"
    UNMARKED = "awaiting marks"
    MISSING = "not handed in"
    EXCUSED = "excused"


class QuestionScore(Struct, frozen=True):
    score: float
    max_score: float


class Result(Struct, frozen=True, kw_only=True):
    assignment: str
    student: str
    status: Status
    score: float | None
    """None if ungraded, which is never the same as 0."""
    max_score: float
    questions: dict[str, QuestionScore] = {}
    estimate: bool = False
    """The hidden tests were absent, and the public ones stood in."""
    problem: str = ""
    """Why there is no score."""
    evaluation: Evaluation | None = None


def score_question(points: float, results: Iterable[CaseResult]) -> float:
    """The points are split over the scoring cases by weight, and a case earns its share by passing."""
    results = list(results)
    credit = {result.case.id: result.credit for result in results}
    counted = scoring([result.case for result in results])
    earned = math.fsum([case.weight * credit[case.id] for case in counted])
    return round(points * earned / math.fsum([case.weight for case in counted]), 9) if earned else 0.0


def score_questions(assignment: Assignment, evaluation: Evaluation) -> dict[str, QuestionScore]:
    results: dict[str, list[CaseResult]] = {}
    for result in evaluation.results:
        results.setdefault(result.case.question, []).append(result)
    return {
        name: QuestionScore(score_question(question.points, results.get(name, ())), float(question.points))
        for name, question in assignment.questions.items()
    }


def total(questions: dict[str, QuestionScore]) -> float:
    return round(math.fsum(question.score for question in questions.values()), 9)


def best_evaluation(assignment: Assignment, evaluations: Sequence[Evaluation]) -> Evaluation:
    """If two answers hold work, the one with the higher score counts, and on a tie the `.py` file."""
    if len(evaluations) == 1:
        return evaluations[0]
    best = max(evaluations, key=lambda evaluation: total(score_questions(assignment, evaluation)))
    names = " and ".join(evaluation.answer for evaluation in evaluations)
    note = f"Both {names} hold work. {best.answer} counts: it scores no less."
    # What is in doubt about the other answer may be why it scores less.
    flags = dict.fromkeys(flag for evaluation in evaluations for flag in evaluation.flags)
    return replace(best, notes=(note, *best.notes), flags=tuple(flags))


def score(assignment: Assignment, student: str, evaluation: Evaluation, only: str | None = None) -> Result:
    every = score_questions(assignment, evaluation)
    questions = {name: marks for name, marks in every.items() if only in (None, name)}
    return Result(
        assignment=assignment.name,
        student=student,
        status=Status.GRADED,
        score=total(questions),
        max_score=math.fsum(question.max_score for question in questions.values()),
        questions=questions,
        estimate=assignment.course.is_handout,
        evaluation=evaluation,
    )


def ungraded(assignment: Assignment, student: str, status: Status, problem: str) -> Result:
    return Result(
        assignment=assignment.name,
        student=student,
        status=status,
        score=None,
        max_score=assignment.max_score,
        problem=problem,
    )
