"""The instructor's first page: what needs attention, the scores and the common mistakes."""

import re

import pytest
from class_reports import decide, report, students_of, text
from courses import run_grader, write
from msgspec.structs import replace

from grader.cli import grader
from grader.course.config import LatePolicy, find_course
from grader.course.stubs import stub_of
from grader.reports.class_report import attention, overview
from grader.reports.class_report.mistakes import common_mistakes
from grader.results.gradebook import DecisionKind
from grader.results.gradebook.records import FlagKind
from grader.results.scores import Status
from grader.similarity.winnowing import Stub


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
