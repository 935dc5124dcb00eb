"""A frozen lake whose costs are yours to choose."""

from collections.abc import Sequence

import numpy as np

from irlc.models.decision import DecisionModel
from irlc.problems.lake import FrozenLake


class PricedLake(DecisionModel[int, int, int]):
    """The squares, actions and slides of `FrozenLake`, for N = len(costs) stages. w is the next square.

    With costs[k] = (ice, hole), step k costs `ice` if it ends on ice, `hole` if it ends in a hole, and
    nothing if it ends on a goal. Holes and goals hold the agent for good, at no cost.
    """

    def __init__(self, tiles: Sequence[str], slip: float, costs: Sequence[tuple[float, float]]) -> None:
        super().__init__(len(costs))
        prices = np.array(costs, dtype=float)
        if prices.shape != (self.N, 2) or not np.isfinite(prices).all():
            raise ValueError("Each stage needs a pair of finite costs: (ice, hole).")
        lake = FrozenLake(self.N, tiles, slip=slip)
        self.tiles, self.letters, self.start = lake.tiles, lake.letters, lake.start
        self._prices = [{"S": ice, "F": ice, "H": hole, "G": 0.0} for ice, hole in prices.tolist()]
        self._is_over = [letter in "HG" for letter in self.letters]
        self._slides = [[_slides(lake, x, u) for u in lake.A(x, 0)] for x in lake.S(0)]

    def S(self, k: int) -> range:
        return range(len(self.letters))

    def A(self, x: int, k: int) -> Sequence[int]:
        return (0,) if self._is_over[x] else (0, 1, 2, 3)

    def P(self, x: int, u: int, k: int) -> dict[int, float]:
        return self._slides[x][u]

    def f(self, x: int, u: int, w: int, k: int) -> int:
        return w

    def g(self, x: int, u: int, w: int, k: int) -> float:
        return 0.0 if self._is_over[x] else self._prices[k][self.letters[w]]


def _slides(lake: FrozenLake, x: int, u: int) -> dict[int, float]:
    chance: dict[int, float] = {}
    for w, p in lake.P(x, u, 0).items():
        y = lake.f(x, u, w, 0)
        chance[y] = chance.get(y, 0.0) + p
    return chance
