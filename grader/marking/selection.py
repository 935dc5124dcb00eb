"""Choosing among a question's answers, and among the comments on them."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple, Self

from grader.marking.answers import ClassAnswers, StudentAnswer, until_changed

MAX_REUSABLE = 200


class Selection(NamedTuple):
    """The answers that a list shows, and that the arrow keys go through. An empty field asks nothing."""

    item: str = ""
    by: str = ""
    state: str = ""
    """marked, unmarked or changed."""

    @classmethod
    def of(cls, arguments: Mapping[str, str]) -> Self:
        return cls(*(arguments.get(field, "") for field in cls._fields))

    @property
    def arguments(self) -> dict[str, str]:
        return {field: value for field, value in self._asdict().items() if value}

    def has(self, answer: StudentAnswer) -> bool:
        return (
            (not self.item or self.item in answer.keys)
            and (not self.by or (answer.mark is not None and answer.mark.by == self.by))
            and self.state in ("", state_of(answer))
        )

    def neighbours(
        self, stacks: list[list[StudentAnswer]], answer: StudentAnswer
    ) -> tuple[StudentAnswer | None, StudentAnswer | None]:
        own = next((stack[0].alias for stack in stacks if stack[0].likeness == answer.likeness), answer.alias)
        before = (stack[0] for stack in reversed(stacks) if stack[0].alias < own)
        after = (stack[0] for stack in stacks if stack[0].alias > own)
        return next(filter(self.has, before), None), next(filter(self.has, after), None)


def state_of(answer: StudentAnswer) -> str:
    return "unmarked" if answer.mark is None else "changed" if answer.is_due else "marked"


@until_changed
def reusable_comments(answers: ClassAnswers, question: str) -> list[str]:
    """All markers' comments on the question: the most used first, and of those the latest."""
    comments = [d for a in answers.of(question).values() for d in (a.comment, *a.line_comments) if d and d.at]
    latest_first = sorted(comments, key=lambda decision: decision.at or 0, reverse=True)
    return [text for text, _ in Counter(d.text for d in latest_first).most_common(MAX_REUSABLE)]
