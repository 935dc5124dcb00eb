"""Every one of these passes if the boundary behaves as the author's guide says."""

import collections
import dataclasses
import datetime
import functools
import io
import unittest
import uuid
from decimal import Decimal
from fractions import Fraction
from pathlib import PurePosixPath
from typing import NamedTuple
from unittest.mock import Mock

import numpy as np
import pytest
import scipy.sparse
import sympy
from kit import withheld
from kit.given import Account, Colour, Pair, Point
from numpy.testing import assert_array_equal

from grader import inplace, once

pytestmark = pytest.mark.question("all")
x, t = sympy.Symbol("x", positive=True), sympy.Symbol("t")
KEPT = []


@pytest.mark.parametrize(
    "value",
    [
        None,
        True,
        -(2**70),
        1.5,
        2 + 3j,
        "γ😀",
        b"\0",
        (),
        [1, [2, (3,)]],
        {(0, 1): {"a"}},
        frozenset({1}),
        range(3),
        Fraction(1, 3),
        Decimal("1.10"),
        datetime.date(2027, 1, 2),
        datetime.timedelta(days=-1, microseconds=5),
        datetime.time(23, 59, tzinfo=datetime.UTC),
        np.datetime64("2027-01-02"),
        np.timedelta64(3, "ms"),
        PurePosixPath("a/b"),
        uuid.UUID(int=7),
        slice(1, None, 2),
        collections.deque([1]),
        collections.Counter("aab"),
        np.float32(0.5),
        np.bool_(True),
        np.int64(3),
        Point(1, 2),
        {Point(0, 0): 1},
        Pair(1, Point(3, 4)),
        Colour.RED,
    ],
    ids=repr,
)
def test_values_keep_their_type(student, value):
    returned = student.echo(value)
    assert returned == value
    assert type(returned) is type(value)


@pytest.mark.parametrize(
    "array",
    [
        np.arange(6).reshape(2, 3).T,
        np.array(2.0),
        np.zeros((0, 3)),
        np.array(["a", "γ"]),
        np.array([None, 1]),
        np.array([True, False]),
        np.array(["2027-01-02", "NaT"], dtype="datetime64[s]"),
        np.array([1j], dtype=">c16"),
    ],
)
def test_arrays(student, array):
    assert_array_equal(student.echo(array), array, strict=True)


def test_a_masked_array_keeps_its_mask(student):
    assert student.echo(np.ma.masked_less([1.0, -2.0, 3.0], 0)).tolist() == [1.0, None, 3.0]


@pytest.mark.parametrize("kind", [scipy.sparse.csr_array, scipy.sparse.csc_matrix, scipy.sparse.coo_array])
def test_sparse(student, kind):
    returned = student.echo(kind(np.eye(3)))
    assert type(returned) is kind
    assert_array_equal(returned.toarray(), np.eye(3))


@pytest.mark.parametrize(
    "expression",
    [
        9.82 * sympy.sin(x) / t**2 - sympy.pi * sympy.I,
        sympy.Matrix([[x, 0], [sympy.E, sympy.Rational(1, 3)]]),
        sympy.Function("theta")(t).diff(t, 2),
        sympy.Piecewise((x, t < 0), (sympy.Abs(t), True)),
        sympy.Integral(x, (x, 0, sympy.oo)),
        sympy.Max(x, t),
        sympy.Eq(x, t),
        sympy.Symbol(r"\dot{x}"),
        sympy.Function("any_name_of_the_test")(t),
        sympy.Symbol("a (b)"),
        sympy.factor(2 * t + 2),
        sympy.Dummy("d"),
        sympy.Float("0.1", 40),
        sympy.Float(0),
        sympy.Float(-2.5),
        sympy.Heaviside(t),
        sympy.ImmutableMatrix([t]),
    ],
    ids=str,
)
def test_sympy(student, expression):
    assert student.echo(expression) == expression


def test_a_test_may_parse_its_own_text(student):
    assert student.echo({"x": "y"})
    assert sympy.sympify("sqrt(x) + 1.5*f(y)^2").has(sympy.Symbol("x"))


