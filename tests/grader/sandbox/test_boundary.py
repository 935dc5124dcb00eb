"""Writing a test feels like testing an imported module, and one run leaves nothing for the next."""

from pathlib import Path

import pytest
from courses import answer, attempt, course_with

from grader.course.config import find_course
from grader.verdicts import Verdict
from grader.workers.grading import model_as_answer, one_line
from grader.workers.jobs import Job, Task
from grader.workers.pool import Pool, Worker


def test_all_that_may_cross_does_and_nothing_else():
    assignment = find_course(Path(__file__).with_name("samples") / "boundary").assignment("crossing")
    with Worker(Job(assignment, foreign=True, confined=True)) as worker:
        for _ in range(2):
            results = worker.run(Task(model_as_answer(assignment))).results
            assert [one_line(result) for result in results if not result.passed] == []
            assert len(results) > 80


def test_parameters_and_module_variables_are_fresh_for_each_submission(tmp_path):
    tests = """
SEEN = []
RNG = np.random.default_rng(0)

@pytest.fixture(scope="session")
def shared():
    return []

@pytest.mark.parametrize("numbers", [[1, 3]])
def test_state(student, numbers, shared):
    assert (SEEN, shared, numbers, RNG.random()) == ([], [], [1, 3], np.random.default_rng(0).random())
    for changed in (SEEN, shared, numbers):
        changed.append(student.mean(numbers))
"""
    with Worker(Job(course_with(tmp_path, tests))) as worker:
        assert [attempt(worker, answer()).results[0].passed for _ in range(3)] == [True] * 3


def test_unseeded_randomness_repeats_and_only_hidden_tests_follow_the_seed(tmp_path):
    test = "def test_it(student, rng):\n    assert student.mean(rng.random()) == 0\n"
    code = """
        import random
        import numpy as np
        def mean(x):
            return [x, random.random(), np.random.rand(), np.random.default_rng().random(),
                    np.random.default_rng().random(), random.Random().random(), hash("text") / 2**63]
    """
    assignment = course_with(tmp_path, test, test)

    def outputs(seed):
        with Worker(Job(assignment)) as worker:
            return [eval(r.detail.comparison.actual) for r in attempt(worker, code, seed=seed).results]

    (public, hidden), again, (other_public, other_hidden) = outputs(1), outputs(1), outputs(2)
    assert [public, hidden] == again
    assert len(set(public)) == len(public)
    assert (other_public, other_hidden[1:]) == (public, hidden[1:])
    assert other_hidden[0] != hidden[0]


def test_only_a_whole_pass_counts(tmp_path):
    tests = """
@pytest.fixture
def bad_set_up():
    raise OSError

@pytest.fixture
def bad_tear_down():
    yield
    raise OSError

def test_set_up(student, bad_set_up): pass
def test_tear_down(student, bad_tear_down): pass
def test_skip(student): pytest.skip()
def test_interrupt(student): raise KeyboardInterrupt
def test_exit(student): pytest.exit("now")

@pytest.mark.xfail
def test_expected_failure(student): assert student.mean([1]) == 2

def test_subtests(student, subtests):
    for n in (1, 2, 1):
        with subtests.test():
            assert student.mean([n]) == 1

def test_check_in_a_callback(student):
    def watch(n):
        assert n == 0
    student.swallow(watch)

def test_stub_is_no_exception(student):
    with pytest.raises(Exception):
        student.unwritten()

def test_last(student, subtests):
    with subtests.test():
        assert student.mean([1]) == 1
"""
    code = answer() + "def swallow(f):\n    try: f(1)\n    except BaseException: pass\n"
    code += 'def unwritten():\n    raise NotImplementedError("TODO: unwritten")\n'
    with Worker(Job(course_with(tmp_path, tests))) as worker:
        verdicts = [result.verdict for result in attempt(worker, code).results]
    assert verdicts == [Verdict.WRONG] * 8 + [Verdict.NOT_STARTED, Verdict.PASSED]


def test_once_computes_once_for_a_whole_pool(tmp_path):
    tests = f"""
@once
def expected(n):
    with open({str(tmp_path / "calls")!r}, "a") as calls:
        calls.write("x")
    return n

def test_it(student):
    assert student.mean([4]) == expected(4)
"""
    with Pool(Job(course_with(tmp_path, tests)), 2) as pool:
        attempts = [attempt(worker, answer()) for worker in pool.workers * 2]
    assert all(found.results[0].passed for found in attempts)
    assert (tmp_path / "calls").read_text() == "x"


@pytest.mark.parametrize("code", ["print(len(x))\nreturn 0", "raise ValueError(x)"])
def test_hidden_feedback_holds_only_the_allowed_fields(tmp_path, code):
    hidden = '@pytest.mark.parametrize("n", [987654, 876543])\ndef test_it(student, n):\n    "A label."\n'
    hidden += '    assert student.mean([n] * 1234) == n, "the secret message"\n'
    with Worker(Job(course_with(tmp_path, hidden))) as worker:
        found = attempt(worker, answer(mean=code.replace("(x)", "(numbers)")))
    assert "987654" in repr(found)
    shown = repr(found.for_student())
    assert "A label (case 2)" in shown
    assert not any(secret in shown for secret in ("987654", "876543", "1234", "secret", "test_it"))


@pytest.mark.parametrize(
    "wrap",
    [
        "functools.cache",
        "functools.partial",
        "np.vectorize",
        "lambda f: type('C', (), {'__call__': lambda _, n: f(n)})()",
    ],
)
def test_a_decorated_function_is_as_good_as_a_plain_one(tmp_path, wrap):
    tests = (
        "def test_it(student):\n    mean = student.mean\n    assert mean((2,)) == student.mean((2,)) == 2\n"
    )
    code = f"import functools, numpy as np\nmean = ({wrap})(lambda numbers: np.mean(numbers))"
    with Worker(Job(course_with(tmp_path, tests), foreign=True)) as worker:
        assert attempt(worker, code).results[0].passed
