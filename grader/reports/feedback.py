"""What feedback says, whether it is then shown in a terminal, in a notebook or on a page."""

from typing import NamedTuple

from grader.course.config import Assignment
from grader.results.scores import Result
from grader.verdicts import CaseResult, Place, Verdict

_ERRORS = {
    "RecursionError": "RecursionError: a function keeps calling itself",
    "SyntaxError": "a syntax error",
    "EOFError": "EOFError: input() cannot be used in graded code",
}


class Failure(NamedTuple):
    """One failed case, standing also for the later ones that failed in the same way."""

    result: CaseResult
    others: int

    @property
    def headline(self) -> str:
        result = self.result
        if result.verdict is Verdict.NOT_STARTED:
            text = "it needs a part that is not written yet"
        elif result.verdict is Verdict.WRONG:
            text = result.kind or "wrong answer"
        elif result.verdict is Verdict.ERROR:
            text = _ERRORS.get(result.kind, result.kind)
        else:
            text = f"{'not run' if result.verdict is Verdict.SKIPPED else 'stopped'}, as {result.kind}"
        text += f" ({result.place})" if result.place else ""
        return text + (f"; {self.others} more like it" if self.others else "")

    @property
    def rows(self) -> list[tuple[str, str]]:
        """The details as (heading, text). A hidden case shown to a student has none."""
        detail, rows = self.result.detail, []
        if detail and self.result.verdict is not Verdict.NOT_STARTED:
            rows += [("call", call) for call in detail.calls]
            rows.append(("check", detail.check))
            if comparison := detail.comparison:
                rows += [("expected", comparison.expected), ("got", comparison.actual)]
                rows.append(("differs", comparison.difference))
            rows += [("your code", f"{place}\n    {place.code}") for place in detail.trace]
            rows += [
                ("error" if detail.trace else "message", detail.message),
                ("printed", detail.prints.rstrip()),
            ]
        return [(heading, text) for heading, text in (*rows, ("hint", self.result.hint)) if text]


class QuestionFeedback(NamedTuple):
    name: str
    title: str
    score: float
    max_score: float
    state: str
    """passed, failed, not started, marked by hand or no public tests."""
    tally: str
    mistakes: tuple[str, ...]
    failures: list[Failure]
    stops_at: Place | None
    """Where a question that is not started meets the stub's `raise`. It may lie below the student's code."""


def question_feedback(
    assignment: Assignment, result: Result, for_instructor: bool = False
) -> list[QuestionFeedback]:
    """Unless it is for an instructor, hidden cases keep only their allowed fields."""
    evaluation = (
        result.evaluation if for_instructor else result.evaluation and result.evaluation.for_student()
    )
    feedback = []
    for name, marks in result.questions.items():
        question = assignment.questions[name]
        cases = [case for case in evaluation.results if case.case.question == name] if evaluation else []
        failed = [case for case in cases if not case.passed]
        stops_at = None
        if question.manual:
            state = "marked by hand"
        elif not evaluation or (cases and all(_is_unwritten(case) for case in cases)):
            stops_at = cases[0].place if cases else None
            state, cases, failed = "not started", [], []
        else:
            state = "failed" if failed else "passed" if cases else "no public tests"
        mistakes = evaluation.mistakes.get(name, ()) if evaluation else ()
        feedback.append(
            QuestionFeedback(
                name,
                question.title,
                marks.score,
                marks.max_score,
                state,
                _tally(cases),
                mistakes,
                _grouped(failed, for_instructor),
                stops_at,
            )
        )
    return feedback


def points(score: float) -> str:
    return f"{round(score, 2):g}"


def _is_unwritten(result: CaseResult) -> bool:
    return result.verdict is Verdict.NOT_STARTED


def _tally(results: list[CaseResult]) -> str:
    groups = {
        kind: [r for r in results if r.case.hidden == (kind == "hidden")] for kind in ("public", "hidden")
    }
    return ", ".join(
        f"{kind} {sum(r.passed for r in group)}/{len(group)}" for kind, group in groups.items() if group
    )


def _grouped(failed: list[CaseResult], keep_all: bool) -> list[Failure]:
    """A wrong answer is told once per test, and an error once per line that it happens in."""
    groups: dict[object, list[CaseResult]] = {}
    for result in failed:
        test = result.case.label.split(" (case ")[0] if result.verdict is Verdict.WRONG else ""
        key = (
            result.case
            if keep_all
            else (result.case.hidden, test, result.verdict, result.kind, result.place, result.hint)
        )
        groups.setdefault(key, []).append(result)
    return [Failure(first, len(others)) for first, *others in groups.values()]
