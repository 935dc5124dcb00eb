"""A scratch copy of Gradescope's container, in which the generated scripts run for real."""

import contextlib
import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import psutil
from courses import write

from grader.course.libraries import library_versions

WITHOUT_LANDLOCK = """
import errno, pyseccomp
rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
for call in ("create_ruleset", "add_rule", "restrict_self"):
    rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), f"landlock_{call}")
rules.load()
"""
"""After this, a process and all that it starts see a kernel that has no Landlock."""

# Root keeps only the capabilities that Docker leaves it.
_AS_IN_DOCKER = """
import ctypes, os, sys
for capability in set(range(41)) - {0, 1, 3, 4, 5, 6, 7, 8, 10, 13, 18, 27, 29, 31}:
    ctypes.CDLL(None).prctl(24, capability, 0, 0, 0)
os.execv(sys.argv[1], sys.argv[1:])
"""


@contextlib.contextmanager
def container():
    """The root of its file system, which lies where any user can reach it."""
    with tempfile.TemporaryDirectory(prefix="container-") as name:
        root = Path(name).resolve()
        root.chmod(0o755)
        for folder in ("tmp", "var/tmp", "dev/shm"):
            (root / folder).mkdir(parents=True)
            (root / folder).chmod(0o1777)
        (root / "autograder/results").mkdir(parents=True)
        yield root


def unzip(archive, root):
    """As Gradescope does before it runs setup.sh."""
    home = root / "autograder"
    shutil.rmtree(home / "source", ignore_errors=True)
    shutil.unpack_archive(shutil.copy(archive, root / "tmp/autograder.zip"), home / "source")
    Path(shutil.copy(home / "source/run_autograder", home)).chmod(0o755)


def set_up(root, **env):
    """Run setup.sh. It may download libraries, but must use the system's Python and change nothing of it."""
    source = root / "autograder/source"
    if not shutil.which(f"python{(source / 'python-version').read_text().strip()}", path=os.defpath):
        write(source, {"python-version": ">=3.11", "constraints.txt": ""})
    path = os.pathsep.join(
        (str(Path(sys.executable).parent), os.defpath)
    )  # with pip there, apt is not needed
    env = os.environ | {"AUTOGRADER_ROOT": str(root), "PATH": path, "UV_PYTHON_DOWNLOADS": "never"} | env
    done = subprocess.run(["bash", source / "setup.sh"], env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def set_up_offline(root, libraries):
    """In place of setup.sh, which needs a package index: copy this Python and some of its libraries."""
    python, runtime = Path(sys.executable).resolve(), root / "autograder/runtime"
    standard = Path(sysconfig.get_path("stdlib"))
    unused = shutil.ignore_patterns("test", "site-packages", "config-*", "idlelib", "*.opt-?.pyc")
    shutil.copytree(standard, runtime / "python/lib" / standard.name, ignore=unused)
    for shared in standard.parent.glob("libpython*.so*"):
        shutil.copy(shared, runtime / "python/lib")
    (runtime / "python/bin").mkdir()
    copy = shutil.copy(python, runtime / "python/bin")
    subprocess.run([copy, "-m", "venv", "--without-pip", runtime / "venv"], check=True)
    (site,) = runtime.glob("venv/lib/*/site-packages")
    for library in map(importlib.metadata.distribution, library_versions((), libraries)):
        for top in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
            path = library.locate_file(top)
            shutil.copytree(path, site / top) if path.is_dir() else shutil.copy(path, site)
    return site


def start(root, files, landlock=False):
    home = root / "autograder"
    shutil.rmtree(home / "submission", ignore_errors=True)
    (home / "submission").mkdir()
    write(home / "submission", files)
    for name in ("submission_metadata.json", "results/results.json"):
        (home / name).unlink(missing_ok=True)
    write(home, {"submission_metadata.json": '{"previous_submissions": [{"results": "secret"}]}'})
    with (home / "results/stdout").open("wb") as log:
        return psutil.Popen(
            [
                sys.executable,
                "-c",
                WITHOUT_LANDLOCK * (not landlock) + _AS_IN_DOCKER,
                home / "run_autograder",
            ],
            cwd=home,
            env={"AUTOGRADER_ROOT": str(root), "PATH": os.defpath, "TOKEN": "secret"},
            stdout=log,
            stderr=log,
        )


def submit(root, files, landlock=False, status=0):
    process = start(root, files, landlock)
    assert process.wait(300) == status, staff_output(root)
    return results(root)


def peak_megabytes(process):
    """Of it and all its children, until it ends. A page that they share counts once."""
    peak = 0
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = (process, *process.children(recursive=True))
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
        time.sleep(0.02)
    return peak / 2**20


def staff_output(root):
    return (root / "autograder/results/stdout").read_text(encoding="utf-8")


def results(root):
    """results.json, checked against Gradescope's specification."""

    def refuse(constant):
        raise ValueError(constant)

    found = json.loads((root / "autograder/results/results.json").read_bytes(), parse_constant=refuse)
    assert found["stdout_visibility"] == "hidden"
    assert {found[f"{kind}_format"] for kind in ("output", "test_output", "test_name")} == {"text"}
    assert abs(found["score"] - sum(test.get("score", 0) for test in found["tests"])) < 1e-6
    for test in found["tests"]:
        assert test["status"] in ("passed", "failed")
        assert test.get("visibility", "visible") in ("visible", "hidden", "after_due_date", "after_published")
        assert 0 <= test.get("score", 0) <= test.get("max_score", 0)
        assert test["name"] and test["output"].encode()
    return found
