"""Blackboard: `Homework 1_aquill_attempt_2026-03-02-16-41-07_hw1.py`, and a receipt for each attempt."""

import contextlib
import os
import re
from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from grader.course.config import MEGABYTE
from grader.errors import UnreadableError
from grader.lms.entries import AttributedEntry, DownloadEntry
from grader.lms.handins import Lms, Receipt
from grader.submissions.listing import printable

_NAME = re.compile(
    r"(?P<prefix>[^/]+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<file>.+))", re.DOTALL
)
_PERSON = re.compile(r"[^:]*: *(.*?)(?: \(([^()]+)\))?")


class _ReceiptFile(NamedTuple):
    """What Blackboard's receipt says. Its labels are translated, so they are not looked at."""

    name: str = ""
    username: str = ""
    title: str = ""
    originals: tuple[tuple[str, str], ...] = ()


def attribute(entries: list[DownloadEntry]) -> list[AttributedEntry]:
    attempts: dict[tuple[str, datetime], dict[str, tuple[DownloadEntry, str]]] = defaultdict(dict)
    for entry in entries:
        if entry.file and (match := _NAME.fullmatch(entry.name)):
            with contextlib.suppress(ValueError):
                when = datetime.fromisoformat("{}-{}-{}T{}:{}:{}".format(*match["time"].split("-")))
                attempts[match["prefix"], when][entry.name] = entry, match["file"] or ""
    receipt_files = {
        key: next((_read_receipt_file(entry) for entry, file in attempt.values() if not file), _ReceiptFile())
        for key, attempt in attempts.items()
    }
    # The title and the username may both hold underscores.
    titles = {
        prefix.removesuffix(receipt_file.username)
        if prefix.endswith(f"_{receipt_file.username}")
        else f"{receipt_file.title}_"
        for (prefix, _), receipt_file in receipt_files.items()
    }
    prefixes = {prefix for prefix, _ in attempts}
    shared = os.path.commonprefix(list(prefixes))  # noqa: RUF071
    shared = shared[: (shared.rfind if len(prefixes) > 1 else shared.find)("_") + 1]

    attributed = []
    for (prefix, when), attempt in attempts.items():
        receipt_file = receipt_files[prefix, when]
        title = max((t for t in titles if prefix.startswith(t) and t != prefix), key=len, default=shared)
        is_theirs = prefix.endswith(f"_{receipt_file.username}")  # or else it is a group's
        username = receipt_file.username if is_theirs else prefix[len(title) :]
        originals = dict(receipt_file.originals)
        lost = [original for stored, original in originals.items() if stored not in attempt]
        receipt = Receipt(
            student=username,
            lms=Lms.BLACKBOARD,
            name=receipt_file.name if is_theirs else "",
            ids={"username": username},
            handed_in=when,
            notes=tuple(f"The receipt lists {name}, which is not in the download." for name in lost[:5]),
        )
        for entry, file in attempt.values():
            shown = entry if file else DownloadEntry(entry.name)  # the receipt is no part of the work
            attributed.append(
                AttributedEntry(receipt, shown, originals.get(entry.name, file), prefix, str(when), len(file))
            )
    return attributed


def _read_receipt_file(entry: DownloadEntry) -> _ReceiptFile:
    try:
        data = entry.file.read() if entry.file and entry.file.size < MEGABYTE else b""
    except (UnreadableError, OSError):
        return _ReceiptFile()
    lines = printable(data.decode("utf-8-sig", errors="replace")).replace("\r", "").split("\n")
    person = _PERSON.fullmatch(lines[0].strip()[:500])
    if not person or len(lines) < 2:
        return _ReceiptFile()
    # Students write the middle of a receipt. Only the indented lines at its end are Blackboard's.
    values = []
    while lines and (lines[-1].startswith("\t") or not lines[-1].strip()):
        if line := lines.pop().strip():
            values.append(line.partition(": ")[2])
    originals = tuple(
        (stored, name)
        for stored, original in zip(values[::2], values[1::2], strict=False)
        if (name := re.split(r"[/\\]", original)[-1])
    )
    title = lines[1].partition(": ")[2].strip() if len(lines) > 1 else ""
    return _ReceiptFile(person[1], person[2] or "", title, originals)
