"""What `grader import` makes of notebooks, without running them."""

import ast
import json

import pytest
from courses import write
from hypothesis import given, settings
from hypothesis import strategies as st
from other_tools import answer, cell, configured, graded, hidden, marked, notebook, question, solved

from grader.authoring.build import student_files
from grader.authoring.lint import lint_assignment
from grader.course.cells import CodeCell, as_script, from_script
from grader.course.config import find_course
from grader.errors import GraderError
from grader.importing.assignment import import_notebook
from grader.importing.files import only_read
from grader.importing.otter import case_points
from grader.submissions.finding import by_name

SOLUTION, TEST = answer("a", solved("# x", "x = 1")), graded("q", 1, "assert x == 1")


@pytest.fixture
def imported(tmp_path):
    def run(*cells, files=(), name="lab.ipynb"):
        root = write(tmp_path / "course", {"course.toml": 'title = "T"', "solutions/.keep": ""})
        folder = write(tmp_path / "source", {name: json.dumps(notebook(*cells))} | dict(files))
        return import_notebook(find_course(root), folder / name)

    return run


def handed_out(result):
    cells = json.loads(student_files(result.assignment)[result.assignment.notebook])["cells"]
    return ["".join(each["source"]) for each in cells]


@pytest.mark.parametrize(
    ("total", "stated", "points"),
    [
        (None, [None, None], [0.5, 0.5]),
        (None, [0, None], [0, 1]),
        (None, [2, None], [2, 0]),
        (6, [2, None, None], [2, 2, 2]),
        (6, [1, 2], [1, 2]),
        ([1, None], [5, 5], [1, 0]),
        ({"each": 2}, [None, None], [2, 2]),
    ],
)
def test_otters_rules_for_points(total, stated, points):
    assert case_points(total, stated, "") == points


@pytest.mark.parametrize(
    ("master", "stub"),
    [
        ("a, b = 1, 2 # SOLUTION", "a, b = ..."),
        ("d['k'] = d['j'] == 3 #SOLUTION", "d['k'] = ..."),
        ("if True:\n    print(end='x') # SOLUTION", "if True:\n    ..."),
        ("f(\n    1, # SOLUTION NO PROMPT\n)", "f(\n)"),
        ("seed(1) # SEED\nx = 1 # IGNORE\ny", "y"),
        ("%%time\n# BEGIN SOLUTION\nx = 1\ny = 2 # END SOLUTION", "%%time\n..."),
        (
            'def f():\n    """ # BEGIN PROMPT\n    for ... in:\n    """; # END PROMPT',
            "def f():\n    for ... in:",
        ),
    ],
)
def test_otters_markers_leave_what_otter_leaves(imported, master, stub):
    assert handed_out(imported(*question("name: q", master, "1")))[1] == stub


def test_a_solution_cell_without_markers_is_cut_whole(imported):
    assert "41" not in handed_out(imported(answer("a", "%time x = 41"), TEST))[0]


def test_the_courses_own_delimiters_are_followed(imported):
    config = (
        'c.ClearHiddenTests.begin_test_delimeter = "PSST"\nc.ClearHiddenTests.end_test_delimeter = "DONE"'
    )
    test = graded("q", 1, "assert x\n# PSST\nassert x != 41\n# DONE")
    assert handed_out(imported(SOLUTION, test, files={"nbgrader_config.py": config}))[1] == "assert x"


def test_students_get_only_the_files_that_they_need(imported):
    files = ["a b.png", "data/1.csv", "kit.py", "table.txt", "key.png", "key.csv", "stray.txt", "draft.py"]
    contents = dict.fromkeys(files, "") | {"kit.py": "open('table.txt')", "draft.py": "x = 1 # SOLUTION"}
    result = imported(
        cell("markdown", "![](a%20b.png)"),
        answer("a", solved("import kit, draft", "x = open(f'data/{1}.csv')")),
        marked("why", "![](key.png)", "solution", kind="markdown"),
        graded("q", 1, "assert x\n" + hidden("open('key.csv')")),
        files=contents,
    )
    assert set(result.assignment.given_files()) == set(files[:4])
    assert {name for name in files if not (result.assignment.folder / name).exists()} == {"stray.txt"}
    assert all(any(name in remark for remark in result.remarks) for name in ("stray.txt", "draft.py"))


def test_a_signpost_to_hidden_tests_is_no_stray_marker(imported):
    test = graded("q", 1, "assert x\n# HIDDEN TESTS\n" + hidden("assert x != 41"))
    assert handed_out(imported(SOLUTION, test))[1] == "assert x"


