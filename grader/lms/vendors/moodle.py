"""Moodle: `Ada Quill_7001_assignsubmission_file/hw1.py`, or the same with _ for the slash."""

import re

from grader.lms.entries import AttributedEntry, DownloadEntry
from grader.lms.handins import Lms, Receipt

_NAME = re.compile(r"(?P<name>[^/]+?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+(?:_(?P<file>.*))?", re.DOTALL)


def attribute(entries: list[DownloadEntry]) -> list[AttributedEntry]:
    attributed = []
    for entry in entries:
        match = _NAME.fullmatch(entry.name)
        if match and bool(match["file"]) == bool(entry.file):
            # Moodle finds the id in an uploaded zip by splitting at underscores.
            name, number = match["name"].replace("_", " "), match["id"]
            ending = "_" * entry.name.endswith("_")  # before Moodle 4.1
            receipt = Receipt(
                student=number or name,
                lms=Lms.MOODLE,
                name=name,
                ids={"moodle": number} if number else {},
                feedback_folder=f"{name}_{number}_assignsubmission_file{ending}" if number else "",
            )
            filename = match["file"] or ""
            attributed.append(AttributedEntry(receipt, entry, filename, owner=name, chosen=len(filename)))
    return attributed
