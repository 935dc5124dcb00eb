"""What the coordinator tells a worker."""

from collections.abc import Collection
from pathlib import Path
from typing import Literal

from msgspec import Struct

from grader.course.config import Assignment
from grader.submissions.model import Answer
from grader.verdicts import CaseResult, Evaluation

PROGRESS = "progress"
"""The file in which a worker keeps the index of the test that it is running, or -1."""


class Job(Struct, frozen=True):
    """Holds for a worker's whole life."""

    assignment: Assignment
    foreign: bool = False
    """The code is other people's."""
    confined: bool = False
    withheld: tuple[Path, ...] = ()
    """What confined code must not read, beyond the course: the class's submissions, for one."""
    user: int | None = None
    """Root runs the code as this user, under seccomp even if not `confined`, which needs Landlock."""
    shared: Path | None = None
    """Where the workers of a batch keep what `once` computes."""
    opened_log: Path | None = None
    """Where the worker lists the files that the tests read."""
    pytest_json: Path | None = None
    stay_warm: bool = False
    """More work is coming, so have the next process ready."""
    meets_every_mistake: bool = False
    """So observe the known mistakes at once, which is quicker than bit by bit."""


class Task(Struct, frozen=True):
    """Run the tests on one answer."""

    answer: Answer
    question: str | None = None
    seed: int | None = None
    """In place of the course's."""
    is_model: bool = False
    """The worker learns from this run what to expect of every other answer."""
    diagnose: bool = True
    until_failure: Literal["scoring", "public", None] = None
    """Run only the tests that give points, or only the public ones, and stop at the first that fails."""
    lent: Collection[str] | None = None
    """The helpers to lend, in place of deciding that by their tests."""
    always_lends: frozenset[tuple[str, str]] = frozenset()
    probes: bool = False
    overdue: frozenset[str] = frozenset()
    only_expected_changes: bool = False
    none_for_empty: bool = False
    """These five are described in `testing.runner.Plan`."""


class Reply(Struct, frozen=True):
    evaluation: Evaluation
    is_spent: bool
    """The tests ran in the worker itself, so it must be replaced."""
    model: bytes = b""
    """What a worker needs to know of the model answer's run. The coordinator only keeps it."""
    needs_lending: frozenset[tuple[str, str]] = frozenset()
    """Each case, and helper, in which the model answer cannot keep its own."""
    unreached: frozenset[str] = frozenset()
    """The questions whose scoring tests asked nothing of the model answer."""
    lends: frozenset[str] = frozenset()
    """The helpers that any test lends."""
    is_imported: bool = False
    """Whether the tests import the answer."""
    has_unexpected_change: bool = False
    """A test passed once the answer had changed an argument that the model answer leaves alone."""
    has_hollow_pass: bool = False
    """A test failed only because a result was empty."""
    assigns: bool = False
    """Whether a test lends by plain assignment."""
    signatures: tuple[bytes, ...] = ()
    """What known mistakes were newly seen to do. The coordinator sends it to each worker, this one too."""


class FindSuspects(Struct, frozen=True):
    """The reply is the suspects, and whether the worker is spent."""

    answer: Answer
    results: tuple[CaseResult, ...]
    """Those of the public tests."""
    deadline: float
    """By `time.time`."""


class Draw(Struct, frozen=True):
    """The reply is the answer's `Drawing`."""

    answer: Answer


class RecordForHandout(Struct, frozen=True):
    """The reply is the files, by name, that stand in for the model answer and the known mistakes."""


def job_for_others(
    assignment: Assignment, source: Path, unconfined: bool, pytest_json: Path | None = None
) -> Job:
    """Other people's code runs confined or not at all, unless the user insists."""
    if not unconfined:
        from grader.sandbox.process.confinement import require_confinement

        require_confinement()
    return Job(
        assignment,
        foreign=True,
        confined=not unconfined,
        withheld=(source.resolve(),),
        pytest_json=pytest_json,
    )
