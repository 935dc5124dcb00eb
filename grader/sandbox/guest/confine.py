"""Confinement on Linux: Landlock says which files, seccomp says which system calls."""

import contextlib
import ctypes
import errno
import mmap
import os
import resource
import signal
import socket
import struct
from collections.abc import Iterator
from pathlib import Path

import pyseccomp as seccomp
from py_landlock import AccessFs, Landlock

from grader.sandbox.guest.refusals import harmless_commands

_libc = ctypes.CDLL(None, use_errno=True)
_PR_SET_DUMPABLE, _PR_SET_NAME, _PR_GET_NAME, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS = 4, 15, 16, 22, 38
_SECCOMP_MODE_FILTER = 2
_CLONE_THREAD = 0x10000
_CAPABILITY_VERSION_3, _CAP_DAC_READ_SEARCH = 0x20080522, 2
_OWN_PID = 0x7EADBEEF  # stands in for the process's own id until the fork

# Whatever is not listed fails with EPERM, system calls of future kernels included. There are no links, since
# a test may open what it finds in `tmp_path`.
_ALLOWED = """
    read write readv writev pread64 pwrite64 preadv pwritev sendfile lseek close close_range dup dup2 dup3
    stat fstat lstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat
    getdents getdents64 getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2
    ftruncate fsync fdatasync fadvise64 umask
    brk munmap mremap mprotect madvise msync mincore mbind get_mempolicy membarrier
    futex set_robust_list set_tid_address rseq arch_prctl sched_yield sched_getaffinity getcpu
    sched_getparam sched_getscheduler sched_get_priority_max sched_get_priority_min
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack
    restart_syscall alarm setitimer getitimer pause nanosleep clock_nanosleep clock_gettime clock_getres
    gettimeofday time times getrusage getrlimit sysinfo uname getrandom
    getpid getppid gettid getuid geteuid getgid getegid getgroups getresuid getresgid getpgrp
    pipe pipe2 poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2
    sendto recvfrom getsockname getpeername getsockopt shutdown exit exit_group
"""
# Landlock does not guard these. They report success and do nothing, so that shutil.copy still works.
_IGNORED = "chmod fchmod fchmodat fchmodat2 utime utimes utimensat futimesat flock"
# Libraries fall back on an older call, whose arguments a filter can read.
_UNKNOWN = "clone3 openat2"
_UNSUPPORTED = "listxattr llistxattr flistxattr"


def restrict_files(readable: list[str], listable: list[str], scratch: str) -> None:
    """Confine this process, and so every fork of it, to reading `readable` and writing in `scratch`."""
    rules = Landlock(strict=False)
    for path in filter(os.path.exists, readable):  # file modes may hide some already
        rules.add_path_rule(path, access=AccessFs.READ_FILE | AccessFs.READ_DIR * Path(path).is_dir())
    rules.add_path_rule(*listable, access=AccessFs.READ_DIR)
    rules.add_path_rule(os.devnull, access=AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE)
    rules.allow_read_write(scratch).add_path_rule(scratch, access=AccessFs.REFER)
    rules.apply()


def become(user: int, libraries: list[str]) -> None:
    """Give up root for good. A library that is then out of reach would cost honest code its points."""
    present = list(filter(os.path.exists, libraries))
    with contextlib.suppress(OSError):  # if memory runs out, the kernel ends student code, not the grader
        Path("/proc/self/oom_score_adj").write_bytes(b"1000")
    os.setgroups([])
    os.setgid(user)
    os.setuid(user)
    _check(_libc.prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0))  # or a fork could open its parent's memory
    if closed := [path for path in present if not os.access(path, os.R_OK)]:
        raise SystemExit(f"Student code runs as user {user}, who cannot read {closed[0]}.")


def drop_privileges() -> None:
    """Root keeps only its right to read other users' files, since Python may be installed among them."""
    kept = (os.geteuid() == 0) << _CAP_DAC_READ_SEARCH
    header = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITY_VERSION_3, 0))
    if _libc.capset(header, struct.pack("6I", kept, kept, 0, 0, 0, 0)):
        _check(_libc.capset(header, bytes(24)))  # root in a container may lack even that one
    _check(_libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))


