"""The command that starts the marking app."""

import contextlib

import click


@click.command()
@click.argument("assignment", required=False)
@click.option(
    "--marker",
    "markers",
    multiple=True,
    metavar="NAME[:QUESTIONS]",
    help="Give this marker a link, and a share of the answers: of all questions, or as in Ada:essay,plot.",
)
@click.option("--name", help="Your own name in the history.  [default: your user name]")
@click.option("--hide-names", is_flag=True, help="Hide who wrote each answer. Only you can show the names.")
@click.option("--new-links", is_flag=True, help="Make every earlier link useless.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), help="[default: 8765, or a free one]")
def serve(
    assignment: str | None,
    markers: tuple[str, ...],
    name: str | None,
    hide_names: bool,
    new_links: bool,
    host: str,
    port: int | None,
) -> None:
    """Mark answers by hand, in the browser.

    It prints a secret link for you, and one for each marker. With ASSIGNMENT, they open that assignment.
    """
    from urllib.parse import quote

    from grader.course.config import find_course
    from grader.errors import GraderError, choices
    from grader.reports.terminal import say

    course = find_course()
    if course.is_handout:
        raise GraderError(f"{course.root} is a handout: it has nothing to mark.")
    from grader.marking.markers import Team
    from grader.marking.server import listening
    from grader.results.gradebook.book import user_name

    chosen = [course.assignment(assignment)] if assignment else []
    team = Team(course, (name or "").strip() or user_name() or "instructor", markers, hide_names, new_links)
    if shared := {question for marker in team.members for question in marker.questions}:
        known = {question for each in chosen or course.assignments() for question in each.questions}
        if unknown := shared - known:
            raise GraderError(
                f"There is no question {min(unknown)!r}. {choices(min(unknown), sorted(known))}"
            )
    with listening(course, team, host, port) as (server, address, is_local):
        say("Whoever has a link can mark under that name, and sees the hidden tests. Ctrl-C stops.")
        for marker in team.members:
            role = " (instructor)" * marker.is_instructor
            start = "".join(f"{quote(each.name)}/" for each in chosen)
            say(f"  {marker.name}{role}: {address}/{marker.secret}/{start}", bold=True)
        if not is_local:
            say("Links and grades cross the network unencrypted. An SSH tunnel is safer.", "yellow")
        with contextlib.suppress(KeyboardInterrupt):
            server.run()


COMMANDS = (serve,)
