"""A fault of the machine is never a score, and no student can fake one. A killed run is cleared up."""

import contextlib
import errno
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from multiprocessing.pool import ThreadPool
from unittest.mock import Mock

import psutil
import pytest
from courses import MODEL, STATISTICS, answer, attempt, results_in, run_grader, statistics_course, write
from messages import mentions

from grader.errors import MachineError
from grader.sandbox.process.machine import Machine
from grader.sandbox.process.scratch import Scratch
from grader.sandbox.process.temporary import TemporaryFolder, remove_abandoned
from grader.verdicts import Verdict
from grader.workers.jobs import Job
from grader.workers.pool import Worker

GRADER = (sys.executable, "-P", "-m", "grader")
RIGHT = "\nreturn max(numbers) - min(numbers)"


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    return statistics_course(tmp_path_factory.mktemp("course"))


@pytest.fixture(scope="module")
def worker(assignment):
    with Worker(Job(assignment, foreign=True, confined=True)) as started:
        yield started


def on_a_small_disk(options, folder):
    """The grader, with a temporary disk that only it sees."""
    mount = ("unshare", "-Urm", "sh", "-c", f'mount -t tmpfs -o {options} none "$0" && TMPDIR="$0" exec "$@"')
    folder.mkdir()
    if subprocess.run([*mount, folder, "true"], check=False, capture_output=True).returncode:
        pytest.skip("no file system can be mounted here")
    return (*mount, folder, *GRADER)


@pytest.mark.parametrize(
    ("options", "work"),
    [
        # The folder is gone again, and the error caught, by the time that the test fails.
        ("size=2m", "open(folder + '/table', 'wb').write(bytes(2**22))"),
        ("nr_inodes=100", "[open(f'{folder}/{n}', 'w').close() for n in range(200)]"),
    ],
)
def test_a_full_disk_gives_no_score_and_the_next_batch_does(tmp_path, options, work):
    body = "import contextlib, tempfile\n"
    body += f"with contextlib.suppress(OSError), tempfile.TemporaryDirectory() as folder:\n    {work}\n"
    body += "    return max(numbers) - min(numbers)"
    course = statistics_course(tmp_path / "course").course.root
    write(tmp_path, {"class/ada/stats.py": answer(spread=body), "class/bo/stats.py": MODEL})

    def batch(**how):
        run_grader("batch", "stats", "../class", "-j1", "--json", "../r.json", cwd=course, **how)
        return {name: (r["status"], r["score"]) for name, r in results_in(tmp_path / "r.json").items()}

    small = on_a_small_disk(options, tmp_path / "disk")
    assert batch(command=small, status=1) == {"ada": ("grader failed", None), "bo": ("graded", 10)}
    assert batch() == {"ada": ("graded", 10), "bo": ("graded", 10)}


@pytest.mark.parametrize(
    ("limit", "value", "work"),
    [
        (resource.RLIMIT_FSIZE, 2**20, "open('table', 'wb').write(bytes(2**22))"),
        (resource.RLIMIT_NOFILE, 64, "[open(str(n), 'w') for n in range(100)]"),
        (resource.RLIMIT_AS, 800 * 2**20, "bytes(900 * 2**20)"),
        (resource.RLIMIT_DATA, 800 * 2**20, "bytes(900 * 2**20)"),
    ],
)
def test_an_inherited_limit_gives_no_score(assignment, tmp_path, limit, value, work):
    limited = f"import os, resource, sys; resource.setrlimit({limit}, ({value},) * 2)\n"
    limited += "os.execv(sys.argv[1], sys.argv[1:])"
    write(tmp_path, {"stats.py": answer(spread=work + RIGHT)})
    arguments = ("grade", "stats", "--submission", tmp_path / "stats.py")
    command = (sys.executable, "-c", limited, *GRADER)
    output = run_grader(*arguments, cwd=assignment.course.root, command=command, status=1)
    assert mentions(output, "machine", "no score")


def test_a_test_that_meets_a_full_disk_gives_no_score(tmp_path):
    name = "solutions/stats/test_hidden.py"
    full = STATISTICS[name].replace('"""One number."""', "open('/dev/full', 'wb', 0).write(b'x')")
    with Worker(Job(statistics_course(tmp_path, {name: full}))) as worker, pytest.raises(MachineError):
        attempt(worker, MODEL)


@pytest.mark.parametrize(
    ("owner", "name", "fault", "report"),
    [
        (
            os,
            "posix_fallocate",
            OSError(errno.EDQUOT, "Disk quota exceeded"),
            "OSError: 9 requested, 1 written",
        ),
        (os, "scandir", OSError(errno.ENFILE, "Too many open files in system"), ""),
        (threading.Thread, "start", RuntimeError(), "RuntimeError: can't start new thread"),
    ],
)
def test_a_shortage_is_found_by_trying(assignment, tmp_path, monkeypatch, owner, name, fault, report):
    machine = Machine(assignment, scratch := Scratch(tmp_path / "work", 2**20))
    scratch.stage({})
    machine.check(AssertionError(), report, os.getpid())
    with monkeypatch.context() as patch:
        patch.setattr(owner, name, Mock(side_effect=fault))
        assert not scratch.is_overfull()
        with pytest.raises(MachineError):
            machine.check(AssertionError(), report, os.getpid())


