"""Which of today's cases a dropped test is, when the tests may have been edited since it was dropped."""

from collections.abc import Sequence
from typing import NamedTuple

from grader.results.gradebook.records import Decision
from grader.verdicts import Case


class Drop(NamedTuple):
    decision: Decision
    cases: list[Case]
    """Those that it leaves out."""
    doubt: str = ""
    """Why they may not be what the instructor meant."""


def function_of(case_id: str) -> str:
    return case_id.partition("[")[0]


def follow(decision: Decision, cases: Sequence[Case], is_edited: bool, has_other_data: bool) -> Drop:
    """`is_edited` says whether any file of the tests has changed since the decision, and `has_other_data`
    whether one that they read has: a parameter may be an index into it.

    A drop is of a whole function, or of the case with certain parameters. If the function is gone, it is
    of the one function that has the same code. Only where the parameters are unknown is it of an id.
    """
    topic, parameters = decision.topic, decision.parameters
    function = function_of(topic)
    siblings = [case for case in cases if function_of(case.id) == function]
    if decision.code and all(case.code != decision.code for case in siblings):
        twins = [case for case in cases if case.code == decision.code]
        siblings = twins if len({function_of(case.id) for case in twins}) == 1 else siblings
    found = (
        siblings if topic == function else [c for c in siblings if parameters and c.parameters == parameters]
    )
    is_by_id = not found and not (parameters and is_edited)
    if is_by_id:
        found = [case for case in siblings if case.id == topic]

    if not found:
        doubt = f"The dropped test {topic} is gone or has other parameters, so nothing is left out for it."
    elif (present := function_of(found[0].id)) != function:
        doubt = f"The dropped test {topic} seems to have become {present}, which is left out in its place."
    elif is_edited and (is_by_id or found[0].code != decision.code or (has_other_data and topic != function)):
        name = topic if topic == function else found[0].id
        doubt = f"The dropped test {name} is still left out, but may have changed since it was dropped."
    else:
        return Drop(decision, found)
    return Drop(decision, found, f"{doubt} Drop the test that you mean again, or undo the drop.")
