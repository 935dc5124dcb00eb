"""The commands about a whole term."""

import click

from grader.cli.options import without_option


@click.command("course-grade")
@click.argument("student", required=False)
@without_option
def course_grade(student: str | None, without: tuple[str, ...]) -> None:
    """Explain a student's course grade, or everyone's."""
    from grader.course.config import find_course
    from grader.lms.roster import Roster
    from grader.reports.course_explanation import explanation
    from grader.reports.exports.common import course_grades
    from grader.reports.exports.people import whole_class
    from grader.reports.exports.standings import Standings
    from grader.reports.terminal import say
    from grader.results.gradebook import Gradebook

    course = find_course()
    with Gradebook(course) as book:
        everyone = whole_class(book, graded := course_grades(book, course, without))
    standings = Standings(course, graded, everyone.people, without).all
    if student:
        chosen = Roster.of(standing.person.receipt for standing in standings).find(student)
        standings = [standing for standing in standings if standing.person.id == chosen.id]
    say(f"\n\n{'-' * 40}\n\n".join("\n".join(explanation(course, standing)) for standing in standings))
    doubts = [
        f"There is no record of {each.person.id} in {', '.join(lacking)}. Is the work under another id?"
        for each in standings
        if (lacking := each.person.unaccounted(each.work))
    ]
    for doubt in doubts + everyone.unapplied:
        say(f"To check: {doubt}", "yellow", err=True)


@click.command("new-term")
@click.argument("ended", metavar="NAME")
def new_term(ended: str) -> None:
    """Archive the gradebook as terms/NAME, and draw a new seed.

    NAME is that of the term that has ended, such as 2027-spring.
    """
    from grader.authoring.new_term import past_deadlines, start_term
    from grader.course.config import PUBLIC_SEEDS, find_course
    from grader.reports.terminal import near, say

    course = find_course()
    past = past_deadlines(course)
    archive = start_term(course, ended)
    say(f"The gradebook is now in {near(archive)}, with a copy of the course. Git ignores it: back it up.")
    is_public = course.seed in PUBLIC_SEEDS
    say("Each assignment's first batch draws a new seed." if is_public else "course.toml has a new seed.")
    if past:
        say(f"These deadlines have passed, so set new ones: {', '.join(past)}.", "yellow")
    say("Next: make a handout in a new folder, and any Gradescope autograders anew.", bold=True)


@click.command()
def pin() -> None:
    """Write down the installed libraries' versions, for colleagues."""
    from grader.authoring.pins import write_pins
    from grader.course.config import find_course
    from grader.reports.terminal import near, say

    say(f"Wrote {near(write_pins(find_course()))}.")


COMMANDS = (course_grade, new_term, pin)
