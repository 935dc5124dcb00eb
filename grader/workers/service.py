"""A worker's loop: one task in, one reply out."""

import gc
import pickle
from pathlib import Path
from typing import IO

from grader.course.config import MEGABYTE
from grader.errors import GraderError
from grader.markers import once
from grader.sandbox.boundary import text_guard
from grader.sandbox.guest.limits import data_in_use, set_limits
from grader.sandbox.process.launch import Launcher
from grader.sandbox.process.watchdog import Watchdog
from grader.testing.collection import Test
from grader.testing.diagnosis import Diagnosis
from grader.testing.once_cache import OnceCache
from grader.testing.runner import CaseRunner
from grader.testing.suite import Suite
from grader.verdicts import Evaluation, scoring
from grader.workers.jobs import PROGRESS, Job, RecordMistakes, Task

MAX_GROWTH = 256 * MEGABYTE


class Service:
    def __init__(
        self, job: Job, folder: Path, launcher: Launcher, tasks: IO[bytes], replies: IO[bytes]
    ) -> None:
        self._job, self._folder, self._launcher, self._tasks, self._replies = (
            job,
            folder,
            launcher,
            tasks,
            replies,
        )
        self._assignment = job.assignment
        self._watchdog = Watchdog(job.assignment, launcher)
        self._suite = Suite(job.assignment, self._watchdog, self._serve)
        self._diagnoses: dict[int, Diagnosis] = {}
        self._progress = (folder / PROGRESS).open("wb", buffering=0)
        once.recall = OnceCache(job.shared, self._watchdog).recall
        text_guard.install(self._is_from_student)

    def main(self) -> None:
        self._suite.main(self._folder, self._job.pytest_json)

    def _serve(self, suite: Suite) -> None:
        self._runner = CaseRunner(self._assignment, suite, self._launcher, self._watchdog)
        self._indices = {test.case.id: index for index, test in enumerate(suite.tests)}
        self._diagnosis(self._assignment.course.seed)  # a fault in mistakes.py shows now, not on a student
        gc.freeze()
        gc.enable()
        self._baseline = data_in_use()
        allowance = int(self._assignment.memory_mb * MEGABYTE) + MAX_GROWTH
        set_limits(final=False, DATA=self._baseline + allowance, CORE=0)
        self._reply([test.case for test in suite.tests])
        while self._tasks.peek(1):  # type: ignore[attr-defined]
            task = pickle.load(self._tasks)
            if isinstance(task, RecordMistakes):
                self._reply(self._diagnosis(self._assignment.course.seed).record(suite.tests))
            else:
                self._reply((self._grade(task), self._is_worn()))
            if self._job.stay_warm:
                self._launcher.warm()
        if not self._job.pytest_json:  # pytest's own shutdown is slow, and has nothing to do
            raise GraderError("There is no more work.")

    def _grade(self, task: Task) -> Evaluation:
        seed = self._assignment.course.seed if task.seed is None else task.seed
        tests = [test for test in self._suite.tests if task.question in (None, test.case.question)]
        if task.scoring_until_failure:
            counted = scoring([test.case for test in tests])
            tests = [test for test in tests if test.case in counted]
        self._suite.reporting = self._job.pytest_json is not None and not task.is_model
        run = self._runner.run(task.answer, tests, seed, self._note, task.overdue, task.scoring_until_failure)
        self._suite.reporting = False
        self._note(None)

        diagnosis = self._diagnosis(seed)
        if task.is_model:
            diagnosis.model |= run.observations
        diagnosis.void_hollow_passes(run, tests, suspect_objects=self._job.foreign)
        mistakes, fingerprints = diagnosis.name_mistakes(run, tests) if task.diagnose else ({}, {})
        return Evaluation(task.answer.name, tuple(run.results.values()), run.notes, mistakes, fingerprints)

    def _is_worn(self) -> bool:
        """Whether to be replaced: what one student's values left in caches must not cost the next a test."""
        if data_in_use() > self._baseline + MAX_GROWTH:
            self._suite.release()
        return data_in_use() > self._baseline + MAX_GROWTH

    def _diagnosis(self, seed: int) -> Diagnosis:
        if seed not in self._diagnoses:
            self._diagnoses = {seed: Diagnosis(self._assignment, self._runner, self._watchdog, seed)}
        return self._diagnoses[seed]

    def _note(self, test: Test | None) -> None:
        self._progress.seek(0)
        self._progress.write(b"%8d" % (self._indices[test.case.id] if test else -1))

    def _is_from_student(self, text: str) -> bool:
        conversation = getattr(self._suite, "conversation", None)
        # Python keeps one copy of each single character, so there identity proves nothing.
        return conversation is not None and len(text) > 1 and id(text) in conversation.texts

    def _reply(self, reply: object) -> None:
        self._replies.write(pickle.dumps(reply))
        self._replies.flush()
