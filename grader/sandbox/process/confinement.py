"""Whether this machine can confine other people's code."""

import ctypes

from grader.errors import GraderError
from grader.sandbox.process.launch import can_fork


def obstacle() -> str | None:
    """Why it cannot, if so."""
    if not can_fork():
        return "confinement needs Linux"
    if not has_landlock():
        return "this kernel has no Landlock, or it is switched off"
    try:
        ctypes.CDLL("libseccomp.so.2")
    except OSError:
        return "libseccomp is not installed"
    return None


def has_landlock() -> bool:
    from py_landlock import LandlockError, get_abi_version

    try:
        get_abi_version()
    except (LandlockError, OSError):
        return False
    return True


def require_confinement() -> None:
    if reason := obstacle():
        raise GraderError(
            f"Other people's code cannot be confined here: {reason}. Either\n"
            "  - grade on Linux 5.13 or later with libseccomp (a virtual machine or WSL 2 will do), or\n"
            "  - pass --unconfined, and let the code read and change whatever you can, hidden tests included."
        )
