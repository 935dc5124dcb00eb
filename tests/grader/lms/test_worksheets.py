"""Moodle's grading worksheet, in any language and with any of its optional columns."""

import csv
import io
import itertools
from datetime import datetime

import pytest
from babel.dates import format_datetime
from courses import MODEL, statistics_course, write
from downloads import listed, saved
from messages import naming

from grader.errors import GraderError
from grader.lms.gradesheets import grade_columns, lms_of
from grader.lms.handins import Lms
from grader.lms.roster import read_roster
from grader.lms.tables import read_table
from grader.lms.times import parse_time
from grader.lms.worksheets import locked_rows, worksheet_of

EARLY, LATE, OTHER = datetime(2026, 3, 2, 16, 41), datetime(2026, 11, 6, 0, 5), datetime(2026, 6, 9, 12, 0)
WORDS = {
    "de": ("Teilnehmer/in", "Zur Bewertung abgegeben", "Entwurf (nicht abgegeben)", "Keine Abgabe"),
    "fr": ("Participant ", "Remis pour évaluation", "Brouillon (non remis)", "Pas de travail remis"),
    "zh": ("参与者", "已提交", "草稿（未提交）", "未提交"),
}
STAMPS = {"de": "EEEE, d. MMMM y, HH:mm", "fr": "EEEE d MMMM y, HH:mm", "zh": "y年MM月d日 EEEE HH:mm"}
OPTIONAL = ("name", "department", "dates", "group", "workflow", "marker", "text")


def worksheet(language, *options):
    """Its headers say nothing."""
    word, submitted, draft, nothing = WORDS[language]
    early, late, other = (format_datetime(t, STAMPS[language], locale=language) for t in (EARLY, LATE, OTHER))
    columns = [
        ("", [f"{word}{n}" for n in (7001, 7002, 7003, 7004)]),
        ("name", ["Ada Quill", "Bo Lund", "Cy Berg", "Di Holm"]),
        ("name", [f"{name}@example.edu" for name in ("ada", "bo", "cy", "di")]),
        ("department", ["Physik"] * 4),
        ("", [submitted, f"{submitted} -  - 3 x", f"{draft} - y: {other}", nothing]),
        *[("dates", [other] * 4), ("dates", [other] * 4), ("dates", [""] * 4)],
        ("group", ["Alpha", "Alpha", "Beta", "Gamma"]),
        ("marker", ["Mo Marker", "", "Mo Marker", "Mo Marker"]),
        ("", ["10,00"] * 4),
        ("", ["10,00"] * 4),
        ("workflow", ["w"] * 4),
        ("", ["Ja", "Ja", "Nein", "Ja"]),
        ("", [early, early, late, "-"]),
        ("text", [other, other, "10", ""]),
        ("", [other, "-", "-", "-"]),
        ("", [""] * 4),
    ]
    kept = [[f"列{i}", *cells] for i, (option, cells) in enumerate(columns) if option in ("", *options)]
    buffer = io.StringIO()
    csv.writer(buffer).writerows(zip(*kept, strict=True))
    return buffer.getvalue()


@pytest.mark.parametrize("language", WORDS)
def test_every_layout_is_read_by_its_structure(tmp_path, language):
    for options in itertools.chain.from_iterable(itertools.combinations(OPTIONAL, n) for n in range(8)):
        if ("marker" in options and "workflow" not in options) or (
            "department" in options and "name" not in options
        ):
            continue
        path = saved(tmp_path / "sheet.csv", worksheet(language, *options))
        people, table = read_roster(path).people, read_table(path)
        assert [person.ids["moodle"] for person in people] == ["7001", "7002", "7003", "7004"], options
        assert [person.handed_in for person in people] == [EARLY, EARLY, LATE, None], options
        assert [bool(person.draft) for person in people] == [False, False, True, False], options
        assert [bool(person.extension) for person in people] == [False, False, True, False], options
        assert people[2].group == "Beta" * ("group" in options), options
        assert (people[2].id, people[2].name) == (
            ("cy@example.edu", "Cy Berg") if "name" in options else ("7003", "")
        ), options
        ((position, _, maximum),) = grade_columns(table, lms_of(table))
        assert (table.headers[position], maximum) == ("列10", 10), options
        assert locked_rows(table, worksheet_of(table)) == [table.rows[2]]


