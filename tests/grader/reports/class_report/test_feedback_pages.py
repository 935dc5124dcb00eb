"""What each student is told, and the zip that takes it to the LMS."""

import zipfile
from html import unescape

import pytest
from class_reports import (
    CLASS,
    MARKUP,
    PEOPLE,
    decide,
    folder_of,
    report,
    students_of,
    text,
)
from messages import mentions
from msgspec.structs import replace

from grader.reports.pages import grade_page
from grader.results.gradebook import DecisionKind
from grader.results.scores import Status

SECRETS = ("31337", "40404", "271828", "161803", "test_hidden", "test_negative", "private reason")


def zipped(root):
    with zipfile.ZipFile(root / "report" / "feedback-brightspace.zip") as archive:
        return {name.split("/")[0]: archive.read(name).decode() for name in archive.namelist()}


def test_a_dropped_test_is_shown_as_such_and_told_without_its_id(assignment):
    case = next(
        r.case for r in students_of(assignment)["di"].grade.evaluation.results if "negative" in r.case.id
    )
    decide(assignment, "", DecisionKind.DROP, topic=case.id)
    report(assignment)
    assert f"hidden, dropped · {case.id}" in text(assignment.course.root, "index.html")
    page = text(assignment.course.root, "feedback/di.html")
    assert mentions(page, "Left out", "Negative numbers")
    assert case.id not in page


def test_feedback_has_nothing_of_hidden_tests_or_of_classmates(original):
    for student, *_ in PEOPLE:
        page = text(original, f"feedback/{student}.html")
        others = [name for other, name, *_ in PEOPLE if other != student and name != MARKUP]
        assert not [secret for secret in (*SECRETS, *others, "classmates-secret", "href=") if secret in page]
    assert all(secret in text(original, "students/ed.html") for secret in ("31337", "271828"))
    assert "private reason" in text(original, "students/bo.html")


def test_feedback_tells_the_penalty_the_marks_and_the_comments(original):
    assert "Score: 8 / 10" in (late := text(original, "feedback/gus.html"))
    assert mentions(late, 10, "penalty", 2)
    page = text(original, "feedback/bo.html")
    assert all(part in page for part in ("Score: 9.5 / 10", "Nearly.", "Come and see me."))
    assert mentions(page, "3.5 / 4", "by hand")
    assert mentions(page, "replaces", 1)
    assert mentions(text(original, "feedback/hal.html"), "Not graded", "read")


def test_the_graders_own_failure_is_not_quoted_to_the_student(assignment):
    grade = students_of(assignment)["hal"].grade
    page = grade_page(assignment, replace(grade, status=Status.GRADER_FAILED, problem="assert 31337"), "Hal")
    assert mentions(page, "Not graded", "no fault")
    assert "31337" not in page


def test_a_question_that_waits_for_its_mark(assignment):
    with (assignment.folder / "assignment.toml").open("a") as file:
        file.write("\n[questions.essay]\npoints = 5\nmanual = true\n")
    assignment = assignment.course.assignment("stats")
    decide(assignment, "ada", DecisionKind.MARK, topic="essay", score=4, out_of=5)
    written, root = report(assignment), assignment.course.root
    assert "Score: 14 / 15" in text(root, "feedback/ada.html")
    assert mentions(text(root, "feedback/bo.html"), "essay", "no mark")
    assert "bo" in written.unfinished
    assert list(zipped(root)) == [folder_of("ada, Ada Quill")]


def test_the_zip_has_each_final_page_in_its_own_folder(original):
    pages = zipped(original)
    assert set(pages) == {folder_of(who) for who in CLASS if not who.startswith("hal")}
    assert unescape(pages[folder_of("bo, Bo Lund")]) == text(original, "feedback/bo.html")
    assert unescape(pages[folder_of("Team 1")]) == text(original, "feedback/kim.html")


@pytest.mark.parametrize(
    ("student", "kind", "personal"),
    [("kim", DecisionKind.COMMENT, ["kim", "lee"]), ("lee", DecisionKind.EXCUSE, ["kim"])],
)
def test_a_group_does_not_get_one_members_page(assignment, student, kind, personal):
    decide(assignment, student, kind, text="Between us.")
    assert report(assignment).personal == personal
    page = zipped(assignment.course.root)[folder_of("Team 1")]
    assert "Between us" not in page
    assert "Score" not in page


def test_stale_results_give_no_feedback(assignment):
    with (assignment.folder / "test_hidden.py").open("a") as file:
        file.write("\nCHANGED = True\n")
    written, root = report(assignment), assignment.course.root
    assert {"ada", "bo"} <= set(written.stale)
    assert sorted(path.stem for path in root.glob("report/feedback/*")) == ["hal", "mo"]
    assert not list(root.glob("report/*.zip"))
    assert mentions(text(root, "index.html"), 'class="banner"', "grader batch stats")
