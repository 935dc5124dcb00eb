"""Whatever feedback says of how a value is wrong must be true of it."""

import ast
import re
from collections import Counter

import numpy as np
import pytest

from grader.testing.leftovers import leftovers
from grader.testing.patterns import pattern, shared_slots

TIGHT = (1e-7, 1e-9)
SHAPES = [(), (1,), (2,), (3,), (4,), (6,), (2, 2), (3, 3), (2, 3), (3, 2), (4, 1), (3, 2, 2)]


def same(a, b):
    return np.shape(a) == np.shape(b) and np.allclose(a, b, 2e-5, 1e-9)


def number(text):
    return float(re.search(r"-?\d[\d.]*(e[-+]\d+)?", text)[0])


def is_unfilled(a, e, text):
    place = (slice(None),) * text.count(":") + (int(number(text)),)
    repaired = a.astype(float)
    repaired[place] = e[place]
    return not a[place].any() and same(repaired, e)


# By a phrase of the sentence: what it claims of the actual and the expected value.
CLAIMS = {
    "with the opposite sign": lambda a, e, _: same(a, -e),
    "entries that differ have the right size": lambda a, e, _: same(abs(a), abs(e)),
    "transposed": lambda a, e, _: same(a, np.swapaxes(e, -1, -2)),
    "reverse order": lambda a, e, _: same(a, e[::-1]),
    "[k + 1]": lambda a, e, _: same(a[:-1], e[1:]),
    "[k - 1]": lambda a, e, _: same(a[1:], e[:-1]),
    "times the expected": lambda a, e, text: same(a, number(text) * e),
    "too large": lambda a, e, text: np.allclose(a - e, number(text), 1e-5),
    "too small": lambda a, e, text: np.allclose(e - a, number(text), 1e-5),
    "without the decimals": lambda a, e, _: (a % 1 == 0).all() and (abs(a - e) < 1).all(),
    "are integers": lambda a, e, _: a.dtype.kind == "i" and (e % 1).any(),
    "All your entries are 0": lambda a, e, _: not a.any(),
    "and the rest is right": is_unfilled,
    "are equal": lambda a, e, _: all(same(row, a[0]) for row in a),
    "nan": lambda a, e, _: np.isnan(a).any(),
    "You have inf": lambda a, e, _: np.isinf(a).any(),
    "less than 0.01%": lambda a, e, _: np.allclose(a, e, 1e-4, 1e-9),
    "their shape is": lambda a, e, _: same(a.ravel(), e.ravel()),
    "Your last": lambda a, e, _: same(a[:-1], e),
    "Your first": lambda a, e, _: same(a[1:], e),
    "The last": lambda a, e, _: same(a, e[:-1]),
    "The first": lambda a, e, _: same(a, e[1:]),
}


def with_entry(array, place, value):
    changed = array.copy()
    changed[place] = value
    return changed


FAULTS = {
    "with the opposite sign": lambda e: -e,
    "entries that differ have the right size": lambda e: with_entry(e, 1, -e[1]),
    "transposed": lambda e: e.T,
    "reverse order": lambda e: e[::-1],
    "[k + 1]": lambda e: np.roll(e, -1, 0),
    "[k - 1]": lambda e: np.roll(e, 1, 0),
    "times the expected": lambda e: 0.37 * e,
    "too large": lambda e: e + 1,
    "too small": lambda e: e - 0.25,
    "without the decimals": np.trunc,
    "are integers": lambda e: e.astype(int) + 2,
    "All your entries are 0": np.zeros_like,
    "and the rest is right": lambda e: with_entry(e, -1, 0),
    "are equal": lambda e: np.array([e[0]] * len(e)),
    "nan": lambda e: with_entry(e, 0, np.nan),
    "You have inf": lambda e: with_entry(e, 0, np.inf),
    "less than 0.01%": lambda e: e * (1 + 1e-6),
    "their shape is": lambda e: e[None],
    "Your last": lambda e: np.concatenate([e, e[:1]]),
    "Your first": lambda e: np.concatenate([e[-1:], e]),
    "The last": lambda e: e[:-1],
    "The first": lambda e: e[1:],
}


@pytest.mark.parametrize("phrase", FAULTS)
def test_each_fault_is_recognised(phrase):
    rng = np.random.default_rng(0)
    for shape in [(4, 4), (5, 3)]:
        expected = 10 * rng.normal(size=shape)
        assert phrase in pattern(FAULTS[phrase](expected), expected, TIGHT)


