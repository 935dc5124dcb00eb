"""The coordinator's side: workers as child processes, restarted if they die, and several at once."""

import contextlib
import os
import pickle
import queue
import signal
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

from msgspec.structs import replace

from grader.errors import GraderError, KilledError
from grader.sandbox.process.launch import can_fork
from grader.sandbox.process.temporary import TemporaryFolder
from grader.submissions.model import Answer
from grader.verdicts import Case, Drawing, Evaluation, Suspect, Verdict
from grader.workers.jobs import PROGRESS, Draw, FindSuspects, Job, RecordForHandout, Reply, Task
from grader.workers.second_looks import passed_both, unless_ignored
from grader.workers.spawning import WorkerProcess, spawn_worker, template_for

if TYPE_CHECKING:
    from grader.workers.template import Template

T = TypeVar("T")
R = TypeVar("R")
SEARCH_SECONDS = 3.0
_MAX_RESTARTS = 50
_workers: "weakref.WeakSet[Worker]" = weakref.WeakSet()
_template: "ContextVar[Template | None]" = ContextVar("template", default=None)
"""For the workers that this thread makes."""


class ModelRun(NamedTuple):
    """It outlives the process that learnt it."""

    seed: int
    data: bytes
    unreached: frozenset[str]
    lends: frozenset[str]
    is_imported: bool
    has_passed: bool


class _Died(Exception):
    pass


class Worker:
    """Starts at once and in the background, so create it before any other preparation."""

    def __init__(self, job: Job, model: ModelRun | None = None, template: "Template | None" = None) -> None:
        self.job, self.model = job, model
        self._template = template or _template.get()
        self.signatures: list[bytes] = []
        """What the known mistakes were seen to do. It only grows, and workers may share it."""
        self._closed = False
        self._lock = threading.RLock()
        self._process: WorkerProcess | None = None
        self._cases: list[Case] | None = None
        _workers.add(self)
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def cases(self) -> list[Case]:
        """The tests, once they are collected. Raises the course's fault, if it has one."""
        if self._process is None:
            self._start()
        if self._cases is None:
            try:
                self._cases = self._receive()
            except _Died:
                raise self._failure() from None
        return self._cases

    def run(self, task: Task) -> Evaluation:
        if task.is_model:
            return self._run_model(task)
        self._know_model(task.seed)
        reply = self._run(task)
        # An end without a trace may be the machine's doing. If it is the code's, it happens again.
        if any(r.verdict is Verdict.CRASHED and r.place is None for r in reply.evaluation.results):
            reply = self._run(task)
        evaluation = reply.evaluation
        if reply.has_hollow_pass:
            task = replace(task, none_for_empty=True, diagnose=False)
            evaluation = unless_ignored(evaluation, (with_none := self._run(task)).evaluation)
            reply = replace(
                reply, has_unexpected_change=reply.has_unexpected_change or with_none.has_unexpected_change
            )
        if reply.has_unexpected_change:
            on_copies = self._run(replace(task, only_expected_changes=True, diagnose=False))
            evaluation = passed_both(evaluation, on_copies.evaluation)
        return evaluation

    def find_suspects(self, answer: Answer, evaluation: Evaluation) -> tuple[Suspect, ...]:
        """Takes at most `SEARCH_SECONDS`. It is only advice, so whatever goes wrong gives none."""
        public = tuple(result for result in evaluation.results if not result.case.hidden)
        if not any(result.is_searchable for result in public):
            return ()
        if self.job.pytest_json:  # another run would write over pytest's report
            return ()
        self._know_model(None)
        timer = threading.Timer(0.96 * SEARCH_SECONDS, self._stop)  # stopping takes a moment too
        timer.start()
        try:
            suspects, is_spent = self._request(
                FindSuspects(answer, public, time.time() + 0.88 * SEARCH_SECONDS)
            )
        except (_Died, GraderError):
            suspects, is_spent = (), True
        finally:
            timer.cancel()
            timer.join()
        if is_spent:
            self._replace()
        return tuple(suspects)

    def record_for_handout(self) -> dict[str, bytes]:
        return self._request_once(RecordForHandout())

    def draw(self, answer: Answer) -> Drawing:
        return self._request_once(Draw(answer))

    def _request_once(self, request: Draw | RecordForHandout) -> Any:
        self._know_model(None)
        try:
            return self._request(request)
        except _Died:
            raise self._failure() from None
        finally:
            if not can_fork():
                self._stop()

    def _know_model(self, seed: int | None) -> None:
        """Every answer is held to what the model answer does. A handout has that on record."""
        assignment = self.job.assignment
        if not assignment.course.is_handout and (self.model is None or self.model.seed != self._seed(seed)):
            self._run_model(Task(Answer.of_files(assignment.model_answers()), seed=seed, is_model=True))

    def _run_model(self, task: Task) -> Evaluation:
        reply = self._run(task)
        spies = self._run(replace(task, probes=True)).needs_lending if reply.assigns else frozenset()
        if reply.needs_lending or spies:
            reply = self._run(replace(task, always_lends=reply.needs_lending | spies))
        has_passed = all(result.passed for result in reply.evaluation.results)
        self.model = ModelRun(
            self._seed(task.seed), reply.model, reply.unreached, reply.lends, reply.is_imported, has_passed
        )
        self._has_model = False
        return reply.evaluation

    def _seed(self, seed: int | None) -> int:
        return self.job.assignment.course.seed if seed is None else seed

    def _run(self, task: Task) -> Reply:
        try:
            return self._run_restarting(task)
        except KilledError:  # the memory that another program took may be free again
            return self._run_restarting(task)

    def _run_restarting(self, task: Task) -> Reply:
        for _ in range(_MAX_RESTARTS):
            cases, process = self.cases(), self._process
            try:
                reply: Reply = self._request(task)
                self.signatures += reply.signatures
                if reply.is_spent:
                    self._replace()
                return reply
            except _Died:
                if sys.platform == "win32" or not process or process.wait() != -signal.SIGXCPU:
                    raise self._failure() from None
            # The kernel ended a check that was stuck on something that the student returned.
            index = int((self._folder.path / PROGRESS).read_bytes() or -1)
            if index < 0 and not task.diagnose:
                break
            task = (
                replace(task, diagnose=False)
                if index < 0
                else replace(task, overdue=task.overdue | {cases[index].id})
            )
            self._stop()
        raise self._failure()

    def _replace(self) -> None:
        self._stop()
        if self.job.stay_warm:
            self._start()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._stop()

    def _start(self) -> None:
        with self._lock:
            if self._closed:
                raise GraderError("Grading was stopped.")
            self._cases, self._has_model = None, False
            self._busy = True
            self._process, self._folder = spawn_worker(self._template)
            with contextlib.suppress(_Died):
                self._send(self.job)

    def _request(self, request: Task | Draw | FindSuspects | RecordForHandout) -> Any:
        self.cases()
        model = self.model.data if self.model and not self._has_model else b""
        if not self._has_model:
            self._has_model, self._signatures_sent = True, 0
        signatures = self.signatures[self._signatures_sent :]
        self._signatures_sent += len(signatures)
        self._send((model, signatures, request))
        return self._receive()

    def _send(self, message: object) -> None:
        process, self._busy = self._process, True
        try:
            assert process and process.stdin
            process.stdin.write(pickle.dumps(message))
            process.stdin.flush()
        except (OSError, ValueError, AssertionError):
            raise _Died from None

    def _receive(self) -> Any:
        process = self._process
        try:
            assert process and process.stdout
            reply = pickle.load(process.stdout)
        except (EOFError, OSError, ValueError, AssertionError, pickle.UnpicklingError):
            raise _Died from None
        self._busy = False
        if isinstance(reply, GraderError):
            self._stop()
            raise reply
        return reply

    def _failure(self) -> GraderError:
        with self._lock:
            if self._process is None:
                return GraderError("Grading was stopped.")
            log = (self._folder.path / "errors").read_text(encoding="utf-8", errors="replace")[-3000:]
            self._stop()
        return GraderError(f"The process that runs the tests ended unexpectedly.\n{log}".strip())

    def _stop(self) -> None:
        with self._lock:
            process, self._process = self._process, None
            if process is None:
                return
            assert process.stdin and process.stdout
            if not self._busy:  # it ends by itself, and waits for its own children
                with contextlib.suppress(OSError):
                    process.stdin.close()
                process.stdout.read()
            with contextlib.suppress(OSError):
                process.kill() if sys.platform == "win32" else os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            for stream in (process.stdin, process.stdout):
                with contextlib.suppress(OSError):
                    stream.close()
            self._folder.remove()


