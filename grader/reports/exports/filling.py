"""An LMS's own export with one column filled in. It holds ids and headers that cannot be made up."""

import math
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from grader.course.config import Assignment
from grader.errors import GraderError
from grader.lms.gradesheets import GradeColumn, grade_columns, lms_of
from grader.lms.handins import Lms
from grader.lms.roster import Roster, people_in
from grader.lms.tables import Table, read_table
from grader.lms.values import folded
from grader.lms.worksheets import locked_rows, worksheet_of
from grader.reports.exports.common import Export, decimal, who, without_score
from grader.results.gradebook import Grade
from grader.results.scores import Status

Lists = dict[str, list[str]]
UNMATCHED = "Not matched to a row, so not exported"


class WholeCourse(NamedTuple):
    """What is exported in place of an assignment."""

    name: str = "the course grade"
    title: str = "Course grade"
    max_score: float = 100


def filled_export(
    item: Assignment | WholeCourse,
    grades: list[Grade],
    path: Path,
    column: str | None = None,
    scale: bool = False,
) -> Export:
    """The row of a student who has no score stays as it is: blank is not 0."""
    table = read_table(path)
    if not table.encoding:
        raise GraderError(f"{path} is a workbook, which no LMS imports. Give the LMS's export as CSV.")
    if (lms := lms_of(table)) is Lms.PLAIN:
        raise GraderError(
            f"{path} is not a grade export of Canvas, Brightspace or Blackboard, nor Moodle's grading "
            f"worksheet for points. Its columns are: {table.listed_headers}."
        )
    target = _find_column(item, table, grade_columns(table, lms), column)
    factor = _factor(item, table, target, scale)

    rows = people_in(table)
    lists: Lists = defaultdict(list)
    owners = _owners(grades, Roster({person.id: person for person, _ in rows}.values()), lms, lists)
    if not owners:
        raise GraderError(
            f"None of the students of {item.name} is in {path}. Is it the export of this "
            f"{'assignment' if lms is Lms.MOODLE else 'course'}? If so, add it to the batch: --roster {path}"
        )
    sheet = worksheet_of(table)
    locked = set(locked_rows(table, sheet) if sheet else ())
    values = {}
    for person, row in rows:
        grade, label = owners.get(person.id), who(person.id, person.name)
        if grade is None:
            lists["In the export but not in the gradebook, so left as they were"].append(label)
        elif grade.score is not None:
            values[row.line] = decimal(grade.score * factor, 2)
            if _differs(row[target.position], values[row.line]):
                lists["Replaced"].append(f"{label}: {row[target.position]} by {values[row.line]}")
            if row in locked:
                lists["Locked, so Moodle will skip them"].append(label)
        elif grade.status is Status.EXCUSED and lms is Lms.CANVAS:
            values[row.line] = "EX"
        elif row[target.position]:
            lists["No score here, so the LMS's stays"].append(f"{label}: {row[target.position]}")
    if target.maximum is None:
        lists["Not checked"].append(f"{path} gives no maximum. Ours is {item.max_score:g}.")
    scaled = f", scaled from {item.max_score:g} to {target.maximum:g}" if factor != 1 else ""
    summary = f"{len(values)} of {len(rows)} rows filled in under {table.headers[target.position]!r}{scaled}"
    return Export(table.filled(target.position, values), summary, without_score(grades) | lists)


def _find_column(
    item: Assignment | WholeCourse, table: Table, columns: list[GradeColumn], name: str | None
) -> GradeColumn:
    headers = {column: table.headers[column.position] for column in columns}
    if name is None and [column.title for column in columns] == [""]:
        return columns[0]
    for title in [item.title, item.name] if name is None else [name]:
        found = [c for c in columns if title in (headers[c], c.title)] or [
            c for c in columns if folded(title) in {folded(headers[c]), folded(c.title)} - {""}
        ]
        if len(found) == 1:
            return found[0]
        if found:
            both = " and ".join(repr(headers[column]) for column in found)
            raise GraderError(f"{table.path} has the columns {both}. Give one in full with --column.")
    titles = ", ".join(repr(column.title or headers[column]) for column in columns)
    advice = (
        f"Name one with --column: {titles}." if columns else "Make the item in the LMS, and export again."
    )
    raise GraderError(f"{table.path} has no column of points for {name or item.title!r}. {advice}")


def _factor(item: Assignment | WholeCourse, table: Table, column: GradeColumn, scale: bool) -> float:
    ours, theirs = item.max_score, column.maximum
    if theirs is None and scale:
        raise GraderError(f"{table.path} gives no maximum to scale to.")
    if theirs is None or math.isclose(ours, theirs, abs_tol=0.005):
        return 1
    if not scale or ours == 0 or theirs <= 0:
        advice = "Change one of them" + ", or add --scale" * (ours > 0 < theirs)
        raise GraderError(
            f"{table.headers[column.position]!r} in {table.path} is out of {theirs:g}, "
            f"but {item.name} is out of {ours:g}. {advice}."
        )
    return theirs / ours


def _owners(grades: list[Grade], roster: Roster, lms: Lms, lists: Lists) -> dict[str, Grade]:
    """Each person's grade. A row that two grades could claim gets neither."""
    claims: dict[str, list[tuple[Grade, str]]] = defaultdict(list)
    for grade in grades:
        receipt = grade.receipt
        if lms is Lms.MOODLE and "moodle" in receipt.ids:  # no other id tells one worksheet from another
            receipt = replace(receipt, ids={"moodle": receipt.ids["moodle"]})
        match = roster.match(receipt)
        for person in match.people:
            claims[person.id].append((grade, match.by))
        if match.people and match.problem:
            lists["Matched by id, under another name"].append(f"{grade.student}: {match.problem}")
        if not match.people and grade.status is not Status.MISSING:
            lists[UNMATCHED].append(f"{who(grade.student, receipt.name)} {match.problem}".strip())

    owners = {}
    for owner, claimants in claims.items():
        # A member whom the batch took to be absent has their group's grade.
        claimants = [claim for claim in claimants if claim[0].status is not Status.MISSING] or claimants[:1]
        labels = [who(grade.student, grade.receipt.name) for grade, _ in claimants]
        if len(claimants) > 1:
            lists[UNMATCHED].append(f"{' and '.join(labels)} would share the row of {owner}.")
            continue
        owners[owner], by = claimants[0]
        if by == "name":
            lists["Matched by name alone"].append(f"{labels[0]} to {owner}")
    return owners


def _differs(old: str, new: str) -> bool:
    try:
        return float(old.replace(",", ".")) != float(new)
    except ValueError:
        return bool(old)
