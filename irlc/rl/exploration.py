"""Drawing ε-greedy actions: for one run in plain Python, and for many runs at once in NumPy."""

from collections.abc import Callable
from math import floor

import numpy as np

from irlc.models.aliases import Array, Indices


def epsilon_greedy(q: list[float], epsilon: float, uniform: Callable[[], float]) -> int:
    """Any action with probability ε, and otherwise any of the best."""
    best = max(q)
    ties = q.count(best)
    if ties == len(q) or uniform() < epsilon:
        return floor(uniform() * len(q))
    a = q.index(best)
    if ties > 1:
        for _ in range(floor(uniform() * ties)):
            a = q.index(best, a + 1)
    return a


def epsilon_greedy_columns(q: Array, epsilon: float, rng: np.random.Generator) -> Indices:
    """For each column of q, a uniform choice among its best actions or, with probability ε, among all."""
    explore, pick = rng.random((2, q.shape[1]))
    allowed = (q == q.max(axis=0)) | (explore < epsilon)
    # Row a becomes the number of allowed actions up to a.
    rank = allowed.astype(np.min_scalar_type(len(q)))
    if q.shape[1] < 100:
        rank.cumsum(axis=0, out=rank)
    else:  # on long rows, a loop beats cumsum
        for action in range(1, len(q)):
            rank[action] += rank[action - 1]
    return (rank <= (pick * rank[-1]).astype(rank.dtype)).sum(axis=0, dtype=rank.dtype).astype(np.intp)
