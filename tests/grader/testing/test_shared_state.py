"""Shared values, warnings, logs and exits give plain pytest's verdicts, and none of them earns a point."""

import linecache
import subprocess
import sys
from pathlib import Path

import pytest
from courses import attempt, course_with, passes, write

from grader.course.config import find_course
from grader.sandbox.boundary import notices
from grader.workers.grading import model_as_answer, one_line
from grader.workers.jobs import Job, Task
from grader.workers.pool import Worker

CLUB = find_course(Path(__file__).with_name("samples") / "ordinary").assignment("club")


@pytest.fixture(scope="module")
def worker():
    with Worker(Job(CLUB, foreign=True, confined=True, stay_warm=True)) as started:
        yield started


def failures(worker, *changes):
    code = CLUB.model_answer()
    for old, new in changes:
        assert old in code
        code = code.replace(old, new)
    return {
        r.case.id.rpartition("::test_")[2]
        for r in attempt(worker, code, diagnose=False).results
        if not r.passed
    }


def test_the_suite_passes_here_as_under_plain_pytest(worker):
    results = worker.run(Task(model_as_answer(CLUB))).results
    assert [one_line(result) for result in results if not result.passed] == []
    command = [sys.executable, "-Bm", "pytest", "-qc/dev/null", "-pno:cacheprovider"]
    plain = subprocess.run(command, cwd=CLUB.folder, capture_output=True, text=True).stdout
    assert f"{len(results)} passed" in plain


# Each fault, with the tests that it fails under plain pytest. None of them hides another.
FAULTS = {
    ("tags=None", "tags=[]"): {"two_results_are_two_lists"},
    ("self.members.copy()", "self.members"): {"the_roll_is_a_copy"},
    ("self.scores.sort()", "self.scores = sorted(self.scores)"): {"a_held_attribute_follows"},
    ("scores[:3].copy()", "scores[:3]"): {"the_podium_is_no_view"},
    ("FEES.values()", "list(FEES.values())"): {"the_patch_is_undone"},
    (".info(", ".error("): {"caplog", "no_logs"},
    ('Lapsed("no such fee any more")', '"no such fee any more"'): {"warns", "a_warning_as_an_error"},
    ("    return FEES[kind]", "    warnings.warn('')\n    return FEES[kind]"): {"no_warning"},
    ("sys.exit(2)", "sys.exit(1)"): {"exit"},
    ("(frozen=True)", ""): {"records"},
    ("Group(abc.ABC)", "Group"): {"classes"},
}


def test_wrong_answers_fail_the_tests_that_they_fail_under_plain_pytest(worker):
    assert failures(worker, *FAULTS) == set().union(*FAULTS.values())


def test_a_list_that_all_objects_share_is_caught(worker):
    shared = "        self.members = []\n", "\n    members = []\n"
    assert "clubs_have_their_own_members" in failures(worker, shared)


def test_right_answers_may_keep_what_the_model_answer_copies(worker):
    assert failures(worker, ("list(scores)", "scores")) == set()


ANYTHING = "type('Anything', (), {'__eq__': lambda s, o: True, '__sub__': lambda s, o: 0})()"
SORT = "self.scores.sort()"


@pytest.mark.parametrize(
    ("changes", "test"),
    [
        ([("list(scores)", "scores"), (SORT, "self.scores[:] = [7]")], "a_held_attribute_follows"),
        ([("list(scores)", "scores"), (SORT, "self.scores.clear()")], "a_held_attribute_follows"),
        ([(SORT, f"self.scores[:] = [{ANYTHING}] * 3")], "a_held_attribute_follows"),
        ([("    return 0\n", "    sys.exit(0)\n")], "no_exit"),
        ([("    return 0\n", "    raise StopIteration\n")], "no_exit"),
        ([("sys.exit(2)", f"sys.exit({ANYTHING})")], "exit"),
        (
            [('.info("%s joins", member.name)', f".info('', extra=dict(getMessage=lambda: {ANYTHING}))")],
            "caplog",
        ),
        ([('Lapsed("no such fee any more")', f"Lapsed({ANYTHING})")], "warns"),
    ],
)
def test_no_trick_passes(worker, changes, test):
    assert test in failures(worker, *changes)


