"""Decisions from a spreadsheet: marks by hand, and extensions. One bad row refuses the whole file."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from grader.errors import GraderError
from grader.lms.gradesheets import lms_of, student_rows
from grader.lms.tables import Row, Table, read_table
from grader.lms.values import folded, group_spelling
from grader.results.gradebook.database import storable
from grader.results.gradebook.decisions import DecisionEditor
from grader.results.gradebook.records import Decision, DecisionKind
from grader.results.gradebook.rubrics import rescored

_SCORE = ("mark", "marks", "points", "score", "grade")
_COMMENT = ("comment", "comments", "feedback")
_UNTIL = ("until", "new deadline", "extended deadline", "extended to", "deadline", "due date", "due")
_DAYS = ("days", "extra days", "extension days")


class Conflict(NamedTuple):
    where: str
    proposed: Decision
    standing: Decision
    """What the gradebook has. It may be the undoing of a decision."""


class Sheet(NamedTuple):
    decisions: list[Decision]
    """Those that say something new. So a sheet read twice adds no history, and clears no flag."""
    conflicts: list[Conflict]
    unchanged: int
    notes: list[str]


def read_marks(
    editor: DecisionEditor, path: Path, question: str | None, reason: str, skip_unknown: bool
) -> Sheet:
    """A column for each question, or a row for each with the columns `question` and `mark`."""
    table = read_table(path)
    named = table.column("question")
    comment = table.column(*_COMMENT)
    notes: list[str] = []
    columns = _mark_columns(editor, table, question, notes) if named is None else {}
    score = None if named is None else table.require(*_SCORE)

    def decide(row: Row, reason: str) -> Iterator[Decision]:
        own = columns if named is None or score is None else {row[named]: score}
        if question and question not in own:
            return
        for name, column in own.items():
            if (mark := row.number(column)) is not None:
                yield editor.mark(name, mark, reason)
            if (
                (remark := table.column(*(f"{name} {word}" for word in _COMMENT))) is not None
                and name
                and row[remark]
            ):
                yield editor.comment(name, row[remark])
        if comment is not None and row[comment]:
            yield editor.comment(next(iter(own)) if len(own) == 1 else "", row[comment])

    return _read(editor, table, decide, reason, skip_unknown, notes)


def read_extensions(editor: DecisionEditor, path: Path, reason: str, skip_unknown: bool) -> Sheet:
    table = read_table(path)
    until, days, excused = table.column(*_UNTIL), table.column(*_DAYS), table.column("excused")
    assignment = table.column("assignment")
    if until is None and days is None and excused is None:
        raise GraderError(
            f"{path} needs a column 'until', 'days' or 'excused'. It has: {table.listed_headers}."
        )
    ours = {folded(editor.assignment.name), folded(editor.assignment.title), ""}
    foreign = (
        set()
        if assignment is None
        else {row[assignment] for row in table.rows if folded(row[assignment]) not in ours}
    )

    def decide(row: Row, reason: str) -> Iterator[Decision]:
        if assignment is not None and row[assignment] in foreign:
            return
        time = None if until is None else row.time(until)
        count = None if days is None else row.number(days)
        if time or count:
            yield editor.extension(time, count or None, reason)
        if excused is not None and _is_yes(row[excused]):
            yield Decision(kind=DecisionKind.EXCUSE, reason=reason)

    notes = [
        f"The rows on {name!r} were left out: this is {editor.assignment.name}." for name in sorted(foreign)
    ]
    return _read(editor, table, decide, reason, skip_unknown, notes)


def _mark_columns(
    editor: DecisionEditor, table: Table, question: str | None, notes: list[str]
) -> dict[str, int]:
    """Unless asked for, never a tested question's: a filled-in export would freeze every score."""
    assignment = editor.assignment
    found = {
        name: column
        for name, each in assignment.questions.items()
        if (column := table.column(name, each.title or name)) is not None
    }
    if question:
        assignment.question(question)
    wanted = [question] if question else assignment.manual_questions
    if not wanted:
        raise GraderError(
            f"{assignment.name} has no question with `manual = true`. Name one with --question."
        )
    columns = {name: found[name] for name in wanted if name in found}
    # Beside the column of another question, `score` is a total.
    if not found and len(wanted) == 1 and (column := table.column(*_SCORE)) is not None:
        columns = {wanted[0]: column}
    if not columns:
        table.require(wanted[0])
    if ignored := [name for name in found if name not in columns]:
        notes.append(f"Not read: {', '.join(ignored)}. To take marks from such a column, use --question.")
    return columns


