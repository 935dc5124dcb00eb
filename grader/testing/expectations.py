"""What the model answer's run shows about the tests, and so how every submission is held to them."""

from msgspec import Struct
from msgspec.structs import replace

from grader.goals import Measure
from grader.sandbox.boundary.kinds import Kind
from grader.testing.steps import ModelStep
from grader.verdicts import Case


class Expectation(Struct, omit_defaults=True):
    """For one case."""

    kind: Kind
    uses: set[str] = set()
    """The names that it looks up in the answer."""
    lends: set[str] = set()
    """The helpers that it lends. Those that the model answer cannot pass without are not listed."""
    steps: list[ModelStep] = []
    """The model answer's calls to the test's functions and objects."""
    measures: tuple[Measure, ...] = ()
    """Those that it records, without their values."""

    def for_handout(self) -> "Expectation":
        return replace(self, steps=[step.digested() for step in self.steps])


class Lending:
    """Whose helper a test gets: the student's own if it has passed its tests, and otherwise the test's."""

    def __init__(self, cases: list[Case], questions: list[str], expectations: dict[str, Expectation]) -> None:
        """`cases` are in the order in which they run."""
        self._tests: dict[str, dict[str, list[str]]] = {}
        """By the case that lends and the helper's name: the cases that test that helper."""
        by_helper: dict[tuple[str, bool], list[str]] = {}
        known = [(case, expectations[case.id]) for case in cases if case.id in expectations]
        for index, (case, expectation) in enumerate(known):
            for name in expectation.lends:
                # Public cases decide apart, so that their feedback tells nothing of the hidden ones.
                if (name, case.hidden) not in by_helper:
                    so_far = questions[: questions.index(case.question) + 1]
                    by_helper[name, case.hidden] = [
                        earlier.id
                        for earlier, its in known[:index]
                        if name in its.uses - its.lends and earlier.question in so_far
                    ]
                self._tests.setdefault(case.id, {})[name] = by_helper[name, case.hidden]

    def lends(self, case: Case) -> set[str]:
        return set(self._tests.get(case.id, ()))

    def own_helpers(self, case: Case, passed: set[str]) -> set[str]:
        return {
            name for name, tests in self._tests.get(case.id, {}).items() if tests and passed >= set(tests)
        }

    def with_prerequisites(self, cases: set[str]) -> set[str]:
        """These, and the cases that must run before them."""
        needed, queue = set(cases), list(cases)
        for case in queue:
            for tests in self._tests.get(case, {}).values():
                queue += set(tests) - needed
                needed.update(tests)
        return needed
