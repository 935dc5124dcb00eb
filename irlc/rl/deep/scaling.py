"""Bringing states and returns to a size of about 1, which is what a network learns well from.

On an unstable system, a few episodes run away by many orders of magnitude. Medians keep those from deciding
the scale, and so from blurring all the others.
"""

import numpy as np

from irlc.models.aliases import Array, Mask
from irlc.models.network import Floats

MEMORY = 0.9  # the share of their weight that earlier batches keep


class Standardiser:
    """Measures each column from its recent median, in units of its typical distance from that."""

    def __init__(self) -> None:
        self.centre, self.scale, self.weight = np.zeros(1), np.ones(1), 0.0

    def __call__(self, x: Floats) -> Array:
        return (x - self.centre) / self.scale

    def include(self, x: Floats, covered: Mask | None = None) -> None:
        """Take in a batch of rows. The scale stays wide enough for the `covered` ones."""
        self.weight = MEMORY * self.weight + 1
        share = 1 / self.weight
        self.centre = self.centre + share * (np.median(x, axis=0) - self.centre)
        distance = abs(x - self.centre)
        # 1.5 median distances make a normal's deviation. A column that seldom moves has only a largest one.
        scale = 1.5 * np.median(distance, axis=0)
        if covered is not None:
            scale = np.maximum(scale, distance[covered].max(axis=0, initial=0) / 2)
        scale = np.where(scale > 1e-6 * distance.max(axis=0), scale, distance.max(axis=0))
        self.scale = self.scale ** (1 - share) * np.where(scale > 0, scale, self.scale) ** share


class ReturnScale:
    """Returns on a scale that is linear up to ten small rewards, and logarithmic beyond."""

    def __init__(self, rewards: Floats) -> None:
        self.unit = 10 * np.quantile(abs(rewards[rewards != 0]), 0.1)
        self.standardiser, self.range = Standardiser(), (0.0, 0.0)

    def compress(self, G: Floats) -> Array:
        return np.arcsinh(G / self.unit)

    def targets(self, G: Floats) -> Array:
        """Adapt to a batch of returns, and give what a critic should output for them."""
        y = self.compress(G)
        self.standardiser.include(y)
        self.range = y.min() - 1, y.max() + 1
        return self.standardiser(y)

    def values(self, outputs: Floats) -> Array:
        """The returns that a critic's outputs stand for: 0 at first, and then near the latest batch's."""
        y = self.standardiser.centre + self.standardiser.scale * outputs
        return self.unit * np.sinh(y.clip(*self.range))
