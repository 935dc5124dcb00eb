import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.integrate import solve_ivp

from irlc.control import infinite_horizon_lqr
from irlc.plots.crane import animate_move, plot_move
from irlc.problems.crane import Crane

CRANE = Crane(load_mass=1500, cable=6, distance=15, max_force=2500)
K = infinite_horizon_lqr(*CRANE.matrices(), np.diag([0, 0, 1, 10]), 1e-4).K


def test_a_step_follows_newtons_law():
    def slope(t, x):
        pull = 9.82 * (x[0] - x[2]) / 6
        return [x[1], (700 - 1500 * pull) / 1000, x[3], pull]

    (A, B), x = CRANE.matrices(), np.array([1, -0.5, 0.8, 0.3])
    np.testing.assert_allclose(A @ x + B @ [700], solve_ivp(slope, (0, 0.2), x, rtol=1e-10).y[:, -1], 1e-6)


def test_a_move_and_its_usage_are_those_of_the_closed_loop():
    (A, B), move = CRANE.matrices(), CRANE.move(K)
    np.testing.assert_allclose(move.xx[0], [-15, 0, -15, 0])
    np.testing.assert_allclose(move.xx[1:], move.xx[:-1] @ A.T + move.force[:-1, None] @ B.T, atol=1e-9)
    last_outside = np.flatnonzero(np.abs(move.xx[:, 2]) > 0.3)[-1]
    assert CRANE.usage(K) == pytest.approx(
        {
            "force": np.abs(move.xx @ K.T).max() / 2500,
            "swing": np.abs(move.xx @ [1, 0, -1, 0]).max() / 0.3,
            "overshoot": max(0, *move.xx[:, 2]) / 0.3,
            "time": 0.2 * (last_outside + 1) / (5.5 * np.sqrt(15 / 0.491)),
        }
    )


def test_a_crane_that_stands_still_never_arrives():
    assert CRANE.move(np.zeros((1, 4))).arrival == np.inf


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="cable"):
        Crane(cable=0)
    with pytest.raises(ValueError, match="K must have shape"):
        CRANE.move([1, 2])


def test_the_pictures_show_the_move():
    move = CRANE.move(K)
    np.testing.assert_array_equal(plot_move(CRANE, move).axes[1].lines[0].get_ydata(), move.force)
    film = animate_move(CRANE, move)
    load = film.figure.axes[0].lines[-1]
    assert load.get_xdata() == pytest.approx([0], abs=1)
    film.draw(0)
    assert load.get_xdata() == pytest.approx([-15])
    plt.close("all")
