"""Rosters and other tables, as people and spreadsheets save them."""

import csv
import io
from datetime import UTC, date, datetime

import openpyxl
import pytest
from downloads import BLACKBOARD, BRIGHTSPACE, CANVAS, MOODLE, saved
from hypothesis import given, settings
from hypothesis import strategies as st
from messages import naming

from grader.errors import GraderError
from grader.lms.handins import Person, Receipt
from grader.lms.roster import Roster, read_roster
from grader.lms.tables import read_table

ROSTER = 'Student ID,Name,Group\n0042,Bo Østergård,Team 1\n0043,"Müller, Cy",\n'
PEOPLE = [
    Person(id="0042", name="Bo Østergård", ids={"number": "0042"}, group="Team 1"),
    Person(id="0043", name="Müller, Cy", ids={"number": "0043"}),
]
SEMICOLONS = "Student ID;Name;Group\r\n0042;Bo Østergård;Team 1\r\n0043;Müller, Cy;\r\n"
SAVED_AS = {
    "plain": ROSTER,
    "CSV UTF-8": ROSTER.encode("utf-8-sig"),
    "quoted after a mark": ROSTER.replace("Student ID", '"Student ID"').encode("utf-8-sig"),
    "European CSV": SEMICOLONS.encode("cp1252"),
    "Unicode text": SEMICOLONS.replace(";", "\t").encode("utf-16"),
    "old Mac": ROSTER.replace("\n", "\r"),
    "sep line": f"sep=;\r\n{SEMICOLONS}",
    "titles": f"Class list, spring;;\nName:;A. Teacher;\n;;\n{SEMICOLONS};;\nTotal;2;\n",
    "padded": ROSTER.replace("\n", ",,\n").replace("Bo ", " Bo\xa0").replace("Name", " NAME "),
    "decomposed": ROSTER.replace("ü", "u\u0308"),
    "ids as text": ROSTER.replace("0042", "'0042").replace("0043", '="0043"'),
    "pasted twice": f"```\n{ROSTER}{ROSTER}```\n",
}


def table_of(tmp_path, content):
    return read_table(saved(tmp_path / "list.csv", content))


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_roster_is_the_same_however_it_was_saved(tmp_path, way):
    assert read_roster(saved(tmp_path / "list.csv", SAVED_AS[way])).people == PEOPLE


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Marks")
    sheet.append(["Week 1"])
    sheet.append(["student", "mark", "until"])
    sheet.append([990001, 0.1 + 0.2, date(2027, 2, 3)])
    sheet.append(["bo", 0.8, datetime(2027, 2, 3)])
    sheet["B4"].number_format = "0%"
    book.save(tmp_path / "marks.xlsx")
    first, second = read_table(tmp_path / "marks.xlsx").rows
    assert (first[0], first.number(1), first.time(2)) == ("990001", 0.3, date(2027, 2, 3))
    assert second.time(2) == datetime(2027, 2, 3)
    with pytest.raises(GraderError, match=naming("line 4", "'mark'", "'80%'")):
        second.number(1)
    book.create_sheet("Old").append(["student", "mark"])
    book.save(tmp_path / "marks.xlsx")
    with pytest.raises(GraderError, match="sheets Marks and Old"):
        read_table(tmp_path / "marks.xlsx")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (",,\n\n", "is empty"),
        ("id,name\n", "lists nobody"),
        ("ada,Ada Quill\n", naming("header", "Ada Quill")),
        ("id,name\n1,Quill, Ada\n", naming("line 2", "cells")),
        ('id,name\n1,"Ada\n2,Bo\n', naming("line 2", '"', "closed")),
        ("id,name\n1,Ada\n1,Bo\n", naming("line 3", 1, "line 2")),
        ("id,name,group\n,,7\n", naming("line 2", "student")),
        ("id,name\n2.02712E+11,Ada\n", naming("line 2", "2.02712E+11")),
        ("id,ID\n1,2\n", "two columns"),
        (b"PK\3\4 cut short", naming("list.csv", "workbook")),
        (b"\xd0\xcf\x11\xe0\0\0\0", naming("list.csv", "CSV UTF-8")),
    ],
)
def test_a_bad_roster_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(GraderError, match=cause):
        read_roster(saved(tmp_path / "list.csv", content))


