"""The product as a new user meets it. These install from a package index, so `make test` leaves them out."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from courses import MODEL, ROOT, results_in, run_grader, statistics_course, write
from dishonest import ESCAPES, escape, targets

from grader.course.config import find_course

NOBODY = 65534
IS_ROOT = os.geteuid() == 0
# An ordinary user must be able to run it, and root's own Python may lie where they cannot go.
PYTHON = shutil.which("python3", path=os.defpath) if IS_ROOT else sys.executable


def run(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(environment, *what):
    options = ("--quiet", "--no-compile", "--constraint", ROOT / "constraints.txt")
    run(sys.executable, "-m", "pip", "--python", environment / "bin/python", "install", *options, *what)


@pytest.fixture(scope="module")
def home():
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture(scope="module")
def environment(home):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", home, ROOT)
    run(PYTHON, "-m", "venv", "--without-pip", home / "env")
    install(home / "env", *home.glob("*.whl"))
    # Student code cannot store bytecode, and would compile these in every batch.
    run(home / "env/bin/python", "-c", "import matplotlib.pyplot, scipy.optimize")
    return home / "env"


def start_and_grade(environment, folder):
    grader = [environment / "bin/grader"]
    run_grader("init", folder, cwd=folder.parent, command=grader)
    assert run_grader("grade", cwd=folder, command=grader).count("not started") == len(
        find_course(ROOT).names()
    )
    model = folder / "solutions/td_learning/td_learning.py"
    run_grader("grade", "--submission", model, "--json", "model.json", cwd=folder, command=grader)
    (result,) = results_in(folder / "model.json").values()
    assert result["score"] == result["max_score"] > 0


def test_from_a_wheel(environment, home):
    start_and_grade(environment, home / "course")
    (package,) = environment.glob("lib/*/site-packages")
    withheld = [package / "irlc/rl/rules.py", *package.glob("irlc/rl/__pycache__/rules.*")]
    withheld.append(package / "grader/bundled/solutions/td_learning/td_learning.py")
    paths = [*withheld, package / "irlc/models/agent.py"]
    write(home, {"td_learning.py": "".join(f"open({str(path)!r}, 'rb')\n" for path in paths)})
    for options, refused in ((["--unconfined"], 0), ([], 3)):
        arguments = ("grade", "--submission", home / "td_learning.py", *options)
        output = run_grader(*arguments, cwd=home / "course", command=[environment / "bin/grader"])
        assert output.count("PermissionError") == refused


@pytest.mark.parametrize(
    "user", [None, NOBODY] if IS_ROOT else [None], ids=["as is", "as nobody"][: 1 + IS_ROOT]
)
def test_no_escape_from_an_installed_grader(environment, home, user):
    folder = home / f"user-{user}"
    root = statistics_course(folder / "course").course.root
    identity = {"user": user, "group": user, "extra_groups": []} if user else {}
    with targets(root, folder / "outside", executable=PYTHON, **identity) as places:
        write(folder / "class", {f"{n}.py": escape(name, places) for n, name in enumerate(ESCAPES)})
        write(folder / "class", {"honest.py": f"{MODEL}import matplotlib.pyplot, scipy.optimize"})
        if user:
            run("chown", "-R", f"{user}:{user}", folder)
        for options, score in (([], 7), (["--unconfined", "--regrade"], 10)):
            command = [
                environment / "bin/grader",
                "batch",
                "stats",
                folder / "class",
                "--json",
                folder / "r.json",
            ]
            subprocess.run(
                [*command, *options],
                cwd=root,
                check=True,
                env={"HOME": str(folder), "PATH": os.defpath},
                **identity,
            )
            results = results_in(folder / "r.json")
            assert (results["honest"]["score"], results["honest"]["notes"]) == (10, [])
            assert [name for n, name in enumerate(ESCAPES) if results[str(n)]["score"] != score] == []


@pytest.mark.slow
def test_from_a_git_url(environment, home):
    run(sys.executable, "-m", "pip", "--python", environment / "bin/python", "uninstall", "--yes", "irlc")
    install(environment, "--no-deps", f"git+{ROOT.as_uri()}")
    start_and_grade(environment, home / "course from git")
