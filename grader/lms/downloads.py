"""From a class's download to one hand-in for each student: the right attempt, under the right id."""

import contextlib
import functools
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from grader.course.config import Assignment
from grader.errors import MissingError, UnreadableError
from grader.lms.entries import AttributedEntry, uploaded_files
from grader.lms.handins import Download, HandIn, Lms, Person, Receipt, timed_as
from grader.lms.recognition import attribute_entries
from grader.lms.roster import Roster, RosterMatch
from grader.submissions.files import gather, os_errors_as_unreadable, read_answer, with_work
from grader.submissions.listing import FileListing, add, is_zip, refuse_faults
from grader.submissions.model import Answer, Submission, Unreadable
from grader.submissions.naming import code_name

T = TypeVar("T")
_JOINS_ON = {
    Lms.CANVAS: "canvas",
    Lms.MOODLE: "moodle",
    Lms.BRIGHTSPACE: "username",
    Lms.BLACKBOARD: "username",
    Lms.GRADESCOPE: "number",
}


class _Attempt(NamedTuple):
    receipt: Receipt
    entry_name: str
    """Its name in the download."""
    answers: Callable[[], tuple[Answer, ...]]
    uploaded: tuple[AttributedEntry, ...] = ()
    """All that the student sent, in any attempt."""


def read_download(assignment: Assignment, source: Path, roster: Roster | None = None) -> Download:
    """List a folder or zip. Submissions are opened only where a student has several attempts."""
    entries, strays = attribute_entries(assignment, source, roster or Roster(()))
    lms = entries[0].receipt.lms
    attempts = [
        _right_attempt(assignment, own)._replace(uploaded=tuple(own))
        for own in _grouped(entries, lambda e: (e.receipt.student, e.owner))
    ]
    if roster:
        if lms is Lms.MOODLE and not any(
            roster.match(each.receipt).by in ("id", "group") for each in attempts
        ):
            roster = roster.without_worksheet()  # it is the worksheet of another assignment
        attempts = _identified(attempts, roster)
    attempts = [
        each._replace(receipt=replace(each.receipt, student=_tidy(each.receipt.student))) for each in attempts
    ]
    by_student = _grouped(attempts, lambda each: each.receipt.student)
    hand_ins = [_hand_in(same) for same in by_student]
    uploads = {same[0].receipt.student: [e for each in same for e in each.uploaded] for same in by_student}
    present = {each.receipt.person for each in attempts}
    taken = {each.receipt.student for each in attempts}
    people = roster.people if roster else []
    absent = [
        replace(_receipt_of(person, lms), handed_in=None if person.draft else person.handed_in)
        for person in people
        if person.id not in present
    ]
    return Download(
        lms,
        sorted(hand_ins, key=lambda hand_in: hand_in.receipt.student),
        strays,
        [receipt for receipt in absent if receipt.student not in taken],
        {student: functools.partial(uploaded_files, own) for student, own in uploads.items()},
    )


def _right_attempt(assignment: Assignment, entries: list[AttributedEntry]) -> _Attempt:
    """The latest that holds an answer: a later one may be only a forgotten report."""
    by_attempt = _grouped(entries, lambda each: each.attempt)
    attempts = [_attempt(assignment, together, len(by_attempt)) for together in by_attempt]
    if len(attempts) == 1:
        return attempts[0]
    if any(each.receipt.handed_in is None for each in attempts):
        return _refused(attempts[0], f"It is unclear which is the latest of {_entry_names(attempts)}.")
    attempts.sort(key=lambda each: each.receipt.handed_in or datetime.min, reverse=True)
    answers = (each for each in attempts if _holds_answer(each))
    latest = next(answers, attempts[0])
    for other in attempts:
        is_tied = other is not latest and other.receipt.handed_in == latest.receipt.handed_in
        if is_tied and _holds_answer(other) and _load("", other.answers) != _load("", latest.answers):
            return _refused(latest, f"{_entry_names([latest, other])} differ, and have the same time.")
    if latest.receipt.handed_in != attempts[0].receipt.handed_in:
        return _noted(
            latest, f"The latest attempt, {attempts[0].entry_name}, holds no answer. An earlier one counts."
        )
    earlier = next(answers, None)
    if earlier and (lacking := _lacking(latest, earlier)):
        return _noted(latest, f"The latest attempt lacks {', '.join(lacking)}, which an earlier one has.")
    return latest


def _attempt(assignment: Assignment, entries: list[AttributedEntry], attempts: int) -> _Attempt:
    notes = tuple(dict.fromkeys(note for each in entries for note in each.receipt.notes))
    late = any(each.receipt.late for each in entries)
    file_id = max(each.receipt.file_id for each in entries)
    receipt = replace(entries[0].receipt, attempts=attempts, notes=notes, late=late, file_id=file_id)
    answers = functools.partial(
        _plain_answers if receipt.lms in (Lms.PLAIN, Lms.GIT) else _answers, assignment, entries
    )
    return _Attempt(receipt, entries[0].entry.name, answers)


def _answers(assignment: Assignment, entries: list[AttributedEntry]) -> tuple[Answer, ...]:
    listing: FileListing = {}
    for each in entries:
        for name, file in each.entry.files(each.filename).items():
            add(listing, name, file)
    where = entries[0].entry.name if entries[0].entry.file is None and len(entries) == 1 else "The submission"
    return gather(assignment, "", listing, where).answers


