"""Where the model answer is sometimes empty, what an answer keeps or returns does not loosen the check."""

import pytest
from courses import attempt, course_with_a_question_per_test

from grader.workers.jobs import Job
from grader.workers.pool import Worker

MODEL = """
def above(numbers, low): return [n for n in numbers if n > low]
def grid(): return [0.5, 1.5]
def sizes(): return [0, 1, 2]
def upto(n): return list(range(n))
def jump(state): return state + 1
def moves(state, time): return [1] if state < 3 else []

class Shelf:
    def __init__(self, numbers=(1, 2)): self.numbers = list(numbers)
    def above(self, low): return [n for n in self.numbers if n > low]
"""
TESTS = """
    import stats

    def test_lines():
        numbers = [1, 2]
        assert list(stats.above(numbers, 5)) == []
        assert all(n > 0 for n in stats.above(numbers, 0))

    def test_loop():
        rows = [[], [1, 2], [3]]
        for row in rows + rows:
            assert all(n > 0 for n in stats.above(row, 0))

    def test_object():
        stats.grid()
        shelf = stats.Shelf()
        for low in (5, 0):
            assert all(n > low for n in shelf.above(low))

    def test_objects():
        for numbers in ([], [1]):
            assert all(n > 0 for n in stats.Shelf(numbers).above(0))

    def test_arrays():
        for numbers in (np.zeros(9), np.ones(9), dict.fromkeys([0]), range(9)):
            assert all(n > 0 for n in stats.above(numbers, 0))

    def test_result():
        grid = stats.grid()
        for low in (5, 0):
            assert all(n > low for n in stats.above(grid, low))

    def test_result_alone():
        assert stats.above([], 0) == []
        assert all(n > 0 for n in stats.above(stats.grid(), 0))

    def test_sizes():
        for size in stats.sizes():
            assert all(n < size for n in stats.upto(size))

    def test_walk():
        state = time = 0
        while list(stats.moves(state, time)):
            state, time = stats.jump(state), time + 1
        assert state >= 3

    @pytest.fixture(scope="module")
    def shared_shelf(): return stats.Shelf()

    def test_fixture(shared_shelf):
        for low in (5, 0):
            assert all(n > low for n in shared_shelf.above(low))

    def test_fixture_again(shared_shelf): assert shared_shelf.above(1) == [2]
"""
KEEPS = "KEPT = []\ndef above(numbers, low):\n KEPT.append(numbers)\n return "
OTHER_GRID = "grid = lambda: (0.5, 1.5 + 1e-12)\n"
HOLLOW = [
    ("lines", KEEPS + "[]"),
    ("lines", "above = lambda numbers, low: iter([])"),
    ("loop", KEEPS + "[] if len(KEPT) > 3 else list(numbers)"),
    ("loop", "def above(numbers, low):\n numbers.append(9)\n return []"),
    ("object", "grid = lambda: iter([0.5])\nShelf.above = lambda self, low: []"),
    ("objects", "Shelf.above = lambda self, low: []"),
    ("arrays", KEEPS + "[] if len(KEPT) == 2 else [n for n in numbers if n]"),
    ("arrays", KEEPS + "[] if len(KEPT) == 4 else [n for n in numbers if n]"),
    ("result", OTHER_GRID + "above = lambda numbers, low: []"),
    ("result_alone", OTHER_GRID + "above = lambda numbers, low: []"),
    ("sizes", "sizes = lambda: [0.0, 1.0, 2.0]\nupto = lambda n: []"),
    ("fixture", "Shelf.above = lambda self, low: []"),
]
HONEST = [
    KEEPS + "[n for n in numbers if n > low]",
    OTHER_GRID + "sizes = lambda: [2, 0, 1]\njump = lambda state: state + 2",
    "upto = lambda n: iter(range(n))\nShelf.above = lambda s, low: [float(n) for n in s.numbers if n > low]",
]


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    assignment = course_with_a_question_per_test(tmp_path_factory.mktemp("course"), TESTS, MODEL)
    with Worker(Job(assignment, stay_warm=True)) as started:
        yield started


@pytest.mark.parametrize(("test", "change"), HOLLOW)
def test_an_empty_result_fails_where_the_model_answer_has_numbers(worker, test, change):
    [result] = attempt(worker, MODEL + change, question=test, diagnose=False).results
    assert not result.passed


@pytest.mark.parametrize("change", HONEST)
def test_right_answers_pass_in_any_order_and_on_paths_of_their_own(worker, change):
    found = attempt(worker, MODEL + change, diagnose=False)
    assert ([result.case.id for result in found.results if not result.passed], found.flags) == ([], ())
