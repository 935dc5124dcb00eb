"""Runs tests on one submission, and turns what happens into results."""

import contextlib
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from grader import goals
from grader.course.config import Assignment
from grader.errors import GraderError
from grader.goals import MissedGoals, PartialCredit
from grader.sandbox.boundary.kind_check import OWN_OBJECT, KindCheck
from grader.sandbox.boundary.kinds import Kind, KindLearner
from grader.sandbox.boundary.outputs import Observation, Recorder
from grader.sandbox.failures import Stopped, StudentError
from grader.sandbox.process.launch import Launcher
from grader.sandbox.process.watchdog import Watchdog
from grader.submissions.model import Answer
from grader.submissions.notebooks import in_cells
from grader.submissions.program import Program
from grader.submissions.stepping import SteppedProgram
from grader.testing import causes, steps
from grader.testing.collection import Test
from grader.testing.definitions import Definitions
from grader.testing.describing import Description
from grader.testing.expectations import Expectation, Lending
from grader.testing.forbidding import Forbidding
from grader.testing.probing import Probe
from grader.testing.stepped_process import SteppedProcess
from grader.testing.student_module import Access
from grader.testing.student_process import LOADING, StudentProcess
from grader.testing.suite import Suite, stable_hash
from grader.verdicts import NOTHING, Case, CaseResult, Detail, Verdict, doubt_flag

MAX_TIMEOUTS = 2
_NOT_RUN = Recorder().observation(passed=False, is_random=False, is_whole=False)


class Plan(NamedTuple):
    """Which tests to run on an answer, and how."""

    tests: list[Test]
    seed: int
    lent: Collection[str] | None = None
    """The helpers to lend, in place of deciding that by their tests."""
    is_model: bool = False
    always_lends: Collection[tuple[str, str]] = ()
    """For the model answer: each case, and helper, in which it cannot keep its own."""
    probes: bool = False
    """For the model answer: lend all, and see which of the assigned functions are helpers."""
    overdue: Collection[str] = ()
    """The cases whose check is known to outrun the time limit."""
    until_failure: bool = False
    only_expected_changes: bool = False
    """The arguments that the model answer leaves alone are copies."""
    none_for_empty: bool = False
    """An empty result that would fail its test arrives as None."""
    trial_timeout: float | None = None
    """Set in a trial, whose failures nobody reads."""


class ObservedRun(NamedTuple):
    """Results, observations and, of the model answer, expectations, each by the case's id."""

    results: dict[str, CaseResult]
    observations: dict[str, Observation]
    expectations: dict[str, Expectation]
    notes: tuple[str, ...]
    flags: tuple[str, ...]
    needs_lending: frozenset[tuple[str, str]]
    assigns: bool
    has_unexpected_change: bool
    has_hollow_pass: bool


class _Outcome(NamedTuple):
    result: CaseResult
    observation: Observation = _NOT_RUN
    expectation: Expectation | None = None
    doubt: str = ""
    """Why plain pytest may have given another verdict."""
    must_lend: Collection[str] = ()
    assigns: bool = False
    has_unexpected_change: bool = False
    usage: causes.Usage = causes.Usage()
    error: BaseException | None = None


