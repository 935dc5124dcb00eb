"""The course grade: its arithmetic against brute force, and its rules from a gradebook to an export."""

import csv
import itertools
import math
import shutil
from fractions import Fraction
from pathlib import Path

import pytest
from courses import MODEL, write
from downloads import BLACKBOARD, BRIGHTSPACE, CANVAS, MOODLE, saved, zipped
from gradebooks import ESSAY, MEDIAN, NEVER_ZERO, Term, in_process
from hypothesis import given, settings
from hypothesis import strategies as st
from messages import mentions, naming

from grader.course.config import Category, Course, CourseLatePolicy
from grader.errors import GraderError
from grader.results.course_grade import Work, course_grade, exact


@st.composite
def terms(draw):
    categories, work = {}, {}
    for title in "xyz"[: draw(st.integers(1, 3))]:
        names = [f"{title}{n}" for n in range(draw(st.integers(1, 3)))]
        categories[title] = Category(
            assignments=tuple(names),
            weight=draw(st.sampled_from([2.5, 30, 60])),
            drop_lowest=draw(st.integers(0, len(names) - 1)),
            bonus=title == "z",
            allow_slip_days=draw(st.integers(0, 3)) > 0,
        )
        for name in (name for name in names if draw(st.integers(0, 5))):
            points = sorted(draw(st.lists(st.integers(0, 8), min_size=1, max_size=3)))
            work[name] = Work(tuple(map(Fraction, points)), Fraction(draw(st.sampled_from([7, 10]))))
    late = CourseLatePolicy(
        slip_days=draw(st.integers(0, 4)), slip_days_per_assignment=draw(st.sampled_from([None, 1]))
    )
    return Course(root=Path(), title="", grade=categories, late=late), work


def by_hand(course, work, spent):
    """With these slip days: sort each category, and leave out the lowest."""
    weighted, weights, bonus = 0, 0, 0
    for category in course.grade.values():
        shares = sorted(
            work[n].points[spent.get(n, 0)] / work[n].out_of for n in category.assignments if n in work
        )
        if kept := shares[category.drop_lowest :] or shares[-1:]:
            part = Fraction(category.weight) * sum(kept) / len(kept)
            bonus += part * category.bonus
            weighted += part * (not category.bonus)
            weights += Fraction(category.weight) * (not category.bonus)
    return 100 * weighted / weights + bonus if weights else None


@settings(max_examples=150, derandomize=True, deadline=None)
@given(terms())
def test_the_grade_is_the_best_of_all_ways_to_spend_the_slip_days(term):
    course, work = term
    grade = course_grade(course, work)
    if by_hand(course, work, {}) is None:
        assert grade is None
        return
    most = course.late.slip_days_per_assignment or 9
    free = [n for c in course.grade.values() if c.allow_slip_days for n in c.assignments if n in work]
    ways = [
        dict(zip(free, days, strict=True))
        for days in itertools.product(*(range(len(work[name].points[: most + 1])) for name in free))
        if sum(days) <= course.late.slip_days
    ]
    best, fewest = max((by_hand(course, work, way), -sum(way.values())) for way in ways)
    assert grade.percent == min(100, Fraction(math.floor(100 * best + Fraction(1, 2)), 100))
    assert sum(grade.means[title] * weight for title, weight in grade.weights.items()) == best
    assert (by_hand(course, work, grade.slip_days), sum(grade.slip_days.values())) == (best, -fewest)
    assert grade.slip_days.keys().isdisjoint(grade.dropped)


@pytest.mark.parametrize(
    ("points", "out_of", "percent", "letter"),
    [
        (89.995, 100, 90, "A"),
        (89.9949, 100, 89.99, "B"),
        (0.999833333, 3.333333333, 30, "B"),
        (2.9, 10, 29, "F"),
    ],
)
def test_the_letter_follows_the_percent_as_it_is_shown(points, out_of, percent, letter):
    only = {"x": Category(assignments=("a",), weight=1)}
    course = Course(root=Path(), title="", grade=only, letters={"F": 0, "A": 90, "B": 30})
    grade = course_grade(course, {"a": Work((exact(points),), exact(out_of))})
    assert (float(grade.percent), grade.letter) == (percent, letter)


