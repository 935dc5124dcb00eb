"""What ordinary code expects and a sandbox lacks: a user, semaphores, a screen and a list of fonts."""

import contextlib
import os
import sys
import threading
from pathlib import Path
from typing import Any

from grader.sandbox.guest.on_import import after_import

USER = "student"
_RECURSIVE_MUTEX = 0


def install(font_lists: dict[str, str]) -> None:
    _name_the_user()
    after_import("multiprocessing.synchronize", _keep_semaphores_in_process)
    after_import("multiprocessing.heap", _keep_shared_values_in_scratch)
    after_import("matplotlib.backends.registry", _draw_without_a_screen)
    sys.meta_path.insert(0, _FontSupplier(font_lists))


class _FontSupplier:
    """Finds no module. Just before Matplotlib reads its fonts, it writes them into the scratch folder."""

    def __init__(self, font_lists: dict[str, str]) -> None:
        self._font_lists = font_lists

    def find_spec(self, name: str, *context: object) -> None:
        if name != "matplotlib.font_manager":
            return
        with contextlib.suppress(OSError):  # Matplotlib then makes its own list
            (cache := Path(sys.modules["matplotlib"].get_cachedir())).mkdir(parents=True, exist_ok=True)
            for file, text in self._font_lists.items():
                (cache / file).write_text(text, encoding="utf-8")


class ThreadSemaphore:
    """`_multiprocessing.SemLock` for one process. The real one is a file in /dev/shm, which others share."""

    SEM_VALUE_MAX = 2**31 - 1
    name = handle = None

    def __init__(self, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> None:
        self.kind, self.maxvalue = kind, maxvalue
        self._value, self._held, self._holder = value, 0, 0
        self._changed = threading.Condition()

    def acquire(self, block: bool = True, timeout: float | None = None) -> bool:
        with self._changed:
            if self.kind != _RECURSIVE_MUTEX or not self._is_mine():
                if not self._changed.wait_for(self._get_value, timeout if block else 0):
                    return False
                self._value -= 1
            self._held, self._holder = self._held + 1, threading.get_ident()
            return True

    def release(self) -> None:
        with self._changed:
            if self.kind == _RECURSIVE_MUTEX and not self._is_mine():
                raise AssertionError("attempt to release recursive lock not owned by thread")
            if self._value >= self.maxvalue:
                raise ValueError("semaphore or lock released too many times")
            self._held -= 1
            if self.kind != _RECURSIVE_MUTEX or not self._held:
                self._value += 1
                self._changed.notify()

    __enter__ = acquire

    def __exit__(self, *error: object) -> None:
        self.release()

    def _count(self) -> int:
        return self._held

    def _get_value(self) -> int:
        return self._value

    def _is_zero(self) -> bool:
        return not self._value

    def _is_mine(self) -> bool:
        return self._held > 0 and self._holder == threading.get_ident()


def _keep_semaphores_in_process(synchronize: Any) -> None:
    synchronize._multiprocessing.SemLock = ThreadSemaphore


def _keep_shared_values_in_scratch(heap: Any) -> None:
    heap.Arena._dir_candidates = []


def _draw_without_a_screen(registry: Any) -> None:
    """Agg stands in for every backend but Matplotlib's own for files."""
    backends = registry.backend_registry
    load, for_files = (
        backends.load_backend_module,
        backends.list_builtin(registry.BackendFilter.NON_INTERACTIVE),
    )
    backends.is_valid_backend = lambda name: True
    backends.load_backend_module = lambda name: load(name if name.lower() in for_files else "agg")


def _name_the_user() -> None:
    """The list of users cannot be read, and there is no terminal to be logged in on."""
    os.environ.update(dict.fromkeys(("USER", "LOGNAME", "USERNAME"), USER))
    os.getlogin = lambda: USER
    if sys.platform != "win32":
        import pwd

        entry = pwd.struct_passwd((USER, "x", os.getuid(), os.getgid(), USER, os.environ["HOME"], "/bin/sh"))
        pwd.getpwuid = lambda uid: entry