class Pool:
    """Workers for one job. Each takes the next item as soon as it is free."""

    def __init__(self, job: Job, size: int) -> None:
        with contextlib.ExitStack() as stack:
            shared, template = stack.enter_context(TemporaryFolder()), stack.enter_context(template_for(size))
            job = replace(job, shared=shared if size > 1 else None, stay_warm=True)
            self.workers = [stack.enter_context(Worker(job, template=template)) for _ in range(size)]
            self._resources = stack.pop_all()
        for worker in self.workers:
            worker.signatures = self.workers[0].signatures

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._resources.close()

    def map(
        self,
        function: Callable[[Worker, T], R],
        items: Iterable[T],
        prepare: Callable[[Worker], object] = Worker.cases,
    ) -> Iterator[R]:
        """Results as they finish. Items are drawn one at a time, so a class need not fit in memory."""
        remaining, turn = iter(items), threading.Lock()
        finished: queue.SimpleQueue[tuple[R] | BaseException | None] = queue.SimpleQueue()

        def draw() -> tuple[T, ...]:
            with turn:
                return next(((item,) for item in remaining), ())

        def work(worker: Worker) -> None:
            try:
                prepare(worker)
                while drawn := draw():
                    finished.put((function(worker, *drawn),))
            except BaseException as error:
                finished.put(error)
            finished.put(None)

        for worker in self.workers:
            threading.Thread(target=work, args=(worker,), daemon=True).start()
        for _ in self.workers:
            while (outcome := finished.get()) is not None:
                if isinstance(outcome, BaseException):
                    raise outcome
                yield outcome[0]


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def each_in_parallel(function: Callable[[T], R], items: list[T], size: int | None = None) -> Iterator[R]:
    """Results in order, for a function that does its work in workers of its own."""
    from concurrent.futures import ThreadPoolExecutor

    size = size or available_cores()
    with (
        template_for(len(items)) as template,
        ThreadPoolExecutor(size, initializer=_template.set, initargs=(template,)) as threads,
    ):
        try:
            yield from threads.map(function, items)
        except BaseException:  # Ctrl-C must not wait for them
            threads.shutdown(wait=False, cancel_futures=True)
            for worker in list(_workers):
                worker.close()
            raise
