"""The student's commands, with what only Linux has taken away."""

import os
import subprocess
import sys
import zipfile

import pytest
from courses import MODEL, STATISTICS, answer, run_grader, statistics_course, write
from messages import mentions

from grader.authoring.build import build

# Runs at the start of every Python process that has it on its path.
NOT_LINUX = """
import os, signal, socket, sys, warnings
del os.fork, os.forkpty, signal.alarm, signal.setitimer, signal.SIGALRM, socket.send_fds, socket.recv_fds
sys.modules["py_landlock"] = sys.modules["pyseccomp"] = None
warnings.filterwarnings("error", category=EncodingWarning, module="grader")
"""
TOML = "solutions/stats/assignment.toml"


@pytest.fixture
def assignment(tmp_path):
    settings = "timeout = 0.5\n" + STATISTICS[TOML].replace("Use len.", "Use γ ≥ 0.")
    made = statistics_course(tmp_path / "Mes études" / "mon cours", {TOML: settings})
    build(made.course)
    return made


@pytest.fixture
def environment(tmp_path):
    write(tmp_path, {"site/sitecustomize.py": NOT_LINUX, "Temp é/.keep": ""})
    return {
        "PYTHONPATH": str(tmp_path / "site"),
        "TMPDIR": str(tmp_path / "Temp é"),
        "PYTHONIOENCODING": "cp1252",
        "PYTHONWARNDEFAULTENCODING": "1",
    }


@pytest.fixture
def run(assignment, environment):
    return lambda *arguments, **options: run_grader(
        *arguments, cwd=assignment.workspace, env=environment, **options
    )


def test_grading_without_fork(assignment, run, tmp_path):
    mean = "print('😀')\nwhile len(numbers) == 3: pass\nreturn sum(numbers) / len(numbers)"
    write(assignment.workspace, {"stats.py": answer(mean=mean, spread="return numbers[-1] - numbers[0]")})
    output = run("grade", "stats", "--html", tmp_path / "page.html")
    for part in ("Score: 8 / 10", "processor time (stats.py, line 10)", "You take the list to be sorted."):
        assert part in output
    assert "😀" in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert os.listdir(tmp_path / "Temp é") == [".keep"]  # noqa: PTH208


def test_other_peoples_code_needs_the_flag(assignment, run):
    solution = assignment.folder / "stats.py"
    assert "--unconfined" in run("grade", "--submission", solution, status=1)
    assert "Score: 10 / 10" in run("grade", "--submission", solution, "--unconfined")


def test_hints_come_one_at_a_time(run):
    first, second = run("hint"), run("hint", "stats", "mean")
    assert mentions(first, 1, 2, "What do you divide by?")
    assert "gamma" not in first
    assert mentions(second, 2, 2, "Use gamma >= 0.")
    assert ("no more" in first, "no more" in second) == (False, True)


def test_submit_packs_what_the_answer_needs_and_no_more(assignment, run):
    assert mentions(run("submit", "stats", status=1), "stats.py", "stub")
    files = {
        "stats.py": MODEL + "import helper",
        "helper.py": "open('data.csv')",
        "data.csv": "",
        "old.py": "",
        "a.png": "",
    }
    write(assignment.workspace, files)
    assert "Score: 10 / 10" in run("submit")
    with zipfile.ZipFile(assignment.course.root / "stats-submission.zip") as archive:
        assert sorted(archive.namelist()) == ["data.csv", "helper.py", "stats.py"]


def test_watch_grades_each_save(assignment, environment):
    command = [sys.executable, "-m", "grader", "watch"]
    options = {"cwd": assignment.course.root, "env": os.environ | environment, "stdout": subprocess.PIPE}
    with subprocess.Popen(["timeout", "100", *command], encoding="cp1252", **options) as watcher:
        try:
            scores = (line.strip() for line in watcher.stdout if line.startswith("Score"))
            assert next(scores) == "Score: 0 / 10"
            write(assignment.workspace, {"stats.py": MODEL})
            assert "Score: 10 / 10" in scores
        finally:
            watcher.terminate()
