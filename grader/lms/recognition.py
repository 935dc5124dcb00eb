"""Which LMS a download is from, and whose each of its entries is."""

import contextlib
from collections.abc import Container
from pathlib import Path

from grader.course.config import Assignment
from grader.course.stubs import stub_of
from grader.errors import GraderError, UnreadableError
from grader.lms.entries import AttributedEntry, DownloadEntry, folder_entries, zip_entries
from grader.lms.handins import Lms, Stray
from grader.lms.vendors import blackboard, brightspace, canvas, gradescope, moodle, plain
from grader.submissions.finding import by_content, by_name
from grader.submissions.listing import is_zip

_MAX_WRAPPING = 3
_SUMMARIES = {Lms.BRIGHTSPACE: "index.html", Lms.GRADESCOPE: gradescope.METADATA}


def attribute_entries(
    assignment: Assignment, source: Path, canvas_ids: Container[str]
) -> tuple[list[AttributedEntry], list[Stray]]:
    if not source.exists():
        raise GraderError(f"There is no file or folder {source}.")
    if not source.is_dir() and not is_zip(source.name):
        raise GraderError(f"{source} is not a folder or a zip of submissions.")
    items = folder_entries(source) if source.is_dir() else zip_entries(source, str(source))
    folder = source.resolve().name.removesuffix(".zip")
    outside: list[DownloadEntry] = []
    for _ in range(_MAX_WRAPPING):
        parts = _from_lms(items, canvas_ids)
        candidates = [item for item in items if plain.may_hold_code(item)]
        inner = [] if parts else _unwrapped(assignment, source, candidates, canvas_ids)
        if not inner:
            break
        outside += [item for item in items if not plain.may_hold_code(item)]
        items, folder = inner, candidates[0].name
    else:
        parts = _from_lms(items, canvas_ids)
    parts = parts or plain.parts(items, folder)
    if not parts:
        raise GraderError(f"{source} holds no submissions.")
    lms = parts[0].receipt.lms
    used = {part.item.name for part in parts} | {_SUMMARIES.get(lms)}
    return parts, [_stray(item, lms) for item in outside + [i for i in items if i.name not in used]]


def _from_lms(items: list[DownloadEntry], canvas_ids: Container[str]) -> list[AttributedEntry]:
    """The reading that explains most of what could be a submission. None, if that is less than half."""
    if parts := gradescope.parts(items):
        return parts
    readings = (
        moodle.parts(items),
        brightspace.parts(items),
        blackboard.parts(items),
        canvas.parts(items, canvas_ids),
    )
    parts = max(readings, key=len)
    explained = {part.item.name for part in parts}
    others = sum(plain.may_hold_code(item) and item.name not in explained for item in items)
    return parts if len(parts) >= others else []


def _unwrapped(
    assignment: Assignment, source: Path, items: list[DownloadEntry], canvas_ids: Container[str]
) -> list[DownloadEntry]:
    """What is inside, if these are not students but a wrapping folder, or the zips of one download."""
    if len(items) == 1 and items[0].entry is None:
        with contextlib.suppress(OSError, UnreadableError):
            children = items[0].children()
            if _is_class(assignment, source, items[0], children, canvas_ids):
                return children
    elif items and source.is_dir() and all(item.entry and is_zip(item.name) for item in items):
        paths = [source / item.name for item in items]
        if all(path.is_file() and not path.is_symlink() for path in paths) and _is_download(
            paths[0], canvas_ids
        ):
            return [item for path in paths for item in zip_entries(path, path.name)]
    return []


def _is_download(path: Path, canvas_ids: Container[str]) -> bool:
    """One student's own file may be named as Canvas names them, so there it takes two."""
    with contextlib.suppress(UnreadableError):
        receipts = [part.receipt for part in _from_lms(zip_entries(path, path.name), canvas_ids)]
        return any(r.lms is not Lms.CANVAS or r.student != receipts[0].student for r in receipts)
    return False


def _is_class(
    assignment: Assignment,
    source: Path,
    folder: DownloadEntry,
    children: list[DownloadEntry],
    canvas_ids: Container[str],
) -> bool:
    if any(child.name == gradescope.METADATA for child in children) or _from_lms(children, canvas_ids):
        return True
    if folder.is_clone() or by_name(assignment, (child.name for child in children if child.entry)):
        return False
    if folder.name == source.stem or folder.name.lower().endswith("submissions"):
        return True
    candidates = [child for child in children if plain.may_hold_code(child)]
    if len(candidates) == 1 and candidates[0].entry is None:
        inner = candidates[0].children()
        return bool(_from_lms(inner, canvas_ids))
    holding = (child for child in candidates if _holds_answer(assignment, child))
    return next(holding, None) is not None and next(holding, None) is not None


def _holds_answer(assignment: Assignment, item: DownloadEntry) -> bool:
    with contextlib.suppress(OSError, UnreadableError):
        files = item.files(item.name)
        is_named = any(map(is_zip, files)) or by_name(assignment, files)
        return bool(is_named or by_content(assignment, files, stub_of(assignment)))
    return False


def _stray(item: DownloadEntry, lms: Lms) -> Stray:
    if item.entry and item.entry.fault:
        return Stray(item.name, f"It {item.entry.fault}.")
    if lms in (Lms.PLAIN, Lms.GIT):
        return Stray(item.name, "It is not a .py file, a notebook, a zip or a folder.")
    if lms is Lms.GRADESCOPE:
        return Stray(item.name, f"{gradescope.METADATA} does not say whose it is.")
    return Stray(item.name, f"It is not named as {lms} names a submission.")
