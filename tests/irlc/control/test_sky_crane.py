import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

from irlc.control import TRAPEZOID, direct_collocation
from irlc.plots.sky_crane import plot_mesh
from irlc.problems.sky_crane import SkyCrane

CRANE = SkyCrane(start=-3, end=5, tau=0.7, tF=6)  # so short that the two moves overlap
UNEVEN = np.array([0, 0.3, 0.7, 1.5, 3.5, 4.4, 5.5, 6])


def test_the_plan_is_that_of_the_general_solver():
    expected = direct_collocation(CRANE, N=12, rule=TRAPEZOID, tolerance=None).trajectory
    for actual_part, expected_part in zip(CRANE.plan(expected.tt), expected, strict=True):
        assert_allclose(actual_part, expected_part, atol=1e-5)


def test_the_best_position_is_the_optimum():
    xx, _, tt = direct_collocation(CRANE, N=40, tolerance=None).trajectory
    assert_allclose(CRANE.best_position(tt), xx[:, 0], atol=1e-4)


def test_the_flight_is_that_of_the_simulator():
    _, uu, tt = CRANE.plan(UNEVEN)
    flight = CRANE.simulate([-3, 0], lambda x, t: np.interp(t, tt, uu[:, 0]), 0, 6, N=50)
    assert_allclose(CRANE.flown_position(UNEVEN, flight.tt), flight.xx[:, 0], atol=1e-6)


def test_the_error_on_an_uneven_mesh_falls_like_h_squared():
    coarse, fine = (CRANE.mesh_error(6 * np.linspace(0, 1, N + 1) ** 1.5) for N in (50, 100))
    assert coarse / fine == pytest.approx(4, rel=0.1)


@pytest.mark.parametrize(
    ("tt", "cause"),
    [
        ([0, 6], "3 or more"),
        ([[0, 3, 6]], "flat"),
        ([0, 0.5, 1], "from 0 to 6"),
        ([0, 3, 3, 6], "3 is followed by 3"),
        ([0, np.nan, 6], "followed by nan"),
    ],
)
def test_a_bad_mesh_is_refused(tt, cause):
    with pytest.raises(ValueError, match=cause):
        CRANE.mesh_error(tt)


def test_the_plot_shows_the_error():
    figure = plot_mesh(CRANE, UNEVEN)
    assert np.abs(figure.axes[1].lines[0].get_ydata()).max() == pytest.approx(100 * CRANE.mesh_error(UNEVEN))
    plt.close(figure)
