"""The file under kills, a full disk and several commands at once."""

import random
import signal
import sqlite3
import subprocess
import sys
import threading
import time

import pytest
from courses import MODEL, run_grader, write
from gradebooks import CLASS, HIDDEN, MEDIAN, Term, query
from messages import mentions, naming

from grader.batch.running import exclusively
from grader.errors import GraderError

SCORES = {"ada": 10, "bo": 7, "cy": 9}
linux = pytest.mark.skipif(sys.platform != "linux", reason="a batch is confined only on Linux")


@pytest.fixture
def term(tmp_path):
    return Term(tmp_path)


def start_batch(term):
    command = [sys.executable, "-P", "-m", "grader", "batch", "stats", "../class", "-j1"]
    return subprocess.Popen(
        command, cwd=term.root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


@linux
def test_killed_batches_lose_nothing_and_resume(term):
    slow = "import time; time.sleep(0.1)"
    term.batch({f"s{n:02}.py": f"{MEDIAN if n % 2 else MODEL}{slow}  # {n}\n" for n in range(24)})
    term.run("override s01 mean 3 --reason nearly")
    expected = term.scores()
    term.append(HIDDEN, "# fixed")
    rng, count = random.Random(7), 24
    for is_early in (True, False, False):
        with start_batch(term) as process:
            while not is_early and query(term, "SELECT count(*) FROM runs") == [(count,)]:
                assert process.poll() is None, process.stdout.read()
                time.sleep(0.02)
            time.sleep(rng.uniform(0, 0.3))
            process.kill()
        assert term.scores() == expected
        assert query(term, "PRAGMA integrity_check") == [("ok",)]
        ((stored,),) = query(term, "SELECT count(*) FROM runs")
        assert stored >= count + (not is_early)
        assert sum(bool(grade.stale) for grade in term.grades().values()) == 48 - stored
        count = stored
    assert mentions(
        run_grader("batch", "stats", "../class", cwd=term.root), "ran", 48 - count, count - 24, "kept"
    )
    assert term.scores() == expected


@linux
def test_a_kill_in_the_middle_of_a_write_is_rolled_back(term):
    term.batch()
    before = term.assignment.course.gradebook.read_bytes()
    program = """if True:
        import os, pathlib
        from grader.results.gradebook.database import Database
        with Database(pathlib.Path("gradebook.sqlite")).transaction(write=True) as connection:
            connection.execute("DELETE FROM runs")
            connection.execute("INSERT INTO files VALUES ('more than the cache holds', zeroblob(8000000))")
            os.kill(os.getpid(), 9)
    """
    assert subprocess.run([sys.executable, "-c", program], cwd=term.root).returncode == -signal.SIGKILL
    assert term.assignment.course.gradebook.read_bytes() != before
    assert term.scores() == SCORES
    assert term.assignment.course.gradebook.read_bytes() == before


@linux
def test_two_batches_at_once_grade_each_submission_once(term):
    write(term.folder / "class", CLASS)
    with start_batch(term) as first, start_batch(term) as second:
        outputs = [process.communicate()[0] for process in (first, second)]
    assert (first.returncode, second.returncode) == (0, 0), outputs
    assert all("Graded 3 of 3" in output for output in outputs)
    assert term.scores() == SCORES
    assert query(term, "SELECT count(*) FROM runs") == query(term, "SELECT count(*) FROM hand_ins") == [(3,)]


def test_a_mark_given_during_a_batch_is_kept(term):
    term.batch()

    def run_queued(queued):
        if term.ran == 1:
            run_grader("override", "stats", "bo", "mean", 3, "--reason", "nearly", cwd=term.root)
        return term.replay(queued)

    term.run_queued = run_queued
    assert "9 / 10  by hand: mean" in term.run("batch --regrade")


def test_the_second_batch_says_that_it_waits(tmp_path):
    waiting, order = threading.Event(), []

    def second():
        with exclusively(tmp_path / "lock", waiting.set):
            order.append("second")

    with exclusively(tmp_path / "lock", pytest.fail):
        (thread := threading.Thread(target=second)).start()
        assert waiting.wait(60)
        order.append("first")
    thread.join()
    assert order == ["first", "second"]


@pytest.mark.parametrize("room", [0, 6, 12, 18])
def test_a_full_disk_loses_nothing(term, monkeypatch, room):
    term.batch()
    ((pages,),) = query(term, "PRAGMA page_count")
    connect = sqlite3.connect

    def cramped(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute(f"PRAGMA max_page_count = {pages + room}")
        return connection

    newcomers = {f"s{n:02}.py": f"{MEDIAN}# {n}\n" for n in range(40)}
    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", cramped)
        with pytest.raises(GraderError, match=naming("disk", "full")):
            term.batch(newcomers)
    assert query(term, "PRAGMA integrity_check") == [("ok",)]
    assert term.scores().items() >= SCORES.items()
    assert len(term.scores()) in (3, 43)
    term.batch()
    assert term.scores() == SCORES | {name[:3]: 7 for name in newcomers}


@linux
def test_a_write_that_the_system_refuses_is_one_message(term):
    term.batch()
    limited = ("sh", "-c", 'ulimit -f 2; exec "$@"', "sh", sys.executable, "-BP", "-m", "grader")
    arguments = ("override", "stats", "bo", "mean", 3, "--reason", "nearly")
    output = run_grader(*arguments, cwd=term.root, status=1, command=limited)
    assert "make room" in output
    assert "Traceback" not in output
    assert term.scores() == SCORES


@pytest.mark.parametrize("is_database", [True, False])
def test_another_file_of_that_name_is_left_alone(term, is_database):
    path = term.assignment.course.gradebook
    query(term, "CREATE TABLE recipes (name)") if is_database else path.write_text("ada,10\n" * 100)
    before = path.read_bytes()
    with pytest.raises(GraderError, match="(?i)" + naming("gradebook.sqlite", "move")):
        term.batch()
    assert path.read_bytes() == before
