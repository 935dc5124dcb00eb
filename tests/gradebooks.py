"""A course with a gradebook, whose commands run in this process on test results that were recorded once."""

import contextlib
import functools
import shlex
import sqlite3
import tempfile
from pathlib import Path
from unittest import mock

from click.testing import CliRunner
from courses import MODEL, STATISTICS, answer, attempt, run_grader, statistics_course, write

from grader.batch.scheduling import LocalScheduler, Outcome
from grader.cli import grader
from grader.course.config import find_course
from grader.errors import GraderError
from grader.results.gradebook import Gradebook, read_grades
from grader.workers.jobs import Job
from grader.workers.pool import Worker

MEDIAN = answer(mean="return sorted(numbers)[len(numbers) // 2]")
"""7 of 10: right only for one number."""
NEVER_ZERO = answer(spread="return max(numbers) - min(numbers) or 1")
"""9 of 10: it fails test_single."""
CLASS = {"ada.py": MODEL, "bo.py": MEDIAN, "cy.py": NEVER_ZERO}
SETTINGS = "solutions/stats/assignment.toml"
HIDDEN = "solutions/stats/test_hidden.py"
ESSAY = "[questions.essay]\ntitle = 'Why it works'\npoints = 5\nmanual = true\n"


@functools.cache
def recorded():
    with tempfile.TemporaryDirectory() as folder, Worker(Job(statistics_course(folder))) as worker:
        return {code: attempt(worker, code) for code in (MODEL, MEDIAN, NEVER_ZERO)}


def query(term, statement):
    with contextlib.closing(sqlite3.connect(term.assignment.course.gradebook)) as connection:
        return connection.execute(statement).fetchall()


def in_process(folder, line):
    """The output of a command that runs in this process."""
    with contextlib.chdir(folder):
        result = CliRunner().invoke(grader, shlex.split(line), catch_exceptions=False)
    if result.exit_code:
        raise GraderError(result.output)
    return result.output


class Term:
    def __init__(self, folder):
        self.folder, self.root = folder, write(folder / "course", STATISTICS)
        self.ran = 0
        """How many submissions the latest command ran."""
        self.started = 0
        self.run_queued = self.replay

    @property
    def assignment(self):
        return find_course(self.root).assignment("stats")

    def replay(self, queued):
        """A comment at the end makes another submission with the same results."""
        attempts = []
        for work in queued.answers:
            text = work.sources[0].text
            attempts.append(next(found for code, found in recorded().items() if text.startswith(code)))
        return Outcome(queued.submission, attempts)

    def run(self, line, assignment="stats"):
        """The output of a command, whose first argument, the assignment, is left out."""
        term, self.ran, self.started = self, 0, 0

        class Replay(LocalScheduler):
            def start(self, count=None):
                term.started += 1

            def run(self, submissions):
                for queued in submissions:
                    term.ran += 1
                    yield term.run_queued(queued)

        verb, *arguments = shlex.split(line)
        with (
            mock.patch("grader.batch.scheduling.LocalScheduler", Replay),
            mock.patch("grader.sandbox.process.confinement.require_confinement"),
        ):
            return in_process(self.root, shlex.join([verb, assignment, *arguments]))

    def really(self, line):
        """The output of a command that runs the tests."""
        verb, *arguments = shlex.split(line)
        return run_grader(verb, "stats", *arguments, cwd=self.root)

    def batch(self, files=CLASS, options="", name="class"):
        write(self.folder / name, files)
        return self.run(f"batch ../{name} {options}")

    def grades(self):
        with Gradebook(self.assignment.course) as book:
            return {grade.student: grade for grade in read_grades(book, self.assignment)}

    def scores(self):
        return {student: grade.score for student, grade in self.grades().items()}

    def edit(self, name, old, new):
        text = (self.root / name).read_text(encoding="utf-8")
        assert old in text
        (self.root / name).write_text(text.replace(old, new, 1), encoding="utf-8")

    def append(self, name, text):
        with Path(self.root, name).open("a", encoding="utf-8") as file:
            file.write(f"\n{text}\n")
