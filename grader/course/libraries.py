"""Installed libraries: their versions, and what each needs."""

import contextlib
import hashlib
import importlib.metadata
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from grader.course.visibility import site_folders
from grader.errors import GraderError

if TYPE_CHECKING:
    from packaging.requirements import Requirement


def installed_versions() -> dict[str, str]:
    """Of every library. One installed from a folder can change under one version, so it is hashed too."""
    versions: dict[str, str] = {}
    # A library may put its own copies of others on the path when it is imported, as setuptools does.
    path = [entry for entry in sys.path if site_folders().isdisjoint(Path(entry).resolve().parents)]
    for library in importlib.metadata.distributions(path=path):
        # `library.metadata` parses each library's whole description, which takes ten times as long.
        text = library.read_text("METADATA") or library.read_text("PKG-INFO") or ""
        name, version = (re.search(rf"(?m)^{field}: *(\S+)", text) for field in ("Name", "Version"))
        if name and version:
            files = library.read_text("direct_url.json") and _own_files(library.read_text("RECORD") or "")
            build = f" {hashlib.sha256(files.encode()).hexdigest()[:12]}" if files else ""
            versions.setdefault(_key(name[1]), version[1] + build)
    return versions


def _own_files(record: str) -> str:
    """The names and hashes of a library's files, less those that depend on where and how it was installed."""
    by_installer = re.compile(r"\.\./|[^,]*(\.dist-info/|\.pyc,|\.pth,)")
    return "\n".join(sorted(line for line in record.splitlines() if not by_installer.match(line)))


def library_versions(modules: Iterable[str], requirements: Iterable[str]) -> dict[str, str]:
    """Of those required, those that supply the top-level `modules`, and all that these need in turn."""
    wanted = [re.split(r"[^\w.-]", requirement.strip())[0] for requirement in requirements]
    wanted += _suppliers(set(modules) - sys.stdlib_module_names)
    versions = {}
    for name in map(_key, wanted):
        if name not in versions:
            with contextlib.suppress(importlib.metadata.PackageNotFoundError, FileNotFoundError, ValueError):
                versions[name] = importlib.metadata.version(name)
                wanted += [requirement.name for requirement in needed_by(name)]
    return versions


def needed_by(library: str, extra: str = "") -> "list[Requirement]":
    """On any system. A requirement that depends on the extra alone loses its marker."""
    from packaging.requirements import Requirement

    needed = []
    for requirement in map(Requirement, importlib.metadata.requires(library) or ()):
        if requirement.marker and "extra" in str(requirement.marker):
            if not requirement.marker.evaluate({"extra": extra}):
                continue
            requirement.marker = None
        needed.append(requirement)
    return needed


def is_from_an_index(library: importlib.metadata.Distribution) -> bool:
    """If not, it must not be asked for by name: an index may hold a stranger's package of that name."""
    return not library.read_text("direct_url.json") or "conda" in (library.read_text("INSTALLER") or "")


def grader_distribution() -> str:
    """The name that pip knows the grader by."""
    for command in importlib.metadata.entry_points(group="console_scripts", name="grader"):
        if command.dist:
            return command.dist.name
    raise GraderError("The grader must be installed, with pip, to tell which libraries it needs.")


def handout_requirements() -> list[str]:
    """The grader's own, less those that its pyproject.toml keeps out of handouts."""
    return list(map(str, needed_by(grader_distribution(), extra="handout")))


def _suppliers(modules: set[str]) -> Iterator[str]:
    suppliers = importlib.metadata.packages_distributions() if modules else {}
    return (library for module in modules for library in suppliers.get(module, ()))


def _key(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()
