"""Takes a download into the gradebook: all of it, or nothing."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from grader.course.config import MEGABYTE
from grader.errors import GraderError
from grader.lms.handins import Download, Person, Receipt, timed_as
from grader.lms.values import group_spelling
from grader.results.gradebook.book import Packed, pack
from grader.results.gradebook.deadlines import show_time
from grader.results.gradebook.grades import AssignmentRecords
from grader.results.gradebook.records import Decision, DecisionKind, StoredHandIn
from grader.results.gradebook.uploads import with_uploads
from grader.submissions.model import Unreadable

_HELD_BYTES = 32 * MEGABYTE
Trait = tuple[str, str]


def admit(
    records: AssignmentRecords,
    download: Download,
    source: Path,
    roster: list[Person] | None,
    seen: Callable[[str], None],
) -> None:
    """`seen` hears of each submission's hash at once. Whoever the download lacks keeps what they have."""
    book, assignment = records.book, records.assignment
    known = {hand_in.submission for history in records.hand_ins.values() for hand_in in history}
    hand_ins: list[StoredHandIn] = []
    held: list[Packed] = []
    size = 0
    for receipt, load in download.hand_ins:
        submission = load()
        if isinstance(submission, Unreadable):
            hand_ins.append(StoredHandIn(receipt, None, submission.cause))
            continue
        packed = pack(submission.answers)
        hand_ins.append(StoredHandIn(receipt, packed.hash))
        seen(packed.hash)
        if packed.hash not in known:
            known.add(packed.hash)
            held.append(packed)
            size += len(packed.answers) + sum(map(len, packed.files.values()))
        if size > _HELD_BYTES:  # nothing refers to them yet, so they are harmless if the batch stops
            book.add_submissions(held)
            held, size = [], 0

    latest = {student: history[-1] for student, history in records.hand_ins.items()}
    displaced = [e for e in hand_ins if e.receipt.student in latest and latest[e.receipt.student].submission]
    if len(displaced) > 1 and not any(hand_in.submission for hand_in in hand_ins):
        raise GraderError(
            f"Nothing in {source} can be read as {assignment.name}, so the grades were left as they are. "
            f"Is it another assignment's download? {displaced[0].problem}"
        )
    hand_ins = with_uploads(records, download, hand_ins)
    kept = [_with_time(hand_in, records.hand_ins.get(hand_in.receipt.student, [])) for hand_in in hand_ins]
    kept += _absent(records, download.absent, hand_ins, has_roster=roster is not None)
    changed = [
        e for e in kept if not ((old := latest.get(e.receipt.student)) and old == e._replace(at=old.at))
    ]
    with book.transaction(write=True):
        book.add_submissions(held)
        book.add_batch(assignment, str(source.resolve()), changed, download.strays, roster)
        book.add_decisions(assignment, _handed_down(records, hand_ins))


def _with_time(new: StoredHandIn, history: list[StoredHandIn]) -> StoredHandIn:
    """The same work keeps its time, if this download gives none. Other work never inherits one."""
    if new.receipt.handed_in is None:
        for old in reversed(history):
            if old.is_same_work(new) and old.receipt.handed_in:
                return new._replace(receipt=timed_as(new.receipt, old.receipt))
    return new


def _absent(
    records: AssignmentRecords, absent: list[Receipt], present: list[StoredHandIn], has_roster: bool
) -> Iterator[StoredHandIn]:
    """A class may come in several downloads, so whoever handed in to an earlier one is not absent."""
    students = {hand_in.receipt.student for hand_in in present}
    group_work = {(hand_in.receipt.group, hand_in.submission) for hand_in in present if hand_in.receipt.group}
    earlier = {
        trait: hand_in
        for student in records.students()
        if student not in students and _handed_in(hand_in := records.hand_ins[student][-1])
        for trait in (*_earlier_traits(hand_in.receipt), ("student", student))
    }
    for receipt in absent:
        old = next(
            (earlier[t] for t in (("student", receipt.student), *_traits(receipt)) if t in earlier), None
        )
        has_left_group = (
            old and old.receipt.group != receipt.group and (old.receipt.group, old.submission) in group_work
        )
        if old is None or has_left_group:
            # A note on work that a worksheet lists holds until the next worksheet.
            last = [] if has_roster or old else records.hand_ins.get(receipt.student, [])[-1:]
            notes = last[0].receipt.notes if last else _work_lacking(receipt, None)
            yield StoredHandIn(replace(receipt, handed_in=None, notes=notes))
        elif old.receipt.student == receipt.student:
            ids, name = old.receipt.ids | receipt.ids, receipt.name or old.receipt.name
            newer = _work_lacking(receipt, old.receipt.handed_in) if old.receipt.handed_in else ()
            notes = tuple(dict.fromkeys(old.receipt.notes + newer))
            yield old._replace(
                receipt=replace(old.receipt, person=receipt.person, ids=ids, name=name, notes=notes)
            )


def _work_lacking(absent: Receipt, known: datetime | None) -> tuple[str, ...]:
    """A note, if the worksheet lists other work than the hand-in of the `known` time."""
    if absent.handed_in is None or absent.handed_in == known:
        return ()
    return (f"Moodle lists a hand-in at {show_time(absent.handed_in)}, which the download lacks.",)


def _handed_down(records: AssignmentRecords, hand_ins: list[StoredHandIn]) -> Iterator[Decision]:
    """A roster can give a hand-in a new id, or a group its members. Decisions then follow the people."""
    present = {hand_in.receipt.student for hand_in in hand_ins}
    gone = [student for student in records.students() if student not in present]
    newcomers = defaultdict(list)
    for receipt, *_ in hand_ins if gone else ():
        if not any(map(_handed_in, records.hand_ins.get(receipt.student, ()))):
            for trait in _traits(receipt):
                newcomers[trait].append(receipt.student)
    for student in gone:
        old = records.hand_ins[student][-1]
        heirs = sorted({heir for trait in _earlier_traits(old.receipt) for heir in newcomers[trait]})
        for heir in heirs:
            own = records.standing.get(heir, {})
            inherited = (
                d for d in records.decisions if d.student == student and (d.kind, d.topic) not in own
            )
            yield from (replace(decision, student=heir) for decision in inherited)
        if heirs:
            reason = f"Now listed as {', '.join(heirs)}."
            yield Decision(
                kind=DecisionKind.REMOVAL, student=student, reason=reason, submission=old.submission
            )


def _handed_in(hand_in: StoredHandIn) -> bool:
    return bool(hand_in.submission or hand_in.problem)


def _earlier_traits(receipt: Receipt) -> list[Trait]:
    """What an earlier receipt is known by. One that no roster matched may be a whole group's."""
    if receipt.person:
        return [("person", receipt.person)]
    return _traits(replace(receipt, group=receipt.name or receipt.student))


def _traits(receipt: Receipt) -> list[Trait]:
    own = [("person", receipt.person), ("folder", receipt.feedback_folder), *receipt.ids.items()]
    groups = [("group", group_spelling(group)) for group in receipt.group.split("; ")]
    return [trait for trait in own + groups if trait[1]]
