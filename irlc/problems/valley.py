"""A car that rocks its way out of a valley: a test of features for linear TD(λ)."""

from collections.abc import Callable
from math import sin
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import orth, solve_banded

from irlc.models.aliases import Array
from irlc.models.checks import fraction, require_positive

RIM = 2.0
MOST_FEATURES = 6
LONGEST_DRIVE = 100_000

ValleyFeatures = Callable[[Array, Array, float], ArrayLike]


class FeatureError(ValueError):
    """The features break one of the rules of `fit_valley`."""


class ValleyFit(NamedTuple):
    """One entry for each state of the drive, in order."""

    p: Array
    v: Array
    true_values: Array
    learned_values: Array

    @property
    def error(self) -> float:
        """The RMS error, as a share of the true values' standard deviation."""
        return float(np.sqrt(np.mean((self.learned_values - self.true_values) ** 2)) / self.true_values.std())


def drive(gravity: float, engine: float) -> tuple[Array, Array]:
    """The positions and velocities from rest at the bottom, p = 0, until just before |p| reaches `RIM`.

    The engine always pushes the way that the car is moving.
    """
    require_positive(gravity=gravity, engine=engine)
    states: list[tuple[float, float]] = []
    p, v = 0.0, 0.0
    while abs(p) < RIM:
        if len(states) == LONGEST_DRIVE:
            raise ValueError(f"The engine is too weak: the car is not out after {LONGEST_DRIVE:,} steps.")
        states.append((p, v))
        v += (engine if v >= 0 else -engine) - gravity * sin(p)
        p += v
    positions, velocities = np.transpose(states)
    return positions, velocities


def fit_valley(features: ValleyFeatures, gravity: float, engine: float, lam: float = 0.9) -> ValleyFit:
    """The values at which TD(λ) settles with these features, if every step of the drive pays -1 and γ = 1.

    `features(p, v, gravity)` gives one row for each state, and at most `MOST_FEATURES` columns.
    """
    return fit_drive(features, *drive(gravity, engine), gravity, lam)


def fit_drive(features: ValleyFeatures, p: Array, v: Array, gravity: float, lam: float = 0.9) -> ValleyFit:
    """As `fit_valley`, for a drive that is already known."""
    some = slice(len(p) // 3, None, 37)
    # These few come first, so that a function cannot answer them from its memory of the whole drive.
    alone = _feature_matrix(features, p[some], v[some], gravity)
    X = _feature_matrix(features, p, v, gravity)
    sizes = np.abs(X).max(axis=0)
    if alone.shape != X[some].shape or np.any(np.abs(alone - X[some]) > 1e-4 * sizes):
        raise FeatureError(
            "A state's features must depend only on that state and gravity, not on other rows."
        )
    learned = td_fixed_point(X, -np.ones(len(p)), lam)
    return ValleyFit(p, v, np.arange(-len(p), 0.0), learned)


def td_fixed_point(X: Array, rewards: Array, lam: float) -> Array:
    """The values Xw at which the updates of TD(λ) add up to zero over one terminated episode, with γ = 1."""
    fraction("lam", lam)
    # The values depend only on what the columns span, and an orthonormal basis of that is well conditioned.
    sizes = np.abs(X).max(axis=0)
    if not sizes.any():
        return np.zeros(len(X))
    basis = orth(X[:, sizes > 0] / sizes[sizes > 0], rcond=1e-6)
    traces = solve_banded((1, 0), np.outer([1, -lam], np.ones(len(X))), basis)
    drops = -np.diff(basis, axis=0, append=0)
    return basis @ np.linalg.solve(traces.T @ drops, traces.T @ rewards)


def _feature_matrix(features: ValleyFeatures, p: Array, v: Array, gravity: float) -> Array:
    # Stored column by column, which is how the fit goes through it.
    X = np.asarray(features(p.copy(), v.copy(), gravity), dtype=float, order="F")
    if X.ndim != 2 or len(X) != len(p) or not 1 <= X.shape[1] <= MOST_FEATURES:
        raise FeatureError(
            f"The features of {len(p)} states must have {len(p)} rows and 1 to {MOST_FEATURES} columns, "
            f"not the shape {X.shape}."
        )
    if not np.isfinite(X).all():
        raise FeatureError("The features must be finite, but some are NaN or infinite.")
    return X
