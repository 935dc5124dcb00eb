"""Compares a student's outputs with those of the model answer and of each known mistake.

Those run like any submission, only when first needed, and only as far as needed. A handout has no such code,
so it carries the mistakes' outputs on the public tests.
"""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader.course.config import RECORDED_MISTAKES, Assignment
from grader.course.mistakes import KnownMistakes, Mistake
from grader.sandbox.boundary import outputs
from grader.sandbox.boundary.outputs import Observation
from grader.sandbox.process.watchdog import Watchdog
from grader.submissions.model import Answer
from grader.testing.collection import Test
from grader.testing.runner import CaseRunner, ObservedRun
from grader.verdicts import CaseResult, Detail, Verdict, scoring

_TELLS_NOTHING = (Verdict.PASSED, Verdict.NOT_STARTED, Verdict.SKIPPED)


class Signature(Struct):
    """How one known mistake behaves, by the case's id."""

    question: str
    hint: str
    observations: dict[str, Observation] = {}
    telling: dict[str, bool] = {}
    """For a failed case, whether the outputs differ from the model answer's."""


class Diagnosis:
    def __init__(self, assignment: Assignment, runner: CaseRunner, watchdog: Watchdog, seed: int) -> None:
        self._assignment, self._runner, self._watchdog, self._seed = assignment, runner, watchdog, seed
        self._known = KnownMistakes(assignment)
        self._signatures: list[tuple[Mistake | None, Signature]] = [
            (mistake, Signature(mistake.question, mistake.hint)) for mistake in self._known.all
        ]
        recorded = assignment.folder / RECORDED_MISTAKES
        if assignment.course.is_handout and recorded.is_file():
            signatures = msgspec.msgpack.decode(recorded.read_bytes(), type=list[Signature])
            self._signatures = [(None, signature) for signature in signatures]
        self.model: dict[str, Observation] = {}

    def void_hollow_passes(self, run: ObservedRun, tests: list[Test], suspect_objects: bool) -> None:
        """Fail the passes that only an empty result or a student's own object made possible."""
        suspects = [
            test
            for test in tests
            if (seen := run.observations.get(test.case.id))
            and seen.passed
            and (seen.saw_empty or (seen.saw_object and suspect_objects))
        ]
        if not suspects or self._assignment.course.is_handout:
            return
        self._observe_model(suspects)
        for test in suspects:
            seen, reason = run.observations[test.case.id], None
            if seen.outputs == self.model[test.case.id].outputs:
                continue
            with self._watchdog.watching(None), self._watchdog.may_interrupt():
                reason = outputs.hollow_output(seen, self.model[test.case.id])
            if reason:
                run.results[test.case.id] = CaseResult(test.case, Verdict.WRONG, reason, detail=Detail())
                run.observations[test.case.id] = replace(seen, passed=False)

    def name_mistakes(
        self, run: ObservedRun, tests: list[Test]
    ) -> tuple[dict[str, tuple[str, ...]], dict[str, str]]:
        """By failed question: the hints of the mistakes that match, and a digest of the outputs."""
        hints, fingerprints = {}, {}
        failed = [
            result.case.question for result in run.results.values() if result.verdict not in _TELLS_NOTHING
        ]
        for question in dict.fromkeys(failed):
            own = [test for test in tests if test.case.question == question]
            matching = [
                signature.hint
                for mistake, signature in self._signatures
                if signature.question == question and self._matches(run, own, mistake, signature)
            ]
            if matching:
                hints[question] = tuple(dict.fromkeys(matching))
            with self._watchdog.watching(None), self._watchdog.may_interrupt():
                counted = scoring([test.case for test in own])
                fingerprints[question] = outputs.fingerprint([run.observations[case.id] for case in counted])
        return hints, fingerprints

    def record(self, tests: list[Test]) -> bytes:
        """The signatures on the public tests, for a handout."""
        signatures = []
        for mistake in self._known.all:
            own = [test for test in tests if test.case.question == mistake.question and not test.case.hidden]
            signature = Signature(mistake.question, mistake.hint)
            self._observe(mistake, signature, own)
            # Where it passes, its outputs may be the answer itself. That it passes is enough to know.
            for case, seen in signature.observations.items():
                if seen.passed:
                    signature.observations[case] = Observation(True, seen.is_random, None, [])
            if not all(seen.passed for seen in signature.observations.values()):
                signatures.append(signature)
        return msgspec.msgpack.encode(signatures)

    def _matches(
        self, run: ObservedRun, tests: list[Test], mistake: Mistake | None, signature: Signature
    ) -> bool:
        """All deterministic cases agree and one of them shows the mistake, or every case agrees."""
        steady = [test for test in tests if not run.observations[test.case.id].is_random]
        for group in (steady, tests):
            failed = [test for test in group if not run.observations[test.case.id].passed]
            # One failed case rules out most mistakes, and costs less than all.
            for part in (failed[:1], group):
                self._observe(mistake, signature, part)
                if not all(self._agrees(run.observations[t.case.id], signature, t.case.id) for t in part):
                    return False
            if any(self._shows(run.observations[t.case.id], signature, t.case.id) for t in failed):
                return True
        return False

    def _agrees(self, seen: Observation, signature: Signature, case: str) -> bool:
        known = signature.observations.get(case)
        if known is None or known.passed != seen.passed:
            return False
        if known.passed and known.outputs is None:
            return True
        with self._watchdog.watching(None), self._watchdog.may_interrupt():
            return outputs.same_outputs(seen, known)
        return False

    def _shows(self, seen: Observation, signature: Signature, case: str) -> bool:
        """If the mistake returns what the model answer does, it shows only in what it calls."""
        if signature.telling[case]:
            return True
        with self._watchdog.watching(None), self._watchdog.may_interrupt():
            return bool(seen.callbacks) and outputs.same_callbacks(seen, signature.observations[case])
        return False

    def _observe(self, mistake: Mistake | None, signature: Signature, tests: list[Test]) -> None:
        missing = [test for test in tests if test.case.id not in signature.observations]
        if mistake is None or not missing:
            return
        answer = Answer.of(self._assignment.file, self._known.source(mistake))
        signature.observations |= self._runner.run(answer, missing, self._seed).observations
        failed = [test for test in missing if not signature.observations[test.case.id].passed]
        self._observe_model(failed)
        for test in failed:
            wrong, right = signature.observations[test.case.id], self.model[test.case.id]
            signature.telling[test.case.id] = not outputs.same_outputs(wrong, right, as_far_as_both_go=True)

    def _observe_model(self, tests: list[Test]) -> None:
        if missing := [test for test in tests if test.case.id not in self.model]:
            answer = Answer.of(self._assignment.file, self._assignment.model_answer())
            self.model |= self._runner.run(answer, missing, self._seed).observations
