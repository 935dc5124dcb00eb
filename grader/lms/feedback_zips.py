"""Feedback pages, packed as Moodle and Brightspace take them back."""

import zipfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from grader.lms.handins import Receipt

_PERSONAL = (
    "<!doctype html><meta charset=utf-8><title>Feedback</title>"
    "<p>The members of your group have different feedback. Ask your instructor for yours.</p>\n"
)


def write_feedback_zip(pages: Iterable[tuple[Receipt, str]], folder: Path) -> Path | None:
    """Write one zip into `folder`, or none if the LMS takes none. The receipts are one download's.

    All members of a group see its folder, so it gets their page only if they have the same one.
    """
    by_folder: dict[str, set[str]] = defaultdict(set)
    path = None
    for receipt, page in pages:
        if receipt.feedback_folder:
            by_folder[receipt.feedback_folder].add(page)
            path = folder / f"feedback-{receipt.lms.lower()}.zip"
    if path:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, distinct in by_folder.items():
                archive.writestr(f"{name}/feedback.html", distinct.pop() if len(distinct) == 1 else _PERSONAL)
    return path
