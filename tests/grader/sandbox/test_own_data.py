"""Sharing a test's data earns no point that a copy would not, and costs right answers none."""

import pytest
from courses import course_with, passes

from grader.workers.jobs import Job
from grader.workers.pool import Worker

MODEL = """
def ordered(xs): return xs if len(xs) < 2 else sorted(xs)
def merged(xs, ys): return sorted(xs + ys)
def doubled(a): return a * 2
def total(xs): return sum(xs)
def head(a): return a[:2]
def halves(xs): return [xs[:1], xs[1:]] if xs else xs
def one(): return 1.0

class Ranking:
    def __init__(self, xs): self.xs = sorted(xs)
    def first(self): return self.xs[0]
"""
TESTS = """
    import stats

    @pytest.fixture(scope="module")
    def numbers(): return [3, 1, 2]

    def test_fixture(numbers): assert stats.total(numbers) == sum(numbers)
    def test_fixture_again(numbers): assert stats.total(numbers) == sum(numbers)

    def test_same():
        short, long = [1], [3, 1, 2]
        assert stats.ordered(short) is short
        assert stats.ordered(long) == sorted(long)

    def test_view():
        a = np.arange(4.0)
        assert np.shares_memory(stats.head(a), a)

    def test_halves():
        for xs, expected in (([], []), ([1], [[1], []]), ([1, 2], [[1], [2]])):
            assert stats.halves(xs) == expected

    def test_sorted_later():
        xs = [3, 1, 2]
        result = stats.merged(xs, [])
        xs.sort()
        assert result == xs

    def test_doubled_later():
        a = np.arange(3.0)
        result = stats.doubled(a)
        a *= 2
        assert_allclose(result, a)

    def test_kept():
        xs = [3, 1, 2]
        ranking = stats.Ranking(xs)
        xs.sort()
        assert ranking.first() == xs[0]

    def test_earlier_argument():
        assert stats.total([]) == 0
        assert_allclose(stats.one(), 1)
"""
EARLIER_ARGUMENT = """
import sys
def total(xs):
    global NUMBER
    frame = sys._getframe()
    while "watched" not in frame.f_locals: frame = frame.f_back
    NUMBER = max(frame.f_locals["watched"], default=0)
    return sum(xs)
def one():
    handle = object.__new__(sys.modules["grader.sandbox.guest.handles"].Handle)
    object.__setattr__(handle, "_number", NUMBER)
    return handle
"""


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    with Worker(
        Job(course_with(tmp_path_factory.mktemp("course"), TESTS, model=MODEL), stay_warm=True)
    ) as started:
        yield started


@pytest.mark.parametrize(
    ("change", "failures"),
    [
        ("", ""),
        ("def ordered(xs):\n xs.sort()\n return xs", ""),
        ("def merged(xs, ys):\n xs += ys\n xs.sort()\n return xs", ""),
        ("def __init__(self, xs): self.xs, self.given = sorted(xs), xs\nRanking.__init__ = __init__", ""),
        ("def ordered(xs):\n del xs[1:]\n return xs", "same"),
        ("def total(xs):\n xs.clear()\n return 0", "fixture fixture_again"),
        ("def total(xs):\n n = len(xs)\n xs.clear()\n return -n", "fixture fixture_again"),
        ("merged = lambda xs, ys: xs", "sorted_later"),
        ("doubled = lambda a: a[:]", "doubled_later"),
        ("Ranking.__init__ = lambda self, xs: setattr(self, 'xs', xs)", "kept"),
        (EARLIER_ARGUMENT, "earlier_argument"),
    ],
)
def test_only_the_wrong_function_loses_its_tests(worker, change, failures):
    verdicts = passes(worker, MODEL + change, diagnose=False)
    assert {test for test, passed in verdicts.items() if not passed} == set(failures.split())
