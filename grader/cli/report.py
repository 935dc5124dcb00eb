"""The command that writes the class report."""

from pathlib import Path

import click

from grader.cli.options import ANY_PATH, FOLDER

_MAX_LISTED = 10


@click.command()
@click.argument("assignment")
@click.option("--out", type=FOLDER, required=True, help="The folder to write. An earlier report is replaced.")
@click.option(
    "--compare",
    type=ANY_PATH,
    multiple=True,
    help="Also look for copies of the code in this folder, zip or file.",
)
@click.option(
    "--ignore",
    type=ANY_PATH,
    multiple=True,
    help="Code that students were free to take, such as a lecture's.",
)
def report(assignment: str, out: Path, compare: tuple[Path, ...], ignore: tuple[Path, ...]) -> None:
    """Write the class report and each student's feedback.

    index.html is for instructors, and shows hidden tests. Students get only their own page in feedback/.
    Submissions are compared with each other, with the model answer and with earlier terms.
    """
    from grader.course.config import find_course
    from grader.reports.class_report import write_report
    from grader.reports.terminal import say
    from grader.results.gradebook import Gradebook

    course = find_course()
    chosen = course.assignment(assignment)
    with Gradebook(course) as book:
        written = write_report(book, chosen, out, compare, ignore)
    say(chosen.title, bold=True)
    say(f"  Students: {len(written.students)}")
    say(f"  Common mistakes: {written.mistakes}")
    say(f"  Sets of similar submissions: {written.similar_sets}")
    say(f"  Things that need attention: {written.concerns}")
    if written.not_compared:
        say(f"Not compared: {_some([why.rstrip('.') for why in written.not_compared])}", "yellow")
    if written.stale:
        say(f"No feedback, as the results are out of date: {_some(written.stale)}", "yellow")
        say(f"Run `grader batch {chosen.name}`, then write the report again.", "yellow")
    if renamed := [s.page for s in written.students if s.page != f"{s.grade.student}.html"]:
        say(f"Renamed, as the id is unfit for a file or too like another: {_some(renamed)}", "yellow")
    if unfinished := sorted(set(written.unfinished) - set(written.stale)):
        say(f"Not in the zip, for want of a final score: {_some(unfinished)}", "yellow")
    if written.personal:
        say(
            f"Not in the zip, as their group's members have different pages: {_some(written.personal)}",
            "yellow",
        )
    if len(written.stale) < len(written.students):
        say(f"Feedback for students: {out / 'feedback'}")
    for name in written.zips:
        say(f"Feedback to upload: {out / name}")
    say(f"The report, for instructors only: {out / 'index.html'}", bold=True)


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MAX_LISTED} more" if names[_MAX_LISTED:] else ""
    return ", ".join(names[:_MAX_LISTED]) + more


COMMANDS = (report,)
