"""`grader watch`: a warm worker, and a new grade after each save."""

import contextlib
from pathlib import Path

import click
import watchfiles

from grader.course.config import Assignment, Course
from grader.errors import GraderError, MissingError
from grader.reports.terminal import say, show_assignment, show_suspects
from grader.results.scores import Result
from grader.workers.jobs import Job
from grader.workers.pool import Worker
from grader.workers.workspace import current, grade_path


def watch_saves(course: Course, name: str | None) -> None:
    """Without a name, follow the student to whichever assignment they save."""
    assignment = course.assignment(name) if name else current(course)
    candidates = [assignment]
    # The first, empty batch of changes says that the watch has begun, so no save can fall before it.
    saves = watchfiles.watch(
        assignment.workspace.parent, watch_filter=_is_code, step=20, rust_timeout=100, yield_on_timeout=True
    )
    worker, is_first = Worker(Job(assignment, stay_warm=True)), True
    try:
        with contextlib.suppress(KeyboardInterrupt):
            for changes in saves:
                if changes and not name:  # an assignment may have been released since
                    with contextlib.suppress(GraderError):  # or be half unpacked
                        candidates = course.assignments()
                saved = [a for a in candidates if any(_is_in(a, path) for _, path in changes)]
                if saved and worker.job.assignment not in saved:
                    worker.close()
                    worker = Worker(Job(saved[0], stay_warm=True))
                if saved or is_first:
                    is_first = False
                    _regrade(worker)
    finally:
        worker.close()


def _regrade(worker: Worker) -> None:
    assignment = worker.job.assignment

    def show(result: Result) -> None:
        click.clear()
        show_assignment(assignment, result)

    try:
        show_suspects(grade_path(worker, assignment.workspace, on_score=show))
    except MissingError as error:  # some editors save by removing the file first
        say(error, "red")
        return
    say("Watching for your next save. Ctrl-C stops.")


def _is_code(change: watchfiles.Change, path: str) -> bool:
    return (
        path.endswith((".py", ".ipynb"))
        and ".ipynb_checkpoints" not in path
        and not Path(path).name.startswith(".")
    )


def _is_in(assignment: Assignment, path: str) -> bool:
    return Path(path).is_relative_to(assignment.workspace)
