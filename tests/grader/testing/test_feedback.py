"""What a failed public test tells the student."""

import pytest
from courses import attempt, statistics_course
from messages import mentions

from grader.reports.charts import Curves, Grid, chart
from grader.reports.feedback import Failure
from grader.reports.pages import feedback_page
from grader.results.scores import score
from grader.workers.jobs import Job
from grader.workers.pool import Worker

# The check, and what its feedback must hold. `same` returns its argument.
CHECKS = [
    ("assert same(2.5) == pytest.approx(3)", {"call": "same(x=2.5)", "expected": "3", "got": "2.5"}),
    ("assert 'a' == same('b')", {"expected": "'a'", "got": "'b'"}),
    ("assert same(0.5) < 0.1", {"expected": "< 0.1", "got": "0.5"}),
    ("assert same(None) == 1", {"notice": "`return` missing"}),
    ("assert same(1) == 2, 'one is not two'", {"message": "one is not two", "expected": "2"}),
    ("assert_allclose(same(np.ones((2, 1))), np.ones(2))", {"differs": "expected shape (2,), got (2, 1)"}),
    (
        "assert_allclose(same(np.eye(5)), np.diag([1, 1, 1, 2, 2]))",
        {"differs": ["2 of 25", "(5, 5)", "[3, 3]", "expected 2", "got 1.0"]},
    ),
    (
        "assert_allclose(same(np.arange(50.0) + 1e-5), np.arange(50.0))",
        {"differs": "at [0]: expected 0.0, got 1e-05"},
    ),
    (
        "assert same({(0, 1): 1.0, 2: 5.0}) == pytest.approx({(0, 1): 1.0, 2: 4.0})",
        {"differs": "at [2]: expected 4.0, got 5.0"},
    ),
    ("assert same([{'a': 1}]) == [{'a': 1, 'b': 2}]", {"differs": ["[0]", "'b'", "missing"]}),
    ("assert same('x' * 500 + 'y') == 'x' * 501", {"differs": "from character 500: expected 'x', got 'y'"}),
    ("assert np.allclose(same([1.0]), [2.0])", {"message": "False = allclose([1.0], [2.0])"}),
    ("assert same(None)[0] == 1", {"message": ["checked", "TypeError"]}),
    ("assert same('<script>') == 10**5000", {"expected": "<int>"}),
    ("assert_allclose(same(np.eye(2)), 1)", {"call": "x=np.array([[1.0, 0.0]", "differs": "one number"}),
    ("assert same([{0: 1.0}]) == [pytest.approx({0: 2.0})]", {"expected": "[{0: 2.0}]", "differs": "[0][0]"}),
    ("with pytest.raises(ValueError): same(1)", {"message": "DID NOT RAISE"}),
    ("assert_close(same(np.arange(9)), np.ones(9))", {"differs": "8 of 9"}),
    ("assert_close(same(None), 1)", {"expected": "1", "got": "None", "notice": "`return` missing"}),
    ("assert_close(same('3'), 3)", {"got": "'3'", "message": "a number"}),
    ("assert_close(same([]), 3)", {"expected": "3", "got": "[]", "message": "one number"}),
    ("assert_close(same([[1], [1]]), [1, 1])", {"differs": "expected shape (2,), got (2, 1)"}),
    ("assert_close(same([1.01, np.nan]), [1, 2], atol=0.1)", {"differs": "at [1]: expected 2.0, got nan"}),
    ("assert same(0.1 + 0.2) == 0.3", {"expected": "0.3", "got": "0.30000000000000004"}),
    ("assert same([1 / 3, 'a']) == [1, 'a']", {"got": "[0.33333333, 'a']"}),
    (
        "assert same({frozenset([2, 1]), frozenset([3])}) == {frozenset([1, 2]), frozenset([4])}",
        {"got": "{{1, 2}, {3}}", "differs": ["missing", "{4}", "not", "{3}"]},
    ),
    (
        "assert_close(same([[0, 1]] * 2), [[0, 1], [1, 1]])",
        {"notice": ["[0]", "[1]", "same list"]},
    ),
    ("assert_close(same([0, 1]), [0, -1])", {"notice": "opposite sign"}),
    ("assert same(lambda s: s + 1) == 1", {"call": "same(x=lambda s: s + 1)"}),
    ("assert same(same) == 1", {"call": "same(x=<your same>)"}),
    ("(a, b) = same(None)", {"notice": "`same` returned None"}),
    ("TestCase().assertEqual(same([1.5, 2.5]), [3, 5])", {"expected": "[3, 5]", "notice": "0.5 times"}),
    ("helper(same(1))", {"expected": "2"}),
]


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    tests = (
        "import numpy as np, pytest\nfrom numpy.testing import assert_allclose\n"
        "from grader import assert_close\nfrom unittest import TestCase\n"
        "def helper(x):\n    assert_allclose(x, 2)\n"
        "pytestmark = pytest.mark.question('mean')\n"
    )
    tests += "".join(
        f"def test_{n}(student):\n    same = student.same\n    {check}\n"
        for n, (check, _) in enumerate(CHECKS)
    )
    files = {"test_public.py": tests, "test_hidden.py": "", "mistakes.py": ""}
    files["assignment.toml"] = 'title = "T"\nfile = "stats.py"\n[questions.mean]\npoints = 1\n'
    assignment = statistics_course(
        tmp_path_factory.mktemp("course"), {f"solutions/stats/{n}": t for n, t in files.items()}
    )
    with Worker(Job(assignment)) as worker:
        return assignment, attempt(worker, "def same(x): return x")


@pytest.mark.parametrize("index", range(len(CHECKS)), ids=[check for check, _ in CHECKS])
def test_rows(graded, index):
    rows = dict(Failure(graded[1].results[index], 0).rows)
    check, wanted = CHECKS[index]
    assert rows["check"] == check
    for heading, told in wanted.items():
        assert mentions(rows[heading], *told) if isinstance(told, list) else told in rows[heading], rows


def test_the_first_and_last_calls_are_shown(tmp_path):
    test = "import pytest\n@pytest.mark.question('mean')\ndef test_it(student):\n"
    test += "    assert not [student.mean([n]) for n in range(10)]\n"
    with Worker(Job(statistics_course(tmp_path, {"solutions/stats/test_public.py": test}))) as worker:
        calls = attempt(worker, "mean = sum").results[0].detail.calls
    assert calls == ("mean([0])", "... 6 more ...", "mean([7])", "mean([8])", "mean([9])")


def test_tables_and_sequences_are_plotted_and_a_few_numbers_are_not(graded):
    kinds = [[type(picture) for picture in chart(result.detail.comparison)] for result in graded[1].results]
    assert kinds[5:8] == [[], [Grid] * 3, [Curves]]
    assert kinds[17] == [Curves]


def test_the_page_stands_alone_and_keeps_text_as_text(graded):
    page = feedback_page(graded[0], score(graded[0], "", graded[1]))
    assert page.count("<svg") == 5
    assert "&lt;script&gt;" in page
    assert not any(part in page for part in ("<script", "src=", "href="))
