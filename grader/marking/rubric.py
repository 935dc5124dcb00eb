"""Editing a question's rubric while its answers are being marked."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from grader.course.config import RubricItem
from grader.course.rubric_file import save_rubric
from grader.errors import GraderError
from grader.marking.answers import ClassAnswers, until_changed
from grader.marking.markers import Marker
from grader.results.gradebook import Decision, DecisionKind
from grader.results.gradebook.book import digest
from grader.results.gradebook.decisions import DecisionEditor
from grader.results.gradebook.grades import AssignmentRecords
from grader.results.gradebook.rubrics import lost_items, rescored


class Item(Struct, frozen=True):
    key: str
    """Empty for one that is being added."""
    text: str
    points: float
    used: int = 0


class Rubric(Struct, frozen=True):
    """As a page has it."""

    items: list[Item]
    deducts: bool
    version: str
    lost: list[Item] = []
    """The items that marks have, and that the rubric no longer has."""


@until_changed
def rubric_of(answers: ClassAnswers, question: str) -> Rubric:
    settings, marked = answers.assignment.question(question), answers.of(question).values()
    used = Counter(key for answer in marked for key in answer.keys)
    lost = {i.key: i for a in marked if a.has_doubts and a.mark for i in lost_items(a.mark, settings)}
    items, gone = (
        [Item(i.key, i.text, i.points, used[i.key]) for i in each]
        for each in (settings.rubric, lost.values())
    )
    return Rubric(items, settings.deducts, digest(repr((settings.rubric, settings.deducts)).encode()), gone)


def edit_rubric(answers: ClassAnswers, question: str, new: Rubric, marker: Marker) -> None:
    """Marks follow an item's new points and text, and lose an item that is deleted.

    The file is written first. If the rest never happens, those marks keep the item, and are flagged.
    """
    old = rubric_of(answers, question)
    if new.version != old.version:
        raise GraderError("Someone has edited this rubric since you opened it. Cancel, and open it again.")
    in_use = {item.key for item in (*old.items, *old.lost) if item.used}
    items = []
    for item in new.items:
        key = text = " ".join(item.text.split())
        while key in in_use:  # a new item must not inherit another's marks
            key += "*"
        key = item.key if item.key in in_use else key
        items.append(RubricItem(text=text, points=item.points, id="" if key == text else key))
    save_rubric(answers.assignment, question, items, new.deducts)

    assignment = answers.assignment.course.assignment(answers.assignment.name)
    editor = DecisionEditor(AssignmentRecords(answers.book, assignment), marker.name)
    deleted = {item.key for item in old.items} - {item.key for item in items}
    listed = "; ".join(f"{item.points:+g} {item.text}" for item in items) or "no items"
    record = Decision(kind=DecisionKind.RUBRIC, topic=question, text=listed)
    editor.record([record, *_with_other_items(answers, editor, question, deleted, None)])


def replace_item(answers: ClassAnswers, question: str, lost: str, successor: str, marker: Marker) -> None:
    """In every mark, put an item of the rubric in the place of one that has left it, or else none."""
    rubric = {item.key: item for item in answers.assignment.question(question).rubric}
    if lost in rubric or (successor and successor not in rubric):
        raise GraderError("The rubric has changed since this page showed it. Load the page again.")
    editor = DecisionEditor(answers.records(), marker.name)
    editor.record(list(_with_other_items(answers, editor, question, {lost}, rubric.get(successor))))


def _with_other_items(
    answers: ClassAnswers, editor: DecisionEditor, question: str, gone: set[str], successor: RubricItem | None
) -> Iterator[Decision]:
    """A mark on work that has changed is left alone: a new one would pass for a mark on the new work."""
    for answer in answers.of(question).values():
        if (
            (mark := answer.mark)
            and mark.rubric
            and gone.intersection(answer.keys)
            and not answer.is_outdated
        ):
            items = (
                *(item for item in mark.rubric.items if item.key not in gone),
                *filter(None, [successor]),
            )
            new = replace(mark, rubric=replace(mark.rubric, items=items), at=None, by="")
            yield from editor.about([answer.student], rescored(new, editor.assignment.questions[question]))
