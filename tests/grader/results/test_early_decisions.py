"""Extensions and excuses that are given before the first batch."""

import pytest
from courses import MODEL, write
from gradebooks import SETTINGS, Term
from messages import mentions

from grader.errors import GraderError

ROSTER = """
    id,name,email,group
    s1,Ada Quill,ada@example.edu,
    s2,Bo Lund,bo@example.edu,Team 3
    s3,Bo Lund,lund@example.edu,Team 3
"""


@pytest.fixture
def term(tmp_path):
    made = Term(write(tmp_path, {"roster.csv": ROSTER}))
    made.edit(SETTINGS, "file =", "deadline = 2020-01-10T12:00:00Z\nfile =")
    made.append("course.toml", "[late]\npercent_per_day = 10")
    return made


def batch(term):
    return term.batch({"s1.py": MODEL, "s2.py": MODEL, "s3.py": MODEL}, "--roster ../roster.csv")


def due(term):
    return [grade.deadline.day for grade in term.grades().values()]


@pytest.mark.parametrize(
    ("who", "days"),
    [
        ("s1", [12, 10, 10]),
        ("'Quill, Ada'", [12, 10, 10]),
        ("BO@example.edu", [10, 12, 10]),
        ("'team 3'", [10, 12, 12]),
    ],
)
def test_it_finds_its_student_by_any_name_and_can_be_undone(term, who, days):
    term.run(f"extend {who} --days 2 --reason ill")
    assert not mentions(batch(term), "decision", "matches")
    assert due(term) == days
    term.run(f"extend {who} --undo --reason well")
    assert due(term) == [10] * 3


def test_one_that_matches_no_one_student_is_listed_and_flags_late_work(term):
    term.run("extend 'Bo Lund' --days 2 --reason ill")
    assert mentions(batch(term), "decision", "'Bo Lund'", "matches")
    term.run("handed-in s2 2020-01-11T11:00 --reason r")
    assert [(grade.score, len(grade.flags)) for grade in term.grades().values()] == [(10, 0), (9, 1), (10, 0)]
    term.run("extend 'Bo Lund' --undo --reason r")
    assert term.grades()["s2"].flags == ()
    with pytest.raises(GraderError, match="no student"):
        term.run("extend s9 --days 1 --reason r")


def test_a_list_can_be_read_before_the_batch_and_again_after_it(term):
    rows = "email,days,excused\nada@example.edu,3,\nbo@example.edu,,yes\nzed@example.edu,1,\n"
    write(term.folder, {"list.csv": rows})
    assert "Recorded 3" in term.run("extensions ../list.csv")
    batch(term)
    assert "Recorded 0" in term.run("extensions ../list.csv")
    assert (due(term), term.scores()["s2"]) == ([13, 10, 10], None)
