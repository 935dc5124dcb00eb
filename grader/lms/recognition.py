"""Which LMS a download is from, and whose each of its entries is."""

import contextlib
from pathlib import Path

from grader.course.config import Assignment
from grader.course.stubs import stub_of
from grader.errors import GraderError, UnreadableError
from grader.lms.entries import AttributedEntry, DownloadEntry, folder_entries, zip_entries
from grader.lms.handins import Lms, Stray
from grader.lms.roster import Roster
from grader.lms.vendors import blackboard, brightspace, canvas, gradescope, moodle, plain
from grader.submissions.finding import by_content, by_name
from grader.submissions.listing import is_zip
from grader.submissions.naming import stem

_MAX_WRAPPING = 3
_SUMMARIES = {Lms.BRIGHTSPACE: "index.html", Lms.GRADESCOPE: gradescope.METADATA}


def attribute_entries(
    assignment: Assignment, source: Path, roster: Roster
) -> tuple[list[AttributedEntry], list[Stray]]:
    if not source.exists():
        raise GraderError(f"There is no file or folder {source}.")
    if not source.is_dir() and not is_zip(source.name):
        raise GraderError(f"{source} is not a folder or a zip of submissions.")
    entries = folder_entries(source) if source.is_dir() else zip_entries(source, str(source))
    folder = source.resolve().name.removesuffix(".zip")
    outside: list[DownloadEntry] = []
    for _ in range(_MAX_WRAPPING):
        attributed = _from_lms(entries, roster)
        candidates = [entry for entry in entries if plain.may_hold_code(entry)]
        inner = [] if attributed else _unwrapped(assignment, source, candidates, roster)
        if not inner:
            break
        outside += [entry for entry in entries if not plain.may_hold_code(entry)]
        entries, folder = inner, candidates[0].name
    else:
        attributed = _from_lms(entries, roster)
    attributed = attributed or plain.attribute(entries, folder)
    if not attributed:
        raise GraderError(f"{source} holds no submissions.")
    lms = attributed[0].receipt.lms
    used = {each.entry.name for each in attributed} | {_SUMMARIES.get(lms)}
    return attributed, [_stray(entry, lms) for entry in outside + [e for e in entries if e.name not in used]]


def _from_lms(entries: list[DownloadEntry], roster: Roster) -> list[AttributedEntry]:
    """The reading that explains most of what could be a submission. None, if that is less than half."""
    if attributed := gradescope.attribute(entries):
        return attributed
    readings = (
        moodle.attribute(entries),
        brightspace.attribute(entries),
        blackboard.attribute(entries),
        canvas.attribute(entries, roster),
    )
    attributed = max(readings, key=_merit)
    explained = {each.entry.name for each in attributed}
    others = sum(plain.may_hold_code(entry) and entry.name not in explained for entry in entries)
    return attributed if len(attributed) >= others else []


def _merit(attributed: list[AttributedEntry]) -> tuple[int, bool, int]:
    """A student can name a file as another LMS would, but only after what the true one wrote.

    So of two that explain as many entries, the one that ends first counts. Canvas does not repeat a file's
    id, as it would seem to in Blackboard's `hw_1_990001_attempt_...`.
    """
    file_ids = [(each.receipt.student, each.receipt.file_id) for each in attributed if each.receipt.file_id]
    return len(attributed), len(set(file_ids)) == len(file_ids), sum(each.chosen for each in attributed)


def _unwrapped(
    assignment: Assignment, source: Path, entries: list[DownloadEntry], roster: Roster
) -> list[DownloadEntry]:
    """What is inside, if these are not students but a wrapping folder, or the zips of one download."""
    if any(each.is_clone() or roster.knows(stem(each.name) if each.file else each.name) for each in entries):
        return []
    if len(entries) == 1 and entries[0].file is None:
        with contextlib.suppress(OSError, UnreadableError):
            children = entries[0].children()
            if _is_class(assignment, source, entries[0], children, roster):
                return children
    elif entries and source.is_dir() and all(entry.file and is_zip(entry.name) for entry in entries):
        paths = [source / entry.name for entry in entries]
        if all(path.is_file() and not path.is_symlink() for path in paths) and _are_one_download(
            paths, roster
        ):
            return [entry for path in paths for entry in zip_entries(path, path.name)]
    return []


def _are_one_download(paths: list[Path], roster: Roster) -> bool:
    """All must be from one LMS. A student's file may well look like Canvas's, so there it takes two."""
    receipts = []
    for path in paths:
        try:
            attributed = _from_lms(zip_entries(path, path.name), roster)
        except UnreadableError:
            continue  # a download that is cut short is then refused by its name
        if not attributed:
            return False
        receipts += [each.receipt for each in attributed]
    kinds = {receipt.lms for receipt in receipts}
    return len(kinds) == 1 and (kinds != {Lms.CANVAS} or len({receipt.student for receipt in receipts}) > 1)


def _is_class(
    assignment: Assignment,
    source: Path,
    folder: DownloadEntry,
    children: list[DownloadEntry],
    roster: Roster,
) -> bool:
    if any(child.name == gradescope.METADATA for child in children) or _from_lms(children, roster):
        return True
    if by_name(assignment, (child.name for child in children if child.file)):
        return False
    if folder.name == source.stem or folder.name.lower().endswith("submissions"):
        return True
    candidates = [child for child in children if plain.may_hold_code(child)]
    if len(candidates) == 1 and candidates[0].file is None:
        inner = candidates[0].children()
        return bool(_from_lms(inner, roster))
    holding = (child for child in candidates if _holds_answer(assignment, child))
    return next(holding, None) is not None and next(holding, None) is not None


def _holds_answer(assignment: Assignment, entry: DownloadEntry) -> bool:
    with contextlib.suppress(OSError, UnreadableError):
        files = entry.files(entry.name)
        is_named = any(map(is_zip, files)) or by_name(assignment, files)
        return bool(is_named or by_content(assignment, files, stub_of(assignment)))
    return False


def _stray(entry: DownloadEntry, lms: Lms) -> Stray:
    if entry.file and entry.file.fault:
        return Stray(entry.name, f"It {entry.file.fault}.")
    if lms in (Lms.PLAIN, Lms.GIT):
        return Stray(entry.name, "It is not a .py file, a notebook, a zip or a folder.")
    if lms is Lms.GRADESCOPE:
        return Stray(entry.name, f"{gradescope.METADATA} does not say whose it is.")
    return Stray(entry.name, f"It is not named as {lms} names a submission.")
