"""How a wrong value relates to the expected one: the opposite sign, transposed, shifted by one, and so on.

Each sentence states a fact about the two values, and may ask about its usual cause. A relation that
any two such values would have, as one number is always a multiple of another, is not stated.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from grader.sandbox.guest.codecs import tensors
from grader.testing.showing import show

Tolerance = tuple[float, float]
"""Relative, then absolute."""
MAX_ENTRIES = 100_000
_MAX_PARTS = 200
_ROUND_FACTORS = (2, 3, 4, 5, 6, 10, 100, 1000)


def as_numbers(value: object) -> np.ndarray | None:
    if tensors.is_tensor(value):
        value = tensors.numbers(value)
    if not _is_data(value):
        return None
    try:
        array = np.asarray(value)
    except ValueError:  # ragged
        return None
    return array if array.dtype.kind in "biuf" else None


def _is_data(value: object) -> bool:
    """NumPy would probe a handle, and so run student code after the test has ended."""
    if isinstance(value, list | tuple):
        return all(map(_is_data, value))
    return isinstance(value, np.ndarray | np.generic | int | float)


def is_same(first: Any, second: Any, tolerance: Tolerance = (0, 0)) -> bool:
    """For numbers, text and containers of them. Anything else is the same only as itself."""
    a, b = as_numbers(first), as_numbers(second)
    if a is not None and b is not None:
        return a.shape == b.shape and bool(np.isclose(a, b, *tolerance, equal_nan=True).all())
    if (parts := _parts(first, second)) is not None:
        return all(is_same(a, b, tolerance) for _, a, b in parts)
    is_plain = all(isinstance(side, str | bytes | set | frozenset) for side in (first, second))
    return first is second or (is_plain and first == second)


def pattern(actual: Any, expected: Any, tolerance: Tolerance, path: str = "") -> str:
    """Empty if the two are the same, or if nothing simple relates them."""
    at = f"At {path}: " if path else ""
    theirs, ours = _as_table(actual, expected)
    if theirs is not None and ours is not None:
        if max(theirs.size, ours.size) > MAX_ENTRIES or is_same(theirs, ours, tolerance):
            return ""
        with np.errstate(all="ignore"):
            found = next(_Numbers(theirs, ours, tolerance).patterns(), "")
        return found and at + found
    if found := _of_texts(actual, expected):
        return at + found
    if (parts := _parts(actual, expected)) is None or len(parts) > _MAX_PARTS:
        return ""
    wrong = [(step, a, e) for step, a, e in parts if not is_same(a, e, tolerance)]
    if 0 < len(wrong) < len(parts) and all(_is_blank(a) and not _is_blank(e) for _, a, e in wrong):
        places = ", ".join(path + step for step, _, _ in wrong[:4]) + ", ..." * (len(wrong) > 4)
        blank = "None" if all(a is None for _, a, _ in wrong) else "empty"
        return f"Your result is {blank} at {places}, and right elsewhere. Is that ever filled in?"
    # What is true of one wrong part among several would be taken for the whole story.
    return pattern(*wrong[0][1:], tolerance, path + wrong[0][0]) if len(wrong) == 1 else ""


def _of_texts(actual: Any, expected: Any) -> str:
    """Of two texts, a text and a number, or two lists of texts."""
    kinds = {type(actual), type(expected)}
    if kinds == {str} and actual != expected:
        if actual.lower() == expected.lower():
            return "Your text differs only in capital and small letters."
        if "".join(actual.split()) == "".join(expected.split()):
            return "Your text differs only in spaces or line breaks."
        if len(actual) > 2 and actual[::-1] == expected:
            return "Your text is the expected one backwards."
    if kinds in ({str, int}, {str, float}) and str(actual) == str(expected):
        have, want = ("text", "a number") if isinstance(actual, str) else ("a number", "text")
        return f"You have the right digits, but as {have} and not as {want}."
    if kinds <= {list, tuple} and all(type(entry) is str for entry in (*actual, *expected)):
        actual, expected = list(actual), list(expected)
        if actual != expected and sorted(actual) == sorted(expected):
            order = "reverse" if actual[::-1] == expected else "another"
            return f"You have the expected entries in {order} order."
    return ""


def shared_slots(actual: Any, expected: Any, tolerance: Tolerance, path: str = "") -> str:
    """Two places that hold one object, although different values are expected there."""
    if isinstance(actual, list | tuple) and isinstance(expected, np.ndarray) and expected.ndim:
        expected = list(expected)
    parts = _parts(actual, expected) if isinstance(actual, list | tuple | dict) else None
    if parts is None or len(parts) > _MAX_PARTS:
        return ""
    first: dict[int, tuple[str, Any]] = {}
    for step, part, wanted in parts:
        if isinstance(part, list | dict | set | np.ndarray):
            earlier, wanted_there = first.setdefault(id(part), (step, wanted))
            if not is_same(wanted, wanted_there, tolerance):
                noun = "array" if isinstance(part, np.ndarray) else type(part).__name__
                return (
                    f"{path}{earlier} and {path}{step} are one and the same {noun}, so a change to one shows "
                    "in the other. Does each place get a new one?"
                )
    return next(filter(None, (shared_slots(a, e, tolerance, path + step) for step, a, e in parts)), "")


def _parts(actual: Any, expected: Any) -> list[tuple[str, Any, Any]] | None:
    """Of two containers with the same keys or length: each index, and what the two hold there."""
    if isinstance(actual, Mapping) and isinstance(expected, Mapping) and actual.keys() == expected.keys():
        return [(f"[{show(key, 80)}]", actual[key], expected[key]) for key in expected]
    if (
        isinstance(actual, list | tuple)
        and isinstance(expected, list | tuple)
        and len(actual) == len(expected)
    ):
        return [(f"[{i}]", a, e) for i, (a, e) in enumerate(zip(actual, expected, strict=True))]
    return None


def _as_table(actual: Any, expected: Any) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Both as arrays. A dictionary counts as its values, if the other has the same keys. Not for booleans."""

    def entries(value: Any, like: Any) -> Any:
        parts = _parts(value, like)
        return value if parts is None else [entries(part, other) for _, part, other in parts]

    theirs, ours = as_numbers(actual), as_numbers(expected)
    if theirs is None or ours is None:
        theirs, ours = as_numbers(entries(actual, expected)), as_numbers(entries(expected, expected))
    if theirs is None or ours is None or "b" in (theirs.dtype.kind, ours.dtype.kind):
        return None, None
    return theirs, ours


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, list | tuple | dict | set) and not value)


