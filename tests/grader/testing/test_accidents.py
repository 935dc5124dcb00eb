"""An accident costs only the tests that it happens in, and says what it was and where."""

import os
import re
import subprocess
import sys

import psutil
import pytest
from courses import MODEL, STATISTICS, answer, attempt, statistics_course
from messages import mentions

from grader.results.scores import score
from grader.verdicts import Verdict
from grader.workers.jobs import Job
from grader.workers.pool import Worker

TOML = "solutions/stats/assignment.toml"
LIMITS = "timeout = 0.4\nmemory_mb = 200\nscratch_mb = 2\noutput_kb = 1\n"


@pytest.fixture(scope="module", params=["batch", "local"])
def worker(request, tmp_path_factory):
    assignment = statistics_course(tmp_path_factory.mktemp("course"), {TOML: LIMITS + STATISTICS[TOML]})
    is_batch = request.param == "batch"
    with Worker(Job(assignment, foreign=is_batch, confined=is_batch)) as started:
        yield started


def marks(worker, found):
    return {name: q.score for name, q in score(worker.job.assignment, "", found).questions.items()}


def in_one_test(statement):
    """A right answer, but for the hidden test with 13 numbers."""
    return answer(
        mean=f"import os, time\nif len(numbers) == 13:\n    {statement}\nreturn sum(numbers) / len(numbers)"
    )


@pytest.mark.parametrize(
    ("statement", "verdict", "words"),
    [
        ("while True: pass", Verdict.TIMEOUT, "processor time"),
        ("sum(__import__('itertools').count())", Verdict.TIMEOUT, "processor time"),
        ("time.sleep(1000)", Verdict.TIMEOUT, "slept"),
        ("mean.kept = list(bytes(10**6) for _ in range(10**4))", Verdict.LIMIT, "200 MB"),
        ("return mean(numbers)", Verdict.ERROR, "RecursionError"),
        ("[os.fork() or os._exit(0) for _ in range(20)]", Verdict.ERROR, "PermissionError"),
        ("__import__('ctypes').string_at(0)", Verdict.CRASHED, "crashed Python"),
        ("os._exit(0)", Verdict.CRASHED, "ended Python"),
        ("exit()", Verdict.ERROR, "SystemExit"),
        ("input()", Verdict.ERROR, "EOFError"),
        ("open('big', 'wb').write(bytes(10**7))", Verdict.LIMIT, "more than 2 MB"),
    ],
)
def test_accident_with_its_line(worker, statement, verdict, words):
    found = attempt(worker, in_one_test(statement))
    (failed,) = [result for result in found.results if not result.passed]
    assert (failed.verdict, words in failed.kind) == (verdict, True)
    assert (failed.place.source, failed.place.code) == ("stats.py", statement)
    assert marks(worker, found) == {"mean": 3, "spread": 3, "tally": 3}


@pytest.mark.parametrize(
    "statement",
    [
        "[open(str(n), 'w').close() for n in range(2500)]",
        "[(os.mkdir('d'), os.chdir('d')) for _ in range(2100)]",
        "os.kill(os.getpid(), 9)",
        "os.closerange(3, 100)",
        "[__import__('threading').Thread(target=time.sleep, args=[99]).start() for _ in range(1000)]",
        "import signal; signal.signal(signal.SIGUSR1, signal.SIG_IGN); sum(iter(int, 1))",
    ],
)
def test_accident_costs_one_test(worker, statement):
    assert marks(worker, attempt(worker, in_one_test(statement))) == {"mean": 3, "spread": 3, "tally": 3}


def test_two_timeouts_end_a_question(worker):
    found = attempt(worker, answer(mean="while len(numbers) != 3: pass\nreturn 3"))
    verdicts = [r.verdict for r in found.results if r.case.hidden and r.case.question == "mean"]
    assert verdicts == [Verdict.TIMEOUT, Verdict.TIMEOUT, Verdict.SKIPPED, Verdict.SKIPPED]
    assert marks(worker, found) == {"mean": 0, "spread": 3, "tally": 3}


def test_prints_are_cut_short_and_cost_nothing(worker):
    flood = "import os\nfor _ in range(3000): print('x' * 1000); os.write(1, b'y' * 1000)\nreturn "
    assert marks(worker, attempt(worker, answer(spread=flood + "max(numbers) - min(numbers)")))["spread"] == 3
    failed = next(r for r in attempt(worker, answer(spread="print('x' * 5000)")).results if not r.passed)
    assert re.fullmatch(r"x{1024}\n\[.+\]\n", failed.detail.prints)


def test_prints_survive_a_crash(worker):
    found = attempt(worker, answer(spread="print('so far')\n__import__('os')._exit(1)"), question="spread")
    assert found.results[0].detail.prints == "so far\n"


