"""A later download, sheet or folder name never undoes in silence what the gradebook has."""

import contextlib

import pytest
from click.testing import CliRunner
from courses import MODEL, write
from downloads import MOODLE
from gradebooks import ESSAY, MEDIAN, SETTINGS, Term

from grader.cli import grader
from grader.errors import GraderError

ADA = "Ada Quill_7001_assignsubmission_file/stats.py"
LATER = MOODLE.replace("Monday, 2 March 2026, 4:41 PM", "Wednesday, 4 March 2026, 9:00 AM")


@pytest.fixture
def term(tmp_path):
    made = Term(tmp_path)
    made.edit(SETTINGS, "file =", "deadline = 2026-03-02\nfile =")
    made.append("course.toml", "timezone = 'Europe/Copenhagen'\n[late]\npercent_per_day = 10")
    return made


def test_a_deadline_that_is_a_date_ends_with_that_day(term):
    term.batch()
    term.run("handed-in ada '2026-03-02 23:59' --reason mail")
    term.run("handed-in bo '2026-03-03 00:00' --reason mail")
    assert term.scores() == {"ada": 10, "bo": 6, "cy": 9}


def test_new_moodle_work_inherits_no_time(term):
    write(term.folder, {"first.csv": MOODLE, "later.csv": LATER})
    term.batch({ADA: MEDIAN}, "--roster ../first.csv")
    term.run("handed-in 7001 '2026-03-02 12:00' --reason 'Moodle was down'")
    term.batch({ADA: MODEL}, "--roster ../later.csv")
    assert term.scores()["7001"] == 8
    term.run("handed-in 7001 --undo --reason outdated")

    term.batch({ADA: f"{MODEL}#\n"})
    grade = term.grades()["7001"]
    assert (grade.handed_in, len(grade.flags)) == (None, 1)
    assert grade.flags[0] in term.run("export --out grades.csv")
    term.batch({}, "--roster ../later.csv")
    assert "new grading worksheet" in term.grades()["7001"].flags[0]


def test_moodle_s_drafts_and_extensions_are_flagged_while_the_work_is_the_same(term):
    status = "Draft (not submitted) - Extension granted until: Friday, 6 March 2026, 9:00 AM"
    write(term.folder, {"sheet.csv": LATER.replace("Submitted", f'"{status}"', 1)})
    term.batch({ADA: MODEL}, "--roster ../sheet.csv")
    term.batch({})
    extension, draft = term.grades()["7001"].flags
    assert ("6 March" in extension, "Draft" in draft) == (True, True)
    term.run("extend 7001 --days 4 --reason Moodle")
    assert term.grades()["7001"].flags == (draft,)


@pytest.mark.parametrize(
    ("names", "flagged"),
    [
        (["q_4101_902_stats.py", "q_4101_901_stats.py"], [False, True]),
        (["q_4101_901_stats.py", "q_4101_902_stats.py", "q_4101_903_stats.py"], [False, False, False]),
        (["4101.py", "4101.py", "4101.py"], [False, False, True]),
    ],
)
def test_older_work_is_known_without_a_time(term, names, flagged):
    for index, (name, code) in enumerate(zip(names, (MODEL, MEDIAN, MODEL), strict=False)):
        term.batch({name: code}, name=f"download{index}")
        assert any("older" in flag for flag in term.grades()["4101"].flags) == flagged[index]


def test_a_sheet_corrects_its_own_marks_and_reverses_no_others(term):
    def read(name, *rows, options=""):
        write(term.folder, {name: "\n".join(("student,essay,comment", *rows))})
        output = term.run(f"marks ../{name} {options}")
        return output, [grade.marks["essay"].score for grade in term.grades().values() if grade.marks]

    term.append(SETTINGS, ESSAY)
    term.batch()
    read("mo.csv", "ada,2,Thin.", "bo,1,", "cy,1,")
    term.run("override ada essay 4 --reason appeal --comment 'Fine after all.'")
    term.run("override cy essay --undo --reason 'the wrong row'")
    output, marks = read("mo.csv", "ada,2,Thin.", "bo,3,", "cy,1,")
    assert (marks, term.grades()["ada"].comments) == ([4, 3], {"essay": "Fine after all."})
    assert [output.count(f"mo.csv, line {line}") for line in (2, 3, 4)] == [2, 0, 1]
    assert read("jo.csv", "bo,5,", "cy,2,")[1] == [4, 3, 2]
    assert read("jo.csv", "bo,5,", options="--overwrite")[1] == [4, 5, 2]
    term.edit(SETTINGS, "points = 5", "points = 10")
    read("jo.csv", "bo,5,")
    assert term.grades()["bo"].questions["essay"].score == 10


def test_a_total_is_not_taken_for_a_mark(term):
    term.append(SETTINGS, ESSAY)
    term.batch()
    write(term.folder, {"old.csv": "student,mean,score\nbo,1,4\n"})
    with pytest.raises(GraderError, match="needs a column 'essay'"):
        term.run("marks ../old.csv")


def test_a_list_of_extensions_reverses_no_later_decision(term):
    term.batch()
    write(term.folder, {"list.csv": "student,days,excused\nada,1,\nbo,,yes\n"})
    term.run("extensions ../list.csv")
    term.run("extend ada --days 5 --reason 'still ill'")
    term.run("excuse bo --undo --reason 'came back'")
    assert "Recorded 0." in term.run("extensions ../list.csv")
    assert (term.grades()["ada"].deadline.day, term.scores()["bo"]) == (7, 7)


@pytest.mark.parametrize("has_had_batch", [False, True])
def test_a_renamed_assignment_stays_in_the_total(term, has_had_batch):
    def run(line):
        with contextlib.chdir(term.root):
            return CliRunner().invoke(grader, line.split())

    term.batch()
    term.run("override bo mean 0 --reason copied")
    (term.root / "solutions/stats").rename(term.root / "solutions/week1")
    assert "grader rename stats NEW" in str(run("export --out course.csv").exception)
    assert run("rename stats week1").exit_code == 0
    (term.root / "solutions/week1").rename(term.root / "solutions/stats")
    if has_had_batch:
        term.batch()
        assert run("export --out course.csv --without week1").exit_code == 0
    assert run("rename week1 stats").exit_code == 0
    assert run("export --out course.csv").exit_code == 0
    assert "bo,,6,6,10," in (term.root / "course.csv").read_text(encoding="utf-8")
