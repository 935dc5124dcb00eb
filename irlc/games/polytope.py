"""The vertices of a best-response polytope {x ≥ 0 : Mx ≤ 1}, found by walking along its edges.

M has r rows and d columns. Variable k < d is x_k, and variable d + i is the slack 1 - (Mx)_i. A vertex
has a simplex tableau, which expresses its r basic variables in the d others, and one pivot leads to a
neighbour. The walk is breadth first, with all tableaux at one distance from the origin in one array.

Where more than d variables vanish at a vertex (a degenerate game), the pivot is ambiguous. The walk then
follows the polytope Mx ≤ 1 + wobble, which has no such vertex, and evaluates each of its bases without the
wobble. If all of them stay feasible, they cover every true vertex: a linear objective that picks out that
vertex is maximised by one of these bases, and feasible plus optimal does not depend on the wobble.
"""

from collections.abc import Iterator
from fractions import Fraction
from math import comb
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irlc.games.normal_form import ROUNDING, at_least
from irlc.games.tableau import Numbers
from irlc.models.aliases import Array, Indices, Mask

Bitmasks = NDArray[np.uint64]


class Vertices(NamedTuple):
    """Vertex v has the basic variables `basis[:, v]`, with `values[:, v]`. The origin is left out."""

    positive: Bitmasks  # The bits of the variables that are not zero.
    basis: Bitmasks
    values: Array


def most_vertices(m: int, n: int) -> int:
    """How many vertices the polytopes of an m × n game can have (McMullen's upper bound theorem)."""
    return max(comb(m + n - (d + 1) // 2, d // 2) + comb(m + n - d // 2 - 1, (d - 1) // 2) for d in (m, n))


def _pivot(T: Numbers, row: Indices, column: Indices) -> None:
    """In each tableau `T[:, :, v]`, exchange the variables of `row[v]` and `column[v]`."""
    v = np.arange(len(row))
    pivot_column = T[:, column, v]
    pivot = T[row, column, v]
    T[:, column, v] = 0
    T[row, column, v] = 1
    pivot_row = np.ascontiguousarray(T[row, :, v].T) / pivot
    T -= np.ascontiguousarray(pivot_column)[:, None] * pivot_row
    T[row, :, v] = pivot_row.T


def _first_visits(neighbours: Bitmasks, seen: Bitmasks) -> Indices:
    """The index of one copy of each neighbour that has not been seen."""
    keys = np.concatenate([seen, neighbours])
    order = keys.argsort()
    ordered = keys[order]
    starts = np.concatenate([[True], ordered[1:] != ordered[:-1]]).nonzero()[0]
    first = np.minimum.reduceat(order, starts)
    return first[first >= len(seen)] - len(seen)


def _walk(M: Numbers, wobble: Numbers, bits: Bitmasks, tiny: float) -> tuple[Bitmasks, Numbers] | None:
    """All bases but the origin's, and their values; or None if a variable comes within `tiny` of a tie."""
    r, d = M.shape
    T = np.empty((r, d + 2, 1), dtype=M.dtype)
    T[:, :d, 0], T[:, d, 0], T[:, d + 1, 0] = M, 1 + wobble, 1
    outside, basis = bits[:d, None], bits[d:, None]
    keys = previous = basis.sum(axis=0)
    bases: list[Bitmasks] = []
    values: list[Numbers] = []
    while True:
        # The ratio test: as variable j grows, the basic variable that falls fastest for its size leaves.
        leaving = (T[:, :d] / T[:, d, None]).argmax(axis=0)
        neighbours = (keys ^ outside ^ basis[leaving, np.arange(len(keys))]).ravel()
        new = _first_visits(neighbours, np.concatenate([previous, keys]))
        if len(new) == 0:
            return np.concatenate(bases, axis=1), np.concatenate(values, axis=1)
        column, parent = np.divmod(new, len(keys))
        row, v = leaving.take(new), np.arange(len(new))
        T, basis, outside = T.take(parent, axis=2), basis.take(parent, axis=1), outside.take(parent, axis=1)
        _pivot(T, row, column)
        if not T[:, d].min() > tiny:
            return None
        basis[row, v], outside[column, v] = outside[column, v], basis[row, v]
        previous, keys = keys, neighbours[new]
        bases.append(basis)
        values.append(T[:, d + 1].copy())


def _as_fraction(payoff: float) -> Fraction:
    """The simple fraction that a payoff stands for, such as 1/3 for 0.333…, or else its exact value."""
    exact = Fraction(payoff)
    simple = exact.limit_denominator(10**6)
    return simple if abs(simple - exact) <= ROUNDING * abs(exact) else exact


def _positive(payoffs: Numbers) -> Numbers:
    """Payoffs between 1 and 2 that have the same best responses."""
    shifted = payoffs - payoffs.min(axis=0)
    return shifted / (shifted.max() or 1) + 1


def _rounding_error(payoffs: Array, spread: float) -> float:
    """The error to expect in a variable of size 1, from the arithmetic and from the payoffs themselves."""
    return 1e-12 + ROUNDING * float(np.abs(payoffs).max()) / (spread or np.inf)


def exact_attempts(payoffs: Array) -> Iterator[tuple[Numbers, Numbers]]:
    """M in fractions, with an ever smaller wobble."""
    M = _positive(np.array([[_as_fraction(u) for u in row] for row in payoffs]))
    rng, size = np.random.default_rng(0), Fraction(1, 2**128)
    while True:
        yield M, size * rng.integers(2**62, size=len(M)).astype(object)
        size *= size


def _attempts(payoffs: Array, exact: bool) -> Iterator[tuple[Numbers, Numbers, float]]:
    """(M, wobble, the size of a rounding error), from the quickest way to the one that cannot fail."""
    if not exact:
        M, tiny = _positive(payoffs), _rounding_error(payoffs, float(np.ptp(payoffs, axis=0).max()))
        yield M, np.zeros(len(M)), tiny
        # Rounding must not make unequal payoffs look tied, as it would beside a far larger one.
        ordered = np.sort(payoffs, axis=0)
        gaps, rng = np.diff(ordered, axis=0), np.random.default_rng(0)
        if np.all(at_least(ordered[:-1], ordered[1:]) | (gaps > 1e5 * tiny * gaps.sum(axis=0).max())):
            yield M, 1e-7 * rng.random(len(M)), tiny
            yield M, 1e-9 * rng.random(len(M)), tiny
    for M, wobble in exact_attempts(payoffs):
        yield M, wobble, 0


def _distinct_vertices(basis: Bitmasks, values: Numbers, positive: Mask) -> Vertices:
    """One basis for each vertex, since a degenerate vertex has several. Values not `positive` become 0."""
    masks = (basis * positive).sum(axis=0)
    kept = _first_visits(masks, masks[:0])
    return Vertices(masks[kept], basis[:, kept], (values * positive)[:, kept].astype(float))


def vertices(payoffs: Array, bits: Bitmasks, exact: bool) -> Vertices:
    """The vertices for an opponent who gets `payoffs[their action, our action]`. Variable k has `bits[k]`."""
    for M, wobble, tiny in _attempts(payoffs, exact):
        walk = _walk(M, wobble, bits, tiny)
        if walk is None:
            continue
        basis, values = walk
        if not wobble.any():
            return Vertices(basis.sum(axis=0), basis, values)
        positive = values > 1000 * tiny
        if np.all(positive | (abs(values) <= tiny)):  # Each variable is clearly positive, or clearly zero.
            return _distinct_vertices(basis, values, positive)
    raise AssertionError("The attempts never run out.")
