"""A batch's submissions on their way through a cluster. Each comes out once, whatever befalls the workers."""

import asyncio
import collections
import queue
from collections.abc import Iterable, Iterator

from grader.batch.scheduling import Outcome, QueuedSubmission

MAX_TRIES = 3
_MAX_BYTES = 2**22


class Backlog:
    """`outcomes` is for the caller's thread, and all else for the event loop's."""

    def __init__(self) -> None:
        self._fresh: Iterator[QueuedSubmission] | None = None
        self._again: collections.deque[QueuedSubmission] = collections.deque()
        self._tries: collections.Counter[str] = collections.Counter()
        self._away = 0
        self._changed = asyncio.Event()
        self._finished: queue.SimpleQueue[Outcome | BaseException | None] = queue.SimpleQueue()

    def outcomes(self) -> Iterator[Outcome]:
        while (outcome := self._finished.get()) is not None:
            if isinstance(outcome, BaseException):
                raise outcome
            yield outcome

    def fill(self, submissions: Iterable[QueuedSubmission]) -> None:
        self._fresh = iter(submissions)
        self._changed.set()

    def abandon(self, error: BaseException) -> None:
        self._finished.put(error)

    async def take(self, most: int) -> list[QueuedSubmission]:
        """Wait for submissions. Whoever takes them must call `settle` or `give_back`."""
        while not (submissions := self._draw(most)):
            if self._fresh is not None and not self._away:
                self._finished.put(None)
            self._changed.clear()
            await self._changed.wait()
        self._away += len(submissions)
        return submissions

    def settle(self, submissions: list[QueuedSubmission], outcomes: list[Outcome]) -> None:
        for queued, outcome in zip(submissions, outcomes, strict=True):
            self._tries[queued.submission] += 1
            if outcome.problem and self._tries[queued.submission] < MAX_TRIES:
                self._again.append(queued)
            else:
                self._finished.put(outcome)
        self._away -= len(submissions)
        if self._again or not self._away:
            self._changed.set()

    def give_back(self, submissions: list[QueuedSubmission]) -> None:
        """Their worker is gone. A submission that is its undoing must not end one worker after another."""
        problem = f"{MAX_TRIES} workers in turn were lost while they ran it."
        self.settle(submissions, [Outcome(queued.submission, [], problem) for queued in submissions])

    def _draw(self, most: int) -> list[QueuedSubmission]:
        if self._again:  # alone, so that it takes no other down with it
            return [self._again.popleft()]
        submissions, size = [], 0
        for queued in self._fresh or ():
            submissions.append(queued)
            size += sum(len(data) for answer in queued.answers for data in answer.files.values())
            if len(submissions) >= most or size > _MAX_BYTES:
                break
        return submissions
