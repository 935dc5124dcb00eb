"""The commands that the author of a course runs."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from grader.cli.options import ANY_PATH, FILE, FOLDER, jobs_option

if TYPE_CHECKING:
    from grader.authoring.install import FileChanges
    from grader.authoring.verify import Mutation, Verification


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.argument("assignments", nargs=-1)
@click.option("--empty", is_flag=True, help="Start without the bundled assignments.")
def init(folder: Path, assignments: tuple[str, ...], empty: bool) -> None:
    """Start a course from the bundled assignments: all, or those named."""
    from grader.authoring.pins import write_pins
    from grader.authoring.scaffold import init_course
    from grader.reports.terminal import say

    if empty and assignments:
        raise click.UsageError("Give assignments or --empty, not both.")
    course = init_course(folder, empty, assignments)
    pins = write_pins(course)
    say(f"Started a course with {len(course.names())} assignments in {folder}.")
    say(f"{pins.name} has the libraries' versions, for colleagues who grade too.")
    say(f"Next: go into it, and run `{'grader new NAME' if empty else 'grader grade'}`.")


@click.command()
@click.argument("name")
def new(name: str) -> None:
    """Add an assignment, as a small working example."""
    from grader.authoring.scaffold import new_assignment
    from grader.course.config import find_course
    from grader.reports.terminal import near, say

    folder = new_assignment(find_course(), name)
    say(f"Next: edit the files in {near(folder)}, then run `grader verify {name}` and `grader build`.")


@click.command("import")
@click.argument("notebook", type=FILE)
def import_(notebook: Path) -> None:
    """Add an assignment from an nbgrader or otter notebook."""
    from grader.authoring.verify import verify as verify_one
    from grader.course.config import find_course
    from grader.importing.assignment import import_notebook
    from grader.reports.terminal import near, say

    assignment, tool, libraries, remarks = import_notebook(find_course(), notebook)
    say(f"Imported {notebook.name} from {tool} as {near(assignment.folder)}:")
    for name, question in assignment.questions.items():
        say(f"  {name}: {question.points:g}" + ", marked by hand" * question.manual)
    if libraries:
        say(f"Added to `requires` in course.toml: {', '.join(libraries)}.")
    say("Not carried over, or to be checked:" if remarks else "Nothing was left out.")
    for remark in remarks:
        say(f"  {remark}", "yellow")
    found = verify_one(assignment, seeds=1, model_only=False, with_mutants=False)
    _show_verification(assignment.name, found)
    if found.faults:
        say(f"Next: mend this in {near(assignment.folder)}, then run `grader verify {assignment.name}`.")
    sys.exit(bool(found.faults))


@click.command()
@click.argument("assignments", nargs=-1)
@click.option("--check", is_flag=True, help="Write nothing, and fail if assignments/ is out of step.")
def build(assignments: tuple[str, ...], check: bool) -> None:
    """Generate assignments/ from solutions/, keeping any edits."""
    from grader.authoring.build import build as build_course
    from grader.course.config import find_course
    from grader.errors import GraderError
    from grader.reports.terminal import near, say

    course = find_course()
    changes = build_course(course, list(assignments), dry_run=check)
    strays = [
        path for path in (course.root / "assignments").glob("[!._]*/") if path.name not in course.names()
    ]
    if not check:
        _report(changes)
        for path in strays:
            say(
                f"Kept {near(path)}, which solutions/ no longer has. Delete it if it holds no work.", "yellow"
            )
        return
    if stale := [*changes.written, *changes.kept, *strays]:
        raise GraderError(
            "These are out of step with solutions/:\n" + "\n".join(f"  {near(path)}" for path in stale)
        )
    say("assignments/ is in step with solutions/.")


@click.command()
@click.argument("assignments", nargs=-1)
@click.option("--seeds", type=click.IntRange(1), default=5, show_default=True, help="Seeds to check under.")
@click.option(
    "--mutants", is_flag=True, help="Also list small changes to the model answer that go unnoticed."
)
@click.option(
    "--model-only", is_flag=True, help="Check only that the model answer passes, as for many seeds."
)
@jobs_option
def verify(
    assignments: tuple[str, ...], seeds: int, mutants: bool, model_only: bool, jobs: int | None
) -> None:
    """Prove the course sound, or say what is not."""
    from grader.authoring.verify import verify as verify_one
    from grader.course.config import find_course
    from grader.workers.pool import each_in_parallel

    course = find_course()
    chosen = [course.assignment(name) for name in assignments] or course.assignments()
    findings = each_in_parallel(
        lambda assignment: verify_one(assignment, seeds, model_only, mutants), chosen, jobs
    )
    is_sound = True
    for assignment, found in zip(chosen, findings, strict=True):
        is_sound &= not found.faults
        _show_verification(assignment.name, found)
        if found.mutation:
            _show_mutation(found.mutation)
    sys.exit(not is_sound)


@click.command()
@click.argument("folder", metavar="DIR", type=ANY_PATH)
@click.argument("assignments", nargs=-1)
def handout(folder: Path, assignments: tuple[str, ...]) -> None:
    """Write what students receive: all assignments, or those named.

    If DIR ends in .zip, a zip is written in place of a folder.
    """
    from grader.authoring.handout import record_for_handout, write_handout, write_zip
    from grader.course.config import find_course
    from grader.course.releases import is_released, note_released, stubs_in
    from grader.course.stubs import starter_code
    from grader.errors import GraderError
    from grader.reports.terminal import say
    from grader.workers.pool import each_in_parallel

    course = find_course()
    if str(folder) in course.names():  # or every assignment would be released, under this one's name
        raise GraderError(f"{folder} is an assignment. Name the folder first: grader handout DIR {folder}")
    chosen = [course.assignment(name) for name in assignments] or course.assignments()
    recorded = dict(zip((a.name for a in chosen), each_in_parallel(record_for_handout, chosen), strict=True))
    first = [each.name for each in chosen if not is_released(each, folder)]
    for name in course.names():  # version 0.1 kept no record in the course
        if stubs := stubs_in(folder, name):
            note_released(course.masters / name, stubs)
    if folder.suffix.lower() == ".zip" and not folder.is_dir():
        write_zip(course, recorded, folder.resolve())
    else:
        _report(write_handout(course, recorded, folder.resolve()))
    for each in chosen:
        note_released(each.folder, [starter_code(each)])
    if first:
        say(f"First release, with the files that students edit: {', '.join(first)}.")
        say(
            "If students already have these files, this would overwrite their work. "
            "In that case run the command once more, and hand out that result, which lacks them."
        )
    if later := [name for name in recorded if name not in first]:
        say(f"Released again, so students keep their own files, or `grade` writes them: {', '.join(later)}.")
    if not folder.is_dir() or _clear_leftovers(folder.resolve(), first):
        say(f"{folder} is ready to hand out. It was searched for solutions, hidden tests and withheld code.")


def _clear_leftovers(folder: Path, first: list[str]) -> bool:
    """Whether the folder holds nobody's edits."""
    from grader.authoring.leftovers import clear_leftovers
    from grader.reports.terminal import near, say

    in_git, edited = clear_leftovers(folder, first)
    if in_git:
        say("Git keeps the students' files as they first were. A pull is safe, but a zip of it is not.")
        say("For a zip, run: grader handout FILE.zip")
    for path in edited:
        harm = "would overwrite the students' own. Move it away, and run this again"
        say(f"{near(path)} has been edited, and {harm}.", "yellow")
    return not edited


