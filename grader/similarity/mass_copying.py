"""Long code that many submissions share. The search for pairs takes it for common code, so it is found here.

Honest work converges one function at a time: each usual way to write a function also turns up beside other
ways to write the rest. Copied code travels in one piece.
"""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.similarity.winnowing import Hashes, TokenRuns

MANY = 5
LONG = 150
"""In runs of tokens, so about as many tokens. The step of RK4 has 60."""
SHORT_FUNCTION = 20
"""A function with fewer runs, which is a line or two, adds nothing to that length."""
SAME_CODE = 0.7
"""Whoever has this part of the runs of a function, or of a long stretch, has it."""
EDITED_COPY = 0.85
"""So much of an answer is left in a copy with a few edits."""
_SAMPLE = 15
Places = NDArray[np.intp]


class MassCopy(NamedTuple):
    members: list[int]
    """Places in the list of submissions."""
    code: Hashes
    """The runs that they are listed for."""


def find_mass_copies(runs: Sequence[TokenRuns], files: Sequence[Sequence[str]]) -> list[MassCopy]:
    """`files` names the file of each block of each submission.

    Thirty copies must not make a crowd of one who has a few of their functions. So whoever has only a part
    of a set's code is searched again, in a class where that set counts as one.
    """
    found, has_partial = _sets(runs, files)
    repeats = {member for copy in found for member in copy.members[:-1]}
    if not (has_partial and repeats):
        return found
    rest = [member for member in range(len(runs)) if member not in repeats]
    further = find_mass_copies([runs[m] for m in rest], [files[m] for m in rest])
    return found + [MassCopy([rest[m] for m in members], code) for members, code in further]


def _sets(runs: Sequence[TokenRuns], files: Sequence[Sequence[str]]) -> tuple[list[MassCopy], bool]:
    """With whether anyone was left out of a set for having too little of its code."""
    long_functions = _Index(
        [own.hashes[np.bincount(own.blocks)[own.blocks] >= SHORT_FUNCTION] for own in runs]
    )
    candidates = [*_with_code_of_their_own(long_functions), *_alike_throughout(runs, files)]
    found: list[MassCopy] = []
    has_partial = False
    for candidate in sorted(candidates, key=lambda copy: -len(copy.members) * len(copy.code)):
        members = set(candidate.members)
        for index, (others, code) in enumerate(found):
            is_same_code = 2 * np.isin(candidate.code, code).sum() >= len(candidate.code)
            if members.issubset(others) or (is_same_code and members.intersection(others)):
                new = members.difference(others)
                whole = {m for m in new if np.isin(code, runs[m].hashes).mean() >= SAME_CODE}
                found[index] = MassCopy(sorted(whole.union(others)), code)
                has_partial |= whole != new
                break
        else:
            found.append(candidate)
    return found, has_partial


class _Index:
    """Who holds which of the runs that many hold. A run goes by its place in `hashes`."""

    def __init__(self, runs: list[Hashes]) -> None:
        distinct = [np.unique(own) for own in runs]
        hashes, counts = np.unique(np.concatenate(distinct), return_counts=True)
        self.hashes, self.counts = hashes[counts >= MANY], counts[counts >= MANY]
        self.size, self.authors = len(runs), sum(len(own) > 0 for own in runs)
        self.held = [places[places >= 0] for places in map(self.places, distinct)]
        owners = np.repeat(np.arange(self.size), [len(own) for own in self.held])
        by_run = owners[np.argsort(np.concatenate(self.held), kind="stable")]
        self.holders = np.split(by_run, np.cumsum(self.counts))[:-1]

    def places(self, hashes: Hashes) -> Places:
        """-1 for a run that few hold."""
        places = np.searchsorted(self.hashes, hashes)
        return np.where(places < np.searchsorted(self.hashes, hashes, "right"), places, -1)

    def usual_among(self, members: Places) -> tuple[Places, Places]:
        """The runs that at least half of them hold, and how many hold each."""
        runs, inside = np.unique(np.concatenate([self.held[m] for m in members]), return_counts=True)
        is_usual = 2 * inside >= len(members)
        return runs[is_usual], inside[is_usual]

    def few_outside(self, members: int) -> float:
        """How many others may have a run, for it to be still a set's own."""
        return min((members - MANY) / 2, (self.authors - members) / 10)

    def amounts(self, code: Iterable[int]) -> Places:
        """How many of these runs each submission holds."""
        return np.bincount(np.concatenate([self.holders[run] for run in code]), minlength=self.size)


