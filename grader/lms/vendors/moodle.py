"""Moodle: `Ada Quill_7001_assignsubmission_file/hw1.py`, or the same with _ for the slash."""

import re

from grader.lms.entries import AttributedEntry, DownloadEntry
from grader.lms.handins import Lms, Receipt

_NAME = re.compile(r"(?P<name>[^/]+?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+(?:_(?P<file>.*))?")


def parts(items: list[DownloadEntry]) -> list[AttributedEntry]:
    found = []
    for item in items:
        match = _NAME.fullmatch(item.name)
        if match and bool(match["file"]) == bool(item.entry):
            # Moodle finds the id in an uploaded zip by splitting at underscores.
            name, number = match["name"].replace("_", " "), match["id"]
            ending = "_" * item.name.endswith("_")  # before Moodle 4.1
            receipt = Receipt(
                student=number or name,
                lms=Lms.MOODLE,
                name=name,
                ids={"moodle": number} if number else {},
                feedback_folder=f"{name}_{number}_assignsubmission_file{ending}" if number else "",
            )
            found.append(AttributedEntry(receipt, item, match["file"] or "", owner=name))
    return found
