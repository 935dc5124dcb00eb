"""Only a statement that itself fails is left out, each is named, and no text stops the grader."""

import json

import pytest
from courses import MODEL, STATISTICS, answer, attempt, statistics_course, write
from gradebooks import Term
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.batch.scheduling import run_queued
from grader.course.stubs import stub_of
from grader.results.scores import score
from grader.submissions.compiling import Compiler
from grader.submissions.model import Answer, Source
from grader.submissions.program import Program
from grader.submissions.repair import repair
from grader.testing import loading
from grader.verdicts import Verdict
from grader.workers.jobs import Job
from grader.workers.pool import Worker
from grader.workers.workspace import grade_path

TOML = "solutions/stats/assignment.toml"
NEEDS_ONE = answer(spread="return one * (max(numbers) - min(numbers))")
NEXT_LINE = NEEDS_ONE.count("\n") + 1
BURN = """
import time
def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: pass
    return 1
"""


def started(folder, timeout, conftest=""):
    changes = {TOML: f"timeout = {timeout}\n{STATISTICS[TOML]}", "conftest.py": conftest}
    return Worker(Job(statistics_course(folder, changes), foreign=True, confined=True, stay_warm=True))


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    with started(tmp_path_factory.mktemp("course"), 10) as worker:
        yield worker


@pytest.fixture(scope="module")
def hasty(tmp_path_factory):
    with started(tmp_path_factory.mktemp("course"), 0.2) as worker:
        yield worker


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    """It gives up on text that is slow to compile after one trial."""
    conftest = "import grader.submissions.compiling as c\nc.ALL_TRIALS_SECONDS = c.TRIAL_SECONDS"
    with started(tmp_path_factory.mktemp("course"), 10, conftest) as worker:
        yield worker


def points(worker, found):
    return score(worker.job.assignment, "", found).score


def test_slow_statements_take_no_sound_one_with_them(hasty):
    code = NEEDS_ONE + "config = {}\n" + "while True: pass\n" * 3 + "config.update(a=1)\none = config['a']\n"
    found = attempt(hasty, code)
    assert (points(hasty, found), found.flags) == (10, ())
    assert [note.split(":")[0] for note in found.notes] == [
        f"stats.py, line {NEXT_LINE + n}" for n in (1, 2, 3)
    ]


def test_each_statement_has_the_whole_limit(hasty):
    found = attempt(hasty, NEEDS_ONE + BURN + "one = 1\n" + "one *= burn(0.1)\n" * 5)
    assert (points(hasty, found), found.notes) == (10, ())


@pytest.mark.slow
def test_past_the_budget_the_rest_is_named_and_the_student_flagged(hasty):
    code = "one = 1\n" + "while True: pass\n" * 500 + NEEDS_ONE
    found = attempt(hasty, code)
    # The import, the main block and the class come too late, but a plain function cannot hang.
    late = [n for n, line in enumerate(code.split("\n"), 1) if line.startswith(("from", "if", "class"))]
    assert (points(hasty, found), len(found.flags)) == (3, 1)
    assert found.notes[0].endswith("-502, {}, {}, {}.".format(*late))
    assert len(found.notes) <= loading.HURRY_AFTER + 2


def test_a_kill_from_outside_leaves_nothing_out(tmp_path):
    kill = "(open(p, 'w'), os.kill(os.getpid(), 15))"
    once = f"one = 1 if os.path.exists(p := {str(tmp_path / 'killed')!r}) else {kill}"
    with Worker(Job(statistics_course(tmp_path), foreign=True)) as worker:
        found = attempt(worker, f"{NEEDS_ONE}import os\n{once}")
        assert (points(worker, found), found.notes) == (10, ())


def test_every_failed_statement_is_named(worker):
    found = attempt(worker, NEEDS_ONE + "1 / 0\n" * 300 + "one = 1\n1 / 0\n")
    assert points(worker, found) == 10
    assert (
        f"lines {NEXT_LINE + len(found.notes) - 1}-{NEXT_LINE + 299}, {NEXT_LINE + 301}." in found.notes[-1]
    )


def test_only_a_stubs_raise_means_not_started(worker):
    head = "import numbers\nspread = numbers.Complex.__abs__(1)\n"
    found = attempt(worker, head + MODEL.replace("def spread", "def other"), question="spread")
    assert {result.verdict for result in found.results} == {Verdict.ERROR}
    assert "line 2: " in found.notes[0] and "NotImplementedError" in found.notes[0]

    stub = stub_of(worker.job.assignment).replace("def spread", "def other")
    found = attempt(worker, stub + "spread = mean([1])\n", question="spread")
    assert ({result.verdict for result in found.results}, len(found.notes)) == ({Verdict.NOT_STARTED}, 1)


