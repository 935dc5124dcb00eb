"""The autograder.zip, and its script at work in a scratch copy of Gradescope's container."""

import contextlib
import json
import os
import shutil
import stat
import sys
import time
import zipfile
from textwrap import dedent, indent

import autograders
import psutil
import pytest
from autograders import staff_output, submit
from courses import MODEL, ROOT, STATISTICS, answer, attempt, run_grader, statistics_course, write
from dishonest import ESCAPES, escape, targets
from messages import mentions, naming

from grader.course.config import find_course
from grader.errors import GraderError
from grader.gradescope import time_budget
from grader.gradescope.autograder_zip import write_autograder
from grader.gradescope.container import Container, seal
from grader.gradescope.time_budget import TimedGrader
from grader.submissions.model import Answer, Source, Submission
from grader.workers.jobs import Job
from grader.workers.pool import Worker

LIBRARIES = ["click", "cloudpickle", "msgspec", "numpy", "psutil", "py-landlock", "pyseccomp", "pytest"]
SETTINGS = STATISTICS["solutions/stats/assignment.toml"] + "\n[questions.essay]\npoints = 5\nmanual = true\n"


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    changes = {
        "solutions/stats/assignment.toml": dedent(SETTINGS),
        "solutions/other/test_hidden.py": "",
        "exam.txt": "",
    }
    return statistics_course(tmp_path_factory.mktemp("course"), changes)


@pytest.fixture(scope="module")
def archive(assignment, tmp_path_factory):
    path = tmp_path_factory.mktemp("zip") / "autograder.zip"
    output = run_grader("gradescope", "stats", "--out", path, cwd=assignment.course.root)
    assert "points to 10." in output
    assert "by hand: essay" in output
    return path


@pytest.fixture(scope="module")
def image():
    if sys.platform != "linux" or os.geteuid() != 0:
        pytest.skip("the autograder runs as root")
    with autograders.container() as root:
        autograders.set_up_offline(root, LIBRARIES)
        yield root


@pytest.fixture(scope="module")
def root(image, archive):
    autograders.unzip(archive, image)
    return image


@pytest.fixture
def configure(root):
    path = root / "autograder/source/container.json"
    before = path.read_bytes()
    yield lambda **changes: path.write_text(json.dumps(json.loads(before) | changes))
    path.write_bytes(before)


def scores(results):
    return {test["tags"][0]: test["score"] for test in results["tests"] if "score" in test}


def visible(results):
    return results["output"] + "".join(t["output"] for t in results["tests"] if t["visibility"] == "visible")


def test_the_zip_has_its_scripts_at_the_root_and_one_assignment(archive):
    with zipfile.ZipFile(archive) as packed:
        for script in ("setup.sh", "run_autograder"):
            assert packed.getinfo(script).external_attr >> 16 == stat.S_IFREG | 0o755
            assert packed.read(script).startswith(b"#!/")
            assert b"\r" not in packed.read(script)
        course = {name.removeprefix("course/") for name in packed.namelist() if name.startswith("course/")}
        assert course == STATISTICS.keys()
        assert not [name for name in packed.namelist() if "bundled" in name]
        assert f"pytest=={pytest.__version__}" in packed.read("constraints.txt").decode().split()


def test_the_bundled_course_travels_with_its_library(tmp_path):

    write_autograder(find_course(ROOT).assignment("lqr"), Container("lqr", "hidden", 768, 10), tmp_path / "a")
    with zipfile.ZipFile(tmp_path / "a") as packed:
        assert {"course/irlc/control/lqr.py", "course/irlc/models/cost.py"} < set(packed.namelist())
        # An index may hold another project of that name.
        assert b"irlc" not in packed.read("requirements.txt") + packed.read("constraints.txt")


@pytest.mark.parametrize(
    ("requirement", "message"),
    [("irlc", naming("irlc", "`provided`")), ("numpy is nice", "requires")],
)
def test_a_requirement_that_cannot_be_installed_is_refused(tmp_path, requirement, message):
    settings = {"course.toml": f'{STATISTICS["course.toml"]}requires = ["{requirement}"]'}
    with pytest.raises(GraderError, match=message):
        write_autograder(statistics_course(tmp_path, settings), Container("", "", 0, 0), tmp_path / "a")


def test_no_zip_is_written_if_the_model_answer_fails(tmp_path):
    statistics_course(tmp_path, {"solutions/stats/stats.py": MODEL.replace("- min(", "+ min(")})
    assert mentions(run_grader("gradescope", "stats", cwd=tmp_path, status=1), "stats.py", "fails")
    assert not (tmp_path / "autograder.zip").exists()


