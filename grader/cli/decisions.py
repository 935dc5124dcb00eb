"""The commands that record an instructor's decisions in the gradebook."""

import contextlib
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import click

from grader.cli.options import FILE

if TYPE_CHECKING:
    from grader.results.gradebook import Decision
    from grader.results.gradebook.decisions import DecisionEditor
    from grader.results.gradebook.sheets import Sheet

_MAX_LISTED = 20


def _not_blank(context: click.Context, parameter: click.Parameter, text: str) -> str:
    if not text.strip():
        raise click.BadParameter("say why, for whoever reads the history.")
    return text.strip()


def _time(context: click.Context, parameter: click.Parameter, text: str | None) -> date | None:
    from grader.lms.times import parse_time

    try:
        return None if text is None else parse_time(text, None)
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from None


assignment_argument = click.argument("assignment")
student_argument = click.argument("student")
reason_option = click.option(
    "--reason", required=True, callback=_not_blank, help="Kept in the history. Students do not see it."
)
undo_option = click.option("--undo", is_flag=True, help="Take such a decision back.")
sheet_reason_option = click.option("--reason", default="", help="For rows that have no reason of their own.")
skip_option = click.option(
    "--skip-unknown", is_flag=True, help="List rows that match no one student, and go on."
)
overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Let the file replace decisions that were made elsewhere."
)


@click.command()
@assignment_argument
@student_argument
@click.argument("question")
@click.argument("score", type=float, required=False)
@reason_option
@click.option("--comment", "text", help="Shown to the student.")
@undo_option
def override(
    assignment: str,
    student: str,
    question: str,
    score: float | None,
    reason: str,
    text: str | None,
    undo: bool,
) -> None:
    """Mark one question by hand. The mark outlives regrades.

    STUDENT is any of their ids, their name, or the name of a group.
    """
    from grader.results.gradebook import DecisionKind

    _either("SCORE", score, undo)
    with editor_of(assignment) as editor:
        students = editor.find(student)
        if score is None:
            decisions = editor.withdrawals(students, DecisionKind.MARK, question, reason)
        else:
            decisions = editor.about(students, editor.mark(question, score, reason))
        _record(editor, decisions + (editor.about(students, editor.comment(question, text)) if text else []))


@click.command()
@assignment_argument
@student_argument
@click.argument("text", required=False)
@click.option("--question", "-q", default="", help="Comment on this question, not on the whole.")
@undo_option
def comment(assignment: str, student: str, text: str | None, question: str, undo: bool) -> None:
    """Add a comment to a student's feedback, in place of any earlier one."""
    _either("TEXT", text or None, undo)
    with editor_of(assignment) as editor:
        _decide(editor, student, editor.comment(question, text or ""), undo)


@click.command()
@assignment_argument
@click.argument("file", type=FILE)
@click.option("--question", "-q", help="Read this question alone. It may be one that has tests.")
@sheet_reason_option
@skip_option
@overwrite_option
def marks(
    assignment: str, file: Path, question: str | None, reason: str, skip_unknown: bool, overwrite: bool
) -> None:
    """Take marks by hand from a spreadsheet.

    FILE has a column for the student, one for each question marked by hand, and optionally `comment`.
    """
    from grader.results.gradebook.sheets import read_marks

    with editor_of(assignment) as editor:
        editor.records.book.add_class_files(file)
        _record_sheet(editor, read_marks(editor, file, question, reason, skip_unknown), overwrite)


@click.command()
@assignment_argument
@click.argument("test")
@reason_option
@undo_option
def drop(assignment: str, test: str, reason: str, undo: bool) -> None:
    """Leave a test out of everyone's score, without a rerun.

    TEST is a function, as in test_hidden.py::test_decay, or one case of it, as in 'test_decay[0.1]'.
    """
    with editor_of(assignment) as editor:
        _record(editor, editor.drops(test, reason, undo))


@click.command()
@assignment_argument
@student_argument
@click.option("--until", callback=_time, help="The new deadline, such as 2027-02-12 or '2027-02-12 17:00'.")
@click.option("--days", type=float, help="Or so many days more.")
@reason_option
@undo_option
def extend(
    assignment: str, student: str, until: date | None, days: float | None, reason: str, undo: bool
) -> None:
    """Give a student or a group a later deadline."""
    from grader.results.gradebook import Decision, DecisionKind

    _either("--until, --days", until or days, undo)
    with editor_of(assignment, early=True) as editor:
        decision = (
            Decision(kind=DecisionKind.EXTENSION, reason=reason)
            if undo
            else editor.extension(until, days, reason)
        )
        _decide(editor, student, decision, undo)


@click.command()
@assignment_argument
@click.argument("file", type=FILE)
@sheet_reason_option
@skip_option
@overwrite_option
def extensions(assignment: str, file: Path, reason: str, skip_unknown: bool, overwrite: bool) -> None:
    """Take extensions from a spreadsheet.

    FILE has a column for the student, and one or more of `until`, `days` and `excused`.
    """
    from grader.results.gradebook.sheets import read_extensions

    with editor_of(assignment, early=True) as editor:
        editor.records.book.add_class_files(file)
        _record_sheet(editor, read_extensions(editor, file, reason, skip_unknown), overwrite)