@pytest.mark.parametrize("number", [7003, 55])
def test_a_group_s_work_and_time_reach_its_members_whatever_its_number(tmp_path, number):
    stats = statistics_course(tmp_path / "course")
    source = write(tmp_path / "in", {f"Alpha_{number}_assignsubmission_file/stats.py": MODEL})
    receipts = listed(stats, source, saved(tmp_path / "sheet.csv", worksheet("fr", "name", "group")))[1]
    assert {student: r.handed_in for student, r in receipts.items()} == {"7001": EARLY, "7002": EARLY}


def test_a_group_that_the_worksheet_lacks_is_not_the_participant_with_its_number(tmp_path):
    stats = statistics_course(tmp_path / "course")
    source = write(tmp_path / "in", {"Omega_7003_assignsubmission_file/stats.py": MODEL})
    receipts = listed(stats, source, saved(tmp_path / "sheet.csv", worksheet("de", "name", "group")))[1]
    assert [(receipt.person, bool(receipt.notes)) for receipt in receipts.values()] == [("", True)]


def test_a_time_that_cannot_be_read_refuses_the_worksheet(tmp_path):
    with pytest.raises(GraderError, match=naming("line 4", "English")):
        read_roster(saved(tmp_path / "sheet.csv", worksheet("de").replace("November 2026", "November 2569")))


@pytest.mark.parametrize("header", ["student", "identifier"])
def test_numbered_ids_do_not_make_a_worksheet(tmp_path, header):
    rows = "".join(f"student00{n},Some One,CS,2027,02465,A,-,x\n" for n in (1, 2))
    path = saved(tmp_path / "list.csv", f"{header},name,programme,year,course,section,note,room\n{rows}")
    assert lms_of(read_table(path)) is Lms.PLAIN
    assert [person.ids for person in read_roster(path).people] == [{"id": "student001"}, {"id": "student002"}]


@pytest.mark.parametrize(
    ("languages", "pattern"),
    [
        (
            "en ar bg ca cs da de el et fi fr he hi hr id it lv nb nl pl pt ro ru sk sl sv th uk",
            "EEEE, d MMMM y, HH:mm",
        ),
        ("en ar el es he", "EEEE, d MMMM y, h:mm a"),
        ("es pt", "EEEE, d 'de' MMM 'de' y, HH:mm"),
        ("fi da", "EEEE d. MMMM y, 'kl.' HH.mm"),
        ("fr", "EEEE d MMMM y 'à' HH'h'mm"),
        ("hu lt", "y. MMMM d., EEEE, HH:mm"),
        ("tr", "d MMMM y, EEEE, HH:mm"),
        ("vi", "EEEE, d MMMM y, HH:mm"),
        ("ja zh_Hant", "y年 MM月 d日(EEEE) HH:mm"),
        ("zh", "y年M月d日EEEE ah:mm"),
        ("ko", "y년 M월 d일, EEEE, a h:mm"),
    ],
)
def test_a_time_in_any_language(languages, pattern):
    for language, month in itertools.product(languages.split(), range(1, 13)):
        moment = datetime(2026, month, 2 * month, 2 * month - 2, 41)
        text = format_datetime(moment, pattern, locale=language)
        assert parse_time(text) == moment, (language, text)


@pytest.mark.parametrize("ending", ["23:59 CET", "23:59 PT", "11:59 EST", "11:59 AoE", "noon", "5 PM", "PM"])
def test_no_word_that_matters_is_passed_over(ending):
    with pytest.raises(ValueError, match=naming(f"3 Feb 2027 {ending}", "date")):
        parse_time(f"3 Feb 2027 {ending}")
