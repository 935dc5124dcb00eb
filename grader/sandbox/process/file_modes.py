"""Confinement by file modes, for root in a throwaway container whose kernel may have no Landlock.

Student code runs there as a user who owns nothing, so it reaches what is open to all users and no more.
"""

import os
import shutil
import stat
from collections.abc import Collection
from pathlib import Path

from grader.course.visibility import Visibility

NOBODY = 65534
_KERNEL_FOLDERS = ("/proc", "/sys")


def close(path: Path | str) -> None:
    """Leave a file or folder to root alone."""
    os.chown(path, 0, 0)
    Path(path).chmod(stat.S_IMODE(Path(path).stat().st_mode) & 0o700)


def leave_open_only(folder: Path, name: str) -> None:
    """Others can then pass through `folder` to `name`, but neither list it nor reach the rest of it."""
    for path in folder.iterdir():
        if path.name != name and path.exists():
            close(path)
    folder.chmod(0o711)


def seal(root: Path, packages: Collection[str], archive: str) -> None:
    """Close whatever beneath `root` student code could write to, and every copy of the course.

    A copy is a folder with a course.toml, one of `packages` in any Python, or a file named `archive`.
    """
    folders = [str(root)]
    for folder in folders:
        is_site = folder.endswith("-packages")
        for entry in list(os.scandir(folder)):
            if entry.is_symlink() or entry.path in _KERNEL_FOLDERS:
                continue
            status = entry.stat()
            if stat.S_ISCHR(status.st_mode):  # /dev/null and its like keep nothing
                continue
            is_writable = status.st_mode & stat.S_IWOTH or NOBODY in (status.st_uid, status.st_gid)
            is_copy = entry.name == archive or (is_site and entry.name.removesuffix(".py") in packages)
            is_copy = is_copy or (entry.is_dir() and Path(entry.path, "course.toml").exists())
            # Root itself cannot write to a read-only mount, nor change its modes.
            if is_copy or (is_writable and os.access(entry.path, os.W_OK)):
                close(entry.path)
            elif entry.is_dir() and status.st_mode & stat.S_IXOTH:
                folders.append(entry.path)


def copy_provided(visibility: Visibility, folder: Path) -> None:
    """Copy the provided modules out of the closed course, into a folder that all can read."""
    folder.mkdir()
    for root, path in visibility.provided_paths():
        target = folder / path.relative_to(root)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copytree(path, target, dirs_exist_ok=True) if path.is_dir() else shutil.copy2(path, target)
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
