"""Brightspace: `70001-40500 - s990001, Ada Quill - 09 February, 2026 441 PM/hw1.py`, a folder per attempt."""

import re
from collections.abc import Collection
from datetime import datetime, time

from grader.lms.entries import AttributedEntry, DownloadEntry
from grader.lms.handins import Lms, Receipt
from grader.lms.times import hour_of_day, parse_time

# The time is the first part that has a day, a year and a clock. All after it is the student's choice.
_PART = r"(?:(?! - )[^/])*"
_NAME = re.compile(
    r"(?P<attempt>(?P<owner>(?P<entity>\d+)-\d+) - (?P<who>[^/]+?) ?- "
    rf"(?P<when>(?={_PART}?\d{{4}})(?=(?:(?:(?! - )\D)*+\d++){{3}}){_PART}))(?: - (?P<file>.+))?",
    re.DOTALL,
)
# The clock has no colon and its hour is not padded: 110 PM is 13:10.
_TIME = re.compile(
    r"(?P<day>.*?\d{4}),?\s+(?P<hour>\d\d?)[:_.h]?(?P<minute>\d\d)"
    r"\s*(?P<half>[AaPp]\.? ?[Mm]\.?)?(?: ?\(\d+\))?"
)


def attribute(entries: list[DownloadEntry]) -> list[AttributedEntry]:
    matches = [
        (entry, match)
        for entry in entries
        if len(entry.name) < 1000 and (match := _NAME.fullmatch(entry.name))
        if bool(match["file"]) == bool(entry.file)
    ]
    people = _people({match["who"] for _, match in matches})
    attributed = []
    for entry, match in matches:
        username, name = people[match["who"]]
        handed_in = _time(match["when"])
        receipt = Receipt(
            student=username or match["entity"],
            lms=Lms.BRIGHTSPACE,
            name=name,
            ids={"username": username} if username else {},
            handed_in=handed_in,
            feedback_folder=match["attempt"],
            notes=() if handed_in else (f"The time {match['when']!r} cannot be read, so it may be late.",),
        )
        filename = match["file"] or ""
        attributed.append(
            AttributedEntry(receipt, entry, filename, match["owner"], match["attempt"], len(filename))
        )
    return attributed


def _people(labels: Collection[str]) -> dict[str, tuple[str, str]]:
    """Each label's username and name. Whether usernames are shown is the site's choice, so most decide."""
    for separator in (", ", " "):
        split = {label: label.split(separator, 1) for label in labels}
        pairs = {label: (p[0], p[1]) for label, p in split.items() if len(p) == 2 and " " not in p[0]}
        if separator == " ":  # here only its look tells a username from the word Group
            pairs = {label: pair for label, pair in pairs.items() if _is_username(pair[0])}
        shown = sum(_is_username(username) for username, _ in pairs.values())
        if 2 * shown > len(labels):
            return {label: pairs.get(label, ("", label)) for label in labels}
    return {label: ("", label) for label in labels}


def _is_username(word: str) -> bool:
    return word.isascii() and (word.islower() or any(map(str.isdigit, word)))


def _time(when: str) -> datetime | None:
    if not (match := _TIME.fullmatch(when)):
        return None
    try:
        clock = time(hour_of_day(int(match["hour"]), match["half"]), int(match["minute"]))
        return datetime.combine(parse_time(match["day"]), clock)
    except ValueError:
        return None
