"""Notebooks as they are generated, and as students hand them in."""

import json
import re

import nbformat
import pytest
from courses import MODEL, answer, statistics_course, write
from messages import mentions
from nbclient import NotebookClient

from grader.authoring.build import build
from grader.course.stubs import stub_of
from grader.workers.jobs import Job
from grader.workers.pool import Worker
from grader.workers.workspace import grade_path

HEAD, MEAN, SPREAD, TALLY = (part.split("\n", 1)[1] for part in MODEL.split("# %%"))


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    assignment = statistics_course(tmp_path_factory.mktemp("course"))
    with Worker(Job(assignment, foreign=True, confined=True, stay_warm=True)) as started:
        yield started


def notebook(*cells, minor=5, **metadata):
    """Every cell has the same id, as after copying."""
    entries = [cell if isinstance(cell, dict) else {"cell_type": "code", "source": cell} for cell in cells]
    return json.dumps(
        {
            "nbformat": 4,
            "nbformat_minor": minor,
            "metadata": metadata,
            "cells": [{"id": "a"} | e for e in entries],
        }
    )


def graded(worker, tmp_path, text, **files):
    return grade_path(worker, write(tmp_path, {"stats.ipynb": text} | files))


def indented(code):
    return "".join(f"  {line}" for line in code.splitlines(keepends=True))


IMAGE = {"output_type": "display_data", "data": {"image/png": "A" * 20_000_000}, "metadata": {}}
RIGHT = {
    "one cell": lambda stub: notebook(MODEL),
    "split cells in another order": lambda stub: notebook(TALLY, SPREAD, MEAN, HEAD),
    "retyped below the stub": lambda stub: notebook(stub, MEAN, SPREAD, TALLY),
    "the stub pasted again below": lambda stub: notebook(MODEL, stub),
    "a broken scratch copy below": lambda stub: notebook(
        MODEL, "def mean(numbers:\n    pass", "mean(", "undefined"
    ),
    "magics": lambda stub: notebook(
        "%matplotlib inline\n!pip install x\n" + HEAD,
        f"%%time\n{MEAN}",
        SPREAD + "%timeit spread([1])\nspread?",
        "files = !ls\n" + TALLY,
    ),
    "a timed assignment": lambda stub: notebook(
        MODEL.replace("def mean", "def average"), "%time mean = average"
    ),
    "a line that only looks like a magic": lambda stub: notebook(
        "!ls\n" + answer(spread="return (max(numbers) - min(numbers))\\\n% 10**9")
    ),
    "other languages": lambda stub: notebook("%%bash\nrm x", "%%html\n<b>", MODEL),
    "a helper written by a cell": lambda stub: notebook(
        f"%%writefile mine.py\n{HEAD}{MEAN}", "from mine import mean", SPREAD, TALLY
    ),
    "an indented cell": lambda stub: notebook(HEAD, indented(MEAN), SPREAD, TALLY),
    "Colab": lambda stub: notebook(
        "from google.colab import drive\ndrive.mount('/content')", MODEL, minor=0, kernelspec={"name": "x"}
    ),
    "check cells": lambda stub: notebook(MODEL, "from grader import check\ncheck('stats', 'mean')"),
    "large images": lambda stub: notebook(
        {"cell_type": "code", "source": MODEL.splitlines(keepends=True), "outputs": [IMAGE]}
    ),
    "a byte order mark and emoji": lambda stub: (
        "\ufeff" + notebook("print('😀 привет')", MODEL).replace("\\ud83d\\ude00", "😀")
    ),
    "format 3": lambda stub: nbformat.writes(
        nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(MODEL)]), version=3
    ),
}


@pytest.mark.parametrize("name", RIGHT)
def test_full_marks_despite(worker, tmp_path, name):
    assert graded(worker, tmp_path, RIGHT[name](stub_of(worker.job.assignment))).score == 10


def test_messages_point_to_the_cell(worker, tmp_path):
    markdown = {"cell_type": "markdown", "source": SPREAD}
    result = graded(
        worker, tmp_path, notebook(markdown, "%%time\ndef mean(numbers):\n    return 1 / 0", TALLY)
    )
    assert result.score == 3
    assert str(result.evaluation.results[0].place) == "stats.ipynb, cell 2, line 3"
    assert mentions(result.evaluation.notes[0], "Cell 1", "spread", "Markdown")


@pytest.mark.parametrize("text", ["", "{", "[]", '{"cells": 3}', '{"cells": [{}]}', "[" * 100_000])
def test_a_damaged_notebook_is_ungraded_not_zero(worker, tmp_path, text):
    result = graded(worker, tmp_path, text)
    assert (result.score, mentions(result.problem, "stats.ipynb", "notebook")) == (None, True)


@pytest.mark.parametrize(
    ("script", "cell", "counts", "is_told"),
    [
        (MODEL, None, "stats.py", False),
        (None, MODEL, "stats.ipynb", False),
        (MODEL, MODEL, "stats.py", True),
        (answer(mean="return 0"), MODEL, "stats.ipynb", True),
    ],
)
def test_of_two_forms_the_better_counts(worker, tmp_path, script, cell, counts, is_told):
    stub = stub_of(worker.job.assignment)
    result = graded(worker, tmp_path, notebook(cell or stub), **{"stats.py": script or stub})
    assert (result.score, result.evaluation.answer) == (10, counts)
    assert any(f"{counts} counts" in note for note in result.evaluation.notes) == is_told


def test_check_cells_grade_the_live_definitions_in_a_real_kernel(tmp_path):
    assignment = statistics_course(tmp_path)
    build(assignment.course)
    made = nbformat.read(assignment.workspace / "stats.ipynb", as_version=nbformat.NO_CONVERT)
    nbformat.validate(made)
    assert (made.nbformat_minor, len({cell.id for cell in made.cells})) == (5, len(made.cells))
    assert [cell.cell_type[0] for cell in made.cells] == list("mmcmccmcccmcc")
    (assignment.workspace / "stats.ipynb").unlink()  # as on Colab, there is no file to read

    check = 'check("stats", "mean")'
    later = [
        "def mean(numbers):\n    return sorted(numbers)[len(numbers) // 2]",
        check,
        "def half(x):\n    return x / 0\n\ndef mean(numbers):\n    return half(sum(numbers))",
        check,
        MEAN + TALLY,
        'check("stats")',
    ]
    first = nbformat.v4.new_code_cell(f"import sys; sys.path.append({str(tmp_path)!r})")
    made.cells = [first, *made.cells[:6], *map(nbformat.v4.new_code_cell, later)]
    NotebookClient(made, timeout=120, resources={"metadata": {"path": assignment.workspace}}).execute()
    shown = [output.data["text/html"] for cell in made.cells for output in cell.get("outputs", [])]
    assert "0 / 4 · not started" in shown[0]
    assert "You return the median." in shown[1]
    assert "your cell, line 2\n    return x / 0" in re.sub("<.*?>", "", shown[2])
    assert all(words in shown[3] for words in ("4 / 4 · passed", "3 / 3 · passed"))
    assert mentions(shown[3], "spread", "not defined")
