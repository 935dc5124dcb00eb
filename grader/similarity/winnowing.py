"""Fingerprints of code that outlast new names, comments, layout and a new order of the functions.

The method is winnowing (Schleimer, Wilkerson and Aiken, 2003): hash every run of K tokens, and keep the
least hash in each window of runs. Within a run, a variable stands for the distance back to its last use
(Baker's parameterised matching), so `a + a` matches `b + b` but not `a + b`.
"""

import builtins
import functools
import keyword
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from grader.similarity.lexing import TOKEN, lines_of
from grader.submissions.model import Source

K = 12
WINDOW = 4
Hashes = NDArray[np.uint64]
Token = int | str
"""A variable's name, or a code for anything that cannot be renamed."""

_FIXED = frozenset([*keyword.kwlist, *(name for name in dir(builtins) if not name.startswith("_"))])
_DEF, _CLASS, _IMPORT, _FROM, _TEXT = (zlib.crc32(w) for w in (b"def", b"class", b"import", b"from", b'"'))
_CALL, _GROUP, _CLOSE = (zlib.crc32(w) for w in (b"(", b"group", b")"))
_NOTEBOOK_LINES = 'check("question")\ncheck()'
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class LogicalLine(NamedTuple):
    lines: range
    tokens: tuple[Token, ...]
    is_indented: bool

    @property
    def defines(self) -> Token | None:
        return self.tokens[1] if self.tokens[0] in (_DEF, _CLASS) and self.tokens[1:] else None


class Block(NamedTuple):
    """A function, as a rule. No run of tokens reaches from one into the next."""

    source: Source
    first_line: int
    name: Token | None
    statements: list[LogicalLine]
    """Those that are the student's own."""

    @property
    def lines(self) -> range:
        return range(self.first_line, self.statements[-1].lines.stop)


class TokenRuns(NamedTuple):
    """All the runs of K tokens in one student's own code, in order."""

    hashes: Hashes
    starts: NDArray[np.intp]
    """Counted in tokens, through all the blocks."""
    blocks: NDArray[np.intp]
    """The place of the block that each is in."""


class Stub:
    """What students were given, and so is nobody's own."""

    def __init__(self, text: str) -> None:
        given = list(_logical_lines(f"{text}\n{_NOTEBOOK_LINES}"))
        self._logical_lines = {statement.tokens for statement in given}
        self._names = {statement.defines for statement in given} - {None}
        self._hashes = _runs([Block(Source("", text), 1, None, given)]).hashes

    def blocks(self, sources: Iterable[Source]) -> list[Block]:
        blocks: list[Block] = []
        for source in sources:
            is_open = False
            for statement in _logical_lines(source.text):
                is_given = statement.tokens in self._logical_lines or statement.defines in self._names
                if not is_open or not statement.is_indented or (is_given and statement.defines):
                    # A script's own statements at the top level stay together.
                    if not is_open or is_given or statement.defines or blocks[-1].name:
                        blocks.append(Block(source, statement.lines.start, statement.defines, []))
                    is_open = True
                if not is_given:
                    blocks[-1].statements.append(statement)
        return [block for block in blocks if block.statements]

    def runs(self, blocks: list[Block]) -> TokenRuns:
        """A given line in which something was renamed is still left out."""
        runs = _runs(blocks)
        own = ~np.isin(runs.hashes, self._hashes)
        return TokenRuns(runs.hashes[own], runs.starts[own], runs.blocks[own])


def winnow(hashes: Hashes) -> Hashes:
    """Two texts with K + WINDOW - 1 tokens in a row in common have one of these in common."""
    if len(hashes) < WINDOW:
        return np.unique(hashes)
    return np.unique(sliding_window_view(hashes, WINDOW).min(axis=1))


def _runs(blocks: list[Block]) -> TokenRuns:
    codes: list[int] = []
    owners: list[int] = []
    for index, block in enumerate(blocks):
        last_use: dict[str, int] = {}
        for statement in block.statements:
            for token in statement.tokens:
                if isinstance(token, str):
                    position = len(codes)
                    codes.append(last_use.get(token, position) - position)
                    last_use[token] = position
                else:
                    codes.append(token)
        owners += [index] * (len(codes) - len(owners))
    count = max(len(codes) - K + 1, 0)
    code, owner = np.array(codes, dtype=np.int64), np.array(owners, dtype=np.intp)
    hashes = np.zeros(count, dtype=np.uint64)
    for offset in range(K):
        column = code[offset : offset + count]
        hashes = (hashes + np.where(column < -offset, 0, column).astype(np.uint64)) * _MIXER
        hashes ^= hashes >> np.uint64(29)
    starts = np.flatnonzero(owner[:count] == owner[K - 1 :])
    return TokenRuns(hashes[starts], starts, owner[starts])


def _logical_lines(text: str) -> Iterator[LogicalLine]:
    """Without comments, docstrings and imports."""
    tokens: list[Token] = []
    first = last = depth = 0
    is_indented = False
    for number, line in (*lines_of(text), (0, "def")):
        more, opened = _tokens(line)
        if not more:
            continue
        if depth <= 0 or more[0] in (_DEF, _CLASS):  # a definition ends a bracket that was left open
            if (kept := _ungrouped(tokens)) and kept[0] not in (_IMPORT, _FROM) and kept != (_TEXT,):
                yield LogicalLine(range(first, last + 1), kept, is_indented)
            tokens, first, depth, is_indented = [], number, 0, line[0].isspace()
        tokens += more
        depth += opened
        last = number + line.count("\n")


def _ungrouped(tokens: list[Token]) -> tuple[Token, ...]:
    """Without the brackets that only group, which a formatter adds and removes."""
    if _GROUP not in tokens:
        return tuple(tokens)
    kept, unclosed = [], []
    for token in tokens:
        if token in (_CALL, _GROUP):
            unclosed.append(token)
        if (unclosed.pop() if token == _CLOSE and unclosed else token) != _GROUP:
            kept.append(token)
    return tuple(kept)


@functools.lru_cache(maxsize=2**14)
def _tokens(line: str) -> tuple[tuple[Token, ...], int]:
    """The tokens, and how many more brackets they open than close. Formatters add commas, so none count."""
    tokens: list[Token] = []
    opened, previous, owner, can_be_called = 0, "", "", False
    for comment, string, number, name, sign in TOKEN.findall(line):
        is_group = sign == "(" and not can_be_called
        can_be_called = sign in (")", "]") or (bool(name) and not keyword.iskeyword(name))
        if comment or sign in (",", ";", "\\"):
            continue
        text = (
            '"' if string else name or sign or (number.rstrip("0").rstrip(".") if "." in number else number)
        )
        is_variable = name and name not in _FIXED and (previous != "." or owner == "self")
        tokens.append(
            name if is_variable else _GROUP if is_group else zlib.crc32(text.encode(errors="replace"))
        )
        opened += (sign in ("(", "[", "{")) - (sign in (")", "]", "}"))
        previous, owner = text, previous
    return tuple(tokens), opened
