"""The limit of a Riccati recursion by doubling: on large problems, several times faster than SciPy."""

import numpy as np

from irlc.models.aliases import Array


def riccati_limit(A: Array, G: Array, Q: Array) -> Array:
    """The limit of P <- Q + A'P (I + GP)⁻¹ A from P = 0. With G = B R⁻¹ B', this is the lecture's recursion.

    After i rounds, A, G and P describe 2^i steps of the recursion as if they were one.
    """
    identity, P = np.eye(len(A)), Q
    for _ in range(40):
        W = np.linalg.inv(identity + G @ P)
        WA = W @ A
        A, G, P = A @ WA, G + A @ W @ G @ A.T, P + A.T @ P @ WA
        G, P = (G + G.T) / 2, (P + P.T) / 2
        if np.abs(A).max() < 1e-9:  # the next round would change P in proportion to A squared
            return P
    raise np.linalg.LinAlgError("the recursion has no limit")
