"""What several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from grader.course.config import Assignment, Course

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
ANY_PATH = click.Path(path_type=Path)

json_option = click.option("--json", "json_file", type=FILE, help="Write the results to this file.")
unconfined_option = click.option(
    "--unconfined", is_flag=True, help="Let other people's code run with all your rights. Not safe."
)
without_option = click.option(
    "--without",
    metavar="NAME",
    multiple=True,
    help="Leave this assignment out of the course's total and grade.",
)
jobs_option = click.option(
    "--jobs", "-j", type=click.IntRange(1, 512), help="Processes to use.  [default: all cores]"
)


def seeded(course: "Course", name: str) -> "Assignment":
    """The assignment, for a command that lets other people's code meet the hidden tests."""
    from grader.batch.secret_seed import with_secret_seed

    return with_secret_seed(course, name, lambda news: click.secho(news, fg="yellow", err=True))