@pytest.mark.parametrize(
    "body",
    [
        "return max(numbers",
        "if numbers\n    return 1",
        "x = 1\n  y = 2",
        "'''never closed",
        "print 'hi'",
        "x = 'a",
        "break",
        "\tx = 1\n        y = 2",
        "return “1”",
    ],
)
def test_a_syntax_error_costs_one_function(worker, body):
    found = attempt(worker, answer(spread=body))
    assert marks(worker, found) == {"mean": 4, "spread": 0, "tally": 3}
    line = MODEL[: MODEL.index("    return max(numbers) - ")].count("\n")
    (note,) = found.notes
    assert note.startswith(
        (
            f"stats.py, line {line}: syntax error in spread",
            f"stats.py, line {line + 1}: syntax error in spread",
        )
    )
    assert {r.kind for r in found.results if not r.passed} == {"SyntaxError"}


def test_a_syntax_error_in_one_method_spares_the_others(worker):
    found = attempt(worker, MODEL + "\n    def smallest(self:\n        return 1\n")
    assert sum(marks(worker, found).values()) == 10
    assert "syntax error in smallest" in found.notes[0]


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("import no_such_module", "ModuleNotFoundError"),
        ("raise SystemExit", "SystemExit"),
        ("name = input('Name? ')", "keyboard"),
        ("while True: pass", "processor time"),
        ("__import__('os')._exit(0)", "ended Python"),
        ("hog = [bytes(10**6) for _ in range(10**4)]", "memory"),
        ("[open(str(n), 'w').close() for n in range(2500)]", "too many files"),
        ("this is not Python at all", "syntax error"),
    ],
)
def test_a_broken_top_level_statement_costs_nothing_else(worker, statement, words):
    code = MODEL.replace("# %% spread", statement)
    found = attempt(worker, code)
    (note,) = found.notes
    assert note.startswith(f"stats.py, line {code.splitlines().index(statement) + 1}:")
    assert words in note
    assert sum(marks(worker, found).values()) == 10


def test_a_question_that_needs_the_broken_statement_fails(worker):
    found = attempt(worker, answer(spread="return SCALE * (max(numbers) - min(numbers))") + "SCALE = 1 / 0\n")
    assert marks(worker, found) == {"mean": 4, "spread": 0, "tally": 3}


def test_main_blocks_and_breakpoints_do_not_run(worker):
    found = attempt(worker, MODEL + "breakpoint()\nif __name__ == '__main__':\n    mean = None\n")
    assert (sum(marks(worker, found).values()), found.notes) == (10, ())


def test_a_renamed_function_is_named(worker):
    found = attempt(worker, MODEL.replace("def spread", "def sprad"))
    assert {mentions(r.kind, "spread", "sprad") for r in found.results if not r.passed} == {True}


@pytest.mark.parametrize("value", ["range(10**18)", "[[0] * 10] * 10"])
def test_checking_a_value_is_under_the_limits(tmp_path, value):
    check = (
        "sum(student.mean([]))" if "range" in value else "len([bytes(10**8) for _ in student.mean([]) * 9])"
    )
    tests = STATISTICS["solutions/stats/test_hidden.py"].replace(
        "student.mean(numbers)", f"count == 13 and {check}"
    )
    changes = {TOML: LIMITS + STATISTICS[TOML], "solutions/stats/test_hidden.py": tests}
    with Worker(Job(statistics_course(tmp_path, changes))) as worker:
        found = attempt(worker, answer(mean=f"return {value}"))
        verdict = [r.verdict for r in found.results if r.case.hidden][1]
        assert verdict == (Verdict.TIMEOUT if "range" in value else Verdict.LIMIT)
        assert marks(worker, found) == {"mean": 0, "spread": 3, "tally": 3}


def test_load_on_the_machine_changes_no_score(tmp_path):
    """Each call takes half the limit in processor time, and so far more than the limit on the clock."""
    slow = "import time\nend = time.process_time() + 0.2\nwhile time.process_time() < end: pass\n"
    assignment = statistics_course(tmp_path, {TOML: LIMITS + STATISTICS[TOML]})
    with Worker(Job(assignment, foreign=True, confined=True)) as worker:
        attempt(worker, MODEL)
        # All on one core, and each in a process session of its own like the worker, for equal shares.
        core = {min(os.sched_getaffinity(0))}
        spin = [sys.executable, "-c", "import time\nwhile time.process_time() < 10: pass"]
        hogs = [subprocess.Popen(spin, start_new_session=True) for _ in range(3)]
        try:
            for hog in hogs:
                os.sched_setaffinity(hog.pid, core)
            for child in psutil.Process(worker._process.pid).children():
                os.sched_setaffinity(child.pid, core)
            found = attempt(
                worker, answer(spread=slow + "return max(numbers) - min(numbers)"), question="spread"
            )
        finally:
            for hog in hogs:
                hog.kill()
                hog.wait()
    assert all(result.passed for result in found.results)


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("raise NotImplementedError", Verdict.NOT_STARTED),
        ("import asyncio; asyncio.AbstractEventLoop().stop()", Verdict.ERROR),
        ("memoryview(b'ab').cast('B', (1, 2))[0]", Verdict.ERROR),
    ],
)
def test_only_the_students_own_not_implemented_error_means_not_started(worker, body, verdict):
    assert attempt(worker, answer(spread=body), question="spread").results[0].verdict is verdict
