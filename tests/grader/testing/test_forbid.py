"""A question's `forbid`: what it catches, what it must leave alone, and what the author is told."""

import json
import sys
import types
from textwrap import dedent, indent

import nbformat
import pytest
from courses import attempt, results_in, run_grader, write
from msgspec.structs import replace

from grader.course.config import find_course
from grader.errors import GraderError
from grader.reports.feedback import question_feedback
from grader.results.gradebook.suite_version import SuiteVersion
from grader.results.scores import score
from grader.submissions.live import live_submission
from grader.testing.forbidding import check_forbidden_names
from grader.workers.grading import grade, prove_model_answer
from grader.workers.jobs import Job
from grader.workers.pool import Worker

FORBID = [
    *("sorted", "list.sort", "set", "numpy.sort", "numpy.ndarray.sort", "numpy.unique", "numpy.maximum"),
    *("numpy.polynomial", "heapq", "bisect", "collections.Counter.most_common", "ready.quick"),
    *("ready.Rows.ranked", "dict.fromkeys"),
]
READY = """
import functools

def quick(xs): return sorted(xs)
def smallest(xs): return sorted(xs)[0]
def logged(method): return functools.wraps(method)(lambda self: method(self))

class Rows(list):
    @logged
    def ranked(self): return sorted(self)
    @logged
    def best(self): return self.ranked()[-1:]
"""
MODEL = """\
import numpy as np


def is_ordered(xs):
    return xs == sorted(xs)


def by_hand(xs):
    rest = list(xs)
    return [rest.pop(rest.index(min(rest))) for _ in xs]


def ordered(xs):
    if len(xs) > 1 and xs == sorted(xs, reverse=True):
        return xs[::-1]
    # BEGIN SOLUTION
    return by_hand(xs)
    # END SOLUTION


def median(xs):
    # BEGIN SOLUTION
    return sorted(xs)[len(xs) // 2]
    # END SOLUTION


def centred(xs, scale):
    # BEGIN SOLUTION
    return [scale([x - median(xs)])[0] for x in xs]
    # END SOLUTION
"""
TESTS = """
import pytest
from grader import lend

@pytest.mark.question("order")
@pytest.mark.parametrize("xs", {lists})
def test_order(student, xs):
    assert list(student.ordered(xs)) == sorted(xs)

@pytest.mark.question("median")
def test_median(student):
    assert student.median([9, 1, 4]) == 4

@pytest.mark.question("centre")
def test_centre(student):
    lend(student, median=lambda xs: sorted(xs)[len(xs) // 2])
    assert student.centred([9, 1, 4], sorted) == [5, -3, 0]
"""
FULL = {"order": 1, "median": 1, "centre": 1}


def sorting_course(folder, forbid=FORBID):
    settings = f"""
        title = "Sorting"
        file = "sorting.py"
        files = ["ready.py"]
        [questions.order]
        points = 1
        forbid = {json.dumps(forbid)}
        [questions.median]
        points = 1
        [questions.centre]
        points = 1
        forbid = ["sorted"]
    """
    files = {
        "assignment.toml": settings,
        "README.md": "# Sorting",
        "sorting.py": MODEL,
        "ready.py": READY,
        "test_public.py": TESTS.format(lists=[[2, 3, 1]]),
        "test_hidden.py": TESTS.format(lists=[[], [3, 1, 2], [5, 8, 1, 9, 2, 7]]).replace(
            "test_", "test_hidden_"
        ),
    }
    write(folder, {f"solutions/sorting/{name}": text for name, text in files.items()})
    return find_course(write(folder, {"course.toml": 'title = "T"'})).assignment("sorting")


def answer(body, top=""):
    """The model answer with this body for `ordered`, and with `top` at the end of the file."""
    return MODEL.replace("    return by_hand(xs)", indent(dedent(body), "    ")) + f"\n{dedent(top)}\n"


def scores(result):
    return {name: marks.score for name, marks in result.questions.items()}


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    with Worker(Job(sorting_course(tmp_path_factory.mktemp("course")), stay_warm=True)) as worker:
        prove_model_answer(worker)
        yield worker


def graded(worker, code, **options):
    return score(worker.job.assignment, "", attempt(worker, code, **options))


