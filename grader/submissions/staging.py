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
_UNWRITABLE = re.compile(
    r'(?i)[\x00-\x1f\x7f\ud800-\udfff\\:*?"<>|]|(^|/)(\.*|(con|prn|aux|nul|com\d|lpt\d)(\.[^/]*)?)(/|$)'
)


def stageable(entries: FileListing, given: Collection[str], where: str) -> tuple[FileListing, list[str]]:
    """The entries that any system can write beside the `given` files, and a note on each of the others."""
    if len(entries) > MAX_FILES:
        raise UnreadableError(f"{where} has more than {MAX_FILES} files beside the answer.")
    taken = _Names(given)
    kept, notes = {}, []
    for name, entry in entries.items():
        if entry.is_link:
            notes.append(f"{name} is a link, so it was left out.")
        elif not _is_writable(name):
            notes.append(f"{name[:80]!r} was left out: its name cannot be used on every system.")
        elif not taken.add(name):
            notes.append(f"{name} was left out: a file and a folder have the same name.")
        else:
            kept[name] = entry
    if len(taken.folders) > MAX_FOLDERS:
        raise UnreadableError(f"{where} has more than {MAX_FOLDERS} folders beside the answer.")
    return kept, notes


def joined(files: dict[str, bytes], more: dict[str, bytes]) -> dict[str, bytes]:
    """The files, and those of the others that can be written beside them."""
    taken = _Names(files)
    fitting = (n for n in more if len(taken.folders) <= MAX_FOLDERS and _is_writable(n) and taken.add(n))
    return {name: more[name] for name in fitting} | files


class _Names:
    """The files and folders in a folder, on a system that may ignore case."""

    def __init__(self, files: Collection[str]) -> None:
        self._files = {name.casefold() for name in files}
        self.folders = {folder for name in self._files for folder in _folders_of(name)}

    def add(self, name: str) -> bool:
        """Whether it was added: a file and a folder cannot have the same name."""
        key = name.casefold()
        if key in self.folders or not self._files.isdisjoint(_folders_of(key)):
            return False
        self._files.add(key)
        self.folders.update(_folders_of(key))
        return True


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
    return is_short and not _UNWRITABLE.search(name)


def _folders_of(name: str) -> list[str]:
    return [name[:index] for index, character in enumerate(name) if character == "/"]
