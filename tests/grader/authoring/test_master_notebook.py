"""A notebook as the master copy, with ordinary tests."""

import json

import pytest
from courses import attempt, write
from msgspec.structs import replace
from other_tools import cell, notebook

from grader.authoring.build import build, student_files
from grader.authoring.master_lint import lint_master
from grader.course.config import find_course
from grader.errors import GraderError
from grader.workers.jobs import Job
from grader.workers.pool import Worker
from grader.workers.workspace import is_untouched

CELLS = (
    cell("markdown", "# Doubling\n![](attachment:a.png)", pictures=["a.png", "unused.png"]),
    cell(
        "code",
        "%matplotlib inline\ndef double(x):\n    # BEGIN SOLUTION\n    return 2 * x\n    # END SOLUTION",
    ),
    cell("code", "double(2121)", shows="4242"),
    cell("markdown", "Why?\n<!-- BEGIN SOLUTION -->\nLinearity.\n<!-- END SOLUTION -->"),
)
FILES = {
    "assignment.toml": 'title = "D"\nfile = "doubling.ipynb"\n[questions.double]\npoints = 1',
    "README.md": "# D",
    "test_public.py": "from doubling import double\ndef test_one():\n    assert double(1) == 2",
    "test_hidden.py": "from doubling import double\ndef test_three():\n    assert double(3) == 6",
    "mistakes.py": "from grader import mistake\n"
    '@mistake("double", replaces="double", hint="You add.")\ndef adds(x):\n    return x + 2',
}


def master(folder, *cells):
    write(folder / "solutions" / "doubling", FILES | {"doubling.ipynb": json.dumps(notebook(*cells))})
    return find_course(write(folder, {"course.toml": 'title = "T"'})).assignment("doubling")


def test_students_get_its_cells_without_solutions_or_outputs(tmp_path):
    files = student_files(assignment := master(tmp_path, *CELLS))
    cells = json.loads(files["doubling.ipynb"])["cells"]
    assert [each["cell_type"] for each in cells] == [each["cell_type"] for each in CELLS]
    assert list(cells[0]["attachments"]) == ["a.png"] and "doubling.py" not in files
    assert not any(secret in files["doubling.ipynb"] for secret in (b"2 * x", b"4242", b"Linearity"))
    build(assignment.course)
    assert is_untouched(assignment)


def test_tests_import_it_and_its_mistakes_are_named(tmp_path):
    with Worker(Job(master(tmp_path, *CELLS))) as worker:
        evaluation = attempt(worker, "def double(n):\n    return 2 + n")
    assert evaluation.mistakes == {"double": ("You add.",)}


def test_another_tools_solution_cell_is_refused(tmp_path):
    with pytest.raises(GraderError, match="cell 5"):
        student_files(master(tmp_path, *CELLS, cell("code", "y = 1", nbgrader={"solution": True})))


def test_a_picture_that_students_would_not_get_is_a_fault(tmp_path):
    text = "![](./a%20b.png) [c](https://example.org)\n"
    text += "<!-- BEGIN SOLUTION -->\n![](d.png)\n<!-- END SOLUTION -->"
    assignment = master(tmp_path, *CELLS, cell("markdown", text))
    write(assignment.folder, {"a b.png": "", "d.png": ""})
    (fault,) = lint_master(assignment, [])
    assert "a b.png" in fault
    assert not list(lint_master(replace(assignment, files=("a b.png",)), []))
