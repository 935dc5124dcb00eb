"""Marks by hand, dropped tests, deadlines and the explanation of a grade."""

from datetime import UTC, datetime, timedelta

import pytest
from courses import MODEL, write
from gradebooks import ESSAY, HIDDEN, MEDIAN, NEVER_ZERO, SETTINGS, Term, recorded
from hypothesis import given
from hypothesis import strategies as st
from messages import mentions, naming
from msgspec.structs import replace

from grader.batch.scheduling import Outcome
from grader.course.config import LatePolicy
from grader.errors import GraderError
from grader.lms.handins import Receipt
from grader.results.gradebook.deadlines import Calendar
from grader.results.scores import Status
from grader.verdicts import Verdict


@pytest.fixture
def term(tmp_path):
    made = Term(tmp_path)
    made.batch()
    return made


def set_deadline(term, deadline="2026-03-28T23:59:00", zone="Europe/Copenhagen"):
    term.edit(SETTINGS, "file =", f"deadline = {deadline}\nfile =")
    term.append("course.toml", f"timezone = '{zone}'\n[late]\npercent_per_day = 10\nzero_after_days = 8")


def test_a_mark_outlives_regrades_and_is_flagged_when_the_work_changes(term):
    assert "bo: 7 -> 6" in term.run("override bo mean 0 --reason 'hard-coded' --comment 'See me.'")
    term.append(HIDDEN, "# fixed")
    term.batch()
    grade = term.grades()["bo"]
    assert (grade.score, grade.automatic["mean"], grade.flags) == (6, 1, ())
    assert grade.comments == {"mean": "See me."}
    assert mentions(term.batch({"bo.py": MODEL}), "bo", "changed", "mark", "`mean`")
    assert term.scores()["bo"] == 6
    term.run("override bo mean --undo --reason fixed")
    term.run("comment bo -q mean --undo")
    grade = term.grades()["bo"]
    assert (grade.score, grade.comments, grade.flags) == (10, {}, ())
    history = term.run("explain bo").split("History")[1]
    assert history.index("mean: 0 / 4 (hard-coded)") < history.index("mean: undone (fixed)")


def test_a_mark_keeps_its_share_when_the_points_change(term):
    term.run("override bo mean 3 --reason nearly")
    term.edit(SETTINGS, "points = 4", "points = 2")
    grade = term.grades()["bo"]
    assert grade.questions["mean"].score == 1.5
    assert "was 3 of 4" in grade.flags[0]
    term.edit(SETTINGS, "questions.mean", "questions.average")
    assert mentions(term.grades()["bo"].flags[0], "`mean`", "gone")


def test_unreadable_work_has_a_score_once_every_question_is_marked(term):
    term.batch({"di/report.pdf": "%PDF"})
    for question in ("mean", "spread", "tally"):
        assert term.scores()["di"] is None
        term.run(f"override di {question} 2 --reason 'read on paper'")
    assert term.scores()["di"] == 6


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("override bob mean 1 --reason r", naming("bob", "'bo'?")),
        ("override bo men 1 --reason r", naming("men", "'mean'?")),
        ("override bo mean 4.5 --reason r", "between 0 and 4"),
        ("override bo mean nan --reason r", "between 0 and 4"),
        ("override --reason r -- bo mean -1", "between 0 and 4"),
        ("override bo mean 1 --reason ' '", "say why"),
        ("override bo mean --reason r", "SCORE or --undo"),
        ("override bo mean --undo --reason r", naming("undo", "bo", "mean")),
        ("drop test_mean --reason r", naming("test_public.py::test_mean", "test_hidden.py::test_mean")),
        ("drop test_hidden.py::test_mean --reason r", naming("mean", "`points`", 0)),
        ("drop test_singel --reason r", naming("test_singel", "test_hidden.py::test_single")),
        ("extend bo --days 2 --reason r", "no `deadline`"),
        ("extend bo --until 01/02/2026 --reason r", naming("01/02/2026", "month")),
        ("handed-in bo '2026-01-02 10:00' --reason r", naming("course.toml", "timezone")),
    ],
)
def test_a_bad_decision_is_refused(term, line, message):
    before = term.assignment.course.gradebook.read_bytes()
    with pytest.raises(GraderError, match=message):
        term.run(line)
    assert term.assignment.course.gradebook.read_bytes() == before


