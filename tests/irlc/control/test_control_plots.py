import matplotlib.pyplot as plt
import numpy as np
import pytest
from messages import mentions, naming
from numpy.testing import assert_allclose
from PIL import Image

from irlc.plots.animation import animate, animate_cart_pole, animate_pendulum
from irlc.plots.control import (
    plot_energy_drift,
    plot_landing,
    plot_phase_portrait,
    plot_track,
    plot_trajectories,
)
from irlc.problems.car import Car, Track
from irlc.problems.cart_pole import CartPole
from irlc.problems.mars import MarsLander
from irlc.problems.pendulum import Pendulum

SWING = Pendulum().simulate([np.pi, 0], lambda x, t: 20 * np.sin(3 * t), 0, 1, N=20)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_trajectories_get_a_panel_each_and_the_bounds_in_view():
    figure = plot_trajectories({"first": SWING, "second": SWING}, Pendulum())
    assert [text.get_text() for text in figure.legends[0].texts] == ["first", "second"]
    assert_allclose([ax.lines[0].get_ydata() for ax in figure.axes], np.hstack([SWING.xx, SWING.uu]).T)
    assert [line.get_ydata()[0] for line in figure.axes[2].lines[2:]] == [10]


def test_a_phase_portrait_shows_its_runs_and_needs_two_states():
    ax = plot_phase_portrait(Pendulum(), ((0, 6), (-5, 5)), SWING, policy=lambda x, t: -x[1])
    assert_allclose(ax.lines[0].get_xydata(), SWING.xx)
    with pytest.raises(ValueError, match="2 states"):
        plot_phase_portrait(Car(), ((0, 1), (0, 1)))


def test_energy_is_drawn_relative_to_its_start():
    assert plot_energy_drift([0, 1], {"Euler": [2, 6]}).lines[0].get_ydata().tolist() == [1, 3]
    with pytest.raises(ValueError, match="above zero"):
        plot_energy_drift([0, 1], {"at rest": [0, 0]})


def test_the_cars_path_is_drawn_on_the_track():
    run = Car().simulate([0, 0, 0, 5], lambda x, t: [0.1, 0], 0, 3, N=5)
    assert_allclose(plot_track(Track(), run).lines[-1].get_xydata(), run.xx[:, :2])


def test_flames_point_against_the_thrust():
    lander = MarsLander()
    ax = plot_landing(lander.simulate(lander.x0, lambda x, t: [11000, 0.5], 0, 10), lander)
    nozzle, tip = ax.lines[0].get_xydata()
    assert np.arctan2(*(nozzle - tip)) == pytest.approx(0.5)
    assert mentions(ax.get_title(), "50.0 kg", "10.0 s")


@pytest.mark.parametrize(
    ("film_of", "model", "xx", "tip"),
    [
        (animate_pendulum, Pendulum(), [[np.pi, 0], [0, 0]], [0, 1]),
        (animate_cart_pole, CartPole(), [[0, 0, np.pi, 0], [1, 0, np.pi / 2, 0]], [1.5, 0]),
    ],
)
def test_a_film_runs_in_real_time_and_ends_at_the_last_state(film_of, model, xx, tip, tmp_path):
    film_of((xx, [[0], [0]], [0, 1]), model, fps=4).save(tmp_path / "swing.gif", writer="pillow")
    with Image.open(tmp_path / "swing.gif") as film:
        assert (film.n_frames, film.info["duration"]) == (5, 250)
    assert_allclose(plt.gca().lines[1].get_xydata()[-1], tip, atol=1e-12)
    with pytest.raises(ValueError, match="lower fps"):
        film_of((xx, [[0], [0]], [0, 1e6]), model)


def test_any_model_is_drawn_from_its_shape(tmp_path):
    drive = Car().simulate([0, 0, 0, 5], lambda x, t: [0.3, 0], 0, 2, N=4)
    film = animate(drive, lambda x: {"axle": x[:2], "rope": [(0, 0), x[:2]]}, fps=2)
    film.save(tmp_path / "drive.gif", writer="pillow")
    trail, axle, rope = (line.get_xydata() for line in plt.gca().lines)
    assert_allclose(trail, drive.xx[:, :2])
    assert_allclose(np.vstack([axle, rope]), [trail[-1], (0, 0), trail[-1]])


@pytest.mark.parametrize("drawing", [None, [1, 2, 3], [(0, 0), (1,)], [(0, np.nan)], {}])
def test_a_shape_that_is_no_line_is_named(drawing):
    with pytest.raises(ValueError, match=naming("shape(x)", "points")):
        animate(SWING, lambda x: drawing)
