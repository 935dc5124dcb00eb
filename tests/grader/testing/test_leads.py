"""What leads a student to the bug: the steps, the known mistakes, the hints and the question to fix first."""

import re
from textwrap import dedent

import msgspec
import pytest
from courses import attempt, statistics_course

from grader.authoring.handout import write_handout
from grader.course.config import RECORDED_EXPECTATIONS, find_course
from grader.reports.feedback import question_feedback
from grader.reports.pages import feedback_fragment, prose, whole_numbers
from grader.results.scores import score
from grader.submissions.model import Answer
from grader.submissions.program import Program
from grader.testing.causes import Usage, related
from grader.testing.definitions import Definitions
from grader.testing.expectations import Expectation
from grader.verdicts import Case, CaseResult, Verdict
from grader.workers.jobs import Job
from grader.workers.pool import Worker

MODEL = """\
def discount(r, k):
    return r * 0.5**k

def play(env, policy):
    s, total, k, done = env.reset()[0], 0, 0, False
    while not done:
        s, r, terminated, truncated, _ = env.step(policy(s))
        total, k, done = total + discount(r, k), k + 1, terminated or truncated
    return total

def spread(f, xs):
    ys = [f(x) for x in xs]
    return max(ys) - min(ys)

def best(values):
    if not values:
        raise ValueError("there is none")
    return max(values), values.index(max(values))

def iterate(step, done, x):
    while not done(x):
        x = step(x)
    return x

class Account:
    def __init__(self):
        self.r = 8
    def worth(self):
        return self.later()
    def later(self):
        return discount(self.r, 1)
    def names(self):
        return ["a", "b"]

def scale(values, c):
    return [c * value for value in values]
"""
PUBLIC = """
    import unittest
    import pytest
    from grader import assert_close, inplace
    from stats import Account

    class Corridor:
        def __init__(self, limit=9):
            self.limit = limit
        def reset(self):
            self.s = 0
            return 0, {}
        def step(self, action):
            self.s += action
            return self.s, 8.0, self.s >= 3, self.s == self.limit, {}

    @pytest.mark.question("discount")
    def test_discount(student):
        assert student.discount(8, 2) == 2

    @pytest.mark.question("play")
    def test_play(student):
        assert student.play(Corridor(), lambda s: 1) == 14

    @pytest.mark.question("play")
    @pytest.mark.hint("A time limit ends the episode.")
    def test_limit(student):
        assert student.play(Corridor(2), lambda s: 1) == 12

    @pytest.mark.question("spread")
    @pytest.mark.parametrize(("xs", "expected"), [([1, 2], 3), ([3, 1, 2], 8)])
    def test_spread(student, xs, expected):
        assert student.spread(lambda x: x * x, xs) == expected

    @pytest.mark.question("lists")
    @pytest.mark.parametrize("values", [[1.125, 3.375, 1.125], [-3, -1]])
    def test_best(student, values):
        value, index = student.best(values)
        assert value == max(values)
        assert values[index] == value

    @pytest.mark.question("lists")
    def test_best_of_one(student):
        assert student.best([0]) == (0, 0)

    @pytest.mark.question("lists")
    def test_scale(student):
        values = [1.0, 2.0]
        assert_close(student.scale(inplace(values), 3), [3, 6])
        assert_close(values, [1, 2])

    @pytest.mark.question("iterate")
    def test_iterate(student):
        assert student.iterate(lambda n: n + 1, lambda n: n == 3, 1) == 3

    @pytest.mark.question("account")
    class AccountTest(unittest.TestCase):
        def setUp(self):
            self.account = Account()
        def test_worth(self):
            self.assertAlmostEqual(self.account.worth(), 4, msg="Half of it.")
        def test_names(self):
            self.assertListEqual(self.account.names(), ["a", "b"])
"""
HIDDEN = """
    import pytest
    from grader import lend

    class Secret:
        def reset(self):
            return 271828, {}
        def step(self, action):
            return 314159, 161803.0, True, False, {}

    @pytest.mark.question("discount")
    @pytest.mark.parametrize("k", [0, 1, 2])
    def test_discount(student, k):
        assert student.discount(161803, k) == 161803 / 2**k

    @pytest.mark.question("play")
    def test_play(student):
        lend(student, discount=lambda r, k: r / 2**k)
        assert student.play(Secret(), lambda s: 1) == 161803
"""
MISTAKES = """
    from grader import mistake

    @mistake("play", replaces="play", hint="Undiscounted.")
    def undiscounted(env, policy):
        s, total, done = env.reset()[0], 0, False
        while not done:
            s, r, terminated, truncated, _ = env.step(policy(s))
            total, done = total + r, terminated or truncated
        return total

    @mistake("lists", replaces="best", hint="Least.")
    def least(values):
        return min(values), values.index(min(values))

    @mistake("lists", replaces="best", hint="Refuses negatives.")
    def refuses(values):
        if max(values) < 0:
            raise ValueError("negative")
        return max(values), values.index(max(values))

    @mistake("lists", replaces="scale", hint="Adds.")
    def adds(values, c):
        return [c + value for value in values]
"""


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    questions = "".join(
        f'[questions.{name}]\npoints = 3\nhints = ["Think of <{name}>.", "Again."]\n'
        for name in ("discount", "play", "spread", "lists", "iterate", "account")
    )
    files = {
        "assignment.toml": f'title = "T"\nfile = "stats.py"\n{questions}',
        "stats.py": re.sub(
            r"(?m)^((?:def|class) .*\n)((?:    .*\n)+)",
            r"\1    # BEGIN SOLUTION\n\2    # END SOLUTION\n",
            MODEL,
        ),
        "test_public.py": dedent(PUBLIC),
        "test_hidden.py": dedent(HIDDEN),
        "mistakes.py": dedent(MISTAKES),
    }
    changes = {f"solutions/stats/{name}": text for name, text in files.items()}
    with Worker(Job(statistics_course(tmp_path_factory.mktemp("course"), changes))) as worker:
        yield worker


@pytest.fixture(scope="module")
def handout(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("handout")
    write_handout(clone.job.assignment.course, {"stats": clone.record_for_handout()}, folder)
    with Worker(Job(find_course(folder).assignment("stats"))) as worker:
        yield worker


def graded(worker, changes, question=None):
    code = MODEL
    for old, new in changes.items():
        assert old in code
        code = code.replace(old, new)
    return score(worker.job.assignment, "", attempt(worker, code, question=question), question)


def feedback(worker, changes, question=None):
    result = graded(worker, changes, question)
    return {each.name: each for each in question_feedback(worker.job.assignment, result)}


def first_rows(worker, changes, question):
    return dict(feedback(worker, changes, question)[question].failures[0].rows)


STUCK = {"s, r, terminated": "_, r, terminated"}
ENDLESS = {"terminated or truncated": "terminated"}
UNDISCOUNTED = {"r * 0.5**k": "r"}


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


def test_only_the_methods_that_lead_to_a_failing_function_are_blamed_on_it(handout):
    account = feedback(handout, UNDISCOUNTED | {'["a", "b"]': "['c']"})["account"]
    needs = {each.result.case.label: [need.name for need in each.result.needs] for each in account.failures}
    assert (needs, account.is_echo) == ({"names": [], "worth": ["discount"]}, False)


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
    assert "changed its argument `values`" in first_rows(handout, code, "lists")["notice"]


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


def test_markup_keeps_text_as_text_and_numbers_whole():
    assert whole_numbers("<b>-1.5e-07") == '&lt;b&gt;<span class="n">-1.5e-07</span>'
    assert prose("`<i>` & `") == "<code>&lt;i&gt;</code> &amp; `"
