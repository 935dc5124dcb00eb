"""A quick way across one short, smooth step with the control held, several times faster than starting LSODA.

It is Dormand and Prince's method of order 8, with SciPy's coefficients, written out for plain floats.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

from scipy.integrate import DOP853

from irlc.models.aliases import Array

MAX_PIECES = 16  # a step that needs more is stiff or has a kink, and LSODA is faster


def cross(
    f: Callable[..., list[float]],
    x: list[float],
    u: Sequence[float],
    t: float,
    dt: float,
    tolerance: float,
    sizes: list[float],
    max_pieces: int = MAX_PIECES,
) -> list[float] | None:
    """The state at t + dt, and then the integral of f's last entry. None if the tolerance is out of reach."""
    step, pieces = _written_out(len(x)), 1
    while True:
        end, error, h = [*x, 0.0], 0.0, dt / pieces
        try:
            for piece in range(pieces):
                end, piece_error = step(f, end, u, t + piece * h, h, sizes)
                error += piece_error
            f(end[:-1], u, t + dt)
        except (ArithmeticError, ValueError):  # the path left the domain of f
            return None
        if error <= tolerance:
            return end if math.isfinite(sum(end)) else None
        needed = 1.1 * pieces * (error / tolerance) ** (1 / 7)
        needed = min(needed, max(MAX_PIECES + 1, 4 * pieces))  # far from the tolerance, it overshoots
        if not needed <= max_pieces:
            return None
        pieces = math.ceil(needed)


@lru_cache
def _written_out(n: int) -> Callable[..., tuple[list[float], float]]:
    """One step for n states and an integral. It returns their new values and its relative error."""

    def mix(weights: Array, i: int) -> str:
        return " + ".join(f"{w!r} * k{stage}_{i}" for stage, w in enumerate(weights.tolist()) if w) or "0"

    def each(entry: Callable[[int], str], count: int = n + 1) -> str:
        return "".join(f"{entry(i)}, " for i in range(count))

    def stage(k: int) -> str:
        point = each(lambda i: f"x{i} + h * ({mix(DOP853.A[k], i)})", n)
        return f"{each(lambda i: f'k{k}_{i}')} = f(({point}), u, t + {float(DOP853.C[k])!r} * h)"

    def norm(weights: Array) -> str:
        return f"hypot({each(lambda i: f'({mix(weights, i)}) / size{i}')})"

    lines = [
        "def step(f, x, u, t, h, sizes):",
        f"{each(lambda i: f'x{i}')} = x",
        *map(stage, range(DOP853.n_stages)),
        *(f"x{i} += h * ({mix(DOP853.B, i)})" for i in range(n + 1)),
        *(f"size{i} = sizes[{i}] + abs(x{i}) + 1e-300" for i in range(n + 1)),
        f"error5, error3 = {norm(DOP853.E5)}, {norm(DOP853.E3)}",
        f"return [{each(lambda i: f'x{i}')}], error5 and h * error5 * error5 / hypot(error5, 0.1 * error3)",
    ]
    namespace: dict = {"hypot": math.hypot}
    exec("\n    ".join(lines), namespace)
    return namespace["step"]
