"""Ordinary code works when graded. What a batch refuses, a student's `grade` refuses in the same words."""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from courses import MODEL, ROOT, answer, attempt, run_grader, statistics_course, write
from hypothesis import given
from hypothesis import strategies as st

from grader.sandbox.guest.stand_ins import ThreadSemaphore
from grader.workers.grading import one_line
from grader.workers.jobs import Job
from grader.workers.pool import Worker


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    return statistics_course(tmp_path_factory.mktemp("course"))


@pytest.fixture(scope="module")
def batch(assignment):
    with Worker(Job(assignment, foreign=True, confined=True)) as worker:
        yield worker


@pytest.fixture(scope="module")
def local(assignment):
    with Worker(Job(assignment)) as worker:
        yield worker


def assert_works(worker, code, files=None):
    found = attempt(worker, f"{MODEL}import os, sys\n{code}\n", files)
    assert (found.notes, [one_line(result) for result in found.results if not result.passed]) == ((), [])


ORDINARY = {
    "a thread pool": (
        "from multiprocessing.pool import ThreadPool\n"
        "with ThreadPool(3) as pool: assert pool.map(abs, [-1, -2]) == [1, 2]"
    ),
    "multiprocessing's tools among threads": (
        "import multiprocessing as mp, threading\n"
        "queue, event, value = mp.JoinableQueue(), mp.Event(), mp.Value('i', 3)\n"
        "threading.Thread(target=lambda: (queue.put(value.value), event.set())).start()\n"
        "assert event.wait(9) and queue.get() == 3"
    ),
    "the user": (
        "import getpass, pathlib, pwd\n"
        "assert getpass.getuser() == os.getlogin() == pwd.getpwuid(os.getuid()).pw_name\n"
        "(pathlib.Path.home() / 'notes').write_text('')"
    ),
    "desktop backends": (
        "import matplotlib; matplotlib.use('TkAgg')\n"
        "import matplotlib.pyplot as plt\n"
        "for name in ('TkAgg', 'Qt5Agg', 'MacOSX', 'ipympl', 'module://backend_interagg', 'svg'):\n"
        "    matplotlib.use(name); plt.switch_backend(name); plt.figure(); plt.show()\n"
        "assert plt.gcf().canvas.get_default_filetype() == 'svg'\n"
        "plt.figtext(0, 0, 'x', family='Arial'); plt.savefig('a.png')"
    ),
    "files of its own": (
        "import shutil, sqlite3, tempfile\n"
        "os.makedirs('a/b'); shutil.copy2(os.__file__, 'a/b')\n"
        "shutil.copytree('a', '.', dirs_exist_ok=True); shutil.rmtree('a')\n"
        "sqlite3.connect('db').execute('create table t (x)'); sqlite3.connect(':memory:')\n"
        "tempfile.TemporaryFile().truncate(5); open(os.devnull, 'w').write('x')"
    ),
    "questions about the machine": (
        "import asyncio, locale, mimetypes, platform, resource, shutil, socket, uuid, zoneinfo\n"
        "mimetypes.init(); platform.platform(); platform.freedesktop_os_release(); uuid.uuid4()\n"
        "shutil.get_terminal_size(); socket.gethostname(); locale.setlocale(locale.LC_ALL, '')\n"
        "zoneinfo.ZoneInfo('Europe/Copenhagen'); asyncio.run(asyncio.sleep(0)); os.kill(os.getpid(), 0)\n"
        "resource.setrlimit(resource.RLIMIT_STACK, resource.getrlimit(resource.RLIMIT_STACK))"
    ),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_code_works(batch, local, name):
    for worker in (batch, local):
        assert_works(worker, ORDINARY[name])


def test_files_that_are_handed_in_count_towards_no_limit(batch):
    assert_works(batch, "open('one more', 'w').close()", {f"data/{n}.txt": b"" for n in range(2001)})


@pytest.mark.parametrize(
    "statement",
    [
        "sys.stdout.buffer.write('é\\n'.encode())",
        "sys.stdout.reconfigure(encoding='utf-8', line_buffering=True); print('é')",
        "sys.stdout = io.TextIOWrapper(sys.stdout.buffer, encoding='utf-8'); print('é')",
        "sys.stdout = codecs.getwriter('utf-8')(sys.stdout.detach()); print('é')",
        "sys.stdout = sys.__stdout__; print('é')",
        "sys.stderr.close(); print('é', flush=sys.stdout.writable())",
    ],
)
def test_every_way_to_print_is_shown(batch, statement):
    found = attempt(batch, answer(spread=f"import codecs, io, sys\n{statement}"), question="spread")
    assert (found.results[0].verdict, found.results[0].detail.prints) == ("wrong", "é\n")


@pytest.mark.parametrize(
    ("statement", "call"),
    [
        ("open(outside + '/notes').read()", "open("),
        ("open(outside + '/absent.csv')", "open("),
        ("pathlib.Path(outside, 'new').write_text('')", "open("),
        ("open('../new', 'w')", "open('../new')"),
        ("open(os.__file__, 'a')", "open("),
        ("os.symlink(outside + '/notes', 'link')", "os.symlink()"),
        ("__import__('numpy').fromfile(outside + '/notes')", "open("),
        ("__import__('sqlite3').connect(outside + '/db')", "sqlite3.connect("),
        ("os.listdir(outside)", "os.listdir("),
        ("os.mkdir(outside + '/new')", "os.mkdir("),
        ("os.remove(outside + '/notes')", "os.remove("),
        ("os.rename(outside + '/notes', 'mine')", "os.rename("),
        ("open('a', 'w').close(); os.link('a', 'b')", "os.link("),
        ("open('a', 'w').close(); os.truncate('a', 0)", "os.truncate("),
        ("os.rmdir('../work')", "os.rmdir("),
        ("os.mkfifo('pipe')", "os.mkfifo("),
        ("os.nice(1)", "os.nice("),
        ("os.kill(os.getppid(), 0)", "os.kill("),
        ("__import__('mmap').mmap(-1, 9)", "mmap.mmap("),
        ("__import__('fcntl').fcntl(os.pipe()[0], 8, os.getpid())", "fcntl.fcntl("),
        ("os.system('true')", "os.system("),
        ("__import__('subprocess').run(['true'])", "subprocess.Popen("),
        ("__import__('multiprocessing').get_context('fork').Pool(1)", "os.fork("),
        ("__import__('multiprocessing').get_context('spawn').Pool(1)", "fork_exec("),
        ("__import__('socket').create_server(('127.0.0.1', 0))", "socket.socket("),
    ],
)
def test_a_refusal_names_the_call_in_both(batch, local, tmp_path, statement, call):
    write(tmp_path, {"notes": "private"})
    code = answer(spread=f"import os, pathlib\noutside = {str(tmp_path)!r}\n{statement}")
    theirs, ours = (
        attempt(worker, code, question="spread", diagnose=False).results[0] for worker in (batch, local)
    )
    assert (theirs.verdict, theirs.detail.message) == (ours.verdict, ours.detail.message)
    assert call in ours.detail.message
    assert "not allowed" in ours.detail.message
    assert [path.name for path in tmp_path.iterdir()] == ["notes"]


@given(
    st.sampled_from([(0, 1, 1), (1, 1, 1), (1, 0, 99), (1, 2, 2)]),
    st.lists(st.sampled_from([("acquire", False), ("acquire", True, -1), ("release",)]), max_size=12),
)
def test_the_semaphore_behaves_as_the_systems_does(settings, calls):
    import _multiprocessing

    def history(kind):
        semaphore = kind(*settings, f"/test-{os.getpid()}", True)
        for name, *arguments in calls:
            try:
                yield getattr(semaphore, name)(*arguments)
            except (AssertionError, ValueError) as error:
                yield type(error)
            yield semaphore._get_value(), semaphore._count(), semaphore._is_mine(), semaphore._is_zero()

    assert list(history(ThreadSemaphore)) == list(history(_multiprocessing.SemLock))


def test_the_list_of_fonts_is_built_once_and_no_student_can_change_it(assignment, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    use_and_spoil = (
        "import matplotlib.font_manager as fonts, pathlib\n"
        "assert hasattr(fonts.fontManager, 'kept') == {}\n"
        "for path in pathlib.Path().rglob('fontlist-*'): path.write_text('{{}}')"
    )
    with Worker(Job(assignment)) as worker:
        assert_works(worker, use_and_spoil.format(False))
    # A list that Matplotlib builds anew would lack this mark.
    (kept,) = tmp_path.glob("grader/*")
    lists = json.loads(kept.read_bytes())
    kept.write_text(json.dumps({name: text.replace("{", '{"kept": 1, ', 1) for name, text in lists.items()}))
    with Worker(Job(assignment, foreign=True, confined=True)) as worker:
        for _ in range(2):
            assert_works(worker, use_and_spoil.format(True))


def test_student_code_gets_the_libraries_that_the_tests_have(tmp_path):
    """The environment has NumPy, and so has a folder later on the path, as with --system-site-packages."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    libraries = Path(sysconfig.get_path("purelib"))
    later = write(tmp_path / "system/site-packages", {"numpy/__init__.py": "raise SystemExit('another')"})
    write(
        site,
        {"paths.pth": f"{libraries}\n{later}\n{ROOT}\n", "no_memfd.pth": "import os; del os.memfd_create"},
    )
    assignment = statistics_course(tmp_path / "course")
    write(tmp_path, {"stats.py": f"{MODEL}import numpy\nassert numpy.__file__ == {np.__file__!r}\n"})
    command = (tmp_path / "venv/bin/python", "-P", "-m", "grader")
    output = run_grader(
        "grade", "stats", "--submission", tmp_path / "stats.py", cwd=assignment.course.root, command=command
    )
    assert "Score: 10 / 10" in output
    assert "AssertionError" not in output
