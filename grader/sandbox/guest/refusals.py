"""What graded code may not do, refused in words that name the call.

This protects nothing, as student code can switch it off: the kernel holds confined code. It makes a student's
own `grade` agree with a batch, on any system, and says more than the kernel's "Permission denied".
"""

# ruff: noqa: PTH100, PTH110, PTH112, PTH120 (this runs on every `open`, and pathlib is several times slower)

import contextlib
import errno
import functools
import importlib
import os
import sys
from collections.abc import Callable, Iterable
from os.path import abspath, dirname, exists, isdir, normcase, realpath
from traceback import walk_stack
from typing import Any, NoReturn

from grader.sandbox.guest.wire import Settings

CHECKS: dict[str, Callable[..., None]] = {}
"""By audit event, a function of its name and its arguments that raises if the call is refused."""

_PROCESSES = """
    os.fork os.forkpty os.system os.exec os.spawn os.posix_spawn os.startfile subprocess.Popen
    _winapi.CreateProcess _posixsubprocess.fork_exec
"""
_NETWORK = """
    socket.__new__ socket.connect socket.sendto socket.getaddrinfo socket.gethostbyname socket.gethostbyaddr
    socket.getnameinfo
"""
_UNAUDITED = """
    os.mkfifo os.mknod os.memfd_create os.openpty os.chroot os.setsid os.getsid os.setpgid os.getpgid
    os.setpgrp os.nice os.getpriority os.setpriority os.sched_setaffinity os.setuid os.setgid
"""
_SYSTEM = f"os.link os.symlink os.chown os.killpg os.getxattr os.setxattr os.removexattr {_UNAUDITED}"
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_READS = "can read only installed libraries, and the files that are handed in or given"
_WRITES = "can write only in its working folder, which is also where `tempfile` writes"
_SIGKILL, _RLIMIT_CPU, _ACCESS_COPY = 9, 0, 3


def prepare(settings: Settings) -> None:
    """Do in the parent all that takes time. Nothing is refused before `enforce`."""
    for event in (*_UNAUDITED.split(), "_posixsubprocess.fork_exec"):
        _give_audit_event(event)
    CHECKS.update(dict.fromkeys(_PROCESSES.split(), _start_process))
    CHECKS.update(dict.fromkeys(_NETWORK.split(), _use_network))
    CHECKS.update({"os.kill": _signal, "resource.setrlimit": _set_limit})
    if settings.readable is not None:
        CHECKS.update(dict.fromkeys(_SYSTEM.split(), _use_system))
        CHECKS.update(dict.fromkeys(("fcntl.fcntl", "fcntl.ioctl"), _control))
        CHECKS.update({"os.kill": _signal_only_itself, "os.truncate": _truncate, "mmap.__new__": _map_memory})
        CHECKS.update(
            _Files(settings.readable + settings.links, settings.listable, settings.scratch).checks()
        )


def enforce() -> None:
    def audit(event: str, arguments: tuple[object, ...]) -> None:
        if event in CHECKS:
            CHECKS[event](event, *arguments)

    sys.addaudithook(audit)


def harmless_commands() -> dict[str, list[int]]:
    """Of `fcntl` and `ioctl`. F_SETOWN and FIOSETOWN would have the kernel signal another process."""
    import fcntl
    import termios

    descriptors = "DUPFD DUPFD_CLOEXEC GETFD SETFD GETFL SETFL GETLK SETLK SETLKW"
    devices = "TCGETS FIOCLEX FIONCLEX FIONBIO FIONREAD"
    return {
        "fcntl": [getattr(fcntl, f"F_{name}") for name in descriptors.split()],
        "ioctl": [getattr(termios, name) for name in devices.split() if hasattr(termios, name)],
    }