SCHEME = """
timezone = "UTC"
[late]
percent_per_day = 20
slip_days = 2
[letters]
A = 90
B = 70
F = 0
[grade.exercises]
assignments = ["stats", "two"]
weight = 60
drop_lowest = 1
[grade.exam]
assignments = ["exam"]
weight = 40
"""


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    """Out of 10: ada has 10, 10, 10; bo 7, 9, 7; and cy 9, nothing, 9."""
    term = Term(tmp_path_factory.mktemp("term"))
    term.edit("solutions/stats/assignment.toml", "file =", "deadline = 2020-01-10\nfile =")
    classes = {
        "stats": {"ada.py": MODEL, "bo.py": MEDIAN, "cy.py": NEVER_ZERO},
        "two": {"ada.py": MODEL, "bo.py": NEVER_ZERO},
        "exam": {"ada.py": MODEL, "bo.py": MEDIAN, "cy.py": NEVER_ZERO},
    }
    for name in ("two", "exam", "later"):
        shutil.copytree(term.root / "solutions/stats", term.root / "solutions" / name)
    term.append("course.toml", SCHEME)
    for name, files in classes.items():
        term.run(f"batch {write(term.folder / name, files)}", name)
    return term


@pytest.fixture
def term(graded, tmp_path):
    shutil.copytree(graded.root, tmp_path / "copy")
    made = Term(tmp_path)
    made.root = tmp_path / "copy"
    return made


def exported(term, *columns, options=""):
    in_process(term.root, f"export --out ../all.csv {options}")
    with (term.folder / "all.csv").open() as file:
        return [
            " ".join(row[c] for c in columns or ("percent", "letter")).strip() for row in csv.DictReader(file)
        ]


def test_weights_drops_missing_work_and_letters_need_no_regrade(term):
    assert exported(term) == ["100 A", "82 B", "90 A"]
    assert exported(term, options="--without exam") == ["100 A", "90 A", "90 A"]
    term.edit("course.toml", "drop_lowest = 1", "")
    term.edit("course.toml", "A = 90", "A = 95")
    assert exported(term, "percent", "exercises (%)") == ["100 100", "76 80", "63 45"]


def test_an_excuse_uses_no_drop_and_the_last_score_stays(term):
    term.run("excuse bo --reason ill", "two")
    term.run("excuse cy --reason ill", "exam")
    term.run("override cy mean 0 --reason copied")
    assert exported(term) == ["100 A", "70 B", "50 F"]


def test_slip_days_go_where_they_count_and_only_after_an_extension(term):
    term.run("handed-in bo 2020-01-13 --reason r")  # dropped anyway
    term.run("handed-in bo 2020-01-14 --reason r", "exam")
    term.run("extend bo --days 1 --reason r", "exam")
    assert exported(term, "percent", "slip_days")[1] == "74 2"  # 0.6 * 90 + 0.4 * (70 - 20)
    text = in_process(term.root, "course-grade bo")
    assert all(part in text for part in ("1 / 10", "dropped", "5 / 10", "54 + 20 = 74"))
    term.append("course.toml", "allow_slip_days = false")
    assert exported(term, "percent", "slip_days")[1] == "58 0"


def test_bonus_points_come_on_top_up_to_100(term):
    term.edit("course.toml", "weight = 40", "weight = 5\nbonus = true")
    assert exported(term, "percent") == ["100", "93.5", "94.5"]
    term.edit("course.toml", "weight = 5\nbonus = true", 'weight = 40\nbonus_questions = ["exam.tally"]')
    assert exported(term, "percent")[:2] == ["100", "94"]  # 7 of 7 in the exam


def test_work_that_is_not_yet_due_is_left_out_and_gives_no_letter(term):
    term.edit("course.toml", "drop_lowest = 1", "")
    term.edit("solutions/two/assignment.toml", "2020", "2999")
    assert exported(term) == ["100 A", "76 B", "90"]
    term.edit("course.toml", '["exam"]', '["exam", "later"]')
    assert exported(term) == ["100", "76", "90"]
    assert exported(term, options="--without later")[0] == "100 A"


@pytest.mark.parametrize(("decision", "cy"), [("extend cy --until 2099-01-01", "90"), ("excuse cy", "90 A")])
def test_an_early_decision_holds_for_someone_whom_the_download_lacks(term, decision, cy):
    term.append("course.toml", '[grade.project]\nassignments = ["later"]\nweight = 100')
    term.run(f"{decision} --reason ill", "later")
    term.run(f"batch {write(term.folder / 'later', {'ada.py': MODEL})}", "later")
    assert exported(term) == ["100 A", "41 F", cy]


@pytest.mark.parametrize(
    ("decision", "cy"),
    [
        ("excuse cy --reason ill", "90 A 20"),
        ("extensions ../list.csv", "90 A 20"),
        ("extend cy --until 2099-01-01 --reason ill", "90  30"),
        ("extend cy --days 1 --reason ill", "63 F 30"),
    ],
)
def test_someone_whom_only_other_assignments_know_can_be_excused_after_the_batch(term, decision, cy):
    term.edit("course.toml", "drop_lowest = 1", "")
    write(term.folder, {"list.csv": "student,excused\ncy,yes\n"})
    term.run(decision, "two")
    assert exported(term, "percent", "letter", "max_total") == ["100 A 30", "76 B 30", cy]
    with pytest.raises(GraderError, match="no student"):
        term.run("excuse cyy --reason ill", "two")


