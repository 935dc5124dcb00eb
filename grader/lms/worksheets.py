"""Moodle's grading worksheet. Its headers are translated, but its columns come in one order:

    identifier, [name, further ids], status, [opens, due, closes], [group], [marker],
    grade, maximum or scale, [workflow state], grade can be changed,
    time handed in, [online text], time graded, [feedback]

Those in brackets depend on the assignment's settings. The source is Moodle's `mod/assign/gradingtable.php`.
"""

import functools
import re
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from grader.errors import GraderError
from grader.lms.tables import Row, Table

PARTICIPANT = re.compile(r"([^\W\d]\D*)(\d+)")
_ENGLISH = (
    "Full name", "Email address", "Status", "Due date", "Group", "Grade", "Maximum grade",
    "Grade can be changed", "Last modified (submission)",
)  # fmt: skip
_NO_TIME = "-"
_NUMBER = re.compile(r"\d[\d.,]*")
_STATES = 4
"""No submission, draft, submitted and reopened."""
_DRAFT = re.compile(r"draft|.*[(（].*[)）]", re.IGNORECASE)
"""In each language, "Draft (not submitted)" is the one state with brackets."""


class Worksheet(NamedTuple):
    """Where its columns are."""

    identifier: int
    name: int | None
    email: int | None
    status: int | None
    due: int | None
    group: int | None
    grade: int | None
    maximum: int | None
    changeable: int | None
    handed_in: int | None


class Standing(NamedTuple):
    """What a row says of its hand-in, as the fields of `Person` with the same names."""

    handed_in: datetime | None
    draft: str
    extension: str


@functools.lru_cache(maxsize=4)
def worksheet_of(table: Table) -> Worksheet | None:
    """English headers are believed, since with them columns may have been moved or deleted."""
    identifier = table.column("Identifier")
    matches = [PARTICIPANT.fullmatch(row[identifier or 0]) for row in table.rows]
    words = {match[1].strip().casefold() if match else "" for match in matches}
    if identifier is not None and (words <= {"participant"} or table.column("Maximum grade") is not None):
        return Worksheet(identifier, *map(table.column, _ENGLISH))
    if len(words) != 1 or "" in words:
        return None
    return _by_structure([[row[index] for row in table.rows] for index in range(len(table.headers))])


def standings(table: Table, sheet: Worksheet) -> dict[int, Standing]:
    """By line."""

    def cell(row: Row, column: int | None) -> str:
        return "" if column is None else row[column]

    times = {row.line: _time(row, sheet.handed_in) for row in table.rows}
    states = {row.line: _state(cell(row, sheet.status)) for row in table.rows if times[row.line]}
    unusual = _rare(state for state in states.values() if not _DRAFT.fullmatch(state))
    other_dates = _rare(cell(row, sheet.due) for row in table.rows)
    found = {}
    for row in table.rows:
        state, due = states.get(row.line, ""), cell(row, sheet.due)
        # The one remark after the state that holds a time is "Extension granted until: ...".
        granted = [remark for remark in cell(row, sheet.status).split(" - ")[1:] if _is_time(remark)]
        found[row.line] = Standing(
            times[row.line],
            state if _DRAFT.fullmatch(state) or state in unusual else "",
            granted[0].strip("- ") if granted else due if due in other_dates else "",
        )
    return found


def locked_rows(table: Table, sheet: Worksheet) -> list[Row]:
    """In another language than English, "No" is taken to be the rarer of the two words."""
    if (column := sheet.changeable) is None:
        return []
    words = [row[column] for row in table.rows]
    no = {"No"} if {"Yes", "No"} & set(words) else _rare(words)
    return [row for row in table.rows if row[column] in no]


def _rare(values: Iterable[str]) -> set[str]:
    """Those that come less often than the commonest."""
    counts = Counter(values)
    most = max(counts.values(), default=0)
    return {value for value, count in counts.items() if count < most}