def test_a_quota_is_found_though_the_code_hides_its_error(assignment, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "posix_fallocate", Mock(side_effect=OSError(errno.EDQUOT, "Disk quota exceeded")))
    machine = Machine(assignment, scratch := Scratch(tmp_path / "work", 2**20))
    scratch.stage({"given": b""})
    machine.check(AssertionError(), "", os.getpid())
    (scratch.path / "table").touch()
    (scratch.path / "table").unlink()
    with pytest.raises(MachineError):
        machine.check(AssertionError(), "", os.getpid())


def test_a_pool_that_got_only_some_threads_gives_no_score(assignment, tmp_path, monkeypatch):
    machine = Machine(assignment, Scratch(tmp_path / "work", 2**20))
    start, slots = threading.Thread.start, iter(range(5))

    def start_a_few(thread):
        if next(slots, None) is None:
            raise RuntimeError("can't start new thread")
        start(thread)

    with ThreadPool(2), pytest.raises(MachineError):
        monkeypatch.setattr(threading.Thread, "start", start_a_few)
        machine.check(AttributeError(), "'DummyProcess' object has no attribute 'terminate'", os.getpid())


@pytest.mark.parametrize(
    "fake",
    [
        "raise OSError(28, 'No space left on device')",
        "raise BlockingIOError(11, 'Resource temporarily unavailable')",
        'raise RuntimeError("can\'t start new thread")',
        "raise MemoryError",
        "raise sys.modules['grader.errors'].MachineError()",
        "kept = [os.dup(0) for _ in range(999)]",
        "os._exit(137)",
        "libc.kill(os.getpid(), 9)",
        "libc.syscall(seccomp.resolve_syscall(0, 'kill'), os.getpid(), ctypes.c_long(9 + 2**32))",
        "libc['raise'](9)",
        "libc.setrlimit(0, bytes(16)); sum(range(10**6))",
        "os.closerange(3, 99); time.sleep(99)",
    ],
)
def test_a_student_cannot_fake_a_fault(worker, fake):
    tools = "import ctypes, os, sys, time\nlibc, seccomp = ctypes.CDLL(None), sys.modules['pyseccomp']\n"
    code = answer(spread=f"{tools}if len(numbers) == 1:\n    {fake}\n    return None{RIGHT}")
    found = attempt(worker, code, question="spread", diagnose=False)
    assert [result.passed for result in found.results] == [True, True, False]


@pytest.mark.parametrize("kills", [1, 2])
@pytest.mark.parametrize("is_loading", [False, True])
def test_a_kill_from_outside_costs_nothing(worker, kills, is_loading):
    """As the kernel does when memory runs out."""
    wait = "import os, time\nopen('waiting', 'w').write(str(os.getpid()))\n"
    wait += "while not os.path.exists('go'): time.sleep(0.01)"
    code = MODEL + wait if is_loading else answer(spread=wait + RIGHT)
    done, killed = threading.Event(), set()

    def kill():
        while not done.wait(0.01):
            with contextlib.suppress(OSError, ValueError):
                pid = int((scratch := worker._folder.path / "work").joinpath("waiting").read_text())
                if len(killed) < kills and pid not in killed:
                    killed.add(pid)
                    os.kill(pid, signal.SIGKILL)
                elif pid not in killed:
                    (scratch / "go").touch()

    worker.cases()
    (killer := threading.Thread(target=kill)).start()
    try:
        with pytest.raises(MachineError) if kills == 2 else contextlib.nullcontext():
            found = attempt(worker, code)
            assert (found.notes, {result.verdict for result in found.results}) == ((), {Verdict.PASSED})
    finally:
        done.set()
        killer.join()


@pytest.mark.parametrize("whole", [False, True])
def test_a_killed_batch_leaves_no_folders_for_good(tmp_path, whole):
    course = statistics_course(tmp_path / "course").course.root
    stuck = "import os, time\nos.makedirs('a/b', 0)\nopen('stuck', 'w')\ntime.sleep(99)"
    write(tmp_path, {f"class/{n}/stats.py": answer(spread=f"{stuck} # {n}") for n in "ab"})
    temporary = write(tmp_path / "tmp", {"grader-notes/mine": ""})
    environment = {"TMPDIR": str(temporary)}
    command = [*GRADER, "batch", "stats", "../class", "-j2"]
    batch = psutil.Popen(command, cwd=course, env=os.environ | environment, stdout=subprocess.DEVNULL)
    while not list(temporary.glob("*/work/stuck")):
        assert batch.poll() is None
        time.sleep(0.02)
    members = [batch, *batch.children(recursive=True)]
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for member in members if whole else members[:1]:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.send_signal(number)
    batch.wait()
    if whole:
        assert len(list(temporary.iterdir())) > 1
        run_grader("grade", "stats", "--submission", "solutions/stats/stats.py", cwd=course, env=environment)
    deadline = time.monotonic() + 30
    while len(list(temporary.iterdir())) > 1 and time.monotonic() < deadline:
        time.sleep(0.02)
    assert [path.name for path in temporary.rglob("*")] == ["grader-notes", "mine"]


def test_a_folder_in_use_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with TemporaryFolder() as folder:
        remove_abandoned(folder.parent)
        assert folder.exists()
    assert not folder.exists()
