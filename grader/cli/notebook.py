"""A notebook's check cell."""

import sys

from grader.authoring.notebook import question_code
from grader.course.config import nearest_course
from grader.course.stubs import stub_of
from grader.errors import GraderError
from grader.reports.pages import feedback_fragment
from grader.reports.terminal import say, show_assignment
from grader.submissions.live import live_submission
from grader.workers.grading import grade
from grader.workers.jobs import Job
from grader.workers.pool import Worker


def check_live(name: str, question: str | None) -> None:
    try:
        assignment = nearest_course().assignment(name)
        if question is not None:
            assignment.question(question)
        with Worker(Job(assignment)) as worker:
            stub = stub_of(assignment)
            checked = question_code(assignment, stub).get(question, stub) if question else stub
            result = grade(
                worker, live_submission(assignment, vars(sys.modules["__main__"]), checked), question
            )
    except GraderError as error:
        say(f"Error: {error}", err=True)
        return
    if "ipykernel" in sys.modules:
        sys.modules["IPython.display"].display({"text/html": feedback_fragment(assignment, result)}, raw=True)
    else:
        show_assignment(assignment, result, advise=False)
