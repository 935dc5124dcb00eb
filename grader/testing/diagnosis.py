"""Names a student's mistake by comparing their outputs with those of each known mistake.

Those run like any submission, only when first needed, and only as far as needed. A handout has no such code,
so it carries the mistakes' outputs on the public tests.
"""

import pickle
from collections.abc import Callable

import msgspec

from grader.course.config import RECORDED_MISTAKES, Assignment
from grader.course.mistakes import KnownMistakes, Mistake
from grader.sandbox.boundary import outputs
from grader.sandbox.boundary.outputs import Observation
from grader.sandbox.process.watchdog import Watchdog
from grader.submissions.model import Answer
from grader.testing import matching
from grader.testing.collection import Test
from grader.testing.matching import Agreement, Match, Signature
from grader.testing.runner import ObservedRun, Plan
from grader.verdicts import SHOWS_NO_MISTAKE, scoring

RunAnswer = Callable[[Answer, Plan], ObservedRun]


class NotYetObserved(Exception):
    """A known mistake has to run, and this process cannot run it."""


class Diagnosis:
    def __init__(self, assignment: Assignment, watchdog: Watchdog, is_for_class: bool) -> None:
        self._assignment, self._watchdog, self._is_for_class = assignment, watchdog, is_for_class
        self._known = KnownMistakes(assignment)
        self._model: dict[str, Observation] = {}
        self._seed = 0
        self._newly_observed: dict[Mistake, Signature] = {}
        self.signatures: list[tuple[Mistake | None, Signature]] = []
        recorded = assignment.folder / RECORDED_MISTAKES
        if assignment.course.is_handout and recorded.is_file():
            signatures = msgspec.msgpack.decode(recorded.read_bytes(), type=list[Signature])
            self.signatures = [(None, signature) for signature in signatures]

    def begin(self, seed: int, model: dict[str, Observation]) -> None:
        """With the model answer's outputs under this seed."""
        self._seed, self._model = seed, model
        self.signatures = [
            (mistake, Signature(mistake.question, mistake.hint)) for mistake in self._known.all
        ]

    def news(self) -> tuple[bytes, ...]:
        """What this process has observed since it was last asked, for any other's `take_news`."""
        observed, self._newly_observed = self._newly_observed, {}
        return tuple(pickle.dumps((self._seed, *each)) for each in observed.items())

    def take_news(self, news: bytes) -> None:
        seed, observed, seen = pickle.loads(news)
        for mistake, signature in self.signatures:
            if (seed, observed) == (self._seed, mistake):
                signature.observations |= seen.observations
                signature.telling |= seen.telling

    def name_mistakes(
        self, run: ObservedRun, tests: list[Test], run_answer: RunAnswer | None
    ) -> tuple[dict[str, tuple[str, ...]], dict[str, str]]:
        """By failed question: the hints of the mistakes that match, and a digest of the outputs."""
        hints, fingerprints = {}, {}
        failed = [
            result.case.question for result in run.results.values() if result.verdict not in SHOWS_NO_MISTAKE
        ]
        for question in dict.fromkeys(failed):
            own = [test for test in tests if test.case.question == question]
            # A case that runs failing code of another question's says nothing of this one.
            clear = [
                test
                for test in own
                if not any(need.question in failed for need in run.results[test.case.id].needs)
            ]
            known = [each for each in self.signatures if each[1].question == question]
            if self._is_for_class:  # it needs nearly all of this, and each run has a price of its own
                for mistake, signature in known:
                    self._observe(mistake, signature, own, run_answer)
            matches = (
                self._match(run, clear, mistake, signature, run_answer) for mistake, signature in known
            )
            if found := matching.best([match for match in matches if match]):
                hints[question] = found
            with self._watchdog.watching(None), self._watchdog.may_interrupt():
                counted = scoring([test.case for test in own])
                fingerprints[question] = outputs.fingerprint([run.observations[case.id] for case in counted])
        return hints, fingerprints

    def observe_all(self, tests: list[Test], run_answer: RunAnswer) -> list[tuple[Mistake | None, Signature]]:
        """Complete the signatures. The public tests run by themselves, as they do in a handout."""
        for mistake, signature in self.signatures:
            own = [test for test in tests if test.case.question == signature.question]
            for hidden in (False, True):
                self._observe(mistake, signature, [t for t in own if t.case.hidden == hidden], run_answer)
        return self.signatures

    def record(self, tests: list[Test], run_answer: RunAnswer) -> bytes:
        """The signatures on the public tests, for a handout."""
        signatures = []
        for mistake, known in self.signatures:
            own = [test for test in tests if test.case.question == known.question and not test.case.hidden]
            self._observe(mistake, known, own, run_answer)
            public = {test.case.id for test in own}
            signature = Signature(
                known.question,
                known.hint,
                {case: seen for case, seen in known.observations.items() if case in public},
                {case: tells for case, tells in known.telling.items() if case in public},
            )
            # Where it passes, its outputs may be the answer itself. That it passes is enough to know.
            for case, seen in signature.observations.items():
                if seen.passed:
                    signature.observations[case] = Observation(True, seen.is_random, None, [])
            if not all(seen.passed for seen in signature.observations.values()):
                signatures.append(signature)
        return msgspec.msgpack.encode(signatures)

    def _match(
        self,
        run: ObservedRun,
        tests: list[Test],
        mistake: Mistake | None,
        signature: Signature,
        run_answer: RunAnswer | None,
    ) -> Match | None:
        seen = {test.case.id: run.observations[test.case.id] for test in tests}
        failed = [test for test in tests if not seen[test.case.id].passed]
        if not failed:
            return None
        # One failed case rules out most mistakes, and costs less than all.
        for part in ([test for test in failed if not seen[test.case.id].is_random][:1], tests):
            self._observe(mistake, signature, part, run_answer)
            if not {test.case.id for test in part} <= signature.observations.keys():
                return None  # the student has added a test to the handout
            with self._watchdog.watching(None), self._watchdog.may_interrupt():
                if part is tests:
                    return matching.match(seen, signature)
                showing = (test.case.id for test in part if not signature.observations[test.case.id].passed)
                if any(matching.agreement(seen[c], signature, c) is Agreement.CONTRADICTS for c in showing):
                    return None
        return None

    def _observe(
        self, mistake: Mistake | None, signature: Signature, tests: list[Test], run_answer: RunAnswer | None
    ) -> None:
        missing = [test for test in tests if test.case.id not in signature.observations]
        if mistake is None or not missing:
            return
        if run_answer is None:
            raise NotYetObserved
        self._newly_observed[mistake] = signature
        answer = Answer.of_files(self._known.sources(mistake))
        plan = Plan(missing, self._seed, lent=[self._known.wrong_name(mistake)])
        observed = run_answer(answer, plan).observations
        signature.observations |= observed
        for case, wrong in observed.items():
            if not wrong.passed:
                signature.telling[case] = not outputs.same_outputs(
                    wrong, self._model[case], as_far_as_both_go=True
                )
