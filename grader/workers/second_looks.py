"""Combining an answer's results with those of a second run, in which the tests were shown something less."""

from msgspec.structs import replace

from grader.verdicts import NOTHING, Evaluation, doubt_flag


def passed_both(evaluation: Evaluation, on_copies: Evaluation) -> Evaluation:
    """Changing the test's own data must never be what makes it pass."""
    second = {result.case.id: result for result in on_copies.results}
    results = (
        replace(second[result.case.id], kind="it passes only by changing an argument")
        if second.get(result.case.id, result).credit < result.credit
        else result
        for result in evaluation.results
    )
    return replace(evaluation, results=tuple(results))


def unless_ignored(evaluation: Evaluation, with_none: Evaluation) -> Evaluation:
    """A test that passes with None in place of an empty result has not relied on its being empty."""
    passed = {result.case.id: result for result in with_none.results if result.passed}
    results = tuple(passed.get(r.case.id, r) if r.kind == NOTHING else r for r in evaluation.results)
    questions = {result.case.question for result in results}
    cleared = questions - {result.case.question for result in results if result.kind == NOTHING}
    outdated = {doubt_flag(question, NOTHING) for question in cleared}
    return replace(evaluation, results=results, flags=tuple(f for f in evaluation.flags if f not in outdated))
