"""Where in two submissions the shared code stands."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from grader.similarity.winnowing import Block, Hashes, K, TokenRuns
from grader.submissions.model import Source


class Excerpt(NamedTuple):
    source: Source
    lines: range
    marked: set[int]


def located(blocks: list[Block], runs: TokenRuns, shared: Hashes) -> list[tuple[Excerpt, set[int]]]:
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


def side_by_side(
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