def _with_code_of_their_own(index: _Index) -> Iterator[MassCopy]:
    """Those who share a long stretch that hardly anyone else has, whatever else they wrote or changed.

    The holders of each run are tried as such a set, which is then corrected by the code that they share.
    """
    tried: set[bytes] = set()
    is_explained = np.zeros(len(index.hashes), dtype=bool)
    for run in np.argsort(-index.counts, kind="stable"):
        members = index.holders[run]
        if is_explained[run] or members.tobytes() in tried:
            continue
        tried.add(members.tobytes())
        usual, _ = index.usual_among(members[:: -(-len(members) // _SAMPLE)])  # a few rule out most sets
        if np.count_nonzero(index.counts[usual] <= 1.5 * len(members)) < LONG / 2:
            continue
        for _round in range(3):
            usual, inside = index.usual_among(members)
            code = usual[index.counts[usual] - inside <= index.few_outside(len(members))]
            if len(code) < LONG:
                break
            members = np.flatnonzero(index.amounts(code) >= max(SAME_CODE * len(code), LONG))
            if len(members) < MANY:
                break
        else:
            is_explained[code] = True
            yield MassCopy(members.tolist(), index.hashes[code])


def _alike_throughout(runs: Sequence[TokenRuns], files: Sequence[Sequence[str]]) -> Iterator[MassCopy]:
    """Those who have every function of one long answer or file, though each function alone may be usual.

    Where a class converges by itself, many more miss such an answer by one function.
    """
    index = _Index([own.hashes for own in runs])

    @functools.cache
    def amounts(function: tuple[int, ...]) -> NDArray[np.int32]:
        return index.amounts(function).astype(np.int32)

    answers = (answer for own in zip(runs, files, strict=True) for answer in _answers(index, *own))
    for functions in dict.fromkeys(answers):
        if len(functions) < 2 or sum(len(f) for f in functions if len(f) >= SHORT_FUNCTION) < LONG:
            continue
        held, lengths = np.array([amounts(f) for f in functions]), np.array([len(f) for f in functions])
        lacking = np.count_nonzero(held < SAME_CODE * lengths[:, None], axis=0)
        is_close = held.sum(axis=0) >= EDITED_COPY * lengths.sum()
        is_member, close = lacking == 0, int(is_close.sum())
        if close < MANY and is_member.sum() < MANY:
            continue
        # An edited copy is told from honest work that comes as close by code that hardly anyone else has.
        code = np.unique(np.concatenate(list(functions)))
        telling = code[index.counts[code] - close <= index.few_outside(close)]
        if len(telling) >= SHORT_FUNCTION:
            is_edited = is_close & (2 * index.amounts(telling) >= len(telling))
            is_member |= is_edited & (np.count_nonzero(is_edited) >= 2 * MANY)
        members, near_misses = np.flatnonzero(is_member), np.count_nonzero(~is_member & (lacking == 1))
        if 2 * near_misses <= min(len(members) - MANY, index.authors - len(members)):
            yield MassCopy(members.tolist(), index.hashes[code])


def _answers(index: _Index, runs: TokenRuns, files: Sequence[str]) -> Iterator[frozenset[tuple[int, ...]]]:
    """A submission's functions that many may have: all of them, and those of each file."""
    places, by_file = index.places(runs.hashes), defaultdict(set)
    is_common = places >= 0
    sizes = np.bincount(runs.blocks)
    for block in np.flatnonzero(2 * np.bincount(runs.blocks, is_common) > sizes).tolist():
        by_file[files[block]].add(tuple(places[is_common & (runs.blocks == block)].tolist()))
    yield frozenset().union(*by_file.values())
    yield from map(frozenset, by_file.values())
