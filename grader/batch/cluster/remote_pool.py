"""A batch's part on one Dask worker: a copy of the course, and the warm processes that grade by it."""

import contextlib
import functools
import pickle
import pkgutil
import queue
import re
import sys
import tempfile
import threading
import uuid
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from distributed import get_worker

from grader.batch.portable_course import PortableCourse, grader_code, unpack
from grader.batch.scheduling import Outcome, run_queued
from grader.course.config import find_course
from grader.course.libraries import library_versions
from grader.course.visibility import site_folders
from grader.errors import GraderError
from grader.results.gradebook.book import digest
from grader.sandbox.process.confinement import obstacle
from grader.workers.grading import prove_model_answer
from grader.workers.jobs import Job
from grader.workers.pool import Pool, Worker

_opened: "weakref.WeakKeyDictionary[_Processes, str]" = weakref.WeakKeyDictionary()
_opening = threading.Lock()


class RemotePool:
    """Dask holds one on each worker for as long as the coordinator is connected.

    It is plain data until it is used, and pickles as such, so Dask may spill it or move it.
    """

    _processes: "_Processes | None" = None

    def __init__(self, job: Job, portable: PortableCourse, most: int | None) -> None:
        self.batch = uuid.uuid4().hex
        self._files, self._assignment = portable.files, job.assignment.name
        self._libraries, self._software = portable.versions, _software()
        self._modules = _installed_modules()
        self._confined, self._most = job.confined, most
        self._withheld = [str(path) for path in (job.assignment.course.root, *job.withheld)]

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_processes": None}

    def open(self) -> int:
        """Raise if this worker is unfit to grade. Otherwise, say how many submissions it runs at once."""
        return self._running().size

    def run_queued(self, submissions: bytes) -> bytes:
        """Tasks and outcomes stay pickled on their way, so the scheduler needs no grader installed."""
        processes = self._running()
        worker = processes.idle.get()
        try:
            outcomes = [run_queued(worker, queued) for queued in pickle.loads(submissions)]
            outcomes = [_unless_it_needs(self._modules - _installed_modules(), each) for each in outcomes]
            if any(outcome.problem for outcome in outcomes):  # the fault may be this machine's
                prove_model_answer(worker)
            return pickle.dumps(outcomes)
        finally:
            processes.idle.put(worker)

    def _running(self) -> "_Processes":
        with _opening:
            if self._processes is None:
                self._check_fitness()
                self._processes = self._start()
            return self._processes

    def _check_fitness(self) -> None:
        theirs, ours = self._software | self._libraries, _software() | library_versions((), self._libraries)
        if differences := [
            f"{name} is {ours.get(name, 'missing')} there and {version} here"
            for name, version in theirs.items()
            if ours.get(name) != version
        ]:
            raise GraderError(f"Its versions differ: {'; '.join(differences)}.")
        if self._confined and (reason := obstacle()):
            raise GraderError(f"It cannot confine student code: {reason}.")

    def _start(self) -> "_Processes":
        host = get_worker()
        with contextlib.ExitStack() as stack:
            # Dask clears its own folder after a worker is killed.
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=host.local_directory)))
            unpack(self._files, folder)
            assignment = find_course(folder).assignment(self._assignment)
            withheld = tuple(map(Path, self._withheld))
            job = Job(assignment, foreign=True, confined=self._confined, withheld=withheld)
            pool = stack.enter_context(Pool(job, min(host.state.nthreads, self._most or sys.maxsize)))
            processes = _Processes(pool.workers, stack.pop_all())
        _opened[processes] = self.batch
        try:
            with ThreadPoolExecutor(processes.size) as threads:
                list(threads.map(prove_model_answer, pool.workers))
        except BaseException:
            processes.close()
            raise
        return processes


class _Processes:
    """They end when Dask lets go of the remote_pool, so also if the coordinator is killed."""

    def __init__(self, workers: list[Worker], resources: contextlib.ExitStack) -> None:
        self.size = len(workers)
        self.idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        for worker in workers:
            self.idle.put(worker)
        self.close = weakref.finalize(self, resources.close)


def close_remote_pools(batch: str) -> None:
    """At once, also in the middle of a submission."""
    for processes, owner in list(_opened.items()):
        if owner == batch:
            processes.close()


def _unless_it_needs(lacking: frozenset[str], outcome: Outcome) -> Outcome:
    """A score must not depend on which worker has a library that the student chose."""
    needed = lacking and lacking.intersection(re.findall(r"No module named \W*(\w+)", repr(outcome)))
    if not needed:
        return outcome
    return Outcome(
        outcome.submission, [], f"It imports {min(needed)}, which the coordinator has and a worker lacks."
    )


@functools.cache
def _installed_modules() -> frozenset[str]:
    return frozenset(module.name for module in pkgutil.iter_modules(map(str, site_folders())))


def _software() -> dict[str, str]:
    code = b"".join(grader_code().values()).replace(b"\r\n", b"\n")
    return {"Python": "{}.{}".format(*sys.version_info), "the grader's code": digest(code)[:8]}
