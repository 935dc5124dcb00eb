"""What the scripts in an autograder.zip run, inside Gradescope's container."""

import sys
import time
from pathlib import Path

import click
import msgspec

from grader.course.config import Assignment, find_course
from grader.errors import GraderError, UnreadableError
from grader.gradescope import results_file
from grader.gradescope.container import SETTINGS, Container, flag_lesser_memory, seal
from grader.gradescope.time_budget import TimedGrader
from grader.reports import terminal
from grader.results.scores import Status, best_evaluation, score
from grader.submissions.files import read_submission


@click.group()
def autograder() -> None:
    """HOME is the folder /autograder."""


@autograder.command()
@click.argument("home", type=Path)
def check(home: Path) -> None:
    """Fail unless the model answer gets full marks here."""
    container, assignment = _enter(home)
    with TimedGrader(container.job(assignment), container.seconds_for_grading) as grader:
        grader.prove_model_answer()
    terminal.say(f"The model answer to {assignment.name} passes its tests.")


@autograder.command()
@click.argument("home", type=Path)
def grade(home: Path) -> None:
    """Replace results.json, which so far says that the grader did not finish."""
    start = time.monotonic()
    container, assignment = _enter(home)
    seal(assignment, home)
    try:
        submission = read_submission(assignment, home / "submission")
    except (UnreadableError, MemoryError) as error:
        cause = str(error).replace(str(home / "submission"), "Your upload") or "It is too large to read."
        _publish(results_file.not_graded(Status.UNREADABLE, cause), home)
        return
    job = container.job(assignment, submission.answers)
    terminal.say(f"Confined by user, modes and seccomp, {'with' if job.confined else 'without'} Landlock.")
    with TimedGrader(job, start + container.seconds_for_grading - time.monotonic()) as grader:
        grader.prove_model_answer()
        evaluations = grader.evaluate(submission)
    evaluations = [flag_lesser_memory(e, job.assignment.memory_mb, assignment.memory_mb) for e in evaluations]
    best = best_evaluation(assignment, evaluations)
    result = score(assignment, submission.student, best)
    _publish(results_file.graded(assignment, result, container.hidden_visibility), home)
    terminal.show_assignment(assignment, result, for_instructor=True, advise=False)  # only staff see it
    for flag in best.flags:
        terminal.say(f"Check: {flag}")


def _enter(home: Path) -> tuple[Container, Assignment]:
    container = msgspec.json.decode((home / "source" / SETTINGS).read_bytes(), type=Container)
    container.enter(home)
    return container, find_course(home / "source" / "course").assignment(container.assignment)


def _publish(results: bytes, home: Path) -> None:
    (draft := home / "results" / "results.part").write_bytes(results)
    draft.replace(draft.with_suffix(".json"))


if __name__ == "__main__":
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        autograder()
    except GraderError as error:
        sys.exit(f"Error: {terminal.inert(error)}")
