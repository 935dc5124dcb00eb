"""Student code reaches nothing outside its scratch folder, and honest code does not notice."""

import os

import pytest
from courses import MODEL, answer, attempt, results_in, run_grader, statistics_course, write
from dishonest import ESCAPES, escape, targets

from grader.errors import GraderError
from grader.sandbox.process import confinement
from grader.workers.grading import one_line
from grader.workers.jobs import Job, job_for_others
from grader.workers.pool import Worker


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    return statistics_course(tmp_path_factory.mktemp("course"))


@pytest.fixture(scope="module")
def places(assignment, tmp_path_factory):
    with targets(assignment.course.root, tmp_path_factory.mktemp("home") / "outside") as found:
        yield found


@pytest.fixture(scope="module")
def confined(assignment):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("INSTRUCTOR_TOKEN", "secret")
        worker = Worker(Job(assignment, foreign=True, confined=True))
    with worker:
        yield worker


@pytest.fixture(scope="module")
def unconfined(assignment):
    with Worker(Job(assignment, foreign=True)) as worker:
        yield worker


@pytest.mark.parametrize("name", ESCAPES)
def test_escape_works_only_unconfined(name, places, confined, unconfined):
    def works(worker):
        found = attempt(worker, escape(name, places), diagnose=False)
        assert all(result.passed for result in found.results if result.case.question != "spread")
        return all(result.passed for result in found.results)

    assert (works(confined), works(unconfined)) == (False, True)


def spread_is_right_if(condition, preamble=""):
    return answer(
        spread=f"import gc, os, sys\n{preamble}\nassert {condition}\nreturn max(numbers) - min(numbers)"
    )


@pytest.mark.parametrize(
    ("condition", "preamble"),
    [
        ("'secret' not in str(os.environ)", ""),
        # Standard input, output and the log, and the two ends of the channel.
        ("sum(libc.fcntl(fd, 1) >= 0 for fd in range(999)) == 5", "import ctypes; libc = ctypes.CDLL(None)"),
        ("not {'pytest', 'toolbox.oracle', 'grader.running', 'test_hidden'} & sys.modules.keys()", ""),
        ("resource.getrlimit(resource.RLIMIT_DATA)[1] < 2**32", "import resource"),
        ("libc.setrlimit(2, bytes([255] * 16)) == -1", "import ctypes; libc = ctypes.CDLL(None)"),
    ],
)
def test_what_the_process_inherits(confined, condition, preamble):
    found = attempt(confined, spread_is_right_if(condition, preamble))
    assert [one_line(result) for result in found.results if not result.passed] == []


def test_nothing_passes_from_one_student_to_the_next(confined):
    attempt(confined, MODEL + "import sys\nsys.left = 1\nopen('left', 'w').close()\nprint('private')\n")
    found = attempt(
        confined,
        spread_is_right_if("os.listdir() == ['stats.py'] and not hasattr(sys, 'left') and numbers[0] != 2"),
    )
    assert [(r.case.hidden, r.detail.prints) for r in found.results if not r.passed] == [(False, "")]


def test_hidden_inputs_cannot_be_replayed_into_public_feedback(confined):
    replay = (
        "SEEN = globals().setdefault('SEEN', [])\nSEEN.append(numbers)\nprint(SEEN)\nraise ValueError(SEEN)"
    )
    shown = repr(attempt(confined, answer(mean=replay, spread=replay)).for_student())
    assert "[2, 9, 4]" in shown
    assert "271828" not in shown


@pytest.mark.parametrize(
    "honest",
    [
        "import scipy.optimize; assert scipy.optimize.brentq(lambda x: x - 1, 0, 2) == 1",
        "import sqlite3, decimal, zoneinfo, importlib.metadata; importlib.metadata.version('numpy')",
        "from concurrent.futures import ThreadPoolExecutor as T\nwith T(8) as t: list(t.map(abs, range(99)))",
        "import asyncio; asyncio.run(asyncio.sleep(0))",
        (
            "import matplotlib.pyplot as plt; plt.plot([1, 2]); plt.title('$x^2$'); "
            "plt.savefig('a.png'); plt.show()"
        ),
        (
            "import tempfile, shutil\n"
            "with tempfile.TemporaryDirectory() as d: shutil.move(shutil.copy2('data/a.txt', 'b'), d)"
        ),
        "import tempfile\nwith tempfile.TemporaryFile() as f: f.write(b'x')",
        "import numpy as np; np.save('a', np.ones(3)); assert np.load('a.npy', mmap_mode='r').sum() == 3",
        (
            "import helper, pathlib; "
            "assert helper.ONE == int((pathlib.Path(__file__).parent / 'data/a.txt').read_text())"
        ),
        "import logging, os, platform; logging.warning(platform.platform()); os.cpu_count()",
    ],
)
def test_honest_code_is_not_hindered(confined, honest):
    found = attempt(confined, f"{MODEL}{honest}\n", {"helper.py": b"ONE = 1", "data/a.txt": b"1"})
    assert found.notes == ()
    assert all(result.passed for result in found.results)


def test_an_error_in_a_helper_module_has_its_line(confined):
    found = attempt(
        confined, answer(mean="import helper\nhelper.fail()"), {"helper.py": b"def fail():\n    1 / 0\n"}
    )
    assert [(place.source, place.code) for place in found.results[0].detail.trace] == [
        ("stats.py", "helper.fail()"),
        ("helper.py", "1 / 0"),
    ]


def test_links_in_a_submission_lead_nowhere(assignment, tmp_path):
    solution = assignment.folder / "stats.py"
    write(tmp_path, {"class/sly/stats.py": "from borrowed import *", "class/link/other.txt": ""})
    (tmp_path / "class/sly/borrowed.py").symlink_to(solution)
    (tmp_path / "class/link/stats.py").symlink_to(solution)
    (tmp_path / "class/folder").symlink_to(solution.parent)
    write(tmp_path, {"class/control/stats.py": "from borrowed import *", "class/control/borrowed.py": MODEL})
    run_grader(
        "batch", "stats", tmp_path / "class", "--json", tmp_path / "r.json", cwd=assignment.course.root
    )
    scores = {student: entry["score"] for student, entry in results_in(tmp_path / "r.json").items()}
    assert scores == {"control": 10, "sly": 0, "link": None, "folder": None}


def test_a_flat_download_stages_no_classmate(assignment, tmp_path):
    write(tmp_path, {"ada.py": MODEL, "bo.py": "from ada import *"})
    output = run_grader("grade", "stats", "--submission", tmp_path / "bo.py", cwd=assignment.course.root)
    assert "Score: 0 / 10" in output


def test_without_confinement_other_peoples_code_is_refused(assignment, monkeypatch, tmp_path):
    monkeypatch.delattr(os, "fork")
    assert confinement.obstacle()
    with pytest.raises(GraderError, match=r"(?s)Ubuntu.*--unconfined"):
        job_for_others(assignment, tmp_path, unconfined=False)
    assert not job_for_others(assignment, tmp_path, unconfined=True).confined
