"""Stores all that each student uploaded, also where none of it can be graded."""

from collections.abc import Callable

from grader.course.config import MEGABYTE
from grader.lms.handins import Download
from grader.results.gradebook.book import digest
from grader.results.gradebook.database import encode
from grader.results.gradebook.format_1 import is_stored_form
from grader.results.gradebook.grades import AssignmentRecords
from grader.results.gradebook.records import StoredHandIn, StoredUpload
from grader.submissions.model import Submission, Unreadable
from grader.submissions.uploads import own_names, read_upload

_HELD_BYTES = 32 * MEGABYTE


def with_uploads(
    records: AssignmentRecords, download: Download, hand_ins: list[StoredHandIn]
) -> list[StoredHandIn]:
    """The files are stored at once. Nothing refers to them yet, so they are harmless if the batch stops."""
    known = {hand_in.upload for history in records.hand_ins.values() for hand_in in history}
    stored = []
    held: dict[str, bytes] = {}
    size = 0
    for hand_in, (_, load) in zip(hand_ins, download.hand_ins, strict=True):
        files, left_out = read_upload(records.assignment, download.uploads[hand_in.receipt.student])
        keys = {name: digest(content) for name, content in files.items()}
        listing = encode(StoredUpload(keys, left_out)).encode()
        key, own = digest(listing), {keys[name] for name in own_names(records.assignment, keys)}
        own |= {*left_out, hand_in.submission or ""} if left_out else set()
        contents = digest(encode(sorted(own)).encode())
        stored.append(hand_in._replace(upload=key, contents=contents))
        _recognise_format_1(records, stored[-1], load)
        if key not in known:
            known.add(key)
            held |= {keys[name]: content for name, content in files.items()} | {key: listing}
            size += sum(map(len, files.values()))
        if size > _HELD_BYTES:
            records.book.add_files(held.items())
            held, size = {}, 0
    records.book.add_files(held.items())
    return stored


def _recognise_format_1(
    records: AssignmentRecords, new: StoredHandIn, load: Callable[[], Submission | Unreadable]
) -> None:
    """Earlier hand-ins of this very work get its `contents`, if their code was stored in another form."""
    book, history = records.book, records.hand_ins.get(new.receipt.student, [])
    for earlier in {old.submission for old in history if not old.contents} - {new.submission}:
        if (
            earlier
            and isinstance(work := load(), Submission)
            and is_stored_form(book.answers(earlier), work.answers)
        ):
            book.add_contents(records.assignment, new._replace(submission=earlier))
            history[:] = [
                old._replace(contents=old.contents or new.contents) if old.submission == earlier else old
                for old in history
            ]
