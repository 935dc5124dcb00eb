"""Writing generated files into a folder that people also edit."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from grader.course.releases import save_json
from grader.course.stubs import MANIFEST, RELEASE, Manifest, read_manifest
from grader.saving import save


class FileChanges(NamedTuple):
    written: list[Path]
    kept: list[Path]
    """Edited by someone, and so left as they are."""


def install(
    files: dict[str, bytes],
    folder: Path,
    stubs: Mapping[str, str] = {},
    dry_run: bool = False,
    editable: Mapping[str, str] = {},
) -> FileChanges:
    """Bring `folder` up to date with `files`. Only what the grader itself wrote is replaced or removed.

    With `editable` it is a release: those files go into its manifest, and are never written or removed.
    """
    manifest = folder / (RELEASE if editable else MANIFEST)
    before = read_manifest(manifest if manifest.exists() else folder / MANIFEST)
    hashes = {name: digest(data) for name, data in sorted(files.items())}
    changes = FileChanges([], [])
    for name in sorted((files.keys() | before.hashes.keys()) - editable.keys()):
        path = folder / name
        present = digest(path.read_bytes()) if path.is_file() else None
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
    if (after := Manifest(hashes, first, others, dict(editable))) != before:
        changes.written.append(manifest)
        if not dry_run:
            save_json(manifest, after)
    return changes


def install_first_stubs(folder: Path) -> list[Path]:
    """Write the files that students edit, and a manifest of them that no later release replaces."""
    release, written = read_manifest(folder / RELEASE), []
    hashes = {name: digest(text.encode()) for name, text in release.editable.items()}
    for name, text in release.editable.items():
        if not (path := folder / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            save(path, text.encode())
            written.append(path)
    save_json(folder / MANIFEST, replace(release, hashes=hashes))
    return [*written, folder / MANIFEST]


def digest(data: bytes) -> str:
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:16]  # git on Windows changes line ends
