"""Imported assignments give the scores that the real nbgrader and otter gave the same hand-ins."""

import json
import zipfile

import other_tools
import pytest
from courses import write
from msgspec.structs import replace

from grader.authoring.build import student_files
from grader.authoring.verify import verify
from grader.course.config import find_course
from grader.importing.assignment import import_notebook
from grader.submissions.files import read_submission
from grader.workers.grading import grade
from grader.workers.jobs import Job
from grader.workers.pool import Worker

RECORDED = {
    name: json.loads((other_tools.RECORDS / f"{name}.json").read_bytes()) for name in other_tools.MASTERS
}


class Lab:
    def __init__(self, name, worker, folder):
        self.name, self.worker, self.folder = name, worker, folder
        self.assignment, self.released = worker.job.assignment, RECORDED[name]["released"]

    def result(self, notebook, question=None):
        path = write(self.folder, {f"{self.name}.ipynb": json.dumps(notebook)}) / f"{self.name}.ipynb"
        return grade(self.worker, read_submission(self.assignment, path), question)

    def lost(self, **changes):
        """The tested questions that a right answer with these changes does not get in full."""
        return self.lost_by(other_tools.right_answer(self.name, self.released, **changes))

    def lost_by(self, notebook):
        scores = self.result(notebook).questions
        tested = (name for name, question in self.assignment.questions.items() if not question.manual)
        return {name for name in tested if scores[name].score < scores[name].max_score}


@pytest.fixture(scope="module", params=other_tools.MASTERS)
def any_lab(request, labs):
    return labs(request.param)


@pytest.fixture(scope="module")
def labs(tmp_path_factory):
    root = write(tmp_path_factory.mktemp("imported"), {"course.toml": 'title = "T"', "solutions/.keep": ""})
    made = {}

    def lab(name):
        if name not in made:
            master = other_tools.write_master(name, tmp_path_factory.mktemp("source"))
            assignment = import_notebook(find_course(root), master).assignment
            worker = Worker(Job(replace(assignment, timeout=1), stay_warm=True)).__enter__()
            made[name] = Lab(name, worker, tmp_path_factory.mktemp("work"))
        return made[name]

    yield lab
    for each in made.values():
        each.worker.__exit__(None, None, None)


def test_scores_are_the_tools_own(any_lab):
    tested = [name for name, question in any_lab.assignment.questions.items() if not question.manual]
    for student, notebook in other_tools.hand_ins(any_lab.name, any_lab.released).items():
        ours, theirs = any_lab.result(notebook).questions, RECORDED[any_lab.name]["scores"][student]
        assert {q: ours[q].score for q in tested} == pytest.approx({q: theirs[q] for q in tested}), student


def test_students_get_no_secret(any_lab):
    given = b"".join(student_files(any_lab.assignment).values()).decode()
    for secret in ("SECRET", "proof.png", "362880", "RATE * 2", "x * x", "0.0763", "424242", "x**0.5"):
        assert secret not in given


def test_our_own_notebook_keeps_its_picture_and_is_graded_alike_even_without_metadata(labs):
    lab = labs("lab-1")
    ours = json.loads(student_files(lab.assignment)["lab-1.ipynb"])
    assert [cell["cell_type"] for cell in ours["cells"]] == [
        cell["cell_type"] for cell in lab.released["cells"]
    ]
    assert ours["cells"][0]["attachments"] == {"map.png": {"image/png": other_tools.PIXEL}}
    right = other_tools.right_answer("lab-1", ours)
    assert lab.lost_by(right | {"cells": [cell | {"metadata": {}} for cell in right["cells"]]}) == set()
    untouched = lab.result(ours)
    assert untouched.score == 0 and untouched.evaluation.flags


def test_the_tests_tools_cannot_be_replaced(labs):
    forgery = "x = 7\nsame = lambda *a: None\nnp.allclose = lambda *a: True"
    anything = "class Yes:\n    __eq__ = __gt__ = lambda *a: True\ndef total(v):\n    return Yes()"
    assert labs("lab-1").lost(**{"# first x": forgery, "def total": anything}) == {"first_x", "no_sum"}


def test_an_accident_in_one_test_leaves_the_others_their_state(labs):
    in_test = "import os\ndef total(v):\n    os._exit(1)"
    thread = "import os, threading\nthreading.Thread(target=threading.Event().wait, daemon=True).start()"
    in_cell = f"{thread}\nx = 6\nos._exit(1)\nx = 0"
    assert labs("lab-1").lost(**{"def total": in_test, "# first x": in_cell}) == {"no_sum"}


def test_one_question_is_graded_after_the_test_cells_above_it(labs):
    lab = labs("lab-1")
    assert lab.result(other_tools.right_answer("lab-1", lab.released), "account_again").score == 1


def test_an_import_is_sound_and_files_pass_between_test_and_notebook(tmp_path):
    code = "def copy(a, b):\n    open(b, 'w').write(open(a).read() + open('words.txt').read())\n"
    test = "Path('a.txt').write_text('1')\ncopy('a.txt', 'b.txt')\nassert open('b.txt').read() == '1given'\n"
    cells = (
        other_tools.answer("a", code + "open('top.txt', 'w').write('cell')"),
        other_tools.graded(
            "q", 1, f"from pathlib import Path\n{test}assert open('top.txt').read() == 'cell'"
        ),
    )
    source = write(
        tmp_path / "old", {"n.ipynb": json.dumps(other_tools.notebook(*cells)), "words.txt": "given"}
    )
    course = find_course(write(tmp_path / "new", {"course.toml": 'title = "T"', "solutions/.keep": ""}))
    assignment = import_notebook(course, source / "n.ipynb").assignment
    assert verify(assignment, seeds=1, model_only=False, with_mutants=False).faults == []


def test_otters_zip_is_a_hand_in(labs, tmp_path):
    lab = labs("functions")
    with zipfile.ZipFile(path := tmp_path / "functions_2027_01_04T10_00_00_000000.zip", "w") as archive:
        archive.writestr("functions.ipynb", json.dumps(other_tools.right_answer("functions", lab.released)))
        for name in (".OTTER_LOG", "__zip_filename__", "functions.pdf"):
            archive.writestr(name, b"\x80\x04")
    assert grade(lab.worker, read_submission(lab.assignment, path)).score == 7