# The entry of `forbid`, the body, and the rest of the file. `#!` marks the line to blame.
USES = [
    ("sorted", "return sorted(xs) #!", ""),
    ("sorted", "return s(xs) #!", "s = sorted"),
    ("sorted", "s = sorted #!\nreturn s(xs)", ""),
    ("sorted", "return next(map(sorted, [xs])) #!", ""),
    ("sorted", "return by_hand(max([xs], key=sorted)) #!", ""),
    ("sorted", "return helper(xs)", "def helper(xs, s=sorted):\n    return s(xs) #!"),
    ("sorted", "return s(xs) #!", "import functools\ns = functools.partial(sorted, reverse=False)"),
    ("sorted", "return S().go(xs)", "class S:\n    how = sorted\n    def go(s, xs): return s.how(xs) #!"),
    ("sorted", "return [*each(xs)]", "def each(xs):\n    yield from sorted(xs) #!"),
    ("sorted", "return by_hand(xs) if len(xs) < 5 else sorted(xs) #!", ""),
    ("sorted", "try: return sorted(xs) #!\nexcept BaseException: return by_hand(xs)", ""),
    ("sorted", "return by_hand(xs)", "ordered = sorted #!"),
    ("sorted", "return sorted(xs) #!", "def broken(:\n    pass"),
    ("sorted", f"if xs is None: {', '.join(f'xs.a{n}' for n in range(300))}\nreturn s(xs) #!", "s = sorted"),
    (
        "sorted",
        "with ThreadPoolExecutor() as pool:\n    return pool.submit(lambda: sorted(xs)).result() #!",
        "from concurrent.futures import ThreadPoolExecutor",
    ),
    ("sorted", "return HOW['up'](xs)", "HOW = {'up': sorted} #!"),
    ("sorted", "return [n for n in ALL if n in xs]", "DOWN = sorted(range(10))[::-1] #!\nALL = DOWN[::-1]"),
    ("list.sort", "xs.sort() #!\nreturn xs", ""),
    ("list.sort", "list.sort(xs) #!\nreturn xs", ""),
    ("list.sort", "rows = [xs]\nrows[0].sort() #!\nreturn xs", ""),
    ("list.sort", "xs = L(xs)\nxs.sort()\nreturn xs", "class L(list):\n    def sort(s): super().sort() #!"),
    ("set", "return by_hand(set(xs)) #!", ""),
    ("set", "assert isinstance(len(set(xs)), int) #!\nreturn by_hand(xs)", ""),
    ("numpy.sort", "return s(xs) #!", "from numpy import sort as s"),
    ("numpy.sort", "return sort(xs) #!", "from numpy import *\nfrom builtins import min"),
    ("numpy.sort", "from numpy import sort as s\nreturn s(xs) #!", ""),
    ("numpy.sort", "return (np\n    .sort( #!\n    xs))", ""),
    ("numpy.sort", "return by_hand(xs)", "from numpy import sort as ordered #!"),
    ("numpy.ndarray.sort", "a = np.array(xs)\na[:].sort() #!\nreturn a", ""),
    ("numpy.maximum", "import numpy\nreturn by_hand(numpy.maximum(xs, 0)) #!", ""),
    ("numpy.polynomial", "np.polynomial.legendre.leggauss(2) #!\nreturn by_hand(xs)", ""),
    ("heapq", "import heapq as h\nh.heapify(xs) #!\nreturn by_hand(xs)", ""),
    ("bisect", "ys = []\nfor x in xs: insort(ys, x) #!\nreturn ys", "from bisect import insort"),
    (
        "collections.Counter.most_common",
        "return [x for x, _ in Counter({x: -x for x in xs}).most_common()] #!",
        "from collections import Counter",
    ),
    ("dict.fromkeys", "return by_hand(dict.fromkeys(xs)) #!", ""),
    ("ready.Rows.ranked", "import ready\nreturn ready.Rows(xs).ranked() #!", ""),
    ("ready.quick", "import ready\nreturn ready.quick(xs) #!", ""),
]


def test_a_top_level_use_that_the_question_does_not_read_costs_nothing(worker):
    top = "expected = sorted([2, 1])\nif expected:\n    N = 0\n    print(sorted([]))"
    assert scores(graded(worker, answer("expected = by_hand(xs)\nreturn expected[N:]", top))) == FULL


@pytest.mark.parametrize(("entry", "body", "top"), USES, ids=[f"{b} {t}"[:70] for _, b, t in USES])
def test_a_use_fails_the_whole_question_and_no_other(worker, entry, body, top):
    code = answer(body, top)
    result = graded(worker, code)
    assert scores(result) == FULL | {"order": 0}
    line = code[: code.index("#!")].count("\n") + 1
    for failure in question_feedback(worker.job.assignment, result)[0].failures:
        assert f" {entry}," in failure.headline
        assert f"sorting.py, line {line})" in failure.headline