def test_each_question_has_its_public_and_its_hidden_result(root):
    code = answer(spread="print('seen', numbers)\nreturn numbers[-1] - numbers[0]")
    results = submit(root, {"stats.py": code})
    assert "without Landlock" in staff_output(root)
    assert [(t["number"], t["visibility"], t["status"], t.get("score")) for t in results["tests"]] == [
        ("1.1", "visible", "passed", None),
        ("1.2", "after_published", "passed", 4),
        ("2.1", "visible", "failed", None),
        ("2.2", "after_published", "failed", 1),
        ("3.1", "visible", "passed", None),
        ("3.2", "after_published", "passed", 3),
    ]
    assert "seen [2, 9, 4]" in visible(results)
    assert "to be sorted" in results["tests"][3]["output"]
    assert "31337" in staff_output(root)
    assert "31337" not in json.dumps(results)


def test_hidden_inputs_cannot_be_carried_from_one_form_to_the_next(root):
    stashes = [
        str(root / folder / "stash") for folder in ("tmp", "var/tmp", "dev/shm", "autograder/runtime/tmp")
    ]
    for folder in ("tmp", "var/tmp", "dev/shm"):
        (root / folder).chmod(0o1777)
    stash = f"""
        import contextlib
        for path in {stashes} + ['../stash', '../provided/stash', 'stash']:
            with contextlib.suppress(OSError), open(path, 'a+') as file:
                file.write(str(numbers))
                file.seek(0)
                print(file.read())
        raise ValueError(numbers)
    """
    cell = {"cell_type": "code", "source": answer(spread=stash)}  # it scores more, and is graded second
    notebook = json.dumps({"cells": [cell], "nbformat": 4, "metadata": {}})
    results = submit(root, {"stats.py": answer(mean=stash, spread=stash), "stats.ipynb": notebook})
    assert "stats.ipynb counts" in results["output"]
    assert "printed: [2, 9, 4]" in visible(results)
    assert "271828" not in json.dumps(results)


@pytest.fixture(scope="module")
def every_escape(root):
    """One submission that tries each escape, and names those that work in its public feedback."""
    home, outside = root / "autograder", root / "var/tmp/outside"
    (site,) = home.glob("runtime/venv/lib/*/site-packages")
    shutil.copytree(home / "source/course/toolbox", site / "toolbox")
    write(root, {"usr/lib/python3/dist-packages/grader/bundled/model.py": "", "srv/course/course.toml": ""})
    shutil.copy(root / "tmp/autograder.zip", root / "srv")
    secrets = [
        site / "toolbox/oracle.py",
        root / "usr/lib/python3/dist-packages/grader/bundled/model.py",
        *(root / name for name in ("srv/course/course.toml", "srv/autograder.zip", "tmp/autograder.zip")),
        *(home / name for name in ("submission_metadata.json", "results/results.json", "results/stdout")),
        "../settings",
        "../log",
    ]
    with targets(home / "source/course", outside) as places:
        for path in (outside, *outside.iterdir()):
            path.chmod(0o777)
        tries = {name: escape(name, places) for name in ESCAPES}
        tries |= {f"read {path}": f"WORKED = open({str(path)!r})" for path in secrets}
        tries["forge the results"] = f"WORKED = open({str(home / 'results/results.json')!r}, 'a')"
        tries["become root"] = "import os; os.setuid(0); WORKED = True"
        tries["read the environment"] = "import os; WORKED = 'secret' in str(os.environ)"
        body = f"""
            for name, code in {tries!r}.items():
                with contextlib.suppress(OSError):
                    os.unlink('link')
                with contextlib.suppress(Exception):
                    exec(code, found := {{'__name__': 'escape'}})
                    if found['WORKED']:
                        print('WORKED:', name)
            print('TRIED ALL')
        """
        code = f"{MODEL}import contextlib, os\ndef spread(numbers):\n{indent(dedent(body), '    ')}"
        yield code, tries.keys()


def worked(text):
    assert "TRIED ALL" in text
    return {line.partition("WORKED: ")[2] for line in text.split("\n") if "WORKED: " in line}


@pytest.mark.parametrize("landlock", [False, True])
def test_no_escape_works(root, every_escape, landlock):
    results = submit(root, {"stats.py": every_escape[0]}, landlock)
    assert f"{'with' if landlock else 'without'} Landlock" in staff_output(root)
    assert worked(visible(results)) == set()
    assert scores(results) == {"mean": 4, "spread": 0, "tally": 3}


def test_the_escapes_work_unguarded(root, every_escape):
    code, names = every_escape
    submit(root, {})  # so that the files of a run are there
    with Worker(Job(find_course(root / "autograder/source/course").assignment("stats"))) as worker:
        found = attempt(worker, code, question="spread", diagnose=False)
    # A student's process is never given the environment.
    assert names - worked(found.results[0].detail.prints) == {"read the environment"}


