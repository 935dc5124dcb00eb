"""Workers that are forked from one process end, fail and restart as separate processes would."""

import os
import signal

import psutil
import pytest
from courses import MODEL, STATISTICS, answer, attempt, statistics_course

from grader.errors import GraderError
from grader.verdicts import Verdict
from grader.workers.jobs import Job
from grader.workers.pool import Pool, Worker, each_in_parallel

TOML = "solutions/stats/assignment.toml"


def passes_all(worker):
    return all(result.passed for result in attempt(worker, MODEL).results)


def parent_of(worker):
    worker.cases()
    return psutil.Process(worker._process.pid).parent()


def test_a_pool_has_one_template_and_outlives_it(tmp_path):
    with Pool(Job(statistics_course(tmp_path)), 2) as pool:
        first, second = pool.workers
        template = parent_of(first)
        assert template == parent_of(second) != psutil.Process()
        template.kill()
        assert passes_all(first)
        os.killpg(second._process.pid, signal.SIGKILL)
        with pytest.raises(GraderError):
            attempt(second, MODEL)
        assert passes_all(second)


def test_a_check_that_is_stuck_in_c_costs_only_its_question(tmp_path):
    """The coordinator learns of it from the worker's exit status, which only the template can read."""
    hidden = "solutions/stats/test_hidden.py"
    tests = STATISTICS[hidden].replace("student.mean(numbers)", "count == 13 and sum(student.mean([]))")
    assignment = statistics_course(tmp_path, {TOML: "timeout = 0.3\n" + STATISTICS[TOML], hidden: tests})
    with Pool(Job(assignment), 2) as pool:
        results = attempt(pool.workers[0], answer(mean="return range(10**18)")).results
    assert [result.verdict for result in results if result.case.hidden][1] == Verdict.TIMEOUT
    assert all(result.passed for result in results if result.case.question != "mean")


def test_work_in_parallel_shares_a_template_and_leaves_no_process(tmp_path):
    job = Job(statistics_course(tmp_path))

    def work(item):
        with Worker(job) as worker:
            return parent_of(worker), passes_all(worker)

    ((template, has_passed),) = set(each_in_parallel(work, [1, 2, 3]))
    assert has_passed
    assert not template.is_running()
