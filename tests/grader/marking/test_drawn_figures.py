"""Figures that an answer draws when it is graded."""

import io
import re

from courses import MODEL, answer, write
from gradebooks import SETTINGS, Term
from marking import markers_of, notebook
from PIL import Image

from grader.testing.drawing import drawn_questions

START = "\n# %% plot\nimport matplotlib.pyplot as plt\n"


def filled(colour):
    return f"plt.figure(figsize=(1, 1), facecolor={colour}).add_subplot().axis('off')\n"


def test_each_students_figures_are_drawn_and_cost_no_points(tmp_path):
    term = Term(tmp_path)
    term.append(SETTINGS, "[questions.plot]\npoints = 1\nmanual = true")
    assert not drawn_questions(term.assignment)
    term.append("course.toml", 'preload = ["matplotlib.pyplot"]')
    term.append("solutions/stats/stats.py", START + filled("'black'"))
    main = "if __name__ == '__main__':\n    "
    files = {
        "ada.py": MODEL + START + filled("'red'") + "plt.show()\n" + filled("'blue'") + "plt.close()\n",
        "bo.ipynb": notebook(MODEL, START + filled("'red'"), "plt.gcf().set_facecolor('blue')"),
        "cy.py": f"{main}colour = 'lime'\n" + MODEL + START + main + filled("colour"),
        "di.py": answer(mean="return 0") + START + main + "import os; os._exit(1)\n",
    }
    write(tmp_path / "class", files)
    term.really("batch ../class -j 1")
    assert {s: grade.raw_score for s, grade in term.grades().items()} == {
        "ada": 10,
        "bo": 10,
        "cy": 10,
        "di": 6,
    }

    red, lime, blue, black = (255, 0, 0), (0, 255, 0), (0, 0, 255), (0, 0, 0)
    with markers_of(term) as (ida,):
        for student, colours in {"ada": [red, blue], "bo": [red], "cy": [lime], "di": []}.items():
            page = ida.open(student, "plot")
            pictures = (ida.client.get(src).data for src in re.findall(r'<img.*? src="(.*?)"', page.html))
            assert [Image.open(io.BytesIO(p)).getpixel((0, 0))[:3] for p in pictures] == [*colours, black]
        assert "left out" in page.answer