class SystemCallFilter:
    """Compiled once in the parent and loaded in each fork, where compiling would double the cost."""

    def __init__(self) -> None:
        rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
        for names, action in (
            (_ALLOWED, seccomp.ALLOW),
            (_IGNORED, seccomp.ERRNO(0)),
            (_UNKNOWN, seccomp.ERRNO(errno.ENOSYS)),
            (_UNSUPPORTED, seccomp.ERRNO(errno.ENOTSUP)),
        ):
            for name in names.split():
                _add(rules, action, name)
        for name, position, mask, value in _conditions():
            _add(rules, seccomp.ALLOW, name, seccomp.Arg(position, seccomp.MASKED_EQ, mask, value))
        for name, *conditions in _short_of_sigkill():
            _add(rules, seccomp.ALLOW, name, *conditions)
        # conda-forge's Python has no os.memfd_create.
        _check((descriptor := _libc.memfd_create(b"filter", 0)) < 0)
        with os.fdopen(descriptor, "w+b") as file:
            rules.export_bpf(file)
            file.seek(0)
            self._program = file.read()

    def load(self) -> None:
        program = self._program.replace(struct.pack("I", _OWN_PID), struct.pack("I", os.getpid()))
        instructions = ctypes.create_string_buffer(program, len(program))
        description = struct.pack("HP", len(program) // 8, ctypes.addressof(instructions))
        _check(_libc.prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, description, 0, 0))


def _conditions() -> list[tuple[str, int, int, int]]:
    """(call, argument, mask, value): the call is allowed if argument & mask == value for one of its rows."""
    whole = 0xFFFFFFFF
    return [
        ("clone", 0, _CLONE_THREAD, _CLONE_THREAD),  # threads, not processes
        *(("prctl", 0, whole, option) for option in (_PR_SET_NAME, _PR_GET_NAME)),
        *(
            (name, 1, whole, command)
            for name, commands in harmless_commands().items()
            for command in commands
        ),
        ("socketpair", 1, 0xF, socket.SOCK_STREAM),  # for asyncio; a datagram socket could address others
        # Shared anonymous memory escapes the memory limit.
        *(("mmap", 3, flag, 0) for flag in (mmap.MAP_SHARED, mmap.MAP_ANONYMOUS)),
        # Before Linux 6.2, Landlock lets O_TRUNC empty a file that is opened for reading.
        *(
            (name, position, mask, value)
            for name, position in (("open", 1), ("openat", 2))
            for mask, value in ((os.O_TRUNC, 0), (os.O_ACCMODE, os.O_WRONLY), (os.O_ACCMODE, os.O_RDWR))
        ),
    ]


def _short_of_sigkill() -> Iterator[tuple[str, seccomp.Arg, seccomp.Arg]]:
    """A process may signal and limit itself, but never to SIGKILL, which so proves the machine at fault.

    The kernel ignores the upper half of these arguments, so each row asks for one low bit that differs.
    """
    itself, own_limits = (seccomp.Arg(0, seccomp.MASKED_EQ, 0xFFFFFFFF, pid) for pid in (_OWN_PID, 0))
    yield "prlimit64", own_limits, seccomp.Arg(2, seccomp.EQ, 0)  # only reads a limit
    for bit in (1, 2, 4, 8, 16, 32):
        yield "kill", itself, seccomp.Arg(1, seccomp.MASKED_EQ, bit, ~signal.SIGKILL & bit)
        yield "tgkill", itself, seccomp.Arg(2, seccomp.MASKED_EQ, bit, ~signal.SIGKILL & bit)
        yield "prlimit64", own_limits, seccomp.Arg(1, seccomp.MASKED_EQ, bit, ~resource.RLIMIT_CPU & bit)


def _add(rules: seccomp.SyscallFilter, action: int, name: str, *conditions: seccomp.Arg) -> None:
    # A call that this architecture or this libseccomp does not know stays refused.
    if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:
        rules.add_rule(action, name, *conditions)


def _check(status: int) -> None:
    if status:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
