"""Recognising work that format 1 stored. It kept no upload, and a notebook's cells without magics."""

import re
from collections.abc import Sequence

from grader.submissions.model import Answer

# Format 1 has `pass` in place of such a line, and lacks most cells that begin with %%.
_IPYTHON = re.compile(r"(?:[\w, ]++=\s*+)?[%!?]|[\w.]++\?++$|(?:pip|conda|cd|ls) ")


def is_stored_form(stored: Sequence[Answer], typed: Sequence[Answer]) -> bool:
    """Whether format 1 would have stored the `typed` answers as `stored`."""
    return len(stored) == len(typed) and all(map(_is_same, stored, typed))


def _is_same(stored: Answer, typed: Answer) -> bool:
    if stored.name != typed.name or not typed.name.endswith(".ipynb"):
        return stored == typed
    kept = {source.name: _plain_lines(source.text) for source in stored.sources}
    cells = [source for source in typed.sources if source.name in kept or "%%" not in source.text]
    code = "\n".join(source.text for source in typed.sources).encode()
    written = {name for name, data in stored.files.items() if name.encode() in code and data in code}
    return kept == {cell.name: _plain_lines(cell.text) for cell in cells} and all(
        stored.files.get(name) == typed.files.get(name) for name in {*stored.files, *typed.files} - written
    )


def _plain_lines(code: str) -> list[str]:
    code = re.sub(r"\A(?:\s*+#.*+\n)*+\s*+%%.*", "", code)
    lines = (re.sub(r"%time\s+", "", line.strip()) for line in code.split("\n"))
    return [line for line in lines if line not in ("", "pass") and not _IPYTHON.match(line)]
