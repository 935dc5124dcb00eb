"""Files that students edit, where a first release or a trial has left them in a handout's folder.

A later zip of it would overwrite the students' own, and a commit that changed them would stop a pull.
"""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from grader.authoring.install import digest, install
from grader.course.config import Assignment, find_course
from grader.course.releases import STARTED_FROM, mark_as_source, read_started_from
from grader.course.stubs import MANIFEST, RELEASE, read_manifest, stubs_of
from grader.course.text_files import read_text
from grader.errors import GraderError
from grader.saving import save


class Leftovers(NamedTuple):
    in_git: list[Path]
    """They stay as git has them: a pull would carry any change to them into the students' work."""
    edited: list[Path]


def unedited_first_stubs(folder: Path) -> set[Path]:
    """The files that are as their assignment's first release had them."""
    return {
        path
        for manifest in folder.glob(f"assignments/*/{MANIFEST}")
        for name, known in read_manifest(manifest).hashes.items()
        if (path := manifest.parent / name).is_file() and digest(path.read_bytes()) == known
    }


def clear_leftovers(folder: Path, first: Collection[str]) -> Leftovers:
    """In all its assignments but those that have just had their `first` release. Gives what has to stay."""
    leftovers, git, handout = Leftovers([], []), _Git(folder), find_course(folder)
    unedited = unedited_first_stubs(folder)
    for home in (handout.masters / name for name in handout.names() if name not in first):
        if (home / MANIFEST).exists() and not (home / RELEASE).exists():
            _make_release(handout.assignment(home.name), unedited)
        versions = [read_manifest(home / each).editable for each in (MANIFEST, RELEASE)]
        versions.append(read_started_from(home).stubs)
        files = sorted(set().union(*versions))  # a correction may have renamed one
        for file in files:
            stubs = {digest(each[file].encode()) for each in versions if file in each}
            present = digest(path.read_bytes()) if (path := home / file).is_file() else None
            if (tracked := git.content(path)) is None:
                git.keep_out(path)  # a trial before the commit would write it again
            else:
                leftovers.in_git.append(path)
            if present == (None if tracked is None else digest(tracked)):
                continue
            if present and present not in stubs and path not in unedited:
                leftovers.edited.append(path)
            elif tracked is None:
                path.unlink()
            else:
                save(path, tracked)
        git.keep_out(home / STARTED_FROM)
        # A record goes with the files that it describes, or it would replace the students' own.
        for record, is_needed in (
            (home / MANIFEST, any((home / file).exists() for file in files)),
            (home / STARTED_FROM, any(home / file in leftovers.edited for file in files)),
        ):
            if not is_needed and git.content(record) is None:
                record.unlink(missing_ok=True)
        mark_as_source(handout)
    return leftovers


def _make_release(assignment: Assignment, unedited: set[Path]) -> None:
    """Of an assignment as version 0.1 handed it out, with no change to its stubs."""
    home, stubs = assignment.folder, stubs_of(assignment)
    names = read_manifest(home / MANIFEST).hashes
    intact = {name: (home / name).read_bytes() for name in names if home / name in unedited}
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

    def content(self, path: Path) -> bytes | None:
        """As it was last committed or staged."""
        if self._repository is None or self._name(path) not in self._repository.index:
            return None
        return self._repository[self._repository.index[self._name(path)].id].read_raw()

    def keep_out(self, path: Path) -> None:
        """Of this repository alone: students commit theirs, so no `.gitignore` may name it."""
        if self._repository is not None and not self._repository.path_is_ignored(self._name(path)):
            (rules := Path(self._repository.path, "info", "exclude")).parent.mkdir(exist_ok=True)
            with rules.open("a", encoding="utf-8") as file:
                file.write(f"\n/{self._name(path)}")

    def _name(self, path: Path) -> str:
        assert self._repository is not None
        return path.relative_to(Path(self._repository.workdir).resolve()).as_posix()
