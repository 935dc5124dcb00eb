"""Grades on their way out: plain CSV, and each LMS's export filled in."""

import csv
import io

import pytest
from courses import MODEL, results_in, run_grader, statistics_course, write
from downloads import BLACKBOARD, BRIGHTSPACE, CANVAS, MOODLE, saved, zipped
from gradebooks import ESSAY, HIDDEN, MEDIAN, SETTINGS, Term
from messages import mentions, naming
from msgspec.structs import replace

from grader.errors import GraderError
from grader.lms.handins import Lms, Receipt
from grader.reports.exports.filling import UNMATCHED, filled_export
from grader.reports.exports.people import join_people
from grader.reports.exports.plain import assignment_csv, course_csv
from grader.results.gradebook import Grade
from grader.results.scores import Status


@pytest.fixture
def term(tmp_path):
    return Term(tmp_path)


@pytest.fixture(scope="module")
def stats(tmp_path_factory):
    return statistics_course(tmp_path_factory.mktemp("course"))


def grade(student, score=8.5, status=Status.GRADED, assignment="stats", **details):
    receipt = Receipt(student=student, **{"ids": {"id": student}} | details)
    score = score if status is Status.GRADED else None
    return Grade(
        assignment=assignment, student=student, status=status, score=score, max_score=10, receipt=receipt
    )


def rows_of(content):
    return {
        row["student"]: row for row in csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    }


def listed_under(lists, words):
    [entries] = [entries for heading, entries in lists.items() if words in heading]
    return entries


def changed(text, *replacements):
    for old, new in replacements:
        assert text.count(old) == 1
        text = text.replace(old, new)
    return text


JOURNEYS = {
    "Canvas": (
        ("quillada_4101_9001_stats-1.py", "østergårdbo_4102_9002_stats.py", "lundcy_4103_9003_essay.pdf"),
        CANVAS,
        [("4.00,,", "4.00,10,"), ("3.50,,", "3.50,7,")],
    ),
    "Moodle": (
        [f"{who}_assignsubmission_file/stats.py" for who in ("Ada Quill_7001", "Bo Østergård_7002")],
        MOODLE,
        [
            ('ada@example.edu,Submitted,"Team 3",', 'ada@example.edu,Submitted,"Team 3",10'),
            ('bo@example.edu,Submitted,"Team 3",', 'bo@example.edu,Submitted,"Team 3",7'),
        ],
    ),
    "Brightspace": (
        [f"{n}-4 - s99000{n}, Some One - Feb 9, 2026 441 PM/stats.py" for n in (1, 2)],
        BRIGHTSPACE,
        [("Ada,Group 12,", "Ada,Group 12,10"), ("Bo,Group 12,", "Bo,Group 12,7")],
    ),
    "Blackboard": (
        [f"Homework_{who}_attempt_2026-03-02-16-41-07_stats.py" for who in ("aquill", "b_ost")],
        BLACKBOARD,
        [('"4.00",""', '"4.00","10"'), ('"3.50",""', '"3.50","7"')],
    ),
}


@pytest.mark.parametrize(
    ("encoding", "options"),
    [("utf-8", ""), ("utf-8-sig", "--roster ../lms.csv"), ("utf-16", ""), ("cp1252", "")],
)
@pytest.mark.parametrize("lms", JOURNEYS)
def test_from_the_download_to_the_upload(term, lms, encoding, options):
    names, export, filled = JOURNEYS[lms]
    saved(term.folder / "lms.csv", export.encode(encoding))
    term.batch(dict(zip(names, (MODEL, MEDIAN, "x"), strict=False)), options)
    output = term.run("export --into ../lms.csv --out up.csv")
    assert (term.root / "up.csv").read_bytes() == changed(export, *filled).encode(encoding)
    assert mentions(output, 2, 3, "rows")
    assert ("lundcy" if lms == "Canvas" and not options else "Cy") in output


def test_plain_csv_has_the_questions_and_tells_blank_from_zero(term):
    term.append(SETTINGS, ESSAY)
    term.batch({"ada.py": MEDIAN, "bo.py": MODEL, "cy.pdf": "x"})
    term.run("override ada essay 0 --reason Empty")
    output = term.run("export --out grades.csv")
    assert (term.root / "grades.csv").read_bytes().decode().split("\r\n") == [
        "student,name,group,status,mean,spread,tally,essay,raw_score,penalty,score,max_score",
        "ada,,,graded,1,3,3,0,7,0,7,15",
        "bo,,,awaiting marks,4,3,3,,,,,15",
        "cy,,,unreadable,,,,,,,,15",
        "",
    ]
    assert mentions(output, "bo", "no mark", "essay")


