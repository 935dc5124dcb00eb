"""Merging a corrected stub into a student's file or notebook."""

import json
from collections import Counter

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbformat import v4

from grader.errors import UnreadableError
from grader.updates.correcting import corrected


def function(name, body=None, doc=None, arguments="x"):
    gap = f'    # TODO: replace the next line with your code.\n    raise NotImplementedError("TODO: {name}")'
    return f'def {name}({arguments}):\n    """{doc or f"About {name}."}"""\n{body or gap}\n'


def module(*parts):
    return "\n\n".join(("RATE = 1\n", *parts))


def merged(old, own, new, name="a.py"):
    data, by_hand = corrected(name, old.encode(), own.encode(), new.encode())
    return data.decode(), "\n".join(by_hand)


WORK = "    y = 2 * x\n    return y"
F, G, DONE = function("f"), function("g"), function("f", WORK)


@pytest.mark.parametrize(
    ("own", "new", "expected"),
    [
        ([DONE, G], [function("f", doc="Right."), G], [function("f", WORK, "Right."), G]),
        ([DONE, G], [function("h"), F, G], [function("h"), DONE, G]),
        ([DONE, G], [F], [DONE]),
        ([DONE, G], [function("h", doc="About f."), G], [function("h", WORK, "About f."), G]),
        ([DONE, G, "print(1)\n"], [F, G, function("h")], [DONE, G, "print(1)\n", function("h")]),
        ([DONE, G], [f"{F}    assert x\n", G], [f"{DONE}    assert x\n", G]),
        (
            [function("f", WORK, "Right."), G],
            [function("f", doc="Right."), G],
            [function("f", WORK, "Right."), G],
        ),
    ],
    ids=["touching", "added", "removed", "renamed", "both append", "line after the gap", "already there"],
)
def test_a_correction_is_merged(own, new, expected):
    assert merged(module(F, G), module(*own), module(*new)) == (module(*expected), "")


def test_in_a_clash_the_student_s_line_stays_and_the_rest_is_merged():
    own, new = (
        module(DONE, G).replace("= 1", "= 5"),
        module(F, function("g", doc="Right.")).replace("= 1", "= 2"),
    )
    assert merged(module(F, G), own, new) == (own.replace("About g.", "Right."), "- RATE = 1\n+ RATE = 2")


@pytest.mark.parametrize(
    ("own", "new"),
    [
        ([DONE, function("g", WORK)], [G, F]),
        ([DONE, G, function("h", WORK)], [function("h"), F, G]),
    ],
    ids=["moved", "a name of the student's"],
)
def test_a_stub_never_takes_the_place_of_a_finished_function(own, new):
    text, by_hand = merged(module(F, G), module(*own), module(*new))
    assert text == module(*own)
    assert "+ def " in by_hand


def test_a_merge_that_would_not_parse_is_left_to_the_student():
    old = "def f(x):\n    y = 1\n    pass\n"
    own, new = old.replace("    ", "\t"), f"{old}    return y\n"
    text, by_hand = merged(old, own, new)
    assert (text, by_hand.split("\n")[-1]) == (own, "+     return y")


def test_a_file_that_does_not_parse_has_to_wait():
    with pytest.raises(UnreadableError, match="line 6"):
        merged(module(F), module(function("f", "    return (")), module(function("f", doc="Right.")))


def test_line_ends_and_stray_bytes_stay():
    def saved(text):
        return b"\xef\xbb\xbf" + f"{text}# caf".replace("\n", "\r\n").encode() + b"\xe9\r\n"

    new = module(function("f", doc="γ"))
    data, _ = corrected("a.py", module(F).encode(), saved(module(DONE)), new.encode())
    assert data == saved(module(function("f", WORK, "γ")))


def notebook(*cells):
    made = [
        v4.new_markdown_cell(cell, id=f"cell-{n}")
        if cell[0] == "#"
        else v4.new_code_cell(cell, id=f"cell-{n}")
        for n, cell in enumerate(cells)
    ]
    return v4.new_notebook(cells=made)


def test_a_notebook_keeps_its_cells_outputs_and_magics():
    own = notebook("# Task", f"%%time\n{DONE}", "# My notes", "!ls\nf(2)", "broken(", G)
    own.cells[1].outputs = [v4.new_output("stream", text="kept")]
    own.cells[2].attachments = {"a.png": {"image/png": "AA=="}}
    new = notebook("# Task\nmore", function("f", doc="Right."), G, "# Next", function("h"))
    text, by_hand = merged(*map(nbformat.writes, (notebook("# Task", F, G), own, new)), name="a.ipynb")
    assert len({cell["id"] for cell in json.loads(text)["cells"]}) == 8
    nbformat.validate(result := nbformat.reads(text, 4))
    own.cells[0].source, own.cells[1].source = "# Task\nmore", f"%%time\n{function('f', WORK, 'Right.')}"
    assert (result.cells[:6], by_hand) == (own.cells, "")
    assert [(cell.cell_type, cell.source) for cell in result.cells[6:]] == [
        ("markdown", "# Next"),
        ("code", function("h")),
    ]


NAMES = "fghk"
changes = st.lists(st.booleans(), min_size=4, max_size=4)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(changes, changes, changes, st.booleans())
def test_work_in_the_gaps_and_corrections_around_them_always_combine(solved, reworded, widened, in_cells):
    def version(has_work, is_new):
        parts = [
            function(
                name,
                f"    {name} = x\n    return x" if has_work and solved[n] else None,
                "Right." if is_new and reworded[n] else None,
                "x, y=1" if is_new and widened[n] else "x",
            )
            for n, name in enumerate(NAMES)
        ]
        return nbformat.writes(notebook(*parts)) + "\n" if in_cells else module(*parts)

    name, read = ("a.ipynb", json.loads) if in_cells else ("a.py", str)
    text, by_hand = merged(version(False, False), version(True, False), version(False, True), name)
    assert (read(text), by_hand) == (read(version(True, True)), "")


edits = st.lists(
    st.tuples(st.sampled_from(["add", "drop", "move"]), st.integers(0, 99), st.integers(0, 99)), max_size=5
)


def edited(text, steps, author):
    """With those of the steps that leave it valid."""
    for count, (kind, here, there) in enumerate(steps):
        lines = text.splitlines(keepends=True)
        line = (
            f"{' ' * 4 * (there % 2)}{author}{count} = 0\n" if kind == "add" else lines.pop(here % len(lines))
        )
        if kind != "drop":
            lines.insert((here if kind == "add" else there) % (len(lines) + 1), line)
        try:
            compile("".join(lines), "", "exec")
            text = "".join(lines)
        except SyntaxError:
            pass
    return text


@settings(max_examples=100, derandomize=True, deadline=None)
@given(edits, edits)
def test_whatever_both_did_the_file_parses_and_no_line_is_lost(students, instructors):
    old = module(F, G, function("h"))
    own, new = edited(module(DONE, G, function("h")), students, "mine"), edited(old, instructors, "given")
    text, by_hand = merged(old, own, new)
    compile(text, "", "exec")
    written = Counter(own.split("\n")) - Counter(old.split("\n"))
    assert [line for line in written - Counter(text.split("\n")) if line] == []
    assert all(line in text or line in by_hand for line in new.split("\n") if "given" in line)
