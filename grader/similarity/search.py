"""Which submissions share code that hardly anyone else wrote. A lead for a person, never a verdict."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.similarity.mass_copying import SAME_CODE, MassCopy, find_mass_copies
from grader.similarity.passages import Excerpt, located, side_by_side
from grader.similarity.winnowing import Hashes, Stub, winnow
from grader.submissions.model import Source

MIN_FINGERPRINTS = 20
"""About 60 tokens in a row. One mistake that two students both make gives about 5."""
MIN_SHARE = 0.5
MANY_FINGERPRINTS = 60
"""So much counts whatever else the two wrote."""
FEW_SHARERS = 4
"""A fingerprint that more submissions have counts for less, so a large circle must share more to show."""
RARE = 1 / 30
"""Code that no larger a part of the others has is surely rare. A small class cannot show that."""
PAIR_WEIGHT = 0.6
"""What code that only two have still counts for in a small class."""
ORIGINAL_WEIGHT = 2 / 3
"""What any shared code still counts for in a small class whose other members have nothing in common."""
STANDS_OUT = 2.5
"""A match shares so many times what a typical submission shares with the one that is closest to it."""
NEARLY_ALL = 0.95


class Overlap(NamedTuple):
    left: int
    right: int
    """Places in the list of submissions, which the references continue."""
    share: float
    """Of the uncommon code of the one who has less, or of the code that a mass copy is listed for."""
    passages: list[tuple[Excerpt, Excerpt]]


class SimilarSet(NamedTuple):
    """Submissions that matches connect, with the strongest matches that suffice to connect them."""

    members: list[int]
    matches: list[Overlap]
    is_mass_copy: bool = False
    """Then each submission is matched with the same member, and further references with none."""


def most_sharers(class_size: int) -> int:
    """What more submissions than this have is common. The cap keeps the work linear in the class's size."""
    return min(max(class_size // 5, FEW_SHARERS), 30)


def find_similar(
    submissions: Sequence[Sequence[Source]],
    stub_text: str,
    references: Sequence[Sequence[Source]] = (),
    same_author: Callable[[int, int], bool] = lambda left, right: False,
) -> list[SimilarSet]:
    """Mass copies, and then the strongest first.

    `references` are code from outside the class. They count towards what is common, and are matched only
    with submissions. Two for which `same_author` holds are no match.
    """
    if not submissions:
        return []
    search = _Search([*submissions, *references], len(submissions), Stub(stub_text), same_author)
    copies = find_mass_copies(search.runs, search.files)
    mass_copies = [found for found in map(search.around_one, copies) if found.matches]
    return mass_copies + sorted(search.circles(mass_copies), key=lambda circle: -circle.matches[0].share)


class _Search:
    def __init__(
        self,
        works: list[Sequence[Source]],
        class_size: int,
        stub: Stub,
        same_author: Callable[[int, int], bool],
    ) -> None:
        self._works, self._class_size, self._stub, self._same_author = works, class_size, stub, same_author
        self.runs, self.files = [], []
        for blocks in map(stub.blocks, works):
            self.runs.append(stub.runs(blocks))
            self.files.append([block.source.name for block in blocks])
        self._fingerprints = [winnow(own.hashes) for own in self.runs]
        every = np.concatenate([np.unique(own.hashes) for own in self.runs])
        self._hashes, self._holders = np.unique(every, return_counts=True)

    def around_one(self, copy: MassCopy) -> SimilarSet:
        """Each submission beside the member with most of the code. A reference is the likelier source."""
        held = {member: np.intersect1d(self.runs[member].hashes, copy.code) for member in copy.members}
        members = [m for m in held if m < self._class_size or len(held[m]) >= SAME_CODE * len(copy.code)]
        centre = max(members, default=0, key=lambda member: (member >= self._class_size, len(held[member])))
        matches = []
        for member in members:
            if member != centre and self._may_match(member, centre) and member < self._class_size:
                share = len(np.intersect1d(held[member], held[centre])) / len(copy.code)
                matches.append(self._overlap(member, centre, share, self._shared(member, centre)))
        return SimilarSet(members, sorted(matches, key=lambda match: -match.share), is_mass_copy=True)

    def circles(self, mass_copies: list[SimilarSet]) -> Iterator[SimilarSet]:
        """Two members of one mass copy are not listed again."""
        listed_in = defaultdict(set)
        for number, copy in enumerate(mass_copies):
            for member in copy.members:
                listed_in[member].add(number)
        fingerprints = [self._uncommon(own) for own in self._fingerprints]
        sharers = self._sharers(np.concatenate(fingerprints))
        weights = (FEW_SHARERS - 1) / (np.maximum(sharers, FEW_SHARERS) - 1)
        independent = [i for i, own in enumerate(self.runs) if len(own.hashes) and not listed_in[i]]
        originality = {i: float(np.mean(self._sharers(self.runs[i].hashes) == 1)) for i in independent}
        circle_of = [SimilarSet([index], []) for index in range(len(self._works))]
        for left, right, share, stands_out in _close_pairs(fingerprints, weights, independent):
            small, large = sorted((circle_of[left], circle_of[right]), key=lambda own: len(own.members))
            if small is large or listed_in[left] & listed_in[right] or not self._may_match(left, right):
                continue
            is_telling = stands_out and self._is_rare(left, right, originality)
            if not (is_telling or self._is_same_throughout(left, right)):
                continue
            match = self._overlap(left, right, share, self._uncommon(self._shared(left, right)))
            large.members.extend(small.members)
            large.matches.extend([*small.matches, match])
            for member in small.members:
                circle_of[member] = large
        for index, (members, matches, _) in enumerate(circle_of):
            if matches and members[0] == index:
                yield SimilarSet(sorted(members), sorted(matches, key=lambda match: -match.share))

    def _may_match(self, left: int, right: int) -> bool:
        return min(left, right) < self._class_size and not self._same_author(left, right)

    def _sharers(self, hashes: Hashes) -> NDArray[np.intp]:
        return self._holders[np.searchsorted(self._hashes, hashes)]

    def _uncommon(self, hashes: Hashes) -> Hashes:
        return hashes[self._sharers(hashes) <= most_sharers(len(self._works))]

    def _is_rare(self, left: int, right: int, originality: dict[int, float]) -> bool:
        """In a small class, a usual way to write a function may be that of only two or three.

        So code counts for less there, the more the others write alike. `originality` is the part of each
        submission that nobody else has.
        """
        shared = np.intersect1d(self._fingerprints[left], self._fingerprints[right])
        others = [part for i, part in originality.items() if i not in (left, right)]
        least = ORIGINAL_WEIGHT * sum(others) / max(len(others), 1)
        rarity = max(RARE * len(others), PAIR_WEIGHT) / (self._sharers(self._uncommon(shared)) - 1)
        return bool(rarity.clip(least, 1).sum() >= MIN_FINGERPRINTS)

    def _is_same_throughout(self, left: int, right: int) -> bool:
        one, other = self._fingerprints[left], self._fingerprints[right]
        return len(np.intersect1d(one, other)) >= max(
            MANY_FINGERPRINTS, NEARLY_ALL * max(len(one), len(other))
        )

    def _shared(self, left: int, right: int) -> Hashes:
        return np.intersect1d(self.runs[left].hashes, self.runs[right].hashes)

    def _overlap(self, left: int, right: int, share: float, shared: Hashes) -> Overlap:
        sides = [located(self._stub.blocks(self._works[i]), self.runs[i], shared) for i in (left, right)]
        return Overlap(left, right, share, side_by_side(*sides))


def _close_pairs(
    fingerprints: list[Hashes], weights: NDArray[np.floating], independent: list[int]
) -> Iterator[tuple[int, int, float, bool]]:
    """The closest first, each with its share and whether it stands out among the `independent` submissions.

    Only submissions that have a fingerprint in common are ever paired.
    """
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
    closest = np.zeros(count)
    for side in (left, right):
        np.maximum.at(closest, side, shared)
    others = np.sort(closest[independent])[:-2]  # a match must not raise its own bar
    stands_out = shared >= STANDS_OUT * (others[(len(others) - 1) // 2] if len(others) else 0)
    return zip(*(column[close].tolist() for column in (left, right, share, stands_out)), strict=True)
