"""The commands that grade a class, and explain a grade."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING

import click

from grader.cli import decisions
from grader.cli.options import ANY_PATH, FILE, jobs_option, json_option, seeded, unconfined_option
from grader.errors import GraderError

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from grader.batch.scheduling import Scheduler
    from grader.course.config import Assignment


@click.command()
@click.argument("assignment")
@click.argument("source", type=ANY_PATH, required=False)
@click.option(
    "--roster", type=FILE, help="The class list or the LMS's grade export: names, groups, absentees."
)
@click.option("--regrade", is_flag=True, help="Run the tests again, even where nothing has changed.")
@click.option(
    "--suspects", is_flag=True, help="Then search each failing submission for its faulty lines, for feedback."
)
@click.option(
    "--scheduler",
    "address",
    metavar="ADDRESS",
    help="Grade on this Dask cluster, such as tcp://HOST:8786. --jobs then counts for each worker.",
)
@jobs_option
@json_option
@unconfined_option
def batch(
    assignment: str,
    source: Path | None,
    roster: Path | None,
    regrade: bool,
    suspects: bool,
    address: str | None,
    jobs: int | None,
    json_file: Path | None,
    unconfined: bool,
) -> None:
    """Grade a class into the gradebook.

    SOURCE is an LMS's download, or a folder or zip with one file or subfolder per student. Only what has
    changed is run. Without SOURCE, the work that the gradebook holds is brought up to date with the tests.
    """
    from grader.course.config import find_course

    if suspects and address:
        raise GraderError("--suspects runs on this machine. After this batch, run one with --suspects alone.")
    course = find_course()
    chosen = seeded(course, assignment)
    with _scheduler(chosen, source or course.root, unconfined, jobs, address) as scheduler:
        if regrade or (source and not course.gradebook.exists()):
            scheduler.start()
        from grader.batch.running import run_batch
        from grader.reports.class_summary import show_batch, with_progress
        from grader.reports.json_results import write_grades
        from grader.reports.terminal import say

        def on_wait() -> None:
            say(f"Another batch of {chosen.name} is running. Waiting for it to end.", err=True)

        summary = run_batch(scheduler, source, roster, regrade, with_progress, on_wait, json_file)
    if json_file:
        write_grades(summary.grades, json_file)
    show_batch(chosen, summary)
    for note in summary.unmatched:
        say(note, "yellow")
    if suspects:
        _add_suspects(scheduler, {grade.student for grade in summary.grades}, json_file)
    if summary.failed:
        raise GraderError(
            f"The grader failed on {len(summary.failed)} of the submissions. Run the batch again."
        )


def _add_suspects(scheduler: "Scheduler", students: set[str], json_file: Path | None) -> None:
    from grader.batch.suspects import search_class
    from grader.reports.class_summary import with_progress
    from grader.reports.json_results import write_grades
    from grader.reports.terminal import say
    from grader.results.gradebook import Gradebook, read_grades

    count = search_class(scheduler.job, scheduler.size, functools.partial(with_progress, doing="Searching"))
    say(f"Submissions searched for faulty lines: {count}.")
    if json_file:
        assignment = scheduler.job.assignment
        with Gradebook(assignment.course) as book:
            write_grades([g for g in read_grades(book, assignment) if g.student in students], json_file)


def _scheduler(
    assignment: "Assignment", source: Path, unconfined: bool, jobs: int | None, address: str | None
) -> "AbstractContextManager[Scheduler]":
    from grader.batch.scheduling import LocalScheduler
    from grader.workers.jobs import Job, job_for_others

    if address is None:
        return LocalScheduler(job_for_others(assignment, source, unconfined), jobs)
    from grader.reports.terminal import say

    try:
        from grader.batch.cluster.scheduler import DaskScheduler
    except ModuleNotFoundError as error:
        raise GraderError(f"--scheduler needs Dask: pip install distributed ({error}).") from None
    # Student code never runs here: it is the workers that must be able to confine it.
    job = Job(assignment, foreign=True, confined=not unconfined, withheld=(source.resolve(),))
    return DaskScheduler(job, address, jobs, lambda news: say(news, "yellow", err=True))


@click.command()
@click.argument("assignment")
@click.argument("student")
@click.option("--code", is_flag=True, help="Also show the code, and all else that the student wrote.")
def explain(assignment: str, student: str, code: bool) -> None:
    """Explain one student's grade in full, hidden tests included."""
    from grader.reports.appeal import show_explanation

    with decisions.editor_of(assignment) as editor:
        first, *others = editor.find(student)
        if others:
            raise GraderError(f"{student} is a group. Choose from: {', '.join((first, *others))}.")
        show_explanation(editor.records, first, code)


COMMANDS = (batch, explain)
