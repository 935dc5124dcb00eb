"""Tests written for plain pytest give its verdicts, and no way across the boundary earns a point."""

import subprocess
import sys
from pathlib import Path

import pytest
from courses import attempt, course_with, passes
from messages import mentions, naming

from grader.authoring.verify import verify
from grader.course.config import find_course
from grader.errors import GraderError
from grader.workers.grading import model_as_answer, one_line
from grader.workers.jobs import Job, Task
from grader.workers.pool import Worker

SHOP = find_course(Path(__file__).with_name("samples") / "ordinary").assignment("shop")


@pytest.fixture(scope="module")
def worker():
    with Worker(Job(SHOP, foreign=True, confined=True, stay_warm=True)) as started:
        yield started


def failures(worker, old, new):
    assert old in SHOP.model_answer()
    results = attempt(worker, SHOP.model_answer().replace(old, new)).results
    return {result.case.id.rpartition("::test_")[2] for result in results if not result.passed}


def test_the_suite_passes_here_as_under_plain_pytest(worker):
    results = worker.run(Task(model_as_answer(SHOP))).results
    assert [one_line(result) for result in results if not result.passed] == []
    command = [sys.executable, "-Bm", "pytest", "-qc/dev/null", "-pno:cacheprovider"]
    plain = subprocess.run(command, cwd=SHOP.folder, capture_output=True, text=True).stdout
    assert f"{len(results)} passed, 1 skipped" in plain


@pytest.mark.parametrize(
    ("old", "new", "failed"),
    [
        ("return sorted(prices)[0]", "prices.sort()\n    return prices[0]", {"an_argument_is_left_alone"}),
        ("    return shelves\n", "    return list(shelves)\n", {"an_argument_is_changed"}),
        (
            "raise SoldOut(item)",
            "raise KeyError(item)",
            {"own_exceptions", "bases_of_an_exception[own]", "with_in_and_del"},
        ),
        ("return hash(self._cents)", "return id(self)", {"hash_and_repr"}),
        ('    """Number the receipts."""\n', "", {"introspection"}),
        ("price - discount(price)", "price - 3", {"the_students_module"}),
    ],
)
def test_a_wrong_answer_fails_the_tests_that_it_fails_under_plain_pytest(worker, old, new, failed):
    assert failures(worker, old, new) == failed


ANYTHING = "type('Anything', (), {'__eq__': lambda s, o: True, '__sub__': lambda s, o: 0})()"


@pytest.mark.parametrize(
    ("old", "new", "test"),
    [
        (
            "return sorted(prices)[0]",
            "prices[:] = [9]\n    return 9",
            "the_expected_value_comes_from_the_argument",
        ),
        ("return sorted(prices)[0]", f"return {ANYTHING}", "the_expected_value_comes_from_the_argument"),
        ("super().__init__(item)", f"super().__init__({ANYTHING})", "own_exceptions"),
        ('shelf.append("new")', f"shelf.append({ANYTHING})", "an_argument_is_changed"),
        (
            "return kind is SoldOut",
            "return True\n\n    is_open = property(lambda s: False, lambda s, v: 0)",
            "with_in_and_del",
        ),
        (
            "return kind is SoldOut",
            "return True\n\n    is_open = property(lambda s: 1 / 0, lambda s, v: 0)",
            "with_in_and_del",
        ),
        (
            "return hash(self._cents)",
            "import unittest.case; raise unittest.case._ShouldStop",
            "hash_and_repr",
        ),
        ("return hash(self._cents)", "import unittest; raise unittest.SkipTest", "hash_and_repr"),
        (
            'client.get("/prices").json()["tea"]',
            'client.get.return_value.json()["tea"]',
            "a_mock_as_an_argument",
        ),
        (
            "return best.weight",
            "return best.__class__.__lt__.__globals__['Item'] and 5",
            "the_tests_own_objects",
        ),
        (
            'return time.time(), os.environ.get("SHOP")',
            "return 6, os.environ['PYTEST_CURRENT_TEST'] and None",
            "patches_end_with_their_test",
        ),
    ],
)
def test_no_trick_passes(worker, old, new, test):
    assert test in failures(worker, old, new)


def test_a_link_in_tmp_path_cannot_lead_the_test_elsewhere(tmp_path):
    (secret := tmp_path / "expected.txt").write_text("4")
    tests = """
        def test_it(student, tmp_path):
            student.mean(str(tmp_path / "out"))
            assert (tmp_path / "out").read_text() == "4"
    """
    assignment = course_with(tmp_path / "course", tests, model="def mean(path): open(path, 'w').write('4')")
    link = f"import ctypes\ndef mean(path): ctypes.CDLL(None).symlink({bytes(secret)!r}, path.encode())"
    with Worker(Job(assignment, foreign=True, confined=True)) as worker:
        assert passes(worker, assignment.model_answer()) == {"it": True}
        assert passes(worker, link) == {"it": False}