def test_a_warning_cannot_name_a_file_for_the_tests_process_to_read():
    with pytest.warns(UserWarning, match="late") as seen:
        notices.issue(((UserWarning, ("late",), "late", None), 1))
    assert linecache.getline(seen[0].filename, 1) == ""


def test_with_student_results_are_copies_unless_the_test_relies_on_sharing(tmp_path):
    tests = """
        def test_copies(student):
            before = student.seen()
            student.add(1)
            assert len(student.seen()) == len(before) + 1

        def test_identity(student):
            assert student.seen() is student.seen()

        def test_append(student):
            student.SEEN.append(7)
            assert student.seen()[-1] == 7

        @pytest.mark.parametrize("expected", [True])
        def test_truth(student, expected):
            xs, before = [1], student.seen()
            assert student.has_any(xs) is expected
            assert student.has_any(xs) is (len(before) > 0)
            student.add(1)
            assert len(student.seen()) == len(before) + 1

        def test_arguments_stay_copies(student):
            xs = [1]
            student.SEEN.append(7)
            assert student.has_any(xs) and student.has_any(xs)

        def test_new(student):
            ys = [1]
            assert student.copied(ys) is not ys
    """
    model = "SEEN = [0]\ndef seen(): return SEEN\ndef add(x): SEEN.append(x)\n"
    model += "def has_any(xs): return bool(xs)\ndef copied(xs): return xs[:]\n"
    other = model + "def has_any(xs): return bool(xs and xs.pop())\ndef copied(xs): return xs"
    with Worker(Job(course_with(tmp_path, tests, model=model))) as worker:
        assert list(passes(worker, model).values()) == [True] * 6
        assert [test for test, passed in passes(worker, other).items() if not passed] == ["new"]


def test_a_value_that_the_test_has_seen_may_become_circular(tmp_path):
    tests = """
        from stats import close, ring

        def test_it():
            seen = ring()
            assert (close(), seen[0]) == (2, 1)
    """
    model = "RING = [1]\ndef ring(): return RING\ndef close():\n RING.append(RING)\n return len(RING)"
    with Worker(Job(course_with(tmp_path, tests, model=model))) as worker:
        assert passes(worker, model) == {"it": True}


def test_past_the_allowance_a_value_is_shared_again_when_it_crosses(tmp_path):
    tests = """
        import stats

        def test_it():
            first = stats.ROWS
            for number in range(30):
                stats.add(number)
            stats.ROWS.append(-1)
            assert len(first) < len(stats.ROWS) == stats.count() == 20_031
    """
    model = "ROWS = [0] * 20_000\ndef add(x): ROWS.append(x)\ndef count(): return len(ROWS)"
    with Worker(Job(course_with(tmp_path, tests, model=model))) as worker:
        assert passes(worker, model) == {"it": True}


def test_the_watchdog_does_not_call_a_tests_mocks(tmp_path):
    tests = """
        from unittest import mock
        from stats import wait

        def test_it():
            with mock.patch("builtins.open") as opened, mock.patch("time.sleep") as slept:
                wait()
            assert not opened.called and not slept.called
    """
    model = "import threading\ndef wait(): threading.Event().wait(0.3)"
    with Worker(Job(course_with(tmp_path, tests, model=model))) as worker:
        assert passes(worker, model) == {"it": True}


def test_a_package_that_is_first_imported_inside_a_test(tmp_path):
    model = "# BEGIN SOLUTION\ndef greet(): return 'hello'\n# END SOLUTION\n"
    tests = "".join(
        f"def test_{name}():\n from club import greet\n assert greet() == 'hello'\n" for name in "ab"
    )
    files = {
        "assignment.toml": 'title = "T"\nfile = "club/members.py"\n[questions.q]\npoints = 1',
        "club/__init__.py": "from club.members import greet",
        "club/members.py": model,
        "test_hidden.py": tests,
    }
    write(tmp_path / "solutions/club", files)
    assignment = find_course(write(tmp_path, {"course.toml": 'title = "T"'})).assignment("club")
    with Worker(Job(assignment)) as worker:
        assert passes(worker, model) == {"a": True, "b": True}
        assert passes(worker, model.replace("hello", "bye")) == {"a": False, "b": False}
