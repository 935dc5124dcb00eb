"""All that a student uploaded, whether or not it is graded or can be."""

import contextlib
from collections.abc import Callable, Collection
from typing import NamedTuple

from grader.course.config import MEGABYTE, Assignment
from grader.errors import UnreadableError
from grader.submissions.files import os_errors_as_unreadable
from grader.submissions.finding import unpacked
from grader.submissions.listing import MAX_ENTRIES, FileListing, ListedFile
from grader.submissions.naming import base_name

_HANDOUT = ("course.toml", "pyproject.toml", "Makefile", "run.py", "grader", "assignments")


class Upload(NamedTuple):
    files: dict[str, bytes]
    left_out: dict[str, str]
    """By name, why a file is not among them."""


def read_upload(assignment: Assignment, list_files: Callable[[], FileListing]) -> Upload:
    """The smallest files first, as many as the size limit allows. Nothing that they hold makes it raise."""
    upload, room = Upload({}, {}), assignment.submission_mb * MEGABYTE
    try:
        with os_errors_as_unreadable("It"):
            listing = list_files()
    except UnreadableError as error:
        return Upload({}, {"The upload": str(error)})
    with contextlib.suppress(UnreadableError, OSError):  # a zip that cannot be opened is kept as it is
        listing = unpacked(assignment, listing)
    by_size = sorted(listing.items(), key=lambda item: (item[1].size, item[0]))
    if len(by_size) > MAX_ENTRIES:
        upload.left_out["The other files"] = f"There are more than {MAX_ENTRIES}."
    for name, file in by_size[:MAX_ENTRIES]:
        room -= file.size
        try:
            if room < 0:
                raise UnreadableError(f"The upload takes more than {assignment.submission_mb:g} MB.")
            upload.files[name] = _content(file)
        except UnreadableError as error:
            upload.left_out[name] = str(error)
    return upload


def own_names(assignment: Assignment, names: Collection[str]) -> list[str]:
    """Less the grader, the provided modules and other assignments, which a copy of the whole handout has."""
    settings = min((name for name in names if base_name(name) == "course.toml"), key=len, default=None)
    if settings is None:
        return list(names)
    root = settings.removesuffix("course.toml")
    tops = {name.split(".")[0] for name in assignment.course.provided}
    ours = tuple(f"{root}{part}/" for part in (*_HANDOUT, *tops, *(f"{top}.py" for top in tops)))
    home = f"{root}assignments/{assignment.name}/"
    return [name for name in names if name.startswith(home) or not f"{name}/".startswith(ours)]


def _content(file: ListedFile) -> bytes:
    if file.fault or file.is_link:
        raise UnreadableError(f"It {file.fault or 'is a link, and links are not followed'}.")
    with os_errors_as_unreadable("It"):
        return file.read()
