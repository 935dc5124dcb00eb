"""The student's warnings and log records, which are kept for a test that listens to them."""

import logging
import warnings
from collections.abc import Callable
from typing import Any

from grader.sandbox.guest.surroundings import Log

MAX_NOTICES = 10_000
"""Of one call."""
_MAX_PRINTED = 20
_STANDARD_FIELDS = frozenset(vars(logging.makeLogRecord({})))
_ATOMS = (type(None), bool, int, float, str)


class Notices:
    """For one test."""

    def __init__(self, log: Log) -> None:
        self._log, self._printed = log, 0
        self._waiting: list[tuple[object, ...]] = []
        self._undo: list[Callable[[], object]] = []
        self._wants_warnings = False
        warnings.showwarning = self._on_warning  # type: ignore[assignment]
        warnings.simplefilter("default")

    def listen(self, filters: list[tuple[Any, ...]] | None, levels: dict[str, int] | None) -> None:
        """The test's filters of warnings and its loggers' levels. None where it does not listen."""
        self.stop()
        self._wants_warnings = filters is not None
        if filters is not None:
            outer = warnings.catch_warnings(action="always")
            outer.__enter__()
            self._undo.append(lambda: outer.__exit__(None, None, None))
            for action, message, category, module, line in reversed(filters):
                warnings.filterwarnings(action, message, category, module, line)
        if levels is not None:
            self._follow_logging(levels)

    def stop(self) -> None:
        while self._undo:
            self._undo.pop()()

    def take(self) -> list[tuple[object, ...]]:
        waiting, self._waiting = self._waiting, []
        return waiting

    def _follow_logging(self, levels: dict[str, int]) -> None:
        for name, level in levels.items():
            logger = logging.getLogger(name)
            self._undo.append(lambda logger=logger, level=logger.level: logger.setLevel(level))  # type: ignore[misc]
            logger.setLevel(level)
        call_handlers = logging.Logger.callHandlers

        def keep_and_handle(logger: logging.Logger, record: logging.LogRecord) -> None:
            self._on_record(record)
            if logger.hasHandlers():  # the test's handlers make the last resort needless
                call_handlers(logger, record)

        logging.Logger.callHandlers = keep_and_handle  # type: ignore[method-assign, assignment]
        self._undo.append(lambda: setattr(logging.Logger, "callHandlers", call_handlers))

    def _on_record(self, record: logging.LogRecord) -> None:
        extra = {k: v for k, v in vars(record).items() if k not in _STANDARD_FIELDS and type(v) in _ATOMS}
        error = record.exc_info[1] if record.exc_info else None
        where = record.pathname, record.lineno, str(record.funcName)
        self._keep(record.name, record.levelno, record.getMessage(), *where, extra, error and parts_of(error))

    def _on_warning(self, message: Any, category: type, file: str, line: int, *unused: object) -> None:
        self._printed += 1
        if self._printed <= _MAX_PRINTED:
            self._log.write(f"{category.__name__}: {message}\n")
        if self._wants_warnings:
            self._keep(parts_of(message), line)

    def _keep(self, *notice: object) -> None:
        if len(self._waiting) < MAX_NOTICES:
            self._waiting.append(notice)


def parts_of(error: BaseException) -> tuple[object, ...]:
    """What the test rebuilds it from."""
    is_plain = all(type(argument) in _ATOMS for argument in error.args)
    return type(error), error.args if is_plain else (str(error),), str(error), error