def _show_verification(name: str, found: "Verification") -> None:
    from grader.reports.terminal import say

    say(
        f"{name}: " + ("NOT sound" if found.faults else f"sound ({found.summary})"),
        "red" if found.faults else "green",
    )
    for fault in found.faults:
        say(f"  {fault}")
    for remark in found.remarks:
        say(f"  {remark}", "yellow")


def _show_mutation(mutation: "Mutation") -> None:
    from grader.reports.terminal import say

    tried, survivors, only_hidden = mutation
    say(f"  The scoring tests catch {tried - len(survivors)} of {tried} small changes.")
    for heading, listed in (
        ("These pass every scoring test. Some may be harmless.", survivors),
        ("Only hidden tests catch these, so a student would lose points without warning.", only_hidden),
    ):
        for line in [heading, *(f"  {mutant}" for mutant in listed)] if listed else ():
            say(f"  {line}")


def _report(changes: "FileChanges") -> None:
    from grader.reports.terminal import near, say

    say(f"Wrote {len(changes.written)} files." if changes.written else "Nothing needed writing.")
    for path in changes.kept:
        say(
            f"Kept {near(path)}, which has been edited. To get the new one, move it away and run this again.",
            "yellow",
        )


COMMANDS = (init, new, import_, build, verify, handout)
