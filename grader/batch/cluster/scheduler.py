"""The coordinator's side: it finds the cluster's workers, and keeps each fit one busy.

Every task is tied to one worker, since only there are the warm processes. Its function comes from the
standard library, so that a worker without the grader fails that task and nothing else.
"""

import asyncio
import concurrent.futures
import contextlib
import logging
import pickle
import time
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator
from operator import methodcaller
from typing import Any, Self

from distributed import Client, Future, Security
from distributed.comm import connect

from grader.batch.cluster.backlog import Backlog
from grader.batch.cluster.remote_pool import RemotePool, close_remote_pools
from grader.batch.portable_course import PortableCourse
from grader.batch.scheduling import Outcome, QueuedSubmission
from grader.course.sources import Opened
from grader.errors import GraderError
from grader.workers.jobs import Job

CONNECT_SECONDS = 5
PATIENCE_SECONDS = 120
"""How long a batch waits while it has no worker."""
_LOOK_EVERY = 0.5
_TASK_SECONDS = 0.5
"""Quick submissions are sent several at a time, to fill this long: a task costs as much as one of them."""
_MAX_PER_TASK = 100


class DaskScheduler:
    size = 1
    """Workers may come and go, so any work at all is a reason to start."""

    def __init__(self, job: Job, address: str, most: int | None, tell: Callable[[str], None]) -> None:
        """A worker runs as many submissions at once as it has threads, or `most`. `tell` gets the news."""
        self.job, self._address, self._most, self._tell = job, address, most, tell
        self._backlog = Backlog()
        self._overseer: concurrent.futures.Future[None] | None = None
        self._serving: dict[str, asyncio.Task[None]] = {}
        self._refused: set[str] = set()
        self._has_had_worker = False

    def __enter__(self) -> Self:
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # what matters is said in our words
        warnings.filterwarnings("ignore", module="distributed")
        try:
            asyncio.run(_knock(self._address))
            self._client = Client(self._address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise GraderError(
                f"No Dask scheduler can be reached at {self._address}: {error.__cause__ or error}"
            ) from None
        self._loop = self._client.sync(_running_loop)
        return self

    def __exit__(self, *error: object) -> None:
        if self._overseer:
            self._overseer.cancel()
            with contextlib.suppress(OSError):
                self._client.sync(self._dismiss_all, callback_timeout=CONNECT_SECONDS)
        with contextlib.suppress(OSError):
            self._client.close(CONNECT_SECONDS)

    def start(self, count: int | None = None) -> None:
        if self._overseer is None and count != 0:
            self._portable = PortableCourse(self.job.assignment)
            self._remote_pool = RemotePool(self.job, self._portable, self._most)
            self._overseer = asyncio.run_coroutine_threadsafe(self._oversee(), self._loop)

    def run(self, submissions: Iterable[QueuedSubmission]) -> Iterator[Outcome]:
        self._loop.call_soon_threadsafe(self._backlog.fill, submissions)
        return self._backlog.outcomes()

    def opened_files(self) -> Opened:
        return self._portable.opened

    async def _oversee(self) -> None:
        try:
            # Workers fetch this from each other, so it leaves the coordinator only once.
            packed = self._client.submit(bytes, pickle.dumps(self._remote_pool), pure=False)
            async with asyncio.TaskGroup() as group:
                idle_looks = 0
                while True:
                    present = await self._workers_present(packed)
                    for address in self._serving.keys() - present:
                        self._serving.pop(address).cancel()
                        self._tell(f"Worker {address} has left. Others take over its submissions.")
                    for address in present - self._serving.keys() - self._refused:
                        self._serving[address] = group.create_task(self._serve(address, packed))
                    idle_looks = 0 if self._serving else idle_looks + 1
                    self._check_patience(idle_looks)
                    await asyncio.sleep(_LOOK_EVERY)
        except Exception as error:
            self._backlog.abandon(_first(error))

    async def _workers_present(self, packed: Future) -> set[str]:
        with contextlib.suppress(OSError):
            if not packed.cancelled():  # as all tasks are once the connection breaks
                return set(await self._client.nthreads())
        raise GraderError(
            f"The Dask scheduler at {self._address} was lost. Run the batch again: it keeps what is graded."
        )

    def _check_patience(self, idle_looks: int) -> None:
        if self._refused and not self._has_had_worker and idle_looks * _LOOK_EVERY > 2:
            raise GraderError(f"No worker at {self._address} is fit to grade, for the reasons above.")
        if idle_looks == 1 and (self._has_had_worker or not self._refused):
            self._tell(f"Waiting up to {PATIENCE_SECONDS} s for a worker to join {self._address}.")
        if idle_looks * _LOOK_EVERY > PATIENCE_SECONDS:
            raise GraderError(
                f"{self._address} has no worker to grade on. Start some, and run the batch again."
            )

    async def _serve(self, address: str, packed: Future) -> None:
        remote_pool = self._client.submit(pickle.loads, packed, workers=[address], pure=False)
        try:
            size = await self._call(address, remote_pool, "open")
            self._has_had_worker = True
            async with asyncio.TaskGroup() as group:
                for _ in range(size):
                    group.create_task(self._feed(address, remote_pool))
        except* _Unfit as errors:
            self._refused.add(address)
            self._serving.pop(address, None)
            self._tell(f"Worker {address} is left out. {_first(errors)}")

    async def _feed(self, address: str, remote_pool: Future) -> None:
        most = 1
        while True:
            submissions, start = await self._backlog.take(most), time.monotonic()
            try:
                outcomes = pickle.loads(
                    await self._call(address, remote_pool, "run_queued", pickle.dumps(submissions))
                )
            except BaseException:
                self._backlog.give_back(submissions)
                raise
            self._backlog.settle(submissions, outcomes)
            fitting = int(len(submissions) * _TASK_SECONDS / (time.monotonic() - start))
            most = max(1, min(fitting, 2 * most, _MAX_PER_TASK))

    async def _call(self, address: str, remote_pool: Future, method: str, *arguments: bytes) -> Any:
        key = f"grader-{method}-{uuid.uuid4().hex}"
        task = self._client.submit(methodcaller(method, *arguments), remote_pool, workers=[address], key=key)
        try:
            return await task
        except concurrent.futures.CancelledError:
            await asyncio.Event().wait()  # the scheduler is lost, which the overseer is about to find
        except ImportError as error:
            raise _Unfit(f"It lacks this version of the grader: {error}.") from None
        except Exception as error:
            raise _Unfit(str(error) if isinstance(error, GraderError) else repr(error)) from None

    async def _dismiss_all(self) -> None:
        if addresses := list(self._serving):
            await self._client.run(
                close_remote_pools, self._remote_pool.batch, workers=addresses, on_error="ignore"
            )


class _Unfit(Exception):
    """Why a worker cannot grade."""


async def _knock(address: str) -> None:
    """A Client that fails on a malformed address or on TLS hangs when it is collected, so try without one."""
    connection = await connect(address, CONNECT_SECONDS, **Security().get_connection_args("client"))
    await connection.close()


async def _running_loop() -> asyncio.AbstractEventLoop:
    return asyncio.get_running_loop()


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
