"""Where a batch's submissions run. A scheduler knows nothing of students, scores or the gradebook."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol, Self

from msgspec.structs import replace

from grader.course.sources import Opened
from grader.errors import GraderError
from grader.submissions.model import Answer
from grader.verdicts import Drawing, Evaluation
from grader.workers.grading import prove_model_answer, run_answers
from grader.workers.jobs import Job
from grader.workers.opened_files import OpenedFiles
from grader.workers.pool import Pool, Worker, available_cores

_FEW_WORKERS = 4
"""So many may start before the size of the class is known."""


class QueuedSubmission(NamedTuple):
    submission: str
    """Its hash."""
    answers: list[Answer]
    draws: bool = False
    """Whether its figures are wanted too."""


class Outcome(NamedTuple):
    submission: str
    evaluations: list[Evaluation]
    problem: str = ""
    """How the grader failed, if there are no evaluations."""
    drawings: tuple[Drawing, ...] = ()


class Scheduler(Protocol):
    job: Job
    size: int
    """How many submissions it can run at once."""

    def start(self, count: int | None = None) -> None:
        """Get ready, in the background, for about so many submissions. Once it has, calls do nothing."""

    def run(self, submissions: Iterable[QueuedSubmission]) -> Iterator[Outcome]:
        """`run_queued` each once, in any order, on workers that have passed `prove_model_answer`."""

    def opened_files(self) -> Opened:
        """Those that the tests are known to have read so far."""


def run_queued(worker: Worker, queued: QueuedSubmission) -> Outcome:
    try:
        evaluations = run_answers(worker, queued.answers)
        drawings = tuple(_drawing(worker, answer) for answer in queued.answers if queued.draws)
        return Outcome(queued.submission, evaluations, drawings=drawings)
    except GraderError as error:
        return Outcome(queued.submission, [], str(error))


def _drawing(worker: Worker, answer: Answer) -> Drawing:
    try:
        return worker.draw(answer)
    except GraderError as error:  # the tests' results stand
        return Drawing(notes=(str(error),))


class LocalScheduler:
    """This machine's cores. No process starts unless there is work."""

    def __init__(self, job: Job, size: int | None = None) -> None:
        self.job, self.size = job, size or available_cores()
        self._pool: Pool | None = None
        self._opened: OpenedFiles | None = None
        self._stack = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def start(self, count: int | None = None) -> None:
        if self._pool is None and (count or self.size <= _FEW_WORKERS):
            self._opened = self._stack.enter_context(OpenedFiles(self.job.assignment.course))
            job = replace(self.job, opened_log=self._opened.log)
            self._pool = self._stack.enter_context(Pool(job, min(self.size, count or self.size)))

    def run(self, submissions: Iterable[QueuedSubmission]) -> Iterator[Outcome]:
        assert self._pool
        return self._pool.map(run_queued, submissions, prepare=prove_model_answer)

    def opened_files(self) -> Opened:
        return self._opened.so_far() if self._opened else Opened()