class CaseRunner:
    """A test may leave anything behind, so `run` belongs in a process that runs no other answer."""

    def __init__(
        self,
        assignment: Assignment,
        suite: Suite,
        launcher: Launcher,
        watchdog: Watchdog,
        before_each: Callable[[Test], None],
    ) -> None:
        self._assignment, self._suite, self._launcher, self._watchdog = assignment, suite, launcher, watchdog
        self._before_each = before_each
        self._given = assignment.given_files()
        # The student's randomness is seeded by what a student may know of the test.
        self._tokens = {
            test.case.id: LOADING + 1 + stable_hash(test.case.id.split("[")[0], test.case.label) % 2**62
            for test in suite.tests
        }
        self.expect({})

    def expect(self, expectations: dict[str, Expectation]) -> None:
        self.expectations = expectations
        cases = [test.case for test in self._suite.tests]
        self._lending = Lending(cases, list(self._assignment.questions), expectations)
        self._owners = causes.owners_of(cases, list(self._assignment.questions), expectations)

    def run(self, answer: Answer, plan: Plan) -> ObservedRun:
        student = self._start(answer, plan)
        wanted = {test.case.id for test in plan.tests}
        needed = self._lending.with_prerequisites(wanted) if plan.lent is None else wanted
        outcomes: dict[str, _Outcome] = {}
        passed: set[str] = set()
        timeouts: Counter[tuple[str, bool]] = Counter()
        has_changed = passes_after_change = False

        def run_one(test: Test) -> _Outcome:
            self._before_each(test)
            return self._run_one(student, test, plan, self._keeps_own(test.case, plan, passed))

        try:
            for test in student.in_order(self._suite.tests, needed):
                case = test.case
                # Public and hidden tests count apart, so a public test's time-out costs no point.
                group = case.question, case.hidden
                if timeouts[group] >= MAX_TIMEOUTS:
                    outcome = _Outcome(
                        CaseResult(case, Verdict.SKIPPED, "two tests of this question ran out of time")
                    )
                elif case.id in plan.overdue:
                    outcome = _Outcome(CaseResult(case, Verdict.TIMEOUT, self._watchdog.out_of_time().kind))
                else:
                    student.reach(test, run_one)
                    outcome = run_one(test)
                    student.passed_by(test)
                if outcome.result.verdict is Verdict.LIMIT:
                    self._suite.release()
                timeouts[group] += outcome.result.verdict is Verdict.TIMEOUT
                has_changed |= outcome.has_unexpected_change  # later tests may use the same data
                if outcome.result.passed:
                    passed.add(case.id)
                passes_after_change |= has_changed and outcome.result.credit > 0
                if case.id in wanted:
                    outcomes[case.id] = outcome
                    if plan.until_failure and not outcome.result.passed:
                        break
        finally:
            self._suite.finish()
            student.stop()
        doubts = {(o.result.case.question, o.doubt): None for o in outcomes.values() if o.doubt}
        results = [self._forbidding.for_question(outcome.result) for outcome in outcomes.values()]
        if not all(result.passed for result in results):
            pairs, questions = zip(results, outcomes.values(), strict=True), list(self._assignment.questions)
            usages = [each.usage if result is each.result else causes.Usage() for result, each in pairs]
            results = causes.related(results, usages, self._owners, questions, self._definitions)
        return ObservedRun(
            dict(zip(outcomes, map(self._with_lacking_measures, results), strict=True)),
            {case: outcome.observation for case, outcome in outcomes.items()},
            {case: outcome.expectation for case, outcome in outcomes.items() if outcome.expectation},
            student.notes,
            student.flags + tuple(doubt_flag(question, doubt) for question, doubt in doubts),
            frozenset((case, name) for case, outcome in outcomes.items() for name in outcome.must_lend),
            any(outcome.assigns for outcome in outcomes.values()),
            passes_after_change,
            any(outcome.doubt == NOTHING for outcome in outcomes.values()),
        )

    @contextlib.contextmanager
    def trials(
        self, answer: Answer, plan: Plan, passed: set[str]
    ) -> Iterator[tuple[StudentProcess, Callable[[Test, float], BaseException | None]]]:
        """For running tests again and again, each with a time limit, to learn only what they fail of."""

        def run(test: Test, timeout: float) -> BaseException | None:
            keeps_own = self._keeps_own(test.case, plan, passed)
            return self._run_one(student, test, plan._replace(trial_timeout=timeout), keeps_own).error

        student = self._start(answer, plan)
        try:
            yield student, run
        finally:
            self._suite.finish()
            student.stop()

    def _start(self, answer: Answer, plan: Plan) -> StudentProcess:
        assignment, imported = self._assignment, self._suite.imported_answers
        others = (*assignment.other_answers, *assignment.package_files)
        answer = replace(in_cells(assignment, answer), files=answer.files | self._given)
        is_stepped = any(test.is_cell for test in self._suite.tests)
        if is_stepped and others:
            raise GraderError(f"{assignment.folder}: with the `cell` fixture, `file` must name one file.")
        program = SteppedProgram(answer, assignment.questions) if is_stepped else Program(answer, others)
        # A program's top level reads its input, so it runs only when a test gives it some.
        is_program = all(
            "script" in t.item.fixturenames and "student" not in t.item.fixturenames
            for t in self._suite.tests
        )
        student = (SteppedProcess if is_stepped else StudentProcess)(
            assignment,
            program,
            self._launcher,
            self._watchdog,
            loads={assignment.file, *imported} if imported or not is_program else (),
        )
        self._definitions = Definitions(program)
        self._passed_steps: dict[str, deque[steps.CaseSteps]] = defaultdict(lambda: deque(maxlen=3))
        self._learner, self._check = KindLearner(), KindCheck(plan.none_for_empty)
        self._forbidding = Forbidding(self._assignment, program, student.places, self._launcher.scratch.path)
        return student

    def _with_lacking_measures(self, result: CaseResult) -> CaseResult:
        """Or an answer would improve its mean by failing the hard cases."""
        expected = self.expectations.get(result.case.id)
        names = {measure.name for measure in result.measures}
        lacking = [measure for measure in expected.measures if measure.name not in names] if expected else []
        return replace(result, measures=(*result.measures, *lacking)) if lacking else result

    def _keeps_own(self, case: Case, plan: Plan, passed: set[str]) -> Callable[[str], bool]:
        if plan.is_model:
            return lambda name: not plan.probes and (case.id, name) not in plan.always_lends
        if plan.lent is not None:
            return (self._lending.lends(case) - set(plan.lent)).__contains__
        return self._lending.own_helpers(case, passed).__contains__

    def _run_one(
        self, student: StudentProcess, test: Test, plan: Plan, keeps_own: Callable[[str], bool]
    ) -> _Outcome:
        conversation = student.converse(self._tokens[test.case.id])
        conversation.changes.only_expected = plan.only_expected_changes
        conversation.before_request.append(self._launcher.scratch.share_new_files)
        keeps_own = self._forbidding.sparing(test.case, conversation, keeps_own)
        access = Access(conversation, student.program, self._launcher.scratch, keeps_own)
        access.probe = Probe() if plan.probes else None
        expected = self.expectations.get(test.case.id)
        learner, check = self._learner, self._check
        goals.recorded.clear()
        if plan.is_model:
            learner.begin_test()
        check.begin_test(expected.kind if expected else Kind(), test.may_be_empty, test.item.fixturenames)
        conversation.follow_kinds(learner if plan.is_model else check)
        with self._watchdog.watching(student.pid) as watch:
            watch.timeout = plan.trial_timeout
            with self._forbidding.watching(test.case, conversation, access.uses):
                error = self._suite.run(test, access, plan.seed)
            is_random = test.is_stochastic or conversation.is_random
            must_lend = self._must_lend(access, bool(error), is_random) if plan.is_model else set()
            conversation.closed = True
            error = conversation.failure or error
            description = Description(conversation, self._definitions, self._watchdog)
            if (error or check.fault) and not plan.trial_timeout:
                description.read(error or AssertionError(), self._suite.compared, self._assignment.folder)
        error = student.conclude(conversation, watch, error, is_trial=bool(plan.trial_timeout))
        if conversation.kept and not student.is_running:  # the wider fixtures' objects have gone with it
            self._suite.finish()
        if plan.trial_timeout:
            error = error or (AssertionError(check.fault) if check.fault else None)
            return _Outcome(CaseResult(test.case, Verdict.WRONG if error else Verdict.PASSED), error=error)

        # A lent helper makes its calls in this process, where they are not seen.
        model_steps = expected.steps if expected and not is_random and not conversation.replaced else []
        own_steps, earlier = (
            steps.CaseSteps(conversation.steps, model_steps),
            self._passed_steps[test.case.question],
        )
        if error is not None:
            if not plan.until_failure:
                description.interpret(error, own_steps, earlier)
            result = self._failure(student, test, error, description.detail, conversation.prints)
        else:
            earlier += [own_steps] * bool(model_steps)
            result = CaseResult(test.case, Verdict.PASSED)
        # A test that fails on an empty result has said all there is. One that fails on a handle has not.
        is_doubtful = check.fault and (
            result.credit > 0 or (result.verdict is Verdict.WRONG and check.fault == OWN_OBJECT)
        )
        if is_doubtful:
            detail = Detail(calls=description.detail.calls) if result.passed else result.detail
            result = CaseResult(test.case, Verdict.WRONG, check.fault, None, test.hint, detail)
        if goals.recorded and result.credit:
            result = replace(result, measures=tuple(goals.recorded))
        observation = conversation.recorder.observation(
            result.passed, is_random, not isinstance(error, Stopped)
        )
        if not result.passed:
            is_own_raise = result.place is not None and result.place.code.startswith("raise ")
            observation = replace(observation, check=description.check, is_own_raise=is_own_raise)
        has_result = result.verdict is Verdict.WRONG and description.has_result
        usage = causes.Usage(access.uses, conversation.replaced, has_result, conversation.called)
        reported = self._forbidding.for_case(result)
        return _Outcome(
            reported,
            observation,
            Expectation(
                learner.learnt(),
                access.uses,
                access.kept,
                steps.model_steps(conversation.steps),
                tuple(measure._replace(value=None) for measure in result.measures),
            )
            if plan.is_model
            else None,
            check.fault if is_doubtful else "",
            must_lend,
            bool(access.assigned),
            conversation.changes.has_unexpected,
            usage if reported is result else causes.Usage(),  # a forbidden name is no other question's fault
        )

    def _must_lend(self, access: Access, has_failed: bool, is_random: bool) -> set[str]:
        """The names under which the test's function must stand, whatever the student's own is worth."""
        if access.probe:
            return access.probe.not_helpers
        if has_failed:
            return access.kept
        # The model answer may have passed with its own by luck.
        assigned = access.kept & access.assigned
        return assigned if assigned and (is_random or access.conversation.ask("has drawn", None)) else set()

    def _failure(
        self, student: StudentProcess, test: Test, error: BaseException, detail: Detail, prints: str
    ) -> CaseResult:
        if name := getattr(error, "undefined", None):
            error = student.undefined(name)
        raised: StudentError | None = getattr(error, "student_error", None)
        if isinstance(error, Stopped):
            verdict, kind, frames = error.verdict, error.kind, error.frames
            detail = Detail(error.message, detail.calls, steps=detail.steps)
        elif raised:
            verdict, kind, frames = Verdict.ERROR, raised.kind, raised.frames
            detail = Detail(str(raised), detail.calls, steps=detail.steps)
            if any(
                place.code.startswith("raise NotImplementedError") for place in student.places(frames[-1:])
            ):
                verdict = Verdict.NOT_STARTED
        else:
            verdict, kind, frames = Verdict.WRONG, _kind_of_check(error), []
        trace = student.places(frames)
        detail = replace(detail, trace=trace, prints=prints[: int(self._assignment.output_kb * 1024) + 100])
        judged = (
            None if raised else error
        )  # an error that the student raises earns nothing, whatever its class
        share = judged.share if isinstance(judged, PartialCredit) else 0.0
        place, misses_goal = trace[-1] if trace else None, isinstance(judged, MissedGoals)
        return CaseResult(test.case, verdict, kind, place, test.hint, detail, share, misses_goal=misses_goal)


def _kind_of_check(error: BaseException) -> str:
    if isinstance(error, MissedGoals):
        return f"it misses the goal for {' and '.join(error.names)}"
    if isinstance(error, PartialCredit):
        return f"it earns {error.share:.0%} of this test's points"
    if isinstance(error, AssertionError) or not isinstance(error, Exception):
        return ""
    if isinstance(error, NameError | ImportError):
        return "the test itself failed"
    return "the result has another type, shape or range than the sheet describes"
