"""Gradescope's results.json. Whatever comes from a hidden test goes in an entry of its own."""

import json
from collections.abc import Iterator, Sequence
from textwrap import indent

from grader.course.config import Assignment
from grader.reports.feedback import Failure, QuestionFeedback, question_feedback
from grader.reports.terminal import inert
from grader.results.measures import means
from grader.results.scores import Result

_MAX_TEXT = 20_000
_ORDERS = {"lowest": "asc", "highest": "desc"}
_PLAIN = dict.fromkeys(("output_format", "test_output_format", "test_name_format"), "text")


def graded(assignment: Assignment, result: Result, hidden_visibility: str) -> bytes:
    assert result.evaluation
    cases = [outcome.case for outcome in result.evaluation.results]
    tests = []
    for number, question in enumerate(question_feedback(assignment, result), 1):
        kinds = sorted({case.hidden for case in cases if case.question == question.name})
        for hidden in kinds:
            failed = [
                outcome
                for outcome in result.evaluation.results
                if (outcome.case.question, outcome.case.hidden, outcome.passed)
                == (question.name, hidden, False)
            ]
            count = sum((case.question, case.hidden) == (question.name, hidden) for case in cases)
            gives_points = hidden == kinds[-1]
            lines = [f"Passed {count - len(failed)} of {count}."]
            lines += _explanation(question, hidden, gives_points) if failed else []
            if gives_points:  # so they are hidden for as long as the score is
                lines += filter(None, (question.measured, question.explanation))
            if not gives_points:
                lines.append("\nThe points for this question come from hidden tests on other inputs.")
            entry: dict[str, object] = {
                "name": f"{question.title or question.name}: {'hidden' if hidden else 'public'} tests",
                "number": f"{number}.{1 + hidden}",
                "status": "failed" if failed else "passed",
                "output": _text("\n".join(lines)),
                "tags": [question.name],
                "visibility": hidden_visibility if hidden else "visible",
            }
            points = {"score": question.score, "max_score": question.max_score} if gives_points else {}
            tests.append(entry | points)
    notes = (f"Note: {note}" for note in result.evaluation.notes)
    output = "\n".join((f"{assignment.title}: {result.evaluation.answer} was graded.", *notes))
    return _encode(
        result.score or 0, output, tests, result.status, result.evaluation.flags, _leaderboard(result)
    )


def not_graded(status: str, explanation: str) -> bytes:
    """Gradescope has no way to leave a score open, so the zero says what it stands for."""
    text = f"This submission was not graded, and its score of 0 is no verdict on it.\n{explanation}"
    return _encode(0, text, [{"name": "Not graded", "status": "failed", "output": _text(text)}], status)


def _leaderboard(result: Result) -> list[dict[str, object]]:
    return [
        {"name": f"{name} ({unit})" if unit else name, "value": value, "order": _ORDERS[best]}
        for name, value, best, unit in means(result.evaluation.results if result.evaluation else ())
        if value is not None
    ]


def _explanation(question: QuestionFeedback, hidden: bool, gives_points: bool) -> Iterator[str]:
    if gives_points:  # a mistake is recognised by the outputs on all of a question's tests
        yield from (f"{heading}: {hint}" for heading, hint in question.named_mistakes)
        yield from question.advice if hidden or not question.cause else ()  # it may rest on hidden tests
    if question.state == "not started":
        yield "This part is not written yet."
    yield from (_describe(f) for f in question.failures if f.result.case.hidden == hidden)


def _describe(failure: Failure) -> str:
    rows = (f"{heading}: {indent(text, '    ').lstrip()}" for heading, text in failure.rows)
    return f"\n{failure.result.case.label}\n" + indent("\n".join((failure.headline, *rows)), "  ")


def _text(text: str) -> str:
    text = inert(text).encode(errors="replace").decode()
    return text if len(text) <= _MAX_TEXT else f"{text[:_MAX_TEXT]}\n[the rest is left out]"


def _encode(
    score: float,
    output: str,
    tests: list[dict[str, object]],
    status: str,
    flags: tuple[str, ...] = (),
    leaderboard: Sequence[dict[str, object]] = (),
) -> bytes:
    results = {
        "score": score,
        "output": _text(output),
        "visibility": "visible",
        "stdout_visibility": "hidden",
        "extra_data": {"status": status} | ({"flags": flags} if flags else {}),
        "tests": tests,
    } | ({"leaderboard": leaderboard} if leaderboard else {})
    return json.dumps(results | _PLAIN, indent=1, allow_nan=False).encode()