BROKEN = [
    "def f(x):\n    return x + (1\n",
    "def f(x):\n    '''Words\nat = the_margin\n'''\n    return x x\n",
    "def f(x):\n    '''never closed\n",
    "def f(x)\n    pass\n# in C:\\\n",
    "@wraps(\n    f)\n# why\ndef f(:\n    pass\n",
    "class A:\n    def f(self:\n        pass\n",
    "x = [1,\nat := 2,\n3 4]\n",
    "x = {1: 2\n",
    "print 'hi'\n",
    "x = 'a\n",
    "for i in range(3)\n    pass\n",
    "Some words, and it's prose\n",
]
SOUND = [
    "seen.append(1)\n",
    "for i in [1]:\n    seen.append(i)\n",
    "if seen is None:\n    pass\nelse:\n    seen += [1]\n",
    "seen[len(seen):] = [\n1,\n]\n",
    "try:\n    seen.append(1)\nfinally:\n    pass\n",
    'seen.append(len("""\n"""))\n',
    "@seen.append\n# why\n@(lambda f:\n  1)\ndef g(): pass\n",
    "(seen.append)(1)\n",
    "seen.append(1)\n  stray = 1\n",
]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(BROKEN), st.sampled_from(SOUND)), min_size=1, max_size=3))
def test_a_syntax_error_takes_no_sound_statement_with_it(pairs):
    # An unclosed string and a later one with the same quotes cannot be told from one long string.
    pairs = [pair for n, pair in enumerate(pairs) if n == len(pairs) - 1 or "never closed" not in pair[0]]
    namespace = {"seen": []}
    program = Program(Answer.of("a.py", "".join(broken + sound for broken, sound in pairs)))
    for statement in program.statements:
        exec(statement.code, namespace)
    assert (namespace["seen"], "at" in namespace) == ([1] * len(pairs), False)
    assert len([note for note in program.notes if "syntax error" in note.text]) >= len(pairs)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.integers(0, len(MODEL)), st.text("()[]'\":\\@=x \t\n#", min_size=1, max_size=4))
def test_any_damage_is_repaired_and_lines_keep_their_numbers(position, junk):
    damaged, compiler = MODEL[:position] + junk + MODEL[position:], Compiler()
    lines, _, faults = repair(damaged, compiler)
    assert compiler.error_in("\n".join(lines)) is None
    assert len(lines) == damaged.count("\n") + 1
    assert bool(faults) == (compiler.error_in(damaged) is not None)


PIECES = [
    "%%time",
    "%%file ",
    "%%",
    "%",
    "!",
    "?",
    "\\",
    "\n",
    "\n",
    " ",
    "x",
    "=",
    "(",
    ")",
    "'",
    '"""',
    ">>> ",
]
PIECES += [
    "\0",
    "\f",
    "\x1c",
    "\ud800",
    "\t",
    "#",
    "def f",
    "class A",
    ":",
    "@",
    "/",
    ",",
    "a.py",
    "# %%\n",
    "cd ",
]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), st.sampled_from(["a.py", "a.ipynb"]))
def test_any_text_becomes_a_program(text, name):
    program = Program(Answer(name, (Source("first", text), Source("second", "one = 1"))))
    assert program.packed(()) and program.statements[-1].source.name == "second"
    assert all(str(note).encode() for note in (*program.notes, *program.shell_notes))
    assert all(name.encode() for name in program.files)


HOSTILE = {
    "a long file name": f"%%writefile {'a' * 300}.py\nx = 1",
    "a file where a folder is": "%%writefile data\nx",
    "a file outside": "%%writefile ../x.py\nx",
    "broken methods": "class A:\n" + " def a(:\n" * 45_000,
    "nested finally": "".join(f"{' ' * n}try: pass\n{' ' * n}finally:\n" for n in range(19)) + " " * 19 + "0",
    "many keywords": "f(" + "".join(f"a{n}=1," for n in range(50_000)) + ")",
    "a long sum": "1" + "+a" * 10_000,
    "nested cell magics": "%%time\n" * 1000,
    "a long request for help": "a" * 25_000 + " ?",
}


@pytest.mark.parametrize("name", HOSTILE)
def test_no_cell_stops_the_grader(request, tmp_path, name):
    # These two would only spend the whole budget again, as the broken methods do.
    worker = request.getfixturevalue("impatient" if name in ("nested finally", "many keywords") else "worker")
    cells = json.dumps({"cells": [{"cell_type": "code", "source": text} for text in (HOSTILE[name], MODEL)]})
    result = grade_path(worker, write(tmp_path, {"stats.ipynb": cells, "data/a.txt": ""}))
    assert (result.score, "cell 1, line" in result.evaluation.notes[0]) == (10, True)
    assert result.evaluation.flags or name != "many keywords"


@pytest.mark.parametrize(
    "head",
    [
        "import inspect, os\nos.chdir('/')\nclass A: 'é'\ndef f(): 'é'\n"
        "one = inspect.getsource(f).count('é') * inspect.getsource(A).count('é')",
        "one = open(__file__).read().count('\\xe9')  # é\noops(",
        "'é'\none = len(__doc__)",
        "from helper import é as one",
    ],
)
def test_code_finds_its_source_whatever_the_encoding(worker, tmp_path, head):
    files = {"stats.py": f"{head}\n{NEEDS_ONE}", "helper.py": "é = 1"}
    top = "# Søren\n# coding: cp1252\n"
    write(tmp_path, {name: (top + text).encode("cp1252") for name, text in files.items()})
    assert grade_path(worker, tmp_path).score == 10


def test_a_helpers_line_is_quoted_in_its_encoding(worker):
    helper = "# coding: cp1252\ndef spread(numbers):\n    return mål\n".encode("cp1252")
    found = attempt(worker, "from helper import spread", {"helper.py": helper}, question="spread")
    assert (found.results[0].place.source, found.results[0].place.code) == ("helper.py", "return mål")


def test_an_empty_file_and_an_untouched_stub_are_called_that_and_flagged(worker, tmp_path):
    term, stub = Term(tmp_path), stub_of(worker.job.assignment)
    term.run_queued = lambda queued: run_queued(worker, queued)
    begun = stub.replace('raise NotImplementedError("TODO: add")', "self.seen = []")
    term.batch({"ada.py": "", "bo.py": "# Soon\n\n", "cy.py": stub + "# Soon\n", "di.py": begun})
    grades = term.grades()
    for student, words in {"ada": "is empty", "bo": "is empty", "cy": "is the untouched stub"}.items():
        grade = grades[student]
        assert (grade.score, words in grade.evaluation.notes[0], words in grade.flags[0]) == (0, True, True)
    assert (grades["di"].flags, grades["di"].evaluation.notes) == ((), ())
