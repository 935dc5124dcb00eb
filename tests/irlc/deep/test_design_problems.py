from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pytest
from gymnasium.error import ResetNeeded

from irlc.plots.balancing import animate_balancing
from irlc.plots.baselines import plot_baseline
from irlc.plots.hills import DriveRecorder, animate_drives, plot_valley_fit
from irlc.plots.traces import plot_views
from irlc.problems.carousel import Carousel
from irlc.problems.classics import mountain_car
from irlc.problems.fishing import NOISE, Coast
from irlc.problems.valley import RIM, drive, fit_valley, td_fixed_point


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def amplitude(p, v, gravity):
    return np.column_stack([p**0, np.sqrt(v**2 / (2 * gravity) + 1 - np.cos(p))])


def test_the_drive_ends_at_the_rim():
    p, v = drive(0.01, 0.0005)
    assert np.allclose(np.diff(p), v[1:])
    assert RIM - np.abs(v).max() < abs(p[-1]) < RIM


@pytest.mark.parametrize("lam", [0, 0.6, 1])
def test_td_lambda_settles_at_the_fixed_point(lam):
    X = np.column_stack([np.ones(6), np.linspace(-1, 1, 6) ** 3])
    rewards, w = np.array([1.0, -2, 0, 3, 1, 2]), np.zeros(2)
    for _ in range(1000):
        V, z = np.append(X @ w, 0), 0
        for k, r in enumerate(rewards):
            z = lam * z + X[k]
            w += 0.05 * (r + V[k + 1] - V[k]) * z
    assert np.allclose(td_fixed_point(X, rewards, lam), X @ w)


def test_only_the_span_of_the_features_matters():
    mixed = np.array([[1e9, 0, 0, 2], [0, 1e-9, 0, 1]])
    fit = fit_valley(lambda *state: amplitude(*state) @ mixed, 0.01, 0.0005)
    assert np.allclose(fit.learned_values, fit_valley(amplitude, 0.01, 0.0005).learned_values)
    assert fit.error < 0.1


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        (lambda p, v, g: [p, v], "shape"),
        (lambda p, v, g: np.ones((len(p), 7)), "1 to 6 columns"),
        (lambda p, v, g: np.full((len(p), 2), np.nan), "finite"),
        (lambda p, v, g: np.arange(len(p))[:, None], "other rows"),
    ],
)
def test_bad_features_are_refused(features, cause):
    with pytest.raises(ValueError, match=cause):
        fit_valley(features, 0.01, 0.0005)


def test_features_cannot_remember_the_order_of_the_drive():
    rows = {}
    fit = fit_valley(lambda p, v, g: [[1, rows.setdefault(x, k)] for k, x in enumerate(p)], 0.01, 0.0005)
    assert fit.error > 0.45


def test_the_variance_is_that_over_all_trips():
    coast, b = Coast([1, 4, 2], days=3, east=0.3), np.arange(9.0).reshape(3, 3)
    gradients, chances = [], []
    # Only the noise's mean and variance matter, so a fair coin can stand in for it.
    for s, *steps in product(range(3), *[list(product((0, 1), (-NOISE, NOISE)))] * 3):
        g, scores, chance = np.zeros((3, 3)), np.zeros((3, 3)), 1 / 3
        for t, (a, noise) in enumerate(steps):
            scores[t, s] = a - 0.3
            s = min(max(s + 2 * a - 1, 0), 2)
            g += scores * (coast.catches[s] + noise)
            chance *= (0.7, 0.3)[a] / 2
        gradients.append((g - scores * b).ravel())
        chances.append(chance)
    assert coast.variance(b) == pytest.approx(
        np.trace(np.cov(gradients, rowvar=False, aweights=chances, ddof=0))
    )


def test_no_table_beats_the_least_variance():
    coast, b = Coast([1, 4], days=2, east=0.3), np.zeros((2, 2))
    for step in np.eye(4).reshape(4, 2, 2):
        below, here, above = (coast.variance(b + k * step) for k in (-1, 0, 1))
        b += step * (below - above) / (2 * (below - 2 * here + above))
    assert coast.least_variance() == pytest.approx(coast.variance(b))


def test_trips_follow_the_policy_and_the_catches():
    coast = Coast.wave(9, 5, east=0.7, waves=1, shift=0)
    states, rewards = coast.trips(4000, seed=0)
    inland = (states[:, :-1] > 0) & (states[:, :-1] < 8)
    assert np.diff(states)[inland].mean() == pytest.approx(0.4, abs=0.04)
    assert np.std(rewards[:, :-1] - coast.catches[states[:, 1:]]) == pytest.approx(NOISE, abs=0.03)


@pytest.mark.parametrize(("table", "cause"), [(0.0, "shape"), (np.full((3, 2), np.nan), "finite")])
def test_bad_baselines_are_refused(table, cause):
    with pytest.raises(ValueError, match=cause):
        Coast([1, 2], 3, 0.5).variance(table)


def test_each_log_reaches_every_spot():
    logs = Coast(np.ones(18), days=4, east=0.5).logs(seed=0, count=5)
    assert [set(states[:, 1:].flat) for states, _ in logs] == [set(range(18))] * 5
    with pytest.raises(ValueError, match="hardly ever"):
        Coast(np.ones(30), days=2, east=0.5).logs(count=1)


def test_the_carousel_turns_whatever_the_actions():
    env = Carousel(n_states=2, n_actions=5, steps=2)
    assert env.reset()[0].tolist() == [1, 0]
    steps = [(s.tolist(), *rest) for s, *rest, _ in map(env.step, (4, 1))]
    assert steps == [([0, 1], 4, False, False), ([1, 0], 1, True, False)]
    with pytest.raises(ResetNeeded):
        env.step(0)


def test_the_race_draws_each_recorded_drive_to_its_end():
    car = DriveRecorder(mountain_car(time_limit=3))
    car.reset(seed=0)
    states = [car.reset()[0], *(car.step(2)[0] for _ in range(3))]
    race = animate_drives({"long": car.drives[0], "short": states[:2]})
    _, long, short = race.figure.axes[1].lines
    assert np.array_equal(long.get_xydata(), states)
    assert np.array_equal(short.get_xydata(), states[:2])


def test_each_pole_ends_in_its_last_state():
    film = animate_balancing({"short": [[1, 0, 0.2, 0]], "long": np.zeros((500, 4))})
    tips = [ax.lines[-1].get_xydata()[-1] for ax in film.figure.axes]
    assert np.allclose(tips, [[1 + np.sin(0.2), np.cos(0.2)], [0, 1]])
    assert film.frames <= 100


@pytest.mark.parametrize("animate", [animate_balancing, animate_drives])
def test_films_refuse_other_states(animate):
    with pytest.raises(ValueError, match="rows of"):
        animate({"odd": np.zeros((5, 3))})


def test_the_figures_show_their_numbers():
    fit = fit_valley(amplitude, 0.02, 0.001)
    assert np.array_equal(plot_valley_fit(fit).axes[1].lines[1].get_ydata(), fit.learned_values)
    sums = plot_views([0, 1, 0], [[1, 0], [0, 2]], [[3, 0], [1, 1]]).axes[2]
    assert [list(line.get_ydata()) for line in sums.lines] == [[1, 2], [4, 1]]
    coast = Coast([1, 2], 3, 0.5)
    bar = plot_baseline(coast, lambda *log: np.ones((3, 2))).axes[2].patches[-1]
    assert bar.get_height() == pytest.approx(coast.variance(np.ones((3, 2))) / coast.least_variance())
