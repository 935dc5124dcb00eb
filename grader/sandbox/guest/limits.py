"""The kernel's resource limits, on Linux. Elsewhere the watchdog alone holds the limits."""

import sys
from pathlib import Path

NO_LIMIT = 2**31
MAX_OPEN_FILES = 256
MAX_THREADS = 200


def data_in_use() -> int:
    """The bytes that count towards the memory limit before any student code has run."""
    if sys.platform != "linux":
        return 0
    import resource

    return int(Path("/proc/self/statm").read_text(encoding="ascii").split()[5]) * resource.getpagesize()


def set_limits(final: bool = True, **limits: int) -> None:
    """Set limits by their RLIMIT_ names. A final one cannot be raised again."""
    if sys.platform != "linux":
        return
    import resource

    for name, wanted in limits.items():
        which = getattr(resource, f"RLIMIT_{name}")
        _, ceiling = resource.getrlimit(which)
        value = wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)
        resource.setrlimit(which, (value, value if final else ceiling))
