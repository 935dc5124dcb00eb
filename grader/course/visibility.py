"""What students get and what is withheld: the one allow-list behind confinement and handouts."""

import functools
import importlib.machinery
import importlib.util
import mimetypes
import os
import sys
import sysconfig
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from grader.course.config import Course
from grader.errors import GraderError

GRADER = Path(__file__).resolve().parents[1]

# Shared libraries, fonts, time zones, the number of processors, and the few devices that honest code reads.
_SYSTEM = (
    "/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache", "/etc/localtime",
    "/usr/share/fonts", "/usr/local/share/fonts", "/usr/share/zoneinfo", "/etc/os-release",
    "/dev/urandom", "/dev/random", "/dev/zero", "/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu",
    "/sys/fs/cgroup/cpu.max", "/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "/sys/fs/cgroup/cpu/cpu.cfs_period_us",
    "/System/Library", "/Library/Fonts", os.environ.get("SYSTEMROOT", "/lib"),
    *mimetypes.knownfiles, *filter(None, (sysconfig.get_config_var("TZPATH") or "").split(os.pathsep)),
)  # fmt: skip


class Visibility:
    def __init__(self, course: Course) -> None:
        self.course = course
        self.roots = {top: _locate(top, course) for top in {name.split(".")[0] for name in course.provided}}
        """For each package that is provided, wholly or in part, the folder that holds it."""
        self.offered: dict[str, bool] = {}
        """The answers that `offers` has given."""

    def is_provided(self, module: str) -> bool:
        return any(f"{module}.".startswith(f"{name}.") for name in self.course.provided)

    def offers(self, module: str) -> bool:
        """Whether student code can import this module, which is loaded here."""
        if module not in self.offered:
            self.offered[module] = self._offers(module)
        return self.offered[module]

    def provided_paths(self) -> Iterator[tuple[Path, Path]]:
        """Each provided file or folder, and each `__init__.py` on the way to it, as (root, path)."""
        for name in self.course.provided:
            parts = name.split(".")
            root = self.roots[parts[0]]
            if self.course.is_archived(root / parts[0]):
                raise GraderError(f"{self.course.root / 'course.toml'}: `provided` names the earlier terms.")
            for depth in range(1, len(parts)):
                if (package := root.joinpath(*parts[:depth], "__init__.py")).is_file():
                    yield root, package
            path = root.joinpath(*parts)
            if not path.is_dir() and not (path := path.with_suffix(".py")).is_file():
                raise GraderError(f"{self.course.root / 'course.toml'}: `provided` has no module {name!r}.")
            yield root, path

    def import_path(self) -> list[str]:
        """The student's `sys.path`: the standard library and what is installed."""
        return [entry for entry in sys.path if entry and not self._is_private(Path(entry).resolve())]

    def readable(self, also_withheld: Iterable[Path] = ()) -> list[Path]:
        """Every file and folder that confined code may read."""
        sites = site_folders()
        standard = {Path(sysconfig.get_path(key)).resolve() for key in ("stdlib", "platstdlib")}
        system = {Path(path).resolve() for path in (*_SYSTEM, f"{sys.base_prefix}/lib")}
        # Any other Python on the machine may have the course installed too.
        foreign = {path for folder in system if folder.is_dir() for path in folder.glob("python*/")}
        foreign |= {folder / "site-packages" for folder in standard}
        withheld = {
            self.course.root,
            GRADER,
            *(folder / name for folder in {*sites, *self.roots.values()} for name in ("grader", *self.roots)),
            *also_withheld,
        }
        withheld = {path.resolve() for path in withheld | foreign}
        editable = [
            package.parent
            for entry in map(Path, self.import_path())
            if not any(entry.resolve().is_relative_to(folder) for folder in sites | standard)
            for package in entry.glob("*/__init__.py")
            if package.parent.name not in ("grader", *self.roots)
        ]
        allowed = [path for folder in {*system, *editable} for path in _without(folder.resolve(), withheld)]
        allowed += [path for folder in sites | standard for path in _without(folder, withheld - {folder})]
        return allowed + [path for _, path in self.provided_paths()]

    def _is_private(self, path: Path) -> bool:
        if any(path.is_relative_to(folder) for folder in site_folders()):
            return False
        checkout = GRADER.parent not in site_folders() and path.is_relative_to(GRADER.parent)
        in_python = path.is_relative_to(Path(sys.base_prefix, "lib").resolve())
        return (checkout or path.is_relative_to(self.course.root)) and not in_python

    def _offers(self, module: str) -> bool:
        top = module.split(".")[0]
        if top in self.roots:
            return self.is_provided(module)
        if top in ("grader", "__main__") or module not in sys.modules:
            return False
        file = getattr(sys.modules[module], "__file__", None)
        return file is None or not self._is_private(Path(file).resolve())


@functools.cache
def site_folders() -> frozenset[Path]:
    """Where libraries are installed. A cluster's `module load` puts such folders on PYTHONPATH."""
    folders = (path for path in map(Path, sys.path) if path.name in ("site-packages", "dist-packages"))
    return frozenset(folder.resolve() for folder in folders if folder.is_dir())


def _locate(top: str, course: Course) -> Path:
    spec = importlib.machinery.PathFinder.find_spec(top, [str(course.root), *sys.path])
    spec = spec or importlib.util.find_spec(top)
    if spec is None:
        raise GraderError(f"{course.root / 'course.toml'}: `provided` names {top!r}, which cannot be found.")
    locations = list(spec.submodule_search_locations or [str(spec.origin)])
    return Path(locations[0]).parent.resolve()


def _without(path: Path, withheld: Collection[Path]) -> Iterator[Path]:
    """Paths that together cover `path`, less what is withheld beneath it. Landlock has no deny rule."""
    if path in withheld or not os.access(path, os.R_OK):
        return
    inside = os.path.normcase(os.path.join(path, ""))  # noqa: PTH118 (`is_relative_to` is too slow for this)
    beneath = {secret for secret in withheld if os.path.normcase(secret).startswith(inside)}
    if not beneath:
        yield path
        return
    for entry in os.scandir(path):
        # A link's target is readable on its own merits, or not at all.
        if not entry.is_symlink() and entry.name != "__pycache__":
            yield from _without(Path(entry.path), beneath)
