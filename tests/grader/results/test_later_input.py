"""A later download, sheet or folder name never undoes in silence what the gradebook has."""

import contextlib
import shutil

import pytest
from click.testing import CliRunner
from courses import MODEL, write
from downloads import MOODLE
from gradebooks import ESSAY, HIDDEN, MEDIAN, SETTINGS, Term
from messages import mentions, naming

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
    assert mentions(term.grades()["7001"].flags[0], "changed", "worksheet", "--roster")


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
    with pytest.raises(GraderError, match=naming("old.csv", "column", "'essay'")):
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


def test_older_work_is_flagged_where_it_replaces_an_unreadable_hand_in(term):
    term.batch({"q_4101_901_stats.py": MODEL}, name="first")
    term.batch({"q_LATE_4101_902_stats.rar": "Rar!"}, name="second")
    assert "older" in term.batch({}, name="first")


def test_work_that_the_worksheet_lists_and_the_download_lacks_is_flagged(term):
    def flagged():
        return [student for student, g in term.grades().items() if any("lacks" in flag for flag in g.flags)]

    ben = "Bo Østergård_7002_assignsubmission_file/stats.py"
    write(term.folder, {"first.csv": MOODLE, "later.csv": LATER})
    for options in ("--roster ../first.csv", ""):
        term.batch({ADA: MODEL}, options)
        assert "7002" in flagged()
    assert "lacks" in term.run("export --out grades.csv")
    term.batch({ben: MODEL}, "--roster ../first.csv", name="rest")
    assert not {"7001", "7002"} & set(flagged())
    term.batch({}, "--roster ../later.csv", name="rest")
    assert {"7001", "7002"} & set(flagged()) == {"7001"}


@pytest.mark.parametrize(
    ("ours", "theirs", "in_canvas"),
    [
        ("Team 1.2", "Team 12", "team12"),
        ("Lab 1-11", "Lab 11-1", "lab111"),
        ("C++", "C", "c"),
        ("Å", "A", "å"),
    ],
)
@pytest.mark.parametrize(
    "entry", ["{ours}/stats.py", "{ours}_55_assignsubmission_file/stats.py", "{in_canvas}_4101_901_stats.py"]
)
def test_groups_with_like_names_stay_apart(term, ours, theirs, in_canvas, entry):
    rows = f"ada,4101,{ours}\nbo,4102,{ours.lower()}\ncy,4103,{theirs}\n"
    write(
        term.folder,
        {"roster.csv": f"username,canvas id,group\n{rows}", "marks.csv": f"student,mean\n{ours},0"},
    )
    term.batch({entry.format(ours=ours, in_canvas=in_canvas): MODEL}, "--roster ../roster.csv")
    term.run("marks ../marks.csv --question mean")
    grades = {
        grade.receipt.person: (bool(grade.submission), bool(grade.marks)) for grade in term.grades().values()
    }
    assert grades == {"ada": (True, True), "bo": (True, True), "cy": (False, False)}


def test_a_row_with_one_student_s_id_and_another_s_name_is_refused(term):
    term.append(SETTINGS, ESSAY)
    write(term.folder, {"roster.csv": "username,name\nada,Ada Quill\nbo,Bo Lund\n"})
    write(
        term.folder,
        {"slip.csv": "student,name,essay\nbo,Ada Quill,5", "fine.csv": "student,name,essay\nbo,B. Lund,5"},
    )
    term.batch(options="--roster ../roster.csv")
    with pytest.raises(GraderError, match="line 2: bo is Bo Lund"):
        term.run("marks ../slip.csv")
    term.run("marks ../fine.csv")
    assert term.scores()["bo"] == 12


def test_grades_do_not_pass_to_another_assignment_that_takes_the_name(term):
    def run(line):
        with contextlib.chdir(term.root):
            return CliRunner().invoke(grader, line.split())

    term.batch()
    shutil.copytree(term.root / "solutions/stats", term.root / "solutions/week2")
    term.append("solutions/stats/stats.py", "# an edit, beside a copy")
    assert "grader batch stats" in str(run("export --out course.csv").exception)
    term.append(HIDDEN, "# now it is another assignment")
    with pytest.raises(GraderError, match="grader rename stats week2"):
        term.run("batch")
    assert "grader rename stats" in str(run("export --out course.csv").exception)
    assert run("rename stats week2").exit_code == 0
    term.batch({"di.py": MODEL}, name="other")
    assert term.scores() == {"di": 10}
