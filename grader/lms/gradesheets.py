"""An LMS's own export of its grades: whose it is, which rows are students, and which columns are grades."""

import re
from typing import NamedTuple

from grader.errors import GraderError
from grader.lms.handins import Lms
from grader.lms.tables import Row, Table
from grader.lms.values import folded, parse_number
from grader.lms.worksheets import worksheet_of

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
    return Lms.PLAIN if worksheet_of(table) is None else Lms.MOODLE


def student_rows(table: Table, lms: Lms) -> list[Row]:
    if lms is not Lms.CANVAS:
        return table.rows
    ids = table.require("ID")
    return [row for row in table.rows if row[ids] and not _is_test_student(row, ids)]


def grade_columns(table: Table, lms: Lms) -> list[GradeColumn]:
    """The columns that take points. Those that the LMS computes are not among them."""
    if lms is Lms.MOODLE and (sheet := worksheet_of(table)):
        if sheet.grade is None or sheet.maximum is None:
            raise GraderError(f"{table.path} has no grade with a maximum. Only points can be filled in.")
        return [GradeColumn(sheet.grade, "", _maximum(table.rows[0][sheet.maximum]) if table.rows else None)]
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


def _is_test_student(row: Row, ids: int) -> bool:
    """The account behind Canvas's Student View. It has no student number, and its login is a hash."""
    number, login = row.table.column("SIS User ID"), row.table.column("SIS Login ID")
    if number is not None and row[number]:
        return False
    has_hash = login is not None and re.fullmatch(r"[\da-f]{40}", row[login])
    return bool(has_hash) or folded("".join(row.cells[:ids])) == "studenttest"