class _Files:
    def __init__(self, readable: list[str], listable: list[str], scratch: str) -> None:
        self._scratch = _prefixes([scratch])
        self._writable = self._scratch + _prefixes([abspath(os.devnull)])
        self._readable = _prefixes(readable)
        self._listable = self._readable + _prefixes(listable)

    def checks(self) -> dict[str, Callable[..., None]]:
        """A call's `dir_fd` comes last. Such a folder was checked when it was opened."""
        return {
            "open": self._open,
            "os.mkdir": self._make_folder,
            "os.rename": self._rename,
            "sqlite3.connect": self._write,
            **dict.fromkeys(("os.listdir", "os.scandir"), self._list),
            **dict.fromkeys(("os.remove", "os.rmdir"), self._change_entry),
            **dict.fromkeys(("os.chmod", "os.utime"), self._write),
        }

    def _open(self, call: str, path: Any, mode: object, flags: int) -> None:
        if flags & _WRITING:
            self._write(call, path)
        else:
            self._read(call, path, self._listable if isdir(path) else self._readable)

    def _list(self, call: str, path: Any) -> None:
        self._read(call, path or ".", self._listable)

    def _make_folder(self, call: str, path: Any, mode: int, folder: int) -> None:
        if not exists(path):  # otherwise the call fails with the FileExistsError that callers expect
            self._change_entry(call, path, folder)

    def _rename(self, call: str, source: Any, target: Any, source_folder: int, target_folder: int) -> None:
        self._change_entry(call, source, source_folder)
        self._change_entry(call, target, target_folder)

    def _read(self, call: str, path: Any, allowed: tuple[str, ...]) -> None:
        if isinstance(path, int) or _is_under(abspath(name := os.fsdecode(path)), allowed):
            return
        if not _is_under(real := realpath(name), self._writable + allowed):
            _refuse(f"{call}({name!r})", _READS, is_missing=not exists(real))

    def _write(self, call: str, path: Any, *details: object) -> None:
        if isinstance(path, int):
            return
        if not _is_under(real := realpath(name := os.fsdecode(path)), self._writable):
            _refuse(f"{call}({name!r})", _WRITES, is_missing=not exists(dirname(real)))

    def _change_entry(self, call: str, path: Any, folder: int) -> None:
        """This changes the folder that holds `path`, and never the target of a link."""
        name = os.fsdecode(path)
        if folder == -1 and not _is_under(parent := realpath(dirname(abspath(name))), self._scratch):
            _refuse(f"{call}({name!r})", _WRITES, is_missing=not exists(parent))


def _prefixes(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(normcase(path).rstrip(os.sep) + os.sep for path in paths)


def _is_under(path: str, prefixes: tuple[str, ...]) -> bool:
    return (normcase(path) + os.sep).startswith(prefixes)


def _start_process(call: str, *arguments: object) -> None:
    _refuse(f"{call}()", "cannot start processes; threads are allowed")


def _use_network(call: str, *arguments: object) -> None:
    # asyncio needs a pair of sockets, which Windows connects over loopback.
    if not any(frame.f_code.co_name.endswith("socketpair") for frame, _ in walk_stack(sys._getframe())):
        _refuse(f"{call.replace('__new__', 'socket')}()", "cannot use the network")


def _use_system(call: str, *arguments: object) -> None:
    _refuse(f"{call}()", "cannot make this system call")


def _control(call: str, descriptor: int, command: int, argument: object) -> None:
    if command not in harmless_commands()[call.removeprefix("fcntl.")]:
        _use_system(call)


def _signal(call: str, pid: int, number: int) -> None:
    if (pid, number) == (os.getpid(), _SIGKILL):
        _refuse(f"{call}()", "cannot send itself SIGKILL")


def _signal_only_itself(call: str, pid: int, number: int) -> None:
    if pid != os.getpid():
        _refuse(f"{call}()", "cannot signal other processes")
    _signal(call, pid, number)


def _set_limit(call: str, which: int, limits: object) -> None:
    if which == _RLIMIT_CPU:
        _refuse(f"{call}()", "cannot change its limit on processor time")


def _truncate(call: str, path: object, length: int) -> None:
    if not isinstance(path, int):
        _refuse(f"{call}()", "can truncate only a file that it has opened")


def _map_memory(call: str, descriptor: int, length: int, access: int, offset: int) -> None:
    if descriptor == -1 and access != _ACCESS_COPY:
        _refuse("mmap.mmap(-1, ...)", "cannot share memory; pass access=mmap.ACCESS_COPY")


def _refuse(call: str, reason: str, is_missing: bool = False) -> NoReturn:
    """Libraries look for optional files, and go on if the error is the one that the kernel would give."""
    kind, number = (FileNotFoundError, errno.ENOENT) if is_missing else (PermissionError, errno.EACCES)
    error = kind(f"{call} is not allowed: graded code {reason}")
    error.errno = number
    raise error


def _give_audit_event(event: str) -> None:
    home, _, name = event.partition(".")
    with contextlib.suppress(ImportError, AttributeError):  # this system has no such call
        original = getattr(module := importlib.import_module(home), name)

        @functools.wraps(original)
        def audited(*args: object, **kwargs: object) -> object:
            sys.audit(event)
            return original(*args, **kwargs)

        setattr(module, name, audited)