def test_a_dropped_test_s_points_go_to_the_others(term):
    assert mentions(term.run("drop test_single --reason flaky"), "cy: 9 -> 10", "dropped")
    term.run("drop 'test_mean[13]' --reason flaky")
    assert term.scores() == pytest.approx({"ada": 10, "bo": 6 + 4 / 3, "cy": 10})
    assert "test_hidden.py::test_single: flaky" in term.batch()
    assert term.ran == 0
    assert mentions(term.run("drop test_single --undo --reason fixed"), "cy: 10 -> 9", "again")


def test_public_tests_never_step_in_for_dropped_ones(term):
    term.run("drop test_single --reason flaky")
    term.append(HIDDEN, "# test_negative is deleted")
    whole = recorded()[NEVER_ZERO]
    fewer = replace(whole, results=tuple(r for r in whole.results if "negative" not in r.case.id))
    term.run_queued = lambda queued: Outcome(queued.submission, [fewer])
    assert mentions(term.run("batch"), "dropped", "`spread`", "count")
    assert term.scores()["cy"] == 7


def test_tests_that_a_dropped_one_kept_from_running_are_flagged(term):
    verdicts = {
        "test_mean[1]": Verdict.TIMEOUT,
        "test_mean[13]": Verdict.TIMEOUT,
        "test_mean[57]": Verdict.SKIPPED,
    }
    results = [
        replace(r, verdict=verdicts.get(r.case.id.split("::")[1], r.verdict))
        for r in recorded()[MODEL].results
    ]
    term.run_queued = lambda queued: Outcome(
        queued.submission, [replace(recorded()[MODEL], results=tuple(results))]
    )
    term.run("batch --regrade")
    term.run("drop 'test_mean[1]' --reason slow")
    assert mentions(term.grades()["ada"].flags[0], "dropped", "`mean`", "time")


@pytest.mark.parametrize(
    "sheet",
    [
        "student,essay,comment\nada,4.5,Clear. Ærligt!\nbo,0,\ncy,,\n",
        "\ufeffStudent;Why it works;Feedback\r\nADA;4,5;Clear. Ærligt!\r\nbo;0;\r\n;;\r\n",
        "username\tmark\tcomment\nada\t4.5\tClear. Ærligt!\nbo\t0\t\n".encode("utf-16"),
        "student,question,mark,comment\nada,essay,4.5,Clear. Ærligt!\nbo,essay,0,\n",
        "student,mean,essay,essay comment,score\nada,1,4.5,Clear. Ærligt!,10\nbo,1,0,,7\n",
    ],
)
def test_a_written_answer_takes_its_marks_from_a_sheet(term, sheet):
    term.append(SETTINGS, ESSAY)
    grade = term.grades()["cy"]
    assert (grade.status, grade.score, grade.raw_score, grade.stale) == (Status.UNMARKED, None, 9, "")
    write(term.folder, {"marks.csv": sheet})
    assert "Recorded 3." in term.run("marks ../marks.csv")
    assert term.scores() == {"ada": 14.5, "bo": 7, "cy": None}
    assert term.grades()["ada"].comments == {"essay": "Clear. Ærligt!"}
    assert "Recorded 0." in term.run("marks ../marks.csv")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("bo,6", naming("line 3", "essay", 0, 5, 6)),
        ("bo,good", naming("line 3", "'essay'", "'good'")),
        ("zed,1", naming("line 3", "student", "'zed'")),
        ("ada,3", naming("line 3", "ada", "line 2")),
    ],
)
def test_one_bad_row_refuses_the_sheet(term, row, message):
    term.append(SETTINGS, ESSAY)
    write(term.folder, {"marks.csv": f"student,essay\nada,4\n{row}\n"})
    with pytest.raises(GraderError, match=message):
        term.run("marks ../marks.csv")
    assert set(term.scores().values()) == {None}


def test_a_tested_question_takes_marks_from_a_sheet_only_if_named(term):
    write(term.folder, {"marks.csv": "student,mean\nbo,4\nzed,1\n"})
    with pytest.raises(GraderError, match="--question"):
        term.run("marks ../marks.csv")
    assert "Left out" in term.run("marks ../marks.csv -q mean --skip-unknown")
    assert term.scores()["bo"] == 10