@pytest.mark.parametrize(
    "use",
    [
        sympy.simplify,
        lambda s: sympy.Matrix([s]),
        lambda s: sympy.sympify(np.array([s])),
        lambda s: sympy.S(s + " "),
    ],
)
def test_text_is_not_executed(student, use, tmp_path):
    text = student.echo(f"__import__('pathlib').Path({str(tmp_path / 'made')!r}).touch() or 1")
    with pytest.raises(TypeError):
        use(text)
    assert not (tmp_path / "made").exists()


def test_harmless_text_is_still_not_an_expression(student):
    with pytest.raises(TypeError, match="SymPy expression was expected"):
        sympy.simplify(student.echo("x + 1"))


def test_defaultdict(student):
    assert student.evaluate("collections.defaultdict(float, a=1)")["missing"] == 0
    assert_array_equal(student.evaluate("collections.defaultdict(lambda: np.ones(2))")["missing"], [1, 1])


def test_subclass_arrives_plain(student):
    value = student.Liar(2.0)
    assert type(value) is float
    assert value != 3


def test_records(student):
    step, summary = student.Step(3, reward=1.0), student.Summary(2.0, 3)
    assert (step, step.reward) == ((3, 1.0), 1.0)
    assert (dataclasses.asdict(summary), summary.total) == ({"mean": 2.0, "count": 3}, 6.0)
    assert summary == student.Summary(2.0, 3) != student.Summary(2.0, 4)
    assert student.evaluate("type(a) is Step and type(b) is Summary", a=step, b=summary)


def test_objects_stay_behind_handles(student):
    counter = student.Counter()
    assert counter.bump().bump(by=2) is counter
    counter.count += 10
    assert counter.count == 13
    assert isinstance(counter, student.Counter)
    assert student.evaluate("lambda x: x + LIMIT")(1) == 1 + student.LIMIT
    assert list(student.evaluate("(i for i in range(3))")) == [0, 1, 2]


def test_a_class_decides_its_own_comparisons(student):
    shelf = student.Shelf(4, 5)
    assert (len(shelf), shelf[1], list(shelf)) == (2, 5, [4, 5])
    assert shelf == student.Shelf(6)
    assert 6 in shelf
    KEPT.append(shelf)


def test_handles_expire(student):
    with pytest.raises(RuntimeError, match="expire"):
        len(KEPT[0])
    student.run("sys.kept = f", f=lambda: 1)


def test_the_students_handles_expire(student):
    with pytest.raises(RuntimeError, match="expired"):
        student.evaluate("sys.kept()")


def test_arguments_are_copies(student):
    array, account = np.ones(2), Account()
    student.run("a[:] = 0; b.deposit(5)", a=array, b=account)
    assert (array.tolist(), account.balance) == ([1, 1], 0)


def test_inplace(student):
    array, table, items = np.zeros(2), collections.defaultdict(float, old=1), [1]
    student.run(
        "a += 1; t['new'] += 2; del t['old']; i.append(2)",
        a=inplace(array),
        t=inplace(table),
        i=inplace(items),
    )
    assert (array.tolist(), table, items) == ([1, 1], {"new": 2}, [1, 2])


def test_callbacks_run_here(student):
    calls, mock = [], Mock(return_value=5)
    assert student.evaluate(
        "[note(1), f(2), g(3), m(), p()]",
        note=calls.append,
        f=withheld.triple,
        g=lambda n: student.helper(n),
        m=mock,
        p=functools.partial(pow, 2, 3),
    ) == [None, 6, 4, 5, 8]
    assert (calls, mock.call_count) == ([1], 1)


class Watched(Account):
    exposed = ("balance",)
    secret = 42

    def _private(self):
        return 1

    @property
    def hidden(self):
        return 1


def test_only_public_methods_are_reachable(student):
    account = Watched()
    assert student.evaluate("a.deposit(2), a.balance, a", a=account) == (2, 2, account)
    names = ["secret", "_private", "hidden", "__closure__", "__wrapped__"]
    assert student.evaluate("[n for n in names if hasattr(a, n)]", a=account, names=names) == []
    with pytest.raises(AttributeError):
        student.evaluate("a.link.call_back(a._number, 'secret', (), {})", a=account)


def test_inherited_reflection_is_not_reachable(student):
    import gymnasium

    class Env(gymnasium.Env):
        pass

    assert student.evaluate("hasattr(e, 'close'), hasattr(e, 'get_wrapper_attr')", e=Env()) == (True, False)


