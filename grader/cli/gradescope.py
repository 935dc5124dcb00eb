"""The command that packs an assignment for Gradescope."""

from pathlib import Path

import click

from grader.cli.options import FILE, seeded


@click.command()
@click.argument("assignment")
@click.option("--out", type=FILE, default="autograder.zip", show_default=True, help="Where to write the zip.")
@click.option(
    "--show-hidden",
    type=click.Choice(["after_published", "after_due_date", "visible", "hidden"]),
    default="after_published",
    show_default=True,
    help="When students see their scores on the hidden tests. They never see the inputs.",
)
@click.option(
    "--memory",
    type=click.IntRange(min=768),
    default=768,
    show_default=True,
    help="The container's memory in MB, as set on Gradescope.",
)
@click.option(
    "--minutes",
    type=click.FloatRange(0, 40, min_open=True),
    default=10,
    show_default=True,
    help="The autograder's time-out, as set on Gradescope.",
)
def gradescope(assignment: str, out: Path, show_hidden: str, memory: int, minutes: float) -> None:
    """Write an autograder to upload to Gradescope. It holds the hidden tests and the model answer."""
    from grader.course.config import find_course
    from grader.gradescope.autograder_zip import write_autograder
    from grader.gradescope.container import Container
    from grader.reports.feedback import points
    from grader.reports.terminal import say

    chosen = seeded(find_course(), assignment)
    container = Container(chosen.name, show_hidden, memory, minutes)
    write_autograder(chosen, container, out)

    automatic = sum(question.points for question in chosen.questions.values() if not question.manual)
    say(f"Upload {out} to Gradescope, and set the autograder's points to {points(automatic)}.", bold=True)
    if manual := chosen.manual_questions:
        say(f"Add to its outline what is marked by hand: {', '.join(manual)}.")
    if (allowed := container.student_memory_mb(chosen)) < chosen.memory_mb:
        say(f"Within {memory} MB, student code gets {allowed:g} MB, not {chosen.memory_mb:g}. See --memory.")
    if chosen.deadline:
        say("Set the deadline on Gradescope too: the autograder takes off nothing for lateness.")


COMMANDS = (gradescope,)
