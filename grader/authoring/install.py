"""Writing generated files into a folder that people also edit."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec

from grader.course.stubs import MANIFEST, Manifest
from grader.saving import save


class FileChanges(NamedTuple):
    written: list[Path]
    kept: list[Path]
    """Edited by someone, and so left as they are."""


def install(
    files: dict[str, bytes], folder: Path, stubs: Mapping[str, str] = {}, dry_run: bool = False
) -> FileChanges:
    """Bring `folder` up to date with `files`. Only what the grader itself wrote is replaced or removed."""
    try:
        before = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
    except (FileNotFoundError, msgspec.DecodeError):
        before = Manifest()
    hashes = {name: _digest(data) for name, data in sorted(files.items())}
    changes = FileChanges([], [])
    for name in sorted(files.keys() | before.hashes.keys()):
        path = folder / name
        present = _digest(path.read_bytes()) if path.is_file() else None
        if present == hashes.get(name) or not path.resolve().is_relative_to(folder.resolve()):
            continue
        if present not in (None, before.hashes.get(name)):
            changes.kept.append(path)
            continue
        changes.written.append(path)
        if not dry_run:
            path.parent.mkdir(parents=True, exist_ok=True)
            save(path, files[name]) if name in files else path.unlink()

    others = dict(stubs)
    first = others.pop(next(iter(others), ""), "")
    if (after := Manifest(hashes, first, others)) != before:
        changes.written.append(folder / MANIFEST)
        if not dry_run:
            save(folder / MANIFEST, msgspec.json.format(msgspec.json.encode(after)) + b"\n")
    return changes


def _digest(data: bytes) -> str:
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:16]  # git on Windows changes line ends