# Summer time begins in Copenhagen in the night after the deadline.
@pytest.mark.parametrize(
    ("time", "days", "score"),
    [
        ("2026-03-28 23:59:59", 0, 7),
        ("2026-03-28 22:59Z", 0, 7),
        ("2026-03-28 23:00Z", 1, 6),
        ("2026-03-29 23:59", 1, 6),
        ("2026-03-30 00:00", 2, 5),
        ("2026-03-29 22:30Z", 2, 5),
        ("2026-04-05 12:00", 8, 0),
    ],
)
def test_each_day_begun_costs_a_share_of_the_maximum(term, time, days, score):
    set_deadline(term)
    term.run(f"handed-in bo '{time}' --reason 'by mail'")
    grade = term.grades()["bo"]
    assert (grade.days_late, grade.raw_score, grade.penalty, grade.score) == (days, 7, 7 - score, score)


def test_a_later_hand_in_never_costs_less(term):
    set_deadline(term, "2026-10-24T23:59:00")
    policy = LatePolicy(percent_per_day=15, grace_minutes=30, zero_after_days=3)
    calendar = Calendar(replace(term.assignment, late=policy))

    def deduction(minutes):
        time = datetime(2026, 10, 24, 21, 59, tzinfo=UTC) + timedelta(minutes=minutes)
        return calendar.judge(Receipt(student="bo", handed_in=time), None, None).deduction

    @given(st.integers(-3000, 9000), st.integers(0, 3000))
    def check(minutes, more):
        assert 0 <= deduction(minutes) <= deduction(minutes + more) <= 10

    check()
    assert list(map(deduction, (30, 31, 25 * 60, 25 * 60 + 1, 73 * 60, 73 * 60 + 1))) == [
        0,
        1.5,
        1.5,
        3,
        4.5,
        10,
    ]


def test_extensions_and_excuses(term):
    set_deadline(term)
    late = {
        f"7000{n}-40500 - s{n}, Student {n} - 31 March, 2026 110 PM/stats.py": MEDIAN for n in (1, 2, 3, 4)
    }
    assert "3 days late: 7 less 3" in term.batch(late, name="late")
    sheet = (
        "username;until;days;excused;assignment\ns1;31.03.2026;;;stats\ns2;;2;no;\ns3;;;yes;\ns4;;9;;other\n"
    )
    write(term.folder, {"extensions.csv": sheet})
    assert mentions(term.run("extensions ../extensions.csv"), "s1: 4 -> 7", "penalty")
    grades = term.grades()
    assert [grades[f"s{n}"].score for n in (1, 2, 3, 4)] == [7, 6, None, 4]
    assert grades["s3"].status is Status.EXCUSED
    term.run("extend s4 --until '2026-03-31 13:10' --reason ill")
    term.run("extend s1 --undo --reason 'the wrong student'")
    term.run("excuse s3 --undo --reason 'the wrong student'")
    assert [term.scores()[f"s{n}"] for n in (1, 2, 3, 4)] == [4, 6, 4, 7]
    with pytest.raises(GraderError, match=naming("2025-03-31", "deadline")):
        term.run("extend s1 --until 2025-03-31 --reason ill")


def test_lateness_is_never_guessed(term):
    set_deadline(term)
    assert mentions(term.batch(), "time", "unknown", 3)
    output = term.batch({"lundbo_LATE_4102_90007_stats.py": MEDIAN}, name="canvas")
    assert mentions(output, "4102 (lundbo)", "late", "grader handed-in")
    assert term.scores()["4102"] == 7


@pytest.mark.parametrize(
    ("zone", "message"), [("", naming("course.toml", "timezone")), ("Europe/Kopenhagen", "Copenhagen")]
)
def test_a_deadline_needs_a_time_zone(term, zone, message):
    set_deadline(term, zone=zone)
    with pytest.raises(GraderError, match=message):
        term.batch()


def test_a_deadline_may_bring_its_own_offset(term):
    set_deadline(term, "2026-03-28T23:59:00-05:00", zone="")
    term.run("handed-in bo '2026-03-29 04:59Z' --reason mail")
    term.run("handed-in cy '2026-03-29 00:00' --reason mail")
    assert term.scores() == {"ada": 10, "bo": 7, "cy": 8}


def test_an_explanation_accounts_for_every_point(term):
    set_deadline(term)
    term.run("override cy mean 3.5 --reason 'uses a loop'")
    term.run("handed-in cy 2026-03-29 --reason mail")
    text = term.run("explain cy --code")
    for part in (
        "0 / 1         wrong: One number. [test_hidden.py::test_single]",
        "spread([271828])",
        "3.5 / 4 (uses a loop). The tests give 4.",
        "Raw score: 3.5 + 2 + 3 = 8.5",
        "Late penalty: 1",
        "Score: 7.5 / 10",
        "return max(numbers) - min(numbers) or 1",
    ):
        assert part in text
