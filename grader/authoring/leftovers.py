"""Files that students edit, where release 0.1 or a trial has left them in a handout's folder.

A zip of that folder would overwrite the students' own.
"""

from pathlib import Path
from typing import NamedTuple

from grader.authoring.install import digest, install, read_manifest
from grader.course.config import Assignment, find_course, read_text
from grader.course.releases import STARTED_FROM, read_started_from
from grader.course.stubs import MANIFEST, RELEASE, stubs_of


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
    leftovers = Leftovers([], [])
    for home in sorted(path.parent for path in folder.glob("assignments/*/assignment.toml")):
        if (home / MANIFEST).exists() and not (home / RELEASE).exists():
            _make_release(find_course(folder).assignment(home.name))
        stubs, started = read_manifest(home / RELEASE).editable, read_started_from(home).stubs
        hashes = read_manifest(home / MANIFEST).hashes
        for name in (name for name in stubs if (home / name).is_file()):
            written = {hashes.get(name), *(digest(each.get(name, "").encode()) for each in (stubs, started))}
            if _is_in_git(path := home / name):
                leftovers.in_git.append(path)
            elif digest(path.read_bytes()) in written:
                path.unlink()
            else:
                leftovers.edited.append(path)
        for record in (home / MANIFEST, home / STARTED_FROM):
            if (
                record.exists()
                and not any((home / name).exists() for name in stubs)
                and not _is_in_git(record)
            ):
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


def _is_in_git(path: Path) -> bool:
    import pygit2

    if (found := pygit2.discover_repository(path.parent)) is None:
        return False
    repository = pygit2.Repository(found)
    return path.relative_to(Path(repository.workdir).resolve()).as_posix() in repository.index
