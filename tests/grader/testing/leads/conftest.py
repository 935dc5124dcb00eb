"""The same assignment, graded in the instructor's clone and in a handout."""

import re
from textwrap import dedent

import pytest
from courses import statistics_course
from leads import HIDDEN, MISTAKES, MODEL, PUBLIC

from grader.authoring.handout import write_handout
from grader.course.config import find_course
from grader.workers.jobs import Job
from grader.workers.pool import Worker


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    questions = "".join(
        f'[questions.{name}]\npoints = 3\nhints = ["Think of <{name}>.", "Again."]\n'
        for name in ("discount", "play", "spread", "lists", "iterate", "account")
    )
    files = {
        "assignment.toml": f'title = "T"\nfile = "stats.py"\n{questions}',
        "stats.py": re.sub(
            r"(?m)^((?:def|class) .*\n)((?:    .*\n)+)",
            r"\1    # BEGIN SOLUTION\n\2    # END SOLUTION\n",
            MODEL,
        ),
        "test_public.py": dedent(PUBLIC),
        "test_hidden.py": dedent(HIDDEN),
        "mistakes.py": dedent(MISTAKES),
    }
    changes = {f"solutions/stats/{name}": text for name, text in files.items()}
    with Worker(Job(statistics_course(tmp_path_factory.mktemp("course"), changes))) as worker:
        yield worker


@pytest.fixture(scope="module")
def handout(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("handout")
    write_handout(clone.job.assignment.course, {"stats": clone.record_for_handout()}, folder)
    with Worker(Job(find_course(folder).assignment("stats"))) as worker:
        yield worker
