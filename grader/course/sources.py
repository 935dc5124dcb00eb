"""The files that can change an assignment's results: the whole course, less what cannot matter.

When in doubt a file counts: one too many costs a regrade, and one too few keeps a wrong grade. A file
that is left out here still counts once a test opens it: see `grader.workers.opened_files`.
"""

import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path, PurePosixPath

from grader.course.config import SHEET, Assignment
from grader.course.visibility import GRADER, Visibility, site_folders
from grader.errors import GraderError

SETTINGS = ("course.toml", "assignment.toml")
"""What matters in these is compared setting by setting."""
_DOCUMENTS = (".md", ".pdf")
_PAPERWORK = (".zip", ".csv", ".tsv", ".xlsx", ".xls", ".ods", ".json", ".html", ".txt", ".log")
"""At the top of a course, such files are downloads, rosters, marks and exports."""
_OTHER_PROJECTS = ("pyvenv.cfg", "conda-meta", "course.toml")
"""A folder with one of these is a Python environment or a handout."""
Opened = dict[Path, int | frozenset[str] | None]
"""Each file with its `st_mtime_ns` when the tests first read it: 0 if missing, None if they write it too.

A folder that they listed has the names that were in it.
"""


def declared_files(assignment: Assignment, class_files: Collection[str]) -> dict[str, Path]:
    """The assignment's folder, the `conftest.py` above it, provided packages, and `depends_on`.

    Each is under its path from the course's root. A package is named as if it lay there, wherever it is.
    `class_files` are the names of downloads, exports and such, which a wide pattern may match too.
    """
    course, folder = assignment.course, assignment.folder
    paths = [path for path in files_in(folder) if path not in (folder / SHEET, folder / "assignment.toml")]
    paths += [path for pattern in assignment.files for m in folder.glob(pattern) for path in files_in(m)]
    paths += [path for parent in (course.root, course.masters) for path in files_in(parent / "conftest.py")]
    for pattern in assignment.depends_on:
        is_relative = pattern and not Path(pattern).is_absolute()
        if not (matches := list(course.root.glob(pattern)) if is_relative else []):
            raise GraderError(
                f"{folder / 'assignment.toml'}: `depends_on` has {pattern!r}, "
                "which matches no file in the course."
            )
        paths += [
            path
            for match in matches
            for path in files_in(match)
            if not (
                path.name.startswith(course.gradebook.name)
                or course.is_archived(path)
                or is_among(name_from(course.root, path), class_files)
            )
        ]
    files = {name_from(course.root, path): path for path in paths}
    for top, root in Visibility(course).roots.items():
        files |= module_files(root, top)
    return files


def other_files(assignment: Assignment, class_files: Collection[str]) -> dict[str, Path]:
    """The rest of the course that may matter."""
    course = assignment.course
    skipped = {course.masters / name for name in course.names()} | {course.root / "assignments", GRADER}
    skipped |= {course.root / name for name in class_files} | site_folders()
    skipped |= {root / top for top, root in Visibility(course).roots.items()}  # these are declared

    def cannot_matter(path: Path) -> bool:
        name = path.name.lower()
        is_paperwork = name.endswith(_PAPERWORK) or name.startswith(course.gradebook.stem)
        if path.is_dir():
            return (
                path in skipped
                or course.is_archived(path)
                or any((path / marker).exists() for marker in _OTHER_PROJECTS)
            )
        is_text = name.endswith(_DOCUMENTS) or name in SETTINGS
        return path in skipped or is_text or (is_paperwork and path.parent == course.root)

    return {name_from(course.root, path): path for path in files_in(course.root, cannot_matter)}


def module_files(root: Path, top: str) -> dict[str, Path]:
    """All of the top-level module or package `top` in the folder `root`, its data included."""
    return {name_from(root, path): path for name in (top, f"{top}.py") for path in files_in(root / name)}


def modified_at(path: Path) -> int:
    """0 if the file is gone."""
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return 0


def names_in(folder: Path) -> frozenset[str]:
    """Without hidden files, caches and editors' backups. Empty if the folder is gone."""
    try:
        return frozenset(path.name for path in folder.iterdir() if not _is_clutter(path.name))
    except OSError:
        return frozenset()


def is_among(name: str, names: Collection[str]) -> bool:
    """Itself, or a folder that it lies in."""
    return any(str(place) in names for place in (name, *PurePosixPath(name).parents))


def name_from(root: Path, path: Path) -> str:
    return str(path).removeprefix(f"{root}{os.sep}").replace(os.sep, "/")


def files_in(path: Path, is_skipped: Callable[[Path], bool] = lambda path: False) -> Iterator[Path]:
    """Without hidden files, caches and editors' backups. Links are followed, but never in a circle."""

    def beneath(folder: Path, above: tuple[str, ...]) -> Iterator[Path]:
        if (real := os.path.realpath(folder)) in above or not os.access(folder, os.R_OK):
            return
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if _is_clutter(entry.name) or is_skipped(child := folder / entry.name):
                continue
            if entry.is_dir():
                yield from beneath(child, (*above, real))
            elif entry.is_file():
                yield child

    if path.is_dir():
        yield from beneath(path, ())
    elif path.is_file():
        yield path


def _is_clutter(name: str) -> bool:
    return name.startswith((".", "#", "~$")) or name.endswith("~") or name in ("__pycache__", "Thumbs.db")
