"""What all the app's pages share: the gradebook, the markers and the templates."""

import contextlib
import functools
from collections.abc import Iterator
from typing import TypeVar

import flask
import jinja2
import msgspec

from grader.course.config import Course, find_course
from grader.errors import GraderError
from grader.marking.answers import ClassAnswers
from grader.marking.markers import Marker, Team
from grader.reports.pages import templates
from grader.results.gradebook import Gradebook

T = TypeVar("T")


class Site:
    def __init__(self, course: Course, book: Gradebook, team: Team) -> None:
        self.book, self.team, self._root = book, team, course.root
        self._file = course.gradebook.stat()
        self._classes: dict[str, ClassAnswers] = {}

    def course(self) -> Course:
        """Its files are read for each request, so an edit shows at once."""
        course = find_course(self._root)
        if not (course.gradebook.exists() and course.gradebook.stat().st_ino == self._file.st_ino):
            raise GraderError(f"{course.gradebook} has been moved or replaced. Start `grader serve` again.")
        return course

    @contextlib.contextmanager
    def answers(self, name: str, write: bool = False) -> Iterator[ClassAnswers]:
        """An assignment as it is now. Nobody else can write until the block ends."""
        with self.book.transaction(write):
            assignment = self.course().assignment(name)
            if assignment.name not in self._classes:
                self._classes[assignment.name] = ClassAnswers(self.book, assignment, self.team)
            self._classes[assignment.name].follow(assignment)
            yield self._classes[assignment.name]


def site() -> Site:
    return flask.current_app.extensions["site"]


def marker() -> Marker:
    """Whoever makes this request."""
    return flask.g.marker


def instructor() -> Marker:
    if not marker().is_instructor:
        flask.abort(403, "Only the instructor's link opens this.")
    return marker()


def page(template: str, **values: object) -> bytes:
    shared = {"url": flask.url_for, "me": marker(), "team": site().team}
    text = _templates().get_template(f"marking/{template}.html").render(shared | values)
    return text.encode(errors="replace")


def received(kind: type[T]) -> T:
    try:
        return msgspec.json.decode(flask.request.get_data(), type=kind)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise GraderError(f"This cannot be saved: {error}.") from None


def reply(status: int = 200, /, **values: object) -> flask.Response:
    return flask.Response(msgspec.json.encode(values), status, content_type="application/json")


@functools.cache
def _templates() -> jinja2.Environment:
    loaders = [jinja2.PackageLoader(package) for package in ("grader.marking", "grader.reports")]
    environment = templates().overlay(loader=jinja2.ChoiceLoader(loaders))
    environment.filters = environment.filters | {"plain": msgspec.to_builtins}
    return environment
