"""A PDF's pages as pictures. A PDF can hold scripts, so a marker's browser never opens one."""

import subprocess
import sys
import tempfile
import threading

from grader.errors import GraderError

MAX_PAGES = 100
_SECONDS = 30
_at_once = threading.Semaphore(2)


def page_count(pdf: bytes) -> int:
    return int(_read(pdf, 0))


def page_picture(pdf: bytes, number: int) -> bytes:
    """As a PNG file. The first page has the number 1."""
    return _read(pdf, number)


def _read(pdf: bytes, number: int) -> bytes:
    try:
        with _at_once, tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, "-P", "-m", "grader.marking.pdf_process", str(number), scratch]
            return subprocess.run(
                command, input=pdf, capture_output=True, timeout=_SECONDS, check=True
            ).stdout
    except subprocess.SubprocessError:
        raise GraderError("This PDF cannot be shown: it is damaged, or has a password.") from None
