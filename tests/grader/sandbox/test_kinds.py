"""A reply is held to the kind that the model answer gave: hollow ones fail, and honest variants pass."""

import pytest
from courses import attempt, course_with, course_with_a_question_per_test

from grader.authoring.handout import write_handout
from grader.course.config import find_course
from grader.workers.jobs import Job
from grader.workers.pool import Worker

MODEL = """
    import collections, dataclasses, types
    import numpy as np, sympy

    def number(): return 3.0
    def integers(): return np.array([1, 2])
    def pair(): return np.ones(2), [4.0]
    def table(): return {"a": 1.5}
    def large(): return np.ones(10**6)
    def evens(n): return list(range(2, n, 2))
    def expression(): return sympy.Symbol("x")
    def visit(f): f(2.0)
    def stream(): yield 1.0
    def gaps(): return np.ma.masked_less([1.0, -1.0, 2.0], 0)
    def score(): return 1, [2.0]
    def subset(): return [1]

    class Agent:
        def __init__(self): self.value = 1.0
        def learn(self): return 0.5
"""
TESTS = """
    import sympy

    def test_number(student): assert_allclose(student.number(), 3.0)
    def test_integers(student): assert np.allclose(student.integers(), [1, 2])
    def test_expression(student): assert student.expression().equals(sympy.Symbol("x"))
    def test_stream(student): assert all(x == 1 for x in student.stream())
    def test_gaps(student): assert_allclose(student.gaps(), [1, 0, 2])

    def test_pair(student):
        first, second = student.pair()
        assert_allclose(first, 1)
        assert all(x == 4 for x in second)

    def test_table(student):
        table = student.table()
        for key, value in table.items():
            assert_allclose(value, 1.5)
        if hasattr(type(table), "__missing__"):
            assert_allclose(table["a"], 1.5)

    def test_ignored(student): assert student.score()[0] == 1

    def test_large(student):
        student.large()
        assert_allclose(student.number(), 3.0)

    def test_evens(student):
        assert student.evens(1) == []
        assert all(n % 2 == 0 for n in student.evens(9))

    def test_visit(student):
        seen = []
        student.visit(seen.append)
        assert_allclose(seen[0], 2.0)

    def test_agent(student):
        agent = student.Agent()
        agent.learn()
        agent.learn()
        assert_allclose(agent.value, 1.0)

    @pytest.mark.may_be_empty
    def test_subset(student): assert set(student.subset()) <= {1, 2}
"""
FAKE = "type('Fake', (), {'equals': lambda self, other: True})()"
HOLLOW = [
    ("number", "number = lambda: []"),
    ("number", "number = lambda: [[], ()]"),
    ("number", "number = lambda: np.ma.masked_all(1)"),
    (
        "number",
        "number = dataclasses.make_dataclass('F', [], frozen=True, namespace={'__call__': lambda s: []})()",
    ),
    (
        "number",
        "number = lambda: type('E', (), {'__len__': lambda s: 0, '__getitem__': lambda s, i: [][i]})()",
    ),
    ("integers", "integers = lambda: np.empty((0, 1), int)"),
    ("integers", "integers = lambda: np.ma.masked_equal([1, 9], 9)"),
    ("pair", "pair = lambda: (np.ones(2), [])"),
    ("pair", "pair = lambda: iter([[], [4.0]])"),
    ("table", "table = lambda: {}"),
    ("table", "table = lambda: type('D', (dict,), {'__missing__': lambda self, key: []})()"),
    ("table", "table = lambda: {'a': []}"),
    ("table", "table = lambda: types.MappingProxyType({'a': []})"),
    ("table", "table = lambda: collections.defaultdict(list)"),
    ("table", "table = lambda: collections.defaultdict(lambda: [])"),
    ("large", "number = lambda: []"),
    ("evens", "evens = lambda n: []"),
    ("expression", f"expression = lambda: {FAKE}"),
    ("expression", "expression = lambda: collections.namedtuple('T', 'equals')(lambda x: True)"),
    ("visit", "visit = lambda f: f([])"),
    ("stream", "stream = lambda: iter([])"),
    ("stream", "stream = lambda: []"),
    ("gaps", "gaps = lambda: np.ma.masked_array([1.0, 7, 7], [0, 1, 1])"),
    ("agent", "Agent.__init__ = lambda self: setattr(self, 'value', [])"),
]
HONEST = """
number = __import__('functools').cache(lambda: 3)
integers = lambda: collections.namedtuple("Point", "x y")(1, 2)
pair = lambda: (part for part in ([1, 1], iter([4])))
table = lambda: collections.ChainMap({"a": 1.5})
stream = lambda: [1]
subset = lambda: []
score = lambda: (1, [])
Agent.learn = lambda self: self
"""


@pytest.fixture(scope="module", params=["clone", "batch", "handout"])
def worker(request, tmp_path_factory):
    assignment = course_with_a_question_per_test(tmp_path_factory.mktemp("course"), TESTS, MODEL)
    if request.param == "handout":
        folder = tmp_path_factory.mktemp("handout")
        with Worker(Job(assignment)) as recorder:
            write_handout(assignment.course, {"stats": recorder.record_for_handout()}, folder)
        assignment = find_course(folder).assignment("stats")
    is_batch = request.param == "batch"
    with Worker(Job(assignment, foreign=is_batch, confined=is_batch, stay_warm=True)) as started:
        yield started


def code_with(change):
    return "\n".join(line.removeprefix("    ") for line in MODEL.split("\n")) + change


def test_a_hollow_reply_fails_and_is_flagged(worker):
    for test, change in HOLLOW[:: 1 if worker.job.confined else 5]:
        found = attempt(worker, code_with(change), question=test)
        [result] = found.results
        assert (result.verdict, result.kind[:3], bool(found.flags)) == ("wrong", "it ", True), change


def test_honest_variants_pass(worker):
    found = attempt(worker, code_with(HONEST))
    assert ([result.case.id for result in found.results if not result.passed], found.flags) == ([], ())


def test_a_test_that_fails_by_itself_says_why_and_flags_nothing(tmp_path):
    with Worker(Job(course_with(tmp_path, "def test_it(student): assert student.mean([1]) == 1"))) as worker:
        found = attempt(worker, "mean = lambda numbers: []")
    assert (found.results[0].detail.comparison.actual, found.flags) == ("[]", ())
