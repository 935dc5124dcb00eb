"""The one folder that student code may write in."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

MAX_ENTRIES = 2000


class Scratch:
    def __init__(self, path: Path, limit: int) -> None:
        self.path = path
        self._limit = limit
        self._staged = self._staged_files = 0
        self._owner: int | None = None
        path.mkdir()

    def give_to(self, user: int) -> None:
        """The folder, and whatever is staged in it from now on."""
        self._owner = user
        os.chown(self.path, user, user)

    def stage(self, files: dict[str, bytes]) -> None:
        self._staged, self._staged_files = sum(map(len, files.values())), len(files)
        for name, data in files.items():
            target = self.path / name
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(data)
            if self._owner is not None:
                for part in (Path(name), *Path(name).parents):
                    os.chown(self.path / part, self._owner, self._owner)

    def is_overfull(self, elsewhere: int = 0) -> bool:
        """Whether it holds too many files or bytes. What cannot be measured counts as too much."""
        entries, size = 0, elsewhere
        folders = [str(self.path)]
        for folder in folders:
            try:
                with os.scandir(folder) as listing:
                    for entry in listing:
                        entries += 1
                        if entries > MAX_ENTRIES + self._staged_files:
                            return True
                        if entry.is_dir(follow_symlinks=False):
                            folders.append(entry.path)
                        else:
                            size += entry.stat(follow_symlinks=False).st_size
            except (FileNotFoundError, NotADirectoryError):
                continue  # the running code removed it
            except OSError:
                return True
        return size > self._limit + self._staged

    def empty(self) -> None:
        """Call this only when the student's process is gone."""
        for entry in os.scandir(self.path):
            try:
                shutil.rmtree(entry) if entry.is_dir(follow_symlinks=False) else os.unlink(entry)  # noqa: PTH108
            except (OSError, RecursionError):
                if sys.platform == "win32":
                    raise
                # Folders without permissions, or nested beyond the stack, are too much for shutil.
                subprocess.run(["chmod", "-R", "u+rwx", entry.path], check=False)
                subprocess.run(["rm", "-rf", entry.path], check=True)