def test_numbers(tmp_path):
    rows = table_of(tmp_path, "id;mark\na;8,5\nb;0\nc;\nd;−1.25\ne;８．５\nf;0,125\n").rows
    assert [row.number(1) for row in rows] == [8.5, 0, None, -1.25, 8.5, 0.125]
    for text in ("1,234", "NaN", "inf", "1e999", "#DIV/0!", "8/10", "1_0"):
        with pytest.raises(GraderError, match="line 2: under 'mark'"):
            table_of(tmp_path, f"id;mark\na;{text}\n").rows[0].number(1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2027-02-03", date(2027, 2, 3)),
        ("2027-02-03T23:59:30", datetime(2027, 2, 3, 23, 59, 30)),
        ("2027-02-03 23:59+01:00", datetime(2027, 2, 3, 22, 59, tzinfo=UTC)),
        ("03.02.2027", date(2027, 2, 3)),
        ("03.02.2027 23.59", datetime(2027, 2, 3, 23, 59)),
        ("2/13/27 12:05 AM", datetime(2027, 2, 13, 0, 5)),
        ("13-02-2027 9:30", datetime(2027, 2, 13, 9, 30)),
        ("3-Feb-27", date(2027, 2, 3)),
        ("Wednesday, February 3, 2027, 11:59 PM", datetime(2027, 2, 3, 23, 59)),
        ("3. März 2027", date(2027, 3, 3)),
    ],
)
def test_times(tmp_path, text, expected):
    assert table_of(tmp_path, f"id;until\na;{text}\n").rows[0].time(1) == expected


@pytest.mark.parametrize(("other", "month"), [("13/02/2027", 2), ("02/13/2027 9:00", 3)])
def test_the_column_settles_whether_the_day_comes_first(tmp_path, other, month):
    assert table_of(tmp_path, f"id,until\na,03/02/2027\nb,{other}\n").rows[0].time(1).month == month


@pytest.mark.parametrize("text", ["03/02/2027", "2027-02-30", "2027-02-03 13:00 PM", "46421.99", "Feb 3"])
def test_a_doubtful_time_is_refused(tmp_path, text):
    with pytest.raises(GraderError, match=r"line 2: under 'until'.*2026-03-31"):
        table_of(tmp_path, f"id,until\na,{text}\n").rows[0].time(1)


@pytest.mark.parametrize("export", [CANVAS, MOODLE, BRIGHTSPACE, BLACKBOARD], ids=range(4))
def test_each_lms_export_is_a_roster(tmp_path, export):
    roster = read_roster(saved(tmp_path / "export.csv", export))
    assert len(roster.people) == 3
    assert roster.find("bo østergård") is roster.find("Østergård, Bo") is roster.people[1]


def test_a_person_is_found_by_any_alias(tmp_path):
    roster = read_roster(saved(tmp_path / "export.csv", CANVAS))
    assert {roster.find(alias).id for alias in ("4101", "0990001", "990001", "AQuill")} == {"aquill"}
    table = table_of(tmp_path, 'E-mail,Student No.\naquill@example.edu,\n,"990,002"\nnobody@example.edu,\n')
    assert [roster.named_in(row).id for row in table.rows[:2]] == ["aquill", "b_ost"]
    with pytest.raises(GraderError, match=naming("line 4", "no student")):
        roster.named_in(table.rows[2])


def test_an_ambiguous_alias_is_refused_and_an_exact_id_is_not():
    roster = Roster.of(Receipt(student=s, name="Ada Quill", ids={"id": s}) for s in ("07", "007"))
    assert roster.find("007").id == "007"
    for text in ("7", "Ada Quill"):
        with pytest.raises(GraderError, match=naming("07", "007")):
            roster.find(text)


CELLS = st.lists(st.text('aØ ,;"\n\t', max_size=5), min_size=2, max_size=2)


@settings(max_examples=150)
@given(
    st.lists(CELLS, min_size=1, max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_filling_changes_one_cell_and_no_other_byte(tmp_path_factory, others, delimiter, encoding, quoting):
    def written(mark):
        rows = [[f"s{n}", left, mark if n == 0 else "1", right] for n, (left, right) in enumerate(others)]
        buffer = io.StringIO()
        csv.writer(buffer, delimiter=delimiter, quoting=quoting).writerows([["id", "a", "mark", "b"], *rows])
        return buffer.getvalue().encode(encoding)

    table = table_of(tmp_path_factory.getbasetemp(), written(""))
    assert table.filled(2, {table.rows[0].line: "8.5"}) == written("8.5")


@pytest.mark.parametrize(
    ("content", "count"),
    [
        ("last name,first name,username\nAdams,Al,aa\nMean,Sok,sm\n", 2),
        ("last name,first name\nAdams,Al\nMedian,Sok\n", 2),
        ("name,student id\nAl,1\nMean,2\n", 2),
        ("name\nAl\nMean\n", 2),
        ("name,username,essay\nAl,aa,4\nMean,sm,3\nMean,,3.5\nTotal:,,7\n", 2),
    ],
)
def test_a_last_row_is_a_summary_only_if_it_names_nobody(tmp_path, content, count):
    assert len(read_roster(saved(tmp_path / "list.csv", content)).people) == count


@pytest.mark.parametrize(
    ("row", "is_student"),
    [("Student,Test,9,,abc", False), (f"Testelev,,9,,{'0f' * 20}", False), ("Student,Test,9,77,ts", True)],
)
def test_canvas_s_test_student_is_no_student(tmp_path, row, is_student):
    export = f"LastName,FirstName,ID,SIS User ID,SIS Login ID,Section\nQuill,Ada,4101,,aq,A\n{row},A\n"
    assert len(read_roster(saved(tmp_path / "export.csv", export)).people) == 1 + is_student
