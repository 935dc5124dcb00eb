"""Finding a student's work in a file, folder or zip, and taking only what is theirs."""

import contextlib
import io
import re
import tokenize
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from grader.course.cells import as_typed
from grader.course.config import PUBLIC_TESTS, SHEET, Assignment
from grader.course.stubs import starter_code, stub_of, stubs_of
from grader.errors import MissingError, UnreadableError
from grader.submissions.finding import (
    MAX_CANDIDATES,
    by_content,
    by_name,
    check_size,
    copies_of,
    home_of,
    is_other_answer,
    unpacked,
)
from grader.submissions.listing import FileListing, ListedFile, is_zip, list_folder, printable, refuse_faults
from grader.submissions.model import Answer, Source, Submission, check_length
from grader.submissions.naming import code_name, stem
from grader.submissions.notebooks import read_notebook
from grader.submissions.staging import restored, stageable

_OTHER_TOOLS = (
    "raise NotImplementedError()",
    "import otter",
    "grader = otter.",
    "grader.check",
    "grader.export(",
)
"""The lines that nbgrader and otter put into what they hand out."""
_OTHER_ARCHIVE = re.compile(r"\.(rar|7z|tar|tgz|gz|bz2|xz)$", re.IGNORECASE)


def read_submission(assignment: Assignment, path: Path) -> Submission:
    """A file is the whole submission, whatever its name: the files beside it may be classmates'."""
    student = student_name(path)
    with os_errors_as_unreadable(str(path)):
        if path.is_dir():
            exact = path == assignment.workspace
            return gather(assignment, student, list_folder(path), str(path), exact)
        if not path.is_file():
            raise MissingError(f"There is no file or folder {path}.")
        name, entry = printable(path.name), ListedFile(path.stat().st_size, path.read_bytes)
        if is_zip(name):
            return gather(assignment, student, {name: entry}, str(path))
        if is_other_answer(assignment, name):
            raise MissingError(f"{path} is only a part of the answer. Name the folder that holds all of it.")
        return Submission(student, (read_answer(assignment, name, entry),))


def gather(
    assignment: Assignment, student: str, entries: Mapping[str, ListedFile], where: str, exact: bool = False
) -> Submission:
    """The answer among a student's files, with what lies beside and beneath it.

    If `exact`, as in the folder where the student works, only a file under the answer's own name counts.
    """
    files = dict(entries)
    refuse_faults(files, where)
    files = files if exact else unpacked(assignment, files)
    named = by_name(assignment, files, exact)
    candidates = _read_answers(assignment, files, named, where)
    if not exact and (not named or any(code_name(name) and name not in candidates for name in files)):
        candidates = _or_misnamed(assignment, files, candidates, where)
    if not candidates:
        raise MissingError(
            f"{where} has neither {assignment.file} nor {assignment.notebook}.{_instead(files)}"
        )

    taken = set(candidates)
    for name, answer in candidates.items():
        for file in assignment.other_answers:
            copies = copies_of(assignment, file, home_of(assignment, name), files, exact)
            taken.update(copies)
            answer = replace(answer, sources=answer.sources + _other(assignment, files, file, copies, where))
        candidates[name] = answer

    answers = []
    for name in _choose(assignment, files, candidates, where):
        answer = _with_files(assignment, files, name, candidates[name], taken, where)
        if name not in named:
            note = f"{name} was graded, since it holds the code that belongs in {answer.name}."
            answer = replace(answer, notes=(*answer.notes, note))
        answers.append(answer)
    return Submission(student, with_work(assignment, answers))


def with_work(assignment: Assignment, answers: list[Answer]) -> tuple[Answer, ...]:
    """The answers that the student has written in, the `.py` file first. Failing any, the first."""
    answers = sorted(answers, key=lambda answer: answer.name == assignment.notebook)
    if len(answers) == 1:
        return tuple(answers)
    return tuple(answer for answer in answers if first_holds_work(assignment, answer)) or (answers[0],)


def first_holds_work(assignment: Assignment, answer: Answer) -> bool:
    """Whether the first file or the notebook does. The two share the other answer files."""
    return holds_work(answer.without(assignment.other_answers), stub_of(assignment))


def holds_work(answer: Answer, stub: str) -> bool:
    """Whether it has a line of code that the stub lacks, or something to tell the student."""
    given = {line.strip() for line in (*stub.split("\n"), *as_typed(stub).split("\n"))}
    lines = (line.strip() for source in answer.sources for line in source.text.split("\n"))
    ours = ("#", "from grader import check", "check(", "__file__ = ", "__package__ = ", *_OTHER_TOOLS)
    return bool(answer.notes) or any(line not in given and not line.startswith(ours) for line in lines)


def read_answer(assignment: Assignment, name: str, entry: ListedFile) -> Answer:
    code = code_name(name)
    if entry.is_link:
        raise UnreadableError(f"{name} is a link, and links are not followed.")
    if code is None:
        raise UnreadableError(f"{name} is not a .py file, a notebook or a zip.")
    check_size(assignment, entry.size)
    text = source_text(entry.read())
    if "\0" in text:
        raise UnreadableError(f"{name} is not UTF-8 text. Save it as UTF-8.")
    if code[1] == "ipynb" or re.match(r'\s*\{\s*"(cells|nbformat|metadata)"', text):  # renamed, not exported
        return read_notebook(assignment, name, text)
    check_length(name, len(text))
    return Answer.of(assignment.file, text.replace("\r\n", "\n").replace("\r", "\n"))


