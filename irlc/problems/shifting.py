"""A decision problem that is small enough to solve by hand, to test algorithms on."""

from irlc.models.decision import DecisionModel


class Shifting(DecisionModel[int, int, int]):
    """Every rule changes with the stage. Costs are integers of either sign, and w = 2 cannot happen."""

    def S(self, k: int) -> list[int]:
        return [k, k + 1]

    def A(self, x: int, k: int) -> list[int]:
        return [k + 1, k + 2]

    def P(self, x: int, u: int, k: int) -> dict[int, float]:
        return {0: 1 / (u + k + 2), 1: 1 - 1 / (u + k + 2), 2: 0.0}

    def f(self, x: int, u: int, w: int, k: int) -> int:
        return k + 1 + (x + u + w) % 2

    def g(self, x: int, u: int, w: int, k: int) -> int:
        return 50 if w == 2 else (2 * x - u + 3 * w) * (k + 2) % 7 - 5

    def gN(self, x: int) -> int:
        return 3 * x - 11
