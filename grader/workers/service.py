"""A worker's loop: one request in, one reply out.

The worker itself runs no test. Each answer gets a fork of it, so nothing carries over from one to the next.
Where there is no `fork`, the worker runs one answer and is replaced.
"""

import contextlib
import functools
import gc
import pickle
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, NamedTuple, TypeVar

import msgspec

from grader.course.config import MEGABYTE, RECORDED_EXPECTATIONS, RECORDED_MISTAKES
from grader.errors import GraderError
from grader.markers import once
from grader.sandbox.boundary import text_guard
from grader.sandbox.boundary.outputs import Observation
from grader.sandbox.guest.limits import data_in_use, set_limits
from grader.sandbox.process.launch import Launcher, can_fork
from grader.sandbox.process.watchdog import Watchdog
from grader.submissions import ipython
from grader.submissions.model import Answer
from grader.testing.collection import Test
from grader.testing.diagnosis import Diagnosis, NotYetObserved, RunAnswer
from grader.testing.drawing import draw
from grader.testing.expectations import Expectation
from grader.testing.forbidding import check_forbidden_names
from grader.testing.once_cache import OnceCache
from grader.testing.runner import CaseRunner, ObservedRun, Plan
from grader.testing.suite import Suite
from grader.verdicts import Evaluation, Suspect, scoring
from grader.workers.forking import in_fork
from grader.workers.jobs import PROGRESS, Draw, FindSuspects, Job, RecordForHandout, Reply, Task
from grader.workers.warming import libraries_since, warm_up

T = TypeVar("T")
_OWN_MEMORY = 256 * MEGABYTE
"""For the grader's records, beyond what one check may take."""


class _Learnt(NamedTuple):
    seed: int
    expectations: dict[str, Expectation]
    observations: dict[str, Observation]
    once_values: dict[str, bytes]
    libraries: list[str]
    """The installed modules that it imported."""
    crossed: list[str]
    """The modules whose classes and functions went to the student's process."""


