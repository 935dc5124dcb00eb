"""Tables about students, as an LMS exports them and as Excel saves them."""

import codecs
import csv
import functools
import io
import itertools
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime, time
from pathlib import Path
from typing import NamedTuple

from grader.course.config import MEGABYTE
from grader.errors import GraderError
from grader.lms.columns import IDS, PERSONAL
from grader.lms.times import parse_time, puts_day_first
from grader.lms.values import folded, parse_number

MAX_BYTES = 50 * MEGABYTE
_LINES_ABOVE_HEADER = 30
_SUMMARIES = ("Total", "TOTAL", "Average", "Mean", "Median")
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060"))


class _Record(NamedTuple):
    line: int
    cells: list[str]
    text: str = ""
    """As it stands in the file."""


class Row:
    def __init__(self, table: "Table", record: _Record) -> None:
        self.table = table
        self.line = record.line
        self.cells = record.cells

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def where(self) -> str:
        return f"{self.table.path}, line {self.line}"

    def error(self, cause: str) -> GraderError:
        return GraderError(f"{self.where}: {cause}")

    def number(self, column: int) -> float | None:
        try:
            return parse_number(self[column]) if self[column] else None
        except ValueError as error:
            raise self.error(f"under {self.table.headers[column]!r}, {error}.") from None

    def time(self, column: int) -> datetime | date | None:
        try:
            return parse_time(self[column], self.table.day_first(column)) if self[column] else None
        except ValueError as error:
            raise self.error(f"under {self.table.headers[column]!r}, {error}.") from None


class Table:
    """The rows beneath the header, less the empty ones and a total. A workbook has no `encoding`."""

    def __init__(self, path: Path, records: list[_Record], delimiter: str = "", encoding: str = "") -> None:
        self.path, self.delimiter, self.encoding = path, delimiter, encoding
        self._records = records
        if not any(any(map(folded, record.cells)) for record in records):
            raise GraderError(f"{path} is empty.")
        start = _find_header(records)[1]
        self.headers = [
            unicodedata.normalize("NFKC", " ".join(cell.split())) for cell in records[start].cells
        ]
        self.rows = [
            Row(self, r)
            for r in records[start + 1 :]
            if any(map(folded, r.cells)) and r.cells != self.headers
        ]
        self._keys = [folded(header) for header in self.headers]
        while self.rows and self._is_summary(self.rows[-1]):
            self.rows.pop()
        self.day_first = functools.cache(lambda column: puts_day_first(row[column] for row in self.rows))
        for row in self.rows:
            if any(row.cells[len(self.headers) :]):
                raise row.error(
                    f"there are more cells than the header on line {records[start].line} has. "
                    f'Put "quotes" around a cell that holds {delimiter!r}.'
                )

    def _is_summary(self, row: Row) -> bool:
        """A word such as Mean, then figures. With an id or a further name it is a student's row."""
        others = [(key, cell) for key, cell in zip(self._keys[1:], row.cells[1:], strict=False) if cell]
        has_person = any(key in IDS or (key in PERSONAL and not cell[0].isdigit()) for key, cell in others)
        return row[0].rstrip(":") in _SUMMARIES and bool(others) and not has_person

    def column(self, *names: str) -> int | None:
        """The column under the first of these headers that is there, whatever its case and punctuation."""
        for key in map(folded, names):
            if self._keys.count(key) > 1:
                raise GraderError(f"{self.path} has two columns {self.headers[self._keys.index(key)]!r}.")
            if key in self._keys:
                return self._keys.index(key)
        return None

    def require(self, *names: str) -> int:
        column = self.column(*names)
        if column is None:
            raise GraderError(f"{self.path} needs a column {names[0]!r}. It has: {self.listed_headers}.")
        return column

    @property
    def listed_headers(self) -> str:
        return ", ".join(repr(header[:60]) for header in self.headers[:30] if header)

    def filled(self, column: int, values: Mapping[int, str]) -> bytes:
        """The file with one cell replaced on each of these lines, and every other byte as it was."""
        rest = f"[^{self.delimiter}\r\n]*"
        cell = re.compile(rf'[{self.delimiter}](\ufeff? *"(?:[^"]|"")*"{rest}|{rest})')

        def fill(record: _Record) -> str:
            if record.line not in values:
                return record.text
            body = record.text.rstrip("\r\n")
            cells = cell.findall(self.delimiter + body)
            cells += [""] * (column + 1 - len(cells))
            quote = '"' * cells[column].startswith('"')
            cells[column] = f"{quote}{values[record.line]}{quote}"
            return self.delimiter.join(cells) + record.text[len(body) :]

        return "".join(map(fill, self._records)).encode(self.encoding)


