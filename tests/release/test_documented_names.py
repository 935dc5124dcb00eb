"""The names, commands and examples that release 0.1's docs show still work. Never regenerate their lists."""

import importlib
import json
import tarfile
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from gradebooks import Term

from grader.cli import grader

NAMES = json.loads(Path(__file__).with_name("names-0.1.json").read_bytes())
with tarfile.open(Path(__file__).with_name("examples-0.1.tar.xz")) as archive:
    EXAMPLES = {file.name: archive.extractfile(file).read() for file in archive if file.isfile()}


@pytest.mark.parametrize("module", NAMES["modules"])
def test_the_names_can_be_imported(module):
    found = importlib.import_module(module)
    assert [name for name in NAMES["modules"][module] if not hasattr(found, name)] == []


@pytest.mark.parametrize("name", NAMES["commands"])
def test_the_commands_take_their_options(name):
    options = {option for parameter in grader.commands[name].params for option in parameter.opts}
    assert options >= set(NAMES["commands"][name])


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
@pytest.mark.parametrize("name", EXAMPLES)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    exec(compile(EXAMPLES[name], name, "exec"), namespace)
    plt.close("all")
    assert len(namespace) > 2


def test_the_gradebook_can_be_read_from_python(tmp_path, monkeypatch):
    from grader.course.config import find_course
    from grader.results.gradebook import Gradebook, read_grades

    term = Term(tmp_path)
    term.batch()
    monkeypatch.chdir(term.root)
    course = find_course()
    with Gradebook(course) as book:
        grades = read_grades(book, course.assignment("stats"))
    rows = [(grade.student, grade.status, grade.raw_score, grade.penalty, grade.score) for grade in grades]
    assert rows == [("ada", "graded", 10, 0, 10), ("bo", "graded", 7, 0, 7), ("cy", "graded", 9, 0, 9)]
