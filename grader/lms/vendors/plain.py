"""No LMS: a file, a zip, a folder or a git clone for each student, named after them."""

import os
import re

from grader.lms.entries import AttributedEntry, DownloadEntry
from grader.lms.handins import Lms, Receipt
from grader.submissions.listing import is_zip
from grader.submissions.naming import code_name, stem

_THE_INSTRUCTORS = re.compile(
    r".*\.(csv|tsv|xlsx?|json|toml|ya?ml|log)|(readme|index)(\.\w+)?", re.IGNORECASE
)


def may_hold_code(entry: DownloadEntry) -> bool:
    return entry.file is None or entry.file.is_link or is_zip(entry.name) or bool(code_name(entry.name))


def attribute(entries: list[DownloadEntry], folder: str) -> list[AttributedEntry]:
    entries = [entry for entry in entries if "/" not in entry.name]
    students = [(stem(entry.name) if entry.file else entry.name, entry) for entry in entries]
    with_code = {student for student, entry in students if may_hold_code(entry)}
    clones = [entry.name for entry in entries if entry.is_clone()]
    lms = Lms.GIT if 2 * len(clones) > len(with_code) else Lms.PLAIN
    slug = _slug(clones, folder) if lms is Lms.GIT else ""
    attributed = []
    for student, entry in students:
        # A lone ada.pdf is a hand-in that cannot be graded. Beside ada.py it is a stray.
        if may_hold_code(entry) or not (student in with_code or _THE_INSTRUCTORS.fullmatch(entry.name)):
            login = student.removeprefix(slug)
            ids = {"id": student} | ({"github": login} if lms is Lms.GIT else {})
            receipt = Receipt(student=student, lms=lms, name=login if login != student else "", ids=ids)
            attributed.append(AttributedEntry(receipt, entry, entry.name))
    return attributed


def _slug(clones: list[str], folder: str) -> str:
    """What precedes the login in `homework-1-ada-quill`. Both may hold hyphens."""
    slug = folder.removesuffix("submissions")
    if slug != folder and slug and all(name.startswith(slug) for name in clones):
        return slug
    shared = os.path.commonprefix(clones) if len(clones) > 1 else ""  # noqa: RUF071
    return shared[: shared.rfind("-") + 1]
