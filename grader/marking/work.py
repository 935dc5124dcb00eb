"""What a student uploaded, cut into parts, and the parts that answer one question."""

import binascii
import functools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import msgspec

from grader.course.config import SHEET, Assignment
from grader.course.notebook_stub import WRITE_HERE
from grader.course.sheet import sections_of
from grader.course.stubs import master_stub, starter_code
from grader.course.text_files import read_text
from grader.reports.student_writing import DOCUMENTS, Cell, StoredFile, Text, WritingReader, texts_in
from grader.results.gradebook import Gradebook
from grader.results.gradebook.book import digest, pack
from grader.results.gradebook.database import encode
from grader.results.gradebook.records import StoredHandIn
from grader.submissions.model import Answer, Source
from grader.submissions.notebooks import questions_of
from grader.submissions.sections import Sections, stated_questions, without_borders

PICTURES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
}
# Colab puts a pasted picture into the Markdown itself.
_EMBEDDED = re.compile(r"data:(image/(?:png|jpeg|gif|webp));base64,([A-Za-z0-9+/=]++)")
_REGION_MARKER = re.compile(r"^<!-- (?:BEGIN|END) SOLUTION(?: NO PROMPT)? -->$", re.MULTILINE)
_COLOURS = re.compile(r"\x1b\[[\d;]*m")

Kind = Literal["code", "prose", "text", "html", "picture", "pdf", "file"]


class Part(NamedTuple):
    kind: Kind
    file: str
    """The uploaded file that it comes from. Empty for a figure that was drawn when graded."""
    where: str = ""
    """Its place in that file, such as ", cell 4"."""
    question: str = ""
    text: str = ""
    first_line: int = 1
    is_given: bool = False
    """It is as it was handed out."""
    is_output: bool = False
    content: StoredFile | None = None
    """Of a picture or another file that is no text."""
    media_type: str = ""


class Work(NamedTuple):
    parts: list[Part]
    notes: list[str]
    """What went wrong as the figures were drawn."""
    left_out: dict[str, str]


class Excerpt(NamedTuple):
    """What a marker is shown of a student's work, for one question."""

    own: list[Part]
    """The question's part of the work. Empty if the student wrote nothing there."""
    elsewhere: list[Part]
    """Whatever else may hold the answer. If there is no `own`, that is all the work."""

    @property
    def fingerprint(self) -> str:
        """Equal for two answers of which a marker is shown the same."""
        shown = [[(p.kind, p.text, p.content and p.content.key) for p in parts] for parts in self]
        return digest(encode(shown).encode())


