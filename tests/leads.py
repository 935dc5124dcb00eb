"""An assignment whose functions call the test's and each other, and feedback on changes to its answer."""

from courses import attempt

from grader.reports.feedback import question_feedback
from grader.results.scores import score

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


ENDLESS = {"terminated or truncated": "terminated"}
