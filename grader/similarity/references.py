"""Code from outside the class, to compare it with: the model answer, earlier terms and named folders."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from grader.course.config import Assignment
from grader.errors import GraderError, UnreadableError
from grader.lms.handins import Lms, Receipt
from grader.results.gradebook.archive import ArchivedGradebook
from grader.similarity.sources import with_modules
from grader.submissions.files import os_errors_as_unreadable, read_answer
from grader.submissions.finding import MAX_NESTING, check_size
from grader.submissions.listing import (
    MAX_ENTRIES,
    FileListing,
    ListedFile,
    is_zip,
    list_folder,
    list_zip,
    open_zip,
    printable,
)
from grader.submissions.model import Source
from grader.submissions.naming import base_name, code_name


class Reference(NamedTuple):
    name: str
    """In words that can follow "Ada and"."""
    sources: tuple[Source, ...]
    authors: frozenset[str] = frozenset()


class Origin(NamedTuple):
    """The model answer, a term or a folder."""

    name: str
    references: list[Reference]
    problems: list[str]
    """Why some or all of it could not be compared."""


def read_origins(assignment: Assignment, named: Iterable[Path] = ()) -> list[Origin]:
    course = assignment.course
    model = tuple(Source(*file) for file in assignment.model_answers().items())
    terms = sorted(course.root.glob(f"terms/*/{course.gradebook.name}"))
    return [
        Origin("the model answer", [Reference("the model answer", model)], []),
        *(_term(assignment, path) for path in terms),
        *(_folder(assignment, path) for path in dict.fromkeys(named)),
    ]


def read_allowed(assignment: Assignment, named: Iterable[Path]) -> str:
    """As one text, the code that students were free to take."""
    origins = [_folder(assignment, path) for path in named]
    if problems := [problem for origin in origins for problem in origin.problems]:
        raise GraderError(problems[0])
    return "\n".join(s.text for origin in origins for each in origin.references for s in each.sources)


def identities(receipt: Receipt) -> frozenset[str]:
    """What a student is known by in another term. Moodle numbers them anew for each assignment."""
    ids = {value for kind, value in receipt.ids.items() if kind != "moodle"} | {receipt.person}
    return frozenset(ids | {receipt.name if receipt.lms is Lms.MOODLE else receipt.student}) - {""}


def _term(assignment: Assignment, path: Path) -> Origin:
    term, given, references = f"the term {printable(path.parent.name)}", assignment.given_files(), []
    try:
        with ArchivedGradebook(path) as book, book.transaction():
            authors = defaultdict(list)
            for receipt, submission in book.latest_work(assignment.name):
                authors[receipt.group or receipt.student, submission].append(receipt)
            for (_, submission), receipts in authors.items():
                who = ", ".join(receipt.name or receipt.student for receipt in receipts)
                sources = (s for answer in book.answers(submission) for s in with_modules(answer, given))
                known_as = frozenset().union(*map(identities, receipts))
                references.append(Reference(f"{who} of {term}", tuple(dict.fromkeys(sources)), known_as))
    except GraderError as error:
        return Origin(term, [], [str(error)])
    return Origin(term, references, [])


def _folder(assignment: Assignment, path: Path) -> Origin:
    """Each file of code stands alone, since nothing says which of them belong together."""
    if not path.exists():
        raise GraderError(f"There is no file or folder {path}.")
    origin = Origin(printable(str(path)), [], [])
    with os_errors_as_unreadable(origin.name):
        if path.is_dir():
            files = {f"{origin.name}/{name}": file for name, file in list_folder(path).items()}
        elif is_zip(path.name):
            files = {f"{origin.name}/{n}": file for n, file in list_zip(open_zip(path, origin.name)).items()}
        else:
            files = {origin.name: ListedFile(path.stat().st_size, path.read_bytes)}
    for count, reference in enumerate(_code_in(assignment, files, origin.problems)):
        if count == MAX_ENTRIES:
            raise GraderError(f"{path} holds more than {MAX_ENTRIES:,} files of code.")
        origin.references.append(reference)
    if not origin.references:
        cause = "".join(f" {problem}" for problem in origin.problems[:1])
        raise GraderError(f"{path} holds no .py file or notebook.{cause}")
    return origin


def _code_in(
    assignment: Assignment, files: FileListing, problems: list[str], nesting: int = 0
) -> Iterator[Reference]:
    for name, file in sorted(files.items()):
        try:
            with os_errors_as_unreadable(name):
                if code_name(name):
                    answer = read_answer(assignment, name, file)
                    sources = (
                        Source(source.name.replace(answer.name, base_name(name), 1), source.text)
                        for source in answer.sources
                    )
                    yield Reference(name, tuple(sources))
                elif is_zip(name):
                    if nesting == MAX_NESTING:
                        raise UnreadableError(f"{name} lies within more than {MAX_NESTING} zips.")
                    check_size(assignment, file.size)
                    inner = {f"{name}/{n}": f for n, f in list_zip(open_zip(file.read(), name)).items()}
                    yield from _code_in(assignment, inner, problems, nesting + 1)
        except UnreadableError as error:
            problems.append(str(error) if name in str(error) else f"{name}: {error}")
