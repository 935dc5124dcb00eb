"""The files in a folder or a zip, listed without reading them. Nothing is ever unpacked to disk."""

import functools
import io
import os
import re
import stat
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from grader.errors import UnreadableError

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

MAX_ENTRIES = 20_000
_CLUTTER = frozenset({"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini", "Icon\r"})
_ESCAPING = re.compile(r"^/|^[A-Za-z]:/|(^|/)\.\.(/|$)")
_ENVIRONMENT = "pyvenv.cfg"


class ListedFile(NamedTuple):
    """A file that is read only if it is needed."""

    size: int
    read: Callable[[], bytes]
    is_link: bool = False
    fault: str = ""
    """Why the archive that holds it is refused."""


FileListing = dict[str, ListedFile]
"""By relative path, with forward slashes."""


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in _CLUTTER or name.endswith(":Zone.Identifier")


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def printable(name: str) -> str:
    """In Unicode's composed form, with ? for each byte that is no character."""
    return name if name.isascii() else unicodedata.normalize("NFC", name.encode(errors="replace").decode())


def listed_file(item: os.DirEntry[str]) -> ListedFile:
    if item.is_symlink():
        return ListedFile(0, bytes, is_link=True)
    if not item.is_file():  # reading a pipe would never end
        return ListedFile(0, bytes)
    return ListedFile(item.stat().st_size, lambda: Path(item.path).read_bytes())


def list_folder(folder: Path) -> FileListing:
    """Links are listed and never followed."""
    entries: FileListing = {}
    queue = [("", str(folder))]
    for prefix, parent in queue:
        with os.scandir(parent) as listing:
            items = [item for item in listing if not is_clutter(item.name)]
        if prefix and any(item.name == _ENVIRONMENT for item in items):
            continue
        if len(entries) + len(queue) + len(items) > MAX_ENTRIES:
            raise UnreadableError(f"{folder} holds more than {MAX_ENTRIES} files.")
        for item in items:
            if item.is_dir(follow_symlinks=False):
                queue.append((f"{prefix}{printable(item.name)}/", item.path))
            else:
                add(entries, prefix + printable(item.name), listed_file(item))
    return entries


def open_zip(source: Path | bytes, name: str) -> "ZipFile":
    import zipfile

    file = source if isinstance(source, Path) else io.BytesIO(source)
    try:
        try:  # macOS writes names in UTF-8 without saying so
            return zipfile.ZipFile(file, metadata_encoding="utf-8")
        except UnicodeDecodeError:
            return zipfile.ZipFile(file)
    except Exception as error:  # a damaged archive fails in many ways
        raise UnreadableError(f"{name} is not a zip that can be opened: {error}.") from None


def list_zip(archive: "ZipFile") -> FileListing:
    """An entry that is a link, or whose path leads out, is listed with its fault."""
    members = [(printable(info.filename).replace("\\", "/"), info) for info in archive.infolist()]
    environments = {name.rpartition("/")[0] for name, _ in members if name.endswith(f"/{_ENVIRONMENT}")}
    entries: FileListing = {}
    for name, info in members:
        parts = [part for part in name.split("/") if part not in ("", ".")]
        is_installed = environments and any("/".join(parts[:depth]) in environments for depth in range(1, 9))
        if _ESCAPING.search(name):
            entries[name] = ListedFile(0, bytes, fault="has a path that leads out of the archive")
        elif not parts or name.endswith("/") or is_installed or any(map(is_clutter, parts)):
            continue
        elif stat.S_ISLNK(info.external_attr >> 16):
            entries["/".join(parts)] = ListedFile(0, bytes, True, "is a link, and links are not followed")
        else:
            add(entries, "/".join(parts), ListedFile(info.file_size, functools.partial(_read, archive, info)))
    return entries


def add(entries: FileListing, name: str, entry: ListedFile) -> None:
    """Two files under one name can be read only if they are the same."""
    other = entries.get(name)
    if other is None:
        entries[name] = entry
    elif other.size != entry.size or other.fault or entry.fault or other.is_link or entry.is_link:
        entries[name] = ListedFile(0, bytes, fault="is there twice")
    else:
        entries[name] = ListedFile(entry.size, functools.partial(_read_twins, name, other, entry))


def refuse_faults(entries: FileListing, where: str) -> None:
    if len(entries) > MAX_ENTRIES:
        raise UnreadableError(f"{where} holds more than {MAX_ENTRIES} files.")
    for name, entry in entries.items():
        if entry.fault:
            raise UnreadableError(f"{where} is refused: {name[:200]} {entry.fault}.")


def _read_twins(name: str, first: ListedFile, second: ListedFile) -> bytes:
    if isinstance(first.read, functools.partial) and first.read.func is _read_twins:
        raise UnreadableError(f"{name} is there more than twice.")
    if (data := first.read()) != second.read():
        raise UnreadableError(f"{name} is there twice, with different contents.")
    return data


def _read(archive: "ZipFile", info: "ZipInfo") -> bytes:
    import zipfile

    if info.flag_bits & 1:
        raise UnreadableError(f"{info.filename} is protected by a password.")
    # Only for these two does zipfile stop at the size that it is asked for.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise UnreadableError(f"{info.filename} has an unusual compression. Zip it again, with Deflate.")
    try:
        with archive.open(info) as file:
            return file.read(info.file_size + 1)
    except Exception as error:  # as above
        raise UnreadableError(f"{info.filename} is damaged in the zip: {error}.") from None
