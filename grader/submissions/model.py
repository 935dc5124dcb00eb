"""A submission, held in memory: nothing downstream touches the files that it came from."""

from collections.abc import Container

from msgspec import Struct
from msgspec.structs import replace

from grader.errors import UnreadableError

MAX_CODE = 500_000


def check_length(name: str, characters: int) -> None:
    if characters > MAX_CODE:
        raise UnreadableError(f"{name} has more than {MAX_CODE:,} characters of code.")


class Source(Struct, frozen=True, omit_defaults=True):
    """A `.py` file, or one cell of a notebook."""

    name: str
    text: str
    question: str | None = None
    """Of a cell, if the master notebook says which cells are whose."""


class Answer(Struct, frozen=True):
    """The `.py` file or the notebook, then any other answer files, with the files beside them."""

    name: str
    sources: tuple[Source, ...]
    files: dict[str, bytes] = {}
    notes: tuple[str, ...] = ()
    """What the student should know about how it was read."""
    live: bytes = b""
    """A notebook kernel's pickled definitions. `sources` are then only for showing lines."""

    @classmethod
    def of(cls, name: str, text: str) -> "Answer":
        return cls(name, (Source(name, text),))

    @classmethod
    def of_files(cls, texts: dict[str, str]) -> "Answer":
        return cls(next(iter(texts)), tuple(Source(name, text) for name, text in texts.items()))

    def without(self, files: Container[str]) -> "Answer":
        return replace(self, sources=tuple(source for source in self.sources if source.name not in files))


class Submission(Struct, frozen=True):
    student: str
    answers: tuple[Answer, ...]
    """Usually one. If the `.py` file and the notebook both hold work, both are graded."""


class Unreadable(Struct, frozen=True):
    """What stands in a class's list for a submission that cannot be graded."""

    student: str
    cause: str
