import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

from irlc.plots.landing import animate_landing
from irlc.problems.mars import MarsLander


def test_the_lander_follows_the_path_and_its_flame_points_against_the_thrust():
    lander = MarsLander()
    path = np.array([lander.x0, [0, 0, 0, 0, 300]]), np.array([[4000, 0.5], [13000, 0]]), np.array([0, 30])
    film = animate_landing(path, lander, frames=3)
    sky, gauge = film.figure.axes
    _, flame, _ = sky.patches
    for k, place, tilt in ((0, lander.x0[:2], 0.5), (2, (0, 0), 0)):
        film.draw(k)
        left, tip, right = flame.get_xy()[:3]
        assert np.arctan2(*((left + right) / 2 - tip)) == pytest.approx(tilt)
        assert_allclose(sky.lines[-1].get_xydata()[[0, -1]].mean(axis=0), place, atol=1e-9)  # the feet
    assert_allclose(gauge.lines[-1].get_ydata(), [4, 8.5, 13])
    plt.close(film.figure)
