"""A score depends on the submission and the course alone: not on the order of a class, nor on its workers."""

import pytest
from courses import answer, attempt, course_with, passes, write
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.workers.grading import prove_model_answer
from grader.workers.jobs import Job
from grader.workers.pool import Pool, Worker

ORACLE = "import itertools\nticket = itertools.count()\nclass Log:\n    seen = []\n"
STATEFUL = """
    import functools, itertools, os, random
    from unittest.mock import Mock
    from toolbox import oracle

    CASES = (n for n in (1, 2, 3))
    FEED = Mock(side_effect=[5])
    COUNTER = itertools.count()
    LINES = open(__file__, "rb", buffering=0)

    def closure(numbers=[7]):
        return lambda: numbers.pop()

    NEXT = closure()

    class Seen:
        results = []

    @functools.cache
    def remembered(student):
        return student.mean([4])

    @once
    def drawn():
        return np.random.rand()

    @once
    def frozen():
        return {"numbers": np.broadcast_to(3.0, 2)}

    def test_once_gives_copies(student):
        for _ in range(2):
            numbers = frozen()["numbers"]
            numbers += 1
            assert student.mean(list(numbers)) == 4

    def test_generator(student):
        for n in CASES:
            assert student.mean([n]) == n

    def test_open_file(student):
        for byte in LINES.read()[:1]:
            assert student.mean([byte]) == byte

    def test_mock(student): assert student.mean([FEED()]) == 5
    def test_closure(student): assert student.mean([NEXT()]) == 7
    def test_counter(student): assert student.mean([next(COUNTER)]) == 0
    def test_cache(student): assert remembered(student) == 4
    def test_withheld(student): assert student.mean([next(oracle.ticket)]) == 0

    def test_attributes(student):
        for results in (Seen.results, oracle.Log.seen):
            results.append(student.mean([6]))
            assert results == [6]

    def test_environment(student):
        assert os.environ.setdefault("FIRST", str(student.mean([8]))) == "8.0"

    @pytest.mark.parametrize("x", [*np.random.default_rng().random(4), random.random()], ids="abcde")
    def test_unseeded(student, x):
        numbers = [x, np.random.default_rng().random(), drawn(), np.random.rand()]
        assert student.mean(numbers) == pytest.approx(sum(numbers) / 4)
"""
CLASS = {
    "right": answer(),
    "wrong": answer(mean="return -1"),
    "lucky": answer(mean="return sum(numbers) / len(numbers) * (int(sum(numbers) * 1e6) % 2)"),
    "slow to fail": answer(mean="return sum(numbers) / len(numbers) - (numbers == [2])"),
    "crashes": answer(mean="raise SystemExit"),
}


def stateful_course(folder):
    assignment = course_with(folder, STATEFUL)
    write(folder, {"toolbox/oracle.py": ORACLE})
    return assignment


@pytest.fixture(scope="module")
def workers(tmp_path_factory):
    job = Job(stateful_course(tmp_path_factory.mktemp("course")), foreign=True, confined=True)
    with Pool(job, 3) as pool:
        for worker in pool.workers:
            prove_model_answer(worker)
        yield pool.workers


@pytest.fixture(scope="module")
def alone(workers):
    """Each student's results from a worker that grades nobody else."""
    found = {}
    for name, code in CLASS.items():
        with Worker(workers[0].job) as worker:
            found[name] = attempt(worker, code).results
    assert all(result.passed for result in found["right"])
    assert not any(result.passed for result in found["wrong"])
    return found


@settings(max_examples=8)
@given(order=st.permutations(list(CLASS)), jobs=st.integers(1, 3), data=st.data())
def test_any_order_on_any_number_of_workers_gives_the_same_results(workers, alone, order, jobs, data):
    for name in order:
        worker = workers[data.draw(st.integers(0, jobs - 1))]
        assert attempt(worker, CLASS[name]).results == alone[name]


def test_the_same_holds_where_there_is_no_fork(tmp_path, monkeypatch):
    site = write(tmp_path / "site", {"sitecustomize.py": "import os\ndel os.fork\n"})
    monkeypatch.setenv("PYTHONPATH", str(site))
    with Worker(Job(stateful_course(tmp_path / "course"), stay_warm=True)) as worker:
        found = [set(passes(worker, CLASS[name]).values()) for name in ("wrong", "right", "wrong")]
    assert found == [{False}, {True}, {False}]


def test_once_tells_closures_apart(tmp_path):
    tests = """
        @pytest.mark.parametrize("n", [1, 2])
        def test_it(student, n):
            expected = once(lambda: n)
            assert student.mean([n]) == expected()
    """
    with Worker(Job(course_with(tmp_path, tests))) as worker:
        assert all(passes(worker, answer()).values())
