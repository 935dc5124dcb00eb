"""What one failed test shows: the steps up to the bug, the values, and nothing secret."""

import re

import msgspec
import pytest
from leads import ENDLESS, feedback, first_rows, graded
from messages import mentions

from grader.course.config import RECORDED_EXPECTATIONS
from grader.reports.pages import feedback_fragment, prose, whole_numbers
from grader.testing.expectations import Expectation

STUCK = {"s, r, terminated": "_, r, terminated"}


def test_the_steps_end_at_the_first_that_differs(handout, clone):
    for worker in (handout, clone):
        rows = first_rows(worker, ENDLESS, "play")
        assert rows["call"] == "play(env=<Corridor>, policy=lambda s: 1)"
        assert rows["steps"].split("\n")[-3:-1] == [
            "env.step: s=1, a=1, r=8.0, s'=2, truncated",
            "policy(s=2) -> 1",
        ]


def test_the_argument_that_differs_is_named(handout):
    *steps, remark = first_rows(handout, STUCK | {"return total": "return 0"}, "play")["steps"].split("\n")
    assert steps[-1] == "policy(s=0) -> 1"
    assert len(steps) == 4
    assert "`s`" in remark


def test_a_loop_that_stops_early_is_told_what_comes_next(handout):
    *steps, remark = first_rows(handout, {"terminated or truncated": "True"}, "play")["steps"].split("\n")
    assert len(steps) == 3
    assert "stops here" in remark


@pytest.mark.parametrize("calls", ["for x in reversed(xs)", "for x in xs + xs", "for x in xs if f(0) == 0"])
def test_calls_that_the_test_leaves_free_are_not_blamed(handout, calls):
    rows = first_rows(handout, {"for x in xs": calls, "- min(ys)": "- min(ys) + (len(xs) > 2)"}, "spread")
    assert "^" not in rows.get("steps", "")


def test_two_lambdas_on_one_line_are_told_apart(handout):
    rows = first_rows(handout, {"    return x\n": "    return step(x)\n"}, "iterate")
    assert rows["steps"].split("\n")[-2] == "step(n=3) -> 4"
    assert rows["steps"].split("\n")[-1].startswith("^")


def test_a_loop_that_goes_round_in_place_is_stopped_at_its_first_repeat(handout):
    stuck = {"while not done(x):\n        x =": "for _ in range(150):\n        done(x)\n        y ="}
    *steps, remark = first_rows(handout, stuck, "iterate")["steps"].split("\n")
    assert steps == ["done(n=1) -> False", "step(n=1) -> 2", "done(n=1) -> False"]
    assert "`n`" in remark


def test_unittest_gives_both_values_and_only_the_authors_message(handout):
    account = feedback(handout, {"self.r = 8": "self.r = 6", '["a", "b"]': '["b", "a"]'}, "account")[
        "account"
    ]
    names, worth = (dict(failure.rows) for failure in account.failures)
    assert (names["got"], names.get("message")) == ("['b', 'a']", None)
    assert (worth["expected"], worth["message"]) == ("4", "Half of it.")


def test_a_handout_holds_none_of_the_model_answers_arguments(handout):
    recorded = (handout.job.assignment.folder / RECORDED_EXPECTATIONS).read_bytes()
    expectations = msgspec.msgpack.decode(recorded, type=dict[str, Expectation])
    assert {step.raw for each in expectations.values() for step in each.steps} == {None}


def test_nothing_of_a_hidden_test_shows(clone):
    result = graded(clone, {"return total": "return -total"})
    assert any("314159" in str(each.detail.steps) for each in result.evaluation.results if each.detail)
    shown = feedback_fragment(clone.job.assignment, result) + repr(result.evaluation.for_student())
    assert not re.search("271828|314159|161803", shown)


def test_a_changed_argument_is_named(handout):
    code = {"return [c * value for value in values]": "values[:] = [c * v for v in values]; return values"}
    assert mentions(first_rows(handout, code, "lists")["notice"], "`scale`", "changed", "`values`")


def test_markup_keeps_text_as_text_and_numbers_whole():
    assert whole_numbers("<b>-1.5e-07") == '&lt;b&gt;<span class="n">-1.5e-07</span>'
    assert prose("`<i>` & `") == "<code>&lt;i&gt;</code> &amp; `"