def test_stale_results_are_refused_until_the_batch_is_run_again(term):
    term.batch()
    term.edit(HIDDEN, "271828", "271829")
    with pytest.raises(GraderError, match=r"3 of the 3 results of stats are stale.*grader batch stats"):
        term.run("export --out grades.csv")
    assert not (term.root / "grades.csv").exists()
    term.run("batch")
    term.run("export --out grades.csv")
    assert rows_of((term.root / "grades.csv").read_bytes())["bo"]["score"] == "7"


def test_a_remembered_worksheet_keeps_its_times(term):
    saved(term.folder / "lms.csv", MOODLE)
    term.batch({"Ada Quill_7001_assignsubmission_file/stats.py": MODEL}, "--roster ../lms.csv")
    term.run("batch ../class")
    assert term.grades()["7001"].receipt.handed_in.hour == 16


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--out a.csv --scale", naming("--scale", "--into")),
        ("--out a.csv --into a.csv", "would overwrite"),
        ("--out gradebook.sqlite", "would overwrite"),
        ("--out a.xlsx", naming("--out", ".csv")),
    ],
)
def test_options_that_would_do_harm(term, options, cause):
    with pytest.raises(GraderError, match=cause):
        term.run(f"export {options}")


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@A1", " =1", "\t=1", "a;=1", "a\n=1"])
def test_a_name_is_no_formula(stats, name):
    (row,) = rows_of(assignment_csv(stats, [grade("ada", name=name)]).content).values()
    assert row["name"].replace("'", "") == name
    assert not any(
        part.strip().startswith(tuple("=+-@")) for part in row["name"].replace(";", "\n").split("\n")
    )


@pytest.fixture
def fill(stats, tmp_path):
    def fill(export, grades, **options):
        made = filled_export(stats, grades, saved(tmp_path / "lms.csv", export), **options)
        return made.content.decode(), made.lists

    return fill


@pytest.mark.parametrize(
    ("export", "old", "new"),
    [
        (CANVAS, "10.00", "25.00"),
        (MOODLE, "10.00", "25"),
        (BRIGHTSPACE, "ts:10", "ts:25"),
        (BLACKBOARD, ": 10", ": 25"),
    ],
    ids=range(4),
)
def test_another_maximum_needs_scaling(fill, export, old, new):
    export, grades = export.replace(old, new), [grade("Ada Quill", 10 / 3)]
    with pytest.raises(GraderError, match=naming(25, "stats", 10, "--scale")):
        fill(export, grades)
    content, lists = fill(export, grades, scale=True)
    assert content.replace("8.33", "") == export != content
    assert listed_under(lists, "by name")[0].startswith("Ada Quill ")


def test_the_column_is_found_by_title_or_named(fill):
    export = CANVAS.replace("Descriptive statistics", "Week 1")
    with pytest.raises(GraderError, match="--column: 'Quiz', 'Week 1'"):
        fill(export, [grade("aquill")])
    assert fill(export, [grade("aquill")], column="week 1")[0] == changed(export, ("4.00,,", "4.00,8.5,"))
    export = CANVAS.replace("Quiz", "Descriptive statistics")
    with pytest.raises(GraderError, match=naming("Descriptive statistics (5501)", "--column")):
        fill(export, [grade("aquill")])
    assert "4.00,8.5," in fill(export, [grade("aquill")], column="Descriptive statistics (5501)")[0]
    with pytest.raises(GraderError, match=naming("no column", "'Total'")):
        fill(BLACKBOARD, [grade("aquill")], column="Total")
    with pytest.raises(GraderError, match=naming("Canvas", "Moodle", "student", "score")):
        fill("student,score\naquill,\n", [grade("aquill")])


def test_zero_excused_and_ungraded_are_three_things(fill):
    grades = [
        grade("aquill", 0),
        grade("b_ost", status=Status.EXCUSED),
        grade("clund", status=Status.UNREADABLE),
    ]
    export = CANVAS.replace("B,,,", "B,,6.00,")
    content, lists = fill(export, grades)
    assert content == changed(export, ("4.00,,", "4.00,0,"), ("3.50,,", "3.50,EX,"))
    assert listed_under(lists, "stays") == ["clund (Lund, Cy): 6.00"]


def test_students_who_cannot_be_matched_are_listed(fill):
    grades = [grade("aquill"), grade("0990001"), grade("b_ost"), grade("nobody")]
    content, lists = fill(BLACKBOARD, grades)
    assert content == changed(BLACKBOARD, ('"3.50",""', '"3.50","8.5"'))
    assert lists[UNMATCHED][:-1] == ["nobody"]
    assert mentions(lists[UNMATCHED][-1], "aquill", "0990001", "aquill")


