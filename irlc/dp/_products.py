"""A shortcut for `_layouts`: P times many vectors, in whichever storage is fastest."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse


class RowProducts:
    """Calling it with J gives (P @ J)[rows].

    Dense storage needs no index look-ups, but it holds zeros, and 0 · ∞ is undefined: it is used
    only if `finite` promises that J never holds ∞. With `share`, equal rows are multiplied only once.
    """

    def __init__(self, P: sparse.csr_array, rows: NDArray, finite: bool, share: bool = False) -> None:
        self.pick: NDArray | None = None
        if finite and len(rows) * P.shape[1] <= 3 * P.nnz + 10_000:
            self.matrix = P.toarray()[rows]
        else:
            original = _first_equal_row(P) if share else np.arange(P.shape[0])
            kept = np.flatnonzero(original == np.arange(len(original)))
            # Rows of equal length run together, so that the processor predicts where each one ends.
            length = np.diff(P.indptr)[kept].clip(max=255).astype(np.uint8)
            kept = kept[length.argsort(kind="stable")]
            place = np.empty(len(original), dtype=int)
            place[kept] = np.arange(len(kept))
            self.matrix, self.pick = P[kept], place[original[rows]]

    def __call__(self, J: NDArray) -> NDArray:
        product = self.matrix @ J
        return product if self.pick is None else product.take(self.pick)


def _first_equal_row(P: sparse.csr_array) -> NDArray:
    """For each row, the first that equals it. Rows are equal when, say, only x + u matters to the future."""
    fingerprint = P @ np.sin(np.arange(1, P.shape[1] + 1))
    _, first, group = np.unique(fingerprint, return_index=True, return_inverse=True)
    differs = np.diff((P[first[group]] != P).indptr) > 0
    return np.where(differs, np.arange(len(group)), first[group])
