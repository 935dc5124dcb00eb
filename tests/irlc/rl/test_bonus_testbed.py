import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from irlc.plots.bandits import animate_pulls, plot_regret_tails
from irlc.problems.bandits import Bandit
from irlc.problems.bonus_testbed import SETTINGS, optimist_regrets, standard_regrets
from irlc.rl import UCBBandit, run_testbed


def test_a_huge_bonus_pulls_two_arms_in_turn():
    regrets = optimist_regrets(-1e6 * np.arange(20), 2, 20, 3.0, np.random.default_rng(0), runs=20_000)
    mean_gap = 2 * 3.0 / np.sqrt(np.pi)
    assert regrets.mean() == pytest.approx(10 * mean_gap, rel=0.02)


def test_no_bonus_is_ucb_with_c_zero():
    env = Bandit(np.zeros(4), spread=2, noise=2)
    expected = run_testbed(env, UCBBandit(env, c=0), runs=20_000, steps=30, seed=0).regrets.sum(axis=1)
    regrets = optimist_regrets(np.zeros(30), 4, 30, 2.0, np.random.default_rng(1), runs=20_000)
    assert regrets.mean() == pytest.approx(expected.mean(), rel=0.03)


@pytest.mark.parametrize(
    ("bonus", "cause"), [(1.0, "shape"), ([1, 1], "shape"), ([1, np.nan, 1], "NaN for n = 2")]
)
def test_a_bad_bonus_is_named(bonus, cause):
    with pytest.raises(ValueError, match=cause):
        optimist_regrets(bonus, 2, 3, 1.0, np.random.default_rng(0))


def two_standard_errors(n, k, steps, noise):
    return 2 * noise / np.sqrt(n)


def test_only_a_bonus_that_ignores_the_noise_depends_on_it():
    assert_allclose(
        standard_regrets(two_standard_errors, [3.7, 0.02, 55]), standard_regrets(two_standard_errors)
    )
    fitting, unfitting = (standard_regrets(lambda n, *_: 2 / np.sqrt(n), [noise] * 3) for noise in (1, 100))
    assert unfitting.mean() > 1.5 * fitting.mean()


def test_the_standard_bandits_are_typical():
    rng, fresh = np.random.default_rng(1), []
    for k, steps in SETTINGS:
        bonus = two_standard_errors(np.arange(1, steps + 1), k, steps, 5.0)
        fresh.append(optimist_regrets(bonus, k, steps, 5.0, rng, runs=3000) / (5.0 * k * np.log(steps)))
    assert standard_regrets(two_standard_errors).mean() == pytest.approx(np.mean(fresh), rel=0.05)


def test_the_tail_falls_by_one_run_at_each_regret():
    (line,) = plot_regret_tails({"one": [5, 1, 3, 7]}, Figure().subplots()).lines
    assert_allclose(line.get_xydata(), [[1, 1], [3, 0.75], [5, 0.5], [7, 0.25]])


def test_the_film_shows_the_rewards_so_far_and_the_estimates():
    film = animate_pulls([0, 1], [0, 1, 1], [0.5, 2, 1], [[0, 0], [0.5, 0], [0.5, 2]])
    film.draw(1)
    assert [list(line.get_ydata()) for line in film.figure.axes[0].lines] == [[0.5], [0.5, 0], [2]]
    plt.close(film.figure)
    with pytest.raises(ValueError, match="estimates of shape"):
        animate_pulls([0, 1], [0], [0.5], [0, 0])
