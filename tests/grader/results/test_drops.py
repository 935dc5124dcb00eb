"""A dropped test stays the same test when the tests are edited, or else is flagged."""

import itertools
import types

import pytest
from courses import MODEL, write
from gradebooks import HIDDEN, Term, recorded
from msgspec.structs import replace

from grader.batch.scheduling import Outcome
from grader.testing.case_digests import case_digests
from grader.verdicts import Case, CaseResult, Verdict

BODY = "def test_rows(row): assert row"
ROWS = [[1], [2], [3]]


def collected(source, rows):
    """The cases of the source's functions, under positional ids."""
    exec(source, namespace := {})
    items = [
        types.SimpleNamespace(
            function=function,
            nodeid=f"test_hidden.py::{name}[row{n}]",
            callspec=types.SimpleNamespace(params={"row": row}),
        )
        for name, function in namespace.items()
        if name.startswith("test")
        for n, row in enumerate(rows)
    ]
    pairs = zip(items, case_digests(items), strict=True)
    return [Case(item.nodeid, "mean", True, "Rows", 1, *digests) for item, digests in pairs]


class Suite(Term):
    def becomes(self, source=BODY, rows=ROWS):
        results = (
            *recorded()[MODEL].results,
            *(CaseResult(c, Verdict.WRONG) for c in collected(source, rows)),
        )
        self.run_queued = lambda queued: Outcome(
            queued.submission, [replace(recorded()[MODEL], results=results)]
        )
        self.append(HIDDEN, "# edited")
        return self.batch({"ada.py": MODEL})

    def state(self):
        grade = self.grades()["ada"]
        return [result.case.id.split("::")[1] for result in grade.dropped], len(grade.flags)


@pytest.fixture
def suite(tmp_path):
    made = Suite(tmp_path)
    made.becomes()
    return made


def test_a_drop_follows_its_parameters_in_any_order(suite):
    suite.run("drop 'test_rows[row1]' --reason unfair")
    for rows in itertools.permutations([[0], [2], [3]]):
        name = f"test_rows[row{rows.index([2])}]"
        assert f"{name}: unfair" in suite.becomes(f"\n\n{BODY}  # moved", rows)
        assert suite.state() == ([name], 0)


@pytest.mark.parametrize(
    ("source", "rows", "dropped"),
    [
        (BODY, [[1], [3]], []),
        (BODY, [[1], [2], [2]], []),
        ("def test_other(row): assert not row", ROWS, []),
        ("def test_rows(row): assert not row", ROWS, ["test_rows[row1]"]),
        (BODY.replace("rows", "lines"), ROWS, ["test_lines[row1]"]),
        (f"def test_rows(row): pass\n{BODY.replace('rows', 'rows_2')}", ROWS, ["test_rows_2[row1]"]),
    ],
)
def test_a_drop_that_is_in_doubt_is_flagged_until_it_is_undone(suite, source, rows, dropped):
    suite.run("drop 'test_rows[row1]' --reason unfair")
    assert suite.becomes(source, rows).count("undo") == 1
    assert suite.state() == (dropped, 1)
    suite.run(f"drop '{dropped[0] if dropped else 'test_rows[row1]'}' --undo --reason over")
    assert suite.state() == ([], 0)


@pytest.mark.parametrize(
    ("source", "rows"),
    [
        ("TABLE = [{}, 7]\ndef test_rows(row): assert TABLE[row]", [0, 1]),
        ("TABLE = [{}, 7]\ndef at(i): return TABLE[i]\ndef test_rows(row): assert at(row)", [0, 1]),
        (
            "import pytest\n@pytest.fixture\ndef xs(): return [{}, 7]\ndef test_rows(xs, row): xs[row]",
            [0, 1],
        ),
        ("def test_rows(row): assert row  # {}", [(n for n in ()), (n for n in ())]),
    ],
)
def test_a_case_that_its_parameters_do_not_tell_is_flagged_until_it_is_dropped_again(suite, source, rows):
    suite.becomes(source.format(5), rows)
    suite.run("drop 'test_rows[row1]' --reason unfair")
    assert suite.state() == (["test_rows[row1]"], 0)
    suite.becomes(source.format("5, 6"), rows)
    assert suite.state() == (["test_rows[row1]"], 1)
    suite.run("drop 'test_rows[row1]' --reason still")
    assert suite.state() == (["test_rows[row1]"], 0)


def test_two_cases_that_had_one_id_are_both_dropped(suite):
    suite.run("drop 'test_rows[row0]' --reason unfair")
    suite.becomes(rows=[[0], *ROWS])
    suite.run("drop 'test_rows[row0]' --reason unfair")
    assert suite.state() == (["test_rows[row0]", "test_rows[row1]"], 0)
    suite.run("drop 'test_rows[row1]' --undo --reason fair")
    assert suite.state() == (["test_rows[row0]"], 0)


def test_a_dropped_function_takes_its_new_cases_along(suite):
    suite.run("drop test_rows --reason unfair")
    suite.becomes(rows=[[7], [8]])
    assert suite.state() == (["test_rows[row0]", "test_rows[row1]"], 0)
    suite.run("drop 'test_rows[row0]' --undo --reason fair")
    assert suite.state() == (["test_rows[row1]"], 0)


def test_a_drop_follows_arrays_and_functions_from_one_batch_to_the_next(tmp_path):
    term = Term(tmp_path)
    rows = [
        "(np.zeros(5000), lambda x: x)",
        "(np.eye(1, 5000, 2500)[0], lambda x: x)",
        "(np.zeros(5000), abs)",
    ]
    test = """
import numpy as np
@pytest.mark.question("mean")
@pytest.mark.parametrize(("xs", "f"), [ROWS])
def test_long(student, xs, f):
    assert student.mean(xs.tolist()) == pytest.approx(f(xs.mean()))
"""
    term.append(HIDDEN, test.replace("ROWS", ", ".join(rows)))
    write(tmp_path, {"class/ada.py": MODEL})
    term.really("batch ../class --unconfined")
    term.run("drop 'test_long[xs0-<lambda>]' --reason unfair")
    term.edit(HIDDEN, ", ".join(rows), ",\n".join(reversed(rows)))
    term.really("batch --unconfined")
    grade = term.grades()["ada"]
    assert ([r.case.id for r in grade.dropped], grade.flags) == (
        ["test_hidden.py::test_long[xs2-<lambda>]"],
        (),
    )


def test_a_drop_of_an_index_into_a_data_file_is_flagged_when_the_data_changes(tmp_path):
    term = Term(tmp_path)
    test = """
import pathlib
@pytest.mark.question("mean")
@pytest.mark.parametrize("index", [0, 1])
def test_listed(student, index):
    x = int(pathlib.Path(__file__).with_name("xs.txt").read_text()[index])
    assert student.mean([x]) == x
"""
    term.append(HIDDEN, test)
    write(tmp_path, {"class/ada.py": MODEL, "course/solutions/stats/xs.txt": "12"})
    term.really("batch ../class --unconfined")
    term.run("drop 'test_listed[0]' --reason unfair")
    write(term.root, {"solutions/stats/xs.txt": "21"})
    term.really("batch --unconfined")
    assert len(term.grades()["ada"].flags) == 1
    term.run("drop 'test_listed[0]' --reason still")
    assert term.grades()["ada"].flags == ()
