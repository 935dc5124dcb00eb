"""Scores and feedback in a terminal."""

import os
import re
from pathlib import Path

import click

from grader.bootstrap import TYPED
from grader.course.config import SHEET, Assignment
from grader.reports.feedback import Failure, QuestionFeedback, points, question_feedback
from grader.results.scores import Result

_COLOURS = {"passed": "green", "done": "green", "failed": "red", "in progress": "yellow", "waiting": "yellow"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MAX_PRINTED_LINES = 30


def inert(text: object) -> str:
    """Text that cannot move the cursor or recolour the screen."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(text))


def say(text: object = "", colour: str | None = None, bold: bool = False, err: bool = False) -> None:
    click.secho(inert(text), fg=colour, bold=bold or None, err=err)


def near(path: Path) -> str:
    """A path as short as the working directory allows."""
    return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else str(path)


def command(verb: str, assignment: str = "", question: str = "") -> str:
    """A command as this user would type it."""
    if "MAKELEVEL" in os.environ:
        words = ["make", verb, assignment and f"A={assignment}", question and f"Q={question}"]
    else:
        option = "--question" * bool(question and verb == "grade")
        words = [os.environ.get(TYPED, "grader"), verb, assignment, option, question]
    return " ".join(filter(None, words))


def show_course(title: str, graded: list[tuple[Assignment, Result]]) -> None:
    say(title, bold=True)
    say()
    width = max((len(assignment.name) for assignment, _ in graded), default=0)
    unfinished: list[tuple[bool, int, Assignment]] = []
    for assignment, result in graded:
        states = {question.state for question in question_feedback(assignment, result)} - {
            "marked by hand",
            "no public tests",
        }
        state = (
            "done" if states <= {"passed"} else "not started" if states == {"not started"} else "in progress"
        )
        state = f"ungraded: {result.problem}" if result.score is None else state
        marks = "-" if result.score is None else points(result.score)
        say(
            f"  {assignment.name:<{width}}  {marks:>5} / {points(result.max_score):<4} {state}",
            _COLOURS.get(state),
        )
        if state != "done":
            unfinished.append((state == "not started", len(unfinished), assignment))
    say()
    results = [result for _, result in graded]
    _show_total(
        sum(r.score or 0 for r in results),
        sum(r.max_score for r in results),
        any(r.estimate for r in results),
    )
    if unfinished:
        is_new, _, assignment = min(unfinished)
        files = " and ".join(assignment.edited_files)
        start = (
            f"read {near(assignment.workspace / SHEET)}, fill in {files} beside it, and run"
            if is_new
            else "see what is left with"
        )
        say(f"Next: {start} `{command('grade', assignment.name)}`.")
    elif not graded:
        say("Next: add an assignment with `grader new NAME`.")


def show_assignment(
    assignment: Assignment, result: Result, for_instructor: bool = False, advise: bool = True
) -> None:
    say(assignment.title + (f" ({result.evaluation.answer})" if result.evaluation else ""), bold=True)
    if result.score is None:
        say(f"Not graded. {result.problem}", "red")
        return
    for note in result.evaluation.notes if result.evaluation else ():
        say(f"Note: {note}", "yellow")
    say()
    questions = question_feedback(assignment, result, for_instructor)
    width = max(len(question.name) for question in questions)
    for question in questions:
        earned = "-" if question.state == "marked by hand" and not question.score else points(question.score)
        marks = f"{earned:>5} / {points(question.max_score):<3}"
        tally = f" ({question.tally})" if question.failures else ""
        status = f"{question.status}{tally}" + f"; {question.measured}" * bool(question.measured)
        say(f"  {question.name:<{width}} {marks} {status}", _COLOURS.get(question.tone))
    for question in questions:
        if question.explanation:
            say()
            say(f"{question.name}: why", bold=True)
            say(click.wrap_text(question.explanation, 100, "  ", "  ", preserve_paragraphs=True))
    for question in questions:
        if question.failures:
            _show_failures(question, in_full=for_instructor or len(questions) == 1)
            if question.hints and not question.is_echo and not for_instructor:
                say(f"  For a hint: `{command('hint', assignment.name, question.name)}`.")
    say()
    _show_total(result.score, result.max_score, result.estimate)
    if advise:
        say(f"Next: {_next_step(assignment, questions)}")


def show_suspects(result: Result) -> None:
    for suspect in (result.evaluation and result.evaluation.suspects) or ():
        say()
        say(f"For `{suspect.question}`, look first at {suspect.place}:", "yellow", bold=True)
        say(f"    {suspect.place.code}")
        say(f"  {suspect.advice}")


def _show_total(score: float, max_score: float, estimate: bool) -> None:
    if estimate:
        say(f"Estimated score: {points(score)} / {points(max_score)}", bold=True)
        say("This counts the public tests. The real score comes from hidden tests on other inputs.")
    else:
        say(f"Score: {points(score)} / {points(max_score)}", bold=True)


def _show_failures(question: QuestionFeedback, in_full: bool) -> None:
    say()
    say(f"{question.name}: {question.title}" if question.title else question.name, bold=True)
    for heading, hint in question.named_mistakes:
        say(f"  {heading}: {hint}", "yellow", bold=True)
    for failure in question.failures if in_full or not question.is_echo else ():
        case = failure.result.case
        say(f"  {'hidden' if case.hidden else 'public'} test: {case.label}")
        say(f"    {failure.headline}; {failure.price}", "red")
        _show_rows(failure, in_full or failure is question.failures[0])
    for line in question.advice:
        say(f"  {line}", "yellow")


def _show_rows(failure: Failure, in_full: bool) -> None:
    for heading, text in failure.rows:
        if in_full or heading == "hint":
            lines = text.split("\n")
            if len(lines) > _MAX_PRINTED_LINES:
                half = _MAX_PRINTED_LINES // 2
                lines[half:-half] = [f"[{len(lines) - 2 * half} more lines]"]
            say(f"    {heading:<10}" + f"\n{'':14}".join(lines))


def _next_step(assignment: Assignment, questions: list[QuestionFeedback]) -> str:
    question = next((q for q in questions if q.state in ("failed", "not started")), None)
    question = question or next((q for q in questions if q.failures), None)
    if question is None and len(questions) < len(assignment.questions):
        return f"see the whole assignment with `{command('grade', assignment.name)}`."
    if question is None:
        hand_in = f"hand it in with `{command('submit', assignment.name)}`."
        unchecked = ", ".join(f"`{q.name}`" for q in questions if q.state == "marked by hand" and q.max_score)
        return f"make sure that you have answered {unchecked}, and {hand_in}" if unchecked else hand_in
    verb = "fix" if question.failures else "write"
    task = f"{verb} `{question.name}` (see {near(assignment.workspace / SHEET)})."
    if question.stops_at and "NotImplementedError" in question.stops_at.code:
        task += f"\nYour code must replace the `raise` in {question.stops_at}."
    if question.hints and not question.failures:
        return f"{task}\nFor a hint: `{command('hint', assignment.name, question.name)}`."
    return task
