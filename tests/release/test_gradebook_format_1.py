"""A gradebook that release 0.1 wrote opens with the same grades and history."""

import contextlib
import sqlite3
from pathlib import Path

import pytest
from gradebooks import ESSAY, SETTINGS, Term, query
from marking import markers_of

from grader.errors import GraderError
from grader.results.gradebook import Gradebook, database
from grader.results.scores import Status

FORMAT_1 = Path(__file__).with_name("gradebook-1.sql")
HISTORIES = {
    "s2": [
        "352b95ad51d8",
        "7",
        "3 / 4 (nearly)",
        "Close.",
        "9",
        "2.5 / 5",
        "7",
        "test_single",
        "7",
        "2 days (ill)",
        "10",
    ],
    "s4": ["unreadable", "unreadable", "test_single", "(mistaken)", "(student)"],
    "s5": ["nothing handed in", "not handed in", "test_single", "(abroad)", "excused"],
}


@pytest.fixture
def old(tmp_path):
    term = Term(tmp_path)
    term.edit(SETTINGS, "file =", "deadline = 2026-02-09T23:59:00+01:00\nlate.percent_per_day = 10\nfile =")
    term.append(SETTINGS, ESSAY)
    with contextlib.closing(sqlite3.connect(term.assignment.course.gradebook)) as connection:
        connection.executescript(FORMAT_1.read_text(encoding="utf-8"))
    return term


def check_format_1(term):
    grades = term.grades()
    assert {student: (grade.status, grade.score) for student, grade in grades.items()} == {
        "s1": (Status.GRADED, 15),
        "s2": (Status.GRADED, 10),
        "s3": (Status.UNMARKED, None),
        "s4": (Status.UNREADABLE, None),
        "s5": (Status.EXCUSED, None),
    }
    bo = grades["s2"]
    assert (bo.receipt.name, bo.raw_score, bo.penalty, bo.comments) == (
        "Bo Lund",
        11.5,
        1.5,
        {"mean": "Close."},
    )
    assert bo.evaluation.mistakes == {"mean": ("You return the median.",)}
    assert [result.case.id for result in bo.dropped] == ["test_hidden.py::test_single"]
    with Gradebook(term.assignment.course) as book:
        assert "sorted(numbers)" in book.answer(bo).sources[0].text
        assert book.answers(bo.submission)[0].files == {"essay.txt": b"It works."}
        assert len(book.roster(term.assignment)) == 5
    assert "expected   3" in term.run("explain s2")


def test_format_1_always_opens_and_ends_up_like_a_new_file(old, tmp_path):
    check_format_1(old)
    new = Term(tmp_path / "new")
    new.batch()
    for statement in ("SELECT name, sql FROM sqlite_master ORDER BY name", "PRAGMA user_version"):
        assert query(old, statement) == query(new, statement)


@pytest.mark.parametrize("student", HISTORIES)
def test_format_1_keeps_each_history(old, student):
    events = old.run(f"explain {student}").partition("\nHistory\n")[2].splitlines()
    assert len(events) == len(HISTORIES[student])
    for event, fact in zip(events, HISTORIES[student], strict=True):
        assert "2027-01-02 14:34" in event
        assert fact in event


def test_format_1_can_be_marked_in_the_app(old):
    with markers_of(old) as (ida,):
        page = ida.open("s2")
        assert (page.state["marking"]["score"], "It works." in page.answer) == (2.5, True)
        assert page.save().status_code == 200
        check_format_1(old)
        ida.next().save(score=4)
    assert [grade.marks["essay"].by for grade in old.grades().values() if "essay" in grade.marks].count(
        "Ida"
    ) == 1


def test_a_migration_happens_wholly_or_not_at_all(old, monkeypatch):
    released, step = database.MIGRATIONS, "ALTER TABLE runs ADD COLUMN seconds REAL"
    monkeypatch.setattr(database, "MIGRATIONS", [*released, (step, "DROP TABLE absent")])
    with pytest.raises(GraderError, match="no such table"):
        old.grades()
    assert query(old, "PRAGMA user_version") == [(1,)]
    monkeypatch.setattr(database, "MIGRATIONS", [*released, (step,)])
    assert old.scores()["s2"] == 10
    assert query(old, "SELECT DISTINCT seconds FROM runs") == [(None,)]
    monkeypatch.undo()
    with pytest.raises(GraderError, match="Upgrade the grader"):
        old.grades()
