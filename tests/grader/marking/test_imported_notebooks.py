"""Answers marked by hand in a notebook of nbgrader's or otter's, whose headings name no question."""

import io
import json
import re

import pytest
from courses import write
from gradebooks import Term
from marking import markers_of
from other_tools import RECORDS, cell, marked, notebook, question, solved
from PIL import Image

from grader.course.config import find_course
from grader.importing.assignment import import_notebook
from grader.submissions.sections import questions_by_place

SETUP = "import matplotlib.pyplot as plt"
ASKED = {"cause": "Why so?", "plot": "Draw it.", "effect": "What follows?"}


def filled(colour):
    return f"plt.figure(figsize=(1, 1), facecolor='{colour}').add_subplot().axis('off')"


def otters(name, solution, kind):
    begin, _, *rest = question(f"name: {name}\nmanual: true\npoints: 2", solution, kind=kind)
    return [begin, cell("markdown", ASKED[name]), *rest]


def nbgraders(name, text, kind):
    return [cell("markdown", ASKED[name]), marked(name, text, "grade", "solution", points=2, kind=kind)]


def otters_release(name, text, kind):
    end = "<!-- END QUESTION -->\n\n" * (name != "cause")
    return [cell("markdown", f"{end}<!-- BEGIN QUESTION -->\n\n{ASKED[name]}"), cell(kind, text)]


def answers(form, cause, plot, effect):
    kinds = {"cause": (cause, "markdown"), "plot": (plot, "code"), "effect": (effect, "markdown")}
    return [each for name, (text, kind) in kinds.items() for each in form(name, text, kind)]


MASTERS = {
    "otter": [
        cell("code", SETUP),
        *question("name: one", "x = 1 # SOLUTION", ("x", "1")),
        *answers(otters, "MODEL cause", filled("black") + " # SOLUTION", "MODEL effect"),
    ],
    "nbgrader": [
        cell("code", SETUP),
        marked("x", solved("# x", "x = 1"), "solution"),
        marked("one", "assert x == 1", "grade", "locked", points=1),
        *answers(nbgraders, "MODEL cause", filled("black"), "MODEL effect"),
    ],
}
RELEASES = {
    "otter": (
        [cell("markdown", "Answer this."), cell("code", "x = 1"), cell("code", 'grader.check("one")')],
        otters_release,
    ),
    "nbgrader": ([marked("x", "x = 1", "solution"), marked("one", "assert x == 1", "grade")], nbgraders),
}


@pytest.mark.parametrize("tool", MASTERS)
def test_each_answer_is_shown_alone_with_its_model_answer_and_figures(tmp_path, tool):
    term = Term(tmp_path)
    (term.root / "solutions/stats").rename(tmp_path / "unused")
    term.append("course.toml", 'preload = ["matplotlib.pyplot"]')
    write(tmp_path, {"old/stats.ipynb": json.dumps(notebook(*MASTERS[tool]))})
    import_notebook(find_course(term.root), tmp_path / "old/stats.ipynb")

    tested, form = RELEASES[tool]
    theirs = [cell("code", SETUP), *tested, *answers(form, "OWN cause", filled("red"), "OWN effect")]
    theirs += json.loads((RECORDS / "hw.json").read_bytes())["released"]["cells"][-4:] * (tool == "otter")
    ours = json.loads((term.root / "assignments/stats/stats.ipynb").read_bytes())["cells"]
    for each, text in zip(ours[-5::2], ("OWN cause", "pass", "OWN bo"), strict=True):
        each["source"] = text
    ours.insert(-2, cell("code", filled("blue")))
    hand_ins = {"ada.ipynb": theirs, "bo.ipynb": ours}
    write(tmp_path / "class", {name: json.dumps(notebook(*cells)) for name, cells in hand_ins.items()})
    term.really("batch ../class -j 1")

    with markers_of(term) as (ida,):
        page = ida.open("ada", "cause")
        assert re.findall(r"(?:OWN|MODEL) \w+", page.html) == ["OWN cause", "MODEL cause"]
        assert ASKED["cause"] in page.html
        assert not any(text in page.html for text in ("SOLUTION", "QUESTION", ASKED["effect"]))
        assert len(page.state["seen"]) == 2, "the same answer in the tool's release and in ours"
        assert re.findall(r"(?:OWN|MODEL) \w+", ida.open("bo", "effect").html) == ["OWN bo", "MODEL effect"]
        assert ida.open("ada", "effect").answer.count('class="origin"') == 1
        for student, colour in {"ada": (255, 0, 0), "bo": (0, 0, 255)}.items():
            sources = re.findall(r'<img.*? src="(.*?)"', ida.open(student, "plot").html)
            pictures = (Image.open(io.BytesIO(ida.client.get(source).data)) for source in sources)
            assert [picture.getpixel((0, 0))[:3] for picture in pictures] == [colour, (0, 0, 0)]


@pytest.mark.parametrize(
    ("cells", "questions"),
    [
        ("A a B b C", "1 1 2 2 -"),
        ("A x B y C", "1 1 2 2 -"),
        ("w A x y B b z C z", "- 1 1 1 2 2 2 - -"),
        ("A B C", "1 2 -"),
        ("A x y C", "1 - - -"),  # without B, nothing says where one answer ends
        ("A x B B y C", "1 - - - - -"),
        ("A a B a y C", "1 1 2 2 2 -"),  # a copy belongs where it was put
        ("B y A x C", "2 - 1 - -"),
    ],
)
def test_a_cell_has_the_question_of_its_place_or_none(cells, questions):
    given = [("A", "1"), ("a", "1"), ("B", "2"), ("b", "2"), ("C", "")]
    assert [each or "-" for each in questions_by_place(given, cells.split())] == questions.split()
