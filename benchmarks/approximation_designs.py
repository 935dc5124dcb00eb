"""The marks that different answers earn in the design questions of `eligibility_traces` and `deep_rl`.

    python benchmarks/approximation_designs.py [SEEDS]

Each seed draws the four instances of the hidden tests.
"""

import sys
from pathlib import Path
from runpy import run_path

import numpy as np

from irlc.problems.valley import fit_valley

SOLUTIONS = Path(__file__).resolve().parents[1] / "solutions"
draw_valley = run_path(SOLUTIONS / "eligibility_traces/test_hidden.py")["draw_valley"]
draw_coast = run_path(SOLUTIONS / "deep_rl/test_hidden.py")["draw_coast"]


def energy(p, v, gravity):
    return v**2 / (2 * gravity) + 1 - np.cos(p)


def radius(p, v, gravity):
    return np.hypot(p, v / np.sqrt(gravity))


KNOTS = np.linspace(0, 1.2, 6)
FEATURES = {
    "root of the energy": lambda p, v, g: [p**0, energy(p, v, g) ** 0.5],
    "powers of the energy": lambda p, v, g: [energy(p, v, g) ** k for k in range(6)],
    "bumps in the amplitude": lambda p, v, g: [np.exp(-9 * (energy(p, v, g) ** 0.5 - c) ** 2) for c in KNOTS],
    "ramps in the energy": lambda p, v, g: [np.interp(energy(p, v, g), KNOTS**2, row) for row in np.eye(6)],
    "radius and speed": lambda p, v, g: [p**0, radius(p, v, g), radius(p, v, g) ** 2, abs(v)],
    "radius": lambda p, v, g: [p**0, radius(p, v, g)],
    "rings": lambda p, v, g: [np.digitize(energy(p, v, g), KNOTS[1:] ** 2 * 0.7) == k for k in range(6)],
    "gravity ignored": lambda p, v, g: [p**0, energy(p, v, 0.006) ** 0.5],
    "energy": lambda p, v, g: [p**0, energy(p, v, g)],
    "quadratic": lambda p, v, g: [p**0, p, v, p**2, p * v, v**2],
    "six tiles": lambda p, v, g: [2 * np.digitize(p, [-0.5, 0.5]) + (v > 0) == k for k in range(6)],
    "linear": lambda p, v, g: [p**0, p, v],
    "constant": lambda p, v, g: [p**0],
    "zero": lambda p, v, g: [0 * p],
}


def returns(rewards):
    return rewards[:, ::-1].cumsum(axis=1)[:, ::-1]


def days_left(states):
    return np.arange(states.shape[1], 0, -1)


def smooth_rewards(states, rewards, spots):
    weights = np.exp(-np.abs(np.arange(spots)[:, None] - states.ravel()))
    return np.outer(days_left(states), weights @ rewards.ravel() / weights.sum(axis=1))


def smooth_returns(states, rewards, spots):
    weights = np.exp(-np.square(np.arange(spots)[:, None] - states.ravel()) / 2)
    rates = returns(rewards) / days_left(states)
    return np.outer(days_left(states), weights @ rates.ravel() / weights.sum(axis=1))


def least_squares(combine):
    def design(states, rewards, spots):
        waves = np.cos(np.pi * np.outer(np.arange(spots) + 0.5, range(4)) / spots)
        table = np.array([[combine(left, x) for x in waves] for left in days_left(states)])
        X = table[np.arange(states.shape[1]), states].reshape(states.size, -1)
        return table @ np.linalg.lstsq(X, returns(rewards).ravel())[0]

    return design


def means(states, values, spots):
    counts = np.bincount(states.ravel(), minlength=spots)
    seen = np.flatnonzero(counts)
    return np.interp(range(spots), seen, np.bincount(states.ravel(), values.ravel())[seen] / counts[seen])


def planned(states, rewards, spots):
    catches, moves = means(states[:, 1:], rewards[:, :-1], spots), np.diff(states)
    east, rows = np.mean(moves[moves != 0] > 0), [np.zeros(spots)]
    for _ in range(states.shape[1]):
        arrival = np.pad(catches + rows[-1], 1, mode="edge")
        rows.append(east * arrival[2:] + (1 - east) * arrival[:-2])
    return rows[:0:-1]


def batch_td(states, rewards, spots):
    rows = [np.zeros(spots)]
    for _ in range(states.shape[1]):
        rows.append(means(states[:, :-1], rewards[:, :-1] + rows[-1][states[:, 1:]], spots))
    return rows[:0:-1]


def table_of_means(states, rewards, spots):
    seen, G = np.eye(spots)[states], returns(rewards)
    means = np.einsum("kts,kt->ts", seen, G) / np.maximum(seen.sum(axis=0), 1)
    return np.where(seen.any(axis=0), means, G.mean(axis=0)[:, None])


BASELINES = {
    "smoothed return per day": smooth_returns,
    "smoothed reward × days left": smooth_rewards,
    "least squares on products": least_squares(lambda left, x: left * x),
    "planning in a fitted model": planned,
    "batch TD": batch_td,
    "least squares on sums": least_squares(lambda left, x: [left, *x]),
    "table of means": table_of_means,
    "mean of each day": lambda s, r, spots: np.outer(returns(r).mean(axis=0), np.ones(spots)),
    "mean return": lambda s, r, spots: np.full((s.shape[1], spots), r.sum() / len(r)),
    "zero": lambda s, r, spots: np.zeros((s.shape[1], spots)),
    "huge": lambda s, r, spots: np.full((s.shape[1], spots), 1e300),
}


def valley_error(columns, rng, quarter):
    return fit_valley(lambda *state: np.column_stack(columns(*state)), *draw_valley(rng, quarter)).error


def coast_variance(design, rng, quarter):
    coast = draw_coast(rng, quarter)
    return coast.relative_variance(design, coast.logs(rng))


def report(designs, judge, full, zero, seeds):
    print(f"\n{'':30}{'median':>8}{'worst':>8}   marks: least, mean, most")
    for name, design in designs.items():
        values = np.array(
            [[judge(design, rng, k) for k in range(4)] for rng in map(np.random.default_rng, seeds)]
        )
        marks = np.clip((zero - values) / (zero - full), 0, 1).mean(axis=1)
        shares = f"{marks.min():.0%}, {marks.mean():.0%}, {marks.max():.0%}"
        print(f"{name:30}{np.median(values):8.3f}{values.max():8.3f}   {shares}")


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if len(sys.argv) > 1 else 50)
    report(FEATURES, valley_error, 0.12, 0.45, seeds)
    report(BASELINES, coast_variance, 1.4, 2.2, seeds)
