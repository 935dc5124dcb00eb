"""The files that can change an assignment's results: the whole course, less what cannot matter.

When in doubt a file counts: one too many costs a regrade, and one too few keeps a wrong grade. A file
that is left out here still counts once a test opens it: see `grader.workers.opened_files`.
"""

import contextlib
import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path, PurePosixPath

from msgspec import Struct

from grader.course.config import SHEET, Assignment, Course
from grader.course.visibility import GRADER, Visibility, site_folders
from grader.errors import GraderError

SETTINGS = ("course.toml", "assignment.toml")
"""What matters in these is compared setting by setting."""
_DOCUMENTS = (".md", ".pdf")
_PAPERWORK = (".zip", ".csv", ".tsv", ".xlsx", ".xls", ".ods", ".json", ".html", ".txt", ".log")
"""At the top of a course, such files are downloads, rosters, marks and exports."""
_OTHER_PROJECTS = ("pyvenv.cfg", "conda-meta", "course.toml")
"""A folder with one of these is a Python environment or a handout."""


class Opened(Struct):
    """What the tests found, each time that they first came to a path."""

    read: dict[Path, int | None] = {}
    """Each file's `st_mtime_ns`, or None if they write it too."""
    listed: dict[Path, frozenset[str]] = {}
    looked_for: dict[Path, str] = {}
    """The `kind_of` what was there."""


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
            if not is_paperwork(name_from(course.root, path), course, class_files)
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
        may_be_paperwork = name.endswith(_PAPERWORK) or name.startswith(course.gradebook.stem)
        if path.is_dir():
            return (
                path in skipped
                or course.is_archived(path)
                or any((path / marker).exists() for marker in _OTHER_PROJECTS)
            )
        is_text = name.endswith(_DOCUMENTS) or name in SETTINGS
        return path in skipped or is_text or (may_be_paperwork and path.parent == course.root)

    return {name_from(course.root, path): path for path in files_in(course.root, cannot_matter)}


def module_files(root: Path, top: str) -> dict[str, Path]:
    """All of the top-level module or package `top` in the folder `root`, its data included."""
    return {name_from(root, path): path for name in (top, f"{top}.py") for path in files_in(root / name)}


def modified_at(path: Path) -> int:
    """0 if the file is gone."""
    try:
        return path.stat().st_mtime_ns
    except (OSError, ValueError):
        return 0


def touched_at(path: Path) -> int:
    """When it was made or changed, even as a copy with an older date. If missing, the folder above."""
    for place in (path, *path.parents):
        with contextlib.suppress(OSError, ValueError):
            status = place.stat()
            return max(status.st_mtime_ns, status.st_ctime_ns)
    return 0


def kind_of(path: Path) -> str:
    return "a folder" if os.path.isdir(path) else "a file" if os.path.isfile(path) else "nothing"  # noqa: PTH112, PTH113


def names_in(folder: Path) -> frozenset[str]:
    """Without hidden files, caches and editors' backups. Empty if the folder is gone."""
    try:
        return frozenset(path.name for path in folder.iterdir() if not _is_clutter(path.name))
    except OSError:
        return frozenset()


def is_paperwork(name: str, course: Course, class_files: Collection[str]) -> bool:
    """The gradebook, an earlier term, or a download, an export or such."""
    is_gradebook = PurePosixPath(name).name.startswith(course.gradebook.name)
    return is_gradebook or course.is_archived(course.root / name) or is_among(name, class_files)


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
