"""What the gradebook holds, and the grade that is worked out from it."""

from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct, field

from grader.course.config import RubricItem
from grader.lms.handins import Receipt
from grader.results.scores import Result, Status
from grader.verdicts import CaseResult, Evaluation, Place


class DecisionKind(StrEnum):
    MARK = "mark"
    COMMENT = "comment"
    LINE_COMMENT = "line comment"
    EXTENSION = "extension"
    HANDED_IN = "hand-in time"
    EXCUSE = "excused"
    REMOVAL = "removed"
    DROP = "dropped"
    RUBRIC = "rubric"
    """A record of an edit. The rubric that counts is in assignment.toml."""


class RubricMark(Struct, frozen=True, omit_defaults=True):
    """How a mark was made up."""

    items: tuple[RubricItem, ...] = ()
    adjustment: float = 0
    """Points beyond those of the items."""
    deducts: bool = False
    """Whether it starts from full points."""


class FlagKind(StrEnum):
    """What a flag is about, which says what can be done about it."""

    RUN = "run"
    FAILURE = "failure"
    DOWNLOAD = "download"
    VERSION = "version"
    TIME = "time"
    DECISION = "decision"
    DROP = "drop"


class Decision(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One act of the instructor's. The latest of a kind, student and topic holds, and all are kept."""

    kind: DecisionKind
    student: str = ""
    """Empty for a dropped test or a rubric, which concern everyone."""
    topic: str = ""
    """A question's name, or the id that a dropped case or test function had then."""
    parameters: str = ""
    code: str = ""
    """These two are a dropped case's digests: see `Case`."""
    reason: str = ""
    """For instructors only."""
    withdrawn: bool = False
    score: float = 0
    out_of: float = 0
    rubric: RubricMark | None = None
    text: str = ""
    place: Place | None = None
    """The line that a comment is on."""
    time: datetime | None = None
    days: float = 0
    submission: str | None = None
    """The hash of the work that it was about."""
    sheet: str = ""
    """The path of the spreadsheet that it was read from."""
    at: datetime | None = None
    by: str = ""

    @property
    def key(self) -> tuple[DecisionKind, str]:
        """A later decision with the same key replaces it. Two dropped cases may have had one id."""
        line = f"\n{self.place}\n{self.place.code}" if self.place else ""
        return self.kind, self.topic + self.parameters + line


class StoredHandIn(NamedTuple):
    """One student's hand-in, as a batch found it. With no submission and no problem, there was none."""

    receipt: Receipt
    submission: str | None = None
    """The hash of the work."""
    problem: str = ""
    """Why it cannot be read."""
    at: datetime | None = None
    upload: str | None = None
    """The hash of a `StoredUpload`. Format 1 kept none."""
    contents: str | None = None
    """A hash of the student's own files in it, whatever they are called and however they were zipped."""

    def is_same_work(self, other: "StoredHandIn") -> bool:
        """By what was uploaded: a written answer may lie in any file, and code may be read in a new way."""
        if self.contents and other.contents:
            return self.contents == other.contents
        return (self.submission, bool(self.problem)) == (other.submission, bool(other.problem))


class StoredUpload(Struct, frozen=True):
    """All that was uploaded."""

    files: dict[str, str]
    """By name, the hash of each file."""
    left_out: dict[str, str]
    """By name, why a file was not stored."""


class StoredDrawing(Struct, frozen=True):
    """What a submission drew when it was graded."""

    figures: dict[str, list[str]] = {}
    """By question, the hash of each PNG file."""
    notes: tuple[str, ...] = ()


class Run(NamedTuple):
    """What one version of the tests found in each answer of one submission."""

    submission: str
    suite: str
    evaluations: list[Evaluation]
    at: datetime


class Grade(Result, frozen=True, kw_only=True):
    """A student's final result. `questions` has the marks by hand, and `score` the late penalty too.

    Unless the status is GRADED, `score` is None and `problem` says why. `questions` holds those that have
    a score so far. `evaluation` leaves out the dropped tests.
    """

    receipt: Receipt
    raw_score: float | None = None
    """The sum of `questions`, if there are any."""
    penalty: float = 0
    days_late: int = 0
    lateness: float = 0
    """What the policy deducts. `penalty` is less if the student did not earn that much."""
    handed_in: datetime | None = None
    deadline: datetime | None = None
    """This student's, with any extension."""
    automatic: dict[str, float] = field(default_factory=dict)
    """What the tests give for each question that has some, whatever was marked by hand."""
    marks: dict[str, Decision] = field(default_factory=dict)
    """By question, the marks by hand that apply, scored by the present rubric."""
    unmarked: tuple[str, ...] = ()
    """The questions that wait for a mark by hand."""
    comments: dict[str, str] = field(default_factory=dict)
    """For the student: by question, and under "" for the whole."""
    line_comments: tuple[Decision, ...] = ()
    dropped: tuple[CaseResult, ...] = ()
    flags: tuple[str, ...] = ()
    """What an instructor should look at. Not for students."""
    flag_kinds: dict[str, FlagKind] = field(default_factory=dict)
    """By flag. One that is not here is about the run."""
    stale: str = ""
    """Why the result may not be that of the present work and tests. Empty if it is. Not for students."""
    submission: str | None = None
    """The hash of the work that was graded, or else of the one that waits. Group members share it."""
    suite: str = ""
    """The hash of the tests that it was graded with."""
    upload: str | None = None
    """The hash of all that the latest hand-in held."""


class Snapshot(Struct, frozen=True, kw_only=True):
    """A score as a command last reported it, with what it rested on, so that a change can be explained."""

    student: str
    status: Status
    score: float | None
    submission: str | None
    suite: str
    points: dict[str, float]
    dropped: tuple[str, ...]
    marks: dict[str, float]
    lateness: float
    at: datetime | None = None
    why: str = ""
