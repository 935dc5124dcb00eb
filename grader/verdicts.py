"""What running the tests on one submission finds. Scores are worked out from these, later."""

from enum import StrEnum

from msgspec import Struct, field

from grader.goals import Measure

NOTHING = "it returned nothing where numbers are needed"


class Verdict(StrEnum):
    PASSED = "passed"
    WRONG = "wrong"
    ERROR = "error"
    NOT_STARTED = "not started"
    TIMEOUT = "timeout"
    LIMIT = "over a limit"
    CRASHED = "crashed"
    SKIPPED = "skipped"


SHOWS_NO_MISTAKE = (Verdict.PASSED, Verdict.NOT_STARTED, Verdict.SKIPPED)


class Case(Struct, frozen=True):
    """One test with one set of parameters."""

    id: str
    """pytest's node id. That of a hidden case is secret: it can hold the parameters."""
    question: str
    hidden: bool
    label: str
    weight: float = 1.0
    parameters: str = ""
    """A digest of their values. With `code`, it tells which case is which after the tests are edited."""
    code: str = ""
    """A digest of the test's function."""


class Place(Struct, frozen=True):
    """A line of the student's code, quoted from the submission and never from the running process."""

    source: str
    line: int
    code: str

    def __str__(self) -> str:
        return f"{self.source}, line {self.line}"


class Comparison(Struct, frozen=True, omit_defaults=True):
    expected: str
    actual: str
    difference: str = ""
    shape: tuple[int, ...] = ()
    """With the two flat lists below, set where both sides are numbers of one shape that can be plotted."""
    expected_values: tuple[float | None, ...] = ()
    actual_values: tuple[float | None, ...] = ()


class Detail(Struct, frozen=True, omit_defaults=True):
    """All about a failure. For a hidden case, only instructors see it."""

    message: str = ""
    calls: tuple[str, ...] = ()
    check: str = ""
    """The test's line that failed."""
    comparison: Comparison | None = None
    trace: tuple[Place, ...] = ()
    prints: str = ""
    pattern: str = ""
    """How the value is wrong, such as that it has the opposite sign."""
    steps: tuple[str, ...] = ()
    """The student's calls to the test's functions and environments, up to the first that differs."""


class Need(Struct, frozen=True, array_like=True):
    """A definition from an earlier question that a failed case builds on."""

    question: str
    name: str


class CaseResult(Struct, frozen=True, omit_defaults=True):
    case: Case
    verdict: Verdict
    kind: str = ""
    """The kind of error, in the grader's own words or as the name of a built-in exception."""
    place: Place | None = None
    hint: str = ""
    detail: Detail | None = None
    partial: float = 0.0
    """The share of its points that it earns in spite of failing, from a goal or a test cell."""
    needs: tuple[Need, ...] = ()
    """Those that failed their own question's tests, or whose question was not run. The earliest is first."""
    misses_goal: bool = False
    """The answer works, but not as well as `assert_meets` asks."""
    measures: tuple[Measure, ...] = ()

    @property
    def credit(self) -> float:
        return 1.0 if self.passed else self.partial

    @property
    def passed(self) -> bool:
        return self.verdict is Verdict.PASSED

    @property
    def is_searchable(self) -> bool:
        """Whether an edit of the student's code might mend it. A weak design has no faulty line."""
        failures = (Verdict.WRONG, Verdict.ERROR, Verdict.TIMEOUT, Verdict.LIMIT)
        return self.verdict in failures and not self.misses_goal

    def for_student(self) -> "CaseResult":
        """A hidden case is rebuilt from the allowed fields, so a new field stays out by default."""
        if not self.case.hidden:
            return self
        case = Case("", self.case.question, True, self.case.label, self.case.weight)
        return CaseResult(
            case,
            self.verdict,
            self.kind,
            self.place,
            self.hint,
            partial=self.partial,
            needs=self.needs,
            misses_goal=self.misses_goal,
            measures=self.measures,
        )


class Suspect(Struct, frozen=True):
    """A line at which a question's bug is likely to be."""

    question: str
    place: Place
    advice: str


class Evaluation(Struct, frozen=True, omit_defaults=True):
    """The tests' results on one answer."""

    answer: str = field(name="work")
    """The name of the file that was graded."""
    results: tuple[CaseResult, ...]
    notes: tuple[str, ...] = ()
    mistakes: dict[str, tuple[str, ...]] = {}
    """By question, the hints of the known mistakes that the outputs match."""
    fingerprints: dict[str, str] = {}
    """By failed question, a digest that is equal for students who gave the same outputs."""
    flags: tuple[str, ...] = ()
    """What the instructor should check before trusting the score. Students do not see these."""
    suspects: tuple[Suspect, ...] | None = None
    """None if they were not searched for. They come from the public tests alone."""

    def for_student(self) -> "Evaluation":
        results = tuple(result.for_student() for result in self.results)
        return Evaluation(self.answer, results, self.notes, self.mistakes, suspects=self.suspects)


class Drawing(Struct, frozen=True):
    """What an answer draws for the questions that are marked by hand. No score depends on it."""

    figures: dict[str, list[bytes]] = {}
    """By question, as PNG files."""
    notes: tuple[str, ...] = ()
    """What went wrong as it ran."""


def doubt_flag(question: str, kind: str) -> str:
    return f"A test of `{question}` failed because {kind}. Plain pytest might pass it."


def scoring(cases: list[Case]) -> list[Case]:
    """The cases that give points: a question's hidden ones, or its public ones if it has none hidden."""
    with_hidden = {case.question for case in cases if case.hidden}
    return [case for case in cases if case.hidden or case.question not in with_hidden]