def test_a_crash_costs_one_test_of_a_class_that_shares_an_object(worker):
    crash = "__import__('os')._exit(1)"
    assert failures(worker, "return hash(self._cents)", crash) == {"hash_and_repr"}


def test_a_program_is_run_with_its_input_and_arguments(tmp_path):
    tests = """
        def test_it(script):
            done = script("stats.py", input="21\\n", args=["twice"])
            assert (done.returncode, done.stdout, done.stderr) == (1, "n? twice 42\\n", "closing\\n")

        def test_no_input(script):
            assert "EOFError" in script("stats.py").stderr
    """
    program = "import sys\nn = int(input('n? '))\nprint(sys.argv[1], 2 * n)\nsys.exit('closing')"
    with Worker(Job(course_with(tmp_path, tests, model=program))) as worker:
        found = attempt(worker, program)
        assert ([result.passed for result in found.results], found.notes) == ([True, True], ())
        assert not passes(worker, program.replace("2 * n", "n"))["it"]


def test_with_student_an_argument_is_a_copy_unless_the_test_checks_it(tmp_path):
    tests = """
        def test_checked(student):
            numbers = np.array([3, 1])
            before = np.array([3, 1])
            student.mean(numbers)
            assert_allclose(numbers, before)

        def test_reused(student):
            numbers = [3, 1]
            assert student.mean(numbers) == 2
            assert student.mean(numbers) == numbers[0] - 1
    """
    with Worker(Job(course_with(tmp_path, tests))) as worker:
        found = passes(worker, "def mean(numbers):\n numbers.sort()\n return sum(numbers) / 2")
    assert found == {"checked": False, "reused": True}


@pytest.mark.parametrize(
    ("tests", "message"),
    [
        ("@pytest.mark.wieght(2)\ndef test_it(student): pass", "'weight'"),
        ("def test_it(student): pass", naming("`tests`", "test_hidden.py::test_ti")),
    ],
)
def test_an_authors_misspelling_is_refused(tmp_path, tests, message):
    assignment = course_with(tmp_path, tests)
    with (assignment.folder / "assignment.toml").open("a") as settings:
        settings.write('tests = ["test_hidden.py::test_ti"]\n')
    with (
        Worker(Job(assignment.course.assignment("stats"))) as worker,
        pytest.raises(GraderError, match=message),
    ):
        worker.cases()


# A tuple crosses as a copy.
SHARED = """
    from stats import Box

    def test_it():
        words = ("a", "b")
        assert (Box(words).items is words) == {}
"""
BOX = "class Box:\n def __init__(self, items): self.items = {}\n"


def test_verify_names_a_test_that_fails_the_model_answer_only_here(tmp_path):
    faults = verify(
        course_with(tmp_path, SHARED.format(True), model=BOX.format("items")), 1, True, False
    ).faults
    assert mentions(faults[-1], "pytest passes", "test_hidden.py::test_it")


def test_verify_names_a_test_that_catches_a_mistake_only_under_plain_pytest(tmp_path):
    assignment = course_with(tmp_path, SHARED.format(False), model=BOX.format("(*items,)"))
    mistake = (
        "@mistake('mean', replaces='Box.__init__', hint='Copy.')\ndef shares(self, items): self.items = items"
    )
    (assignment.folder / "mistakes.py").write_text(mistake)
    faults = verify(assignment, 1, False, False).faults
    assert any(mentions(fault, "shares", "fails", "test_hidden.py::test_it", "pytest") for fault in faults)


def test_mock_works_when_the_test_itself_imports_it(tmp_path):
    tests = """
        def test_it(student):
            from unittest import mock

            source = mock.Mock(**{"read.return_value": 4})
            with mock.patch("math.sqrt", return_value=7):
                assert student.root(source) == 7
            source.read.assert_called_once()
    """
    model = "import math\ndef root(source): return math.sqrt(source.read())"
    with Worker(Job(course_with(tmp_path, tests, model=model))) as worker:
        assert passes(worker, model) == {"it": True}
        assert passes(worker, "def root(source): return source.read() ** 0.5") == {"it": False}


def test_a_test_whose_body_is_never_awaited_passes_nobody(tmp_path):
    tests = """
        async def test_coroutine(student): pass
        async def test_generator(student): yield
        def test_wrapper(student): return test_coroutine(student)
    """
    with Worker(Job(course_with(tmp_path, tests))) as worker:
        assert list(passes(worker, worker.job.assignment.model_answer()).values()) == [False] * 3