def test_a_name_never_overrules_an_id(fill):
    namesake = grade("4200", lms=Lms.CANVAS, name="quillada", ids={"canvas": "4200"})
    assert fill(CANVAS, [namesake, grade("b_ost")])[1][UNMATCHED] == ["4200 (quillada)"]


def test_the_worksheet_of_another_assignment_is_refused(fill):
    ids = {"moodle": "8001", "email": "ada@example.edu"}
    with pytest.raises(GraderError, match=naming("stats", "--roster")):
        fill(MOODLE, [grade("8001", lms=Lms.MOODLE, name="Ada Quill", ids=ids)])


def test_a_groups_grade_reaches_its_members(fill):
    content, _ = fill(MOODLE, [grade("55", lms=Lms.MOODLE, name="Team 3", ids={"moodle": "55"})])
    assert content == MOODLE.replace('"Team 3",', '"Team 3",8.5')
    content, _ = fill(BRIGHTSPACE, [grade("80003", lms=Lms.BRIGHTSPACE, name="Group 12", ids={})])
    assert content == BRIGHTSPACE.replace("Group 12,", "Group 12,8.5")


def test_a_worksheet_in_another_language(fill):
    export = (
        "ID;Vollständiger Name;E-Mail-Adresse;Status;Bewertung;Bestwertung;Änderbar;Abgabe;Geändert\n"
        "Teilnehmer/in7001;Ada Quill;ada@example.edu;Abgegeben;10,00;10,00;Ja;-;-\n"
    )
    content, lists = fill(export, [grade("7001", lms=Lms.MOODLE, ids={"moodle": "7001"})])
    assert content == changed(export, ("Abgegeben;10,00", "Abgegeben;8.5"))
    assert lists["Replaced"] == ["ada@example.edu (Ada Quill): 10,00 by 8.5"]


def test_the_course_joins_a_person_across_ids(stats):
    def moodle(number, name, assignment, **details):
        ids = {"moodle": number} | details.pop("ids", {})
        return grade(number, assignment=assignment, lms=Lms.MOODLE, name=name, ids=ids, **details)

    email = {"ids": {"email": "ada@example.edu"}, "person": "ada@example.edu"}
    first = [
        moodle("1", "Ada Quill", "stats", **email),
        moodle("2", "Bo Lund", "stats"),
        grade("cy", status=Status.EXCUSED),
        grade("di", status=Status.UNREADABLE),
        grade("ed", 0),
    ]
    second = [
        moodle("2", "Ada Quill-Berg", "more", score=1, **email),
        moodle("9", "Bo Lund", "more", score=2),
        grade("cy", assignment="more"),
        grade("di", assignment="more"),
        grade("ada@example.edu", status=Status.MISSING, assignment="more"),
    ]
    made = course_csv([(stats, first), (replace(stats, name="more"), second)], join_people([first, second]))
    assert made.content.decode().split("\r\n")[:-1] == [
        "student,name,stats,more,total,max_total,remarks",
        "2,Bo Lund,8.5,2,10.5,20,",
        "ada@example.edu,Ada Quill-Berg,8.5,1,9.5,20,",
        "cy,,,8.5,8.5,10,stats: excused",
        "di,,,8.5,,20,stats: unreadable",
        "ed,,0,,0,20,more: not handed in",
    ]
    assert listed_under(made.lists, "by name") == ["2 (Bo Lund)"]


def test_the_zip_that_a_student_packs_is_graded_alone_and_in_a_class(tmp_path):
    course = statistics_course(tmp_path / "course").course.root
    code = MODEL.replace("max(numbers) - min(numbers)", "width(numbers)") + "from helper import width\n"
    helper = "def width(numbers):\n    return max(numbers) - min(numbers)\n"
    write(course / "assignments/stats", {"stats.py": code, "helper.py": helper})
    run_grader("submit", "stats", "--out", "../ada.zip", cwd=course)
    run_grader("grade", "--submission", "../ada.zip", "--unconfined", "--json", "one.json", cwd=course)
    assert results_in(course / "one.json")["ada"]["score"] == 10

    files = {"quillada_4101_9001_stats-submission-1.zip": (tmp_path / "ada.zip").read_bytes()}
    files |= {"lundcy_4103_9002_stats.zip": zipped({"stats.py": MODEL, "../x": ""})}
    saved(tmp_path / "submissions.zip", zipped(files))
    run_grader("batch", "stats", "../submissions.zip", "--unconfined", "-j1", cwd=course)
    run_grader("export", "--out", "course.csv", cwd=course)
    rows = rows_of((course / "course.csv").read_bytes())
    assert (rows["4101"]["total"], rows["4103"]["total"]) == ("10", "")
