"""A student on Windows, in a folder with a space and accents. `.ci/windows` sets Wine up and runs these."""

import json
import os
import shutil
import subprocess

import nbformat
import pytest
from courses import MODEL, ROOT, STATISTICS, run_grader, statistics_course

from grader.authoring.notebook import make_notebook
from grader.course.config import find_course

LIMITS = "timeout = 4\nmemory_mb = 200\n"
TOML = "solutions/stats/assignment.toml"


def wine(*command, cwd, status=0):
    environment = os.environ | {"LC_ALL": "C.UTF-8"}
    environment.pop("MAKELEVEL", None)
    done = subprocess.run(
        ["wine", *map(str, command)], cwd=cwd, env=environment, input=b"", capture_output=True, timeout=900
    )
    output = (done.stdout + done.stderr).decode("cp1252", errors="replace")
    assert done.returncode == status, output
    return output


@pytest.fixture(scope="module")
def handout(tmp_path_factory):
    """The tests' own small assignment, and one of the course's."""
    home = tmp_path_factory.mktemp("windows")
    root = statistics_course(home / "course", {TOML: LIMITS + STATISTICS[TOML]}).course.root
    shutil.copytree(ROOT / "solutions/lqr", root / "solutions/lqr")
    settings = (ROOT / "course.toml").read_text(encoding="utf-8")
    (root / "course.toml").write_text(settings.replace("provided = [", 'provided = ["toolbox.given", '))
    run_grader("handout", folder := home / "Søren Ávila" / "handout", cwd=root)
    assert run(folder).count("not started") == 2
    return folder


def run(handout, *arguments, status=0):
    return wine(os.environ["WINDOWS_PYTHON"], "run.py", *arguments, cwd=handout, status=status)


def graded(handout, code, name="stats"):
    (handout / f"assignments/{name}/{name}.py").write_text(code, encoding="utf-8", newline="\r\n")
    output = run(handout, "grade", name, "--json", "result.json")
    assert "Traceback" not in output
    return json.loads((handout / "result.json").read_bytes())["results"][0]


def test_the_course_is_installed_without_a_pth_file(handout):
    assert [path.name for path in handout.glob(".venv/Lib/site-packages/*.pth")] == [
        "distutils-precedence.pth"
    ]
    code = "import grader, irlc.models.agent, toolbox.given; print(toolbox.given.total([20, 22]))"
    assert "42" in wine(handout / ".venv/Scripts/python.exe", "-c", code, cwd=handout / "assignments/stats")


@pytest.mark.parametrize(
    "extra",
    [
        "import os\nopen('kept', 'w').close()\nos.chmod('kept', 0o444)",
        "import os\nos.makedirs('a/b')\nopen('a/b/kept', 'w').close()\nos.chmod('a/b/kept', 0o444)",
        "import asyncio\nasyncio.run(asyncio.sleep(0))",
        "import tempfile\nleft_open = tempfile.NamedTemporaryFile()\nprint('γ')",
        "from concurrent.futures import ThreadPoolExecutor\nThreadPoolExecutor().submit(print).result()",
    ],
)
def test_ordinary_code_gets_full_marks(handout, extra):
    result = graded(handout, f"{MODEL}\n{extra}\n")
    assert (result["score"], result["notes"]) == (10, [])


@pytest.mark.parametrize(
    "accident",
    [
        "while True: pass",
        "import os; os._exit(3)",
        "import time; held = b'x' * 400_000_000; time.sleep(2)",
        "import socket; socket.socket()",
        "open('../../outside.txt', 'w')",
    ],
)
def test_an_accident_costs_one_question(handout, accident):
    line = "    return max(numbers) - min(numbers)\n"
    assert graded(handout, MODEL.replace(line, f"    {accident}\n{line}"))["score"] == 7


def test_an_assignment_of_the_course_from_the_first_hint_to_the_upload(handout):
    lqr = find_course(ROOT).assignment("lqr")
    assert lqr.question("riccati").hints[0][:10] in run(handout, "hint", "lqr", "riccati")
    assert graded(handout, lqr.model_answer(), "lqr")["score"] == lqr.max_score
    run(handout, "show", "lqr", "balance")
    assert list(handout.glob("assignments/lqr/shown/*.gif"))
    run(handout, "submit", "lqr")
    assert (handout / "lqr-submission.zip").is_file()
    run(handout, "update")


def test_a_notebook(handout):
    (handout / "assignments/stats/stats.py").unlink()
    solved = make_notebook(find_course(handout).assignment("stats"), "# Sheet ø\n", MODEL)
    nbformat.write(nbformat.reads(solved, as_version=4), handout / "assignments/stats/stats.ipynb")
    assert "10 / 10" in run(handout, "grade", "stats")


def test_other_peoples_code_is_refused_with_the_way_to_linux(handout):
    assert "wsl --install" in run(handout, "grade", "stats", "--submission", "assignments/stats", status=1)
