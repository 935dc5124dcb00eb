"""The command line. A command imports what it needs only when it runs, so that `--help` answers at once."""

import codecs
import signal
import sys
import unicodedata

import click

from grader import __version__
from grader.cli import author, decisions, export, gradescope, instructor, report, serve, student, term
from grader.errors import GraderError

_SYMBOLS = {
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "−": "-",
    "→": "->",
    "←": "<-",
    "√": "sqrt",
    "∇": "grad ",
    "∞": "inf",
}


_STUDENTS = "For students"
_ROLES = {
    _STUDENTS: student.COMMANDS,
    "For authors": (*author.COMMANDS, *gradescope.COMMANDS),
    "For grading a class": (
        *instructor.COMMANDS,
        *serve.COMMANDS,
        *report.COMMANDS,
        *export.COMMANDS,
        *term.COMMANDS,
    ),
    "For an instructor's decisions": decisions.COMMANDS,
}


class _ByRole(click.Group):
    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        for role in [_STUDENTS] if _is_in_handout() else _ROLES:
            with formatter.section(role):
                formatter.write_dl([(str(c.name), c.get_short_help_str(65)) for c in _ROLES[role]])


@click.group(cls=_ByRole, commands=[command for commands in _ROLES.values() for command in commands])
@click.version_option(__version__, prog_name="grader")
def grader() -> None:
    """Grade Python assignments with hidden tests. Run these commands from inside a course."""


def _is_in_handout() -> bool:
    from grader.course.config import nearest_course

    try:
        return nearest_course().is_handout
    except GraderError:
        return False


def main() -> None:
    codecs.register_error("spell", _spell_out)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="spell")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, lambda *details: sys.exit(143))  # so that workers are cleaned up
    try:
        grader()
    except (GraderError, OSError) as error:
        from grader.reports.terminal import say

        cause = (
            f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else error
        )
        say(f"Error: {cause}", "red", err=True)
        sys.exit(1)


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    """Where a terminal has no γ, write gamma."""
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    name = unicodedata.name(character, "")
    plain = (
        _SYMBOLS.get(character) or unicodedata.normalize("NFKD", character).encode("ascii", "ignore").decode()
    )
    return name.split()[-1].lower() if name.startswith("GREEK") else plain or "?", error.start + 1
