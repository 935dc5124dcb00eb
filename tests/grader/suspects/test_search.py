"""The search points at the line of a bug, says nothing where it is unsure, and changes no score."""

import json
import time
from textwrap import dedent

import pytest
from courses import answer, course_with, results_in, run_grader, statistics_course, write

from grader.course.config import find_course
from grader.submissions.model import Answer, Source
from grader.workers import pool
from grader.workers.jobs import Job, Task
from grader.workers.pool import Worker

MODEL = dedent("""
    import functools

    def returns(rewards, gamma):
        G, result = 0, []
        for r in reversed(rewards):
            G = r + gamma * G
            result.append(G)
        return result[::-1]

    def best_return(rewards, gamma):
        values = returns(rewards, gamma)
        return max(values)

    def grid(rows, columns):
        cells = [[0] * columns for _ in range(rows)]
        cells[0][0] = 1
        return cells

    @functools.cache
    def halvings(n):
        steps = 0
        while n > 1:
            n = n // 2
            steps += 1
        return steps

    def flat(items):
        found = []
        for item in items:
            if isinstance(item, list):
                found.extend(flat(item))
            else:
                found.append(item)
        return found

    def initials(name):
        if not name:
            raise ValueError("no name")
        letters = [word[0].upper() + "." for word in name.split()]
        ordered = sorted(letters, reverse=True)
        return "".join(ordered)

    class Base:
        def __init__(self, start):
            self.value = start

    class Average(Base):
        def __init__(self, alpha):
            super().__init__(0)
            self.alpha = alpha

        def add(self, x):
            error = x - self.value
            self.value += self.alpha * error
""")
PUBLIC = """
    @pytest.mark.parametrize(
        ("rewards", "gamma", "G"), [([1, 2, 8], 0.5, [4, 6, 8]), ([3, -4], 0.25, [2, -4]), ([7], 0.1, [7])]
    )
    def test_returns(student, rewards, gamma, G): assert student.returns(rewards, gamma) == G

    @pytest.mark.question("best")
    def test_best(student): assert student.best_return([1, 8, -4], 0.5) == 6

    @pytest.mark.question("grid")
    def test_grid_and_best(student): assert student.best_return([5], 1) != "a"

    @pytest.mark.question("grid")
    def test_grid(student): assert student.grid(2, 3) == [[1, 0, 0], [0, 0, 0]]

    @pytest.mark.question("halvings")
    def test_halvings(student): assert [student.halvings(n) for n in (1, 2, 9, 64)] == [0, 1, 3, 6]

    @pytest.mark.question("flat")
    @pytest.mark.parametrize(("items", "flat"), [([1, 2], [1, 2]), ([1, [2, [3]], 4], [1, 2, 3, 4])])
    def test_flat(student, items, flat): assert student.flat(items) == flat

    @pytest.mark.question("initials")
    def test_initials(student):
        assert student.initials("bo  Ada cy") == "C.B.A."
        with pytest.raises(ValueError): student.initials("")

    @pytest.mark.question("average")
    def test_average(student):
        average = student.Average(0.25)
        average.add(8)
        assert average.value == 2
        average.add(14)
        assert average.value == 5
"""
LETTERS = 'letters = [word[0].upper() + "." for word in name.split()]'
HIDDEN = """
    def test_long(student): assert student.returns([0] * 50 + [1], 1) == [1] * 51
"""


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    questions = ("mean", "best", "grid", "halvings", "flat", "initials", "average")
    assignment = course_with(tmp_path_factory.mktemp("c"), HIDDEN, PUBLIC, MODEL, questions, "timeout = 0.3")
    with Worker(Job(assignment, foreign=True, confined=True)) as worker:
        yield worker


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(pool, "SEARCH_SECONDS", 60)  # so that load on the machine decides nothing


def broken(*changes):
    code = MODEL
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert code.count(old) == 1
        code = code.replace(old, new)
    return code


def search(worker, work):
    work = Answer.of("stats.py", work) if isinstance(work, str) else work
    return worker.find_suspects(work, worker.run(Task(work)))


@pytest.mark.parametrize(
    ("question", "old", "new", "line"),
    [
        ("mean", "r + gamma * G", "r - gamma * G", "G = r - gamma * G"),
        ("mean", "r + gamma * G", "r + G", "G = r + G"),
        ("mean", "G, result = 0", "G, result = 1", "G, result = 1, []"),
        ("mean", "append(G)", "append(r)", "result.append(r)"),
        ("mean", "        result.append", "    result.append", "result.append(G)"),
        ("mean", "return result[::-1]", "result[::-1]", "result[::-1]"),
        ("mean", "gamma * G", "gama * G", "G = r + gama * G"),
        ("best", "max(values)", "min(values)", "return min(values)"),
        ("grid", "columns for _ in range(rows)]", "columns] * rows", "cells = [[0] * columns] * rows"),
        ("halvings", "n > 1", "n >= 1", "while n >= 1:"),
        ("halvings", "n = n // 2", "n // 2", "n // 2"),
        ("flat", "flat(item))", "flat(items))", "found.extend(flat(items))"),
        ("flat", "found.extend(flat(item))", "flat(item)", "flat(item)"),
        ("initials", "raise ", "return ", 'return ValueError("no name")'),
        ("initials", ", reverse=True", "", "ordered = sorted(letters)"),
        ("initials", "sorted(letters, ", "letters.sort(", "ordered = letters.sort(reverse=True)"),
        *(
            ("initials", old, new, LETTERS.replace(old, new))
            for old, new in [
                ("upper()", "upper"),
                ('"."', '". "'),
                (".split()", ""),
                ("split()", "split(' ')"),
            ]
        ),
        ("average", "self.alpha = ", "alpha = ", "alpha = alpha"),
        ("average", "self.value +=", "self.value =", "self.value = self.alpha * error"),
        ("average", "__init__(0)", "__init__(1)", "super().__init__(1)"),
    ],
)
def test_the_faulty_line_is_the_only_suspect(worker, question, old, new, line):
    code = broken(old, new)
    (suspect,) = search(worker, code)
    assert (suspect.question, suspect.place.code) == (question, line)
    assert code.split("\n")[suspect.place.line - 1].strip() == line