INNOCENT = [
    ("'sorted(xs)'  # xs.sort()\nreturn by_hand(xs)", "if __name__ == '__main__':\n    sorted([])"),
    ("return by_hand(xs)", "assert ordered([1, 3, 2]) == sorted([1, 3, 2])"),
    ("return sort(xs)", "def sort(xs): return by_hand(xs)"),
    ("return set(xs)", "def set(xs): return by_hand(xs)"),
    ("heapq = by_hand(xs)\nset = heapq\nreturn set", ""),
    ("return [S()][0].sort(xs) and S().sort(xs)", "class S:\n    def sort(self, xs): return by_hand(xs)"),
    ("return either(xs, False)", "def either(xs, quick): return sorted(xs) if quick else by_hand(xs)"),
    ("if xs is None: xs.sort()\nreturn by_hand(xs)", "import heapq\nfrom numpy import sort"),
    ("from numpy import sort\nreturn by_hand(xs)", ""),
    ("import statistics\nstatistics.median([1, 2])\nreturn by_hand(xs)", ""),
    ("np.random.default_rng().choice(3, 3, False, [0.98, 0.01, 0.01])\nreturn by_hand(xs)", ""),
    ("import ready\nready.smallest([1])\nreturn by_hand(xs)", ""),
    (
        "Rows(xs).best() if xs is not None else Rows(xs).ranked()\nreturn by_hand(xs)",
        "from ready import Rows",
    ),
    ("assert is_ordered(by_hand(xs))\nreturn by_hand(xs)", ""),
    ("assert not isinstance(xs, (set, dict)) and type(xs) is not set\nreturn by_hand(xs)", ""),
    ("def inner(ys: set[int]) -> set: return by_hand(ys)\nreturn inner(xs)", ""),
    ("match xs:\n    case set(): return None\nreturn by_hand(xs)", ""),
    ("np.polynomial.polyutils.__name__, np.polynomial.legendre.legx\nreturn by_hand(xs)", ""),
]


@pytest.mark.parametrize(("body", "top"), INNOCENT, ids=[f"{b} {t}"[:70] for b, t in INNOCENT])
def test_these_cost_nothing(worker, body, top):
    assert scores(graded(worker, answer(body, top))) == FULL


def test_given_code_stays_free_when_reformatted_but_not_when_copied(worker):
    tidied = MODEL.replace(
        "sorted(xs, reverse=True):", "sorted(\n        xs, reverse = True,\n    ):  # given"
    )
    assert scores(graded(worker, f"\n# My answer\n{tidied}")) == FULL
    copied = answer("mine(xs)\nreturn by_hand(xs)", "def mine(xs):\n    return xs == sorted(xs)")
    assert scores(graded(worker, copied))["order"] == 0


def test_a_module_of_the_students_is_their_code_whatever_its_name(worker):
    code = answer("return tools.go(xs)", "import tools")
    result = graded(worker, code, files={"tools.py": b"def go(xs):\n    return sorted(xs)\n"})
    assert {str(case.place) for case in result.evaluation.results if not case.passed} == {"tools.py, line 2"}
    own = b"def go(f, xs):\n    return f(xs)\n"
    code = answer("return bisect.go(by_hand, xs)", "import sys\nsys.modules.pop('bisect', 0)\nimport bisect")
    assert scores(graded(worker, code, files={"bisect.py": own})) == FULL


def test_a_helper_that_the_test_lends_is_free_whether_or_not_the_student_keeps_theirs(worker):
    wrong = MODEL.replace("[len(xs) // 2]", "[0]")
    assert scores(graded(worker, MODEL)) == FULL
    assert scores(graded(worker, wrong)) == FULL | {"median": 0}
    assert scores(graded(worker, MODEL.replace("x - median(xs)", "x - sorted(xs)[1]"))) == FULL | {
        "centre": 0
    }


def test_a_line_that_a_kept_helper_shares_with_the_answer_counts(worker):
    shared = MODEL.replace("sorted(xs)[len", "tidy(xs)[len") + "\ndef tidy(xs): return sorted(xs)"
    assert scores(graded(worker, shared)) == FULL
    assert (
        scores(graded(worker, shared.replace("x - median(xs)", "x - max(median(xs), tidy(xs)[1])")))["centre"]
        == 0
    )


def test_other_questions_are_not_traced(worker):
    code = MODEL.replace(
        "return sorted(xs)[", "assert not sys.gettrace() and not sys.getprofile()\n    return sorted(xs)["
    )
    assert scores(graded(worker, f"import sys\n{code}"))["median"] == 1


