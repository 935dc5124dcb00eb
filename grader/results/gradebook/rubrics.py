"""A mark by rubric names its items. Its score follows from what those are worth today."""

import math
from collections.abc import Iterator

from msgspec.structs import replace

from grader.course.config import Question, RubricItem
from grader.results.gradebook.records import Decision


def rescored(mark: Decision, question: Question) -> Decision:
    """With its items as the rubric has them now. One that has left the rubric stays as it was given."""
    if mark.rubric is None:
        return mark
    given = {item.key: item for item in mark.rubric.items}
    items = (*(item for item in question.rubric if item.key in given), *lost_items(mark, question))
    start = question.points if mark.rubric.deducts else 0
    score = math.fsum([start, mark.rubric.adjustment, *(item.points for item in items)])
    return replace(
        mark,
        score=float(min(max(round(score, 9), 0), question.points)),
        out_of=question.points,
        rubric=replace(mark.rubric, items=items),
    )


def lost_items(mark: Decision, question: Question) -> list[RubricItem]:
    present = {item.key for item in question.rubric}
    return [item for item in (mark.rubric.items if mark.rubric else ()) if item.key not in present]


def mark_doubts(mark: Decision, question: Question) -> Iterator[str]:
    """What has changed in the question since the mark was given, and cannot simply be followed."""
    what = f"The mark for `{mark.topic}`"
    if mark.out_of != question.points:
        outcome = "Its rubric items keep their points." if mark.rubric else "It is scaled."
        yield f"{what} was {mark.score:g} of {mark.out_of:g}. {outcome}"
    for item in lost_items(mark, question):
        yield f"{what} has the item {item.text!r}, which the rubric lacks. It still counts {item.points:g}."
    if mark.rubric and mark.rubric.deducts != question.deducts:
        start = "full points" if mark.rubric.deducts else "0"
        yield f"{what} still starts from {start}, and the rubric no longer does."
