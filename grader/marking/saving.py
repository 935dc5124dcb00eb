"""A marker's verdict on an answer, turned into decisions. It is recorded only for what the marker saw."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from grader.course.config import Question
from grader.errors import GraderError
from grader.marking.answers import ClassAnswers, StudentAnswer
from grader.marking.display import code_lines
from grader.marking.markers import Marker
from grader.reports.appeal import describe
from grader.results.gradebook import Decision
from grader.results.gradebook.decisions import DecisionEditor
from grader.results.gradebook.rubrics import mark_doubts, rescored
from grader.verdicts import Place

MAX_COMMENT = 20_000
Words = Annotated[str, Meta(max_length=MAX_COMMENT)]


class LineComment(Struct, frozen=True):
    line: int | None
    """Among the lines of code that are shown, from 0. None if the answer no longer has that line."""
    code: str
    text: Words


class Marking(Struct, frozen=True, forbid_unknown_fields=True):
    """All that a marker has said of one answer."""

    items: list[str] | None = None
    """The keys of the rubric's items that apply. None unless it is marked by rubric."""
    adjustment: float = 0
    deducts: bool | None = None
    """Whether the items start from full points, as the page showed it. None is as the rubric has it."""
    score: float | None = None
    """Of a mark without the rubric."""
    reason: Words = ""
    comment: Words = ""
    lines: list[LineComment] = []


class Conflict(Struct, frozen=True):
    """What has happened to an answer since the marker's page showed it."""

    text: str
    version: str = ""
    """With this, the marker may save all the same. Empty if they must see the answer again first."""


class Conflicts(Exception):
    def __init__(self, by_alias: dict[str, Conflict]) -> None:
        self.by_alias = by_alias


def marking_of(answer: StudentAnswer, question: Question, places: list[Place]) -> Marking:
    numbers = {place: number for number, place in enumerate(places)}
    rubric = answer.mark and answer.mark.rubric
    return Marking(
        items=answer.keys if rubric else None,
        adjustment=rubric.adjustment if rubric else 0,
        deducts=rubric.deducts if rubric else None,
        score=None if rubric else answer.score,
        reason=answer.mark.reason if answer.mark else "",
        comment=answer.comment.text if answer.comment else "",
        lines=[
            LineComment(numbers.get(d.place), d.place.code, d.text) for d in answer.line_comments if d.place
        ],
    )


def save(
    answers: ClassAnswers, question: str, shown: str, seen: dict[str, str], marking: Marking, marker: Marker
) -> None:
    """For each student in `seen`, or for none. It has, by alias, the version that the marker's page has.

    `shown` is the alias of the one whose work is on the page. Call this in a transaction that may write.
    """
    present = answers.of(question)
    if shown not in seen:
        raise GraderError("A mark must include the student whose answer is shown.")
    editor = DecisionEditor(answers.records(present[a].student for a in seen if a in present), marker.name)
    decisions, conflicts = [], {}
    for alias, version in seen.items():
        answer = present.get(alias)
        if answer is None or shown not in present:
            conflicts[alias] = Conflict("This student has been removed from the assignment.")
        elif answer.version.partition("-")[0] != version.partition("-")[0]:
            conflicts[alias] = Conflict("The student's work has changed since this page showed it.")
        elif answer.fingerprint != present[shown].fingerprint:
            conflicts[alias] = Conflict("This answer is not the same as the one that is shown.")
        elif own := list(_decisions(answers, editor, question, answer, marking)):
            # With nothing to change there is no conflict, so a save whose reply was lost can be repeated.
            if answer.version != version:
                conflicts[alias] = Conflict(_news(editor, question, answer), answer.version)
            decisions += editor.about([answer.student], *own)
    if conflicts:
        raise Conflicts(conflicts)
    if decisions:
        editor.record(decisions)


def _news(editor: DecisionEditor, question: str, answer: StudentAnswer) -> str:
    mark = answer.mark and rescored(answer.mark, editor.assignment.questions[question])
    standing = [
        describe(d, editor.records.calendar) for d in (mark, answer.comment, *answer.line_comments) if d
    ]
    who = (answer.latest and answer.latest.by) or "Someone"
    return "\n".join(
        [
            f"{who} has changed this answer's marking since you opened it.",
            *(standing or ["It has no mark now."]),
        ]
    )


def _decisions(
    answers: ClassAnswers, editor: DecisionEditor, question: str, answer: StudentAnswer, marking: Marking
) -> Iterator[Decision]:
    """Those that differ from what stands. What was said of earlier work is said again of the present."""
    settings, old = answers.assignment.questions[question], answer.mark
    new = _mark(editor, question, marking, old)
    if new is None:
        yield from [_undone(old)] if old else []
    elif old is None or answer.is_outdated or _differ(new, old, settings):
        yield new

    text, comment = marking.comment.strip(), answer.comment
    if text and (comment is None or comment.text != text or answer.is_outdated):
        yield editor.comment(question, text)
    elif comment and not text:
        yield _undone(comment)

    standing = {decision.place: decision for decision in answer.line_comments}
    wanted = _on_lines(answers, question, answer, marking.lines)
    for place, text in wanted.items():
        if place not in standing or standing[place].text != text:
            yield editor.line_comment(question, place, text)
    yield from (_undone(decision) for at, decision in standing.items() if at not in wanted)


def _mark(editor: DecisionEditor, question: str, marking: Marking, old: Decision | None) -> Decision | None:
    reason = marking.reason.strip()
    if marking.items is None and marking.score is None:
        return None
    if not reason and not editor.assignment.questions[question].manual:
        raise GraderError(
            "This mark replaces the tests' score. Give a reason, for whoever reads the history."
        )
    if marking.items is None:
        return editor.mark(question, marking.score or 0, reason)
    mark = editor.rubric_mark(question, marking.items, marking.adjustment, old, marking.deducts)
    return replace(mark, reason=reason)


def _differ(new: Decision, old: Decision, question: Question) -> bool:
    now = rescored(old, question)
    is_same = (new.score, new.rubric, new.reason) == (now.score, now.rubric, now.reason)
    return not is_same or list(mark_doubts(old, question)) != list(mark_doubts(new, question))


def _on_lines(
    answers: ClassAnswers, question: str, answer: StudentAnswer, comments: list[LineComment]
) -> dict[Place, str]:
    """Identical answers have the same lines, but each student's file numbers them in its own way."""
    if not comments:
        return {}
    places = code_lines(answers.reader.excerpt(answers.reader.read(answer.hand_in), question))
    wanted: dict[Place, str] = {}
    for comment in comments:
        if comment.line is None:
            kept = (d for d in answer.line_comments if d.place and d.place.code == comment.code)
            wanted |= {d.place: d.text for d in kept if d.place and d.text == comment.text}
        elif not 0 <= comment.line < len(places) or places[comment.line].code != comment.code:
            raise GraderError("The answer has no such line to comment on.")
        elif comment.text.strip():
            wanted[places[comment.line]] = comment.text.strip()
    return wanted


def _undone(decision: Decision) -> Decision:
    return Decision(kind=decision.kind, topic=decision.topic, place=decision.place, withdrawn=True)