def test_every_claim_is_true():
    """On few, small numbers, where relations arise by chance, and on faults with a second one on top."""
    rng, said = np.random.default_rng(1), Counter()
    faults = list(FAULTS.values())
    for _ in range(3000):
        expected = np.asarray(rng.integers(-3, 4, SHAPES[rng.integers(len(SHAPES))]) / rng.choice([1, 2, 3]))
        actual = np.asarray(rng.integers(-2, 3, expected.shape))
        if expected.ndim and len(expected) > 2 and rng.random() < 0.8:
            actual = faults[rng.integers(len(faults))](expected)
            if rng.random() < 0.4:
                actual = with_entry(actual, tuple(rng.integers(actual.shape)), 1)
        if text := pattern(actual, expected, TIGHT):
            (phrase,) = [
                phrase for phrase in CLAIMS if phrase in text and (phrase != "nan" or "have nan" in text)
            ]
            assert CLAIMS[phrase](actual, expected, text), (actual, expected, text)
            assert actual.shape != expected.shape or not np.allclose(actual, expected, *TIGHT)
            said[phrase] += 1
    assert said.keys() == CLAIMS.keys()


@pytest.mark.parametrize("tolerance", [TIGHT, (0, 0), (0.1, 0.5)])
def test_nothing_is_said_of_unrelated_numbers(tolerance):
    rng = np.random.default_rng(2)
    for shape in SHAPES * 20:
        scale = 10.0 ** rng.integers(-12, 12)
        assert pattern(scale * rng.normal(size=shape), scale * rng.normal(size=shape), tolerance) == ""


@pytest.mark.parametrize(
    ("actual", "expected", "phrase"),
    [
        ([{0: -1.0}, {0: -2.0}], [{0: 1}, {0: 2}], "opposite sign"),
        ((-0.5, [1, 2]), (0.5, [1, 2]), "At [0]: "),
        ([{}, {0: 1}], [{0: 2}, {0: 1}], "empty at [0]"),
        ([{}, {0: 5}], [{0: 2}, {0: 1}], None),
        ((-0.5, [1, 7]), (0.5, [1, 2]), None),
        (6, 3, None),
        ([False, False], [True, False], None),
        ([], [1], None),
        ("ba", "ab", None),
        ("a.l.", "A.L.", "capital"),
        ("A. L. ", "A.L.", "spaces"),
        ("a. l.", "A.L.", None),
        ("cba", "abc", "backwards"),
        ({"n": "3"}, {"n": 3}, "as text and not"),
        (["b", "a"], ["a", "b"], "reverse order"),
        (["b", "a", "c"], ["a", "b", "c"], "another order"),
        (["b", "b", "a"], ["a", "a", "b"], None),
        (["a", "b"], ("a", "b"), None),
    ],
)
def test_containers(actual, expected, phrase):
    text = pattern(actual, expected, TIGHT)
    assert phrase in text if phrase else text == ""


def test_one_object_in_two_places_counts_only_where_two_values_are_expected():
    row = {0: 1}
    assert "[1][0] and [1][1]" in shared_slots((1, [row, row]), (1, [{0: 1}, {0: 2}]), TIGHT)
    assert not shared_slots([row, dict(row)], [{0: 1}, {0: 2}], TIGHT)
    assert not shared_slots([row, row], [{0: 2}, {0: 2}], TIGHT)


@pytest.mark.parametrize(
    ("source", "is_shared"),
    [
        ("def f(x, out=[]): out.append(x)", True),
        ("def f(x, out=[]): out += [x]", True),
        ("def f(x, out=[]): out = list(out); out.append(x)", False),
        ("def f(x, out=[]): return out + [x]", False),
        ("def f(n, memo={}): memo[n] = 1", False),
        ("class C:\n d = {}\n def put(self, k): self.d[k] = 1", True),
        ("class C:\n d = {}\n def get(self, k): return self.d[k]", False),
        ("class C:\n d = {}\n def __init__(self): self.d, self.n = {}, 0; self.d[0] = 1", False),
    ],
)
def test_only_what_is_made_once_and_filled_is_called_shared(source, is_shared):
    assert any(leftovers(ast.parse(source).body[0])) == is_shared
