"""The command that takes grades out of the gradebook."""

from pathlib import Path

import click

from grader.cli.options import FILE, without_option
from grader.errors import GraderError


@click.command()
@click.argument("assignment", required=False)
@click.option("--out", type=FILE, required=True, help="The file to write.")
@click.option("--into", type=FILE, help="The LMS's own grade export. A copy of it is filled in.")
@click.option(
    "--column", help="Its column to fill.  [default: the one with the assignment's title, or 'Course grade']"
)
@click.option("--scale", is_flag=True, help="Scale the scores to that column's maximum.")
@without_option
@click.option("--so-far", is_flag=True, help="Fill in course grades that are not final, too.")
def export(
    assignment: str | None,
    out: Path,
    into: Path | None,
    column: str | None,
    scale: bool,
    without: tuple[str, ...],
    so_far: bool,
) -> None:
    """Write grades: plain CSV, or the LMS's own export filled in.

    Without ASSIGNMENT, they are those of the whole course.
    """
    from grader.course.config import find_course
    from grader.reports.exports.common import course_grades, fresh_grades, to_check
    from grader.reports.exports.filling import WholeCourse, filled_export
    from grader.reports.exports.people import whole_class
    from grader.reports.exports.plain import assignment_csv, course_csv
    from grader.reports.exports.standings import Standings
    from grader.reports.terminal import say
    from grader.results.gradebook import Gradebook
    from grader.results.gradebook.renaming import without_folder
    from grader.saving import save

    if without and assignment:
        raise click.UsageError("--without goes with the whole course, not with an ASSIGNMENT.")
    if into is None and (column or scale):
        raise click.UsageError("--column and --scale go with --into.")
    if so_far and (assignment or into is None):
        raise click.UsageError("--so-far goes with --into, for the whole course.")
    if out.suffix.lower() == ".xlsx":
        raise click.UsageError("The export is text, not a workbook. Give --out a name that ends in .csv.")
    course = find_course()
    if into and assignment is None and not course.grade:
        raise click.UsageError("--into needs an ASSIGNMENT, or [grade] tables in course.toml.")
    for kept in (into, course.gradebook):
        if kept and kept.resolve() == out.resolve():
            raise GraderError(f"That would overwrite {kept}. Give --out another name.")

    with Gradebook(course) as book:
        book.add_class_files(into, out)
        if assignment is None:
            graded = course_grades(book, course, without)
            everyone = whole_class(book, graded)
            standings = Standings(course, graded, everyone.people, without) if course.grade else None
            made = course_csv(graded, everyone, standings)
            if into and standings:
                filled = filled_export(WholeCourse(), standings.as_grades(so_far), into, column, scale)
                made = filled._replace(lists=made.lists | filled.lists)
            made.lists.update(standings.lists() if standings else {})
            doubts = [f"{each.name}: {line}" for each, grades in graded for line in to_check(each, grades)]
            unbatched = sorted(set(course.names()) - book.assignments())
            made.lists["Not in the total, as they have had no batch"] = unbatched
        else:
            chosen = course.assignment(assignment)
            grades = fresh_grades(book, chosen)
            made = (
                filled_export(chosen, grades, into, column, scale) if into else assignment_csv(chosen, grades)
            )
            doubts = to_check(chosen, grades)
            made.lists["Have grades but no folder. See `grader rename`"] = without_folder(book, course)
    save(out, made.content)
    for heading, lines in (made.lists | {"To check": doubts}).items():
        if lines:
            say(f"{heading} ({len(lines)}):", "yellow")
            say("\n".join(f"  {' '.join(line.split())}" for line in lines))
    say(f"Wrote {out}: {made.summary}.", bold=True)


COMMANDS = (export,)
