"""Checks on numbers, each with an error that names the argument."""

from collections.abc import Sequence, Sized
from math import inf
from numbers import Integral


def check_counts(*, least: int = 1, **counts: int | None) -> None:
    """Refuse any of the named counts that is given and is not a whole number of at least `least`."""
    for name, count in counts.items():
        if count is not None and (not isinstance(count, Integral) or count < least):
            raise ValueError(f"{name} must be a whole number of at least {least}, not {count!r}.")


def require_positive(**parameters: float) -> None:
    """Refuse a mass, a duration or a tolerance that is zero, negative, infinite or NaN."""
    for name, value in parameters.items():
        if not 0 < value < inf:
            raise ValueError(f"{name} must be positive and finite, not {value}.")


def require_not_negative(**parameters: float) -> None:
    for name, value in parameters.items():
        if not 0 <= value < inf:
            raise ValueError(f"{name} must be finite and not negative, not {value}.")


def fraction(name: str, value: float) -> float:
    """A probability or a discount."""
    if not 0 <= value <= 1:
        raise ValueError(f"{name} must lie between 0 and 1, not {value!r}.")
    return float(value)


def check_probabilities(probabilities: Sequence[float], n_actions: int, where: object) -> None:
    if (
        not isinstance(probabilities, Sized)
        or len(probabilities) != n_actions
        or not (min(probabilities) >= 0 and abs(sum(probabilities) - 1) <= 1e-9)
    ):
        raise ValueError(f"{where!r} needs {n_actions} probabilities that add up to 1; got {probabilities}.")
