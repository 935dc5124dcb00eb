"""What ties a result to the tests: a hash or a value for all that can change a verdict."""

import sys
from collections.abc import Collection, Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from grader.course.config import MISTAKES, PUBLIC_TESTS, Assignment
from grader.course.libraries import installed_versions
from grader.course.sources import (
    Opened,
    declared_files,
    is_among,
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
_MAX_NAMED = 3


class SuiteVersion:
    def __init__(self, assignment: Assignment, class_files: Collection[str] = ()) -> None:
        """`class_files` names the downloads, exports and such that lie in the course."""
        self._root, self._class_files = assignment.course.root, set(class_files)
        self._gradebook = assignment.course.gradebook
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
        for path in opened.keys() - installed:
            name = f"{_OPENED}{name_from(self._root, path)}" if self._root in path.parents else str(path)
            if isinstance(names := opened[path], frozenset):
                folder = _OPENED if path == self._root else f"{name}/"
                self.parts[storable(folder)] = storable("/".join(sorted(names)))
            elif name not in self._files:
                self._files[name] = path
                content = self._hashes.of(path)
                is_as_read = opened[path] in (None, modified_at(path))
                self.parts[storable(name)] = content if is_as_read else "saved since the tests read it"

    def changes_since(self, old: dict[str, str]) -> str:
        """How the course differs from the `parts` of an earlier version. Empty if it does not."""
        new = dict(self._present)
        for name in sorted(old.keys() - self._present.keys()):
            if name.endswith("/"):
                new[name] = old[name]
                new |= dict.fromkeys(self._added_or_removed(self._root / name, old[name]), "added or removed")
            else:
                new[name] = old[name] if self._is_class_file(name) else self._hashes.of(self._root / name)
        return what_changed(old, new)

    def edited_since(self) -> str | None:
        """A file that no longer is as it was hashed. Quick enough to ask before each write."""
        edited = (n for n, path in self._files.items() if self._hashes.of(path) != self.parts[storable(n)])
        return next(edited, None)

    def _added_or_removed(self, folder: Path, listing: str) -> Iterator[str]:
        """Other than the gradebook and the class's files, which come and go as one grades."""
        for entry in sorted(set(filter(None, listing.split("/"))) ^ set(map(storable, names_in(folder)))):
            name = name_from(self._root, folder / entry)
            if not (name.startswith(self._gradebook.stem) or is_among(name, self._class_files)):
                yield name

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
