"""Canvas: `quillada_LATE_4101_90001_hw1.py`, one entry for each file of the current attempt."""

import re
import statistics
from collections.abc import Container
from typing import NamedTuple

from grader.lms.entries import AttributedEntry, DownloadEntry
from grader.lms.handins import Lms, Receipt

_ANONYMOUS = re.compile(r"(LATE_)?anon_([A-Za-z\d]+)_(?:\d+_(.+)|((?:text|link)\.html))")
_IDS = re.compile(r"(?=(_LATE|_late)?_([1-9]\d*)_(?:([1-9]\d*)_(.+)|((?:text|link)\.html))$)")
_NAME = re.compile(r"[^\s./]*")


class _Reading(NamedTuple):
    name: str
    late: bool
    user: str
    file_id: str
    file: str


def attribute(entries: list[DownloadEntry], known: Container[str]) -> list[AttributedEntry]:
    """`known` has the roster's Canvas ids."""
    files = [entry for entry in entries if entry.file]
    readings = {entry.name: _readings(entry.name) for entry in files}
    certain = [each[0] for each in readings.values() if len(each) == 1 and each[0].file_id]
    user_digits = statistics.median(len(r.user) for r in certain) if certain else 0
    file_digits = statistics.median(len(r.file_id) for r in certain) if certain else 0

    def doubt(reading: _Reading) -> tuple[bool, bool, float]:
        oddness = abs(len(reading.user) - user_digits) + abs(len(reading.file_id) - file_digits)
        return reading.user not in known, not reading.late, oddness if certain else len(reading.user) < 3

    attributed = []
    names: dict[str, str] = {}
    for entry in files:
        if match := _ANONYMOUS.fullmatch(entry.name):
            receipt = Receipt(student=match[2], lms=Lms.CANVAS, late=bool(match[1]))
            attributed.append(AttributedEntry(receipt, entry, match[3] or match[4]))
        elif readings[entry.name]:
            name, late, user, _, file = min(readings[entry.name], key=doubt)
            if names.setdefault(user, name) != name:
                return []  # the number is something else, such as a year
            is_certain = len(readings[entry.name]) == 1 or user in known or late
            note = f"{entry.name} can be read in several ways. The Canvas id was taken to be {user}."
            receipt = Receipt(
                student=user,
                lms=Lms.CANVAS,
                name=name,
                ids={"canvas": user},
                late=late,
                notes=() if is_certain else (note,),
            )
            attributed.append(AttributedEntry(receipt, entry, file))
    return attributed


def _readings(entry_name: str) -> list[_Reading]:
    """A group's name may end in a number, and a file's may begin with one."""
    readings: dict[int, _Reading] = {}
    for match in _IDS.finditer(entry_name[:1000]):
        if _NAME.fullmatch(name := entry_name[: match.start()]):
            reading = _Reading(name, bool(match[1]), match[2], match[3] or "", match[4] or match[5])
            readings.setdefault(match.start(2), reading)
    return list(readings.values())