class Service:
    def __init__(
        self, job: Job, folder: Path, launcher: Launcher, tasks: IO[bytes], replies: IO[bytes]
    ) -> None:
        self._job, self._folder, self._launcher = job, folder, launcher
        self._tasks, self._replies = tasks, replies
        self._assignment = job.assignment
        self._watchdog = Watchdog(job.assignment, launcher)
        self._suite = Suite(job.assignment, self._watchdog, self._serve)
        self._progress = (folder / PROGRESS).open("wb", buffering=0)
        self._once = OnceCache(job.shared, self._computing_once)
        self._expectations: dict[str, Expectation] = {}
        self._is_spent = False
        once.recall = self._once.recall
        text_guard.install(self._is_from_student)

    def main(self) -> None:
        self._suite.main(self._folder, self._job.pytest_json)

    def _serve(self, suite: Suite) -> None:
        self._runner = CaseRunner(self._assignment, suite, self._launcher, self._watchdog, self._note)
        self._diagnosis = Diagnosis(
            self._assignment, self._watchdog, self._job.foreign and self._job.stay_warm
        )
        self._indices = {test.case.id: index for index, test in enumerate(suite.tests)}
        recorded = self._assignment.folder / RECORDED_EXPECTATIONS
        if self._assignment.course.is_handout and recorded.is_file():
            self._runner.expect(msgspec.msgpack.decode(recorded.read_bytes(), type=dict[str, Expectation]))
        self._settle()
        self._reply([test.case for test in suite.tests])
        while self._tasks.peek(1):  # type: ignore[attr-defined]
            model, signatures, request = pickle.load(self._tasks)
            if model:
                self._adopt(pickle.loads(model))
            for signature in signatures:
                self._diagnosis.take_news(signature)
            if isinstance(request, RecordForHandout):
                self._reply(self._apart(self._record))
            elif isinstance(request, FindSuspects):
                self._reply((self._apart(functools.partial(self._suspects, request)), self._is_spent))
            elif isinstance(request, Draw):
                details = self._assignment, request.answer, self._launcher, self._watchdog
                self._reply(self._apart(functools.partial(draw, *details)))
            else:
                self._reply(self._learn(request) if request.is_model else self._grade(request))
            if self._job.stay_warm:
                self._launcher.warm()
        if not self._job.pytest_json:  # pytest's own shutdown is slow, and has nothing to do
            raise GraderError("There is no more work.")

    def _learn(self, task: Task) -> Reply:
        def run_model() -> Reply:
            check_forbidden_names(self._assignment)  # what this imports, the tests do not need
            loaded, self._once.is_filling = set(sys.modules), True
            run = self._run(task.answer, plan)
            libraries = libraries_since(loaded)
            crossed = list(self._launcher.visibility.offered)
            model = _Learnt(
                plan.seed, run.expectations, run.observations, self._once.values, libraries, crossed
            )
            counted = scoring([test.case for test in plan.tests])
            asking = {case for case, expectation in run.expectations.items() if expectation.uses}
            return Reply(
                self._evaluation(task, run),
                self._is_spent,
                pickle.dumps(model),
                run.needs_lending,
                frozenset({c.question for c in counted} - {c.question for c in counted if c.id in asking}),
                frozenset(name for seen in run.expectations.values() for name in seen.lends),
                self._suite.imports_answer,
                assigns=run.assigns,
            )

        plan = self._plan(task)
        return self._apart(run_model)

    def _adopt(self, model: _Learnt) -> None:
        self._expectations, self._once.values = model.expectations, model.once_values
        self._runner.expect(model.expectations)
        self._diagnosis.begin(model.seed, model.observations)
        if self._job.stay_warm and can_fork():
            warm_up(model.libraries, self._suite.tests, model.observations.values())
            for module in sys.modules.keys() & model.crossed:
                self._launcher.visibility.offers(module)
            self._settle()
            if self._job.meets_every_mistake:
                self._diagnosis.signatures = self._apart(
                    lambda: self._diagnosis.observe_all(self._suite.tests, self._run_apart)
                )

    def _grade(self, task: Task) -> Reply:
        def run_and_diagnose() -> Reply | ObservedRun:
            run = self._run(task.answer, plan)
            self._suite.reporting = False
            try:
                return self._diagnosed(task, run, self._run if self._is_spent else None)
            except NotYetObserved:
                return run

        if self._job.stay_warm and ipython.preload_for(task.answer):  # or each fork would import it anew
            self._settle()
        plan = self._plan(task)
        self._suite.reporting = self._job.pytest_json is not None
        outcome = self._apart(run_and_diagnose)
        if isinstance(outcome, Reply):
            return outcome
        # A known mistake has yet to run, and needs a process in which no test has.
        return self._apart(functools.partial(self._diagnosed, task, outcome, self._run_apart))

    def _suspects(self, request: FindSuspects) -> list[Suspect]:
        from grader.suspects.search import find_suspects

        plan = Plan(self._suite.tests, self._assignment.course.seed)
        self._suite.reporting = False
        return find_suspects(self._assignment, self._runner, plan, *msgspec.structs.astuple(request))

    def _record(self) -> dict[str, bytes]:
        public = [test for test in self._suite.tests if not test.case.hidden]
        expectations = {test.case.id: self._expectations.get(test.case.id) for test in public}
        return {
            RECORDED_MISTAKES: self._diagnosis.record(public, self._run_apart),
            RECORDED_EXPECTATIONS: msgspec.msgpack.encode(
                {case: each.for_handout() for case, each in expectations.items() if each}, order="sorted"
            ),
        }

    def _plan(self, task: Task) -> Plan:
        tests = [test for test in self._suite.tests if task.question in (None, test.case.question)]
        if task.until_failure == "public":
            tests = [test for test in tests if not test.case.hidden]
        elif task.until_failure:
            counted = scoring([test.case for test in tests])
            tests = [test for test in tests if test.case in counted]
        seed = self._assignment.course.seed if task.seed is None else task.seed
        return Plan(
            tests,
            seed,
            task.lent,
            task.is_model,
            task.always_lends,
            task.probes,
            task.overdue,
            task.until_failure is not None,
            task.only_expected_changes,
            task.none_for_empty,
        )

    def _run(self, answer: Answer, plan: Plan) -> ObservedRun:
        run = self._runner.run(answer, plan)
        self._note(None)
        return run

    def _run_apart(self, answer: Answer, plan: Plan) -> ObservedRun:
        return self._apart(lambda: self._run(answer, plan))

    def _apart(self, function: Callable[[], T]) -> T:
        """In a fork, unless there is none, or pytest's own report of this run is wanted."""

        def watched() -> T:
            self._watchdog.start()
            self._suite.rewind_files()
            return function()

        if self._is_spent:
            return function()
        self._is_spent = not can_fork() or self._suite.reporting
        return watched() if self._is_spent else in_fork(watched, abandon_on=self._tasks.fileno())

    def _diagnosed(self, task: Task, run: ObservedRun, run_answer: RunAnswer | None) -> Reply:
        evaluation = self._evaluation(task, run)
        if task.diagnose:
            tests = [test for test in self._suite.tests if test.case.id in run.results]
            mistakes, fingerprints = self._diagnosis.name_mistakes(run, tests, run_answer)
            evaluation = msgspec.structs.replace(evaluation, mistakes=mistakes, fingerprints=fingerprints)
        return Reply(
            evaluation,
            self._is_spent,
            has_unexpected_change=run.has_unexpected_change,
            has_hollow_pass=run.has_hollow_pass,
            signatures=self._diagnosis.news(),
        )

    def _evaluation(self, task: Task, run: ObservedRun) -> Evaluation:
        return Evaluation(task.answer.name, tuple(run.results.values()), run.notes, flags=run.flags)

    @contextlib.contextmanager
    def _computing_once(self, name: str) -> Iterator[None]:
        """Off the student's clock, unless their code asks for it. What the model answer asks is stored."""
        access, is_model = self._suite.access, self._once.is_filling
        is_theirs = access is not None and access.conversation.is_in_callback and not is_model
        with (
            self._suite.apart(name),
            contextlib.nullcontext() if is_theirs else self._watchdog.paused(is_model),
        ):
            yield

    def _settle(self) -> None:
        """Make forks cheap, and measure the memory limit from here."""
        gc.freeze()  # a collection in a fork would otherwise touch, and so copy, every page
        gc.enable()
        allowance = int(self._assignment.memory_mb * MEGABYTE) + _OWN_MEMORY
        set_limits(final=False, DATA=data_in_use() + allowance, CORE=0)

    def _note(self, test: Test | None) -> None:
        self._progress.seek(0)
        self._progress.write(b"%8d" % (self._indices[test.case.id] if test else -1))

    def _is_from_student(self, text: str) -> bool:
        access = self._suite.access
        # Python keeps one copy of each single character, so there identity proves nothing.
        return access is not None and len(text) > 1 and id(text) in access.conversation.texts

    def _reply(self, reply: object) -> None:
        self._replies.write(pickle.dumps(reply))
        self._replies.flush()