def read_table(path: Path) -> Table:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise GraderError(f"{path} is larger than {MAX_BYTES // MEGABYTE} MB.")
        data = path.read_bytes()
    except OSError as error:
        raise GraderError(f"{path} cannot be read: {error.strerror}.") from None
    if data.startswith(b"PK\3\4"):
        return Table(path, _read_workbook(path, data))
    text, encoding = _decode(path, data)
    lines = io.StringIO(text, newline="").readlines()
    top = lines[:_LINES_ABOVE_HEADER]
    try:
        delimiter = max(",;\t|", key=lambda each: _find_header(_parse(top, each))[0])
        records = list(_parse(lines, delimiter))
    except csv.Error as error:
        raise GraderError(f"{path} cannot be read as a table: {error}.") from None
    last = records[-1] if records else _Record(0, [])
    if len(last.text.strip().splitlines()) > 1 and last.text.count('"') % 2:
        raise GraderError(f'{path}, line {last.line}: a " is never closed.')
    return Table(path, records, delimiter, encoding)


def _decode(path: Path, data: bytes) -> tuple[str, str]:
    """The text with its byte order mark, and the encoding that gives the same bytes back."""
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    if match is None or "\0" in str(match):
        raise GraderError(f"{path} is not a table that can be read. Save it as CSV UTF-8.")
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    return "\ufeff" * bool(mark) + str(match), _MARKS.get(mark, match.encoding)


def _parse(lines: list[str], delimiter: str) -> Iterator[_Record]:
    reader = csv.reader(
        (line.removeprefix("\ufeff") for line in lines), delimiter=delimiter, skipinitialspace=True
    )
    start = 0
    for cells in reader:
        yield _Record(start + 1, list(map(_clean, cells)), "".join(lines[start : reader.line_num]))
        start = reader.line_num


def _clean(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).translate(_INVISIBLE)
    cell = "\n".join(" ".join(line.split()) for line in cell.strip().splitlines())
    # The two ways to tell Excel that 0042 is text.
    if cell.startswith('="') and cell.endswith('"'):
        return cell[2:-1]
    return cell[1:] if cell.startswith("'") and cell[1:2] in tuple("0123456789=+-@") else cell


def _find_header(records: Iterable[_Record]) -> tuple[tuple[int, int], int]:
    """How well the best row does as the header, and its index. It names the student, and is the widest."""

    def merit(record: _Record) -> tuple[int, int]:
        known = sum(folded(cell) in PERSONAL and not cell.endswith(":") for cell in record.cells)
        return known, sum(map(bool, record.cells))

    merits = [merit(record) for record in itertools.islice(records, _LINES_ABOVE_HEADER)]
    best = max(merits, default=(0, 0))
    # A row of data may be a little wider, or hold a word such as "Student".
    nearly = (i for i, (known, width) in enumerate(merits) if known == best[0] and 2 * width > best[1])
    return best, next(nearly, 0)


def _read_workbook(path: Path, data: bytes) -> list[_Record]:
    """The one visible sheet that is about students."""
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = {}
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()
                    rows = enumerate(sheet.iter_rows(), 1)
                    sheets[sheet.title] = [
                        _Record(line, [_shown(cell.value, cell.number_format or "") for cell in cells])
                        for line, cells in rows
                    ]
    except Exception as error:  # a damaged workbook fails in many ways
        raise GraderError(f"{path} is not a workbook that can be opened: {error}. Save it as CSV.") from None
    about_students = [title for title, records in sheets.items() if _find_header(records)[0][0]]
    if len(about_students) > 1:
        raise GraderError(f"{path} has the sheets {' and '.join(about_students)}. Save one of them as CSV.")
    return sheets[about_students[0]] if about_students else next(iter(sheets.values()), [])


def _shown(value: object, style: str) -> str:
    if isinstance(value, datetime) and value.time() == time() and "h" not in style.lower():
        value = value.date()
    if isinstance(value, int | float) and "%" in style:
        return f"{100 * value:g}%"
    if isinstance(value, float):
        return f"{value:.15g}"
    return "" if value is None else _clean(str(value))
