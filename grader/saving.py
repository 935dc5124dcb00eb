"""Saving a file whole or not at all, so that a full disk or a kill leaves the earlier one as it was."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from pathlib import Path

_STREAMS = (Path("/dev"), Path("/dev/fd"))
"""/dev/stdout looks like a file while the output is redirected to one."""


def save(path: Path, content: bytes) -> None:
    with draft_of(path) as draft:
        draft.write_bytes(content)


@contextlib.contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` once the block has ended well."""
    if path.parent in _STREAMS or (path.exists() and not path.is_file()):  # these must not be replaced
        yield path
        return
    target = path.resolve()  # a link stays a link
    draft = target.with_name(f".unfinished-{os.urandom(6).hex()}")
    mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
    try:
        if mode is not None and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        draft.touch(0o666 if mode is None else 0o600, exist_ok=False)
        yield draft
        if mode is not None:
            with draft.open("r+b") as file:  # a network disk may say only now that it is full
                os.fsync(file.fileno())
            draft.chmod(mode)
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        draft.unlink(missing_ok=True)
