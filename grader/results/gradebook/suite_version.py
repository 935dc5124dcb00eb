"""The hash that ties a result to the tests: it covers all that can change a verdict, and no more."""

import hashlib
import sys
from pathlib import Path

from grader.course.config import Assignment
from grader.course.libraries import library_versions
from grader.course.sources import Sources
from grader.course.visibility import GRADER
from grader.results.gradebook.book import digest
from grader.results.gradebook.database import encode, storable

_SETTINGS = ("file", "files", "timeout", "memory_mb", "output_kb", "result_mb", "scratch_mb")
_VERDICT_CODE = (
    "sandbox/**/*.py", "testing/*.py", "workers/*.py", "markers.py", "verdicts.py", "course/mistakes.py",
    "course/visibility.py", "submissions/program.py", "submissions/repair.py", "submissions/ipython.py",
    "submissions/compiling.py",
)  # fmt: skip
_MAX_NAMED = 3


class SuiteVersion:
    def __init__(self, assignment: Assignment) -> None:
        course, sources = assignment.course, Sources(assignment)
        self._stamps = {path: _stamp(path) for path in sources.files}
        self._hashes = {path: _hash_of(path) for path in sources.files}
        self._names = sources.files
        libraries = library_versions(sources.libraries, ("numpy", "pytest", *course.requires))
        grader = [path for pattern in _VERDICT_CODE for path in sorted(GRADER.glob(pattern))]
        tested = [name for name, question in assignment.questions.items() if not question.manual]
        self.parts = {
            **{storable(name): self._hashes[path] for path, name in sources.files.items()},
            **{f"`{name}`": repr(getattr(assignment, name)).removesuffix(".0") for name in _SETTINGS},
            **{f"`{name}`": repr(getattr(course, name)) for name in ("seed", "provided", "preload")},
            **{f"the version of {name}": version for name, version in libraries.items()},
            "the list of questions": repr(tested),
            "the version of Python": "{}.{}".format(*sys.version_info),
            "the grader": digest(b"".join(path.read_bytes() for path in grader)),
        }
        """A hash or a value for each thing that it covers, under a name for messages."""
        self.hash = digest(encode(sorted(self.parts.items())).encode())

    def edited_since(self) -> str | None:
        """A file that no longer is as it was hashed. Quick enough to ask before each write."""
        for path, stamp in self._stamps.items():
            if _stamp(path) != stamp and not (path.is_file() and _hash_of(path) == self._hashes[path]):
                return self._names[path]
        return None


def what_changed(old: dict[str, str], new: dict[str, str]) -> str:
    names = [name for name in new | old if old.get(name) != new.get(name)]
    more = f" and {len(names) - _MAX_NAMED} more" if len(names) > _MAX_NAMED else ""
    return f"{', '.join(names[:_MAX_NAMED])}{more} changed"


def _hash_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_mtime_ns, status.st_size
