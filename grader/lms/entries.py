"""The top level of a download, which looks the same zipped or unpacked."""

import functools
import os
from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from grader.lms.handins import Receipt
from grader.submissions.listing import (
    FileListing,
    ListedFile,
    is_clutter,
    list_folder,
    list_zip,
    listed_file,
    open_zip,
    printable,
)


class DownloadEntry(NamedTuple):
    """A file, or a folder, which has no `file`."""

    name: str
    file: ListedFile | None = None
    beneath: Callable[[], FileListing] = dict
    children: Callable[[], list["DownloadEntry"]] = list
    is_clone: Callable[[], bool] = bool

    def files(self, name: str) -> FileListing:
        """A folder's files, or the file itself under this name."""
        return self.beneath() if self.file is None else {name: self.file}


class AttributedEntry(NamedTuple):
    """An entry, with what its name says of it."""

    receipt: Receipt
    entry: DownloadEntry
    filename: str = ""
    """The name that the student gave it, if it is a file."""
    owner: str = ""
    """Tells apart two people or assignments that would have the same `student`."""
    attempt: str = ""
    """The same for all that was sent together."""
    chosen: int = 0
    """How many characters at the end of the entry's name are the student's choice."""


def uploaded_files(entries: list[AttributedEntry]) -> FileListing:
    """All their files. If two have one name, as in two attempts, each goes under its entry's name."""
    listings = [each.entry.files(each.filename) for each in entries]
    files = {name: file for listing in listings for name, file in listing.items()}
    if len(files) == sum(map(len, listings)):
        return files
    pairs = zip(entries, listings, strict=True)
    return {f"{each.entry.name}/{name}": file for each, listing in pairs for name, file in listing.items()}


def folder_entries(folder: Path) -> list[DownloadEntry]:
    def entry(found: os.DirEntry[str]) -> DownloadEntry:
        if not found.is_dir(follow_symlinks=False):
            return DownloadEntry(printable(found.name), listed_file(found))
        path = folder / found.name
        return DownloadEntry(
            printable(found.name),
            None,
            functools.partial(list_folder, path),
            functools.partial(folder_entries, path),
            lambda: os.path.lexists(path / ".git"),
        )

    with os.scandir(folder) as listing:
        return sorted(
            (entry(found) for found in listing if not is_clutter(found.name)), key=lambda entry: entry.name
        )


def zip_entries(source: Path | bytes, name: str) -> list[DownloadEntry]:
    archive = open_zip(source, name)
    paths = [printable(path).replace("\\", "/") for path in archive.namelist()]
    clones = {path.partition("/.git/")[0] for path in paths if "/.git/" in path}
    listing = list_zip(archive)
    # A student's folder may be empty, or hold only clutter. It is a hand-in all the same.
    folders = {"/".join(path.split("/")[:-1][:depth]) for path in paths for depth in (1, 2, 3)}
    return _top_level(
        listing, {f for f in folders if all(p and not is_clutter(p) for p in f.split("/"))}, clones
    )


def _top_level(
    listing: FileListing, folders: Collection[str], clones: Collection[str], prefix: str = ""
) -> list[DownloadEntry]:
    inside: dict[str, FileListing] = defaultdict(dict)
    for folder in folders:
        if folder.startswith(prefix) and "/" not in folder[len(prefix) :] and not folder.endswith(":"):
            inside[folder[len(prefix) :]] = {}
    entries = []
    for path, file in listing.items():
        top, slash, rest = path.partition("/")
        if slash and top not in ("", ".", "..") and not top.endswith(":"):
            inside[top][rest] = file
        else:
            entries.append(DownloadEntry(path, file))
    for name, files in inside.items():
        children = functools.partial(_top_level, files, folders, clones, f"{prefix}{name}/")
        entries.append(
            DownloadEntry(name, None, files.copy, children, functools.partial(bool, prefix + name in clones))
        )
    return sorted(entries, key=lambda entry: entry.name)
