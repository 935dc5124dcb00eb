"""The three-way merge of lines. It is git's, but edits that only touch do not conflict.

They often touch here: a corrected docstring lies right above the gap that the student has filled.
"""

import re
import tempfile
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import pygit2
from pygit2.enums import CheckoutStrategy, FileMode, MergeFileFlag

Line = TypeVar("Line", bound=Hashable)
_CONFLICT = re.compile(r"<{7}[^\n]*(.*?)\|{7}[^\n]*(.*?)={7}(.*?)>{7}[^\n]*", re.DOTALL)


class Clash(NamedTuple, Generic[Line]):
    """A correction of lines that the student has changed too."""

    old: list[Line]
    new: list[Line]


def merge_lines(
    old: Sequence[Line], own: Sequence[Line], new: Sequence[Line]
) -> tuple[list[Line], list[Clash[Line]]]:
    """The student's `own` lines, with the changes from `old` to `new`. In a clash, theirs stay."""
    merged: list[Line] = []
    clashes = []
    for was, mine, corrected in _stretches(old, own, new):
        both = _combined(was, mine, corrected)
        merged += mine if both is None else both
        if both is None:
            clashes.append(Clash(was, corrected))
    return merged, clashes


def _combined(old: list[Line], own: list[Line], new: list[Line]) -> list[Line] | None:
    if _carried_over(new, old, own) is not None:  # it could be taken back, so the student has it already
        return own
    if not old:  # the student's lines come first, as they may go on from those above them
        return own + new
    both = _carried_over(old, own, new)
    return _carried_over(old, new, own) if both is None else both


def _carried_over(old: list[Line], edited: list[Line], other: list[Line]) -> list[Line] | None:
    """`other` with the edit from `old` to `edited`, if it has the lines that the edit replaces just once."""
    if edited == old:
        return other
    start = _alike(old, edited)
    end = _alike(old[start:][::-1], edited[start:][::-1])
    replaced, by = old[start : len(old) - end], edited[start : len(edited) - end]
    places = [at for at in range(len(other)) if replaced and other[at : at + len(replaced)] == replaced]
    return other[: places[0]] + by + other[places[0] + len(replaced) :] if len(places) == 1 else None


def _alike(first: list[Line], second: list[Line]) -> int:
    """How many lines they begin with alike."""
    pairs = list(zip(first, second, strict=False))
    return next((at for at, (a, b) in enumerate(pairs) if a != b), len(pairs))


def _stretches(*versions: Sequence[Line]) -> Iterator[tuple[list[Line], list[Line], list[Line]]]:
    """Each conflict as (old, own, new). Between them lies what git has merged, as lines that `own` adds."""
    # Git sees each line as a number, so that none can pass for a conflict marker.
    lines = list(dict.fromkeys(line for version in versions for line in version))
    numbers = {line: number for number, line in enumerate(lines)}
    text = _merged_by_git(*("".join(f"{numbers[line]}\n" for line in version) for version in versions))
    parts = [[lines[int(number)] for number in part.split()] for part in _CONFLICT.split(text)]
    yield [], parts[0], []
    for own, old, new, after in zip(parts[1::4], parts[2::4], parts[3::4], parts[4::4], strict=True):
        yield old, own, new
        yield [], after, []


def _merged_by_git(*texts: str) -> str:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        repository = pygit2.init_repository(folder)
        trees = []
        for text in texts:
            builder = repository.TreeBuilder()
            builder.insert("lines", repository.create_blob(text.encode()), FileMode.BLOB)
            trees.append(builder.write())
        old, own, new = trees
        index = repository.merge_trees(old, own, new, file_flags=MergeFileFlag.DIFF_PATIENCE)
        repository.checkout_index(
            index, strategy=CheckoutStrategy.FORCE | CheckoutStrategy.CONFLICT_STYLE_DIFF3
        )
        repository.free()
        return Path(folder, "lines").read_text(encoding="ascii")
