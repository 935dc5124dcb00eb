"""The commands that a student runs."""

import functools
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from grader.cli.options import ANY_PATH, FILE, json_option, seeded, unconfined_option
from grader.cli.update import catch_up, update

if TYPE_CHECKING:
    from grader.course.config import Assignment, Course


@click.command()
@click.argument("assignment", required=False)
@click.option("--question", "-q", help="Grade this question alone, with all its feedback.")
@click.option(
    "--submission", type=ANY_PATH, help="Grade this file or folder, confined, instead of your own work."
)
@click.option("--html", "html_file", type=FILE, help="Write the feedback as a page, with plots.")
@click.option("--details", is_flag=True, help="For instructors: show every failure in full, hidden ones too.")
@click.option("--pytest-json", type=FILE, help="For instructors: write pytest-json-report's raw results.")
@json_option
@unconfined_option
def grade(
    assignment: str | None,
    question: str | None,
    submission: Path | None,
    html_file: Path | None,
    details: bool,
    pytest_json: Path | None,
    json_file: Path | None,
    unconfined: bool,
) -> None:
    """Grade your work: every assignment, or one in detail."""
    from grader.course.config import find_course
    from grader.reports import terminal
    from grader.reports.json_results import pytest_report, write_json
    from grader.workers import workspace

    course = find_course()
    catch_up(course)
    if assignment is None and not any((question, submission, html_file, details, pytest_json)):
        graded = workspace.grade_all(course, searches=json_file is not None)
        terminal.show_course(course.title, graded)
        results = [result for _, result in graded]
    else:
        chosen = (
            course.assignment(assignment) if assignment else workspace.implied_assignment(course, submission)
        )
        chosen = seeded(course, chosen.name) if submission else chosen
        show = functools.partial(
            terminal.show_assignment, chosen, for_instructor=details, advise=submission is None
        )
        with pytest_report(pytest_json) as report:
            result = workspace.grade_one(chosen, question, submission, unconfined, report, on_score=show)
        terminal.show_suspects(result)
        results = [result]
        if html_file:
            from grader.reports.pages import feedback_page
            from grader.saving import save

            save(html_file, feedback_page(chosen, result, details).encode())
            terminal.say(f"Feedback page: {html_file}")
    if json_file:
        write_json(results, json_file)


@click.command()
@click.argument("assignment", required=False)
def watch(assignment: str | None) -> None:
    """Grade again each time you save."""
    from grader.cli.watching import watch_saves
    from grader.course.config import find_course

    catch_up(course := find_course())
    watch_saves(course, assignment)


@click.command()
@click.argument("assignment", required=False)
@click.argument("question", required=False)
def hint(assignment: str | None, question: str | None) -> None:
    """Show the next hint for a question, by default the one that you are on."""
    from grader.course.config import find_course
    from grader.course.hints import reveal_hint
    from grader.reports.feedback import question_feedback
    from grader.reports.terminal import say
    from grader.workers import workspace

    course = find_course()
    catch_up(course)
    chosen, question = _named_or_current(course, assignment, question)
    if question is None:
        feedback = question_feedback(chosen, workspace.grade_one(chosen))
        question = next((q.name for q in feedback if q.state in ("failed", "not started")), None)
    if question is None:
        say(f"No question of {chosen.name} is failing. Name one to see its hints.")
        return
    shown, total = reveal_hint(chosen, question), len(chosen.question(question).hints)
    say(f"{chosen.name}, {question}", bold=True)
    for number, text in enumerate(shown, 1):
        say(f"  Hint {number} of {total}: {text}", bold=number == len(shown))
    say("Ask again for the next." if len(shown) < total else f"There are no{' more' * bool(total)} hints.")


@click.command()
@click.argument("assignment", required=False)
@click.argument("question", required=False)
def show(assignment: str | None, question: str | None) -> None:
    """Watch your code act: run one question's demo, or all."""
    from grader.cli.show import show_demos
    from grader.course.config import find_course

    catch_up(course := find_course())
    sys.exit(not show_demos(*_named_or_current(course, assignment, question)))


@click.command()
@click.argument("assignment", required=False)
@click.option("--out", type=FILE, help="Where to write the zip.  [default: ASSIGNMENT-submission.zip]")
def submit(assignment: str | None, out: Path | None) -> None:
    """Check your work, and pack the files to upload."""
    from grader.course.config import find_course
    from grader.reports import terminal
    from grader.submissions import packing
    from grader.workers import workspace

    course = find_course()
    catch_up(course)
    chosen = course.assignment(assignment) if assignment else workspace.current(course)
    files = packing.files_to_upload(chosen)
    result = workspace.grade_files(chosen, files)
    terminal.show_assignment(chosen, result, advise=False)
    out = out or course.root / workspace.zip_name(chosen)
    packing.write_zip(files, out)
    manual = chosen.manual_questions
    tested = [marks for name, marks in result.questions.items() if name not in manual]
    if result.score is None or any(marks.score < marks.max_score for marks in tested):
        terminal.say("Not every question has full marks. You can hand this in all the same.", "yellow")
    if manual:
        terminal.say(f"Marked by hand, from what you upload: {', '.join(manual)}.")
    if left := packing.left_out(chosen, files):
        terminal.say(f"Left out, as your answer does not name them: {', '.join(left)}.", "yellow")
    terminal.say(f"Upload {terminal.near(out)}. It holds {', '.join(files)}.", bold=True)


def _named_or_current(
    course: "Course", assignment: str | None, question: str | None
) -> tuple["Assignment", str | None]:
    from grader.workers import workspace

    is_unknown = assignment and not question and assignment not in course.names()
    if is_unknown and assignment in workspace.current(course).questions:  # as from `make hint Q=ID`
        assignment, question = None, assignment
    return course.assignment(assignment) if assignment else workspace.current(course), question


COMMANDS = (grade, watch, hint, show, submit, update)
