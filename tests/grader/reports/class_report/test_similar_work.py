"""Whose work the report compares, and with what."""

import contextlib
import json
import re
import shutil
import sqlite3
import zipfile
from textwrap import dedent

import pytest
from class_reports import (
    HELPER,
    decide,
    files_in,
    report,
    text,
)
from courses import ROOT, write
from messages import mentions
from msgspec.structs import replace

from grader.errors import GraderError
from grader.reports.class_report import writing
from grader.reports.class_report.students import read_students
from grader.results.gradebook import DecisionKind


def test_a_copy_in_a_module_is_found_and_a_groups_work_is_no_copy(original):
    assert [path.name for path in original.glob("report/similar/*")] == ["1-1.html"]
    page = text(original, "similar/1-1.html")
    assert all(part in page for part in ("Ida One", "Jo Two", "helper.py", "queue", "rest"))
    assert "not_shown" not in text(original, "students/ida.html").partition("<h2>Also uploaded")[0]


@pytest.mark.parametrize(("archived", "matches"), [("jo", 1), ("ida", 0)], ids=["another's", "her own"])
def test_earlier_terms_are_compared_and_left_as_they_are(assignment, archived, matches):
    root = assignment.course.root
    write(root, {f"terms/{name}/gradebook.sqlite": b"" for name in ("spring", "first")})
    write(root, {"terms/torn/gradebook.sqlite": "no database" * 20})
    shutil.copy(assignment.course.gradebook, root / "terms/spring")
    with contextlib.closing(sqlite3.connect(root / "terms/first/gradebook.sqlite")) as old:
        old.executescript((ROOT / "tests/release/gradebook-1.sql").read_text(encoding="utf-8"))
    with contextlib.closing(sqlite3.connect(root / "terms/spring/gradebook.sqlite")) as old, old:
        old.execute("DELETE FROM hand_ins WHERE json_extract(receipt, '$.student') != ?", [archived])
    before = files_in(root / "terms")
    decide(assignment, "jo", DecisionKind.REMOVAL)
    written = report(assignment)
    assert files_in(root / "terms") == before
    assert ["torn" in problem for problem in written.not_compared] == [True]
    card = text(root, "index.html").split('id="similar"')[1].split("</section>")[0]
    assert written.similar_sets == len(re.findall(r"Jo Two[^<]* spring", card)) == matches
    assert re.search(r"the term first</bdi> \([1-9]", card)


def test_a_named_folder_is_compared_or_ignored(assignment):
    root, code = assignment.course.root, dedent(HELPER)
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": code}]})
    folder = write(root / "found", {"torn.ipynb": "{", "notes.pdf": "%PDF"})
    with zipfile.ZipFile(folder / "forum.zip", "w") as archive:
        archive.writestr("a/post.ipynb", notebook)
    decide(assignment, "jo", DecisionKind.REMOVAL)
    written = report(assignment, compare=[folder])
    assert (written.similar_sets, len(written.not_compared), written.stale) == (1, 1, [])
    assert "forum.zip/a/post.ipynb" in text(root, "similar/1-1.html")
    assert report(assignment, compare=[folder], ignore=[folder / "forum.zip"]).similar_sets == 0
    for wrong in (folder / "absent", folder / "notes.pdf"):
        with pytest.raises(GraderError, match=wrong.name):
            report(assignment, compare=[wrong])


def test_a_copy_of_the_model_answer_is_found(assignment):
    with (assignment.folder / "stats.py").open("a") as file:
        file.write(f"\n# BEGIN SOLUTION{dedent(HELPER)}# END SOLUTION\n")
    decide(assignment, "jo", DecisionKind.REMOVAL)
    assert report(assignment).similar_sets == 1
    assert mentions(text(assignment.course.root, "similar/1-1.html"), "Ida One", "model answer")


def test_two_members_of_a_group_are_not_compared(assignment, monkeypatch):
    def as_group(*arguments):
        students = {student.grade.student: student for student in read_students(*arguments)}
        grade = replace(students["ida"].grade, receipt=students["kim"].grade.receipt)
        return [students["ida"]._replace(grade=replace(grade, student=name)) for name in ("kim", "lee")]

    monkeypatch.setattr(writing, "read_students", as_group)
    assert report(assignment).similar_sets == 0
