"""Gradescope's export: a folder for each submission, and `submission_metadata.yml` to say whose it is."""

import contextlib
import re
from datetime import datetime
from typing import TYPE_CHECKING

from grader.course.config import MEGABYTE
from grader.errors import GraderError
from grader.lms.entries import AttributedEntry, DownloadEntry
from grader.lms.handins import Lms, Receipt
from grader.lms.times import parse_time
from grader.submissions.listing import ListedFile

if TYPE_CHECKING:
    from yaml import Node

METADATA = "submission_metadata.yml"
MAX_METADATA = 500 * MEGABYTE
_EARLIER_RUNS = re.compile(rb"^  :(?:results|history):.*\n(?:(?:   |  - |\r?$).*\n)*+", re.MULTILINE)
"""Nearly all of the file, and slow to parse."""


def attribute(entries: list[DownloadEntry]) -> list[AttributedEntry]:
    by_name = {entry.name: entry for entry in entries}
    if METADATA not in by_name or (metadata := by_name[METADATA].file) is None:
        return []
    attributed = []
    for key, node in _fields(_compose(metadata)).items():
        fields = _fields(node)
        submitters = fields.get(":submitters")
        people = (
            [_fields(person) for person in submitters.value]
            if submitters and submitters.tag.endswith(":seq")
            else []
        )
        handed_in = None
        with contextlib.suppress(ValueError):
            handed_in = parse_time(_text(fields, ":created_at"))
        for person in people:
            name, number, email = (_text(person, field) for field in (":name", ":sid", ":email"))
            receipt = Receipt(
                student=number or email or name or key,
                lms=Lms.GRADESCOPE,
                name=name,
                ids={kind: value for kind, value in (("number", number), ("email", email)) if value},
                group=key if len(people) > 1 else "",
                handed_in=handed_in if isinstance(handed_in, datetime) else None,
                notes=() if handed_in else ("Its time cannot be read, so it may be late.",),
            )
            entry = by_name.get(key, DownloadEntry(key))
            attributed.append(
                AttributedEntry(receipt, entry, _text(fields, ":original_filename") or key, owner=key)
            )
    return attributed


def _compose(metadata: ListedFile) -> "Node | None":
    """As nodes, so that an id keeps its zeros."""
    import yaml

    if metadata.size > MAX_METADATA:
        raise GraderError(f"{METADATA} is larger than {MAX_METADATA // MEGABYTE} MB.")
    try:
        return yaml.compose(_EARLIER_RUNS.sub(b"", metadata.read()), yaml.CSafeLoader)
    except yaml.YAMLError as error:
        raise GraderError(f"{METADATA} is damaged: {' '.join(str(error).split())}") from None


def _fields(node: "Node | None") -> dict[str, "Node"]:
    if node is None or not node.tag.endswith(":map"):
        return {}
    return {str(key.value): value for key, value in node.value}


def _text(fields: dict[str, "Node"], name: str) -> str:
    node = fields.get(name)
    return (
        node.value.strip() if node and isinstance(node.value, str) and not node.tag.endswith(":null") else ""
    )
