"""`grader grade` and `batch` on a course that has nothing to do with control."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from courses import MODEL, STATISTICS, answer, results_in, run_grader, statistics_course, write
from messages import mentions

from grader.authoring.build import build
from grader.course.stubs import stub_of

HOME = "solutions/stats/"


@pytest.fixture
def assignment(tmp_path):
    made = statistics_course(tmp_path / "course")
    build(made.course)
    return made


def grade(assignment, code, *arguments, **options):
    (assignment.workspace / "stats.py").write_text(code, encoding="utf-8")
    return run_grader("grade", *arguments, cwd=assignment.course.root, **options)


def test_help_imports_nothing_heavy():
    probe = (
        "import sys, grader.cli; "
        "print({'numpy', 'pytest', 'msgspec', 'rich', 'sqlite3'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"


def test_an_untouched_stub_is_not_started(assignment):
    overview = grade(assignment, stub_of(assignment), env={"MAKELEVEL": "1"})
    assert "stats      0 / 10   not started" in overview
    assert "make grade A=stats" in overview
    detail = grade(assignment, stub_of(assignment), "stats")
    assert detail.count("not started") == 3
    assert "Error" not in detail


def test_scores_follow_weights_and_the_json_contract(assignment, tmp_path):
    output = grade(
        assignment, answer(spread="return max(numbers) - min(numbers) or 1"), "--json", tmp_path / "r.json"
    )
    assert "9 / 10   in progress" in output
    entry = results_in(tmp_path / "r.json")["stats"]
    assert (
        entry.items() >= {"assignment": "stats", "status": "graded", "score": 9.0, "max_score": 10.0}.items()
    )
    assert entry["questions"]["spread"] == {"score": 2.0, "max_score": 3.0}


def test_hard_coding_the_public_answers_earns_nothing(assignment):
    output = grade(assignment, answer(mean="return 3", spread="return 7"), "stats")
    assert "Score: 3 / 10" in output
    assert "public 1/1, hidden 0/4" in output
    assert "One number has no spread." not in output, "a plainer test fails too"
    assert "271828" not in output
    assert "271828" in run_grader("grade", "stats", "--details", cwd=assignment.course.root)


def test_one_question_shows_the_call_and_only_the_students_lines(assignment):
    output = grade(
        assignment, answer(mean="print('\\x1b[2J', len(numbers))\nreturn numbers[9]"), "stats", "-q", "mean"
    )
    for part in (
        "mean(numbers=[1, 2, 6])",
        "stats.py, line 10",
        "return numbers[9]",
        "IndexError",
        "\\x1b[2J 3",
        "0 / 4",
    ):
        assert part in output
    for part in ("\x1b", "spread", "_pytest", "Traceback", "server.py"):
        assert part not in output


def test_raw_results_come_through_pytest_json_report(assignment, tmp_path):
    grade(assignment, answer(spread="return 0"), "stats", "--pytest-json", tmp_path / "raw.json")
    outcomes = {
        test["nodeid"]: test["outcome"] for test in json.loads((tmp_path / "raw.json").read_text())["tests"]
    }
    assert len(outcomes) == 10
    assert [name for name in outcomes if outcomes[name] != "passed"] == [
        "test_public.py::test_spread",
        "test_hidden.py::test_negative",
    ]


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("course.toml", 'title = "Statistics"', "", ["course.toml", "title"]),
        ("course.toml", "seed", "sead", ["course.toml", "sead"]),
        ("course.toml", "toolbox.given", "toolbox.gone", ["course.toml", "toolbox.gone"]),
        (HOME + "assignment.toml", "points = 4", "points = ", ["assignment.toml", "line 5"]),
        (HOME + "assignment.toml", "points = 4", "points = -1", ["assignment.toml", "points"]),
        (
            HOME + "assignment.toml",
            "points = 4",
            "points = 4\n[questions.extra]\npoints = 1",
            ["assignment.toml", 'question("extra")'],
        ),
        (HOME + "stats.py", "    # END SOLUTION\n", "", ["stats.py", "END SOLUTION"]),
        (
            HOME + "test_hidden.py",
            '@pytest.mark.question("tally")',
            "",
            ["test_hidden.py", "test_tally", "no question"],
        ),
        (HOME + "test_hidden.py", '"tally"', '"taly"', ["test_hidden.py", "'taly'", "'tally'?"]),
        (
            HOME + "test_hidden.py",
            "def test_tally(student):",
            "def test_tally(student)",
            ["test_hidden.py", "SyntaxError"],
        ),
        (
            HOME + "test_hidden.py",
            "def test_tally(student",
            "def test_tally(student, gnr",
            ["test_tally", "'gnr'", "fixture"],
        ),
        (HOME + "test_hidden.py", "mark.weight", "mark.wieght", ["test_hidden.py", "wieght"]),
        (HOME + "mistakes.py", '"spread", replaces', '"sprad", replaces', ["mistakes.py", "'sprad'"]),
    ],
)
def test_a_fault_in_the_course_gets_one_message(assignment, file, old, new, words):
    write(assignment.course.root, {file: STATISTICS[file].replace(old, new, 1)})
    output = grade(assignment, MODEL, "stats", status=1)
    assert all(word in output for word in words), output
    assert output.startswith("Error: ")
    assert "Traceback" not in output


def test_unknown_names_and_missing_files(assignment, tmp_path):
    root = assignment.course.root
    assert mentions(run_grader("grade", "stat", cwd=root, status=1), "stat", "'stats'?")
    assert "no question 'median'" in run_grader("grade", "stats", "-q", "median", cwd=root, status=1)
    assert "gone.py" in run_grader("grade", "stats", "--submission", "gone.py", cwd=root, status=1)
    assert "no course.toml" in run_grader("grade", cwd=tmp_path, status=1)
    for name in ("stats.py", "stats.ipynb"):
        (assignment.workspace / name).unlink()
    assert "neither stats.py nor stats.ipynb" in run_grader("grade", "stats", cwd=root, status=1)


def test_a_batch_gives_everyone_a_row(assignment, tmp_path):
    work = {
        "ada/stats.py": MODEL,
        "bo.py": answer(spread="return 1"),
        "cy/stats.py": "",
        "di/notes.txt": "",
        "ed.ipynb": "{",
    }
    write(
        tmp_path / "class", work | {"fay.py": f"# caf\xe9\r\n{MODEL}".replace("\n", "\r\n").encode("cp1252")}
    )
    run_grader(
        "batch", "stats", tmp_path / "class", "--json", tmp_path / "r.json", cwd=assignment.course.root
    )
    found = {
        name: (entry["status"] == "graded", entry["score"])
        for name, entry in results_in(tmp_path / "r.json").items()
    }
    assert found == {
        "ada": (True, 10),
        "bo": (True, 7),
        "cy": (True, 0),
        "di": (False, None),
        "ed": (False, None),
        "fay": (True, 10),
    }


def test_a_batch_stops_if_the_model_answer_fails(assignment, tmp_path):
    write(assignment.course.root, {HOME + "stats.py": MODEL.replace("max(numbers) -", "max(numbers) +")})
    write(tmp_path / "class", {"ada.py": MODEL})
    arguments = ("batch", "stats", tmp_path / "class", "--json", tmp_path / "r.json")
    output = run_grader(*arguments, cwd=assignment.course.root, status=1)
    assert mentions(output, "stats.py", "fails")
    assert "test_negative" in output
    assert not (tmp_path / "r.json").exists()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_stopping_a_batch_leaves_no_process(assignment, tmp_path, how):
    stubborn = (
        "import signal\nsignal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())\n"
        "open('running', 'w')\nwhile True: pass"
    )
    write(tmp_path, {"class/a.py": stubborn, "class/b.py": f"{stubborn}; 1", "temp/.keep": ""})
    command = [sys.executable, "-m", "grader", "batch", "stats", tmp_path / "class", "-j2"]
    environment = os.environ | {"TMPDIR": str(tmp_path / "temp")}

    def allow_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    batch = psutil.Popen(command, cwd=assignment.course.root, env=environment, preexec_fn=allow_ctrl_c)
    wait_until(lambda: len(list(tmp_path.glob("temp/*/work/running"))) == 2)
    family = batch.children(recursive=True)
    assert len(family) == 1 + 2 * 4  # the template, and two workers with their forks
    batch.send_signal(how)
    assert batch.wait(30) != 0
    wait_until(lambda: not any(map(is_alive, family)))
    assert not list(tmp_path.glob("temp/*/work"))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
