"""The files and libraries that an assignment's tests depend on, found without running anything.

When in doubt a file counts: one too many costs a regrade, and one too few keeps a wrong grade.
"""

import itertools
import os
import re
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from grader.course.config import SHEET, Assignment
from grader.course.visibility import Visibility, site_folders
from grader.errors import GraderError

# Parsing a library takes ten times as long as these, and their false alarms do no harm.
_IMPORT = re.compile(
    r"(?:from[ \t]+([\w.]+)[ \t]*(?:\\\s+)?import\b|import[ \t])[ \t]*"
    r"(\((?:#.*|[^)#])*+\)|(?:\\\s+|[^\n;#])*)"
)
_STRING = re.compile(r"""["'}]([^"'\n\0{}]{1,200})(?=["'{])""")
_DOTTED = re.compile(r"""["'](\w+\.[\w.]+)(?::[\w.]+)?["']""")
_IMPORTS_BY_NAME = re.compile(r"import_module|__import__|importorskip|pytest_plugins|run_module|resources\.f")
_READS_FILES = re.compile(r"__file__|Path\(|\.path\b|open\(|\.load\w*\(|read_\w+\(|fromtxt\(|glob\(|dir\(")
_JOINS_PATH = re.compile(r"""["'] ?/|/ ?f?["'{]|["'][\w.-]+/""")
_SETTINGS = (SHEET, "assignment.toml", "course.toml")
"""What matters in these is hashed field by field."""


class Sources:
    def __init__(self, assignment: Assignment) -> None:
        self.files: dict[Path, str] = {}
        """Each file, with a name for it that stays the same when the course is moved."""
        self.libraries: set[str] = set()
        """The top-level names that are imported and are not the course's own."""
        course = assignment.course
        self._assignment = assignment
        visibility = Visibility(course)
        self._own = visibility.roots
        self._roots = [course.root, assignment.folder, *_unmanaged_folders()]
        self._modules: set[str] = set()
        self._opened: set[Path] = set()

        for path in _files_in(assignment.folder):
            if path not in (assignment.folder / SHEET, assignment.folder / "assignment.toml"):
                self._add(path, assignment.folder)
        for pattern in assignment.files:
            for match in assignment.folder.glob(pattern):
                self._add_all(match, assignment.folder)
        for folder in (course.root, course.masters):
            if (folder / "conftest.py").is_file():
                self._add(folder / "conftest.py", course.root)
        for pattern in assignment.depends_on:
            is_relative = pattern and not Path(pattern).is_absolute()
            if not (matches := list(course.root.glob(pattern)) if is_relative else []):
                where = assignment.folder / "assignment.toml"
                raise GraderError(
                    f"{where}: `depends_on` has {pattern!r}, which matches no file in the course."
                )
            for match in matches:
                self._add_all(match, course.root)
        for root, path in visibility.provided_paths():  # a student may import any of it
            self._add_all(path, root)
        for module in course.preload:
            self._add_module(module)

    def _add_all(self, path: Path, root: Path) -> None:
        for file in _files_in(path):
            self._add(file, root)

    def _add(self, path: Path, root: Path) -> None:
        if path in self.files:
            return
        is_ours = root == self._assignment.folder
        name = Path(os.path.relpath(path, root))
        self.files[path] = f"{self._assignment.name}/{name.as_posix()}" if is_ours else name.as_posix()
        if path.suffix != ".py":
            return
        text = path.read_text(encoding="utf-8", errors="replace")
        package = name.parts[:-1]
        for module in _imports(text, package):
            self._add_module(module)
        for module in _DOTTED.findall(text):  # an entry point, or a name for someone else to import
            self._add_module(module)
        is_package = path.name == "__init__.py"
        by_name = _IMPORTS_BY_NAME.search(text)
        if by_name or (is_package and "__getattr__" in text):
            for string in _STRING.findall(text):
                if re.fullmatch(r"[\w.]+", string):
                    self._add_module(_absolute(string, package), whole=True)
        if by_name and package and (is_package or "__package__" in text):
            self._add_all(path.parent, root)
        if _READS_FILES.search(text):
            self._add_named_files(text, path.parent)

    def _add_module(self, module: str, whole: bool = False) -> None:
        """The module and each package on the way to it, with their data. `whole` adds all beneath it."""
        parts = [part for part in module.split(".") if part]
        if not parts or parts[0] == "grader" or (module in self._modules and not whole):
            return
        self._modules.add(module)
        top = parts[0]
        if top not in self._own:
            self.libraries.add(top)
        for root in [self._own[top]] if top in self._own else self._roots:
            path = root
            for part in parts:
                if (file := path / f"{part}.py").is_file():
                    self._add(file, root)
                if not (path := path / part).is_dir():
                    break
                if (file := path / "__init__.py") not in self.files and file.is_file():
                    self._add(file, root)
                if path not in self._opened and file.is_file():
                    self._opened.add(path)
                    for data in _package_data(path):
                        self._add(data, root)
            else:
                if whole and not self._holds_assignments(path):
                    for file in _files_in(path):
                        if file.suffix == ".py" or (path / "__init__.py").is_file():
                            self._add(file, root)

    def _add_named_files(self, text: str, folder: Path) -> None:
        """Data that a line names: "data/cases.csv", or the folder in f"data/{name}" or ROOT / "data"."""
        course = self._assignment.course
        for line in text.split("\n"):
            takes_folders = _READS_FILES.search(line) or _JOINS_PATH.search(line)
            names = [string.strip("/") for string in _STRING.findall(line) if string.strip("./ ")]
            for name, start in itertools.product(names, dict.fromkeys((folder, folder.parent, course.root))):
                found = Path(os.path.normpath(start / name))
                if not os.access(found, os.R_OK):
                    found = found.parent
                    if "/" not in name or not os.access(found, os.R_OK):
                        continue
                is_data = found.is_file() or (takes_folders and self._is_data_folder(found))
                is_ours = found.name in _SETTINGS or found.name.startswith(course.gradebook.name)
                if is_data and not is_ours and found.is_relative_to(course.root):
                    self._add_all(found, course.root)

    def _is_data_folder(self, path: Path) -> bool:
        is_package = (path / "__init__.py").is_file()
        return not (is_package or self._holds_assignments(path) or path.name.startswith("."))

    def _holds_assignments(self, path: Path) -> bool:
        course = self._assignment.course
        return path in (course.root, course.masters, course.root / "assignments", self._assignment.folder)


