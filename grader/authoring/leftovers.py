"""Files that students edit, where release 0.1 or a trial has left them in a handout's folder.

A zip of that folder would overwrite the students' own.
"""

from pathlib import Path
from typing import NamedTuple

from grader.authoring.install import digest, install, read_manifest
from grader.course.config import Assignment, find_course, read_text
from grader.course.releases import STARTED_FROM, read_started_from
from grader.course.stubs import MANIFEST, RELEASE, stubs_of
from grader.errors import GraderError


class Leftovers(NamedTuple):
    in_git: list[Path]
    """They stay as they are: a pull would carry any change to them into the students' work."""
    edited: list[Path]


def first_stubs(folder: Path, name: str) -> str:
    """As one text, those that release 0.1 wrote into this handout. It kept no list of them in the course."""
    manifest = read_manifest(folder / "assignments" / name / MANIFEST)
    return "\n".join((manifest.stub, *manifest.other_stubs.values()))


def clear_leftovers(folder: Path) -> Leftovers:
    """Remove them, in all its assignments. Gives those that have to stay."""
    leftovers, git = Leftovers([], []), _Git(folder)
    for home in sorted(path.parent for path in folder.glob("assignments/*/assignment.toml")):
        if (home / MANIFEST).exists() and not (home / RELEASE).exists():
            _make_release(find_course(folder).assignment(home.name))
        stubs, started = read_manifest(home / RELEASE).editable, read_started_from(home).stubs
        hashes = read_manifest(home / MANIFEST).hashes
        for name in (name for name in stubs if (home / name).is_file()):
            written = {hashes.get(name), *(digest(each.get(name, "").encode()) for each in (stubs, started))}
            if git.has(path := home / name):
                leftovers.in_git.append(path)
            elif digest(path.read_bytes()) in written:
                path.unlink()
            else:
                leftovers.edited.append(path)
        for name in (*stubs, STARTED_FROM):  # a trial before the commit would write them again
            git.keep_out(home / name)
        for record in (home / MANIFEST, home / STARTED_FROM):
            if record.exists() and not any((home / name).exists() for name in stubs) and not git.has(record):
                record.unlink()
    return leftovers


def _make_release(assignment: Assignment) -> None:
    """Of an assignment as release 0.1 handed it out, with no change to its stubs."""
    home, stubs = assignment.folder, stubs_of(assignment)
    intact = {
        name: data
        for name, known in read_manifest(home / MANIFEST).hashes.items()
        if (home / name).is_file() and digest(data := (home / name).read_bytes()) == known
    }
    editable = dict(stubs)
    if assignment.notebook in intact:
        editable[assignment.notebook] = read_text(home / assignment.notebook)
    install(
        {name: data for name, data in intact.items() if name not in editable}, home, stubs, editable=editable
    )


class _Git:
    """The repository that a handout's folder lies in, if any."""

    def __init__(self, folder: Path) -> None:
        import pygit2

        try:
            found = pygit2.discover_repository(folder)
            self._repository = pygit2.Repository(found) if found else None
        except pygit2.GitError as error:
            raise GraderError(f"The git repository that {folder} lies in cannot be read: {error}") from None

    def has(self, path: Path) -> bool:
        return self._repository is not None and self._name(path) in self._repository.index

    def keep_out(self, path: Path) -> None:
        """Of this repository alone: students commit theirs, so no `.gitignore` may name it."""
        if self._repository is not None and not self._repository.path_is_ignored(self._name(path)):
            (rules := Path(self._repository.path, "info", "exclude")).parent.mkdir(exist_ok=True)
            with rules.open("a", encoding="utf-8") as file:
                file.write(f"\n/{self._name(path)}")

    def _name(self, path: Path) -> str:
        assert self._repository is not None
        return path.relative_to(Path(self._repository.workdir).resolve()).as_posix()
