import contextlib
import csv
import json
import os
import re
import shutil
import sqlite3
import zipfile
from html import unescape
from textwrap import dedent

import pytest
from courses import MODEL, ROOT, STATISTICS, answer, run_grader, statistics_course, write
from msgspec.structs import replace

from grader.cli import grader
from grader.course.config import LatePolicy, find_course
from grader.course.stubs import stub_of
from grader.errors import GraderError
from grader.reports.class_report import attention, overview, write_report, writing
from grader.reports.class_report.folder import MANIFEST, page_names
from grader.reports.class_report.mistakes import common_mistakes
from grader.reports.class_report.students import read_students
from grader.reports.pages import grade_page
from grader.results.gradebook import Decision, DecisionKind, Gradebook, read_grades
from grader.results.gradebook.records import FlagKind
from grader.results.scores import Status
from grader.similarity.winnowing import Stub

MARKUP = "<img src=x onerror=alert(1)>"
ODD_ID = "x#1?%41&'\"<b>é"
MEDIAN = "return sorted(numbers)[len(numbers) // 2]"
HELPER = """
    def average(numbers):
        queue, carried, seen = list(numbers), 0.0, 0
        while len(queue) > 0 and seen < 10**9:
            head, queue = queue[0], queue[1:]
            seen, step = seen + 1, (head - carried) / (seen + 1)
            carried = carried + step if abs(step) > 0 else carried
        assert seen == len(numbers) and not queue, (seen, len(queue))
        return float(carried * seen) / max(seen, 1)
"""
USES_HELPER = answer(mean="from helper import average\nreturn average(numbers)")
LEAKY = "print('</script><script>alert(2)</script>', numbers)\nraise ValueError(numbers)"
CLASS = {
    "ada, Ada Quill": {"stats.py": MODEL},
    "bo, Bo Lund": {"stats.py": answer(mean=MEDIAN)},
    "cy, Cy Émond": {"stats.py": answer(mean=MEDIAN, spread="return max(numbers)")},
    "di, Di Marsh": {"stats.py": answer(spread="return sorted(numbers)[-1]")},
    f"ed, {MARKUP}": {"stats.py": answer(spread=LEAKY)},
    f"{ODD_ID}, Fay Odd": {"stats.py": answer(spread="return {}[0]")},
    "gus, Gus Late": {"stats.py": MODEL},
    "hal, Hal Lost": {"classmates-secret.pdf": "%PDF"},
    "ida, Ida One": {"stats.py": USES_HELPER, "helper.py": HELPER, "unused.py": "not_shown = 1"},
    "jo, Jo Two": {"stats.py": USES_HELPER, "helper.py": HELPER.replace("queue", "rest")},
    "Team 1": {"stats.py": answer(mean="return 0")},
}
PEOPLE = [
    *(who.split(", ") for who in CLASS if who != "Team 1"),
    ["kim", "Kim Mate", "Team 1"],
    ["lee", "Lee Mate", "Team 1"],
    ["mo", "Mo Absent"],
]
SECRETS = ("31337", "40404", "271828", "161803", "test_hidden", "test_negative", "private reason")


