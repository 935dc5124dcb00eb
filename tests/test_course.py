"""Our own course: its sheets, and its notebooks in a real kernel. `grader verify` checks its tests."""

import os

import nbformat
import pytest
from courses import ROOT, write
from nbclient import NotebookClient

from grader.authoring.notebook import make_notebook
from grader.authoring.scaffold import init_course
from grader.course.config import find_course
from grader.course.mistakes import KnownMistakes

ASSIGNMENTS = find_course(ROOT).assignments()
each_assignment = pytest.mark.parametrize("assignment", ASSIGNMENTS, ids=lambda assignment: assignment.name)


def sheet_of(assignment):
    return (assignment.folder / "README.md").read_text(encoding="utf-8")


@each_assignment
def test_every_question_has_its_section_and_its_help(assignment):
    assert 4 <= len(assignment.questions) <= 10
    mistaken = [mistake.question for mistake in KnownMistakes(assignment).all]
    for name, question in assignment.questions.items():
        assert f"(`{name}`, {question.points:g} point" in sheet_of(assignment)
        if question.manual:
            assert question.rubric
            assert question.points == 0
        else:
            assert question.hints
            assert mistaken.count(name) >= 2


@each_assignment
def test_it_has_a_design_and_asks_why(assignment):
    # The hidden tests may share their judge with the public ones.
    tests = assignment.folder.glob("test_*.py")
    assert any("assert_meets(" in file.read_text(encoding="utf-8") for file in tests)
    assert any(question.explanation or question.manual for question in assignment.questions.values())


def test_the_docs_list_the_assignments_in_teaching_order():
    overview = (ROOT / "docs" / "course.md").read_text(encoding="utf-8").split("\n## ")[0]
    listed = [row.split("`")[1] for row in overview.split("\n") if row.startswith("| `")]
    assert listed == [assignment.name for assignment in ASSIGNMENTS]


@pytest.fixture(scope="module")
def execute(tmp_path_factory):
    """One kernel runs all notebooks, since its start and its imports take longer than most of them."""
    root = init_course(tmp_path_factory.mktemp("course"), empty=False).root
    client = NotebookClient(nbformat.v4.new_notebook(), timeout=300, resources={"metadata": {"path": root}})

    def from_an_empty_namespace(assignment, notebook):
        others = {file: assignment.model_answer(file).encode() for file in assignment.other_answers}
        folder = write(root / "assignments" / assignment.name, others)
        start = f"import os; os.chdir({str(folder)!r}); get_ipython().reset()"
        notebook.cells.insert(0, nbformat.v4.new_code_cell(start))
        client.nb = notebook
        for index, cell in enumerate(notebook.cells):
            client.execute_cell(cell, index)

    with client.setup_kernel(env={name: value for name, value in os.environ.items() if name != "MPLBACKEND"}):
        yield from_an_empty_namespace


QUICK = {"dynamic_programming", "dp_reformulations", "mdp_planning", "td_learning"}


@pytest.mark.parametrize(
    "assignment",
    [pytest.param(a, id=a.name, marks=[] if a.name in QUICK else [pytest.mark.slow]) for a in ASSIGNMENTS],
)
def test_the_solved_notebook_passes_its_checks_and_plays_a_film(assignment, execute):
    text = make_notebook(assignment, sheet_of(assignment), assignment.model_answer())
    notebook = nbformat.reads(text, as_version=4)
    # One check of everything costs a fifth of a check for each question.
    checks = [cell for cell in notebook.cells if cell.source.startswith("from grader import check")]
    tested = [question for question in assignment.questions.values() if not question.manual]
    assert len(checks) == len(tested)
    for cell in checks:
        cell.source = f"from grader import check\ncheck({assignment.name!r})" * (cell is checks[-1])
    execute(assignment, notebook)
    assert checks[-1].outputs[0].data["text/html"].count("· passed") == len(tested)
    shown = {
        kind for cell in notebook.cells for out in cell.get("outputs", []) for kind in out.get("data", {})
    }
    assert "image/gif" in shown
