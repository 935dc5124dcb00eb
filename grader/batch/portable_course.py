"""What another machine needs to grade one assignment as this one does."""

from pathlib import Path, PurePosixPath

from grader.course.config import SHEET, Assignment
from grader.course.libraries import library_versions
from grader.course.sources import Sources
from grader.course.visibility import GRADER
from grader.errors import GraderError


class PortableCourse:
    def __init__(self, assignment: Assignment) -> None:
        assignment.model_answer()  # a handout has nothing to grade by
        course, sources = assignment.course, Sources(assignment)
        home = assignment.folder.relative_to(course.root)
        names = {course.root / "course.toml": "course.toml"} | sources.files
        for path in (*sources.files, *assignment.folder.glob(SHEET), assignment.folder / "assignment.toml"):
            if path.is_relative_to(assignment.folder):
                names[path] = (home / path.relative_to(assignment.folder)).as_posix()
        if outside := [path for path, name in names.items() if ".." in PurePosixPath(name).parts]:
            raise GraderError(f"{outside[0]} lies outside the course, and so cannot travel with it.")

        self.files = {name: path.read_bytes() for path, name in names.items()}
        """A course of its own. Its packages lie at its root, wherever they are installed here."""
        self.imports = sources.libraries
        """The top-level names that it imports from elsewhere."""
        self.versions = library_versions(self.imports, ("numpy", "pytest", *course.requires))


def grader_code() -> dict[str, bytes]:
    paths = (path for path in sorted(GRADER.rglob("*.py")) if not path.is_relative_to(GRADER / "bundled"))
    return {path.relative_to(GRADER.parent).as_posix(): path.read_bytes() for path in paths}


def unpack(files: dict[str, bytes], folder: Path) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
