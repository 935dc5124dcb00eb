"""`grader update`, and the part of it that a student's other commands do by themselves."""

import contextlib
from typing import TYPE_CHECKING

import click

from grader.errors import GraderError

if TYPE_CHECKING:
    from grader.course.config import Course
    from grader.updates.workspace import Update


@click.command()
@click.argument("assignment", required=False)
def update(assignment: str | None) -> None:
    """Merge a newer release's corrections into your work."""
    from grader.course.config import find_course
    from grader.reports.terminal import command, say
    from grader.updates.workspace import State, update_files

    course = find_course()
    if not course.is_handout:
        raise GraderError(f"{course.root} is not a handout. Here, `grader build` renews assignments/.")
    names = [course.assignment(assignment).name] if assignment else course.names()
    try:
        updates = [each for name in names for each in update_files(course, name, merge=True)]
    except ModuleNotFoundError as error:
        raise GraderError(
            f"This release needs {error.name}. In {course.root}, run: python run.py update"
        ) from None
    _report(course, updates, err=False)
    if any(each.state is State.POSTPONED for each in updates):
        raise GraderError(f"Not every file was updated. Fix the cause, and run `{command('update')}` again.")
    if not updates:
        say("There is nothing new to merge.")


def catch_up(course: "Course") -> None:
    """In a handout, write the files that are missing or hold no work, and offer to update the others.

    Those may be open in an editor, so they change only when the student asks.
    """
    if course.is_handout:
        from grader.updates.workspace import update_files

        with contextlib.suppress(OSError):  # work in a read-only folder can still be graded
            updates = [each for name in course.names() for each in update_files(course, name, merge=False)]
            _report(course, updates, err=True)


def _report(course: "Course", updates: "list[Update]", err: bool) -> None:
    from grader.course.releases import is_source
    from grader.reports.terminal import command, near, say
    from grader.updates.workspace import BY_HAND, State

    if created := [near(each.path) for each in updates if each.state is State.CREATED]:
        which = ", ".join(created) if len(created) <= 4 else f"{len(created)} files in {near(course.masters)}"
        say(f"Wrote the stubs for you to fill in: {which}.", err=err)
    if is_source(course) and any(each.state in (State.CREATED, State.HELD) for each in updates):
        say(
            "`grader handout` writes to this folder, so try the release in a copy. Old stubs stay as they "
            "are here, and new ones must go before you zip it: run `grader handout` again.",
            "yellow",
            err=err,
        )
    for path, state, backup, by_hand, problem in updates:
        if state is State.REPLACED:
            say(f"{near(path)} held no work, and is now the corrected stub.", err=err)
        elif state is State.MERGED and backup:
            most = "part of the" if by_hand else "the"
            say(f"Merged {most} correction into {near(path)}. Your file as it was: {near(backup)}", err=err)
        elif state is State.KEPT:
            say(f"{near(path)} is unchanged: the correction cannot be merged safely.", "yellow", err=err)
        elif state is State.WAITING:
            advice = f"Save and close it, then run `{command('update')}`."
            say(f"{near(path)} is not up to date with the stub. {advice}", "yellow", err=err)
        elif state is State.POSTPONED:
            say(f"{near(path)} was not updated. {problem}", "yellow", err=err)
    for path in sorted(course.masters.glob(f"*/{BY_HAND}")):
        say(f"{near(path)} lists corrections to make by hand. Delete it when you have.", "yellow", err=err)
