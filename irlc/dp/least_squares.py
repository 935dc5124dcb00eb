"""A linear fit whose accuracy does not depend on the features' units or origins."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from irlc.models.aliases import Array

EPS = float(np.finfo(float).eps)


class Fit(NamedTuple):
    """The function φ · weights, computed from a point where it is known, so that no large terms cancel."""

    weights: Array
    origin: Array
    value_at_origin: float

    def __call__(self, features: ArrayLike) -> float:
        return float((np.asarray(features) - self.origin) @ self.weights + self.value_at_origin)


def least_squares(design: Array, targets: Array) -> Fit:
    """Minimise |design · weights - targets|. Of several minimisers, the shortest is taken.

    Each feature is divided by its size and, if one is constant, measured from its first value. That leaves
    the functions that can be fitted as they are, and keeps x + 10⁹ apart from the constant.
    """
    spread, magnitude = np.ptp(design, axis=0), abs(design).max(axis=0)
    constant = spread <= 2 * EPS * magnitude
    nearly_constant = ~constant & (spread < 1e-4 * magnitude)
    intercept = np.flatnonzero(constant & (magnitude > 0))[:1]
    shift = np.where(constant, 0, design[0]) if intercept.size else np.zeros(design.shape[1])
    size = np.where(magnitude > 0, abs(design - shift).max(axis=0), 1)
    # Features that are independent only by their own rounding count as dependent.
    rounding = EPS * max(design.shape) * (magnitude / size).max(where=~nearly_constant, initial=1)
    scaled, _, rank, singular = np.linalg.lstsq((design - shift) / size, targets, rcond=rounding)
    if nearly_constant.any() and singular[-1] < 1e-8 * singular[0]:
        raise ValueError(
            f"Feature {nearly_constant.argmax()} varies so little for its size that rounding may blur it "
            "with the others. Measure it from a typical value."
        )
    shortest, _, plain_rank, _ = np.linalg.lstsq(design, targets)
    if plain_rank == rank < design.shape[1]:
        return Fit(shortest.astype(float), 0 * shift, 0.0)
    weights = scaled / size
    value = float((design[0] - shift) @ weights)
    weights[intercept] -= shift @ weights / design[0, intercept]
    return Fit(weights, design[0], value)
