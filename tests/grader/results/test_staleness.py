"""What makes a result stale, and what does not."""

import shutil

import pytest
from courses import statistics_course, write
from gradebooks import ESSAY, HIDDEN, SETTINGS, Term

from grader.course.config import find_course
from grader.errors import GraderError
from grader.results.gradebook import suite_version
from grader.results.gradebook.suite_version import SuiteVersion, what_changed

OTHER = {"solutions/other/test_hidden.py": "import toolbox.unused\n", "toolbox/unused.py": ""}


@pytest.fixture
def term(tmp_path):
    made = Term(tmp_path)
    write(made.root, OTHER)
    return made


def change(term, edit):
    before = SuiteVersion(term.assignment)
    edit()
    after = SuiteVersion(term.assignment)
    return what_changed(before.parts, after.parts) if before.hash != after.hash else None


@pytest.mark.parametrize(
    "file",
    [
        *(
            f"solutions/stats/{name}"
            for name in ("test_hidden.py", "test_public.py", "mistakes.py", "stats.py")
        ),
        *("solutions/stats/conftest.py", "solutions/conftest.py", "conftest.py", "solutions/stats/cases.csv"),
        *("toolbox/__init__.py", "toolbox/given.py", "toolbox/oracle.py", "toolbox/table.csv"),
    ],
)
def test_these_files_count(term, file):
    assert change(term, lambda: term.append(file, "# edited")).endswith(f"{file.split('/')[-1]} changed")


@pytest.mark.parametrize(
    ("files", "edited"),
    [
        ({HIDDEN: "def test():\n    import helpers as h, more\n"}, "more.py"),
        (
            {HIDDEN: "if True: from toolbox import (  # (two)\n    oracle,\n    deep as d,\n)\n"},
            "toolbox/deep.py",
        ),
        ({HIDDEN: "from toolbox \\\n    import oracle, \\\n    deep\n"}, "toolbox/deep.py"),
        ({"toolbox/oracle.py": "def f():\n    from . import deep\n"}, "toolbox/deep.py"),
        ({HIDDEN: "import toolbox.a.b", "toolbox/a/b.py": "from ..deep import *"}, "toolbox/deep.py"),
        ({"toolbox/given.py": "import shared.maths"}, "shared/maths.py"),
        ({HIDDEN: "importlib.import_module('helpers')"}, "helpers.py"),
        ({HIDDEN: "importlib.import_module(f'toolbox.{name}')"}, "toolbox/deep.py"),
        ({HIDDEN: "gymnasium.register('A', 'toolbox.deep:Env')"}, "toolbox/deep.py"),
        ({"toolbox/__init__.py": "__getattr__ = lazy(__name__, {'.deep': ['f']})"}, "toolbox/deep.py"),
        ({"toolbox/__init__.py": "def __getattr__(n): return import_module(n, __name__)"}, "toolbox/deep.py"),
        ({"conftest.py": "pytest_plugins = ['fixtures']"}, "fixtures.py"),
        ({HIDDEN: "from solutions.other.other import f"}, "solutions/other/other.py"),
        ({HIDDEN: "np.loadtxt('data/cases.csv')"}, "data/cases.csv"),
        ({HIDDEN: "DATA = Path(__file__).parents[2] / 'data'"}, "data/deep/cases.csv"),
        ({HIDDEN: "open(f'{ROOT}/data/case{n}.csv')"}, "data/case1.csv"),
        ({HIDDEN: "open(HERE / '../other/cases.csv')"}, "solutions/other/cases.csv"),
    ],
)
def test_what_the_tests_reach_counts(term, files, edited):
    write(term.root, files | {edited: ""})
    assert change(term, lambda: term.append(edited, "# edited")) == f"{edited} changed"


@pytest.mark.parametrize(
    ("file", "old", "new", "counts"),
    [
        (SETTINGS, "file =", "timeout = 3\nfile =", True),
        (SETTINGS, "file =", "memory_mb = 99\nfile =", True),
        (SETTINGS, "questions.tally", "questions.count", True),
        ("course.toml", "seed = 9", "seed = 1", True),
        ("course.toml", '"toolbox.given"', '"toolbox"', True),
        (SETTINGS, "file =", "timeout = 10.0\nfile =", False),
        (SETTINGS, "points = 4", "points = 5", False),
        (SETTINGS, "Descriptive", "Plain", False),
        (SETTINGS, "Use len.", "Count.", False),
        (SETTINGS, "file =", "deadline = 2027-01-01T12:00:00Z\nlate.percent_per_day = 5\nfile =", False),
        (SETTINGS, "[questions.spread]", f"{ESSAY}[questions.spread]", False),
        ("course.toml", '"Statistics"', '"Data"\ntimezone = "UTC"', False),
        ("solutions/stats/README.md", "mean", "average", False),
        ("solutions/other/test_hidden.py", "import", "import os,", False),
        ("toolbox/unused.py", "", "x = 1", False),
    ],
)
def test_only_what_can_change_a_verdict_counts(term, file, old, new, counts):
    assert bool(change(term, lambda: term.edit(file, old, new))) == counts


def test_clutter_and_outputs_do_not_count(term):
    term.append(HIDDEN, "COLUMNS = ['report', 'other']\nopen(name)")
    names = ("solutions/stats/__pycache__/a.pyc", "solutions/stats/.a.swp", "assignments/stats/stats.py")
    outputs = ("report/index.html", "solutions/other/other.py")
    assert change(term, lambda: write(term.root, dict.fromkeys(names + outputs, "x"))) is None


def test_a_moved_course_keeps_its_hash(term, tmp_path):
    moved = find_course(shutil.copytree(term.root, tmp_path / "moved")).assignment("stats")
    assert SuiteVersion(moved).hash == SuiteVersion(term.assignment).hash


def test_depends_on_names_what_cannot_be_seen(term):
    term.edit(SETTINGS, "file =", "depends_on = ['corpus/*.txt']\nfile =")
    with pytest.raises(GraderError, match="matches no file"):
        SuiteVersion(term.assignment)
    write(term.root, {"corpus/a.txt": ""})
    assert change(term, lambda: term.append("corpus/b.txt", "more")) == "corpus/b.txt changed"


@pytest.mark.parametrize(("name", "counts"), [("PyTable", True), ("needed_too", True), ("for_docs", False)])
def test_the_versions_of_libraries_in_use_count(term, tmp_path, monkeypatch, name, counts):
    def install(library, version):
        needs = "Requires-Dist: Needed.Too>=1\nRequires-Dist: for-docs; extra == 'docs'\n"
        metadata = f"Name: {library}\nVersion: {version}\n{needs}"
        return write(tmp_path / "site", {f"{library}-0.dist-info/METADATA": metadata})

    for each in ("PyTable", "needed_too", "for_docs"):
        site = install(each, 1)
    monkeypatch.syspath_prepend(write(site, {"PyTable-0.dist-info/top_level.txt": "table\n"}))
    term.append("toolbox/oracle.py", "import table")
    found = change(term, lambda: install(name, 2))
    assert found == (f"the version of {name.lower()} changed" if counts else None)


def test_the_grader_s_own_code_counts(tmp_path, monkeypatch):
    assert all(any(suite_version.GRADER.glob(pattern)) for pattern in suite_version._VERDICT_CODE)
    assignment = statistics_course(tmp_path / "course")
    before = SuiteVersion(assignment)
    monkeypatch.setattr(suite_version, "GRADER", write(tmp_path / "grader", {"testing/runner.py": "# newer"}))
    assert what_changed(before.parts, SuiteVersion(assignment).parts) == "the grader changed"