def test_each_of_two_bugs_is_found(worker):
    found = search(worker, broken("r + gamma", "r - gamma", "max(values)", "min(values)"))
    assert [(s.question, s.place.code) for s in found] == [
        ("mean", "G = r - gamma * G"),
        ("best", "return min(values)"),
    ]


def test_a_later_question_does_not_bend_a_function_that_is_still_wrong(worker):
    """With any other text, `best_return` suits the grid's test and still fails its own."""
    code = broken("= returns(rewards, gamma)", "= 'a'", "max(values)", "values", "[0][0] = 1", "[0][0] = 2")
    assert [s.place.code for s in search(worker, code)] == ["cells[0][0] = 2"]


def test_a_line_in_a_notebook_is_named_by_its_cell(worker):
    first, second = broken("n > 1", "n >= 1").split("@functools")
    cells = (
        Source("stats.ipynb, cell 1", first),
        Source("stats.ipynb, cell 2", f"%time 1\n@functools{second}"),
    )
    (suspect,) = search(worker, Answer("stats.ipynb", cells))
    assert (suspect.place.source, suspect.place.line) == ("stats.ipynb, cell 2", 5)


@pytest.mark.parametrize(
    "changes",
    [
        (),
        ("    G, result = 0, []", "    G, result, rewards = 0, [], rewards[:20]"),  # only a hidden test fails
        ("[[0] * columns for _ in range(rows)]", "[['a', 'b']]"),  # no small edit helps
        ("    cells[0][0] = 1\n    return cells", "    raise NotImplementedError('TODO')"),
    ],
)
def test_nothing_is_said_without_evidence(worker, changes):
    assert search(worker, broken(*changes)) == ()


def test_code_that_hangs_only_when_edited_costs_only_the_search(worker, monkeypatch):
    monkeypatch.setattr(pool, "SEARCH_SECONDS", 0.5)
    hangs = "import time, builtins\n    time.sleep(600 * hasattr(builtins, '__editing__'))\n    return []"
    start = time.monotonic()
    assert search(worker, broken("return cells", hangs)) == ()
    assert time.monotonic() - start < 100
    assert all(result.passed for result in worker.run(Task(Answer.of("stats.py", MODEL))).results)


@pytest.mark.parametrize(
    "lie",
    [
        "report = lambda: ([10**9], [(-1, [])], {0: 7})",
        "report = lambda: ([0], [(0, iter([]))], {0: {'x': [], 'class': 'int'}})",
        "has_overrun = lambda: __import__('os')._exit(0)",
    ],
)
def test_a_malformed_report_costs_only_the_search(worker, lie):
    lying = f"import builtins\n    getattr(builtins, '__editing__', grid).{lie}\n    return []"
    work = Answer.of("stats.py", broken("return cells", lying))
    before = worker.run(Task(work))
    assert {suspect.question for suspect in worker.find_suspects(work, before)} <= {"grid"}
    for evaluation in (before, worker.run(Task(work))):
        assert [r.case.question for r in evaluation.results if not r.passed] == ["grid"]


def test_a_handout_and_a_batch_list_suspects(tmp_path):
    assignment = statistics_course(tmp_path / "course")
    course, wrong = assignment.course.root, answer(spread="high = max(numbers)\nreturn high + min(numbers)")
    line = wrong.split("\n").index("    return high + min(numbers)") + 1
    expected = [{"question": "spread", "file": "stats.py", "line": line}]

    run_grader("handout", tmp_path / "handout", cwd=course)
    write(find_course(tmp_path / "handout").assignment("stats").workspace, {"stats.py": wrong})
    output = run_grader(
        "grade", "stats", "--json", "out.json", "--html", "out.html", cwd=tmp_path / "handout"
    )
    assert json.loads((tmp_path / "handout/out.json").read_text())["results"][0]["suspects"] == expected
    assert output.index("score") < output.index(f"line {line}")
    page = (tmp_path / "handout/out.html").read_text()
    assert f"line {line}" in page and "high - min" not in output + page

    write(tmp_path / "class", {"ada/stats.py": wrong, "bo/stats.py": answer()})
    run_grader("batch", "stats", tmp_path / "class", "-j1", "--suspects", "--json", "one.json", cwd=course)
    run_grader("batch", "stats", "--json", "two.json", cwd=course)
    first, stored = results_in(course / "one.json"), results_in(course / "two.json")
    assert first == stored
    assert {name: (r["score"], r["suspects"]) for name, r in first.items()} == {
        "ada": (7, expected),
        "bo": (10, []),
    }
