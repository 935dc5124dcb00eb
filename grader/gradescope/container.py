"""Gradescope's container: what it allows, and how student code is shut in there."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.course.config import MEGABYTE, Assignment
from grader.errors import GraderError
from grader.sandbox.guest.limits import set_limits
from grader.sandbox.process import file_modes
from grader.sandbox.process.confinement import has_landlock
from grader.submissions.model import Answer
from grader.verdicts import Evaluation, Verdict
from grader.workers.jobs import Job

SETTINGS = "container.json"
_GRADER_MB = 384
"""Kept from student code, for the tests with their libraries, and for the submission itself."""
_TESTS_MB = 256
_LEAST_MB = 64
_OTHER_PROCESSES_MB = 128
_BYTES_PER_CHARACTER = 450
"""Of a syntax tree, at the most."""


class Container(Struct, frozen=True):
    assignment: str
    hidden_visibility: str
    memory_mb: int
    minutes: float

    @property
    def seconds_for_grading(self) -> float:
        """The rest is for starting the container and writing the results."""
        return 0.9 * 60 * self.minutes

    def student_memory_mb(self, assignment: Assignment, answers: Iterable[Answer] = ()) -> float:
        """An unusually large submission takes up memory in the grader too, and so leaves its code less."""
        grader_mb = max([_GRADER_MB, *(_TESTS_MB + _megabytes_to_hold(answer) for answer in answers)])
        return min(assignment.memory_mb, max(self.memory_mb - grader_mb, _LEAST_MB))

    def job(self, assignment: Assignment, answers: Iterable[Answer] = ()) -> Job:
        fitted = replace(assignment, memory_mb=self.student_memory_mb(assignment, answers))
        return Job(fitted, foreign=True, confined=has_landlock(), user=file_modes.NOBODY)

    def enter(self, home: Path) -> None:
        """Set this process up to start workers. `home` is the folder /autograder."""
        if os.geteuid() != 0:
            raise GraderError("The autograder must run as root, to run student code as another user.")
        # Student code must reach its scratch folder, and /tmp will be closed to it.
        (temporary := home / "runtime" / "tmp").mkdir(exist_ok=True)
        temporary.chmod(0o711)
        tempfile.tempdir = os.environ["TMPDIR"] = str(temporary)
        # Every process inherits this, so a check that outgrows the container fails only its own test.
        set_limits(DATA=(self.memory_mb - _OTHER_PROCESSES_MB) * MEGABYTE)


def seal(assignment: Assignment, home: Path) -> None:
    """Each container gets its submission, its metadata and its /dev/shm anew, so this is for each run."""
    if (home.parent / "run" / "systemd" / "system").is_dir():  # no container boots systemd
        raise GraderError("This changes file modes everywhere. Run it in a throwaway container only.")
    file_modes.leave_open_only(home, "runtime")
    entries = (path.name.removesuffix(".py") for path in assignment.course.root.iterdir())
    file_modes.seal(home.parent, {"grader", *entries}, archive="autograder.zip")


def flag_lesser_memory(evaluation: Evaluation, granted_mb: float, due_mb: float) -> Evaluation:
    """Tell the student and the staff of each test that ran out of less memory than the course allows."""
    short = [r for r in evaluation.results if r.verdict is Verdict.LIMIT and "memory" in r.kind]
    if not short or granted_mb >= due_mb:
        return evaluation
    advice = f", though the course allows {due_mb:g} MB; if it works for you, tell the staff"
    results = (replace(r, kind=r.kind + advice) if r in short else r for r in evaluation.results)
    flag = (
        f"The code ran out of its {granted_mb:g} MB. A batch gives it {due_mb:g} MB, and maybe more points."
    )
    return replace(evaluation, results=tuple(results), flags=(*evaluation.flags, flag))


def _megabytes_to_hold(answer: Answer) -> int:
    trees = _BYTES_PER_CHARACTER * sum(len(source.text) for source in answer.sources)
    return (trees + 2 * sum(map(len, answer.files.values()))) // MEGABYTE  # two processes hold the files
