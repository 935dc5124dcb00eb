"""Markers of a solution or a hidden test in text that students are about to get.

The grader cuts only the model answer's own regions. So any marker that is left, be it nbgrader's, otter's or
a misspelt one, stands beside something that its author took for hidden.
"""

import contextlib
import difflib
import io
import json
import re
import zipfile
from collections.abc import Iterator

from grader.course.config import MEGABYTE

_ANYWHERE = re.compile(r"\b(?:BEGIN|END)[ _]+(?:SOLUTION|HIDDEN[ _]+TESTS|MARK[ _]+SCHEME|IGNORE)\b")
_COMMENT = re.compile(r"(?:#+|<!--|^\s*(?:%|//|/\*|--))([^#\n]*)")
_OPENING = re.compile(
    r"\s*(?:SOLUTION\b|HIDDEN (?i:tests?)\b|(?i:(?:BEGIN|END)[ _]+SOLUTION\b|[<\[]/SOLUTION))"
)
"""Whatever follows these in a comment, otter or the grader would take it for a marker. Or it ends a tag."""
_MAX_MEMBER_BYTES = 10 * MEGABYTE
_UNANSWERED = re.compile("YOUR (CODE|ANSWER) HERE")
# The rest are matched against a comment's letters alone, in capitals.
_OTTER = re.compile("(?:SOLUTION|HIDDEN|IGNORE)(?:NOPROMPT)?")
_EDGE = "(?:BEGIN|START|END|STOP)S?"
_SUBJECT = "(?:OF)?(?:THE)?(?:MODEL)?(?:SOLUTIONS?|SOLN?|ANSWER|HIDDEN(?:TESTS?)?)"
_REWORDED = re.compile(f"(?:{_EDGE}{_SUBJECT}|{_SUBJECT}{_EDGE})(?:HERE)?")
_SPELLINGS = tuple(edge + what for edge in ("BEGIN", "START", "END") for what in ("SOLUTION", "HIDDENTESTS"))


def searchable(files: dict[str, bytes]) -> Iterator[tuple[str, bytes]]:
    """Each file, and each file in a zip."""
    for name, data in files.items():
        yield name, data
        if name.lower().endswith(".zip"):
            with (
                contextlib.suppress(zipfile.BadZipFile, RuntimeError),
                zipfile.ZipFile(io.BytesIO(data)) as archive,
            ):
                for member in archive.infolist():
                    if member.file_size <= _MAX_MEMBER_BYTES:
                        yield f"{name}/{member.filename}", archive.read(member)


def as_text(data: bytes) -> str:
    """UTF-8, or the UTF-16 that Windows' tools write."""
    return data.decode(json.detect_encoding(data), errors="replace")


def find_markers(name: str, data: bytes) -> Iterator[str]:
    """A sentence on each, which begins with the file's name."""
    if "\0" in (text := as_text(data)):
        return
    try:
        cells = json.loads(text)["cells"] if name.endswith(".ipynb") else None
        sources = ["".join(cell["source"]) for cell in cells or ()]
        solved = [cell.get("metadata", {}).get("nbgrader", {}).get("solution") for cell in cells or ()]
    except (ValueError, LookupError, TypeError, AttributeError):  # a damaged notebook is read as it stands
        cells = None
    if cells is None:
        yield from _in_text(name, text)
        return
    for number, (source, is_solution) in enumerate(zip(sources, solved, strict=True), 1):
        yield from _in_text(f"{name}, cell {number}", source)
        if is_solution and not _UNANSWERED.search(source):
            yield f"{name}, cell {number} is one of nbgrader's solution cells."


def _in_text(name: str, text: str) -> Iterator[str]:
    for number, line in enumerate(text.split("\n"), 1):
        if _ANYWHERE.search(line) or any(_is_marker(found[1]) for found in _COMMENT.finditer(line)):
            yield f"{name}, line {number} has a marker: {line.strip()[-80:]}"


def _is_marker(comment: str) -> bool:
    """All of it up to a colon or a bracket, or else its first words if they are in capitals."""
    words = re.findall("[A-Za-z]+", re.split("[:(]", comment[:80])[0])
    whole = "".join(words)
    if (
        _OPENING.match(comment)
        or _OTTER.fullmatch(whole)
        or (whole.isupper() and _is_slip_for(whole, "SOLUTION"))
    ):
        return True
    openings = ("".join(words[:count]) for count in (2, 3))
    return any(map(_is_edge, (whole, *filter(str.isupper, openings))))


def _is_edge(letters: str) -> bool:
    upper = letters.upper()
    return bool(_REWORDED.fullmatch(upper)) or any(
        _is_slip_for(upper, marker) or (letters == upper and marker[1:] in (upper, upper[1:]))
        for marker in _SPELLINGS
    )


def _is_slip_for(letters: str, marker: str) -> bool:
    """With another first letter it is more likely another word, as in `find solution`."""
    is_near = letters[:1] == marker[0] and abs(len(letters) - len(marker)) <= 2
    return is_near and difflib.SequenceMatcher(None, letters, marker).ratio() >= 0.85
