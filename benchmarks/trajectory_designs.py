"""What different designs score in `direct_methods` and `ilqr`, and how much the draw matters.

Run `python benchmarks/trajectory_designs.py [SEEDS]`. It runs the hidden tests themselves. Each line gives
the mean, the least and the largest share of the question's points over that many seeds.
"""

import runpy
import sys
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from scipy.linalg import solve_continuous_are

from grader.goals import PartialCredit
from irlc.models.aliases import Array
from irlc.problems.sky_crane import SkyCrane

SOLUTIONS = Path(__file__).parents[1] / "solutions"


@cache
def hidden_tests(assignment: str) -> dict:
    return runpy.run_path(str(SOLUTIONS / assignment / "test_hidden.py"))


def mirrored(half: Array, crane: SkyCrane) -> Array:
    return np.concatenate([half[:-1], crane.tF - half[::-1]])


def geometric(crane: SkyCrane) -> Array:
    offset = 1.5 * crane.tau
    return mirrored(np.geomspace(offset, offset + crane.tF / 2, 21) - offset, crane)


def equal_shares_of_the_error(crane: SkyCrane) -> Array:
    t = np.linspace(0, crane.tF, 1001)
    density = np.exp(-np.minimum(t, crane.tF - t) / (3 * np.sqrt(2) * crane.tau)) + 2 * crane.tau / crane.tF
    shares = np.concatenate([[0], np.cumsum(density[1:] + density[:-1])])
    return np.interp(np.linspace(0, shares[-1], 41), shares, t)


def three_zones(crane: SkyCrane) -> Array:
    return mirrored(
        np.r_[
            crane.tau * np.r_[0:3:0.3, 3:9], np.geomspace(9 * crane.tau, crane.tF / 2, 5)[:-1], crane.tF / 2
        ],
        crane,
    )


def greedy_halving(crane: SkyCrane) -> Array:
    """Halve the interval whose length is largest beside its distance from the nearer end."""
    tt = np.linspace(0, crane.tF, 3)
    while len(tt) < 41:
        middles = (tt[1:] + tt[:-1]) / 2
        k = np.argmax(np.diff(tt) / (3 * crane.tau + np.minimum(middles, crane.tF - middles)) ** 1.4)
        tt = np.insert(tt, k + 1, middles[k])
    return tt


def tangent(crane: SkyCrane) -> Array:
    scale = 4 * crane.tau
    return mirrored(scale * np.tan(np.linspace(0, np.arctan(crane.tF / 2 / scale), 21)), crane)


MESHES = {
    "geometric": geometric,
    "equal shares of the error": equal_shares_of_the_error,
    "three zones": three_zones,
    "greedy halving": greedy_halving,
    "tangent": tangent,
    "even": lambda crane: np.linspace(0, crane.tF, 41),
    "cosine": lambda crane: crane.tF * (1 - np.cos(np.linspace(0, np.pi, 41))) / 2,
    "cubic, without τ": lambda crane: mirrored(crane.tF / 2 * np.linspace(0, 1, 21) ** 3, crane),
    "fine at the start only": lambda crane: crane.tF * np.linspace(0, 1, 41) ** 3,
    "nothing in the middle": lambda crane: mirrored(
        np.r_[crane.tau * np.linspace(0, 5, 20), crane.tF / 2], crane
    ),
    "a thousand knots": lambda crane: np.linspace(0, crane.tF, 1000),
    "three knots": lambda crane: np.linspace(0, crane.tF, 3),
    "a constant": lambda crane: np.linspace(0, 100, 41),
    "zeros": lambda crane: np.zeros(41),
    "NaN": lambda crane: np.full(41, np.nan),
}


def scaled(
    time: float = 7, Q: tuple = (0, 0), QN: tuple = (250, 0, 250), cost_unit: bool = False
) -> Callable:
    """A design in the pendulum's own units. QN has the entries for θ², θω and ω².

    R is 1, or with `cost_unit` 1 / max_torque². That scales J, and so changes how much μ matters.
    """

    def tune(m: float, l: float, max_torque: float) -> tuple:
        scale = max_torque * np.array([1, np.sqrt(l / 9.82)])
        units = np.outer(scale, scale)
        weights = np.diag(Q) * units, np.eye(1), np.array([QN[:2], QN[1:]]) * units
        return time * m * np.sqrt(9.82 * l**3) / max_torque, [
            W / max_torque ** (2 * cost_unit) for W in weights
        ]

    return tune


