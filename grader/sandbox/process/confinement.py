"""Whether this machine can confine other people's code."""

import ctypes
import sys

from grader.errors import GraderError
from grader.sandbox.process.launch import can_fork

_NO_SECCOMP = "libseccomp is not installed"
_STEPS = {
    "win32": (
        "In PowerShell, as administrator: wsl --install -d Ubuntu-24.04",
        "Restart if it asks, and open Ubuntu from the Start menu. Your drive C: is /mnt/c there.",
        "Copy the course and the download into your Ubuntu home folder, with cp -r.",
    ),
    "darwin": (
        "Install Multipass: brew install --cask multipass",
        "multipass launch 24.04 --name grading --cpus 4 --memory 4G --disk 20G",
        "multipass transfer --recursive COURSE DOWNLOAD grading:.",
        "multipass shell grading",
    ),
    "linux": ("Copy the course and the download to a machine, virtual or not, that runs Ubuntu 24.04.",),
}
_IN_UBUNTU = (
    "sudo apt update && sudo apt install -y python3-venv libseccomp2",
    "python3 -m venv ~/grading && source ~/grading/bin/activate",
    "Install the grader as you did here, with pip, and the libraries that the course requires.",
    "Run this command again, inside the course. The grades are then in that copy's gradebook.sqlite.",
)


def obstacle() -> str | None:
    """Why it cannot, if so."""
    if not can_fork():
        return "confinement needs Linux"
    if not has_landlock():
        return "this kernel has no Landlock, or it is switched off"
    try:
        ctypes.CDLL("libseccomp.so.2")
    except OSError:
        return _NO_SECCOMP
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
        steps = [*_STEPS.get(sys.platform, _STEPS["linux"]), *_IN_UBUNTU]
        if reason == _NO_SECCOMP:
            steps = ["Install it. On Debian and Ubuntu: sudo apt install libseccomp2"]
        raise GraderError(
            f"Other people's code cannot be confined here: {reason}. To grade it safely:\n"
            + "".join(f"  {number}. {step}\n" for number, step in enumerate(steps, 1))
            + "Or pass --unconfined, and let the code read and change all that you can, hidden tests too."
        )
