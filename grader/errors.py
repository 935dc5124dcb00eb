"""The failures that reach a user as one message."""

from collections.abc import Iterable


class GraderError(Exception):
    """The command, the course or the machine is at fault. Never a student's score."""


class MachineError(GraderError):
    """The machine could not give student code what its limits promise."""

    @classmethod
    def of(cls, error: OSError) -> "MachineError":
        place = f" ({error.filename})" if error.filename else ""
        return cls(f"This machine is at fault, so no score was given. {error.strerror or error}{place}.")


class KilledError(MachineError):
    """Something outside the grader ended the student's process."""


class UnreadableError(GraderError):
    """One submission cannot be graded as it stands."""


class MissingError(UnreadableError):
    """There is no answer where one was expected."""


def choices(wrong: str, known: Iterable[str]) -> str:
    """The sentence that follows an unknown name."""
    import difflib

    known = list(known)
    if close := difflib.get_close_matches(wrong.lower(), known, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(known)}." if known else "There are none yet."
