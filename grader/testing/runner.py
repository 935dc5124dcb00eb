"""Runs tests on one submission, and turns what happens into results."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from grader.course.config import Assignment
from grader.sandbox.boundary.conversation import Conversation
from grader.sandbox.boundary.outputs import Observation, Recorder
from grader.sandbox.failures import Stopped, StudentError
from grader.sandbox.process.launch import Launcher
from grader.sandbox.process.watchdog import Watchdog
from grader.submissions.model import Answer
from grader.submissions.program import Program
from grader.testing import explain
from grader.testing.collection import Test
from grader.testing.student_process import LOADING, StudentProcess
from grader.testing.suite import Suite, stable_hash
from grader.verdicts import CaseResult, Detail, Verdict

MAX_TIMEOUTS = 2
_NOT_RUN = Recorder().observation(passed=False, is_random=False, is_whole=False)


class ObservedRun(NamedTuple):
    """Results and observations, by the case's id."""

    results: dict[str, CaseResult]
    observations: dict[str, Observation]
    notes: tuple[str, ...]


class CaseRunner:
    def __init__(self, assignment: Assignment, suite: Suite, launcher: Launcher, watchdog: Watchdog) -> None:
        self._assignment, self._suite, self._launcher, self._watchdog = assignment, suite, launcher, watchdog
        self._given = assignment.given_files()
        # The student's randomness is seeded by what a student may know of the test.
        self._tokens = {
            test.case.id: LOADING + 1 + stable_hash(test.case.id.split("[")[0], test.case.label) % 2**62
            for test in suite.tests
        }

    def run(
        self,
        answer: Answer,
        tests: list[Test],
        seed: int,
        before_each: Callable[[Test], None] = lambda test: None,
        overdue: frozenset[str] = frozenset(),
        until_failure: bool = False,
    ) -> ObservedRun:
        """`overdue` are the cases whose check is known to outrun the time limit."""
        program = Program(replace(answer, files=answer.files | self._given))
        student = StudentProcess(self._assignment, program, self._launcher, self._watchdog)
        results, observations = {}, {}
        timeouts: Counter[tuple[str, bool]] = Counter()
        try:
            with self._suite.fresh_state():
                for test in tests:
                    case = test.case
                    # Public and hidden tests count apart, so a public test's time-out costs no point.
                    group = case.question, case.hidden
                    if timeouts[group] >= MAX_TIMEOUTS:
                        result = CaseResult(
                            case, Verdict.SKIPPED, "two tests of this question ran out of time"
                        )
                        observation = _NOT_RUN
                    elif case.id in overdue:
                        result = CaseResult(case, Verdict.TIMEOUT, self._watchdog.out_of_time().kind)
                        observation = _NOT_RUN
                    else:
                        before_each(test)
                        result, observation = self._run_one(student, test, seed)
                    if result.verdict is Verdict.LIMIT:
                        self._suite.release()
                    timeouts[group] += result.verdict is Verdict.TIMEOUT
                    results[case.id], observations[case.id] = result, observation
                    if until_failure and not result.passed:
                        break
        finally:
            student.stop()
        return ObservedRun(results, observations, student.notes)

    def _run_one(self, student: StudentProcess, test: Test, seed: int) -> tuple[CaseResult, Observation]:
        token = self._tokens[test.case.id]
        conversation = student.converse(token)
        outcome = self._judge(student, test, conversation, seed)
        if outcome[0].verdict is Verdict.CRASHED and outcome[0].place is None:
            # A kill without a trace may be the machine's doing. If it is the code's, it happens again.
            conversation = student.converse(token)
            outcome = self._judge(student, test, conversation, seed)
        if conversation.lent_helper and outcome[0].verdict not in (Verdict.PASSED, Verdict.NOT_STARTED):
            # Lending must cost nothing. Right code may need its own helper: for an extra parameter, say.
            conversation = student.converse(token + 1)
            conversation.keeps_own_helpers = True
            if (unaided := self._judge(student, test, conversation, seed))[0].passed:
                return unaided
        return outcome

    def _judge(
        self, student: StudentProcess, test: Test, conversation: Conversation, seed: int
    ) -> tuple[CaseResult, Observation]:
        with self._watchdog.watching(student.pid) as watch:
            error = self._suite.run(test, conversation, seed)
            conversation.closed = True
            error = conversation.failure or error
            detail = self._describe(error, conversation) if error else Detail()
        error = student.conclude(conversation, watch, error)
        is_random = test.is_stochastic or conversation.is_random
        observation = conversation.recorder.observation(
            error is None, is_random, not isinstance(error, Stopped)
        )
        if error is None:
            return CaseResult(test.case, Verdict.PASSED), observation

        if name := getattr(error, "undefined", None):
            error = student.undefined(name)
        raised: StudentError | None = getattr(error, "student_error", None)
        if isinstance(error, Stopped):
            verdict, kind, frames = error.verdict, error.kind, error.frames
            detail = Detail(error.message, detail.calls)
        elif raised:
            verdict = Verdict.NOT_STARTED if raised.kind == "NotImplementedError" else Verdict.ERROR
            kind, frames = raised.kind, raised.frames
            detail = Detail(str(raised), detail.calls)
        else:
            verdict, kind, frames = Verdict.WRONG, _kind_of_check(error), []
        trace = student.places(frames)
        prints = conversation.prints[: int(self._assignment.output_kb * 1024) + 100]
        detail = replace(detail, trace=trace, prints=prints)
        return CaseResult(
            test.case, verdict, kind, trace[-1] if trace else None, test.hint, detail
        ), observation

    def _describe(self, error: BaseException, conversation: Conversation) -> Detail:
        """Showing a student's value can take as long as checking it, so this runs under the same limits."""
        detail = Detail()
        if isinstance(error, Stopped) and error.verdict is Verdict.NOT_STARTED:
            return detail
        with self._watchdog.may_interrupt():
            calls = list(map(explain.show_call, conversation.calls))
            if left_out := conversation.call_count - len(calls):
                calls.insert(1, f"... {left_out} more ...")
            detail = Detail(calls=tuple(calls))
            if not isinstance(error, Stopped) and not hasattr(error, "student_error"):
                home = str(self._assignment.folder)
                check = explain.failed_line(error, lambda file: file.startswith(home))
                detail = Detail(f"{type(error).__name__}: {error}"[:2000], detail.calls, check)
                message, comparison = explain.explain_check(
                    error, self._suite.compared, conversation.returned
                )
                detail = Detail(message[:2000], detail.calls, check, comparison)
        return detail


def _kind_of_check(error: BaseException) -> str:
    if isinstance(error, AssertionError) or not isinstance(error, Exception):
        return ""
    if isinstance(error, NameError | ImportError):
        return "the test itself failed"
    return "the result has another type or shape than the sheet describes"
