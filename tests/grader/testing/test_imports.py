"""A test that imports the answer gets the student's, and a question that never reaches it stops the batch."""

import pytest
from courses import MODEL, answer, course_with, passes
from messages import naming

from grader.errors import GraderError
from grader.workers.grading import prove_model_answer
from grader.workers.jobs import Job
from grader.workers.pool import Worker

WAYS = """
    import importlib
    import stats
    import solutions.stats.stats as by_path
    from stats import mean, Tally, SCALE
    from stats import *

    def test_from(): assert mean([1, 3]) == 2
    def test_module(): assert stats.mean([1, 3]) == 2
    def test_by_path(): assert by_path.mean([1, 3]) == 2
    def test_by_name(): assert importlib.import_module("stats").mean([1, 3]) == 2
    def test_star(): assert spread([1, 3]) == 2
    def test_constant(): assert 2 * SCALE == 6 and SCALE == 3
    def test_passed_back(): assert stats.twice(mean) == 4

    def test_inside():
        from stats import mean
        assert mean([1, 3]) == 2

    def test_class():
        tally = Tally()
        assert isinstance(tally, Tally) and mean([tally.seen == []]) == 1

    @pytest.mark.parametrize("function", [mean], ids=["mean"])
    def test_parameter(function): assert function([1, 3]) == 2
"""
MORE = "\nSCALE = {}\ndef twice(f): return 2 * f([2])\n"


def test_no_import_gives_the_model_answer(tmp_path):
    assignment = course_with(tmp_path, WAYS)
    (assignment.folder / "stats.py").write_text(MODEL + MORE.format(3))
    (tmp_path / "stats.py").write_text("raise SystemExit('A stray copy ran beside the tests.')")
    with Worker(Job(assignment, foreign=True, confined=True)) as worker:
        prove_model_answer(worker)
        assert list(passes(worker, MODEL + MORE.format(3)).values()) == [True] * 10
        assert not any(passes(worker, answer(mean="return 0", spread="return 0") + MORE.format(4)).values())


MODEL_FILE_USED = naming("uses", "stats.py")


@pytest.mark.parametrize(
    ("tests", "message"),
    [
        ("def test_it(student): assert np.mean([1, 3]) == 2", "never reach"),
        (
            "import runpy\nmean = runpy.run_path(__file__.replace('test_hidden', 'stats'))['mean']\n"
            "def test_it(): assert mean([1, 3]) == 2",
            MODEL_FILE_USED,
        ),
        (
            "def test_it(student):\n student.mean([1])\n open(__file__.replace('test_hidden', 'stats'))",
            MODEL_FILE_USED,
        ),
        (
            "import subprocess\ndef test_it(student):\n student.mean([1])\n"
            " subprocess.run(['cat', 'stats.py'])",
            MODEL_FILE_USED,
        ),
        ("import stats\ndef test_it(student): assert student.mean([1]) == stats.mean([1])", "with itself"),
        (
            "from stats import mean\nRIGHT = mean([1])\ndef test_it(): assert mean([1]) == RIGHT",
            naming("mean", "fixture"),
        ),
        (
            "from stats import mean\nright = once(lambda: mean([1]))\ndef test_it(): assert right() == 1",
            "@once",
        ),
    ],
)
def test_tests_that_anyone_would_pass_stop_the_batch(tmp_path, tests, message):
    with Worker(Job(course_with(tmp_path, tests))) as worker, pytest.raises(GraderError, match=message):
        prove_model_answer(worker)


def test_a_question_may_reach_the_answer_through_a_shared_fixture(tmp_path):
    tests = """
        @pytest.fixture(scope="module")
        def value(student): return student.mean([1, 3])

        def test_first(value): assert value > 0

        @pytest.mark.question("second")
        def test_second(value): assert value == 2
    """
    with Worker(Job(course_with(tmp_path, tests, questions=("mean", "second")))) as worker:
        assert all(result.passed for result in prove_model_answer(worker).results)


def test_an_error_of_a_provided_class_arrives_though_the_tests_never_import_it(tmp_path):
    model = "from toolbox.given import Empty\ndef mean(numbers): raise Empty"
    tests = "def test_it(student):\n with pytest.raises(ValueError): student.mean([])"
    assignment = course_with(tmp_path, tests, model=model)
    (tmp_path / "toolbox/given.py").write_text("class Empty(ValueError): pass")
    with Worker(Job(assignment)) as worker:
        assert passes(worker, model) == {"it": True}
