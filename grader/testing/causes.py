"""Relates the failures of one run to each other: which may only echo another, and whose hint fits."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from grader.testing.definitions import Definitions
from grader.testing.expectations import Expectation
from grader.verdicts import Case, CaseResult, Need, Verdict


class Usage(NamedTuple):
    """What one case did with the answer."""

    names: Collection[str] = ()
    """Those that it looked up."""
    lent: Collection[str] = ()
    """Those that it replaced."""
    has_result: bool = False
    """Whether the answer gave it something to check."""
    called: Collection[str] = ()
    """What it called: also methods, and what a `setUp` or a wider fixture has looked up."""


def owners_of(
    cases: list[Case], questions: list[str], expectations: Mapping[str, Expectation]
) -> dict[str, str]:
    """A definition belongs to the first question whose tests use it."""
    owners: dict[str, str] = {}
    for case in sorted(cases, key=lambda case: questions.index(case.question)):
        if expectation := expectations.get(case.id):
            for name in _bare(expectation.uses - expectation.lends):
                owners.setdefault(name, case.question)
    return owners


def related(
    results: list[CaseResult],
    usages: list[Usage],
    owners: Mapping[str, str],
    questions: list[str],
    definitions: Definitions,
) -> list[CaseResult]:
    """The results, in the order in which they ran, with `needs` filled in and unfitting hints removed."""
    used = [_bare(usage.names) | definitions.among(_bare(usage.called)) for usage in usages]
    failures = {
        (name, result.case.hidden)
        for result, names in zip(results, used, strict=True)
        for name in names
        if not result.passed and owners.get(name) == result.case.question
    }
    failing = {name for name, _ in failures}
    were_run = {result.case.question for result in results}
    found = []
    for index, (result, usage) in enumerate(zip(results, usages, strict=True)):
        if result.passed:
            found.append(result)
            continue
        question = result.case.question
        earlier = questions[: questions.index(question)]
        reached = definitions.reached(used[index], _bare(usage.lent), usage.called) if earlier else []
        # A case that uses nothing new tests another side of the same class, program or notebook.
        if not any(owners.get(name) == question for name in used[index]):
            reached = [name for name in reached if name not in used[index]]
        needs = [
            Need(owners[name], name)
            for name in reached
            if owners.get(name) in earlier and (name in failing or owners[name] not in were_run)
        ]
        needs.sort(key=lambda need: earlier.index(need.question))
        alike = (
            other
            for other, names in zip(results[:index], used, strict=False)
            if other.case.question == question and not other.hint and names & used[index]
        )
        # A public case's hint must tell nothing of the hidden ones.
        is_echo = any({(need.name, False), (need.name, result.case.hidden)} & failures for need in needs)
        fits = result.hint and not is_echo and _fits(result, usage, [*alike])
        found.append(replace(result, needs=tuple(needs), hint=result.hint if fits else ""))
    return found


def _fits(result: CaseResult, usage: Usage, plainer: list[CaseResult]) -> bool:
    """A hint is about what sets its test apart, so the code must have coped with the tests before it.

    Where there are none, it must at least have given a result, or taken too long over it.
    """
    if result.verdict in (Verdict.NOT_STARTED, Verdict.SKIPPED):
        return False
    if plainer:
        return all(other.passed for other in plainer)
    return usage.has_result or result.verdict in (Verdict.TIMEOUT, Verdict.LIMIT)


def _bare(names: Collection[str]) -> set[str]:
    """Without the module in front, as the student's source has them."""
    return {name if name.endswith(".py") else name.rpartition(".")[2] for name in names}
