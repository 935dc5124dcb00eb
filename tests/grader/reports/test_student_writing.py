"""All that was uploaded is stored, and all that the student wrote is shown."""

import contextlib
import html
import io
import json
import re
import sqlite3
import zipfile
from unittest import mock

import pytest
from courses import MODEL, write
from gradebooks import ESSAY, MEDIAN, SETTINGS, Term, query, recorded
from msgspec.structs import replace

from grader.authoring.build import student_files
from grader.batch.scheduling import Outcome
from grader.reports.student_writing import texts_in
from grader.results.gradebook import Gradebook
from grader.submissions.model import Answer, Source

ACTIVE = "<script>alert(1)</script> \x1b[2J"


@pytest.fixture
def term(tmp_path):
    made = Term(tmp_path)
    made.append(SETTINGS, ESSAY)
    return made


def with_cells(term, *cells):
    notebook = json.loads(student_files(term.assignment)["stats.ipynb"])
    notebook["cells"] += [{"cell_type": kind, "source": [text]} for kind, text in cells]
    return json.dumps(notebook)


def zipped(files, year):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name, (year, 1, 1, 0, 0, 0)), text)
    return data.getvalue()


def views(term, student):
    """What `explain --code` and the report show after the grade."""
    term.run("report --out ../report")
    page = (term.folder / f"report/students/{student}.html").read_text(encoding="utf-8")
    terminal = term.run(f"explain {student} --code")
    assert "<script>" not in page
    assert "\x1b" not in page + terminal
    return terminal.partition("History")[2], html.unescape(re.sub("<.*?>", "", page.partition("<h2>Code")[2]))


def as_in_format_1(term):
    with contextlib.closing(sqlite3.connect(term.assignment.course.gradebook)) as connection, connection:
        connection.execute("UPDATE hand_ins SET upload = NULL, contents = NULL")


def stored(term, student):
    grade = term.grades()[student]
    with Gradebook(term.assignment.course) as book:
        upload = book.upload(grade.upload)
        return {name: book.file(key) for name, key in upload.files.items()}, upload.left_out


def test_what_is_written_anywhere_is_shown_and_what_was_handed_out_is_not(term):
    files = {
        **student_files(term.assignment),
        "stats.py": MODEL,
        "stats.ipynb": with_cells(term, ("markdown", f"In a cell. {ACTIVE}"), ("code", "# In a comment.")),
        "notes/essay.txt": "Blåbær, in Notepad.".encode("utf-16"),
        "page.html": ACTIVE,
        "report.pdf": b"%PDF-1.4",
        "program.svg": b"<svg onload=alert(1)>\0",
    }
    term.batch({f"ada/{name}": data for name, data in files.items()})
    for view in views(term, "ada"):
        for text in ("In a cell. <script>", "# In a comment.", "Blåbær, in Notepad.", "report.pdf"):
            assert text in view
        assert not any(text in view for text in ("TODO", "The mean of three", "check(", "points"))
    attached = {path.suffix: path.read_bytes() for path in (term.folder / "report/uploads").iterdir()}
    assert (attached.keys(), attached[".pdf"]) == ({".pdf", ".bin", ".ipynb"}, b"%PDF-1.4")


def test_of_a_whole_handout_only_the_student_s_files_are_shown(term):
    files = {"course.toml": "x", "grader/a.py": "OURS", "toolbox/a.py": "OURS", "assignments/b/b.py": "OURS"}
    files |= {"assignments/stats/stats.py": MODEL, "essay.md": "Mine."}
    term.batch({f"ada/course/{name}": data for name, data in files.items()})
    assert all("Mine." in view and "OURS" not in view for view in views(term, "ada"))


def test_an_unreadable_hand_in_is_stored_as_far_as_the_limit_allows(term):
    term.edit(SETTINGS, "file =", "submission_mb = 0.01\nfile =")
    term.batch({"bo/essay.txt": "All I have.", "bo/work.zip": b"damaged", "bo/film.mp4": bytes(20_000)})
    files, left_out = stored(term, "bo")
    assert (files, list(left_out)) == ({"essay.txt": b"All I have.", "work.zip": b"damaged"}, ["film.mp4"])
    assert all("All I have." in view and "film.mp4" in view for view in views(term, "bo"))


