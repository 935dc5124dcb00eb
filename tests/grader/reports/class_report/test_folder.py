"""The command writes its own files, and touches no others."""

import os
import re

import pytest
from class_reports import decide, files_in, report
from courses import run_grader, statistics_course, write

from grader.errors import GraderError
from grader.reports.class_report import writing
from grader.reports.class_report.folder import MANIFEST, page_names
from grader.results.gradebook import DecisionKind


def test_the_command_says_where_things_are_and_who_is_left_out(original):
    output = (original / "output.txt").read_text()
    assert output.rstrip().endswith(f"report{os.sep}index.html")
    assert re.search(r"\bzip\b.*: hal\n", output)


def test_a_report_needs_a_batch(tmp_path):
    statistics_course(tmp_path)
    assert "grader batch" in run_grader("report", "stats", "--out", "report", cwd=tmp_path, status=1)
    assert not (tmp_path / "report").exists()


def test_a_rerun_removes_its_stale_pages_and_nothing_else(assignment):
    folder = assignment.course.root / "report"
    mine = {
        "notes.txt": b"1",
        "feedback/extra.html": (folder / "feedback/jo.html").read_bytes(),
        "similar/a": b"2",
    }
    write(folder, mine)
    decide(assignment, "jo", DecisionKind.REMOVAL)
    report(assignment)
    report(assignment, "fresh")
    files = files_in(folder)
    assert files.keys() == files_in(folder.with_name("fresh")).keys() | mine.keys()
    assert not files.keys() & {"feedback/jo.html", "students/jo.html", "similar/1-1.html"}
    assert all(files[name] == content for name, content in mine.items())


@pytest.mark.parametrize("name", ["index.html", "feedback/ada.html", MANIFEST])
def test_anothers_file_is_not_overwritten(assignment, name):
    folder = write(assignment.course.root / "site", {name: "mine"})
    with pytest.raises(GraderError, match="another folder"):
        report(assignment, "site")
    assert files_in(folder) == {name: b"mine"}


def test_an_edited_list_of_files_cannot_reach_others(assignment):
    root = assignment.course.root
    write(root / "site", {MANIFEST: '["../course.toml", "notes.txt"]', "notes.txt": "mine"})
    report(assignment, "site")
    assert (root / "course.toml").exists()
    assert (root / "site" / "notes.txt").exists()


def test_a_run_that_fails_leaves_the_earlier_report(assignment, monkeypatch):
    def no_room(*arguments):
        raise OSError("No space left on device")

    before = files_in(assignment.course.root / "report")
    monkeypatch.setattr(writing, "write_feedback_zip", no_room)
    with pytest.raises(OSError, match="No space"):
        report(assignment)
    assert files_in(assignment.course.root / "report") == before


def test_no_two_students_share_a_page_on_any_disk():
    names = page_names(["ada", "Ada", "bo", "é" * 200, "é" * 201, "a/b", "a_b"])
    assert (names["bo"], names["a_b"]) == ("bo.html", "a_b.html")
    assert len({name.casefold() for name in names.values()}) == 7
    assert all(len(name.encode()) < 255 and "/" not in name for name in names.values())
