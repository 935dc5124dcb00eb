"""Grades Python assignments with hidden pytest suites. These are the names that course files import."""

from grader.comparison import assert_close
from grader.goals import Goal, assert_meets, measure
from grader.markers import inplace, lend, mistake, once

__version__ = "0.2.0"
__all__ = ["Goal", "assert_close", "assert_meets", "check", "inplace", "lend", "measure", "mistake", "once"]


def check(assignment: str, question: str | None = None) -> None:
    """In a notebook: grade the definitions that the kernel holds now, and show the feedback."""
    from grader.cli.notebook import check_live

    check_live(assignment, question)