class WorkReader:
    def __init__(self, book: Gradebook, assignment: Assignment) -> None:
        self._book, self._assignment = book, assignment
        self._writing, self._sections = WritingReader(book, assignment), Sections(assignment)
        self._stub_lines = {line.strip() for line in starter_code(assignment).split("\n")}
        self._manual = set(assignment.manual_questions)
        self._uploaded = functools.lru_cache(maxsize=16)(self._read_upload)

    def read(self, hand_in: StoredHandIn) -> Work:
        parts, left_out = self._uploaded(hand_in.upload, hand_in.submission)
        figures, notes = self._drawn(hand_in.submission)
        return Work(parts + figures, notes, left_out)

    def model(self) -> Work:
        texts = self._assignment.model_answers()
        parts = [
            part
            for name, text in texts.items()
            for part in self._of_texts(name, [Text(Source(name, text), True)], [None])
        ]
        if master := self._assignment.master:
            cells = list(texts_in(master, (self._assignment.folder / master).read_bytes()))
            stated = stated_questions(
                self._assignment, (text.cell.metadata or {} for text in cells if text.cell)
            )
            parts = list(self._of_texts(master, cells, stated or [None] * len(cells)))
        return Work(parts + self._drawn(pack([Answer.of_files(texts)]).hash)[0], [], {})

    def files(self, hand_in: StoredHandIn) -> dict[str, StoredFile]:
        return self._writing.own_files(hand_in.upload, hand_in.submission)[0]

    def asked(self, question: str) -> str:
        """The master notebook's text on the question, or else the sheet's sections whose headings name it."""
        cells = master_stub(self._assignment).cells if self._assignment.master else []
        if stated := stated_questions(self._assignment, (cell.metadata for cell in cells)):
            own = (cell for cell, name in zip(cells, stated, strict=True) if name == question)
            return "\n\n".join(c.text for c in own if c.cell_type == "markdown" and c.text != WRITE_HERE)
        sheet = self._assignment.folder / SHEET
        sections = sections_of(read_text(sheet)) if sheet.is_file() else []
        return "".join(text for text in sections if self._sections.of_markdown_cell(text, "") == question)

    def excerpt(self, work: Work, question: str) -> Excerpt:
        own = [part for part in work.parts if part.question == question]
        written_in = {part.file for part in own if not part.is_given and not part.is_output}
        if not written_in and not any(part.kind == "picture" for part in own):
            rest = (part for part in work.parts if not part.is_given)
            return Excerpt([], sorted(rest, key=lambda part: part.kind == "code" or part.is_output))
        sectioned = {part.file for part in work.parts if part.question}

        def may_hold_answer(part: Part) -> bool:
            is_free_text = part.kind != "code" and not part.is_output and part.question not in self._manual
            return part.question != question and (is_free_text or part.file not in sectioned)

        return Excerpt(
            figures_first(part for part in own if part.file in written_in or part.kind == "picture"),
            [part for part in work.parts if not part.is_given and may_hold_answer(part)],
        )

    def _drawn(self, submission: str | None) -> tuple[list[Part], list[str]]:
        drawing = self._book.drawing(self._assignment, submission)
        figures = [
            Part(
                "picture", "", "", question, is_output=True, content=self._stored(key), media_type="image/png"
            )
            for question, keys in drawing.figures.items()
            for key in keys
        ]
        return figures, list(drawing.notes)

    def _stored(self, key: str) -> StoredFile:
        return StoredFile(key, functools.partial(self._book.file, key))

    def _read_upload(self, upload: str | None, submission: str | None) -> tuple[list[Part], dict[str, str]]:
        files, left_out = self._writing.own_files(upload, submission)
        distinct = {file.key: name for name, file in sorted(files.items(), reverse=True)}
        return [
            part for name in sorted(distinct.values()) for part in self._of_file(name, files[name])
        ], left_out

    def _of_file(self, name: str, file: StoredFile) -> Iterator[Part]:
        suffix = name[name.rfind(".") :].lower()
        if suffix in PICTURES:
            yield Part("picture", name, content=file, media_type=PICTURES[suffix])
        elif suffix not in DOCUMENTS and (texts := list(texts_in(name, file.read()))):
            cells = [(text.source.text, text.cell.metadata) for text in texts if text.cell]
            yield from self._of_texts(name, texts, questions_of(self._assignment, cells) if cells else [None])
        else:
            yield Part("pdf" if suffix == ".pdf" else "file", name, content=file)

    def _of_texts(self, name: str, texts: list[Text], stated: Sequence[str | None]) -> Iterator[Part]:
        """`stated` has each text's question, where the master notebook settles it."""
        question = ""
        for text, settled in zip(texts, stated, strict=True):
            body, is_given = text.source.text, self._writing.is_given(text)
            here = Part("prose", name, text.source.name.removeprefix(name).removesuffix(" (Markdown)"))
            is_open_cell = text.cell and settled is None
            if settled is not None:
                question = "" if text.is_another_tools else settled
            elif text.cell and (named := _id_of(text.cell)):
                question = named if named in self._assignment.questions else ""
            if text.is_code:
                split = self._sections.of_code_cell if is_open_cell else self._sections.of_code
                for question, first_line, code in split(body, question):  # noqa: B020
                    lines = [line.rstrip() for line in code.rstrip().split("\n")]
                    is_stub = is_given or self._stub_lines.issuperset(map(str.strip, lines))
                    yield Part("code", name, here.where, question, "\n".join(lines), first_line, is_stub)
            else:
                question = self._sections.of_markdown_cell(body, question) if is_open_cell else question
                here = here._replace(question=question)
                if not is_given:
                    is_prose = text.cell or name.lower().endswith((".md", ".txt"))
                    shown = without_borders(
                        _REGION_MARKER.sub("", _EMBEDDED.sub("below", _COLOURS.sub("", body)))
                    )
                    yield here._replace(kind="prose" if is_prose else "text", text=shown)
                    yield from (_picture(here, *found) for found in _EMBEDDED.findall(body))
            if text.cell:
                yield from _outputs(text.cell, here._replace(question=question, is_output=text.is_code))


def _id_of(cell: Cell) -> str:
    """In an assignment that is written as a notebook, a question may be named after its cell."""
    match cell.metadata:
        case {"grader": {"id": str(name)}}:
            return name
    return ""


def figures_first(parts: Iterable[Part]) -> list[Part]:
    """A figure is what a marker looks at, and the code that drew it comes second."""
    return sorted(parts, key=lambda part: not (part.kind == "picture" and part.is_output))


def _outputs(cell: Cell, here: Part) -> Iterator[Part]:
    """What a code cell gave when the student last ran it, or the pictures attached to a Markdown cell."""
    try:
        attached = msgspec.json.decode(cell.attachments, type=dict[str, dict[str, Any]] | None) or {}
        outputs = msgspec.json.decode(cell.outputs, type=list[_Output] | None) or []
    except (msgspec.DecodeError, RecursionError):
        yield here._replace(kind="text", text="The outputs of this cell are damaged.")
        return
    for forms in attached.values():
        yield from _richest(forms, here)
    for output in outputs:
        said = output.text or (output.ename and f"{output.ename}: {output.evalue}")
        yield from _richest(output.data or {"text/plain": said}, here)


class _Output(msgspec.Struct):
    data: dict[str, Any] = {}
    text: str | list[str] = ""
    ename: str = ""
    evalue: str = ""


_TEXTS: dict[str, Kind] = {
    "text/latex": "prose",
    "text/markdown": "prose",
    "text/html": "html",
    "text/plain": "text",
}


def _richest(forms: dict[str, Any], here: Part) -> Iterator[Part]:
    for media_type in (*PICTURES.values(), *_TEXTS):
        value = forms.get(media_type) or ""
        if text := "".join(map(str, value)) if isinstance(value, list) else str(value):
            if media_type in _TEXTS:
                yield here._replace(kind=_TEXTS[media_type], text=_COLOURS.sub("", text).rstrip())
            else:
                yield _picture(here, media_type, text)
            return


def _picture(here: Part, media_type: str, text: str) -> Part:
    data = text.encode(errors="replace")
    is_svg = media_type == "image/svg+xml" and "<" in text
    read: Callable[[], bytes] = data.__bytes__ if is_svg else lambda: binascii.a2b_base64(data + b"==")
    return here._replace(kind="picture", content=StoredFile(digest(data), read), media_type=media_type)
