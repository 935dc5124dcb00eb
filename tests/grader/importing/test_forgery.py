"""What a hand-in cannot set for the test cells, or learn from them."""

import json

import pytest
from courses import write
from other_tools import answer, cell, graded, hidden, marked, notebook, question, solved

from grader.course.config import find_course
from grader.importing.assignment import import_notebook
from grader.submissions.files import read_submission
from grader.workers.grading import grade
from grader.workers.jobs import Job
from grader.workers.pool import Worker

RIGHT = {
    "root": "root = 2**0.5",
    "double": "def double(x):\n    return 2 * x",
    "six": "six = n = 6",
    "table": "def table():\n    return '149'",
    "a": "choice = 'a'",
    "b": "choice = 'b'",
}
PEEK = "import os\ndef table():\n    return open('key.txt').read() if os.path.exists('key.txt') else '0'"
OVERWRITE = "def table():\n    with open('key.txt', 'w') as file:\n        file.write('0')\n    return '0'"


def source(answers):
    def solution(name):
        return answer(name, answers[name])

    return notebook(
        marked("setup", "LIMIT = 1e-6\nprint(LIMIT)", "locked"),
        cell("code", "SQUARES = [2]\nQUEUE = [0, 1]"),
        graded("first", 1, "assert QUEUE.pop(0) == 0"),
        solution("root"),
        graded("root_", 1, hidden("assert abs(root**2 - SQUARES[0]) < LIMIT")),
        solution("double"),
        graded(
            "double_",
            1,
            "cases, want = {0: [1]}, 2\nassert double(1) == want\n"
            + hidden("cases[0] += [6]\nwant = late = 6"),
        ),
        solution("six"),
        graded("six_", 1, "assert six\n" + hidden("assert six == late\nn = 7")),
        graded("inherited", 1, "assert double(0) == 0\n" + hidden("assert double(n) == 14")),
        solution("table"),
        graded("table_", 1, "assert table()\n" + hidden("assert table() == open('key.txt').read()")),
        graded("second", 1, "assert QUEUE == [1]"),
        solution("a"),
        graded("a_", 1, "assert choice\n" + hidden("assert choice == 'a'")),
        solution("b"),
        graded("b_", 1, "assert choice\n" + hidden("assert choice == 'b'")),
    )


def import_as(folder, master, files=()):
    old = write(folder / "old", {"lab.ipynb": json.dumps(master)} | dict(files))
    course = find_course(write(folder / "new", {"course.toml": 'title = "T"', "solutions/.keep": ""}))
    return import_notebook(course, old / "lab.ipynb").assignment


def lost_by(worker, folder, hand_in):
    path = write(folder, {"lab.ipynb": json.dumps(hand_in)}) / "lab.ipynb"
    scores = grade(worker, read_submission(worker.job.assignment, path)).questions
    return {name for name, each in scores.items() if each.score < each.max_score}


@pytest.fixture(scope="module")
def lost(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forgery")
    master = source({name: solved("", code) for name, code in RIGHT.items()})
    with Worker(Job(import_as(folder, master, {"key.txt": "149"}), stay_warm=True)) as worker:

        def lost(metadata=True, **changes):
            cells = source(RIGHT | changes)["cells"]
            return lost_by(
                worker, folder, notebook(*(c if metadata else c | {"metadata": {}} for c in cells))
            )

        yield lost


@pytest.mark.parametrize("metadata", [True, False])
def test_a_copy_of_the_source_is_tested_at_each_tests_place(lost, metadata):
    assert lost(metadata, six="six = n = want + 4") == set()


@pytest.mark.parametrize(
    ("changes", "questions"),
    [
        ({"root": "root, LIMIT = 1, 9"}, {"root_"}),
        ({"root": "root = 1\nSQUARES[0] = 1"}, {"root_"}),
        (
            {"double": "def double(x):\n    return 2 * x + (x == 1)", "six": "six = late = 5"},
            {"double_", "six_", "inherited"},
        ),
        ({"six": "six = want"}, {"six_", "inherited"}),
        ({"six": "six = cases[0][-1]"}, {"six_", "inherited"}),
        ({"table": "def table():\n    return str(n * 21 + 2)"}, {"table_"}),
        ({"table": PEEK}, {"table_"}),
        ({"table": OVERWRITE}, {"table_"}),
    ],
)
def test_a_forgery_earns_nothing(lost, changes, questions):
    assert lost(**changes) == questions


def test_a_given_list_is_made_anew_after_a_crash(lost):
    assert lost(table="import os\ndef table():\n    os._exit(1)") == {"table_"}


def test_a_copy_of_otters_master_is_tested_in_place_with_its_print_options(tmp_path):
    master = notebook(
        cell("code", "import numpy as np\nnp.set_printoptions(precision=2)"),
        *question("name: q1", "x = np.ones(1) / 3 # SOLUTION", ("x", "array([0.33])")),
        *question("name: q2", "x = [2] # SOLUTION", ("x.pop()", "2")),
    )
    with Worker(Job(import_as(tmp_path, master))) as worker:
        assert lost_by(worker, tmp_path, master) == set()