def _by_structure(columns: list[list[str]]) -> Worksheet | None:
    """The grade's columns are found from the two times that follow them, and the rest from the grade."""
    timed = [index for index, cells in enumerate(columns) if _holds_times(cells)]
    for handed_in in reversed(timed[:-1]):
        for maximum in (handed_in - 2, handed_in - 3):
            if maximum >= 3 and _is_maximum(columns[maximum]) and len(set(columns[handed_in - 1])) <= 2:
                return _laid_out(columns, maximum, handed_in)
    return None


def _laid_out(columns: list[list[str]], maximum: int, handed_in: int) -> Worksheet | None:
    grade, times = maximum - 1, columns[handed_in]
    has_workflow = maximum == handed_in - 3  # without one there is no marker
    worded = [i for i in range(1, grade) if any(cell and not _is_date(cell) for cell in columns[i])]

    def after(index: int) -> list[int]:
        return worded[worded.index(index) + 1 :]

    def share_times(index: int) -> bool:
        """The members of a group have one hand-in, and so one time."""
        return len(set(zip(columns[index], times, strict=True))) == len(set(columns[index]))

    def doubts(index: int) -> tuple[bool, ...]:
        """A few departments, names or groups can pass for states too. These tell them apart, in turn."""
        cells = columns[index]
        with_work = {_state(cell) for cell, time in zip(cells, times, strict=True) if time != _NO_TIME}
        without_work = {_state(cell) for cell, time in zip(cells, times, strict=True) if time == _NO_TIME}
        are_names = index == 1 and len(set(cells)) == len(cells) and not any(" - " in c for c in cells)
        return bool(with_work & without_work), are_names, not all(map(share_times, after(index)[:1]))

    candidates = [i for i in worded[-2 - has_workflow :] if _holds_states(columns[i])]
    if not candidates:
        return None
    status = min(candidates, key=doubts)
    group = next(iter(after(status)), None)
    if group and has_workflow and not after(group) and not (all(columns[group]) and share_times(group)):
        group = None  # it is the marker
    emails = (i for i in reversed(range(2, status)) if any("@" in cell for cell in columns[i]))
    return Worksheet(
        identifier=0,
        name=1 if status > 1 else None,
        email=next(emails, None),
        status=status,
        due=status + 2 if min([*after(status), grade]) > status + 3 else None,
        group=group,
        grade=grade,
        maximum=maximum if _NUMBER.fullmatch(columns[maximum][0]) else None,
        changeable=handed_in - 1,
        handed_in=handed_in,
    )


def _is_time(text: str) -> bool:
    return bool(re.search(r"\d[:.h]\d\d", text)) and len(re.findall(r"\d+", text)) >= 4


def _is_date(cell: str) -> bool:
    """A status may hold a time too, in a remark."""
    return _is_time(cell) and " - " not in cell and "@" not in cell


def _holds_times(cells: list[str]) -> bool:
    """Most cells suffice, so that a damaged one is reported, and does not hide the column."""
    return 2 * sum(cell == _NO_TIME or _is_time(cell) for cell in cells) >= len(cells)


def _is_maximum(cells: list[str]) -> bool:
    """The same number in each row, or the same scale, a grade to a line."""
    return len(set(cells)) == 1 and bool(_NUMBER.fullmatch(cells[0]) or "\n" in cells[0])


def _holds_states(cells: list[str]) -> bool:
    states = set(map(_state, cells))
    return len(states) <= _STATES and all(state and not re.search(r"[\d@]", state) for state in states)


def _state(status: str) -> str:
    """Without the remarks that follow it, such as "3 days late"."""
    return status.partition(" - ")[0].strip()


def _time(row: Row, column: int | None) -> datetime | None:
    if column is None or row[column] == _NO_TIME:
        return None
    try:
        time = row.time(column)
    except GraderError as error:
        raise GraderError(f"{error} Or export the worksheet again, with Moodle set to English.") from None
    return time if isinstance(time, datetime) else None
