"""What another machine needs to grade one assignment as this one does, and nothing else of the course."""

import ast
import contextlib
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from grader.course.config import SHEET, Assignment, settings_as_toml
from grader.course.libraries import library_versions
from grader.course.sources import declared_files, files_in, is_paperwork, module_files, name_from
from grader.course.visibility import GRADER, Visibility, site_folders
from grader.errors import GraderError
from grader.results.gradebook import Gradebook
from grader.workers.grading import prove_model_answer
from grader.workers.jobs import Job
from grader.workers.opened_files import OpenedFiles
from grader.workers.pool import Worker


class PortableCourse:
    """The declared files, those that the tests open or find for the model answer, and what all import.

    A file travels only for one of those reasons, so a class's work and grades never do.
    """

    def __init__(self, assignment: Assignment) -> None:
        assignment.model_answer()  # a handout has nothing to grade by
        course = assignment.course
        class_files: set[str] = set()
        if course.gradebook.exists():
            with Gradebook(course) as book:
                class_files = book.class_files()
        paths = declared_files(assignment, class_files)
        if outside := [path for name, path in paths.items() if ".." in PurePosixPath(name).parts]:
            raise GraderError(f"{outside[0]} lies outside the course, and so cannot travel with it.")
        with OpenedFiles(course) as opened, Worker(Job(assignment, opened_log=opened.log)) as worker:
            prove_model_answer(worker)
            self.opened = opened.so_far()
        there = filter(Path.is_file, self.opened.looked_for)
        found = (
            path for path in there if not is_paperwork(name_from(course.root, path), course, class_files)
        )
        own = [
            *assignment.folder.glob(SHEET),
            assignment.folder / "assignment.toml",
            *self.opened.read,
            *found,
        ]
        paths |= {name_from(course.root, path): path for path in own if path.is_relative_to(course.root)}

        self.imports = _add_imported(paths, assignment, set(self.opened.read))
        """The top-level names that it imports from elsewhere."""
        self.files = {name: path.read_bytes() for name, path in sorted(paths.items())}
        """A course of its own. Its packages lie at its root, wherever they are installed here."""
        self.files["course.toml"] = f"seed = {course.seed}\n{settings_as_toml(course)}".encode()
        self.versions = library_versions(self.imports, ("numpy", "pytest", *course.requires))


def grader_code() -> dict[str, bytes]:
    paths = (path for path in sorted(GRADER.rglob("*.py")) if not path.is_relative_to(GRADER / "bundled"))
    return {path.relative_to(GRADER.parent).as_posix(): path.read_bytes() for path in paths}


def unpack(files: dict[str, bytes], folder: Path) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def _add_imported(paths: dict[str, Path], assignment: Assignment, opened: set[Path]) -> set[str]:
    """Add the modules and packages that no library supplies, and give the names of the others."""
    course = assignment.course
    roots = [course.root, *_unmanaged_folders()]
    seen = {"grader", *sys.stdlib_module_names, *(name.split(".")[0] for name in course.provided)}
    libraries = set()
    # A withheld module that these tests never load may need a library that they do not.
    visibility = Visibility(course)
    provided = {file for _, path in visibility.provided_paths() for file in files_in(path)}
    packaged = {path for top, root in visibility.roots.items() for path in module_files(root, top).values()}
    used = set(paths.values()) - (packaged - provided - opened)
    wanted = [module.split(".")[0] for module in course.preload] + list(_imports(used))
    for top in wanted:
        if top in seen or module_files(assignment.folder, top):
            continue
        seen.add(top)
        # A folder without an __init__.py may hold anything, so only what is opened in it travels.
        holders = (r for r in roots if (r / f"{top}.py").is_file() or (r / top / "__init__.py").is_file())
        if (root := next(holders, None)) is None:
            libraries.add(top)
        elif root / top != course.masters:
            paths |= (files := module_files(root, top))
            wanted += _imports(files.values())
    return libraries


def _imports(paths: Iterable[Path]) -> Iterator[str]:
    """The top-level names, also of imports that the model answer's run did not come to."""
    for path in (path for path in paths if path.suffix == ".py"):
        with contextlib.suppress(SyntaxError):  # then nothing imports this file
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import):
                    yield from (alias.name.split(".")[0] for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                    yield node.module.split(".")[0]


def _unmanaged_folders() -> list[Path]:
    """Where Python finds code that no version number describes, such as an editable install."""
    managed = [*site_folders(), Path(sysconfig.get_path("stdlib")).resolve()]
    folders = [Path(entry).resolve() for entry in sys.path[0 if sys.flags.safe_path else 1 :]]
    return [f for f in dict.fromkeys(folders) if f.is_dir() and not any(map(f.is_relative_to, managed))]