def test_every_attempt_is_stored(term):
    first, second = (f"70001-40500 - s1, Ada Quill - {day} February, 2026 441 PM" for day in (8, 9))
    term.batch({f"{first}/stats.py": MODEL, f"{first}/a.txt": "Old.", f"{second}/a.txt": "Forgotten."})
    assert set(stored(term, "s1")[0].values()) == {MODEL.encode(), b"Old.", b"Forgotten."}


def test_a_mark_is_flagged_if_the_writing_changes_but_not_if_it_is_zipped_again(term):
    files = {"stats.py": MODEL, "stats.ipynb": with_cells(term, ("markdown", "First."))}
    term.batch({"ada.zip": zipped(files, 2025)})
    term.run("override ada essay 3 --reason fine")
    term.batch({"ada.zip": zipped({f"work/{name}": text for name, text in files.items()}, 2026)})
    assert term.grades()["ada"].flags == ()
    term.batch({"ada.zip": zipped(files | {"stats.ipynb": with_cells(term, ("markdown", "Second."))}, 2026)})
    assert (term.ran, len(term.grades()["ada"].flags)) == (0, 1)
    term.run("override ada essay 4 --reason better")
    assert term.grades()["ada"].flags == ()


def test_new_writing_does_not_inherit_the_time_of_the_same_code(term):
    term.edit(SETTINGS, "file =", "deadline = 2026-02-10T12:00:00Z\nfile =")
    term.batch({"70001-40500 - s1, Ada Quill - 9 February, 2026 441 PM/stats.py": MODEL})
    term.batch({"s1/stats.py": MODEL}, name="again")
    assert term.grades()["s1"].handed_in
    term.batch({"s1/stats.ipynb": with_cells(term, ("markdown", "Later."))}, name="again")
    assert (term.ran, term.grades()["s1"].handed_in) == (0, None)


TYPED = ("%matplotlib inline\n  \n%time x = 1", "%%writefile helper.py\ny = 2", "%%bash\nls", "%%time\nz = 3")
STORED = {1: "pass\n  \nx = 1", 4: "\nz = 3"}


@pytest.mark.parametrize(
    ("old", "new"), [("", ""), ("x = 1", "x = 2"), ("y = 2", "y = 3"), ("%matplotlib inline", "w = 0")]
)
def test_a_notebook_that_format_1_stored_without_its_magics_is_the_same_work(term, old, new):
    def batch(cells, files):
        sources = tuple(Source(f"stats.ipynb, cell {number}", text) for number, text in cells)
        with mock.patch(
            "grader.submissions.files.read_notebook", lambda *_: Answer("stats.ipynb", sources, files)
        ):
            term.batch({"bo.ipynb": "{}", "cy.ipynb": "{}"})

    term.run_queued = lambda queued: Outcome(
        queued.submission, [replace(recorded()[MODEL], answer="stats.ipynb")]
    )
    batch(STORED.items(), {"helper.py": b"y = 2"})
    term.run("override bo essay 3 --reason fine")
    term.run("remove cy --reason 'a test account'")
    as_in_format_1(term)
    batch(enumerate((text.replace(old, new) for text in TYPED), 1), {})
    grades, is_changed = term.grades(), bool(old)
    assert (bool(grades["bo"].flags), "cy" in grades) == (is_changed, is_changed)
    assert ("submission changed" in term.run("explain bo")) == is_changed


def test_work_from_format_1_is_shown_and_does_not_change_by_being_stored_in_full(term):
    write(term.folder, {"class/bo/stats.py": MEDIAN, "class/bo/essay.txt": "It works."})
    term.batch({})
    assert term.grades()["bo"].submission == "352b95ad51d8a35b4bf7dd91a47c6a3e"  # as in release 0.1
    term.run("override bo essay 3 --reason fine")
    as_in_format_1(term)
    assert all("It works." in view for view in views(term, "bo"))
    for _ in range(2):
        assert "moved" not in term.batch({})
    assert (term.ran, term.grades()["bo"].flags, len(query(term, "SELECT * FROM hand_ins"))) == (0, (), 2)
    assert term.run("explain bo").count("took in") == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["Blåbær \u2013 5°", "\x1b[31mé\x1b[0m … \x1b[32mé\x1b[0m\n", "Å"])
def test_prose_is_read_as_it_was_saved(text, encoding):
    text += "→█✓" * (encoding != "cp1252")
    assert [each.source.text for each in texts_in("log.md", text.encode(encoding))] == [text]