def test_autotest_lines_give_no_free_points(imported):
    result = imported(SOLUTION, graded("q", 2, "### AUTOTEST x"))
    assert result.assignment.questions["q"].manual and "AUTOTEST" in result.remarks[0]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([cell("code", "x = 1")], "neither"),
        ([SOLUTION, TEST, TEST], "2 questions"),
        ([SOLUTION, graded("q", 1, "assert x ==")], "not Python"),
        ([answer("a", "### BEGIN SOLUTION\nx = 1"), TEST], "cell 1, line 1"),
        ([SOLUTION, cell("code", hidden("assert x")), TEST], "cell 2"),
        ([SOLUTION, graded("q", -1, "1")], "cell 2"),
        ([SOLUTION, TEST, cell("code", "# BEGIN SOLUTON\ny = 2")], "cell 3"),
        (question("name: q", "x = 1 # SOLUTION", "x")[:-1], "END QUESTION"),
        (question("points: 1", "x = 1 # SOLUTION", "x"), "name"),
        (question("name: q\npoints: 1", "x = 1 # SOLUTION", configured("points: 2", "x")), "more points"),
        (question("name: [", "x = 1 # SOLUTION", "x"), "YAML"),
        ([cell("markdown", "```\nBEGIN QUESTION\nname: q\n```")], "version 4"),
    ],
)
def test_a_faulty_notebook_is_refused_and_leaves_nothing(imported, tmp_path, cells, cause):
    with pytest.raises(GraderError, match=cause):
        imported(*cells)
    assert not list((tmp_path / "course").glob("*/lab"))


def test_a_second_import_replaces_nothing(imported):
    imported(SOLUTION, TEST)
    with pytest.raises(GraderError, match="exists"):
        imported(SOLUTION, TEST)


def test_a_notebook_may_have_any_name(imported):
    assignment = imported(SOLUTION, TEST, name="Lab 1-2.ipynb").assignment
    right = ["Lab 1-2 (1).ipynb", "Lab 1-2-3.ipynb", "Lab 1-2.ipynb"]
    assert assignment.name == "Lab_1-2"
    assert by_name(assignment, [*right, "Lab 1-21.ipynb", "Lab 1-3.ipynb", "Lab 1.ipynb"]) == right


LINES = [
    "x = 1",
    "%time y",
    "  !ls",
    "if x:",
    "    z = !ls",
    "",
    "# note",
    "'''",
    "%%bash",
    "f?",
    "(",
    "\t# a",
]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.lists(st.sampled_from(LINES)), st.sampled_from(["", "test"])), min_size=1))
def test_a_script_is_python_and_gives_back_its_cells(drawn):
    cells = [CodeCell(number, "\n".join(lines), role, "id") for number, (lines, role) in enumerate(drawn, 1)]
    ast.parse(script := as_script(cells))
    assert from_script(script) == cells


def test_missing_libraries_and_replaceable_data_are_listed(imported):
    setup = cell("code", "import os, kit, no_such_library\nrows = kit.load()")
    result = imported(setup, SOLUTION, graded("q", 1, "assert x == len(rows)"), files={"kit.py": ""})
    library, data = result.remarks
    assert "no_such_library" in library and "rows" in data


@pytest.mark.parametrize(
    ("code", "is_only_read"),
    [
        ("import pandas as pd\npd.read_csv('./a.csv', sep=';')", True),
        ("open('a.csv', 'rb')", True),
        ("open('a.csv')\nopen('a.csv', mode='a')", False),
        ("open('a.csv')\ncount_rows('a.csv')", False),
        ("store.load('a.csv')", False),
    ],
)
def test_a_file_that_the_student_may_need_is_not_kept_from_them(code, is_only_read):
    assert only_read(["a.csv"], [code]) == ["a.csv"] * is_only_read


@pytest.mark.parametrize(("old", "new"), [("0.125", "0.5"), ("abs(x - 1)", "abs(x - 2)")])
def test_a_correction_of_the_notebook_alone_is_a_fault(imported, old, new):
    test = graded("q", 1, "# Near?\n%time assert abs(x - 1) < CLOSE\n" + hidden("assert x"))
    assignment = imported(cell("code", "CLOSE = 0.125"), SOLUTION, test).assignment
    assert not list(lint_assignment(assignment))
    path = assignment.folder / "lab.ipynb"
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    public, hidden_file = lint_assignment(assignment)
    assert "test_public.py" in public and "test_hidden.py" in hidden_file
