"""The slips that authors and students make in their first week, and what they are told."""

import subprocess
import sys

import nbformat
import pytest
from courses import MODEL, STATISTICS, answer, run_grader, statistics_course, write
from messages import mentions, naming
from nbclient import NotebookClient

from grader.authoring.build import build
from grader.authoring.handout import write_handout
from grader.authoring.lint import lint_assignment
from grader.authoring.verify import verify
from grader.course.mistakes import KnownMistakes
from grader.course.stubs import stub_of
from grader.errors import GraderError
from grader.reports.pages import feedback_fragment
from grader.workers.workspace import grade_one, is_untouched

HOME = "solutions/stats/"
TOML, HIDDEN, ANSWER = HOME + "assignment.toml", HOME + "test_hidden.py", HOME + "stats.py"
ESSAY = {
    TOML: STATISTICS[TOML] + "\n    [questions.essay]\n    points = 2\n    manual = true\n",
    ANSWER: MODEL + '\n\n# %% essay\n# BEGIN SOLUTION\n"""Outliers move it."""\n# END SOLUTION\n',
}


def edit(file, old, new):
    assert old in STATISTICS[file]
    return {file: STATISTICS[file].replace(old, new, 1)}


def built(folder, changes=None):
    assignment = statistics_course(folder, changes)
    build(assignment.course)
    return assignment


@pytest.mark.parametrize(
    ("changes", "facts"),
    [
        (edit(TOML, "points = 4", "point = 4"), ["[questions.mean]", "`point`", "points"]),
        (edit(TOML, "points = 3", 'points = "3"'), ["[questions.spread]", "`points`", "`float`"]),
        ({TOML: STATISTICS[TOML] + "timeout = 5"}, ["[questions.tally]", "`timeout`", "top"]),
        (edit("course.toml", "provided", "[late]\nprovided"), ["[late]", "`provided`", "top"]),
        (edit("course.toml", "toolbox.given", "toolbox/given.py"), ["course.toml", "provided", "module"]),
    ],
)
def test_a_wrong_setting_is_placed_and_explained(tmp_path, changes, facts):
    with pytest.raises(GraderError, match=naming(*facts)):
        statistics_course(tmp_path, changes)


@pytest.mark.parametrize(
    ("changes", "facts"),
    [
        ({HOME + "tests_hidden.py": STATISTICS[HIDDEN]}, ["tests_hidden.py", "`tests`"]),
        (edit(HIDDEN, "def test_single", "def check_single"), ["check_single", "`test`"]),
        (edit(HIDDEN, "def test_single", "def test_negative"), ["test_negative", "again"]),
        (edit(HIDDEN, "assert student.spread([2", "student.spread([2"), ["line 21", "`assert`"]),
        (edit(TOML, "points = 4", "points = 5"), ["README.md", "mean", 4, "assignment.toml", 5]),
        (edit(ANSWER, "from toolbox", "import yaml\nfrom toolbox"), ["pyyaml", "`requires`"]),
        (edit("toolbox/given.py", "def", "import scipy.linalg\ndef"), ["given.py", "scipy"]),
    ],
)
def test_slips_that_fail_no_test(tmp_path, changes, facts):
    [slip] = lint_assignment(statistics_course(tmp_path, changes))
    assert mentions(slip, *facts), slip


def test_what_only_looks_like_a_slip(tmp_path):
    raising = "def test_order(student):\n    with pytest.raises(TypeError):\n        student.Tally() < 1\n"
    changes = {
        "course.toml": STATISTICS["course.toml"] + 'requires = ["SymPy>=1"]',
        ANSWER: "import json, mpmath, numpy\n" + MODEL,
        HIDDEN: "import scipy\nfrom more import *\n" + raising,
        HOME + "more.py": STATISTICS[HIDDEN],
    }
    assert list(lint_assignment(statistics_course(tmp_path, changes))) == []


@pytest.mark.parametrize(
    ("changes", "first", "last"),
    [
        (edit("course.toml", '"toolbox.given"', ""), "No module named 'toolbox'", "`provided` names"),
        ({ANSWER: MODEL + "open('a.txt')", HOME + "a.txt": ""}, "FileNotFoundError", "`files` names"),
        (edit(HIDDEN, "40403", "1") | edit(TOML, "= 4", "= 5"), "fails test_hidden.py", "assignment.toml 5"),
    ],
)
def test_verify_gives_the_cause_once(tmp_path, changes, first, last):
    faults = verify(statistics_course(tmp_path, changes), 1, False, False).faults
    assert (len(faults), first in faults[0], last in faults[-1]) == (2, True, True), faults


def test_verify_points_out_a_mistake_that_only_raises(tmp_path):
    statistics_course(tmp_path, edit(HOME + "mistakes.py", "self.seen[-1]", "self.sen[-1]"))
    output = run_grader("verify", "--seeds", "1", "--mutants", cwd=tmp_path)
    assert mentions(output, "latest", "raises", "AttributeError")
    assert mentions(output, "5 of 5", "changes")


def test_a_method_without_its_class_gets_the_full_name(tmp_path):
    known = KnownMistakes(statistics_course(tmp_path, edit(HOME + "mistakes.py", "Tally.largest", "largest")))
    with pytest.raises(GraderError, match=r"'largest', which .* Tally\.largest|mean 'Tally\.largest'"):
        known.source(known.all[-1])


def test_markers_may_have_several_hashes(tmp_path):
    marked = MODEL.replace("# BEGIN", "### BEGIN").replace("# END", "### END")
    plain = stub_of(statistics_course(tmp_path / "a"))
    assert stub_of(statistics_course(tmp_path / "b", {ANSWER: marked})) == plain


