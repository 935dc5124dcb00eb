"""What ties a result to the tests: a hash or a value for all that can change a verdict."""

import sys
from collections.abc import Collection
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from grader.course.config import MISTAKES, PUBLIC_TESTS, Assignment
from grader.course.libraries import installed_versions
from grader.course.sources import (
    Opened,
    declared_files,
    is_among,
    is_paperwork,
    kind_of,
    modified_at,
    name_from,
    names_in,
    other_files,
)
from grader.course.visibility import GRADER
from grader.results.gradebook.book import digest
from grader.results.gradebook.database import encode, storable
from grader.results.gradebook.file_hashes import HASH_LENGTH, FileHashes

SEED = "`seed`"
_NO_VERDICT_DEPENDS_ON = frozenset(
    {"title", "order", "points", "hints", "deadline", "late", "timezone", "requires", "grade", "letters"}
    | {"root", "course", "name", "questions", "depends_on", "other_answers", "master"}  # covered apart
    | {"rubric", "deduct", "explanation"}
)
_VERDICT_CODE = (
    "sandbox/**/*.py", "testing/**/*.py", "workers/*.py", "submissions/*.py", "course/*.py", "markers.py",
    "verdicts.py", "comparison.py", "goals.py",
)  # fmt: skip
_OPENED = "./"
"""Before the name of a file in the course that the tests opened."""
_LISTED, _LOOKED_FOR = "/*", "/?"
"""After the name of a folder that the tests listed, and of a path that they only looked for."""
_MAX_NAMED = 3


class SuiteVersion:
    def __init__(self, assignment: Assignment, class_files: Collection[str] = ()) -> None:
        """`class_files` names the downloads, exports and such that lie in the course."""
        self._root, self._class_files = assignment.course.root, set(class_files)
        self._course = assignment.course
        self._hashes = FileHashes(assignment.course.state / "hashes.json")
        self._files = other_files(assignment, class_files) | declared_files(assignment, class_files)
        grader = [path for pattern in _VERDICT_CODE for path in sorted(GRADER.glob(pattern))]
        tested = [(name, _settings(q)) for name, q in assignment.questions.items() if not q.manual]
        self._present = {
            "the grader": digest(b"".join(path.read_bytes() for path in grader)),
            **{storable(name): self._hashes.of(path) for name, path in self._files.items()},
            **_settings(assignment),
            "`file`": ", ".join(map(repr, assignment.answer_files)),
            **_settings(assignment.course),
            **{f"the version of {name}": version for name, version in installed_versions().items()},
            "the list of questions": repr(tested),
            "the version of Python": "{}.{}".format(*sys.version_info),
        }
        self.parts = dict(self._present)
        """What a result is stored with: a hash or a value for each thing, under a name for messages."""

    @property
    def hash(self) -> str:
        return digest(encode(sorted(self.parts.items())).encode())

    def add_opened(self, opened: Opened) -> None:
        """A file that the tests have opened counts, wherever it lies, and whatever its folder becomes."""
        installed = {path for path in self._files.values() if self._root not in path.parents}
        for path in opened.read.keys() - installed:
            if (name := self._name_of(path)) not in self._files:
                self._files[name] = path
                content = self._hashes.of(path)
                is_as_read = opened.read[path] in (None, modified_at(path))
                self.parts[storable(name)] = content if is_as_read else "saved since the tests read it"
        for folder, names in opened.listed.items():
            self.parts[storable(self._name_of(folder)) + _LISTED] = storable("/".join(sorted(names)))
        for path in opened.looked_for.keys() - opened.read.keys():
            self.parts[storable(self._name_of(path)) + _LOOKED_FOR] = opened.looked_for[path]

    def changes_since(self, old: dict[str, str]) -> str:
        """How the course differs from the `parts` of an earlier version. Empty if it does not."""
        new = dict(self._present)
        for name in sorted(old.keys() - self._present.keys()):
            if name.endswith((_LISTED, _LOOKED_FOR)):
                new[name] = old[name]
                new |= dict.fromkeys(self._added_or_removed(name, old[name]), "added or removed")
            else:
                new[name] = old[name] if self._is_class_file(name) else self._hashes.of(self._root / name)
        return what_changed(old, new)

    def edited_since(self) -> str | None:
        """A file that no longer is as it was hashed. Quick enough to ask before each write."""
        edited = (n for n, path in self._files.items() if self._hashes.of(path) != self.parts[storable(n)])
        return next(edited, None)

    def _name_of(self, path: Path) -> str:
        is_inside = path.is_relative_to(self._root)
        return f"{_OPENED}{path.relative_to(self._root).as_posix()}" if is_inside else str(path)

    def _added_or_removed(self, part: str, found: str) -> list[str]:
        """Other than the gradebook and the class's files, which come and go as one grades."""
        path = self._root / part.rpartition("/")[0]
        if part.endswith(_LISTED):
            before, now = set(filter(None, found.split("/"))), set(map(storable, names_in(path)))
            paths = [path / entry for entry in sorted(before ^ now)]
        else:
            paths = [] if kind_of(path) == found else [path]
        names = (name_from(self._root, path) for path in paths)
        return [name for name in names if not is_paperwork(name, self._course, self._class_files)]

    def _is_class_file(self, name: str) -> bool:
        """Such a file counted until a command was given it, as next week's download does."""
        return not name.startswith(_OPENED) and is_among(name, self._class_files)


def what_changed(old: dict[str, str], new: dict[str, str]) -> str:
    changed = (name for name in new | old if old.get(name) != new.get(name))
    names = list(dict.fromkeys(name.removeprefix(_OPENED) for name in changed))
    more = f" and {len(names) - _MAX_NAMED} more" if len(names) > _MAX_NAMED else ""
    return f"{', '.join(names[:_MAX_NAMED])}{more} changed" if names else ""


def files_differ(old: dict[str, str], new: dict[str, str]) -> bool:
    """Whether a file that the `old` version had has been changed or removed, whatever it is called."""
    return not {value for value in old.values() if len(value) == HASH_LENGTH} <= set(new.values())


def data_of(assignment: Assignment, parts: dict[str, str]) -> dict[str, str]:
    """The files that the tests opened, other than the tests themselves and the answers that they try."""
    code = {assignment.file, assignment.notebook, PUBLIC_TESTS, MISTAKES, *assignment.hidden_test_files}
    opened = (name for name in parts if name.startswith((_OPENED, "/")))
    return {name: parts[name] for name in opened if not any(name.endswith(f"/{file}") for file in code)}


def _settings(table: Struct) -> dict[str, str]:
    values = {name: value for name, value in asdict(table).items() if name not in _NO_VERDICT_DEPENDS_ON}
    return {f"`{name}`": repr(value).removesuffix(".0") for name, value in values.items()}