def _variety(numbers: np.ndarray) -> int:
    """How many clearly different values there are."""
    ordered = np.sort(numbers[np.isfinite(numbers)], axis=None)
    return int((np.diff(ordered) > 1e-3 * np.abs(ordered).max()).sum()) + 1 if ordered.size else 0


class _Numbers:
    def __init__(self, actual: np.ndarray, expected: np.ndarray, tolerance: Tolerance) -> None:
        self.actual, self.expected, self._tolerance = actual.astype(float), expected.astype(float), tolerance
        self._has_integers = actual.dtype.kind in "iu"
        self._are = "Your values are" if actual.size > 1 else "Your value is"

    def close(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Within the test's tolerance, unless that is so loose that unrelated values would seem related."""
        scale = np.abs(second[np.isfinite(second)]).max(initial=0)
        allowed = np.minimum(self._tolerance[1] + self._tolerance[0] * np.abs(second), 1e-4 * scale)
        return (first == second) | (np.abs(first - second) <= allowed + 1e-12 * scale) & np.isfinite(second)

    def equal(self, first: np.ndarray, second: np.ndarray) -> bool:
        return first.shape == second.shape and first.size > 0 and bool(self.close(first, second).all())

    def patterns(self) -> Iterator[str]:
        """The most telling first."""
        if self.actual.shape != self.expected.shape:
            yield from self._transposed()
            yield from self._other_shape()
            return
        self._wrong = ~np.isclose(self.actual, self.expected, *self._tolerance, equal_nan=True)
        kinds: tuple[Callable[[], Iterator[str]], ...] = (
            self._not_finite,
            self._nearly,
            self._negated,
            self._transposed,
            self._reversed,
            self._shifted,
            self._unfilled,
            self._scaled,
            self._whole,
            self._repeated,
        )
        for kind in kinds:
            yield from kind()

    def _not_finite(self) -> Iterator[str]:
        if np.isnan(self.actual[self._wrong]).any():
            yield (
                "You have nan, 'not a number'. It comes from 0/0, from inf - inf, from the mean of nothing, "
                "or from a root, log or arcsin outside its domain."
            )
        if (np.isinf(self.actual) & np.isfinite(self.expected)).any():
            yield "You have inf. Do you divide by 0, let a value grow for ever, or keep a starting inf?"

    def _nearly(self) -> Iterator[str]:
        errors = np.abs(self.actual / self.expected - 1)[self._wrong]
        if errors.max() < 1e-4:
            yield (
                f"{self._are} off by less than 0.01%, but the test asks for more. Do you round, "
                "use single precision, or stop an iteration early?"
            )

    def _negated(self) -> Iterator[str]:
        actual, expected, wrong = self.actual, self.expected, self._wrong
        if self.equal(-actual, expected):
            yield f"{self._are} the expected one{'s' * (actual.size > 1)} with the opposite sign."
        elif self.equal(-actual[wrong], expected[wrong]):
            yield "The entries that differ have the right size and the opposite sign."

    def _transposed(self) -> Iterator[str]:
        if self.actual.ndim > 1 and self.equal(self.actual.swapaxes(-1, -2), self.expected):
            subject = "Your array is" if self.actual.ndim == 2 else "Each of your matrices is"
            yield f"{subject} the expected one transposed: rows and columns have changed places."

    def _other_shape(self) -> Iterator[str]:
        actual, expected = self.actual, self.expected
        if self.equal(actual.ravel(), expected.ravel()):
            yield f"Your numbers are right, but their shape is {actual.shape} and not {expected.shape}."
        if not (actual.ndim and expected.ndim) or abs(len(actual) - len(expected)) != 1:
            return
        noun = "row" if expected.ndim > 1 else "entry"
        for end, rest in (("last", slice(-1)), ("first", slice(1, None))):
            if self.equal(actual[rest], expected):
                yield f"Your {end} {noun} is one too many. Without it, the result is right."
            if self.equal(actual, expected[rest]):
                yield f"The {end} {noun} is missing. The others are right."

    def _reversed(self) -> Iterator[str]:
        if self.actual.ndim and self.equal(self.actual[::-1], self.expected):
            yield f"You have the expected {'rows' if self.actual.ndim > 1 else 'values'} in reverse order."

    def _shifted(self) -> Iterator[str]:
        actual, expected = self.actual, self.expected
        if not actual.ndim or len(actual) < 3:
            return
        for early, late, sign in ((slice(-1), slice(1, None), "+"), (slice(1, None), slice(-1), "-")):
            # Two small whole numbers line up by chance.
            is_telling = _variety(expected[late]) >= (
                2 if expected[late].size > 2 or np.any(expected % 1) else 3
            )
            if is_telling and self._wrong.sum() > 1 and self.equal(actual[early], expected[late]):
                yield f"Your values are shifted by one: your [k] is the expected [k {sign} 1]."

    def _unfilled(self) -> Iterator[str]:
        actual = self.actual
        if actual.size > 1 and not actual.any():
            yield "All your entries are 0. Are they ever filled in?"
        for axis in range(min(actual.ndim, 2)):
            others = tuple(other for other in range(actual.ndim) if other != axis)
            places = np.flatnonzero(self._wrong.any(axis=others))
            is_at_an_end = places[0] == 0 or places[-1] == actual.shape[axis] - 1
            if (
                len(places) == 1
                and is_at_an_end
                and actual.shape[axis] > 1 + (actual.ndim == 1)
                and not actual.take(places, axis).any()
            ):
                place = f"[{':, ' * axis}{places[0]}]"
                is_zero = "is all 0" if actual.size > actual.shape[axis] else "is 0"
                yield f"Your {place} {is_zero}, and the rest is right. Does your loop ever fill it in?"

    def _scaled(self) -> Iterator[str]:
        actual, expected = self.actual, self.expected
        if not np.isfinite(expected).all():
            return
        largest = np.abs(expected).argmax()
        factor, offset = actual.flat[largest] / expected.flat[largest], (actual - expected).mean()
        # One number is some multiple of any other, and a linear problem scales two alike.
        variety = _variety(np.abs(expected[expected != 0]))
        is_round = np.isclose(max(abs(factor), abs(1 / factor)), _ROUND_FACTORS, 1e-6, 0).any()
        is_chance = variety < 2 and (factor < 0 or not np.any(expected % 1))
        is_telling = (is_round and not is_chance) or (variety > 2 and abs(factor - 1) > 1e-3)
        if is_telling and factor and np.isfinite(factor) and self.equal(actual / factor, expected):
            yield f"{self._are} {factor:.6g} times the expected. Is a factor missing, or one too many?"
        if _variety(expected) > 1 and self._wrong.all() and self.equal(actual - offset, expected):
            yield f"Each of your values is {abs(offset):.6g} too {'large' if offset > 0 else 'small'}."

    def _whole(self) -> Iterator[str]:
        actual, expected = self.actual, self.expected
        fractions = np.isfinite(expected) & ~self.close(np.round(expected), expected)
        if np.any(actual % 1) or not actual.any() or not fractions.any():
            return
        cause = "An array of integers drops the decimals of what is put into it, and so do `//` and `int`."
        if np.array_equal(actual, np.trunc(expected)) or np.array_equal(actual, np.floor(expected)):
            yield f"{self._are} the expected without the decimals. {cause}"
        elif self._has_integers and actual.size > 1:
            yield f"Your values are integers, and the expected ones are not. {cause}"

    def _repeated(self) -> Iterator[str]:
        actual, expected = self.actual, self.expected
        if (
            actual.ndim
            and len(actual) > 2
            and (actual == actual[0]).all()
            and (expected != expected[0]).any()
        ):
            noun = "rows" if actual.ndim > 1 else "entries"
            yield f"All your {noun} are equal. Does each pass of your loop use, and store, a new value?"
