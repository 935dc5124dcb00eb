"""A student's own helper is used if it passes its tests, and otherwise the test's. Each case runs once."""

import pytest
from courses import attempt, course_with, passes

from grader.authoring.verify import verify
from grader.workers.jobs import Job
from grader.workers.pool import Worker

REST = "\ndef die(): return 1\ndef luck(): return die()"
MODEL = f"def total(x): return sum(x)\ndef mean(x): return total(x) / 2{REST}"
TESTS = """
    def right_total(numbers):
        return sum(numbers)

    @pytest.mark.question("total")
    def test_total(student):
        assert np.sum(student.total([1, 2])) == 3

    def test_assigned(student):
        student.total = right_total
        assert student.mean([1, 3]) == 2

    def test_lent(student):
        start = 0
        lend(student, total=lambda numbers: sum(numbers, start))
        assert student.mean([1, 3]) == 2

    def test_watched(student):
        calls = []
        student.total = lambda numbers: calls.append(1) or sum(numbers)
        assert student.mean([1, 3]) == 2
        assert len(calls) < 2

    @pytest.mark.question("total")
    def test_die(student):
        assert 1 <= student.die() <= 6

    def test_loaded(student):
        student.die = lambda: 6
        assert student.luck() == 6
"""


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    assignment = course_with(
        tmp_path_factory.mktemp("course"), TESTS, model=MODEL, questions=("total", "mean")
    )
    with Worker(Job(assignment)) as started:
        yield started


@pytest.mark.parametrize(
    ("total", "mean", "failed"),
    [
        ("total(x): return 0", "total(x) / 2", {"total"}),
        ("total(x, start=0): return sum(x, start)", "total(x, start=0) / 2", set()),
        ("total(x): return [sum(x)]", "total(x)[0] / 2", {"watched"}),
        ("total(x): return sum(x)", "total(x) / 3", {"assigned", "lent", "watched"}),
        ("total(x): return sum(x)", "total(x) / 4 + total(x) / 4", {"watched"}),
        # Right only with its own, wrong helper: there is no second try.
        ("total(x): return 0", "2 if total(x) == 0 else 7", {"total", "assigned", "lent", "watched"}),
    ],
)
@pytest.mark.parametrize("question", [None, "mean"])
def test_whose_helper_is_used(worker, total, mean, failed, question):
    found = passes(worker, f"def {total}\ndef mean(x): return {mean}{REST}", question=question)
    assert {name for name, passed in found.items() if not passed} == failed - (
        {"total"} if question else set()
    )
    assert len(found) == (4 if question else 6)


def test_a_failed_case_is_not_run_again(worker):
    remembers = (
        "seen = []\ndef total(x): return 0\ndef mean(x):\n seen.append(x)\n return 2 * (len(seen) == 2)"
    )
    found = passes(worker, remembers + REST)
    assert [found[name] for name in ("assigned", "lent", "watched")] == [False, True, False]


def test_a_hidden_failure_does_not_change_the_public_tests(tmp_path):
    public = """
        @pytest.mark.question("total")
        def test_small(student):
            assert student.total([1]) == 1

        def test_own(student):
            lend(student, total=lambda x: sum(x))
            assert student.mean([1, 3]) == 2
    """
    assignment = course_with(tmp_path, TESTS, public, MODEL, ("total", "mean"))
    with Worker(Job(assignment)) as worker:
        found = passes(worker, f"def total(x): return x[0]\ndef mean(x): return total(x) / 2{REST}")
    assert (found["own"], found["lent"]) == (False, True)


def test_verify_finds_a_wrong_helper_that_only_weak_students_would_get(tmp_path):
    tests = TESTS.replace("sum(numbers, start)", "sum(numbers, start + 1)")
    assignment = course_with(tmp_path, tests, model=MODEL, questions=("total", "mean"))
    assert "test_lent" in verify(assignment, 1, False, False).faults[0]


def test_an_assignment_that_takes_chance_out_of_a_test_always_holds(tmp_path):
    tests = """
        @pytest.mark.question("total")
        def test_coin(student):
            assert student.coin() in (True, False)

        def test_heads(student):
            student.coin = lambda: True
            assert student.mean() == 1
    """
    code = "import random\ndef coin(): return random.random() < {}\ndef mean(): return int(coin())"
    assignment = course_with(tmp_path, tests, model=code.format(0.999), questions=("total", "mean"))
    with Worker(Job(assignment)) as worker:
        assert all(passes(worker, code.format(0.001)).values())


def test_a_once_function_that_the_student_calls_is_on_their_clock(tmp_path):
    tests = """
        @once
        def right_total(n):
            return sum(1 for _ in range(n))

        def test_it(student):
            student.total = right_total
            assert student.mean(10) == 5
    """
    with Worker(Job(course_with(tmp_path, tests, model=MODEL, settings="timeout = 0.3"))) as worker:
        [result] = attempt(worker, "def mean(n): return total(n**100)").results
    assert result.verdict == "timeout"


def test_a_patch_a_spy_and_a_ban_always_hold(tmp_path):
    tests = """
        SEEN = []

        def right_total(numbers): return sum(numbers)
        def spy(numbers): return SEEN.append(1) or sum(numbers)
        def banned(): raise AssertionError

        @pytest.mark.question("total")
        def test_helpers(student):
            assert np.sum(student.total([1])) == student.die() == 1

        def test_patched(student, monkeypatch):
            monkeypatch.setattr(student, "total", right_total)
            assert student.mean([1, 3]) == 2

        def test_spied(student):
            student.total = spy
            assert student.mean([1, 3]) == 2 and len(SEEN) < 2

        def test_banned(student):
            student.die = banned
            assert student.mean([1, 3]) == 2

        def test_afterwards(student):
            assert student.mean([1, 3]) == 2
    """
    with Worker(Job(course_with(tmp_path, tests, model=MODEL, questions=("total", "mean")))) as worker:
        assert all(passes(worker, MODEL).values())
        found = passes(worker, MODEL.replace("total(x) / 2", "(total(x) + total(x)) * die() / 4"))
    assert {name for name, passed in found.items() if not passed} == {"spied", "banned"}
