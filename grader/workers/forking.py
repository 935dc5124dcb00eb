"""Running a function in a fork, so that nothing but its result remains."""

import os
import pickle
import select
import signal
import traceback
import warnings
from collections.abc import Callable
from typing import NoReturn, TypeVar

from grader.errors import GraderError

T = TypeVar("T")


def in_fork(function: Callable[[], T], abandon_on: int) -> T:
    """Gives up if the descriptor `abandon_on` becomes readable. If the fork dies, so does this process."""
    incoming, outgoing = os.pipe()
    with warnings.catch_warnings(action="ignore"):  # the only other thread is a watchdog at rest
        child = os.fork()
    if not child:
        os.close(incoming)
        _answer(function, outgoing)
    os.close(outgoing)
    with os.fdopen(incoming, "rb") as results:
        waiting = select.poll()
        for descriptor in (incoming, abandon_on):
            waiting.register(descriptor, select.POLLIN)
        if incoming not in dict(waiting.poll()):
            os.kill(child, signal.SIGKILL)
            raise GraderError("Grading was stopped.")
        try:
            result, error = pickle.load(results)
        except (EOFError, pickle.UnpicklingError):
            _end_as(child)
    os.waitpid(child, 0)
    if error:
        raise error
    return result


def _answer(function: Callable[[], object], outgoing: int) -> NoReturn:
    try:
        try:
            reply: tuple[object, GraderError | None] = function(), None
        except GraderError as error:
            reply = None, error
        with os.fdopen(outgoing, "wb") as results:
            pickle.dump(reply, results)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


def _end_as(child: int) -> NoReturn:
    """The coordinator reads the cause from the worker's exit status and its log, and starts another."""
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status < 0:
        os.kill(os.getpid(), -status)
    os._exit(1)