def source_text(data: bytes) -> str:
    """In the encoding that it declares. A stray byte is nearly always in a comment, where it does no harm."""
    try:
        head = data[:4096].decode(errors="replace").encode()  # Python allows any bytes above the declaration
        encoding, _ = tokenize.detect_encoding(io.BytesIO(head).readline)
        return data.decode(encoding, errors="replace")
    except (SyntaxError, LookupError, UnicodeError):
        return data.decode("utf-8-sig", errors="replace")


def student_name(path: Path) -> str:
    return printable(path.absolute().name if path.is_dir() else stem(path.name))


@contextlib.contextmanager
def os_errors_as_unreadable(where: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        name = printable(str(error.filename or where))
        raise UnreadableError(f"{name} cannot be read: {error.strerror}.") from None


def _read_answers(
    assignment: Assignment, files: FileListing, names: list[str], where: str
) -> dict[str, Answer]:
    if len(names) > MAX_CANDIDATES:
        raise _several(where, names)
    check_size(assignment, sum(files[name].size for name in names))
    return {name: read_answer(assignment, name, files[name]) for name in names}


def _other(
    assignment: Assignment, files: FileListing, file: str, copies: list[str], where: str
) -> tuple[Source, ...]:
    """An answer file but the first, if it is there. Equal copies and untouched stubs leave no doubt."""
    answers = _read_answers(assignment, files, copies, where)
    if notebooks := [name for name, answer in answers.items() if answer.name == assignment.notebook]:
        raise UnreadableError(f"{notebooks[0]} is a notebook. Export it as a .py file.")
    stub = stubs_of(assignment)[file]
    written = [name for name in copies if holds_work(answers[name], stub)] or copies[:1]
    texts = {answers[name].sources[0].text for name in written}
    if len(texts) > 1:
        raise _several(where, written)
    return tuple(Source(file, text) for text in texts)


def _or_misnamed(
    assignment: Assignment, files: FileListing, named: dict[str, Answer], where: str
) -> dict[str, Answer]:
    """If no file under the answer's name holds work, those under other names join them."""
    stub = stub_of(assignment)
    if any(holds_work(answer, stub) for answer in named.values()):
        return named
    # The folder that `make grade` grades is the student's own; the rest of a course's copy is not.
    home = next((name.rpartition("/")[0] for name in named if f"assignments/{assignment.name}/" in name), "")
    others = {name: entry for name, entry in files.items() if name not in named and name.startswith(home)}
    return named | _read_answers(assignment, files, by_content(assignment, others, stub), where)


def _choose(
    assignment: Assignment, files: FileListing, candidates: dict[str, Answer], where: str
) -> list[str]:
    """At most one `.py` file and one notebook. Copies and untouched stubs leave no doubt."""
    if len(candidates) == 1:
        return list(candidates)
    stubs = starter_code(assignment)
    written = [name for name, answer in candidates.items() if first_holds_work(assignment, answer)]
    written = written or [name for name, answer in candidates.items() if holds_work(answer, stubs)]
    if not written:
        return [min(candidates, key=lambda name: candidates[name].name == assignment.notebook)]
    helpers = [name.rpartition("/")[0] for name in files if name not in candidates and code_name(name)]
    written.sort(key=lambda name: (-helpers.count(name.rpartition("/")[0]), name.count("/")))
    chosen: dict[str, str] = {}
    for name in written:
        first = chosen.setdefault(candidates[name].name, name)
        if candidates[first].sources != candidates[name].sources:
            raise _several(where, sorted(n for n in written if candidates[n].name == candidates[name].name))
    return list(chosen.values())


def _with_files(
    assignment: Assignment, files: FileListing, path: str, answer: Answer, taken: set[str], where: str
) -> Answer:
    home = home_of(assignment, path)
    handed_out = {SHEET, PUBLIC_TESTS, "assignment.toml"}
    beside = {
        name[len(home) :]: entry
        for name, entry in sorted(files.items())
        if name.startswith(home) and name not in taken and name[len(home) :] not in handed_out
    }
    if not beside:
        return answer
    given = [*assignment.answer_files, *answer.files, *assignment.given_files()]
    kept, notes = stageable(beside, given, where)
    check_size(assignment, files[path].size + sum(entry.size for entry in kept.values()))
    data = {name: entry.read() for name, entry in kept.items()}
    data |= restored(data, (source.text for source in answer.sources), given)
    return replace(answer, files=data | answer.files, notes=(*notes, *answer.notes))


def _several(where: str, names: list[str]) -> UnreadableError:
    return UnreadableError(f"{where} has several answers: {', '.join(names[:10])}. Keep one.")


def _instead(files: FileListing) -> str:
    names = sorted(files)
    if not names:
        return " It holds no files."
    more = f" and {len(names) - 5} more" * (len(names) > 5)
    archives = " Of archives, only zips are opened." * any(map(_OTHER_ARCHIVE.search, names))
    return f" It holds {', '.join(name[-100:] for name in names[:5])}{more}.{archives}"
