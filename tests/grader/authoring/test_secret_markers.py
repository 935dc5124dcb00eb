"""What an author marks as secret, in any tool's way, is cut or refused."""

import json
import zipfile

import pytest
from courses import STATISTICS, statistics_course
from hypothesis import given
from hypothesis import strategies as st
from messages import mentions

from grader.authoring.build import build
from grader.authoring.handout import write_handout
from grader.authoring.secret_markers import find_markers
from grader.errors import GraderError

HOME = "solutions/stats/"
REGION = "def f():\n    # BEGIN SOLUTION\n    return 1\n    # END SOLUTION\n"


@pytest.mark.parametrize(
    "line",
    [
        *("x = 1 # SOLUTION", "x = 1 #SOLUTION NO PROMPT", "x = 1  # SOLUTON", "# HIDDEN", "f() # IGNORE"),
        *("### BEGIN HIDDEN TESTS", "# begin hidden test", "=== BEGIN MARK SCHEME ===", "// BEGIN SOLUTION"),
        *("# BEGIN-SOLUTION", "# BeginSolution", "#BEGINSOLUTION", "# START SOLUTION", "# SOLUTION BEGIN"),
        *(
            "# BEGIN SOLN",
            "# BEGIN SOLUTIONS",
            "# Solution starts here",
            "# end of solution",
            "# EDN SOLUTON",
        ),
        *("# --- begin soluton: part b ---", "# BEGN SOLUTION for part b", "<!-- begin solution -->"),
        *("k = 2  # SOLUTION, by the chain rule", "# Begin solution for part b", "# HIDDEN test of the edge"),
        *("# </solution>", "% begin solution", "// end solution"),
    ],
)
def test_these_are_markers(line):
    [found] = find_markers("a.py", f"\n{line}\r\n".encode())
    assert mentions(found, "a.py", "line 2")
    assert found.endswith(line)


@pytest.mark.parametrize(
    "line",
    [
        *("x = solve(A, b)  # solution", "# the solution", "# find solution", "# Start the solution at zero"),
        *("## Solution", "# solution step", "# BEGIN YOUR CODE", "# FIND SOLUTION"),
        *("# start position", "x = 1  # type: ignore"),
        *(
            "SOLUTION = 1",
            "# RESOLUTION",
            "# EVOLUTION",
            "# and solution",
            "# SPEED",
            "# hidden state",
            "# send answer",
        ),
    ],
)
def test_these_are_not(line):
    assert list(find_markers("a.py", line.encode())) == []


@given(st.sampled_from(["BEGIN SOLUTION", "BEGIN HIDDEN TESTS"]), st.data())
def test_no_slip_of_one_key_hides_a_marker(marker, data):
    at = data.draw(st.integers(0, len(marker) - 1))
    slip = data.draw(st.sampled_from(["", "X", " ", marker[at] * 2, marker[at].lower()]))
    assert list(find_markers("a.py", f"# {marker[:at]}{slip}{marker[at + 1 :]}".encode()))


def notebook(source, **metadata):
    return json.dumps({"cells": [{"cell_type": "code", "source": [source], "metadata": metadata}]})


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("given/helper.py", REGION),
        ("given/a.ipynb", notebook(REGION)),
        ("given/a.ipynb", notebook("x = 1", nbgrader={"solution": True})),
        ("stats.py", "RATE = 0.3  # SOLUTION"),
        ("stats.py", REGION.replace("SOLUTION", "SOLUTOIN")),
        ("test_public.py", "### BEGIN HIDDEN TESTS\nassert 1\n### END HIDDEN TESTS"),
        ("README.md", "=== BEGIN MARK SCHEME ===\n1 point for 42\n=== END MARK SCHEME ==="),
    ],
)
def test_neither_build_nor_handout_ships_them(tmp_path, file, text):
    course = statistics_course(tmp_path / "course", {f"{HOME}given/data.txt": ""}).course
    settings, path = course.masters / "stats/assignment.toml", course.masters / "stats" / file
    settings.write_text(f"files = ['given/*']\n{settings.read_text()}")
    with path.open("a") as added:
        added.write(text)
    for write in (lambda: build(course), lambda: write_handout(course, {"stats": {}}, tmp_path / "out")):
        with pytest.raises(GraderError, match=f"{file}, (line|cell)"):
            write()
    assert not (tmp_path / "out").exists()
    assert not (course.root / "assignments").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_marker_is_found_in_text_from_windows(encoding):
    assert len(list(find_markers("a.txt", REGION.encode(encoding)))) == 2


@pytest.mark.parametrize(("member", "text"), [("helper.py", REGION), ("test_hidden.py", "")])
def test_a_zip_is_searched_too(tmp_path, member, text):
    course = statistics_course(tmp_path / "course").course
    settings = course.masters / "stats/assignment.toml"
    settings.write_text(f"files = ['starter.zip']\n{settings.read_text()}")
    with zipfile.ZipFile(settings.with_name("starter.zip"), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(member, text)
    with pytest.raises(GraderError, match=f"starter.zip/{member}"):
        write_handout(course, {"stats": {}}, tmp_path / "out")


def test_a_provided_module_is_searched_too(tmp_path):
    course = statistics_course(
        tmp_path / "c", {"toolbox/given.py": STATISTICS["toolbox/given.py"] + REGION}
    ).course
    with pytest.raises(GraderError, match=r"toolbox/given\.py, line 4"):
        write_handout(course, {"stats": {}}, tmp_path / "out")