@pytest.mark.parametrize(("body", "points"), [("return by_hand(xs)", 1), ("xs.sort()\nreturn xs", 0)])
def test_a_notebooks_live_definitions(worker, monkeypatch, body, points):
    code, kernel = answer(body), types.ModuleType("__main__")
    monkeypatch.setitem(
        sys.modules["linecache"].cache, "<cell 1>", (0, None, code.splitlines(True), "<cell 1>")
    )
    exec(compile(code, "<cell 1>", "exec"), vars(kernel))
    result = grade(worker, live_submission(worker.job.assignment, vars(kernel), ""))
    assert scores(result) == FULL | {"order": points}


def test_a_batch_and_a_handout_agree(tmp_path):
    course, notebook = sorting_course(tmp_path / "course").course.root, nbformat.v4.new_notebook()
    notebook.cells = [
        nbformat.v4.new_code_cell(text) for text in (answer("return s(xs)"), "%time s = sorted")
    ]
    write(tmp_path, {"class/ada/sorting.py": MODEL, "class/bob/sorting.ipynb": nbformat.writes(notebook)})
    run_grader("batch", "sorting", tmp_path / "class", "--json", "all.json", cwd=course)
    assert {name: entry["score"] for name, entry in results_in(course / "all.json").items()} == {
        "ada": 3,
        "bob": 2,
    }
    run_grader("handout", tmp_path / "handout", cwd=course)
    shown = run_grader("grade", "sorting", "--submission", tmp_path / "class/bob", cwd=tmp_path / "handout")
    assert all(words in " ".join(shown.split()) for words in ("uses sorted", "cell 1, line 17", "2 / 3"))


IMPORTING = """
import unittest
from sorting import ordered

class OrderTest(unittest.TestCase):
    def test_three(self):
        self.assertEqual(ordered([3, 1, 2]), [1, 2, 3])
"""
RUNNING = """
def test_program(script):
    assert script("sorting.py", input="b a").stdout == "a b\\n"
"""
PROGRAM = "if __name__ == '__main__':\n    words = input().split()\n    print(*{})"


@pytest.mark.parametrize(
    ("tests", "right", "wrong"),
    [
        (IMPORTING, MODEL, answer("xs.sort()\nreturn xs")),
        (RUNNING, MODEL + PROGRAM.format("ordered(words)"), MODEL + PROGRAM.format("sorted(words)")),
    ],
    ids=["unittest", "script"],
)
def test_other_ways_to_reach_the_answer(tmp_path, tests, right, wrong):
    folder = sorting_course(tmp_path).folder
    settings = (
        'title = "T"\nfile = "sorting.py"\n[questions.order]\npoints = 1\nforbid = ["sorted", "list.sort"]'
    )
    write(
        folder,
        {"assignment.toml": settings, "sorting.py": right, "test_hidden.py": tests, "test_public.py": ""},
    )
    with Worker(Job(find_course(tmp_path).assignment("sorting"))) as worker:
        prove_model_answer(worker)
        assert [graded(worker, code).score for code in (right, wrong)] == [1, 0]


def test_the_model_answer_must_obey(tmp_path):
    with (
        Worker(Job(sorting_course(tmp_path, ["min"]))) as worker,
        pytest.raises(GraderError, match="uses min"),
    ):
        # `by_hand` is given, so only this line is at fault.
        write(worker.job.assignment.folder, {"sorting.py": answer("min([0])\nreturn by_hand(xs)")})
        prove_model_answer(worker)


def test_a_misspelt_name_stops_the_grading(tmp_path):
    with (
        Worker(Job(sorting_course(tmp_path, ["list.srot"]))) as worker,
        pytest.raises(GraderError, match="'sort'"),
    ):
        prove_model_answer(worker)


@pytest.mark.parametrize(
    "entry", ["sort", "np.sort", "numpy.srot", "sorted()", "", "math.pi", "ValueError", "sorting.median"]
)
def test_a_name_that_forbids_nothing_is_refused(tmp_path, entry):
    with pytest.raises(GraderError, match=r"questions\.order"):
        check_forbidden_names(sorting_course(tmp_path, [entry]))


def test_a_question_marked_by_hand_cannot_forbid(tmp_path):
    assignment = sorting_course(tmp_path)
    questions = {"essay": replace(assignment.questions["centre"], manual=True)}
    with pytest.raises(GraderError, match="by hand"):
        check_forbidden_names(replace(assignment, questions=questions))


def test_a_change_makes_results_stale(tmp_path):
    lists = (["min", "max"], ["min"], [], ["min"])
    assert len({SuiteVersion(sorting_course(tmp_path, names)).hash for names in lists}) == 3
