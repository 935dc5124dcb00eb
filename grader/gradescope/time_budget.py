"""Grading under one limit on the whole run, which a few endless loops would otherwise use up."""

import contextlib
import threading
import time
from collections.abc import Iterator
from typing import Self

from msgspec.structs import replace

from grader.errors import GraderError
from grader.submissions.model import Answer, Submission
from grader.verdicts import Case, CaseResult, Evaluation, Verdict
from grader.workers.grading import prove_model_answer
from grader.workers.jobs import Job, Task
from grader.workers.pool import ModelRun, Worker

_OVERRAN = "this question used up its share of the time for grading; if it works for you, tell the staff"


class _Overran(Exception):
    pass


class TimedGrader:
    """A submission gets half the time to run as in a batch. Failing that, each question gets a share."""

    def __init__(self, job: Job, seconds: float) -> None:
        self._job, self._end = job, time.monotonic() + seconds
        self._worker: Worker | None = Worker(job)
        self._cases: list[Case] = []
        self._model: ModelRun | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._worker:
            self._worker.close()

    def prove_model_answer(self) -> None:
        try:
            with self._share(1 / 2) as worker:
                prove_model_answer(worker)
                self._model = worker.model
        except _Overran:
            raise GraderError("The model answer takes more than half the time for grading.") from None

    def evaluate(self, submission: Submission) -> list[Evaluation]:
        """Call `prove_model_answer` first."""
        evaluations: list[Evaluation] = []
        with contextlib.suppress(_Overran), self._share(1 / 2) as worker:
            for answer in submission.answers:
                evaluations.append(worker.run(Task(answer)))
        for done in range(len(evaluations), len(submission.answers)):
            evaluations.append(
                self._by_question(submission.answers[done], len(submission.answers) - done - 1)
            )
        return evaluations

    def _by_question(self, answer: Answer, later_forms: int) -> Evaluation:
        questions = list(dict.fromkeys(case.question for case in self._cases))
        parts = self._in_shares(answer, questions, later_forms)
        if parts:  # they have left time over for those that overran
            parts |= self._in_shares(answer, [q for q in questions if q not in parts], later_forms)
        whole = Evaluation(answer.name, (), answer.notes)
        for question in questions:
            part = parts.get(question) or self._out_of_time(answer, question)
            whole = replace(
                whole,
                results=whole.results + part.results,
                notes=tuple(dict.fromkeys(whole.notes + part.notes)),
                mistakes=whole.mistakes | part.mistakes,
                flags=tuple(dict.fromkeys(whole.flags + part.flags)),
            )
        return whole

    def _in_shares(self, answer: Answer, questions: list[str], later_forms: int) -> dict[str, Evaluation]:
        """The evaluations of those questions that end within an equal share of the time."""
        parts = {}
        for done, question in enumerate(questions):
            shares = len(questions) * (1 + later_forms) - done
            with contextlib.suppress(_Overran), self._share(1 / shares) as worker:
                parts[question] = worker.run(Task(answer, question))
        return parts

    def _out_of_time(self, answer: Answer, question: str) -> Evaluation:
        results = (CaseResult(c, Verdict.TIMEOUT, _OVERRAN) for c in self._cases if c.question == question)
        flag = f"The time for grading ran out in the question {question!r}. A batch may give it more points."
        return Evaluation(answer.name, tuple(results), flags=(flag,))

    @contextlib.contextmanager
    def _share(self, fraction: float) -> Iterator[Worker]:
        """A worker that is stopped once this much of the remaining time has passed."""
        if time.monotonic() >= self._end:
            raise _Overran
        worker = self._worker = self._worker or Worker(self._job, self._model)
        self._cases = worker.cases()  # starting takes nothing from one question's share alone

        def stop() -> None:
            self._worker = None
            worker.close()

        timer = threading.Timer((self._end - time.monotonic()) * fraction, stop)
        timer.start()
        try:
            yield worker
        except Exception:
            if self._worker is None:
                raise _Overran from None
            raise
        finally:
            timer.cancel()
            timer.join()
