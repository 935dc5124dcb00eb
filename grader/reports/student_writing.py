"""All that a student wrote besides the graded code: the other answer, Markdown cells, other files."""

import functools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from grader.course.config import PUBLIC_TESTS, SHEET, Assignment
from grader.course.rubric_file import settings_for_students
from grader.course.sheet import HOW_TO, check_cell, file_cell, other_files_cell, package_cell, sections_of
from grader.course.stubs import master_stub, starter_code
from grader.results.gradebook import Grade, Gradebook
from grader.results.gradebook.book import digest
from grader.submissions.files import source_text
from grader.submissions.model import MAX_CODE, Source
from grader.submissions.naming import code_name
from grader.submissions.sections import without_borders
from grader.submissions.uploads import own_names

DOCUMENTS = (".pdf", ".docx", ".odt", ".xlsx", ".pptx", ".png", ".jpg", ".jpeg", ".gif", ".zip")
MAX_SHOWN = 2 * MAX_CODE
"""Characters, for one student. Shorter files come first."""
MAX_PROSE_BYTES = 200_000
"""A longer file that is not code is most likely data."""
_RELEASED_BY_OTHER_TOOLS = re.compile(
    r"YOUR ANSWER HERE|_Type your answer here, replacing this text\._"
    r"|## Submission\n\nMake sure you have run all cells in your notebook .*"
    r"|(?:# Save your notebook first, .*\n)?grader\.export\(.*\)"
)
"""The cells that nbgrader and otter write into their own release of a notebook."""


class Cell(msgspec.Struct):
    cell_type: str
    source: str | list[str] | None = None
    metadata: Any = None
    outputs: msgspec.Raw = msgspec.Raw(b"null")
    attachments: msgspec.Raw = msgspec.Raw(b"null")


class Text(NamedTuple):
    source: Source
    is_code: bool
    cell: Cell | None = None

    @property
    def is_another_tools(self) -> bool:
        return bool(self.cell and _RELEASED_BY_OTHER_TOOLS.fullmatch(without_borders(self.source.text)))


class Writing(NamedTuple):
    texts: list[Text]
    files: dict[str, bytes]
    """By name, those that `texts` cannot show whole: documents, pictures, notebooks and very long files."""
    left_out: dict[str, str]
    """By name, why an uploaded file was not stored."""


class StoredFile(NamedTuple):
    key: str
    """The hash of its content."""
    read: Callable[[], bytes]


class _Notebook(msgspec.Struct):
    cells: list[Cell]


class WritingReader:
    def __init__(self, book: Gradebook, assignment: Assignment) -> None:
        self._book, self._assignment = book, assignment
        paths = (assignment.folder / name for name in (SHEET, PUBLIC_TESTS))
        texts = {path.name: _lines(source_text(path.read_bytes())) for path in paths if path.is_file()}
        texts["assignment.toml"] = _lines(settings_for_students(assignment))
        self._given_files = set(map(digest, assignment.given_files().values()))
        self._given_texts = {t.strip() for t in (*texts.values(), *sections_of(texts.get(SHEET, "")), HOW_TO)}
        if assignment.master and not assignment.course.is_handout:
            self._given_texts |= {cell.text.strip() for cell in master_stub(assignment).cells}
        self._given_texts |= {"", other_files_cell(assignment.other_answers)}
        package = package_cell(assignment.package)
        cells = (file_cell(assignment.file), *(check_cell(assignment.name, q) for q in assignment.questions))
        self._given_code = "\n".join(("", starter_code(assignment), package, *cells, ""))

    def read(self, grade: Grade, shown: Iterable[Source]) -> Writing:
        """Less the sources that are `shown` already, and what is just as it was handed out."""
        stored, left_out = self.own_files(grade.upload, grade.submission)
        files = {name: file.read() for name, file in stored.items()}
        writing, room = Writing([], {}, left_out), MAX_SHOWN
        known = {source.text.strip() for source in shown}
        texts_of = {}
        for name in sorted(files, key=lambda name: (len(files[name]), name)):
            texts = list(texts_in(name, data := files[name]))
            new = [t for t in texts if t.source.text.strip() not in known and not self.is_given(t)]
            if (size := sum(len(text.source.text) for text in new)) <= room:
                texts_of[name], room = new, room - size
            if name not in texts_of or not texts or _is_notebook(name):
                writing.files[name] = data
        writing.texts.extend(text for name in sorted(texts_of) for text in texts_of[name])
        return writing

    def own_files(
        self, upload: str | None, submission: str | None
    ) -> tuple[dict[str, StoredFile], dict[str, str]]:
        """By name, the uploaded files that were not handed out, and why any other was not stored."""
        book, left_out = self._book, {}
        if upload:
            stored = book.upload(upload)
            files = {
                name: StoredFile(key, functools.partial(book.file, key)) for name, key in stored.files.items()
            }
            left_out = stored.left_out
        else:  # format 1 kept only the answers' code, and the files beside them
            answers = book.answers(submission) if submission else []
            contents = {name: data for answer in answers for name, data in answer.files.items()}
            contents |= {s.name: s.text.encode() for answer in answers for s in answer.sources}
            files = {name: StoredFile(digest(data), data.__bytes__) for name, data in contents.items()}
        own = (
            name for name in own_names(self._assignment, files) if files[name].key not in self._given_files
        )
        return {name: files[name] for name in own}, left_out

    def is_given(self, text: Text) -> bool:
        """A notebook's cells are sections of the sheet, and stretches of the stub with a block taken out."""
        if without_borders(text.source.text) in self._given_texts or text.is_another_tools:
            return True
        stretches = re.split(r"\n\n+", text.source.text.strip())
        return text.is_code and all(f"\n{stretch}\n" in self._given_code for stretch in stretches)


def texts_in(name: str, data: bytes) -> Iterator[Text]:
    """A notebook's cells, or the whole of any other file of text."""
    is_code = bool(code_name(name)) or ".ipynb, cell " in name
    if name.lower().endswith(DOCUMENTS) or (len(data) > MAX_PROSE_BYTES and not is_code):
        return
    if "\0" in (text := source_text(data) if is_code else _prose(data)):
        return
    try:
        cells = msgspec.json.decode(text, type=_Notebook).cells
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        yield Text(Source(name, _lines(text)), is_code)
        return
    for number, cell in enumerate(cells, 1):
        if (source := _lines("".join(cell.source or ""))).strip():
            is_code = cell.cell_type == "code"
            kind = "" if is_code else f" ({cell.cell_type.capitalize()})"
            yield Text(Source(f"{name}, cell {number}{kind}", source), is_code, cell)


def _prose(data: bytes) -> str:
    """By its byte order mark, or else in the first of these encodings that fits, whatever the text says."""
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""


def _is_notebook(name: str) -> bool:
    return (code_name(name) or ("", ""))[1] == "ipynb"


def _lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
