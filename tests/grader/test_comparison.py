"""`assert_close`, under plain pytest."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes

from grader import assert_close

SHAPES = array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=2)


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (0.1 + 0.2, 0.3),
        (np.array(3), 3.0),
        (((1, 2), [3, 4]), np.array([[1.0, 2], [3, 4]])),
        (np.float32([0.5]), [0.5]),
        ([Fraction(1, 3), Decimal("0.25"), sympy.sqrt(2), 10**30], [1 / 3, 0.25, 2**0.5, 1e30]),
        (np.array([True, False]), [1, 0]),
        ([1 + 1e-17j], [1]),
        (1j, 1j),
        ([np.inf, -np.inf], [np.inf, -np.inf]),
        (np.ma.array([1.0, 2.0]), [1, 2]),
        ([], []),
    ],
)
def test_the_same_numbers_match_in_any_form(actual, expected):
    assert_close(actual, expected)


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (None, 0),
        ([None], [0]),
        ("3", 3),
        (["1", "2"], [1, 2]),
        (np.array(["1", 2], dtype=object), [1, 2]),
        (True, 1),
        ({0: 1.0}, [0]),
        ({1.0}, [1]),
        (iter([1.0]), [1]),
        ([[1], [2, 3]], [[1, 1], [2, 3]]),
        (sympy.Symbol("x"), 0),
        (np.timedelta64(3), 3),
        (1 + 1j, 1),
        (np.nan, 0),
        (np.nan, np.nan),
        (np.inf, 1e308),
        (np.inf, -np.inf),
        (10**400, np.inf),
        (np.uint8([0]), np.uint8([255])),
        (np.ma.array([1.0, 2.0], mask=[0, 1]), [1, 2]),
        (np.ma.masked, 0),
        (type("Agreeable", (), {"__eq__": lambda *_: True, "__sub__": lambda *_: 0})(), 1),
    ],
)
def test_anything_else_fails(actual, expected):
    with pytest.raises(AssertionError):
        assert_close(actual, expected)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(SHAPES, SHAPES)
def test_nothing_is_broadcast(one, other):
    assert_close(np.ones(one), np.ones(one))
    if one != other:
        with pytest.raises(AssertionError):
            assert_close(np.ones(one), np.ones(other))


@pytest.mark.parametrize("expected", [0, 1e-3, -1, 1e12])
@pytest.mark.parametrize("tolerance", [{}, {"rtol": 1e-3}, {"rtol": 0, "atol": 0.5}])
def test_the_tolerance_is_the_stated_one(expected, tolerance):
    allowed = tolerance.get("atol", 1e-9) + tolerance.get("rtol", 1e-7) * abs(expected)
    assert_close(expected + 0.99 * allowed, expected, **tolerance)
    with pytest.raises(AssertionError):
        assert_close(expected + 1.01 * allowed, expected, **tolerance)


def test_nan_matches_only_nan_and_only_on_request():
    assert_close([1, np.nan], [1, np.nan], equal_nan=True)
    with pytest.raises(AssertionError):
        assert_close([np.nan, 1], [1, np.nan], equal_nan=True)


def test_an_expected_value_that_is_no_number_is_the_tests_fault():
    with pytest.raises(TypeError):
        assert_close("a", "a")