def _imports(text: str, package: tuple[str, ...]) -> Iterator[str]:
    """Every module that a statement may import, inside functions too."""
    for origin, names in _IMPORT.findall(text):
        origin = _absolute(origin, package)
        yield origin
        for name in re.findall(r"(?:^|[,(])[\s\\]*([\w.]+)", re.sub(r"#.*", "", names)):
            yield f"{origin}.{name}" if origin else name


def _absolute(module: str, package: tuple[str, ...]) -> str:
    name = module.lstrip(".")
    if not (level := len(module) - len(name)):
        return module
    return ".".join((*package[: max(0, len(package) - level + 1)], name)).strip(".")


def _is_clutter(name: str) -> bool:
    return name.startswith((".", "#")) or name.endswith("~") or name in ("__pycache__", "Thumbs.db")


def _files_in(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            if not _is_clutter(child.name):
                yield from _files_in(child)


def _package_data(package: Path) -> Iterator[Path]:
    for child in sorted(package.iterdir()):
        if not (_is_clutter(child.name) or child.suffix == ".py" or (child / "__init__.py").is_file()):
            yield from (file for file in _files_in(child) if file.suffix != ".py")


def _unmanaged_folders() -> list[Path]:
    """Where Python finds code that no version number describes, such as an editable install."""
    managed = [*site_folders(), Path(sysconfig.get_path("stdlib")).resolve()]
    folders = [Path(entry).resolve() for entry in sys.path[0 if sys.flags.safe_path else 1 :]]
    return [f for f in dict.fromkeys(folders) if f.is_dir() and not any(map(f.is_relative_to, managed))]