@click.command("handed-in")
@assignment_argument
@student_argument
@click.argument("time", callback=_time, required=False)
@reason_option
@undo_option
def handed_in(assignment: str, student: str, time: date | None, reason: str, undo: bool) -> None:
    """Say when work came in, where the download does not."""
    from grader.results.gradebook import Decision, DecisionKind

    _either("TIME", time, undo)
    with editor_of(assignment) as editor:
        local = editor.records.calendar.local(time) if time else None
        _decide(editor, student, Decision(kind=DecisionKind.HANDED_IN, time=local, reason=reason), undo)


@click.command()
@assignment_argument
@student_argument
@reason_option
@undo_option
def excuse(assignment: str, student: str, reason: str, undo: bool) -> None:
    """Excuse a student: the assignment does not count for them."""
    from grader.results.gradebook import Decision, DecisionKind

    with editor_of(assignment, early=True) as editor:
        _decide(editor, student, Decision(kind=DecisionKind.EXCUSE, reason=reason), undo)


@click.command()
@assignment_argument
@student_argument
@reason_option
@undo_option
def remove(assignment: str, student: str, reason: str, undo: bool) -> None:
    """Leave a row that is no student's out of reports and exports."""
    from grader.results.gradebook import Decision, DecisionKind

    with editor_of(assignment) as editor:
        if undo:
            students = [student] if student in editor.records.hand_ins else editor.find(student)
            _record(editor, editor.withdrawals(students, DecisionKind.REMOVAL, "", reason))
        else:
            _record(
                editor, editor.about(editor.find(student), Decision(kind=DecisionKind.REMOVAL, reason=reason))
            )


@click.command()
@click.argument("old")
@click.argument("new")
def rename(old: str, new: str) -> None:
    """Move an assignment's grades to its folder's new name."""
    from grader.course.config import find_course
    from grader.reports.terminal import say
    from grader.results.gradebook import Gradebook
    from grader.results.gradebook.renaming import rename_assignment

    course = find_course()
    chosen = course.assignment(new)
    with Gradebook(course) as book:
        rename_assignment(book, Path(old).name, chosen)
    say(f"The grades of {old} are now those of {chosen.name}. Run: grader batch {chosen.name}", bold=True)


@contextlib.contextmanager
def editor_of(assignment: str, early: bool = False) -> Iterator["DecisionEditor"]:
    """An `early` decision may come before the first batch."""
    from grader.course.config import find_course
    from grader.results.gradebook.book import Gradebook
    from grader.results.gradebook.decisions import DecisionEditor
    from grader.results.gradebook.early_editor import EarlyEditor
    from grader.results.gradebook.grades import AssignmentRecords

    course = find_course()
    chosen = course.assignment(assignment)
    with Gradebook(course, create=early and not course.is_handout) as book:
        records = AssignmentRecords(book, chosen, may_be_empty=early)
        yield EarlyEditor(records) if early else DecisionEditor(records)


def _either(name: str, value: object, undo: bool) -> None:
    if (value is None) != undo:
        raise click.UsageError(f"Give one of {name} or --undo.")


def _decide(editor: "DecisionEditor", student: str, decision: "Decision", undo: bool) -> None:
    students = editor.find(student)
    if undo:
        _record(editor, editor.withdrawals(students, decision.kind, decision.topic, decision.reason))
    else:
        _record(editor, editor.about(students, decision))


def _record(editor: "DecisionEditor", decisions: list["Decision"]) -> None:
    from grader.reports.appeal import describe
    from grader.reports.class_summary import show_moves
    from grader.reports.terminal import say

    moves = editor.record(decisions)
    for decision in decisions[:_MAX_LISTED]:
        say(f"{decision.student or 'Everyone'}: {describe(decision, editor.records.calendar)}")
    if decisions[_MAX_LISTED:]:
        say(f"... and {len(decisions) - _MAX_LISTED} more.")
    show_moves(moves)
    if not moves:
        say(
            "No score moved." if editor.records.hand_ins else "The first batch will match it to the students."
        )


def _record_sheet(editor: "DecisionEditor", sheet: "Sheet", overwrite: bool) -> None:
    from grader.reports.appeal import describe
    from grader.reports.terminal import say

    decisions = sheet.decisions + [conflict.proposed for conflict in sheet.conflicts if overwrite]
    _record(editor, decisions)
    for note in sheet.notes:
        say(note, "yellow")
    if sheet.conflicts:
        outcome = "Overwritten" if overwrite else "Not recorded, as they conflict with the gradebook"
        say(f"{outcome} ({len(sheet.conflicts)}):", "yellow")
        for where, proposed, standing in sheet.conflicts:
            new, old = (describe(each, editor.records.calendar) for each in (proposed, standing))
            say(f"  {where}: {proposed.student}\n    the file:      {new}\n    the gradebook: {old}")
        if not overwrite:
            say("To take the file's, add --overwrite.")
    say(f"Recorded {len(decisions)}. Already there: {sheet.unchanged}.", bold=True)


COMMANDS = (override, comment, marks, drop, extend, extensions, handed_in, excuse, remove, rename)