@pytest.mark.parametrize("target", [".", "..", "solutions/stats", "solutions/new", "assignments", "toolbox"])
def test_a_handout_is_not_written_among_other_files(tmp_path, target):
    course = built(tmp_path / "course").course
    before = set(tmp_path.rglob("*"))
    with pytest.raises(GraderError, match="new folder"):
        write_handout(course, {"stats": {}}, (course.root / target).resolve())
    assert set(tmp_path.rglob("*")) == before


def test_a_handout_that_someone_solved_is_not_called_ready(tmp_path):
    course = statistics_course(tmp_path / "course").course
    out = write(tmp_path / "out", {"LICENSE": "", ".git/config": ""})
    write_handout(course, {"stats": {}}, out)
    write(out, {"assignments/stats/stats.py": MODEL, "assignments/stats/stats.ipynb": "{"})
    with pytest.raises(GraderError, match=naming("assignments/stats/stats.py", "solution")):
        write_handout(course, {"stats": {}}, out)


def test_an_assignment_is_not_taken_for_the_handouts_folder(tmp_path):
    statistics_course(tmp_path)
    assert "grader handout DIR stats" in run_grader("handout", "stats", cwd=tmp_path, status=1)


def test_build_names_what_a_removed_assignment_left(tmp_path):
    statistics_course(tmp_path, {"assignments/old/old.py": ""})
    assert "Kept assignments/old" in run_grader("build", cwd=tmp_path)


def test_a_notebook_with_a_data_file_and_a_written_answer_runs(tmp_path):
    reads = "from pathlib import Path\nDATA = Path(__file__).with_name('data.txt').read_text()\n"
    essay = ESSAY[ANSWER].removeprefix(MODEL)
    files = {TOML: 'files = ["data.txt"]\n' + ESSAY[TOML], ANSWER: reads + essay}
    assignment = built(tmp_path, files | {HOME + "data.txt": "seven"})
    assert is_untouched(assignment)
    notebook = nbformat.read(assignment.workspace / "stats.ipynb", as_version=4)
    assert notebook.cells[-1].source.endswith('# TODO: write your answer between the quotes.\nr"""\n\n"""')
    notebook.cells = [cell for cell in notebook.cells if "check(" not in cell.source]
    notebook.cells.append(nbformat.v4.new_code_cell("print(DATA)"))
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": assignment.workspace}}).execute()
    assert notebook.cells[-1].outputs[0].text == "seven\n"


def test_submit_tells_of_marks_by_hand_and_of_files_left_out(tmp_path):
    assignment = built(tmp_path, ESSAY)
    write(assignment.workspace, {"stats.py": ESSAY[ANSWER], "essay.md": "", "plots/a.png": ""})
    output = run_grader("submit", cwd=tmp_path)
    assert "- / 2" in output
    assert mentions(output, "upload", "essay.")
    assert mentions(output, "essay.md", "plots/...")
    assert "full marks" not in output
    assert "no hints" in run_grader("hint", "essay", cwd=tmp_path)


def test_a_batch_counts_those_who_await_marks(tmp_path):
    statistics_course(tmp_path / "course", ESSAY)
    download = write(tmp_path / "download", {"ada.py": MODEL})
    assert "Graded 0 of 1. Awaiting marks: 1." in run_grader(
        "batch", "stats", download, cwd=tmp_path / "course"
    )


def test_a_raise_left_below_the_answer_is_pointed_at(tmp_path):
    assignment = built(tmp_path)
    left = 'n = len(numbers)\nraise NotImplementedError("TODO: mean")\nreturn sum(numbers) / n'
    write(assignment.workspace, {"stats.py": answer(mean=left)})
    assert mentions(run_grader("grade", "stats", cwd=tmp_path), "`raise`", "stats.py", "line 10")
    assert "stops at stats.py, line 10" in feedback_fragment(assignment, grade_one(assignment, "mean"))


def test_make_wants_the_assignment_after_a(tmp_path):
    run_grader("init", ".", "--empty", cwd=tmp_path)
    write(tmp_path, {"assignments/stats/assignment.toml": ""})
    assert "make grade A=stats" in run_grader("grade", "stats", cwd=tmp_path, status=2, command=["make"])


def test_watch_follows_to_an_assignment_that_came_later(tmp_path):
    built(tmp_path)
    command = ["timeout", "60", sys.executable, "-m", "grader", "watch"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as watcher:
        try:
            scores = (line.strip() for line in watcher.stdout if line.startswith("Score"))
            assert next(scores) == "Score: 0 / 10"
            run_grader("new", "later", cwd=tmp_path)
            write(tmp_path, {"assignments/later/later.py": "def mean(x): return sum(x) / len(x)"})
            assert "Score: 2 / 2" in scores
        finally:
            watcher.terminate()


def test_a_grade_tells_of_a_model_answer_that_fails_too(tmp_path):
    hidden, right = f"{HOME}test_hidden.py", write(tmp_path / "ada", {"stats.py": MODEL})
    broken = "\n        @pytest.mark.question('mean')\n        def test_broken(student): assert False\n"
    for name, tests in {"sound": "", "broken": broken}.items():
        assignment = statistics_course(tmp_path / name, {hidden: STATISTICS[hidden] + tests})
        notes = grade_one(assignment, path=right).evaluation.notes
        assert any(mentions(note, "model answer", "verify") for note in notes) == bool(tests)
