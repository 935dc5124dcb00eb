"""A notebook's check cell."""

import functools
import sys
from collections.abc import Callable

from grader.authoring.notebook import question_code
from grader.cli.update import catch_up
from grader.course.config import Assignment, nearest_course
from grader.course.stubs import stub_of
from grader.errors import GraderError
from grader.reports.pages import feedback_fragment
from grader.reports.terminal import say, show_assignment, show_suspects
from grader.results.scores import Result
from grader.submissions.live import live_submission
from grader.workers.grading import OnScore, grade
from grader.workers.own_work import own_worker


def check_live(name: str, question: str | None) -> None:
    try:
        assignment = nearest_course().assignment(name)
        catch_up(assignment.course)
        if question is not None:
            assignment.question(question)
        with own_worker(assignment) as worker:
            stub = stub_of(assignment)
            checked = question_code(assignment, stub).get(question, stub) if question else stub
            submission = live_submission(assignment, vars(sys.modules["__main__"]), checked)
            show: OnScore
            finish: OnScore
            if "ipykernel" in sys.modules:
                output = sys.modules["IPython.display"].DisplayHandle()
                show, finish = (
                    functools.partial(_as_html, method, assignment)
                    for method in (output.display, output.update)
                )
            else:
                show, finish = functools.partial(show_assignment, assignment, advise=False), show_suspects
            finish(grade(worker, submission, question, on_score=show))
    except GraderError as error:
        say(f"Error: {error}", err=True)


def _as_html(display: Callable[..., object], assignment: Assignment, result: Result) -> None:
    display({"text/html": feedback_fragment(assignment, result)}, raw=True)
