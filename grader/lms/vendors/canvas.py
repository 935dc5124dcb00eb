"""Canvas: `quillada_LATE_4101_90001_hw1.py`, one entry for each file of the current attempt.

The user's id and the file's are the first two numbers, as in Canvas's own "Re-upload submissions". What
follows them is the student's choice. They stand further right only where the name before them holds a
number, as a group's may.
"""

import re
from collections import defaultdict
from typing import NamedTuple

from grader.lms.entries import AttributedEntry, DownloadEntry
from grader.lms.handins import Lms, Receipt
from grader.lms.roster import Roster

_FILE = r"(?:(?P<file_id>[1-9]\d{0,17})_(?P<file>.+)|(?P<page>(?:text|link)\.html))"
_ANONYMOUS = re.compile(rf"(?P<late>LATE_)?anon_(?!LATE_)(?P<user>\d*[A-Za-z][A-Za-z\d]*)_{_FILE}", re.DOTALL)
_IDS = re.compile(rf"(?=(?P<late>_LATE|_late)?_(?P<user>[1-9]\d*)_{_FILE}\Z)", re.DOTALL)
_NAME = re.compile(r"[^\s./]*")
_GROUP_DIGITS = 2


class _Reading(NamedTuple):
    name: str
    late: bool
    user: str
    file_id: int
    filename: str


def attribute(entries: list[DownloadEntry], roster: Roster) -> list[AttributedEntry]:
    attributed, named = [], []
    for entry in entries:
        if entry.file and (match := _ANONYMOUS.fullmatch(entry.name)):
            attributed.append(_attributed(entry, _reading("", match), {}))
        elif entry.file and (readings := _readings(entry.name)):
            named.append((entry, readings))

    # One entry that can only be user 3's shows that this site has such ids.
    has_short_ids = any(len(each) == 1 and len(each[0].user) <= _GROUP_DIGITS for _, each in named)
    claims: dict[str, list[tuple[DownloadEntry, _Reading, bool]]] = defaultdict(list)
    for entry, readings in named:
        confirmed = [each for each in readings if roster.confirms_canvas(each.user, each.name)]
        ends_a_name = len(readings[0].user) <= _GROUP_DIGITS and not (has_short_ids or readings[0].late)
        reading = confirmed[-1] if confirmed else readings[ends_a_name]
        claims[reading.user].append((entry, reading, bool(confirmed) or len(readings) == 1))

    for user, own in claims.items():
        # A user has one name. Under two, the entries in doubt are not theirs, or the number is no id.
        names = {r.name for _, r, is_certain in own if is_certain} or {r.name for _, r, _ in own}
        for entry, reading, is_certain in own:
            if names == {reading.name}:
                note = f"{entry.name} can be read in several ways. The Canvas id was taken to be {user}."
                attributed.append(_attributed(entry, reading, {"canvas": user}, *[note] * (not is_certain)))
    return attributed


def _readings(entry_name: str) -> list[_Reading]:
    """Each pair of numbers that could be the ids, from the left."""
    readings: dict[int, _Reading] = {}
    for match in _IDS.finditer(entry_name[:1000]):
        if _NAME.fullmatch(name := entry_name[: match.start()]):
            readings.setdefault(match.start("user"), _reading(name, match))
    return list(readings.values())


def _reading(name: str, match: re.Match[str]) -> _Reading:
    filename = match["file"] or match["page"]
    return _Reading(name, bool(match["late"]), match["user"], int(match["file_id"] or 0), filename)


def _attributed(entry: DownloadEntry, reading: _Reading, ids: dict[str, str], *notes: str) -> AttributedEntry:
    name, late, user, file_id, filename = reading
    receipt = Receipt(
        student=user, lms=Lms.CANVAS, name=name, ids=ids, late=late, file_id=file_id, notes=notes
    )
    return AttributedEntry(receipt, entry, filename, chosen=len(filename))
