"""HTML pages that need no network. Jinja escapes whatever is put into them."""

import base64
import functools
import hashlib
import re
from typing import TYPE_CHECKING, NamedTuple

import jinja2
from markupsafe import Markup

from grader.course.config import Assignment
from grader.reports.charts import chart
from grader.reports.feedback import points, question_feedback
from grader.results.scores import Result

if TYPE_CHECKING:
    from grader.results.gradebook import Grade

_NUMBER = re.compile(r"(-?\d[\d.]{0,24}(?:e[-+]?\d{1,3})?)")


class Script(NamedTuple):
    text: Markup
    hash: str
    """With this in its security policy, a page runs no other script."""


@functools.cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("grader.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {"points": points, "chart": chart, "whole_numbers": whole_numbers, "prose": prose}
    return environment


def whole_numbers(text: str) -> Markup:
    """A browser would otherwise break 1e-07 at its hyphen, and a long row of numbers anywhere."""
    return _wrapped(_NUMBER.split(text), Markup('<span class="n">{}</span>'))


def prose(text: str) -> Markup:
    """With `names` set as code."""
    return _wrapped(re.split(r"`([^`]+)`", text), Markup("<code>{}</code>"))


def _wrapped(parts: list[str], element: Markup) -> Markup:
    return Markup().join(element.format(part) if index % 2 else part for index, part in enumerate(parts))


def script(name: str) -> Script:
    text = templates().get_template(name).render()
    return Script(Markup(text), "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode())


def feedback_page(assignment: Assignment, result: Result, for_instructor: bool = False) -> str:
    return _render("feedback_page.html", assignment, result, for_instructor)


def feedback_fragment(assignment: Assignment, result: Result) -> str:
    """For a notebook's output cell."""
    return _render("feedback.html", assignment, result)


def grade_page(assignment: Assignment, grade: "Grade", addressee: str) -> str:
    """For the student: their feedback with the marks by hand, the comments and any penalty."""
    return _render("feedback_page.html", assignment, grade, grade=grade, addressee=addressee)


def _render(
    template: str,
    assignment: Assignment,
    result: Result,
    for_instructor: bool = False,
    grade: "Grade | None" = None,
    addressee: str = "",
) -> str:
    questions = question_feedback(assignment, result, for_instructor)
    page = templates().get_template(template)
    return page.render(
        assignment=assignment, result=result, questions=questions, grade=grade, addressee=addressee
    )