def _plain_answers(assignment: Assignment, entries: list[AttributedEntry]) -> tuple[Answer, ...]:
    """A file that is named after its student is the answer, whatever it holds."""
    files = {
        each.filename: each.entry.file for each in entries if each.entry.file and not is_zip(each.filename)
    }
    if len(entries) == 1 and not files:
        return _answers(assignment, entries)
    if len(entries) > 1 and len({code[1] for name in files if (code := code_name(name))}) < len(entries):
        names = " and ".join(each.filename for each in entries)
        raise UnreadableError(f"{names} all belong to {entries[0].receipt.student}. Keep one.")
    refuse_faults(files, "The submission")
    return with_work(assignment, [read_answer(assignment, name, file) for name, file in files.items()])


def _holds_answer(attempt: _Attempt) -> bool:
    """An attempt that cannot be opened may hold one."""
    try:
        attempt.answers()
    except (UnreadableError, OSError) as error:
        return not isinstance(error, MissingError)
    return True


def _lacking(latest: _Attempt, earlier: _Attempt) -> list[str]:
    """The files that the latest attempt's code names, and only the earlier one has."""
    with contextlib.suppress(UnreadableError, OSError):
        answer = latest.answers()[0]
        words = {word for source in answer.sources for word in re.findall(r"\w+", source.text)}
        gone = earlier.answers()[0].files.keys() - answer.files.keys()
        return sorted(name for name in gone if re.split(r"[./]", name)[0] in words)
    return []


def _identified(attempts: list[_Attempt], roster: Roster) -> list[_Attempt]:
    """With the roster's details, and once for each member of a group."""
    matches = [roster.match(each.receipt) for each in attempts]
    claims: dict[str, int] = defaultdict(int)
    for match in matches:
        for person in match.people:
            claims[person.id] += 1
    identified = []
    for each, match in zip(attempts, matches, strict=True):
        if match.by == "name" and any(claims[person.id] > 1 for person in match.people):
            match = RosterMatch(problem="Another hand-in has the same name.")
        if not match.people:
            identified.append(_noted(each, f"Not matched to the roster. {match.problem}".strip()))
        for person in match.people:
            matched = each._replace(receipt=_as_person(each.receipt, person, match.by))
            identified.append(_noted(matched, match.problem) if match.problem else matched)
    return [
        _refused(each, _doubled(own, each.receipt.person)) if each.receipt.person and len(own) > 1 else each
        for own in _grouped(identified, lambda each: each.receipt.person)
        for each in own
    ]


def _as_person(receipt: Receipt, person: Person, by: str) -> Receipt:
    own = _receipt_of(person, receipt.lms)
    if by == "group":
        is_sender = receipt.lms is Lms.CANVAS and bool(set(receipt.ids.values()) & set(person.ids.values()))
        ids = person.ids | (receipt.ids if is_sender else {})
        student = receipt.student if is_sender else own.student
    else:
        ids = person.ids | {kind: value for kind, value in receipt.ids.items() if kind not in person.ids}
        joins_on = _JOINS_ON.get(receipt.lms, "")
        student = own.student if joins_on in person.ids.keys() - receipt.ids.keys() else receipt.student
    return replace(
        timed_as(receipt, person) if receipt.lms is Lms.MOODLE else receipt,
        student=student,
        name=person.name or receipt.name,
        ids=ids,
        person=person.id,
        group=receipt.group or person.group or (receipt.name if by == "group" else ""),
        notes=(*receipt.notes, *[f"Matched to {person.id} on the roster by name alone."] * (by == "name")),
    )


def _receipt_of(person: Person, lms: Lms) -> Receipt:
    student = _tidy(person.ids.get(_JOINS_ON.get(lms, "id"), person.id))
    return Receipt(
        student=student, lms=lms, name=person.name, ids=person.ids, person=person.id, group=person.group
    )


def _hand_in(same: list[_Attempt]) -> HandIn:
    attempt = _refused(same[0], _doubled(same, same[0].receipt.student)) if same[1:] else same[0]
    return HandIn(attempt.receipt, functools.partial(_load, attempt.receipt.student, attempt.answers))


def _load(student: str, answers: Callable[[], tuple[Answer, ...]]) -> Submission | Unreadable:
    try:
        with os_errors_as_unreadable("The submission"):
            return Submission(student, answers())
    except UnreadableError as error:
        return Unreadable(student, str(error))


def _refused(attempt: _Attempt, cause: str) -> _Attempt:
    def refuse() -> tuple[Answer, ...]:
        raise UnreadableError(cause)

    return attempt._replace(answers=refuse)


def _noted(attempt: _Attempt, note: str) -> _Attempt:
    return attempt._replace(receipt=replace(attempt.receipt, notes=(*attempt.receipt.notes, note)))


def _tidy(student: str) -> str:
    """An id that can also name a file."""
    return re.sub(r"[\x00-\x1f\x7f/\\]|^\.|^$", "_", student).encode()[:200].decode(errors="ignore")


def _doubled(attempts: list[_Attempt], student: str) -> str:
    return f"{_entry_names(attempts)} all belong to {student}. Keep one."


def _entry_names(attempts: list[_Attempt]) -> str:
    return " and ".join(each.entry_name for each in attempts[:5])


def _grouped(values: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for value in values:
        groups[key(value)].append(value)
    return list(groups.values())