def test_an_excuse_under_an_id_that_the_assignment_lacks_is_not_lost_in_silence(term):
    write(term.folder, {"roster.csv": "id,email\nada,a@example.edu\nbo,b@example.edu\ncy,c@example.edu\n"})
    term.run(f"batch {write(term.folder / 'again', {'bo.py': MEDIAN})} --roster ../roster.csv")
    term.run("excuse b@example.edu --reason ill", "exam")
    assert mentions(in_process(term.root, "export --out ../all.csv"), "exam", "Undo", "bo")


@pytest.mark.parametrize(("mark", "cy"), [(2, ""), (0, "90 A")])
def test_points_given_by_hand_for_missing_work_wait_for_the_other_marks(term, mark, cy):
    write(term.folder, {"roster.csv": "id\nada\nbo\ncy\n", "again/ada.py": MODEL})
    term.run(f"batch {term.folder / 'again'} --roster ../roster.csv", "two")
    term.run(f"override cy mean {mark} --reason paper", "two")
    assert exported(term)[2] == cy


def test_work_that_waits_for_the_instructor_gives_no_grade_even_if_it_might_be_dropped(term):
    term.run(f"batch {write(term.folder / 'more', {'cy.py': bytes(2)})}", "two")
    assert exported(term) == ["100 A", "82 B", ""]
    term.append("solutions/stats/assignment.toml", ESSAY)
    term.run("override ada essay 5 --reason good")
    assert exported(term) == ["100 A", "", ""]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('["exam"]', '["exma"]', naming("exma", "'exam'?")),
        ('["exam"]', '["exam", "two"]', "two twice"),
        ("drop_lowest = 1", "drop_lowest = 2", naming("`drop_lowest`", "no assignment")),
        ("drop_lowest = 1", "drop_lowes = 1", r"\[grade.exercises\].*drop_lowest"),
        ("weight = 40", "weight = nan", "weight"),
        ("weight = 40", 'weight = 40\nbonus_questions = ["two.mean"]', "two.mean"),
        ("F = 0", "F = 50", "needs 0"),
        ("B = 70", "B = 90", naming("letter", "own")),
    ],
)
def test_a_scheme_that_makes_no_sense_is_refused(term, old, new, message):
    term.edit("course.toml", old, new)
    with pytest.raises(GraderError, match=message):
        exported(term)


@pytest.mark.parametrize(
    ("table", "files"),
    [
        (CANVAS, ["quillada_4101_9001_stats.py", "østergårdbo_4102_9002_stats.py"]),
        (
            MOODLE,
            [f"{who}_assignsubmission_file/stats.py" for who in ("Ada Quill_7001", "Bo Østergård_7002")],
        ),
        (BRIGHTSPACE, [f"{n}-4 - s99000{n}, Some One - Feb 9, 2026 441 PM/stats.py" for n in (1, 2)]),
        (BLACKBOARD, [f"Homework_{who}_attempt_2026-03-02-16-41-07_stats.py" for who in ("aquill", "b_ost")]),
    ],
    ids=["Canvas", "Moodle", "Brightspace", "Blackboard"],
)
def test_the_course_grade_fills_in_an_lms_s_export(tmp_path, table, files):
    term = Term(tmp_path)
    shutil.copytree(term.root / "solutions/stats", term.root / "solutions/later")
    term.append("course.toml", '[grade.all]\nassignments = ["stats", "later"]\nweight = 1')
    saved(tmp_path / "class.zip", zipped(dict(zip(files, (MODEL, MEDIAN), strict=True))))
    term.run(f"batch ../class.zip --roster {saved(tmp_path / 'class.csv', table)}")
    # Moodle numbers its participants anew for each assignment.
    final = (
        table.replace("Descriptive statistics", "Course grade")
        .replace("7001", "7002x")
        .replace('7002"', '7001"')
    )
    saved(tmp_path / "final.csv", final := final.replace("7002x", "7002"))

    def filled(options):
        in_process(term.root, f"export --into ../final.csv --out ../up.csv --scale {options}")
        old, new = (csv.reader(text.splitlines()) for text in (final, (tmp_path / "up.csv").read_text()))
        return [b for rows in zip(old, new, strict=True) for a, b in zip(*rows, strict=True) if a != b]

    assert filled("") == []
    assert filled("--so-far") == filled("--without later") == ["10", "7", "0"]
