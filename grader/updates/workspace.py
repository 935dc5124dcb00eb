"""A student's own files, and the record of the stubs that they were made from."""

import contextlib
import itertools
from datetime import datetime
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from grader.authoring.install import digest
from grader.course.config import SHEET, Course
from grader.course.releases import (
    STARTED_FROM,
    given_lines,
    is_source,
    predates,
    read_started_from,
    save_json,
)
from grader.course.stubs import MANIFEST, RELEASE, read_manifest
from grader.course.text_files import read_text
from grader.errors import GraderError, UnreadableError
from grader.saving import save
from grader.updates.documents import CODE, lines_in

BY_HAND = "corrections.txt"


class State(Enum):
    UP_TO_DATE = auto()
    CREATED = auto()
    REPLACED = auto()
    MERGED = auto()
    KEPT = auto()
    """The file is as it was, and all of the correction is left to the student."""
    HELD = auto()
    """An old stub in the instructor's own repository. A commit of the new one would stop students' pulls."""
    WAITING = auto()
    POSTPONED = auto()


class Update(NamedTuple):
    path: Path
    state: State
    backup: Path | None = None
    by_hand: bool = False
    problem: str = ""


def update_files(course: Course, name: str, merge: bool) -> list[Update]:
    """Write the files that are missing or hold no work. Those with work change only if `merge` is set."""
    folder = course.masters / name
    record = read_started_from(folder)
    started, updates = read_manifest(folder / MANIFEST).editable | record.stubs, []
    for file, stub in read_manifest(folder / RELEASE).editable.items():
        path, old = folder / file, started.get(file)
        if path.exists() and old == stub:
            old = record.earlier.get(file)
            if old is None or not _is_undone(file, old, path.read_bytes(), stub):
                continue
        try:
            update = _update(course, name, path, old, stub, merge)
        except UnreadableError as error:
            update = Update(path, State.POSTPONED, problem=str(error))
        updates.append(update)
        if update.state not in (State.WAITING, State.POSTPONED, State.HELD):
            record.stubs[file] = stub
            record.earlier.pop(file, None)
            if old and update.state in (State.REPLACED, State.MERGED) and not update.by_hand:
                record.earlier[file] = old
            save_json(folder / STARTED_FROM, record)
    return [update for update in updates if update.state is not State.UP_TO_DATE]


def _update(course: Course, name: str, path: Path, old: str | None, stub: str, merge: bool) -> Update:
    folder, new = course.masters / name, stub.encode()
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        save(path, new)
        return Update(path, State.CREATED)
    own, file = path.read_bytes(), path.relative_to(folder).as_posix()
    if digest(own) == digest(new):
        return Update(path, State.UP_TO_DATE)
    if digest(own) == (digest(old.encode()) if old else read_manifest(folder / MANIFEST).hashes.get(file)):
        if is_source(course):
            return Update(path, State.HELD)
        save(path, new)
        return Update(path, State.REPLACED)

    from grader.updates.correcting import corrected, lacking

    unsure = []
    if old is None:
        # What cannot be told from the student's own edits is only listed.
        old = _first_code(course, name, file)
        given = [line for line in lines_in(file, new) if old is None or line.kind != CODE]
        old, unsure = old or stub, lacking(lines_in(file, own), given)
    if not merge:
        return Update(path, State.WAITING if old != stub or unsure else State.UP_TO_DATE)
    data, by_hand = corrected(file, old.encode(), own, new)
    if by_hand := by_hand + unsure:
        _leave_to_student(folder, file, by_hand)
    if data == own:
        return Update(path, State.KEPT if by_hand else State.UP_TO_DATE, by_hand=bool(by_hand))
    backup = _back_up(course, f"{name}/{file}", own)
    if path.read_bytes() != own:
        raise UnreadableError("It was saved during the update.")
    save(path, data)
    return Update(path, State.MERGED, backup, bool(by_hand))


def _is_undone(file: str, old: str, own: bytes, new: str) -> bool:
    with contextlib.suppress(UnreadableError):
        was, mine, stub = (
            given_lines(line.text or "" for line in lines_in(file, data))
            for data in (old.encode(), own, new.encode())
        )
        return predates(mine, was, stub)
    return False


def _first_code(course: Course, name: str, file: str) -> str | None:
    """The manifest of version 0.1 has the stub's code, but not the text between a notebook's cells."""
    folder = course.masters / name
    manifest = read_manifest(folder / MANIFEST)
    if file not in manifest.hashes:
        return None
    if not file.endswith(".ipynb"):
        return manifest.other_stubs.get(file, manifest.stub)
    from grader.authoring.notebook import make_notebook

    with contextlib.suppress(GraderError):  # the stub may have a question that is gone
        return make_notebook(course.assignment(name), read_text(folder / SHEET), manifest.stub)
    return None


def _back_up(course: Course, name: str, data: bytes) -> Path:
    """In a hidden folder, where it cannot be taken for the answer."""
    time = f"{datetime.now():%Y-%m-%d-%H%M%S}"
    folders = itertools.chain([time], (f"{time}-{count}" for count in itertools.count(2)))
    path = next(path for folder in folders if not (path := course.state / "backups" / folder / name).exists())
    path.parent.mkdir(parents=True, exist_ok=True)
    save(path, data)
    return path


def _leave_to_student(folder: Path, file: str, diffs: list[str]) -> None:
    text = (
        f"{file} differs from the stub here. Make these changes by hand, then delete this list.\n"
        "A line with - was taken out, and a line with + was put in.\n\n"
    )
    with (folder / BY_HAND).open("a", encoding="utf-8") as listing:
        listing.write(text + "".join(f"{diff}\n\n" for diff in diffs))
