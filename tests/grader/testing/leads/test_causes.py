"""What leads a student to the cause: known mistakes, hints and the question to fix first."""

import pytest
from leads import ENDLESS, feedback, graded

from grader.reports.feedback import question_feedback
from grader.reports.pages import feedback_fragment
from grader.submissions.model import Answer
from grader.submissions.program import Program
from grader.testing.causes import Usage, related
from grader.testing.definitions import Definitions
from grader.verdicts import Case, CaseResult, Verdict

UNDISCOUNTED = {"r * 0.5**k": "r"}


def test_only_the_methods_that_lead_to_a_failing_function_are_blamed_on_it(handout):
    account = feedback(handout, UNDISCOUNTED | {'["a", "b"]': "['c']"})["account"]
    needs = {each.result.case.label: [need.name for need in each.result.needs] for each in account.failures}
    assert (needs, account.is_echo) == ({"names": [], "worth": ["discount"]}, False)


LEAST = {"max(values)": "min(values)"}
ADDS = {"c * value": "c + value"}


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        (
            LEAST | {"values.index(min(values))": "len(values) - 1 - values[::-1].index(min(values))"},
            ["Least."],
        ),
        ({"if not values:": "if max(values) < 0:"}, ["Refuses negatives."]),
        (LEAST | ADDS, ["Least.", "Adds."]),
        (ADDS | {"return max(values)": "return 77"}, ["Adds."]),
        ({"if not values:": "if values:"}, []),
        ({"if not values:": "if max(values) < 0:", "ValueError": "TypeError"}, []),
        ({"if not values:": "if max(values) < 0 and int('x'):"}, []),
        ({"return max(values)": "return values[0]"}, ["Least."]),
        ({"return max(values)": "return values[-1]"}, []),
    ],
    ids=[
        "another tie",
        "own words",
        "two known",
        "known and unknown",
        "always raises",
        "another error",
        "Python's error",
        "alike in all tests",
        "alike in one test",
    ],
)
def test_known_mistakes(handout, clone, changes, named):
    for worker in (handout, clone):
        assert list(feedback(worker, changes, "lists")["lists"].mistakes) == named


def test_an_echo_is_blamed_on_its_cause_and_names_no_mistake(handout):
    found = feedback(handout, UNDISCOUNTED)
    assert (found["play"].cause, found["play"].is_echo) == (found["play"].failures[0].result.needs[0], True)
    assert (found["play"].cause.question, found["play"].mistakes) == ("discount", ())
    assert found["discount"].cause is None
    assert feedback(handout, {"discount(r, k),": "r,"})["play"].mistakes == ("Undiscounted.",)


def test_code_that_is_not_used_is_not_blamed(handout):
    found = feedback(handout, UNDISCOUNTED | {"ys = [": "discount = 1\n    ys = [discount + 2 * "})
    assert (found["spread"].state, found["spread"].cause) == ("failed", None)


def test_a_class_that_two_questions_test_is_not_blamed():
    results = [CaseResult(Case(name, name, False, name), Verdict.WRONG) for name in ("act", "learn")]
    definitions = Definitions(Program(Answer.of("agent.py", "class Agent: ...")))
    found = related(results, [Usage({"Agent"})] * 2, {"Agent": "act"}, ["act", "learn"], definitions)
    assert [result.needs for result in found] == [(), ()]


def test_one_question_alone_says_what_it_builds_on(handout):
    play = feedback(handout, UNDISCOUNTED, "play")["play"]
    assert ([need.name for need in play.unchecked], play.cause) == (["discount"], None)


def test_full_marks_are_not_shown_as_failed_and_the_costs_add_up(clone):
    result = graded(clone, UNDISCOUNTED)
    discount, play, *_ = question_feedback(clone.job.assignment, result)
    assert (play.score, play.state, play.cause.question) == (3, "full marks", "discount")
    assert [failure.cost for failure in discount.failures] == [None, 2]
    assert discount.score == 1
    assert feedback_fragment(clone.job.assignment, result).count('<section class="failed"') == 1


@pytest.mark.parametrize(
    ("changes", "is_shown"),
    [
        (ENDLESS, True),
        ({"return total": "pass"}, False),
        ({"def play": "def plya"}, False),
        (UNDISCOUNTED, False),
    ],
)
def test_a_tests_hint_is_shown_only_if_the_plainer_tests_pass(handout, changes, is_shown):
    assert any(result.hint for result in graded(handout, changes).evaluation.results) == is_shown


def test_a_failed_question_offers_its_hints_and_something_to_try(handout):
    result = graded(handout, {"- min(ys)": "- 9"})
    page = feedback_fragment(handout.job.assignment, result)
    assert "Think of &lt;spread&gt;." in page
    assert "&lt;play&gt;" not in page
    assert [bool(each.advice) for each in question_feedback(handout.job.assignment, result)] == [
        0,
        0,
        1,
        0,
        0,
        0,
    ]
