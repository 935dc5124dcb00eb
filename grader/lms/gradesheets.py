"""An LMS's own export of its grades: whose it is, which rows are students, and which columns are grades."""

import re
from typing import NamedTuple

from grader.lms.handins import Lms
from grader.lms.tables import Row, Table
from grader.lms.values import folded, parse_number

PARTICIPANT = re.compile(r"([^\W\d]\D*)(\d+)")
_CANVAS = re.compile(r"(.*) \(\d+\)")
_BRIGHTSPACE = re.compile(r"(.*) Points Grade(?: <.*?(?:Max ?Points: ?([\d.,]+).*)?>)?", re.IGNORECASE)
_BLACKBOARD = re.compile(r"(.*?) ?\[[^\[\]:]+: (\D*)([\d.,]+)[^\[\]]*\] ?\| ?\d+")


class GradeColumn(NamedTuple):
    position: int
    title: str
    """Empty in Moodle's worksheet, which is about one assignment and does not name it."""
    maximum: float | None


def lms_of(table: Table) -> Lms:
    keys = [folded(header) for header in table.headers if header]
    if "endoflineindicator" in keys or any(map(_BRIGHTSPACE.fullmatch, table.headers)):
        return Lms.BRIGHTSPACE
    if any(map(_BLACKBOARD.fullmatch, table.headers)):
        return Lms.BLACKBOARD
    if {"id", "section"} <= set(keys) and _looks_like_canvas(table):
        return Lms.CANVAS
    return Lms.PLAIN if _moodle_columns(table) is None else Lms.MOODLE


def student_rows(table: Table, lms: Lms) -> list[Row]:
    if lms is not Lms.CANVAS:
        return table.rows
    ids = table.require("ID")
    return [row for row in table.rows if row[ids] and "Student, Test" not in row.cells]


def grade_columns(table: Table, lms: Lms) -> list[GradeColumn]:
    """The columns that take points. Those that the LMS computes are not among them."""
    if lms is Lms.MOODLE:
        grade, maximum = _moodle_columns(table) or (0, 0)
        return [GradeColumn(grade, "", table.rows[0].number(maximum) if table.rows else None)]
    possible = _points_possible(table)
    columns = []
    for index, header in enumerate(table.headers):
        if lms is Lms.CANVAS and (match := _CANVAS.fullmatch(header)):
            if not (possible and "read only" in possible[index]):
                columns.append(GradeColumn(index, match[1], possible.number(index) if possible else None))
        elif lms is Lms.BRIGHTSPACE and (match := _BRIGHTSPACE.fullmatch(header)):
            columns.append(GradeColumn(index, match[1], _maximum(match[2] or "")))
        elif lms is Lms.BLACKBOARD and (match := _BLACKBOARD.fullmatch(header)) and not match[2]:
            columns.append(GradeColumn(index, match[1], _maximum(match[3])))
    return columns


def _maximum(text: str) -> float | None:
    """A maximum has at most two decimals, so 1,000 is a thousand."""
    try:
        return parse_number(re.sub(r"[.,](?=\d{3}([.,]\d\d?)?$)", "", text))
    except ValueError:
        return None


def _points_possible(table: Table) -> Row | None:
    return next((row for row in table.rows[:3] if "pointspossible" in map(folded, row.cells)), None)


def _looks_like_canvas(table: Table) -> bool:
    return (
        _points_possible(table) is not None
        or table.column("SIS Login ID") is not None
        or any(map(_CANVAS.fullmatch, table.headers))
    )


def _moodle_columns(table: Table) -> tuple[int, int] | None:
    """The grade's column and the maximum's. In another language, the maximum is known by being constant."""
    named = table.column("Identifier"), table.column("Grade"), table.column("Maximum grade")
    if named[0] is not None and named[1] is not None and named[2] is not None:
        return named[1], named[2]
    words = {match[1] if (match := PARTICIPANT.fullmatch(row[0])) else "" for row in table.rows}
    if len(words) != 1 or len(words.pop()) < 5 or len(table.headers) < 7:
        return None
    # From the right, since a class may have the same grade throughout.
    for index in range(len(table.headers) - 3, 2, -1):
        values = {row[index] for row in table.rows}
        if len(values) == 1 and _maximum(values.pop()):
            return index - 1, index
    return None
