"""The report's folder. A list of the report's own files tells them from whatever else is kept there."""

import contextlib
import hashlib
import os
import re
import tempfile
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

import msgspec

from grader.errors import GraderError

MANIFEST = ".report-files.json"
_OWN_NAME = re.compile(
    r"index\.html|students\.js|feedback-\w+\.zip|(feedback|students|similar)/[^/]+\.html|uploads/\w+\.\w+"
)
_UNFIT = re.compile(
    r'[<>:"/\\|?*]|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))' if os.name == "nt" else "/", re.I
)
_MAX_NAME_BYTES = 200


def page_names(students: Collection[str]) -> dict[str, str]:
    """`<student>.html`, unless no file can be called so, or a disk might take it for a classmate's."""

    def folded(student: str) -> str:
        return unicodedata.normalize("NFKC", student).casefold()

    holders, names = Counter(map(folded, students)), {}
    for student in students:
        stem = _UNFIT.sub("_", student).encode()[:_MAX_NAME_BYTES].decode(errors="ignore")
        if stem != student or holders[folded(student)] > 1:
            stem += "-" + hashlib.sha256(student.encode()).hexdigest()[:8]
        names[student] = f"{stem}.html"
    return names


@contextlib.contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Gives an empty folder to write into. Only once all is written does it take the last report's place."""
    folder.mkdir(parents=True, exist_ok=True)
    old = _listed(folder)
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=folder) as temporary:
        draft = Path(temporary)
        yield draft
        new = {path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file()}
        if foreign := [name for name in sorted(new - old) if os.path.lexists(folder / name)]:
            raise GraderError(
                f"{folder / foreign[0]} is not from an earlier report, so it is not overwritten. "
                "Move it, or name another folder with --out."
            )
        for subfolder in {Path(name).parent for name in new}:
            (folder / subfolder).mkdir(exist_ok=True)
        _list(folder, draft, old | new)  # if this run is stopped, the next still knows every file
        for name in old - new:
            (folder / name).unlink(missing_ok=True)
        for name in new:
            (draft / name).replace(folder / name)
        _list(folder, draft, new)


def _listed(folder: Path) -> set[str]:
    path = folder / MANIFEST
    try:
        names = msgspec.json.decode(path.read_bytes(), type=set[str]) if path.exists() else set()
    except msgspec.DecodeError:
        raise GraderError(
            f"{path} is damaged. Delete the report, or name another folder with --out."
        ) from None
    return {name for name in names if _OWN_NAME.fullmatch(name) and ".." not in Path(name).parts}


def _list(folder: Path, draft: Path, names: set[str]) -> None:
    (draft / MANIFEST).write_bytes(msgspec.json.encode(sorted(names)))
    (draft / MANIFEST).replace(folder / MANIFEST)
