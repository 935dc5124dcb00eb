"""A student's own files, which no release holds, and the record of the stubs that they were made from."""

import contextlib
from collections.abc import Iterator
from datetime import datetime
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

import msgspec

from grader.authoring.install import digest, read_manifest
from grader.course.config import SHEET, Course, read_text
from grader.course.releases import STARTED_FROM, given_lines, predates, read_started_from
from grader.course.stubs import MANIFEST, RELEASE
from grader.errors import GraderError, UnreadableError
from grader.saving import save
from grader.updates.documents import lines_in

BY_HAND = "corrections.txt"


class State(Enum):
    CREATED = auto()
    REPLACED = auto()
    MERGED = auto()
    KEPT = auto()
    """The file is as it was, and all of the correction is left to the student."""
    WAITING = auto()
    POSTPONED = auto()


class Update(NamedTuple):
    path: Path
    state: State
    backup: Path | None = None
    by_hand: int = 0
    problem: str = ""


def update_files(course: Course, name: str, merge: bool) -> list[Update]:
    """Write the files that are missing or hold no work. Those with work change only if `merge` is set."""
    folder = course.masters / name
    stubs = read_manifest(folder / RELEASE).editable
    record = read_started_from(folder)
    updates: list[Update] = []
    for file, stub in stubs.items():
        path, old = folder / file, record.stubs.get(file)
        if path.exists() and old == stub:
            old = record.earlier.get(file) if merge else None
            if old is None or not _is_undone(file, old, path.read_bytes(), stub):
                continue
        try:
            if path.exists():
                old = old or _first_stub(course, name, file)
                update = _update(course, path, old, stub, merge)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                save(path, stub.encode())
                old, update = None, Update(path, State.CREATED)
        except UnreadableError as error:
            update = Update(path, State.POSTPONED, problem=str(error))
        updates += filter(None, [update])
        if update is None or update.state not in (State.WAITING, State.POSTPONED):
            record.stubs[file] = stub
            record.earlier.pop(file, None)
            if old and update and update.state is not State.KEPT and not update.by_hand:
                record.earlier[file] = old
            save(folder / STARTED_FROM, msgspec.json.format(msgspec.json.encode(record)) + b"\n")
    return updates


def _update(course: Course, path: Path, old: str | None, stub: str, merge: bool) -> Update | None:
    from grader.updates.correcting import corrected, lacking

    own, new = path.read_bytes(), stub.encode()
    if old == stub or digest(own) == digest(new):
        return None
    if old and digest(own) == digest(old.encode()):
        save(path, new)
        return Update(path, State.REPLACED)
    if not merge:
        is_behind = old or lacking(lines_in(path.name, own), lines_in(path.name, new))
        return Update(path, State.WAITING) if is_behind else None
    data, by_hand = corrected(path.name, old.encode() if old else None, own, new)
    if by_hand:
        _leave_to_student(course, path, by_hand)
    if data == own:
        return Update(path, State.KEPT, by_hand=len(by_hand)) if by_hand else None
    backup = next(_backups(course, path))
    backup.parent.mkdir(parents=True, exist_ok=True)
    save(backup, own)
    if path.read_bytes() != own:
        raise UnreadableError(f"{path.name} was saved during the update.")
    save(path, data)
    return Update(path, State.MERGED, backup, len(by_hand))


def _is_undone(file: str, old: str, own: bytes, new: str) -> bool:
    with contextlib.suppress(UnreadableError):
        was, mine, stub = (
            given_lines(line.text or "" for line in lines_in(file, data))
            for data in (old.encode(), own, new.encode())
        )
        return predates(mine, was, stub)
    return False


def _first_stub(course: Course, name: str, file: str) -> str | None:
    """Release 0.1 handed out the student's files themselves, with a manifest that no later one replaces."""
    manifest, path = read_manifest(course.masters / name / MANIFEST), course.masters / name / file
    if file not in manifest.hashes:
        return None
    if digest(path.read_bytes()) == manifest.hashes[file]:
        return read_text(path)
    if not file.endswith(".ipynb"):
        return manifest.other_stubs.get(file, manifest.stub)
    from grader.authoring.notebook import make_notebook

    with contextlib.suppress(GraderError):  # the stub may have a question that is gone
        # Its sheet is not on record, so only the notebook's code is corrected.
        return make_notebook(course.assignment(name), read_text(path.with_name(SHEET)), manifest.stub)
    return None


def _backups(course: Course, path: Path) -> Iterator[Path]:
    """Free names. They lie in a hidden folder, where they cannot be taken for the answer."""
    for suffix in ("", *(f"-{count}" for count in range(2, 1000))):
        backup = course.state / "backups" / f"{datetime.now():%Y-%m-%d-%H%M%S}{suffix}"
        if not (backup := backup / path.relative_to(course.masters)).exists():
            yield backup


def _leave_to_student(course: Course, path: Path, diffs: list[str]) -> None:
    name, *parts = path.relative_to(course.masters).parts
    text = (
        f"{'/'.join(parts)}: these changes of the instructor's are not in your file. Make them by hand, "
        "then delete this list.\nA line with - was taken out, and a line with + was put in.\n\n"
    )
    with (course.masters / name / BY_HAND).open("a", encoding="utf-8") as file:
        file.write(text + "".join(f"{diff}\n\n" for diff in diffs))
