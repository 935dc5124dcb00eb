"""The course grade: from one student's scores to a percent and a letter, in exact arithmetic."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from grader.course.config import Category, Course, CourseLatePolicy


class Work(NamedTuple):
    """An assignment that counts for this student."""

    points: tuple[Fraction, ...]
    """The score if 0, 1, 2, ... slip days are spent on it, up to the days that it is late."""
    out_of: Fraction

    def share(self, slip_days: int) -> Fraction:
        return self.points[slip_days] / self.out_of


class Plan(NamedTuple):
    """One choice of scores to drop and slip days to spend. Its value is in percentage points."""

    value: Fraction = Fraction(0)
    slip_days: tuple[tuple[str, int], ...] = ()
    dropped: tuple[str, ...] = ()

    def joined(self, other: "Plan") -> "Plan":
        return Plan(self.value + other.value, self.slip_days + other.slip_days, self.dropped + other.dropped)


Plans = dict[tuple[int, int], Plan]
"""By their cost in slip days and drops."""


class CourseGrade(NamedTuple):
    percent: Fraction
    """Rounded, and at most 100."""
    letter: str
    weights: dict[str, Fraction]
    """For each category in which something counts, the percentage points that full marks give."""
    means: dict[str, Fraction]
    slip_days: dict[str, int]
    dropped: tuple[str, ...]


def exact(number: float) -> Fraction:
    """The decimal that it is written as, rather than the binary fraction that it is stored as."""
    return Fraction(repr(number))


def rounded(percent: Fraction) -> Fraction:
    """To two decimals, and a half upwards. Scores have nine, so a third of a point is a little too small."""
    return Fraction(math.floor(round(percent, 6) * 100 + Fraction(1, 2)), 100)


def course_grade(course: Course, work: Mapping[str, Work]) -> CourseGrade | None:
    """`work` leaves out what does not count. If nothing but a bonus does, there is no grade."""
    counted = {
        name: names
        for name, category in course.grade.items()
        if (names := [each for each in category.assignments if each in work])
    }
    if not (whole := sum(exact(c.weight) for n, c in course.grade.items() if n in counted and not c.bonus)):
        return None
    weights = {
        n: exact(course.grade[n].weight) * (1 if course.grade[n].bonus else 100 / whole) for n in counted
    }

    policy = course.late or CourseLatePolicy()
    best: Plans = {(0, 0): Plan()}
    for name, names in counted.items():
        plans = _plans(course.grade[name], weights[name], {each: work[each] for each in names}, policy)
        best = _combined(best, plans, policy.slip_days, drops=0)
    plan = best[max(best, key=lambda cost: (best[cost].value, -cost[0]))]

    slip_days = dict(plan.slip_days)
    means = {}
    for name, names in counted.items():
        shares = [work[each].share(slip_days.get(each, 0)) for each in names if each not in plan.dropped]
        means[name] = sum(shares, Fraction(0)) / len(shares)
    percent = min(rounded(plan.value), Fraction(100))
    earned = (letter for letter, least in course.letters.items() if exact(least) <= percent)
    letter = max(earned, key=course.letters.__getitem__, default="")
    return CourseGrade(percent, letter, weights, means, slip_days, plan.dropped)


def _plans(category: Category, weight: Fraction, work: dict[str, Work], policy: CourseLatePolicy) -> Plans:
    """For each number of slip days, the best that this category can do with them and its own drops."""
    drops = min(category.drop_lowest, len(work) - 1)
    each_counts = weight / (len(work) - drops)
    limit = (policy.slip_days_per_assignment or policy.slip_days) if category.allow_slip_days else 0
    best: Plans = {(0, 0): Plan()}
    for name, each in work.items():
        choices = {(0, 1): Plan(dropped=(name,))}
        for days in range(min(len(each.points), limit + 1)):
            choices[days, 0] = Plan(each_counts * each.share(days), ((name, days),) if days else ())
        best = _combined(best, choices, policy.slip_days, drops)
    return {(days, 0): plan for (days, dropped), plan in best.items() if dropped == drops}


def _combined(first: Plans, second: Plans, slip_days: int, drops: int) -> Plans:
    """One step of the knapsack problem: the best pair of plans for each cost within these limits."""
    best: Plans = {}
    for (days, dropped), plan in first.items():
        for (more_days, more_dropped), other in second.items():
            cost = (days + more_days, dropped + more_dropped)
            if cost[0] <= slip_days and cost[1] <= drops:
                joined = plan.joined(other)
                if cost not in best or joined.value > best[cost].value:
                    best[cost] = joined
    return best
