"""The failures that reach a user as one message."""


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
