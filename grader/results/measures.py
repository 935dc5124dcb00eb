"""An answer's measures, and a class's leaderboard."""

import statistics
from collections.abc import Iterable

from grader.goals import DIGITS, Measure
from grader.verdicts import CaseResult, scoring


def means(results: Iterable[CaseResult]) -> list[Measure]:
    """Each measure's mean over the cases that give points. It has no value if one of them has none."""
    results = list(results)
    if not any(result.measures for result in results):
        return []
    counted = set(scoring([result.case for result in results]))
    by_name: dict[str, list[Measure]] = {}
    for measure in (measure for result in results if result.case in counted for measure in result.measures):
        by_name.setdefault(measure.name, []).append(measure)
    return [group[0]._replace(value=_mean(group)) for group in by_name.values()]


def _mean(group: list[Measure]) -> float | None:
    values = [measure.value for measure in group if measure.value is not None]
    return float(f"{statistics.mean(values):.{DIGITS}g}") if len(values) == len(group) else None


def with_unit(measure: Measure) -> str:
    return f"{measure.value:g} {measure.unit}".rstrip()
