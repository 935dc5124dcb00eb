"""The forms record what the commands record."""

import io
import re

import pytest
from courses import write
from gradebooks import SETTINGS
from marking import markers_of, with_essay, written
from msgspec.structs import replace

from grader.results.gradebook import Gradebook

CLASS = {"ada.py": written("One."), "bo.py": written("Two.")}
WHY = {"reason": "because"}
STEPS = [
    ("comment ada Hello", "ada", {"kind": "COMMENT", "text": "Hello"}),
    ("comment ada --undo", "ada", {"kind": "COMMENT", "undo": ""}),
    ("extend ada --days 2", "ada", {"kind": "EXTENSION", "days": "2", "time": ""}),
    ("extend bo --until '2027-02-12 17:00'", "bo", {"kind": "EXTENSION", "time": "2027-02-12T17:00"}),
    ("extend bo --undo", "bo", {"kind": "EXTENSION", "undo": ""}),
    ("handed-in bo '2027-02-11 08:00'", "bo", {"kind": "HANDED_IN", "time": "2027-02-11T08:00"}),
    ("excuse ada", "ada", {"kind": "EXCUSE"}),
    ("excuse ada --undo", "ada", {"kind": "EXCUSE", "undo": ""}),
    ("remove bo", "bo", {"kind": "REMOVAL"}),
    ("remove bo --undo", "bo", {"kind": "REMOVAL", "undo": ""}),
    ("drop test_single", "/drop", {"test": "test_hidden.py::test_single"}),
    ("drop test_single --undo", "/drop", {"test": "test_hidden.py::test_single", "undo": ""}),
    ("marks ../marks.csv", "/sheet", {"kind": "marks", "file": "marks.csv"}),
    ("extensions ../days.csv", "/sheet", {"kind": "extensions", "file": "days.csv"}),
]
SHEETS = {"marks.csv": "student,essay,comment\nada,4,Good\nbo,1,\n", "days.csv": "student,days\nbo,1\n"}


def with_deadline(folder):
    term = with_essay(folder, CLASS)
    term.edit(SETTINGS, "file =", "deadline = 2027-02-09T23:59:00+01:00\nlate.percent_per_day = 10\nfile =")
    return term


def send(person, target, form):
    if "file" in form:
        form = form | {"file": (io.BytesIO(SHEETS[form["file"]].encode()), form["file"])}
    if not target.startswith("/"):
        target = f"/student/{person.alias(target)}"
        form = {"version": re.search(r'name="version" value="(.*?)"', person.get(target).text)[1]} | form
    return person.post(target, data=WHY | form)


def history(term):
    with Gradebook(term.assignment.course) as book:
        decisions = [replace(d, at=None, by="", sheet="") for d in book.decisions(term.assignment)]
        return decisions, [(s.student, s.status, s.score, s.why) for s in book.snapshots(term.assignment)]


def test_each_form_leaves_the_same_history_as_its_command(tmp_path):
    typed, clicked = with_deadline(write(tmp_path / "typed", SHEETS)), with_deadline(tmp_path / "clicked")
    with markers_of(clicked) as (ida,):
        for command, target, form in STEPS:
            typed.run(command + " --reason because" * (not command.startswith("comment")))
            assert send(ida, target, form).status_code == 200, command
        assert ida.get("/").status_code == ida.get(f"/student/{ida.alias('bo')}/feedback").status_code == 200
    assert history(clicked) == history(typed)
    assert clicked.scores() == {"ada": 14, "bo": 9.5}


def test_a_mark_reports_the_score_with_an_extension_from_before_the_first_batch(tmp_path):
    term = with_deadline(tmp_path)
    term.assignment.course.gradebook.unlink()
    term.run("extend 'Ada Quill' --days 5 --reason ill")
    write(term.root, {"class.csv": "id,name\nada,Ada Quill\nbo,Bo Lund\n"})
    term.batch(CLASS, "--roster class.csv")
    term.run("handed-in ada '2027-02-11 08:00' --reason email")
    with markers_of(term) as (ida,):
        ida.open("ada").save(score=5)
    assert history(term)[1][-1][2] == term.scores()["ada"] == 15


def test_an_extension_and_an_excuse_can_come_before_the_first_batch(tmp_path):
    term = with_deadline(tmp_path)
    term.assignment.course.gradebook.unlink()
    Gradebook(term.assignment.course, create=True).__exit__()
    write(term.root, {"class.csv": "id,name\nada,Ada Quill\nbo,Bo Lund\n"})
    with markers_of(term, "Max") as (ida, marker):
        for form in (
            {"kind": "EXTENSION", "student": " Ada Quill", "days": "5"},
            {"kind": "EXCUSE", "student": "bo"},
            {"kind": "EXCUSE", "student": "bo", "undo": ""},
            {"kind": "EXCUSE", "student": "Mistyped"},
        ):
            assert marker.post("/by-name", data=WHY | form).status_code == 403
            assert send(ida, "/by-name", form).status_code == 200
        assert send(ida, "/sheet", {"kind": "extensions", "file": "days.csv"}).status_code == 200
        assert "Ada Quill" in ida.get("/").text
        assert "Ada Quill" not in marker.get("/").text
        term.batch(CLASS, "--roster class.csv")
        assert 'value="Mistyped"' in ida.get("/").text
        assert send(ida, "/by-name", {"kind": "EXCUSE", "student": "Mistyped", "undo": ""}).status_code == 200
        assert "Mistyped" not in ida.get("/").text
    assert {s: grade.deadline.day for s, grade in term.grades().items()} == {"ada": 14, "bo": 10}
    with Gradebook(term.assignment.course) as book:
        assert {decision.by for decision in book.decisions(term.assignment)} == {"Ida"}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    term = with_deadline(tmp_path_factory.mktemp("forms"))
    with markers_of(term, "Max") as people:
        yield term, *people


@pytest.mark.parametrize(
    ("target", "form"),
    [
        ("ada", {"kind": "EXCUSE", "reason": " "}),
        ("ada", {"kind": "EXCUSE", "version": "outdated"}),
        ("ada", {"kind": "EXCUSE", "undo": ""}),
        ("ada", {"kind": "MARK"}),
        ("ada", {"kind": "EXTENSION", "days": "nan"}),
        ("ada", {"kind": "EXTENSION", "days": "two"}),
        ("ada", {"kind": "HANDED_IN", "time": ""}),
        ("/drop", {"test": "test_absent"}),
        ("/sheet", {"kind": "marks", "file": "days.csv"}),
    ],
)
def test_a_bad_form_records_nothing(served, target, form):
    term, ida, _ = served
    response = send(ida, target, form)
    assert (response.status_code, history(term)[0]) == (400, [])
    assert response.json["error"]


def test_a_marker_can_only_mark(served):
    _, _, marker = served
    student = f"/student/{marker.alias('ada')}"
    for response in (
        marker.get(student),
        *(marker.post(path, data=WHY) for path in (student, "/drop", "/sheet")),
    ):
        assert response.status_code == 403


def test_grades_are_moved_to_a_renamed_folder(tmp_path):
    term = with_essay(tmp_path, CLASS)
    with markers_of(term) as (ida,):
        ida.open("ada").save(score=2)
        (term.root / "solutions/stats").rename(term.root / "solutions/week1")
        home = ida.root.removesuffix("stats")
        assert 'value="stats"' in ida.client.get(home).text
        ida.client.post(f"{home}.rename", data={"old": "stats", "new": "week1"})
        assert "1 of 2 marked" in ida.client.get(home, follow_redirects=True).text