def fixed(Q: float, R: float, QN: float) -> Callable:
    return lambda *rig: (scaled()(*rig)[0], (Q * np.eye(2), R * np.eye(1), QN * np.eye(2)))


def cost_of_balancing(m: float, l: float, max_torque: float) -> tuple:
    """QN is the cost-to-go of an LQR that balances the pendulum afterwards, with R = 1."""
    A, B = np.array([[0, 1], [9.82 / l, 0]]), np.array([[0], [1 / (m * l**2)]])
    Q = (17 * max_torque) ** 2 * np.diag([1, l / 9.82])
    duration = scaled()(m, l, max_torque)[0]
    return duration, (np.zeros((2, 2)), np.eye(1), solve_continuous_are(A, B, Q, np.eye(1)) / (duration / 30))


def trial_and_error(m: float, l: float, max_torque: float) -> tuple:
    """No units: double QN until the pendulum arrives."""
    duration, weights = fixed(0, 1, 0.01)(m, l, max_torque)
    while True:
        theta, omega = hidden_tests("ilqr")["correct_swing_up"](m, l, duration / 30, 30, weights, 10)[0][-1]
        if np.hypot(theta, omega * np.sqrt(l / 9.82)) < 0.05:
            return duration, weights
        weights = *weights[:2], 2 * weights[2]


TUNINGS = {
    "least effort, in less time": scaled(time=6.5),
    "Bryson's rule, with a small Q": scaled(Q=(0.02, 0.02), QN=(200, 0, 200), cost_unit=True),
    "a cost on the speed": scaled(Q=(0, 0.1), QN=(400, 0, 150)),
    "a cross term at the end": scaled(QN=(400, 150, 300)),
    "QN = 400 max_torque² I": lambda m, l, u: fixed(0, 1, 400 * u**2)(m, l, u),
    "the cost of balancing afterwards": cost_of_balancing,
    "trial and error": trial_and_error,
    "Bryson's rule, with π for the angle": scaled(Q=(np.pi**-2, 0), QN=(400, 0, 400), cost_unit=True),
    "Bryson's rule, all ones": scaled(Q=(1, 1), QN=(1, 0, 1), cost_unit=True),
    "scaled, QN too small": scaled(QN=(20, 0, 20)),
    "scaled, QN too large": scaled(QN=(1e4, 0, 1e4)),
    "scaled, twice the time": scaled(time=14),
    "scaled, always 4 s": lambda *rig: (4, scaled()(*rig)[1]),
    "identities": fixed(1, 1, 1),
    "the demo's weights": fixed(0.1, 1, 1000),
    "a constant QN = 10⁴": fixed(0, 1, 1e4),
    "a huge QN": fixed(0, 1, 1e12),
    "a huge Q": fixed(1e300, 1, 1),
    "zeros": fixed(0, 0, 0),
    "NaN": fixed(np.nan, 1, 1),
}


def print_scores(
    assignment: str, test_name: str, function: str, designs: Mapping[str, Callable], seeds: int
) -> None:
    test = hidden_tests(assignment)[test_name]
    (cases,) = (mark.args[1] for mark in test.pytestmark if mark.name == "parametrize")

    def share(design: Callable, rng: np.random.Generator, case: tuple) -> float:
        try:
            test(SimpleNamespace(**{function: design}), rng, *case)
        except PartialCredit as partial:
            return partial.share
        except (AssertionError, ValueError):
            return 0.0
        return 1.0

    print(f"\n| `{function}` | Mean | Least | Largest |\n|---|---|---|---|")
    for name, design in designs.items():
        scores = [
            np.mean([share(design, rng, case) for case in cases])
            for rng in map(np.random.default_rng, range(seeds))
        ]
        print(f"| {name} | {np.mean(scores):.1%} | {min(scores):.1%} | {max(scores):.1%} |", flush=True)


if __name__ == "__main__":
    seeds = int(sys.argv[1]) if sys.argv[1:] else 20
    print_scores("direct_methods", "test_mesh", "hover_mesh", MESHES, seeds)
    print_scores("ilqr", "test_tuning", "tune", TUNINGS, seeds)
