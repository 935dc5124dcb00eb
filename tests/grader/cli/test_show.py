"""`grader show`: one question's demo, whatever else is unfinished."""

import nbformat
import pytest
from courses import run_grader, write

MODEL = """\
# %% square
def square(x):
    # BEGIN SOLUTION
    return x * x
    # END SOLUTION


if __name__ == "__main__":
    print("square gives", square(3))


# %% cube
def cube(x):
    # BEGIN SOLUTION
    return x**3
    # END SOLUTION


if __name__ == "__main__":
    import matplotlib.pyplot as plt

    plt.plot([cube(x) for x in range(4)])
    plt.show()
    print("cube gives", cube(3))
"""
QUESTIONS = "".join(f"[questions.{name}]\npoints = 1\n" for name in ("square", "cube", "quiet"))


@pytest.fixture
def folder(tmp_path):
    files = {
        "course.toml": 'title = "Powers"\n',
        "solutions/powers/assignment.toml": f'title = "Powers"\nfile = "powers.py"\n{QUESTIONS}',
        "solutions/powers/README.md": "# Powers\n",
        "solutions/powers/powers.py": MODEL,
    }
    run_grader("build", cwd=write(tmp_path, files))
    return tmp_path / "assignments/powers"


def with_cube(code):
    """The first gap is in a syntax error's place, and the second is filled."""
    return (
        code.replace("return x * x", "return x *")
        .replace("# BEGIN SOLUTION", "")
        .replace("# END SOLUTION", "")
    )


def test_one_demo_runs_past_other_questions_faults(folder):
    write(folder, {"powers.py": with_cube(MODEL) + "1 / 0\n"})
    output = run_grader("show", "powers", "cube", cwd=folder.parent)
    assert "cube gives 27" in output
    assert "square gives" not in output
    assert (folder / "shown/cube-1.png").read_bytes().startswith(b"\x89PNG")


def test_a_gap_is_named_and_the_other_demos_run_from_a_notebook(folder):
    notebook = nbformat.read(folder / "powers.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell("%matplotlib inline\ndef cube(x):\n    return x**3"))
    nbformat.write(notebook, folder / "powers.ipynb")
    output = run_grader("show", "powers", cwd=folder, status=1)
    assert "cube gives 27" in output
    assert "`square`" in output
    assert "Traceback" not in output


def test_a_question_without_a_demo_is_refused_with_those_that_have_one(folder):
    assert "cube" in run_grader("show", "powers", "quiet", cwd=folder, status=1)