def _is_yes(cell: str) -> bool:
    if folded(cell) not in ("yes", "y", "true", "x", "1", "no", "n", "false", "0", ""):
        raise GraderError(f"under 'excused', write yes or no, not {cell!r}.")
    return folded(cell) in ("yes", "y", "true", "x", "1")


def _read(
    editor: DecisionEditor,
    table: Table,
    decide: Callable[[Row, str], Iterator[Decision]],
    reason: str,
    skip_unknown: bool,
    notes: list[str],
) -> Sheet:
    why, who = table.column("reason"), table.column("student")
    found: dict[tuple[str, DecisionKind, str], tuple[Decision, Row]] = {}
    for row in student_rows(table, lms_of(table)):
        try:
            decisions = list(
                decide(row, (why is not None and row[why]) or reason or f"From {table.path.name}")
            )
        except GraderError as error:
            raise error if str(error).startswith(str(table.path)) else row.error(str(error)) from None
        if not decisions:
            continue
        try:
            is_group = (
                who is not None
                and row[who] not in editor.records.hand_ins
                and group_spelling(row[who]) in editor.groups
            )
            students = (
                editor.find(row[who]) if who is not None and is_group else [editor.roster.named_in(row).id]
            )
        except GraderError as error:
            if not skip_unknown:
                raise GraderError(
                    f"{error} Nothing was recorded. --skip-unknown leaves out such rows."
                ) from None
            notes.append(f"Left out: {error}")
            continue
        for decision in editor.about(students, *decisions):
            earlier, line = found.setdefault(
                (decision.student, decision.kind, decision.topic), (decision, row)
            )
            if _gist(earlier) != _gist(decision):
                raise row.error(f"{decision.student} has another {decision.kind} on line {line.line}.")
    return _compared(editor, table, list(found.values()), notes)


def _compared(
    editor: DecisionEditor, table: Table, found: list[tuple[Decision, Row]], notes: list[str]
) -> Sheet:
    """A sheet may add decisions, and correct those that it made itself. It reverses no others."""
    history = defaultdict(list)
    for old in editor.records.decisions:
        question = editor.assignment.questions.get(old.topic)
        history[old.student, old.kind, old.topic].append(rescored(old, question) if question else old)
    path = storable(str(table.path.resolve()))
    news, conflicts = [], []
    for decision, row in found:
        new, earlier = replace(decision, sheet=path), history[decision.student, decision.kind, decision.topic]
        if earlier and _gist(earlier[-1]) == _gist(new):
            continue
        if earlier and _reverses(new, earlier):
            conflicts.append(Conflict(row.where, new, earlier[-1]))
        else:
            news.append(new)
    return Sheet(news, conflicts, len(found) - len(news) - len(conflicts), notes)


def _reverses(new: Decision, earlier: list[Decision]) -> bool:
    # The same cell gives another mark once the question's points have changed, but it is no correction.
    same_cell = [_gist(replace(old, out_of=new.out_of)) == _gist(new) for old in earlier]
    if earlier[-1].withdrawn:
        return any(same_cell)
    return earlier[-1].sheet != new.sheet or same_cell[-1]


def _gist(decision: Decision) -> Decision:
    return replace(decision, reason="", rubric=None, submission=None, sheet="", at=None, by="")