def test_a_tests_named_tuple_is_a_value(student):
    class Transition(NamedTuple):
        state: int

    assert student.evaluate("t.state", t=Transition(4)) == 4


def test_lending_a_helper(student):
    own = student.helper
    student.helper = lambda n: own(n) + 1
    assert student.uses_helper(0) == 20


def test_lending_with_monkeypatch(student, monkeypatch):
    assert student.uses_helper(0) == 10
    monkeypatch.setattr(student, "helper", withheld.triple)
    assert student.uses_helper(1) == 30


def test_generators_cross_as_new_ones(student, rng):
    state = rng.bit_generator.seed_seq.entropy
    draws = [student.evaluate("g.random(), g.bit_generator.seed_seq.entropy", g=rng) for _ in range(2)]
    assert draws[0][0] != draws[1][0]
    assert state not in (draws[0][1], draws[1][1])


@pytest.mark.parametrize(
    ("statement", "kind"),
    [
        ("1 / 0", ZeroDivisionError),
        ("raise KeyError('k')", KeyError),
        ("np.linalg.inv(np.zeros((2, 2)))", np.linalg.LinAlgError),
        ("sys.exit(0)", RuntimeError),
        ("raise KeyboardInterrupt", RuntimeError),
        ("raise StopIteration", RuntimeError),
        ("import pytest; pytest.skip()", RuntimeError),
        ("import pytest; pytest.xfail()", RuntimeError),
        ("import unittest; raise unittest.SkipTest", Exception),
        ("b'\\xff'.decode()", UnicodeDecodeError),
        ("import kit.withheld", ModuleNotFoundError),
    ],
)
def test_exceptions(student, statement, kind):
    with pytest.raises(kind) as caught:
        student.run(statement)
    assert not isinstance(caught.value, unittest.SkipTest)
    assert type(caught.value) is kind or kind is Exception


def test_a_callbacks_exception_reaches_the_student(student):
    def refuse():
        raise ValueError("no such action")

    with pytest.raises(ValueError, match="no such action"):
        student.evaluate("f()", f=refuse)


def test_prints_and_warnings(student, capsys):
    with pytest.warns(DeprecationWarning, match="careful"):
        student.noisy()
    assert capsys.readouterr() == ("hello\n", "there\n")
    student.run("print('x' * 10**5)")
    assert len(capsys.readouterr().out) == 10**5 + 1


def test_parts_that_are_one_object_stay_so(student):
    grid, apart = student.evaluate("[[0] * 2] * 2, [[0] * 2 for _ in range(2)]")
    assert (grid[0] is grid[1], apart[0] is apart[1]) == (True, False)


def test_mappings_keep_their_order_and_their_defaults(student):
    assert list(student.evaluate("dict.fromkeys([3, 1, 2]).keys()")) == [3, 1, 2]
    assert student.evaluate("collections.OrderedDict(a=1, b=2)") != collections.OrderedDict(b=2, a=1)
    assert student.evaluate("type('D', (dict,), {'__missing__': lambda self, key: 2 * key})()")[4] == 8
    assert student.evaluate("collections.ChainMap({1: 2}), collections.UserList([3])") == ({1: 2}, [3])


def test_a_file_of_the_tests_is_a_file(student):
    assert student.evaluate("isinstance(f, __import__('io').TextIOBase), f.read()", f=io.StringIO("a")) == (
        True,
        "a",
    )


def test_results_are_bounded(student):
    with pytest.raises(ValueError, match="too large"):
        student.evaluate("np.zeros(5_000_000)")
    with pytest.raises(ValueError, match="contains itself"):
        student.evaluate("(a := [], a.append(a))")
    assert student.evaluate("np.zeros(3_000_000)").shape == (3_000_000,)


@pytest.fixture(scope="module")
def limit(student):
    return student.LIMIT


class TestInAClass:
    def test_wider_fixtures(self, limit):
        assert limit == 7


@once
def squares(count):
    KEPT.append(count)
    return [n * n for n in range(count)]


def test_once_hands_out_copies(student):
    squares(3).clear()
    assert squares(3) == student.echo([0, 1, 4])
    assert KEPT.count(3) <= 1
