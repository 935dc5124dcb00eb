"""The stubs that have been handed out, and whether work was done on an earlier one than today's."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import msgspec

from grader.course.cells import SCRIPTS_OWN
from grader.course.config import Assignment, Course
from grader.course.regions import TODO, UNWRITTEN
from grader.course.stubs import MANIFEST, RELEASE, read_manifest, starter_code
from grader.errors import GraderError
from grader.saving import save

RELEASED_STUBS = ".released-stubs"
"""In the assignment's folder. It is hidden, so it makes no result stale. Students never get it."""
STARTED_FROM = ".started-from.json"


class StartedFrom(msgspec.Struct, omit_defaults=True):
    """Beside a student's files, the stub that each is up to date with. No release holds this record."""

    stubs: dict[str, str] = {}
    earlier: dict[str, str] = {}
    """Those before the last correction, which an editor undoes if it saves the text that it had."""


def read_started_from(folder: Path) -> StartedFrom:
    try:
        return msgspec.json.decode((folder / STARTED_FROM).read_bytes(), type=StartedFrom)
    except (FileNotFoundError, msgspec.DecodeError):
        return StartedFrom()


def is_given(line: str) -> bool:
    """Whether this line of a stub is one that students keep: not a gap, a cell's marker or blank."""
    return bool(text := line.strip()) and not text.startswith((f"# {TODO}:", UNWRITTEN, "# %%", *SCRIPTS_OWN))


def given_lines(lines: Iterable[str]) -> set[str]:
    return {line.strip() for line in lines if is_given(line)}


def predates(work: set[str], old: set[str], new: set[str]) -> bool:
    """Whether it has a line that the correction took out, and not all that it put in.

    If the correction took none out: whether it has none of those that it put in.
    """
    taken_out, put_in = old - new, new - old
    if not taken_out:
        return bool(put_in) and work.isdisjoint(put_in)
    return not work.isdisjoint(taken_out) and not (put_in and put_in <= work)


def is_released(assignment: Assignment, handout: Path) -> bool:
    """Whether students may have it already, going by the course's record or by that folder's."""
    return (assignment.folder / RELEASED_STUBS).exists() or bool(stubs_in(handout, assignment.name))


def stubs_in(handout: Path, name: str) -> list[str]:
    """Those of the assignment's first and latest release in this folder, each as one text."""
    manifests = (read_manifest(handout / "assignments" / name / file) for file in (MANIFEST, RELEASE))
    return ["\n".join((each.stub, *each.other_stubs.values())) for each in manifests if each.stub]


def note_released(folder: Path, stubs: Iterable[str]) -> None:
    """Each of `stubs` is all the assignment's stubs as one text, at some time."""
    before = _released(folder)
    if (after := list(dict.fromkeys((*before, *stubs)))) != before:
        save_json(folder / RELEASED_STUBS, after)


def mark_as_source(handout: Course) -> None:
    """The instructor releases from this folder. The mark is made of its path, so that a copy has none."""
    handout.state.mkdir(exist_ok=True)
    save(_source_mark(handout), b"")


def is_source(handout: Course) -> bool:
    return _source_mark(handout).exists()


def _source_mark(handout: Course) -> Path:
    return handout.state / f"source-{hashlib.sha256(bytes(handout.root.resolve())).hexdigest()[:16]}"


def save_json(path: Path, record: object) -> None:
    save(path, msgspec.json.format(msgspec.json.encode(record)) + b"\n")


class EarlierStubs:
    def __init__(self, assignment: Assignment) -> None:
        self._present: set[str] = set()
        self._earlier: list[set[str]] = []
        if released := _released(assignment.folder):
            self._present = given_lines(starter_code(assignment).split("\n"))
            # A given line that has become part of the solution is in right answers too.
            solved = given_lines("\n".join(assignment.model_answers().values()).split("\n")) - self._present
            earlier = (given_lines(stub.split("\n")) - solved for stub in released)
            self._earlier = [lines for lines in earlier if lines != self._present]

    def __bool__(self) -> bool:
        return bool(self._earlier)

    def flag(self, name: str, sources: Iterable[str]) -> str:
        """Empty unless this answer predates a correction."""
        work = given_lines("\n".join(sources).split("\n"))
        for old in self._earlier:
            if predates(work, old, self._present):
                kept, lacking = (old - self._present) & work, self._present - old - work
                sign = f"has `{min(kept)[:80]}`" if kept else f"lacks `{min(lacking)[:80]}`"
                return f"{name} was written on an outdated stub: it {sign}. See if that cost points."
        return ""


def _released(folder: Path) -> list[str]:
    path = folder / RELEASED_STUBS
    try:
        return msgspec.json.decode(path.read_bytes(), type=list[str])
    except FileNotFoundError:
        return []
    except msgspec.DecodeError:
        raise GraderError(f"{path} is damaged. Restore it from git, or write [] in it.") from None
