"""Which submissions share code that hardly anyone else wrote. A lead for a person, never a verdict."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.similarity.winnowing import Block, Hashes, K, Stub, TokenRuns, winnow
from grader.submissions.model import Source

MIN_FINGERPRINTS = 20
"""About 60 tokens in a row. One mistake that two students both make gives about 5."""
MIN_SHARE = 0.5
MANY_FINGERPRINTS = 60
"""So much counts whatever else the two wrote."""
FEW_SHARERS = 4
"""A fingerprint that more submissions have counts for less, so a large circle must share more to show."""


class Excerpt(NamedTuple):
    source: Source
    lines: range
    marked: set[int]


class Overlap(NamedTuple):
    left: int
    right: int
    """Places in the list of submissions."""
    share: float
    """Of the uncommon code of the one who has less."""
    passages: list[tuple[Excerpt, Excerpt]]


class SimilarSet(NamedTuple):
    """Submissions that matches connect, with the strongest matches that suffice to connect them."""

    members: list[int]
    matches: list[Overlap]


def most_sharers(class_size: int) -> int:
    """What more submissions than this have is common. The cap keeps the work linear in the class's size."""
    return min(max(class_size // 5, FEW_SHARERS), 30)


def find_similar(submissions: Sequence[Sequence[Source]], stub_text: str) -> list[SimilarSet]:
    """The strongest first."""
    if len(submissions) < 2:
        return []
    stub = Stub(stub_text)
    runs = [stub.runs(stub.blocks(sources)) for sources in submissions]
    hashes, holders = np.unique(np.concatenate([np.unique(own.hashes) for own in runs]), return_counts=True)
    limit = most_sharers(len(submissions))

    def sharers(candidates: Hashes) -> NDArray[np.intp]:
        return holders[np.searchsorted(hashes, candidates)]

    def uncommon(candidates: Hashes) -> Hashes:
        return candidates[sharers(candidates) <= limit]

    fingerprints = [uncommon(winnow(own.hashes)) for own in runs]
    weights = (FEW_SHARERS - 1) / (np.maximum(sharers(np.concatenate(fingerprints)), FEW_SHARERS) - 1)
    circle_of = [SimilarSet([index], []) for index in range(len(submissions))]
    for left, right, share in _close_pairs(fingerprints, weights):
        small, large = sorted((circle_of[left], circle_of[right]), key=lambda circle: len(circle.members))
        if small is large:
            continue
        shared = uncommon(np.intersect1d(runs[left].hashes, runs[right].hashes))
        sides = [_located(stub.blocks(submissions[i]), runs[i], shared) for i in (left, right)]
        large.members.extend(small.members)
        large.matches.extend([*small.matches, Overlap(left, right, share, _passages(*sides))])
        for member in small.members:
            circle_of[member] = large
    similar_sets = [
        SimilarSet(sorted(circle.members), sorted(circle.matches, key=lambda match: -match.share))
        for index, circle in enumerate(circle_of)
        if circle.matches and circle.members[0] == index
    ]
    return sorted(similar_sets, key=lambda circle: -circle.matches[0].share)


def _close_pairs(
    fingerprints: list[Hashes], weights: NDArray[np.floating]
) -> Iterator[tuple[int, int, float]]:
    """The closest first. Only submissions that have a fingerprint in common are ever paired."""
    count, every = len(fingerprints), np.concatenate(fingerprints)
    owner = np.repeat(np.arange(count), [len(own) for own in fingerprints])
    sizes = np.bincount(owner, weights, minlength=count)
    order = np.argsort(every, kind="stable")
    every, owner, weights = every[order], owner[order], weights[order]
    # The holders of one fingerprint now stand side by side.
    found, amounts, places = [], [], np.arange(len(every))
    for gap in range(1, most_sharers(count)):
        places = places[places + gap < len(every)]
        places = places[every[places] == every[places + gap]]
        found.append(owner[places] * count + owner[places + gap])
        amounts.append(weights[places])
    pairs, pair = np.unique(np.concatenate(found), return_inverse=True)
    shared = np.bincount(pair, np.concatenate(amounts))
    left, right = np.divmod(pairs, count)
    share = (shared / np.minimum(sizes[left], sizes[right])).round(9)
    close = np.flatnonzero(
        (shared >= MIN_FINGERPRINTS) & (share >= MIN_SHARE) | (shared >= MANY_FINGERPRINTS)
    )
    close = close[np.lexsort((-shared[close], -share[close]))]
    return zip(left[close].tolist(), right[close].tolist(), share[close].tolist(), strict=True)


def _located(blocks: list[Block], runs: TokenRuns, shared: Hashes) -> list[tuple[Excerpt, set[int]]]:
    """The blocks that hold shared runs, each with those runs' hashes."""
    places = [
        (index, s.lines) for index, block in enumerate(blocks) for s in block.statements for _ in s.tokens
    ]
    found: dict[int, tuple[Excerpt, set[int]]] = {}
    is_shared = np.isin(runs.hashes, shared)
    for start, run in zip(runs.starts[is_shared].tolist(), runs.hashes[is_shared].tolist(), strict=True):
        index = places[start][0]
        if index not in found:
            found[index] = Excerpt(blocks[index].source, blocks[index].lines, set()), set()
        excerpt, held = found[index]
        held.add(run)
        for _, lines in places[start : start + K]:
            if lines.start not in excerpt.marked:
                excerpt.marked.update(lines)
    return list(found.values())


def _passages(
    left: list[tuple[Excerpt, set[int]]], right: list[tuple[Excerpt, set[int]]]
) -> list[tuple[Excerpt, Excerpt]]:
    """Each block on the left beside the one on the right that it has most in common with, each shown once."""
    home = {run: index for index, (_, held) in enumerate(right) for run in held}
    best: dict[int, tuple[int, int]] = {}
    for index, (_, held) in enumerate(left):
        ((partner, count),) = Counter(home[run] for run in held).most_common(1)
        best[partner] = max(best.get(partner, (0, 0)), (count, index))
    partners = sorted((index, partner) for partner, (_, index) in best.items())
    return [(left[index][0], right[partner][0]) for index, partner in partners]
