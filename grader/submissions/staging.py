"""The files that go with an answer, under names that can all be written into one scratch folder."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from grader.errors import UnreadableError
from grader.submissions.listing import FileListing
from grader.submissions.naming import MAX_NAME, base_name, original_name, stem

MAX_FILES = 500
MAX_FOLDERS = 500
MAX_DEPTH = 12
MAX_PATH = 600
_UNWRITABLE = r'(?i)[\x00-\x1f\x7f\\:*?"<>|]|(^|/)(\.*|(con|prn|aux|nul|com\d|lpt\d)(\.[^/]*)?)(/|$)'


def stageable(entries: FileListing, given: Collection[str], where: str) -> tuple[FileListing, list[str]]:
    """The entries that any system can write beside the `given` files, and a note on each of the others."""
    if len(entries) > MAX_FILES:
        raise UnreadableError(f"{where} has more than {MAX_FILES} files beside the answer.")
    files = {name.casefold() for name in given}
    folders = {folder for name in files for folder in _folders_of(name)}
    kept, notes = {}, []
    for name, entry in entries.items():
        key = name.casefold()
        if entry.is_link:
            notes.append(f"{name} is a link, so it was left out.")
        elif not _is_writable(name):
            notes.append(f"{name[:80]!r} was left out: its name cannot be used on every system.")
        elif key in folders or not files.isdisjoint(_folders_of(key)):
            notes.append(f"{name} was left out: a file and a folder have the same name.")
        else:
            kept[name] = entry
            files.add(key)
            folders.update(_folders_of(key))
    if len(folders) > MAX_FOLDERS:
        raise UnreadableError(f"{where} has more than {MAX_FOLDERS} folders beside the answer.")
    return kept, notes


def restored(files: dict[str, bytes], code: Iterable[str], given: Collection[str]) -> dict[str, bytes]:
    """Renamed files under the names that the code knows them by: `helpers-2.py` as `helpers.py`."""
    originals = {name: original_name(name) for name in files if name == base_name(name)}
    counts = Counter(originals.values())
    renamed = {name: was for name, was in originals.items() if was != name and counts[was] == 1}
    if not renamed:
        return {}
    helpers = (files[name].decode(errors="replace") for name, was in originals.items() if was.endswith(".py"))
    text = "\n".join((*code, *helpers))
    taken = {name.partition("/")[0].casefold() for name in (*files, *given)}
    return {
        was: files[name]
        for name, was in renamed.items()
        if stem(was) in text and was.casefold() not in taken and _is_writable(was)
    }


def _is_writable(name: str) -> bool:
    parts = name.encode(errors="replace").split(b"/")
    is_short = (
        len(parts) <= MAX_DEPTH and max(map(len, parts)) <= MAX_NAME and sum(map(len, parts)) <= MAX_PATH
    )
    return is_short and not re.search(_UNWRITABLE, name)


def _folders_of(name: str) -> list[str]:
    return [name[: slash.start()] for slash in re.finditer("/", name)]