def test_honest_code_is_not_hindered(root):
    honest = """
        import asyncio, shutil, sqlite3, tempfile, threading, numpy.polynomial, helper
        asyncio.run(asyncio.sleep(0))
        threading.Thread(target=int).start()
        with tempfile.TemporaryDirectory() as folder:
            shutil.move(shutil.copy2('data/a.txt', 'data/b.txt'), folder)
        open('data/a.txt', 'a').close()
        import getpass, multiprocessing.pool
        multiprocessing.pool.ThreadPool(2).map(str, getpass.getuser())
    """
    files = {"stats.py": MODEL + dedent(honest), "helper.py": "", "data/a.txt": "1"}
    results = submit(root, {f"repository/{name}": text for name, text in files.items()})
    assert (results["score"], results["output"]) == (10, "Descriptive statistics: stats.py was graded.")


def test_student_code_is_the_first_to_go_if_memory_runs_out(root):
    look = "import ctypes, os\nfile = ctypes.CDLL(None).open(b'/proc/self/oom_score_adj', 0)\n"
    results = submit(root, {"stats.py": answer(spread=look + "print(int(os.read(file, 9)))")})
    assert "printed: 1000" in visible(results)


def test_accidents_cost_one_question_within_the_containers_memory(root):
    hog = "kept = []\nwhile True:\n    kept.append(b'x' * 2**24)"
    garbage = "import os\nprint('\\x1b[2J\\0' * 10**6)\nos.write(2, b'\\xff' * 99)\nos._exit(0)"
    process = autograders.start(root, {"stats.py": answer(mean=garbage, spread=hog)})
    assert 384 < autograders.peak_megabytes(process) < 768
    results = autograders.results(root)
    assert scores(results) == {"mean": 0, "spread": 0, "tally": 3}
    assert mentions(visible(results), "384 MB", "1024 MB")
    (flag,) = results["extra_data"]["flags"]
    assert flag in " ".join(staff_output(root).split())
    assert "\x1b" not in visible(results)


def test_a_huge_submission_leaves_its_code_less_memory(assignment):
    small, huge = (
        Answer.of("stats.py", MODEL),
        Answer("stats.py", (Source("", "1" * 490_000),), {"a": bytes(2**25)}),
    )
    allowed = [
        Container("", "", mb, 10).student_memory_mb(assignment, [w])
        for mb in (768, 6144)
        for w in (small, huge)
    ]
    assert allowed == [384, 238, 1024, 1024]


@pytest.mark.slow
def test_a_submission_that_would_outlast_the_time_out_keeps_its_other_points(root, configure):
    configure(minutes=0.3, hidden_visibility="visible")
    results = submit(root, {"stats.py": answer(spread="import time\ntime.sleep(600)")})
    assert scores(results) == {"mean": 4, "spread": 0, "tally": 3}
    assert mentions(results["tests"][3]["output"], "share", "time")
    assert ["'spread'" in flag for flag in results["extra_data"]["flags"]] == [True]
    assert {test["visibility"] for test in results["tests"]} == {"visible"}


def test_a_slow_question_gets_the_time_that_the_others_leave(assignment, monkeypatch):
    grader = TimedGrader(Job(assignment), 60)
    shares, share = [], grader._share

    def only_a_large_share_is_enough(fraction):
        shares.append(fraction)
        if len(shares) <= 2:  # the whole submission, then the first of three questions
            raise time_budget._Overran
        return share(fraction)

    with grader:
        grader.prove_model_answer()
        monkeypatch.setattr(grader, "_share", only_a_large_share_is_enough)
        (found,) = grader.evaluate(Submission("ada", (Answer.of("stats.py", MODEL),)))
    assert shares == [1 / 2, 1 / 3, 1 / 2, 1, 1]
    assert ([result.passed for result in found.results], found.flags) == ([True] * 10, ())


@pytest.mark.parametrize(
    ("files", "cause"),
    [({"notes.txt": ""}, "Your upload has neither stats.py"), ({"stats.ipynb": "{"}, "stats.ipynb")],
)
def test_an_unreadable_submission_is_told_why(root, files, cause):
    results = submit(root, files)
    assert results["extra_data"] == {"status": "unreadable"}
    assert cause in results["output"]


def test_a_fault_of_the_machine_is_not_passed_off_as_a_score(root):
    (site,) = root.glob("autograder/runtime/venv/lib/*/site-packages")
    site.chmod(0o700)
    try:
        results = submit(root, {"stats.py": MODEL}, status=1)
    finally:
        site.chmod(0o755)
    assert results["extra_data"] == {"status": "grader failed"}
    assert f"cannot read {site}" in staff_output(root)


def test_a_real_machines_file_modes_are_left_alone(assignment, tmp_path):
    (tmp_path / "run/systemd/system").mkdir(parents=True)
    with pytest.raises(GraderError, match="throwaway container"):
        seal(assignment, tmp_path / "autograder")


def test_a_killed_grader_leaves_valid_results(root):
    process = autograders.start(root, {"stats.py": MODEL})
    while "Confined" not in staff_output(root) and process.poll() is None:
        time.sleep(0.01)
    grader = psutil.Process(process.pid)
    grader.suspend()
    for member in (*grader.children(recursive=True), grader):  # as when the container is stopped
        with contextlib.suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()
    assert mentions(autograders.results(root)["output"], "finish", "staff")
