"""What a test uses to judge a design: goals that give partial credit, and measures for a leaderboard."""

import math
from numbers import Real
from typing import Literal, NamedTuple, SupportsFloat

DIGITS = 4
"""Of a measure. Students see it, so more would let their code carry a hidden input out in it."""


class Measure(NamedTuple):
    name: str
    value: float | None
    """None if the model answer has one in this case, and this answer has none that counts."""
    best: str
    """Which end of the leaderboard is the top: lowest or highest."""
    unit: str = ""


recorded: list[Measure] = []
"""By the test that is running."""


class PartialCredit(AssertionError):
    """Fails a test, which still earns this share of its points."""

    def __init__(self, message: str, share: float) -> None:
        super().__init__(message)
        self.share = share


class MissedGoals(PartialCredit):
    def __init__(self, goals: tuple["Goal", ...]) -> None:
        super().__init__("\n".join(map(str, goals)), min(goal.share for goal in goals))
        self.names = list(dict.fromkeys(goal.name for goal in goals if goal.share < 1))


class Goal(NamedTuple):
    """A value is to be at `full` or better. At `zero` or worse it earns nothing."""

    name: str
    value: SupportsFloat
    full: float
    zero: float
    unit: str = ""

    @property
    def share(self) -> float:
        """In whole percent, rounded down, so that only a goal that is met earns all."""
        value, full, zero = _number(self.value, self.name), float(self.full), float(self.zero)
        if not (math.isfinite(full - zero) and full != zero):
            raise ValueError(
                f"The goal {self.name!r} needs two different, finite numbers as `full` and `zero`."
            )
        if value >= full if full > zero else value <= full:
            return 1.0
        share = (value - zero) / (full - zero)
        return min(math.floor(round(100 * share, 9)), 99) / 100 if share > 0 else 0.0

    def __str__(self) -> str:
        unit = f" {self.unit}".rstrip()
        wanted = f"at {'least' if self.full > self.zero else 'most'} {self.full:.4g}{unit}"
        outcome = "met" if self.share == 1 else f"earns {self.share:.0%}, with 0% at {self.zero:.4g}{unit}"
        value = f"{float(self.value):.4g}"
        if self.share < 1 and value == f"{self.full:.4g}":  # a near miss must not read as a hit
            value = repr(float(self.value))
        return f"{self.name} is {value}{unit}, and should be {wanted}: {outcome}"


def assert_meets(goal: Goal, *others: Goal) -> None:
    """Fail unless every goal is met. The test then earns the smallest of the goals' shares."""
    __tracebackhide__ = True
    if min(each.share for each in (goal, *others)) < 1:
        raise MissedGoals((goal, *others))


def measure(name: str, value: SupportsFloat, *, best: Literal["lowest", "highest"], unit: str = "") -> None:
    """Record a number for the leaderboard. It changes no score."""
    if best not in ("lowest", "highest"):
        raise ValueError(f'The measure {name!r} needs best="lowest" or best="highest", not {best!r}.')
    number = _number(value, name)
    rounded = float(f"{number:.{DIGITS}g}")
    recorded.append(Measure(name, rounded if math.isfinite(rounded) else None, best, unit))


def _number(value: object, name: str) -> float:
    """A student's own object could give another number each time that it is asked."""
    if getattr(type(value), "__module__", "") in ("numpy", "torch") and getattr(value, "shape", None) == ():
        value = value.item()  # type: ignore[attr-defined]
    if not isinstance(value, Real):
        raise TypeError(f"{name} should be one real number, not a {type(value).__name__}.")
    return float(value)