def folder_of(who):
    day = 11 if who.startswith("gus") else 9
    return f"{list(CLASS).index(who) + 100}-1 - {who} - {day} February, 2026 441 PM"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A course after a batch and a few decisions, with its report."""
    root = tmp_path_factory.mktemp("course")
    settings = "solutions/stats/assignment.toml"
    changes = {
        "course.toml": STATISTICS["course.toml"] + "[late]\npercent_per_day = 10\n",
        settings: "deadline = 2026-02-09T23:59:00Z\n" + dedent(STATISTICS[settings]),
        "download/notes.txt": "nobody's",
    }
    assignment = statistics_course(root, changes)
    with (root / "roster.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["username", "name", "group"], *([*row, ""][:3] for row in PEOPLE)])
    for who, files in CLASS.items():
        write(root / "download" / folder_of(who), files)
    run_grader("batch", "stats", "download", "--roster", "roster.csv", "-j1", "--unconfined", cwd=root)
    decide(assignment, "bo", DecisionKind.MARK, topic="mean", score=3.5, out_of=4)
    decide(assignment, "bo", DecisionKind.COMMENT, topic="mean", text=f"Nearly. {MARKUP}")
    decide(assignment, "bo", DecisionKind.COMMENT, text="Come and see me.")
    (root / "output.txt").write_text(run_grader("report", "stats", "--out", "report", cwd=root))
    return root


@pytest.fixture
def assignment(original, tmp_path):
    """A copy to change."""
    shutil.copytree(original, tmp_path / "course")
    return find_course(tmp_path / "course").assignment("stats")


def decide(assignment, student, kind, **fields):
    with Gradebook(assignment.course) as book:
        work = next((g.submission for g in read_grades(book, assignment) if g.student == student), None)
        decision = Decision(kind=kind, student=student, reason="private reason", submission=work, **fields)
        book.add_decisions(assignment, [decision])


def students_of(assignment):
    with Gradebook(assignment.course) as book:
        return {s.grade.student: s for s in read_students(book, assignment, read_grades(book, assignment))}


def report(assignment, name="report", **options):
    with Gradebook(assignment.course) as book:
        return write_report(book, assignment, assignment.course.root / name, **options)


def text(root, page):
    return unescape((root / "report" / page).read_text(encoding="utf-8"))


def files_in(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def zipped(root):
    with zipfile.ZipFile(root / "report" / "feedback-brightspace.zip") as archive:
        return {name.split("/")[0]: archive.read(name).decode() for name in archive.namelist()}


def test_the_command_says_where_things_are_and_who_is_left_out(original):
    output = (original / "output.txt").read_text()
    assert output.rstrip().endswith(f"report{os.sep}index.html")
    assert "for want of a final score: hal\n" in output


def test_what_needs_attention(original):
    section = text(original, "index.html").split('id="attention"')[1].split("</section>")[0]
    assert all(part in section for part in ("Hal Lost", "classmates-secret.pdf", "Mo Absent", "notes.txt"))
    assert "Ada Quill" not in section


def test_each_concern_names_commands_that_exist(assignment):
    student = students_of(assignment)["gus"]
    grades = [replace(student.grade, status=status, unmarked=("mean",)) for status in Status]
    grades += [replace(student.grade, flags=(kind,), flag_kinds={kind: kind}) for kind in FlagKind]
    grades.append(replace(student.grade, stale="a test changed"))
    concerns = [c for g in grades for c in attention.concerns_of(assignment, student._replace(grade=g))]
    assert len(concerns) == len(grades) - 2  # all but the graded and the excused
    for concern in concerns:
        commands = [line.split() for line in re.findall(r"`grader ([\w-]+ [^`]+)`", concern.advice.step)]
        assert commands
        assert concern.advice.otherwise
        for verb, name, *arguments in commands:
            options = {option for each in grader.get_command(None, verb).params for option in each.opts}
            assert name == "stats"
            assert {word for word in arguments if word.startswith("--")} <= options


@pytest.mark.parametrize(
    ("policy", "numbers"),
    [
        (LatePolicy(), []),
        (LatePolicy(percent_per_day=12.5), ["12.5%"]),
        (LatePolicy(percent_per_day=10, zero_after_days=3, grace_minutes=15), ["10%", "3", "0", "15"]),
    ],
)
def test_the_late_rule_has_each_setting(original, policy, numbers):
    assignment = find_course(original).assignment("stats")
    assert re.findall(r"\d+(?:\.\d+)?%?", replace(assignment, late=policy).late_rule) == numbers
    assert all(assignment.late_rule in text(original, page) for page in ("index.html", "students/gus.html"))


def test_a_question_has_one_name_in_every_card(assignment):
    titled = replace(assignment.questions["mean"], title="The average")
    report(replace(assignment, questions=assignment.questions | {"mean": titled}))
    cards = text(assignment.course.root, "index.html").split("<section")
    assert [re.search(r'id="(\w+)', card)[1] for card in cards if "The average" in card] == [
        "questions",
        "mistakes",
        "students",
    ]


def test_a_report_needs_a_batch(tmp_path):
    statistics_course(tmp_path)
    assert "grader batch" in run_grader("report", "stats", "--out", "report", cwd=tmp_path, status=1)
    assert not (tmp_path / "report").exists()


def test_scores_and_pass_rates(assignment):
    grades = [student.grade for student in students_of(assignment).values()]
    scores = overview.score_summary(assignment, grades)
    # 10, 9.5, 4, 7, 7, 7, 8, 10, 10, and 6 for each of the team.
    assert (scores.graded, scores.mean, scores.median) == (11, pytest.approx(84.5 / 11), 7)
    assert [each.students for each in scores.bins] == [0, 0, 0, 0, 1, 0, 2, 3, 1, 1, 3]
    assert overview.score_summary(assignment, [g for g in grades if g.score is None]) is None
    mean, spread, _ = overview.question_rates(assignment, grades)
    assert mean.outcomes == {"full": 7, "partial": 2, "zero": 2}
    assert [(c.passed, c.tested, c.role) for c in spread.cases] == [
        (7, 11, "no points"),
        *[(7, 11, "counts")] * 2,
    ]


def test_untouched_work_counts_as_not_started(assignment):
    root = assignment.course.root
    write(root, {"more/zed.py": stub_of(assignment)})
    run_grader("batch", "stats", "more", "-j1", "--unconfined", cwd=root)
    grades = [student.grade for student in students_of(assignment).values()]
    assert [rate.outcomes["unstarted"] for rate in overview.question_rates(assignment, grades)] == [1, 1, 1]


def shared_mistakes(assignment, students):
    found = common_mistakes(assignment, list(students), Stub(stub_of(assignment)))
    return [(m.question, m.hints, [s.grade.student for s in m.students], m.lost, m.code.name) for m in found]


def test_mistakes_are_known_ones_and_equal_outputs_but_not_unlike_errors_or_one_groups(assignment):
    assert shared_mistakes(assignment, students_of(assignment).values()) == [
        ("spread", (), ["cy", "di"], 6, "spread"),
        ("mean", ("You return the median.",), ["bo", "cy"], 3.5, "mean"),  # Bo has 3.5 of 4 by hand
    ]


def test_mistakes_follow_the_decisions(assignment):
    def counts():
        return {m[0]: m[2:4] for m in shared_mistakes(assignment, students_of(assignment).values())}

    decide(assignment, "bo", DecisionKind.MARK, topic="mean", score=4, out_of=4)
    decide(assignment, "di", DecisionKind.MARK, topic="spread", score=1, out_of=3)
    assert counts() == {"mean": (["cy"], 3), "spread": (["cy", "di"], 5)}
    for case in students_of(assignment)["cy"].grade.evaluation.results:
        if case.case.hidden and case.case.question == "mean" and not case.passed:
            decide(assignment, "", DecisionKind.DROP, topic=case.case.id)
    assert counts() == {"spread": (["cy", "di"], 5)}
    decide(assignment, "cy", DecisionKind.EXCUSE)
    assert counts() == {}


def test_outputs_that_differ_only_in_a_dropped_test_are_one_mistake(assignment):
    def with_fingerprint(student):
        evaluation = replace(student.grade.evaluation, fingerprints={"spread": student.name})
        return student._replace(grade=replace(student.grade, evaluation=evaluation))

    def sharers():
        students = [with_fingerprint(students_of(assignment)[name]) for name in ("cy", "di")]
        return [m[2] for m in shared_mistakes(assignment, students) if m[0] == "spread"]

    assert sharers() == []
    decide(assignment, "", DecisionKind.DROP, topic="test_hidden.py::test_negative")
    assert sharers() == [["cy", "di"]]


def test_a_dropped_test_is_shown_as_such_and_told_without_its_id(assignment):
    case = next(
        r.case for r in students_of(assignment)["di"].grade.evaluation.results if "negative" in r.case.id
    )
    decide(assignment, "", DecisionKind.DROP, topic=case.id)
    report(assignment)
    assert f"hidden, dropped · {case.id}" in text(assignment.course.root, "index.html")
    page = text(assignment.course.root, "feedback/di.html")
    assert "Left out of everyone's score: Negative numbers" in page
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
    assert "10 points, less a late penalty of 2." in late
    page = text(original, "feedback/bo.html")
    wanted = (
        "Score: 9.5 / 10",
        "3.5 / 4 · marked by hand",
        "replaces the 1 that",
        "Nearly.",
        "Come and see me.",
    )
    assert all(part in page for part in wanted)
    assert "could not be read" in text(original, "feedback/hal.html")


def test_the_graders_own_failure_is_not_quoted_to_the_student(assignment):
    grade = students_of(assignment)["hal"].grade
    page = grade_page(assignment, replace(grade, status=Status.GRADER_FAILED, problem="assert 31337"), "Hal")
    assert "no fault of yours" in page
    assert "31337" not in page


def test_a_question_that_waits_for_its_mark(assignment):
    with (assignment.folder / "assignment.toml").open("a") as file:
        file.write("\n[questions.essay]\npoints = 5\nmanual = true\n")
    assignment = assignment.course.assignment("stats")
    decide(assignment, "ada", DecisionKind.MARK, topic="essay", score=4, out_of=5)
    written, root = report(assignment), assignment.course.root
    assert "Score: 14 / 15" in text(root, "feedback/ada.html")
    assert "essay <span>no mark yet" in text(root, "feedback/bo.html")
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
    assert "Some results are out of date" in text(root, "index.html")


def test_a_copy_in_a_module_is_found_and_a_groups_work_is_no_copy(original):
    assert [path.name for path in original.glob("report/similar/*")] == ["1-1.html"]
    page = text(original, "similar/1-1.html")
    assert all(part in page for part in ("Ida One", "Jo Two", "helper.py", "queue", "rest"))
    assert "not_shown" not in text(original, "students/ida.html").partition("<h2>Also uploaded")[0]


@pytest.mark.parametrize(("archived", "matches"), [("jo", 1), ("ida", 0)], ids=["another's", "her own"])
def test_earlier_terms_are_compared_and_left_as_they_are(assignment, archived, matches):
    root = assignment.course.root
    write(root, {f"terms/{name}/gradebook.sqlite": b"" for name in ("spring", "first")})
    write(root, {"terms/torn/gradebook.sqlite": "no database" * 20})
    shutil.copy(assignment.course.gradebook, root / "terms/spring")
    with contextlib.closing(sqlite3.connect(root / "terms/first/gradebook.sqlite")) as old:
        old.executescript((ROOT / "tests/release/gradebook-1.sql").read_text(encoding="utf-8"))
    with contextlib.closing(sqlite3.connect(root / "terms/spring/gradebook.sqlite")) as old, old:
        old.execute("DELETE FROM hand_ins WHERE json_extract(receipt, '$.student') != ?", [archived])
    before = files_in(root / "terms")
    decide(assignment, "jo", DecisionKind.REMOVAL)
    written = report(assignment)
    assert files_in(root / "terms") == before
    assert ["torn" in problem for problem in written.not_compared] == [True]
    card = text(root, "index.html").split('id="similar"')[1].split("</section>")[0]
    assert written.similar_sets == card.count("Jo Two of the term spring") == matches
    assert re.search(r"the term first</bdi> \([1-9]", card)


def test_a_named_folder_is_compared_or_ignored(assignment):
    root, code = assignment.course.root, dedent(HELPER)
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": code}]})
    folder = write(root / "found", {"torn.ipynb": "{", "notes.pdf": "%PDF"})
    with zipfile.ZipFile(folder / "forum.zip", "w") as archive:
        archive.writestr("a/post.ipynb", notebook)
    decide(assignment, "jo", DecisionKind.REMOVAL)
    written = report(assignment, compare=[folder])
    assert (written.similar_sets, len(written.not_compared), written.stale) == (1, 1, [])
    assert "forum.zip/a/post.ipynb" in text(root, "similar/1-1.html")
    assert report(assignment, compare=[folder], ignore=[folder / "forum.zip"]).similar_sets == 0
    for wrong in (folder / "absent", folder / "notes.pdf"):
        with pytest.raises(GraderError, match=wrong.name):
            report(assignment, compare=[wrong])


def test_a_copy_of_the_model_answer_is_found(assignment):
    with (assignment.folder / "stats.py").open("a") as file:
        file.write(f"\n# BEGIN SOLUTION{dedent(HELPER)}# END SOLUTION\n")
    decide(assignment, "jo", DecisionKind.REMOVAL)
    assert report(assignment).similar_sets == 1
    assert "Ida One and the model answer" in text(assignment.course.root, "similar/1-1.html")


def test_two_members_of_a_group_are_not_compared(assignment, monkeypatch):
    def as_group(*arguments):
        students = {student.grade.student: student for student in read_students(*arguments)}
        grade = replace(students["ida"].grade, receipt=students["kim"].grade.receipt)
        return [students["ida"]._replace(grade=replace(grade, student=name)) for name in ("kim", "lee")]

    monkeypatch.setattr(writing, "read_students", as_group)
    assert report(assignment).similar_sets == 0


def test_a_rerun_removes_its_stale_pages_and_nothing_else(assignment):
    folder = assignment.course.root / "report"
    mine = {
        "notes.txt": b"1",
        "feedback/extra.html": (folder / "feedback/jo.html").read_bytes(),
        "similar/a": b"2",
    }
    write(folder, mine)
    decide(assignment, "jo", DecisionKind.REMOVAL)
    report(assignment)
    report(assignment, "fresh")
    files = files_in(folder)
    assert files.keys() == files_in(folder.with_name("fresh")).keys() | mine.keys()
    assert not files.keys() & {"feedback/jo.html", "students/jo.html", "similar/1-1.html"}
    assert all(files[name] == content for name, content in mine.items())


@pytest.mark.parametrize("name", ["index.html", "feedback/ada.html", MANIFEST])
def test_anothers_file_is_not_overwritten(assignment, name):
    folder = write(assignment.course.root / "site", {name: "mine"})
    with pytest.raises(GraderError, match="another folder"):
        report(assignment, "site")
    assert files_in(folder) == {name: b"mine"}


def test_an_edited_list_of_files_cannot_reach_others(assignment):
    root = assignment.course.root
    write(root / "site", {MANIFEST: '["../course.toml", "notes.txt"]', "notes.txt": "mine"})
    report(assignment, "site")
    assert (root / "course.toml").exists()
    assert (root / "site" / "notes.txt").exists()


def test_a_run_that_fails_leaves_the_earlier_report(assignment, monkeypatch):
    def no_room(*arguments):
        raise OSError("No space left on device")

    before = files_in(assignment.course.root / "report")
    monkeypatch.setattr(writing, "write_feedback_zip", no_room)
    with pytest.raises(OSError, match="No space"):
        report(assignment)
    assert files_in(assignment.course.root / "report") == before


def test_no_two_students_share_a_page_on_any_disk():
    names = page_names(["ada", "Ada", "bo", "é" * 200, "é" * 201, "a/b", "a_b"])
    assert (names["bo"], names["a_b"]) == ("bo.html", "a_b.html")
    assert len({name.casefold() for name in names.values()}) == 7
    assert all(len(name.encode()) < 255 and "/" not in name for name in names.values())


@pytest.fixture(scope="module")
def browser_page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("There is no chromium on PATH.")
    from playwright.sync_api import sync_playwright

    flags = [
        "--disable-gpu",
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[*flags, "--disable-sync"])
        # Without the pages' security policy, so that escaping alone must keep text from running.
        yield browser.new_page(), browser.new_page(bypass_csp=True)
        browser.close()


def test_sorting_and_searching_in_a_browser(original, browser_page):
    page, faults = browser_page[0], []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.goto((original / "report" / "index.html").as_uri())

    def column(number):
        return page.locator(f"tbody tr:not([hidden]) > :nth-child({number})").all_inner_texts()

    rising = ["4", "6", "6", "7", "7", "7", "8", "9.5", "10", "10", "10"]
    for expected in (rising, rising[::-1]):
        page.click("thead >> text=Score")
        assert column(4) == [*expected, "–", "–"]
    page.press("thead button >> nth=0", "Enter")
    assert column(1)[:3] == [MARKUP, "Ada Quill", "Bo Lund"]

    for words, ids in {
        "EMOND": ["cy"],
        "team lee": ["lee"],
        "unreadable": ["hal"],
        "<img": ["ed"],
        ".*": [],
    }.items():
        page.fill("#search", words)
        assert column(2) == ids
    assert page.inner_text("#shown").startswith("0 of 13")
    page.fill("#search", "odd")
    page.click("tbody >> text=Fay Odd")
    assert ODD_ID in page.inner_text(".facts")
    page.click("text=What the student sees")
    assert "Score: 7 / 10" in page.inner_text("header")
    assert not faults


def test_hostile_text_stays_text_in_a_browser(original, browser_page):
    page, events = browser_page[1], []
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.is_navigation_request() or events.append(request.url))
    for name in ("index", "students/ed", "feedback/ed", "feedback/bo"):
        page.goto((original / "report" / f"{name}.html").as_uri())
        assert MARKUP in page.text_content("body")
        assert page.locator("img, script").count() == (0 if "feedback" in name else 2)
    assert set(events) == {(original / "report" / "students.js").as_uri()}


def test_going_through_students_by_keyboard_keeps_the_order(original, browser_page):
    page = browser_page[0]
    page.goto((original / "report" / "index.html").as_uri())
    page.dblclick("thead >> text=Score")
    page.keyboard.type("/o")
    chosen = page.locator("tbody tr:not([hidden]) th").all_inner_texts()
    assert chosen[:5] == ["Ida One", "Jo Two", "Bo Lund", MARKUP, "Fay Odd"]

    def go(key):
        with page.expect_navigation(url=re.compile("students/" if key != "u" else "index")):
            page.keyboard.press(key)
        return page.inner_text("h1")

    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    assert [go(key) for key in ("Enter", *"nnnnp")] == [*chosen[1:6], chosen[4]]
    for back in (lambda: go("u"), lambda: (go("Enter"), page.go_back())):
        back()
        assert page.locator("tbody tr:not([hidden]) th").all_inner_texts() == chosen
        assert page.inner_text(":focus") == chosen[4]


LEAST_CONTRAST = """() => {
  const channels = colour => colour.match(/[\\d.]+/g).map(Number);
  const light = colour => channels(colour).slice(0, 3).reduce((sum, c, i) =>
    sum + [.2126, .7152, .0722][i] * (c <= 10 ? c / 255 / 12.92 : ((c / 255 + .055) / 1.055) ** 2.4), .05);
  const behind = (e, colour = getComputedStyle(e).backgroundColor) =>
    channels(colour)[3] === 0 ? behind(e.parentElement) : colour;
  const elements = [...document.querySelectorAll("body :not(style, script)")];
  const texts = elements.filter(e => [...e.childNodes].some(node => node.data?.trim()));
  const ratios = texts.map(e => light(getComputedStyle(e).color) / light(behind(e)));
  return [Math.min(...ratios.map(r => Math.max(r, 1 / r))), light(behind(document.body))];
}"""


@pytest.mark.parametrize("theme", ["dark", "light"])
def test_all_text_can_be_read_in_either_theme(original, browser_page, theme):
    page = browser_page[0]
    page.emulate_media(color_scheme=theme)
    for name in ("index", "students/bo", "similar/1-1"):
        page.goto((original / "report" / f"{name}.html").as_uri())
        contrast, brightness = page.evaluate(LEAST_CONTRAST)
        assert contrast >= 4.5
        assert (brightness < 0.5) == (theme == "dark")


def test_names_stay_in_a_narrow_window_and_paper_has_everything(original, browser_page):
    page = browser_page[1]
    page.set_viewport_size({"width": 400, "height": 400})
    page.goto((original / "report" / "index.html").as_uri())
    assert page.evaluate("s = document.querySelector('.scroll'); s.scrollLeft = 999; s.scrollLeft") > 100
    assert page.locator("tbody th").first.bounding_box()["x"] > 0
    page.set_viewport_size({"width": 700, "height": 1000})  # A4 within its margins
    page.emulate_media(media="print")
    assert page.evaluate("document.querySelector('table').getBoundingClientRect().right") <= 700
    page.goto((original / "report" / "students" / "ed.html").as_uri())
    assert page.locator(".results details:not([open])").count()
    assert page.evaluate("[...document.querySelectorAll('.results dd')].every(e => e.checkVisibility())")
    page.emulate_media(media="screen")
