"""The student's warnings and log records, issued again in the tests' process."""

import logging
import warnings

from grader.sandbox.boundary.inbound import BadMessage
from grader.sandbox.boundary.mirrors import rebuild_error


def issue(notice: object) -> None:
    """The student's process has applied the test's filters and levels already."""
    match notice:
        case (parts, int(line)):
            warning = rebuilt(parts)
            if not isinstance(warning, Warning):
                raise BadMessage("it is malformed")
            with warnings.catch_warnings(action="always"):
                # Showing a warning reads its file, so the student does not get to name one.
                warnings.warn_explicit(warning, type(warning), "<the answer>", line)
        case (str(name), int(level), str(text), str(file), int(line), str(function), dict(extra), parts):
            error = rebuilt(parts)
            raised = None if error is None else (type(error), error, None)
            record = logging.LogRecord(name, level, file, line, text, (), raised, function)
            for key, value in extra.items():
                is_free = type(key) is str and not key.startswith("_") and not hasattr(record, key)
                if is_free and type(value) in (type(None), bool, int, float, str):
                    setattr(record, key, value)
            logging.getLogger(name).callHandlers(record)
        case _:
            raise BadMessage("it is malformed")


def rebuilt(parts: object) -> BaseException | None:
    match parts:
        case (kind, tuple(args), str(text), remote) if all(
            type(argument) in (type(None), bool, int, float, str) for argument in args
        ):
            return rebuild_error(kind, args, text, remote)
    return None
